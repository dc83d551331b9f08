"""Expressions. Each rule gives a value, or a place if the expression is an lvalue."""

from __future__ import annotations

import copy
import math

from pycparser import c_ast

from shdr.front.opencl.context import Context, Rule
from shdr.front.opencl.declaring import declarations, initialisers
from shdr.front.opencl.declaring.declarators import resolve
from shdr.front.opencl.errors import error_at
from shdr.front.opencl.evaluating import choices, operators, places, values
from shdr.front.opencl.evaluating.conversions import cast, convert
from shdr.front.opencl.evaluating.values import number
from shdr.front.opencl.parsing.syntax import Group, Literal, Node, hint_for_unknown, ungrouped
from shdr.front.opencl.types import CHAR, Array, Numeric, Pointer, Qualified, identical, is_integer, is_vector
from shdr.ir.nodes import Address, Const, Memory, Space
from shdr.ir.types import I32, U64
from shdr.lower import pointers
from shdr.lower.storage import Stored
from shdr.lower.values import NOTHING, Operand, Value

_STEPS = ("++", "--", "p++", "p--")


def discard(cx: Context, node: Node) -> None:
    """Evaluates an expression for its effects alone."""
    node = ungrouped(node)
    with cx.at(node.coord):
        if isinstance(node, c_ast.Assignment):
            _assignment(cx, node, used=False)
        elif isinstance(node, c_ast.UnaryOp) and node.op in _STEPS:
            _step(cx, node, used=False)
        elif isinstance(node, c_ast.ExprList):
            for each in node.exprs:
                discard(cx, each)
        else:
            cx.visit(node)


def _name(cx: Context, node: Node) -> Operand:
    symbol = cx.scope.find(node.name)
    if isinstance(symbol, Operand):
        return symbol
    if symbol is not None:
        raise error_at(cx, f"'{node.name}' is a {'type' if isinstance(symbol, Qualified) else 'function'}, not a value")
    if node.name in ("__func__", "__FUNCTION__") and cx.routine:
        return _string(cx.routine.name.encode())
    raise error_at(cx, f"'{node.name}' is not declared", hint_for_unknown(node.name, cx.scope.visible()))


def _string(text: bytes) -> Operand:
    return places.pointed_at(
        Qualified(Array(CHAR, len(text) + 1), True, "constant"), Address(initialisers.string_memory(text))
    )


def _literal(cx: Context, node: Node) -> Operand:
    return _string(node.value) if isinstance(node.value, bytes) else number(node.value)


def _compound_literal(cx: Context, node: Node, *, is_const: bool = False, addressed: bool = False) -> Operand:
    declared = resolve(cx, node.type)
    if not declared.type.in_memory and declared.type.size and not addressed:
        return initialisers.evaluate(cx, declared.type, node.init).as_value()
    is_const = is_const or declared.const or not cx.routine
    place = values.stored(
        declared.type, Address(Memory("<literal>", Space.PRIVATE)), places.access(is_const, declared.space)
    )
    declarations.initialise(cx, place, node.init)
    return place


def _dereference(cx: Context, pointer: Value, symbol: str) -> Stored:
    if not isinstance(pointer.type, Pointer):
        hint = "use '.'" if symbol == "->" else None
        raise error_at(cx, f"'{symbol}' needs a pointer, not '{pointer.type}'", hint)
    return places.pointed_at(pointer.type.target, values.address_of(pointer))


