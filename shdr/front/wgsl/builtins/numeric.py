"""The functions of numbers alone. All can be computed in constant expressions."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from shdr.front.wgsl import typed as t
from shdr.front.wgsl import types
from shdr.front.wgsl.builtins.signatures import Builtin, Site, library, name_of
from shdr.front.wgsl.check import constructors, values
from shdr.front.wgsl.check.values import NoValue, numbers
from shdr.front.wgsl.types import ABSTRACT_INT, FLOATS, NUMBERS, SCALARS, SIGNED
from shdr.ir.builder import Builder, const
from shdr.ir.ops import Op
from shdr.ir.types import BOOL, F16, F32, F64, I32, U32, Scalar
from shdr.lower import builtins, operators
from shdr.lower.types import Numeric
from shdr.lower.values import Value, scalar_value

_INTEGERS = (I32, U32)
_LARGEST_EXPONENT = {F16: 16, F32: 128, F64: 1024}

# On constants these are computed in doubles, where the library has them only for narrower floats.
_ON_DOUBLES: dict[str, Callable[..., float]] = {
    **{name: getattr(math, name) for name in ("sin", "cos", "tan", "asin", "acos", "atan", "atan2")},
    **{name: getattr(math, name) for name in ("sinh", "cosh", "tanh", "asinh", "acosh", "atanh")},
    **{name: getattr(math, name) for name in ("exp", "exp2", "log", "log2", "pow", "ldexp", "degrees", "radians")},
}


@dataclass(frozen=True)
class _Row:
    forms: str  # as `signatures` reads them; several are separated by ";"
    scalars: tuple[Scalar, ...] = FLOATS
    emit: t.Emitter | None = None  # by default, the library's function of the same name
    check: Callable[[Site], None] | None = None  # of the arguments that are known before run time
    fold: t.Emitter | None = None

    def __call__(self, site: Site) -> t.Expr:
        type = site.resolve(self.forms.split(";"), self.scalars)
        if self.check:
            self.check(site)
        fold = partial(_on_doubles, site.name) if site.name in _ON_DOUBLES else self.fold
        emit = self.emit or library(site.name)
        return values.operation(site.unit, site.span, type, emit, site.arguments, site.name, fold)


def _on_doubles(name: str, builder: Builder, *arguments: Value) -> Value:
    results = []
    for row in zip(*map(numbers, arguments), strict=True):
        try:
            results.append(_ON_DOUBLES[name](*row))
        except (ValueError, OverflowError):
            raise NoValue(f"{name}({', '.join(map(str, row))}) has no finite value") from None
    return values.exactly(arguments[0].type, results)


def _primitive(op: Op) -> t.Emitter:
    return lambda builder, *arguments: operators.componentwise(builder, op, *arguments)


def _abs(builder: Builder, x: Value) -> Value:
    return x if x.type.scalars[0] is U32 else operators.componentwise(builder, Op.ABS, x)


def _clamp(builder: Builder, x: Value, low: Value, high: Value) -> Value:
    if x.type.scalars[0].is_float and not (low.is_constant and high.is_constant):
        return builtins.call(builder, "clamp", x, low, high)  # where low > high GPUs differ, and the checker says so
    return operators.componentwise(builder, Op.MIN, operators.componentwise(builder, Op.MAX, x, low), high)


def _saturate(builder: Builder, x: Value) -> Value:
    return _clamp(builder, x, *(scalar_value(const(x.type.scalars[0], end)) for end in (0, 1)))


def _select(builder: Builder, if_false: Value, if_true: Value, condition: Value) -> Value:
    return operators.componentwise(builder, Op.SELECT, condition, if_true, if_false)


def _dot(builder: Builder, x: Value, y: Value) -> Value:
    if x.type.scalars[0].is_float:
        return builtins.call(builder, "dot", x, y)
    return scalar_value(operators.dot(builder, x.parts, y.parts))


def _fold_dot(builder: Builder, x: Value, y: Value) -> Value:
    result = _dot(builder, x, y)
    if x.type.scalars[0] is ABSTRACT_INT:
        return values.exactly(result.type, [sum(a * b for a, b in zip(numbers(x), numbers(y), strict=True))])
    return result


def _found_bit(name: str) -> t.Emitter:
    return lambda builder, x: operators.cast(builder, builtins.call(builder, name, x), x.type.scalars[0])


def _quantize(builder: Builder, x: Value) -> Value:
    return operators.cast(builder, operators.cast(builder, x, F16), F32)


def _known_pairs(site: Site, first: int, second: int) -> tuple[t.Time, Sequence[tuple[float, float]]]:
    arguments = [site.arguments[first], site.arguments[second]]
    return values.latest(arguments), list(zip(*(numbers(each.value) for each in arguments), strict=False))


def _check_clamp(site: Site) -> None:
    time, pairs = _known_pairs(site, 1, 2)
    if any(low > high for low, high in pairs):
        site.unit.reject(time, site.span, "the low end of clamp is above its high end")


def _check_edges(site: Site) -> None:
    time, pairs = _known_pairs(site, 0, 1)
    if any(first == second for first, second in pairs):
        site.unit.reject(time, site.span, "the two edges of smoothstep are equal")


def _check_field(site: Site) -> None:
    time, pairs = _known_pairs(site, -2, -1)
    if any(offset + count > U32.bits for offset, count in pairs):
        site.unit.reject(time, site.span, f"the offset and count of {site.name} add up to more than {U32.bits}")


def _check_exponent(site: Site) -> None:
    exponent, most = site.arguments[1], _LARGEST_EXPONENT[site.arguments[0].type.scalars[0]]
    if any(number > most for number in numbers(exponent.value)):
        site.unit.reject(exponent.time, exponent.span, f"the exponent of ldexp must be at most {most}")


def _check_halves(site: Site) -> None:
    site.require_range(0, -types.LARGEST_HALF, types.LARGEST_HALF, "argument")


def _split(site: Site) -> t.Expr:
    """`frexp` and `modf`."""
    given = site.resolve([f"T {site.name}(T)"], FLOATS)
    assert isinstance(given, Numeric)
    type = types.result_struct(site.name, given)

    def emit(builder: Builder, x: Value) -> Value:
        fraction, other = builtins.call_with_outputs(builder, site.name, x)
        return Value(type, fraction.parts + operators.cast(builder, other, type.scalars[-1]).parts)

    return values.operation(site.unit, site.span, type, emit, site.arguments, site.name)


def _bitcast(site: Site) -> t.Expr:
    if len(site.arguments) != 1:
        raise site.mismatch("it takes one argument")
    return constructors.bitcast(site.unit, site.span, site.template, site.arguments[0])


_ROWS = [
    _Row("bool all(T)", (BOOL,), lambda builder, x: scalar_value(operators.all_of(builder, x.parts))),
    _Row("bool any(T)", (BOOL,), lambda builder, x: scalar_value(operators.any_of(builder, x.parts))),
    _Row("T select(T, T, bool);V select(V, V, B)", SCALARS, _select),
    # Signs, limits, rounding and blends.
    _Row("T abs(T)", NUMBERS, _abs),
    _Row("T sign(T)", SIGNED),
    _Row("T min(T, T)", NUMBERS, _primitive(Op.MIN)),
    _Row("T max(T, T)", NUMBERS, _primitive(Op.MAX)),
    _Row("T clamp(T, T, T)", NUMBERS, _clamp, _check_clamp),
    _Row("T saturate(T)", emit=_saturate),
    *(_Row(f"T {name}(T)") for name in ("ceil", "floor", "fract", "round", "trunc")),
    _Row("T quantizeToF16(T)", (F32,), _quantize, _check_halves),
    _Row("T fma(T, T, T)"),
    _Row("T mix(T, T, T);V mix(V, V, S)"),
    _Row("T step(T, T)"),
    _Row("T smoothstep(T, T, T)", emit=library("_wgsl_smoothstep"), check=_check_edges),
    # Angles, exponentials and powers.
    *(_Row(f"T {arc}{name}{h}(T)") for arc in ("", "a") for name in ("sin", "cos", "tan") for h in ("", "h")),
    *(_Row(f"T {name}(T)") for name in ("degrees", "radians", "exp", "exp2", "log", "log2", "sqrt")),
    _Row("T atan2(T, T)", emit=library("atan")),
    _Row("T inverseSqrt(T)", emit=library("inversesqrt")),
    _Row("T pow(T, T)"),
    _Row("T ldexp(T, I)", check=_check_exponent),
    # Vectors and matrices.
    _Row("S dot(V, V)", NUMBERS, _dot, fold=_fold_dot),
    _Row("V3 cross(V3, V3)"),
    _Row("S length(T)"),
    _Row("S distance(T, T)"),
    _Row("V normalize(V)"),
    _Row("V faceForward(V, V, V)", emit=library("faceforward")),
    _Row("V reflect(V, V)"),
    _Row("V refract(V, V, S)"),
    _Row("S determinant(Q)"),
    _Row("N transpose(M)"),
    # Bits.
    _Row("T countLeadingZeros(T)", _INTEGERS, _primitive(Op.LEADING_ZEROS)),
    _Row("T countTrailingZeros(T)", _INTEGERS, _primitive(Op.TRAILING_ZEROS)),
    _Row("T countOneBits(T)", _INTEGERS, _primitive(Op.COUNT_ONES)),
    _Row("T reverseBits(T)", _INTEGERS, _primitive(Op.REVERSE_BITS)),
    _Row("T firstLeadingBit(T)", _INTEGERS, _found_bit("findMSB")),
    _Row("T firstTrailingBit(T)", _INTEGERS, _found_bit("findLSB")),
    _Row("T extractBits(T, u32, u32)", _INTEGERS, library("_wgsl_extractBits"), _check_field),
    _Row("T insertBits(T, T, u32, u32)", _INTEGERS, library("_wgsl_insertBits"), _check_field),
    # Packed words.
    _Row("u32 pack2x16float(vec2f)", emit=library("packHalf2x16"), check=_check_halves),
    _Row("vec2f unpack2x16float(u32)", emit=library("unpackHalf2x16")),
    *(
        row
        for shape in ("4x8", "2x16")
        for encoding in ("snorm", "unorm")
        for row in (
            _Row(f"u32 pack{shape}{encoding}(vec{shape[0]}f)", emit=library(f"_wgsl_pack{shape}{encoding}")),
            _Row(f"vec{shape[0]}f unpack{shape}{encoding}(u32)", emit=library(f"unpack{encoding.title()}{shape}")),
        )
    ),
    *(
        _Row(form, emit=library(f"_wgsl_{name_of(form)}"))
        for sign, letter in (("I", "i"), ("U", "u"))
        for form in (
            f"u32 pack4x{sign}8(vec4{letter})",
            f"u32 pack4x{sign}8Clamp(vec4{letter})",
            f"vec4{letter} unpack4x{sign}8(u32)",
            f"{letter}32 dot4{sign}8Packed(u32, u32)",
        )
    ),
]

FUNCTIONS: dict[str, Builtin] = {
    **{name_of(row.forms): row for row in _ROWS},
    "frexp": _split,
    "modf": _split,
    "bitcast": _bitcast,
}
