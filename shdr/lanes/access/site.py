"""One access on its way to machine operations, and what all kinds of access share."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from shdr.ir.nodes import Memory, Space
from shdr.ir.ops import Op
from shdr.ir.types import BOOL, I32, U64, Scalar
from shdr.lanes import switches
from shdr.lanes.access.positions import Position, locate
from shdr.lanes.analysis.interior import InteriorSplitter
from shdr.lanes.analysis.linear import Splitter
from shdr.lanes.build.storage import SLACK, TABLE_PADDING, Addresses
from shdr.lanes.ir.flow import Access, ActiveMask, Guard, Join, Jump, Machine, MachineOp, Step, Steps
from shdr.lanes.ir.graph import Graph
from shdr.lanes.ir.values import Node, Uniformity, Value
from shdr.lanes.optimise.memory.privatised_atomics import PrivateCopy
from shdr.lanes.remarks import Remark
from shdr.lanes.tuning import Vectors

_MAY_HANG_OVER = (MachineOp.LOAD_RUNS, MachineOp.STORE_RUNS, MachineOp.LOAD_WINDOWS, MachineOp.LOAD_LANES)


@dataclass(slots=True)
class Context:
    graph: Graph
    storage: Addresses
    vectors: Vectors
    splitter: Splitter
    private_copies: dict[Memory | Value, PrivateCopy]
    streaming: dict[Step, int]
    remarks: list[Remark]
    interior: InteriorSplitter | None  # if rows are long
    is_hot: bool
    is_frugal: bool  # compile time counts for more than run time, so only the plainest strategies are tried


@dataclass(slots=True)
class Strategy:
    condition: Value
    steps: Steps = field(default_factory=list)
    results: Sequence[Value] = ()


class Site:
    """An access with its memory's address and size, from which each strategy makes its tests and operations."""

    def __init__(self, context: Context, access: Access) -> None:
        self.context, self.access, self.g = context, access, context.graph
        place = access.place
        self.type, self.count = access.scalars[0].type, len(access.scalars)
        self.size = access.size
        self.lanes = min(context.vectors.lanes, self.g.width)  # in one register
        self.guard = place.guard
        self.start = context.storage.address(place.memory)
        self._memory_size = context.storage.launch.size(place.memory, writing=bool(access.values))
        self.position = self.component(0)
        self.origin = self.g.apply(Op.ADD, self.start, self.position.phase)
        self.form = context.splitter.split(self.position.index)
        self.neighbours = 0, 0  # how many indices before and after this one other accesses like it reach
        self.has_relatives = False  # whether other accesses differ from this one by uniform amounts only
        self.space = place.memory.space if isinstance(place.memory, Memory) else Space.BUFFER

    @property
    def has_slack(self) -> bool:
        """Whether the memory is the thread's own, so that a vector may hang over its ends."""
        return self.space in (Space.SHARED, Space.PRIVATE)

    @property
    def overhang(self) -> int:
        """The bytes past the memory's end that a vector may reach. With `has_slack`, as many lie before its start."""
        return SLACK if self.has_slack else TABLE_PADDING if self.space is Space.CONSTANT else 0

    @property
    def is_uniform(self) -> bool:
        return not (self.position.index.varies or self.start.varies or self.guard.varies)

    def component(self, number: int) -> Position:
        return locate(self.g, self.access.place_of(number, self.type.size), self._memory_size)

    def address(self, index: Value, position: Position | None = None) -> Value:
        g, position = self.g, position or self.position
        origin = g.apply(Op.ADD, self.start, position.phase)
        return g.apply(Op.ADD, origin, g.apply(Op.MUL, g.convert(index, U64), position.stride))

    def scattered(self, position: Position) -> tuple[tuple[Value, Value], int]:
        """A uniform base, an index for each lane and its scale: the addresses of the lanes that are in bounds."""
        g, index = self.g, position.index
        if self.start.varies:
            return (g.const(U64, 0), self.address(index, position)), 1
        index = g.convert(index, I32 if position.size.fits(I32) else U64)
        origin = g.apply(Op.ADD, self.start, position.phase)
        if position.stride in (1, 2, 4, 8):
            return (origin, index), position.stride
        return (origin, g.apply(Op.MUL, index, position.stride)), 1

    def inside(self, position: Position, size: int) -> Value:
        return self.guard if self.access.is_inside else self.g.apply(Op.AND, self.guard, position.holds(self.g, size))

    def none_straddles(self) -> Value:
        """Whether each lane's scalars are all in bounds or all out, and the memory can hold them at all."""
        g, size = self.g, self.type.size
        touches = g.apply(Op.OR, self.position.holds(g, size), self.component(self.count - 1).holds(g, size))
        whole = (
            g.apply(Op.OR, self.position.holds(g, self.size), g.apply(Op.NOT, touches)) if self.count > 1 else g.true
        )
        all_whole = g.false if whole.op is Node.PATTERN else g.in_all_lanes(whole)
        return g.apply(Op.AND, g.apply(Op.NE, self.position.count(g, self.size), 0), all_whole)

    def machine(
        self,
        steps: Steps,
        op: MachineOp,
        args: Iterable[Value],
        results: Iterable[Scalar] = (),
        enabled: Value | None = None,
        **options: Any,
    ) -> tuple[Value, ...]:
        """Appends a machine operation, whose results vary unless it is a scalar load."""
        step = Machine(op, tuple(args), options, enabled, id=self.access.id, span=self.access.span)
        step.extent = self._extent(op) if switches.current().assert_bounds else ()
        step.results = tuple(self.g.pinned(type, step.id) for type in results)
        for result in step.results:
            result.uniformity = self._scalar_uniformity(step.args[0]) if op is MachineOp.LOAD else Uniformity.VARYING
            if op is MachineOp.ATOMIC and self.g.width == 1:
                result.uniformity = Uniformity.GANG
        steps.append(step)
        return step.results

    def _scalar_uniformity(self, address: Value) -> Uniformity:
        """Gangs may read different values at one address, and only the access knows whether they do."""
        return max(address.uniformity, min(self.access.results[0].uniformity, Uniformity.GANG))

    def _extent(self, op: MachineOp) -> tuple[Value, Value]:
        """What an operation may touch: the memory, and for whole vectors its overhang too."""
        after = self.overhang if op in _MAY_HANG_OVER else 0
        before = after if self.has_slack else 0
        return self.g.apply(Op.SUB, self.start, before), self.g.apply(Op.ADD, self._memory_size, before + after)

    def active(self, steps: Steps) -> Value:
        mask = self.g.pinned(BOOL, self.access.id)
        mask.uniformity = Uniformity.VARYING
        steps.append(ActiveMask(id=self.access.id, results=(mask,)))
        return mask

    def remark(self, kind: str, text: str) -> None:
        memory = self.access.place.memory
        name = f"'{memory.name}'" if isinstance(memory, Memory) else "a pointer"
        self.context.remarks.append(Remark(self.access.span, kind, text.format(name)))

    def first_that_holds(self, strategies: Iterator[Strategy], steps: Steps) -> Sequence[Value]:
        """Appends the choice between some strategies, and gives its results."""
        g = self.g
        strategy = next(strategy for strategy in strategies if strategy.condition is not g.false)
        if strategy.condition.op is Node.CONST:
            steps += strategy.steps
            return strategy.results
        join = Join([], inputs=self.access.values, id=self.access.id)
        fallback: Steps = []
        otherwise = tuple(self.first_that_holds(strategies, fallback))
        fallback.append(Jump(join, otherwise))
        join.body = [
            Guard(fallback, g.apply(Op.NOT, strategy.condition), rare=True),
            *strategy.steps,
            Jump(join, tuple(strategy.results)),
        ]
        join.results = tuple(g.pinned(result.type, join.id) for result in strategy.results)
        for result, *options in zip(join.results, strategy.results, otherwise, strict=True):
            result.uniformity = max(value.uniformity for value in (result, strategy.condition, *options))
        steps.append(join)
        return join.results
