"""Overload resolution for built-in functions.

A form such as "S distance(T, T)" is generic in one scalar type, and in the shape of its first generic argument:

    S        that scalar
    T  V     it in that shape, which for T is a scalar or a vector, and for V a vector; V3 has three components
    M  Q  N  the same of a matrix; of a square one; and its transpose
    B  I     bools, and signed integers, in that shape
    int      an i32 or a u32

Other words are WGSL's own names for types.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from shdr.front.wgsl import typed as t
from shdr.front.wgsl import types
from shdr.front.wgsl.check import values
from shdr.front.wgsl.check.unit import Unit
from shdr.front.wgsl.types import ABSTRACT_FLOAT, ABSTRACT_INT, SCALAR_NAMES, spelled
from shdr.ir.builder import Builder
from shdr.ir.types import BOOL, F32, I32, U32, Scalar
from shdr.lower import builtins
from shdr.lower.types import BOOLEAN, FLOAT, INT, UINT, VOID, Numeric, Type, numeric
from shdr.lower.values import Operand, Value
from shdr.support.errors import CompileError
from shdr.support.span import Span

Choices = tuple[Type, ...]  # the types that a parameter can have; an abstract argument takes the first that it can

ANY_INTEGER: Choices = (INT, UINT)

_FIXED: dict[str, Choices] = {
    "void": (VOID,),
    "bool": (BOOLEAN,),
    "f32": (FLOAT,),
    "i32": (INT,),
    "u32": (UINT,),
    "int": ANY_INTEGER,
    **{f"vec{size}{SCALAR_NAMES[each][0]}": (numeric(each, size),) for size in (2, 4) for each in (F32, I32, U32)},
}
_RULES = {t.Cooperation.DERIVATIVE: "derivative_uniformity", t.Cooperation.SUBGROUP: "subgroup_uniformity"}
_LEGEND = {"T": "a scalar or a vector", "V": "a vector", "M": "a matrix", "Q": "a square matrix"}


@dataclass
class Site:
    """One call of a built-in."""

    unit: Unit
    span: Span
    name: str
    arguments: Sequence[t.Expr]
    template: Type = VOID

    def mismatch(self, hint: str) -> CompileError:
        given = ", ".join(spelled(each.type) for each in self.arguments)
        return CompileError(self.span, f"there is no {self.name}({given})", hint)

    def accept(self, parameters: Sequence[Choices]) -> bool:
        """Converts the arguments, if they suit `parameters`."""
        chosen = _chosen([each.type for each in self.arguments], parameters)
        if chosen is not None:
            self.arguments = [values.converted(self.unit, *pair) for pair in zip(self.arguments, chosen, strict=True)]
        return chosen is not None

    def resolve(self, forms: Sequence[str], scalars: tuple[Scalar, ...]) -> Type:
        """Converts the arguments for the best overload, and gives its result's type."""
        if values.latest(self.arguments) is not t.Time.CONST:
            scalars = tuple(each for each in scalars if each not in (ABSTRACT_INT, ABSTRACT_FLOAT))
        found = _overload(tuple(forms), scalars, tuple(each.type for each in self.arguments))
        if found is None:
            raise self.mismatch(_described(forms, scalars))
        self.accept([(each,) for each in found.parameters])
        return found.result

    def require_range(self, position: int, least: int, most: int, what: str, *, is_const: bool = False) -> None:
        """Tests an argument, if it is known before run time."""
        argument = self.arguments[position]
        if is_const:
            values.require_time(argument, t.Time.CONST, f"the {what} of {self.name}")
        for number in values.numbers(argument.value):
            if not least <= number <= most:
                message = f"the {what} of {self.name} must be from {least} to {most}, not {number}"
                self.unit.reject(argument.time, argument.span, message)

    def at_run_time(self, type: Type, emit: t.Emitter, cooperation: t.Cooperation = t.Cooperation.NONE) -> t.Expr:
        """The call, of a function that is never constant."""
        is_exempt = self.unit.frame.severities.get(_RULES.get(cooperation, ""), "error") != "error"
        has_calls = values.has_calls(self.arguments)
        return t.Operation(
            self.span, type, emit, self.arguments, self.name, cooperation, is_exempt, has_calls=has_calls
        )


Builtin = Callable[[Site], t.Expr]


class _Overload(NamedTuple):
    result: Type
    parameters: Sequence[Type]


def library(name: str) -> t.Emitter:
    """Calls the function that `shdr.library` has by that name."""

    def emit(builder: Builder, *arguments: Operand) -> Value:
        return builtins.call(builder, name, *arguments)

    return emit


def name_of(form: str) -> str:
    return _parse(form)[1]


@cache
def _parse(form: str) -> tuple[str, str, list[str]]:
    result, name, *parameters = form.replace("(", " ").replace(",", "").removesuffix(")").split()
    return result, name, parameters


def _chosen(given: Sequence[Type], parameters: Sequence[Choices]) -> list[Type] | None:
    if len(given) != len(parameters):
        return None
    firsts = [
        [each for each in choices if types.converts(type, each)][:1]
        for type, choices in zip(given, parameters, strict=True)
    ]
    return [first for (first,) in firsts] if all(firsts) else None


def _overload(forms: tuple[str, ...], scalars: tuple[Scalar, ...], given: tuple[Type, ...]) -> _Overload | None:
    return _numeric_overload(forms, scalars, given) if all(isinstance(each, Numeric) for each in given) else None


@cache
def _numeric_overload(
    forms: tuple[str, ...], scalars: tuple[Scalar, ...], given: tuple[Numeric, ...]
) -> _Overload | None:
    for form in forms:
        result, _, words = _parse(form)
        generic = (type for type, word in zip(given, words, strict=False) if word[0].isupper() and word != "S")
        shape = next(generic, FLOAT)
        for scalar in scalars:
            chosen = _chosen(given, [_choices(word, shape.of(scalar)) for word in words])
            if chosen is not None:
                return _Overload(_choices(result, shape.of(scalar))[0], chosen)
    return None


def _choices(word: str, type: Numeric) -> Choices:
    generic = {
        "S": numeric(type.scalar),
        "T": None if type.is_matrix else type,
        "V": type if type.is_vector else None,
        "V3": numeric(type.scalar, 3),
        "M": type if type.is_matrix else None,
        "Q": type if type.is_matrix and type.rows == type.columns else None,
        "N": numeric(type.scalar, type.columns, type.rows),
        "B": type.of(BOOL),
        "I": type.of(ABSTRACT_INT if type.scalar is ABSTRACT_FLOAT else I32),
    }
    found = generic.get(word)
    return (found,) if found else _FIXED.get(word, ())


def _described(forms: Sequence[str], scalars: Sequence[Scalar]) -> str:
    words = {word for form in forms for word in _parse(form)[2]}
    listed = " and ".join(form.partition(" ")[2] for form in forms).replace("V3", "vec3")
    if not any(word[0].isupper() for word in words):
        return f"there is {listed}"
    of = " or ".join(SCALAR_NAMES[each] for each in scalars if each not in (ABSTRACT_INT, ABSTRACT_FLOAT))
    legend = "".join(f", where {word} is {meaning}" for word, meaning in _LEGEND.items() if word in words)
    return f"there is {listed}{legend} of {of}"
