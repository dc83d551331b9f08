"""The `__builtin_*` functions of Clang, on which nearly every driver is built, that do not depend on a target."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from functools import partial, reduce

from shdr.front.opencl.builtins import debugging, elementwise, support
from shdr.front.opencl.builtins.support import Handler
from shdr.front.opencl.context import Context
from shdr.front.opencl.errors import error_at
from shdr.front.opencl.evaluating import operators, places, values
from shdr.front.opencl.evaluating.conversions import convert
from shdr.front.opencl.evaluating.values import number, numeric_type
from shdr.front.opencl.types import CHAR, ULONG, VECTOR_SIZES, Pointer, is_integer, numeric
from shdr.ir.builder import const
from shdr.ir.nodes import Const, Expr, Require, Stop
from shdr.ir.ops import Op
from shdr.ir.types import BOOL, F16, F32, F64, I32, I64, SIGNED, U8, U16, U32, U64, UNSIGNED, Scalar
from shdr.lower import pointers
from shdr.lower.operators import reinterpret
from shdr.lower.values import NOTHING, Value

_INTEGER_SUFFIXES = {"": U32, "l": U64, "ll": U64, "s": U16}
_FLOAT_SUFFIXES = {"f": F32, "": F64, "l": F64, "f16": F16}
_MATH = """acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh erf erfc exp exp10 exp2 expm1 fabs fdim
    floor fma fmax fmin fmod hypot lgamma log log10 log1p log2 logb nextafter pow remainder rint round sin sinh sqrt tan
    tanh tgamma trunc"""
_SYNONYMS = {"nearbyint": "rint", "roundeven": "rint", "bitreverse": "bit_reverse"}
_TESTS = "isfinite isinf isnan isnormal signbit isgreater isgreaterequal isless islessequal islessgreater isunordered"
_REDUCTIONS = {name: Op[name.upper()] for name in ("add", "mul", "min", "max", "and", "or", "xor")}


def _trap(cx: Context, name: str, args: list[Value]) -> Value:
    """Reported as a failed assertion, which also ends the work-item."""
    support.expect(cx, name, args, 0)
    cx.emit(Require("assert", Const(BOOL, False)))
    cx.emit(Stop())
    return NOTHING


def _first(cx: Context, name: str, args: list[Value]) -> Value:
    """A hint about its first argument."""
    support.expect(cx, name, args, 1, 2, 3)
    return args[0]


# Integers


def _of_bits(
    cx: Context, name: str, args: list[Value], *, count: Callable[[Context, Expr], Expr], type: Scalar
) -> Value:
    support.expect(cx, name, args, 1)
    return number(cx.convert(count(cx, cx.share(support.scalar(cx, args[0], numeric(type)))), I32))


def _first_set(cx: Context, x: Expr) -> Expr:
    position = cx.apply(Op.ADD, cx.apply(Op.TRAILING_ZEROS, x), const(x.type, 1))
    return cx.apply(Op.SELECT, cx.convert(x, BOOL), position, x)


def _redundant_signs(cx: Context, x: Expr) -> Expr:
    x = cx.convert(x, SIGNED[x.type.bits])
    magnitude = cx.apply(Op.XOR, x, cx.apply(Op.SHR, x, const(x.type, x.type.bits - 1)))
    return cx.apply(Op.SUB, cx.apply(Op.LEADING_ZEROS, magnitude), const(x.type, 1))


_COUNTS: dict[str, Callable[[Context, Expr], Expr]] = {
    "clz": lambda cx, x: cx.apply(Op.LEADING_ZEROS, x),
    "ctz": lambda cx, x: cx.apply(Op.TRAILING_ZEROS, x),
    "popcount": lambda cx, x: cx.apply(Op.COUNT_ONES, x),
    "parity": lambda cx, x: cx.apply(Op.AND, cx.apply(Op.COUNT_ONES, x), const(x.type, 1)),
    "ffs": _first_set,
    "clrsb": _redundant_signs,
}


def _swap_bytes(cx: Context, name: str, args: list[Value], *, type: Scalar) -> Value:
    support.expect(cx, name, args, 1)
    return number(*reinterpret(cx, reinterpret(cx, [support.scalar(cx, args[0], numeric(type))], U8)[::-1], type))


def _rotate_right(cx: Context, name: str, args: list[Value], *, type: Scalar) -> Value:
    support.expect(cx, name, args, 2)
    return _typed(cx, name, [args[0], operators.unary(cx, "-", args[1])], meaning="rotate", type=type)


def _magnitude(cx: Context, name: str, args: list[Value], *, type: Scalar) -> Value:
    support.expect(cx, name, args, 1)
    return number(cx.apply(Op.ABS, support.scalar(cx, args[0], numeric(type))))


def _overflows(cx: Context, name: str, args: list[Value], *, op: Op, type: Scalar | None = None) -> Value:
    """Stores the low bits of the exact result, and says whether they differ from it."""
    support.expect(cx, name, args, 3)
    place = support.target(cx, name, args[2], writes=True)
    if not all(is_integer(each.type) for each in (*args[:2], place)):
        raise support.mismatch(cx, name, args)
    x, y = (cx.share(support.scalar(cx, arg, numeric(type)) if type else arg.scalar) for arg in args[:2])
    low, high = _exact(cx, op, x, y)
    result = cx.keep(cx.convert(low, place.type.scalars[0]))
    lost_low = cx.apply(Op.NE, cx.convert(result, U64), low)
    overflows = cx.keep(cx.apply(Op.OR, lost_low, cx.apply(Op.NE, _upper_half(cx, result), high)))
    values.store(cx, place, number(result))
    return number(overflows)


def _upper_half(cx: Context, x: Expr) -> Expr:
    """Of an integer that is extended to 128 bits."""
    if not x.type.is_signed:
        return Const(U64, 0)
    return cx.convert(cx.apply(Op.SHR, cx.convert(x, I64), Const(I64, 63)), U64)


def _exact(cx: Context, op: Op, x: Expr, y: Expr) -> tuple[Expr, Expr]:
    """The lower and the upper half of a result in 128 bits."""
    a, b, above_a, above_b = cx.convert(x, U64), cx.convert(y, U64), _upper_half(cx, x), _upper_half(cx, y)
    low = cx.keep(cx.apply(op, a, b))
    if op is Op.MUL:
        crossed = cx.apply(Op.ADD, cx.apply(Op.MUL, a, above_b), cx.apply(Op.MUL, above_a, b))
        return low, cx.keep(cx.apply(Op.ADD, cx.apply(Op.MUL_HIGH, a, b), crossed))
    carry = cx.convert(cx.apply(Op.LT, low, a) if op is Op.ADD else cx.apply(Op.LT, a, b), U64)
    return low, cx.keep(cx.apply(op, cx.apply(op, above_a, above_b), carry))


# Floats and vectors


def _typed(cx: Context, name: str, args: list[Value], *, meaning: str, type: Scalar) -> Value:
    """OpenCL's own function, on arguments that are all converted to one type."""
    return elementwise.NAMED[meaning](cx, name, [convert(cx, arg, numeric(type)) for arg in args])


