"""Functions that see whole vectors: geometry, integer dot products, masks and shuffles."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial, reduce

from shdr.front.opencl.builtins import support
from shdr.front.opencl.builtins.elementwise import choose_type
from shdr.front.opencl.builtins.support import Handler
from shdr.front.opencl.context import Context
from shdr.front.opencl.evaluating.conversions import convert, from_truths, nonzero, top_bit
from shdr.front.opencl.evaluating.values import number
from shdr.front.opencl.types import INT, Numeric, numeric
from shdr.ir.builder import const
from shdr.ir.nodes import Expr
from shdr.ir.ops import Op
from shdr.ir.types import I32, U32
from shdr.library.table import FLOATS, NUMBERS
from shdr.lower.values import Value

# Each function's name in the library, and its number of arguments.
_GEOMETRY = {
    "cross": ("_cl_cross", 2),
    "distance": ("_cl_distance", 2),
    "length": ("_cl_length", 1),
    "normalize": ("_cl_normalize", 1),
    "fast_distance": ("distance", 2),
    "fast_length": ("length", 1),
    "fast_normalize": ("_cl_fast_normalize", 1),
}


def _types(cx: Context, name: str, args: list[Value], count: int) -> list[Numeric]:
    support.expect(cx, name, args, count)
    types = [arg.type for arg in args if isinstance(arg.type, Numeric)]
    if len(types) != count:
        raise support.mismatch(cx, name, args)
    return types


def _geometric(cx: Context, name: str, args: list[Value], *, function: str, arity: int) -> Value:
    types = _types(cx, name, args, arity)
    scalar, count = choose_type(types, FLOATS), max(type.count for type in types)
    if scalar is None or count > 4 or (name == "cross" and count < 3):
        raise support.mismatch(cx, name, args)
    return number(*support.call(cx, function, [convert(cx, arg, numeric(scalar, count)) for arg in args]))


def _dot(cx: Context, name: str, args: list[Value]) -> Value:
    """Of floats, or of four bytes; `dot_acc_sat` adds the latter to a sum."""
    types = _types(cx, name, args, 2 if name == "dot" else 3)
    if all(type.count == 4 and type.size == 4 for type in types[:2]):
        total = numeric(I32 if any(type.scalar.is_signed for type in types[:2]) else U32, 1)
        sums = [convert(cx, arg, total) for arg in args[2:]]
        return number(*support.call(cx, "dotAccSatEXT" if sums else "dotEXT", args[:2] + sums))
    return _geometric(cx, name, args, function="dot", arity=2)


def _packed_dot(cx: Context, name: str, args: list[Value], *, signs: str) -> Value:
    support.expect(cx, name, args, 3 if "acc_sat" in name else 2)
    types = [numeric(I32 if sign == "s" else U32, 1) for sign in (*signs, "s" if "s" in signs else "u")]
    converted = [convert(cx, arg, type) for arg, type in zip(args, types, strict=False)]
    return number(*support.call(cx, "dotPacked4x8AccSatEXT" if len(args) == 3 else "dotPacked4x8EXT", converted))


def _any_or_all(cx: Context, name: str, args: list[Value]) -> Value:
    (type,) = _types(cx, name, args, 1)
    if (not type.scalar.is_integer and type.count > 1) or type.scalar.is_float:
        raise support.mismatch(cx, name, args)
    bits = [top_bit(cx, part if type.scalar.is_integer else cx.convert(part, I32)) for part in args[0].parts]
    return from_truths(cx, INT, [reduce(partial(cx.apply, Op.OR if name == "any" else Op.AND), bits)])


def _select(cx: Context, name: str, args: list[Value]) -> Value:
    *arms, mask = _types(cx, name, args, 3)
    scalar, count = choose_type(arms, NUMBERS), max(type.count for type in (*arms, mask))
    if scalar is None or mask.scalar.is_float or (mask.count > 1 and mask.scalar.bits != scalar.bits):
        raise support.mismatch(cx, name, args, "the mask must be of integers as wide as the values")
    off, on = (convert(cx, arg, numeric(scalar, count)).parts for arg in args[:2])
    masks = convert(cx, args[2], numeric(I32 if mask.scalar.bits == 1 else mask.scalar, count)).parts
    is_on = nonzero if count == 1 else top_bit
    return number(*(cx.apply(Op.SELECT, is_on(cx, each), x, y) for each, x, y in zip(masks, on, off, strict=True)))


def _shuffle(cx: Context, name: str, args: list[Value]) -> Value:
    *sources, mask = _types(cx, name, args, 2 if name == "shuffle" else 3)
    if mask.scalar.is_float or sources[0] is not sources[-1] or {1, 3} & {sources[0].count, mask.count}:
        raise support.mismatch(cx, name, args)
    choices = [cx.share(part) for arg in args[:-1] for part in arg.parts]
    return number(*(_pick(cx, choices, cx.share(index)) for index in args[-1].parts))


def _pick(cx: Context, choices: Sequence[Expr], index: Expr) -> Expr:
    """Halves the choices by each bit of the index, from the lowest; the bits above those needed are ignored."""
    bit = 1
    while len(choices) > 1:
        is_odd = cx.share(nonzero(cx, cx.apply(Op.AND, index, const(index.type, bit))))
        choices = [
            cx.apply(Op.SELECT, is_odd, odd, even) for even, odd in zip(choices[::2], choices[1::2], strict=True)
        ]
        bit *= 2
    return choices[0]


NAMED: dict[str, Handler] = {
    **{name: partial(_geometric, function=function, arity=arity) for name, (function, arity) in _GEOMETRY.items()},
    **{
        f"{start}_4x8packed_{signs}_{'int' if 's' in signs else 'uint'}": partial(_packed_dot, signs=signs)
        for start in ("dot", "dot_acc_sat")
        for signs in ("uu", "ss", "us", "su")
    },
    "dot": _dot,
    "dot_acc_sat": _dot,
    "any": _any_or_all,
    "all": _any_or_all,
    "select": _select,
    "shuffle": _shuffle,
    "shuffle2": _shuffle,
}
