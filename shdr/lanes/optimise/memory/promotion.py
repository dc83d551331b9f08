"""Scalar promotion: memory that a loop writes at an address that does not change is kept in a variable meanwhile.

                                            %first = load out[%i]
    join ^end                               join ^end -> (%last, %written)
      loop (%k = 0)                           loop (%k = 0, %sum = %first, %dirty = false)
        if %n <= %k: jump ^end       ->         if %n <= %k: jump ^end (%sum, %dirty)
        %old = load out[%i]                     repeat %k + 1, %sum + %k, true
        store out[%i], %old + %k            store out[%i], %last, where %written
        repeat %k + 1

The final store is masked to the lanes that stored in the loop: in the others, another invocation may own the address.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field, replace
from itertools import pairwise

from shdr.ir.nodes import Memory
from shdr.ir.ops import Op
from shdr.ir.types import Scalar
from shdr.lanes import tuning
from shdr.lanes.access.positions import locate
from shdr.lanes.analysis.effects import Effects
from shdr.lanes.build.memories import FrameValues
from shdr.lanes.ir.flow import Access, Clear, Guard, Join, Jump, Loop, Nest, Place, Step, Steps, walk
from shdr.lanes.ir.graph import Graph
from shdr.lanes.ir.values import Value, operands_first
from shdr.lanes.optimise.memory.coalescing import base_and_offset
from shdr.lanes.optimise.simplify import renumber
from shdr.support.span import Span

_State = dict[Hashable, Value]  # a cell -> its current value; a cell's `stores` -> its dirty flag


@dataclass(eq=False, slots=True)
class _Cell:
    """One scalar in memory."""

    place: Place
    type: Scalar
    span: Span | None
    stores: frozenset[Step] = frozenset()
    loaded: list[Value] = field(default_factory=list)  # the results that read it


def _cells(g: Graph, accesses: list[Access], region: Join) -> Iterator[tuple[Access, int, _Cell]]:
    """Each scalar's cell, if all accesses are to fixed places that are either the same or disjoint."""
    if any(operand.born > region.began for access in accesses for operand in access.place.operands()):
        return
    splits = [base_and_offset(g, access) for access in accesses]
    cells: dict[int, _Cell] = {}
    found = []
    for access, (base, offset) in zip(accesses, splits, strict=True):
        for at, scalar in enumerate(access.scalars):
            place = access.place_of(at, scalar.type.size)
            cell = cells.setdefault(offset + at * scalar.type.size, _Cell(place, scalar.type, access.span))
            if base != splits[0][0] or cell.place != place:
                return
            found.append((access, at, cell))
    offsets = sorted(cells)
    is_close = offsets[-1] - offsets[0] < 1 << 31  # so that no index can wrap from one cell to another
    if is_close and all(offset + cells[offset].type.size <= later for offset, later in pairwise(offsets)):
        yield from found


