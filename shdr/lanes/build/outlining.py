"""Decides which functions stay calls: cold ones, and large ones with many callers when the program is large.

Only a function that computes from its arguments, uniforms and globals alone can, since a call hides from its body
which values are uniform, and that decides how memory is accessed. The exception is a cold function that
gives nothing back, such as the checker's report: it may use buffers that its callers do not.
"""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass

from shdr.ir import nodes as n
from shdr.ir import walk
from shdr.lanes import switches
from shdr.support import limits
from shdr.support.errors import CompileError

INLINED_BUDGET = 6000  # statements and operations in the whole program
SMALLEST = 60  # of a function worth a call
LIBRARY_SIZE = 50  # the most that a built-in counts as: the large ones are mostly branches that fold away


@dataclass(frozen=True, slots=True)
class Outline:
    """Globals go in after the parameters, and those that may change come out after the results."""

    name: str
    reads: tuple[n.Var, ...]
    changes: tuple[n.Var, ...]


def _is_set_before_use(body: n.Body, memory: n.Memory, written: int) -> bool:
    """Whether no read of a private memory can see what an earlier call left. Bit k of `written` is for byte k."""
    whole = (1 << (memory.size or 0)) - 1
    for statement in body:
        if written & whole == whole or (isinstance(statement, n.Declare) and statement.target is memory):
            return True
        if isinstance(statement, n.Load) and statement.address.memory is memory:
            return False
        if isinstance(statement, n.Store) and (address := statement.address).memory is memory:
            if not address.subscripts and 0 <= address.offset < (memory.size or 0):
                written |= (1 << sum(value.type.size for value in statement.values)) - 1 << address.offset
        elif not all(_is_set_before_use(inner, memory, written) for inner in walk.bodies(statement)):
            return False
    return True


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
        self.body = function.body

    def is_self_contained(self, users: Counter[object]) -> bool:
        def is_own(memory: n.Memory | n.Expr) -> bool:
            if not isinstance(memory, n.Memory):
                return False
            return memory.space in (n.Space.UNIFORM, n.Space.CONSTANT) or (
                memory.space is n.Space.PRIVATE and users[memory] == 1 and _is_set_before_use(self.body, memory, 0)
            )

        return (
            all(map(is_own, self.memories))
            and not any(isinstance(s, n.Atomic | n.Collective | n.Barrier | n.Fence | n.Stop) for s in self.statements)
            and not any(isinstance(e, n.LaunchId | n.Region | n.SizeOf) for e in self.expressions)
        )


class _Plan:
    """How large each function is, and how many copies it has, when only the `kept` ones stay calls."""

    def __init__(self, bodies: dict[n.Function, _Body], kept: set[n.Function]) -> None:
        inlined = {f: [call for call in body.calls.items() if call[0] not in kept] for f, body in bodies.items()}
        entry = next(reversed(bodies))
        self.sizes: dict[n.Function, int] = {}
        for function, body in bodies.items():
            size = body.size + sum(self.sizes[callee] * count for callee, count in inlined[function])
            self.sizes[function] = size if function.span or function is entry else min(size, LIBRARY_SIZE)
        self.total = sum(self.sizes[function] for function in {entry, *kept})
        self.copies = Counter({entry, *kept})
        for function in reversed(bodies):
            self.copies.update({callee: self.copies[function] * count for callee, count in inlined[function]})

    def saving(self, function: n.Function) -> int:
        return self.sizes[function] * (self.copies[function] - 1) if self.sizes[function] >= SMALLEST else 0


def _kept(bodies: dict[n.Function, _Body], able: list[n.Function]) -> set[n.Function]:
    kept = {function for function in able if function.cold or (function.span and switches.forced("outlining"))}
    while (plan := _Plan(bodies, kept)).total > INLINED_BUDGET:
        best = max(able, key=plan.saving, default=None)
        if best is None or plan.saving(best) <= 0:
            break
        kept.add(best)
    if plan.total > limits.INLINED_OPERATIONS:
        span = max(bodies, key=plan.saving).span or next(
            function.span for function in reversed(bodies) if function.span
        )
        assert span
        raise CompileError(
            span, f"the shader has over {limits.INLINED_OPERATIONS:,} operations once its calls are inlined"
        )
    return kept


def outlines(entry: n.Function, globals_: set[n.Var], addressed: list[n.Memory]) -> dict[n.Function, Outline]:
    bodies = {function: _Body(function) for function in walk.functions(entry)}
    users: Counter[object] = Counter(
        [*addressed, *[memory for body in bodies.values() for memory in set(body.memories)]]
    )
    able: dict[n.Function, None] = {}
    for function, body in bodies.items():
        if able.keys() >= body.calls.keys() and body.is_self_contained(users):
            able[function] = None
    able.pop(entry, None)
    chosen = _kept(bodies, [*able, *[f for f in bodies if f.cold and not f.results and f not in able]])

    def outline(number: int, function: n.Function) -> Outline:
        reached = [bodies[callee] for callee in walk.functions(function)]
        changes = [var for body in reached for s in body.statements for var in walk.targets(s) if var in globals_]
        reads = [e for body in reached for e in body.expressions if isinstance(e, n.Var) and e in globals_]
        return Outline(f"function{number}", tuple(dict.fromkeys(reads + changes)), tuple(dict.fromkeys(changes)))

    return {function: outline(number, function) for number, function in enumerate(bodies) if function in chosen}
