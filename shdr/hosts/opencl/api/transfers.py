"""The commands that read, write, copy, fill and map buffers and images."""

from __future__ import annotations

import ctypes
import math
from functools import partial

import numpy as np

from shdr.hosts.opencl.api.buffers import Buffer, MemoryObject
from shdr.hosts.opencl.api.contexts import Queue
from shdr.hosts.opencl.api.events import command
from shdr.hosts.opencl.api.images import Image, host_box
from shdr.hosts.opencl.calls import Uint, Word
from shdr.hosts.opencl.cdata import words, words_at, write
from shdr.hosts.opencl.constants import CL
from shdr.hosts.opencl.errors import require
from shdr.hosts.opencl.objects import listed
from shdr.ir.program import Size
from shdr.runtime.device.queue import Action
from shdr.runtime.device.storage import ALIGNMENT, Storage, box_span


def _three(address: int) -> Size:
    x, y, z = words_at(address, 3)
    return x, y, z


def _read(memory: MemoryObject, part: Storage, host: Storage) -> Action:
    memory.require_host_access(reads=True, writes=False)
    return partial(host.copy_from, part)


def _write(memory: MemoryObject, part: Storage, host: Storage) -> Action:
    memory.require_host_access(reads=False, writes=True)
    return partial(part.copy_from, host)


def _copy(source: Storage, target: Storage) -> Action:
    require(not np.shares_memory(source.data, target.data), CL.MEM_COPY_OVERLAP)
    return partial(target.copy_from, source)


def _host(address: int, size: int) -> Storage:
    require(address)
    return Storage.at(address, size)


@command(CL.COMMAND_READ_BUFFER)
def clEnqueueReadBuffer(queue: Queue, buffer: Buffer, blocking: Uint, offset: Word, size: Word, host: Word) -> Action:
    return _read(buffer, buffer.part(offset, size), _host(host, size))


@command(CL.COMMAND_WRITE_BUFFER)
def clEnqueueWriteBuffer(queue: Queue, buffer: Buffer, blocking: Uint, offset: Word, size: Word, host: Word) -> Action:
    return _write(buffer, buffer.part(offset, size), _host(host, size))


@command(CL.COMMAND_COPY_BUFFER)
def clEnqueueCopyBuffer(queue: Queue, source: Buffer, target: Buffer, start: Word, offset: Word, size: Word) -> Action:
    return _copy(source.part(start, size), target.part(offset, size))


@command(CL.COMMAND_FILL_BUFFER)
def clEnqueueFillBuffer(queue: Queue, buffer: Buffer, pattern: Word, length: Word, offset: Word, size: Word) -> Action:
    require(pattern and length.bit_count() == 1 and length <= ALIGNMENT and offset % length == size % length == 0)
    return partial(buffer.part(offset, size).fill, ctypes.string_at(pattern, length))


def _rectangle(origin: int, region: int, row_pitch: int, slice_pitch: int) -> tuple[int, Size, tuple[int, int]]:
    """Its offset, its size and its pitches, all in bytes."""
    (x, y, z), size = _three(origin), _three(region)
    row_pitch = row_pitch or size[0]
    slice_pitch = slice_pitch or row_pitch * size[1]
    require(min(size) and row_pitch >= size[0] and slice_pitch >= row_pitch * size[1])
    return x + y * row_pitch + z * slice_pitch, size, (row_pitch, slice_pitch)


def _box(buffer: Buffer, offset: int, size: Size, pitches: tuple[int, int]) -> Storage:
    return buffer.part(offset, box_span(size, *pitches)).box(0, size, *pitches)


@command(CL.COMMAND_READ_BUFFER_RECT)
def clEnqueueReadBufferRect(
    queue: Queue,
    buffer: Buffer,
    blocking: Uint,
    origin: Word,
    host_origin: Word,
    region: Word,
    row_pitch: Word,
    slice_pitch: Word,
    host_row_pitch: Word,
    host_slice_pitch: Word,
    host: Word,
) -> Action:
    part = _box(buffer, *_rectangle(origin, region, row_pitch, slice_pitch))
    return _read(buffer, part, host_box(host, *_rectangle(host_origin, region, host_row_pitch, host_slice_pitch)))


@command(CL.COMMAND_WRITE_BUFFER_RECT)
def clEnqueueWriteBufferRect(
    queue: Queue,
    buffer: Buffer,
    blocking: Uint,
    origin: Word,
    host_origin: Word,
    region: Word,
    row_pitch: Word,
    slice_pitch: Word,
    host_row_pitch: Word,
    host_slice_pitch: Word,
    host: Word,
) -> Action:
    part = _box(buffer, *_rectangle(origin, region, row_pitch, slice_pitch))
    return _write(buffer, part, host_box(host, *_rectangle(host_origin, region, host_row_pitch, host_slice_pitch)))


