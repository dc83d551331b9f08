"""Clang's built-ins that take a type, or leave an operand unevaluated, and so cannot be functions."""

from __future__ import annotations

from collections.abc import Callable

from pycparser import c_ast

from shdr.front.opencl.builtins import casts
from shdr.front.opencl.context import Context
from shdr.front.opencl.declaring.declarators import resolve
from shdr.front.opencl.errors import error_at
from shdr.front.opencl.evaluating.conversions import convert_scalar
from shdr.front.opencl.evaluating.expressions import offset_of
from shdr.front.opencl.evaluating.values import number, numeric_type
from shdr.front.opencl.parsing.syntax import Node
from shdr.front.opencl.types import Numeric, identical
from shdr.ir.builder import const
from shdr.ir.types import I32
from shdr.lower.types import Type
from shdr.lower.values import Value


def _type(cx: Context, node: Node) -> Type:
    if not isinstance(node, c_ast.Typename):
        raise error_at(cx, "this built-in needs a type here")
    return resolve(cx, node).type


def _numeric(cx: Context, node: Node) -> Numeric:
    return numeric_type(cx, Value(_type(cx, node), ()), "this built-in")


def _convert_vector(cx: Context, vector: Node, type_name: Node) -> Value:
    value, type = cx.value(vector), _numeric(cx, type_name)
    if numeric_type(cx, value, "'__builtin_convertvector'").count != type.count:
        raise error_at(cx, f"cannot convert '{value.type}' to '{type}'")
    return number(*(convert_scalar(cx, part, type.scalar) for part in value.parts))


def _as_type(cx: Context, value: Node, type_name: Node) -> Value:
    return casts.reinterpreted(cx, "__builtin_astype", cx.value(value), _numeric(cx, type_name))


def _choose(cx: Context, condition: Node, yes: Node, no: Node) -> Value:
    return cx.value(yes if cx.integer(condition, "the condition") else no)


def _is_constant(cx: Context, node: Node) -> Value:
    with cx.into([]) as effects:
        value = cx.value(node)
    return number(const(I32, bool(value.parts) and value.is_constant and not effects))


# Each with the number of its operands.
FORMS: dict[str, tuple[int, Callable[..., Value]]] = {
    "__builtin_offsetof": (2, offset_of),
    "__builtin_convertvector": (2, _convert_vector),
    "__builtin_astype": (2, _as_type),
    "__builtin_bit_cast": (2, lambda cx, type_name, value: _as_type(cx, value, type_name)),
    "__builtin_types_compatible_p": (2, lambda cx, a, b: number(const(I32, identical(_type(cx, a), _type(cx, b))))),
    "__builtin_choose_expr": (3, _choose),
    "__builtin_constant_p": (1, _is_constant),
}