def _subscript(cx: Context, node: Node, *, is_row: bool = False) -> Operand:
    """`is_row` says that another subscript follows."""
    inner = ungrouped(node.name)
    if isinstance(inner, c_ast.CompoundLiteral) and isinstance(inner.type.type, c_ast.ArrayDecl):
        base = _compound_literal(cx, inner, is_const=True)
    elif isinstance(inner, c_ast.ArrayRef):
        with cx.at(inner.coord):
            base = _subscript(cx, inner, is_row=True)
    else:
        base = cx.visit(node.name)
    with cx.changing(addressing=False):
        index = cx.value(node.subscript)
    if is_integer(base.type) and isinstance(index.type, Pointer):
        base, index = index, places.read(cx, base)
    if not is_integer(index.type):
        with cx.at(node.subscript.coord):
            raise error_at(cx, f"a subscript must be an integer, not '{index.type}'")
    if isinstance(base.type, Numeric) and is_vector(base.type):
        return cx.lowering.element(base, operators.unary(cx, "+", index).scalar, node.coord)
    if not isinstance(base.type, Pointer | Array):
        raise error_at(cx, f"'{base.type}' cannot be subscripted")
    element = _dereference(cx, operators.binary(cx, "+", places.read(cx, base), index), "[]")
    if isinstance(base, Stored) and isinstance(base.type, Array):  # which may be a member of a packed struct
        element.alignment = math.gcd(element.alignment, base.alignment)
    # A pointer may be taken to the end of an array, with `&` or as a row decays.
    if isinstance(base, Stored) and not cx.addressing and (is_row or not isinstance(element.type, Array)):
        places.require_within(cx, base, element, _spelling(inner))
    return element


def _spelling(node: Node) -> str:
    """An array's name without its subscripts."""
    node = ungrouped(node)
    if isinstance(node, c_ast.StructRef):
        return f"{_spelling(node.name)}{node.type}{node.field.name}"
    if isinstance(node, c_ast.ArrayRef):
        return _spelling(node.name)
    return node.name if isinstance(node, c_ast.ID) else "(...)"


def _member(cx: Context, node: Node) -> Operand:
    whole = _dereference(cx, cx.value(node.name), "->") if node.type == "->" else cx.visit(node.name)
    with cx.at(node.field.coord):
        return places.member(cx, whole, node.field.name)


def _address_of(cx: Context, node: Node) -> Value:
    inner = ungrouped(node)
    is_literal = isinstance(inner, c_ast.CompoundLiteral)
    with cx.changing(addressing=not is_literal):
        place = _compound_literal(cx, inner, addressed=True) if is_literal else cx.visit(node)
    if not isinstance(place, Stored):
        raise error_at(cx, "this has no address")
    return places.pointer_to(cx, place, place.type)


