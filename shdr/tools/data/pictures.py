"""Picture files, through Pillow. Here an array's first row is the top one."""

from __future__ import annotations

import io
import struct
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

import numpy as np

from shdr.support import limits
from shdr.tools.data import DataError, Notify
from shdr.tools.data.conversion import convert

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
ANIMATED = ("PNG", "GIF", "WEBP", "TIFF")
TOO_LARGE = f"a picture may have {limits.PICTURE_PIXELS:,} pixels at most"

_SAVE_OPTIONS: dict[str, dict[str, Any]] = {"JPEG": {"quality": 95}, "WEBP": {"lossless": True}}
_LUMA = (0.299, 0.587, 0.114)


def read_picture(path: Path, notify: Notify) -> np.ndarray:
    """The picture upright, as `(height, width, channels)`: grey, grey and alpha, RGB or RGBA."""
    from PIL import Image

    try:
        with warnings.catch_warnings(action="ignore"), _opened(path) as picture:
            if picture.width * picture.height > limits.PICTURE_PIXELS:
                raise DataError(TOO_LARGE)
            if getattr(picture, "n_frames", 1) > 1:
                notify("read only the first of its frames")
            pixels = _deep_colour(path, picture, notify) if _is_deep_colour(picture) else _pixels(picture)
    except Image.DecompressionBombError:
        raise DataError(TOO_LARGE) from None
    except Image.UnidentifiedImageError:
        raise DataError(f"it is not a picture in one of the formats {', '.join(FORMATS)}") from None
    except (OSError, ValueError, SyntaxError, EOFError) as error:
        raise DataError(f"the picture is damaged: {error}") from None
    return pixels.astype(pixels.dtype.newbyteorder("=")).reshape(*pixels.shape[:2], -1)


def _opened(path: Path) -> Any:
    from PIL import Image

    return Image.open(path, formats=sorted(set(FORMATS.values())))


def _pixels(picture: Image) -> np.ndarray:
    from PIL import ImageOps

    upright = ImageOps.exif_transpose(picture) or picture
    if upright.mode.startswith(("I", "F")):
        is_16_bit = picture.format in ("PNG", "PPM") and upright.mode != "F"  # Pillow may widen it to 32
        return np.asarray(upright, np.uint16 if is_16_bit else None)
    grey = upright.mode in ("1", "L", "LA")
    return np.asarray(upright.convert(("L" if grey else "RGB") + ("A" if upright.has_transparency_data else "")))


def _is_deep_colour(picture: Any) -> bool:
    if picture.mode not in ("RGB", "RGBA") or picture.format in ("BMP", "TGA"):  # there, ";16" is a whole pixel
        return False
    if picture.format == "PPM":
        return any(isinstance(tile[3], tuple) and tile[3][-1] > 255 for tile in picture.tile)
    return any(";16" in str(tile[3]) for tile in picture.tile)


def _deep_colour(path: Path, picture: Any, notify: Notify) -> np.ndarray:
    """Pillow keeps only the high bytes of 16-bit colours. Told that a PNG is little-endian, it gives the low ones."""
    layout = picture.tile[0][3]
    if layout not in ("RGB;16B", "RGBA;16B") or picture.format != "PNG":
        notify("read only 8 of its 16 bits; a colour PNG or a .npy file keeps them all")
        return _pixels(picture)
    with _opened(path) as again:
        again.tile = [tile._replace(args=layout.replace(";16B", ";16L")) for tile in again.tile]
        return _pixels(picture).astype(np.uint16) << 8 | _pixels(again)


def with_channels(pixels: np.ndarray, count: int, notify: Notify) -> np.ndarray:
    """Grey, or the first `count` of red, green, blue and alpha. A picture without alpha is opaque."""
    colour = pixels[..., :3] if pixels.shape[-1] > 2 else pixels[..., :1].repeat(3, axis=-1)
    if count == 1 and (colour != colour[..., :1]).any():
        notify("turned its colours to grey, as the shader takes one channel")
        grey = (colour @ _LUMA)[..., None]
        return (grey if pixels.dtype.kind == "f" else grey.round()).astype(pixels.dtype)
    alpha = pixels[..., -1:] if pixels.shape[-1] in (2, 4) else np.full_like(pixels[..., :1], _white(pixels.dtype))
    return np.concatenate([colour, alpha], axis=-1)[..., :count]


def _white(dtype: np.dtype) -> int:
    return int(np.iinfo(dtype).max) if dtype.kind in "iu" and dtype.itemsize <= 2 else 1


def rescaled(pixels: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """The same brightness in another dtype, where floats run from 0 to 1 and small integers over their range."""
    if pixels.dtype == dtype:
        return pixels
    if pixels.dtype.kind in "iu" and pixels.itemsize > 2:  # wide integers are counts, not brightness
        return convert(pixels, dtype)
    scaled = pixels.astype(np.float64) * _white(dtype) / _white(pixels.dtype)
    return convert(scaled if dtype.kind == "f" else np.nan_to_num(scaled).clip(0, _white(dtype)).round(), dtype)


def write_pictures(stream: BinaryIO, suffix: str, frames: Sequence[np.ndarray], seconds_each: float = 0) -> None:
    """One picture, or an animation."""
    format = FORMATS[suffix]
    first, *rest = (_picture(frame, format) for frame in frames)
    animation = {"save_all": True, "append_images": rest, "duration": 1000 * seconds_each, "loop": 0} if rest else {}
    encoded = io.BytesIO()  # Pillow reads the pages of a TIFF back as it writes them
    try:
        first.save(encoded, format, **_SAVE_OPTIONS.get(format, {}), **animation)
    except (OSError, ValueError, struct.error) as error:
        raise DataError(f"{first.width}x{first.height} pixels cannot be saved as {format}: {error}") from None
    stream.write(encoded.getbuffer())


def _picture(array: np.ndarray, format: str) -> Image:
    from PIL import Image

    pixels = array[..., None] if array.ndim == 2 else array
    if pixels.ndim != 3 or pixels.shape[-1] > 4 or not pixels.size or pixels.dtype.names:
        raise DataError(f"a picture needs the shape (height, width[, 1 to 4 channels]), not {array.shape}")
    grey = pixels.shape[-1] == 1
    if grey and pixels.dtype.kind == "f" and format == "TIFF":
        return Image.fromarray(pixels[..., 0].astype(np.float32))
    if grey and pixels.dtype == np.uint16 and format in ("PNG", "TIFF", "PPM"):
        return Image.fromarray(pixels[..., 0])
    pixels = rescaled(pixels, np.dtype(np.uint8))
    if pixels.shape[-1] == 2:
        pixels = np.dstack([pixels, np.zeros_like(pixels[..., :1])])
    return Image.fromarray(pixels[..., 0] if grey else pixels[..., : 3 if format in ("JPEG", "PPM") else 4])
