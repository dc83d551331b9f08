"""Generic walks over the IR."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace

from shdr.ir import nodes as n

_NESTING = frozenset({n.If, n.Loop, n.Block, n.Serial})


def bodies(statement: n.Statement) -> tuple[n.Body, ...]:
    """The statement lists nested directly in a statement."""
    if type(statement) not in _NESTING:  # as most are not, and every walk asks
        return ()
    if isinstance(statement, n.If):
        return statement.then, statement.otherwise
    if isinstance(statement, n.Loop):
        return statement.body, statement.step
    assert isinstance(statement, n.Block | n.Serial)
    return (statement.body,)


def with_bodies(statement: n.Statement, change: Callable[[n.Body], n.Body]) -> n.Statement:
    """A copy of a statement with its nested lists changed; the statement itself if it has none."""
    if isinstance(statement, n.If):
        return replace(statement, then=change(statement.then), otherwise=change(statement.otherwise))
    if isinstance(statement, n.Loop):
        return replace(statement, body=change(statement.body), step=change(statement.step))
    return replace(statement, body=change(statement.body)) if isinstance(statement, n.Block | n.Serial) else statement


def statements(body: n.Body) -> Iterator[n.Statement]:
    """Every statement in source order, nested ones included. Calls are not followed."""
    pending = body[::-1]
    while pending:
        statement = pending.pop()
        yield statement
        if type(statement) in _NESTING:
            for nested in reversed(bodies(statement)):
                pending += reversed(nested)


def functions(entry: n.Function) -> list[n.Function]:
    """The entry and all that it can call, each once, callees first."""
    found: dict[n.Function, None] = {}

    def visit(function: n.Function) -> None:
        for statement in statements(function.body):
            if isinstance(statement, n.Call) and statement.function not in found:
                visit(statement.function)
        found[function] = None

    visit(entry)
    return list(found)


def targets(statement: n.Statement) -> tuple[n.Var, ...]:
    """The variables that a statement itself assigns."""
    if isinstance(statement, n.Load | n.Call):
        return statement.targets
    if isinstance(statement, n.Assign | n.Atomic | n.Collective | n.Declare) and isinstance(statement.target, n.Var):
        return (statement.target,)
    return ()


def _of_address(address: n.Address) -> tuple[n.Expr, ...]:
    indices = tuple(subscript.index for subscript in address.subscripts)
    return indices if isinstance(address.memory, n.Memory) else (address.memory, *indices)


def operands(statement: n.Statement) -> tuple[n.Expr, ...]:
    """The expressions that a statement itself evaluates."""
    match statement:
        case n.Assign():
            return (statement.value,)
        case n.Load():
            return _of_address(statement.address)
        case n.Store():
            return _of_address(statement.address) + statement.values
        case n.Atomic():
            expected = (statement.expected,) if statement.expected else ()
            return (*_of_address(statement.address), statement.value, *expected)
        case n.Call() | n.Collective():
            return statement.args
        case n.If():
            return (statement.condition,)
        case n.Return():
            return statement.values
        case n.Require():
            resource = () if isinstance(statement.resource, str | n.Memory) else (statement.resource,)
            return (statement.condition, *resource, *statement.index)
        case n.BeginCopy():
            return (statement.event, *statement.arguments)
        case n.AwaitCopy():
            return (statement.event,)
        case n.Print():
            return tuple(part for arg in statement.args if not isinstance(arg, str) for part in arg)
    return ()


def subexpressions(*roots: n.Expr) -> Iterator[n.Expr]:
    """Every node of some expressions."""
    pending = list(roots)
    while pending:
        node = pending.pop()
        yield node
        if isinstance(node, n.Apply):
            pending += node.args
        elif isinstance(node, n.SizeOf) and not isinstance(node.memory, n.Memory):
            pending.append(node.memory)
