"""Which operands each operator takes, and what they are converted to."""

from __future__ import annotations

from shdr.front.glsl.evaluating import conversions, references
from shdr.ir.builder import Builder
from shdr.ir.ops import Op
from shdr.ir.types import BOOL
from shdr.lower import cooperative
from shdr.lower import operators as lower
from shdr.lower.types import (
    BOOLEAN,
    VOID,
    BFloat,
    CooperativeMatrix,
    Numeric,
    Opaque,
    Reference,
    Type,
    child_type,
    contains,
)
from shdr.lower.values import Value, scalar_value
from shdr.support.errors import CompileError
from shdr.support.span import Span

_INTEGRAL = ("%", "&", "|", "^", "<<", ">>")
_ORDERINGS = {"<": "lessThan", "<=": "lessThanEqual", ">": "greaterThan", ">=": "greaterThanEqual"}  # for vectors
_LOGICAL_TWINS = {"&": "&&", "|": "||", "^": "^^"}


def unary(builder: Builder, operator: str, operand: Value, span: Span) -> Value:
    operand = conversions.widened(builder, operand)
    type = operand.type
    if operator in ("+", "-") and _has_arithmetic(type):
        return cooperative.elementwise(builder, Op.NEG, operand) if operator == "-" else Value(type, operand.parts)
    if isinstance(type, Numeric) and {"!": type is BOOLEAN, "~": type.scalar.is_integer}.get(
        operator, type.scalar is not BOOL
    ):
        return lower.unary(builder, operator, operand)
    hint = "use not()" if operator == "!" and isinstance(type, Numeric) and type.scalar is BOOL else None
    raise CompileError(span, f"'{operator}' cannot be applied to {type}", hint)


def binary(builder: Builder, operator: str, left: Value, right: Value, span: Span) -> Value:
    """Any but the comma and those that short-circuit."""
    left, right = conversions.widened(builder, left), conversions.widened(builder, right)
    if isinstance(left.type, CooperativeMatrix) or isinstance(right.type, CooperativeMatrix):
        result = _cooperative(builder, operator, left, right, span)
    elif operator in ("==", "!="):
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
        return f"for vectors, use {_ORDERINGS[operator]}()"
    if operator in _LOGICAL_TWINS and left.type is right.type is BOOLEAN:
        return f"for bools, use '{_LOGICAL_TWINS[operator]}'"
    return None


def _equality(builder: Builder, operator: str, left: Value, right: Value) -> Value | None:
    type = conversions.common_type(left.type, right.type)
    if type is None or type is VOID or contains(type, Opaque | CooperativeMatrix | BFloat):
        return None
    if isinstance(type, Numeric):
        left, right = (lower.cast(builder, side, type.scalar) for side in (left, right))
    return scalar_value(lower.compare_whole(builder, operator, left, right))


def _has_arithmetic(type: Type) -> bool:
    return isinstance(type, CooperativeMatrix) and not isinstance(type.component, BFloat)


def _cooperative(builder: Builder, operator: str, left: Value, right: Value, span: Span) -> Value | None:
    """Two matrices of one type combine element by element, and a scalar scales one."""
    matrix, other = (left, right) if isinstance(left.type, CooperativeMatrix) else (right, left)
    if operator not in lower.ARITHMETIC or not _has_arithmetic(matrix.type):
        return None
    if left.type == right.type:
        return cooperative.elementwise(builder, lower.ARITHMETIC[operator], left, right)
    component = child_type(matrix.type)
    if operator != "*" or conversions.rank(other.type, component) is None:
        return None
    return cooperative.elementwise(builder, Op.MUL, matrix, conversions.convert(builder, other, component, span, ""))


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
    first, second = first.of(scalar), second.of(scalar)
    if operator in _ORDERINGS:
        fits = first.is_scalar and second.is_scalar
    elif first.is_scalar or second.is_scalar:
        fits = True
    elif operator == "*" and (first.is_matrix or second.is_matrix):
        fits = (first.columns if first.is_matrix else first.rows) == second.rows
    else:
        fits = first is second
    if not fits:
        return None
    return lower.binary(builder, operator, lower.cast(builder, left, scalar), lower.cast(builder, right, scalar))
