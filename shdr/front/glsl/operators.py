"""The operators that work on values alone."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce

from shdr.front.glsl import conversions, references
from shdr.front.glsl.types import BOOLEAN, VOID, Numeric, Opaque, Reference, contains, numeric
from shdr.front.glsl.values import Parts, Value
from shdr.ir.builder import Builder
from shdr.ir.nodes import Const, Expr
from shdr.ir.ops import Op
from shdr.ir.types import BOOL
from shdr.support.errors import CompileError
from shdr.support.span import Span

_ARITHMETIC = {"+": Op.ADD, "-": Op.SUB, "*": Op.MUL, "/": Op.DIV}
_INTEGRAL = {"%": Op.REM, "&": Op.AND, "|": Op.OR, "^": Op.XOR, "<<": Op.SHL, ">>": Op.SHR}
_COMPONENTWISE = _ARITHMETIC | _INTEGRAL
# Each with whether the operands are swapped, and the function that takes vectors.
_ORDERINGS = {
    "<": (Op.LT, False, "lessThan"),
    "<=": (Op.LE, False, "lessThanEqual"),
    ">": (Op.LT, True, "greaterThan"),
    ">=": (Op.LE, True, "greaterThanEqual"),
}
_LOGICAL_TWINS = {"&": "&&", "|": "||", "^": "^^"}


def unary(builder: Builder, operator: str, operand: Value, span: Span) -> Value:
    type = operand.type
    if isinstance(type, Numeric) and {"!": type is BOOLEAN, "~": type.scalar.is_integer}.get(
        operator, type.scalar is not BOOL
    ):
        if operator == "+":
            return Value(type, operand.parts)
        op = Op.NEG if operator == "-" else Op.NOT
        return Value(type, tuple(builder.apply(op, part) for part in operand.parts))
    hint = "use not()" if operator == "!" and isinstance(type, Numeric) and type.scalar is BOOL else None
    raise CompileError(span, f"'{operator}' cannot be applied to {type}", hint)


def binary(builder: Builder, operator: str, left: Value, right: Value, span: Span) -> Value:
    """Any but the comma and those that short-circuit."""
    if operator in ("==", "!="):
        result = _equality(builder, operator, left, right)
    elif isinstance(left.type, Reference) or isinstance(right.type, Reference):
        result = references.arithmetic(builder, operator, left, right, span)
    elif operator == "^^":
        both = left.type is right.type is BOOLEAN
        result = Value(BOOLEAN, (builder.apply(Op.XOR, *left.parts, *right.parts),)) if both else None
    else:
        result = _numeric(builder, operator, left, right)
    if result is None:
        message = f"'{operator}' cannot be applied to {left.type} and {right.type}"
        raise CompileError(span, message, _remedy(operator, left, right))
    return result


def _remedy(operator: str, left: Value, right: Value) -> str | None:
    if not (isinstance(left.type, Numeric) and isinstance(right.type, Numeric)):
        return None
    if operator == "%" and (left.type.scalar.is_float or right.type.scalar.is_float):
        return "for floats, use mod()"
    if operator in _ORDERINGS and left.type.is_vector:
        return f"for vectors, use {_ORDERINGS[operator][2]}()"
    if operator in _LOGICAL_TWINS and left.type is right.type is BOOLEAN:
        return f"for bools, use '{_LOGICAL_TWINS[operator]}'"
    return None


def _equality(builder: Builder, operator: str, left: Value, right: Value) -> Value | None:
    type = conversions.common_type(left.type, right.type)
    if type is None or type is VOID or contains(type, Opaque):
        return None
    if isinstance(type, Numeric):
        left, right = (conversions.cast(builder, side, type.scalar) for side in (left, right))
    compare, combine = (Op.EQ, Op.AND) if operator == "==" else (Op.NE, Op.OR)
    tests = (builder.apply(compare, *pair) for pair in zip(left.parts, right.parts, strict=True))
    return Value(BOOLEAN, (reduce(lambda so_far, test: builder.apply(combine, so_far, test), tests),))


def _numeric(builder: Builder, operator: str, left: Value, right: Value) -> Value | None:
    first, second = left.type, right.type
    if not (isinstance(first, Numeric) and isinstance(second, Numeric)):
        return None
    if operator in _INTEGRAL and not (first.scalar.is_integer and second.scalar.is_integer):
        return None
    is_shift = operator in ("<<", ">>")
    scalar = first.scalar if is_shift else conversions.common_scalar(first.scalar, second.scalar)
    if scalar is None or scalar is BOOL or (is_shift and first.is_scalar and not second.is_scalar):
        return None
    if first.scalar is not second.scalar:
        left, right = conversions.cast(builder, left, scalar), conversions.cast(builder, right, scalar)
        first, second = first.of(scalar), second.of(scalar)
    if operator in _ORDERINGS:
        op, swapped, _ = _ORDERINGS[operator]
        operands = (*right.parts, *left.parts) if swapped else (*left.parts, *right.parts)
        return Value(BOOLEAN, (builder.apply(op, *operands),)) if len(operands) == 2 else None
    if first.is_scalar or second.is_scalar or (first is second and not (first.is_matrix and operator == "*")):
        type, op = second if first.is_scalar else first, _COMPONENTWISE[operator]
        pairs = zip(spread(builder, left.parts, type.count), spread(builder, right.parts, type.count), strict=True)
        return Value(type, tuple(builder.apply(op, *pair) for pair in pairs))
    is_product = operator == "*" and (first.is_matrix or second.is_matrix)
    return _product(builder, first, left.parts, second, right.parts) if is_product else None


def spread(builder: Builder, parts: Parts, count: int) -> Parts:
    """A scalar, `count` times; anything else as it is."""
    return (builder.share(parts[0]),) * count if len(parts) == 1 < count else parts


def _product(builder: Builder, first: Numeric, left: Parts, second: Numeric, right: Parts) -> Value | None:
    """A vector is a row on the left, and a column on the right."""
    rows, inner = (first.rows, first.columns) if first.is_matrix else (1, first.rows)
    if inner != second.rows:
        return None
    left, right = tuple(map(builder.share, left)), tuple(map(builder.share, right))
    columns = [right[start : start + inner] for start in range(0, len(right), inner)]
    parts = tuple(_dot(builder, left[row::rows], column) for column in columns for row in range(rows))
    type = numeric(first.scalar, rows, second.columns) if first.is_matrix else numeric(first.scalar, second.columns)
    return Value(type, parts)


def _dot(builder: Builder, left: Sequence[Expr], right: Sequence[Expr]) -> Expr:
    products = (builder.apply(Op.MUL, *pair) for pair in zip(left, right, strict=True))
    return reduce(lambda total, product: builder.apply(Op.ADD, total, product), products)


def logical(builder: Builder, operator: str, left: Expr, right: Expr) -> Expr:
    """`&&` or `||`, where both sides may be computed."""
    if isinstance(left, Const):
        return right if left.value == (operator == "&&") else left
    return builder.apply(Op.AND if operator == "&&" else Op.OR, left, right)
