"""Turns `goto` and `switch` into structured control flow.

While a function is built, labels are `Mark`s and gotos are `Jump`s among its statements. Afterwards a jump backwards
becomes a loop, and one forwards leaves a block. Only a jump into a nested statement needs a flag to guide it in.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

from shdr.ir import walk
from shdr.ir.builder import Builder
from shdr.ir.nodes import (
    Apply,
    Assign,
    Block,
    Body,
    Break,
    Const,
    Continue,
    Expr,
    If,
    Label,
    Loop,
    Return,
    Statement,
    Var,
)
from shdr.ir.ops import Op
from shdr.ir.types import BOOL
from shdr.lower.operators import any_of
from shdr.support.errors import CompileError


@dataclass(eq=False, slots=True)
class Mark(Statement):
    name: str = ""
    placed: bool = False
    flag: Var | None = None  # true while a jump is on its way in from outside


@dataclass(eq=False, slots=True)
class Jump(Statement):
    mark: Mark
    replacement: Body = field(default_factory=list)


@dataclass(eq=False, slots=True)
class Switch:
    selector: Expr
    cases: dict[Mark, tuple[int, int]] = field(default_factory=dict)  # the first and last value of each
    default: Mark | None = None
    exit: Label = field(default_factory=lambda: Label("switch"))  # for `break`


def dispatch(b: Builder, switch: Switch, body: Body) -> bool:
    """Emits a switch whose `body` holds its marks. Says whether that took jumps, for `structure` to resolve."""
    tests = {mark: _is_within(b, switch.selector, *bounds) for mark, bounds in switch.cases.items()}
    cases = {*tests, *filter(None, [switch.default])}
    takes_jumps = _marks(body) != cases or not cases.issubset(body)  # a goto may enter, or a case is nested
    with b.into([]) as emitted:
        if takes_jumps:
            b.body += [If(test, [Jump(mark, span=b.span)], span=b.span) for mark, test in tests.items()]
            b.emit(Jump(switch.default) if switch.default else Break(switch.exit))
            b.body += body
        else:
            _guard_runs(b, switch, body, tests)
    if any(isinstance(each, Break) and each.label is switch.exit for each in walk.statements(emitted)):
        b.emit(Block(switch.exit, emitted))
    else:
        b.body += emitted
    return takes_jumps


def _guard_runs(b: Builder, switch: Switch, body: Body, tests: dict[Mark, Expr]) -> None:
    """Each run of statements is entered for its own cases, and for those that may fall into it."""
    if switch.default:
        tests[switch.default] = b.keep(b.apply(Op.NOT, any_of(b, tests.values())))
    _release_shared(body)
    entering: list[Expr] = []
    for marks, statements in _runs(body, tests):
        condition, last = any_of(b, [*entering, *(tests[mark] for mark in marks)]), statements[-1]
        entering = [] if isinstance(last, Break | Continue | Return | Jump) else [condition := b.share(condition)]
        if isinstance(last, Break) and last.label is switch.exit:  # no later run is entered anyway
            statements.pop()
        b.emit(If(condition, statements, span=marks[0].span if marks else None))


def _is_within(b: Builder, x: Expr, first: int, last: int) -> Expr:
    if first == last:
        return b.apply(Op.EQ, x, Const(x.type, first))
    return b.apply(Op.AND, b.apply(Op.LE, Const(x.type, first), x), b.apply(Op.LE, x, Const(x.type, last)))


def _runs(body: Body, cases: dict[Mark, Expr]) -> Iterator[tuple[list[Mark], Body]]:
    marks: list[Mark] = []
    statements: Body = []
    for statement in body:
        if isinstance(statement, Mark) and statement in cases:
            if statements:
                yield marks, statements
                marks, statements = [], []
            marks.append(statement)
        else:
            statements.append(statement)
    if statements:
        yield marks, statements


def _release_shared(body: Body) -> None:
    """A variable that is set before a mark and read after it is no longer `fixed`, as a jump may skip the setting."""
    earlier: set[Expr] = set()
    recent: set[Expr] = set()
    for statement in body:
        if isinstance(statement, Mark):
            earlier |= recent
            recent = set()
        for inner in walk.statements([statement]) if earlier else ():
            for node in walk.subexpressions(*walk.operands(inner)):
                if isinstance(node, Var) and node in earlier:
                    node.fixed = False
        recent.update(walk.targets(statement))


def structure(body: Body) -> None:
    """Replaces every mark and jump in a function."""
    _resolve(body)
    for nested in [body, *(nested for statement in walk.statements(body) for nested in walk.bodies(statement))]:
        nested[:] = [
            new
            for old in nested
            for new in (old.replacement if isinstance(old, Jump) else () if isinstance(old, Mark) else (old,))
        ]


def _jumps(body: Body) -> list[Jump]:
    return [statement for statement in walk.statements(body) if isinstance(statement, Jump)]


def _marks(body: Body) -> set[Mark]:
    return {statement for statement in walk.statements(body) if isinstance(statement, Mark)}


def _resolve(body: Body) -> None:
    """Resolves the jumps to the marks anywhere in `body`; all of them lie in it too."""
    if not _marks(body):
        return
    _guide_inwards(body)
    _release_shared(body)
    if _close_loops(body):
        _guide_inwards(body)
    nested = [each for statement in body for each in walk.bodies(statement)]
    _close_blocks(body)
    for each in nested:
        _resolve(each)


def _guide_inwards(body: Body) -> None:
    """Sends each jump into a nested statement to the start of that statement, from where a flag leads it on."""
    jumps = _jumps(body)
    for statement in list(body):
        entrance = Mark(span=statement.span)
        for nested in walk.bodies(statement):
            if marks := _marks(nested):
                inside = set(_jumps(nested))
                outside = [jump for jump in jumps if jump.mark in marks and jump not in inside]
                for mark in dict.fromkeys(jump.mark for jump in outside):
                    _admit(statement, nested, mark)
                for jump in outside:
                    assert jump.mark.flag
                    jump.replacement.append(Assign(jump.mark.flag, Const(BOOL, True), span=jump.span))
                    jump.mark, entrance.placed = entrance, True
        if entrance.placed:
            body.insert(body.index(statement), entrance)


def _admit(statement: Statement, nested: Body, mark: Mark) -> None:
    """Makes control go from the start of `statement` to `mark`, in its list `nested`, while the mark's flag is set."""
    if isinstance(statement, Loop) and nested is statement.step:
        assert mark.span
        raise CompileError(mark.span, "a jump cannot enter a statement expression")
    if mark.flag is None:
        mark.flag = Var(BOOL)
        lists = [nested, *(each for inner in walk.statements(nested) for each in walk.bodies(inner))]
        home = next(each for each in lists if mark in each)
        home.insert(home.index(mark) + 1, Assign(mark.flag, Const(BOOL, False), span=mark.span))
    nested.insert(0, If(mark.flag, [Jump(mark, span=mark.span)], span=mark.span))
    if isinstance(statement, If):
        depth = 1 + getattr(statement.condition, "depth", 0)
        forced = Const(BOOL, nested is statement.then)
        statement.condition = Apply(BOOL, Op.SELECT, (mark.flag, forced, statement.condition), statement.span, depth)


