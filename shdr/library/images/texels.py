"""IR that reads or writes one texel, in whichever format the format word names. Once that is known, one arm is left."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from functools import cache, reduce
from typing import NamedTuple

from shdr.ir.builder import Builder, const
from shdr.ir.images import CHANNELS_MASK, CHANNELS_SHIFT, STORAGE_MASK, UNSCALED, ChannelType
from shdr.ir.nodes import Address, Expr, Function, Return, Store, Subscript, Var
from shdr.ir.ops import Op
from shdr.ir.types import F16, F32, I32, I64, U8, U16, U32, U64, UNSIGNED, Scalar
from shdr.library.images import srgb

# What each type of texel can be read from, commonest first.
STORAGES = {
    F32: (
        ChannelType.UINT8,
        ChannelType.FLOAT32,
        ChannelType.FLOAT16,
        ChannelType.UINT16,
        ChannelType.INT8,
        ChannelType.INT16,
        ChannelType.RGB10_A2,
        ChannelType.R11F_G11F_B10F,
        ChannelType.SRGB8,
    ),
    I32: (ChannelType.INT32, ChannelType.INT8, ChannelType.INT16),
    U32: (ChannelType.UINT32, ChannelType.UINT8, ChannelType.UINT16, ChannelType.RGB10_A2),
    I64: (ChannelType.INT64,),
    U64: (ChannelType.UINT64,),
}

_PACKED_WIDTHS = {ChannelType.RGB10_A2: (10, 10, 10, 2), ChannelType.R11F_G11F_B10F: (11, 11, 10)}
_SMALL_FLOATS = (ChannelType.FLOAT16, ChannelType.R11F_G11F_B10F)
_SIGNED = (ChannelType.INT8, ChannelType.INT16)
_UNSIGNED_NORMALISED = (ChannelType.UINT8, ChannelType.UINT16, ChannelType.RGB10_A2)
_LARGEST_HALF = 65504
_ROUNDER = 1.5 * 2**23  # added to a small float, it leaves the nearest integer in the low bits


class _Field(NamedTuple):
    """A channel's bits, within one of the words that hold its texel."""

    word: int
    shift: int
    bits: int

    @property
    def mask(self) -> int:
        return (1 << self.bits) - 1

    @property
    def lost_bits(self) -> int:
        """How many of a float16's fraction bits a small float lacks. Those under 16 bits also lack the sign."""
        return max(15 - self.bits, 0)


class _Layout(NamedTuple):
    """A texel as the fewest and widest words, since a gather costs the same whatever its width."""

    storage: ChannelType
    word: Scalar
    fields: tuple[_Field, ...]

    @property
    def words(self) -> int:
        return self.fields[-1].word + 1

    def address(self, region: Expr, index: Expr) -> Address:
        return Address(region, 0, (Subscript(index, self.words * self.word.size),))

    def highest(self, field: _Field) -> int:
        return field.mask >> 1 if self.storage in _SIGNED else field.mask

    def is_srgb(self, field: _Field) -> bool:
        """Alpha is always linear."""
        return self.storage is ChannelType.SRGB8 and field in self.fields[:3]

    def scale(self, field: _Field) -> float:
        """Takes a channel that is read as a float into its range. For every width, the highest value gives 1.0."""
        if self.storage not in _UNSIGNED_NORMALISED:
            return 1
        return 1 / (field.mask << field.shift if field.shift + field.bits < 32 else field.mask)


def _layouts(storage: ChannelType) -> Iterator[_Layout]:
    if widths := _PACKED_WIDTHS.get(storage):
        yield _Layout(storage, U32, tuple(_Field(0, sum(widths[:n]), bits) for n, bits in enumerate(widths)))
        return
    channel = U8 if storage is ChannelType.SRGB8 else Scalar(storage.name.lower())
    for channels in (1,) if channel.bits == 64 else (4, 1, 3, 2):
        narrow = (UNSIGNED[bits] for bits in (32, 16, 8) if channels * channel.bits % bits == 0)
        word = channel if channel.bits >= 32 else next(narrow)
        fields = (_Field(*divmod(n * channel.bits, word.bits), channel.bits) for n in range(channels))
        yield _Layout(storage, word, tuple(fields))


def _with(builder: Builder, op: Op, value: Expr, number: float) -> Expr:
    if number == 0 and op in (Op.SHL, Op.SHR):
        return value
    return builder.apply(op, value, const(value.type, number))


def _each_layout(builder: Builder, type: Scalar, format: Expr) -> Iterator[_Layout]:
    """Yields each layout while the builder is inside the test for it."""
    stored = builder.keep(_with(builder, Op.AND, format, STORAGE_MASK))
    channels = builder.keep(_with(builder, Op.AND, _with(builder, Op.SHR, format, CHANNELS_SHIFT), CHANNELS_MASK))
    for storage in STORAGES[type]:
        with builder.when(_with(builder, Op.EQ, stored, storage)):
            for layout in _layouts(storage):
                with builder.when(_with(builder, Op.EQ, channels, len(layout.fields))):
                    yield layout


