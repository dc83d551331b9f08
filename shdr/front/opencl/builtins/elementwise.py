"""The math, integer, common and relational functions that treat each component alike.

A row is a signature, the scalar types that T may have, and what each function does to one component: an operation of
the IR, or a function of the library. In a signature, all of whose types have the same number of components,

    T        is the row's type, and W is twice as wide
    U, G, F  are as wide as T: unsigned, signed and float
    I, N, B  are int, uint, and the result of a comparison
    *        marks a pointer to a further result
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial, reduce

from shdr.front.opencl.builtins import support
from shdr.front.opencl.builtins.support import Handler
from shdr.front.opencl.context import Context
from shdr.front.opencl.evaluating.conversions import convert, from_truths
from shdr.front.opencl.evaluating.values import number, store
from shdr.front.opencl.types import Numeric, common, numeric
from shdr.ir import types as scalars
from shdr.ir.nodes import Expr
from shdr.ir.ops import Op
from shdr.ir.types import BOOL, F16, F32, I32, SIGNED, U16, U32, U64, UNSIGNED, Scalar
from shdr.library.table import FLOATS, INTEGERS, NUMBERS
from shdr.lower.values import Value

Meaning = Op | str


def _from(prefix: str, names: str) -> dict[str, Meaning]:
    return {name: prefix + name for name in names.split()}


def _fast(meanings: Mapping[str, Meaning]) -> dict[str, Meaning]:
    return {f"{kind}_{name}": meaning for name, meaning in meanings.items() for kind in ("native", "half")}


_NARROW = tuple(type for type in INTEGERS if type.bits < 64)
_ROWS: list[tuple[str, Sequence[Scalar], Mapping[str, Meaning]]] = [
    ("T T", FLOATS, _from("_c_", "acos acosh acospi asin asinh asinpi atan atanh atanpi")),
    ("T T", FLOATS, _from("_c_", "cos cosh cospi sin sinh sinpi tan tanh tanpi")),
    ("T T", FLOATS, _from("_c_", "exp exp2 exp10 expm1 log log2 log10 log1p logb")),
    ("T T", FLOATS, _from("_c_", "cbrt rsqrt erf erfc lgamma tgamma")),
    ("T T", FLOATS, _from("_cl_", "round sign degrees radians")),
    ("T T", FLOATS, {"ceil": Op.CEIL, "floor": Op.FLOOR, "rint": Op.ROUND_EVEN, "trunc": Op.TRUNC}),
    ("T T", FLOATS, {"fabs": Op.ABS, "sqrt": Op.SQRT}),
    ("T T T", FLOATS, _from("_c_", "atan2 atan2pi fmod hypot nextafter pow powr remainder")),
    ("T T T", FLOATS, _from("_cl_", "fdim maxmag minmag")),
    ("T T T", FLOATS, {"copysign": "_copySign", "fmax": Op.MAX, "fmin": Op.MIN, "step": "step"}),
    ("T T T T", FLOATS, {"fma": Op.FMA, "mad": Op.FMA, "mix": "_cl_mix", "smoothstep": "smoothstep"}),
    ("T T I", FLOATS, _from("_c_", "ldexp pown rootn")),
    ("I T", FLOATS, _from("_c_", "ilogb")),
    ("F T", (U32, U64, U16), _from("_cl_", "nan")),
    ("T T *T", FLOATS, {"fract": "_cl_fract", "modf": "modf", "sincos": "_cl_sincos"}),
    ("T T *I", FLOATS, _from("_c_", "frexp lgamma_r")),
    ("T T T *I", FLOATS, _from("_c_", "remquo")),
    ("T T", (F32, F16), _fast(_from("", "cos sin tan exp exp2 log log2") | _from("_", "exp10 log10"))),
    ("T T", (F32, F16), _fast({"recip": "_cl_recip", "rsqrt": "inversesqrt", "sqrt": Op.SQRT})),
    ("T T T", (F32, F16), _fast({"divide": Op.DIV, "powr": "pow"})),
    ("T T T", NUMBERS, {"max": Op.MAX, "min": Op.MIN}),
    ("T T T T", NUMBERS, {"clamp": "clamp", "bitselect": "_cl_bitselect"}),
    ("U T", INTEGERS, {"abs": Op.ABS}),
    ("U T T", INTEGERS, {"abs_diff": "absoluteDifference"}),
    ("T T", INTEGERS, {"clz": Op.LEADING_ZEROS, "ctz": Op.TRAILING_ZEROS}),
    ("T T", INTEGERS, {"popcount": Op.COUNT_ONES, "bit_reverse": Op.REVERSE_BITS}),
    ("T T T", INTEGERS, {"add_sat": "addSaturate", "sub_sat": "subtractSaturate", "mul_hi": Op.MUL_HIGH}),
    ("T T T", INTEGERS, {"hadd": "average", "rhadd": "averageRounded", "rotate": "_cl_rotate"}),
    ("T T T T", INTEGERS, _from("_cl_", "mad_hi mad_sat")),
    ("T T T", (I32, U32), {"mul24": Op.MUL}),
    ("T T T T", (I32, U32), _from("_cl_", "mad24")),
    ("W T U", _NARROW, _from("_cl_", "upsample")),
    ("T T T N N", INTEGERS, _from("_cl_", "bitfield_insert")),
    ("U U N N", INTEGERS, {"bitfield_extract_unsigned": "_cl_bitfield_extract"}),
    ("G G N N", INTEGERS, {"bitfield_extract_signed": "_cl_bitfield_extract"}),
    ("B T", FLOATS, {"isfinite": "_isFinite", "isinf": "isinf", "isnan": "isnan", "signbit": "_isNegative"}),
    ("B T", FLOATS, _from("_cl_", "isnormal")),
    ("B T T", FLOATS, {"isequal": Op.EQ, "isnotequal": Op.NE, "isless": Op.LT, "islessequal": Op.LE}),
    ("B T T", FLOATS, _from("_cl_", "isgreater isgreaterequal islessgreater isordered isunordered")),
]


def _scalar_of(word: str, type: Scalar) -> Scalar:
    if word in ("U", "G", "F"):
        return {"U": UNSIGNED, "G": SIGNED, "F": scalars.FLOATS}[word][type.bits]
    if word == "W":
        return (SIGNED if type.is_signed else UNSIGNED)[2 * type.bits]
    return {"T": type, "I": I32, "N": U32, "B": BOOL}[word]


def choose_type(given: Sequence[Numeric], allowed: Sequence[Scalar]) -> Scalar | None:
    """A vector decides. Scalars are brought to a common type, which is kinder than calling a mixture ambiguous."""
    vectors = [type.scalar for type in given if type.count > 1]
    if vectors:
        return vectors[0] if vectors[0] in allowed else None
    kinds = {type.scalar for type in given}
    chosen = given[0].scalar if len(kinds) == 1 else reduce(common, kinds)
    if chosen in allowed:
        return chosen
    return None if chosen.is_float and not allowed[0].is_float else I32 if I32 in allowed else allowed[0]


def _apply(
    cx: Context, name: str, args: list[Value], *, signature: str, allowed: Sequence[Scalar], meaning: Meaning
) -> Value:
    result, *words = signature.split()
    support.expect(cx, name, args, len(words))
    outs = [support.target(cx, name, args[-1], writes=True)] if words[-1].startswith("*") else []
    inputs = list(zip(words[: len(args) - len(outs)], args, strict=False))
    types = [arg.type for _, arg in inputs if isinstance(arg.type, Numeric)]
    deciding = [type for word, type in zip(words, types, strict=False) if word == words[0]]
    type = choose_type(deciding, allowed) if len(types) == len(inputs) else None
    if type is None:
        raise support.mismatch(cx, name, args, "use fabs()" if name == "abs" else None)

    count = max(each.count for each in types)
    columns = [_converted(cx, arg, numeric(_scalar_of(word, type), count), word).parts for word, arg in inputs]
    extra = [numeric(_scalar_of(words[-1][1:], type), 1)] if outs else []
    if outs and outs[0].type is not numeric(extra[0].scalar, count):
        raise support.mismatch(cx, name, args)
    results = [_once(cx, meaning, row) for row in zip(*columns, strict=True)]
    for place in outs:
        store(cx, place, number(*(each[1] for each in results)))
    if result == "B":
        return from_truths(cx, numeric(type, count).truth, [each[0] for each in results])
    return number(*(cx.convert(each[0], _scalar_of(result, type)) for each in results))


def _converted(cx: Context, arg: Value, type: Numeric, word: str) -> Value:
    if word == "G" or (word == "U" and isinstance(arg.type, Numeric) and arg.type.size == type.size):
        arg = number(*(cx.convert(part, type.scalar) for part in arg.parts))  # either sign will do
    return convert(cx, arg, type)


def _once(cx: Context, meaning: Meaning, args: Sequence[Expr]) -> tuple[Expr, ...]:
    if isinstance(meaning, Op):
        return (cx.apply(meaning, *args),)
    return support.call(cx, meaning, [number(arg) for arg in args])


NAMED: dict[str, Handler] = {
    name: partial(_apply, signature=signature, allowed=allowed, meaning=meaning)
    for signature, allowed, meanings in _ROWS
    for name, meaning in meanings.items()
}
