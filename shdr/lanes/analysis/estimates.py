"""Rough measures of a flattened program. They steer choices, and never decide a result."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Mapping
from itertools import accumulate

from shdr.ir.ops import Op
from shdr.lanes import tuning
from shdr.lanes.build.memories import ACCESS_WEIGHT
from shdr.lanes.build.storage import CLEARED_AT_ONCE
from shdr.lanes.ir.flow import (
    Access,
    Clear,
    Compute,
    Guard,
    Join,
    Loop,
    Machine,
    MachineOp,
    Nest,
    Step,
    Steps,
    values_in,
    walk,
)
from shdr.lanes.ir.graph import weight
from shdr.lanes.ir.values import Node, Value, operands_first


def frequencies(nest: Nest, times: int = 1) -> dict[Step, int]:
    """About how often each step runs. A loop counts once for each trip."""
    found: dict[Step, int] = {}
    for step in nest.body:
        found[step] = times * (step.trips or tuning.UNKNOWN_TRIPS) if isinstance(step, Loop) else times
        if isinstance(step, Nest):
            found.update(frequencies(step, found[step]))
    return found


def instructions(root: Join) -> int:
    """About how many a gang runs."""
    seen: set[Value] = set()
    total = 1
    for step, times in frequencies(root).items():
        values = list(operands_first(step.operands(), seen.__contains__))
        seen.update(values)
        total += times * (sum(map(weight, values)) + ACCESS_WEIGHT * isinstance(step, Access))
    return total


def hidden_cost(step: Step, width: int, callees: Mapping[str, int | None]) -> int | None:
    """The instructions that `instructions` leaves out, of a clear, a product or a call; None if they have no bound."""
    if isinstance(step, Clear):
        return (step.memory.size or 0) * width // CLEARED_AT_ONCE
    if isinstance(step, Machine) and step.op is MachineOp.PRODUCT:
        return len(step.results) * step.options["depth"]
    return callees[step.options["function"]] if isinstance(step, Machine) and step.op is MachineOp.CALL else 0


def cost(root: Join, width: int, callees: Mapping[str, int | None]) -> int | None:
    """All that a gang runs, unless a loop has no known bound. Launches with a low cost run unwatched."""
    total = 0
    for step, times in frequencies(root).items():
        hidden = hidden_cost(step, width, callees)
        if hidden is None or (isinstance(step, Loop) and step.trips is None):
            return None
        total += times * hidden
    return total + instructions(root)


def guess(nest: Nest, known: Mapping[Loop, int], callees: Mapping[str, int], feared: int = tuning.FEARED_TRIPS) -> int:
    """The instructions of scheduled steps on their usual path. A loop whose trips are not `known` counts as long."""
    total = 0
    for step in nest.body:
        if isinstance(step, Loop):
            trips = known.get(step)
            total += (trips or feared) * guess(step, known, callees, feared if trips else tuning.FEARED_INNER_TRIPS)
        elif isinstance(step, Nest) and not (isinstance(step, Guard) and step.rare):
            total += guess(step, known, callees, feared)
        elif isinstance(step, Machine):
            total += callees[step.options["function"]] if step.op is MachineOp.CALL else ACCESS_WEIGHT
        elif isinstance(step, Compute):
            total += weight(step.value)
    return total


def size(nest: Nest) -> int:
    """The weight of a nest's own code."""
    inside = [value for value in values_in(nest) if not isinstance(nest, Loop) or value.born >= nest.id]
    return sum(map(weight, inside)) + ACCESS_WEIGHT * sum(isinstance(step, Access) for step in walk([nest]))


def most_live(root: Join) -> int:
    """About how many varying values are needed at once."""
    values = values_in(root)
    last_use = {arg: at for at, value in enumerate(values) for arg in value.args}
    ends = Counter(last_use.get(value, at) for at, value in enumerate(values) if value.varies and value.born)
    changes = [(value.varies and value.born > 0) - ends[at] for at, value in enumerate(values)]
    return max(accumulate(changes), default=0)


def kept_through(loop: Loop) -> int:
    """The varying values that a loop carries, or takes from outside."""
    inside = [value for value in values_in(loop) if value.born >= loop.id]
    taken = {arg for value in inside if value.type.is_float for arg in value.args if arg.born < loop.id}
    loads = [step for step in walk(loop.body) if isinstance(step, Access)]
    taken |= {r for load in loads if all(part.born < loop.id for part in load.operands()) for r in load.results}
    return sum(value.varies for value in (*taken, *loop.results))


def longest_chain(root: Nest) -> int:
    """The most operations that each wait for the one before."""
    depths: dict[Value, int] = {}
    for value in values_in(root):
        is_inside = value.varies and (not isinstance(root, Loop) or value.born >= root.id)
        depths[value] = is_inside + max([depths[arg] for arg in value.args], default=0)
    return max(depths.values(), default=0)


def slopes(body: Steps, known: dict[Value, float]) -> dict[Value, float]:
    """Given how far some values move, about how far each of the others does; infinitely if that is unknown."""
    for step in walk(body):
        for value in operands_first(step.first if isinstance(step, Loop) else step.operands(), known.__contains__):
            moves = [known[arg] for arg in value.args]
            if not any(moves):
                known[value] = 0
            elif value.op in (Op.MUL, Op.DIV, Op.SHR) and value.type.is_integer:
                factor = float(abs(value.args[1].data)) if value.args[1].op is Node.CONST else None
                scale = {Op.MUL: factor or math.inf, Op.DIV: 1 / (factor or 1), Op.SHR: 0.5 ** min(factor or 0, 64)}
                known[value] = max(moves) * scale[Op(value.op)]
            else:
                known[value] = max(moves[1:] if value.op is Op.SELECT else moves)
        if isinstance(step, Loop):
            known.update({result: known[first] for result, first in zip(step.results, step.first, strict=True)})
    return known


def bytes_moved(access: Access, moves: dict[Value, float]) -> float:
    return sum(moves[term.index] * abs(term.stride) for term in access.place.terms)
