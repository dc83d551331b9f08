"""Implicit conversions, casts and truth."""

from __future__ import annotations

import math

from shdr.front.opencl.faults import fault
from shdr.front.opencl.types import BOOLEAN, SAMPLER, VOID, Numeric, Pointer, Type, is_integer, is_vector
from shdr.front.opencl.values import NOTHING, Value
from shdr.ir import images
from shdr.ir.builder import Builder, const
from shdr.ir.nodes import Apply, Const, Expr
from shdr.ir.ops import Op
from shdr.ir.types import BOOL, F16, F32, F64, SIGNED, U32, Scalar
from shdr.lower import pointers

_TO_WHOLE = {"rte": Op.ROUND_EVEN, "rtp": Op.CEIL, "rtn": Op.FLOOR}
_WRAPS = {4: images.Wrap.BORDER, 6: images.Wrap.REPEAT, 8: images.Wrap.MIRROR}  # by CLK_ADDRESS_*


def convert(b: Builder, value: Value, type: Type) -> Value:
    """Converts as assignment does."""
    source = value.type
    if source is type and type is not VOID:
        return value
    if isinstance(type, Numeric) and isinstance(source, Numeric) and source.count == 1:
        scalar = convert_scalar(b, value.scalar, type.scalar)
        return Value(type, (scalar,) if type.count == 1 else (b.share(scalar),) * type.count)
    if isinstance(type, Pointer) and isinstance(source, Pointer):
        _check_spaces(b, value, source, type)
        return Value(type, address=value.address)
    if isinstance(type, Pointer) and is_null_constant(value):
        return Value(type)
    if type is BOOLEAN and isinstance(source, Pointer):
        return Value(type, (truth(b, value),))
    if type is SAMPLER and is_integer(source):
        return Value(type, (_sampler_state(b, b.share(b.convert(value.scalar, U32))),))
    raise fault(b, f"cannot convert '{source}' to '{type}'", _remedy(source, type))


def _remedy(source: Type, type: Type) -> str | None:
    if isinstance(source, Numeric) and isinstance(type, Numeric) and source.count == type.count:
        return f"use convert_{type}()"
    return "add a cast" if isinstance(source, Pointer) and is_integer(type) else None


def _check_spaces(b: Builder, value: Value, source: Pointer, type: Pointer) -> None:
    spaces = {source.target.space, type.target.space}
    if len(spaces) > 1 and "" not in spaces and not pointers.is_literal_null(value.address):
        raise fault(b, f"cannot convert '{source}' to '{type}'", "they point into different address spaces")


def cast(b: Builder, value: Value, type: Type) -> Value:
    source = value.type
    if type is VOID:
        return NOTHING
    if isinstance(type, Pointer) and is_integer(source):
        return Value(type, address=pointers.unpack(b, value.scalar))
    if isinstance(source, Pointer) and isinstance(type, Numeric) and is_integer(type) and type is not BOOLEAN:
        return Value(type, (b.convert(pointers.pack(b, value.address), type.scalar),))
    if source is BOOLEAN and isinstance(type, Numeric) and is_vector(type):
        return from_truths(b, type, [b.share(value.scalar)] * type.count)
    return convert(b, value, type)


def is_null_constant(value: Value) -> bool:
    return is_integer(value.type) and isinstance(value.scalar, Const) and value.scalar.value == 0


def convert_scalar(b: Builder, x: Expr, type: Scalar) -> Expr:
    if type is BOOL:
        return nonzero(b, x)
    if x.type is F64 and type is F16:
        # The IR goes through float32. Setting the last bit of an inexact float32 keeps that from rounding twice.
        x = b.share(x)
        single = b.share(convert_rounding(b, x, F32, "rtz"))
        inexact = b.convert(b.apply(Op.NE, b.convert(single, F64), x), U32)
        x = b.bitcast(b.apply(Op.OR, b.bitcast(single, U32), inexact), F32)
    return b.convert(x, type)


def convert_rounding(b: Builder, x: Expr, type: Scalar, mode: str) -> Expr:
    """Converts with a rounding mode: rte, rtz, rtp, rtn, or none for the default."""
    if not type.is_float:
        return b.convert(b.apply(_TO_WHOLE[mode], x) if x.type.is_float and mode in _TO_WHOLE else x, type)
    if mode in ("", "rte") or x.type.bits < type.bits or x.type is type:
        return convert_scalar(b, x, type)
    # The nearest float is one of the two around x. Where it is the wrong one, its bits step to the other.
    x = b.share(x)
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


def _sampler_state(b: Builder, flags: Expr) -> Expr:
    """The state word for some CLK_* flags."""

    def where(mask: int, wanted: int, state: int) -> Expr:
        matches = b.apply(Op.EQ, b.apply(Op.AND, flags, Const(U32, mask)), Const(U32, wanted))
        return b.apply(Op.SELECT, matches, Const(U32, int(state)), Const(U32, 0))

    state = b.apply(Op.OR, where(0x1, 0, images.UNNORMALISED), where(0x20, 0x20, images.LINEAR))
    for address_mode, wrap in _WRAPS.items():
        state = b.apply(Op.OR, state, where(0xE, address_mode, wrap))
    return state


def _underlying_truth(x: Expr) -> Expr | None:
    """The bool that `from_truths` made this number of."""
    if not isinstance(x, Apply) or x.args[0].type is not BOOL:
        return None
    arms = [arm.value if isinstance(arm, Const) else None for arm in x.args[1:]]
    return x.args[0] if x.op is Op.CONVERT or (x.op is Op.SELECT and arms == [-1, 0]) else None


def nonzero(b: Builder, x: Expr) -> Expr:
    return x if x.type is BOOL else _underlying_truth(x) or b.apply(Op.NE, x, const(x.type, 0))


def top_bit(b: Builder, x: Expr) -> Expr:
    """Whether a component of a mask is on."""
    if isinstance(x, Apply) and x.op is Op.SELECT and (known := _underlying_truth(x)):
        return known
    signed = SIGNED[x.type.bits]
    return b.apply(Op.LT, b.bitcast(x, signed), Const(signed, 0))


def from_truths(b: Builder, type: Numeric, truths: list[Expr]) -> Value:
    """True is 1 in a scalar, and -1 in a vector."""
    if type.count == 1:
        return Value(type, (b.convert(truths[0], type.scalar),))
    on, off = const(type.scalar, -1), const(type.scalar, 0)
    return Value(type, tuple(b.apply(Op.SELECT, each, on, off) for each in truths))


def truth(b: Builder, value: Value) -> Expr:
    """The value as a condition."""
    if isinstance(value.type, Pointer):
        return b.apply(Op.NOT, pointers.is_null(b, value.address))
    if not isinstance(value.type, Numeric) or value.type.count > 1:
        hint = "use any() or all()" if is_vector(value.type) else None
        raise fault(b, f"a condition must be a scalar or a pointer, not '{value.type}'", hint)
    return nonzero(b, value.scalar)
