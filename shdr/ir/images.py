"""How images, textures, samplers and a fragment shader's inputs and outputs lie in memory.

Each is a row of three memories: a BUFFER of texels, x fastest, used in place; a UNIFORM of sizes; and a static UNIFORM
of two words, the format and the sampler's state. Code is compiled for those words, so branches on them cost nothing.

In a shader, such a resource is a *handle* of four uint32: the regions of its texels and its sizes, and the two words.
"""

from __future__ import annotations

import itertools
import struct
from collections.abc import Sequence
from enum import IntEnum
from functools import reduce
from typing import NamedTuple

from shdr.ir.builder import Builder
from shdr.ir.nodes import Address, Const, Expr, Memory, Region, Space
from shdr.ir.ops import Op
from shdr.ir.program import PortKind
from shdr.ir.types import U32

HANDLE = (U32, U32, U32, U32)

# The sizes: the number of levels, the border colour's bits, and for each level its width, its height, its depth and
# the index of its first texel. Layers, and the faces of cubes, count as the axis that follows the last true one.
SIZES_HEADER = struct.Struct("=i12x16s")
BORDER_OFFSET = 16
LEVEL = struct.Struct("=4i")
MOST_LEVELS = 16

WORDS = struct.Struct("=2I")


class ChannelType(IntEnum):
    """How a channel is stored; the first members are named as in NumPy. To floats, narrow integers are normalised."""

    ABSENT = 0  # nothing is bound: reads give zero, and writes are dropped
    UINT8 = 1
    INT8 = 2
    UINT16 = 3
    INT16 = 4
    UINT32 = 5
    INT32 = 6
    UINT64 = 7
    INT64 = 8
    FLOAT16 = 9
    FLOAT32 = 10
    RGB10_A2 = 11  # this and the next pack a texel in one uint32
    R11F_G11F_B10F = 12
    SRGB8 = 13  # uint8; red, green and blue are decoded to linear values when read, and encoded when written


# The format word is a `ChannelType`, the number of channels, and flags.
STORAGE_MASK = 0xF
CHANNELS_SHIFT = 4
CHANNELS_MASK = 0x7
MIPMAPPED = 0x100
IMPLICIT_LEVEL = 0x200  # launched in quads, and derivatives choose the level or the filter
UNSCALED = 0x400  # set while filtering: unsigned normalised channels are read as whole numbers, and scaled once blended
# An OpenCL host says more of a format than an array does. The low bytes of its two codes lie here, or else zeros.
ORDER_CODE_SHIFT, TYPE_CODE_SHIFT = 16, 24


class Wrap(IntEnum):
    CLAMP = 0
    REPEAT = 1
    MIRROR = 2
    BORDER = 3


# The state word is the `Wrap` along x, and these flags. Those from 0x400 on are zero for one wrap and one filter.
WRAP_MASK = 0x3
LINEAR = 0x4  # the filter that magnifies
UNNORMALISED = 0x8  # coordinates count texels
BORDER_SHIFT = 4  # four bits, red lowest: the channels in which the border is one, not zero
CUSTOM_BORDER = 0x100  # the border is the colour among the sizes instead
UNSET = 0x200  # a separate sampler that was not given, and leaves each texture its own state
WRAP_SHIFT = 8  # plus 2 for y and 4 for z: two bits that, XORed with the wrap along x, give the wrap along that axis
MINIFIES_OTHERWISE = 0x4000  # the filter that minifies is the other one
BLENDS_LEVELS_OTHERWISE = 0x8000  # likewise, the filter between levels


class Sampler(NamedTuple):
    """The wraps and filters in a state word. A filter is True if it is linear."""

    wraps: tuple[Wrap, ...]  # along x, y and z
    magnifying: bool
    minifying: bool
    between_levels: bool

    @property
    def word(self) -> int:
        x, y, z = self.wraps
        flags = {
            LINEAR: self.magnifying,
            MINIFIES_OTHERWISE: self.minifying != self.magnifying,
            BLENDS_LEVELS_OTHERWISE: self.between_levels != self.magnifying,
        }
        return x | (x ^ y) << WRAP_SHIFT + 2 | (x ^ z) << WRAP_SHIFT + 4 | sum(flag for flag in flags if flags[flag])

    @staticmethod
    def of(word: int) -> Sampler:
        differences = 0, word >> WRAP_SHIFT + 2, word >> WRAP_SHIFT + 4
        wraps = tuple(Wrap((word ^ difference) & WRAP_MASK) for difference in differences)
        linear = bool(word & LINEAR)
        minifying, between_levels = (
            linear != bool(word & flag) for flag in (MINIFIES_OTHERWISE, BLENDS_LEVELS_OTHERWISE)
        )
        return Sampler(wraps, linear, minifying, between_levels)


