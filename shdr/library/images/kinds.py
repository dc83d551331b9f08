"""GLSL's image, sampler and texture types."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Literal, NamedTuple

from shdr.ir.program import ImageType
from shdr.ir.types import F32, I32, I64, U32, U64, Scalar
from shdr.library.table import Needs, type_name

PREFIXES = {F32: "", I32: "i", U32: "u", I64: "i64", U64: "u64"}
TEXTURE_SCALARS = (F32, I32, U32)
IMAGE_SCALARS = tuple(PREFIXES)

MODERN = Needs(130, 300, ("GL_EXT_gpu_shader4",))
IMAGES = Needs(420, 310, ("GL_ARB_shader_image_load_store", "GL_EXT_shader_image_load_store"))
VULKAN = Needs(140, 310)
SAMPLE_COUNT = Needs(450, None, ("GL_ARB_shader_texture_image_samples",))


class Kind(NamedTuple):
    """What a type's name says after `sampler`, `texture` or `image`."""

    suffix: str
    dimension: Literal["1D", "2D", "3D", "Cube", "Rect", "Buffer"]
    axes: int  # of one layer or face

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
    Kind("2D", "2D", 2),
    Kind("1D", "1D", 1),
    Kind("3D", "3D", 3),
    Kind("Cube", "Cube", 2),
    Kind("2DRect", "Rect", 2),
    Kind("Buffer", "Buffer", 1),
    Kind("1DArray", "1D", 1),
    Kind("2DArray", "2D", 2),
    Kind("CubeArray", "Cube", 2),
    Kind("2DMS", "2D", 2),
    Kind("2DMSArray", "2D", 2),
)
SAMPLER_KINDS = (
    *PLAIN_KINDS,
    Kind("1DShadow", "1D", 1),
    Kind("2DShadow", "2D", 2),
    Kind("CubeShadow", "Cube", 2),
    Kind("2DRectShadow", "Rect", 2),
    Kind("1DArrayShadow", "1D", 1),
    Kind("2DArrayShadow", "2D", 2),
    Kind("CubeArrayShadow", "Cube", 2),
    Kind("ExternalOES", "2D", 2),
)
KINDS = {kind.suffix: kind for kind in SAMPLER_KINDS}


def opaque_types() -> Iterator[tuple[str, ImageType]]:
    """Each type's name, and what it declares."""
    families = (
        ("sampler", SAMPLER_KINDS, TEXTURE_SCALARS),
        ("texture", PLAIN_KINDS, TEXTURE_SCALARS),
        ("image", PLAIN_KINDS, IMAGE_SCALARS),
    )
    for family, kinds, scalars in families:
        for kind in kinds:
            for scalar, words in zip(scalars, kind.words(family, scalars), strict=False):
                yield words["RESOURCE"], ImageType(kind.dimension, scalar, kind.arrayed, kind.shadow)
    for name in "sampler", "samplerShadow":
        yield name, ImageType("Sampler", F32)
    for scalar in TEXTURE_SCALARS:
        for suffix in "", "MS":
            yield f"{PREFIXES[scalar]}subpassInput{suffix}", ImageType("2D", scalar)
