"""WGSL's textures, samplers and texel formats, as the library's types."""

from __future__ import annotations

from dataclasses import replace
from functools import cache
from typing import Literal, NamedTuple

from shdr.front.wgsl.types import SCALAR_NAMES, Handle
from shdr.ir.types import F32, I32, U32, Scalar
from shdr.lower import textures
from shdr.lower.types import Opaque


class Kind(NamedTuple):
    """What a texture type's name says."""

    dimension: Literal["1D", "2D", "3D", "Cube"]
    arrayed: bool
    depth: bool
    multisampled: bool
    storage: bool
    external: bool

    @property
    def axes(self) -> int:
        """Of one layer or face."""
        return 2 if self.dimension == "Cube" else int(self.dimension[0])

    @property
    def directions(self) -> int:
        """How many components place a point within a layer."""
        return 3 if self.dimension == "Cube" else self.axes

    @property
    def has_levels(self) -> bool:
        return not (self.multisampled or self.storage or self.external)


SAMPLED = tuple(f"texture_{each}" for each in ("1d", "2d", "2d_array", "3d", "cube", "cube_array", "multisampled_2d"))
STORAGE = tuple(f"texture_storage_{each}" for each in ("1d", "2d", "2d_array", "3d"))
_DEPTH = tuple(f"texture_depth_{each}" for each in ("2d", "2d_array", "cube", "cube_array", "multisampled_2d"))

_ENCODINGS = {"unorm": "", "snorm": "_snorm", "uint": "ui", "sint": "i", "float": "f"}
_ENCODINGS_BY_BITS = {8: ("unorm", "snorm", "uint", "sint"), 16: tuple(_ENCODINGS), 32: ("uint", "sint", "float")}

# Each with its name in `shdr.ir.images`.
FORMATS = {
    **{
        f"{channels}{bits}{encoding}": f"{channels}{bits}{_ENCODINGS[encoding]}"
        for channels in ("r", "rg", "rgba")
        for bits, encodings in _ENCODINGS_BY_BITS.items()
        for encoding in encodings
    },
    "bgra8unorm": "rgba8",  # with red and blue exchanged at each load and store
    "rgb10a2unorm": "rgb10_a2",
    "rgb10a2uint": "rgb10_a2ui",
    "rg11b10ufloat": "r11f_g11f_b10f",
}


@cache
def kind_of(generator: str) -> Kind:
    words = generator.split("_")
    dimension: Literal["1D", "2D", "3D", "Cube"]
    dimension = "1D" if "1d" in words else "3D" if "3d" in words else "Cube" if "cube" in words else "2D"
    return Kind(dimension, *(word in words for word in ("array", "depth", "multisampled", "storage", "external")))


def _handle(own: Opaque, generator: str, *arguments: str) -> Handle:
    return Handle(own.name, own.scalars, own.image, own.is_storage_image, generator, arguments)


def _texture(generator: str, scalar: Scalar, *arguments: str) -> Handle:
    kind = kind_of(generator)
    family: Literal["image", "texture"] = "image" if kind.storage else "texture"
    own = textures.image_type(family, kind.dimension, scalar, arrayed=kind.arrayed, multisampled=kind.multisampled)
    assert own
    return _handle(own, generator, *arguments)


def sampled(generator: str, scalar: Scalar) -> Handle:
    return _texture(generator, scalar, SCALAR_NAMES[scalar])


def storage(generator: str, format: str, access: str) -> Handle:
    scalar = U32 if format.endswith("uint") else I32 if format.endswith("sint") else F32
    type = _texture(generator, scalar, format, access)
    assert type.image
    return replace(type, image=replace(type.image, format=FORMATS[format]))


SAMPLER, COMPARISON_SAMPLER = _handle(textures.SAMPLER, "sampler"), _handle(textures.SAMPLER, "sampler_comparison")
PLAIN = {
    **{name: _texture(name, F32) for name in (*_DEPTH, "texture_external")},
    **{each.generator: each for each in (SAMPLER, COMPARISON_SAMPLER)},
}
