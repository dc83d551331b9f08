"""Statements."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import AbstractContextManager

from pycparser import c_ast

from shdr.front.opencl.context import Context, Rule
from shdr.front.opencl.declaring import declarations
from shdr.front.opencl.errors import error_at
from shdr.front.opencl.evaluating import operators, values
from shdr.front.opencl.evaluating.expressions import discard
from shdr.front.opencl.parsing.syntax import Group, Node
from shdr.front.opencl.scope import Scope
from shdr.front.opencl.types import is_integer
from shdr.ir.nodes import Block, Break, Const, Continue, Expr, Label, Loop, Return, Statement
from shdr.ir.types import BOOL
from shdr.lower import choices, jumps
from shdr.lower.types import VOID
from shdr.lower.values import NOTHING, Operand, Value


def execute(cx: Context, node: Node) -> None:
    with cx.recovering():
        discard(cx, node)


def _scoped(cx: Context) -> AbstractContextManager[None]:
    return cx.changing(scope=Scope(cx.scope))


def _compound(cx: Context, node: Node, *, valued: bool = False) -> Value:
    *leading, last = node.block_items or [c_ast.EmptyStatement()]
    with _scoped(cx):
        for item in leading:
            execute(cx, item)
        if valued and type(last) not in _STATEMENTS:
            return cx.value(last).pinned(cx)
        execute(cx, last)
    return NOTHING


def _group(cx: Context, node: Node) -> Operand:
    """A block in parentheses is an expression, whose value is that of its last statement."""
    return _compound(cx, node.expr, valued=True) if isinstance(node.expr, c_ast.Compound) else cx.visit(node.expr)


def _condition(cx: Context, node: Node) -> Expr:
    """An error in the condition does not hide those in the statements that it guards."""
    with cx.recovering():
        return cx.condition(node)
    return Const(BOOL, False)


def _if(cx: Context, node: Node) -> None:
    chain = [node]
    while isinstance(chain[-1].iffalse, c_ast.If):
        chain.append(chain[-1].iffalse)
    with choices.chain(cx, len(chain)) as arm:
        for link in chain:
            with cx.at(link.coord), arm(_condition(cx, link.cond)):
                execute(cx, link.iftrue)
        _execute_if_any(cx, chain[-1].iffalse)


def _execute_if_any(cx: Context, node: Node) -> None:
    if node is not None:
        execute(cx, node)


def _loop_body(cx: Context, node: Node, label: Label, repeat: Callable[[Label], Statement] = Continue) -> None:
    with cx.changing(leave=lambda: Break(label), repeat=lambda: repeat(label)):
        execute(cx, node)


def _loop(cx: Context, node: Node) -> None:
    """`for` and `while`."""
    with _scoped(cx):
        _execute_if_any(cx, getattr(node, "init", None))
        loop = cx.emit(Loop(Label(), []))
        with cx.into(loop.body):
            if node.cond:
                cx.break_unless(_condition(cx, node.cond), loop.label)
            _loop_body(cx, node.stmt, loop.label)
        with cx.into(loop.step):
            _execute_if_any(cx, getattr(node, "next", None))


def _do_while(cx: Context, node: Node) -> None:
    loop = Loop(Label(), [])
    with cx.into(loop.step), cx.at(node.cond.coord):
        condition = _condition(cx, node.cond)
        runs_once = isinstance(condition, Const) and not condition.value and not loop.step  # as macros have it
        cx.break_unless(condition, loop.label)
    cx.emit(Block(loop.label, loop.body) if runs_once else loop)
    with cx.into(loop.body):
        _loop_body(cx, node.stmt, loop.label, Break if runs_once else Continue)


def _switch(cx: Context, node: Node) -> None:
    selector = cx.value(node.cond)
    if not is_integer(selector.type):
        raise error_at(cx, f"'switch' needs an integer, not '{selector.type}'")
    switch = jumps.Switch(cx.keep(operators.unary(cx, "+", selector).scalar))
    earlier = len(cx.arrays)
    with cx.into([]) as body, cx.changing(leave=lambda: Break(switch.exit), switch=switch):
        execute(cx, node.stmt)
    cx.body += cx.redeclarations(each for each in cx.arrays[earlier:] if each[0].outer is cx.scope)
    cx.has_jumps |= jumps.dispatch(cx, switch, body)


def _case(cx: Context, node: Node) -> None:
    """`case` and `default`."""
    if cx.switch is None:
        raise error_at(cx, "this label is not in a 'switch'")
    mark = jumps.Mark()
    if isinstance(node, c_ast.Default):
        if cx.switch.default:
            raise error_at(cx, "this 'switch' already has a default")
        cx.switch.default = mark
    else:
        first, last = map(cx.switch.selector.type.wrap, cx.bounds(node.expr, "a case"))
        for low, high in cx.switch.cases.values():
            if low <= last and first <= high:
                raise error_at(cx, f"this 'switch' already has a case {max(first, low)}")
        cx.switch.cases[mark] = first, last
    cx.emit(mark)
    for statement in node.stmts:
        execute(cx, statement)


def _mark(cx: Context, name: str) -> jumps.Mark:
    cx.has_jumps = True
    return cx.marks.setdefault(name, jumps.Mark(name, span=cx.span))


def _label(cx: Context, node: Node) -> None:
    mark = _mark(cx, node.name)
    if mark.placed:
        raise error_at(cx, f"there is already a label '{node.name}'")
    mark.placed, mark.span = True, cx.span
    cx.emit(mark)
    execute(cx, node.stmt)


def _break(cx: Context, node: Node) -> None:
    if cx.leave is None:
        raise error_at(cx, "'break' is not in a loop or a 'switch'")
    cx.emit(cx.leave())


def _continue(cx: Context, node: Node) -> None:
    if cx.repeat is None:
        raise error_at(cx, "'continue' is not in a loop")
    cx.emit(cx.repeat())


def _return(cx: Context, node: Node) -> None:
    if cx.routine is None:
        raise error_at(cx, "'return' is not in a function")
    type = cx.routine.signature.result
    if type is VOID:
        if node.expr and cx.value(node.expr).type is not VOID:
            raise error_at(cx, f"'{cx.routine.name}' is void, so it cannot return a value")
        cx.emit(Return())
        return
    if node.expr is None:
        raise error_at(cx, f"'{cx.routine.name}' must return a value of type '{type}'")
    assert cx.routine.lowered
    cx.routine.lowered.leave(cx, values.to_operand(cx.converted(node.expr, type)).indexed_once(cx))


def _declarations(cx: Context, node: Node) -> None:
    for declaration in node.decls:
        execute(cx, declaration)


RULES: dict[type, Rule] = {
    c_ast.Compound: _compound,
    c_ast.DeclList: _declarations,
    c_ast.EmptyStatement: lambda cx, node: None,
    c_ast.AttributedStatement: lambda cx, node: execute(cx, node.stmt),
    c_ast.If: _if,
    c_ast.For: _loop,
    c_ast.While: _loop,
    c_ast.DoWhile: _do_while,
    c_ast.Switch: _switch,
    c_ast.Case: _case,
    c_ast.Default: _case,
    c_ast.Label: _label,
    c_ast.Goto: lambda cx, node: cx.emit(jumps.Jump(_mark(cx, node.name))),
    c_ast.Break: _break,
    c_ast.Continue: _continue,
    c_ast.Return: _return,
}
_STATEMENTS = {*RULES, *declarations.RULES}
RULES[Group] = _group
