"""Rewrites that keep a value exact. Each returns the simpler form, or None.

Integer sums keep their constant or lane pattern outermost, as `x + K`. That is what lets unrolled accesses share
an address, and what shows that `local_id % 16` is a pattern and `local_id / 16` the same in every lane.
Below, K and L are constants or patterns, C and D constants, and `high + low` is as `bit_fields` says.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Protocol

from shdr.ir.ops import COMPARISONS, Op
from shdr.ir.types import BOOL, F16, F32, I32, U32, UNSIGNED, Number, Scalar
from shdr.lanes.ir import ranges
from shdr.lanes.ir.values import CONST, FIXED, Value

Rule = Callable[..., Value | None]

_ADD = Op.ADD


class Maker(Protocol):
    """What the rules need of a `Graph`, which applies them to each value that it makes."""

    true: Value
    false: Value

    def const(self, type: Scalar, number: Number) -> Value: ...

    def apply(self, op: Op, *operands: Value | int | float) -> Value: ...

    def convert(self, value: Value, type: Scalar) -> Value: ...

    def make(self, op: Op, type: Scalar, args: tuple[Value, ...]) -> Value: ...


def is_fixed(value: Value) -> bool:
    return value.op in FIXED


def _is_offset(value: Value) -> bool:
    return value.op is _ADD and value.args[1].op in FIXED


def _is_power_of_two(number: int) -> bool:
    return number > 0 and number & (number - 1) == 0


def bit_fields(value: Value) -> tuple[Value, Value] | None:
    """`(high, low)` if the value is their sum, and the fixed `low` only fills bits that are clear in `high`."""
    if _is_offset(value):
        high, low = value.args
        if low.low >= 0 and low.high < 1 << min(high.zeros, value.type.bits - 1):
            return high, low
    return None


def _add(g: Maker, a: Value, b: Value) -> Value | None:
    """x + 0 -> x;  (x + K) + L -> x + (K + L);  (x + K) + y -> (x + y) + K"""
    if b.equals(0):
        return a
    if _is_offset(a) and is_fixed(b):
        return g.apply(Op.ADD, a.args[0], g.apply(Op.ADD, a.args[1], b))
    for offset, other in (a, b), (b, a):
        if _is_offset(offset):
            return g.apply(Op.ADD, g.apply(Op.ADD, offset.args[0], other), offset.args[1])
    return None


def _subtract(g: Maker, a: Value, b: Value) -> Value | None:
    """x - x -> 0;  x - K -> x + -K;  (x + K) - y -> (x - y) + K;  x - (y + K) -> (x - y) - K"""
    if a is b:
        return g.const(a.type, 0)
    if is_fixed(b):
        return g.apply(Op.ADD, a, g.apply(Op.NEG, b))
    if _is_offset(a):
        return g.apply(Op.ADD, g.apply(Op.SUB, a.args[0], b), a.args[1])
    if _is_offset(b) and not is_fixed(a):
        return g.apply(Op.SUB, g.apply(Op.SUB, a, b.args[0]), b.args[1])
    return None


def _multiply(g: Maker, a: Value, b: Value) -> Value | None:
    """x * 0 -> 0;  x * 1 -> x;  (x + K) * C -> x * C + K * C;  (x * C) * D -> x * (C * D)"""
    if b.op is not CONST:
        return None
    if b.data in (0, 1):
        return a if b.data else b
    is_mixing = abs(b.data) >= 32 and a.high - a.low == a.type.highest - a.type.lowest  # keep its rotations whole
    if _is_offset(a) and not is_mixing:
        return g.apply(Op.ADD, g.apply(Op.MUL, a.args[0], b), g.apply(Op.MUL, a.args[1], b))
    if a.op is Op.MUL and a.args[1].op is CONST and not is_mixing:
        return g.apply(Op.MUL, a.args[0], g.apply(Op.MUL, a.args[1], b))
    return None


def _in_cheaper_type(g: Maker, op: Op, a: Value, b: Value) -> Value | None:
    """A division in 32 bits, or without a sign, where the operands allow it."""
    for type in U32, UNSIGNED[a.type.bits]:
        if a.type is not type and type.bits <= a.type.bits and a.fits(type) and b.fits(type):
            return g.convert(g.apply(op, g.convert(a, type), g.convert(b, type)), a.type)
    return None


def _divide(g: Maker, a: Value, b: Value) -> Value | None:
    """For x >= 0:  x / 2**n -> x >> n;  (high + low) / C -> high / C, if `low` lies in the clear bits of C"""
    if b.low >= 0 and b.high <= 1:
        return a
    if a.low >= 0 and b.op is CONST and b.data > 0:
        if _is_power_of_two(b.data):
            return g.apply(Op.SHR, a, b.zeros)
        if (fields := bit_fields(a)) and fields[1].high < 1 << b.zeros:
            return g.apply(Op.DIV, fields[0], b)
    return _in_cheaper_type(g, Op.DIV, a, b)


def _remainder(g: Maker, a: Value, b: Value) -> Value | None:
    """For x >= 0:  x % y -> x if x < y;  x % 2**n -> x & (2**n - 1).  Else x % y -> x - x / y * y"""
    if a.low >= 0 and a.high < b.low:
        return a
    if a.low >= 0 and b.op is CONST and b.data > 0:
        if _is_power_of_two(b.data):
            return g.apply(Op.AND, a, b.data - 1)
        if (fields := bit_fields(a)) and fields[1].high < 1 << b.zeros:
            return g.apply(Op.ADD, g.apply(Op.REM, fields[0], b), fields[1])
    if cheaper := _in_cheaper_type(g, Op.REM, a, b):
        return cheaper
    divisor = g.apply(Op.SELECT, g.apply(Op.EQ, b, 0), 1, b)
    return g.apply(Op.SUB, a, g.apply(Op.MUL, g.apply(Op.DIV, a, b), divisor))


def _shift_left(g: Maker, a: Value, count: Value) -> Value | None:
    """x << n -> x * 2**n"""
    return g.apply(Op.MUL, a, 1 << (count.data & (a.type.bits - 1))) if count.op is CONST else None


def _shift_right(g: Maker, a: Value, count: Value) -> Value | None:
    """x >> 0 -> x;  (high + low) >> n -> (high >> n) + (low >> n)"""
    if count.equals(0):
        return a
    if count.op is CONST and (fields := bit_fields(a)):
        return g.apply(Op.ADD, *[g.apply(Op.SHR, field, count) for field in fields])
    return None


def _and(g: Maker, a: Value, b: Value) -> Value | None:
    """x & x -> x;  x & C -> 0 or x, if C has none or all of its possible bits;  (high + low) & C likewise by parts"""
    if a is b:
        return a
    if b.op is not CONST:
        return None
    possible = ((1 << a.high.bit_length()) - 1 if a.low >= 0 else -1) >> a.zeros << a.zeros
    if possible & b.data == 0:
        return g.const(a.type, 0)
    if possible & b.data == possible:
        return a
    fields = bit_fields(a)
    return g.apply(Op.ADD, *[g.apply(Op.AND, field, b) for field in fields]) if fields else None


def _or_or_xor(op: Op) -> Rule:
    def rule(g: Maker, a: Value, b: Value) -> Value | None:
        if b.equals(0):
            return a
        if is_fixed(b) and b.low >= 0 and b.high < 1 << a.zeros:
            return g.apply(Op.ADD, a, b)
        if b.op is CONST and (fields := bit_fields(a)):
            below = (1 << min(fields[0].zeros, a.type.bits - 1)) - 1
            return g.apply(Op.ADD, g.apply(op, fields[0], b.data & ~below), g.apply(op, fields[1], b.data & below))
        return None

    return rule


def _compare(op: Op) -> Rule:
    def rule(g: Maker, a: Value, b: Value) -> Value | None:
        if (outcome := ranges.decide(op, a, b)) is not None:
            return g.const(BOOL, outcome)
        if a.type.bits == 64:
            for type in I32, U32:
                if a.fits(type) and b.fits(type):
                    return g.apply(op, g.convert(a, type), g.convert(b, type))
        if b.equals(0) and op in (Op.EQ, Op.NE) and a.op is Op.CONVERT and a.args[0].type is BOOL:
            return a.args[0] if op is Op.NE else g.apply(Op.NOT, a.args[0])
        return None

    return rule


_INTEGER_RULES: dict[Op, Rule] = {
    Op.ADD: _add,
    Op.SUB: _subtract,
    Op.MUL: _multiply,
    Op.DIV: _divide,
    Op.REM: _remainder,
    Op.NEG: lambda g, a: g.apply(Op.MUL, a, -1),
    Op.ABS: lambda g, a: a if a.low >= 0 else None,
    Op.MIN: lambda g, a, b: a if a.high <= b.low else b if b.high <= a.low else None,
    Op.MAX: lambda g, a, b: a if a.low >= b.high else b if b.low >= a.high else None,
    Op.SHL: _shift_left,
    Op.SHR: _shift_right,
    Op.AND: _and,
    Op.OR: _or_or_xor(Op.OR),
    Op.XOR: _or_or_xor(Op.XOR),
    **{op: _compare(op) for op in COMPARISONS},
}

_OPPOSITES = {Op.EQ: Op.NE, Op.NE: Op.EQ, Op.LT: Op.LE, Op.LE: Op.LT}


def _not(g: Maker, a: Value) -> Value | None:
    """~~x -> x;  ~(a < b) -> b <= a, and so on, for integers"""
    if a.op is Op.NOT:
        return a.args[0]
    if isinstance(a.op, Op) and a.op in _OPPOSITES and a.args[0].type.is_integer:
        return g.apply(_OPPOSITES[a.op], a.args[1], a.args[0])
    return None


_BOOL_RULES: dict[Op, Rule] = {
    Op.NOT: _not,
    Op.AND: lambda g, a, b: a if a is b or b is g.true else b if b is g.false else None,
    Op.OR: lambda g, a, b: a if a is b or b is g.false else b if b is g.true else None,
    Op.XOR: lambda g, a, b: a if b is g.false else g.apply(Op.NOT, a) if b is g.true else None,
    Op.NE: lambda g, a, b: g.apply(Op.XOR, a, b),
    Op.EQ: lambda g, a, b: g.apply(Op.NOT, g.apply(Op.XOR, a, b)),
}


def _divide_floats(g: Maker, a: Value, b: Value) -> Value | None:
    """x / 2**n -> x * 2**-n"""
    exact = b.op is CONST and 2.0**-100 < abs(b.data) < 2.0**100 and abs(math.frexp(b.data)[0]) == 0.5
    return g.apply(Op.MUL, a, 1 / b.data) if exact else None


def _fused(g: Maker, a: Value, b: Value, c: Value) -> Value | None:
    """fma(x, 1, c) -> x + c"""
    return g.apply(Op.ADD, a, c) if b.equals(1) else g.apply(Op.ADD, b, c) if a.equals(1) else None


_FLOAT_RULES: dict[Op, Rule] = {
    Op.MUL: lambda g, a, b: a if b.equals(1) else None,
    Op.SUB: lambda g, a, b: a if b is g.const(b.type, 0.0) else None,
    Op.DIV: _divide_floats,
    Op.FMA: _fused,
    Op.NEG: lambda g, a: a.args[0] if a.op is Op.NEG else None,
}


def _select(g: Maker, condition: Value, a: Value, b: Value) -> Value | None:
    """true ? a : b -> a;  c ? a : a -> a;  ~c ? a : b -> c ? b : a;  a select of bools -> logic"""
    if condition.op is CONST or a is b:
        return b if condition is g.false else a
    if condition.op is Op.NOT:
        return g.apply(Op.SELECT, condition.args[0], b, a)
    if a.type is BOOL:
        if a is g.true or a is condition:
            return g.apply(Op.OR, condition, b)
        if b is g.false or b is condition:
            return g.apply(Op.AND, condition, a)
        return g.apply(Op.OR, g.apply(Op.AND, condition, a), g.apply(Op.AND, g.apply(Op.NOT, condition), b))
    return None


def _is_widened(value: Value, beyond: Scalar) -> bool:
    source = value.args[0].type if value.op is Op.CONVERT else None
    return source is not None and source.is_integer and source.bits <= beyond.bits < value.type.bits


def _convert_integer(g: Maker, a: Value, type: Scalar) -> Value | None:
    """Drops a conversion in between, and moves one inside a sum or a product, where no wrap can tell"""
    truncates = type.bits <= a.type.bits
    if a.op is Op.CONVERT and not a.args[0].type.is_float and (truncates or a.args[0].fits(a.type)):
        return g.convert(a.args[0], type)
    if _is_offset(a):
        x, offset = a.args
        if truncates or (a.type.lowest <= x.low + offset.low and x.high + offset.high <= a.type.highest):
            return g.apply(Op.ADD, g.convert(x, type), g.convert(offset, type))
    if a.op in (Op.ADD, Op.SUB, Op.MUL) and any(_is_widened(arg, type) for arg in a.args):
        return g.apply(Op(a.op), *[g.convert(arg, type) for arg in a.args])
    return None


def _convert(g: Maker, a: Value, type: Scalar) -> Value | None:
    if type is a.type:
        return a
    if F16 in (type, a.type) and F32 not in (type, a.type):
        return g.convert(g.convert(a, F32), type)
    if type is BOOL:
        return g.apply(Op.NE, a, 0)
    if type.is_float and not a.type.is_float and a.type is not I32 and a.fits(I32):
        return g.convert(g.convert(a, I32), type)  # the one conversion that every CPU has
    return _convert_integer(g, a, type) if type.is_integer and a.type.is_integer else None


def _bitcast(g: Maker, a: Value, type: Scalar) -> Value | None:
    if type is a.type or (type.is_integer and a.type.is_integer):
        return g.convert(a, type)
    return g.make(Op.BITCAST, type, a.args) if a.op is Op.BITCAST else None


_FOR_ANY_TYPE: dict[Op, Rule] = {
    Op.SELECT: lambda g, _, *args: _select(g, *args),
    Op.CONVERT: lambda g, type, a: _convert(g, a, type),
    Op.BITCAST: lambda g, type, a: _bitcast(g, a, type),
}


def simplify(g: Maker, op: Op, type: Scalar, args: tuple[Value, ...]) -> Value | None:
    if special := _FOR_ANY_TYPE.get(op):
        return special(g, type, *args)
    operand = args[0].type
    if operand is F16:  # so the code generator only ever moves and converts halves
        return g.convert(g.apply(op, *[g.convert(arg, F32) for arg in args]), type)
    rule = (_FLOAT_RULES if operand.is_float else _BOOL_RULES if operand is BOOL else _INTEGER_RULES).get(op)
    return rule(g, *args) if rule else None
