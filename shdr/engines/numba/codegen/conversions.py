"""Conversions between scalar types."""

from __future__ import annotations

from shdr.engines.numba.codegen.arithmetic import apply
from shdr.engines.numba.codegen.assembly import llvm_type
from shdr.engines.numba.codegen.registers import Held, Registers
from shdr.ir.ops import Op
from shdr.ir.types import BOOL, F16, F32, I32, U16, U32, Number, Scalar


def _cast(r: Registers, instruction: str, value: Held, type: Scalar) -> Held:
    return r.each(type, lambda part: r.out.cast(instruction, part, part.with_element(llvm_type(type))), value)


def bitcast(r: Registers, value: Held, type: Scalar) -> Held:
    return _cast(r, "bitcast", value, type)


def truncate(r: Registers, value: Held, type: Scalar) -> Held:
    """A float as an integer; some integer, if it does not fit."""
    converted = _cast(r, "fptosi" if type.is_signed else "fptoui", value, type)
    return r.each(type, lambda part: r.out.get(part.type, f"freeze {part}"), converted)


def _saturate(r: Registers, value: Held, type: Scalar) -> Held:
    clamped = apply(r, Op.MAX, value, r.literal(value.type, float(type.lowest)))  # also takes a NaN there
    if type.bits < 32:
        clamped = apply(r, Op.MIN, clamped, r.literal(value.type, float(type.highest)))
        result = _cast(r, "trunc", truncate(r, clamped, I32), type)
    else:
        fits = apply(r, Op.LT, clamped, r.literal(value.type, float(type.highest + 1)))
        result = apply(r, Op.SELECT, fits, truncate(r, clamped, type), r.literal(type, type.highest))
    if not type.is_signed:
        return result
    return apply(r, Op.SELECT, apply(r, Op.EQ, value, value), result, r.literal(type, 0))


def _with(r: Registers, op: Op, value: Held, number: Number) -> Held:
    return apply(r, op, value, r.literal(value.type, number))


def _widen_half(r: Registers, half: Held) -> Held:
    out = r.out
    if r.target.is_modern:
        return _cast(
            r, "fpext", r.each(F16, lambda part: out.cast("bitcast", part, part.with_element("half")), half), F32
        )
    bits = _cast(r, "zext", half, U32)
    magnitude = _with(r, Op.SHL, _with(r, Op.AND, bits, 0x7FFF), 13)
    finite = bitcast(r, _with(r, Op.MUL, bitcast(r, magnitude, F32), 2.0**112), U32)  # moves the exponent's bias
    is_finite = _with(r, Op.LT, magnitude, 0x7C00 << 13)
    unsigned = apply(r, Op.SELECT, is_finite, finite, _with(r, Op.OR, magnitude, 0x7F800000))
    return bitcast(r, apply(r, Op.OR, unsigned, _with(r, Op.SHL, _with(r, Op.AND, bits, 0x8000), 16)), F32)


def _narrow_to_half(r: Registers, value: Held) -> Held:
    out = r.out
    if r.target.is_modern:
        return bitcast(r, r.each(F16, lambda part: out.cast("fptrunc", part, part.with_element("half")), value), F16)
    bits = bitcast(r, value, U32)
    magnitude = _with(r, Op.AND, bits, 0x7FFFFFFF)
    # Adding 0.5 leaves a subnormal half in the low bits, rounded.
    tiny = _with(r, Op.SUB, bitcast(r, _with(r, Op.ADD, bitcast(r, magnitude, F32), 0.5), U32), 0x3F000000)
    to_even = _with(r, Op.AND, _with(r, Op.SHR, magnitude, 13), 1)
    normal = _with(r, Op.SHR, apply(r, Op.ADD, _with(r, Op.SUB, magnitude, (112 << 23) - 0xFFF), to_even), 13)
    result = apply(r, Op.SELECT, _with(r, Op.LT, magnitude, 113 << 23), tiny, _with(r, Op.MIN, normal, 0x7C00))
    result = apply(r, Op.SELECT, _with(r, Op.LE, magnitude, 0x7F800000), result, r.literal(U32, 0x7E00))
    signed = apply(r, Op.OR, result, _with(r, Op.AND, _with(r, Op.SHR, bits, 16), 0x8000))
    return _cast(r, "trunc", signed, U16)._replace(type=F16)


def convert(r: Registers, value: Held, type: Scalar) -> Held:
    source = value.type
    if source is type:
        return value
    if type is BOOL:
        return _with(r, Op.NE, value, 0)
    if source is BOOL:
        return apply(r, Op.SELECT, value, r.literal(type, 1), r.literal(type, 0))
    if F16 in (source, type):
        return _widen_half(r, value) if source is F16 else _narrow_to_half(r, value)
    if source.is_float and type.is_float:
        return _cast(r, "fpext" if type.bits > source.bits else "fptrunc", value, type)
    if source.is_float:
        return _saturate(r, value, type)
    if type.is_float:
        return _cast(r, "sitofp" if source.is_signed else "uitofp", value, type)
    return _cast(r, "trunc" if type.bits < source.bits else "sext" if source.is_signed else "zext", value, type)
