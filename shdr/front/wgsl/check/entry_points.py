"""Checks entry points: their attributes, their inputs and outputs, and what each stage may use."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple, cast

from shdr.front.wgsl import typed as t
from shdr.front.wgsl import types
from shdr.front.wgsl.check import attributes, expressions, values
from shdr.front.wgsl.check.attributes import Attributes
from shdr.front.wgsl.check.unit import Unit
from shdr.front.wgsl.syntax import nodes as s
from shdr.front.wgsl.types import INTEGERS, NUMBERS, spelled
from shdr.ir.program import Size, Stage
from shdr.ir.types import F32, U32
from shdr.lower.types import BOOLEAN, FLOAT, UINT, ArrayType, StructType, Type, numeric
from shdr.support import limits
from shdr.support.errors import CompileError


class _Builtin(NamedTuple):
    type: Type
    uses: tuple[str, ...]
    extension: str | None = None


_MOST_CLIP_DISTANCES = 8
_COMPUTE, _FRAGMENT = ("compute input",), ("fragment input",)
_BUILTINS = {
    **dict.fromkeys(
        ("local_invocation_id", "global_invocation_id", "workgroup_id", "num_workgroups"),
        _Builtin(numeric(U32, 3), _COMPUTE),
    ),
    **dict.fromkeys(("local_invocation_index", "global_invocation_index", "workgroup_index"), _Builtin(UINT, _COMPUTE)),
    **dict.fromkeys(("subgroup_invocation_id", "subgroup_size"), _Builtin(UINT, _COMPUTE + _FRAGMENT, "subgroups")),
    **dict.fromkeys(("subgroup_id", "num_subgroups"), _Builtin(UINT, _COMPUTE, "subgroups")),
    **dict.fromkeys(("vertex_index", "instance_index"), _Builtin(UINT, ("vertex input",))),
    "position": _Builtin(numeric(F32, 4), ("vertex output", "fragment input")),
    "clip_distances": _Builtin(ArrayType(FLOAT, _MOST_CLIP_DISTANCES), ("vertex output",), "clip_distances"),
    "front_facing": _Builtin(BOOLEAN, _FRAGMENT),
    "primitive_index": _Builtin(UINT, _FRAGMENT, "primitive_index"),
    "sample_index": _Builtin(UINT, _FRAGMENT),
    "sample_mask": _Builtin(UINT, ("fragment input", "fragment output")),
    "frag_depth": _Builtin(FLOAT, ("fragment output",)),
}
_SAMPLINGS = {"flat": ("first", "either"), **dict.fromkeys(("perspective", "linear"), ("center", "centroid", "sample"))}
_BETWEEN_STAGES = ("vertex output", "fragment input")


def slot(unit: Unit, node: s.Typed, type: Type, found: Attributes) -> t.Slot:
    """What the attributes of a parameter, a result or a member say, whichever stage it may serve."""
    result = t.Slot(node.name, node.span, type)
    if "builtin" in found:
        if "location" in found:
            raise CompileError(found["location"].span, "a built-in value cannot have a @location")
        result = result._replace(builtin=_builtin(unit, found["builtin"], type))
    if "invariant" in found and result.builtin != "position":
        raise CompileError(found["invariant"].span, "only @builtin(position) can be @invariant")
    for name in "interpolate", "blend_src":
        if name in found and "location" not in found:
            raise CompileError(found[name].span, f"@{name} needs a @location")
    if "location" in found:
        if not types.is_number(type, NUMBERS):
            raise CompileError(
                node.type.span, f"a @location holds a scalar or a vector of numbers, not {spelled(type)}"
            )
        result = result._replace(location=attributes.number(unit, found["location"]))
    if "interpolate" in found:
        kind_node, *sampling = found["interpolate"].arguments
        kind = attributes.word(kind_node, _SAMPLINGS, "a kind of interpolation")
        for each in sampling:
            attributes.word(each, _SAMPLINGS[kind], f"a sampling for {kind} interpolation")
        result = result._replace(interpolation=kind)
    if "blend_src" in found:
        unit.need_extension("dual_source_blending", found["blend_src"].span, "@blend_src")
        result = result._replace(blend_source=attributes.number(unit, found["blend_src"], most=1))
    return result


def _builtin(unit: Unit, attribute: s.Attribute, type: Type) -> str:
    node, *mode = attribute.arguments
    name = attributes.word(node, _BUILTINS, "a built-in value")
    wanted, _, extension = _BUILTINS[name]
    if extension:
        unit.need_extension(extension, node.span, f"@builtin({name})")
    if mode and name != "frag_depth":
        raise CompileError(mode[0].span, f"@builtin({name}) takes no second argument")
    for each in mode:
        attributes.word(each, ("less", "greater"), "a depth mode")
    allowed = [ArrayType(FLOAT, n + 1) for n in range(_MOST_CLIP_DISTANCES)] if name == "clip_distances" else [wanted]
    if type not in allowed:
        shorter = " or shorter" * (len(allowed) > 1)
        raise CompileError(node.span, f"{name} is of type {spelled(wanted)}{shorter}, not {spelled(type)}")
    return name


def check_struct(slots: Sequence[t.Slot]) -> None:
    located = [each for each in slots if each.location is not None]
    _check_distinct(located)
    if blended := [each for each in located if each.blend_source is not None]:
        if (
            sorted((each.location, each.blend_source or 0) for each in located) != [(0, 0), (0, 1)]
            or blended != located
        ):
            message = "dual-source blending has two outputs at @location(0), with @blend_src(0) and @blend_src(1)"
            raise CompileError(blended[0].span, message)
        if blended[0].type != blended[1].type:
            raise CompileError(blended[1].span, "the two sources of a blend must have the same type")


def _check_distinct(slots: Sequence[t.Slot]) -> None:
    seen: dict[object, t.Slot] = {}
    for each in slots:
        if (earlier := seen.setdefault((each.builtin, each.location, each.blend_source), each)) is not each:
            what = f"@builtin({each.builtin})" if each.builtin else f"@location({each.location})"
            raise CompileError(each.span, f"{what} is already taken", notes=[(earlier.span, "here")])


def entry(unit: Unit, node: s.Function, function: t.Function, found: Attributes) -> t.Entry | None:
    """None for a function that is no entry point."""
    stages = [name for name in found if name in attributes.STAGES]
    if len(stages) > 1:
        raise CompileError(found[stages[1]].span, "an entry point has only one stage")
    for name in "workgroup_size", "subgroup_size":
        if name in found and stages != ["compute"]:
            raise CompileError(found[name].span, f"only a @compute function can have @{name}")
    results = [node.result] if node.result else []
    if not stages:
        for each in (*node.parameters, *results):
            attributes.check(each.attributes, (), "a function that is no entry point")
        return None
    stage = cast(Stage, stages[0])
    inputs = _slots(unit, node.parameters, [each.type for each in function.parameters], f"{stage} input")
    result = t.Entry(stage, inputs, _slots(unit, results, [function.result], f"{stage} output"))
    if stage == "vertex" and all(each.builtin != "position" for each in result.outputs):
        raise CompileError(node.span, "a vertex shader must return @builtin(position)")
    if stage == "compute":
        if "workgroup_size" not in found:
            raise CompileError(node.span, "a @compute function needs a @workgroup_size")
        result.local_size = _workgroup_size(unit, found["workgroup_size"])
    if result.local_size and "subgroup_size" in found:
        result.subgroup_size = _subgroup_size(unit, found["subgroup_size"], result.local_size)
    return result


def _slots(unit: Unit, nodes: Sequence[s.Typed], declared: Sequence[Type], use: str) -> list[t.Slot]:
    slots: list[t.Slot] = []
    for node, type in zip(nodes, declared, strict=False):
        if use == "compute output":
            raise CompileError(node.span, "a compute shader returns nothing")
        is_struct = isinstance(type, StructType)
        allowed, place = ((), "a struct as a whole") if is_struct else (attributes.INTERFACE, f"a {use}")
        found = attributes.check(node.attributes, allowed, place)
        slots += unit.member_slots[type] if is_struct else [slot(unit, node, type, found)]
    for each in slots:
        _check_use(each, use)
        is_whole = each.location is not None and types.is_number(each.type, INTEGERS)
        if is_whole and use in _BETWEEN_STAGES and each.interpolation != "flat":
            # wgpu lets this pass, so it must not keep the other entry points of a module from running.
            unit.reject(t.Time.OVERRIDE, each.span, "integers cannot be interpolated", "add @interpolate(flat)")
    _check_distinct(slots)
    return slots


def _check_use(slot: t.Slot, use: str) -> None:
    if slot.builtin:
        if use not in _BUILTINS[slot.builtin].uses:
            raise CompileError(slot.span, f"@builtin({slot.builtin}) cannot be a {use}")
    elif use == "compute input":
        raise CompileError(slot.span, "a compute shader's inputs are all @builtin")
    elif slot.location is None:
        hint = "the structs of an entry point cannot be nested" if isinstance(slot.type, StructType) else None
        raise CompileError(slot.span, f"a {use} needs a @location or a @builtin", hint)
    elif slot.blend_source is not None and use != "fragment output":
        raise CompileError(slot.span, f"a {use} cannot have @blend_src")


def _sizes(unit: Unit, attribute: s.Attribute) -> list[int]:
    what = f"an argument of @{attribute.name}"
    given = [expressions.integer(unit, each, t.Time.OVERRIDE, what) for each in attribute.arguments]
    scalar = values.common_scalar(given, INTEGERS, t.Time.RUNTIME)
    if scalar is None:
        raise CompileError(attribute.span, f"the arguments of @{attribute.name} must be all i32 or all u32")
    sizes = []
    for each in given:
        (size,) = values.numbers(values.with_scalar(unit, each, scalar).value) or [1]
        if size < 1:
            unit.reject(each.time, each.span, f"{what} must be positive, but it is {size}")
        elif attribute.name == "subgroup_size" and int(size).bit_count() != 1:
            unit.reject(each.time, each.span, f"{what} must be a power of two, but it is {size}")
        sizes.append(max(int(size), 1))
    return sizes


def _workgroup_size(unit: Unit, attribute: s.Attribute) -> Size:
    x, y, z = [*_sizes(unit, attribute), 1, 1][:3]
    if (count := math.prod((x, y, z))) > limits.WORKGROUP_INVOCATIONS:
        message = f"a workgroup has from 1 to {limits.WORKGROUP_INVOCATIONS} invocations, not {count}"
        unit.reject(t.Time.OVERRIDE, attribute.span, message)
    return x, y, z


def _subgroup_size(unit: Unit, attribute: s.Attribute, local_size: Size) -> int:
    unit.need_extension("subgroup_size_control", attribute.span, "@subgroup_size")
    (size,) = _sizes(unit, attribute)
    if local_size[0] % size:
        unit.reject(t.Time.OVERRIDE, attribute.span, f"the workgroup's width must be a multiple of {size}")
    if not 4 <= size <= 64:
        unit.reject(t.Time.OVERRIDE, attribute.span, f"subgroups of 4 to 64 invocations are supported, not {size}")
    return size


def check_uses(unit: Unit, owner: t.Global, entry: t.Entry) -> None:
    """The rules on all that an entry point reaches."""
    note = (owner.span, f"in the {entry.stage} shader '{owner.name}'")
    taken: dict[object, t.Variable] = {}
    for used in owner.closure():
        wrong = {limit.what: limit for limit in reversed(used.stage_limits) if entry.stage not in limit.stages}
        for _, span, what in wrong.values():
            unit.report(CompileError(span, f"a {entry.stage} shader cannot use {what}", notes=[note]))
        variable = used.meaning
        if isinstance(variable, t.Variable) and (variable.place or variable.space == "immediate"):
            other = taken.setdefault(variable.place, variable)
            if other is not variable:
                both = "have the same @group and @binding" if variable.place else "are both immediate"
                first, second = sorted((other, variable), key=lambda each: each.span[1:3])
                unit.report(CompileError(second.span, f"'{first.name}' and '{second.name}' {both}", notes=[note]))
