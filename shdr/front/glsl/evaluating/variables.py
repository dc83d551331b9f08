"""The `gl_` constants, and the `gl_` variables that describe the launch."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from shdr.ir.builder import Builder
from shdr.ir.nodes import Const, Expr
from shdr.ir.ops import Id
from shdr.ir.program import Stage
from shdr.ir.types import F32, I32, U32, U64
from shdr.lower import builtins
from shdr.lower.operators import reinterpret
from shdr.lower.types import FLOAT, UINT, Member, StructType, Type, numeric
from shdr.lower.values import Access, Computed, Operand, Value
from shdr.support import limits
from shdr.support.span import SourceFile, Span

SCOPES = {"Device": 1, "Workgroup": 2, "Subgroup": 3, "Invocation": 4, "QueueFamily": 5}
SATURATING = 0x10  # a flag of coopMatMulAdd
_SEMANTICS = {
    "SemanticsRelaxed": 0,
    "SemanticsAcquire": 0x2,
    "SemanticsRelease": 0x4,
    "SemanticsAcquireRelease": 0x8,
    "SemanticsMakeAvailable": 0x2000,
    "SemanticsMakeVisible": 0x4000,
    "SemanticsVolatile": 0x8000,
    "StorageSemanticsNone": 0,
    "StorageSemanticsBuffer": 0x40,
    "StorageSemanticsShared": 0x100,
    "StorageSemanticsImage": 0x800,
    "StorageSemanticsOutput": 0x1000,
}

# shdr has no such limits. Shaders size arrays by them, so these are the figures of a modest GPU.
_STAGES = ("Vertex", "TessControl", "TessEvaluation", "Geometry", "Fragment", "Compute", "Combined")
_MAXIMA = {
    4: "TransformFeedbackBuffers Samples ImageSamples",
    8: "DrawBuffers ClipDistances CullDistances CombinedClipAndCullDistances ClipPlanes Lights TextureCoords "
    "TextureUnits AtomicCounterBindings " + " ".join(f"{stage}AtomicCounterBuffers" for stage in _STAGES),
    16: "VertexAttribs Viewports",
    32: "TextureImageUnits ImageUnits VaryingVectors VertexOutputVectors FragmentInputVectors PatchVertices "
    "CombinedImageUnitsAndFragmentOutputs CombinedShaderOutputResources "
    + " ".join(f"{stage}{what}" for stage in _STAGES for what in ("TextureImageUnits", "ImageUniforms")),
    64: "TessGenLevel TransformFeedbackInterleavedComponents",
    128: "VaryingFloats VaryingComponents GeometryVaryingComponents TessPatchComponents "
    + " ".join(f"{stage}{way}Components" for stage in _STAGES[:5] for way in ("Input", "Output")),
    256: "GeometryOutputVertices",
    1024: "VertexUniformVectors FragmentUniformVectors " + " ".join(f"{stage}AtomicCounters" for stage in _STAGES),
    4096: "AtomicCounterBufferSize GeometryTotalOutputComponents TessControlTotalOutputComponents "
    + " ".join(f"{stage}UniformComponents" for stage in _STAGES[:6]),
}
_CONSTANTS: dict[str, tuple[int, ...]] = {
    **{f"gl_Max{name}": (value,) for value, names in _MAXIMA.items() for name in names.split()},
    **{f"gl_Scope{name}": (value,) for name, value in SCOPES.items()},
    **{f"gl_{name}": (value,) for name, value in _SEMANTICS.items()},
    **{f"gl_MatrixUse{name}": (use,) for use, name in enumerate(("A", "B", "Accumulator"))},
    "gl_CooperativeMatrixLayoutRowMajor": (0,),
    "gl_CooperativeMatrixLayoutColumnMajor": (1,),
    "gl_MatrixOperandsSaturatingAccumulation": (SATURATING,),
    "gl_DeviceIndex": (0,),
    "gl_MaxDualSourceDrawBuffersEXT": (1,),
    "gl_MinProgramTexelOffset": (-32,),
    "gl_MaxProgramTexelOffset": (31,),
    "gl_MaxComputeWorkGroupCount": (0xFFFF,) * 3,
    "gl_MaxComputeWorkGroupSize": (limits.WORKGROUP_INVOCATIONS,) * 3,
}

Reader = Callable[[Builder], Sequence[Expr]]


def _id(id: Id) -> Reader:
    return lambda builder: builtins.launch_id(id).parts


def _mask(relation: str) -> Reader:
    return lambda builder: builtins.call(builder, f"_subgroup{relation}Mask").parts


def _wide_mask(relation: str) -> Reader:
    return lambda builder: reinterpret(builder, _mask(relation)(builder)[:2], U64)


_RELATIONS = ("Eq", "Ge", "Gt", "Le", "Lt")
_UVEC3 = numeric(U32, 3)
_BUILT_IN = Span(SourceFile("<built-in>", ""), 1, 1)
_DEPTH_RANGE = StructType(
    "gl_DepthRangeParameters", tuple(Member(name, FLOAT, _BUILT_IN) for name in ("near", "far", "diff"))
)
_EVERYWHERE: dict[str, tuple[Type, Reader]] = {
    **dict.fromkeys(("gl_SubgroupSize", "gl_SubGroupSizeARB"), (UINT, _id(Id.SUBGROUP_SIZE))),
    **dict.fromkeys(("gl_SubgroupInvocationID", "gl_SubGroupInvocationARB"), (UINT, _id(Id.SUBGROUP_LANE))),
    **{f"gl_Subgroup{relation}Mask": (numeric(U32, 4), _mask(relation)) for relation in _RELATIONS},
    **{f"gl_SubGroup{relation}MaskARB": (numeric(U64), _wide_mask(relation)) for relation in _RELATIONS},
}
_EVERYWHERE["gl_DepthRange"] = _DEPTH_RANGE, lambda builder: [Const(F32, value) for value in (0.0, 1.0, 1.0)]
_COMPUTE: dict[str, tuple[Type, Reader]] = {
    "gl_GlobalInvocationID": (_UVEC3, lambda builder: builtins.global_id(builder).parts),
    "gl_LocalInvocationID": (_UVEC3, _id(Id.LOCAL_ID)),
    "gl_WorkGroupID": (_UVEC3, _id(Id.GROUP_ID)),
    "gl_NumWorkGroups": (_UVEC3, _id(Id.GROUP_COUNT)),
    "gl_LocalGroupSizeARB": (_UVEC3, _id(Id.LOCAL_SIZE)),
    "gl_LocalInvocationIndex": (UINT, _id(Id.LOCAL_INDEX)),
    "gl_SubgroupID": (UINT, _id(Id.SUBGROUP_ID)),
    "gl_NumSubgroups": (UINT, lambda builder: [builtins.subgroup_count(builder)]),
}


def find(name: str, kind: Stage) -> Operand | None:
    if values := _CONSTANTS.get(name):
        parts = tuple(Const(I32, value) for value in values)
        return Value(numeric(I32, len(parts)), parts, Access(name, "is a built-in constant"))
    found = _EVERYWHERE.get(name) or (_COMPUTE.get(name) if kind == "compute" else None)
    return found and Computed(*found, Access(name, "is a built-in input"))


def names(kind: Stage) -> list[str]:
    own = [*_COMPUTE, "gl_WorkGroupSize"] if kind == "compute" else ["gl_FragCoord", "gl_FragColor", "gl_FragDepth"]
    return [*own, *_EVERYWHERE, *_CONSTANTS]
