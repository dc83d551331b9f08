"""Textures, their views, and samplers."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
import wgpu

from shdr.hosts.wgpu.common import Resource, extent_of, flags_of, origin_of, struct_of, validate
from shdr.hosts.wgpu.formats import format_of
from shdr.ir.program import ImageType, Size
from shdr.runtime.device.storage import Storage, box_span
from shdr.runtime.images import texture as sampling

_WRAPS = {"clamp-to-edge": "clamp", "repeat": "repeat", "mirror-repeat": "mirror"}
# For each dimension of a view: that of its texture, and its number of layers if that is fixed.
_VIEWS = {
    "1d": ("1d", 1),
    "2d": ("2d", 1),
    "2d-array": ("2d", None),
    "cube": ("2d", 6),
    "cube-array": ("2d", None),
    "3d": ("3d", 1),
}


def view_dimension(image: ImageType) -> str:
    return image.dimension.lower() + "-array" * image.arrayed


class Texture(Resource, wgpu.GPUTexture):
    """Each level is an array (layers or depth, height, width, channels)."""

    usages = wgpu.TextureUsage

    def __init__(
        self,
        device: Any,
        *,
        label: str = "",
        size: Any,
        mip_level_count: int = 1,
        sample_count: int = 1,
        dimension: str = "2d",
        format: str,
        usage: int | str,
        view_formats: Any = (),
        texture_binding_view_dimension: str | None = None,
    ) -> None:
        info = {"size": extent_of(size), "mip_level_count": mip_level_count or 1, "sample_count": sample_count or 1}
        info |= {"dimension": dimension or "2d", "format": format, "usage": flags_of(wgpu.TextureUsage, usage)}
        super().__init__(label, None, device, info | {"texture_binding_view_dimension": texture_binding_view_dimension})
        if self.sample_count != 1:
            raise NotImplementedError("multisampled textures are not supported by shdr")
        self.stored, self.view_formats = format_of(format), {format, *view_formats}
        validate(self.dimension in ("1d", "2d", "3d"), f"'{dimension}' is not the dimension of a texture")
        side, layers = (
            device.limits[f"max-texture-dimension-{self.dimension}"],
            device.limits["max-texture-array-layers"],
        )
        largest = {"1d": (side, 1, 1), "2d": (side, side, layers), "3d": (side, side, side)}[self.dimension]
        fits = all(0 < count <= most for count, most in zip(self.size, largest, strict=True))
        validate(fits, f"the size of a {self.dimension} texture lies between 1 and {largest}, but is {self.size}")
        most_levels = max(self.size[: 3 if self.dimension == "3d" else 2]).bit_length()
        validate(0 < self.mip_level_count <= most_levels, f"a texture of this size has 1 to {most_levels} mip levels")
        shapes = ((*self.size_at(level)[::-1], self.stored.channels) for level in range(self.mip_level_count))
        self.levels = [np.zeros(shape, self.stored.dtype) for shape in shapes]

    def size_at(self, level: int) -> Size:
        width, height, depth = (max(side >> level, 1) for side in self.size)
        return width, height, depth if self.dimension == "3d" else self.size[2]

    def create_view(self, **settings: Any) -> TextureView:
        return TextureView(self, **settings)


class TextureView(wgpu.GPUTextureView):
    def __init__(
        self,
        texture: Texture,
        *,
        label: str = "",
        format: str | None = None,
        dimension: str | None = None,
        usage: int | str = 0,
        aspect: str = "all",
        base_mip_level: int = 0,
        mip_level_count: int | None = None,
        base_array_layer: int = 0,
        array_layer_count: int | None = None,
        swizzle: str = "rgba",
    ) -> None:
        super().__init__(label, None, texture._device, texture, texture.size)
        validate(swizzle == "rgba", "a swizzle needs the feature texture-component-swizzle, which shdr lacks")
        validate(
            (format or texture.format) in texture.view_formats, f"'{format}' is not among the texture's view_formats"
        )
        self.stored = format_of(format or texture.format)
        layers = texture.size[2] if texture.dimension == "2d" else 1
        self.dimension = dimension or ("2d-array" if layers > 1 else texture.dimension)
        of_texture, fixed_count = _VIEWS.get(self.dimension, (None, None))
        validate(of_texture == texture.dimension, f"a {texture.dimension} texture has no {self.dimension} view")

        count = array_layer_count or fixed_count or layers - base_array_layer
        is_whole = count == (fixed_count or count) and not (self.dimension == "cube-array" and count % 6)
        validate(is_whole, f"a {self.dimension} view cannot have {count} layers")
        validate(0 <= base_array_layer < base_array_layer + count <= layers, f"the texture has {layers} layers")
        last = base_mip_level + mip_level_count if mip_level_count else texture.mip_level_count
        validate(
            0 <= base_mip_level < last <= texture.mip_level_count, f"the texture has {len(texture.levels)} mip levels"
        )
        self.levels = [self._shaped(level, base_array_layer, count) for level in texture.levels[base_mip_level:last]]

    def _shaped(self, level: np.ndarray, first: int, count: int) -> np.ndarray:
        """With the axes that shdr's binder expects."""
        if self.dimension == "3d":
            return level
        layers = level[first : first + count]
        if self.dimension == "cube-array":
            return layers.reshape(-1, 6, *layers.shape[1:])
        return {"1d": layers[0, 0], "2d": layers[0]}.get(self.dimension, layers)

    def sampled(self) -> sampling.Texture:
        first, *others = map(self.stored.unpacked, self.levels)
        return sampling.Texture(first, mipmaps=others or False, srgb=self.stored.is_srgb)


