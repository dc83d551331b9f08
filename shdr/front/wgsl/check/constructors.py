"""Value constructors, explicit conversions and `bitcast`."""

from __future__ import annotations

from collections.abc import Sequence

from shdr.front.wgsl import typed as t
from shdr.front.wgsl import types
from shdr.front.wgsl.check import values
from shdr.front.wgsl.check.unit import Unit
from shdr.front.wgsl.types import ABSTRACT_INT, FLOATS, NUMBERS, SCALARS, spelled
from shdr.ir.builder import Builder, const
from shdr.ir.nodes import Expr
from shdr.ir.ops import Op
from shdr.ir.types import F16, F32, I32, U32, Scalar
from shdr.lower import operators
from shdr.lower.types import ArrayType, Numeric, StructType, Type, child_count, child_type, numeric
from shdr.lower.values import Operand, Value, zeros
from shdr.support import limits
from shdr.support.errors import CompileError
from shdr.support.span import Span

_HIGHEST = {
    (F32, I32): 2**31 - 2**7,
    (F32, U32): 2**32 - 2**8,
    (F16, I32): types.LARGEST_HALF,
    (F16, U32): types.LARGEST_HALF,
}


def inferred_type(span: Span, name: str, shape: Numeric | None, arguments: Sequence[t.Expr]) -> Type:
    """The type that `vec3(...)`, `mat2x2(...)` or, with no `shape`, `array(...)` makes."""
    if not arguments and not (shape and shape.is_vector):
        raise CompileError(span, f"with no arguments, {name} needs its type written out")
    time = values.latest(arguments)
    scalar = values.common_scalar(arguments, FLOATS if shape and shape.is_matrix else SCALARS, time)
    if shape and scalar:
        return shape.of(scalar)
    if shape is None and (scalar or len({each.type for each in arguments}) == 1):
        first = arguments[0].type
        if types.is_plain(first):
            return ArrayType(types.with_scalar(first, scalar) if scalar else first, len(arguments))
    raise CompileError(span, f"{name} cannot be made of {_listed(arguments)}")


def construct(unit: Unit, span: Span, type: Type, arguments: Sequence[t.Expr]) -> t.Expr:
    if reason := types.why_not_constructible(type):
        raise CompileError(span, f"{spelled(type)} cannot be constructed, as it {reason}")
    if not arguments and type.count > limits.VALUE_SCALARS:
        return t.Zero(span, type)
    if not arguments:
        return values.operation(unit, span, type, lambda _: Value(type, zeros(type.scalars)), [], spelled(type))
    if isinstance(type, Numeric):
        return _numeric(unit, span, type, arguments)
    if len(arguments) != child_count(type):
        raise CompileError(span, f"{spelled(type)} is made of {child_count(type)} values, not {len(arguments)}")
    purposes = [f"for '{each.name}'" for each in type.members] if isinstance(type, StructType) else None
    children = [
        values.converted(unit, each, child_type(type, position), purposes[position] if purposes else "for an element")
        for position, each in enumerate(arguments)
    ]
    return _joined(unit, span, type, children)


def _listed(arguments: Sequence[t.Expr]) -> str:
    return f"({', '.join(spelled(each.type) for each in arguments)})"


def _joined(unit: Unit, span: Span, type: Type, arguments: Sequence[t.Expr]) -> t.Expr:
    def emit(builder: Builder, *children: Operand) -> Value:
        parts = tuple(part for child in children for part in child.read(builder))
        return Value(type, operators.spread(builder, parts, type.count))

    return values.operation(unit, span, type, emit, arguments, spelled(type))


def _numeric(unit: Unit, span: Span, type: Numeric, arguments: Sequence[t.Expr]) -> t.Expr:
    given = [each.type for each in arguments if isinstance(each.type, Numeric)]
    if len(given) == len(arguments) == 1 and given[0].of(type.scalar) is type:
        return _conversion(unit, span, type, arguments[0])
    count = sum(each.count for each in given)
    if type.is_matrix:
        is_shaped = count == type.count and {each.rows for each in given} in ({1}, {type.rows})
    else:
        is_shaped = type.is_vector and count in (1, type.count)
    if not is_shaped or len(given) < len(arguments) or any(each.is_matrix for each in given):
        hint = f"that is {count} components, not {type.count}" if count != type.count and given else None
        raise CompileError(span, f"{spelled(type)} cannot be made of {_listed(arguments)}", hint)
    purpose = f"in {spelled(type)}"
    parts = [
        values.converted(unit, each, own.of(type.scalar), purpose) for each, own in zip(arguments, given, strict=True)
    ]
    return _joined(unit, span, type, parts)


def _conversion(unit: Unit, span: Span, type: Numeric, argument: t.Expr) -> t.Expr:
    if types.converts(argument.type, type):
        return _joined(unit, span, type, [values.converted(unit, argument, type)])

    def emit(builder: Builder, value: Value) -> Value:
        return Value(type, tuple(_convert(builder, part, type.scalar) for part in value.parts))

    return values.operation(unit, span, type, emit, [argument], f"the conversion to {spelled(type)}")


def _convert(builder: Builder, part: Expr, scalar: Scalar) -> Expr:
    """A float saturates at the last integer that the float's own type holds; the IR goes on to the integer's end."""
    result = builder.convert(part, scalar)
    if (highest := _HIGHEST.get((part.type, scalar))) is not None:
        result = builder.apply(Op.MIN, result, const(scalar, highest))
    if (part.type, scalar) == (F16, I32):
        result = builder.apply(Op.MAX, result, const(I32, -types.LARGEST_HALF))
    return result


def bitcast(unit: Unit, span: Span, type: Type, argument: t.Expr) -> t.Expr:
    is_natural = types.is_number(argument.type, (ABSTRACT_INT,)) and min(values.numbers(argument.value), default=0) >= 0
    if is_natural and type is numeric(U32, argument.type.count):  # a negative one goes through i32, as in Chrome
        return values.converted(unit, argument, type)
    argument = values.concretised(unit, argument)
    source = argument.type
    if not (types.is_number(source, NUMBERS) and types.is_number(type, NUMBERS) and _bits(source) == _bits(type)):
        raise CompileError(span, f"the bits of {spelled(source)} cannot be taken as {spelled(type)}")

    def emit(builder: Builder, value: Value) -> Value:
        return Value(type, tuple(operators.reinterpret(builder, value.parts, type.scalars[0])))

    return values.operation(unit, span, type, emit, [argument], "bitcast")


def _bits(type: Type) -> int:
    return sum(scalar.bits for scalar in type.scalars)
