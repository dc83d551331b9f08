"""The arithmetic, bitwise and comparison operators, on values."""

from __future__ import annotations

from shdr.front.opencl import types
from shdr.front.opencl.conversions import convert, from_truths, is_null_constant, nonzero, truth
from shdr.front.opencl.faults import fault
from shdr.front.opencl.types import INT, LONG, VOID, Numeric, Pointer, is_integer, numeric
from shdr.front.opencl.values import Value, numeric_type
from shdr.ir.builder import Builder
from shdr.ir.nodes import Const, Expr
from shdr.ir.ops import Op
from shdr.ir.types import I64
from shdr.lower import pointers

_ARITHMETIC = {"+": Op.ADD, "-": Op.SUB, "*": Op.MUL, "/": Op.DIV}
_INTEGER = {"%": Op.REM, "&": Op.AND, "|": Op.OR, "^": Op.XOR, "<<": Op.SHL, ">>": Op.SHR}
_LOGICAL = {"&&": Op.AND, "||": Op.OR}
_COMPARISONS = {"==": Op.EQ, "!=": Op.NE, "<": Op.LT, "<=": Op.LE, ">": Op.LT, ">=": Op.LE}


def unary(b: Builder, symbol: str, operand: Value) -> Value:
    if symbol == "!" and isinstance(operand.type, Pointer):
        return from_truths(b, INT, [b.apply(Op.NOT, truth(b, operand))])
    type = numeric_type(b, operand, f"'{symbol}'")
    if symbol == "!":
        return from_truths(b, type.truth, [b.apply(Op.NOT, nonzero(b, part)) for part in operand.parts])
    if symbol == "~" and type.scalar.is_float:
        raise fault(b, f"'~' needs an integer, not '{type}'")
    operand = convert(b, operand, _promoted(type))
    if symbol == "+":
        return operand
    return Value(operand.type, tuple(b.apply(Op.NEG if symbol == "-" else Op.NOT, part) for part in operand.parts))


def binary(b: Builder, symbol: str, left: Value, right: Value) -> Value:
    """Any binary operator but the comma, and the `&&` and `||` of scalars, which short-circuit."""
    if isinstance(left.type, Pointer) or isinstance(right.type, Pointer):
        return _with_pointer(b, symbol, left, right)
    first, second = numeric_type(b, left, f"'{symbol}'"), numeric_type(b, right, f"'{symbol}'")
    if symbol in _INTEGER and (first.scalar.is_float or second.scalar.is_float):
        hint = "use fmod()" if symbol == "%" else None
        raise fault(b, f"'{symbol}' needs integers, not '{first}' and '{second}'", hint)
    if symbol in ("<<", ">>") and second.count in (1, first.count):
        type = _promoted(first)
        right = Value(second.of(type.scalar), tuple(b.convert(part, type.scalar) for part in right.parts))
    else:
        type = common_type(b, first, second)
    pairs = list(zip(convert(b, left, type).parts, convert(b, right, type).parts, strict=True))
    if symbol in _COMPARISONS:
        return from_truths(b, type.truth, [compare(b, symbol, *pair) for pair in pairs])
    if symbol in _LOGICAL:
        return from_truths(b, type.truth, [b.apply(_LOGICAL[symbol], nonzero(b, x), nonzero(b, y)) for x, y in pairs])
    op = _ARITHMETIC.get(symbol) or _INTEGER[symbol]
    return Value(type, tuple(b.apply(op, x, y) for x, y in pairs))


def compare(b: Builder, symbol: str, x: Expr, y: Expr) -> Expr:
    return b.apply(_COMPARISONS[symbol], *((y, x) if symbol.startswith(">") else (x, y)))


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
    raise fault(b, f"cannot combine '{first}' with '{second}'", hint)


def stride(b: Builder, type: Pointer) -> int:
    size = 1 if type.target.type is VOID else type.target.type.size
    if size is None:
        raise fault(b, f"cannot step through '{type.target.type}', as its size is not known")
    return size


def _with_pointer(b: Builder, symbol: str, left: Value, right: Value) -> Value:
    if symbol == "+" and is_integer(left.type):
        left, right = right, left
    if symbol in ("+", "-") and isinstance(left.type, Pointer) and is_integer(right.type):
        index = right.scalar if symbol == "+" else b.apply(Op.NEG, b.convert(right.scalar, I64))
        return Value(left.type, address=pointers.indexed(b, left.address, index, stride(b, left.type)))
    if symbol == "-" and isinstance(left.type, Pointer) and isinstance(right.type, Pointer):
        distance = b.convert(b.apply(Op.SUB, *pointers.comparable(b, left.address, right.address)), I64)
        return Value(LONG, (b.apply(Op.DIV, distance, Const(I64, stride(b, left.type) or 1)),))
    if symbol in _COMPARISONS and all(
        isinstance(each.type, Pointer) or is_null_constant(each) for each in (left, right)
    ):
        return from_truths(b, INT, [_compare_pointers(b, symbol, left, right)])
    raise fault(b, f"'{symbol}' cannot combine '{left.type}' with '{right.type}'")


def _compare_pointers(b: Builder, symbol: str, left: Value, right: Value) -> Expr:
    for one, other in (left, right), (right, left):
        if symbol in ("==", "!=") and pointers.is_literal_null(other.address):
            is_null = pointers.is_null(b, one.address)
            return is_null if symbol == "==" else b.apply(Op.NOT, is_null)
    return compare(b, symbol, *pointers.comparable(b, left.address, right.address))
