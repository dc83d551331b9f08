"""If-conversion: a join that only chooses between values becomes those values, which later passes can share or move.

    join -> (%y)
      if rarely %huge:
        %far = call sinFar(%x)      ->      %y = patched %huge, %near, %x, sinFar
        jump (%far)
      jump (%near)

Flattening has already made selects of the cheapest branches. Dearer ones follow only if a table will replace them.
"""

from __future__ import annotations

from shdr.ir.ops import Op
from shdr.lanes import tuning
from shdr.lanes.analysis.effects import is_pure_call
from shdr.lanes.analysis.sources import Sources
from shdr.lanes.ir.flow import Guard, Join, Jump, Machine, Step
from shdr.lanes.ir.graph import Graph, weight
from shdr.lanes.ir.values import Node, Value, operands_first


def _arrival(step: Step, join: Join) -> tuple[Value, ...] | None:
    return step.values if isinstance(step, Jump) and step.target is join else None


def _patched(g: Graph, guard: Guard, usual: tuple[Value, ...], join: Join) -> tuple[Value, ...] | None:
    call, *rest = guard.body
    if not (is_pure_call(call) and len(rest) == len(usual) == 1 and _arrival(rest[0], join) == call.results):
        return None
    assert isinstance(call, Machine)
    return (g.node(Node.PATCHED, usual[0].type, (guard.condition, usual[0], *call.args), call.options["function"]),)


def _is_tabulated(values: tuple[Value, ...], sources: Sources) -> bool:
    if not all(sources.of(value) and value.type.size == 4 for value in values):
        return False
    keys = set(map(sources.of, values))
    return sum(map(weight, operands_first(values, keys.__contains__))) >= tuning.CHEAPEST_LOOKUP * len(values)


def as_values(g: Graph, join: Join, sources: Sources | None) -> tuple[Value, ...] | None:
    """The join's results as pure values, if it should be replaced by them."""
    *guards, last = join.body
    if not (values := _arrival(last, join)) or not all(isinstance(step, Guard) for step in guards):
        return None
    is_free = True
    for guard in reversed(guards):
        assert isinstance(guard, Guard)
        if taken := _arrival(guard.body[0], join):
            values = tuple(g.apply(Op.SELECT, guard.condition, *pair) for pair in zip(taken, values, strict=True))
            is_free = False
        elif len(guards) > 1 or not (values := _patched(g, guard, values, join)):
            return None
    return values if is_free or (sources and _is_tabulated(values, sources)) else None
