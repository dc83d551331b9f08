"""Lays types out in memory, by the rules of std140, std430 (which are also WGSL's) and scalar layout.

A language that states every offset and stride builds its `shdr.ir.shapes` itself.
"""

from __future__ import annotations

import struct
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Literal

from shdr.ir import semantics
from shdr.ir.nodes import Const, Expr
from shdr.ir.shapes import Array, Field, Matrix, Shape, Struct, Vector
from shdr.ir.types import BOOL, U16, U32, U64, Scalar
from shdr.lower.types import ArrayType, BFloat, CooperativeMatrix, Member, Numeric, Reference, StructType, Type, numeric
from shdr.support.errors import CompileError

Packing = Literal["std140", "std430", "scalar"]

_VEC4 = 16
_UNSIGNED_CODES = {1: "=B", 2: "=H", 4: "=I", 8: "=Q"}


def packed(type: Type) -> Shape:
    """The layout of whatever is not in a block: each scalar at the next multiple of its size."""
    return type.shape or _lay_out(type, "scalar", False)[0]


def shape_of(type: Type, packing: Packing, *, row_major: bool = False, align: int = 1) -> Shape:
    """`align` is the least alignment of a struct's own members."""
    if isinstance(type, StructType):
        return _struct(type, packing, row_major, align)[0]
    return _lay_out(type, packing, row_major)[0]


def alignment_of(type: Type, packing: Packing) -> int:
    return _lay_out(type, packing, False)[1]


def round_up(size: int, multiple: int) -> int:
    return -(-size // multiple) * multiple


def for_the_host(shape: Shape) -> Shape:
    """The members of an anonymous struct take its place, and those of no size are left out."""
    if isinstance(shape, Array):
        return replace(shape, element=for_the_host(shape.element))
    if not isinstance(shape, Struct):
        return shape
    fields: list[Field] = []
    for field in shape.fields:
        inner = for_the_host(field.shape)
        if isinstance(inner, Struct) and not field.name:
            fields += [replace(each, offset=field.offset + each.offset) for each in inner.fields]
        elif inner.size:
            fields.append(replace(field, shape=inner))
    return replace(shape, fields=tuple(fields))


def scalar_offsets(shape: Shape, start: int = 0) -> Iterator[tuple[int, Scalar]]:
    """Where each scalar lies and what it is stored as, in the order of a value's parts."""
    match shape:
        case Vector(scalar=scalar):
            yield from ((offset, scalar) for offset in range(start, start + shape.size, scalar.size))
        case Matrix(scalar=scalar, columns=columns, rows=rows):
            across, down = matrix_steps(shape)
            yield from ((start + c * across + r * down, scalar) for c in range(columns) for r in range(rows))
        case Array():
            for position in range(shape.length or 0):
                yield from scalar_offsets(shape.element, start + position * shape.stride)
        case Struct():
            # Of a union's members, which start together, the first stands for all.
            first_at = {field.offset: field for field in reversed(shape.fields) if field.shape.size}
            for field in shape.fields:
                if first_at.get(field.offset) is field:
                    yield from scalar_offsets(field.shape, start + field.offset)


def matrix_steps(shape: Matrix) -> tuple[int, int]:
    """The bytes from one column to the next, and from one row to the next."""
    return (shape.scalar.size, shape.stride) if shape.row_major else (shape.stride, shape.scalar.size)


def constant_bytes(shape: Shape, parts: Sequence[Expr]) -> bytes:
    data = bytearray(shape.size)
    for (offset, type), part in zip(scalar_offsets(shape), parts, strict=True):
        assert isinstance(part, Const)
        struct.pack_into(_UNSIGNED_CODES[type.size], data, offset, semantics.to_bits(type, part.value))
    return bytes(data)


@lru_cache(maxsize=1024)
def _lay_out(type: Type, packing: Packing, row_major: bool) -> tuple[Shape, int]:
    """A type's shape and alignment."""
    if isinstance(type, StructType):
        return _struct(type, packing, row_major)
    if isinstance(type, ArrayType):
        element, alignment = _lay_out(type.element, packing, row_major)
        alignment = _aggregate_alignment(alignment, packing)
        return Array(element, type.length, round_up(element.size, alignment)), alignment
    if isinstance(type, Reference):
        return Vector(U64, pointer=True), U64.size
    if isinstance(type, BFloat):
        return _lay_out(numeric(U16, type.count), packing, row_major)
    if isinstance(type, CooperativeMatrix):  # only ever in private memory
        return Vector(type.scalars[0], type.count), type.scalars[0].size
    assert isinstance(type, Numeric), f"{type} has no place in memory"
    scalar = U32 if type.scalar is BOOL else type.scalar
    count = type.columns if type.is_matrix and row_major else type.rows
    alignment = scalar.size * (1 if packing == "scalar" else 4 if count == 3 else count)
    if not type.is_matrix:
        return Vector(scalar, count, boolean=type.scalar is BOOL), alignment
    alignment = _aggregate_alignment(alignment, packing)
    return Matrix(scalar, type.columns, type.rows, round_up(scalar.size * count, alignment), row_major), alignment


def _aggregate_alignment(alignment: int, packing: Packing) -> int:
    return max(alignment, _VEC4) if packing == "std140" else alignment


def _struct(type: StructType, packing: Packing, row_major: bool, least_alignment: int = 1) -> tuple[Struct, int]:
    fields: list[Field] = []
    end, furthest, widest = 0, 0, 1
    for member in type.members:
        shape, alignment = _lay_out(member.type, packing, row_major if member.row_major is None else member.row_major)
        start = _explicit_offset(member, shape, alignment, fields)
        wanted = max(alignment, member.align or least_alignment)
        fields.append(Field(member.name, shape, round_up(end if start is None else start, wanted)))
        end = fields[-1].offset + shape.size
        furthest, widest = max(furthest, end), max(widest, alignment)
    widest = _aggregate_alignment(widest, packing)
    is_open = fields and isinstance(fields[-1].shape, Array) and fields[-1].shape.length is None
    size = fields[-1].offset if is_open else round_up(furthest, widest)
    return Struct(type.name, tuple(fields), size), widest


def _explicit_offset(member: Member, shape: Shape, alignment: int, earlier: Sequence[Field]) -> int | None:
    """Vulkan lets offsets come in any order, so only an overlap is rejected."""
    offset = member.offset
    if offset is None:
        return None
    if offset % alignment:
        raise CompileError(member.span, f"the offset of '{member.name}' must be a multiple of {alignment}")
    for field in earlier:
        if offset < field.offset + field.shape.size and field.offset < offset + max(shape.size, 1):
            raise CompileError(member.span, f"at offset {offset}, '{member.name}' overlaps '{field.name}'")
    return offset
