"""Checks expressions."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from shdr.front.wgsl import builtins, types
from shdr.front.wgsl import typed as t
from shdr.front.wgsl.check import calls, operators, specifiers, values
from shdr.front.wgsl.check.unit import Unit
from shdr.front.wgsl.syntax import nodes as s
from shdr.front.wgsl.types import INTEGERS, Atomic, Handle, Pointer, spelled
from shdr.lower.types import BOOLEAN, VOID, ArrayType, Numeric, StructType, Type, child_count, child_type, numeric
from shdr.lower.values import Operand, Value
from shdr.support.errors import CompileError, did_you_mean

_SWIZZLES = ("xyzw", "rgba")


def expression(unit: Unit, node: s.Expression) -> t.Expr:
    """It may be a reference."""
    unit.descend(node.span)
    result = _CHECKERS[type(node)](unit, node)
    unit.ascend()
    if result.type is VOID:
        assert isinstance(node, s.Call)
        raise CompileError(node.span, f"'{node.callee.text}' returns no value")
    return result


def value(unit: Unit, node: s.Expression) -> t.Expr:
    return values.loaded(unit, expression(unit, node))


def condition(unit: Unit, node: s.Expression, purpose: str = "for a condition") -> t.Expr:
    return values.converted(unit, value(unit, node), BOOLEAN, purpose)


def integer(unit: Unit, node: s.Expression, time: t.Time, what: str) -> t.Expr:
    """An integer scalar, perhaps abstract, that is known by `time`."""
    result = value(unit, node)
    if not types.is_scalar(result.type, INTEGERS):
        raise CompileError(node.span, f"{what} must be an integer, not {spelled(result.type)}")
    values.require_time(result, time, what)
    return result


def described(meaning: t.Meaning) -> str:
    if isinstance(meaning, t.Variable):
        return {"var": "a variable", "let": "a let", "parameter": "a parameter"}[meaning.keyword]
    if isinstance(meaning, t.Expr):
        return "a const" if meaning.time is t.Time.CONST else "an override"
    return "a function" if isinstance(meaning, t.Function) else "a type"


def is_builtin(name: str) -> bool:
    return name in builtins.FUNCTIONS


def _name(unit: Unit, node: s.Name) -> t.Expr:
    found = unit.find(node.text, node.span)
    if found is None:
        raise specifiers.undeclared(node, unit.visible_names(), "a value")
    if isinstance(found, Type | t.Function):
        raise CompileError(node.span, f"expected a value, but '{node.text}' is {described(found)}")
    if node.template:
        raise CompileError(node.span, f"'{node.text}' takes no template list", "put a comparison in brackets")
    if isinstance(found, t.Expr):
        return t.Expr(node.span, found.type, time=found.time, value=found.value)
    if unit.frame.function is None:
        raise CompileError(node.span, f"the variable '{node.text}' can be used only inside a function")
    _limit_stages(unit, found, node)
    if found.keyword == "var" and not isinstance(found.type, Handle):
        return t.Use(node.span, found.type, found, reference=Pointer(found.space, found.type, found.access), root=found)
    return t.Use(node.span, found.type, found, root=found.root if isinstance(found.type, Pointer) else None)


def _limit_stages(unit: Unit, variable: t.Variable, node: s.Name) -> None:
    type = variable.type
    if variable.space == "workgroup":
        unit.limit_stages(("compute",), node.span, f"the workgroup variable '{node.text}'")
    elif (variable.space, variable.access) == ("storage", "read_write") or (
        isinstance(type, Handle) and type.is_storage_image and type.arguments[1] != "read"
    ):
        unit.limit_stages(("compute", "fragment"), node.span, f"the writable resource '{node.text}'")


def _unary(unit: Unit, node: s.Unary) -> t.Expr:
    if node.operator == "&":
        return _address(node, expression(unit, node.operand))
    operand = value(unit, node.operand)
    if node.operator != "*":
        return operators.unary(unit, node.span, node.operator, operand)
    if not isinstance(operand.type, Pointer):
        raise CompileError(node.span, f"'*' needs a pointer, not {spelled(operand.type)}")
    return _followed(operand)


def _address(node: s.Unary, operand: t.Expr) -> t.Expr:
    if operand.reference is None:
        kind = "a texture or a sampler" if isinstance(operand.type, Handle) else "a value"
        raise CompileError(node.span, f"'&' needs a variable or a part of one, but this is {kind}")
    if isinstance(operand, t.Part | t.Element) and types.is_number(operand.base.type):
        raise CompileError(node.span, "the components of a vector have no addresses")
    return replace(operand, span=node.span, type=operand.reference, reference=None)


def _followed(operand: t.Expr) -> t.Expr:
    """What a pointer points to; anything else as it is."""
    pointer = operand.type
    return replace(operand, type=pointer.target, reference=pointer) if isinstance(pointer, Pointer) else operand


def _binary(unit: Unit, node: s.Binary) -> t.Expr:
    if node.operator in ("&&", "||"):
        return _short_circuit(unit, node)
    left = value(unit, node.left)
    return operators.binary(unit, node.span, node.operator, left, value(unit, node.right))


def _short_circuit(unit: Unit, node: s.Binary) -> t.Expr:
    frame, purpose = unit.frame, f"for '{node.operator}'"
    left = condition(unit, node.left, purpose)
    decides = values.numbers(left.value) == [node.operator == "||"]
    outer = frame.skipped_by
    if decides and outer is not t.Time.CONST:
        frame.skipped_by = left.time
    try:
        right = condition(unit, node.right, purpose)
    finally:
        frame.skipped_by = outer
    time = values.latest([left, right])
    known = left.value if decides else left.value and right.value
    if known and time is not t.Time.RUNTIME:
        return t.Expr(node.span, BOOLEAN, time=time, value=known)
    calls_out = values.has_calls([left, right])
    return t.ShortCircuit(node.span, BOOLEAN, node.operator, left, right, time=time, has_calls=calls_out)


def _selection(base: t.Expr, type: Type, time: t.Time) -> dict[str, Any]:
    """What a part of `base` inherits from it."""
    reference = base.reference and Pointer(base.reference.space, type, base.reference.access)
    return {"time": time, "reference": reference, "root": base.root}


def _known(part: Operand) -> Value:
    assert isinstance(part, Value)
    return part


def _index(unit: Unit, node: s.Index) -> t.Expr:
    base = _followed(expression(unit, node.base))
    if not (isinstance(base.type, ArrayType) or (isinstance(base.type, Numeric) and not base.type.is_scalar)):
        raise CompileError(node.span, f"{spelled(base.type)} cannot be indexed")
    index = integer(unit, node.index, t.Time.RUNTIME, "an index")
    if index.has_calls and isinstance(base, t.Part) and len(base.positions) > 1:
        base = values.loaded(unit, base)  # a swizzle is a value, which the call cannot change
    if index.time is not t.Time.CONST:
        base = base if base.reference else values.concretised(unit, base)
    type, time, length = child_type(base.type), values.latest([base, index]), child_count(base.type)
    for position in values.numbers(index.value):
        if position < 0 or position >= (length or 1 << 32):
            known = t.Time.OVERRIDE if position >= 0 and types.is_overridden(base.type) else index.time
            unit.reject(known, node.index.span, f"the index {position} is outside {spelled(base.type)}")
        elif base.value:
            return t.Expr(node.span, type, time=time, value=_known(base.value.child(int(position))))
    inherited = _selection(base, type, time)
    return t.Element(node.span, type, base, index, has_calls=values.has_calls([base, index]), **inherited)


def _member(unit: Unit, node: s.Member) -> t.Expr:
    base = _followed(expression(unit, node.base))
    whole = base.type
    if isinstance(whole, StructType):
        if node.name not in whole.positions:
            hint = did_you_mean(node.name, whole.positions) or f"it has {', '.join(list(whole.positions)[:8])}"
            raise CompileError(node.span, f"{spelled(whole)} has no member '{node.name}'", hint)
        positions = [whole.positions[node.name]]
        type = child_type(whole, positions[0])
    elif isinstance(whole, Numeric) and whole.is_vector and not isinstance(whole, Atomic):
        positions = _swizzle(node, whole)
        type = numeric(whole.scalar, len(positions))
    else:
        remedy = "use arrayLength(&...)" if isinstance(whole, ArrayType) and node.name == "length" else None
        raise CompileError(node.span, f"{spelled(whole)} has no members", remedy)
    if base.value:
        part = base.value.pick(positions) if len(positions) > 1 else base.value.child(positions[0])
        return t.Expr(node.span, type, time=base.time, value=_known(part))
    return t.Part(node.span, type, base, positions, has_calls=base.has_calls, **_selection(base, type, base.time))


def _swizzle(node: s.Member, vector: Numeric) -> list[int]:
    letters = next((each for each in _SWIZZLES if set(node.name) <= set(each)), None)
    if letters is None or len(node.name) > len(letters):
        raise CompileError(node.span, f"'{node.name}' is not a swizzle", "use up to four of xyzw, or of rgba")
    positions = [letters.index(letter) for letter in node.name]
    if max(positions) >= vector.rows:
        raise CompileError(node.span, f"{spelled(vector)} has no component '{letters[max(positions)]}'")
    return positions


_CHECKERS: dict[type[s.Node], Callable[[Unit, Any], t.Expr]] = {
    s.Name: _name,
    s.Literal: values.literal,
    s.Unary: _unary,
    s.Binary: _binary,
    s.Index: _index,
    s.Member: _member,
    s.Call: lambda unit, node: calls.call(unit, node),
}
