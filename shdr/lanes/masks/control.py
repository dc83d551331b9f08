"""Predication: turns varying control flow into masks. All the mask logic is here.

    join -> (%y)                    taking = mask & %c;  staying = mask & ~%c
      if %c: jump (%a)      ->      y = select(taking, %a, y)
      jump (%b)                     y = select(staying, %b, y)

A jump to a join that does not diverge is a real jump. A jump to one that does leaves its values in the lanes that
take it, and those lanes go off until the join ends. No effect or loop runs with an empty mask: when the last lanes
have gone, control goes to the nearest place where others wait. Around barriers the same is done for all gangs as
one.
"""

from __future__ import annotations

import ast
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from shdr.lanes import tuning
from shdr.lanes.ir.flow import (
    ActiveMask,
    Compute,
    Guard,
    Join,
    Jump,
    Loop,
    Machine,
    Nest,
    Step,
    Steps,
    crossed,
    parents,
    walk,
)
from shdr.lanes.ir.values import Node, Uniformity, Value, operands_first
from shdr.lanes.masks import syntax
from shdr.lanes.masks.phases import Name, PhaseWriter
from shdr.lanes.masks.syntax import block, call, leave, statement, when


@dataclass(slots=True)
class _End:
    label: str
    arrived: Name | None  # the lanes that have reached it, where those may not be all that entered
    untouched: bool = True


def _after_cheap_work(steps: Steps) -> Step | None:
    return next((step for step in steps[: tuning.CHEAP_BRANCH + 1] if not isinstance(step, Compute)), None)


def _is_cheap_jump(steps: Steps) -> bool:
    step = _after_cheap_work(steps)
    return isinstance(step, Jump) and step.target.diverges


def _overwritten_in_place(loop: Loop) -> Iterator[tuple[Value, Value]]:
    """The varying results of a loop that are no longer needed once their next value is computed, each with that."""
    needed, following = set(loop.following), dict(zip(loop.following, loop.results, strict=True))
    for step in reversed(loop.body):
        if isinstance(step, Compute):
            result = following.get(step.value)
            if result and step.value.varies and result not in needed:
                yield result, step.value
        for inner in walk([step]):
            needed.update(inner.value.args if isinstance(inner, Compute) else inner.operands())


