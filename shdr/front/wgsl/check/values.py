"""Makes typed expressions: folds those that are constant, and converts abstract numbers."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence

from shdr.front.wgsl import typed as t
from shdr.front.wgsl import types
from shdr.front.wgsl.check.unit import Unit
from shdr.front.wgsl.syntax import nodes as s
from shdr.front.wgsl.types import ABSTRACT_FLOAT, ABSTRACT_INT, SCALAR_NAMES, spelled
from shdr.ir.builder import const
from shdr.ir.nodes import Const
from shdr.ir.types import BOOL, F16, F32, I32, U32, Number, Scalar
from shdr.lower.types import Numeric, Type, numeric
from shdr.lower.values import Value
from shdr.support.errors import CompileError
from shdr.support.span import Span

_SUFFIXES = {"i": I32, "u": U32, "f": F32, "h": F16}
_INTEGER = re.compile(r"(0[xX][0-9a-fA-F]+|0|[1-9][0-9]*)([iu]?)")
_DECIMAL = re.compile(r"((?:\d+\.\d*|\.\d+)(?:[eE][-+]?\d+)?|\d+[eE][-+]?\d+|(?:0|[1-9]\d*)(?=[fh]))([fh]?)")
_HEXADECIMAL = re.compile(r"(0[xX](?:[0-9a-fA-F]++\.?[0-9a-fA-F]*+|\.[0-9a-fA-F]++)(?:[pP][-+]?\d+|$))([fh]?)")
_LONGEST_NUMBER = 2000  # characters; Python refuses to read far longer integers


class NoValue(Exception):
    """A constant operation has no result. The text says why."""


def constant(span: Span, scalar: Scalar, number: Number) -> t.Expr:
    type = numeric(scalar)
    return t.Expr(span, type, time=t.Time.CONST, value=Value(type, (const(scalar, number),)))


def literal(unit: Unit, node: s.Literal) -> t.Expr:
    text, span = node.text, node.span
    if text in ("true", "false"):
        return constant(span, BOOL, text == "true")
    if len(text) > _LONGEST_NUMBER:
        raise CompileError(span, f"this number is longer than the limit of {_LONGEST_NUMBER} characters")
    number: Number
    if match := _INTEGER.fullmatch(text):
        scalar, number = _SUFFIXES.get(match[2], ABSTRACT_INT), int(match[1], 0)
    elif match := _DECIMAL.fullmatch(text):
        scalar, number = _SUFFIXES.get(match[2], ABSTRACT_FLOAT), float(match[1])
    elif match := _HEXADECIMAL.fullmatch(text):
        scalar, number = _SUFFIXES.get(match[2], ABSTRACT_FLOAT), _from_hexadecimal(match[1])
        if match[2] and fits(scalar, number) and const(scalar, number).value != number:
            raise CompileError(span, f"{SCALAR_NAMES[scalar]} cannot hold {text} exactly")
    else:
        hint = "a whole number cannot start with 0" if re.fullmatch(r"0\d+[iufh]?", text) else None
        raise CompileError(span, f"'{text}' is not a valid number", hint)
    if scalar is F16:
        unit.need_extension("f16", span, "the suffix h")
    if not fits(scalar, number):
        raise CompileError(span, f"{SCALAR_NAMES[scalar]} cannot hold {text}")
    return constant(span, scalar, number)


def _from_hexadecimal(text: str) -> float:
    try:
        return float.fromhex(text)
    except OverflowError:
        return math.inf


def fits(scalar: Scalar, number: Number) -> bool:
    return math.isfinite(const(scalar, number).value) if scalar.is_float else scalar.lowest <= number <= scalar.highest


def numbers(value: Value | None) -> list[Number]:
    """The components of a constant; none where there is no value."""
    return [part.value for part in value.parts if isinstance(part, Const)] if value else []


def exactly(type: Type, components: Sequence[Number]) -> Value:
    """A constant of a type that must be able to hold it."""
    for scalar, number in zip(type.scalars, components, strict=True):
        if not fits(scalar, number):
            raise NoValue(f"{SCALAR_NAMES[scalar]} cannot hold {number}")
    return Value(type, tuple(map(const, type.scalars, components)))


def latest(arguments: Sequence[t.Expr]) -> t.Time:
    return max([each.time for each in arguments], default=t.Time.CONST)


def operation(
    unit: Unit,
    span: Span,
    type: Type,
    emit: t.Emitter,
    arguments: Sequence[t.Expr],
    name: str,
    fold: t.Emitter | None = None,
) -> t.Expr:
    """A pure operation. On constants it is computed now: by `fold`, or by the same code that would emit it."""
    time = latest(arguments)
    if time is not t.Time.RUNTIME and all(each.value for each in arguments):
        unit.folding.count_scalars(type, span)
        builder = unit.folding.builder
        try:
            parts = (fold or emit)(builder, *[each.value for each in arguments]).read(builder)
            if not all(isinstance(part, Const) and math.isfinite(part.value) for part in parts):
                raise NoValue(f"the result of {name} is not a finite {spelled(type)}")
            return t.Expr(span, type, time=time, value=Value(type, parts))
        except NoValue as error:
            unit.reject(time, span, str(error))
    return t.Operation(span, type, emit, arguments, name, time=time, has_calls=has_calls(arguments))


def has_calls(arguments: Sequence[t.Expr]) -> bool:
    return any(each.has_calls for each in arguments)


def loaded(unit: Unit, expression: t.Expr) -> t.Expr:
    """The value of a reference; any other expression as it is."""
    if expression.reference is None:
        return expression
    if reason := types.why_not_constructible(expression.type):
        raise CompileError(expression.span, f"this cannot be used as a value, as {spelled(expression.type)} {reason}")
    unit.note_read(expression.root)
    return t.Load(expression.span, expression.type, expression, has_calls=expression.has_calls)


def converted(unit: Unit, expression: t.Expr, type: Type, purpose: str = "") -> t.Expr:
    """Applies an automatic conversion. `purpose` ends the message if there is none: "for 'x'"."""
    source = expression.type
    if source == type:
        return expression
    if not types.converts(source, type):
        message = f"expected {spelled(type)} {purpose}".rstrip() + f", but this is {spelled(source)}"
        raise CompileError(expression.span, message, _remedy(source, type))
    return operation(unit, expression.span, type, lambda _, x: exactly(type, numbers(x)), [expression], "a conversion")


def _remedy(source: Type, type: Type) -> str | None:
    if isinstance(type, types.Pointer) and type.target == source:
        return "take its address with '&'"
    if isinstance(source, types.Pointer) and source.target == type:
        return "follow the pointer with '*'"
    if isinstance(source, Numeric) and types.is_number(type) and (source.is_scalar or source.count == type.count):
        return f"convert it with {spelled(type)}(...)"
    return None


def concretised(unit: Unit, expression: t.Expr) -> t.Expr:
    return converted(unit, expression, types.concrete(expression.type))


def with_scalar(unit: Unit, expression: t.Expr, scalar: Scalar) -> t.Expr:
    return converted(unit, expression, types.with_scalar(expression.type, scalar))


def common_scalar(arguments: Sequence[t.Expr], allowed: Sequence[Scalar], time: t.Time) -> Scalar | None:
    """The best that all of `arguments` convert to. Abstract numbers exist only in constant expressions."""
    given = {types.scalar_of(each.type) for each in arguments}
    for scalar in allowed:
        is_possible = time is t.Time.CONST or scalar.bits < ABSTRACT_INT.bits
        if is_possible and all(each and types.scalar_converts(each, scalar) for each in given):
            return scalar
    return None


def require_time(expression: t.Expr, time: t.Time, what: str) -> None:
    if expression.time > time:
        kind = "a constant expression" if time is t.Time.CONST else "made of constants and overrides"
        reason = (
            "this depends on an override" if expression.time is t.Time.OVERRIDE else "this is known only at run time"
        )
        raise CompileError(expression.span, f"{what} must be {kind}", reason)
