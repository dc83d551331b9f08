"""Lays out the private memories that stay in memory, with a copy for each lane.

    load @stack[%i * 4]     ->      load @stack[%i * 4 * width + lane * 4]

Where all accesses are aligned scalars of one size, the copies are interleaved like this, so that a uniform index makes
a plain vector access. An array that is only used as whole `vec4`s, some at indices that vary, is interleaved by those,
so that a lane's four scalars move together. Otherwise each lane's copy is whole.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from shdr.ir.nodes import Memory, Space
from shdr.ir.ops import Op
from shdr.ir.types import U32, U64
from shdr.lanes import switches
from shdr.lanes.access.positions import Position, locate
from shdr.lanes.build.storage import Addresses, accesses_in
from shdr.lanes.ir.flow import (
    Access,
    Clear,
    IndexTerm,
    Join,
    Machine,
    MachineOp,
    Nest,
    Place,
    Step,
    Steps,
    asserted,
    rewrite,
)
from shdr.lanes.ir.graph import Graph
from shdr.lanes.ir.values import Node

_VECTOR = 16  # bytes


@dataclass(frozen=True, slots=True)
class _Copies:
    memory: Memory  # of all lanes
    granule: int  # the bytes that one lane has in a row
    rows: int


def _positions(g: Graph, access: Access, memory: Memory) -> Iterator[Position]:
    size = access.scalars[0].type.size
    for component in range(len(access.scalars)):
        yield locate(g, access.place_of(component, size), g.const(U64, memory.size or 0))


def _is_aligned(position: Position, granule: int) -> bool:
    if position.index.op is Node.CONST:
        return (position.index.data * position.stride) % granule == 0 and position.phase.equals(0)
    return position.stride % granule == 0 and position.phase.op is Node.CONST and position.phase.data % granule == 0


def _is_vector(access: Access) -> bool:
    return access.size == _VECTOR and len(access.scalars) == 4


def _holds_vectors(g: Graph, memory: Memory, accesses: list[Access]) -> bool:
    if (memory.size or 0) % _VECTOR or not all(map(_is_vector, accesses)) or not switches.enabled("private_vectors"):
        return False
    positions = [next(_positions(g, access, memory)) for access in accesses]
    return any(at.index.varies for at in positions) and all(_is_aligned(at, _VECTOR) for at in positions)


def _copies(g: Graph, memory: Memory, accesses: list[Access]) -> _Copies:
    size, granule = memory.size or 0, accesses[0].scalars[0].type.size
    alike = all(access.scalars[0].type.size == granule for access in accesses)
    if _holds_vectors(g, memory, accesses):
        granule = _VECTOR
    elif not (alike and all(_is_aligned(at, granule) for access in accesses for at in _positions(g, access, memory))):
        granule = -(-size // 8) * 8 or 8
    rows = -(-size // granule)
    return _Copies(Memory(memory.name, Space.PRIVATE, rows * granule * g.width), granule, rows)


def _spread(g: Graph, access: Access, memory: Memory, copies: _Copies) -> Steps:
    together = 4 if copies.granule == _VECTOR and copies.rows > 1 else 1  # scalars that stay one access
    size, steps = together * access.scalars[0].type.size, []
    scale = g.width if copies.granule == size else 1
    for component, position in islice(enumerate(_positions(g, access, memory)), 0, None, together):
        guard = g.apply(Op.AND, access.place.guard, position.holds(g, size))
        terms = (
            IndexTerm(
                g.convert(position.index, U32), position.stride * scale, (memory.size or 0) // position.stride + 1
            ),
            IndexTerm(position.phase, scale),
            IndexTerm(g.lane_numbers(), copies.granule),
        )
        place, one = Place(copies.memory, 0, terms, guard), slice(component, component + together)
        values = access.values if access.update else access.values[one]
        steps.append(Access(place, values, access.update, id=access.id, results=access.results[one], span=access.span))
    return list(steps)


def lay_out_private_memories(g: Graph, root: Join, storage: Addresses) -> None:
    copies = {memory: _copies(g, memory, found) for memory, found in accesses_in(root, Space.PRIVATE).items()}

    def clear(step: Clear) -> Steps:
        layout = copies[step.memory]
        start, skipped = storage.address(layout.memory), step.start // layout.granule
        first = g.apply(Op.ADD, start, skipped * layout.granule * g.width)
        options = {"granule": layout.granule, "rows": layout.rows - skipped}
        extent = asserted(start, storage.launch.size(layout.memory))
        return [Machine(MachineOp.CLEAR_LANES, (first,), options, g.true, extent)]

    def replace(step: Step) -> Steps:
        if isinstance(step, Access) and isinstance(memory := step.place.memory, Memory) and memory in copies:
            return _spread(g, step, memory, copies[memory])
        return clear(step) if isinstance(step, Clear) else [step]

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
