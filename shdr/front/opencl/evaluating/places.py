"""C's lvalues: reading them, taking their addresses, and narrowing them to a member or to some components."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache

from shdr.front.opencl.errors import error_at
from shdr.front.opencl.evaluating import values
from shdr.front.opencl.types import VECTOR_SIZES, Array, Numeric, Pointer, Qualified, Record, numeric, shape_of
from shdr.ir.builder import Builder, const
from shdr.ir.nodes import Address, Const, Expr, Memory, Require, SizeOf, Var
from shdr.ir.ops import Op, Update
from shdr.ir.types import I64, U64
from shdr.lower import pointers, storage
from shdr.lower.storage import Stored
from shdr.lower.types import Qualifiers, Type
from shdr.lower.values import Access, Group, Operand, Parts, Value, Variables
from shdr.support.errors import did_you_mean

_READ_ONLY = "is read-only"


@dataclass(slots=True)
class Stepping(Operand):
    """A pointer variable that stays in the memory that it starts in, so that only its offset is a variable."""

    type: Type
    region: Expr
    offset: Var
    access: Access

    def read(self, builder: Builder) -> Parts:
        return self.region, self.offset

    def write(self, builder: Builder, parts: Sequence[Expr]) -> None:
        builder.assign(self.offset, parts[1])


class Watched(Stored):
    """A volatile word of global memory. It is read atomically, so that a loop sees what other work-groups store."""

    def read(self, builder: Builder) -> Parts:
        return (storage.atomic(builder, self, Update.LOAD, const(self.type.scalars[0], 0)),)


@cache
def _qualifiers(space: str, is_volatile: bool) -> Qualifiers:
    return Qualifiers(space, frozenset({"volatile"} if is_volatile else ()))


def access(is_const: bool, space: str = "private", name: str = "", *, is_volatile: bool = False) -> Access:
    return Access(name, _READ_ONLY if is_const else None, _qualifiers(space, is_volatile))


def space_of(place: Operand) -> str:
    """Empty for the generic address space."""
    space = place.access.qualifiers.storage
    return "private" if space is None else space


def pointed_at(target: Qualified, address: Address) -> Stored:
    type = target.type
    is_word = isinstance(type, Numeric) and type.count == 1 and type.size >= 4
    kind = Watched if target.volatile and target.space == "global" and is_word else Stored
    how, alignment = access(target.const, target.space, is_volatile=target.volatile), target.align or type.align
    return kind(type, shape_of(type), address.memory, how, address.offset, address.subscripts, alignment=alignment)


def pointer_to(b: Builder, place: Stored, type: Type) -> Value:
    """`type` is the place's, or its first element's."""
    is_volatile = "volatile" in place.access.qualifiers
    target = Qualified(type, bool(place.access.locked), space_of(place), volatile=is_volatile)
    return values.located(b, Pointer(target), place.address())


def read(b: Builder, operand: Operand) -> Value:
    """An array decays to a pointer."""
    if isinstance(operand, Stored) and isinstance(operand.type, Array):
        return pointer_to(b, operand, operand.type.element)
    if isinstance(operand, Stored) and operand.type.size is None:
        raise error_at(b, f"a value of type '{operand.type}' cannot be read, as its size is not known")
    return values.to_value(b, operand)


def _locked(place: Operand) -> Operand:
    assert isinstance(place, Value | Variables | Stored | Group)
    return replace(place, access=place.access._replace(locked=place.access.locked or _READ_ONLY))


def member(b: Builder, place: Operand, name: str) -> Operand:
    """`place.name`, of a struct, a union or a vector."""
    type = place.type
    if isinstance(type, Numeric) and type.count > 1:
        return _components(b, place, type, _lanes(b, type, name))
    if not isinstance(type, Record):
        raise error_at(b, f"'{type}' has no members", "use '->'" if isinstance(type, Pointer) else None)
    path = type.path(name)
    if path is None:
        raise error_at(b, f"'{type}' has no member '{name}'", did_you_mean(name, [each.name for each in type.members]))
    place = values.to_operand(place) if isinstance(place, Value) else place
    for index in path:
        assert isinstance(place.type, Record)
        is_const = "const" in place.type.members[index].qualifiers
        place = _locked(place.child(index)) if is_const else place.child(index)
    return place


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
        raise error_at(b, f"'{type}' has no component '{name}'")
    if len(lanes) not in (1, *VECTOR_SIZES):
        raise error_at(b, f"'.{name}' picks {len(lanes)} components, and no vector has that many")
    return lanes


def _components(b: Builder, place: Operand, type: Numeric, lanes: list[int]) -> Operand:
    if len(lanes) == 1:
        return place.child(lanes[0])
    place = place.indexed_once(b)
    if max(lanes) >= type.count:  # the padding of a 3-vector, which reads as zero and is not written
        padding = Variables(numeric(type.scalar), (Var(type.scalar),), place.access)
        children = [place.child(lane) if lane < type.count else padding for lane in lanes]
        return Group(numeric(type.scalar, len(lanes)), children, place.access)
    if len(set(lanes)) == len(lanes):
        return place.pick(lanes)
    if isinstance(place, Value):
        place = Value(
            type, tuple(b.share(part) if lanes.count(at) > 1 else part for at, part in enumerate(place.parts))
        )
    return _locked(place.pick(lanes))


def require_within(b: Builder, array: Stored, element: Stored, name: str) -> None:
    """Has the checker test a subscript of a row or a member, which may leave its array and yet stay in its memory."""
    type, memory = array.type, array.memory
    size = memory.size if isinstance(memory, Memory) else None
    # A member of one element often stands for as many as follow.
    if not isinstance(type, Array) or (type.length or 0) < 2 or not type.stride or type.size == size:
        return
    if len(element.subscripts) > len(array.subscripts):
        element.subscripts = element.indexed_once(b).subscripts
        index = element.subscripts[-1].index
    else:
        index = const(I64, (element.offset - array.offset) // type.stride)
    within = b.apply(Op.LT, b.convert(index, U64), Const(U64, type.length or 0))
    if isinstance(within, Const) and within.value:
        return
    offset = b.convert(pointers.offset(b, element.address()), U64)
    reported_anyway = b.apply(Op.LE, SizeOf(memory) if size is None else Const(U64, size), offset)
    b.emit(Require("bounds", b.apply(Op.OR, within, reported_anyway), name, (index,)))