def _measure(cx: Context, node: Node) -> Value:
    """`sizeof`, `_Alignof` and `vec_step`."""
    is_type = isinstance(node.expr, c_ast.Typename)
    declared = resolve(cx, node.expr) if is_type else Qualified(cx.unevaluated(node.expr).type)
    type = declared.type
    if type.size is None:
        raise error_at(cx, f"the size of '{type}' is not known")
    if node.op == "vec_step":
        return number(Const(I32, type.size // type.scalar.size if isinstance(type, Numeric) else 1))
    return number(Const(U64, type.size if node.op == "sizeof" else declared.align or type.align))


def _unary(cx: Context, node: Node) -> Operand:
    if node.op in _STEPS:
        return _step(cx, node)
    if node.op == "&":
        return _address_of(cx, node.expr)
    if node.op == "*":
        return _dereference(cx, cx.value(node.expr), "*")
    if node.op in ("+", "-", "~", "!"):
        return operators.unary(cx, node.op, cx.value(node.expr))
    return _measure(cx, node)


def _binary(cx: Context, node: Node) -> Value:
    if node.op in ("&&", "||"):
        return choices.logical(cx, node)
    return operators.binary(cx, node.op, cx.value(node.left), cx.value(node.right))


def _writable(cx: Context, node: Node) -> Operand:
    place = cx.visit(node)
    what = f"'{node.name}'" if isinstance(node, c_ast.ID) else "this"
    if reason := place.access.locked or ("is an array" if isinstance(place.type, Array) else None):
        raise error_at(cx, f"{what} {reason}, so it cannot be assigned")
    return place


def _store(cx: Context, place: Operand, value: Value, *, used: bool) -> Value:
    value = convert(cx, value, place.type)
    result = value.pinned(cx) if used else NOTHING
    values.store(cx, place, result if used else value)
    return result


def _assignment(cx: Context, node: Node, *, used: bool = True) -> Value:
    place = _writable(cx, node.lvalue)
    if node.op == "=":
        return _store(cx, place, cx.converted(node.rvalue, place.type), used=used)
    place, right = place.indexed_once(cx), cx.value(node.rvalue)
    return _store(cx, place, operators.binary(cx, node.op[:-1], places.read(cx, place), right), used=used)


def _step(cx: Context, node: Node, *, used: bool = True) -> Value:
    place = _writable(cx, node.expr).indexed_once(cx)
    old, is_postfix = places.read(cx, place), node.op.startswith("p")
    before = old.pinned(cx) if used and is_postfix else None
    after = _store(cx, place, operators.binary(cx, node.op[-1], old, number(Const(I32, 1))), used=used and not before)
    return before or after


def _comma(cx: Context, node: Node) -> Value:
    for each in node.exprs[:-1]:
        discard(cx, each)
    return cx.value(node.exprs[-1]).pinned(cx)


def _cast(cx: Context, node: Node) -> Operand:
    type = resolve(cx, node.to_type).type
    if isinstance(type, Numeric) and type.count > 1:
        if isinstance(node.expr, Group):
            inner = node.expr.expr
            return initialisers.vector_literal(cx, type, inner.exprs if isinstance(inner, c_ast.ExprList) else [inner])
        if regrouped := _literal_first(node, node.expr):
            return cx.visit(regrouped)
    return cast(cx, cx.value(node.expr), type)


def _literal_first(vector_cast: Node, operand: Node) -> Node:
    """Reads `(float4)(a, b).x` as a member of a literal, where C would see a cast of a member."""
    if isinstance(operand, Group):
        return c_ast.Cast(vector_cast.to_type, operand, vector_cast.coord)
    is_postfix = isinstance(operand, c_ast.ArrayRef) or (isinstance(operand, c_ast.StructRef) and operand.type == ".")
    if is_postfix and (inner := _literal_first(vector_cast, operand.name)):
        operand = copy.copy(operand)
        operand.name = inner
        return operand
    return None


def _generic(cx: Context, node: Node) -> Value:
    with cx.into([]):
        type = cx.value(node.expr).type
    matching = [each for each in node.associations if each.type and identical(resolve(cx, each.type).type, type)]
    for association in matching or [each for each in node.associations if each.type is None]:
        return cx.value(association.expr)
    raise error_at(cx, f"no choice is for '{type}'")


def offset_of(cx: Context, type_name: Node, designator: Node) -> Value:
    def locate(node: Node) -> Operand:
        if isinstance(node, c_ast.ID):
            return places.member(cx, values.stored(resolve(cx, type_name).type, pointers.NULL), node.name)
        outer = locate(node.name)
        if isinstance(node, c_ast.StructRef):
            return places.member(cx, outer, node.field.name)
        if not isinstance(outer, Stored) or not isinstance(outer.type, Array):
            raise error_at(cx, f"'{outer.type}' cannot be subscripted")
        return outer.child(cx.integer(node.subscript, "a subscript"))

    place = locate(designator)
    if not isinstance(place, Stored):
        raise error_at(cx, "this has no address")
    return number(Const(U64, U64.wrap(place.offset)))


RULES: dict[type, Rule] = {
    c_ast.ID: _name,
    Literal: _literal,
    c_ast.CompoundLiteral: _compound_literal,
    c_ast.ArrayRef: _subscript,
    c_ast.StructRef: _member,
    c_ast.UnaryOp: _unary,
    c_ast.BinaryOp: _binary,
    c_ast.TernaryOp: choices.conditional,
    c_ast.Assignment: _assignment,
    c_ast.ExprList: _comma,
    c_ast.Cast: _cast,
    c_ast.GenericSelection: _generic,
}
