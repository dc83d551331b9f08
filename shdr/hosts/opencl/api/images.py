"""Images and samplers."""

from __future__ import annotations

import ctypes
import math
import struct
from typing import NamedTuple

import numpy as np

from shdr.hosts.opencl.api import device
from shdr.hosts.opencl.api.buffers import (
    Buffer,
    MemoryObject,
    allocated,
    checked_flags,
    inherited_flags,
    with_properties,
)
from shdr.hosts.opencl.api.contexts import Context
from shdr.hosts.opencl.calls import Answers, Uint, Word, counted, creator, entry, query
from shdr.hosts.opencl.cdata import as_properties, properties_at, uints, words, write
from shdr.hosts.opencl.constants import CL
from shdr.hosts.opencl.errors import require
from shdr.hosts.opencl.objects import Object
from shdr.ir.program import Size
from shdr.runtime.device.storage import Storage, box_span
from shdr.runtime.images.texture import Texture

_FORMAT = struct.Struct("=2I")
_DESCRIPTION = struct.Struct("=I4x6Q2IQ")


class _Kind(NamedTuple):
    dimension: str  # as `ImageType` has it
    arrayed: bool
    largest: tuple[int, ...]  # along each of its axes, of which the layers are the last


KINDS = {
    CL.MEM_OBJECT_IMAGE1D: _Kind("1D", False, (device.IMAGE_SIDE,)),
    CL.MEM_OBJECT_IMAGE1D_BUFFER: _Kind("Buffer", False, (device.IMAGE_BUFFER_TEXELS,)),
    CL.MEM_OBJECT_IMAGE1D_ARRAY: _Kind("1D", True, (device.IMAGE_SIDE, device.IMAGE_LAYERS)),
    CL.MEM_OBJECT_IMAGE2D: _Kind("2D", False, (device.IMAGE_SIDE,) * 2),
    CL.MEM_OBJECT_IMAGE2D_ARRAY: _Kind("2D", True, (device.IMAGE_SIDE, device.IMAGE_SIDE, device.IMAGE_LAYERS)),
    CL.MEM_OBJECT_IMAGE3D: _Kind("3D", False, (device.VOLUME_SIDE,) * 3),
}
_NORMALISED = {CL.UNORM_INT8: "uint8", CL.UNORM_INT16: "uint16", CL.SNORM_INT8: "int8", CL.SNORM_INT16: "int16"}
_DTYPES = {
    **_NORMALISED,
    **{CL.UNSIGNED_INT8: "uint8", CL.UNSIGNED_INT16: "uint16", CL.UNSIGNED_INT32: "uint32"},
    **{CL.SIGNED_INT8: "int8", CL.SIGNED_INT16: "int16", CL.SIGNED_INT32: "int32"},
    **{CL.HALF_FLOAT: "float16", CL.FLOAT: "float32"},
}
# Which of red, green, blue and alpha each stored channel is. Every order is its own inverse.
_ORDERS = {CL.RGBA: [0, 1, 2, 3], CL.R: [0], CL.RG: [0, 1], CL.BGRA: [2, 1, 0, 3], CL.DEPTH: [0]}
_FORMATS = [
    *((order, type) for order in (CL.RGBA, CL.R, CL.RG) for type in _DTYPES),
    *((CL.BGRA, type) for type, dtype in _DTYPES.items() if dtype.endswith("int8")),
]
_DEPTH_FORMATS = [(CL.DEPTH, CL.UNORM_INT16), (CL.DEPTH, CL.FLOAT)]

_WRAPS = {
    CL.ADDRESS_NONE: "clamp",
    CL.ADDRESS_CLAMP_TO_EDGE: "clamp",
    CL.ADDRESS_CLAMP: "border",
    CL.ADDRESS_REPEAT: "repeat",
    CL.ADDRESS_MIRRORED_REPEAT: "mirror",
}
_FILTERS = {CL.FILTER_NEAREST: "nearest", CL.FILTER_LINEAR: "linear"}


