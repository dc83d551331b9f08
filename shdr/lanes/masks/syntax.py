"""Small makers of Python AST nodes, and the spelling of each kind of value."""

from __future__ import annotations

import ast
from collections.abc import Sequence
from enum import Enum
from typing import Any

from shdr.ir.ops import Op
from shdr.lanes.ir.values import Node, Value

OPERATORS: dict[Op | Node, type[ast.operator]] = {
    Op.ADD: ast.Add,
    Op.SUB: ast.Sub,
    Op.MUL: ast.Mult,
    Op.DIV: ast.Div,
    Op.SHL: ast.LShift,
    Op.SHR: ast.RShift,
    Op.AND: ast.BitAnd,
    Op.OR: ast.BitOr,
    Op.XOR: ast.BitXor,
}
COMPARATORS: dict[Op | Node, type[ast.cmpop]] = {Op.EQ: ast.Eq, Op.NE: ast.NotEq, Op.LT: ast.Lt, Op.LE: ast.LtE}
_TYPED = (Op.CONVERT, Op.BITCAST, Node.TRUNCATE, Node.FRAME, Node.LOOKUP, Node.RECALL)


def call(function: str, /, *args: ast.expr, **options: Any) -> ast.Call:
    """Options are constants; a type or another enumerated one is given by its name."""
    constants = {key: value.name if isinstance(value, Enum) else value for key, value in options.items()}
    return ast.Call(ast.Name(function), list(args), [ast.keyword(k, ast.Constant(v)) for k, v in constants.items()])


def statement(expression: ast.expr) -> ast.stmt:
    return ast.Expr(expression)


def assignment(targets: Sequence[ast.expr], values: Sequence[ast.expr]) -> ast.stmt:
    """Several targets take as many values, all read first, or the results of one call."""
    target = targets[0] if len(targets) == 1 else ast.Tuple(list(targets))
    return ast.Assign([target], values[0] if len(values) == 1 else ast.Tuple(list(values)), lineno=0)


def block(name: str, body: list[ast.stmt]) -> ast.stmt:
    return ast.With([ast.withitem(call("block", ast.Name(name)))], body or [ast.Pass()], lineno=0)


def leave(name: str) -> ast.stmt:
    return statement(call("leave", ast.Name(name)))


def when(condition: ast.expr, body: list[ast.stmt]) -> ast.stmt:
    return ast.If(condition, body, [])


def both(a: ast.expr, b: ast.expr) -> ast.expr:
    return ast.BinOp(a, ast.BitAnd(), b)


def either(a: ast.expr, b: ast.expr) -> ast.expr:
    return ast.BinOp(a, ast.BitOr(), b)


def negation(a: ast.expr) -> ast.expr:
    return ast.UnaryOp(ast.Invert(), a)


def literal(value: Value) -> ast.expr:
    """A constant, or a pattern: the type's name, called with a number or a tuple."""
    return call(value.type.name, ast.Constant(value.data))


def computation(value: Value, args: list[ast.expr]) -> ast.expr:
    op = value.op
    if op in OPERATORS:
        return ast.BinOp(args[0], OPERATORS[op](), args[1])
    if op in COMPARATORS:
        return ast.Compare(args[0], [COMPARATORS[op]()], [args[1]])
    if op is Op.NOT:
        return negation(args[0])
    if op is Node.TILE:
        return ast.Name(f"tile_{'xyz'[value.data]}")
    if op is Node.GANG:
        return ast.Name("gang")
    if op is Node.FIRST_ITEM:
        return ast.Name("first_item")
    if op is Node.NARROWED:
        return args[0]
    options = ({"type": value.type} if op in _TYPED else {}) | ({} if value.data is None else {"data": value.data})
    return call(op.name.lower(), *args, **options)
