"""Global code motion: places each pure value as deep in branches as its uses allow, and outside the loops it can leave.

    loop                            %s = %u * %u
      if %c: store %x * %u * %u     loop
                             ->       if %c: %t = %x * %s;  store %t

Where the source computes the same varying value in several branches, each keeps its own copy. One copy before them all
would cost time when no branch is taken, and hold a register across them.

`survey` records where values are used, `place` chooses each value's scopes (its homes), and `fill` inserts the steps.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import reduce

from shdr.lanes import switches, tuning
from shdr.lanes.ir.flow import Compute, Guard, Join, Loop, Nest, Step, Steps
from shdr.lanes.ir.values import Node, Uniformity, Value, operands_first


@dataclass(eq=False, slots=True)
class _Scope:
    """A nest's body, or what follows a guard."""

    parent: _Scope | None
    out: Steps
    depth: int = 0
    loops: int = 0  # how many loops are around it
    outside_loop: _Scope | None = None  # the scope that holds the innermost of those
    rare: bool = False  # in a fallback path, whose uses do not count when values are placed
    began: int = 0  # values with a lower number come before it in the source
    branch: _Scope | None = None  # the innermost guard's body around it, or the rest after a guard
    by_birth: dict[int, list[Value]] = field(default_factory=dict)  # its values, by the last step that they depend on

    def child(
        self, out: Steps, began: int, *, loop: bool = False, rare: bool = False, branches: bool = False
    ) -> _Scope:
        outside = self if loop else self.outside_loop
        child = _Scope(self, out, self.depth + 1, self.loops + loop, outside, self.rare or rare, began, self.branch)
        if branches:
            child.branch = child
        return child

    def encloses(self, other: _Scope) -> bool:
        return _common(self, other) is self


def _common(a: _Scope, b: _Scope) -> _Scope:
    """The innermost scope that encloses both."""
    while a is not b:
        if a.depth < b.depth:
            a, b = b, a
        assert a.parent
        a = a.parent
    return a


def _needs_no_place(value: Value) -> bool:
    return value.op in (Node.CONST, Node.PATTERN, Node.PINNED)


class _Scheduler:
    """Schedules one routine, over a tree of scopes whose root is the prologue."""

    def __init__(self, most_copies: int, keeps_order: bool) -> None:
        self.most_copies, self.keeps_order = most_copies, keeps_order
        self.prologue = _Scope(None, [])
        self.scope_of: dict[Step, _Scope] = {}
        self.body_of: dict[Nest, tuple[_Scope, _Scope]] = {}  # its first scope, and its last
        self.loops_needed: dict[Value, int] = {}  # the loop depth that a value cannot be hoisted out of
        self.homes: dict[Value, list[_Scope]] = {}  # at first, where it is used; none encloses another
        self.done: set[Value] = set()

    def _use(self, values: Iterable[Value], scope: _Scope) -> None:
        if not scope.rare:
            for value in values:
                homes = self.homes.setdefault(value, [scope])
                if homes[-1] is not scope and not any(home.encloses(scope) for home in homes):
                    homes[:] = [*[home for home in homes if not scope.encloses(home)], scope]
                    if len(homes) > self.most_copies:
                        homes[:] = [reduce(_common, homes)]

    def survey(self, nest: Nest, around: _Scope) -> None:
        scope = first = around.child(
            [],
            nest.began,
            loop=isinstance(nest, Loop),
            rare=isinstance(nest, Guard) and nest.rare,
            branches=isinstance(nest, Guard),
        )
        for step in nest.body:
            self.scope_of[step] = scope
            self._use(step.first if isinstance(step, Loop) else step.operands(), scope)
            if isinstance(step, Nest):
                self.survey(step, scope)
            self.loops_needed.update(dict.fromkeys(step.results, scope.loops + isinstance(step, Loop)))
            if isinstance(step, Guard):
                scope = scope.child(scope.out, step.began, branches=not step.rare)
        if isinstance(nest, Loop):
            self._use(nest.following, scope)
        self.body_of[nest] = first, scope

    def place(self) -> None:
        order = list(operands_first(self.homes))
        for value in order:
            self.loops_needed.setdefault(value, max([self.loops_needed[arg] for arg in value.args], default=0))
        for value in reversed(order):
            if self._stays_in_branches(value):
                for scope in self.homes[value]:
                    self._use(value.args, scope)
                continue
            scope = reduce(_common, self.homes[value])
            if value.uniformity is Uniformity.LAUNCH:
                scope = self.prologue
            # Do not sink work on loaded values below its place in the source: its operands would stay live for longer.
            while value.born and value.varies and scope.began > value.number and scope.parent:
                scope = scope.parent
            while scope.loops > self.loops_needed[value]:
                assert scope.outside_loop
                scope = scope.outside_loop
            self.homes[value] = [scope]
            self._use(value.args, scope)
        for value in order:
            for scope in self.homes[value]:
                scope.by_birth.setdefault(value.born, []).append(value)

    def _stays_in_branches(self, value: Value) -> bool:
        homes = self.homes[value]
        if len(homes) == 1 or not value.varies or _needs_no_place(value):
            return False
        common = reduce(_common, homes)
        branches = [home.branch for home in homes if home.branch and home.branch.depth > common.depth + 1]
        if len(branches) < len(homes) or any(home.loops > self.loops_needed[value] for home in homes):
            return False
        return value.number > min(branch.began for branch in branches)

    def _is_ready(self, value: Value) -> bool:
        return value in self.done or _needs_no_place(value)

    def compute(self, roots: Iterable[Value], scope: _Scope) -> None:
        """Emits what `roots` still need, each value in its home. With no home around it, a rare path makes a copy."""
        needed = list(operands_first(roots, self._is_ready))
        if self.keeps_order:  # depth first, a slow operation that the source starts early may come last
            needed = list(operands_first(sorted(needed, key=lambda value: value.number), self._is_ready))
        for value in needed:
            self.done.add(value)
            homes = [self.prologue] if value.uniformity is Uniformity.LAUNCH else self.homes.get(value, [scope])
            home = (
                next((home for home in homes if home.encloses(scope)), scope) if scope.rare or homes[1:] else homes[0]
            )
            home.out.append(Compute(value))

    def fill(self, nest: Nest) -> None:
        first, last = self.body_of[nest]
        for step, following in zip(nest.body, [*nest.body[1:], None], strict=False):
            scope = self.scope_of[step]
            self.compute(step.first if isinstance(step, Loop) else step.operands(), scope)
            if isinstance(step, Nest):
                self.fill(step)
            scope.out.append(step)
            # Using a load's result at once keeps few values alive in unrolled code.
            if step.id and not (following and following.id == step.id):
                self.compute(scope.by_birth.get(step.id, ()), scope)
        if isinstance(nest, Loop):
            self.compute(nest.following, last)
        self.done.difference_update(step.value for step in first.out if isinstance(step, Compute))
        nest.body = first.out


def schedule(root: Join, needed_first: Iterable[Value], *, is_quick: bool) -> Steps:
    """Inserts `Compute` steps, and returns those that run once, before any item."""
    most_copies = tuning.MOST_COPIES if switches.enabled("branch_copies") else 1
    scheduler = _Scheduler(most_copies, keeps_order=not is_quick and switches.enabled("source_order"))
    scheduler.compute(needed_first, scheduler.prologue)
    scheduler.survey(root, scheduler.prologue)
    scheduler.place()
    scheduler.fill(root)
    return scheduler.prologue.out
