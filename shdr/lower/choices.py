"""The operators that may skip an operand: `&&`, `||` and `?:`.

The front end evaluates such an operand into a body of its own, with `builder.into([])`. Where that stays empty and the
operand is safe to speculate, no branch is made.
"""

from __future__ import annotations

from collections.abc import Sequence

from shdr.ir.nodes import Body, Const, Expr, If, Var
from shdr.ir.ops import Op
from shdr.ir.types import BOOL
from shdr.lower import operators, storage
from shdr.lower.lowering import Lowering
from shdr.lower.values import TEMPORARY, Operand, Value
from shdr.support.span import Span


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
        return Value(type, taken.parts) if isinstance(taken, Value) else storage.snapshot(builder, taken)
    yes, no = arms
    is_plain = isinstance(yes, Value) and isinstance(no, Value) and not any(bodies)
    if is_plain and lowering.may_speculate(*yes.read(builder), *no.read(builder)):
        tests = operators.spread(builder, (test,), type.count)
        triples = zip(tests, yes.read(builder), no.read(builder), strict=False)
        return Value(type, tuple(builder.apply(Op.SELECT, *triple) for triple in triples))
    is_large = storage.is_large(type)
    result = lowering.allocate(type, TEMPORARY, span) if is_large else storage.in_variables(type, TEMPORARY)
    for body, arm in zip(bodies, arms, strict=True):
        with builder.into(body):
            storage.assign(builder, result, arm)
    builder.emit(If(test, bodies[0], bodies[1]))
    return result if is_large else Value(type, result.read(builder))