def _decode(builder: Builder, layout: _Layout, field: _Field, word: Expr, type: Scalar) -> Expr:
    """A channel, but for its `scale`."""
    if field.bits >= 32:
        return word
    word, above = builder.convert(word, U32), 32 - field.shift - field.bits
    if layout.storage in _SIGNED:
        value = _with(builder, Op.SHR, builder.bitcast(_with(builder, Op.SHL, word, above), I32), 32 - field.bits)
        if type is not F32:
            return value
        return _with(
            builder, Op.MAX, _with(builder, Op.MUL, builder.convert(value, F32), 1 / layout.highest(field)), -1
        )
    value = _with(builder, Op.AND, _with(builder, Op.SHR, word, field.shift), field.mask)
    if type is not F32:
        return value
    if layout.is_srgb(field):
        return srgb.decoded(builder, value)
    if layout.storage is ChannelType.SRGB8:
        return _with(builder, Op.MUL, builder.convert(builder.bitcast(value, I32), F32), 1 / field.mask)
    if layout.storage in _SMALL_FLOATS:
        half = builder.convert(_with(builder, Op.SHL, value, field.lost_bits), U16)
        return builder.convert(builder.bitcast(half, F16), F32)
    if above:  # the scale does the shift, unless the sign bit is in the way
        value = _with(builder, Op.AND, word, field.mask << field.shift)
    return builder.convert(builder.bitcast(value, I32), F32)


def _encode(builder: Builder, layout: _Layout, field: _Field, value: Expr) -> Expr:
    """A uint32 with the channel in its place."""
    highest, signed = layout.highest(field), layout.storage in _SIGNED
    if layout.storage in _SMALL_FLOATS:
        value = _unsigned(builder, value) if field.lost_bits else value
        value = builder.convert(builder.bitcast(builder.convert(value, F16), U16), U32)
        value = _with(builder, Op.SHR, value, field.lost_bits)
    elif value.type is F32:
        if signed:  # NaN is stored as zero, which the lower bound sees to where that is zero
            value = builder.apply(Op.SELECT, builder.apply(Op.EQ, value, value), value, const(F32, 0))
        value = _with(builder, Op.MIN, _with(builder, Op.MAX, value, -1 if signed else 0), 1)
        value = srgb.encoded(builder, value) if layout.is_srgb(field) else value
        value = builder.apply(Op.FMA, value, const(F32, highest), const(F32, _ROUNDER))
    else:
        value = _with(builder, Op.MIN, _with(builder, Op.MAX, value, -highest - 1) if signed else value, highest)
    return _with(builder, Op.SHL, _with(builder, Op.AND, builder.bitcast(value, U32), field.mask), field.shift)


def _unsigned(builder: Builder, value: Expr) -> Expr:
    """For a small float with no sign. It keeps NaN and infinity, and a finite value stays finite."""
    clamped = _with(builder, Op.MIN, _with(builder, Op.MAX, value, 0), _LARGEST_HALF)
    beyond = builder.apply(Op.SELECT, builder.apply(Op.EQ, value, value), value, const(F32, math.nan))
    return builder.apply(Op.SELECT, _with(builder, Op.LT, value, math.inf), clamped, beyond)


def _pack(builder: Builder, layout: _Layout, texel: Sequence[Expr]) -> tuple[Expr, ...]:
    if layout.fields[0].bits >= 32:
        return tuple(texel[: len(layout.fields)])
    parts: list[list[Expr]] = [[] for _ in range(layout.words)]
    for field, value in zip(layout.fields, texel, strict=False):
        parts[field.word].append(_encode(builder, layout, field, value))
    return tuple(builder.convert(reduce(lambda a, b: builder.apply(Op.OR, a, b), part), layout.word) for part in parts)


def _place() -> tuple[Var, Var, Var]:
    return Var(U32, "texels"), Var(U32, "format"), Var(I32, "index")


@cache
def reader(type: Scalar) -> Function:
    """(region, format word, index) -> four channels. Those that the format lacks are filled from (0, 0, 0, 1)."""
    region, format, index = parameters = _place()
    builder = Builder(fuse=False)
    filling = [const(type, value) for value in (0, 0, 0, 1)]
    for layout in _each_layout(builder, type, format):
        words = builder.load(layout.word, layout.address(region, index), layout.words)
        channels = [_decode(builder, layout, field, words[field.word], type) for field in layout.fields]
        if type is F32 and layout.storage in _UNSIGNED_NORMALISED:
            with builder.when(_with(builder, Op.EQ, _with(builder, Op.AND, format, UNSCALED), 0)):
                pairs = zip(channels, layout.fields, strict=True)
                scaled = [_with(builder, Op.MUL, channel, layout.scale(field)) for channel, field in pairs]
                builder.emit(Return((*scaled, *filling[len(channels) :])))
        builder.emit(Return((*channels, *filling[len(channels) :])))
    return Function("_readTexel", parameters, (type,) * 4, builder.body)


@cache
def scales() -> Function:
    """(format word) -> what to multiply each channel by that was read `UNSCALED`."""
    format, builder = Var(U32, "format"), Builder()
    for layout in _each_layout(builder, F32, format):
        factors = [*map(layout.scale, layout.fields), 1, 1, 1]
        builder.emit(Return(tuple(const(F32, factor) for factor in factors[:4])))
    return Function("_texScales", (format,), (F32,) * 4, builder.body)


@cache
def writer(type: Scalar) -> Function:
    """(region, format word, index, four channels). Values are clamped to the format's range, and rounded to nearest."""
    region, format, index = _place()
    texel = [Var(type, f"texel.{channel}") for channel in "rgba"]
    builder = Builder(fuse=False)
    for layout in _each_layout(builder, type, format):
        builder.emit(Store(layout.address(region, index), _pack(builder, layout, texel)))
        builder.emit(Return())
    return Function("_writeTexel", (region, format, index, *texel), (), builder.body)
