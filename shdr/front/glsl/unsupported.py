"""The features that shdr lacks. A shader may mention them, as long as `main` never reaches them."""

from __future__ import annotations

from collections.abc import Collection

from shdr.front.text.tokens import Preprocessed
from shdr.front.text.versions import EXTENSIONS
from shdr.support.errors import CompileError
from shdr.support.span import Span

_RAYS, _MATRICES, _MESHES = "ray tracing", "vendors' own cooperative matrices and vectors", "mesh shading"
SPIRV = "SPIR-V intrinsics"

QUALIFIERS = {
    **dict.fromkeys(("rayPayloadEXT", "rayPayloadInEXT", "hitAttributeEXT"), _RAYS),
    **dict.fromkeys(("callableDataEXT", "callableDataInEXT"), _RAYS),
    **dict.fromkeys(("taskPayloadSharedEXT", "perprimitiveEXT"), _MESHES),
    "pervertexEXT": "barycentric inputs",
    **dict.fromkeys(("spirv_instruction", "spirv_storage_class", "spirv_by_reference", "spirv_literal"), SPIRV),
    **dict.fromkeys(("spirv_decorate", "spirv_decorate_id", "spirv_decorate_string"), SPIRV),
}
TYPES = {
    **dict.fromkeys(("accelerationStructureEXT", "accelerationStructureNV", "rayQueryEXT", "hitObjectNV"), _RAYS),
    **dict.fromkeys(("fcoopmatNV", "icoopmatNV", "ucoopmatNV", "coopvecNV"), _MATRICES),
    **dict.fromkeys(("tensorLayoutNV", "tensorViewNV"), _MATRICES),
    "tensorARM": "tensors",
    **dict.fromkeys(("floate4m3_t", "floate5m2_t"), "8-bit floats"),
}
_OLD_STATE = """ModelView Projection TextureMatrix TextureEnv NormalMatrix NormalScale ClipPlane Point Fog EyePlane
    ObjectPlane Light FrontLight BackLight FrontMaterial BackMaterial"""
_PREFIXES = {
    **dict.fromkeys(("rayQuery", "traceRay", "hitObject", "gl_Ray", "gl_Launch", "gl_Hit", "primitive_culling"), _RAYS),
    **dict.fromkeys(("coopMat", "coopVec", "gl_Cooperative"), _MATRICES),
    **dict.fromkeys(("createTensor", "setTensor", "sliceTensor", "gl_ComponentType"), _MATRICES),
    **dict.fromkeys(("sparseTex", "sparseImage"), "sparse textures"),
    **dict.fromkeys((f"gl_{name}" for name in _OLD_STATE.split()), "fixed-function state"),
    **dict.fromkeys(
        ("floate", "fe4m3vec", "fe5m2vec", "intBitsToFloate", "uintBitsToFloate", "saturatedConvert"), "8-bit floats"
    ),
    **dict.fromkeys(("floatmx", "floatue8m0", "fmxint8vec", "fue8m0vec"), "8-bit floats"),
    **dict.fromkeys(("descriptor_heap", "descriptor_stride", "heap_offset"), "descriptor heaps"),
    **dict.fromkeys(("controlBarrierArrive", "controlBarrierWait"), "split barriers"),
    **dict.fromkeys(("beginInvocationInterlock", "endInvocationInterlock"), "fragment interlocks"),
    "abortEXT": "GL_EXT_abort",
    **dict.fromkeys(("bindless_sampler", "bindless_image"), "bindless textures"),
    "gl_ViewID": "multiview",
    "spirv_": SPIRV,
}
_VENDORS = ("AMD", "NV", "QCOM", "ARM", "INTEL", "HUAWEI")


class Unsupported(CompileError):
    """Reported only if the code that raises it is reachable."""

    def __init__(self, span: Span, name: str, feature: str) -> None:
        super().__init__(span, f"'{name}' is not supported: shdr has no {feature}")


def extension_notes(source: Preprocessed) -> list[tuple[Span, str]]:
    """For a syntax error, which an extension that shdr does not know may explain."""
    unknown = (each for each in source.extensions.values() if each.name not in EXTENSIONS)
    enabled = (each for each in unknown if each.behaviour in ("require", "enable"))
    return [(each.span, f"{each.name} is not supported") for each in enabled]


def check_supported(name: str, span: Span, extensions: Collection[str] = ()) -> None:
    """For a name that is not declared. It may also end in the name of a vendor, whose extension the shader names."""
    feature = TYPES.get(name) or next((what for prefix, what in _PREFIXES.items() if name.startswith(prefix)), None)
    vendor = next((each for each in _VENDORS if name.endswith(each)), None)
    if not feature and (suspects := [each for each in extensions if each.startswith(f"GL_{vendor}_")]):
        feature = " or ".join(suspects)
    if name == "vector" and "GL_EXT_long_vector" in extensions:
        feature = "long vectors"
    if feature:
        raise Unsupported(span, name, feature)
