"""The profiles that a shader can be exported to, and how each comes by a feature."""

from __future__ import annotations

import re
from typing import Literal, NamedTuple

from shdr.ir.program import Port, Size
from shdr.ir.types import F16, F64, I8, I16, I64, U8, U16, U64, Scalar
from shdr.library import Needs


class Profile(NamedTuple):
    title: str
    api: Literal["gl", "es", "vulkan"]
    version: int

    @property
    def directive(self) -> str:
        return f"#version {self.version}" + " es" * (self.api == "es")

    def includes(self, needs: Needs) -> bool:
        least = needs.es if self.api == "es" else needs.desktop
        return least is not None and least <= self.version

    def extension_for(self, needs: Needs) -> str | None:
        """The first of the extensions that this API has."""
        return next((name for name in needs.extensions if _EXTENSIONS[self.api].fullmatch(name)), None)


TARGETS = {
    "glsl-430": Profile("GLSL 4.30", "gl", 430),
    "glsl-es-310": Profile("GLSL ES 3.10", "es", 310),
    "glsl-vulkan": Profile("Vulkan GLSL", "vulkan", 450),
}


class LaunchFacts(NamedTuple):
    """What the GPU engine knows beyond the source."""

    version: int  # the newest that the driver takes
    local_size: Size
    in_parts: bool  # the ids start from uniforms, and invocations past the end do nothing
    formats: tuple[tuple[Port, str], ...]  # of the images that declare none


_EXTENSIONS = {
    "gl": re.compile(
        r"GL_(ARB_.*|NV_.*|INTEL_shader_atomic.*|AMD_shader_trinary_minmax|KHR_shader_subgroup_.*"
        r"|EXT_(shader_integer_mix|texture_shadow_lod|shader_image_load_formatted|demote_to_helper_invocation))"
    ),
    "es": re.compile(
        r"GL_(OES_.*|KHR_shader_subgroup_.*|EXT_(gpu_shader5|shader_io_blocks|texture_(shadow|query)_lod"
        r"|shader_group_vote|demote_to_helper_invocation|blend_func_extended))"
    ),
    "vulkan": re.compile(
        r"GL_(KHR_.*|ARB_shader_(clock|ballot|group_vote)|AMD_shader_trinary_minmax"
        r"|EXT_(?!gpu_shader|shader_group_vote).*)"
    ),
}


def extension(*names: str) -> Needs:
    return Needs(None, None, names)


_EXPLICIT = "GL_EXT_shader_explicit_arithmetic_types_"
SCALARS: dict[Scalar, Needs] = {
    F64: Needs(400, None),
    F16: extension(_EXPLICIT + "float16"),
    **dict.fromkeys((I8, U8), extension(_EXPLICIT + "int8")),
    **dict.fromkeys((I16, U16), extension(_EXPLICIT + "int16")),
    **dict.fromkeys((I64, U64), extension(_EXPLICIT + "int64", "GL_ARB_gpu_shader_int64")),
}

ES_FORMATS = re.compile(r"r32(f|i|ui)|rgba(8(_snorm)?|(16|32)f|(8|16|32)u?i)")

# Types, variables, qualifiers and the functions that the library's tables do not hold. The first match decides.
_WORDS = {
    r"gl_(NumSubgroups|Subgroup(ID|Size|InvocationID))": extension("GL_KHR_shader_subgroup_basic"),
    r"gl_Subgroup..Mask": extension("GL_KHR_shader_subgroup_ballot"),
    r"gl_SubGroup.*ARB": extension("GL_ARB_shader_ballot"),
    r"subgroup.*Barrier.*": extension("GL_KHR_shader_subgroup_basic"),
    r"gl_(Scope|Semantics|StorageSemantics).*|controlBarrier|atomic(Load|Store)": extension(
        "GL_KHR_memory_scope_semantics"
    ),
    r"gl_Sample.*|gl_NumSamples": Needs(400, 320, ("GL_OES_sample_variables",)),
    r"gl_(PrimitiveID|Layer)": Needs(430, 320, ("GL_OES_geometry_shader",)),
    r"gl_(ViewportIndex|ClipDistance)|noperspective": Needs(430, None),
    r"gl_CullDistance": Needs(450, None),
    r"gl_ViewIndex": extension("GL_EXT_multiview"),
    r"gl_DeviceIndex": extension("GL_EXT_device_group"),
    r"gl_HelperInvocation": Needs(450, 310),
    r"sample": Needs(400, 320, ("GL_OES_shader_multisample_interpolation",)),
    r"precise": Needs(400, 320, ("GL_EXT_gpu_shader5",)),
    r"demote|helperInvocationEXT": extension("GL_EXT_demote_to_helper_invocation"),
    r"nonuniformEXT": extension("GL_EXT_nonuniform_qualifier"),
    r"debugPrintfEXT": extension("GL_EXT_debug_printf"),
    r"clock(2x32)?ARB": extension("GL_ARB_shader_clock"),
    r"clockRealtime(2x32)?EXT": extension("GL_EXT_shader_realtime_clock"),
    r"atomicCounter\w+ARB": extension("GL_ARB_shader_atomic_counter_ops"),
    r"atomicCounter(?!Increment|Decrement)\w+": Needs(460, None),
    r"imageAtomic.*": Needs(420, 320, ("GL_OES_shader_image_atomic",)),
    r"[iu]64(image|sampler|texture).*": extension("GL_EXT_shader_image_int64"),
    r"[iu]?(image|sampler|texture)(1D|2DRect).*|[iu]?image2DMS.*": Needs(420, None),
    r"[iu]?(image|sampler|texture)Buffer": Needs(420, 320, ("GL_OES_texture_buffer",)),
    r"[iu]?(image|sampler|texture)CubeArray.*": Needs(420, 320, ("GL_OES_texture_cube_map_array",)),
    r"samplerExternalOES": extension("GL_OES_EGL_image_external_essl3"),
}
_WORD_PATTERNS = [(re.compile(pattern), needs) for pattern, needs in _WORDS.items()]


def needs_of_word(word: str) -> Needs | None:
    return next((needs for pattern, needs in _WORD_PATTERNS if pattern.fullmatch(word)), None)


def needs_of_atomic(name: str, scalar: Scalar) -> Needs | None:
    if scalar.is_float and name.endswith(("Min", "Max", "CompSwap")):
        return extension("GL_EXT_shader_atomic_float2", "GL_INTEL_shader_atomic_float_minmax")
    if scalar.is_float and name == "imageAtomicExchange":
        return Needs(450, 310)
    if scalar.is_float:
        return extension("GL_EXT_shader_atomic_float", "GL_NV_shader_atomic_float")
    return extension("GL_EXT_shader_atomic_int64", "GL_NV_shader_atomic_int64") if scalar.bits == 64 else None
