"""Implicit conversions, casts and truth."""

from __future__ import annotations

from dataclasses import replace

from shdr.front.opencl.errors import error_at
from shdr.front.opencl.evaluating.values import address_of, located
from shdr.front.opencl.types import BOOLEAN, SAMPLER, Numeric, Pointer, is_integer, is_vector
from shdr.ir import images
from shdr.ir.builder import Builder, const
from shdr.ir.nodes import Apply, Const, Expr
from shdr.ir.ops import Op
from shdr.ir.types import BOOL, SIGNED, U32, Scalar
from shdr.lower import pointers
from shdr.lower.conversions import convert_nearest
from shdr.lower.types import VOID, Type
from shdr.lower.values import NOTHING, Value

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
        return replace(value, type=type)
    if isinstance(type, Pointer) and is_null_constant(value):
        return located(b, type, pointers.NULL)
    if type is BOOLEAN and isinstance(source, Pointer):
        return Value(type, (truth(b, value),))
    if type is SAMPLER and is_integer(source):
        return Value(type, (_sampler_state(b, b.share(b.convert(value.scalar, U32))),))
    raise error_at(b, f"cannot convert '{source}' to '{type}'", _remedy(source, type))


def _remedy(source: Type, type: Type) -> str | None:
    if isinstance(source, Numeric) and isinstance(type, Numeric) and source.count == type.count:
        return f"use convert_{type}()"
    return "add a cast" if isinstance(source, Pointer) and is_integer(type) else None


def _check_spaces(b: Builder, value: Value, source: Pointer, type: Pointer) -> None:
    spaces = {source.target.space, type.target.space}
    if len(spaces) > 1 and "" not in spaces and not pointers.is_literal_null(address_of(value)):
        raise error_at(b, f"cannot convert '{source}' to '{type}'", "they point into different address spaces")


def cast(b: Builder, value: Value, type: Type) -> Value:
    source = value.type
    if type is VOID:
        return NOTHING
    if isinstance(type, Pointer) and is_integer(source):
        return located(b, type, pointers.unpack(b, value.scalar))
    if isinstance(source, Pointer) and isinstance(type, Numeric) and is_integer(type) and type is not BOOLEAN:
        return Value(type, (b.convert(pointers.pack(b, address_of(value)), type.scalar),))
    if source is BOOLEAN and isinstance(type, Numeric) and is_vector(type):
        return from_truths(b, type, [b.share(value.scalar)] * type.count)
    return convert(b, value, type)


def is_null_constant(value: Value) -> bool:
    return is_integer(value.type) and isinstance(value.scalar, Const) and value.scalar.value == 0


def convert_scalar(b: Builder, x: Expr, type: Scalar) -> Expr:
    return nonzero(b, x) if type is BOOL else convert_nearest(b, x, type)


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
        return b.apply(Op.NOT, pointers.is_null(b, address_of(value)))
    if not isinstance(value.type, Numeric) or value.type.count > 1:
        hint = "use any() or all()" if is_vector(value.type) else None
        raise error_at(b, f"a condition must be a scalar or a pointer, not '{value.type}'", hint)
    return nonzero(b, value.scalar)