class Sampler(wgpu.GPUSampler):
    def __init__(
        self,
        device: Any,
        *,
        label: str = "",
        address_mode_u: str = "clamp-to-edge",
        address_mode_v: str = "clamp-to-edge",
        address_mode_w: str = "clamp-to-edge",
        mag_filter: str = "nearest",
        min_filter: str = "nearest",
        mipmap_filter: str = "nearest",
        lod_min_clamp: float = 0,
        lod_max_clamp: float = 32,
        compare: str | None = None,
        max_anisotropy: int = 1,  # a driver too may filter with less
    ) -> None:
        super().__init__(label, None, device)
        modes = address_mode_u, address_mode_v, address_mode_w
        validate(all(mode in _WRAPS for mode in modes), f"an address mode is one of {', '.join(_WRAPS)}")
        validate({mag_filter, min_filter, mipmap_filter} <= {"nearest", "linear"}, "a filter is nearest or linear")
        if compare not in (None, "less-equal"):
            raise NotImplementedError(f"the comparison '{compare}' is not supported by shdr, but 'less-equal' is")
        self._lowest, self._highest = lod_min_clamp, lod_max_clamp
        filters = {"mag_filter": mag_filter, "min_filter": min_filter, "mip_filter": mipmap_filter}
        self.settings = sampling.Texture(wrap=[_WRAPS[mode] for mode in modes], **filters)  # type: ignore[arg-type]

    def require_no_clamp(self, levels: int) -> None:
        if levels > 1 and (self._lowest > 0 or self._highest < levels - 1):
            raise NotImplementedError(
                "lod_min_clamp and lod_max_clamp are not supported by shdr: use a view of fewer levels"
            )


class Region(NamedTuple):
    """A box of a texture's texels, as one side of a copy."""

    texture: Texture
    texels: np.ndarray

    @staticmethod
    def of(given: Any, size: Any, usage: str) -> Region:
        place = struct_of(wgpu.TexelCopyTextureInfo, given)
        texture, origin, extent = place.texture, origin_of(place.origin), extent_of(size)
        if not isinstance(texture, Texture):
            raise ValueError("a copy takes a texture, not a view of one")
        texture.require_usage(usage)
        validate(0 <= place.mip_level < texture.mip_level_count, f"{texture} has no mip level {place.mip_level}")
        box = tuple(slice(start, start + count) for start, count in zip(origin, extent, strict=True))
        texels = texture.levels[place.mip_level][box[::-1]]
        validate(texels.shape[2::-1] == extent, f"a box of {extent} at {origin} does not lie within {texture}")
        return Region(texture, texels)

    def pitches(self, layout: Any) -> tuple[int, int]:
        depth, height, width, _ = self.texels.shape
        row_pitch, rows = layout.bytes_per_row or width * self.texture.stored.size, layout.rows_per_image or height
        validate(layout.bytes_per_row or max(height, depth) < 2, "a copy of several rows needs bytes_per_row")
        validate(
            row_pitch >= width * self.texture.stored.size and rows >= height, "the rows or images of a copy overlap"
        )
        return row_pitch, row_pitch * rows

    def laid_out(self, memory: Storage, layout: Any) -> np.ndarray:
        """The other side of a copy: texels of the same shape, in a buffer."""
        depth, height, width, channels = self.texels.shape
        size, pitches = (width * self.texture.stored.size, height, depth), self.pitches(layout)
        needed = layout.offset + box_span(size, *pitches)
        validate(
            layout.offset >= 0 and needed <= memory.data.size,
            f"the copy needs {needed:,} bytes of {memory.data.size:,}",
        )
        if not self.texels.size:
            return self.texels
        return (
            memory.box(layout.offset, size, *pitches)
            .data.view(self.texels.dtype)
            .reshape(depth, height, width, channels)
        )
