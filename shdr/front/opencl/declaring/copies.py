"""Drops private copies of read-only data that a function turns out never to change.

A table such as `float weights[] = {1, 2, 1};` and a kernel's struct parameter both begin as such a copy.
"""

from __future__ import annotations

from typing import NamedTuple

from shdr.ir import walk
from shdr.ir.nodes import Atomic, Body, Load, Memory, Region, Store


class Copy(NamedTuple):
    private: Memory
    original: Memory
    statements: Body  # those that make it


def drop_unchanged(body: Body, copies: list[Copy]) -> None:
    if not copies:
        return
    copying = {statement for copy in copies for statement in walk.statements(copy.statements)}
    statements = [statement for statement in walk.statements(body) if statement not in copying]
    changed = {statement.address.memory for statement in statements if isinstance(statement, Store | Atomic)}
    for statement in statements:  # anything may happen through a pointer
        changed |= {node.memory for node in walk.subexpressions(*walk.operands(statement)) if isinstance(node, Region)}

    unchanged = {copy.private: copy for copy in copies if copy.private not in changed}
    for statement in statements:
        if (
            isinstance(statement, Load)
            and isinstance(memory := statement.address.memory, Memory)
            and memory in unchanged
        ):
            statement.address.memory = unchanged[memory].original
    dropped = {statement for copy in unchanged.values() for statement in copy.statements}
    for nested in body, *(nested for statement in statements for nested in walk.bodies(statement)):
        nested[:] = [statement for statement in nested if statement not in dropped]
