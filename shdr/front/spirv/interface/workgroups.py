"""The workgroup's size, and the built-in inputs that describe a launch."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence

from shdr.front.spirv.reading.binary import Invalid, Unsupported, name_of
from shdr.front.spirv.reading.sections import Entry, Sections
from shdr.front.spirv.translator import Translator
from shdr.ir.nodes import Const, Expr
from shdr.ir.ops import Id, Op
from shdr.ir.program import Size
from shdr.ir.types import U32
from shdr.lower import builtins, operators
from shdr.lower.values import Value, vector_value
from shdr.support import limits
from shdr.support.errors import BindingError

Reader = Callable[[Translator], Sequence[Expr]]


def built_in(sections: Sections, id: int, member: int | None = None) -> str | None:
    number = sections.decoration("BuiltIn", id, member)
    return None if number is None else name_of("BuiltIn", number)


def size_constants(sections: Sections, entry: Entry) -> Sequence[int]:
    """The ids of the constants that give the three axes; none if the size is written as literals."""
    for each in sections.declarations:
        if (
            each.name in ("ConstantComposite", "SpecConstantComposite")
            and built_in(sections, each.result) == "WorkgroupSize"
        ):
            return each.operands
    mode = sections.modes.get(entry.function, {}).get("LocalSizeId")
    return mode.operands[2:] if mode else ()


def local_size(t: Translator, wanted: Size | None) -> Size:
    """`wanted` is the host's, which has already been given to the specialization constants that set an axis."""
    mode = t.modes.get("LocalSize")
    lengths = [t.integer(id) for id in size_constants(t.sections, t.entry)] or (mode.operands[2:] if mode else wanted)
    if not lengths or len(lengths) != 3:
        raise Invalid("the entry point has no workgroup size")
    x, y, z = lengths
    if wanted and wanted != (x, y, z):
        if t.language == "spirv" and _sees_workgroups(t):
            raise BindingError(
                f"this module was compiled for workgroups of {x}x{y}x{z}, so local_size cannot change that"
            )
        return wanted
    if min(lengths) < 1 or math.prod(lengths) > limits.WORKGROUP_INVOCATIONS:
        raise Invalid(f"a workgroup has from 1 to {limits.WORKGROUP_INVOCATIONS} invocations, not {x}x{y}x{z}")
    return x, y, z


def subgroup_size(t: Translator) -> int | None:
    """The one that the entry point requires, if any."""
    mode = t.modes.get("SubgroupSize")
    size = mode.operands[2] if mode else t.provenance.subgroup_sizes.get(t.entry.name)
    if size not in (None, 4, 8, 16, 32, 64):
        raise Unsupported(f"subgroups of {size}")
    return size


def _sees_workgroups(t: Translator) -> bool:
    """If so, its compiler may have folded the size into any constant."""
    used = [each for each in t.sections.declarations if each.result in t.survey.uses]
    has_shared = any(
        each.name == "Variable" and name_of("StorageClass", each.operands[0]) == "Workgroup" for each in used
    )
    return has_shared or any(built_in(t.sections, each.result) not in (None, "GlobalInvocationId") for each in used)


def _launch(id: Id) -> Reader:
    return lambda t: builtins.launch_id(id).parts


def _has_square_quads(t: Translator) -> bool:
    return "DerivativeGroupQuadsKHR" in t.modes


def _local_id(t: Translator) -> Sequence[Expr]:
    """For derivatives over 2x2 quads, each quad takes four consecutive lanes, as it does on GPUs."""
    if not _has_square_quads(t):
        return builtins.launch_id(Id.LOCAL_ID).parts
    apply, two = t.builder.apply, Const(U32, 2)
    (index,), (width, height, _) = builtins.launch_id(Id.LOCAL_INDEX).parts, builtins.launch_id(Id.LOCAL_SIZE).parts
    band, within = (t.builder.share(apply(op, index, apply(Op.MUL, width, two))) for op in (Op.DIV, Op.REM))
    x = apply(Op.ADD, apply(Op.MUL, apply(Op.DIV, within, Const(U32, 4)), two), apply(Op.REM, within, two))
    row = t.builder.share(apply(Op.ADD, apply(Op.MUL, band, two), apply(Op.REM, apply(Op.DIV, within, two), two)))
    return x, apply(Op.REM, row, height), apply(Op.DIV, row, height)


def _local_index(t: Translator) -> Sequence[Expr]:
    if not _has_square_quads(t):
        return builtins.launch_id(Id.LOCAL_INDEX).parts
    width, height, _ = builtins.launch_id(Id.LOCAL_SIZE).parts
    return [operators.dot(t.builder, _local_id(t), (Const(U32, 1), width, t.builder.apply(Op.MUL, width, height)))]


def _global_id(t: Translator) -> Sequence[Expr]:
    id: Value = builtins.global_id(t.builder)
    if _has_square_quads(t):
        corner = operators.binary(t.builder, "-", id, builtins.launch_id(Id.LOCAL_ID))
        id = operators.binary(t.builder, "+", corner, vector_value(_local_id(t)))
    return id.parts


def _mask(relation: str) -> Reader:
    return lambda t: builtins.call(t.builder, f"_subgroup{relation}Mask").parts


ANY_STAGE: Mapping[str, Reader] = {
    "SubgroupSize": _launch(Id.SUBGROUP_SIZE),
    "SubgroupLocalInvocationId": _launch(Id.SUBGROUP_LANE),
    **{f"Subgroup{relation}Mask": _mask(relation) for relation in ("Eq", "Ge", "Gt", "Le", "Lt")},
}
COMPUTE: Mapping[str, Reader] = {
    **ANY_STAGE,
    "GlobalInvocationId": _global_id,
    "LocalInvocationId": _local_id,
    "LocalInvocationIndex": _local_index,
    "WorkgroupId": _launch(Id.GROUP_ID),
    "NumWorkgroups": _launch(Id.GROUP_COUNT),
    "WorkgroupSize": _launch(Id.LOCAL_SIZE),
    "SubgroupId": _launch(Id.SUBGROUP_ID),
    "NumSubgroups": lambda t: [builtins.subgroup_count(t.builder)],
    "DeviceIndex": lambda t: [Const(U32, 0)],
}
