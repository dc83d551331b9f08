"""Lvalues: what can be read, written, and narrowed to a member or to some components."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace

from shdr.front.opencl import values
from shdr.front.opencl.faults import fault
from shdr.front.opencl.types import VECTOR_SIZES, Array, Numeric, Pointer, Qualified, Record, Type, numeric
from shdr.front.opencl.values import Value
from shdr.ir import walk
from shdr.ir.builder import Builder, const
from shdr.ir.nodes import Address, Atomic, Const, Expr, Memory, Require, SizeOf, Var
from shdr.ir.ops import Op, Update
from shdr.ir.types import I64, U32, U64
from shdr.lower import pointers
from shdr.support.errors import did_you_mean


@dataclass(slots=True)
class Place:
    type: Type
    const: bool

    def read(self, b: Builder) -> Value:
        raise NotImplementedError

    def write(self, b: Builder, value: Value) -> None:
        raise NotImplementedError


@dataclass(slots=True)
class Registers(Place):
    """Scalar variables. A part that is no `Var` never changes: a constant, or the region of a pointer."""

    parts: tuple[Expr, ...]

    def read(self, b: Builder) -> Value:
        return values.from_parts(b, self.type, self.parts)

    def write(self, b: Builder, value: Value) -> None:
        sources = list(values.flatten(b, value))
        for index in range(1, len(sources)):  # as in `v = v.yx`, a part may read one that is assigned before it
            if not set(self.parts[:index]).isdisjoint(walk.subexpressions(sources[index])):
                sources[index] = b.keep(sources[index])
        for target, source in zip(self.parts, sources, strict=True):
            if isinstance(target, Var):
                b.assign(target, source)


@dataclass(slots=True)
class Stored(Place):
    address: Address
    space: str = "private"

    def pointer(self) -> Value:
        return Value(Pointer(Qualified(self.type, self.const, self.space)), address=self.address)

    def read(self, b: Builder) -> Value:
        if isinstance(self.type, Array):
            return replace(self, type=self.type.element).pointer()
        if self.type.size is None:
            raise fault(b, f"a value of type '{self.type}' cannot be read, as its size is not known")
        return values.load(b, self.type, self.address)

    def write(self, b: Builder, value: Value) -> None:
        values.store(b, self.address, value)


@dataclass(slots=True)
class Watched(Stored):
    """A volatile word of global memory. It is read atomically, so that a loop sees what other work-groups store."""

    type: Numeric

    def read(self, b: Builder) -> Value:
        scalar = self.type.scalar
        return values.number(
            b.emit(Atomic(Var(scalar, fixed=True), Update.LOAD, self.address, const(scalar, 0))).target
        )


def pointed_at(target: Qualified, address: Address) -> Stored:
    type = target.type
    if (
        target.volatile
        and target.space == "global"
        and isinstance(type, Numeric)
        and type.count == 1
        and type.size >= 4
    ):
        return Watched(type, target.const, address, target.space)
    return Stored(type, target.const, address, target.space)


@dataclass(slots=True)
class StoredLanes(Place):
    """Some components of a vector in memory."""

    type: Numeric
    address: Address
    lanes: list[int]

    def _runs(self) -> list[tuple[Address, slice]]:
        """Each run of neighbouring components: where it starts, and which of ours it holds."""
        starts = [at for at, lane in enumerate(self.lanes) if at == 0 or lane != self.lanes[at - 1] + 1]
        return [
            (pointers.shifted(self.address, self.lanes[start] * self.type.scalar.size), slice(start, end))
            for start, end in zip(starts, [*starts[1:], len(self.lanes)], strict=True)
        ]

    def read(self, b: Builder) -> Value:
        first = min(self.lanes)
        start = pointers.shifted(self.address, first * self.type.scalar.size)
        if len(set(self.lanes)) == max(self.lanes) - first + 1:
            run = values.load_scalars(b, self.type.scalar, start, len(set(self.lanes)))
            return Value(self.type, tuple(run[lane - first] for lane in self.lanes))
        runs = [values.load_scalars(b, self.type.scalar, at, run.stop - run.start) for at, run in self._runs()]
        return Value(self.type, sum(runs, ()))

    def write(self, b: Builder, value: Value) -> None:
        for address, run in self._runs():
            values.store_scalars(b, address, value.parts[run])


@dataclass(slots=True)
class ChosenLane(Place):
    """The component of a vector that a run-time index picks; zero if there is none."""

    type: Numeric
    vector: Place
    index: Expr

    def _is(self, b: Builder, lane: int) -> Expr:
        return b.apply(Op.EQ, self.index, const(self.index.type, lane))

    def read(self, b: Builder) -> Value:
        chosen: Expr = const(self.type.scalar, 0)
        for lane, part in enumerate(self.vector.read(b).parts):
            chosen = b.apply(Op.SELECT, self._is(b, lane), part, chosen)
        return values.number(chosen)

    def write(self, b: Builder, value: Value) -> None:
        new, old = b.keep(value.scalar), self.vector.read(b).parts
        parts = [b.apply(Op.SELECT, self._is(b, lane), new, part) for lane, part in enumerate(old)]
        self.vector.write(b, values.number(*parts))


Operand = Value | Place


def as_place(b: Builder, operand: Operand) -> Place:
    """An rvalue as a place that cannot be written, so that its parts can be picked in the same way."""
    if isinstance(operand, Place):
        return operand
    if operand.type.leaves is None:
        return Stored(operand.type, True, operand.address)
    return Registers(operand.type, True, values.flatten(b, operand))


def settled(b: Builder, place: Place) -> Place:
    """The place in a form that is cheap to use twice."""
    if isinstance(place, Stored | StoredLanes):
        return replace(place, address=pointers.shared(b, place.address))
    return place


def member(b: Builder, place: Place, name: str) -> Place:
    """`place.name`, of a struct, a union or a vector."""
    if isinstance(place.type, Numeric) and place.type.count > 1:
        return components(b, place, _lanes(b, place.type, name))
    if not isinstance(place.type, Record):
        hint = "use '->'" if isinstance(place.type, Pointer) else None
        raise fault(b, f"'{place.type}' has no members", hint)
    path = place.type.path(name)
    if path is None:
        hint = did_you_mean(name, [each.name for each in place.type.members])
        raise fault(b, f"'{place.type}' has no member '{name}'", hint)
    for index in path:
        place = _nth_member(place, index)
    return place


def _nth_member(place: Place, index: int) -> Place:
    assert isinstance(place.type, Record)
    _, declared, offset = place.type.members[index]
    is_const = place.const or declared.const
    if isinstance(place, Stored):
        return Stored(declared.type, is_const, pointers.shifted(place.address, offset), place.space)
    assert isinstance(place, Registers)
    start = sum(len(each.declared.type.scalars) for each in place.type.members[:index])
    return Registers(declared.type, is_const, place.parts[start : start + len(declared.type.scalars)])


def _lanes(b: Builder, type: Numeric, name: str) -> list[int]:
    padded = list(range(type.size // type.scalar.size))  # the halves of a 3-vector are those of a 4-vector
    middle = len(padded) // 2
    halves = {"lo": padded[:middle], "hi": padded[middle:], "even": padded[::2], "odd": padded[1::2]}
    if name in halves:
        return halves[name]
    if re.fullmatch("[sS][0-9a-vA-V]+", name):
        lanes = [int(digit, 32) for digit in name[1:]]
    else:
        letters = "rgba" if name[0] in "rgba" else "xyzw"
        lanes = [letters.find(letter) for letter in name]
    if min(lanes) < 0 or max(lanes) >= type.count:
        raise fault(b, f"'{type}' has no component '{name}'")
    if len(lanes) not in (1, *VECTOR_SIZES):
        raise fault(b, f"'.{name}' picks {len(lanes)} components, and no vector has that many")
    return lanes


def components(b: Builder, place: Place, lanes: list[int]) -> Place:
    assert isinstance(place.type, Numeric)
    scalar = place.type.scalar
    repeats = len(set(lanes)) < len(lanes)
    type, is_const = numeric(scalar, len(lanes)), place.const or repeats
    if isinstance(place, Registers):
        parts = (*place.parts, *[const(scalar, 0)] * max(lanes))
        picked = [parts[lane] for lane in lanes]
        return Registers(type, is_const, tuple(map(b.share, picked) if repeats else picked))
    if isinstance(place, StoredLanes):
        return StoredLanes(type, is_const, place.address, [[*place.lanes, place.lanes[-1]][lane] for lane in lanes])
    assert isinstance(place, Stored)
    if len(lanes) == 1:
        return Stored(type, is_const, pointers.shifted(place.address, lanes[0] * scalar.size), place.space)
    return StoredLanes(type, is_const, pointers.shared(b, place.address), lanes)


def require_within(b: Builder, array: Stored, element: Stored, name: str) -> None:
    """Has the checker test a subscript of a row or a member, which may leave its array and yet stay in its memory."""
    type, memory = array.type, array.address.memory
    size = memory.size if isinstance(memory, Memory) else None
    # A member of one element often stands for as many as follow.
    if not isinstance(type, Array) or (type.length or 0) < 2 or not type.stride or type.size == size:
        return
    if len(element.address.subscripts) > len(array.address.subscripts):
        element.address = pointers.shared(b, element.address)
        index = element.address.subscripts[-1].index
    else:
        index = const(I64, (element.address.offset - array.address.offset) // type.stride)
    within = b.apply(Op.LT, b.convert(index, U64), Const(U64, type.length or 0))
    if isinstance(within, Const) and within.value:
        return
    offset = b.convert(pointers.offset(b, element.address), U64)
    reported_anyway = b.apply(Op.LE, SizeOf(memory) if size is None else Const(U64, size), offset)
    b.emit(Require("bounds", b.apply(Op.OR, within, reported_anyway), name, (index,)))


def chosen_component(b: Builder, place: Place, index: Expr) -> Place:
    """`vector[index]`."""
    assert isinstance(place.type, Numeric)
    type = numeric(place.type.scalar, 1)
    if isinstance(place, Stored):
        return Stored(type, place.const, pointers.indexed(b, place.address, index, type.size), place.space)
    lane = b.keep(b.convert(index, U64 if index.type.bits == 64 else U32))
    b.emit(Require("bounds", b.apply(Op.LT, lane, const(lane.type, place.type.count)), str(place.type), (index,)))
    return ChosenLane(type, place.const, place, lane)
