"""Removes the steps and results that nothing needs. Loops always stay: an endless one must not end."""

from __future__ import annotations

from shdr.lanes.ir.flow import (
    Access,
    Barrier,
    Clear,
    Effect,
    Join,
    Jump,
    Loop,
    Machine,
    MachineOp,
    Nest,
    Step,
    call_effect,
    parents,
    walk,
)
from shdr.lanes.ir.values import Node, Value


def _has_effect(step: Step) -> bool:
    if isinstance(step, Access):
        return bool(step.values)
    if isinstance(step, Machine):
        return (
            not step.results or step.op in (MachineOp.ATOMIC, MachineOp.ARGUMENTS) or call_effect(step) is Effect.WRITES
        )
    return isinstance(step, Clear | Barrier | Loop)


class _Liveness:
    def __init__(self, root: Join) -> None:
        self.parent = parents(root)
        self.jumps: dict[Step, list[Jump]] = {}
        self.source: dict[Value, tuple[Step, int]] = {}
        for step in walk([root]):
            self.source.update({result: (step, position) for position, result in enumerate(step.results)})
            if isinstance(step, Jump):
                self.jumps.setdefault(step.target, []).append(step)
        self.live: set[Step | Value] = set()
        pending: list[Step | Value] = [root, *filter(_has_effect, self.parent)]
        while pending:
            item = pending.pop()
            if item not in self.live:
                self.live.add(item)
                pending += self._needed_by_value(item) if isinstance(item, Value) else self._needed_by_step(item)

    def _needed_by_step(self, step: Step) -> list[Step | Value]:
        operands = () if isinstance(step, Jump | Loop) else step.operands()
        around = [self.parent[step]] if step in self.parent else []
        return [*operands, *self.jumps.get(step, ()), *around]

    def _needed_by_value(self, value: Value) -> list[Step | Value]:
        if value.op is not Node.PINNED:
            return list(value.args)
        step, position = self.source[value]
        if isinstance(step, Loop):
            return [step.first[position], step.following[position]]
        return [step, *[jump.values[position] for jump in self.jumps.get(step, ())]]


def _settle_constant_results(loop: Loop) -> None:
    for result, first, following in zip(loop.results, loop.first, loop.following, strict=True):
        if result.op is Node.PINNED and (following is result or following is first):
            result.become(first)


def _keep(values: tuple[Value, ...], positions: list[int]) -> tuple[Value, ...]:
    return tuple(values[position] for position in positions)


def eliminate_dead_code(root: Join) -> None:
    for step in walk([root]):
        if isinstance(step, Loop):
            _settle_constant_results(step)
    liveness = _Liveness(root)
    for step in list(walk([root])):
        if step not in liveness.live:
            continue
        used = [at for at, result in enumerate(step.results) if result in liveness.live and result.op is Node.PINNED]
        if isinstance(step, Nest):
            step.body = [inner for inner in step.body if inner in liveness.live]
            step.results = _keep(step.results, used)
        if isinstance(step, Loop):
            step.first, step.following = _keep(step.first, used), _keep(step.following, used)
        elif isinstance(step, Join):
            for jump in liveness.jumps.get(step, ()):
                jump.values = _keep(jump.values, used)
        elif isinstance(step, Access) and step.update:
            step.results = _keep(step.results, used)
        elif isinstance(step, Access) and not step.values:
            step.place = step.place_of(used[0], step.results[0].type.size)
            kept = slice(used[0], used[-1] + 1)
            step.results, step.places = step.results[kept], step.places[kept]
