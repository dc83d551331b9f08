"""Builds the syntax tree while Lark parses: one method for each rule of the grammar, given that rule's children."""

from __future__ import annotations

from typing import Any

from shdr.front.glsl.parsing import syntax as s
from shdr.front.glsl.parsing.words import PRECEDENCE
from shdr.front.text.parsing import Word
from shdr.support.errors import CompileError

Children = list[Any]


class TreeBuilder:
    """Lark calls the method that is named after a rule or an alias as soon as it has reduced that."""

    def _listed(self, children: Children) -> Children:
        return children

    start = parameters = members = qualifiers = arguments = first_link = _listed

    def definition(self, children: Children) -> s.Node:
        function, function.body = children
        return function

    def empty(self, children: Children) -> s.Node:
        return s.Simple(children[0].span, None)

    def precision(self, children: Children) -> s.Node:
        _, word, type = children
        return s.Precision(word.span, word.text, type)

    def defaults(self, children: Children) -> s.Node:
        (qualifiers,) = children
        return s.Requalification(qualifiers[-1].span, qualifiers, [])

    def requalification(self, children: Children) -> s.Node:
        qualifiers, first, *others = children
        if isinstance(first, s.Name):
            return s.Requalification(first.span, qualifiers, [first, *(self.name([word]) for word in others)])
        if others:
            raise CompileError(first.span, "expected a name after this type")
        return s.Declaration(first.span, qualifiers, first, [])

    def lone_struct(self, children: Children) -> s.Node:
        return s.Declaration(children[0].span, [], children[0], [])

    def block(self, children: Children) -> s.Node:
        qualifiers, name, members, instance = children
        return s.Block(name.span, qualifiers, name.text, members, instance)

    def variables(self, children: Children) -> s.Node:
        qualifiers, type, *declarators = children
        return s.Declaration(type.span, qualifiers or [], type, declarators)

    def with_initialiser(self, children: Children) -> s.Node:
        declarator, declarator.initialiser = children
        return declarator

    def declarator(self, children: Children) -> s.Node:
        name, *dimensions = children
        return s.Declarator(name.span, name.text, [length for _, length in dimensions])

    dimension = _listed

    def initialiser_list(self, children: Children) -> s.Node:
        return s.InitialiserList(children[0].span, children[1:])

    def header(self, children: Children) -> s.Node:
        qualifiers, result, name, parameters = children
        return s.Function(name.span, qualifiers or [], result, name.text, parameters or [], None)

    def parameter(self, children: Children) -> s.Node:
        qualifiers, type, declarator = children
        return s.Declaration(type.span, qualifiers or [], type, [declarator] if declarator else [])

    def struct_type(self, children: Children) -> s.Node:
        keyword, name, members, *dimensions = children
        type: s.Expression = s.Struct((name or keyword).span, name and name.text, members)
        for bracket, length in dimensions:
            type = s.Index(bracket.span, type, length)
        return type

    def qualifier(self, children: Children) -> s.Node:
        return s.Qualifier(children[0].span, children[0].text, children[1:])

    def layout_item(self, children: Children) -> s.Node:
        name, value = children
        return s.LayoutItem(name.span, name.text, value)

    def compound(self, children: Children) -> s.Node:
        return s.Compound(children[0].span, children[1:])

    def branch(self, children: Children) -> s.Node:
        keyword, condition, then, otherwise = children
        return s.If(keyword.span, condition, then, otherwise)

    def switch(self, children: Children) -> s.Node:
        keyword, selector, body = children
        return s.Switch(keyword.span, selector, body)

    def case(self, children: Children) -> s.Node:
        keyword, *value = children
        return s.Case(keyword.span, value[0] if value else None)

    def while_loop(self, children: Children) -> s.Node:
        keyword, condition, body = children
        return s.For(keyword.span, None, condition, None, body)

    def do_loop(self, children: Children) -> s.Node:
        keyword, body, _, condition = children
        return s.DoWhile(keyword.span, body, condition)

    def for_loop(self, children: Children) -> s.Node:
        keyword, start, condition, step, body = children
        return s.For(keyword.span, start, condition, step, body)

    def jump(self, children: Children) -> s.Node:
        keyword, *value = children
        return s.Jump(keyword.span, keyword.text, *value)

    def expression_statement(self, children: Children) -> s.Node:
        return s.Simple(children[0].span, children[0])

    def declared_condition(self, children: Children) -> s.Node:
        qualifiers, type, name, initialiser = children
        return s.Declaration(type.span, qualifiers or [], type, [s.Declarator(name.span, name.text, [], initialiser)])

    def sequence(self, children: Children) -> s.Node:
        left, comma, right = children
        return s.Binary(comma.span, ",", left, right)

    def conditional(self, children: Children) -> s.Node:
        condition, mark, then, otherwise = children
        return s.Conditional(mark.span, condition, then, otherwise)

    def assign(self, children: Children) -> s.Node:
        target, operator, value = children
        return s.Assignment(operator.span, operator.text, target, value)

    def next_link(self, children: Children) -> Children:
        chain, *link = children
        chain += link
        return chain

    def ranked(self, children: Children) -> s.Node:
        """Turns operands and operators, in turn, into a tree."""
        (chain,) = children
        operands: list[s.Expression] = [chain[0]]
        operators: list[Word] = []

        def reduce_down_to(precedence: int) -> None:
            while operators and PRECEDENCE[operators[-1].text] >= precedence:
                operator, right = operators.pop(), operands.pop()
                operands[-1] = s.Binary(operator.span, operator.text, operands[-1], right)

        for position in range(1, len(chain), 2):
            reduce_down_to(PRECEDENCE[chain[position].text])
            operators.append(chain[position])
            operands.append(chain[position + 1])
        reduce_down_to(0)
        return operands[0]

    def prefixed(self, children: Children) -> s.Node:
        operator, operand = children
        return s.Unary(operator.span, operator.text, operand)

    def step_before(self, children: Children) -> s.Node:
        operator, operand = children
        return s.Step(operator.span, operator.text, operand, postfix=False)

    def step_after(self, children: Children) -> s.Node:
        operand, operator = children
        return s.Step(operator.span, operator.text, operand, postfix=True)

    def name(self, children: Children) -> s.Name:
        return s.Name(children[0].span, children[0].text)

    def parenthesised(self, children: Children) -> s.Node:
        (inner,) = children
        inner.is_parenthesised = True
        return inner

    def literal(self, children: Children) -> s.Node:
        return s.Literal(children[0].span, children[0].text)

    def string(self, children: Children) -> s.Node:
        return s.String(children[0].span, [word.text for word in children])

    def index(self, children: Children) -> s.Node:
        base, _, index = children
        return s.Index(base.span, base, index)

    def call(self, children: Children) -> s.Node:
        callee, arguments = children
        return s.Call(callee.span, callee, arguments or [])

    def select(self, children: Children) -> s.Node:
        base, name = children
        return s.Select(name.span, base, name.text)
