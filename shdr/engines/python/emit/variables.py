"""Where a function's variables live, and which temporaries need not appear at all."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass

from shdr.engines.python.emit.effects import BodyEffects
from shdr.ir import nodes as n
from shdr.ir import walk

_LARGEST_INLINED = 40  # nodes; Python's compiler recurses over an expression, and people read it
_OUTSIDE = object()  # stands for memory and globals among the things that a value depends on


def is_skipped(statement: n.Statement) -> bool:
    return isinstance(statement, n.Annotation | n.Fence)


def is_uniform_value(statement: n.Statement) -> bool:
    """Whether a statement loads from a fixed place in a uniform."""
    if not isinstance(statement, n.Load):
        return False
    memory, subscripts = statement.address.memory, statement.address.subscripts
    return isinstance(memory, n.Memory) and memory.space is n.Space.UNIFORM and not subscripts


def _nodes_read(statement: n.Statement) -> list[n.Expr]:
    return list(walk.subexpressions(*walk.operands(statement)))


@dataclass(slots=True)
class Life:
    """The stretch of statements, counted in source order, over which a variable matters."""

    first: int
    last: int
    home: n.Body | None  # where it is assigned ahead of every use; None if it needs its initial zero
    loop_depth: int
    reads: int = 0
    writes: int = 0


class Lives:
    """For each variable, the stretch of statements in which it matters, counted in source order."""

    def __init__(self, function: n.Function) -> None:
        self.of = {parameter: Life(0, 0, function.body, 0, writes=1) for parameter in function.parameters}
        self.loop_ends: dict[n.Loop, int] = {}
        self._clock = 0
        self._open: set[int] = set()  # the ids of the bodies around the statement
        self._carried: list[list[Life]] = []  # for each loop around it, the older variables that it uses
        self._visit(function.body)

    def _visit(self, body: n.Body) -> None:
        self._open.add(id(body))
        for statement in body:
            if is_skipped(statement):
                continue
            self._clock += 1
            for node in _nodes_read(statement):
                if isinstance(node, n.Var):
                    self._touch(node, None).reads += 1
            for target in walk.targets(statement):
                self._touch(target, body).writes += 1
            if isinstance(statement, n.Loop):
                self._visit_loop(statement)
            else:
                for nested in walk.bodies(statement):
                    self._visit(nested)
        self._open.discard(id(body))

    def _visit_loop(self, loop: n.Loop) -> None:
        self._carried.append([])
        self._visit(loop.body)
        self._visit(loop.step)
        for life in self._carried.pop():
            life.last = self._clock
        self.loop_ends[loop] = self._clock

    def _touch(self, variable: n.Var, assigned_in: n.Body | None) -> Life:
        life = self.of.get(variable)
        if life is None:
            life = self.of[variable] = Life(self._clock, self._clock, assigned_in, len(self._carried))
        life.last = self._clock
        if id(life.home) not in self._open:
            life.home = None
        if len(self._carried) > life.loop_depth:
            self._carried[life.loop_depth].append(life)
        return life


@dataclass(slots=True)
class _Movable:
    """A statement whose one use has not come yet."""

    statement: n.Statement
    inputs: set[Hashable]
    size: int


def _key(variable: n.Var) -> Hashable:
    """Variables of one name may end up as one Python variable."""
    return variable.name or variable


def _line(statement: n.Statement) -> int:
    return statement.span.line if statement.span else 0


class Temporaries:
    """Decides which unnamed variables give way to their defining expression, or to the one they are copied to."""

    def __init__(self, function: n.Function, lives: Lives, effects: BodyEffects) -> None:
        self.inlined: dict[n.Var, n.Statement] = {}
        self.renamed: dict[n.Var, n.Var] = {}
        self.dropped: set[n.Statement] = set()
        self._lives, self._effects = lives, effects
        self._visit(function.body)
        for statement in walk.statements(function.body):
            for body in walk.bodies(statement):
                self._visit(body)

    def _uses(self, variable: n.Var) -> int | None:
        """How often a temporary is read; None for any other variable."""
        life = self._lives.of[variable]
        is_temporary = not variable.name and variable not in self._effects.globals
        return life.reads if is_temporary and life.writes == 1 and life.home is not None else None

    def _visit(self, body: n.Body) -> None:
        movable: dict[n.Var, _Movable] = {}
        results: list[n.Var] = []  # of the statement before, where each went in the end
        line = 0
        for statement in body:
            if is_skipped(statement) or self._vanishes(statement):
                self.dropped.add(statement)
                continue
            if _line(statement) != line:
                movable.clear()
                results, line = [], _line(statement)
            if not self._retarget(statement, results, movable):
                results = [] if isinstance(statement, n.Assign) else list(walk.targets(statement))
            self._advance(statement, movable)

    def _vanishes(self, statement: n.Statement) -> bool:
        if isinstance(statement, n.Assign):
            return self._uses(statement.target) == 0
        targets = walk.targets(statement)
        if not is_uniform_value(statement) or any(self._uses(target) is None for target in targets):
            return False
        self.inlined.update(dict.fromkeys(targets, statement))
        return True

    def _retarget(self, copy: n.Statement, results: list[n.Var], movable: dict[n.Var, _Movable]) -> bool:
        """Turns `t = f(); x = t` into `x = f()`."""
        if not (isinstance(copy, n.Assign) and isinstance(copy.value, n.Var) and copy.value in results):
            return False
        if self._uses(copy.value) != 1 or copy.value in movable or _key(copy.target) in map(_key, results):
            return False
        results[results.index(copy.value)] = self.renamed[copy.value] = copy.target
        self.dropped.add(copy)
        return True

    def _advance(self, statement: n.Statement, movable: dict[n.Var, _Movable]) -> None:
        """Inlines what the statement reads, and pins in place what could not move past it."""
        nodes = _nodes_read(statement)
        moved = _Movable(statement, set() if isinstance(statement, n.Assign) else {_OUTSIDE}, len(nodes) + 1)
        for variable in (node for node in nodes if isinstance(node, n.Var)):
            source = movable.pop(variable, None)
            if source and moved.size + source.size <= _LARGEST_INLINED:
                self.inlined[variable] = source.statement
                self.dropped.add(source.statement)
                moved.inputs |= source.inputs
                moved.size += source.size
            else:
                moved.inputs.add(_OUTSIDE if variable in self._effects.globals else _key(variable))

        targets, changes = walk.targets(statement), self._effects.changes(statement)
        changed = {*map(_key, targets), *([_OUTSIDE] if changes else [])}
        has_bodies = bool(walk.bodies(statement))
        for variable in [each for each, source in movable.items() if has_bodies or source.inputs & changed]:
            del movable[variable]
        is_value = isinstance(statement, n.Assign | n.Load | n.Call) and len(targets) == 1
        if is_value and not changes and statement not in self.dropped and self._uses(targets[0]) == 1:
            movable[targets[0]] = moved
            if len(movable) > _LARGEST_INLINED:
                del movable[next(iter(movable))]
