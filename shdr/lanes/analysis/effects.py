"""What may change memory, and so which accesses a pass may move or merge."""

from __future__ import annotations

from collections.abc import Iterable

from shdr.ir.nodes import Memory, Space
from shdr.lanes.ir.flow import (
    Access,
    ActiveMask,
    Barrier,
    Effect,
    Guard,
    Join,
    Jump,
    Loop,
    Machine,
    MachineOp,
    Nest,
    Step,
    call_effect,
    may_overlap,
    walk,
)
from shdr.lanes.ir.values import Value


def is_pure_call(step: Step) -> bool:
    """Of a cold function with one result, as the library has for rare arguments."""
    is_cold = isinstance(step, Machine) and step.op is MachineOp.CALL and step.options["cold"]
    return is_cold and call_effect(step) is Effect.PURE and len(step.results) == 1


def _hides_writes(step: Step) -> bool:
    """Whether it stands for another routine, callee or caller, that may write to any memory."""
    return call_effect(step) is Effect.WRITES or (isinstance(step, Machine) and step.op is MachineOp.ARGUMENTS)


def _synchronises(step: Step) -> bool:
    """Whether other invocations may see this one's writes here, or make their own seen."""
    if isinstance(step, Access):
        return step.update is not None
    is_fence = isinstance(step, Machine) and step.op is MachineOp.FENCE
    return is_fence or isinstance(step, Barrier | ActiveMask) or call_effect(step) is not Effect.PURE


def incoming(root: Nest) -> dict[Value, list[Value]]:
    """What each result of a join or a loop may be."""
    found: dict[Value, list[Value]] = {}
    for step in walk([root]):
        if isinstance(step, Loop):
            found.update({r: list(pair) for r, *pair in zip(step.results, step.first, step.following, strict=True)})
        elif isinstance(step, Jump):
            for result, value in zip(step.target.results, step.values, strict=True):
                found.setdefault(result, []).append(value)
    return found


class Effects:
    def __init__(self, root: Join, no_alias: bool) -> None:
        self.no_alias = no_alias
        steps = list(walk([root]))
        self._written = {step.place.memory for step in steps if isinstance(step, Access) and step.values}
        self._has_calls = any(map(_hides_writes, steps))

    def overlaps(self, memory: Memory | Value, others: Iterable[Memory | Value]) -> bool:
        return any(may_overlap(memory, other, self.no_alias) for other in others)

    def is_constant(self, memory: Memory | Value) -> bool:
        """Whether nothing in the launch writes to a memory."""
        if isinstance(memory, Memory) and memory.space is not Space.BUFFER:
            return memory.space in (Space.UNIFORM, Space.CONSTANT)
        return not self._has_calls and not self.overlaps(memory, self._written)

    def is_isolated(self, nest: Nest) -> bool:
        """Whether, in a program without races, no other invocation touches what this one does while it runs a nest.

        A loop that spins on a plain flag is a race, but one that people write. It counts as not isolated.
        """
        steps = list(walk([nest]))
        if any(map(_synchronises, steps)):
            return False
        if all(step.trips is not None for step in steps if isinstance(step, Loop)):
            return True
        loads = [step for step in steps if isinstance(step, Access) and not self._is_own(step.place.memory)]
        flags = {result for load in loads for result in load.results}
        pending, seen = [step.condition for step in steps if isinstance(step, Guard)], set[Value]()
        sources = incoming(nest) | {r: list(s.operands()) for s in steps if isinstance(s, Access) for r in s.results}
        while pending:
            if (value := pending.pop()) not in seen:
                seen.add(value)
                pending += sources.get(value, value.args)
        return seen.isdisjoint(flags)

    def _is_own(self, memory: Memory | Value) -> bool:
        return (isinstance(memory, Memory) and memory.space is Space.PRIVATE) or self.is_constant(memory)
