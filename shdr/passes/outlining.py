"""Decides which functions stay calls: cold ones, and large ones with many callers when the program is large.

Only a function that computes from its arguments, uniforms and globals alone can, since a call hides from its body
which values are uniform, and that decides how memory is accessed.
"""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass

from shdr.ir import nodes as n
from shdr.ir import walk

INLINED_BUDGET = 6000  # statements and operations in the whole program
SMALLEST = 60  # of a function worth a call
LIBRARY_SIZE = 50  # the most that a built-in counts as: the large ones are mostly branches that fold away


@dataclass(frozen=True, slots=True)
class Outline:
    """Globals go in after the parameters, and those that may change come out after the results."""

    name: str
    reads: tuple[n.Var, ...]
    changes: tuple[n.Var, ...]


class _Body:
    def __init__(self, function: n.Function) -> None:
        self.statements = list(walk.statements(function.body))
        self.expressions = list(walk.subexpressions(*[e for s in self.statements for e in walk.operands(s)]))
        self.calls = Counter(s.function for s in self.statements if isinstance(s, n.Call))
        self.memories = [s.address.memory for s in self.statements if isinstance(s, n.Load | n.Store)]
        self.memories += [
            s.target for s in self.statements if isinstance(s, n.Declare) and isinstance(s.target, n.Memory)
        ]
        self.size = len(self.statements) + sum(isinstance(e, n.Apply) for e in self.expressions)

    def is_self_contained(self, users: Counter[object]) -> bool:
        def is_own(memory: n.Memory | n.Expr) -> bool:
            if not isinstance(memory, n.Memory):
                return False
            return memory.space in (n.Space.UNIFORM, n.Space.CONSTANT) or (
                memory.space is n.Space.PRIVATE and users[memory] == 1
            )

        return (
            all(map(is_own, self.memories))
            and not any(isinstance(s, n.Atomic | n.Collective | n.Barrier | n.Fence | n.Stop) for s in self.statements)
            and not any(isinstance(e, n.LaunchId | n.Region | n.SizeOf) for e in self.expressions)
        )


def _best_to_outline(
    bodies: dict[n.Function, _Body], able: set[n.Function], chosen: set[n.Function]
) -> n.Function | None:
    sizes: dict[n.Function, int] = {}
    for function, body in bodies.items():
        sizes[function] = body.size + sum(
            sizes[callee] * count for callee, count in body.calls.items() if callee not in chosen
        )
        if function.span is None:
            sizes[function] = min(sizes[function], LIBRARY_SIZE)
    entry = next(reversed(bodies))
    copies = Counter({entry, *chosen})
    for function, body in reversed(bodies.items()):
        copies.update(
            {callee: copies[function] * count for callee, count in body.calls.items() if callee not in chosen}
        )
    if sum(sizes[function] for function in {entry, *chosen} if not function.cold) <= INLINED_BUDGET:
        return None
    candidates = [f for f in bodies if f in able and copies[f] > 1 and sizes[f] >= SMALLEST]
    return max(candidates, key=lambda function: sizes[function] * (copies[function] - 1), default=None)


def outlines(entry: n.Function, globals_: set[n.Var], addressed: list[n.Memory]) -> dict[n.Function, Outline]:
    bodies = {function: _Body(function) for function in walk.functions(entry)}
    users: Counter[object] = Counter(
        [*addressed, *[memory for body in bodies.values() for memory in set(body.memories)]]
    )
    able: set[n.Function] = set()
    for function, body in bodies.items():
        if able.issuperset(body.calls) and body.is_self_contained(users):
            able.add(function)
    chosen = {function for function in able if function.cold}
    while best := _best_to_outline(bodies, able, chosen):
        chosen.add(best)

    def outline(number: int, function: n.Function) -> Outline:
        reached = [bodies[callee] for callee in walk.functions(function)]
        changes = [var for body in reached for s in body.statements for var in walk.targets(s) if var in globals_]
        reads = [e for body in reached for e in body.expressions if isinstance(e, n.Var) and e in globals_]
        return Outline(f"function{number}", tuple(dict.fromkeys(reads + changes)), tuple(dict.fromkeys(changes)))

    return {function: outline(number, function) for number, function in enumerate(bodies) if function in chosen}
