"""Software prefetching, for the memory that a later trip of a loop, or a later item, will need.

    loop (%row)                             loop (%row)
      load_runs %data + %row * 4096   ->      prefetch %data + (%row + 4) * 4096
                                              load_runs %data + %row * 4096

The CPU follows accesses that go on where the last ones ended, within a page. It does not follow a grid-stride loop, or
workgroups that walk down the columns of a matrix, since each of their steps is to another page.
"""

from __future__ import annotations

from shdr.ir.nodes import Memory, Space
from shdr.ir.ops import Op
from shdr.ir.types import I64, SIGNED, U64
from shdr.lanes import switches, tuning
from shdr.lanes.analysis import estimates
from shdr.lanes.analysis.linear import Splitter
from shdr.lanes.ir.flow import Access, Guard, Join, Loop, Machine, MachineOp, Nest, Step, Steps, rewrite, walk
from shdr.lanes.ir.graph import Graph
from shdr.lanes.ir.values import Node, Value, operands_first

_RUNS = (MachineOp.LOAD_RUNS, MachineOp.STORE_RUNS)


class _Movement:
    """By how much uniform integers grow in a step, or None. A prefetch cannot fail, so this need not be exact."""

    def __init__(self, g: Graph, moves: dict[Value, Value | None], since: int, ahead: int) -> None:
        """What was read before step `since` stays as it is."""
        self.g, self.moves, self.since, self.ahead = g, moves, since, ahead

    def of(self, root: Value) -> Value | None:
        for value in operands_first([root], self.moves.__contains__):
            self.moves[value] = self._derived(value)
        return self.moves[root]

    def _derived(self, value: Value) -> Value | None:
        g, moves = self.g, [move for arg in value.args if (move := self.moves[arg])]
        if len(moves) < len(value.args) or (value.op is Node.PINNED and value.born >= self.since):
            return None
        moving = [(arg, move) for arg, move in zip(value.args, moves, strict=True) if not move.equals(0)]
        if not moving:
            return g.const(I64, 0)
        if value.op in (Op.ADD, Op.SUB):
            return g.apply(Op(value.op), *moves)
        if len(moving) > 1 or not value.type.is_integer:
            return None
        ((arg, move),) = moving
        if value.op is Op.MUL:
            return g.apply(Op.MUL, move, _signed(g, next(other for other in value.args if other is not arg)))
        return move if value.op in (Op.CONVERT, Op.MIN, Op.MAX, Node.NARROWED) else None

    def within(self, loop: Loop) -> _Movement:
        g = self.g
        counters = {
            result: (first, step)
            for result, first, following in zip(loop.results, loop.first, loop.following, strict=True)
            if result.type.is_integer and not result.varies and (step := _step(g, loop, result, following))
        }
        if loop.trips is not None and loop.trips < tuning.FEWEST_PREFETCHED_TRIPS:
            self.moves.update({result: self.of(first) for result, (first, _) in counters.items()})
            return self
        return _Movement(
            g, {result: _signed(g, step) for result, (_, step) in counters.items()}, loop.id, tuning.TRIPS_AHEAD
        )


def _step(g: Graph, loop: Loop, counter: Value, following: Value) -> Value | None:
    """What each trip adds to a counter, if that is always the same."""
    terms = []
    while following.op is Op.ADD:
        term, following = sorted(following.args, key=lambda arg: arg.born)
        terms.append(term)
    return g.total(counter.type, terms) if following is counter and all(t.born < loop.id for t in terms) else None


def _signed(g: Graph, value: Value) -> Value:
    return g.convert(g.convert(value, SIGNED[value.type.bits]), I64)


def _line(address: Value, last: int) -> tuple[Value, int]:
    """The same for runs that end close together."""
    if address.op is Op.ADD and address.args[1].op is Node.CONST:
        return address.args[0], (address.args[1].data + last) // tuning.CACHE_LINE
    return address, last // tuning.CACHE_LINE


