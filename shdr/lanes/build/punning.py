"""Type punning in a private memory that is kept in variables: a scalar may be part of one, or span several.

    uchar key[4] = {a, b, c, d};
    uint word = *(uint *)key;       ->      word = a | b << 8 | c << 16 | d << 24

The first access to some bytes gives them their variable, a *cell*.
"""

from __future__ import annotations

from shdr.ir.ops import Op
from shdr.ir.types import U8, U64, UNSIGNED, Scalar
from shdr.lanes.ir.graph import Graph
from shdr.lanes.ir.values import Value

Cells = dict[int, Scalar]  # by offset; they do not overlap


def touched(cells: Cells, offset: int, size: int) -> Cells:
    if offset in cells and cells[offset].size >= size:
        return {offset: cells[offset]}
    near = range(offset - U64.size + 1, offset + size)
    return {at: cells[at] for at in near if at in cells and at + cells[at].size > offset}


def cover(cells: Cells, offset: int, type: Scalar) -> bool:
    """Gives all of a scalar's bytes a cell, and returns whether it has one to itself."""
    if not (found := touched(cells, offset, type.size)):
        cells[offset] = type
    elif offset not in found or found[offset].size != type.size:
        cells.update({at: U8 for at in range(offset, offset + type.size) if not touched(found, at, 1)})
        return False
    return True


def _moved(g: Graph, value: Value, by: int, type: Scalar) -> Value:
    """A value's bits as an unsigned `type`, so many bytes higher."""
    bits = g.make(Op.BITCAST, UNSIGNED[value.type.bits], (value,))
    if by < 0:
        return g.convert(g.apply(Op.SHR, bits, -8 * by), type)
    return g.apply(Op.SHL, g.convert(bits, type), 8 * by)


def read(g: Graph, contents: dict[int, Value], offset: int, type: Scalar) -> Value:
    """A scalar, from the contents of the cells that it touches."""
    if offset in contents and contents[offset].type.size == type.size:
        return g.make(Op.BITCAST, type, (contents[offset],))
    bits = g.const(UNSIGNED[type.bits], 0)
    for at, content in contents.items():
        bits = g.apply(Op.OR, bits, _moved(g, content, at - offset, bits.type))
    return g.make(Op.BITCAST, type, (bits,))


def written(g: Graph, old: Value, offset: int, value: Value) -> Value:
    """A cell's content after a store at an offset from its start, which may be negative."""
    if offset or old.type.size != value.type.size:
        type = UNSIGNED[old.type.bits]
        covered = _moved(g, g.const(UNSIGNED[value.type.bits], -1), offset, type)
        kept = g.apply(Op.AND, _moved(g, old, 0, type), g.apply(Op.NOT, covered))
        value = g.apply(Op.OR, kept, _moved(g, value, offset, type))
    return g.make(Op.BITCAST, old.type, (value,))
