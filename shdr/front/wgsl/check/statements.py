"""Checks statements. One with an error is reported, and the next is checked regardless."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

from shdr.front.text.tokens import string_text
from shdr.front.wgsl import typed as t
from shdr.front.wgsl import types
from shdr.front.wgsl.check import attributes, calls, declarations, expressions, operators, values
from shdr.front.wgsl.check.unit import Target, Unit
from shdr.front.wgsl.syntax import nodes as s
from shdr.front.wgsl.types import ABSTRACT_INT, spelled
from shdr.ir import nodes as n
from shdr.ir.builder import Builder
from shdr.ir.types import BOOL, I32, U32
from shdr.lower.types import VOID
from shdr.lower.values import NOTHING, Value
from shdr.support.errors import CompileError
from shdr.support.span import Span


def sequence(unit: Unit, nodes: Sequence[s.Node]) -> t.Body:
    """Some statements, in the present scope."""
    body: t.Body = []
    for node in nodes:
        with unit.recovering():
            unit.descend(node.span)
            with _under(unit, node.attributes if isinstance(node, s.Attributed) else ()):
                body += _CHECKERS[type(node)](unit, node)
    return body


def _under(unit: Unit, found: Sequence[s.Attribute]) -> AbstractContextManager[None]:
    """The attributes of a statement, which can only be diagnostic filters."""
    attributes.check(found, ["diagnostic"], "a statement")
    return attributes.filtered(unit, found) if found else nullcontext()


def _block(unit: Unit, node: s.Block) -> t.Body:
    with unit.scope():
        return sequence(unit, node.statements)


def _condition(unit: Unit, node: s.Expression) -> t.Expr:
    """An error in a condition does not keep the statements under it from being checked."""
    with unit.recovering():
        return expressions.condition(unit, node)
    return values.constant(node.span, BOOL, False)


def _if(unit: Unit, node: s.If) -> t.Body:
    arms: list[t.Arm] = []
    link: s.If | s.Block | None = node
    while isinstance(link, s.If):
        arms.append(t.Arm(link.span, _condition(unit, link.condition), sequence(unit, [link.then])))
        link = link.otherwise
    return [t.If(node.span, arms, sequence(unit, [link] if link else []))]


@contextmanager
def _inside(unit: Unit, target: Target) -> Iterator[Target]:
    unit.frame.targets.append(target)
    try:
        yield target
    finally:
        unit.frame.targets.pop()


def _switch(unit: Unit, node: s.Switch) -> t.Body:
    selector = expressions.integer(unit, node.selector, t.Time.RUNTIME, "what a switch tests")
    labels = {
        each: expressions.integer(unit, each, t.Time.CONST, "a case")
        for clause in node.clauses
        for each in clause.selectors
        if each
    }
    type = next((each.type for each in (selector, *labels.values()) if not types.is_abstract(each.type)), None)
    selector = values.converted(unit, selector, type or types.concrete(selector.type))
    seen: dict[int | None, Span] = {}
    clauses = []
    for clause in node.clauses:
        numbers: list[int | None] = []
        for each in clause.selectors:
            label = each and values.converted(unit, labels[each], selector.type, "for a case")
            numbers.append(int(values.numbers(label.value)[0]) if label else None)
            span = each.span if each else clause.span
            if earlier := seen.get(numbers[-1]):
                message = f"the switch already has {f'a case {numbers[-1]}' if each else 'a default'}"
                unit.report(CompileError(span, message, notes=[(earlier, "here")]))
            seen[numbers[-1]] = span
        with _inside(unit, Target(is_loop=False)), _under(unit, node.body_attributes):
            clauses.append(t.Clause(clause.span, numbers, sequence(unit, [clause.body])))
    if None not in seen:
        raise CompileError(node.span, "a switch needs a default", "add 'default: {}'")
    return [t.Switch(node.span, selector, clauses)]


def _loop(unit: Unit, node: s.Loop) -> t.Body:
    nodes = list(node.body.statements)
    last = nodes[-1] if nodes else None
    with _inside(unit, Target(is_loop=True)) as target, unit.scope(target.scope), _under(unit, node.body.attributes):
        body = sequence(unit, nodes[:-1] if isinstance(last, s.Continuing) else nodes)
        return [t.Loop(node.span, body, _continuing(unit, last.body, target) if isinstance(last, s.Continuing) else [])]


def _continuing(unit: Unit, node: s.Block, target: Target) -> t.Body:
    target.in_continuing = True
    if target.first_continue:
        jump, count = target.first_continue
        unit.frame.bypassed |= {span: jump for _, span in list(target.scope.values())[count:]}
    last = node.statements[-1] if node.statements else None
    with unit.scope(), _under(unit, node.attributes):
        if not isinstance(last, s.BreakIf):
            return sequence(unit, node.statements)
        return [*sequence(unit, node.statements[:-1]), _break_if(last.span, _condition(unit, last.condition))]


def _break_if(span: Span, condition: t.Expr) -> t.Statement:
    return t.If(span, [t.Arm(span, condition, [t.Jump(span, "break")])], [])


def _for(unit: Unit, node: s.For) -> t.Body:
    with unit.scope():
        start = sequence(unit, [node.start] if node.start else [])
        body: t.Body = []
        if test := node.condition:
            ends = operators.unary(unit, test.span, "!", _condition(unit, test))
            body.append(_break_if(test.span, ends))
        step = sequence(unit, [node.step] if node.step else [])
        with _inside(unit, Target(is_loop=True)):
            body += sequence(unit, [node.body])
    return [*start, t.Loop(node.span, body, step)]


def _jump(unit: Unit, node: s.Jump) -> t.Body:
    keyword, targets = node.keyword, unit.frame.targets
    if keyword == "discard":
        unit.limit_stages(("fragment",), node.span, "discard")
        unit.note_write(None, node.span)
        return [t.Jump(node.span, keyword)]
    loops = [each for each in targets if each.is_loop]
    left = {"break": targets[-1:], "continue": loops[-1:], "return": targets}[keyword]
    if any(each.in_continuing for each in left):
        hint = "end it with 'break if ...;'" if keyword == "break" else None
        raise CompileError(node.span, f"'{keyword}' cannot leave a continuing block", hint)
    if keyword == "return":
        return [t.Jump(node.span, keyword, _returned(unit, node))]
    if not left:
        raise CompileError(node.span, f"'{keyword}' is not in a loop{' or a switch' * (keyword == 'break')}")
    if keyword == "continue":
        left[0].first_continue = left[0].first_continue or (node.span, len(left[0].scope))
    return [t.Jump(node.span, keyword)]


def _returned(unit: Unit, node: s.Jump) -> t.Expr | None:
    function = unit.frame.function
    assert function
    if (node.value is None) != (function.result is VOID):
        wrong = "cannot return a value" if node.value else f"must return {spelled(function.result)}"
        raise CompileError(node.span, f"'{function.name}' {wrong}")
    if node.value is None:
        return None
    return values.converted(
        unit, expressions.value(unit, node.value), function.result, f"for '{function.name}' to return"
    )


def _assignment(unit: Unit, node: s.Assignment) -> t.Body:
    if node.target is None:
        assert node.value
        return [t.Evaluate(node.span, expressions.value(unit, node.value))]
    target = expressions.expression(unit, node.target)
    _check_writable(unit, node.target, target)
    unit.note_write(target.root, node.span)
    if node.value is None and not types.is_scalar(target.type, (I32, U32)):
        raise CompileError(node.span, f"'{node.operator}' needs an integer, not {spelled(target.type)}")
    value = expressions.value(unit, node.value) if node.value else values.constant(node.span, ABSTRACT_INT, 1)
    alias = None
    if node.operator != "=":
        alias = t.Variable("", node.span, target.type, "let", initialiser=target)
        old = values.loaded(unit, t.Use(node.span, target.type, alias, reference=target.reference, root=target.root))
        value = operators.binary(unit, node.span, node.operator[:-1], old, value)
    return [t.Assign(node.span, target, values.converted(unit, value, target.type, "in this assignment"), alias)]


def _check_writable(unit: Unit, node: s.Expression, target: t.Expr) -> None:
    base = node
    while isinstance(base, s.Member | s.Index):
        base = base.base
    if target.reference is None:
        found = unit.find(base.text, base.span) if isinstance(base, s.Name) else None
        if isinstance(target.type, types.Pointer):
            raise CompileError(base.span, "a pointer cannot be changed", "to write where it points, put '*' before it")
        if found and isinstance(base, s.Name):
            kind = "a texture or a sampler" if isinstance(target.type, types.Handle) else expressions.described(found)
            raise CompileError(base.span, f"'{base.text}' is {kind}, and cannot be changed", "only a var can")
        raise CompileError(node.span, "this is a value, and cannot be assigned to")
    if target.reference.access == "read":
        assert target.root
        hint = "declare it as <storage, read_write>" if target.reference.space == "storage" else None
        raise CompileError(base.span, f"'{target.root.name}' is read-only", hint)
    if reason := types.why_not_constructible(target.type):
        raise CompileError(node.span, f"this cannot be assigned to, as {spelled(target.type)} {reason}")
    part = target
    while isinstance(part, t.Part | t.Element):
        if isinstance(part, t.Part) and len(part.positions) > 1:
            raise CompileError(part.span, "a swizzle cannot be assigned to", "assign each component, or the vector")
        part = part.base


@contextmanager
def _comment(unit: Unit) -> Iterator[None]:
    unit.frame.is_comment = True
    try:
        yield
    finally:
        unit.frame.is_comment = False


def _annotation(span: Span, arguments: Sequence[t.Expr], make: Callable[..., n.Statement]) -> t.Body:
    def emit(builder: Builder, *given: Value) -> Value:
        builder.emit(make(*[each.parts for each in given]))
        return NOTHING

    return [t.Evaluate(span, t.Operation(span, VOID, emit, arguments, has_calls=values.has_calls(arguments)))]


def _printf(unit: Unit, node: s.Printf) -> t.Body:
    with _comment(unit):
        arguments = [values.concretised(unit, expressions.value(unit, each)) for each in node.arguments]
    for argument in arguments:
        if not types.is_number(argument.type):
            raise CompileError(argument.span, f"printf prints scalars and vectors, not {spelled(argument.type)}")
    format = string_text(node.format)
    return _annotation(node.span, arguments, lambda *parts: n.Print(format, parts))


def _assert(unit: Unit, node: s.Assert) -> t.Body:
    with _comment(unit):
        condition = expressions.condition(unit, node.condition)
    return _annotation(node.span, [condition], lambda parts: n.Require("assert", parts[0]))


def _const_assert(unit: Unit, node: s.ConstAssert) -> t.Body:
    declarations.const_assert(unit, node)
    return []


def _misplaced(message: str) -> Callable[[Unit, s.Node], t.Body]:
    def refuse(unit: Unit, node: s.Node) -> t.Body:
        raise CompileError(node.span, message)

    return refuse


_CHECKERS: dict[type[s.Node], Callable[[Unit, Any], t.Body]] = {
    s.Block: _block,
    s.If: _if,
    s.Switch: _switch,
    s.Loop: _loop,
    s.For: _for,
    s.Jump: _jump,
    s.Assignment: _assignment,
    s.Printf: _printf,
    s.Assert: _assert,
    s.ConstAssert: _const_assert,
    s.Call: lambda unit, node: [t.Evaluate(node.span, calls.call(unit, node, is_statement=True))],
    s.Declaration: lambda unit, node: declarations.local(unit, node),
    s.Continuing: _misplaced("'continuing' must be the last statement of a 'loop'"),
    s.BreakIf: _misplaced("'break if' must be the last statement of a continuing block"),
}
