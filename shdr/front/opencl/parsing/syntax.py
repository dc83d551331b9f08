"""The syntax tree: pycparser's nodes, and three more."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from pycparser import c_ast

from shdr.ir.nodes import Const
from shdr.support.errors import did_you_mean
from shdr.support.span import Span

Node = Any  # pycparser's nodes have no annotations

PACK = "#pragma pack"  # the name of the attribute that it is turned into


class Group(c_ast.Node):
    """Parentheses, which tell `(float4)(a, b)` from a cast of a comma expression."""

    __slots__ = ("coord", "expr")

    def __init__(self, expr: Node, coord: Span) -> None:
        self.expr, self.coord = expr, coord

    def __iter__(self) -> Iterator[Node]:
        yield self.expr


class Literal(c_ast.Node):
    """A number, or the bytes of a string."""

    __slots__ = ("coord", "value")

    def __init__(self, value: Const | bytes, coord: Span) -> None:
        self.value, self.coord = value, coord

    def __iter__(self) -> Iterator[Node]:
        return iter(())


class Range(c_ast.Node):
    """`first ... last`, in a `case` or a designator."""

    __slots__ = ("coord", "first", "last")

    def __init__(self, first: Node, last: Node, coord: Span) -> None:
        self.first, self.last, self.coord = first, last, coord

    def __iter__(self) -> Iterator[Node]:
        return iter((self.first, self.last))


def ungrouped(node: Node) -> Node:
    while isinstance(node, Group):
        node = node.expr
    return node


def hint_for_unknown(name: str, known: list[str]) -> str | None:
    """What to suggest for a name that nothing declares."""
    if name.isupper():
        return (
            did_you_mean(name, filter(str.isupper, known)) or f"if the host defines it, pass -D {name}=... or defines="
        )
    return did_you_mean(name, known)