def _special(cx: Context, name: str, args: list[Value], *, value: float, type: Scalar) -> Value:
    support.expect(cx, name, args, int(value != value))  # a NaN takes a string, for its payload
    return number(const(type, value))


def _each_magnitude(cx: Context, name: str, args: list[Value]) -> Value:
    support.expect(cx, name, args, 1)
    numeric_type(cx, args[0], f"'{name}'")
    return number(*(cx.apply(Op.ABS, part) for part in args[0].parts))


def _reduce(cx: Context, name: str, args: list[Value], *, op: Op) -> Value:
    support.expect(cx, name, args, 1)
    scalar = numeric_type(cx, args[0], f"'{name}'").scalar
    if scalar is BOOL or (scalar.is_float and op not in (Op.MIN, Op.MAX)):
        raise support.mismatch(cx, name, args)
    return number(reduce(partial(cx.apply, op), args[0].parts))


def _shuffle(cx: Context, name: str, args: list[Value]) -> Value:
    if len(args) - 2 not in VECTOR_SIZES or numeric_type(cx, args[0], f"'{name}'") is not args[1].type:
        raise support.mismatch(cx, name, args)
    parts = [cx.share(part) for arg in args[:2] for part in arg.parts]
    indices = [support.scalar(cx, arg, numeric(I32)) for arg in args[2:]]
    known = [int(index.value) for index in indices if isinstance(index, Const) and -1 <= index.value < len(parts)]
    if len(known) != len(indices):
        raise error_at(cx, f"the indices of '{name}' must be constants from -1 to {len(parts) - 1}")
    return number(*(parts[index] for index in known))  # -1 asks for any value


# Memory


def _nontemporal_load(cx: Context, name: str, args: list[Value]) -> Value:
    support.expect(cx, name, args, 1)
    return places.read(cx, support.target(cx, name, args[0]))


