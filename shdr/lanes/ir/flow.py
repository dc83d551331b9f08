"""The steps of the lane passes: all that has an effect or a place.

There are three kinds of control. A `Guard` runs its body if its condition holds, and that body never runs off its
end. A `Jump` goes to the end of an enclosing `Join`. A `Loop` repeats until a jump leaves it. A value that depends
on a step inside a join is seen outside it only as one of the join's results, which is how a value that is uniform
in a loop comes to vary after it.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from enum import Enum, IntEnum, auto
from typing import Any

from shdr.ir.nodes import Memory, Space
from shdr.ir.ops import Update
from shdr.lanes import switches
from shdr.lanes.ir.values import Uniformity, Value, operands_first
from shdr.support.span import Span


@dataclass(eq=False, slots=True)
class Step:
    id: int = field(default=0, kw_only=True)  # its results' `born`; these rise along any path
    results: tuple[Value, ...] = field(default=(), kw_only=True)
    span: Span | None = field(default=None, kw_only=True, repr=False)

    def operands(self) -> tuple[Value, ...]:
        return ()


Steps = list[Step]


@dataclass(eq=False, slots=True)
class Nest(Step):
    body: Steps
    began: int = field(default=0, kw_only=True)  # values with a lower number stand before it in the source
    waits: bool = field(default=False, kw_only=True)  # runs once for the whole workgroup, as it holds a barrier


@dataclass(eq=False, slots=True)
class Guard(Nest):
    condition: Value
    rare: bool = False  # a fallback, for which nothing is computed in advance

    def operands(self) -> tuple[Value, ...]:
        return (self.condition,)


@dataclass(eq=False, slots=True)
class Join(Nest):
    control: Uniformity = Uniformity.LAUNCH  # how widely all arrive by the same jump
    inputs: tuple[Value, ...] = ()  # computed before it, because its rare path needs them too

    def operands(self) -> tuple[Value, ...]:
        return self.inputs

    @property
    def diverges(self) -> bool:
        return self.control is Uniformity.VARYING


@dataclass(eq=False, slots=True)
class Jump(Step):
    target: Join = field(repr=False)
    values: tuple[Value, ...] = ()  # the target's results

    def operands(self) -> tuple[Value, ...]:
        return self.values


@dataclass(eq=False, slots=True)
class Loop(Nest):
    """Its results are the values that it carries, seen only inside: `first` on entry, then `following`."""

    first: tuple[Value, ...] = ()
    following: tuple[Value, ...] = ()
    trips: int | None = None  # the most, if known
    source: object = None  # the IR loop

    def operands(self) -> tuple[Value, ...]:
        return self.first + self.following


@dataclass(frozen=True, slots=True)
class IndexTerm:
    index: Value
    stride: int
    length: int | None = None  # the place's guard keeps the index below it


@dataclass(frozen=True, slots=True)
class Place:
    """An IR address with its constants folded. It is out of bounds where `guard` is false."""

    memory: Memory | Value  # a value is a row of the frame's table
    offset: int
    terms: tuple[IndexTerm, ...]
    guard: Value

    def operands(self) -> tuple[Value, ...]:
        row = () if isinstance(self.memory, Memory) else (self.memory,)
        return (*row, *[term.index for term in self.terms], self.guard)


def call_effect(step: Step) -> Effect:
    """PURE for what is no call."""
    return Effect(step.options["effect"]) if isinstance(step, Machine) and step.op is MachineOp.CALL else Effect.PURE


def asserted(start: Value, size: Value) -> tuple[Value, ...]:
    """A `Machine`'s extent."""
    return (start, size) if switches.current().assert_bounds else ()


def may_overlap(a: Memory | Value, b: Memory | Value, no_alias: bool) -> bool:
    """Whether a write to one memory may change the other. `no_alias` is the variant's."""
    if not all(memory.space is Space.BUFFER for memory in (a, b) if isinstance(memory, Memory)):
        return a is b
    return a is b or not (no_alias and isinstance(a, Memory) and isinstance(b, Memory))


