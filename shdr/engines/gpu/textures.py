"""Images, textures and render targets on the device."""

from __future__ import annotations

from ctypes import c_void_p
from typing import Any, NamedTuple

import numpy as np

from shdr.engines.gpu.device import Device
from shdr.engines.gpu.residence import GlBuffer, Mirror, address
from shdr.ir import images
from shdr.ir.images import ChannelType, Wrap
from shdr.ir.program import Port
from shdr.ir.types import F32
from shdr.support.errors import BindingError

# OpenGL's target, and how many sizes its functions take, by dimension and by whether there are layers.
_TARGETS = {
    ("1D", False): (0x0DE0, 1),
    ("1D", True): (0x8C18, 2),
    ("2D", False): (0x0DE1, 2),
    ("2D", True): (0x8C1A, 3),
    ("Rect", False): (0x84F5, 2),
    ("3D", False): (0x806F, 3),
    ("Cube", False): (0x8513, 2),
    ("Cube", True): (0x9009, 3),
}
_CUBE, _FIRST_FACE, _RECTANGLE, _BUFFER = 0x8513, 0x8515, 0x84F5, 0x8C2A
_WRAPS = {Wrap.CLAMP: 0x812F, Wrap.REPEAT: 0x2901, Wrap.MIRROR: 0x8370, Wrap.BORDER: 0x812D}
_CHANNELS = {False: (0x1903, 0x8227, 0x1907, 0x1908), True: (0x8D94, 0x8228, 0x8D98, 0x8D99)}  # if integer
_DEPTH, _DEPTH_16, _DEPTH_32F, _BORDER = 0x1902, 0x81A5, 0x8CAC, 0x1004


class _Family(NamedTuple):
    suffix: str  # of GLSL's format qualifier
    type: int
    internal: tuple[int, int, int]  # for one, two and four channels


# By storage, and by whether the shader sees integers.
_FAMILIES = {
    (ChannelType.UINT8, False): _Family("8", 0x1401, (0x8229, 0x822B, 0x8058)),
    (ChannelType.INT8, False): _Family("8_snorm", 0x1400, (0x8F94, 0x8F95, 0x8F97)),
    (ChannelType.UINT16, False): _Family("16", 0x1403, (0x822A, 0x822C, 0x805B)),
    (ChannelType.INT16, False): _Family("16_snorm", 0x1402, (0x8F98, 0x8F99, 0x8F9B)),
    (ChannelType.FLOAT16, False): _Family("16f", 0x140B, (0x822D, 0x822F, 0x881A)),
    (ChannelType.FLOAT32, False): _Family("32f", 0x1406, (0x822E, 0x8230, 0x8814)),
    (ChannelType.RGB10_A2, False): _Family("", 0x8368, (0, 0, 0x8059)),
    (ChannelType.R11F_G11F_B10F, False): _Family("", 0x8C3B, (0, 0, 0x8C3A)),
    (ChannelType.SRGB8, False): _Family("", 0x1401, (0, 0, 0x8C43)),
    (ChannelType.UINT8, True): _Family("8ui", 0x1401, (0x8232, 0x8238, 0x8D7C)),
    (ChannelType.INT8, True): _Family("8i", 0x1400, (0x8231, 0x8237, 0x8D8E)),
    (ChannelType.UINT16, True): _Family("16ui", 0x1403, (0x8234, 0x823A, 0x8D76)),
    (ChannelType.INT16, True): _Family("16i", 0x1402, (0x8233, 0x8239, 0x8D88)),
    (ChannelType.UINT32, True): _Family("32ui", 0x1405, (0x8236, 0x823C, 0x8D70)),
    (ChannelType.INT32, True): _Family("32i", 0x1404, (0x8235, 0x823B, 0x8D82)),
    (ChannelType.RGB10_A2, True): _Family("", 0x8368, (0, 0, 0x906F)),
}


class GlFormat(NamedTuple):
    qualifier: str
    internal: int
    channels: int
    type: int


WORDS = GlFormat("r32ui", 0x8236, 0x8D94, 0x1405)


def format_of(port: Port, word: int) -> GlFormat:
    """Three channels are kept as four, since images and render targets cannot have three."""
    assert port.image
    storage, count = ChannelType(word & images.STORAGE_MASK), word >> images.CHANNELS_SHIFT & images.CHANNELS_MASK
    integer = port.image.scalar is not F32
    family = _FAMILIES.get((storage, integer))
    if family is None or (count == 3 and port.image.dimension == "Buffer") or (port.image.shadow and count > 1):
        raise BindingError(f"OpenGL has no format of {count} {storage.name.lower()} channels for '{port.name}'")
    if storage is ChannelType.SRGB8 and (count < 3 or port.kind == "image" or port.image.dimension == "Buffer"):
        raise BindingError(
            f"on a GPU, only a texture or an output of three or four channels is sRGB, not '{port.name}'"
        )
    if port.image.shadow:
        return GlFormat(
            "", _DEPTH_16 if storage in (ChannelType.UINT8, ChannelType.UINT16) else _DEPTH_32F, _DEPTH, family.type
        )
    kept = min(count - 1, 2)
    qualifier = port.image.format or ("r", "rg", "rgba")[kept] + family.suffix
    return GlFormat(qualifier, family.internal[kept], _CHANNELS[integer][count - 1], family.type)