class Layout(NamedTuple):
    """What an image's texels are, and how many."""

    kind: int
    order: int
    type: int
    size: Size  # layers count along the axis after the last true one, as in origins and regions

    @property
    def texel_size(self) -> int:
        return np.dtype(_DTYPES[self.type]).itemsize * len(_ORDERS[self.order])

    def in_bytes(self, region: Size) -> Size:
        return region[0] * self.texel_size, region[1], region[2]

    def pitches(
        self, region: Size, row_pitch: int, slice_pitch: int, invalid: int = CL.INVALID_VALUE
    ) -> tuple[int, int]:
        """The bytes from one step along y, and along z, to the next. The host may give zero for the least."""
        width, height, _ = self.in_bytes(region)
        row_pitch = row_pitch or width
        rows = 1 if self.kind == CL.MEM_OBJECT_IMAGE1D_ARRAY else height
        slice_pitch = slice_pitch or row_pitch * rows
        require(row_pitch >= width and slice_pitch >= row_pitch * rows, invalid)
        return (
            (slice_pitch, slice_pitch * height)
            if self.kind == CL.MEM_OBJECT_IMAGE1D_ARRAY
            else (row_pitch, slice_pitch)
        )

    def encoded(self, colour: bytes) -> bytes:
        """One texel, from four floats or integers."""
        dtype = np.dtype(_DTYPES[self.type])
        is_float = dtype.kind == "f" or self.type in _NORMALISED
        channels = np.frombuffer(colour, "f4" if is_float else f"{dtype.kind}4")[_ORDERS[self.order]]
        if self.type in _NORMALISED:
            channels = np.rint(np.nan_to_num(channels).clip(-1, 1) * np.iinfo(dtype).max)
        if dtype.kind != "f":
            channels = channels.clip(np.iinfo(dtype).min, np.iinfo(dtype).max)
        with np.errstate(over="ignore"):
            return channels.astype(dtype).tobytes()


class Image(MemoryObject):
    def __init__(
        self, context: Context, flags: int, storage: Storage, layout: Layout, pitches: tuple[int, int]
    ) -> None:
        super().__init__(context, flags, storage)
        self.kind, self.layout, self.pitches = layout.kind, layout, pitches
        rows = self.box((0, 0, 0), layout.size).data.view(_DTYPES[layout.type])
        missing_axes = 3 - len(KINDS[layout.kind].largest)
        self.texels = rows.reshape(*layout.size[::-1], -1)[(0,) * missing_axes]
        self.order = _ORDERS[layout.order]

    @property
    def is_plain(self) -> bool:
        """Whether a kernel can use it in place."""
        return self.texels.flags.c_contiguous and self.order == sorted(self.order)

    @property
    def reported_pitches(self) -> tuple[int, int]:
        """Those of a row and of a slice, or zero if it has no slices."""
        if self.kind == CL.MEM_OBJECT_IMAGE1D_ARRAY:
            return self.pitches[0], self.pitches[0]
        return self.pitches[0], self.pitches[1] * (self.texels.ndim > 3)

    def box(self, origin: Size, region: Size) -> Storage:
        require(all(0 < count <= size - at for at, count, size in zip(origin, region, self.layout.size, strict=True)))
        offset = origin[0] * self.layout.texel_size + origin[1] * self.pitches[0] + origin[2] * self.pitches[1]
        return self.storage.box(offset, self.layout.in_bytes(region), *self.pitches)


class Sampler(Object):
    invalid = CL.INVALID_SAMPLER

    def __init__(self, context: Context, normalised: int, wrap: int, filter: int) -> None:
        require(wrap in _WRAPS and filter in _FILTERS and normalised in (0, 1))
        self.context, self.settings = context, (normalised, wrap, filter)
        self.properties: dict[int, int] | None = None
        self.texture = Texture(None, _FILTERS[filter], _WRAPS[wrap], normalised=bool(normalised))


counted(Sampler, "Sampler")


def _formats(kind: int) -> list[tuple[int, int]]:
    return _FORMATS + _DEPTH_FORMATS * (KINDS[kind].dimension == "2D")


