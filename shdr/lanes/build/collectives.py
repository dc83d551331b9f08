"""Subgroup operations as arithmetic on whole vectors. The gang is the subgroup, and `active` its running lanes.

subgroupAdd(x)   ->   v = select active, x, 0;  v += v[lane ^ 1];  v += v[lane ^ 2];  ...;  v[0]
"""

from __future__ import annotations

import math

from shdr.ir.nodes import Collective
from shdr.ir.ops import Op, SubgroupOp
from shdr.ir.types import BOOL, U32, Number, Scalar
from shdr.lanes.build.gang import Gang
from shdr.lanes.ir.graph import Graph
from shdr.lanes.ir.values import Node, Value


def identity(op: Op, type: Scalar, *, visible: bool = False) -> Number:
    """What changes nothing when combined; or, if `visible`, what an exclusive scan starts from."""
    if type.is_float:
        if visible:
            return {Op.ADD: 0.0, Op.MUL: 1.0, Op.MIN: math.inf, Op.MAX: -math.inf}[op]
        return {Op.ADD: -0.0, Op.MUL: 1.0}.get(op, math.nan)
    return {Op.MUL: 1, Op.MIN: type.highest, Op.MAX: type.lowest, Op.AND: True if type is BOOL else -1}.get(op, 0)


def _padded(g: Graph, op: Op, value: Value, active: Value) -> Value:
    return g.apply(Op.SELECT, active, value, g.const(value.type, identity(op, value.type)))


def _distances(limit: int) -> list[int]:
    return [1 << bit for bit in range(limit.bit_length() - 1)]


def _shifted_up(g: Graph, value: Value, distance: int) -> Value:
    return g.permute(value, [max(lane - distance, 0) for lane in range(g.width)])


def reduce(g: Graph, op: Op, value: Value, active: Value, cluster: int | None = None) -> Value:
    size, lanes = min(cluster or g.width, g.width), range(g.width)
    value = _padded(g, op, value, active)
    for distance in _distances(size):
        value = g.apply(op, value, g.permute(value, [lane ^ distance for lane in lanes]))
    # A cluster's first lane had its operands in the defined order.
    return g.pick(value, 0) if size == g.width else g.permute(value, [lane - lane % size for lane in lanes])


def scan(g: Graph, op: Op, value: Value, active: Value) -> Value:
    value = _padded(g, op, value, active)
    for distance in _distances(g.width):
        combined = g.apply(op, _shifted_up(g, value, distance), value)
        value = g.apply(Op.SELECT, g.apply(Op.LT, g.lane_numbers(), distance), value, combined)
    return value


def _first_lane(g: Graph, active: Value) -> Value:
    return g.convert(g.apply(Op.TRAILING_ZEROS, g.ballot(active)), U32)


def is_first(g: Graph, active: Value) -> Value:
    return g.apply(Op.EQ, g.lane_numbers(), _first_lane(g, active))


def first(g: Graph, value: Value, active: Value) -> Value:
    """The value in the lowest active lane."""
    return g.shuffle(value, _first_lane(g, active))


def exclusive_scan(g: Graph, op: Op, value: Value, active: Value) -> Value:
    start = g.const(value.type, identity(op, value.type, visible=True))
    return g.apply(Op.SELECT, is_first(g, active), start, _shifted_up(g, scan(g, op, value, active), 1))


def last(g: Graph, value: Value, active: Value) -> Value:
    """The value in the highest active lane."""
    lane = g.convert(g.apply(Op.SUB, 63, g.apply(Op.LEADING_ZEROS, g.ballot(active))), U32)
    return g.shuffle(value, lane)


def _shuffle(g: Graph, value: Value, lane: Value, active: Value) -> Value:
    zero = g.const(value.type, 0)
    value, inside = g.apply(Op.SELECT, active, value, zero), g.apply(Op.AND, lane, g.width - 1)
    moved = g.permute(value, inside.data) if inside.op is Node.PATTERN else g.shuffle(value, inside)
    return g.apply(Op.SELECT, g.apply(Op.LT, lane, g.width), moved, zero)


def _neighbour(g: Graph, value: Value, active: Value, distance: int) -> Value:
    partners = [lane ^ distance for lane in range(g.width)]
    return g.apply(Op.SELECT, g.permute(active, partners), g.permute(value, partners), value)


def lower(g: Graph, gang: Gang, statement: Collective, args: list[Value], active: Value) -> Value:
    op = statement.combine or Op.ADD
    match statement.share:
        case SubgroupOp.BALLOT:
            return g.ballot(g.apply(Op.AND, args[0], active))
        case SubgroupOp.SHUFFLE:
            return _shuffle(g, args[0], args[1], active)
        case SubgroupOp.REDUCE:
            return reduce(g, op, args[0], active, statement.cluster)
        case SubgroupOp.SCAN:
            return scan(g, op, args[0], active)
        case SubgroupOp.EXCLUSIVE_SCAN:
            return exclusive_scan(g, op, args[0], active)
        case SubgroupOp.NEIGHBOUR_X:
            return _neighbour(g, args[0], active, 1)
        case SubgroupOp.NEIGHBOUR_Y:
            return _neighbour(g, args[0], active, gang.shape[0] if gang.shape else 2)
