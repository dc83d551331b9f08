"""Picture files. Here an array's first row is the top one.

Pillow reads and writes the everyday formats. What it cannot hold goes through OpenImageIO, which is in an extra.
"""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import BinaryIO

import numpy as np

from shdr.tools.data import DataError, Notify, ignore
from shdr.tools.data.pictures import ktx2, openimageio, pillow
from shdr.tools.data.pictures.pixels import FileSampling, rescaled

HIGH_RANGE = (".exr", ".hdr")
TEXTURES = (".dds", ".ktx2")  # only read
SUFFIXES = (*pillow.FORMATS, *HIGH_RANGE, *TEXTURES)
ANIMATED = (".png", ".gif", ".webp", ".tif", ".tiff")

_BYTE, _WORD, _HALF, _FLOAT = map(np.dtype, ("uint8", "uint16", "float16", "float32"))
# The dtypes that each format can hold, where that is more than bytes. The first is the usual one.
_DEPTHS = {
    **dict.fromkeys((".png", ".ppm", ".pgm", ".pnm"), (_BYTE, _WORD)),
    **dict.fromkeys((".tif", ".tiff"), (_BYTE, _WORD, _HALF, _FLOAT, *map(np.dtype, "bhiId"))),
    ".exr": (_FLOAT, _HALF, np.dtype("uint32")),
    ".hdr": (_FLOAT,),
}


def read_picture(path: Path, notify: Notify, numbers: bool = False, level: int = 0) -> np.ndarray:
    """The picture upright, as `([layers,] height, width, channels)`: grey, grey and alpha, RGB or RGBA.

    Integers span their dtype, unless `numbers` asks for those of a file that has a narrower range.
    """
    suffix = path.suffix.lower()
    if suffix == ".ktx2":
        return ktx2.read(path, level)
    if suffix in (*HIGH_RANGE, *TEXTURES):
        return openimageio.read(path, notify, level)
    return pillow.read(path, notify, numbers)


def storage_of(path: Path) -> FileSampling:
    """What a texture file says of itself, beyond its first level's pixels."""
    suffix = path.suffix.lower()
    return (
        ktx2.storage(path) if suffix == ".ktx2" else openimageio.storage(path) if suffix == ".dds" else FileSampling()
    )


def write_pictures(
    stream: BinaryIO,
    suffix: str,
    frames: Sequence[np.ndarray],
    seconds_each: float = 0,
    depth: np.dtype | None = None,
    notify: Notify = ignore,
) -> None:
    """One picture, or an animation, with channels of the dtype `depth`. Whatever is lost on the way gets a note."""
    frames = [_with_channel_axis(frame) for frame in frames]
    if suffix not in HIGH_RANGE and (nans := sum(int(np.isnan(frame).any(axis=-1).sum()) for frame in frames)):
        notify(
            f"{nans:,} of its {len(frames) * frames[0][..., 0].size:,} pixels have a NaN; 'shdr check --nan' finds why"
        )
    depth = _depth(suffix, frames, depth, notify)
    frames = [rescaled(frame, depth) for frame in frames]
    if pillow.can_write(suffix, depth, frames[0].shape[-1]):
        pillow.write(stream, suffix, frames, seconds_each, notify)
    else:
        openimageio.write(stream, suffix, frames, notify)


def _with_channel_axis(array: np.ndarray) -> np.ndarray:
    """Two channels are red and green, but a file would take them for grey and alpha, so they get a blue of zero."""
    pixels = array[..., None] if array.ndim == 2 else array
    if pixels.ndim != 3 or pixels.shape[-1] > 4 or not pixels.size or pixels.dtype.names:
        raise DataError(f"a picture needs the shape (height, width[, 1 to 4 channels]), not {array.shape}")
    return np.dstack([pixels, np.zeros_like(pixels[..., :1])]) if pixels.shape[-1] == 2 else pixels


def _depth(suffix: str, frames: Sequence[np.ndarray], asked: np.dtype | None, notify: Notify) -> np.dtype:
    depths, own, channels = _DEPTHS.get(suffix, (_BYTE,)), frames[0].dtype, frames[0].shape[-1]
    if asked is None:
        if own == _WORD or (suffix in HIGH_RANGE and own in depths):
            asked = own
        else:
            return _FLOAT if own.kind == "f" and channels == 1 and _FLOAT in depths else depths[0]
    if asked not in depths:
        obstacle = f"a {suffix} file cannot hold {asked}"
    elif suffix in HIGH_RANGE or pillow.can_write(suffix, asked, channels):
        return asked
    elif len(frames) > 1 and _FLOAT not in depths:
        obstacle = f"an animation cannot hold {asked}"
    elif not openimageio.is_installed():
        obstacle = f"{asked} {openimageio.NEEDS_EXTRA}"
    else:
        return asked
    notify(f"saved as {depths[0]}, since {obstacle}")
    return depths[0]
