"""Calls into the library. A body is compiled when first used, and kept for the life of the process."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache

from shdr import library
from shdr.front.glsl import conversions, interpreter, opaque, translation
from shdr.front.glsl.conversions import Candidate
from shdr.front.glsl.operators import spread
from shdr.front.glsl.types import NAMED, ArrayType, Numeric, Opaque, Type
from shdr.front.glsl.unit import Unit
from shdr.front.glsl.unsupported import Unsupported
from shdr.front.glsl.values import Operand, Parts, Value
from shdr.ir.builder import Builder
from shdr.ir.nodes import Const, Function
from shdr.library import InvalidArgument, Overload
from shdr.support.errors import CompileError
from shdr.support.span import Span

_MOST_LISTED = 3  # overloads in a hint
_CHOOSING_A_LEVEL = ("texture", "textureOffset", "textureProj", "textureProjOffset")


def library_function(name: str, parameters: Sequence[str]) -> Function:
    """The IR of a built-in that has a body, given its parameters' types as GLSL spells them."""
    overload = _candidates(name, True)[tuple(map(_type, parameters))].target
    return _compiled(overload)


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


def call(unit: Unit, overload: Overload, arguments: Sequence[Operand], span: Span) -> tuple[Operand, list[Operand]]:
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
    types = [_type(overload.result), *(_type(each.type) for each in parameters if each.qualifier in ("out", "inout"))]
    try:
        results = _componentwise(builder, overload, given) if overload.scalar else _invoke(builder, overload, given)
    except InvalidArgument as error:
        raise CompileError(span, f"{overload.name}: {error}") from None
    values: list[Operand] = []
    for type in types:
        values.append(Value(type, results[: type.count]))
        results = results[type.count :]
    return values[0], values[1:]


def _componentwise(builder: Builder, overload: Overload, given: Sequence[Parts]) -> Parts:
    assert overload.scalar
    count = max(_type(each.type).count for each in overload.parameters)
    columns = [spread(builder, parts, count) for parts in given]
    rows = [_invoke(builder, overload.scalar, [parts[at : at + 1] for parts in columns]) for at in range(count)]
    return tuple(part for result in zip(*rows, strict=True) for part in result)


def _invoke(builder: Builder, overload: Overload, given: Sequence[Parts]) -> Parts:
    scalars = [part for parts in given for part in parts]
    if overload.is_primitive:
        result = overload.apply(builder, scalars)
        return result if isinstance(result, tuple) else (result,)
    function = _compiled(overload)
    if function.results and all(isinstance(part, Const) for part in scalars):
        return interpreter.call(function, scalars) or builder.call(function, scalars)
    return builder.call(function, scalars)


def _is_promised(unit: Unit, overload: Overload) -> bool:
    return unit.source.version is None or unit.dialect.has(overload.row.needs)


@cache
def _compiled(overload: Overload) -> Function:
    return translation.library_body(overload)


@cache
def _type(text: str) -> Type:
    name, _, length = text.removesuffix("]").partition("[")
    type = NAMED.get(name) or opaque.TYPES[name]
    return ArrayType(type, int(length)) if length else type


def _candidates(name: str, private: bool) -> dict[tuple[Type, ...], Candidate[Overload]]:
    return _by_types(name) if library.overloads(name, private=private) else {}


@cache
def _by_types(name: str) -> dict[tuple[Type, ...], Candidate[Overload]]:
    found = {}
    for overload in library.overloads(name, private=True):
        types = tuple(_type(parameter.type) for parameter in overload.parameters)
        found[types] = Candidate(overload, types, tuple(parameter.qualifier for parameter in overload.parameters))
    return found
