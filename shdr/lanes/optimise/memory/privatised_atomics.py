"""Finds the buffers that each thread may update in a copy of its own, and merge when its share of the launch ends.

That holds for a histogram or a total: nothing in the launch sees the buffer, and the order of updates cannot matter.
"""

from __future__ import annotations

from dataclasses import dataclass

from shdr.ir.nodes import Memory, Space
from shdr.ir.ops import Op, Update
from shdr.ir.types import I32, U64
from shdr.lanes import tuning
from shdr.lanes.build.collectives import identity
from shdr.lanes.build.storage import Addresses, accesses_in
from shdr.lanes.ir.flow import Access, Effect, Join, Machine, MachineOp, Steps, asserted, call_effect, walk
from shdr.lanes.ir.graph import Graph
from shdr.lanes.ir.values import Value

COMBINERS = {
    Update.ADD: Op.ADD,
    Update.MIN: Op.MIN,
    Update.MAX: Op.MAX,
    Update.AND: Op.AND,
    Update.OR: Op.OR,
    Update.XOR: Op.XOR,
}


@dataclass(frozen=True, slots=True)
class PrivateCopy:
    condition: Value  # that the buffer is small enough
    copy: Value  # its address
    before: Steps
    after: Steps


def _is_reduction(accesses: list[Access]) -> bool:
    update, type = accesses[0].update, accesses[0].scalars[0].type
    alike = all(each.update is update and each.scalars[0].type is type and not each.results for each in accesses)
    return alike and update in COMBINERS and type.is_integer


def privatise_atomics(g: Graph, root: Join, storage: Addresses) -> dict[Memory | Value, PrivateCopy]:
    """Only for launches whose buffers do not overlap."""
    steps = list(walk([root]))
    if any(isinstance(step, Access) and not isinstance(step.place.memory, Memory) for step in steps):
        return {}
    if any(call_effect(step) is not Effect.PURE for step in steps):
        return {}
    private_copies: dict[Memory | Value, PrivateCopy] = {}
    for memory, accesses in accesses_in(root, Space.BUFFER).items():
        if _is_reduction(accesses):
            update, type = accesses[0].update, accesses[0].scalars[0].type
            assert update
            buffer, size = storage.address(memory), storage.launch.size(memory, writing=True)
            aligned = g.apply(Op.EQ, g.apply(Op.AND, buffer, type.size - 1), 0)
            condition = g.apply(Op.AND, aligned, g.apply(Op.LE, size, tuning.LARGEST_PRIVATE_COPY))
            copy = storage.address(Memory(memory.name, Space.SHARED, tuning.LARGEST_PRIVATE_COPY))
            count = g.convert(g.apply(Op.SELECT, condition, g.apply(Op.DIV, size, type.size), 0), I32)
            args = (copy, count, g.const(type, identity(COMBINERS[update], type)))
            extent = asserted(copy, g.const(U64, tuning.LARGEST_PRIVATE_COPY))
            filling = Machine(MachineOp.FILL, args, extent=extent)
            merging = Machine(MachineOp.MERGE_COPY, (*args, buffer, size), {"update": update}, extent=extent)
            private_copies[memory] = PrivateCopy(condition, copy, [filling], [merging])
    return private_copies
