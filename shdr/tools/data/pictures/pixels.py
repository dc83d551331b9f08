"""Changing the channels and the dtype of pixels, and what all picture formats share."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from shdr.support import limits
from shdr.tools.data import DataError, Notify
from shdr.tools.data.conversion import convert

_LUMA = (0.299, 0.587, 0.114)


class FileSampling(NamedTuple):
    """How a texture file wants to be sampled."""

    levels: int = 1
    srgb: bool = False


def require_size(pixels: int) -> None:
    if pixels > limits.PICTURE_PIXELS:
        raise DataError(f"a picture may have {limits.PICTURE_PIXELS:,} pixels at most")


def with_channels(pixels: np.ndarray, count: int, notify: Notify) -> np.ndarray:
    """Grey, or the first `count` of red, green, blue and alpha. A picture without alpha is opaque."""
    colour = pixels[..., :3] if pixels.shape[-1] > 2 else pixels[..., :1].repeat(3, axis=-1)
    if count == 1 and (colour != colour[..., :1]).any():
        notify("turned its colours to grey, as the shader takes one channel")
        grey = (colour @ _LUMA)[..., None]
        return (grey if pixels.dtype.kind == "f" else grey.round()).astype(pixels.dtype)
    alpha = pixels[..., -1:] if pixels.shape[-1] in (2, 4) else np.full_like(pixels[..., :1], white(pixels.dtype))
    return np.concatenate([colour, alpha], axis=-1)[..., :count]


def white(dtype: np.dtype) -> int:
    """The value of full brightness."""
    return int(np.iinfo(dtype).max) if dtype.kind in "iu" and dtype.itemsize <= 2 else 1


def rescaled(pixels: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """The same brightness in another dtype, where floats run from 0 to 1 and small integers over their range."""
    if pixels.dtype == dtype:
        return pixels
    if pixels.dtype.kind in "iu" and pixels.itemsize > 2:  # wide integers are counts, not brightness
        return convert(pixels, dtype)
    scaled = pixels.astype(np.float64) * white(dtype) / white(pixels.dtype)
    return convert(scaled if dtype.kind == "f" else np.nan_to_num(scaled).clip(0, white(dtype)).round(), dtype)