def _positions(body: Body) -> dict[Mark, list[tuple[int, Jump]]]:
    """The jumps to each mark of `body` itself, in order, with the index of the statement that each lies in."""
    found: dict[Mark, list[tuple[int, Jump]]] = {statement: [] for statement in body if isinstance(statement, Mark)}
    for index, statement in enumerate(body):
        for jump in _jumps([statement]):
            if jump.mark in found:
                found[jump.mark].append((index, jump))
    return found


def _close_loops(body: Body) -> bool:
    """Wraps what jumps backwards repeat in loops. A loop takes in those that overlap it, to be closed later."""
    positions = _positions(body)
    loops: list[tuple[Mark, int, int]] = []
    for index, mark in enumerate(body):
        if isinstance(mark, Mark) and positions[mark] and (last := positions[mark][-1][0]) > index:
            if loops and index < loops[-1][2]:
                loops[-1] = (*loops[-1][:2], max(last, loops[-1][2]))
            else:
                loops.append((mark, index, last))
    for mark, start, last in reversed(loops):
        label = Label(mark.name)
        for index, jump in positions[mark]:
            if index > start:
                _replace(jump, Continue(label))
        repeated = [*body[start + 1 : last + 1], Break(label, span=mark.span)]
        _release_leaving(repeated, body[last + 1 :])
        body[start + 1 : last + 1] = [Loop(label, repeated, span=mark.span)]
    return bool(loops)


def _release_leaving(inner: Body, after: Body) -> None:
    """A variable that is set in a new loop and read after it is no longer `fixed`."""
    _release_shared([*(statement for statement in inner if not walk.bodies(statement)), Mark(), *after])


def _close_blocks(body: Body) -> None:
    """Wraps what jumps forwards skip in blocks. One that would start inside another starts with it instead."""
    positions = _positions(body)
    done: list[tuple[int, Statement]] = []  # each with the index of the last statement that it holds
    for index, statement in enumerate(body):
        if isinstance(statement, Mark) and positions[statement]:
            label, skipped = Label(statement.name), []
            while done and done[-1][0] >= positions[statement][0][0]:
                skipped.append(done.pop()[1])
            for _, jump in positions[statement]:
                _replace(jump, Break(label))
            done.append((index, Block(label, skipped[::-1], span=statement.span)))
        else:
            done.append((index, statement))
    body[:] = [statement for _, statement in done]


def _replace(jump: Jump, statement: Statement) -> None:
    statement.span = jump.span
    jump.replacement.append(statement)
    jump.mark = Mark()  # which lies nowhere, so the jump is not looked at again