class ControlWriter(PhaseWriter):
    """Writes the steps of one routine, and keeps track of which lanes are on."""

    def __init__(self, root: Join, gangs: int) -> None:
        super().__init__(gangs)
        self.parent = parents(root)
        self._untested = 0
        self.ends: dict[Join, _End] = {}
        masked = [step for step in self.parent if isinstance(step, Jump) and step.target.diverges]
        self.leaky = {nest for jump in masked for nest in crossed(jump, self.parent)}  # lanes may leave these masked

    def steps(self, steps: Steps) -> None:
        for position, step in enumerate(steps):
            if isinstance(step, Compute):
                if step.value.uniformity >= Uniformity.GANG:
                    self._for_active_gangs()
                self.compute(step.value)
            elif isinstance(step, Guard):
                self._guard(step, steps[position + 1 : position + tuning.CHEAP_BRANCH + 2])
            elif isinstance(step, Join):
                self._join(step)
            elif isinstance(step, Loop):
                self._cycle(step)
            elif isinstance(step, Jump):
                self._jump(step)
            elif isinstance(step, Machine | ActiveMask):
                self._operation(step)
            else:
                self.close_phase()

    def _for_active_gangs(self) -> None:
        if self.phase is None:
            self.open_phase()

    def _for_masks(self, whole_group: bool) -> None:
        if whole_group:
            self.open_phase(skips=False)
        else:
            self._for_active_gangs()

    def _for_control(self, whole_group: bool) -> None:
        if whole_group:
            self.close_phase()
        else:
            self._for_active_gangs()

    def _body(self, nest: Nest) -> list[ast.stmt]:
        return self.collect(partial(self.steps, nest.body))

    def _operation(self, step: Step) -> None:
        if step in self.parent:  # else it comes before or after all items
            self._for_active_gangs()
        if isinstance(step, Machine):
            if step.extent:
                self.out.append(statement(call("within", *map(self.operand, step.extent))))
            args = [self.operand(arg) for arg in step.args]
            mask = []
            if step.enabled:
                mask = [self.active() if step.enabled.equals(True) else self.among_active(self.operand(step.enabled))]
            operation: ast.expr = call(step.op.name.lower(), *mask, *args, **step.options)
        else:
            operation = self.active()
        if step.results:
            self.assign([self.name_for(result) for result in step.results], [operation])
        else:
            self.out.append(statement(operation))

    def _guard(self, guard: Guard, rest: Steps) -> None:
        whole_group = guard.waits
        if guard.condition.uniformity <= (Uniformity.GROUP if whole_group else Uniformity.GANG):
            self._for_control(whole_group)
            condition, mask = self.operand(guard.condition), self.mask
            body = self._body(guard)
            self.out.append(when(call("rarely", condition) if guard.rare else condition, body))
            self.mask = mask
            return
        self._for_masks(whole_group)
        condition = self.operand(guard.condition)
        taking = self.define("mask", self.among_active(condition))
        staying = self.define("mask", self.among_active(syntax.negation(condition)))
        self._for_control(whole_group)

        def taken() -> None:
            if whole_group or not _is_cheap_jump(guard.body):
                self.give_up_if_none(whole_group=whole_group, usually=guard.rare)
            self.steps(guard.body)

        self.mask = taking
        self.waiting.append(label := self.label("branch"))
        body = self.collect(taken)
        self.waiting.pop()
        self.mask = staying
        if not whole_group and self._is_counted_exit(guard):  # on most trips no lane leaves, and one test will do
            self._untested = 0
            rest_leaves = self.collect(partial(self.give_up_if_none, whole_group=False))
            self.out.append(when(syntax.negation(call("none", self.use(taking))), [block(label, body), *rest_leaves]))
            return
        if len(body) > 1 or not _is_cheap_jump(guard.body):  # else it only leaves
            self.out.append(block(label, body))
        if whole_group or not self._may_go_on_empty(rest):
            self._untested = 0
            self.give_up_if_none(whole_group=whole_group)

    def _is_counted_exit(self, guard: Guard) -> bool:
        """Whether a guard ends a loop by its uniform counters, and has values to leave. The CPU can predict those."""
        loop, jump = self.parent[guard], guard.body[-1]
        if not (isinstance(loop, Loop) and isinstance(jump, Jump) and jump.values and _is_cheap_jump(guard.body)):
            return False
        if sum(isinstance(step, Guard) for step in loop.body) > 2:  # partly unrolled: lanes leave by any of its tests
            return False
        changing = operands_first([guard.condition], lambda value: value.born < loop.id)
        return not any(value.op is Node.PINNED and value.varies for value in changing)

    def _may_go_on_empty(self, rest: Steps) -> bool:
        """A masked jump does no harm with no lanes, and nor does another varying guard, as in a switch."""
        step = _after_cheap_work(rest)
        self._untested += 1
        if isinstance(step, Guard) and self._is_counted_exit(step):  # it tests for an empty mask only if lanes leave
            return False
        in_series = isinstance(step, Guard) and step.condition.varies and not step.waits
        return _is_cheap_jump(rest) or (in_series and self._untested < tuning.MOST_UNTESTED_GUARDS)

    def _join(self, join: Join) -> None:
        results = [self.name_for(result) for result in join.results]
        end = self.ends[join] = _End(self.label("join"), self.fresh("mask") if join in self.leaky else None)
        if join.diverges and (results or end.arrived):
            self._for_masks(join.waits)
            for name, result in zip(results, join.results, strict=True):
                self.assign([name], [call("spread", call(result.type.name, ast.Constant(result.type.wrap(0))))])
            if end.arrived:
                self.assign([end.arrived], [call("spread", call("BOOL", ast.Constant(False)))])
        self._for_control(join.waits)
        mask = self.mask
        self.waiting += [end.label] * join.diverges
        body = self._body(join)
        del self.waiting[len(self.waiting) - join.diverges :]
        self.out.append(block(end.label, body))
        self.mask = end.arrived or mask
        if join.diverges and end.arrived:
            self.give_up_if_none(whole_group=join.waits)

    def _carry(self, results: tuple[Value, ...], values: tuple[Value, ...], mask: Name | None, waits: bool) -> None:
        """Assigns values to results all at once, and the current mask to `mask`."""
        pairs = [(self.names[result], value) for result, value in zip(results, values, strict=True)]
        pairs = [(name, value) for name, value in pairs if self.reused.get(value) is not name]
        shared = [(name, value) for name, value in pairs if waits and name.uniformity <= Uniformity.GROUP]
        own = [(name, value) for name, value in pairs if not (waits and name.uniformity <= Uniformity.GROUP)]
        if own:
            self._for_active_gangs()
            self.assign([name for name, _ in own], [self.operand_like(value, name) for name, value in own])
        if mask:
            self._for_masks(waits)
            self.assign([mask], [self.active()])
        self._for_control(waits)
        self.assign([name for name, _ in shared], [self.operand(value) for _, value in shared])

    def _jump(self, jump: Jump) -> None:
        join, end = jump.target, self.ends[jump.target]
        if not join.diverges:
            self._carry(join.results, jump.values, end.arrived, join.waits)
            self.out.append(leave(end.label))
            return
        overwrites = end.untouched and not any(isinstance(nest, Loop) for nest in crossed(jump, self.parent))
        end.untouched = False
        if join.results or end.arrived:
            self._for_active_gangs()
        for result, value in zip(join.results, jump.values, strict=True):
            name = self.names[result]
            new = self.operand_like(value, name)
            self.assign([name], [new if overwrites else call("select", self.active(), new, self.use(name))])
        if end.arrived:
            self.assign([end.arrived], [syntax.either(self.use(end.arrived), self.active())])
        if self.parent[jump].waits:
            self.close_phase(goes_on=False)
        self.out.append(self.give_up())

    def _cycle(self, loop: Loop) -> None:
        for result in loop.results:
            self.name_for(result)
        if loop.waits:  # else LLVM does it, as the names are in registers
            self.reused.update({following: self.names[result] for result, following in _overwritten_in_place(loop)})
        mask = self.fresh("mask") if loop in self.leaky else None
        self._carry(loop.results, loop.first, mask, loop.waits)
        self.mask = mask or self.mask

        def trip() -> None:
            self.steps(loop.body)
            self._carry(loop.results, loop.following, mask, loop.waits)
            if (
                loop.trips is None
                or loop.trips > tuning.MOST_UNPOLLED_TRIPS
                or any(isinstance(step, Loop) for step in walk(loop.body))
            ):
                self.out.append(statement(call("poll")))

        body = self.collect(trip)
        self.out.append(ast.While(ast.Constant(True), body, []))
