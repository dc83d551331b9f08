"""Declares a block so that the target lays it out exactly as the source did."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from shdr.front.glsl.declaring.packing import block_shape
from shdr.front.glsl.parsing import syntax as s
from shdr.ir.shapes import Array, Field, Matrix, Shape, Struct
from shdr.ir.types import F32
from shdr.lower import layouts
from shdr.lower.types import FLOAT, ArrayType, Member, Qualifiers, StructType, Type, numeric

_VEC4, _VEC4_BYTES = numeric(F32, 4), 16


class Placed(NamedTuple):
    """A member of a block."""

    declaration: s.Declaration
    declarator: s.Declarator
    row_major: bool
    padding: tuple[Type, ...] = ()  # the unused members that come before it


def arrangement(block: s.Block, shape: Struct, packings: Sequence[str]) -> tuple[str, list[Placed]] | None:
    """The first packing that gives `shape`, with padding in place of `offset` and `align`; None if there is none."""
    declared = [(member, declarator) for member in block.members for declarator in member.declarators]
    in_order = sorted(zip(declared, shape.fields, strict=True), key=lambda pair: pair[1].offset)
    fields = tuple(field for _, field in in_order)
    plain = [Placed(member, declarator, _is_row_major(field.shape)) for (member, declarator), field in in_order]
    padded = [each._replace(padding=gap) for each, gap in zip(plain, _gaps(fields), strict=True)]
    matching = ((packing, each) for each in (plain, padded) for packing in packings if _fields(each, packing) == fields)
    return next(matching, None)


def _gaps(fields: Sequence[Field]) -> Iterator[tuple[Type, ...]]:
    end = 0
    for field in fields:
        yield _filling(end, field.offset)
        end = field.offset + field.shape.size


def _filling(start: int, end: int) -> tuple[Type, ...]:
    """Floats, around an array of vec4: the only arrays that every packing lays out alike."""
    first, last = layouts.round_up(start, _VEC4_BYTES), end - end % _VEC4_BYTES
    if first >= last:
        return (FLOAT,) * ((end - start) // F32.size)
    return *_filling(start, first), ArrayType(_VEC4, (last - first) // _VEC4_BYTES), *_filling(last, end)


def _fields(placed: Sequence[Placed], packing: str) -> tuple[Field, ...]:
    members = []
    for _, declarator, row_major, padding in placed:
        assert declarator.type
        members += [Member("", type, declarator.span) for type in padding]
        members.append(Member(declarator.name, declarator.type, declarator.span, row_major=row_major))
    shape = block_shape(StructType("", tuple(members), is_block=True), Qualifiers(layout={packing: None}))
    return tuple(field for field in shape.fields if field.name)


def _is_row_major(shape: Shape) -> bool:
    if isinstance(shape, Array):
        return _is_row_major(shape.element)
    if isinstance(shape, Struct):
        return any(_is_row_major(field.shape) for field in shape.fields)
    return isinstance(shape, Matrix) and shape.row_major