def _layout(kind: int, format: int, sides: tuple[int, ...]) -> Layout:
    require(format, CL.INVALID_IMAGE_FORMAT_DESCRIPTOR)
    order, type = _FORMAT.unpack(ctypes.string_at(format, _FORMAT.size))
    is_defined = CL.R <= order <= CL.ABGR and CL.SNORM_INT8 <= type <= CL.UNORM_INT_101010_2
    require(is_defined, CL.INVALID_IMAGE_FORMAT_DESCRIPTOR)
    require((order, type) in _formats(kind), CL.IMAGE_FORMAT_NOT_SUPPORTED)
    require(all(0 < side <= most for side, most in zip(sides, KINDS[kind].largest, strict=True)), CL.INVALID_IMAGE_SIZE)
    width, height, depth, *_ = *sides, 1, 1
    layout = Layout(kind, order, type, (width, height, depth))
    require(
        math.prod(sides) < 1 << 31 and math.prod(sides) * layout.texel_size <= device.BUFFER_BYTES,
        CL.INVALID_IMAGE_SIZE,
    )
    return layout


def _image(context: Context, flags: int, layout: Layout, row_pitch: int, slice_pitch: int, host: int) -> Image:
    flags, size = checked_flags(flags, host), layout.in_bytes(layout.size)
    require(host or not (row_pitch or slice_pitch), CL.INVALID_IMAGE_DESCRIPTOR)
    pitches = layout.pitches(layout.size, row_pitch, slice_pitch, CL.INVALID_IMAGE_DESCRIPTOR)
    is_sound = (
        not any(pitch % layout.texel_size for pitch in pitches) and box_span(size, *pitches) <= device.MEMORY_BYTES
    )
    require(is_sound, CL.INVALID_IMAGE_DESCRIPTOR)
    if flags & CL.MEM_USE_HOST_PTR:
        return Image(context, flags, Storage.at(host, box_span(size, *pitches)), layout, pitches)
    image = Image(context, flags, allocated(math.prod(size)), layout, layout.pitches(layout.size, 0, 0))
    if host:
        image.box((0, 0, 0), layout.size).copy_from(host_box(host, 0, size, pitches))
    return image


def _image_of_buffer(context: Context, flags: int, layout: Layout, handle: int) -> Image:
    require(Buffer.is_handle(handle), CL.INVALID_IMAGE_DESCRIPTOR)
    buffer, size = Buffer.of(handle), layout.in_bytes(layout.size)[0]
    require(size <= buffer.storage.data.size, CL.INVALID_IMAGE_SIZE)
    image = Image(context, inherited_flags(flags, buffer), buffer.part(0, size), layout, (size, size))
    image.parent = buffer
    if not image.flags & CL.MEM_READ_ONLY:
        image.storage.define()  # the checker does not follow what kernels write to images
    return image


def host_box(host: int, offset: int, size: Size, pitches: tuple[int, int]) -> Storage:
    span = box_span(size, *pitches)
    require(host and offset + span <= device.MEMORY_BYTES)
    return Storage.at(host + offset, span).box(0, size, *pitches)


@creator
def clCreateImage(context: Context, flags: Word, format: Word, description: Word, host: Word) -> Image:
    require(description, CL.INVALID_IMAGE_DESCRIPTOR)
    fields = _DESCRIPTION.unpack(ctypes.string_at(description, _DESCRIPTION.size))
    kind, width, height, depth, layers, row_pitch, slice_pitch, levels, samples, buffer = fields
    require(kind in KINDS and not levels and not samples, CL.INVALID_IMAGE_DESCRIPTOR)
    _, arrayed, largest = KINDS[kind]
    layout = _layout(kind, format, (width, height, depth)[: len(largest) - arrayed] + (layers,) * arrayed)
    if kind == CL.MEM_OBJECT_IMAGE1D_BUFFER:
        return _image_of_buffer(context, flags, layout, buffer)
    require(not buffer, CL.INVALID_OPERATION if kind == CL.MEM_OBJECT_IMAGE2D else CL.INVALID_IMAGE_DESCRIPTOR)
    return _image(context, flags, layout, row_pitch, slice_pitch * (arrayed or len(largest) == 3), host)


