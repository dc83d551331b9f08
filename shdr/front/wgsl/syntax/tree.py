"""Builds the syntax tree while Lark parses: one method for each rule of the grammar, given that rule's children."""

from __future__ import annotations

from typing import Any

from shdr.front.text.parsing import Word
from shdr.front.wgsl.syntax import nodes as s
from shdr.support.errors import CompileError

Children = list[Any]

_LEVELS = ["||", "&&", "|", "^", "&", "== != < > <= >=", "<< >>", "+ -", "* / %"]
PRECEDENCE = {operator: level for level, operators in enumerate(_LEVELS) for operator in operators.split()}


def _may_hold(outer: str, inner: str) -> bool:
    """Whether an operand of `outer` may be made with `inner`, and have no brackets. WGSL orders only some operators."""
    if outer in ("&", "|", "^"):
        return inner == outer
    if outer in ("&&", "||"):
        return inner == outer or PRECEDENCE[inner] >= PRECEDENCE["<"]
    if PRECEDENCE[outer] == PRECEDENCE["<"]:
        return PRECEDENCE[inner] > PRECEDENCE["<"]
    return outer not in ("<<", ">>")


class TreeBuilder:
    """Lark calls the method that is named for a rule of the grammar, and it makes that rule's node."""

    def _listed(self, children: Children) -> Children:
        return children

    start = parameters = attributes = template = _listed

    def attributed(self, children: Children) -> s.Node:
        attributes, node = children
        node.attributes = attributes
        return node

    def attribute(self, children: Children) -> s.Node:
        name, *arguments = children
        return s.Attribute(name.span, name.text, arguments)

    def alias(self, children: Children) -> s.Node:
        _, name, type = children
        return s.Alias(name.span, name.text, type)

    def struct(self, children: Children) -> s.Node:
        _, name, *members = children
        return s.Struct(name.span, name.text, members)

    def directive(self, children: Children) -> s.Node:
        keyword, *arguments = children
        return s.Directive(keyword.span, keyword.text, arguments)

    def declaration(self, children: Children) -> s.Node:
        keyword, template, name, type, initialiser = children
        return s.Declaration(name.span, keyword.text, template or (), name.text, type, initialiser)

    def value_declaration(self, children: Children) -> s.Node:
        keyword, *rest = children
        return self.declaration([keyword, None, *rest])

    def function(self, children: Children) -> s.Node:
        _, name, parameters, result, body = children
        return s.Function(name.span, name.text, parameters or (), result, body)

    def result(self, children: Children) -> s.Node:
        attributes, type = children
        return s.Typed(type.span, "", type, attributes=attributes or ())

    def typed(self, children: Children) -> s.Node:
        attributes, name, type = children
        return s.Typed(name.span, name.text, type, attributes=attributes or ())

    def const_assert(self, children: Children) -> s.Node:
        return s.ConstAssert(children[0].span, children[1])

    def braces(self, children: Children) -> s.Node:
        return s.Block(children[0].span, children[1:-1], children[-1].span)

    def jump(self, children: Children) -> s.Node:
        keyword, *value = children
        return s.Jump(keyword.span, keyword.text, value[0] if value else None)

    def break_if(self, children: Children) -> s.Node:
        return s.BreakIf(children[0].span, children[2])

    def continuing(self, children: Children) -> s.Node:
        return s.Continuing(children[0].span, children[1])

    def printf(self, children: Children) -> s.Node:
        keyword, format, *arguments = children
        return s.Printf(keyword.span, format.text, arguments)

    def assertion(self, children: Children) -> s.Node:
        return s.Assert(children[0].span, children[1])

    def assignment(self, children: Children) -> s.Node:
        target, operator, value = children
        return s.Assignment(operator.span, target, operator.text, value)

    def phony_assignment(self, children: Children) -> s.Node:
        return s.Assignment(children[0].span, None, "=", children[1])

    def step(self, children: Children) -> s.Node:
        return self.assignment([*children, None])

    def branch(self, children: Children) -> s.Node:
        keyword, condition, then, otherwise = children
        return s.If(keyword.span, condition, then, otherwise)

    def switch(self, children: Children) -> s.Node:
        keyword, selector, attributes, *clauses = children
        return s.Switch(keyword.span, selector, attributes or (), clauses)

    def clause(self, children: Children) -> s.Node:
        keyword, *selectors, body = children
        return s.Clause(keyword.span, [None if isinstance(each, Word) else each for each in selectors] or [None], body)

    def loop(self, children: Children) -> s.Node:
        return s.Loop(children[0].span, children[1])

    def while_loop(self, children: Children) -> s.Node:
        keyword, condition, body = children
        return s.For(keyword.span, None, condition, None, body)

    def for_loop(self, children: Children) -> s.Node:
        return s.For(children[0].span, *children[1:])

    def expression(self, children: Children) -> s.Node:
        """Groups a run of operands and operators by precedence."""
        operands: list[tuple[s.Expression, Word | None]] = [(children[0], None)]  # each with its outermost operator
        pending: list[Word] = []

        def combine() -> None:
            operator, (right, in_right), (left, in_left) = pending.pop(), operands.pop(), operands.pop()
            for inner in in_left, in_right:
                if inner and not _may_hold(operator.text, inner.text):
                    first, second = (inner, operator) if inner is in_left else (operator, inner)
                    message = f"'{second.text}' cannot follow '{first.text}' without brackets"
                    raise CompileError(second.span, message, "WGSL does not say which comes first")
            operands.append((s.Binary(operator.span, operator.text, left, right), operator))

        for operator, operand in zip(children[1::2], children[2::2], strict=True):
            while pending and PRECEDENCE[pending[-1].text] >= PRECEDENCE[operator.text]:
                combine()
            pending.append(operator)
            operands.append((operand, None))
        while pending:
            combine()
        return operands[0][0]

    def prefixed(self, children: Children) -> s.Node:
        operator, operand = children
        return s.Unary(operator.span, operator.text, operand)

    def literal(self, children: Children) -> s.Node:
        return s.Literal(children[0].span, children[0].text)

    def index(self, children: Children) -> s.Node:
        base, bracket, index = children
        return s.Index(bracket.span, base, index)

    def member(self, children: Children) -> s.Node:
        base, name = children
        return s.Member(name.span, base, name.text)

    def call(self, children: Children) -> s.Node:
        return s.Call(children[0].span, children[0], children[1:])

    def name(self, children: Children) -> s.Node:
        name, template = children
        return s.Name(name.span, name.text, template or ())
