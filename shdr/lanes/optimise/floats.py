"""Range analysis for floats: drops the care for NaN and overflow where a value is known to be a number in a range.

%y = min(max(%x, 0.0), 1.0)             %y = %x > 0.0 ? %x : 0.0, and so on: one instruction each
%n = convert_saturating(%y * 255.0) ->  %n = truncate(%y * 255.0), which lies in 0..255
"""

from __future__ import annotations

import math

from shdr.ir.ops import Op
from shdr.ir.types import F16, I32, Scalar
from shdr.lanes.ir.flow import Join, values_in
from shdr.lanes.ir.graph import Graph
from shdr.lanes.ir.values import Node, Value

Range = tuple[float, float]  # of a float that is never NaN

_ANY = (-math.inf, math.inf)
_TAME = 2.0**40  # arithmetic on no more than this cannot overflow


def _widened(low: float, high: float) -> Range:
    """Allows for rounding."""
    return low - abs(low) * 2**-20 - 2**-100, high + abs(high) * 2**-20 + 2**-100


def _arithmetic(op: Op | Node, args: list[Range]) -> Range | None:
    if any(abs(end) > _TAME for ends in args for end in ends):
        return None
    if op is Op.ADD:
        return _widened(args[0][0] + args[1][0], args[0][1] + args[1][1])
    if op is Op.SUB:
        return _widened(args[0][0] - args[1][1], args[0][1] - args[1][0])
    products = [a * b for a in args[0] for b in args[1]]
    low, high = args[2] if op is Op.FMA else (0, 0)
    return _widened(min(products) + low, max(products) + high)


def _range(value: Value, args: list[Range | None]) -> Range | None:
    op, known = value.op, [ends for ends in args if ends]
    if op is Node.CONST:
        return None if math.isnan(value.data) else (value.data, value.data)
    if op is Op.CONVERT and not value.args[0].type.is_float:
        return _widened(value.args[0].low, value.args[0].high)
    if op in (Op.MIN, Op.MAX) and known:  # a NaN loses
        lows, highs = zip(*[ends or _ANY for ends in args], strict=True)
        return (min(lows), min(highs)) if op is Op.MIN else (max(lows), max(highs))
    if op is Op.SELECT and len(known) == 2:
        return min(known[0][0], known[1][0]), max(known[0][1], known[1][1])
    if len(known) < len(args):
        return None
    if op in (Op.FLOOR, Op.CEIL, Op.TRUNC, Op.ROUND_EVEN):
        return known[0][0] - 1, known[0][1] + 1
    return _arithmetic(op, known) if op in (Op.ADD, Op.SUB, Op.MUL, Op.FMA) else None


def _fits(ends: Range | None, type: Scalar) -> bool:
    low, high = ends or _ANY
    return max(type.lowest, I32.lowest) - 1 < low and high < min(type.highest, I32.highest) + 1


def simplify_floats(g: Graph, root: Join) -> None:
    ranges: dict[Value, Range | None] = {}
    for value in values_in(root):
        args = [ranges.get(arg) for arg in value.args]
        if value.type.is_float and value.type is not F16:
            ranges[value] = _range(value, args)
        if value.op in (Op.MIN, Op.MAX) and args[1]:
            a, b = value.args
            value.become(g.apply(Op.SELECT, g.apply(Op.LT, *((a, b) if value.op is Op.MIN else (b, a))), a, b))
        elif value.op is Op.CONVERT and value.type.is_integer and _fits(args[0], value.type):
            whole = g.node(Node.TRUNCATE, I32, value.args)
            whole.low, whole.high = map(math.trunc, args[0] or _ANY)
            value.become(g.convert(whole, value.type))
