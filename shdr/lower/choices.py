"""The operators that may skip an operand, `&&`, `||` and `?:`, and chains of `else if`.

The front end evaluates such an operand into a body of its own, with `builder.into([])`. Where that stays empty and the
operand is safe to speculate, no branch is made.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace

from shdr.ir.builder import Builder
from shdr.ir.nodes import Block, Body, Break, Const, Expr, If, Label, Region, Var
from shdr.ir.ops import Op
from shdr.ir.types import BOOL
from shdr.lower import operators, storage
from shdr.lower.lowering import Lowering
from shdr.lower.values import TEMPORARY, Operand, Value
from shdr.support.span import Span

_LONGEST_NESTED_CHAIN = 8  # a longer chain of `else if` is made flat, so that no walk recurses far


def short_circuit(lowering: Lowering, symbol: str, left: Expr, guarded: Body, right: Expr) -> Expr:
    """`left && right` or `left || right`, where `guarded` computes `right`."""
    builder, is_and = lowering.builder, symbol == "&&"
    if isinstance(left, Const):
        builder.body += guarded if left.value == is_and else []
        return right if left.value == is_and else left
    if not guarded and lowering.may_speculate(right):
        return builder.apply(Op.AND if is_and else Op.OR, left, right)
    builder.assign(result := Var(BOOL), left)
    with builder.into(guarded):
        builder.assign(result, right)
    builder.emit(If(result if is_and else builder.apply(Op.NOT, result), guarded))
    return result


def choose(lowering: Lowering, test: Expr, bodies: Sequence[Body], arms: Sequence[Operand], span: Span) -> Operand:
    """`test ? arms[0] : arms[1]`, where each body computes its arm. The arms have one type."""
    builder, type = lowering.builder, arms[0].type
    if isinstance(test, Const):
        builder.body += bodies[not test.value]
        taken = arms[not test.value]
        return replace(taken, access=TEMPORARY) if isinstance(taken, Value) else storage.snapshot(builder, taken)
    branch = If(test, bodies[0], bodies[1])
    if storage.is_large(type):
        result = lowering.allocate(type, TEMPORARY, span)
        for body, arm in zip(bodies, arms, strict=True):
            with builder.into(body):
                storage.assign(builder, result, arm)
        builder.emit(branch)
        return result
    with builder.into(branch.then):
        yes = arms[0].read(builder)
    with builder.into(branch.otherwise):
        no = arms[1].read(builder)
    if any(bodies) or not lowering.may_speculate(*yes, *no):
        merged = tuple(_merged(builder, branch, *pair) for pair in zip(yes, no, strict=True))
        builder.emit(branch)
        return Value(type, merged)
    triples = zip(operators.spread(builder, (test,), type.count), yes, no, strict=False)
    return Value(type, tuple(x if _same_region(x, y) else builder.apply(Op.SELECT, on, x, y) for on, x, y in triples))


def _merged(builder: Builder, branch: If, yes: Expr, no: Expr) -> Expr:
    if _same_region(yes, no):
        return yes
    result = Var(yes.type)
    for body, part in (branch.then, yes), (branch.otherwise, no):
        with builder.into(body):
            builder.assign(result, part)
    return result


def _same_region(x: Expr, y: Expr) -> bool:
    """A choice between two pointers into one memory still knows that memory."""
    return isinstance(x, Region) and isinstance(y, Region) and x.memory is y.memory


@contextmanager
def chain(builder: Builder, length: int) -> Iterator[Callable[[Expr], AbstractContextManager[None]]]:
    """Gives `arm`, for `with arm(condition):`. Whatever is built after an arm, up to the chain's end, is its `else`."""
    end = Label("chain") if length > _LONGEST_NESTED_CHAIN else None

    @contextmanager
    def arm(condition: Expr) -> Iterator[None]:
        with builder.when(condition) as branch:
            yield
            if end:
                builder.emit(Break(end, span=branch.span))
        if not end:
            builder.body = branch.otherwise

    with builder.into(builder.emit(Block(end, [])).body if end else builder.body):
        yield arm