@command(CL.COMMAND_COPY_BUFFER_RECT)
def clEnqueueCopyBufferRect(
    queue: Queue,
    source: Buffer,
    target: Buffer,
    start: Word,
    origin: Word,
    region: Word,
    source_row_pitch: Word,
    source_slice_pitch: Word,
    row_pitch: Word,
    slice_pitch: Word,
) -> Action:
    part = _box(source, *_rectangle(start, region, source_row_pitch, source_slice_pitch))
    return _copy(part, _box(target, *_rectangle(origin, region, row_pitch, slice_pitch)))


def _image_and_host(
    image: Image, origin: int, region: int, pitches: tuple[int, int], host: int
) -> tuple[Storage, Storage]:
    size, layout = _three(region), image.layout
    return image.box(_three(origin), size), host_box(host, 0, layout.in_bytes(size), layout.pitches(size, *pitches))


@command(CL.COMMAND_READ_IMAGE)
def clEnqueueReadImage(
    queue: Queue,
    image: Image,
    blocking: Uint,
    origin: Word,
    region: Word,
    row_pitch: Word,
    slice_pitch: Word,
    host: Word,
) -> Action:
    return _read(image, *_image_and_host(image, origin, region, (row_pitch, slice_pitch), host))


@command(CL.COMMAND_WRITE_IMAGE)
def clEnqueueWriteImage(
    queue: Queue,
    image: Image,
    blocking: Uint,
    origin: Word,
    region: Word,
    row_pitch: Word,
    slice_pitch: Word,
    host: Word,
) -> Action:
    return _write(image, *_image_and_host(image, origin, region, (row_pitch, slice_pitch), host))


@command(CL.COMMAND_COPY_IMAGE)
def clEnqueueCopyImage(queue: Queue, source: Image, target: Image, start: Word, origin: Word, region: Word) -> Action:
    one, other = source.layout, target.layout
    require((one.order, one.type) == (other.order, other.type), CL.IMAGE_FORMAT_MISMATCH)
    return _copy(source.box(_three(start), _three(region)), target.box(_three(origin), _three(region)))


def _packed(buffer: Buffer, offset: int, image: Image, region: int) -> Storage:
    """The part of a buffer that holds a region of an image with no gaps."""
    size = image.layout.in_bytes(_three(region))
    return _box(buffer, offset, size, (size[0], math.prod(size[:2])))


@command(CL.COMMAND_COPY_IMAGE_TO_BUFFER)
def clEnqueueCopyImageToBuffer(
    queue: Queue, image: Image, buffer: Buffer, origin: Word, region: Word, offset: Word
) -> Action:
    return _copy(image.box(_three(origin), _three(region)), _packed(buffer, offset, image, region))


@command(CL.COMMAND_COPY_BUFFER_TO_IMAGE)
def clEnqueueCopyBufferToImage(
    queue: Queue, buffer: Buffer, image: Image, offset: Word, origin: Word, region: Word
) -> Action:
    target = image.box(_three(origin), _three(region))
    return _copy(_packed(buffer, offset, image, region), target)


@command(CL.COMMAND_FILL_IMAGE)
def clEnqueueFillImage(queue: Queue, image: Image, colour: Word, origin: Word, region: Word) -> Action:
    require(colour)
    texel = image.layout.encoded(ctypes.string_at(colour, 4 if image.layout.order == CL.DEPTH else 16))
    return partial(image.box(_three(origin), _three(region)).fill, texel)


@command(CL.COMMAND_MAP_BUFFER, maps=True)
def clEnqueueMapBuffer(queue: Queue, buffer: Buffer, blocking: Uint, flags: Word, offset: Word, size: Word) -> int:
    require(size)
    return buffer.mapped(buffer.part(offset, size), flags)


@command(CL.COMMAND_MAP_IMAGE, maps=True)
def clEnqueueMapImage(
    queue: Queue, image: Image, blocking: Uint, flags: Word, origin: Word, region: Word, row_out: Word, slice_out: Word
) -> int:
    row_pitch, slice_pitch = image.reported_pitches
    require(row_out and (slice_out or not slice_pitch))
    write(row_out, words(row_pitch))
    write(slice_out, words(slice_pitch))
    return image.mapped(image.box(_three(origin), _three(region)), flags)


@command(CL.COMMAND_UNMAP_MEM_OBJECT)
def clEnqueueUnmapMemObject(queue: Queue, memory: MemoryObject, address: Word) -> None:
    require(address in memory.maps)
    memory.maps.remove(address)


@command(CL.COMMAND_MIGRATE_MEM_OBJECTS)
def clEnqueueMigrateMemObjects(queue: Queue, count: Uint, memories: Word, flags: Word) -> None:
    """The host and the device have one memory."""
    require(count and not flags & ~(CL.MIGRATE_MEM_OBJECT_HOST | CL.MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED))
    require(all(each.context is queue.context for each in listed(MemoryObject, count, memories)), CL.INVALID_CONTEXT)
