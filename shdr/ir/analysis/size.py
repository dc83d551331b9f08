"""The limits on a program's calls. Only loops poll the stop flag, so what runs without one must have a bound."""

from __future__ import annotations

from shdr.ir import nodes as n
from shdr.ir import walk
from shdr.support import limits
from shdr.support.errors import CompileError


def require_bounded(entry: n.Function) -> None:
    """Rejects calls that nest too deep, or that multiply, as when sixty functions each call the one before twice."""
    sizes: dict[n.Function, int] = {}
    depths: dict[n.Function, int] = {}
    for function in walk.functions(entry):
        statements = list(walk.statements(function.body))
        callees = [each.function for each in statements if isinstance(each, n.Call)]
        sizes[function] = len(statements) + sum(sizes[callee] for callee in callees)
        depths[function] = max((depths[callee] + 1 for callee in callees), default=0)
        if function.span and sizes[function] > limits.CALLED_STATEMENTS:
            limit = f"{limits.CALLED_STATEMENTS:,} statements"
            raise CompileError(function.span, f"'{function.name}' has over {limit} once its calls are inlined")
        if function.span and depths[function] > limits.CALL_DEPTH:
            raise CompileError(function.span, f"calls are nested deeper than the limit of {limits.CALL_DEPTH:,}")