class _Promotion:
    """Rewrites one region: a join with a loop at its top level."""

    def __init__(self, g: Graph, launch: FrameValues, region: Join, cells: dict[Step, list[_Cell]]) -> None:
        self.g, self.launch, self.region, self.cells = g, launch, region, cells
        self.initial: _State = {}
        self.kept: dict[_Cell, Value] = {}  # false where the cell is out of bounds, so that stores to it are dropped
        self.carried: dict[Join, list[Hashable]] = {}  # the keys of the state that a join gets as new results

    def run(self) -> Steps:
        g, loads = self.g, Steps()
        for cell in dict.fromkeys(cell for cells in self.cells.values() for cell in cells):
            self.initial |= {cell: g.pinned(cell.type, self.region.began), cell.stores: g.false}
            loads.append(Access(cell.place, id=self.region.began, results=(self.initial[cell],), span=cell.span))
            self.kept[cell] = self._is_writable(cell) if self._escapes(cell) else g.true
        state = dict(self.initial)
        self._join(self.region, state)
        return [*loads, self.region, *self._stores(state, self.region.id)]

    def _is_writable(self, cell: _Cell) -> Value:
        position = locate(self.g, cell.place, self.launch.size(cell.place.memory, writing=True))
        return self.g.apply(Op.AND, cell.place.guard, position.holds(self.g, cell.type.size))

    def _escapes(self, cell: _Cell) -> bool:
        """Whether a loaded value is used for more than the cell's next value. Only then do its bounds matter."""
        others: list[Value] = []
        for step in walk([self.region]):
            if isinstance(step, Access) and step in self.cells:
                others += [value for value, own in zip(step.values, self.cells[step], strict=False) if own is not cell]
            else:
                others += step.operands()
        return not set(cell.loaded).isdisjoint(operands_first(others, lambda value: value.born <= self.region.began))

    def _stores(self, state: _State, id: int) -> Steps:
        g, stores = self.g, Steps()
        for cell in self.kept:
            guard = g.apply(Op.AND, cell.place.guard, state[cell.stores])
            if guard is not g.false:
                stores.append(Access(replace(cell.place, guard=guard), (state[cell],), id=id, span=cell.span))
        return stores

    def _changed_in(self, nest: Nest) -> list[Hashable]:
        steps = set(walk([nest]))
        cells = [cell for cell in self.kept if not cell.stores.isdisjoint(steps)]
        return [*cells, *dict.fromkeys(cell.stores for cell in cells)]

    def _fresh(self, nest: Nest, keys: list[Hashable], state: _State) -> None:
        results = tuple(self.g.pinned(state[key].type, nest.id) for key in keys)
        nest.results += results
        state.update(zip(keys, results, strict=True))

    def _join(self, join: Join, state: _State) -> None:
        self.carried[join] = keys = self._changed_in(join)
        self._body(join, dict(state))
        self._fresh(join, keys, state)

    def _loop(self, loop: Loop, state: _State) -> None:
        keys = self._changed_in(loop)
        loop.first += tuple(state[key] for key in keys)
        self._fresh(loop, keys, state)
        before = dict(state)
        self._body(loop, state)
        repeats = not isinstance(loop.body[-1], Jump | Loop)
        loop.following += tuple((state if repeats else before)[key] for key in keys)

    def _body(self, nest: Nest, state: _State) -> None:
        body: Steps = []
        for step in nest.body:
            if isinstance(step, Access) and step in self.cells:
                self._access(step, state)
                continue
            if isinstance(step, Guard):
                self._body(step, dict(state))
            elif isinstance(step, Join):
                self._join(step, state)
            elif isinstance(step, Loop):
                self._loop(step, state)
            elif isinstance(step, Jump) and step.target in self.carried:
                step.values += tuple(state[key] for key in self.carried[step.target])
            elif isinstance(step, Jump):  # out of the region
                body += self._stores(state, 0)
            body.append(step)
        nest.body = body

    def _access(self, access: Access, state: _State) -> None:
        g = self.g
        for cell, scalar in zip(self.cells[access], access.scalars, strict=True):
            if access.values:
                state |= {cell: g.make(Op.BITCAST, cell.type, (scalar,)), cell.stores: g.true}
            else:
                current = g.apply(Op.SELECT, self.kept[cell], state[cell], self.initial[cell])
                scalar.become(g.make(Op.BITCAST, scalar.type, (current,)))


def _promotable(g: Graph, region: Join, effects: Effects) -> dict[Step, list[_Cell]]:
    steps = list(walk(region.body))
    accesses = [step for step in steps if isinstance(step, Access)]
    cleared = {step.memory for step in steps if isinstance(step, Clear)}
    in_loops = [inner for step in region.body if isinstance(step, Loop) for inner in walk([step])]
    found: dict[Step, list[_Cell]] = {}
    count = 0
    on_every_trip = {inner for step in region.body if isinstance(step, Loop) for inner in step.body}
    for memory in dict.fromkeys(step.place.memory for step in in_loops if isinstance(step, Access) and step.values):
        related = [access for access in accesses if effects.overlaps(memory, [access.place.memory])]
        if on_every_trip.isdisjoint(related) and not any(access.results for access in related):
            continue  # a store in a branch, as of what a search finds, costs less than carrying its value
        scalars = list(_cells(g, related, region)) if isinstance(memory, Memory) and memory not in cleared else []
        count += len({cell for _, _, cell in scalars})
        for access, at, cell in scalars if count <= tuning.MOST_PROMOTED else ():
            found.setdefault(access, []).append(cell)
            if access.values:
                cell.stores |= {access}
            else:
                cell.loaded.append(access.results[at])
    return found if found and effects.is_isolated(region) else {}


def promote_scalars(g: Graph, root: Join, launch: FrameValues) -> bool:
    """Promotes in outer loops first, and returns whether anything changed."""
    effects, pending, changed = Effects(root, launch.no_alias), list[Nest]([root]), False
    while pending:
        nest, body = pending.pop(), Steps()
        for step in nest.body:
            is_region = isinstance(step, Join) and any(isinstance(inner, Loop) for inner in step.body)
            if isinstance(step, Join) and is_region and (cells := _promotable(g, step, effects)):
                body += _Promotion(g, launch, step, cells).run()
                changed = True
            else:
                body.append(step)
            if isinstance(step, Nest):
                pending.append(step)
        nest.body = body
    if changed:
        renumber(g, root)
    return changed
