"""The everyday picture formats, through Pillow."""

from __future__ import annotations

import io
import re
import struct
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

import numpy as np

from shdr.support import limits
from shdr.tools.data import DataError, Notify
from shdr.tools.data.pictures import openimageio
from shdr.tools.data.pictures.pixels import require_size, white
from shdr.tools.data.pictures.png16 import read_png16

if TYPE_CHECKING:
    from PIL.Image import Image

FORMATS = {
    ".png": "PNG",
    ".jpg": "JPEG",
    ".jpeg": "JPEG",
    ".tif": "TIFF",
    ".tiff": "TIFF",
    ".gif": "GIF",
    ".webp": "WEBP",
    ".bmp": "BMP",
    ".tga": "TGA",
    **dict.fromkeys((".ppm", ".pgm", ".pnm"), "PPM"),
}

_SAVE_OPTIONS: dict[str, dict[str, Any]] = {
    "JPEG": {"quality": 95},
    "WEBP": {"lossless": True, "exact": True},  # `exact` keeps the colours of transparent pixels
    "GIF": {"disposal": 2},  # or the last frame would show through this one
}
_PNG_DEPTH = 24  # where the header has the bits of a channel
_NETPBM_WHITE = re.compile(rb"P[2356](?:(?:\s|#[^\n\r]*[\n\r])+(\d+)){3}")
_TIFF_STARTS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_TIFF_BITS, _TIFF_SAMPLE_FORMAT, _TIFF_SIGNED = 258, 339, 2


def read(path: Path, notify: Notify, numbers: bool) -> np.ndarray:
    from PIL import Image

    content = path.read_bytes()
    try:
        with warnings.catch_warnings(action="ignore"):
            picture = Image.open(io.BytesIO(content), formats=sorted(set(FORMATS.values())))
            require_size(picture.width * picture.height)
            if getattr(picture, "n_frames", 1) > 1:
                notify("read only the first of its frames")
            pixels = _read_opened(path, content, picture, notify, numbers)
    except Image.DecompressionBombError:
        require_size(limits.PICTURE_PIXELS + 1)
    except Image.UnidentifiedImageError:
        if content.startswith(_TIFF_STARTS):  # with colours in floats, say
            return openimageio.read(path, notify)
        raise DataError(f"it is not a picture in one of the formats {', '.join(FORMATS)}") from None
    except (OSError, ValueError, SyntaxError, EOFError) as error:
        raise DataError(f"the picture is damaged: {error}") from None
    return pixels.astype(pixels.dtype.newbyteorder("="))


def _read_opened(path: Path, content: bytes, picture: Any, notify: Notify, numbers: bool) -> np.ndarray:
    if picture.format == "PNG" and content[_PNG_DEPTH] == 16:
        return _keyed(read_png16(content, _pixels), picture.info.get("transparency"))
    if picture.format == "PNG" and picture.mode == "L":  # Pillow widens 2 and 4 bits, but not the transparent value
        key, scale = picture.info.pop("transparency", None), 255 // (2 ** content[_PNG_DEPTH] - 1)
        return _keyed(_pixels(picture), key if key is None else key * scale)
    if picture.format == "TIFF":
        return _tiff(path, picture, notify)
    if header := _NETPBM_WHITE.match(content):
        most = int(header[1])
        pixels = _deep(path, picture, notify) if most > 255 and picture.mode == "RGB" else _pixels(picture)
        pixels = pixels.astype(np.uint16) if pixels.itemsize > 2 else pixels
        if numbers and most < white(pixels.dtype):  # Pillow has stretched them
            return np.rint(pixels * (most / white(pixels.dtype))).astype(pixels.dtype)
        return pixels
    return _pixels(picture)


def _pixels(picture: Image) -> np.ndarray:
    from PIL import ImageOps

    upright = ImageOps.exif_transpose(picture) or picture
    if not upright.mode.startswith(("I", "F")):
        grey = upright.mode in ("1", "L", "LA")
        upright = upright.convert(("L" if grey else "RGB") + ("A" if upright.has_transparency_data else ""))
    return np.atleast_3d(np.asarray(upright))


