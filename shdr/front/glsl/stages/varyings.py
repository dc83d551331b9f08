"""The rules for the types and locations of a vertex or fragment shader's inputs and outputs."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace

from shdr.front.glsl.qualifiers import AUXILIARY, INTERPOLATION
from shdr.front.glsl.stages.stage import Declared
from shdr.front.glsl.unit import Unit
from shdr.ir.types import BOOL, F64
from shdr.lower.types import (
    ArrayType,
    Numeric,
    Reference,
    StructType,
    Type,
    child_count,
    constituents,
    contains,
    innermost,
    lengths,
)
from shdr.lower.values import Operand
from shdr.support.errors import CompileError

_COMPONENTS = 4  # in a location
_MOST_SCALARS = 4096  # in one variable; far more than any GPU takes


def declare(unit: Unit, declared: Declared) -> Operand:
    if declared.type.count > _MOST_SCALARS:
        raise CompileError(declared.span, f"'{declared.name}' has more than {_MOST_SCALARS} components")
    if unit.stage.kind != "compute":
        base = innermost(declared.type)
        if isinstance(base, StructType) and base.is_block:
            _check_block(unit, declared, base)
        else:
            _check_variable(unit, declared)
            _occupy(unit, declared, declared.qualifiers.layout.get("location"))
    return unit.stage.declare(declared)


def locations_taken(type: Type) -> int:
    return sum(math.ceil(_width(vector) / _COMPONENTS) for vector in _vectors(type))


def _check_block(unit: Unit, declared: Declared, block: StructType) -> None:
    location = declared.qualifiers.layout.get("location")
    placed = sum("location" in member.qualifiers.layout for member in block.members)
    if location is None and 0 < placed < len(block.members):
        raise CompileError(declared.span, f"the block {block} has no location, so all its members need one, or none")
    if placed and len(lengths(declared.type)) > 0:
        raise CompileError(declared.span, "the members of an array of blocks cannot have locations")
    for member in block.members:
        qualifiers = member.qualifiers
        variable = Declared(
            member.name, member.type, replace(qualifiers, storage=declared.qualifiers.storage), member.span
        )
        _check_variable(unit, variable)
        location = _occupy(unit, variable, qualifiers.layout.get("location", location))


def _check_variable(unit: Unit, declared: Declared) -> None:
    name, qualifiers, span = declared.name, declared.qualifiers, declared.span
    scalars = {type.scalar for type in constituents(declared.type) if isinstance(type, Numeric)}
    base = innermost(declared.type)
    if contains(declared.type, Reference):
        raise CompileError(span, f"'{name}' cannot be or hold a buffer reference")
    if unit.stage.kind == "vertex":
        if BOOL in scalars or (qualifiers.storage == "in" and not isinstance(base, Numeric)):
            raise CompileError(span, f"a vertex shader's {qualifiers.storage}put cannot be of type {declared.type}")
    elif qualifiers.storage == "out":
        if words := qualifiers.words & (INTERPOLATION | AUXILIARY):
            raise CompileError(span, f"'{min(words)}' cannot qualify a fragment shader's output")
        if not isinstance(base, Numeric) or base.is_matrix or base.scalar is BOOL or base.scalar.bits == 64:
            raise CompileError(span, f"a fragment output cannot be of type {declared.type}")
        if "index" in qualifiers.layout and (
            "location" not in qualifiers.layout or qualifiers.layout["index"] not in (0, 1)
        ):
            raise CompileError(span, "'index' must be 0 or 1, and needs a location")
    elif BOOL in scalars:
        raise CompileError(span, f"the input '{name}' cannot be or hold a bool")
    elif "flat" not in qualifiers and any(scalar.is_integer or scalar is F64 for scalar in scalars):
        raise CompileError(span, f"the input '{name}' holds integers or doubles, so it must be flat")


def _occupy(unit: Unit, declared: Declared, location: int | None) -> int | None:
    """Claims a variable's components, and gives the location after its last."""
    layout, span = declared.qualifiers.layout, declared.span
    first = layout.get("component") or 0
    if "component" in layout:
        _check_component(declared, location, first)
    if location is None:
        return None
    is_target = unit.stage.kind == "fragment" and declared.qualifiers.storage == "out"
    for vector in _vectors(declared.type):
        width = _width(vector)
        for component in range(first, first + width):
            key = declared.qualifiers.storage, layout.get("index") or 0, location * _COMPONENTS + component
            # The host gives outputs by name, so two at one location do no harm unless they are meant to share it.
            if key in unit.locations and (not is_target or "component" in layout):
                raise CompileError(span, f"'{declared.name}' overlaps '{unit.locations[key]}' at location {location}")
            unit.locations[key] = declared.name
        location += math.ceil(width / _COMPONENTS)
    return location


def _check_component(declared: Declared, location: int | None, first: int) -> None:
    base, span = innermost(declared.type), declared.span
    if location is None:
        raise CompileError(span, "'component' needs a location")
    if not isinstance(base, Numeric) or base.is_matrix:
        raise CompileError(span, f"'component' cannot qualify the type {declared.type}")
    if first + _width(base) > _COMPONENTS or (base.scalar.bits == 64 and first % 2):
        raise CompileError(span, f"{base} does not fit in a location from component {first} on")


def _width(vector: Numeric) -> int:
    return vector.rows * (2 if vector.scalar.bits == 64 else 1)


def _vectors(type: Type) -> Iterator[Numeric]:
    """What starts each location; a matrix stands for its columns."""
    if isinstance(type, Numeric):
        yield from [type] * type.columns
    elif isinstance(type, StructType):
        for member in type.members:
            yield from _vectors(member.type)
    elif isinstance(type, ArrayType):
        for _ in range(child_count(type)):
            yield from _vectors(type.element)
