"""Loop-invariant code motion for loads. The schedule does it for pure values.

    loop                            %x = load centres[%i]
      %x = load centres[%i]   ->    loop
      ...                             ...

A load cannot fail, so it may leave a branch too. Neither its address nor its memory may change in the loop.
"""

from __future__ import annotations

from shdr.lanes.analysis.effects import Effects
from shdr.lanes.ir.flow import Access, Clear, Join, Loop, Nest, Steps, rewrite, walk
from shdr.lanes.ir.graph import Graph
from shdr.lanes.optimise.simplify import renumber


def hoist_invariant_loads(g: Graph, root: Join, no_alias: bool) -> None:
    effects, hoisted = Effects(root, no_alias), Steps()

    def with_its_loads_first(loop: Loop) -> Steps:
        steps = list(walk(loop.body))
        accesses = [step for step in steps if isinstance(step, Access)]
        changed = {access.place.memory for access in accesses if access.values}
        changed |= {step.memory for step in steps if isinstance(step, Clear)}
        loads = [
            load
            for load in accesses
            if all(operand.born < loop.id for operand in load.operands())
            and not effects.overlaps(load.place.memory, changed)
        ]
        constant = [load for load in loads if effects.is_constant(load.place.memory)]
        invariant = dict.fromkeys(loads if loads != constant and effects.is_isolated(loop) else constant)
        rewrite(loop, lambda step: [] if step in invariant else [step])
        hoisted.extend(invariant)
        return [*invariant, loop]

    for nest in reversed([step for step in walk([root]) if isinstance(step, Nest)]):
        nest.body = [
            new for step in nest.body for new in (with_its_loads_first(step) if isinstance(step, Loop) else [step])
        ]
    if hoisted:
        renumber(g, root)