class InputSource(IntEnum):
    """A fragment input's format word. Its buffer holds values of the port's shape, packed."""

    CONSTANT = 0
    PER_PIXEL = 1
    PIXEL_CENTRE = 2


class Format(NamedTuple):
    storage: ChannelType
    channels: int

    @property
    def word(self) -> int:
        return self.storage | self.channels << CHANNELS_SHIFT


_SUFFIXES = {
    "8": ChannelType.UINT8,
    "8_snorm": ChannelType.INT8,
    "8ui": ChannelType.UINT8,
    "8i": ChannelType.INT8,
    "16": ChannelType.UINT16,
    "16_snorm": ChannelType.INT16,
    "16ui": ChannelType.UINT16,
    "16i": ChannelType.INT16,
    "16f": ChannelType.FLOAT16,
    "32ui": ChannelType.UINT32,
    "32i": ChannelType.INT32,
    "32f": ChannelType.FLOAT32,
}

# GLSL's format qualifiers.
FORMATS = {
    channels + suffix: Format(storage, len(channels))
    for channels in ("r", "rg", "rgba")
    for suffix, storage in _SUFFIXES.items()
} | {
    "r64ui": Format(ChannelType.UINT64, 1),
    "r64i": Format(ChannelType.INT64, 1),
    "rgb10_a2": Format(ChannelType.RGB10_A2, 4),
    "rgb10_a2ui": Format(ChannelType.RGB10_A2, 4),
    "r11f_g11f_b10f": Format(ChannelType.R11F_G11F_B10F, 3),
}


def memories(name: str, kind: PortKind) -> tuple[Memory, Memory, Memory]:
    """One row of a port's memories. A separate sampler has no texels, but the same row."""
    levels = MOST_LEVELS if kind == "texture" else 1
    return (
        Memory(name, Space.BUFFER),
        Memory(f"{name}.sizes", Space.UNIFORM, SIZES_HEADER.size + levels * LEVEL.size),
        Memory(f"{name}.format", Space.UNIFORM, WORDS.size, static=True),
    )


def rows(name: str, kind: PortKind, array: tuple[int, ...]) -> list[tuple[Memory, ...]]:
    """A row for each element of an array of resources, or the one row of a single resource."""
    paths = ("".join(f"[{index}]" for index in indices) for indices in itertools.product(*map(range, array)))
    return [memories(name + path, kind) for path in paths]


def handle(builder: Builder, row: Sequence[Memory]) -> tuple[Expr, ...]:
    texels, sizes, words = row
    return Region(texels), Region(sizes), *builder.load(U32, Address(words), 2)


def chosen_handle(builder: Builder, rows: Sequence[Sequence[Memory]], index: Expr) -> tuple[Expr, ...]:
    """The handle of one of an array's rows. Past the array's end it has no texels.

    Words on which all rows agree stay constants, whatever the index.
    """
    if isinstance(index, Const) and 0 <= index.value < len(rows):
        return handle(builder, rows[int(index.value)])
    index = builder.share(builder.convert(index, U32))
    handles = [handle(builder, row) for row in rows]

    def choose(otherwise: tuple[Expr, ...], number: int) -> tuple[Expr, ...]:
        hit = builder.share(builder.apply(Op.EQ, index, Const(U32, number)))
        pairs = zip(handles[number], otherwise, strict=True)
        return tuple(builder.keep(builder.apply(Op.SELECT, hit, *pair)) for pair in pairs)

    nothing: tuple[Expr, ...] = (Const(U32, 0), Const(U32, 0), *handles[0][2:])
    return reduce(choose, range(len(rows)), nothing)


def combined_handle(builder: Builder, texture: Sequence[Expr], sampler: Sequence[Expr]) -> tuple[Expr, ...]:
    """A texture's handle with a separate sampler's state."""
    given = builder.apply(Op.EQ, builder.apply(Op.AND, sampler[3], Const(U32, UNSET)), Const(U32, 0))
    return *texture[:3], builder.apply(Op.SELECT, given, sampler[3], texture[3])
