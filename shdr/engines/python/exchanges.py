"""What the invocations of a subgroup get when they meet."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import Any

from shdr.engines.python.emit.module import Exchange
from shdr.ir import semantics
from shdr.ir.ops import Op, SubgroupOp
from shdr.ir.types import Number, Scalar

Requests = dict[int, tuple[Any, ...]]  # each active lane's arguments
Answers = list[Any] | dict[int, Any]  # by lane


def exchange(what: Exchange, subgroup_size: int) -> Callable[[Requests], Answers]:
    return functools.partial(_EXCHANGES[what.share], what, subgroup_size)


def _neutral(op: Op | None, type: Scalar) -> Number:
    """What an exclusive scan gives its first lane."""
    lowest, highest = (-math.inf, math.inf) if type.is_float else (type.lowest, type.highest)
    values: dict[Op | None, Number] = {Op.MUL: 1, Op.AND: -1, Op.MIN: highest, Op.MAX: lowest}
    return semantics.normalise(type, values.get(op, 0))


def _operands(what: Exchange, size: int, requests: Requests) -> tuple[list[Any], semantics.Operation]:
    """A value for every lane, those that are inactive changing nothing, and the operation."""
    assert what.combine is not None
    idle = _neutral(what.combine, what.type)
    if what.type.is_float:
        idle = {Op.ADD: -0.0, Op.MUL: 1.0}.get(what.combine, math.nan)
    values = [requests[lane][0] if lane in requests else idle for lane in range(size)]
    return values, semantics.operation(what.combine, what.type, what.type)


def _reduce(what: Exchange, size: int, requests: Requests) -> Answers:
    values, combine = _operands(what, size, requests)
    cluster = min(what.cluster or size, size)
    while len(values) * cluster > size:
        values = list(map(combine, values[::2], values[1::2]))
    return {lane: values[lane // cluster] for lane in requests}


def _scan(what: Exchange, size: int, requests: Requests) -> Answers:
    values, combine = _operands(what, size, requests)
    distance = 1
    while distance < size:
        values[distance:] = list(map(combine, values, values[distance:]))
        distance *= 2
    return values


def _exclusive_scan(what: Exchange, size: int, requests: Requests) -> Answers:
    sums, first = _scan(what, size, requests), min(requests)
    return {lane: sums[lane - 1] if lane > first else _neutral(what.combine, what.type) for lane in requests}


def _ballot(what: Exchange, size: int, requests: Requests) -> Answers:
    return [sum(1 << lane for lane, (vote,) in requests.items() if vote)] * size


def _shuffle(what: Exchange, size: int, requests: Requests) -> Answers:
    absent = (semantics.normalise(what.type, 0),)
    return {lane: requests.get(source, absent)[0] for lane, (_, source) in requests.items()}


def _neighbour(what: Exchange, size: int, requests: Requests) -> Answers:
    bit = 1 if what.share is SubgroupOp.NEIGHBOUR_X else 2
    return {lane: requests.get(lane ^ bit, own)[0] for lane, own in requests.items()}


_EXCHANGES = {
    SubgroupOp.BALLOT: _ballot,
    SubgroupOp.SHUFFLE: _shuffle,
    SubgroupOp.REDUCE: _reduce,
    SubgroupOp.SCAN: _scan,
    SubgroupOp.EXCLUSIVE_SCAN: _exclusive_scan,
    SubgroupOp.NEIGHBOUR_X: _neighbour,
    SubgroupOp.NEIGHBOUR_Y: _neighbour,
}
