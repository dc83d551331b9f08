"""The arithmetic, bitwise and comparison operators, on values."""

from __future__ import annotations

from shdr.front.opencl import types
from shdr.front.opencl.errors import error_at
from shdr.front.opencl.evaluating.conversions import convert, from_truths, is_null_constant, nonzero, truth
from shdr.front.opencl.evaluating.values import address_of, located, number, numeric_type
from shdr.front.opencl.types import INT, LONG, Numeric, Pointer, is_integer, numeric
from shdr.ir.builder import Builder
from shdr.ir.nodes import Const, Expr
from shdr.ir.ops import Op
from shdr.ir.types import I64
from shdr.lower import operators as lower
from shdr.lower import pointers
from shdr.lower.types import VOID
from shdr.lower.values import Value

_LOGICAL = {"&&": Op.AND, "||": Op.OR}


def unary(b: Builder, symbol: str, operand: Value) -> Value:
    if symbol == "!" and isinstance(operand.type, Pointer):
        return from_truths(b, INT, [b.apply(Op.NOT, truth(b, operand))])
    type = numeric_type(b, operand, f"'{symbol}'")
    if symbol == "!":
        return from_truths(b, type.truth, [b.apply(Op.NOT, nonzero(b, part)) for part in operand.parts])
    if symbol == "~" and type.scalar.is_float:
        raise error_at(b, f"'~' needs an integer, not '{type}'")
    return lower.unary(b, symbol, convert(b, operand, _promoted(type)))


def binary(b: Builder, symbol: str, left: Value, right: Value) -> Value:
    """Any binary operator but the comma, and the `&&` and `||` of scalars, which short-circuit."""
    if isinstance(left.type, Pointer) or isinstance(right.type, Pointer):
        return _with_pointer(b, symbol, left, right)
    first, second = numeric_type(b, left, f"'{symbol}'"), numeric_type(b, right, f"'{symbol}'")
    if symbol in lower.INTEGRAL and (first.scalar.is_float or second.scalar.is_float):
        hint = "use fmod()" if symbol == "%" else None
        raise error_at(b, f"'{symbol}' needs integers, not '{first}' and '{second}'", hint)
    if symbol in ("<<", ">>") and second.count in (1, first.count):
        type = _promoted(first)
        right = lower.cast(b, right, type.scalar)
    else:
        type = common_type(b, first, second)
    left, right = convert(b, left, type), convert(b, right, type)
    if symbol in _LOGICAL:
        pairs = zip(left.parts, right.parts, strict=True)
        return from_truths(b, type.truth, [b.apply(_LOGICAL[symbol], nonzero(b, x), nonzero(b, y)) for x, y in pairs])
    result = lower.binary(b, symbol, left, right)
    return from_truths(b, type.truth, list(result.parts)) if symbol in lower.COMPARISONS else result


def _promoted(type: Numeric) -> Numeric:
    return type if type.count > 1 else numeric(types.promoted(type.scalar), 1)


def common_type(b: Builder, first: Numeric, second: Numeric) -> Numeric:
    """The type that two operands are brought to. A scalar takes on a vector's type, and vectors never convert."""
    if first.count == second.count == 1:
        return numeric(types.common(first.scalar, second.scalar), 1)
    vector, other = (first, second) if first.count >= second.count else (second, first)
    if other is vector or (other.count == 1 and (vector.scalar.is_float or not other.scalar.is_float)):
        return vector
    hint = f"use convert_{vector.of(other.scalar)}()" if other.count in (1, vector.count) else None
    raise error_at(b, f"cannot combine '{first}' with '{second}'", hint)


def stride(b: Builder, type: Pointer) -> int:
    size = 1 if type.target.type is VOID else type.target.type.size
    if size is None:
        raise error_at(b, f"cannot step through '{type.target.type}', as its size is not known")
    return size


def _with_pointer(b: Builder, symbol: str, left: Value, right: Value) -> Value:
    if symbol == "+" and is_integer(left.type):
        left, right = right, left
    if symbol in ("+", "-") and isinstance(left.type, Pointer) and is_integer(right.type):
        index = right.scalar if symbol == "+" else b.apply(Op.NEG, b.convert(right.scalar, I64))
        return located(b, left.type, pointers.indexed(b, address_of(left), index, stride(b, left.type)))
    if symbol == "-" and isinstance(left.type, Pointer) and isinstance(right.type, Pointer):
        distance = b.convert(b.apply(Op.SUB, *pointers.comparable(b, address_of(left), address_of(right))), I64)
        return Value(LONG, (b.apply(Op.DIV, distance, Const(I64, stride(b, left.type) or 1)),))
    if symbol in lower.COMPARISONS and all(
        isinstance(each.type, Pointer) or is_null_constant(each) for each in (left, right)
    ):
        return from_truths(b, INT, [_compare_pointers(b, symbol, left, right)])
    raise error_at(b, f"'{symbol}' cannot combine '{left.type}' with '{right.type}'")


def _compare_pointers(b: Builder, symbol: str, left: Value, right: Value) -> Expr:
    for one, other in (left, right), (right, left):
        if symbol in ("==", "!=") and pointers.is_literal_null(address_of(other)):
            is_null = pointers.is_null(b, address_of(one))
            return is_null if symbol == "==" else b.apply(Op.NOT, is_null)
    return lower.binary(b, symbol, *map(number, pointers.comparable(b, address_of(left), address_of(right)))).scalar
