"""The layout that a block's qualifiers ask for."""

from __future__ import annotations

from shdr.front.glsl.qualifiers import MATRIX_ORDERS, PACKINGS
from shdr.ir.shapes import Struct
from shdr.lower import layouts
from shdr.lower.types import Qualifiers, StructType
from shdr.support.errors import CompileError


def block_shape(block: StructType, qualifiers: Qualifiers) -> Struct:
    """`qualifiers` name a packing; `shared` and `packed`, which leave the choice to us, mean std140."""
    packing = qualifiers.option(PACKINGS)
    if packing in ("shared", "packed"):
        for member in block.members:
            if placed := {"offset", "align"} & {*qualifiers.layout, *member.qualifiers.layout}:
                raise CompileError(member.span, f"'{min(placed)}' needs the layout std140, std430 or scalar")
    rules: layouts.Packing = "std430" if packing == "std430" else "scalar" if packing == "scalar" else "std140"
    row_major = qualifiers.option(MATRIX_ORDERS) == "row_major"
    shape = layouts.shape_of(block, rules, row_major=row_major, align=qualifiers.layout.get("align") or 1)
    assert isinstance(shape, Struct)
    return shape
