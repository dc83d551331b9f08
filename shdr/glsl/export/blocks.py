"""Declares a block so that the target lays it out exactly as the source did."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from shdr.glsl import layouts
from shdr.glsl import syntax as s
from shdr.glsl.qualifiers import Qualifiers
from shdr.glsl.types import FLOAT, Member, StructType
from shdr.ir.shapes import Array, Field, Matrix, Shape, Struct

_MOST_PADDING = 256  # bytes before one member


class Placed(NamedTuple):
    """A member of a block."""

    declaration: s.Declaration
    declarator: s.Declarator
    row_major: bool
    padding: int = 0  # how many unused floats come before it


def arrangement(block: s.Block, shape: Struct, packings: Sequence[str]) -> tuple[str, list[Placed]] | None:
    """The first packing that gives `shape`, with padding in place of `offset` and `align`; None if there is none."""
    declared = [(member, declarator) for member in block.members for declarator in member.declarators]
    fields = zip(declared, shape.fields, strict=True)
    plain = [Placed(member, declarator, _is_row_major(field.shape)) for (member, declarator), field in fields]
    gaps = list(_gaps(shape.fields))
    attempts = [plain]
    if all(0 <= gap <= _MOST_PADDING for gap in gaps):
        attempts.append([each._replace(padding=gap // 4) for each, gap in zip(plain, gaps, strict=True)])
    matching = ((packing, each) for each in attempts for packing in packings if _fields(each, packing) == shape.fields)
    return next(matching, None)


def _gaps(fields: Sequence[Field]) -> Iterator[int]:
    end = 0
    for field in fields:
        yield field.offset - end
        end = field.offset + field.shape.size


def _fields(placed: Sequence[Placed], packing: str) -> tuple[Field, ...]:
    members = []
    for _, declarator, row_major, padding in placed:
        assert declarator.type
        members += [Member("", FLOAT, Qualifiers(), declarator.span)] * padding
        order = Qualifiers(layout={"row_major": None} if row_major else {})
        members.append(Member(declarator.name, declarator.type, order, declarator.span))
    shape = layouts.block_shape(StructType("", tuple(members), is_block=True), Qualifiers(layout={packing: None}))
    return tuple(field for field in shape.fields if field.name)


def _is_row_major(shape: Shape) -> bool:
    if isinstance(shape, Array):
        return _is_row_major(shape.element)
    if isinstance(shape, Struct):
        return any(_is_row_major(field.shape) for field in shape.fields)
    return isinstance(shape, Matrix) and shape.row_major
