"""Moves a read out of a loop, if neither its address nor its memory changes there."""

from __future__ import annotations

from shdr.ir.nodes import Memory, Space
from shdr.lanes.ir.flow import Access, Join, Loop, Nest, Steps, may_overlap, rewrite, walk


def hoist_invariant_loads(root: Join, no_alias: bool) -> None:
    # A loop may be waiting for another invocation to write, so what is written anywhere is always read afresh.
    written = {step.place.memory for step in walk([root]) if isinstance(step, Access) and step.values}

    def with_its_reads_first(loop: Loop) -> Steps:
        accesses = [step for step in walk(loop.body) if isinstance(step, Access)]
        changed = {access.place.memory for access in accesses if access.values}

        def is_invariant(read: Access) -> bool:
            memory = read.place.memory
            if not isinstance(memory, Memory) or memory in written or memory.space in (Space.SHARED, Space.PRIVATE):
                return False
            overlapped = any(may_overlap(memory, other, no_alias) for other in changed)
            return not overlapped and all(operand.born < loop.id for operand in read.operands())

        invariant = dict.fromkeys(filter(is_invariant, accesses))
        rewrite(loop, lambda step: [] if step in invariant else [step])
        return [*invariant, loop]

    if all(isinstance(memory, Memory) for memory in written):
        for nest in reversed([step for step in walk([root]) if isinstance(step, Nest)]):
            nest.body = [
                new for step in nest.body for new in (with_its_reads_first(step) if isinstance(step, Loop) else [step])
            ]
