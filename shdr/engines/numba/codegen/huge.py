"""Keeps the time that LLVM takes for a huge function in proportion to its size.

The register allocator takes time for every block that a value lives through, and the SSA builder for every pair of a
block and a variable. So values that would live long, and be spilled in any case, are kept in memory from the start.
"""

from __future__ import annotations

import ast
from collections.abc import Iterator

from shdr.lanes import switches

MANY_BRANCHES = 1500
FAR = 100  # branches between a name's first mention and its last; a variable's first is its declaration, at the top


def _statements(body: list[ast.stmt]) -> Iterator[ast.stmt]:
    pending = body[::-1]
    while pending:
        yield (statement := pending.pop())
        pending += getattr(statement, "body", [])[::-1]


def is_huge(code: ast.Module | ast.FunctionDef) -> bool:
    branches = sum(isinstance(statement, ast.If) for statement in _statements(code.body))
    return branches >= MANY_BRANCHES or switches.forced("huge_function")


def _names(statement: ast.If | ast.Assign | ast.Expr) -> Iterator[str]:
    """`ast.walk` would take several times as long."""
    pending = [statement.test if isinstance(statement, ast.If) else statement.value]
    pending += statement.targets if isinstance(statement, ast.Assign) else []
    while pending:
        match node := pending.pop():
            case ast.Name():
                yield node.id
            case ast.Call():
                pending += node.args
            case ast.BinOp():
                pending += node.left, node.right
            case ast.Compare():
                pending += node.left, *node.comparators
            case ast.UnaryOp():
                pending.append(node.operand)
            case ast.Tuple():
                pending += node.elts


def long_lived_names(function: ast.FunctionDef) -> set[str]:
    first_seen: dict[str, int] = {}
    names: set[str] = set()
    branches, far = 0, 1 if switches.forced("huge_function") else FAR
    for statement in _statements(function.body):
        if isinstance(statement, ast.If | ast.Assign | ast.Expr):
            branches += isinstance(statement, ast.If)
            for name in _names(statement):
                if branches - first_seen.setdefault(name, branches) > far:
                    names.add(name)
    return names
