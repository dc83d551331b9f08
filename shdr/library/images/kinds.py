"""GLSL's image, sampler and texture types."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Literal, NamedTuple

from shdr.ir.program import ImageType
from shdr.ir.types import F32, I32, I64, U32, U64, Scalar
from shdr.library.table import EVERYWHERE, Needs, extension, type_name

PREFIXES = {F32: "", I32: "i", U32: "u", I64: "i64", U64: "u64"}
TEXTURE_SCALARS = (F32, I32, U32)
IMAGE_SCALARS = tuple(PREFIXES)

MODERN = Needs(130, 300, ("GL_EXT_gpu_shader4",))
IMAGES = Needs(420, 310, ("GL_ARB_shader_image_load_store", "GL_EXT_shader_image_load_store"))
VULKAN = Needs(140, 310)
SAMPLE_COUNT = Needs(450, None, ("GL_ARB_shader_texture_image_samples",))

_DESKTOP = Needs(110, None)
_ARRAYS = ("GL_EXT_texture_array", "GL_EXT_gpu_shader4")
_RECTANGLES = Needs(110, None)  # drivers offer these unasked
_BUFFERS = Needs(140, 320, ("GL_EXT_texture_buffer", "GL_OES_texture_buffer", "GL_EXT_gpu_shader4"))
_CUBE_ARRAYS = Needs(400, 320, tuple(f"GL_{vendor}_texture_cube_map_array" for vendor in ("ARB", "EXT", "OES")))
_MULTISAMPLE = ("GL_ARB_texture_multisample", "GL_OES_texture_storage_multisample_2d_array")
_EXTERNAL = extension("GL_OES_EGL_image_external", "GL_OES_EGL_image_external_essl3")


class Kind(NamedTuple):
    """What a type's name says after `sampler`, `texture` or `image`."""

    suffix: str
    dimension: Literal["1D", "2D", "3D", "Cube", "Rect", "Buffer"]
    axes: int  # of one layer or face
    needs: Needs

    @property
    def arrayed(self) -> bool:
        return "Array" in self.suffix

    @property
    def shadow(self) -> bool:
        return self.suffix.endswith("Shadow")

    @property
    def multisample(self) -> bool:
        """Such a texture has one sample here."""
        return "MS" in self.suffix

    @property
    def cube(self) -> bool:
        return self.dimension == "Cube"

    @property
    def filtered(self) -> bool:
        return self.dimension != "Buffer" and not self.multisample

    @property
    def has_levels(self) -> bool:
        return self.filtered and self.dimension != "Rect"

    @property
    def directions(self) -> int:
        """How many components place a point within a layer."""
        return 3 if self.cube else self.axes

    @property
    def indices(self) -> int:
        """How many integers name a texel."""
        return 3 if self.cube else self.axes + self.arrayed

    @property
    def size_type(self) -> str:
        return type_name(I32, self.axes + self.arrayed)

    def size(self, level: str) -> str:
        """GLSL for the size that shaders see, from a level's sizes."""
        return f"{level}.xyz / ivec3(1, 1, 6)" if self.cube and self.arrayed else f"{self.size_type}({level})"

    def words(self, family: str, scalars: tuple[Scalar, ...] = TEXTURE_SCALARS) -> list[dict[str, str]]:
        """For a row's `each`: the type of the resource, of its texels and of their channels."""
        only_float = self.shadow or self.suffix == "ExternalOES"
        return [
            {"RESOURCE": PREFIXES[scalar] + family + self.suffix, **texel_words(scalar)}
            for scalar in ((F32,) if only_float else scalars)
        ]


def texel_words(scalar: Scalar) -> dict[str, str]:
    return {"TEXEL": type_name(scalar, 4), "CHANNEL": type_name(scalar)}


PLAIN_KINDS = (
    Kind("2D", "2D", 2, EVERYWHERE),
    Kind("1D", "1D", 1, _DESKTOP),
    Kind("3D", "3D", 3, Needs(110, 300, ("GL_OES_texture_3D",))),
    Kind("Cube", "Cube", 2, EVERYWHERE),
    Kind("2DRect", "Rect", 2, _RECTANGLES),
    Kind("Buffer", "Buffer", 1, _BUFFERS),
    Kind("1DArray", "1D", 1, Needs(130, None, _ARRAYS)),
    Kind("2DArray", "2D", 2, Needs(130, 300, _ARRAYS)),
    Kind("CubeArray", "Cube", 2, _CUBE_ARRAYS),
    Kind("2DMS", "2D", 2, Needs(150, 310, _MULTISAMPLE)),
    Kind("2DMSArray", "2D", 2, Needs(150, 320, _MULTISAMPLE)),
)
SAMPLER_KINDS = (
    *PLAIN_KINDS,
    Kind("1DShadow", "1D", 1, _DESKTOP),
    Kind("2DShadow", "2D", 2, Needs(110, 300, ("GL_EXT_shadow_samplers",))),
    Kind("CubeShadow", "Cube", 2, MODERN),
    Kind("2DRectShadow", "Rect", 2, _RECTANGLES),
    Kind("1DArrayShadow", "1D", 1, Needs(130, None, _ARRAYS)),
    Kind("2DArrayShadow", "2D", 2, Needs(130, 300, _ARRAYS)),
    Kind("CubeArrayShadow", "Cube", 2, _CUBE_ARRAYS),
    Kind("ExternalOES", "2D", 2, _EXTERNAL),
)
KINDS = {kind.suffix: kind for kind in SAMPLER_KINDS}


class OpaqueType(NamedTuple):
    name: str
    image: ImageType
    needs: tuple[Needs, ...]  # all must be met


def opaque_types() -> Iterator[OpaqueType]:
    families = (
        ("sampler", SAMPLER_KINDS, TEXTURE_SCALARS, EVERYWHERE),
        ("texture", PLAIN_KINDS, TEXTURE_SCALARS, VULKAN),
        ("image", PLAIN_KINDS, IMAGE_SCALARS, IMAGES),
    )
    for family, kinds, scalars, needs in families:
        for kind in kinds:
            for scalar, words in zip(scalars, kind.words(family, scalars), strict=False):
                image = ImageType(kind.dimension, scalar, kind.arrayed, kind.shadow)
                yield OpaqueType(words["RESOURCE"], image, (needs, kind.needs, EVERYWHERE if scalar is F32 else MODERN))
    for name in "sampler", "samplerShadow":
        yield OpaqueType(name, ImageType("Sampler", F32), (VULKAN,))
    for scalar in TEXTURE_SCALARS:
        yield OpaqueType(f"{PREFIXES[scalar]}subpassInput", ImageType("2D", scalar), (VULKAN,))
