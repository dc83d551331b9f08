"""A look over a function before it is translated, to learn which variables change and which have their address taken.

It goes by names alone, so what it finds for one variable holds for all of that name.
"""

from __future__ import annotations

from pycparser import c_ast

from shdr.front.opencl.parsing.syntax import Node, ungrouped
from shdr.front.opencl.types import Pointer
from shdr.lower.types import Type

_Use = tuple[str, bool]  # a variable's name, and whether a subscript follows it


class Survey:
    def __init__(self, body: Node = None) -> None:
        self._changed: set[_Use | None] = set()
        self._addressed: set[_Use | None] = set()
        self._repointed: set[str] = set()
        pending = [body] if body else []
        while pending:
            node = pending.pop()
            pending += node
            if isinstance(node, c_ast.Assignment):
                self._note_assignment(node)
            elif isinstance(node, c_ast.UnaryOp) and node.op in ("++", "--", "p++", "p--"):
                self._changed.add(_use(node.expr))
            elif isinstance(node, c_ast.UnaryOp) and node.op == "&":
                self._addressed.add(_use(node.expr))

    def _note_assignment(self, node: Node) -> None:
        use = _use(node.lvalue)
        self._changed.add(use)
        if use and not use[1] and node.op == "=" and not _is_step_from(node.rvalue, use[0]):
            self._repointed.add(use[0])

    def changes(self, name: str, type: Type) -> bool:
        return _occurs(self._changed, name, type)

    def takes_address(self, name: str, type: Type) -> bool:
        return _occurs(self._addressed, name, type)

    def repoints(self, name: str) -> bool:
        """Whether a pointer may come to point into another memory than its first."""
        return name in self._repointed


def _occurs(uses: set[_Use | None], name: str, type: Type) -> bool:
    return (name, False) in uses or ((name, True) in uses and not isinstance(type, Pointer))


def _use(node: Node) -> _Use | None:
    subscripted = False
    while isinstance(node := ungrouped(node), c_ast.ArrayRef | c_ast.StructRef):
        if isinstance(node, c_ast.StructRef) and node.type == "->":
            return None
        subscripted |= isinstance(node, c_ast.ArrayRef)
        node = node.name
    return (node.name, subscripted) if isinstance(node, c_ast.ID) else None


def _is_step_from(node: Node, name: str) -> bool:
    """Whether an expression only casts the pointer `name` and adds to it."""
    while True:
        node = ungrouped(node)
        if isinstance(node, c_ast.Cast) and isinstance(node.to_type.type, c_ast.PtrDecl):
            node = node.expr
        elif isinstance(node, c_ast.BinaryOp) and node.op == "+":
            node = node.left
        else:
            return isinstance(node, c_ast.ID) and node.name == name
