"""Strength reduction of varying integer division, which no CPU does in vectors.

%a / 10, for 0 <= %a < 1000     ->      %a * 205 >> 11
%a / %n                         ->      truncate(double(%a) * (1.000000000001 / double(%n)))
"""

from __future__ import annotations

from shdr.ir.ops import Op
from shdr.ir.types import F64, I32, U32, U64
from shdr.lanes.ir.flow import Join, values_in
from shdr.lanes.ir.graph import Graph
from shdr.lanes.ir.values import Node, Value

# Lifts an exact multiple's product above the whole number, and is too small to carry any other 32-bit one over.
_NUDGE = 1 + 2.0**-40


def _by_small_multiplier(g: Graph, a: Value, divisor: int) -> Value | None:
    """`a * m >> s` in 32 bits, where the range of `a` makes that exact."""
    if a.low < 0 or divisor <= 0:
        return None
    for shift in range(32):
        multiplier = -(-(1 << shift) // divisor)
        if a.high * multiplier > U32.highest:
            break
        if a.high * (multiplier * divisor - (1 << shift)) < 1 << shift:
            return g.convert(g.apply(Op.SHR, g.apply(Op.MUL, g.convert(a, U32), multiplier), shift), a.type)
    return None


def _in_doubles(g: Graph, a: Value, b: Value) -> Value:
    divisor = g.convert(g.apply(Op.SELECT, g.apply(Op.EQ, b, 0), 1, b), F64)
    if b.varies:
        exact = g.apply(Op.DIV, g.convert(a, F64), divisor)
    else:
        exact = g.apply(Op.MUL, g.convert(a, F64), g.apply(Op.DIV, _NUDGE, divisor))
    quotient = g.convert(g.node(Node.TRUNCATE, I32 if a.fits(I32) else U32, (exact,)), a.type)
    if a.low == I32.lowest and b.low < 0:
        return g.apply(Op.SELECT, g.apply(Op.EQ, b, -1), g.apply(Op.NEG, a), quotient)
    return quotient


def _high_product(g: Graph, a: Value, multiplier: int) -> Value:
    """The upper 64 bits of 128, from the products of halves that vectors have."""
    low, high = g.apply(Op.AND, a, U32.highest), g.apply(Op.SHR, a, 32)
    upper, lower = divmod(multiplier, 1 << 32)
    first = g.apply(Op.ADD, g.apply(Op.MUL, high, lower), g.apply(Op.SHR, g.apply(Op.MUL, low, lower), 32))
    second = g.apply(Op.ADD, g.apply(Op.MUL, low, upper), g.apply(Op.AND, first, U32.highest))
    return g.total(U64, [g.apply(Op.MUL, high, upper), g.apply(Op.SHR, first, 32), g.apply(Op.SHR, second, 32)])


def _by_wide_multiplier(g: Graph, a: Value, divisor: int) -> Value | None:
    """Granlund and Montgomery's division, for 64 bits. LLVM would do it lane by lane."""
    if divisor < 2 or divisor.bit_count() == 1:
        return None
    bits, negative = divisor.bit_length(), g.apply(Op.LT, a, 0)
    size = g.convert(g.apply(Op.SELECT, negative, g.apply(Op.NEG, a), a), U64)
    product = _high_product(g, size, (((1 << bits) - divisor) << 64) // divisor + 1)
    halved = g.apply(Op.ADD, product, g.apply(Op.SHR, g.apply(Op.SUB, size, product), 1))
    quotient = g.convert(g.apply(Op.SHR, halved, bits - 1), a.type)
    return g.apply(Op.SELECT, negative, g.apply(Op.NEG, quotient), quotient)


def _quotient(g: Graph, a: Value, b: Value) -> Value | None:
    if b.op is Node.CONST:
        return (_by_small_multiplier if a.type.bits <= 32 else _by_wide_multiplier)(g, a, b.data)
    return _in_doubles(g, a, b) if a.type.bits <= 32 else None


def replace_divisions(g: Graph, root: Join) -> None:
    for value in values_in(root):
        if value.op is Op.DIV and value.varies and value.type.is_integer and (quotient := _quotient(g, *value.args)):
            value.become(quotient)