@creator
def clCreateImageWithProperties(
    context: Context, properties: Word, flags: Word, format: Word, description: Word, host: Word
) -> MemoryObject:
    return with_properties(clCreateImage(context, flags, format, description, host), properties)


@creator
def clCreateImage2D(
    context: Context, flags: Word, format: Word, width: Word, height: Word, pitch: Word, host: Word
) -> Image:
    return _image(context, flags, _layout(CL.MEM_OBJECT_IMAGE2D, format, (width, height)), pitch, 0, host)


@creator
def clCreateImage3D(
    context: Context,
    flags: Word,
    format: Word,
    width: Word,
    height: Word,
    depth: Word,
    row_pitch: Word,
    slice_pitch: Word,
    host: Word,
) -> Image:
    layout = _layout(CL.MEM_OBJECT_IMAGE3D, format, (width, height, depth))
    return _image(context, flags, layout, row_pitch, slice_pitch, host)


@entry
def clGetSupportedImageFormats(
    context: Context, flags: Word, kind: Uint, capacity: Uint, out: Word, count: Word
) -> None:
    require(kind in KINDS and (capacity or not out))
    write(out, b"".join(_FORMAT.pack(*format) for format in _formats(kind)[:capacity]))
    write(count, uints(len(_formats(kind))))


@query
def clGetImageInfo(image: Image) -> Answers:
    layout, (_, arrayed, largest) = image.layout, KINDS[image.kind]
    width, height, depth, *_ = *layout.size[: len(largest) - arrayed], 0, 0
    return {
        CL.IMAGE_FORMAT: _FORMAT.pack(layout.order, layout.type),
        CL.IMAGE_ELEMENT_SIZE: words(layout.texel_size),
        CL.IMAGE_ROW_PITCH: words(image.reported_pitches[0]),
        CL.IMAGE_SLICE_PITCH: words(image.reported_pitches[1]),
        CL.IMAGE_WIDTH: words(width),
        CL.IMAGE_HEIGHT: words(height),
        CL.IMAGE_DEPTH: words(depth),
        CL.IMAGE_ARRAY_SIZE: words(layout.size[len(largest) - 1] * arrayed),
        CL.IMAGE_BUFFER: words(image.parent.handle if image.parent else 0),
        CL.IMAGE_NUM_MIP_LEVELS: uints(0),
        CL.IMAGE_NUM_SAMPLES: uints(0),
    }


@creator
def clCreateSampler(context: Context, normalised: Uint, wrap: Uint, filter: Uint) -> Sampler:
    return Sampler(context, normalised, wrap, filter)


@creator
def clCreateSamplerWithProperties(context: Context, properties: Word) -> Sampler:
    given = properties_at(properties)
    defaults = {
        CL.SAMPLER_NORMALIZED_COORDS: True,
        CL.SAMPLER_ADDRESSING_MODE: CL.ADDRESS_CLAMP,
        CL.SAMPLER_FILTER_MODE: CL.FILTER_NEAREST,
    }
    require(given.keys() <= defaults.keys())
    sampler = Sampler(context, *(defaults | given).values())
    sampler.properties = given if properties else None
    return sampler


@query
def clGetSamplerInfo(sampler: Sampler) -> Answers:
    normalised, wrap, filter = sampler.settings
    return {
        CL.SAMPLER_REFERENCE_COUNT: uints(sampler.references),
        CL.SAMPLER_CONTEXT: words(sampler.context.handle),
        CL.SAMPLER_NORMALIZED_COORDS: uints(normalised),
        CL.SAMPLER_ADDRESSING_MODE: uints(wrap),
        CL.SAMPLER_FILTER_MODE: uints(filter),
        CL.SAMPLER_PROPERTIES: as_properties(sampler.properties),
    }
