"""KTX 2 textures. Khronos's own library has no wheels for Linux or macOS, so this finds the levels in the container.

Zstandard and the BCn block formats are left to libraries.
"""

from __future__ import annotations

import math
import struct
import tempfile
import zlib
from pathlib import Path
from typing import NamedTuple

import numpy as np

from shdr.tools.data import DataError, ignore
from shdr.tools.data.pictures import openimageio
from shdr.tools.data.pictures.pixels import FileSampling, require_size

_MAGIC = b"\xabKTX 20\xbb\r\n\x1a\n"
_HEADER = struct.Struct("<12x9I8x2I16x")
_LEVEL = struct.Struct("<3Q")  # offset, stored size, size
_ZSTANDARD, _ZLIB = 2, 3


class _Header(NamedTuple):
    format: int  # a VkFormat
    type_size: int
    width: int
    height: int
    depth: int
    layers: int
    faces: int
    levels: int
    supercompression: int
    keys_offset: int
    keys_size: int


# Vulkan numbers its formats in a run for each count of channels. Here are the runs' starts, and the places in a run.
_RUNS = {
    (9, 16, 23, 37): {0: "u1", 1: "i1", 4: "u1", 5: "i1", 6: "u1"},
    (70, 77, 84, 91): {0: "<u2", 1: "<i2", 4: "<u2", 5: "<i2", 6: "<f2"},
    (98, 101, 104, 107): {0: "<u4", 1: "<i4", 2: "<f4"},
}
_PLAIN = {
    start + place: (np.dtype(dtype), channels)
    for starts, dtypes in _RUNS.items()
    for channels, start in enumerate(starts, 1)
    for place, dtype in dtypes.items()
}
_BLUE_FIRST = {30: 23, 36: 29, 44: 37, 50: 43}  # with the format that has red first
_BC1_WITHOUT_ALPHA = (131, 132)
_DXGI_OF_BLOCKS = {131: 71, 132: 71, 133: 71, 134: 71, 135: 74, 136: 74, 137: 77, 138: 77, 139: 80, 141: 83}
_DXGI_OF_BLOCKS |= {143: 95, 144: 96, 145: 98, 146: 98}
_SRGB = (15, 22, 29, 36, 43, 50, 132, 134, 136, 138, 146)


def storage(path: Path) -> FileSampling:
    header = _header(path.read_bytes())
    return FileSampling(max(header.levels, 1), header.format in _SRGB)


def read(path: Path, level: int) -> np.ndarray:
    content = path.read_bytes()
    header = _header(content)
    width, height, depth = (max(side >> level, 1) for side in (header.width, header.height, header.depth))
    shape = (max(header.layers, 1) * header.faces * depth, height, width)
    require_size(math.prod(shape))
    try:
        pixels = _texels(_level_bytes(content, header, level, 16 * math.prod(shape) + 64), header.format, shape)
    except (ValueError, struct.error, zlib.error) as error:
        raise DataError(f"the texture is damaged: {error}") from None
    if b"KTXorientation\0ru" in content[header.keys_offset : header.keys_offset + header.keys_size]:
        pixels = pixels[:, ::-1]
    return pixels if header.layers or header.depth or header.faces > 1 else pixels[0]


def _header(content: bytes) -> _Header:
    if not content.startswith(_MAGIC) or len(content) < _HEADER.size:
        raise DataError("it is not a KTX 2 texture")
    header = _Header(*_HEADER.unpack_from(content))
    if header.format == 0:
        raise DataError("it is compressed with Basis Universal; run 'ktx transcode --target rgba8' on it first")
    if header.format not in _PLAIN | _BLUE_FIRST | _DXGI_OF_BLOCKS:
        raise DataError(f"its VkFormat, {header.format}, is not read; those with plain channels and BC1 to BC7 are")
    return header


def _level_bytes(content: bytes, header: _Header, level: int, most: int) -> bytes:
    offset, stored, size = _LEVEL.unpack_from(content, _HEADER.size + level * _LEVEL.size)
    data = content[offset : offset + stored]
    if header.supercompression == _ZLIB:
        return zlib.decompressobj().decompress(data, min(size, most))
    if header.supercompression == _ZSTANDARD:
        try:
            import zstandard

            return zstandard.ZstdDecompressor().stream_reader(data).read(min(size, most))
        except ImportError:
            raise DataError(f"Zstandard {openimageio.NEEDS_EXTRA}") from None
        except zstandard.ZstdError as error:
            raise ValueError(error) from None
    if header.supercompression:
        raise DataError(f"its supercompression scheme, {header.supercompression}, is not read")
    return data


def _texels(data: bytes, format: int, shape: tuple[int, int, int]) -> np.ndarray:
    if format in _DXGI_OF_BLOCKS:
        layers = np.frombuffer(data, np.uint8).reshape(shape[0], -1)
        pixels = np.stack([_decoded(layer.tobytes(), _DXGI_OF_BLOCKS[format], *shape[1:]) for layer in layers])
        return pixels[..., :3] if format in _BC1_WITHOUT_ALPHA else pixels
    dtype, channels = _PLAIN[_BLUE_FIRST.get(format, format)]
    pixels = np.frombuffer(data, dtype).reshape(*shape, channels).astype(dtype.newbyteorder("="))
    if channels == 2:  # red and green, not grey and alpha
        return np.concatenate([pixels, np.zeros_like(pixels[..., :1])], axis=-1)
    return pixels[..., [2, 1, 0, 3][:channels]] if format in _BLUE_FIRST else pixels


def _decoded(blocks: bytes, dxgi_format: int, height: int, width: int) -> np.ndarray:
    """The blocks are those of DDS, so with that format's header they are a file that OpenImageIO reads."""
    header = struct.pack("<4s4I56x2I4s20xI16x", b"DDS ", 124, 0x1007, height, width, 32, 4, b"DX10", 0x1000)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "blocks.dds")
        path.write_bytes(header + struct.pack("<5I", dxgi_format, 3, 0, 1, 0) + blocks)
        return openimageio.read(path, ignore)
