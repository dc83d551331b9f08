"""Checks statements and builds their IR. An invalid statement is reported, and the next is checked regardless."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from shdr.front.glsl.declaring import declarations, functions, specifiers
from shdr.front.glsl.evaluating import conversions, expressions
from shdr.front.glsl.parsing import syntax as s
from shdr.front.glsl.unit import Unit
from shdr.ir.nodes import Break, Const, Continue, Expr, Label, Loop, Var
from shdr.ir.types import BOOL, I32
from shdr.lower import choices, jumps
from shdr.lower.storage import Stored
from shdr.lower.types import VOID, is_integer_scalar
from shdr.lower.values import Variables
from shdr.support.errors import CompileError

_DISCARDS = ("demote", "terminateInvocation")  # not keywords without their extensions


def statement(unit: Unit, node: s.Node) -> None:
    try:
        unit.descend(node.span)
        unit.at(node.span)
        _BUILDERS[type(node)](unit, node)
    except CompileError as error:
        unit.report(error)
    finally:
        unit.depth -= 1


def statements(unit: Unit, node: s.Node) -> None:
    """A statement, or the content of a compound one, in the present scope."""
    for each in node.statements if isinstance(node, s.Compound) else [node]:
        statement(unit, each)


def _scoped(unit: Unit, node: s.Node) -> None:
    with unit.scope.nested():
        statements(unit, node)


def _simple(unit: Unit, node: s.Simple) -> None:
    expression = node.expression
    if isinstance(expression, s.Name) and expression.text in _DISCARDS and not unit.scope.find(expression.text):
        unit.stage.discard(unit.builder, expression.text, node.span)
    elif expression and not declares_nothing(unit, node):
        expressions.perform(unit, expression)


def declares_nothing(unit: Unit, node: s.Simple) -> bool:
    """Whether a statement is a type alone, such as `float;`, which is allowed."""
    base = node.expression
    while isinstance(base, s.Index):
        base = base.base
    if node.expression and isinstance(base, s.Name) and specifiers.is_type_name(unit, base.text):
        specifiers.resolve_type(unit, node.expression)
        return True
    return False


def _condition(unit: Unit, node: s.Expression | s.Declaration) -> Expr:
    """An invalid condition does not keep the statements under it from being checked."""
    try:
        if isinstance(node, s.Declaration):
            declarations.declare(unit, node)
            node = s.Name(node.declarators[0].span, node.declarators[0].name)
        return expressions.condition(unit, node)
    except CompileError as error:
        unit.report(error)
        return Var(BOOL)


def _if(unit: Unit, node: s.If) -> None:
    chain = [node]
    while isinstance(chain[-1].otherwise, s.If):
        chain.append(chain[-1].otherwise)
    frame, was_skipped = unit.frame, unit.frame.is_skipped
    with choices.chain(unit.builder, len(chain)) as arm:
        for link in chain:
            test = _condition(unit, link.condition)
            unit.at(link.span)
            is_past, known = frame.is_skipped, test.value if isinstance(test, Const) else None
            with arm(test):
                frame.is_skipped = is_past or known is False
                _scoped(unit, link.then)
            frame.is_skipped = is_past or known is True
        if last := chain[-1].otherwise:
            _scoped(unit, last)
    frame.is_skipped = was_skipped


@contextmanager
def _loop(unit: Unit) -> Iterator[Loop]:
    loop = unit.builder.emit(Loop(Label(), []))
    unit.frame.loops.append(loop.label)
    unit.frame.breaks.append(loop.label)
    try:
        with unit.builder.into(loop.body):
            yield loop
    finally:
        unit.frame.loops.pop()
        unit.frame.breaks.pop()


def _leave_unless(unit: Unit, node: s.Expression | s.Declaration, loop: Loop) -> None:
    test = _condition(unit, node)
    unit.at(node.span)
    unit.builder.break_unless(test, loop.label)


def _for(unit: Unit, node: s.For) -> None:
    with unit.scope.nested():
        if node.start:
            statement(unit, node.start)
        unit.at(node.span)
        with _loop(unit) as loop:
            if node.condition:
                _leave_unless(unit, node.condition, loop)
            if node.step:
                with unit.builder.into(loop.step):
                    statement(unit, s.Simple(node.step.span, node.step))
            # Early compilers gave the body a scope of its own.
            (statements if unit.dialect.since(130, 300) else _scoped)(unit, node.body)


def _do_while(unit: Unit, node: s.DoWhile) -> None:
    with _loop(unit) as loop:
        _scoped(unit, node.body)
        with unit.builder.into(loop.step):
            _leave_unless(unit, node.condition, loop)


def _switch(unit: Unit, node: s.Switch) -> None:
    builder = unit.builder
    selector = expressions.value(unit, node.selector)
    if not is_integer_scalar(selector.type):
        raise CompileError(node.selector.span, f"a switch needs an integer, not {selector.type}")
    if node.body.statements and not isinstance(first := node.body.statements[0], s.Case):
        raise CompileError(first.span, "a switch must begin with 'case' or 'default'")
    unit.at(node.span)
    switch, seen = jumps.Switch(builder.keep(selector.scalar)), dict[int | None, s.Case]()
    unit.frame.breaks.append(switch.exit)
    try:
        with unit.scope.nested(), builder.into([]) as body:
            for each in node.body.statements:
                if isinstance(each, s.Case):
                    _case(unit, each, switch, seen)
                else:
                    statement(unit, each)
            variables = [each for each in unit.scope.symbols_here() if isinstance(each, Stored | Variables)]
    finally:
        unit.frame.breaks.pop()
    unit.at(node.span)
    for variable in variables:  # a later case sees it without passing its declaration
        unit.leave_unset(variable)
    jumps.dispatch(builder, switch, body)


def _case(unit: Unit, node: s.Case, switch: jumps.Switch, seen: dict[int | None, s.Case]) -> None:
    try:
        value = int(_label(unit, node.value, switch.selector).value) if node.value else None
        if (earlier := seen.setdefault(value, node)) is not node:
            raise CompileError(node.span, "the switch already has this label", notes=[(earlier.span, "here")])
    except CompileError as error:
        unit.report(error)
        return
    unit.at(node.span)
    mark = unit.builder.emit(jumps.Mark())
    if value is None:
        switch.default = mark
    else:
        switch.cases[mark] = value, value


def _label(unit: Unit, node: s.Expression, selector: Expr) -> Const:
    label = expressions.constant_integer(unit, node, "a case label")
    if label.type.bits > max(selector.type.bits, I32.bits):
        raise CompileError(node.span, "this label is wider than the switch's value")
    converted = unit.builder.convert(label, selector.type)
    assert isinstance(converted, Const)
    return converted


def _jump(unit: Unit, node: s.Jump) -> None:
    if node.word == "return":
        _return(unit, node)
    elif node.word == "discard":
        unit.stage.discard(unit.builder, node.word, node.span)
    elif node.word == "break" and unit.frame.breaks:
        unit.builder.emit(Break(unit.frame.breaks[-1]))
    elif node.word == "continue" and unit.frame.loops:
        unit.builder.emit(Continue(unit.frame.loops[-1]))
    else:
        raise CompileError(node.span, f"'{node.word}' is not in a loop{' or a switch' * (node.word == 'break')}")


def _return(unit: Unit, node: s.Jump) -> None:
    builder, routine = unit.builder, unit.frame.routine
    unit.frame.returns_a_value = True
    if (node.value is None) != (routine.result is VOID):
        wrong = "cannot return a value" if node.value else f"must return {routine.result}"
        raise CompileError(node.span, f"'{routine.name}' {wrong}")
    result = None
    if node.value:
        role = f"for '{routine.name}' to return"
        result = conversions.convert(
            builder, expressions.readable(unit, node.value), routine.result, node.value.span, role
        )
    unit.at(node.span)
    routine.leave(builder, result)


def _misplaced(message: str) -> Callable[[Unit, s.Node], None]:
    def reject(unit: Unit, node: s.Node) -> None:
        raise CompileError(node.span, message)

    return reject


_BUILDERS: dict[type[s.Node], Callable[[Unit, Any], None]] = {
    s.Simple: _simple,
    s.Compound: _scoped,
    s.If: _if,
    s.For: _for,
    s.DoWhile: _do_while,
    s.Switch: _switch,
    s.Jump: _jump,
    s.Declaration: lambda unit, node: declarations.declare(unit, node),
    s.Precision: lambda unit, node: declarations.set_precision(unit, node),
    s.Requalification: lambda unit, node: declarations.requalify(unit, node),
    s.Function: lambda unit, node: functions.declare_locally(unit, node),
    s.Case: _misplaced("a label must stand directly in a switch"),
    s.Block: _misplaced("a block cannot be declared in a function"),
}