@dataclass(eq=False, slots=True)
class Access(Step):
    """Reads its results, or writes its values, or does both as an atomic update."""

    place: Place
    values: tuple[Value, ...] = ()
    update: Update | None = None
    places: tuple[Place, ...] = ()  # of each scalar, where several accesses were merged
    is_inside: bool = False  # in bounds wherever its guard holds, as a test ahead of its loop has shown
    is_predicated: bool = False  # a store whose guard is too unpredictable for a branch

    def operands(self) -> tuple[Value, ...]:
        merged = [operand for place in self.places for operand in place.operands()]
        return (*self.place.operands(), *merged, *self.values)

    def place_of(self, scalar: int, size: int) -> Place:
        return self.places[scalar] if self.places else replace(self.place, offset=self.place.offset + scalar * size)

    @property
    def size(self) -> int:
        return len(self.scalars) * self.scalars[0].type.size

    @property
    def scalars(self) -> tuple[Value, ...]:
        return self.values[:1] if self.update else self.results or self.values


@dataclass(eq=False, slots=True)
class Clear(Step):
    memory: Memory
    start: int = 0  # the bytes before it need not be cleared


@dataclass(eq=False, slots=True)
class ActiveMask(Step):
    """Its result is true in the lanes that run it."""


@dataclass(eq=False, slots=True)
class Barrier(Step):
    """A workgroup barrier."""


class Effect(IntEnum):
    """The most that a routine does, beyond computing from its arguments and from uniforms."""

    PURE = 0
    READS = 1  # memory, ids or other lanes; so its results vary even if its arguments do not
    WRITES = 2  # to any buffer or shared memory; or it has a fence


class MachineOp(Enum):
    """What the code generator can do beyond arithmetic. It has a function of each name, in lower case."""

    __hash__ = object.__hash__

    LOAD = auto()  # consecutive scalars at one address
    LOAD_RUNS = auto()  # vector loads and a fixed shuffle
    LOAD_WINDOWS = auto()  # vector loads and a permute by run-time indices
    LOAD_LANES = auto()  # a load for each lane, at fixed distances
    GATHER = auto()
    GATHER_ROWS = auto()  # several consecutive scalars for each lane
    STORE = auto()
    STORE_RUNS = auto()
    STORE_LANES = auto()
    SCATTER = auto()
    ATOMIC = auto()
    CLEAR_LANES = auto()  # zeroes the active lanes' copies of a private memory
    FILL = auto()  # starts a thread's copy of a buffer
    MERGE_COPY = auto()  # adds that copy to the buffer
    PREFETCH = auto()
    FENCE = auto()
    SEPARATE = auto()  # does nothing, but LLVM shares and moves no load across it
    POLL = auto()  # ends the launch if it was stopped
    PRODUCT = auto()  # the multiply-add of cooperative matrices
    CALL = auto()  # of a function that was not inlined
    ARGUMENTS = auto()  # the first step of such a function
    RESULTS = auto()  # its last


@dataclass(eq=False, slots=True)
class Machine(Step):
    """An operation of the code generator's. It tests no bounds."""

    op: MachineOp
    args: tuple[Value, ...] = ()
    options: dict[str, Any] = field(default_factory=dict)
    enabled: Value | None = None  # if given, it acts in the active lanes where this is true
    extent: tuple[Value, ...] = ()  # when bounds are asserted: the address and the size that it must stay within

    def operands(self) -> tuple[Value, ...]:
        return self.args + self.extent if self.enabled is None else (*self.args, *self.extent, self.enabled)


@dataclass(eq=False, slots=True)
class Compute(Step):
    """Where the schedule puts a pure value."""

    value: Value


def walk(body: Steps) -> Iterator[Step]:
    """Every step in order, a nest before its body."""
    pending = body[::-1]
    while pending:
        step = pending.pop()
        yield step
        if isinstance(step, Nest):
            pending += reversed(step.body)


def values_in(nest: Nest) -> list[Value]:
    """All that the steps use, each after its operands."""
    return list(operands_first(operand for step in walk([nest]) for operand in step.operands()))


def parents(root: Nest) -> dict[Step, Nest]:
    return {step: nest for nest in walk([root]) if isinstance(nest, Nest) for step in nest.body}


def crossed(jump: Jump, parent: dict[Step, Nest]) -> Iterator[Nest]:
    """The nests that a jump leaves before its target, innermost first."""
    nest = parent[jump]
    while nest is not jump.target:
        yield nest
        nest = parent[nest]


def rewrite(root: Nest, replacement: Callable[[Step], Steps]) -> None:
    """Replaces each step, without visiting the new steps that replace it."""
    for nest in [step for step in walk([root]) if isinstance(step, Nest)]:
        nest.body = [new for step in nest.body for new in replacement(step)]
