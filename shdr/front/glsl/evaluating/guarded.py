"""The operators that may skip an operand: `&&`, `||` and `?:`."""

from __future__ import annotations

from shdr.front.glsl.evaluating import conversions, expressions, members
from shdr.front.glsl.parsing import syntax as s
from shdr.front.glsl.unit import Unit
from shdr.ir.nodes import Body
from shdr.lower import choices, storage
from shdr.lower.types import Opaque, contains
from shdr.lower.values import Operand, scalar_value
from shdr.support.errors import CompileError


def short_circuit(unit: Unit, node: s.Binary) -> Operand:
    builder = unit.builder
    left = expressions.condition(unit, node.left)
    with builder.into([]) as guarded:
        right = expressions.condition(unit, node.right)
    unit.at(node.span)
    return scalar_value(choices.short_circuit(unit, node.operator, left, guarded, right))


def conditional(unit: Unit, node: s.Conditional) -> Operand:
    test = expressions.condition(unit, node.condition)
    bodies, arms = _arms(unit, node)
    unit.at(node.span)
    return choices.choose(unit, test, bodies, arms, node.span)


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
