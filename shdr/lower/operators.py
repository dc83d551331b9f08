"""Operators on scalars, vectors and matrices, by their symbols in C. Both operands have the same scalar type."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import partial, reduce

from shdr.ir.builder import Builder
from shdr.ir.nodes import Const, Expr
from shdr.ir.ops import Op
from shdr.ir.types import BOOL, UNSIGNED, Scalar
from shdr.lower.types import Numeric
from shdr.lower.values import Operand, Parts, Value

ARITHMETIC = {"+": Op.ADD, "-": Op.SUB, "*": Op.MUL, "/": Op.DIV}
INTEGRAL = {"%": Op.REM, "&": Op.AND, "|": Op.OR, "^": Op.XOR, "<<": Op.SHL, ">>": Op.SHR}
COMPARISONS = {"==": Op.EQ, "!=": Op.NE, "<": Op.LT, "<=": Op.LE, ">": Op.LT, ">=": Op.LE}
_OPS = ARITHMETIC | INTEGRAL | COMPARISONS


def spread(builder: Builder, parts: Parts, count: int) -> Parts:
    """A scalar, `count` times; anything else as it is."""
    return (builder.share(parts[0]),) * count if len(parts) == 1 < count else parts


def componentwise(builder: Builder, op: Op, *operands: Value) -> Value:
    """Applies a primitive to each component. A scalar among vectors is repeated."""
    type = max((operand.type for operand in operands), key=lambda each: each.count)
    assert isinstance(type, Numeric)
    columns = [spread(builder, operand.parts, type.count) for operand in operands]
    parts = tuple(builder.apply(op, *row) for row in zip(*columns, strict=True))
    return Value(type.of(parts[0].type), parts)


def unary(builder: Builder, symbol: str, operand: Value) -> Value:
    """`+`, `-`, `~`, or the `!` of bools."""
    if symbol == "+":
        return Value(operand.type, operand.parts)
    return componentwise(builder, Op.NEG if symbol == "-" else Op.NOT, operand)


def binary(builder: Builder, symbol: str, left: Value, right: Value) -> Value:
    """Works on each component, but for the `*` of a matrix with a matrix or a vector. Comparisons give bools."""
    first, second = left.type, right.type
    assert isinstance(first, Numeric) and isinstance(second, Numeric)
    if symbol == "*" and (first.is_matrix or second.is_matrix) and not (first.is_scalar or second.is_scalar):
        return _product(builder, first, left.parts, second, right.parts)
    operands = (right, left) if symbol in (">", ">=") else (left, right)
    return componentwise(builder, _OPS[symbol], *operands)


def compare_whole(builder: Builder, symbol: str, left: Value, right: Value) -> Expr:
    """`==` or `!=` of two values of any one type."""
    tests = (builder.apply(COMPARISONS[symbol], *pair) for pair in zip(left.parts, right.parts, strict=True))
    return all_of(builder, tests) if symbol == "==" else any_of(builder, tests)


def all_of(builder: Builder, tests: Iterable[Expr]) -> Expr:
    return reduce(partial(builder.apply, Op.AND), list(tests) or [Const(BOOL, True)])


def any_of(builder: Builder, tests: Iterable[Expr]) -> Expr:
    return reduce(partial(builder.apply, Op.OR), list(tests) or [Const(BOOL, False)])


def dot(builder: Builder, left: Sequence[Expr], right: Sequence[Expr]) -> Expr:
    products = (builder.apply(Op.MUL, *pair) for pair in zip(left, right, strict=True))
    return reduce(partial(builder.apply, Op.ADD), products)


def _product(builder: Builder, first: Numeric, left: Parts, second: Numeric, right: Parts) -> Value:
    """A vector is a row on the left, and a column on the right."""
    rows, inner = first.rows if first.is_matrix else 1, second.rows
    left, right = tuple(map(builder.share, left)), tuple(map(builder.share, right))
    columns = [right[start : start + inner] for start in range(0, len(right), inner)]
    parts = tuple(dot(builder, left[row::rows], column) for column in columns for row in range(rows))
    type = (
        first.make(first.scalar, rows, second.columns) if first.is_matrix else first.make(first.scalar, second.columns)
    )
    return Value(type, parts)


def cast(builder: Builder, operand: Operand, scalar: Scalar) -> Value:
    """Converts each component."""
    assert isinstance(operand.type, Numeric)
    return Value(operand.type.of(scalar), tuple(builder.convert(part, scalar) for part in operand.read(builder)))


def reinterpret(builder: Builder, parts: Sequence[Expr], type: Scalar) -> list[Expr]:
    """The same bytes as scalars of another type, lowest first."""
    old, new = UNSIGNED[parts[0].type.bits], UNSIGNED[type.bits]
    if old is new:
        return [builder.bitcast(part, type) for part in parts]
    words = [builder.bitcast(part, old) for part in parts]
    if old.bits > new.bits:
        shifts = range(0, old.bits, new.bits)
        words = [
            builder.convert(_shifted(builder, Op.SHR, word, by), new)
            for word in map(builder.share, words)
            for by in shifts
        ]
    else:
        ratio = new.bits // old.bits
        moved = [
            _shifted(builder, Op.SHL, builder.convert(word, new), at % ratio * old.bits)
            for at, word in enumerate(words)
        ]
        words = [reduce(partial(builder.apply, Op.OR), moved[at : at + ratio]) for at in range(0, len(moved), ratio)]
    return [builder.bitcast(word, type) for word in words]


def _shifted(builder: Builder, op: Op, x: Expr, by: int) -> Expr:
    return builder.apply(op, x, Const(x.type, by)) if by else x
