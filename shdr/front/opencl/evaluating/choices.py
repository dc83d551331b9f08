"""`&&`, `||` and `?:`, which evaluate an operand only if a scalar condition asks for it."""

from __future__ import annotations

from shdr.front.opencl.context import Context
from shdr.front.opencl.errors import error_at
from shdr.front.opencl.evaluating import operators, values
from shdr.front.opencl.evaluating.conversions import convert, from_truths, is_null_constant, top_bit, truth
from shdr.front.opencl.parsing.syntax import Node
from shdr.front.opencl.types import INT, Numeric, Pointer, is_vector
from shdr.ir.nodes import Body
from shdr.ir.ops import Op
from shdr.lower import choices, pointers
from shdr.lower.types import VOID, Type
from shdr.lower.values import NOTHING, Operand, Value


def logical(cx: Context, node: Node) -> Value:
    left = cx.value(node.left)
    with cx.into([]) as effects:
        right = cx.value(node.right)
        second = None if is_vector(left.type) or is_vector(right.type) else truth(cx, right)
    if second is None:
        cx.body += effects
        return operators.binary(cx, node.op, left, right)
    return from_truths(cx, INT, [choices.short_circuit(cx.lowering, node.op, truth(cx, left), effects, second)])


def conditional(cx: Context, node: Node) -> Value:
    mask = cx.value(node.cond) if node.iftrue else cx.value(node.cond).pinned(cx)
    if isinstance(mask.type, Numeric) and mask.type.count > 1:
        return _by_component(
            cx, mask.type, mask, cx.value(node.iftrue) if node.iftrue else mask, cx.value(node.iffalse)
        )
    condition = truth(cx, mask)
    with cx.into([]) as then:
        first = cx.value(node.iftrue) if node.iftrue else mask
    with cx.into([]) as otherwise:
        second = cx.value(node.iffalse)
    type = _result_type(cx, first, second)
    arms = [_arm(cx, then, first, type), _arm(cx, otherwise, second, type)]
    assert cx.span
    return values.to_value(cx, choices.choose(cx.lowering, condition, [then, otherwise], arms, cx.span))


def _arm(cx: Context, body: Body, value: Value, type: Type) -> Operand:
    with cx.into(body):
        return NOTHING if type is VOID else values.to_operand(convert(cx, value, type)).indexed_once(cx)


def _result_type(cx: Context, first: Value, second: Value) -> Type:
    a, b = first.type, second.type
    if VOID in (a, b):
        return VOID
    if isinstance(a, Numeric) and isinstance(b, Numeric):
        return operators.common_type(cx, a, b)
    if isinstance(a, Pointer) and isinstance(b, Pointer):
        main = b if pointers.is_literal_null(values.address_of(first)) else a
        spaces_differ = a.target.space != b.target.space
        return Pointer(main.target._replace(space="")) if spaces_differ else main
    if a is b or (isinstance(a, Pointer) and is_null_constant(second)):
        return a
    if isinstance(b, Pointer) and is_null_constant(first):
        return b
    raise error_at(cx, f"the results of '?:' differ in type: '{a}' and '{b}'")


def _by_component(cx: Context, mask_type: Numeric, mask: Value, first: Value, second: Value) -> Value:
    a, b = values.numeric_type(cx, first, "'?:'"), values.numeric_type(cx, second, "'?:'")
    type = mask_type.of(a.scalar if a is b else operators.common_type(cx, a, b).scalar)
    if mask_type.scalar.is_float:
        raise error_at(cx, f"the condition of '?:' cannot be '{mask_type}'", "compare it with something")
    triples = zip(mask.parts, convert(cx, first, type).parts, convert(cx, second, type).parts, strict=True)
    return Value(type, tuple(cx.apply(Op.SELECT, top_bit(cx, on), x, y) for on, x, y in triples))
