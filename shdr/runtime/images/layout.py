"""Reads an array's dtype and shape as the format and sizes of what a port declares, or says why it cannot."""

from __future__ import annotations

import functools
import math
from typing import NamedTuple

import numpy as np

from shdr.ir.images import FORMATS, ChannelType, Format
from shdr.ir.program import ImageType, Port, Size
from shdr.ir.types import BOOL
from shdr.library.images.kinds import TEXTURE_SCALARS
from shdr.library.images.texels import STORAGES
from shdr.support.errors import BindingError

MOST_TEXELS = (1 << 31) - 1

_AXES = {
    "Buffer": ("length",),
    "1D": ("width",),
    "2D": ("height", "width"),
    "Rect": ("height", "width"),
    "3D": ("depth", "height", "width"),
    "Cube": ("height", "width"),
}
_PACKED = (ChannelType.RGB10_A2, ChannelType.R11F_G11F_B10F)
_ASKED_FOR = (*_PACKED, ChannelType.SRGB8)  # no dtype implies these


class TexelLayout(NamedTuple):
    format: Format
    size: Size
    axes: range  # those of the array that are neither layers, faces nor channels


def mismatch(port: Port, wanted: str, given: str) -> BindingError:
    declared = f" ({port.declaration})" if port.declaration else ""
    return BindingError(f"'{port.name}'{declared} takes {wanted}, but was given {given}")


def storage_dtype(storage: ChannelType) -> np.dtype:
    if storage is ChannelType.SRGB8:
        return np.dtype("uint8")
    return np.dtype("uint32" if storage in _PACKED else storage.name.lower())


def stored_channels(format: Format) -> int:
    """The length of an array's last axis."""
    return 1 if format.storage in _PACKED else format.channels


@functools.lru_cache(512)
def layout(port: Port, dtype: np.dtype, shape: tuple[int, ...]) -> TexelLayout:
    image = port.image
    assert image
    given = f"a {dtype} array of shape {shape}"
    declared = FORMATS[image.format] if image.format else None
    scalars = TEXTURE_SCALARS if image.scalar is BOOL else (image.scalar,)  # an OpenCL image has no type of its own
    possible = [storage for scalar in scalars for storage in STORAGES[scalar] if storage not in _ASKED_FOR]
    storages = [declared.storage] if declared else possible
    by_dtype = {storage_dtype(storage): storage for storage in storages}
    if dtype not in by_dtype:
        *others, last = map(str, by_dtype)
        raise mismatch(port, f"an array of {', '.join(others)}{' or ' * bool(others)}{last}", given)

    axes = _axis_names(image, shape)
    lengths, rest = shape[: len(axes)], shape[len(axes) :]
    channels = math.prod(rest)
    if len(lengths) < len(axes) or len(rest) > 1 or not _fits(image, lengths, channels, declared):
        raise mismatch(port, f"the shape {_shape_text(axes, declared)}", given)
    if max(math.prod(lengths), *lengths) > MOST_TEXELS:
        raise mismatch(port, f"at most {MOST_TEXELS:,} texels", given)

    width, height, *deeper = (*lengths[::-1], 1, 1)
    spatial = range(len(axes) - len(_AXES[image.dimension]), len(axes))
    return TexelLayout(declared or Format(by_dtype[dtype], channels), (width, height, math.prod(deeper)), spatial)


def _axis_names(image: ImageType, shape: tuple[int, ...]) -> tuple[str, ...]:
    if image.dimension != "Cube":
        return ("layers",) * image.arrayed + _AXES[image.dimension]
    if not image.arrayed:
        return "6", "size", "size"
    faces_apart = len(shape) > 4 or (len(shape) == 4 and shape[1] == 6 and shape[2] == shape[3])
    return ("layers", "6", "size", "size") if faces_apart else ("6 * layers", "size", "size")


def _fits(image: ImageType, lengths: tuple[int, ...], channels: int, declared: Format | None) -> bool:
    if image.dimension == "Cube":
        faces = lengths[-3] % 6 == 0 if image.arrayed and len(lengths) == 3 else lengths[-3] == 6
        if not faces or lengths[-1] != lengths[-2]:
            return False
    return channels == stored_channels(declared) if declared else 1 <= channels <= (1 if image.scalar.bits > 32 else 4)


def _shape_text(axes: tuple[str, ...], declared: Format | None) -> str:
    if not declared:
        return f"({', '.join(axes)}[, channels]), with one to four channels"
    channels = stored_channels(declared)
    return f"({', '.join(axes)}{f', {channels}' * (channels > 1)})"
