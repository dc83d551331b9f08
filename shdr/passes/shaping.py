"""Chooses the gang's width and shape, from a first flattening of the program."""

from __future__ import annotations

import math
import os

from shdr.ir.frame import Variant
from shdr.ir.nodes import Memory, Space
from shdr.ir.ops import Op
from shdr.ir.program import Size
from shdr.passes.coalescing import lanes_are_far_apart
from shdr.passes.flatten import Flattener
from shdr.passes.flow import Access, Active, Cycle, Join, Nest, Step, Steps, Sync, walk
from shdr.passes.gang import Gang, Vectors
from shdr.passes.graph import Graph, weight
from shdr.passes.linear import Splitter
from shdr.passes.memories import ACCESS_WEIGHT
from shdr.passes.survey import Survey
from shdr.passes.values import Node, Value, operands_first

FEWEST_LANES = 4
REPEAT_BUDGET = 480  # the weight of a loop body, once repeated
UNKNOWN_TRIPS = 16  # what a loop with no known bound counts as


def _box(width: int, order: list[int], variant: Variant, quads: bool) -> Size:
    """Fills the axes in order, each as far as the launch extends."""
    shape = [2, 2, 1] if quads else [1, 1, 1]
    for axis in order:
        while math.prod(shape) < width and shape[axis] < variant.extent[axis]:
            shape[axis] *= 2
    shape[order[0]] *= width // math.prod(shape)
    return shape[0], shape[1], shape[2]


def _in_workgroups(survey: Survey, variant: Variant, width: int) -> Gang:
    if survey.uses_subgroups:
        return Gang(variant.subgroup_size)
    return Gang(min(width, max(1 << (math.prod(variant.local_size) - 1).bit_length(), FEWEST_LANES)))


def first_guess(survey: Survey, variant: Variant, vectors: Vectors) -> Gang:
    if survey.uses_workgroups or variant.ordered:
        return _in_workgroups(survey, variant, vectors.lanes)
    return Gang(vectors.lanes, _box(vectors.lanes, [0, 1, 2], variant, survey.uses_neighbours))


def _frequencies(nest: Nest, times: int = 1) -> dict[Step, int]:
    """About how often each step runs."""
    found: dict[Step, int] = {}
    if isinstance(nest, Cycle):
        times *= nest.trips or UNKNOWN_TRIPS
    for step in nest.body:
        found[step] = times
        if isinstance(step, Nest):
            found.update(_frequencies(step, times))
    return found


def cost(root: Join) -> int | None:
    """Roughly the instructions that a gang runs at most; None if a loop has no known bound."""
    if any(isinstance(step, Cycle) and step.trips is None for step in walk([root])):
        return None
    seen: set[Value] = set()
    total = 1
    for step, times in _frequencies(root).items():
        values = list(operands_first(step.operands(), seen.__contains__))
        seen.update(values)
        times *= step.trips or 1 if isinstance(step, Cycle) else 1
        total += times * (sum(map(weight, values)) + ACCESS_WEIGHT * isinstance(step, Access))
    return total


def _slopes(body: Steps, slopes: dict[Value, float]) -> dict[Value, float]:
    """Given how far some values move, about how far each of the others does; infinitely if that is unknown."""
    for step in walk(body):
        for value in operands_first(step.first if isinstance(step, Cycle) else step.operands(), slopes.__contains__):
            moves = [slopes[arg] for arg in value.args]
            if not any(moves):
                slopes[value] = 0
            elif value.op in (Op.MUL, Op.DIV, Op.SHR) and value.type.is_integer:
                factor = abs(value.args[1].data) if value.args[1].op is Node.CONST else None
                scale = {Op.MUL: factor or math.inf, Op.DIV: 1 / (factor or 1), Op.SHR: 0.5 ** (factor or 0)}
                slopes[value] = max(moves) * scale[Op(value.op)]
            else:
                slopes[value] = max(moves[1:] if value.op is Op.SELECT else moves)
        if isinstance(step, Cycle):
            slopes.update({result: slopes[first] for result, first in zip(step.results, step.first, strict=True)})
    return slopes


def _moved(access: Access, slopes: dict[Value, float]) -> float:
    return sum(slopes[term.index] * abs(term.stride) for term in access.place.terms)


def _weight_of(body: Steps) -> int:
    steps = list(walk(body))
    first = min([step.id for step in steps if step.id], default=0)
    values = operands_first(
        [operand for step in steps for operand in step.operands()], lambda value: value.born < first
    )
    return sum(map(weight, values)) + ACCESS_WEIGHT * sum(isinstance(step, Access) for step in steps)


def repeats(g: Graph, root: Join) -> dict[object, int]:
    """The loops in which each lane walks along memory of its own, with the trips whose reads can be made one."""
    found, splitter = {}, Splitter(g, root)
    for cycle in [step for step in walk([root]) if isinstance(step, Cycle)]:
        steps = list(walk(cycle.body))
        if any(isinstance(step, Cycle | Sync) or (isinstance(step, Access) and step.values) for step in steps):
            continue
        counters: dict[Value, float] = {
            result: following.args[1].data
            for result, following in zip(cycle.results, cycle.following, strict=True)
            if following.op is Op.ADD and following.args[0] is result and following.args[1].op is Node.CONST
        }
        slopes = _slopes(cycle.body, counters)
        reads = [step for step in steps if isinstance(step, Access) and 0 < _moved(step, slopes) <= step.size <= 8]
        if any(lanes_are_far_apart(splitter, read.place, read.size) for read in reads):
            times = 8 if _weight_of([cycle]) * 8 <= REPEAT_BUDGET else 4
            if _weight_of([cycle]) * times <= REPEAT_BUDGET:
                found[cycle.source] = times
    return found


def _axis_order(flattener: Flattener, root: Join) -> list[int]:
    """The axes, with those first along which the fewest accesses would be gathers or scatters."""
    frequencies = _frequencies(root)

    def scattered(axis: int) -> float:
        slopes = _slopes(root.body, {flattener.ids.tile_position(axis): 1 / flattener.ids.tile[axis]})
        total = 0
        for step, times in frequencies.items():
            if isinstance(step, Access) and not (
                isinstance(step.place.memory, Memory) and step.place.memory.space is Space.PRIVATE
            ):
                stride = _moved(step, slopes)
                total += times * (stride > 4 * step.size) * (1 + bool(step.values))
        return total * (1 if axis == 0 else 1.5)  # x is the usual one, so it takes a clear case

    long = [axis for axis in range(3) if flattener.ids.variant.extent[axis] > 1]
    return sorted(long, key=scattered) if len(long) > 1 else long or [0]


def choose(flattener: Flattener, root: Join, vectors: Vectors) -> Gang:
    survey, variant = flattener.survey, flattener.ids.variant
    width = vectors.lanes * int(os.environ.get("SHDR_K", 1))
    if flattener.gang.shape is None:
        return _in_workgroups(survey, variant, width)
    quads = survey.uses_neighbours and any(isinstance(step, Active) for step in walk([root]))
    if os.environ.get("SHDR_SHAPE"):
        return Gang(width, eval(os.environ["SHDR_SHAPE"]))
    return Gang(width, _box(width, _axis_order(flattener, root), variant, quads))
