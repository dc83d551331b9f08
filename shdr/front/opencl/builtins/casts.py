"""`convert_*` and `as_*`."""

from __future__ import annotations

from collections.abc import Callable

from shdr.front.opencl.builtins import support
from shdr.front.opencl.context import Context
from shdr.front.opencl.errors import error_at
from shdr.front.opencl.evaluating.conversions import cast
from shdr.front.opencl.evaluating.values import number, numeric_type
from shdr.front.opencl.predefined import TYPES
from shdr.front.opencl.types import SCALAR_NAMES, ULONG, Numeric, Pointer
from shdr.ir.builder import Builder, const
from shdr.ir.nodes import Const, Expr
from shdr.ir.ops import Op
from shdr.ir.types import BOOL, I32, Scalar
from shdr.lower.conversions import convert_rounding
from shdr.lower.operators import reinterpret
from shdr.lower.values import Value

WIDTH = "2|3|4|8|16"
ROUNDING = "(?:_(?P<mode>rt[ezpn]))?"
_TYPE = f"(?:{'|'.join(SCALAR_NAMES.values())})(?:{WIDTH})?"


def _named(name: str) -> Numeric:
    type = TYPES[name]
    assert isinstance(type, Numeric)
    return type


def _convert(cx: Context, name: str, args: list[Value], *, to: str, saturate: str, mode: str) -> Value:
    support.expect(cx, name, args, 1)
    source, type = numeric_type(cx, args[0], f"'{name}'"), _named(to)
    if source.count not in (1, type.count):
        raise support.mismatch(cx, name, args, f"use convert_{source.of(type.scalar)}()")
    if saturate and type.scalar.is_float:
        raise error_at(cx, "only conversions to integers saturate")
    parts = [cx.convert(part, I32) if part.type is BOOL else part for part in args[0].parts]
    if saturate and source.scalar.is_integer:  # floats always saturate
        parts = [_clamped(cx, part, type.scalar) for part in parts]
    return cast(cx, number(*(convert_rounding(cx, part, type.scalar, mode) for part in parts)), type)


def _clamped(b: Builder, x: Expr, type: Scalar) -> Expr:
    if x.type.lowest < type.lowest:
        x = b.apply(Op.MAX, x, Const(x.type, type.lowest))
    return b.apply(Op.MIN, x, Const(x.type, type.highest)) if x.type.highest > type.highest else x


def _as_type(cx: Context, name: str, args: list[Value], *, to: str) -> Value:
    support.expect(cx, name, args, 1)
    return reinterpreted(cx, name, args[0], _named(to))


def reinterpreted(cx: Context, name: str, value: Value, type: Numeric) -> Value:
    value = cast(cx, value, ULONG) if isinstance(value.type, Pointer) else value
    source = numeric_type(cx, value, f"'{name}'")
    if source.size != type.size or source.scalar is BOOL:
        raise error_at(cx, f"'{name}' needs a value of {type.size} bytes, and '{source}' has {source.size}")
    padding = [const(source.scalar, 0)] * (source.count == 3)
    return number(*reinterpret(cx, [*value.parts, *padding], type.scalar)[: type.count])


def examples() -> list[str]:
    types = [name for name, type in TYPES.items() if name == str(type) and isinstance(type, Numeric)]
    return [form.format(name) for name in types for form in ("as_{}", "convert_{}", "convert_{}_sat")]


PATTERNS: dict[str, Callable[..., Value]] = {
    f"convert_(?P<to>{_TYPE})(?P<saturate>_sat)?{ROUNDING}": _convert,
    f"as_(?P<to>{_TYPE}|size_t|ptrdiff_t|u?intptr_t)": _as_type,
}
