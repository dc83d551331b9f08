"""What each primitive computes, exactly, on Python numbers.

A float of any width is the Python float of the same value. A narrow NaN keeps its sign and payload in the top bits
of the double's, so that data which only travels through a float comes out unchanged.
"""

from __future__ import annotations

import functools
import math
import operator
import struct
from collections.abc import Callable
from typing import Any

from shdr.ir.ops import Op
from shdr.ir.types import BOOL, F16, F32, F64, UNSIGNED, Number, Scalar

Operation = Callable[..., Any]

_FLOAT_LAYOUTS = {F16: struct.Struct("<e"), F32: struct.Struct("<f"), F64: struct.Struct("<d")}
_FRACTION_BITS = {F16: 10, F32: 23, F64: 52}
_pack_half, _unpack_half = _FLOAT_LAYOUTS[F16].pack, _FLOAT_LAYOUTS[F16].unpack
_pack_single, _unpack_single = _FLOAT_LAYOUTS[F32].pack, _FLOAT_LAYOUTS[F32].unpack


def normalise(type: Scalar, value: Number) -> Number:
    """The value that `type` holds for any Python number: wrapped, rounded or saturated as CONVERT does."""
    if isinstance(value, float):
        return float(value) if type.is_float and value != value else _conversion(type, F64)(float(value))
    return _conversion(type, UNSIGNED[64])(int(value))


@functools.cache
def operation(op: Op, type: Scalar, operand: Scalar) -> Operation:
    """The function for `op`, given the types of its result and of its first operand."""
    if op in _TYPELESS:
        return _TYPELESS[op]
    if op is Op.CONVERT:
        return _conversion(type, operand)
    if op is Op.BITCAST:
        return lambda value: from_bits(type, to_bits(operand, value))
    if type is BOOL:
        return _LOGICAL[op]
    return _float_operation(op, type) if type.is_float else _integer_operation(op, type)


@functools.cache
def fitting(type: Scalar) -> Operation:
    """The function that wraps an int to an integer type, or rounds a float to a float type."""
    if type.is_float:
        return {F16: _to_half, F32: _to_single, F64: float}[type]
    lowest, highest, mask = type.lowest, type.highest, (1 << type.bits) - 1
    if not type.is_signed:
        return lambda value: value & mask
    return lambda value: value if lowest <= value <= highest else ((value - lowest) & mask) + lowest


def to_bits(type: Scalar, value: Any) -> int:
    """A value's representation, as an unsigned integer."""
    if not type.is_float:
        return value & ((1 << type.bits) - 1)
    if type is F64 or value == value:
        return int.from_bytes(_FLOAT_LAYOUTS[type].pack(value), "little")
    wide, width = to_bits(F64, value), _FRACTION_BITS[type]
    payload = (wide >> 52 - width) & ((1 << width) - 1)
    return (wide >> 63 << type.bits - 1) | to_bits(type, math.inf) | (payload or 1 << width - 1)


def from_bits(type: Scalar, bits: int) -> Any:
    """The value that an unsigned integer represents."""
    if not type.is_float:
        return type.wrap(bits)
    (value,) = _FLOAT_LAYOUTS[type].unpack(bits.to_bytes(type.size, "little"))
    if type is F64 or value == value:
        return value
    width = _FRACTION_BITS[type]
    payload = bits & ((1 << width) - 1)
    return from_bits(F64, (bits >> type.bits - 1 << 63) | (0x7FF << 52) | (payload << 52 - width))


def _to_single(value: float) -> float:
    try:
        return _unpack_single(_pack_single(value))[0]
    except OverflowError:
        return math.copysign(math.inf, value)


def _to_half(value: float) -> float:
    try:
        return _unpack_half(_pack_half(_to_single(value)))[0]
    except OverflowError:
        return math.copysign(math.inf, value)


def _ratio(numerator: int, denominator: int) -> float:
    try:
        return numerator / denominator  # Python rounds this once
    except OverflowError:
        return math.inf if numerator > 0 else -math.inf


def _sticky_double(value: int) -> float:
    """A double near `value` that rounds to float32 as `value` does: the bits dropped leave the last one set."""
    excess = value.bit_length() - 53
    if excess > 0 and value & ((1 << excess) - 1):
        value = (value >> excess | 1) << excess
    return _ratio(value, 1)


@functools.cache
def _conversion(type: Scalar, source: Scalar) -> Operation:
    if type is BOOL:
        return bool
    fit = fitting(type)
    if type.is_float and not source.is_float:
        return (lambda value: _ratio(value, 1)) if type is F64 else (lambda value: fit(_sticky_double(value)))
    if type.is_integer and source.is_float:
        lowest, highest = type.lowest, type.highest
        return lambda value: int(value) if lowest < value < highest else _extreme(type, value)
    return int if source is BOOL else fit