def _nontemporal_store(cx: Context, name: str, args: list[Value]) -> Value:
    support.expect(cx, name, args, 2)
    place = support.target(cx, name, args[1], writes=True)
    values.store(cx, place, convert(cx, args[0], place.type))
    return NOTHING


def _bytes(cx: Context, name: str, args: list[Value]) -> Value:
    """memset, memcpy and memmove, a byte at a time."""
    support.expect(cx, name, args, 3)
    fills = name.endswith("memset")
    if not all(isinstance(arg.type, Pointer) for arg in args[: 1 if fills else 2]):
        raise support.mismatch(cx, name, args)
    target, source = (arg.pinned(cx) for arg in args[:2])
    count, to, origin = cx.keep(support.scalar(cx, args[2], ULONG)), *map(values.address_of, (target, source))
    backwards = cx.keep(cx.apply(Op.LT, *pointers.comparable(cx, origin, to))) if "move" in name else Const(BOOL, False)

    with cx.counting(Const(U64, 0), count) as step:
        mirrored = cx.apply(Op.SUB, cx.apply(Op.SUB, count, Const(U64, 1)), step)
        index = cx.share(cx.apply(Op.SELECT, backwards, mirrored, step))
        written, read = (values.stored(CHAR, pointers.indexed(cx, start, index, 1)) for start in (to, origin))
        values.store(cx, written, convert(cx, source, CHAR) if fills else places.read(cx, read))
    return target


_NAMED: dict[str, Handler] = {
    **dict.fromkeys(("trap", "debugtrap"), _trap),
    **dict.fromkeys(("expect", "expect_with_probability", "unpredictable", "assume_aligned"), _first),
    **dict.fromkeys(("assume", "unreachable", "prefetch"), lambda cx, name, args: NOTHING),
    **dict.fromkeys(("memcpy", "memcpy_inline", "memmove", "memset"), _bytes),
    "printf": debugging.NAMED["printf"],
    "shufflevector": _shuffle,
    "nontemporal_load": _nontemporal_load,
    "nontemporal_store": _nontemporal_store,
    **{name: elementwise.NAMED[name] for name in _TESTS.split()},
    **{f"reduce_{name}": partial(_reduce, op=op) for name, op in _REDUCTIONS.items()},
    **{
        f"elementwise_{name}": elementwise.NAMED[name]
        for name in (*_MATH.split(), "min", "max", "add_sat", "sub_sat", "popcount")
    },
    **{f"elementwise_{name}": elementwise.NAMED[meaning] for name, meaning in _SYNONYMS.items()},
    "elementwise_abs": _each_magnitude,
    **{name: partial(_magnitude, type=type) for name, type in (("abs", I32), ("labs", I64), ("llabs", I64))},
}


def _for_each_type() -> Iterator[tuple[str, Handler]]:
    """C has no overloads, so these say their types in their names."""
    for suffix, type in _INTEGER_SUFFIXES.items():
        yield from ((name + suffix, partial(_of_bits, count=count, type=type)) for name, count in _COUNTS.items())
    for bits, type in UNSIGNED.items():
        yield f"bswap{bits}", partial(_swap_bytes, type=type)
        yield f"bitreverse{bits}", partial(_typed, meaning="bit_reverse", type=type)
        yield f"rotateleft{bits}", partial(_typed, meaning="rotate", type=type)
        yield f"rotateright{bits}", partial(_rotate_right, type=type)
    for suffix, type in _FLOAT_SUFFIXES.items():
        for name in (*_MATH.split(), "nearbyint", "roundeven"):
            yield name + suffix, partial(_typed, meaning=_SYNONYMS.get(name, name), type=type)
        for name, value in ("inf", math.inf), ("huge_val", math.inf), ("nan", math.nan):
            yield name + suffix, partial(_special, value=value, type=type)
    for name, op in ("add", Op.ADD), ("sub", Op.SUB), ("mul", Op.MUL):
        yield f"{name}_overflow", partial(_overflows, op=op)
        for suffix, bits in ("", 32), ("l", 64), ("ll", 64):
            yield f"s{name}{suffix}_overflow", partial(_overflows, op=op, type=SIGNED[bits])
            yield f"u{name}{suffix}_overflow", partial(_overflows, op=op, type=UNSIGNED[bits])


NAMED = {f"__builtin_{name}": handler for name, handler in (*_NAMED.items(), *_for_each_type())}
