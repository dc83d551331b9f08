"""Flattens loops: unrolled where the trip count is known and the budget allows, else as loops of the lane IR.

    for (k = 0; k < 2; k++) s += a[k];   ->   %0 = load a[0];  %1 = load a[1];  s + %0 + %1

`shaping` may ask for a partial unroll: several trips in each iteration, so that their accesses can be merged.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Protocol

from shdr.ir import nodes as n
from shdr.ir import walk
from shdr.ir.ops import Op
from shdr.lanes import switches, tuning
from shdr.lanes.build.memories import Memories
from shdr.lanes.build.paths import Action, Exit, Paths, Variables
from shdr.lanes.build.survey import Survey
from shdr.lanes.ir.values import Value


class Interpreter(Protocol):
    """What runs the statements in a loop: the `Flattener`."""

    paths: Paths
    memories: Memories
    survey: Survey
    breaks: dict[n.Label, Exit]
    continues: dict[n.Label, Exit]

    def value(self, expression: n.Expr) -> Value: ...

    def statement(self, statement: n.Statement) -> None: ...

    def run(self, body: n.Body) -> None: ...

    def parts(self, body: n.Body) -> Iterable[Action]: ...


@dataclass(frozen=True, slots=True)
class PartialUnroll:
    """Partial unrolling: several trips in each iteration, so that their accesses can be merged."""

    times: int = 1
    with_remainder: bool = False  # no test between the trips, so that stores merge too; a second loop runs the rest


@dataclass(slots=True)
class _Facts:
    """What is kept of a loop from one inlining of it to the next."""

    carried: Variables
    test: n.If | None  # the `if (...) break` at its top level
    control: list[n.Statement]  # the test, and the top-level statements that feed it
    unknown: set[n.Var]  # what the test reads, and is assigned in any other way
    too_large_at: int = tuning.MOST_UNROLLED_TRIPS + 1  # trips


def _variables_read(statement: n.Statement) -> set[n.Var]:
    return {e for e in walk.subexpressions(*walk.operands(statement)) if isinstance(e, n.Var)}


def _is_test(statement: n.Statement, label: n.Label) -> bool:
    if not isinstance(statement, n.If) or statement.otherwise or len(statement.then) != 1:
        return False
    return isinstance(statement.then[0], n.Break) and statement.then[0].label is label


def _is_replayable(statement: n.Statement) -> bool:
    if isinstance(statement, n.Load):
        memory = statement.address.memory
        return isinstance(memory, n.Memory) and memory.space is n.Space.UNIFORM and not statement.address.subscripts
    return isinstance(statement, n.Assign)


class Loops:
    """Builds the loops of one routine.

    A trip count comes from running the loop's test and counter alone, ahead of its body. Unrolling is then attempted,
    and taken back as soon as the trips so far show that the whole would pass the budget.
    """

    def __init__(
        self, flattener: Interpreter, budgets: tuning.Budgets, partial_unrolls: dict[object, PartialUnroll]
    ) -> None:
        self._budgets, self._partial_unrolls = budgets, partial_unrolls
        self.flattener, self.paths, self.g = flattener, flattener.paths, flattener.paths.g
        self._facts: dict[n.Loop, _Facts] = {}

    def build(self, loop: n.Loop) -> None:
        if loop not in self._facts:
            self._facts[loop] = self._study(loop)
        facts = self._facts[loop]
        self.flattener.breaks[loop.label] = end = Exit()
        trips, repeat = self._count_trips(facts), self._partial_unrolls.get(loop, PartialUnroll())

        if not switches.enabled("partial_unroll"):
            repeat = PartialUnroll()

        def rolled(times: int, trips: int | None) -> None:
            self.paths.loop(facts.carried, partial(self._trips, loop, times), trips and -(-trips // times), loop)

        def build() -> None:
            may_unroll = trips is not None and trips < facts.too_large_at and switches.enabled("unroll")
            if may_unroll and self.paths.attempt(partial(self._unroll, loop, trips or 0)):
                return
            if not repeat.with_remainder:
                rolled(repeat.times, trips)
            elif facts.test is None or facts.unknown or self.flattener.survey.is_convergent(loop):
                rolled(1, trips)
            else:
                self._main_loop(loop, repeat.times, trips)
                if self.paths.reachable:
                    rolled(1, repeat.times)

        self.paths.region(end, [build])

    def _trips(self, loop: n.Loop, times: int, without: n.Statement | None = None) -> None:
        for _ in range(times):
            if self.paths.reachable:
                self.flattener.continues[loop.label] = end = Exit()
                self.paths.region(end, self.flattener.parts([s for s in loop.body if s is not without]))
                self.flattener.run([s for s in loop.step if s is not without])

    def _main_loop(self, loop: n.Loop, times: int, trips: int | None) -> None:
        """Loops while the loop's test would let all of the next trips run."""
        paths, facts, too_few = self.paths, self._facts[loop], Exit()

        def once() -> None:
            with self._replaying(facts) as outcomes:
                enough = self.g.all_of([self.g.apply(Op.NOT, leaves) for leaves in islice(outcomes, times)])
            paths.branch(enough, partial(self._trips, loop, times, facts.test), partial(paths.jump, too_few))

        paths.region(too_few, [partial(paths.loop, facts.carried, once, trips and trips // times + 1, loop)])

    def _unroll(self, loop: n.Loop, trips: int) -> bool:
        memories, end = self.flattener.memories, self.flattener.breaks[loop.label]
        start, private_accesses, budgets = self.g.work, memories.private_accesses, self._budgets
        for done in range(1, trips + 2):
            self._trips(loop, 1)
            if not self.paths.reachable:
                return True
            budget = budgets.early_exit if len(end.arrivals) >= done else budgets.unroll
            if memories.private_accesses > private_accesses:
                budget = budgets.array_unroll
            if start > budgets.crowded:
                budget //= 8
            if trips > 1 and max(self.g.work - start, done) * trips > budget * done:
                break
        self._facts[loop].too_large_at = trips
        return False

    def _study(self, loop: n.Loop) -> _Facts:
        top = loop.body + loop.step
        assigners = [(statement, var) for statement in walk.statements(top) for var in walk.targets(statement)]
        carried: Variables = {var: self.g.const(var.type, 0) for _, var in assigners if not var.fixed}
        # A statement that `continue` can skip does not run on every trip.
        skips = [
            any(isinstance(s, n.Continue) and s.label is loop.label for s in walk.statements([t])) for t in loop.body
        ]
        certain = loop.body[: skips.index(True) if any(skips) else None] + loop.step
        test = next((s for s in certain if isinstance(s, n.If) and _is_test(s, loop.label)), None)
        if test is None:
            return _Facts(carried, None, [], set())
        replayable = {statement for statement in certain if _is_replayable(statement)}
        unknown = {var for statement, var in assigners if statement not in replayable}
        if any(isinstance(statement, n.Call) for statement in walk.statements(top)):
            unknown |= self.flattener.survey.changing_globals
        needed, control, size = _variables_read(test), {test: None}, 0
        while size < len(control):
            size = len(control)
            feeding = [s for s, var in assigners if var in needed and var not in unknown and s not in control]
            control.update(dict.fromkeys(feeding))  # type: ignore[arg-type]
            needed = needed.union(*map(_variables_read, feeding))
        return _Facts(carried, test, [s for s in certain if s in control], unknown & needed)

    @contextmanager
    def _replaying(self, facts: _Facts) -> Iterator[Iterator[Value]]:
        """Runs the loop's control alone, and gives for each coming trip whether its test leaves the loop."""

        def outcomes() -> Iterator[Value]:
            while True:
                for statement in facts.control:
                    if statement is facts.test:
                        yield self.flattener.value(statement.condition)
                    else:
                        self.flattener.statement(statement)

        variables, work = self.paths.variables, self.g.work
        self.paths.variables = dict(variables)
        try:
            yield outcomes()
        finally:
            self.paths.variables, self.g.work = variables, work

    def _count_trips(self, facts: _Facts) -> int | None:
        """How often the loop's test passes at most."""
        if facts.test is None or facts.unknown:
            return None
        undecided = 0
        with self._replaying(facts) as outcomes:
            for trips, leaves in enumerate(islice(outcomes, tuning.MOST_UNROLLED_TRIPS + 1)):
                if leaves is self.g.true:
                    return trips
                undecided += leaves is not self.g.false  # as in `for (i = local_id; i < 1000; i += 256)`
                if undecided > 2:
                    break
        return None
