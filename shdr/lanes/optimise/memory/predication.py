"""Predicated stores for scalar code: a short branch on what an indirect load gave becomes straight code.

    %seen = load visited[%node]             %seen = load visited[%node]
    if %seen == 0                   ->      store level[%node] where %seen == 0 = %depth
      store level[%node] = %depth

The CPU guesses such a branch badly, and learns of it only after a cache miss. Without it, the misses of several trips
overlap. A predicated store that should not happen goes to scratch memory instead (`access.writes`).
"""

from __future__ import annotations

from dataclasses import replace

from shdr.ir.ops import Op
from shdr.lanes import switches, tuning
from shdr.lanes.ir.flow import Access, Guard, Join, Jump, Loop, Step, Steps, rewrite, walk
from shdr.lanes.ir.graph import Graph, weight
from shdr.lanes.ir.values import Value, operands_first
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


def predicate_stores(g: Graph, root: Join) -> None:
    in_loops = {inner for step in walk([root]) if isinstance(step, Loop) for inner in walk(step.body)}
    loads = {result: step for step in in_loops if isinstance(step, Access) for result in step.results}

    def loaded_in(values: tuple[Value, ...]) -> list[Access]:
        return [loads[value] for value in operands_first(values) if value in loads]

    def straightened(join: Step) -> Steps:
        if not (join in in_loops and isinstance(join, Join) and isinstance(guard := join.body[0], Guard)):
            return [join]
        arms = [arm for steps in (guard.body, join.body[1:]) if (arm := _arm(steps, join))]
        is_indirect = any(loaded_in(load.operands()) for load in loaded_in(guard.operands()))
        if len(arms) < 2 or not (switches.forced("predication") or (is_indirect and _is_short(join, arms))):
            return [join]
        for (accesses, _), holds in zip(arms, (guard.condition, g.apply(Op.NOT, guard.condition)), strict=True):
            for store in [access for access in accesses if access.values]:
                store.place = replace(store.place, guard=g.apply(Op.AND, store.place.guard, holds))
                store.is_predicated = True
        for result, *values in zip(join.results, *[jump.values for _, jump in arms], strict=True):
            result.become(g.apply(Op.SELECT, guard.condition, *values))
        return [access for accesses, _ in arms for access in accesses]

    rewrite(root, straightened)
    renumber(g, root)