def _extreme(type: Scalar, value: float) -> int:
    if value != value:
        return 0
    return type.highest if value > 0 else type.lowest


def _fma_single(a: float, b: float, c: float) -> float:
    product = a * b  # exact
    total = product + c
    # Rounding twice errs only where the first lands midway between two float32s, on a number of 25 bits at most.
    split = total * 268435457.0
    if split - (split - total) == total and (error := math.fsum((product, c, -total))):
        total = math.nextafter(total, math.copysign(math.inf, error))
    return _to_single(total)


def _fma_double(a: float, b: float, c: float) -> float:
    if not (a and b and math.isfinite(a) and math.isfinite(b)):
        return a * b + c
    if not math.isfinite(c):
        return c
    (an, ad), (bn, bd), (cn, cd) = a.as_integer_ratio(), b.as_integer_ratio(), c.as_integer_ratio()
    return _ratio(an * bn * cd + cn * ad * bd, ad * bd * cd)


def _divide_floats(a: float, b: float) -> float:
    return a / b if b else a * math.copysign(math.inf, b)


def _to_whole(rounding: Operation) -> Operation:
    return lambda value: math.copysign(rounding(value), value) if math.isfinite(value) else value


def _divide_integers(a: int, b: int) -> int:
    if not b:
        return a
    return a // b if (a < 0) == (b < 0) else -(-a // b)


_TYPELESS: dict[Op, Operation] = {
    Op.EQ: operator.eq,
    Op.NE: operator.ne,
    Op.LT: operator.lt,
    Op.LE: operator.le,
    Op.SELECT: lambda condition, a, b: a if condition else b,
    Op.MIN: lambda a, b: a if a < b or b != b else b,
    Op.MAX: lambda a, b: a if a > b or b != b else b,
}
_LOGICAL: dict[Op, Operation] = {
    Op.AND: operator.and_,
    Op.OR: operator.or_,
    Op.XOR: operator.xor,
    Op.NOT: operator.not_,
}
_EXACT_ON_FLOATS: dict[Op, Operation] = {
    Op.NEG: operator.neg,
    Op.ABS: abs,
    Op.FLOOR: _to_whole(math.floor),
    Op.CEIL: _to_whole(math.ceil),
    Op.TRUNC: _to_whole(math.trunc),
    Op.ROUND_EVEN: _to_whole(round),
}
_FMAS: dict[Scalar, Operation] = {
    F16: lambda a, b, c: _to_half(_fma_single(a, b, c)),
    F32: _fma_single,
    F64: _fma_double,
}


def _float_operation(op: Op, type: Scalar) -> Operation:
    """A double has over twice a float32's bits, so for these operations rounding twice is rounding once."""
    fit = fitting(type)
    table: dict[Op, Operation] = {
        **_EXACT_ON_FLOATS,
        Op.ADD: lambda a, b: fit(a + b),
        Op.SUB: lambda a, b: fit(a - b),
        Op.MUL: lambda a, b: fit(a * b),
        Op.DIV: lambda a, b: fit(_divide_floats(a, b)),
        Op.SQRT: lambda a: fit(math.sqrt(a)) if a >= 0 else math.nan,
        Op.FMA: _FMAS[type],
    }
    return table[op]


def _integer_operation(op: Op, type: Scalar) -> Operation:
    fit, bits, mask = fitting(type), type.bits, (1 << type.bits) - 1
    table: dict[Op, Operation] = {
        Op.ADD: lambda a, b: fit(a + b),
        Op.SUB: lambda a, b: fit(a - b),
        Op.MUL: lambda a, b: fit(a * b),
        Op.DIV: lambda a, b: fit(_divide_integers(a, b)),
        Op.REM: lambda a, b: a - _divide_integers(a, b) * b if b else 0,
        Op.NEG: lambda a: fit(-a),
        Op.ABS: lambda a: fit(abs(a)),
        Op.MUL_HIGH: lambda a, b: a * b >> bits,
        Op.SHL: lambda a, b: fit(a << b % bits),
        Op.SHR: lambda a, b: a >> b % bits,
        Op.COUNT_ONES: lambda a: (a & mask).bit_count(),
        Op.LEADING_ZEROS: lambda a: bits - (a & mask).bit_length(),
        Op.TRAILING_ZEROS: lambda a: (a & -a).bit_length() - 1 if a else bits,
        Op.REVERSE_BITS: lambda a: fit(int(f"{a & mask:0{bits}b}"[::-1], 2)),
        Op.AND: operator.and_,
        Op.OR: operator.or_,
        Op.XOR: operator.xor,
        Op.NOT: lambda a: fit(~a),
    }
    return table[op]
