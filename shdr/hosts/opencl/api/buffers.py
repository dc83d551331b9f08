"""Buffers, and what they share with images: flags, maps and queries."""

from __future__ import annotations

from typing import Any

from shdr.hosts import session
from shdr.hosts.opencl.api.contexts import Context
from shdr.hosts.opencl.api.device import BUFFER_BYTES
from shdr.hosts.opencl.calls import Answers, Uint, Word, counted, creator, entry, query
from shdr.hosts.opencl.cdata import properties_at, uints, words, words_at
from shdr.hosts.opencl.constants import CL
from shdr.hosts.opencl.errors import Error, require
from shdr.hosts.opencl.objects import Object, handles
from shdr.runtime.device.pointers import address_of
from shdr.runtime.device.storage import ALIGNMENT, Storage

_KERNEL_ACCESS = CL.MEM_READ_WRITE | CL.MEM_WRITE_ONLY | CL.MEM_READ_ONLY
_HOST_ACCESS = CL.MEM_HOST_WRITE_ONLY | CL.MEM_HOST_READ_ONLY | CL.MEM_HOST_NO_ACCESS
_PLACEMENT = CL.MEM_USE_HOST_PTR | CL.MEM_ALLOC_HOST_PTR | CL.MEM_COPY_HOST_PTR


class MemoryObject(Object):
    """It lies in the host's memory, so a map copies nothing."""

    invalid = CL.INVALID_MEM_OBJECT
    kind = CL.MEM_OBJECT_BUFFER
    parent: Buffer | None = None  # whose storage it is a part of
    offset = 0
    has_properties = False  # it was given an empty list of them, as there are none

    def __init__(self, context: Context, flags: int, storage: Storage) -> None:
        self.context, self.flags, self.storage = context, flags, storage
        self.maps: list[int] = []
        self.users: set[int] = set()  # the handles of kernels that have had it as an argument

    def let_go(self) -> None:
        """A kernel does not keep its arguments, whose memory the host may now free."""
        super().let_go()
        for handle in self.users:
            kernel: Any = handles.held.get(handle)
            if hasattr(kernel, "forget"):
                kernel.forget(self)

    def require_host_access(self, reads: bool, writes: bool) -> None:
        barred = CL.MEM_HOST_NO_ACCESS | CL.MEM_HOST_WRITE_ONLY * reads | CL.MEM_HOST_READ_ONLY * writes
        require(not self.flags & barred, CL.INVALID_OPERATION)

    def mapped(self, part: Storage, flags: int) -> int:
        """The checker cannot see what the host writes through a map, so all of it counts as set."""
        writing = CL.MAP_WRITE | CL.MAP_WRITE_INVALIDATE_REGION
        require(flags in (0, CL.MAP_READ, CL.MAP_WRITE, CL.MAP_READ | CL.MAP_WRITE, CL.MAP_WRITE_INVALIDATE_REGION))
        self.require_host_access(bool(flags & CL.MAP_READ), bool(flags & writing))
        if flags != CL.MAP_READ:
            part.define()
        self.maps.append(address := address_of(part.data))
        return address


class Buffer(MemoryObject):
    def part(self, offset: int, size: int) -> Storage:
        require(offset + size <= self.storage.data.size)
        return self.storage.part(offset, size)


counted(MemoryObject, "MemObject")


def checked_flags(flags: int, host: int) -> int:
    require(not flags & ~(_KERNEL_ACCESS | _HOST_ACCESS | _PLACEMENT))
    require((flags & _KERNEL_ACCESS).bit_count() < 2 and (flags & _HOST_ACCESS).bit_count() < 2)
    require(not flags & CL.MEM_USE_HOST_PTR or flags & _PLACEMENT == CL.MEM_USE_HOST_PTR)
    require(bool(host) == bool(flags & (CL.MEM_USE_HOST_PTR | CL.MEM_COPY_HOST_PTR)), CL.INVALID_HOST_PTR)
    return flags or CL.MEM_READ_WRITE


def inherited_flags(flags: int, parent: Buffer) -> int:
    """A part of a buffer may allow less than the buffer does, and no more."""
    require(not flags & _PLACEMENT)
    checked_flags(flags, 0)
    for group, narrowest, widest in (_KERNEL_ACCESS, 0, CL.MEM_READ_WRITE), (_HOST_ACCESS, CL.MEM_HOST_NO_ACCESS, 0):
        own, theirs = flags & group, parent.flags & group
        require(own in (0, theirs, narrowest) or theirs in (0, widest))
        flags |= 0 if own else theirs
    return flags | parent.flags & _PLACEMENT


def allocated(size: int, unset: bool = False) -> Storage:
    try:
        return Storage.allocate(size, unset)
    except MemoryError:
        raise Error(CL.MEM_OBJECT_ALLOCATION_FAILURE) from None


def with_properties(made: MemoryObject, properties: int) -> MemoryObject:
    require(not properties_at(properties), CL.INVALID_PROPERTY)
    made.has_properties = bool(properties)
    return made


@creator
def clCreateBuffer(context: Context, flags: Word, size: Word, host: Word) -> Buffer:
    flags = checked_flags(flags, host)
    require(0 < size <= BUFFER_BYTES, CL.INVALID_BUFFER_SIZE)
    if flags & CL.MEM_USE_HOST_PTR:
        return Buffer(context, flags, Storage.at(host, size))
    storage = allocated(size, unset=session.current().check)
    if host:
        storage.copy_from(Storage.at(host, size))
    return Buffer(context, flags, storage)


@creator
def clCreateBufferWithProperties(
    context: Context, properties: Word, flags: Word, size: Word, host: Word
) -> MemoryObject:
    return with_properties(clCreateBuffer(context, flags, size, host), properties)


@creator
def clCreateSubBuffer(parent: Buffer, flags: Word, kind: Uint, region: Word) -> Buffer:
    require(parent.parent is None, CL.INVALID_MEM_OBJECT)
    require(kind == CL.BUFFER_CREATE_TYPE_REGION)
    offset, size = words_at(region, 2)
    require(size, CL.INVALID_BUFFER_SIZE)
    buffer = Buffer(parent.context, inherited_flags(flags, parent), parent.part(offset, size))
    require(offset % ALIGNMENT == 0, CL.MISALIGNED_SUB_BUFFER_OFFSET)
    buffer.parent, buffer.offset = parent, offset
    return buffer


@query
def clGetMemObjectInfo(memory: MemoryObject) -> Answers:
    return {
        CL.MEM_TYPE: uints(memory.kind),
        CL.MEM_FLAGS: words(memory.flags),
        CL.MEM_SIZE: words(memory.storage.data.size),
        CL.MEM_HOST_PTR: words(address_of(memory.storage.data) if memory.flags & CL.MEM_USE_HOST_PTR else 0),
        CL.MEM_MAP_COUNT: uints(len(memory.maps)),
        CL.MEM_REFERENCE_COUNT: uints(memory.references),
        CL.MEM_CONTEXT: words(memory.context.handle),
        CL.MEM_ASSOCIATED_MEMOBJECT: words(memory.parent.handle if memory.parent else 0),
        CL.MEM_OFFSET: words(memory.offset),
        CL.MEM_USES_SVM_POINTER: uints(False),
        CL.MEM_PROPERTIES: words(0) * memory.has_properties,
    }


@entry
def clSetMemObjectDestructorCallback(memory: MemoryObject, callback: Word, data: Word) -> None:
    memory.add_destructor(callback, data)
