"""Subscripts, members, swizzles and `.length()`."""

from __future__ import annotations

from dataclasses import dataclass

from shdr.front.glsl.evaluating import references
from shdr.front.glsl.unit import Unit
from shdr.ir.builder import Builder
from shdr.ir.nodes import Const, Expr, Var
from shdr.ir.types import I32
from shdr.lower import storage
from shdr.lower.storage import Stored
from shdr.lower.types import (
    INT,
    ArrayType,
    BFloat,
    CooperativeMatrix,
    Numeric,
    Opaque,
    Reference,
    StructType,
    Type,
    child_count,
    child_type,
    contains,
    is_integer_scalar,
)
from shdr.lower.values import Access, Operand, Parts, Value, picked_type
from shdr.support import limits
from shdr.support.errors import CompileError, did_you_mean
from shdr.support.span import Span

_SWIZZLE_SETS = ("xyzw", "rgba", "stpq")


@dataclass(slots=True)
class Unsized(Operand):
    """An array declared without a length. It is as long as its constant subscripts need, which is hindsight."""

    type: Type
    array: Operand
    key: Span
    is_resource: bool
    highest: int = -1  # of the subscripts so far

    @property
    def access(self) -> Access:  # type: ignore[override]
        return self.array.access

    def read(self, builder: Builder) -> Parts:
        raise AssertionError("an array of unknown length is never read whole")

    def grow(self, unit: Unit, length: int) -> None:
        if length > unit.hindsight.get(self.key, 1):
            unit.learn(self.key, length)


def subscript(unit: Unit, base: Operand, index: Value, span: Span) -> Operand:
    builder, type = unit.builder, base.type
    if not is_integer_scalar(index.type):
        hint = "write int(...)" if isinstance(index.type, Numeric) and index.type.is_scalar else None
        raise CompileError(span, f"a subscript must be an integer, not {index.type}", hint)
    if isinstance(type, Reference):
        moved = references.arithmetic(builder, "+", Value(type, base.read(builder)), index, span)
        assert moved
        return moved
    if not _has_elements(type):
        raise CompileError(span, f"{_described(base)} cannot be subscripted")
    (part,) = index.parts
    if isinstance(base, Unsized):
        return _of_unsized(unit, base, part, span)
    length = child_count(type)
    # With specialization constants, it may be in code that these values of them skip.
    if isinstance(part, Const) and (part.value < 0 or 0 < length <= part.value) and not unit.constants:
        raise CompileError(span, f"subscript {part.value} is out of range for {_described(base)}")
    return unit.element(base, part, span)


def _has_elements(type: Type) -> bool:
    return isinstance(type, ArrayType | CooperativeMatrix) or (isinstance(type, Numeric | BFloat) and type.count > 1)


def _of_unsized(unit: Unit, base: Unsized, index: Expr, span: Span) -> Operand:
    if not isinstance(index, Const):
        if not base.is_resource:
            raise CompileError(span, f"'{base.access.name}' has no declared length, so its subscripts must be constant")
        base.grow(unit, limits.OPEN_RESOURCES)
        return base.array.element(unit.builder, index)
    position = int(index.value)
    if position < 0:
        raise CompileError(span, f"subscript {position} is out of range for {_described(base)}")
    base.highest = max(base.highest, position)
    base.grow(unit, position + 1)
    return base.array.child(min(position, child_count(base.array.type) - 1))


