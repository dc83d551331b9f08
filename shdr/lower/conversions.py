"""Conversions between numbers that round in a stated way."""

from __future__ import annotations

import math

import numpy as np

from shdr.ir.builder import Builder, const
from shdr.ir.nodes import Const, Expr
from shdr.ir.ops import Op
from shdr.ir.types import BOOL, F16, F32, F64, SIGNED, U16, U32, Scalar
from shdr.lower.types import BFloat, Type

_BFLOAT_NAN = 0x7FC0
_TO_WHOLE = {"rte": Op.ROUND_EVEN, "rtp": Op.CEIL, "rtn": Op.FLOOR}


def convert_nearest(b: Builder, x: Expr, type: Scalar) -> Expr:
    """Unlike the IR's own conversion, this rounds a double to a half only once."""
    return b.convert(_to_odd_single(b, x) if x.type is F64 and type is F16 else x, type)


def convert_component(b: Builder, x: Expr, source: Type, target: Type) -> Expr:
    """Between two scalar types, either of which may be bfloat16."""
    if source == target:
        return x
    if isinstance(source, BFloat):
        x = b.bitcast(b.apply(Op.SHL, b.convert(x, U32), Const(U32, 16)), F32)
    return _to_bfloat(b, x) if isinstance(target, BFloat) else b.convert(x, target.scalars[0])


def _to_bfloat(b: Builder, x: Expr) -> Expr:
    """The bits of the nearest bfloat16; of two as near, the even one."""
    x = b.share(b.convert(x, F32) if x.type is F32 or x.type.bits <= 16 else _to_odd_single(b, x))
    bits = b.share(b.bitcast(x, U32))
    upper = b.share(b.apply(Op.SHR, bits, Const(U32, 16)))
    half = b.apply(Op.ADD, b.apply(Op.AND, upper, Const(U32, 1)), Const(U32, 0x7FFF))
    rounded = b.apply(Op.SHR, b.apply(Op.ADD, bits, half), Const(U32, 16))
    return b.convert(b.apply(Op.SELECT, b.apply(Op.NE, x, x), Const(U32, _BFLOAT_NAN), rounded), U16)


def _to_odd_single(b: Builder, x: Expr) -> Expr:
    """A float32 whose last bit is set if it is inexact, so that rounding it to a narrower float rounds only once."""
    x = b.share(x)
    single = b.share(convert_rounding(b, x, F32, "rtz"))
    inexact = b.convert(b.apply(Op.NE, b.convert(single, x.type), x), U32)
    return b.bitcast(b.apply(Op.OR, b.bitcast(single, U32), inexact), F32)


def _without_overflow(b: Builder, x: Expr, type: Scalar, mode: str) -> Expr:
    """Clamps a finite `x` that rounds to the end of the type's range, so the checker sees no infinity on the way."""
    largest = float(np.finfo(type.value).max)
    for bound, overflowing in (largest, "rtp"), (-largest, "rtn"):
        if mode != overflowing:
            low, high = (const(x.type, each) for each in sorted((bound, bound * math.inf)))
            is_beyond = b.apply(Op.AND, b.apply(Op.LT, low, x), b.apply(Op.LT, x, high))
            x = b.share(b.apply(Op.SELECT, is_beyond, const(x.type, bound), x))
    return x


def convert_rounding(b: Builder, x: Expr, type: Scalar, mode: str) -> Expr:
    """Converts with a rounding mode: rte, rtz, rtp, rtn, or none for the default."""
    if not type.is_float:
        return b.convert(b.apply(_TO_WHOLE[mode], x) if x.type.is_float and mode in _TO_WHOLE else x, type)
    if mode in ("", "rte") or x.type.bits < type.bits or x.type is type:
        return convert_nearest(b, x, type)
    # The nearest float is one of the two around x. Where it is the wrong one, its bits step to the other.
    x = b.share(_without_overflow(b, b.share(x), type, mode) if x.type.is_float else x)
    nearest = b.share(b.convert(x, type))
    back = b.share(b.convert(nearest, x.type))
    above, below = b.apply(Op.LT, x, back), b.apply(Op.LT, back, x)
    if x.type.is_integer:  # converting back saturated
        above = b.apply(Op.OR, above, b.apply(Op.LE, const(type, x.type.highest + 1), nearest))
        below = b.apply(Op.OR, below, b.apply(Op.EQ, nearest, Const(type, -math.inf)))
    integer = SIGNED[type.bits]
    bits = b.share(b.bitcast(nearest, integer))
    negative = b.share(b.apply(Op.LT, bits, Const(integer, 0)))
    wrong = {"rtn": above, "rtp": below}.get(mode) or b.apply(Op.SELECT, negative, below, above)
    grows = {"rtn": negative, "rtp": b.apply(Op.NOT, negative)}.get(mode, Const(BOOL, False))
    stepped = b.apply(Op.ADD, bits, b.apply(Op.SELECT, grows, Const(integer, 1), Const(integer, -1)))
    return b.bitcast(b.apply(Op.SELECT, wrong, stepped, bits), type)
