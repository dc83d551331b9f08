"""Gives each pure value a place: as deep in branches as its uses allow, and outside the loops that it does not need."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field

from shdr.lanes.ir.flow import Compute, Guard, Join, Loop, Nest, Step, Steps
from shdr.lanes.ir.values import Node, Uniformity, Value, operands_first


@dataclass(eq=False, slots=True)
class _Scope:
    """A nest's body, or what follows a guard."""

    parent: _Scope | None
    out: Steps
    depth: int = 0
    loops: int = 0
    outside_loop: _Scope | None = None
    rare: bool = False
    began: int = 0
    by_birth: dict[int, list[Value]] = field(default_factory=dict)

    def child(self, out: Steps, began: int, *, loop: bool = False, rare: bool = False) -> _Scope:
        outside = self if loop else self.outside_loop
        return _Scope(self, out, self.depth + 1, self.loops + loop, outside, self.rare or rare, began)


def _common(a: _Scope, b: _Scope) -> _Scope:
    while a is not b:
        if a.depth < b.depth:
            a, b = b, a
        assert a.parent
        a = a.parent
    return a


def _needs_no_place(value: Value) -> bool:
    return value.op in (Node.CONST, Node.PATTERN, Node.PINNED)


class _Scheduler:
    def __init__(self) -> None:
        self.prologue = _Scope(None, [])
        self.scope_of: dict[Step, _Scope] = {}
        self.body_of: dict[Nest, tuple[_Scope, _Scope]] = {}  # its first scope, and its last
        self.loops_needed: dict[Value, int] = {}
        self.home: dict[Value, _Scope] = {}
        self.done: set[Value] = set()

    def _use(self, values: Iterable[Value], scope: _Scope) -> None:
        if not scope.rare:
            for value in values:
                self.home[value] = _common(self.home.get(value, scope), scope)

    def survey(self, nest: Nest, around: _Scope) -> None:
        scope = first = around.child(
            [], nest.began, loop=isinstance(nest, Loop), rare=isinstance(nest, Guard) and nest.rare
        )
        for step in nest.body:
            self.scope_of[step] = scope
            self._use(step.first if isinstance(step, Loop) else step.operands(), scope)
            if isinstance(step, Nest):
                self.survey(step, scope)
            self.loops_needed.update(dict.fromkeys(step.results, scope.loops + isinstance(step, Loop)))
            if isinstance(step, Guard):
                scope = scope.child(scope.out, step.began)
        if isinstance(nest, Loop):
            self._use(nest.following, scope)
        self.body_of[nest] = first, scope

    def place(self) -> None:
        order = list(operands_first(self.home))
        for value in order:
            self.loops_needed.setdefault(value, max([self.loops_needed[arg] for arg in value.args], default=0))
        for value in reversed(order):
            scope = self.home[value]
            if value.uniformity is Uniformity.LAUNCH:
                scope = self.prologue
            # To put off work on loaded values would only keep more of them in registers.
            while value.born and value.varies and scope.began > value.number and scope.parent:
                scope = scope.parent
            while scope.loops > self.loops_needed[value]:
                assert scope.outside_loop
                scope = scope.outside_loop
            self.home[value] = scope
            self._use(value.args, scope)
        for value in order:
            self.home[value].by_birth.setdefault(value.born, []).append(value)

    def compute(self, roots: Iterable[Value], scope: _Scope) -> None:
        """A rare path computes for itself whatever is not there yet."""
        for value in list(operands_first(roots, lambda value: value in self.done or _needs_no_place(value))):
            self.done.add(value)
            home = self.prologue if value.uniformity is Uniformity.LAUNCH else self.home.get(value, scope)
            if scope.rare and _common(home, scope) is not home:
                home = scope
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


def schedule(root: Join, needed_first: Iterable[Value]) -> Steps:
    """Inserts `Compute` steps, and returns those that run once, before any item."""
    scheduler = _Scheduler()
    scheduler.compute(needed_first, scheduler.prologue)
    scheduler.survey(root, scheduler.prologue)
    scheduler.place()
    scheduler.fill(root)
    return scheduler.prologue.out
