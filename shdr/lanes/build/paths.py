"""Builds control flow in single-assignment form. A branch that only chooses between cheap values becomes selects.

if (c) { x = load a; }          join ^1 -> %x                   if (c) x = y + 1;   ->   %x = select c, y + 1, x
                          ->      if c
                                    %a = load a
                                    jump ^1 %a
                                  jump ^1 x
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field
from typing import TypeVar

from shdr.ir.ops import Op
from shdr.ir.types import Scalar
from shdr.lanes import switches, tuning
from shdr.lanes.ir.flow import Guard, Join, Jump, Loop, Machine, Place, Step, Steps
from shdr.lanes.ir.graph import Graph
from shdr.lanes.ir.values import Node, Value
from shdr.support.span import Span

Variables = dict[Hashable, Value]  # a missing one is zero
Loaded = dict[tuple[Place, Scalar, int], tuple[Value, ...]]
Action = Callable[[], None]
S = TypeVar("S", bound=Step)


@dataclass(eq=False, slots=True)
class Exit:
    """A join that is still being built, and the paths that have reached it."""

    join: Join = field(default_factory=lambda: Join([]))
    arrivals: list[tuple[Jump, Variables]] = field(default_factory=list)


class Paths:
    """The builder of steps and of single-assignment form.

    `variables` says what each variable holds on the path that is being built. A jump takes a snapshot of that to its
    `Exit`, and when the join is closed, each variable on which the snapshots differ becomes one of its results.
    """

    def __init__(self, graph: Graph) -> None:
        self.g = graph
        self.steps: Steps = []
        self.variables: Variables = {}
        self.reachable = True
        self.span: Span | None = None
        self.loaded: Loaded = {}  # reads that nothing can have changed since
        self.jumps: list[Exit] = []  # the target of each jump so far
        self.undoing: list[Callable[[], object]] = []  # takes back what was noted outside, if an attempt fails
        self.incoming: dict[Value, list[Value]] = {}  # what each join result may be

    def emit(self, step: S) -> S:
        step.span = self.span
        self.steps.append(step)
        return step

    def nested(self, build: Action) -> Steps:
        """The steps that `build` makes, kept apart from the current ones."""
        outer, self.steps = self.steps, []
        build()
        inner, self.steps = self.steps, outer
        return inner

    def attempt(self, build: Callable[[], bool]) -> bool:
        """Keeps what `build` makes only if it returns true."""
        variables, loaded, jumps, length = dict(self.variables), dict(self.loaded), len(self.jumps), len(self.steps)
        work, noted = self.g.work, len(self.undoing)
        if build():
            return True
        self.undo(noted)
        for target in self.jumps[jumps:]:
            if target.arrivals:
                target.arrivals.pop()
        del self.jumps[jumps:], self.steps[length:]
        self.variables, self.loaded, self.reachable, self.g.work = variables, loaded, True, work
        return False

    def undo(self, kept: int = 0) -> None:
        while len(self.undoing) > kept:
            self.undoing.pop()()

    def jump(self, target: Exit) -> None:
        target.arrivals.append((self.emit(Jump(target.join)), self.variables))
        self.jumps.append(target)
        self.reachable = False

    def branch(self, condition: Value, then: Action, otherwise: Action) -> None:
        if condition.op is Node.CONST:
            return then() if condition.data else otherwise()
        span, start, work = self.span, self.g.tick(), self.g.work
        before, loaded = self.variables, self.loaded
        arms = []
        for build, holds in (then, condition), (otherwise, self.g.apply(Op.NOT, condition)):
            self.variables, self.loaded, self.reachable = dict(before), dict(loaded), True
            steps = self.nested(build)
            arms.append(_Arm(holds, steps, self.variables, self.loaded, self.reachable))
        # The guarded arm is one that leaves, or else the one that does something.
        guarded, rest = sorted(arms, key=lambda arm: (arm.continues, not arm.steps))
        self.span = span
        cold = any(isinstance(step, Machine) and step.options.get("cold") for step in guarded.steps)
        guard = Guard(guarded.steps, guarded.condition, rare=cold, began=start, span=span)
        self.variables, self.loaded, self.reachable = rest.variables, rest.loaded, rest.continues
        if not guarded.continues:
            self.steps += [guard, *rest.steps]
            return None
        merge = Exit()
        guard.body.append(jump := Jump(merge.join))
        merge.arrivals.append((jump, guarded.variables))
        self.loaded = {key: values for key, values in guarded.loaded.items() if rest.loaded.get(key) is values}
        return self._close(merge, [guard, *rest.steps], start, work)

    def region(self, target: Exit, parts: Iterable[Action], forget: Callable[[Variables], None] | None = None) -> None:
        """Builds parts that may jump to `target`, which is their end. `forget` drops variables that end with them."""
        body: Steps = []
        start = work = 0
        for part in parts:
            if not self.reachable:
                break
            if not target.arrivals:  # what comes before the first jump need not be inside the join
                self.steps += body
                body, start, work = [], self.g.tick(), self.g.work
            body += self.nested(part)
        if forget:
            for variables in [self.variables] * self.reachable + [variables for _, variables in target.arrivals]:
                forget(variables)
        if len(target.arrivals) == 1 and not self.reachable and body[-1] is target.arrivals[0][0]:
            self.variables, self.reachable = target.arrivals.pop()[1], True
            body.pop()
        if target.arrivals:
            self.loaded = {}
            self._close(target, body, start, work)
        else:
            self.steps += body

    def _close(self, target: Exit, body: Steps, start: int, work: int) -> None:
        if self.reachable:
            body.append(jump := Jump(target.join))
            target.arrivals.append((jump, self.variables))
        arrivals = dict(target.arrivals)
        merged = dict(target.arrivals[-1][1])
        differing = self._differing(list(arrivals.values()), start)
        self.variables, self.reachable = merged, True
        is_cheap = self.g.work - work <= tuning.SELECT_BUDGET and switches.enabled("if_conversion")
        if is_cheap and (choices := _bare_choices(body, target.join)):
            for key, zero in differing.items():
                value = arrivals[choices[-1][1]].get(key, zero)
                for condition, jump in reversed(choices[:-1]):
                    assert condition
                    value = self.g.apply(Op.SELECT, condition, arrivals[jump].get(key, zero), value)
                merged[key] = value
            return
        join = self.emit(target.join)
        join.body, join.began, join.id = body, start, self.g.tick()
        for jump, variables in arrivals.items():
            jump.values = tuple(variables.get(key, zero) for key, zero in differing.items())
        columns = zip(*[jump.values for jump in arrivals], strict=True)
        join.results = tuple(self._result(join, list(column)) for column in columns)
        merged.update(zip(differing, join.results, strict=True))

    def _differing(self, paths: list[Variables], start: int) -> Variables:
        """The variables that the join must carry, each with the zero of its type."""
        first = paths[0]
        found = {key: value for key, value in first.items() if value.born > start}
        for other in paths[1:]:
            found.update({key: value for key, value in other.items() if first.get(key) is not value})
            if not first.keys() <= other.keys():
                found.update({key: value for key, value in first.items() if key not in other})
        return {key: self.g.const(value.type, 0) for key, value in found.items()}

    def _result(self, join: Join, incoming: list[Value]) -> Value:
        result = self.g.pinned(incoming[0].type, join.id)
        result.low, result.high = min(value.low for value in incoming), max(value.high for value in incoming)
        result.zeros = min(value.zeros for value in incoming)
        self.incoming[result] = incoming
        return result

    def loop(self, carried: Variables, build: Action, trips: int | None, source: object = None) -> None:
        """Builds a loop. `carried` has the zero of each variable that may change, and learns of any that it lacks."""

        def once() -> bool:
            loop = Loop([], trips=trips, source=source, id=self.g.tick(), span=self.span)
            keys = list(carried)
            loop.first = tuple(self.variables.get(key, carried[key]) for key in keys)
            loop.results = tuple(self.g.pinned(value.type, loop.id) for value in loop.first)
            self.variables.update(zip(keys, loop.results, strict=True))
            before, self.loaded = dict(self.variables), {}
            loop.body = self.nested(build)
            loop.following = loop.results
            if self.reachable:
                changed = {key: value for key, value in self.variables.items() if before.get(key) is not value}
                carried.update({key: self.g.const(value.type, 0) for key, value in changed.items()})
                loop.following = tuple(self.variables.get(key, carried[key]) for key in keys)
            self.steps.append(loop)
            self.reachable = False
            return len(carried) == len(keys)

        while not self.attempt(once):
            pass


@dataclass(slots=True)
class _Arm:
    condition: Value
    steps: Steps
    variables: Variables
    loaded: Loaded
    continues: bool


def _bare_choices(body: Steps, join: Join) -> list[tuple[Value | None, Jump]] | None:
    """The conditions and jumps of a body that does nothing but choose how to reach its join."""
    choices: list[tuple[Value | None, Jump]] = []
    for step in body:
        condition, jump = (step.condition, step.body[0]) if isinstance(step, Guard) else (None, step)
        if not isinstance(jump, Jump) or jump.target is not join:
            return None
        choices.append((condition, jump))
    return choices
