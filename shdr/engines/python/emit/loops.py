"""Finds the `while` and the `for` in a loop of the IR."""

from __future__ import annotations

from typing import NamedTuple

from shdr.engines.python.emit.scope import Scope
from shdr.engines.python.emit.variables import is_uniform_value
from shdr.ir import nodes as n
from shdr.ir import walk
from shdr.ir.ops import Op


class Count(NamedTuple):
    """The loop gives `counter` the values of a `range`, from what it holds on entry."""

    counter: n.Var
    limit: n.Expr
    inclusive: bool
    step: int


def leading_test(loop: n.Loop, scope: Scope) -> n.If | None:
    """The `if (...) break` that a loop starts with."""
    match scope.kept(loop.body):
        case [n.If(then=[n.Break(label=loop.label)], otherwise=[]) as test, *_]:
            return test
    return None


def counting(loop: n.Loop, around: n.Body, scope: Scope, global_variables: set[n.Var]) -> Count | None:
    """Recognises `for (...; i < limit; i += step)` where nothing else changes either, and `i` ends with the loop."""
    test, steps = leading_test(loop, scope), scope.kept(loop.step)
    if not (test and len(steps) == 1 and isinstance(steps[0], n.Assign)):
        return None
    counter = steps[0].target
    match scope.resolve(test.condition), scope.resolve(steps[0].value):
        case n.Apply(op=Op.NOT, args=(condition,)), n.Apply(op=Op.ADD, args=(old, n.Const(value=int(step)))):
            comparison = scope.resolve(condition)
        case _:
            return None
    if not (isinstance(comparison, n.Apply) and comparison.op in (Op.LT, Op.LE) and step > 0):
        return None
    limit, inclusive = scope.resolve(comparison.args[1]), comparison.op is Op.LE
    life = scope.lives.of[counter]
    is_own = counter not in global_variables and life.home is around and life.last <= scope.lives.loop_ends[loop]
    if not (is_own and scope.resolve(comparison.args[0]) is counter and scope.resolve(old) is counter):
        return None
    highest = limit.value if isinstance(limit, n.Const) else counter.type.highest
    if highest - 1 + inclusive + step > counter.type.highest:  # the counter might wrap
        return None
    assigned = {target for statement in walk.statements(loop.body) for target in walk.targets(statement)}
    if counter in assigned or not _is_invariant(limit, assigned | global_variables | {counter}, scope):
        return None
    return Count(counter, limit, inclusive, step)


def _is_invariant(value: n.Expr, changing: set[n.Var], scope: Scope) -> bool:
    def holds_for(variable: n.Var) -> bool:
        source = scope.temporaries.inlined.get(variable)
        if isinstance(source, n.Assign):
            return _is_invariant(source.value, changing, scope)
        return is_uniform_value(source) if source else variable not in changing

    return all(holds_for(node) for node in walk.subexpressions(value) if isinstance(node, n.Var))
