"""What the vertex and fragment stages share: inputs and outputs are globals, which `lower.stages` moves."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import ClassVar, Literal, NamedTuple

from shdr.front.glsl.evaluating.members import Unsized
from shdr.front.glsl.qualifiers import AUXILIARY, INTERPOLATION
from shdr.front.glsl.stages import varyings
from shdr.front.glsl.stages.stage import Declared, Stage
from shdr.front.glsl.unit import Unit
from shdr.ir.builder import const
from shdr.ir.nodes import Body, Function, Memory, Var
from shdr.ir.program import Role
from shdr.ir.shapes import Matrix, Vector
from shdr.ir.stages import Interpolation, StageValue, Varying
from shdr.ir.types import I32
from shdr.lower import layouts, stages
from shdr.lower.storage import Stored
from shdr.lower.types import (
    ArrayType,
    Numeric,
    Qualifiers,
    StructType,
    Type,
    child_count,
    child_type,
    innermost,
    lengths,
)
from shdr.lower.values import Access, Computed, Group, Operand, Variables
from shdr.support.errors import CompileError
from shdr.support.span import Span

MOST_ELEMENTS = 8  # gl_MaxDrawBuffers, gl_MaxTextureCoords and gl_MaxClipDistances
_INPUT = "is an input"


class Predeclared(NamedTuple):
    """A `gl_` variable. It has a port, as a declared variable does, unless it is a `builtin` or is `ignored`."""

    storage: Literal["in", "out"]
    type: Type
    builtin: StageValue | None = None
    role: Role | None = None
    alias: str = ""  # what the other stage calls it
    ignored: bool = False
    redeclarable: bool = True


class GraphicsStage(Stage):
    """Collects the `Varying`s and built-in variables of a shader, making each `gl_` variable at its first use."""

    predeclared: ClassVar[Mapping[str, Predeclared]]
    fixed: ClassVar[Mapping[str, tuple[Type, tuple[float, ...]]]]  # inputs that are the same in every invocation

    def __init__(self, unit: Unit) -> None:
        self.unit = unit
        self.varyings: list[Varying] = []
        self.builtins: dict[StageValue, tuple[Var, ...]] = {}
        self.layouts: dict[str, set[str]] = {}  # of the `gl_` variables that were redeclared
        self.made: dict[str, Operand] = {}  # the `gl_` variables so far

    def variable(self, name: str, span: Span) -> Operand | None:
        if name in self.fixed:
            type, values = self.fixed[name]
            parts = tuple(map(const, type.scalars, values))
            # Not a `Value`, which would count as a constant expression.
            return Computed(type, lambda builder: parts, Access(name, _INPUT))
        if name in self.predeclared and name not in self.made:
            storage, type, *_ = self.predeclared[name]
            self.made[name] = self._new_predeclared(Declared(name, type, Qualifiers(storage), span))
        return self.made.get(name)

    def declare(self, declared: Declared) -> Operand:
        if declared.name.startswith("gl_"):
            return self._redeclare(declared)
        block = innermost(declared.type)
        is_instance = declared.name and isinstance(block, StructType) and block.is_block
        return self._new(declared, block.name if is_instance else declared.name)  # blocks link by their own names

    def entry(self, initialisers: Body) -> Function | None:
        for name, variable in self.made.items():
            if isinstance(variable, Unsized):
                _check_length(name, variable.highest + 1, variable.key)
        main = self.unit.main()
        return main and self.unit.started(main)

    def _redeclare(self, declared: Declared) -> Operand:
        name, type, span, layout = declared.name, declared.type, declared.span, set(declared.qualifiers.layout)
        known = self.predeclared.get(name)
        if known is None or not known.redeclarable:
            raise CompileError(span, f"'{name}' cannot be redeclared")
        has_type = innermost(type) == innermost(known.type) and len(lengths(type)) == len(lengths(known.type))
        if not has_type or declared.qualifiers.storage != known.storage:
            raise CompileError(span, f"'{name}' can only be redeclared as '{known.storage} {known.type}'")
        if (known.builtin or known.ignored) and (words := declared.qualifiers.words & (INTERPOLATION | AUXILIARY)):
            raise CompileError(span, f"'{name}' cannot be {min(words)}")
        earlier = self.made.get(name)
        if earlier and name not in self.layouts and not isinstance(earlier, Unsized):
            raise CompileError(span, f"'{name}' must be redeclared before it is used")
        if self.layouts.setdefault(name, layout) != layout or (earlier and earlier.type not in (type, known.type)):
            raise CompileError(span, f"'{name}' has already been redeclared otherwise")

        if earlier is None:
            self.made[name] = self._new_predeclared(declared)
        elif isinstance(earlier, Unsized) and (length := child_count(type)):
            _check_length(name, length, span)
            if length <= earlier.highest:
                raise CompileError(span, f"'{name}' has already been used with subscript {earlier.highest}")
            self.made[name] = Group(type, [earlier.array.child(position) for position in range(length)], earlier.access)
        return self.made[name]

    def _new_predeclared(self, declared: Declared) -> Operand:
        type = declared.type
        if not isinstance(type, ArrayType) or type.length:
            _check_length(declared.name, child_count(type), declared.span)
            return self._new(declared, declared.name)
        array = self._new(replace(declared, type=ArrayType(type.element, MOST_ELEMENTS)), declared.name)
        self.unit.hindsight[declared.span] = I32.highest  # so that no subscript calls for another translation
        return Unsized(type, array, declared.span, is_resource=False)

    def _new(self, declared: Declared, link_name: str) -> Operand:
        """A variable with its `Varying`. Each member of a struct or a block has its own."""
        name, type, qualifiers = declared.name, declared.type, declared.qualifiers
        locked = _INPUT if qualifiers.storage == "in" else None
        element = innermost(type)
        if not isinstance(element, Numeric):
            parts = [self._new(part, link_name + part.name.removeprefix(name)) for part in _parts(declared)]
            return Group(type, parts, Access(name, locked, qualifiers))
        if None in lengths(type):
            raise CompileError(declared.span, f"the array '{name}' needs a length")
        place = self.unit.new_global(name, type, declared.span, locked, qualifiers)
        known = self.predeclared.get(name)
        if known and known.builtin:
            assert isinstance(place, Variables)
            self.builtins[known.builtin] = place.parts
        elif not (known and known.ignored):
            self.varyings.append(_varying(declared, place, known and known.role, (known and known.alias) or link_name))
            self.unit.ports.append(self.varyings[-1].port)
        return place


def _check_length(name: str, length: int, span: Span) -> None:
    if length > MOST_ELEMENTS:
        raise CompileError(span, f"'{name}' can have at most {MOST_ELEMENTS} elements")


def _parts(declared: Declared) -> Iterator[Declared]:
    name, type, qualifiers = declared.name, declared.type, declared.qualifiers
    location = qualifiers.layout.get("location")
    for position in range(child_count(type)):
        if isinstance(type, StructType):
            member = type.members[position]
            own = Qualifiers(qualifiers.storage, qualifiers.words | member.qualifiers.words, member.qualifiers.layout)
            part = Declared(f"{name}.{member.name}" if name else member.name, member.type, own, member.span)
            location = own.layout.get("location", location)
        else:
            part = Declared(f"{name}[{position}]", child_type(type), qualifiers, declared.span)
        if location is not None:
            layout = {**part.qualifiers.layout, "location": location}
            part = replace(part, qualifiers=replace(part.qualifiers, layout=layout))
            location += varyings.locations_taken(part.type)
        yield part


def _varying(declared: Declared, place: Stored | Variables, role: Role | None, alias: str) -> Varying:
    qualifiers, shape = declared.qualifiers, layouts.packed(innermost(declared.type))
    storage = place.parts if isinstance(place, Variables) else place.memory
    assert isinstance(shape, Vector | Matrix) and isinstance(storage, tuple | Memory)
    interpolation: Interpolation = "noperspective" if "noperspective" in qualifiers else "smooth"
    return stages.varying(
        declared.name,
        "input" if qualifiers.storage == "in" else "output",
        shape,
        storage,
        array=tuple(length or 0 for length in lengths(declared.type)),
        location=qualifiers.layout.get("location"),
        component=qualifiers.layout.get("component") or 0,
        index=qualifiers.layout.get("index") or 0,
        interpolation="flat" if "flat" in qualifiers else interpolation,
        role=role,
        alias=alias,
        declaration=declared.text,
        span=declared.span,
    )
