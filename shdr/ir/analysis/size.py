"""A program's size with its calls, and the limits on it. What runs outside a loop never polls the stop flag."""

from __future__ import annotations

from typing import NamedTuple

from shdr.ir import nodes as n
from shdr.ir import walk
from shdr.support import limits
from shdr.support.errors import CompileError


class Size(NamedTuple):
    statements: int  # counting those of each call
    depth: int  # of the calls


def sizes(entry: n.Function) -> dict[n.Function, Size]:
    """Of the entry and all that it can call, callees first."""
    found: dict[n.Function, Size] = {}
    for function in walk.functions(entry):
        statements = list(walk.statements(function.body))
        callees = [found[each.function] for each in statements if isinstance(each, n.Call)]
        depth = max((callee.depth + 1 for callee in callees), default=0)
        found[function] = Size(len(statements) + sum(callee.statements for callee in callees), depth)
    return found


def require_bounded(entry: n.Function) -> None:
    """Rejects calls that nest too deep, or that multiply, as when sixty functions each call the one before twice."""
    for function, size in sizes(entry).items():
        if function.span and size.statements > limits.CALLED_STATEMENTS:
            limit = f"{limits.CALLED_STATEMENTS:,} statements"
            raise CompileError(function.span, f"'{function.name}' has over {limit} once its calls are inlined")
        if function.span and size.depth > limits.CALL_DEPTH:
            raise CompileError(function.span, f"calls are nested deeper than the limit of {limits.CALL_DEPTH:,}")
