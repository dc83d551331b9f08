"""The unary and binary operators on values."""

from __future__ import annotations

import operator as python
from functools import partial

from shdr.front.wgsl import typed as t
from shdr.front.wgsl import types
from shdr.front.wgsl.check import values
from shdr.front.wgsl.check.unit import Unit
from shdr.front.wgsl.check.values import NoValue, numbers
from shdr.front.wgsl.types import ABSTRACT_INT, INTEGERS, NUMBERS, SCALARS, SIGNED, spelled
from shdr.ir.builder import Builder
from shdr.ir.types import BOOL, U32
from shdr.lower import builtins, operators
from shdr.lower.types import Numeric, numeric
from shdr.lower.values import Value
from shdr.support.errors import CompileError
from shdr.support.span import Span

_UNARY = {"-": SIGNED, "!": (BOOL,), "~": INTEGERS}
_BINARY = {
    **dict.fromkeys(("+", "-", "*", "/", "%", "<", "<=", ">", ">="), NUMBERS),
    **dict.fromkeys(("==", "!="), SCALARS),
    **dict.fromkeys(("&", "|"), (*INTEGERS, BOOL)),
    "^": INTEGERS,
}
_BY_ZERO = "this divides an integer by zero"
_MAY_OVERFLOW = {"+": python.add, "-": python.sub, "*": python.mul}


def unary(unit: Unit, span: Span, symbol: str, operand: t.Expr) -> t.Expr:
    if not types.is_number(operand.type, _UNARY[symbol]):
        raise CompileError(span, f"'{symbol}' cannot be applied to {spelled(operand.type)}")

    def emit(builder: Builder, value: Value) -> Value:
        return operators.unary(builder, symbol, value)

    return values.operation(unit, span, operand.type, emit, [operand], f"'{symbol}'")


def binary(unit: Unit, span: Span, symbol: str, left: t.Expr, right: t.Expr) -> t.Expr:
    """Any but `&&` and `||`."""
    if symbol in ("<<", ">>"):
        return _shift(unit, span, symbol, left, right)
    first, second, shape = left.type, right.type, None
    if isinstance(first, Numeric) and isinstance(second, Numeric):
        shape = _result_shape(symbol, first, second)
    scalar = values.common_scalar([left, right], _BINARY[symbol], values.latest([left, right]))
    if shape is None or scalar is None:
        raise _mismatch(span, symbol, left, right, "convert one of them" if shape and first != second else None)
    left, right = values.with_scalar(unit, left, scalar), values.with_scalar(unit, right, scalar)
    type = shape.of(BOOL if symbol in operators.COMPARISONS else scalar)
    if (
        symbol in ("/", "%")
        and scalar.is_integer
        and 0 in numbers(right.value)
        and (left.time > right.time or not left.value)
    ):
        unit.reject(right.time, span, _BY_ZERO)
    fold = partial(_fold_integers, symbol, type) if scalar.is_integer else None
    return values.operation(unit, span, type, partial(_emit, symbol), [left, right], f"'{symbol}'", fold)


def _mismatch(span: Span, symbol: str, left: t.Expr, right: t.Expr, hint: str | None) -> CompileError:
    return CompileError(span, f"'{symbol}' cannot be applied to {spelled(left.type)} and {spelled(right.type)}", hint)


def _result_shape(symbol: str, first: Numeric, second: Numeric) -> Numeric | None:
    """Its scalar is still to be chosen."""
    is_same = first.of(BOOL) is second.of(BOOL)
    if not (first.is_matrix or second.is_matrix):
        spreads = symbol in ("+", "-", "*", "/", "%") and (first.is_scalar or second.is_scalar)
        return (second if first.is_scalar else first) if is_same or spreads else None
    if symbol != "*":
        return first if is_same and symbol in ("+", "-") else None
    if first.is_scalar or second.is_scalar:
        return second if first.is_scalar else first
    if first.is_vector:
        return numeric(first.scalar, second.columns) if first.rows == second.rows else None
    return numeric(first.scalar, first.rows, second.columns) if first.columns == second.rows else None


def _emit(symbol: str, builder: Builder, left: Value, right: Value) -> Value:
    is_float = left.type.scalars[0].is_float
    may_divide_by_zero = symbol in ("/", "%") and not is_float and not (right.is_constant and all(numbers(right)))
    if may_divide_by_zero or (symbol == "%" and is_float):
        type = max(left.type, right.type, key=lambda each: each.count)
        operands = [Value(type, operators.spread(builder, each.parts, type.count)) for each in (left, right)]
        return builtins.call(builder, "_wgsl_quotient" if symbol == "/" else "_wgsl_remainder", *operands)
    return operators.binary(builder, symbol, left, right)


def _fold_integers(symbol: str, type: Numeric, builder: Builder, left: Value, right: Value) -> Value:
    """Concrete integers wrap, but for the one quotient that overflows. Abstract ones never do."""
    pairs = list(zip(*[numbers(each) * (type.count // each.type.count) for each in (left, right)], strict=True))
    if symbol in ("/", "%") and 0 in numbers(right):
        raise NoValue(_BY_ZERO)
    if symbol in ("/", "%") and type.scalar.is_signed and (type.scalar.lowest, -1) in pairs:
        raise NoValue(f"{spelled(numeric(type.scalar))} cannot hold the quotient of {type.scalar.lowest} and -1")
    if type.scalar is ABSTRACT_INT and symbol in _MAY_OVERFLOW:
        return values.exactly(type, [_MAY_OVERFLOW[symbol](*pair) for pair in pairs])
    return _emit(symbol, builder, left, right)


def _shift(unit: Unit, span: Span, symbol: str, left: t.Expr, right: t.Expr) -> t.Expr:
    counts = numeric(U32, left.type.count) if types.is_number(left.type, INTEGERS) else None
    if counts is None or not types.converts(right.type, counts):
        raise _mismatch(span, symbol, left, right, f"the count must be {spelled(counts)}" if counts else None)
    right = values.converted(unit, right, counts)
    left = left if right.time is t.Time.CONST else values.concretised(unit, left)
    type, scalar = left.type, left.type.scalars[0]
    if scalar is not ABSTRACT_INT and (largest := max(numbers(right.value), default=0)) >= scalar.bits:
        unit.reject(right.time, span, f"this shifts {spelled(type)} by {largest}, but it has only {scalar.bits} bits")

    def emit(builder: Builder, value: Value, count: Value) -> Value:
        return operators.binary(builder, symbol, value, operators.cast(builder, count, scalar))

    def fold(builder: Builder, value: Value, count: Value) -> Value:
        shift = python.lshift if symbol == "<<" else python.rshift
        pairs = zip(numbers(value), numbers(count), strict=True)
        return values.exactly(type, [shift(number, min(by, scalar.bits)) for number, by in pairs])

    return values.operation(unit, span, type, emit, [left, right], f"'{symbol}'", fold)
