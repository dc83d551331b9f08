"""Constructors of every type."""

from __future__ import annotations

from collections.abc import Sequence

from shdr.front.glsl.evaluating import conversions, opaque, references
from shdr.front.glsl.unit import Unit
from shdr.ir.builder import Builder, const
from shdr.lower import cooperative
from shdr.lower.conversions import convert_component
from shdr.lower.operators import spread
from shdr.lower.types import (
    ATOMIC_COUNTER,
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
    completed,
    contains,
    numeric,
)
from shdr.lower.values import Parts, Value
from shdr.support.errors import CompileError
from shdr.support.span import Span


def construct(unit: Unit, type: Type, arguments: Sequence[Value], span: Span) -> Value:
    builder = unit.builder
    if not arguments:
        raise CompileError(span, f"the constructor of {type} needs arguments")
    if isinstance(type, ArrayType | StructType):
        if contains(type, Opaque):
            raise CompileError(span, f"{type} holds an opaque type, so it cannot be constructed")
        return from_children(unit, type, arguments, span)
    if isinstance(type, Opaque) and type is not ATOMIC_COUNTER:
        return opaque.construct(builder, type, list(arguments), span)
    if isinstance(type, CooperativeMatrix) and len(arguments) == 1 and _converts_to(arguments[0].type, type):
        return cooperative.converted(builder, type, arguments[0])
    if len(arguments) > 1 or arguments[0].type != type:
        arguments = [conversions.widened(builder, argument) for argument in arguments]
    elif isinstance(type, BFloat):
        return Value(type, arguments[0].parts)
    if isinstance(type, Reference) or isinstance(arguments[0].type, Reference):
        if len(arguments) == 1 and (result := references.construct(builder, type, arguments[0])):
            return result
    elif isinstance(type, Numeric | BFloat) and all(isinstance(argument.type, Numeric) for argument in arguments):
        return Value(type, _numeric(builder, type, arguments, span))
    raise CompileError(span, f"cannot construct {type} from {', '.join(each.type.name for each in arguments)}")


def _converts_to(source: Type, matrix: CooperativeMatrix) -> bool:
    if isinstance(source, CooperativeMatrix):
        return (source.distribution, source.use) == (matrix.distribution, matrix.use)
    return isinstance(source, Numeric | BFloat) and source.count == 1


def from_children(unit: Unit, type: Type, children: Sequence[Value], span: Span) -> Value:
    """A value from one value for each member, element, column or component."""
    if isinstance(type, ArrayType):
        type = ArrayType(completed(type.element, children[0].type), type.length or len(children))
    if len(children) != child_count(type):
        raise CompileError(span, f"{type} needs {child_count(type)} values, but {len(children)} are given")
    unit.count_scalars(type, span)
    builder = unit.builder
    converted = (
        conversions.convert(builder, child, child_type(type, position), span, f"in value {position + 1} of {type}")
        for position, child in enumerate(children)
    )
    return Value(type, tuple(part for child in converted for part in child.read(builder)))


def _numeric(builder: Builder, type: Numeric | BFloat, arguments: Sequence[Value], span: Span) -> Parts:
    given = (part for argument in arguments for part in argument.parts)
    component = BFloat() if isinstance(type, BFloat) else numeric(type.scalar)
    parts = tuple(convert_component(builder, part, numeric(part.type), component) for part in given)
    if isinstance(type, Numeric) and type.is_matrix:
        matrices = [each.type for each in arguments if isinstance(each.type, Numeric) and each.type.is_matrix]
        if matrices and len(arguments) > 1:
            raise CompileError(span, "a matrix that is constructed from a matrix takes no other arguments")
        if matrices:
            return _resized(type, matrices[0], parts)
        if len(parts) == 1:
            diagonal, zero = builder.share(parts[0]), const(type.scalar, 0)
            return tuple(diagonal if c == r else zero for c in range(type.columns) for r in range(type.rows))
    if len(parts) == 1:
        return spread(builder, parts, type.count)
    if len(parts) < type.count:
        raise CompileError(span, f"{type} needs {type.count} components, but only {len(parts)} are given")
    if len(parts) - arguments[-1].type.count >= type.count:
        is_vector = isinstance(type, Numeric) and not type.is_matrix
        hint = f"did you mean {numeric(type.scalars[0], len(parts))}?" if len(parts) <= 4 and is_vector else None
        raise CompileError(span, f"too many arguments: {type} is complete without the last", hint)
    return parts[: type.count]


def _resized(type: Numeric, source: Numeric, parts: Parts) -> Parts:
    """A matrix from one of another size: what that lacks comes from the identity."""
    return tuple(
        parts[c * source.rows + r] if c < source.columns and r < source.rows else const(type.scalar, c == r)
        for c in range(type.columns)
        for r in range(type.rows)
    )
