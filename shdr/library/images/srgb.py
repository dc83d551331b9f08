"""IR for sRGB's transfer function, in both directions."""

from __future__ import annotations

import struct

from shdr.ir.builder import Builder, const
from shdr.ir.nodes import Address, Expr, Memory, Space, Subscript
from shdr.ir.ops import Op
from shdr.ir.types import F32

TOE, SLOPE = 0.0031308, 12.92  # up to this linear value, the curve is a line of this slope

# 1.055 * x ** (1 / 2.4) - 0.055 from the toe to 1, as a polynomial in the fourth root of x, highest power first.
# It interpolates at Chebyshev's points, and is within 0.0006 of an 8-bit step.
_CURVE = (0.0617343075, -0.294247637, 0.621002284, -0.825280017, 1.35457265, 0.141958263, -0.0597390114)


def _linear(encoded: float) -> float:
    return encoded / SLOPE if encoded <= TOE * SLOPE else ((encoded + 0.055) / 1.055) ** 2.4


LINEAR_VALUES = tuple(_linear(byte / 255) for byte in range(256))
_TABLE = Memory("<sRGB>", Space.CONSTANT, 256 * F32.size, struct.pack("=256f", *LINEAR_VALUES))


def decoded(builder: Builder, byte: Expr) -> Expr:
    return builder.load(F32, Address(_TABLE, 0, (Subscript(byte, F32.size),)))[0]


def encoded(builder: Builder, linear: Expr) -> Expr:
    """Both values lie from 0 to 1."""
    linear = builder.share(linear)
    root = builder.share(builder.apply(Op.SQRT, builder.apply(Op.SQRT, linear)))
    curve: Expr = const(F32, _CURVE[0])
    for coefficient in _CURVE[1:]:
        curve = builder.apply(Op.FMA, curve, root, const(F32, coefficient))
    in_toe = builder.apply(Op.LE, linear, const(F32, TOE))
    return builder.apply(Op.SELECT, in_toe, builder.apply(Op.MUL, linear, const(F32, SLOPE)), curve)
