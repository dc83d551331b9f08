"""`&&`, `||` and `?:`, which evaluate an operand only if a scalar condition asks for it."""

from __future__ import annotations

from shdr.front.opencl import operators, values
from shdr.front.opencl.context import Context
from shdr.front.opencl.conversions import convert, from_truths, is_null_constant, top_bit, truth
from shdr.front.opencl.faults import fault
from shdr.front.opencl.parser import Node
from shdr.front.opencl.types import INT, VOID, Numeric, Pointer, Type, is_vector
from shdr.front.opencl.values import NOTHING, Value
from shdr.ir import walk
from shdr.ir.nodes import Address, Apply, Body, Const, Expr, If, Region, Var
from shdr.ir.ops import Op
from shdr.ir.types import BOOL
from shdr.lower import pointers


def _is_harmless(*expressions: Expr) -> bool:
    """Whether evaluating these needlessly shows the checker no division by zero and no new NaN."""
    return not any(
        isinstance(node, Apply) and (node.op in (Op.DIV, Op.REM) or (node.type.is_float and node.op is not Op.NEG))
        for node in walk.subexpressions(*expressions)
    )


def logical(cx: Context, node: Node) -> Value:
    left = cx.value(node.left)
    with cx.into([]) as effects:
        right = cx.value(node.right)
        second = None if is_vector(left.type) or is_vector(right.type) else truth(cx, right)
    if second is None:
        cx.body += effects
        return operators.binary(cx, node.op, left, right)
    first, is_and = truth(cx, left), node.op == "&&"
    if isinstance(first, Const):
        cx.body += effects if first.value == is_and else []
        return from_truths(cx, INT, [second if first.value == is_and else first])
    if not effects and _is_harmless(second):
        return from_truths(cx, INT, [cx.apply(Op.AND if is_and else Op.OR, first, second)])
    result = Var(BOOL)
    cx.assign(result, first)
    with cx.when(result if is_and else cx.apply(Op.NOT, result)):
        cx.body += effects
        cx.assign(result, second)
    return from_truths(cx, INT, [result])


def conditional(cx: Context, node: Node) -> Value:
    mask = cx.value(node.cond) if node.iftrue else values.kept(cx, cx.value(node.cond))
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
    if isinstance(condition, Const):
        cx.body += then if condition.value else otherwise
        return NOTHING if type is VOID else convert(cx, first if condition.value else second, type)
    if type.leaves is None:
        return _choose_stored(cx, If(condition, then, otherwise), first, second)
    arms = _parts(cx, then, first, type), _parts(cx, otherwise, second, type)
    if then or otherwise or not _is_harmless(*arms[0], *arms[1]):
        return values.from_parts(cx, type, _merge(cx, If(condition, then, otherwise), *arms))
    condition = cx.share(condition) if len(arms[0]) > 1 else condition
    chosen = [x if _same_region(x, y) else cx.apply(Op.SELECT, condition, x, y) for x, y in zip(*arms, strict=True)]
    return values.from_parts(cx, type, chosen)


def _result_type(cx: Context, first: Value, second: Value) -> Type:
    a, b = first.type, second.type
    if VOID in (a, b):
        return VOID
    if isinstance(a, Numeric) and isinstance(b, Numeric):
        return operators.common_type(cx, a, b)
    if isinstance(a, Pointer) and isinstance(b, Pointer):
        main = b if pointers.is_literal_null(first.address) else a
        spaces_differ = a.target.space != b.target.space
        return Pointer(main.target._replace(space="")) if spaces_differ else main
    if a is b or (isinstance(a, Pointer) and is_null_constant(second)):
        return a
    if isinstance(b, Pointer) and is_null_constant(first):
        return b
    raise fault(cx, f"the results of '?:' differ in type: '{a}' and '{b}'")


def _parts(cx: Context, arm: Body, value: Value, type: Type) -> tuple[Expr, ...]:
    with cx.into(arm):
        return () if type is VOID else values.flatten(cx, convert(cx, value, type))


def _same_region(x: Expr, y: Expr) -> bool:
    return isinstance(x, Region) and isinstance(y, Region) and x.memory is y.memory


def _merge(cx: Context, branch: If, first: tuple[Expr, ...], second: tuple[Expr, ...]) -> list[Expr]:
    results: list[Expr] = []
    for x, y in zip(first, second, strict=True):
        if _same_region(x, y):
            results.append(x)
            continue
        results.append(result := Var(x.type))
        for arm, value in (branch.then, x), (branch.otherwise, y):
            with cx.into(arm):
                cx.assign(result, value)
    cx.emit(branch)
    return results


def _choose_stored(cx: Context, branch: If, first: Value, second: Value) -> Value:
    address = Address(values.allocate(cx, "<choice>", first.type))
    for arm, value in (branch.then, first), (branch.otherwise, second):
        with cx.into(arm):
            values.store(cx, address, value)
    cx.emit(branch)
    return Value(first.type, address=address)


def _by_component(cx: Context, mask_type: Numeric, mask: Value, first: Value, second: Value) -> Value:
    a, b = values.numeric_type(cx, first, "'?:'"), values.numeric_type(cx, second, "'?:'")
    type = mask_type.of(a.scalar if a is b else operators.common_type(cx, a, b).scalar)
    if mask_type.scalar.is_float:
        raise fault(cx, f"the condition of '?:' cannot be '{mask_type}'", "compare it with something")
    triples = zip(mask.parts, convert(cx, first, type).parts, convert(cx, second, type).parts, strict=True)
    return Value(type, tuple(cx.apply(Op.SELECT, top_bit(cx, on), x, y) for on, x, y in triples))