def select(unit: Unit, base: Operand, name: str, span: Span) -> Operand:
    if isinstance(base.type, Reference):
        base = references.target(unit.builder, Value(base.type, base.read(unit.builder), base.access), span)
    type = base.type
    if isinstance(type, StructType):
        if name not in type.positions:
            raise CompileError(span, f"{type} has no member '{name}'", did_you_mean(name, type.positions))
        return member(base, type, type.positions[name])
    if not (isinstance(type, BFloat) or (isinstance(type, Numeric) and not type.is_matrix)):
        hint = "write .length()" if name == "length" else None
        raise CompileError(span, f"{_described(base)} has no member '{name}'", hint)
    positions = _swizzle(type, name, span)
    if len(positions) == 1:
        return base if type.count == 1 else base.child(positions[0])
    if len(set(positions)) == len(positions) and not isinstance(base, Value):
        return base.pick(positions)
    builder, distinct = unit.builder, sorted(set(positions))
    source = base if type.count == 1 else base.child(distinct[0]) if len(distinct) == 1 else base.pick(distinct)
    check_readable(source, span)
    parts = dict(zip(distinct, map(builder.share, source.read(builder)), strict=True))
    access = base.access._replace(locked=base.access.locked or f"is swizzled with a repeated component, .{name}")
    return Value(picked_type(type, positions), tuple(parts[position] for position in positions), access)


def member(base: Operand, type: StructType, position: int) -> Operand:
    child, declared = base.child(position), type.members[position]
    if declared.is_unsized:
        return Unsized(ArrayType(child_type(child.type), None), child, declared.span, is_resource=False)
    return child


def _swizzle(type: Type, name: str, span: Span) -> list[int]:
    letters = next((each for each in _SWIZZLE_SETS if set(name) <= set(each)), None)
    if letters is None:
        mixes = set(name) <= set("".join(_SWIZZLE_SETS))
        reason = "mixes the sets xyzw, rgba and stpq" if mixes else f"is not a swizzle of {type}"
        raise CompileError(span, f"'{name}' {reason}", "write .length()" if name == "length" else None)
    if len(name) > len(letters):
        raise CompileError(span, f"the swizzle '{name}' has more than four components")
    if beyond := [letter for letter in name if letters.index(letter) >= type.count]:
        raise CompileError(span, f"{type} has no component '{beyond[0]}'", f"it has {', '.join(letters[: type.count])}")
    return [letters.index(letter) for letter in name]


def length_of(builder: Builder, base: Operand, span: Span) -> Value:
    type = base.type
    if not _has_elements(type):
        raise CompileError(span, f"{_described(base)} has no length()")
    if length := child_count(type):
        return Value(INT, (Const(I32, length),))
    if isinstance(base, Unsized):
        return _not_constant(builder, Const(I32, child_count(base.array.type)))
    if isinstance(base, Stored) and base.subscripts:  # behind a reference
        raise CompileError(span, f"the length of '{base.access.name}' is not known")
    return _not_constant(builder, storage.length(builder, base))


def _not_constant(builder: Builder, length: Expr) -> Value:
    builder.assign(result := Var(I32, fixed=True), length)
    return Value(INT, (result,))


def check_readable(operand: Operand, span: Span) -> None:
    """That an operand can be read whole."""
    type = operand.type
    if "writeonly" in operand.access.qualifiers.words and not contains(type, Opaque):
        raise CompileError(span, f"'{operand.access.name}' is writeonly, so it cannot be read")
    if not isinstance(type, Numeric):
        _check_whole(operand, span)


def check_writable(operand: Operand, span: Span) -> None:
    access = operand.access
    if access.locked:
        raise CompileError(span, f"cannot write to {repr(access.name) if access.name else 'this'}: it {access.locked}")
    if contains(operand.type, Opaque):
        raise CompileError(span, f"cannot write to '{access.name}': {operand.type} is or holds an opaque type")
    _check_whole(operand, span)


def _check_whole(operand: Operand, span: Span) -> None:
    type = operand.type
    if isinstance(type, ArrayType) and type.length is None:
        raise CompileError(span, f"'{operand.access.name}' has no declared length, so it cannot be used whole")
    if isinstance(type, StructType) and type.is_block:
        raise CompileError(span, f"the block {type} cannot be used whole", "name one of its members")


def _described(operand: Operand) -> str:
    name = operand.access.name
    return f"{operand.type} (in '{name}')" if name else operand.type.name
