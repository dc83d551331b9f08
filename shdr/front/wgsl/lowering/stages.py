"""Makes the program of an entry point: gives it its inputs, calls it, and hands its outputs to the stage."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace
from typing import Literal

from shdr.front.wgsl import typed as t
from shdr.front.wgsl.lowering.module import ModuleLowering
from shdr.front.wgsl.types import spelled
from shdr.ir import shapes
from shdr.ir.builder import Builder
from shdr.ir.nodes import Const, Expr, Function, Stop, Var
from shdr.ir.ops import Id, Op
from shdr.ir.program import Program, Role
from shdr.ir.stages import Api, Interpolation, StageInterface, StageValue, Varying
from shdr.ir.types import F32, U32
from shdr.lower import builtins, stages, storage
from shdr.lower.types import ArrayType
from shdr.lower.values import Access, Parts, split

_LAUNCH_IDS = {
    "local_invocation_id": Id.LOCAL_ID,
    "local_invocation_index": Id.LOCAL_INDEX,
    "workgroup_id": Id.GROUP_ID,
    "num_workgroups": Id.GROUP_COUNT,
    "subgroup_invocation_id": Id.SUBGROUP_LANE,
    "subgroup_size": Id.SUBGROUP_SIZE,
    "subgroup_id": Id.SUBGROUP_ID,
}
_FROM_THE_STAGE = {
    "position": StageValue.FRAG_COORD,
    "front_facing": StageValue.FRONT_FACING,
    "primitive_index": StageValue.PRIMITIVE_INDEX,
    "vertex_index": StageValue.VERTEX_INDEX,
}
_FIXED = {"instance_index": 0, "sample_index": 0, "sample_mask": 1}  # there is one instance, and a pixel has one sample
_ROLES = {"frag_depth": Role.DEPTH, "clip_distances": Role.CLIP_DISTANCES}
_INTERPOLATIONS: dict[str | None, Interpolation] = {"flat": "flat", "linear": "noperspective"}
_UNNAMED_OUTPUT = "fragColor"


def complete(
    lowering: ModuleLowering, program: Program, function: t.Function, builder: Builder, taken: Collection[str]
) -> Program:
    """`program` has the entry point's resources, and `builder` the initialisers of its variables.

    An input or output gets an underscore after its name if that is `taken`, or is the name of another port. Outputs
    choose first.
    """
    entry = function.entry
    assert entry
    builder.span = function.span
    wiring = _Wiring(program, builder, taken)
    output_names = [wiring.name(slot) if entry.stage == "fragment" else slot.name for slot in entry.outputs]
    inputs = [part for slot in entry.inputs for part in wiring.input(slot)]
    arguments = split([each.type for each in function.parameters], inputs)
    builder.span = None  # the shader has no such call for a finding to name
    (result,) = lowering.routine(function).call(builder, arguments)
    builder.span = function.span
    outputs = split([each.type for each in entry.outputs], result.read(builder))
    for slot, name, value in zip(entry.outputs, output_names, outputs, strict=True):
        wiring.output(slot, name, value.parts)
    program.entry = Function("start", (), (), builder.body, function.span)
    if entry.stage == "compute":
        return program
    interface = StageInterface(wiring.varyings, wiring.builtins, Api.WEBGPU)
    if entry.stage == "vertex":
        return stages.vertex(program, interface)
    return replace(stages.fragment(program, interface), top_row_first=True)


class _Wiring:
    """Collects the variables through which an entry point's inputs and outputs pass."""

    def __init__(self, program: Program, builder: Builder, taken: Collection[str]) -> None:
        self._program, self._builder = program, builder
        self._taken = {*taken, *(port.name for port in program.ports)}
        self.varyings: list[Varying] = []
        self.builtins: dict[StageValue, tuple[Var, ...]] = {}

    def name(self, slot: t.Slot) -> str:
        name = slot.name or slot.builtin or _UNNAMED_OUTPUT
        while name in self._taken:
            name += "_"
        self._taken.add(name)
        return name

    def input(self, slot: t.Slot) -> Parts:
        builder, name = self._builder, slot.builtin
        if name is None:
            return self._varying(slot, self.name(slot), "input")
        if name in _FROM_THE_STAGE:
            return self.builtins.setdefault(_FROM_THE_STAGE[name], self._variables(slot))
        if name in _FIXED:
            return (Const(U32, _FIXED[name]),)
        if name in _LAUNCH_IDS:
            return builtins.launch_id(_LAUNCH_IDS[name]).parts
        if name == "global_invocation_id":
            return builtins.global_id(builder).parts
        if name == "num_subgroups":
            return (builtins.subgroup_count(builder),)
        return (self._linear_index(is_global=name == "global_invocation_index"),)

    def _linear_index(self, *, is_global: bool) -> Expr:
        builder = self._builder
        position = builtins.global_id(builder) if is_global else builtins.launch_id(Id.GROUP_ID)
        counts, sizes = builtins.launch_id(Id.GROUP_COUNT).parts, builtins.launch_id(Id.LOCAL_SIZE).parts
        index = position.parts[2]
        for axis in 1, 0:
            length = builder.apply(Op.MUL, counts[axis], sizes[axis]) if is_global else counts[axis]
            index = builder.apply(Op.ADD, builder.apply(Op.MUL, index, length), position.parts[axis])
        return index

    def output(self, slot: t.Slot, name: str, parts: Parts) -> None:
        builder = self._builder
        if slot.builtin == "sample_mask":
            with builder.when(builder.apply(Op.EQ, builder.apply(Op.AND, parts[0], Const(U32, 1)), Const(U32, 0))):
                builder.emit(Stop(demotes=True))
            return
        if slot.builtin == "position":
            place = self.builtins[StageValue.POSITION] = self._variables(slot)
        else:
            place = self._varying(slot, name, "output")
        for variable, part in zip(place, parts, strict=True):
            builder.assign(variable, part)

    def _variables(self, slot: t.Slot) -> tuple[Var, ...]:
        """They have no names, since the shader's own are the parameters and the result."""
        place = storage.in_variables(slot.type, Access()).parts
        self._program.globals += place
        return place

    def _varying(self, slot: t.Slot, name: str, kind: Literal["input", "output"]) -> tuple[Var, ...]:
        is_array, place = isinstance(slot.type, ArrayType), self._variables(slot)
        attribute = f"@builtin({slot.builtin})" if slot.builtin else f"@location({slot.location})"
        varying = stages.varying(
            name,
            kind,
            shapes.Vector(F32) if is_array else shapes.Vector(slot.type.scalars[0], slot.type.count),
            place,
            array=(slot.type.count,) if is_array else (),
            location=slot.location,
            index=slot.blend_source or 0,
            interpolation=_INTERPOLATIONS.get(slot.interpolation, "smooth"),
            role=_ROLES.get(slot.builtin or ""),
            declaration=f"{attribute} {name}: {spelled(slot.type)}",
            span=slot.span,
        )
        self.varyings.append(varying)
        return place
