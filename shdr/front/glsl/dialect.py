"""What a shader's `#version` and `#extension` lines decide.

shdr takes every feature in every version, since hosts often supply those lines. They settle only what would
otherwise be in doubt: which words are reserved, and which overloads of a built-in compete.
"""

from __future__ import annotations

import re
from dataclasses import dataclass

from shdr.front.text.tokens import Preprocessed
from shdr.ir.types import F16, F64, I8, I16, I64, U8, U16, U64, Scalar
from shdr.library import Needs
from shdr.support.lazy import cached_property

_NEVER_NAMES = """asm class union enum typedef template this goto inline noinline public static extern external
    interface long short half fixed unsigned input output hvec2 hvec3 hvec4 fvec2 fvec3 fvec4 sampler3DRect sizeof cast
    namespace using"""
ALWAYS_RESERVED = frozenset(_NEVER_NAMES.split())

# The desktop and ES versions from which words may not be used as names.
_RESERVED_SINCE = {
    Needs(110, 100): """void bool int float double vec2 vec3 vec4 ivec2 ivec3 ivec4 bvec2 bvec3 bvec4 dvec2 dvec3 dvec4
        mat2 mat3 mat4 attribute varying volatile sampler1D sampler2D sampler3D samplerCube sampler1DShadow
        sampler2DShadow sampler2DRect sampler2DRectShadow""",
    Needs(120, 100): "invariant lowp mediump highp precision",
    Needs(120, 300): "centroid mat2x2 mat2x3 mat2x4 mat3x2 mat3x3 mat3x4 mat4x2 mat4x3 mat4x4",
    Needs(130, 100): "flat superp",
    Needs(130, 300): "uint uvec2 uvec3 uvec4 smooth noperspective case common partition active filter",
    Needs(140, 300): "layout",
    Needs(400, 300): "patch sample subroutine",
    Needs(400, 320): "precise",
    Needs(420, 300): "coherent restrict readonly writeonly atomic_uint resource",
    Needs(430, 310): "buffer shared",
    Needs(None, None, ("GL_EXT_demote_to_helper_invocation",)): "demote",
}
SOMETIMES_RESERVED = {word: needs for needs, text in _RESERVED_SINCE.items() for word in text.split()}

_OPAQUE_NAME = re.compile(
    r"[iu]?(sampler|image)([123]D|Cube|2DRect|Buffer)(Array)?|sampler([12]D|Cube|2DRect)(Array)?Shadow"
)
_MULTISAMPLE_NAME = re.compile(r"[iu]?sampler2DMS(Array)?")

_EXPLICIT = "GL_EXT_shader_explicit_arithmetic_types"
_INT8 = Needs(None, None, (_EXPLICIT, f"{_EXPLICIT}_int8"))
_INT16 = Needs(None, None, (_EXPLICIT, f"{_EXPLICIT}_int16", "GL_AMD_gpu_shader_int16"))
_INT64 = Needs(None, None, (_EXPLICIT, f"{_EXPLICIT}_int64", "GL_ARB_gpu_shader_int64", "GL_AMD_gpu_shader_int64"))
_OPTIONAL_SCALARS = {
    **{I8: _INT8, U8: _INT8, I16: _INT16, U16: _INT16, I64: _INT64, U64: _INT64},
    F16: Needs(None, None, (_EXPLICIT, f"{_EXPLICIT}_float16", "GL_AMD_gpu_shader_half_float")),
    F64: Needs(400, None, (_EXPLICIT, f"{_EXPLICIT}_float64", "GL_ARB_gpu_shader_fp64")),
}


@dataclass
class Dialect:
    source: Preprocessed

    @property
    def is_es(self) -> bool:
        return self.source.profile == "es"

    def since(self, desktop: int | None, es: int | None) -> bool:
        """Whether the shader states a version, and it is this one or a later."""
        least = es if self.is_es else desktop
        return least is not None and self.source.version is not None and self.source.version >= least

    def has(self, needs: Needs) -> bool:
        """Whether the stated version or an enabled extension promises something."""
        everywhere = (needs.desktop, needs.es) == (110, 100)
        return everywhere or self.since(needs.desktop, needs.es) or any(map(self.source.enabled, needs.extensions))

    def reserves(self, word: str) -> bool:
        if _OPAQUE_NAME.fullmatch(word) and self.since(140, 300):
            return True
        if _MULTISAMPLE_NAME.fullmatch(word) and self.since(150, 300):
            return True
        return word in ALWAYS_RESERVED or (word in SOMETIMES_RESERVED and self.has(SOMETIMES_RESERVED[word]))

    @cached_property
    def absent_scalars(self) -> frozenset[Scalar]:
        """The types that the shader has not asked for."""
        return frozenset(scalar for scalar, needs in _OPTIONAL_SCALARS.items() if not self.has(needs))