def _also_gathered(g: Graph, root: Join) -> set[int]:
    """The ids of the loads from memory that is read by loaded indices too, as a mesh's cells and their neighbours are.

    Neighbours tend to be numbered nearby, so prefetching the cells from far enough ahead serves both.
    """
    splitter = Splitter(g, root)
    loads = [step for step in walk([root]) if isinstance(step, Access) and not step.values]
    forms = [(load.place.memory, splitter.split(term.index)) for load in loads for term in load.place.terms]
    gathered = {memory for memory, form in forms if splitter.is_loaded(form)}
    return {load.id for load in loads if load.place.memory in gathered and switches.enabled("neighbour_prefetches")}


class Prefetcher:
    """Is made before the accesses are lowered, while they still say which memory they are in."""

    def __init__(self, g: Graph, root: Join, gangs: int) -> None:
        self.g, self.root = g, root
        self._in_buffers = {
            step.id
            for step in walk([root])
            if isinstance(step, Access)
            and (not isinstance(step.place.memory, Memory) or step.place.memory.space is Space.BUFFER)
        }
        self._gangs, self._also_gathered = gangs, _also_gathered(g, root)
        loops: list[Nest] = [root, *[step for step in walk([root]) if isinstance(step, Loop)]]
        self._sizes = {nest: estimates.size(nest) for nest in loops}
        self._items_ahead = 1 if estimates.instructions(root) * gangs > tuning.LONG_ITEM else tuning.ITEMS_AHEAD
        self._wanted: dict[Nest, dict[object, tuple[Step, Machine]]] = {nest: {} for nest in self._sizes}

    def add(self, tile: Value) -> None:
        """`tile` is what grows by one from item to item."""
        self._visit(self.root, self.root, _Movement(self.g, {tile: self.g.const(I64, 1)}, 1 << 60, self._items_ahead))
        added: dict[Step, Steps] = {}
        for nest, wanted in self._wanted.items():
            if len({step for step, _ in wanted.values()}) <= 4 + self._sizes[nest] // tuning.PREFETCH_SHARE:
                for step, prefetch in wanted.values():
                    added.setdefault(step, []).append(prefetch)
        rewrite(self.root, lambda step: [*added.get(step, ()), step])

    def _visit(self, nest: Nest, loop: Nest, movement: _Movement) -> None:
        for step in nest.body:
            if isinstance(step, Loop):
                self._visit(step, step, movement.within(step))
            elif isinstance(step, Nest) and not (isinstance(step, Guard) and step.rare):
                self._visit(step, loop, movement)
            elif isinstance(step, Machine) and step.op in _RUNS and step.id in self._in_buffers:
                self._want(step, loop, movement)

    def _want(self, step: Machine, loop: Nest, movement: _Movement) -> None:
        g, writes = self.g, step.op is MachineOp.STORE_RUNS
        addresses = step.args[: -step.options["count"]] if writes else step.args
        size = step.options["length"] * (step.args[-1] if writes else step.results[0]).type.size
        alignment = step.options.get("streaming", 0)
        ahead = movement.ahead
        if step.id in self._also_gathered and loop is self.root:
            ahead = max(ahead, tuning.NEIGHBOURHOOD // (size * len(addresses) * self._gangs))
        for address in addresses:
            move = movement.of(address)
            if move is None or move.equals(0):
                continue
            later = g.apply(Op.ADD, address, g.convert(g.apply(Op.MUL, move, ahead), U64))
            if alignment:  # a store that turns out non-temporal must not have its line fetched
                is_aligned = g.apply(Op.EQ, g.apply(Op.AND, address, min(alignment, size) - 1), 0)
                later = g.apply(Op.SELECT, is_aligned, g.node(Node.SCRATCH, U64), later)
            # Arrays seldom start on a line, and then a run's last bytes are in the line that is new.
            for last in range(size - 1, -1, -tuning.CACHE_LINE):
                prefetch = Machine(MachineOp.PREFETCH, (g.apply(Op.ADD, later, last),), {"write": writes}, id=step.id)
                self._wanted[loop][_line(address, last)] = step, prefetch
