"""Rewrites `for (i = varying; ...; i += uniform)` as the varying start plus a uniform counter.

An address made from `i` then keeps the lane pattern of the start.
"""

from __future__ import annotations

from shdr.ir.ops import Op
from shdr.lanes.analysis.linear import Splitter
from shdr.lanes.ir.flow import Cycle, Join, walk
from shdr.lanes.ir.graph import Graph


def split_counters(g: Graph, root: Join) -> None:
    splitter = Splitter(g, root)
    for cycle in walk([root]):
        if not isinstance(cycle, Cycle):
            continue
        carried = list(zip(cycle.results, cycle.first, cycle.following, strict=True))
        for position, (result, first, following) in enumerate(carried):
            if not (result.varies and result.type.is_integer):
                continue
            form = splitter.split(following)
            if list(form.terms) == [result] and form.terms[result].equals(1) and not form.conditions:
                counter, step = g.pinned(result.type, cycle.id), g.convert(form.uniform, result.type)
                counter.level = max(counter.level, step.level)
                carried[position] = counter, g.const(result.type, 0), g.apply(Op.ADD, counter, step)
                result.become(g.apply(Op.ADD, counter, first))
        if carried:
            cycle.results, cycle.first, cycle.following = zip(*carried, strict=True)
