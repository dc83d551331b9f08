"""Lays out the private memories that stay in memory, with a copy for each lane.

    load @stack[%i * 4]     ->      load @stack[%i * 4 * width + lane * 4]

Where all accesses are aligned scalars of one size, the copies are interleaved like this, so that a uniform index makes
a plain vector access. Otherwise each lane's copy is whole.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from shdr.ir.nodes import Memory, Space
from shdr.ir.ops import Op
from shdr.ir.types import U32, U64
from shdr.lanes.access.positions import Position, locate
from shdr.lanes.build.storage import Storage, accesses_in
from shdr.lanes.ir.flow import (
    Access,
    Clear,
    Join,
    Machine,
    MachineOp,
    Nest,
    Place,
    Step,
    Steps,
    Term,
    asserted,
    rewrite,
)
from shdr.lanes.ir.graph import Graph
from shdr.lanes.ir.values import Node


@dataclass(frozen=True, slots=True)
class _Copies:
    memory: Memory  # of all lanes
    granule: int  # the bytes that one lane has in a row
    rows: int


def _positions(g: Graph, access: Access, memory: Memory) -> Iterator[Position]:
    size = access.scalars[0].type.size
    for component in range(len(access.scalars)):
        yield locate(g, access.place_of(component, size), g.const(U64, memory.size or 0))


def _copies(g: Graph, memory: Memory, accesses: list[Access]) -> _Copies:
    size, granule = memory.size or 0, accesses[0].scalars[0].type.size

    def is_aligned(position: Position) -> bool:
        if position.index.op is Node.CONST:
            return (position.index.data * position.stride) % granule == 0 and position.phase.equals(0)
        return position.stride % granule == 0 and position.phase.op is Node.CONST and position.phase.data % granule == 0

    alike = all(access.scalars[0].type.size == granule for access in accesses)
    if not (alike and all(is_aligned(at) for access in accesses for at in _positions(g, access, memory))):
        granule = -(-size // 8) * 8 or 8
    rows = -(-size // granule)
    return _Copies(Memory(memory.name, Space.PRIVATE, rows * granule * g.width), granule, rows)


def _spread(g: Graph, access: Access, memory: Memory, copies: _Copies) -> Steps:
    size, steps = access.scalars[0].type.size, []
    scale = g.width if copies.granule == size else 1
    for component, position in enumerate(_positions(g, access, memory)):
        guard = g.apply(Op.AND, access.place.guard, position.holds(g, size))
        terms = (
            Term(g.convert(position.index, U32), position.stride * scale, (memory.size or 0) // position.stride + 1),
            Term(position.phase, scale),
            Term(g.lane_numbers(), copies.granule),
        )
        place, one = Place(copies.memory, 0, terms, guard), slice(component, component + 1)
        values = access.values if access.update else access.values[one]
        steps.append(Access(place, values, access.update, id=access.id, results=access.results[one], span=access.span))
    return list(steps)


def lay_out_private_memories(g: Graph, root: Join, storage: Storage) -> None:
    copies = {memory: _copies(g, memory, found) for memory, found in accesses_in(root, Space.PRIVATE).items()}

    def clear(memory: Memory) -> Steps:
        options = {"granule": copies[memory].granule, "rows": copies[memory].rows}
        start = storage.address(copies[memory].memory)
        extent = asserted(start, storage.launch.size(copies[memory].memory))
        return [Machine(MachineOp.CLEAR_LANES, (start,), options, g.true, extent)]

    def replace(step: Step) -> Steps:
        if isinstance(step, Access) and isinstance(memory := step.place.memory, Memory) and memory in copies:
            return _spread(g, step, memory, copies[memory])
        return clear(step.memory) if isinstance(step, Clear) else [step]

    rewrite(root, replace)


def clear_private_memories(root: Join) -> None:
    """Private memories start at zero. Those that an access can reach without passing a `Clear` get one at the top."""
    used = accesses_in(root, Space.PRIVATE)
    uncleared: dict[Memory, None] = {}

    def visit(nest: Nest, cleared: set[Memory]) -> None:
        """Jumps only leave a nest, so a step dominates the rest of its nest's body, and nothing else is assumed."""
        for step in nest.body:
            if isinstance(step, Clear):
                cleared.add(step.memory)
            elif isinstance(step, Nest):
                visit(step, set(cleared))
            elif isinstance(step, Access) and (memory := step.place.memory) in used and memory not in cleared:
                assert isinstance(memory, Memory)
                uncleared[memory] = None

    if used:
        visit(root, set())
    rewrite(root, lambda step: [] if isinstance(step, Clear) and step.memory not in used else [step])
    root.body[:0] = map(Clear, uncleared)
