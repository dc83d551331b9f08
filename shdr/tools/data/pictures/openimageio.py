"""OpenEXR, Radiance and DDS files, and colours of more than 8 bits, through OpenImageIO."""

from __future__ import annotations

import importlib.util
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from shdr.tools.data import DataError, Notify
from shdr.tools.data.pictures.pixels import FileSampling, require_size

NEEDS_EXTRA = "needs the extra: pip install 'shdr[pictures]'"

_TYPE_NAMES = {"float16": "half", "float32": "float", "float64": "double", "int32": "int", "uint32": "uint"}
_CUBE_FACES = 6
_DXGI_FORMAT = slice(128, 132)  # in a DDS file with a DX10 header
_DXGI_SRGB = (29, 72, 75, 78, 91, 93, 99)


def is_installed() -> bool:
    return importlib.util.find_spec("OpenImageIO") is not None


def _library() -> Any:
    if not is_installed():
        raise DataError(f"this kind of picture {NEEDS_EXTRA}")
    import OpenImageIO

    return OpenImageIO


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    oiio = _library()
    settings = oiio.ImageSpec()
    settings["oiio:UnassociatedAlpha"] = 1  # a shader gets the colours that are stored, not multiplied by alpha
    if (file := oiio.ImageInput.open(str(path), settings)) is None:
        raise DataError(f"the picture is damaged or of an unknown kind: {oiio.geterror()}")
    try:
        yield file
    finally:
        file.close()


def read(path: Path, notify: Notify, level: int = 0) -> np.ndarray:
    with _opened(path) as file:
        spec = file.spec(0, level)
        require_size(spec.image_pixels())
        channels = min(spec.nchannels, 4)
        if spec.nchannels > channels:
            notify(f"read only the channels {', '.join(spec.channelnames[:channels])}")
        if (pixels := file.read_image(0, level, 0, channels, spec.format)) is None:
            raise DataError(f"the picture is damaged: {file.geterror()}")
        format = file.format_name()
    if format == "openexr":
        return _in_display_window(pixels, spec)
    if channels == 2 and format == "dds" and spec.alpha_channel < 0:  # red and green, not grey and alpha
        pixels = np.concatenate([pixels, np.zeros_like(pixels[..., :1])], axis=-1)
    if spec.get("textureformat") == "CubeFace Environment":
        return pixels.reshape(_CUBE_FACES, -1, *pixels.shape[1:])
    pixels = pixels.astype(np.int32) if format == "tiff" and pixels.dtype.kind == "i" else pixels
    return _upright(pixels, spec.get("Orientation", 1))


def _in_display_window(pixels: np.ndarray, spec: Any) -> np.ndarray:
    """An OpenEXR file may store less than its picture, or more."""
    require_size(spec.full_width * spec.full_height)
    picture = np.zeros((spec.full_height, spec.full_width, pixels.shape[-1]), pixels.dtype)
    top, left = spec.y - spec.full_y, spec.x - spec.full_x
    inside = picture[max(top, 0) : max(top + spec.height, 0), max(left, 0) : max(left + spec.width, 0)]
    inside[...] = pixels[max(-top, 0) :, max(-left, 0) :][: inside.shape[0], : inside.shape[1]]
    return picture


def _upright(pixels: np.ndarray, orientation: int) -> np.ndarray:
    """`orientation` is EXIF's, from 1 to 8."""
    pixels = pixels.swapaxes(0, 1) if orientation > 4 else pixels
    return pixels[:: -1 if orientation in (3, 4, 7, 8) else 1, :: -1 if orientation in (2, 3, 6, 7) else 1]


def storage(path: Path) -> FileSampling:
    levels = 1
    with _opened(path) as file:
        while file.seek_subimage(0, levels):
            levels += 1
    with path.open("rb") as stream:
        header = stream.read(_DXGI_FORMAT.stop)
    return FileSampling(levels, b"DX10" in header and int.from_bytes(header[_DXGI_FORMAT], "little") in _DXGI_SRGB)


def write(stream: BinaryIO, suffix: str, frames: Sequence[np.ndarray], notify: Notify) -> None:
    oiio = _library()
    if suffix in (".hdr", ".ppm", ".pgm", ".pnm"):
        if suffix == ".hdr" and not all((frame[..., :3] >= 0).all() for frame in frames):
            notify("a Radiance picture holds no negative values and no NaN; OpenEXR would")
        frames = [np.broadcast_to(frame[..., :3], (*frame.shape[:2], 3)) for frame in frames]
    height, width, channels = frames[0].shape
    spec = oiio.ImageSpec(width, height, channels, _TYPE_NAMES.get(dtype := frames[0].dtype.name, dtype))
    spec["oiio:UnassociatedAlpha"] = 1
    with tempfile.TemporaryDirectory() as folder:  # its Python interface writes only to files
        path = Path(folder, "picture" + suffix)
        file = oiio.ImageOutput.create(str(path))
        written = all(
            file.open(str(path), spec, "AppendSubimage" if number else "Create")
            and file.write_image(np.ascontiguousarray(frame))
            for number, frame in enumerate(frames)
        )
        if not (file.close() and written):
            raise DataError(f"{width}x{height} pixels cannot be saved as {suffix}: {file.geterror()}")
        stream.write(path.read_bytes())
