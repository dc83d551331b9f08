"""Short ways to make Python syntax trees. Code is never made from text, so no shader can inject any."""

from __future__ import annotations

import ast
from collections.abc import Sequence
from typing import Any, TypeVar

S = TypeVar("S", bound=ast.stmt)

_LOAD, _STORE = ast.Load(), ast.Store()


def name(identifier: str) -> ast.expr:
    return ast.Name(identifier, _LOAD)


def call(function: str, *args: ast.expr) -> ast.expr:
    return ast.Call(name(function), list(args), [])


def attribute(owner: ast.expr, identifier: str) -> ast.expr:
    return ast.Attribute(owner, identifier, _LOAD)


def method(owner: ast.expr, identifier: str, *args: ast.expr) -> ast.expr:
    return ast.Call(attribute(owner, identifier), list(args), [])


def item(owner: ast.expr, index: ast.expr) -> ast.expr:
    return ast.Subscript(owner, index, _LOAD)


def tuple_of(items: Sequence[ast.expr]) -> ast.expr:
    return ast.Tuple(list(items), _LOAD)


def negation(test: ast.expr) -> ast.expr:
    if isinstance(test, ast.UnaryOp) and isinstance(test.op, ast.Not):
        return test.operand
    return ast.UnaryOp(ast.Not(), test)


def equals(identifier: str, value: str) -> ast.expr:
    return ast.Compare(name(identifier), [ast.Eq()], [ast.Constant(value)])


def assign(identifiers: Sequence[str], value: ast.expr) -> ast.stmt:
    """Assigns to no name, to one, or unpacks into several."""
    targets: list[ast.expr] = [ast.Name(identifier, _STORE) for identifier in identifiers]
    if not targets:
        return ast.Expr(value)
    return ast.Assign(targets if len(targets) == 1 else [ast.Tuple(targets, _STORE)], value)


def assign_item(owner: ast.expr, index: ast.expr, value: ast.expr) -> ast.stmt:
    return ast.Assign([ast.Subscript(owner, index, _STORE)], value)


def increment(identifier: str) -> ast.stmt:
    return ast.AugAssign(ast.Name(identifier, _STORE), ast.Add(), ast.Constant(1))


def for_each(identifier: str, values: ast.expr, body: list[ast.stmt]) -> ast.stmt:
    return ast.For(ast.Name(identifier, _STORE), values, body or [ast.Pass()], [])


def when(test: ast.expr, *body: ast.stmt) -> ast.If:
    return ast.If(test, list(body) or [ast.Pass()], [])


def definition(identifier: str, parameters: Sequence[str], body: list[ast.stmt]) -> ast.FunctionDef:
    arguments = ast.arguments([], [ast.arg(each) for each in parameters], None, [], [], None, [])
    newer: dict[str, Any] = {"type_params": []}  # a field since Python 3.12
    return ast.FunctionDef(name=identifier, args=arguments, body=body or [ast.Pass()], decorator_list=[], **newer)


def place(statement: S, line: int) -> S:
    """Puts a statement, and whatever in it has no line yet, on `line`. With no columns, tracebacks draw no carets."""
    pending: list[ast.AST] = [statement]
    while pending:
        node = pending.pop()
        if isinstance(node, ast.stmt | ast.expr | ast.arg):
            if hasattr(node, "lineno"):
                continue
            node.lineno = node.end_lineno = line
            node.col_offset = node.end_col_offset = -1
        pending += ast.iter_child_nodes(node)
    return statement
