"""Input and Output variables: built-ins, and what passes between the host, a vertex shader and a fragment shader."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Literal

from shdr.front.spirv.interface import spelling, workgroups
from shdr.front.spirv.reading import naming
from shdr.front.spirv.reading.binary import Instruction, Invalid, Unsupported, name_of
from shdr.front.spirv.reading.sections import Decorations
from shdr.front.spirv.translator import Translator
from shdr.ir.builder import const
from shdr.ir.nodes import Memory, Var
from shdr.ir.program import Program, Role
from shdr.ir.shapes import Matrix, Vector
from shdr.ir.stages import Api, Interpolation, StageInterface, StageValue, Varying
from shdr.ir.types import BOOL, F32, I32
from shdr.lower import layouts, stages
from shdr.lower.storage import Stored
from shdr.lower.types import ArrayType, Numeric, StructType, Type, child_count, child_type, innermost, lengths, numeric
from shdr.lower.values import Access, Computed, Group, Operand, Parts, Variables
from shdr.support import limits

Direction = Literal["input", "output"]

_MOST_SCALARS = 4096  # in one variable; far more than any GPU takes

# By stage, direction and name: what the stage reads or writes for itself.
_EXCHANGED: dict[tuple[str, Direction, str], tuple[StageValue, Numeric]] = {
    ("fragment", "input", "FragCoord"): (StageValue.FRAG_COORD, numeric(F32, 4)),
    ("fragment", "input", "PointCoord"): (StageValue.POINT_COORD, numeric(F32, 2)),
    ("fragment", "input", "FrontFacing"): (StageValue.FRONT_FACING, numeric(BOOL)),
    ("fragment", "input", "PrimitiveId"): (StageValue.PRIMITIVE_INDEX, numeric(I32)),
    ("fragment", "input", "HelperInvocation"): (StageValue.HELPER, numeric(BOOL)),
    ("vertex", "input", "VertexIndex"): (StageValue.VERTEX_INDEX, numeric(I32)),
    ("vertex", "input", "VertexId"): (StageValue.VERTEX_INDEX, numeric(I32)),
    ("vertex", "output", "Position"): (StageValue.POSITION, numeric(F32, 4)),
}
# Those that have ports, with GLSL's names.
_WITH_PORTS = {"FragDepth": Role.DEPTH, "ClipDistance": Role.CLIP_DISTANCES, "CullDistance": Role.CULL_DISTANCES}
# Inputs that are the same throughout one full-screen pass with one sample a pixel, and outputs that do not bear on it.
_FIXED = {
    "SamplePosition": 0.5,
    "SampleMask": 1,
    "FullyCoveredEXT": 1,
    **dict.fromkeys(("SampleId", "Layer", "ViewportIndex", "ViewIndex", "DeviceIndex", "ShadingRateKHR"), 0),
    **dict.fromkeys(("InstanceIndex", "InstanceId", "BaseVertex", "BaseInstance", "DrawIndex"), 0),
}
_IGNORED = ("PointSize", "SampleMask", "Layer", "ViewportIndex", "FragStencilRefEXT", "PrimitiveShadingRateKHR")


class Varyings:
    """Makes those variables, and then the program of a vertex or fragment stage around them."""

    def __init__(self, t: Translator) -> None:
        self._t = t
        self._varyings: list[Varying] = []
        self._location: int | None = None  # of the next part of the variable at hand

    def declare_early(self, variable: Instruction) -> None:
        """An input or output has its port even if it is never used."""
        try:
            self._t.operand(variable.result)
        except Invalid as problem:
            self._t.problems[variable.result] = problem

    def variable(self, variable: Instruction) -> Operand:
        t, pointer = self._t, self._t.types.pointer(variable.type)
        if t.types[pointer.pointee].count > _MOST_SCALARS:
            raise Unsupported(f"an input or output of over {_MOST_SCALARS} components")
        self._location = None
        direction: Direction = "input" if pointer.storage == "Input" else "output"
        place = self._part(pointer.pointee, direction, t.name(variable.result), t.sections.decorations(variable.result))
        if len(variable.operands) > 1:
            t.assign(place, t.operand(variable.operands[1]))
        return place

    def _part(self, type_id: int, direction: Direction, name: str, decorations: Decorations) -> Operand:
        """Each member of a struct has a port of its own."""
        t, type = self._t, self._t.types[type_id]
        if "BuiltIn" in decorations:
            return self._built_in(name_of("BuiltIn", decorations["BuiltIn"][0]), direction, type)
        self._location = next(iter(decorations.get("Location", ())), self._location)
        if isinstance(innermost(type), Numeric):
            return self._with_port(type, direction, name, decorations)
        inherited = {key: value for key, value in decorations.items() if key != "Location"}
        ids = t.sections.definitions[type_id].operands
        if isinstance(type, StructType):
            names = [f"{name}.{member.name}" if name else member.name for member in type.members]
            own = [{**inherited, **t.sections.decorations(type_id, at)} for at in range(len(ids))]
            parts = [self._part(id, direction, *pair) for id, *pair in zip(ids, names, own, strict=True)]  # type: ignore[arg-type]
        elif isinstance(type, ArrayType):
            parts = [self._part(ids[0], direction, f"{name}[{at}]", inherited) for at in range(child_count(type))]
        else:
            raise Invalid(f"an {direction} cannot be of type {type}")
        return Group(type, parts, Access(name))

    def _with_port(
        self, type: Type, direction: Direction, name: str, decorations: Decorations, role: Role | None = None
    ) -> Operand:
        t, element, location = self._t, innermost(type), None if role else self._location
        shape = layouts.packed(element)
        is_colour = direction == "output" and t.stage == "fragment"
        if (
            t.stage == "compute"
            or not type.count
            or not isinstance(shape, Vector | Matrix)
            or element.scalars[0] is BOOL
        ):
            raise Invalid(f"a {t.stage} shader cannot have an {direction} of type {type}")
        if is_colour and (isinstance(shape, Matrix) or shape.scalar.bits == 64):
            raise Invalid(f"a fragment output cannot be of type {type}")
        if len(self._varyings) >= limits.RESOURCES:
            raise Unsupported(f"over {limits.RESOURCES:,} inputs and outputs")
        if not name:
            name = (
                f"SV_Target{location or ''}" if is_colour and t.language != "spirv" else f"{direction}{location or 0}"
            )
        name = naming.distinct(name, {port.name for port in (*t.ports, *(each.port for each in self._varyings))})
        span = t.sections.span(t.entry.instruction)
        place = t.new_global(name, type, span)
        is_flat = "Flat" in decorations or not shape.scalar.is_float
        interpolation: Interpolation = (
            "flat" if is_flat else "noperspective" if "NoPerspective" in decorations else "smooth"
        )
        self._varyings.append(
            stages.varying(
                name,
                direction,
                shape,
                _home(place),
                array=tuple(length or 0 for length in lengths(type)),
                location=location,
                component=decorations.get("Component", [0])[0],
                index=decorations.get("Index", [0])[0],
                interpolation=interpolation,
                role=role,
                semantic=t.provenance.semantics.get(
                    (t.entry.name, direction, -1 if location is None else location), ""
                ),
                declaration=f"{direction[:-3]} {spelling.declared(t.language, type, name)}",
                span=span,
            )
        )
        if location is not None:
            self._location = location + _locations(type)
        return place

    def _built_in(self, name: str, direction: Direction, type: Type) -> Operand:
        t, access = self._t, Access(f"gl_{name}")
        readers = workgroups.COMPUTE if t.stage == "compute" else workgroups.ANY_STAGE
        if direction == "input" and name in readers:
            return Computed(type, lambda builder: t.fitted(readers[name](t), type).parts, access)
        if (t.stage, direction, name) in _EXCHANGED:
            built_in, own_type = _EXCHANGED[t.stage, direction, name]
            place = Variables(own_type, t.exchanged_with_stage(built_in, own_type), access)
            return (
                place if type is own_type else Computed(type, lambda builder: t.fitted(place.parts, type).parts, access)
            )
        if t.stage != "compute" and name in _WITH_PORTS:
            return self._with_port(type, direction, access.name, {}, _WITH_PORTS[name])
        if direction == "input" and name in _FIXED:
            fixed: Parts = tuple(const(scalar, _FIXED[name]) for scalar in type.scalars)
            return Computed(type, lambda builder: fixed, access)
        if direction == "output" and name in _IGNORED:
            return t.new_global(access.name, type, t.sections.span(t.entry.instruction))
        raise Unsupported(f"the built-in {direction} {name} in a {t.stage} shader")

    def staged(self, program: Program) -> Program:
        """Pixels are numbered as the rows of their array, whichever corner the module says that they count from."""
        t = self._t
        is_opengl = "OriginLowerLeft" in t.modes or any(
            workgroups.built_in(t.sections, id) == "VertexId" for id in t.entry.interface
        )
        api = Api.WEBGPU if t.language != "spirv" else Api.OPENGL if is_opengl else Api.VULKAN
        interface = StageInterface(self._varyings, t.exchanged, api, integer_centres="PixelCenterInteger" in t.modes)
        if t.stage == "vertex":
            return stages.vertex(program, interface)
        return replace(stages.fragment(program, interface), top_row_first=not is_opengl)


def _home(place: Stored | Variables) -> tuple[Var, ...] | Memory:
    if isinstance(place, Variables):
        return place.parts
    assert isinstance(place.memory, Memory)
    return place.memory


def _locations(type: Type) -> int:
    """A column of three or four doubles takes two."""
    if isinstance(type, ArrayType):
        return child_count(type) * _locations(child_type(type))
    assert isinstance(type, Numeric)
    return type.columns * math.ceil(type.rows * max(type.scalar.size, 4) / 16)
