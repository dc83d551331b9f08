"""Loop versioning for scalar code: one test ahead of a loop stands for the bounds tests of all its trips.

    loop (%k = %first)                      if %first or %end - 1 is outside entries, or they are far apart
      if %end <= %k: jump ^done     ->        the loop as it was
      %x = load entries[%k]                 loop (%k = %first), with no bounds test of entries[%k] and no poll
      repeat %k + 1

A gang shares each test among its lanes. For one lane, tests are half of all that a short loop does.
"""

from __future__ import annotations

from dataclasses import replace

from shdr.ir.ops import Op
from shdr.ir.types import UNSIGNED
from shdr.lanes import tuning
from shdr.lanes.access.positions import expanded, locate
from shdr.lanes.analysis import estimates, induction
from shdr.lanes.build.memories import FrameValues
from shdr.lanes.ir.flow import Access, Guard, Join, Loop, Step, Steps, rewrite, walk
from shdr.lanes.ir.graph import Graph
from shdr.lanes.ir.values import Node, Value
from shdr.lanes.optimise.simplify import Substitution, copied, renumber


def _range(loop: Loop) -> tuple[Value, Value, Value] | None:
    """The counter, its first value and its end, of a small innermost loop that counts up by one."""
    test = loop.body[0]
    if not (isinstance(test, Guard) and test.condition.op is Op.LE):
        return None
    end, counter = test.condition.args
    is_small = estimates.size(loop) <= tuning.LARGEST_VERSIONED_LOOP
    if not is_small or any(isinstance(step, Loop) for step in walk(loop.body)):
        return None
    counts = induction.steps(loop).get(counter) == 1 and counter.type.bits >= 32 and end.born < loop.id
    return (counter, loop.first[loop.results.index(counter)], end) if counts else None


def _is_inside_at(g: Graph, launch: FrameValues, access: Access, loop: Loop, counter: Value, at: Value) -> Value | None:
    """Whether an access is in bounds when the counter is `at`, if its address is linear in the counter alone."""
    place, terms = access.place, expanded(access.place)
    moving = [term for term in terms if term.index.born >= loop.id]
    if len(moving) != 1 or access.update or access.places or any(term.length is not None for term in terms):
        return None
    index, stride = moving[0].index, moving[0].stride
    is_counter = index is counter or (index.op is Node.NARROWED and index.args[0] is counter)
    others = [operand for operand in replace(place, terms=()).operands() if operand.born >= loop.id]
    if not is_counter or others or abs(stride) > tuning.CACHE_LINE:
        return None
    place = replace(place, terms=tuple(replace(term, index=at) if term is moving[0] else term for term in terms))
    return locate(g, place, launch.size(place.memory, writing=bool(access.values))).holds(g, access.size)


def version_loops(g: Graph, root: Join, launch: FrameValues) -> None:
    def versions(loop: Step) -> Steps:
        if not isinstance(loop, Loop) or not (found := _range(loop)):
            return [loop]
        counter, first, end = found
        tests: dict[Access, Value] = {}
        for access in [step for step in walk(loop.body[1:]) if isinstance(step, Access)]:
            low, high = (_is_inside_at(g, launch, access, loop, counter, at) for at in (first, g.apply(Op.SUB, end, 1)))
            if low and high:
                tests[access] = g.apply(Op.AND, low, high)
        if g.all_of(tests.values()).op is Node.CONST:
            return [loop]
        trips = g.convert(g.apply(Op.SUB, end, first), UNSIGNED[counter.type.bits])
        is_safe = g.all_of([g.apply(Op.LE, trips, tuning.MOST_UNPOLLED_TRIPS), *tests.values()])
        general = Guard(copied(g, [loop], Substitution(g, {}), {}), g.apply(Op.NOT, is_safe), began=loop.began)
        loop.trips = min(loop.trips or tuning.MOST_UNPOLLED_TRIPS, tuning.MOST_UNPOLLED_TRIPS)
        for access in tests:
            access.is_inside = True
        return [general, loop]

    rewrite(root, versions)
    renumber(g, root)
