"""Small scalars travel as whole 32-bit words where they can, since vectors of them are slow to move."""

from __future__ import annotations

from collections.abc import Sequence

from shdr.ir.ops import Op
from shdr.ir.types import U32, UNSIGNED, Scalar
from shdr.lanes.access.site import Site
from shdr.lanes.ir.values import Value


def fill_words(site: Site) -> bool:
    return site.type.size < 4 and site.size % 4 == 0


def from_word(site: Site, word: Value, byte: Value, type: Scalar) -> Value:
    """The scalar that starts at a byte of a word."""
    g = site.g
    bits = g.convert(g.apply(Op.SHR, word, g.apply(Op.MUL, byte, 8)), UNSIGNED[type.bits])
    return g.make(Op.BITCAST, type, (bits,))


def packed(site: Site, values: Sequence[Value]) -> Sequence[Value]:
    g, type = site.g, site.type
    if not fill_words(site):
        return values
    words = [g.const(U32, 0)] * (site.size // 4)
    for position, value in enumerate(values):
        word, byte = divmod(position * type.size, 4)
        bits = g.convert(g.make(Op.BITCAST, UNSIGNED[type.bits], (value,)), U32)
        words[word] = g.apply(Op.OR, words[word], g.apply(Op.SHL, bits, 8 * byte))
    return words


def unpacked(site: Site, values: Sequence[Value]) -> Sequence[Value]:
    """The scalars of a read, whether or not they came packed."""
    if len(values) == site.count:
        return values
    bytes_ = [site.g.const(U32, byte) for byte in range(0, 4, site.type.size)]
    return [from_word(site, word, byte, site.type) for word in values for byte in bytes_]
