"""Induction variables: the uniform counters of a loop, and the ranges that its test keeps them in."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from shdr.ir.ops import Op
from shdr.ir.types import SIGNED, Scalar
from shdr.lanes import tuning
from shdr.lanes.ir.flow import Loop
from shdr.lanes.ir.graph import Graph
from shdr.lanes.ir.ranges import trailing_zeros
from shdr.lanes.ir.values import Node, Value

_Partial = tuple[Scalar, int, int]  # a partial sum: its type, and the least and the most that it adds to the counter


@dataclass(frozen=True, slots=True)
class Bound:
    trips: int  # the most that pass the test
    is_tight: bool  # whether that says more than the types do
    ranges: dict[Value, tuple[int, int, int]]  # after the test: each counter's least and most, and its clear low bits


def steps(loop: Loop) -> dict[Value, int]:
    """The constant that each trip adds to each uniform counter."""
    found = {}
    for result, following in zip(loop.results, loop.following, strict=True):
        if following.op is Op.ADD and result.type.is_integer and not result.varies:
            start, step = following.args
            if start is result and step.op is Node.CONST:
                found[result] = SIGNED[result.type.bits].wrap(step.data)
    return found


def _conjuncts(g: Graph, condition: Value) -> Iterator[Value]:
    if condition.op is Op.AND:
        for part in condition.args:
            yield from _conjuncts(g, part)
    elif condition.op is Op.NOT and condition.args[0].op is Op.OR:
        for part in condition.args[0].args:
            yield from _conjuncts(g, g.apply(Op.NOT, part))
    else:
        yield condition


def _sum(value: Value, loop: Loop) -> tuple[Value, list[_Partial]] | None:
    """If a value is one of the loop's results plus invariants: that result, and the partial sums, innermost first."""
    if value.op is Node.PINNED:
        return value, [(value.type, 0, 0)]
    inside = [arg for arg in value.args if arg.born >= loop.id]
    if value.op not in (Op.ADD, Op.CONVERT) or len(inside) != 1 or not inside[0].type.is_integer:
        return None
    if found := _sum(inside[0], loop):
        _, low, high = found[1][-1]
        added = [arg for arg in value.args if arg is not inside[0]]
        found[1].append((value.type, low + sum(arg.low for arg in added), high + sum(arg.high for arg in added)))
    return found


def _trips(loop: Loop, test: Value) -> int | None:
    """How often `test` can hold in a row, if it compares a counter with a limit and no sum can wrap on the way."""
    if test.op not in (Op.LT, Op.LE) or not test.args[0].type.is_integer:
        return None
    rises = test.args[0].born >= loop.id
    moving, limit = test.args if rises else test.args[::-1]
    if moving.born < loop.id or limit.born >= loop.id or not (found := _sum(moving, loop)):
        return None
    counter, partials = found
    step = steps(loop).get(counter, 0)
    if not step or (step > 0) != rises:
        return None
    first, (_, least, most) = loop.first[loop.results.index(counter)], partials[-1]
    distance = limit.high - least - first.low if rises else first.high + most - limit.low
    if test.op is Op.LT:
        distance -= 1
    if distance < 0:
        return None
    travel = (distance - distance % abs(step) if first.op is Node.CONST else distance) + abs(step)
    low, high = (first.low, first.low + travel) if rises else (first.high - travel, first.high)
    low, high = min(low, first.low), max(high, first.high)
    fits = all(type.lowest <= low + less and high + more <= type.highest for type, less, more in partials)
    return distance // abs(step) + 1 if fits else None


def bound(g: Graph, loop: Loop, leaves: Value) -> Bound | None:
    """What follows from a test at the loop's top level, which each trip must pass."""
    counts = [trips for test in _conjuncts(g, g.apply(Op.NOT, leaves)) if (trips := _trips(loop, test))]
    if not counts:
        return None
    trips, ranges = min(counts), {}
    for counter, step in steps(loop).items():
        first, travel = loop.first[loop.results.index(counter)], step * (trips - 1)
        low, high = first.low + min(travel, 0), first.high + max(travel, 0)
        if counter.type.lowest <= low and high <= counter.type.highest:
            ranges[counter] = low, high, min(first.zeros, trailing_zeros(step))
    return Bound(trips, trips <= tuning.MOST_COUNTED_TRIPS, ranges)
