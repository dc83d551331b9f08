"""GL_EXT_buffer_reference. An address holds the number of its buffer, so every access stays bounds-checked."""

from __future__ import annotations

from dataclasses import replace

from shdr.front.glsl.declaring.packing import block_shape
from shdr.ir.builder import Builder
from shdr.ir.nodes import Const, Expr
from shdr.ir.ops import Op
from shdr.ir.types import I64, U32, U64
from shdr.lower import layouts, pointers, storage
from shdr.lower.storage import Stored
from shdr.lower.types import ArrayType, Numeric, Qualifiers, Reference, Type, numeric
from shdr.lower.values import Access, Value
from shdr.support.errors import CompileError
from shdr.support.span import Span

_DEFAULT_ALIGNMENT = 16
_ADDRESS, _HALVES = numeric(U64), numeric(U32, 2)


def target(builder: Builder, reference: Value, span: Span) -> Stored:
    """The block that a reference points to."""
    type = reference.type
    assert isinstance(type, Reference)
    if type.block is None or type.qualifiers is None:
        raise CompileError(span, f"the members of '{type}' are not declared yet")
    # glslang lets a shader write through a readonly reference, and real shaders rely on that.
    qualifiers = replace(type.qualifiers, words=type.qualifiers.words - {"readonly"})
    access = Access(reference.access.name or type.name, qualifiers=qualifiers)
    shape = block_shape(type.block, type.qualifiers)
    return storage.at(pointers.unpack(builder, reference.parts[0]), type.block, shape, access, _alignment(qualifiers))


def _alignment(qualifiers: Qualifiers) -> int:
    return qualifiers.layout.get("buffer_reference_align") or _DEFAULT_ALIGNMENT


def construct(builder: Builder, type: Type, argument: Value) -> Value | None:
    """A conversion from or to a reference, if there is one."""
    if not all(isinstance(each, Reference) or each in (_ADDRESS, _HALVES) for each in (type, argument.type)):
        return None
    if argument.type is _HALVES:
        low, high = (builder.convert(part, U64) for part in argument.parts)
        return Value(type, (builder.apply(Op.OR, low, builder.apply(Op.SHL, high, Const(U64, 32))),))
    if type is _HALVES:
        address = builder.share(argument.parts[0])
        halves = address, builder.apply(Op.SHR, address, Const(U64, 32))
        return Value(type, tuple(builder.convert(half, U32) for half in halves))
    return Value(type, argument.parts)


def arithmetic(builder: Builder, operator: str, left: Value, right: Value, span: Span) -> Value | None:
    """GL_EXT_buffer_reference2 counts in whole blocks, as C does."""
    if operator == "+" and isinstance(right.type, Reference):
        left, right = right, left
    if operator not in ("+", "-") or not isinstance(left.type, Reference):
        return None
    stride = _stride(left.type, span)
    if operator == "-" and right.type is left.type:
        distance = builder.convert(builder.apply(Op.SUB, *left.parts, *right.parts), I64)
        return Value(numeric(I64), (builder.apply(Op.DIV, distance, Const(I64, stride)),))
    if not (isinstance(right.type, Numeric) and right.type.is_scalar and right.type.scalar.is_integer):
        return None
    step: Expr = builder.apply(Op.MUL, builder.convert(right.parts[0], U64), Const(U64, stride))
    return Value(left.type, (builder.apply(Op.ADD if operator == "+" else Op.SUB, *left.parts, step),))


def _stride(type: Reference, span: Span) -> int:
    last = type.block and type.block.members[-1].type
    if type.block is None or type.qualifiers is None or (isinstance(last, ArrayType) and last.length is None):
        raise CompileError(span, f"'{type}' has no fixed size, so it takes no arithmetic")
    end = max(field.offset + field.shape.size for field in block_shape(type.block, type.qualifiers).fields)
    return layouts.round_up(end, _alignment(type.qualifiers))
