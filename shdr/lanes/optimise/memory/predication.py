"""If-conversion of short branches that access memory. Loads cannot fail, so they run in any case.

In scalar code, that is done for a branch on what an indirect load gave:

    %seen = load visited[%node]             %seen = load visited[%node]
    if %seen == 0                   ->      store level[%node] where %seen == 0 = %depth
      store level[%node] = %depth

The CPU guesses such a branch badly, and learns of it only after a cache miss. Without it, the misses of several trips
overlap. A predicated store that should not happen goes to scratch memory instead (`access.writes`).

In a gang it is done for vector loads of shared memory, as in `i >= k ? tile[i - k] : 0`. They cost less than the masks.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from shdr.ir.nodes import Space
from shdr.ir.ops import Op
from shdr.lanes import switches, tuning
from shdr.lanes.access.positions import expanded
from shdr.lanes.analysis.linear import Splitter
from shdr.lanes.build.storage import accesses_in
from shdr.lanes.ir.flow import Access, Guard, Join, Jump, Loop, Step, Steps, rewrite, walk
from shdr.lanes.ir.graph import Graph, weight
from shdr.lanes.ir.values import Value, operands_first
from shdr.lanes.optimise.memory.coalescing import lanes_are_far_apart
from shdr.lanes.optimise.simplify import renumber

_Arm = tuple[list[Access], Jump]


def _arm(steps: Steps, join: Join) -> _Arm | None:
    """The steps, if they only load and store and then reach the join."""
    *rest, last = steps
    accesses = [step for step in rest if isinstance(step, Access) and not step.update and not step.places]
    return (accesses, last) if isinstance(last, Jump) and last.target is join and accesses == rest else None


def _is_short(join: Join, arms: list[_Arm]) -> bool:
    steps: Steps = [step for accesses, jump in arms for step in (*accesses, jump)]
    operands = [operand for step in steps for operand in step.operands()]
    work = sum(map(weight, operands_first(operands, lambda value: value.number < join.began)))
    scalars = sum(len(access.scalars) for accesses, _ in arms for access in accesses)
    return scalars <= tuning.MOST_PREDICATED and work <= tuning.SELECT_BUDGET


def _straightened(g: Graph, join: Join, condition: Value, arms: list[_Arm]) -> Steps:
    for (accesses, _), holds in zip(arms, (condition, g.apply(Op.NOT, condition)), strict=True):
        for store in [access for access in accesses if access.values]:
            store.place = replace(store.place, guard=g.apply(Op.AND, store.place.guard, holds))
            store.is_predicated = True
    for result, *values in zip(join.results, *[jump.values for _, jump in arms], strict=True):
        result.become(g.apply(Op.SELECT, condition, *values))
    return [access for accesses, _ in arms for access in accesses]


def _convert(g: Graph, root: Join, pays: Callable[[Guard, list[Access]], bool]) -> None:
    converted: dict[Step, Steps] = {}
    for join in walk(root.body):
        if isinstance(join, Join) and not join.waits and isinstance(guard := join.body[0], Guard):
            arms = [arm for steps in (guard.body, join.body[1:]) if (arm := _arm(steps, join))]
            accesses = [access for accesses, _ in arms for access in accesses]
            if len(arms) == 2 and pays(guard, accesses) and (switches.forced("predication") or _is_short(join, arms)):
                converted[join] = _straightened(g, join, guard.condition, arms)
    if converted:
        rewrite(root, lambda step: converted.get(step, [step]))
        renumber(g, root)


def predicate_stores(g: Graph, root: Join) -> None:
    """For a gang of one lane."""
    in_loops = [inner for step in walk([root]) if isinstance(step, Loop) for inner in walk(step.body)]
    loads = {result: step for step in in_loops if isinstance(step, Access) for result in step.results}

    def loaded_in(step: Step) -> list[Access]:
        return [loads[value] for value in operands_first(step.operands()) if value in loads]

    _convert(g, root, lambda guard, _: switches.forced("predication") or any(map(loaded_in, loaded_in(guard))))


def speculate_loads(g: Graph, root: Join) -> None:
    shared = {access for accesses in accesses_in(root, Space.SHARED).values() for access in accesses}
    splitter = Splitter(g, root)

    def is_cheap(load: Access) -> bool:
        is_static = all(splitter.split(term.index).is_static for term in expanded(load.place))
        return is_static and not load.values and not lanes_are_far_apart(splitter, load.place, load.size)

    def pays(guard: Guard, loads: list[Access]) -> bool:
        return guard.condition.varies and bool(loads) and shared.issuperset(loads) and all(map(is_cheap, loads))

    _convert(g, root, pays)