def _keyed(pixels: np.ndarray, transparent: int | tuple[int, ...] | None) -> np.ndarray:
    """With an alpha channel, if the file says that one colour is transparent."""
    if transparent is None:
        return pixels
    opaque = (pixels != transparent).any(axis=-1, keepdims=True)
    return np.concatenate([pixels, (opaque * white(pixels.dtype)).astype(pixels.dtype)], axis=-1)


def _tiff(path: Path, picture: Any, notify: Notify) -> np.ndarray:
    """Signed samples come as int32, which marks them as counts rather than brightness."""
    bits = picture.tag_v2.get(_TIFF_BITS, (1,))[0]
    signed = picture.tag_v2.get(_TIFF_SAMPLE_FORMAT, (1,))[0] == _TIFF_SIGNED
    if bits > 8 and len(picture.getbands()) > 1:
        return _deep(path, picture, notify)
    if bits > 8 and (signed or bits > 16) and picture.tag_v2.prefix == b"MM" and picture.info["compression"] != "raw":
        return openimageio.read(path, notify)  # Pillow would swap their bytes twice
    pixels = _pixels(picture)
    if signed:
        return (pixels.view(np.int8) if bits == 8 else pixels).astype(np.int32)
    return pixels.view(np.uint32) if pixels.dtype == np.int32 else pixels


def _deep(path: Path, picture: Image, notify: Notify) -> np.ndarray:
    """Of colours in 16 bits, Pillow keeps the high bytes."""
    if openimageio.is_installed() and picture.mode != "CMYK":
        return openimageio.read(path, notify)
    notify(f"read only 8 of its 16 bits, since more {openimageio.NEEDS_EXTRA}")
    return _pixels(picture)


def can_write(suffix: str, depth: np.dtype, channels: int) -> bool:
    return suffix in FORMATS and (depth == np.uint8 or (channels == 1 and depth in (np.uint16, np.float32)))


def write(stream: BinaryIO, suffix: str, frames: Sequence[np.ndarray], seconds_each: float, notify: Notify) -> None:
    format = FORMATS[suffix]
    first, *rest = (_picture(frame, format) for frame in frames)
    animation = {"save_all": True, "append_images": rest, "duration": 1000 * seconds_each, "loop": 0} if rest else {}
    encoded = io.BytesIO()  # Pillow reads the pages of a TIFF back as it writes them
    try:
        first.save(encoded, format, **_SAVE_OPTIONS.get(format, {}), **animation)
    except (OSError, ValueError, struct.error) as error:
        raise DataError(f"{first.width}x{first.height} pixels cannot be saved as {format}: {error}") from None
    if format in ("GIF", "WEBP", "BMP", "PPM") and frames[0].shape[-1] > 1 and frames[0].dtype == np.uint8:
        _note_losses(encoded, frames[0], notify)
    stream.write(encoded.getbuffer())


def _picture(pixels: np.ndarray, format: str) -> Image:
    from PIL import Image

    if pixels.shape[-1] == 1:
        return Image.fromarray(pixels[..., 0])
    if format in ("JPEG", "PPM", "BMP") or (format == "GIF" and (pixels[..., 3:] == 255).all()):
        pixels = pixels[..., :3]  # without alpha, Pillow gives a GIF of few colours exactly those
    return Image.fromarray(pixels)


def _note_losses(encoded: io.BytesIO, wanted: np.ndarray, notify: Notify) -> None:
    from PIL import Image

    with warnings.catch_warnings(action="ignore"), Image.open(encoded) as saved:
        changed = np.asarray(saved.convert("RGBA"))[..., : wanted.shape[-1]] != wanted
    if lost := [what for what, part in (("colours", changed[..., :3]), ("alpha", changed[..., 3:])) if part.any()]:
        notify(f"this format changes the {' and '.join(lost)} of {changed.any(axis=-1).sum():,} pixels; PNG would not")