class GlTexture(Mirror):
    """An array of texels, its levels end to end."""

    def __init__(self, port: Port, texels: np.ndarray, sizes: bytes, format: GlFormat) -> None:
        assert port.image
        self.name, self.arrays, self.format = port.name, [texels], format
        self.target, self._axes = _TARGETS[port.image.dimension, port.image.arrayed]
        count, self._border = images.SIZES_HEADER.unpack_from(sizes)
        self.levels = list(images.LEVEL.iter_unpack(sizes[images.SIZES_HEADER.size :]))[:count]
        self._texel_size = texels.nbytes // sum(width * height * depth for width, height, depth, _ in self.levels)
        self._image = port.image
        self.key = address(texels), self.target, format.internal, format.channels, format.type, *self.levels

    def create(self, device: Device) -> int:
        handle = device.create("Texture")
        device.call("BindTexture", self.target, handle)
        size = self.levels[0][: self._axes]
        device.call(f"TexStorage{self._axes}D", self.target, len(self.levels), self.format.internal, *size)
        return handle

    def upload(self, device: Device, handle: int) -> None:
        texels = self.arrays[0]
        if self._image.shadow and (texels.min() < 0 or (texels.dtype.kind == "f" and texels.max() > 1)):
            raise BindingError(f"on a GPU, the depths in '{self.name}' must lie between 0 and 1")
        device.call("BindTexture", self.target, handle)
        for level, (*size, _) in enumerate(self.levels):
            region = [0] * self._axes + size[: self._axes]
            for target, pointer in self._faces(level):
                device.call(f"TexSubImage{self._axes}D", target, level, *region, *self.format[2:], pointer)

    def download(self, device: Device, handle: int, index: int) -> None:
        device.call("BindTexture", self.target, handle)
        for target, pointer in self._faces(0):
            device.call("GetTexImage", target, 0, *self.format[2:], pointer)

    def release(self, device: Device, handle: int) -> None:
        device.delete("Texture", handle)

    def _faces(self, level: int) -> list[tuple[int, c_void_p]]:
        width, height, _, first = self.levels[level]
        targets = range(_FIRST_FACE, _FIRST_FACE + 6) if self.target == _CUBE else [self.target]
        start, step = address(self.arrays[0]) + first * self._texel_size, width * height * self._texel_size
        return [(target, c_void_p(start + face * step)) for face, target in enumerate(targets)]

    def configure(self, device: Device, sampler: int, state: int) -> None:
        """Sets a sampler object from a state word of `ir.images`."""
        floats = self._image.scalar is F32
        wraps, *filters = images.Sampler.of(state)
        magnifying, minifying, between_levels = (floats and linear for linear in filters)
        if self.target == _RECTANGLE and not {Wrap.REPEAT, Wrap.MIRROR}.isdisjoint(wraps[:2]):
            raise BindingError(f"on a GPU, the rectangle texture '{self.name}' can neither repeat nor mirror")
        if self.target != _RECTANGLE and state & images.UNNORMALISED:
            raise BindingError(f"on a GPU, '{self.name}' must be normalised, or be declared as a sampler2DRect")
        parameters = {
            0x2800: 0x2600 + magnifying,  # MAG_FILTER: NEAREST or LINEAR
            0x2801: (0x2700 + 2 * between_levels if len(self.levels) > 1 else 0x2600) + minifying,  # MIN_FILTER
            **{axis: _WRAPS[wrap] for axis, wrap in zip((0x2802, 0x2803, 0x8072), wraps, strict=True)},  # WRAP_S, T, R
            0x884C: 0x884E * self._image.shadow,  # COMPARE_MODE: COMPARE_REF_TO_TEXTURE or NONE
        }
        for parameter, value in parameters.items():
            device.call("SamplerParameteri", sampler, parameter, value)
        flags = [state >> (images.BORDER_SHIFT + channel) & 1 for channel in range(4)]
        border = np.array(flags, self._image.scalar.value)
        if state & images.CUSTOM_BORDER:
            border = np.frombuffer(self._border, border.dtype).copy()
        if self.format.channels == _CHANNELS[not floats][2]:  # the fourth channel is only for the driver's sake
            border[3] = 1
        device.call("SamplerParameterfv" if floats else "SamplerParameterIiv", sampler, _BORDER, border.tobytes())


class _Backed(NamedTuple):
    texture: int
    buffer: Any

    @property
    def _as_parameter_(self) -> int:
        """What ctypes passes to OpenGL."""
        return self.texture


class BufferTexture(Mirror):
    target = _BUFFER

    def __init__(self, buffer: GlBuffer, format: GlFormat) -> None:
        self.name, self.arrays, self.format, self._buffer = buffer.name, buffer.arrays, format, buffer
        self.key = self._buffer.key, format.internal

    def create(self, device: Device) -> _Backed:
        if self.format is WORDS and self._buffer.size > 4 * device.integer(0x8C2B):  # MAX_TEXTURE_BUFFER_SIZE
            raise BindingError(f"{self.name} have {self._buffer.size:,} bytes, which is more than {device.name} takes")
        handle, buffer = device.create("Texture"), self._buffer.create(device)
        device.call("BindTexture", _BUFFER, handle)
        device.call("TexBuffer", _BUFFER, self.format.internal, buffer.glo)
        return _Backed(handle, buffer)

    def upload(self, device: Device, handle: _Backed) -> None:
        self._buffer.upload(device, handle.buffer)

    def download(self, device: Device, handle: _Backed, index: int) -> None:
        self._buffer.download(device, handle.buffer, index)

    def release(self, device: Device, handle: _Backed) -> None:
        device.delete("Texture", handle.texture)
        handle.buffer.release()
