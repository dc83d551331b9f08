"""Splits a varying induction variable into its varying start and a uniform count.

    loop (%i = %lane)               loop (%count = 0)
      load data[%i]         ->        load data[%count + %lane]
      repeat %i + 256                 repeat %count + 256

The address then keeps the lane pattern of the start, and becomes a vector load.
"""

from __future__ import annotations

from shdr.ir.ops import Op
from shdr.lanes.analysis.linear import Splitter
from shdr.lanes.ir.flow import Join, Loop, walk
from shdr.lanes.ir.graph import Graph


def split_counters(g: Graph, root: Join) -> None:
    splitter = Splitter(g, root)
    for loop in walk([root]):
        if not isinstance(loop, Loop):
            continue
        carried = list(zip(loop.results, loop.first, loop.following, strict=True))
        for position, (result, first, following) in enumerate(carried):
            if not (result.varies and result.type.is_integer):
                continue
            form = splitter.split(following)  # it must be `result * 1 + a uniform step`
            if list(form.terms) == [result] and form.terms[result].equals(1) and not form.conditions:
                counter, step = g.pinned(result.type, loop.id), g.convert(form.uniform, result.type)
                counter.uniformity = max(counter.uniformity, step.uniformity)
                carried[position] = counter, g.const(result.type, 0), g.apply(Op.ADD, counter, step)
                result.become(g.apply(Op.ADD, counter, first))
        if carried:
            loop.results, loop.first, loop.following = zip(*carried, strict=True)
