"""Chooses the overload of a built-in function, and checks a call of it."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache

from shdr import library
from shdr.front.glsl.evaluating import conversions, opaque
from shdr.front.glsl.evaluating.conversions import Candidate
from shdr.front.glsl.unit import Unit
from shdr.front.glsl.unsupported import Unsupported
from shdr.ir.nodes import Const
from shdr.library import InvalidArgument, Overload
from shdr.lower.builtins import invoke, named_type
from shdr.lower.types import Numeric, Opaque, Type
from shdr.lower.values import Operand
from shdr.support.errors import CompileError
from shdr.support.span import Span

_MOST_LISTED = 3  # overloads in a hint
_CHOOSING_A_LEVEL = ("texture", "textureOffset", "textureProj", "textureProjOffset")


def choose(
    unit: Unit, name: str, types: tuple[Type, ...], span: Span, *, promised_only: bool = False
) -> Candidate[Overload] | None:
    """An exact match; else the best of the overloads that the shader's version promises; else the best of all."""
    candidates = _candidates(name, unit.is_library)
    exact = candidates.get(types)
    chosen = exact if exact and (_is_promised(unit, exact.target) or not promised_only) else None
    if chosen is None and candidates:
        absent = unit.dialect.absent_scalars.difference(type.scalar for type in types if isinstance(type, Numeric))
        possible = [each for each in candidates.values() if len(each.types) == len(types)]
        usual = [each for each in possible if all(absent.isdisjoint(type.scalars) for type in each.types)]
        matches = conversions.best_matches([each for each in usual if _is_promised(unit, each.target)], types)
        if not matches and not promised_only:
            matches = conversions.best_matches(usual, types) or conversions.best_matches(possible, types)
        chosen = matches[0] if matches else None
    if chosen and unit.stage.has_derivative_groups and name in _CHOOSING_A_LEVEL:
        raise Unsupported(span, name, "derivatives in compute shaders, with which it would choose a level")
    if chosen and chosen.target.row.needs.fragment and unit.stage.kind != "fragment" and not unit.is_library:
        if any(unit.source.enabled(f"GL_{vendor}_compute_shader_derivatives") for vendor in ("NV", "KHR")):
            raise Unsupported(span, name, "derivatives in compute shaders")
        raise CompileError(span, f"{chosen.target} exists only in fragment shaders")
    return chosen


def nearest_forms(unit: Unit, name: str, types: Sequence[Type]) -> str:
    """A hint for a call that matches no overload."""

    def distance(candidate: Candidate[Overload]) -> tuple[int, int]:
        return abs(len(candidate.types) - len(types)), sum(map(lambda a, b: a != b, candidate.types, types))

    nearest = sorted(_candidates(name, unit.is_library).values(), key=distance)[:_MOST_LISTED]
    return "its forms include " + ", ".join(f"{name}({', '.join(map(str, each.types))})" for each in nearest)


def call(unit: Unit, overload: Overload, arguments: Sequence[Operand], span: Span) -> Sequence[Operand]:
    """The result, and the values of the `out` parameters."""
    builder, parameters = unit.builder, overload.parameters
    if arguments and isinstance(arguments[0].type, Opaque) and not unit.is_library:
        opaque.check_call(overload, list(arguments), span)
    if overload.name.startswith("interpolateAt") and arguments[0].access.qualifiers.storage != "in":
        raise CompileError(span, f"the first argument of {overload.name} must be an input")
    given = [argument.read(builder) for argument in arguments]
    for parameter, parts in zip(parameters, given, strict=True):
        if parameter.qualifier == "const" and not unit.is_library and not all(isinstance(p, Const) for p in parts):
            raise CompileError(
                span, f"the argument '{parameter.name}' of {overload.name} must be a constant expression"
            )
    try:
        return invoke(builder, overload, given)
    except InvalidArgument as error:
        raise CompileError(span, f"{overload.name}: {error}") from None


def _is_promised(unit: Unit, overload: Overload) -> bool:
    return unit.source.version is None or unit.dialect.has(overload.row.needs)


def _candidates(name: str, private: bool) -> dict[tuple[Type, ...], Candidate[Overload]]:
    return _by_types(name) if library.overloads(name, private=private) else {}


@cache
def _by_types(name: str) -> dict[tuple[Type, ...], Candidate[Overload]]:
    found = {}
    for overload in library.overloads(name, private=True):
        types = tuple(named_type(parameter.type) for parameter in overload.parameters)
        found[types] = Candidate(overload, types, tuple(parameter.qualifier for parameter in overload.parameters))
    return found
