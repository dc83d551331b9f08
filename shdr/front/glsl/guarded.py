"""The operators that may skip an operand: `&&`, `||` and `?:`."""

from __future__ import annotations

from collections.abc import Sequence

from shdr.front.glsl import conversions, expressions, members, operators, storage
from shdr.front.glsl import syntax as s
from shdr.front.glsl.types import Opaque, contains
from shdr.front.glsl.unit import Unit
from shdr.front.glsl.values import TEMPORARY, Operand, Value, scalar_value
from shdr.ir import walk
from shdr.ir.nodes import Apply, Body, Const, Expr, If, Var
from shdr.ir.ops import Op
from shdr.ir.types import BOOL
from shdr.support.errors import CompileError

_HAZARDS = frozenset({Op.DIV, Op.REM, Op.SQRT})


def _is_harmless(unit: Unit, body: Body, parts: Sequence[Expr]) -> bool:
    """Whether a guarded operand may be computed regardless, without the checker finding a fault in it."""
    return not body and not any(
        node in unit.unset or (isinstance(node, Apply) and node.op in _HAZARDS and not unit.is_library)
        for node in walk.subexpressions(*parts)
    )


def short_circuit(unit: Unit, node: s.Binary) -> Operand:
    builder = unit.builder
    left = expressions.condition(unit, node.left)
    with builder.into([]) as guarded:
        right = expressions.condition(unit, node.right)
    unit.at(node.span)
    if isinstance(left, Const) and left.value == (node.operator == "&&"):
        builder.body += guarded
    elif not isinstance(left, Const) and not _is_harmless(unit, guarded, [right]):
        builder.assign(result := Var(BOOL), left)
        with builder.into(guarded):
            builder.assign(result, right)
        builder.emit(If(result if node.operator == "&&" else builder.apply(Op.NOT, result), guarded))
        return scalar_value(result)
    return scalar_value(operators.logical(builder, node.operator, left, right))


def conditional(unit: Unit, node: s.Conditional) -> Operand:
    builder = unit.builder
    test = expressions.condition(unit, node.condition)
    bodies, arms = _arms(unit, node)
    type = arms[0].type
    unit.at(node.span)
    if isinstance(test, Const):
        builder.body += bodies[not test.value]
        taken = arms[not test.value]
        return Value(type, taken.parts) if isinstance(taken, Value) else storage.snapshot(builder, taken)
    yes, no = arms
    if (
        isinstance(yes, Value)
        and isinstance(no, Value)
        and _is_harmless(unit, bodies[0] + bodies[1], yes.parts + no.parts)
    ):
        pairs = zip(operators.spread(builder, (test,), type.count)[: type.count], yes.parts, no.parts, strict=True)
        return Value(type, tuple(builder.apply(Op.SELECT, *triple) for triple in pairs))
    is_large = storage.is_large(type)
    result = unit.allocate(type, TEMPORARY, node.span) if is_large else storage.in_variables(type, TEMPORARY)
    for body, arm in zip(bodies, arms, strict=True):
        with builder.into(body):
            storage.assign(builder, result, arm)
    builder.emit(If(test, *bodies))
    return result if is_large else Value(type, result.read(builder))


def _arms(unit: Unit, node: s.Conditional) -> tuple[list[Body], list[Operand]]:
    """The statements and the result of each arm, converted to one type."""
    bodies: list[Body] = [[], []]
    arms = []
    for body, arm in zip(bodies, (node.then, node.otherwise), strict=True):
        with unit.builder.into(body):
            operand = expressions.evaluate(unit, arm)
            members.check_readable(operand, arm.span)
            arms.append(operand if storage.is_large(operand.type) else expressions.read(unit, operand, arm.span))
    type = conversions.common_type(arms[0].type, arms[1].type)
    if type is None:
        raise CompileError(node.span, f"the results of '?:' differ in type: {arms[0].type} and {arms[1].type}")
    if contains(type, Opaque):
        raise CompileError(node.span, f"'?:' cannot choose between values of the opaque type {type}")
    for position, body in enumerate(bodies):
        with unit.builder.into(body):
            arms[position] = conversions.convert(unit.builder, arms[position], type, node.span, "in '?:'")
    return bodies, arms
