"""Kernels: their arguments, and launching them."""

from __future__ import annotations

import math
from functools import partial

import numpy as np

from shdr.engines.dispatch import Grid
from shdr.hosts import session
from shdr.hosts.opencl.api.buffers import Buffer, MemoryObject
from shdr.hosts.opencl.api.contexts import Queue
from shdr.hosts.opencl.api.device import LOCAL_BYTES, Device
from shdr.hosts.opencl.api.events import command
from shdr.hosts.opencl.api.images import KINDS, Image, Sampler
from shdr.hosts.opencl.api.programs import Program
from shdr.hosts.opencl.building import variables_of
from shdr.hosts.opencl.calls import ENTRIES, Answers, Uint, Word, counted, creator, entry, query
from shdr.hosts.opencl.cdata import MEMORY, answer, text, text_at, uints, word_at, words, words_at, write
from shdr.hosts.opencl.constants import CL
from shdr.hosts.opencl.errors import Error, require
from shdr.hosts.opencl.objects import Object, handles
from shdr.hosts.opencl.parameters import attributes_of, described
from shdr.ir.images import ORDER_CODE_SHIFT, TYPE_CODE_SHIFT, WORDS
from shdr.ir.nodes import Space
from shdr.ir.program import Port, Size
from shdr.runtime import grids
from shdr.runtime.device.arguments import Arguments
from shdr.runtime.device.executable import DEFAULT_SUBGROUP_SIZE
from shdr.runtime.device.frame import NOTHING
from shdr.runtime.device.queue import Action
from shdr.runtime.device.storage import Storage
from shdr.runtime.images import ports as images
from shdr.runtime.images.texture import Texture
from shdr.runtime.options import padded
from shdr.support import limits
from shdr.support.errors import BindingError, CompileError
from shdr.support.lazy import cached_property

_UNSET = object()
_MOST_REMEMBERED = 64  # launch sizes


class Kernel(Object):
    """It keeps its last launch for as long as the host gives it the same arguments and sizes."""

    invalid = CL.INVALID_KERNEL

    def __init__(self, program: Program, name: str) -> None:
        require(name in program.executable.names, CL.INVALID_KERNEL_NAME)
        try:
            self.executable = executable = program.executable.kernel(name)
        except CompileError as error:  # it uses something that shdr lacks, which need not stop the program's others
            session.complain(error)
            raise Error(CL.INVALID_KERNEL_DEFINITION) from None
        self.context, self.program, self.name = program.context, program, name
        self.ports = executable.program.ports
        self.given: list[object] = [_UNSET] * len(self.ports)
        self._arguments = executable.arguments()
        self._staged: dict[Port, Image] = {}  # images that are copied for each launch
        self._grids: dict[object, Grid] = {}
        self._last: tuple[object, Action | None] | None = None
        for memory in variables_of(executable.program):
            start = np.frombuffer(memory.data.ljust(memory.size or 0, b"\0"), np.uint8)
            self._arguments.attach(memory, program.variables.setdefault(memory, start.copy()))
        self.local_bytes = self._fixed_local_bytes = executable.usage.bytes_in(Space.SHARED)
        program.kernels.add(self)

    @cached_property
    def parameters(self) -> list[Answers]:
        definition = self.program.executable.definitions[self.name]
        return [described(definition, index, port) for index, port in enumerate(self.ports)]

    @property
    def largest_group(self) -> int:
        usage = self.executable.usage
        waiting = usage.private_bytes if usage.barriers else 0
        return min(limits.WORKGROUP_INVOCATIONS, limits.WAITING_BYTES // max(waiting, 1))

    @property
    def subgroup_size(self) -> int:
        return self.executable.program.subgroup_size or DEFAULT_SUBGROUP_SIZE

    def put(self, index: int, given: object) -> None:
        """Takes what `clSetKernelArg` has made of a value."""
        if isinstance(given, bytes):
            self._arguments.put_uniform(self.ports[index], given)
            self.given[index], self._last = given, None
            return
        # Another thread, or the host's garbage collector on this one, may release the old value at any moment.
        with handles.lock:
            self.given[index], self._last = given, None
            self._bind(self.ports[index], given)

    def _bind(self, port: Port, given: object) -> None:
        arguments = self._arguments
        if isinstance(given, Buffer):
            flags = given.flags if session.current().check else 0  # drivers let a kernel break these promises
            storage = given.storage.read_only() if flags & CL.MEM_READ_ONLY else given.storage
            arguments.put_buffer(port, storage, write_only=bool(flags & CL.MEM_WRITE_ONLY))
        elif isinstance(given, int):
            arguments.put_local(port, given)
            self.local_bytes = self._fixed_local_bytes + sum(arguments.shared_sizes.values())
        elif isinstance(given, Sampler):
            arguments.put_image(port, images.bind(port, given.texture, False)[0], given.texture)
        elif isinstance(given, Image):
            self._staged.pop(port, None)
            if given.is_plain:
                self._put_texels(arguments, port, given, given.texels)
            else:
                self._staged[port] = given
        elif port.image:
            self._staged.pop(port, None)
            arguments.attach(port.memories[0][0], NOTHING)
            arguments.values.pop(port, None)
        else:
            arguments.put_buffer(port, Storage(NOTHING))
        if isinstance(given, MemoryObject):
            given.users.add(self.handle)

    def forget(self, memory: MemoryObject) -> None:
        for index, given in enumerate(self.given):
            if given is memory:
                self.put(index, _UNSET)

    def _put_texels(self, arguments: Arguments, port: Port, image: Image, texels: np.ndarray) -> None:
        row = images.bind(port, texels, self.executable.usage.writes(port))[0]
        format, state = WORDS.unpack(row.words)
        format |= (image.layout.order & 0xFF) << ORDER_CODE_SHIFT | (image.layout.type & 0xFF) << TYPE_CODE_SHIFT
        arguments.put_image(port, row._replace(words=WORDS.pack(format, state)), Texture(texels))

    def launch(self, dimensions: int, offset: bytes, size: bytes, local_size: bytes) -> Action | None:
        """The last three are the host's arrays, and are empty where it gave none."""
        key, last = (dimensions, offset, size, local_size), self._last
        if last and last[0] == key:
            return last[1]
        if (grid := self._grids.get(key)) is None:
            if len(self._grids) >= _MOST_REMEMBERED:
                self._grids.clear()
            grid = self._grids[key] = self._grid(dimensions, *(tuple(memoryview(each).cast("Q")) for each in key[1:]))
        if _UNSET in self.given:
            raise Error(CL.INVALID_KERNEL_ARGS)
        if self.local_bytes > LOCAL_BYTES:
            raise Error(CL.OUT_OF_RESOURCES)
        action: Action | None = None
        if self._staged and grid.invocations:
            action = partial(self._run_staged, self._arguments.copy(), self._staged.copy(), grid)
        elif grid.invocations:
            action = self.executable.prepared(self._arguments, grid)
        if action:
            action.arguments = tuple(self.given)  # type: ignore[attr-defined]  # none is destroyed before its last run
        self._last = key, action
        return action

    def _grid(
        self, dimensions: int, offset: tuple[int, ...], size: tuple[int, ...], local_size: tuple[int, ...]
    ) -> Grid:
        counts, required = size or (0,) * dimensions, self.executable.program.local_size
        require(max(counts) <= limits.GLOBAL_SIZE, CL.INVALID_GLOBAL_WORK_SIZE)
        ends = (count + start for count, start in zip(counts, offset, strict=False))
        require(max(ends, default=0) <= limits.GLOBAL_SIZE, CL.INVALID_GLOBAL_OFFSET)
        local = (
            padded(local_size)
            if local_size
            else required or grids.chosen_local_size(padded(counts), self.executable.usage)
        )
        if 0 in counts:
            return Grid(padded(counts), (1, 1, 1))
        require(max(local) <= limits.WORKGROUP_INVOCATIONS, CL.INVALID_WORK_ITEM_SIZE)
        require(0 < math.prod(local) <= self.largest_group and required in (None, local), CL.INVALID_WORK_GROUP_SIZE)
        is_even = not any(count % side for count, side in zip(padded(counts), local, strict=True))
        require(is_even or self.program.executable.unit.uneven, CL.INVALID_WORK_GROUP_SIZE)
        try:
            return grids.of_invocations(counts, local, offset, whole_groups=False)
        except BindingError:
            raise Error(CL.INVALID_GLOBAL_WORK_SIZE) from None

    def _run_staged(self, arguments: Arguments, staged: dict[Port, Image], grid: Grid) -> None:
        copies = {image: np.ascontiguousarray(image.texels[..., image.order]) for image in staged.values()}
        arguments = arguments.copy()
        for port, image in staged.items():
            self._put_texels(arguments, port, image, copies[image])
        self.executable.prepared(arguments, grid)()
        for port, image in staged.items():
            if self.executable.usage.writes(port):
                image.texels[...] = copies[image][..., image.order]


counted(Kernel, "Kernel")


@creator
def clCreateKernel(program: Program, name: Word) -> Kernel:
    require(name)
    return Kernel(program, text_at(name))


@entry
def clCreateKernelsInProgram(program: Program, capacity: Uint, out: Word, count: Word) -> None:
    names = program.executable.names
    require(not out or capacity >= len(names))
    kernels = [Kernel(program, name) for name in names] if out else []
    write(out, words(*(kernel.published() for kernel in kernels)))
    write(count, uints(len(names)))


@creator
def clCloneKernel(kernel: Kernel) -> Kernel:
    clone = Kernel(kernel.program, kernel.name)
    clone.published()
    for index, given in enumerate(kernel.given):
        if given is not _UNSET:
            clone.put(index, given)
    return clone


@entry
def clSetKernelArg(kernel: Kernel, index: Uint, size: Word, value: Word) -> None:
    if index >= len(kernel.ports):
        raise Error(CL.INVALID_ARG_INDEX)
    port = kernel.ports[index]
    given: object
    if port.kind == "buffer":
        if size != 8:
            raise Error(CL.INVALID_ARG_SIZE)
        handle, present = value and word_at(value).value, kernel.given[index]
        if type(present) is Buffer and present.handle == handle:
            return
        given = Buffer.of(handle) if handle else None
    elif port.kind == "uniform":
        if not value or size != port.memories[0][0].size:
            raise Error(CL.INVALID_ARG_SIZE if value else CL.INVALID_ARG_VALUE)
        given = MEMORY[value : value + size]
    elif port.kind == "local":
        require(not value, CL.INVALID_ARG_VALUE)
        require(given := size, CL.INVALID_ARG_SIZE)
    else:
        given = _image_argument(kernel, index, size, value)
    if given != kernel.given[index]:
        if isinstance(given, Object) and given.context is not kernel.context:
            raise Error(given.invalid)
        kernel.put(index, given)


def _image_argument(kernel: Kernel, index: int, size: int, value: int) -> Image | Sampler:
    port = kernel.ports[index]
    require(size == 8, CL.INVALID_ARG_SIZE)
    require(value, CL.INVALID_ARG_VALUE)
    if port.kind == "texture":
        return Sampler.of(word_at(value).value)
    image = Image.of(word_at(value).value)
    require(port.image and (port.image.dimension, port.image.arrayed) == KINDS[image.kind][:2], CL.INVALID_ARG_VALUE)
    access = kernel.parameters[index][CL.KERNEL_ARG_ACCESS_QUALIFIER]
    barred = {
        uints(CL.KERNEL_ARG_ACCESS_READ_ONLY): CL.MEM_WRITE_ONLY,
        uints(CL.KERNEL_ARG_ACCESS_WRITE_ONLY): CL.MEM_READ_ONLY,
    }
    require(not image.flags & barred.get(access, 0), CL.INVALID_ARG_VALUE)
    return image


@command(CL.COMMAND_NDRANGE_KERNEL)
def clEnqueueNDRangeKernel(
    queue: Queue, kernel: Kernel, dimensions: Uint, offset: Word, size: Word, local_size: Word
) -> Action | None:
    if not 1 <= dimensions <= 3:
        raise Error(CL.INVALID_WORK_DIMENSION)
    length = 8 * dimensions
    return kernel.launch(
        dimensions,
        MEMORY[offset : offset + length] if offset else b"",
        MEMORY[size : size + length] if size else b"",
        MEMORY[local_size : local_size + length] if local_size else b"",
    )


@command(CL.COMMAND_TASK)
def clEnqueueTask(queue: Queue, kernel: Kernel) -> Action | None:
    return kernel.launch(1, b"", words(1), words(1))


@entry
def clGetKernelInfo(kernel: Kernel, name: Uint, capacity: Word, out: Word, size_out: Word) -> None:
    answers = {
        CL.KERNEL_FUNCTION_NAME: text(kernel.name),
        CL.KERNEL_NUM_ARGS: uints(len(kernel.ports)),
        CL.KERNEL_REFERENCE_COUNT: uints(kernel.references),
        CL.KERNEL_CONTEXT: words(kernel.context.handle),
        CL.KERNEL_PROGRAM: words(kernel.program.handle),
    }
    if name == CL.KERNEL_ATTRIBUTES:  # which takes another pass over the source
        answers[name] = text(attributes_of(kernel.program.executable.definitions[kernel.name]))
    answer(answers.get(name), capacity, out, size_out)


@query
def clGetKernelArgInfo(kernel: Kernel, index: Uint) -> Answers:
    require(index < len(kernel.ports), CL.INVALID_ARG_INDEX)
    return kernel.parameters[index]


@query
def clGetKernelWorkGroupInfo(kernel: Kernel, device: Word) -> Answers:
    Device.of(device or kernel.context.device.handle)
    return {
        CL.KERNEL_WORK_GROUP_SIZE: words(kernel.largest_group),
        CL.KERNEL_COMPILE_WORK_GROUP_SIZE: words(*kernel.executable.program.local_size or (0, 0, 0)),
        CL.KERNEL_LOCAL_MEM_SIZE: words(min(kernel.local_bytes, 1 << 63)),
        CL.KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE: words(kernel.subgroup_size),
        CL.KERNEL_PRIVATE_MEM_SIZE: words(kernel.executable.usage.private_bytes),
    }


@entry
def clGetKernelSubGroupInfo(
    kernel: Kernel, device: Word, name: Uint, given_size: Word, given: Word, capacity: Word, out: Word, size_out: Word
) -> None:
    Device.of(device or kernel.context.device.handle)
    width, most = kernel.subgroup_size, kernel.largest_group
    answers = {CL.KERNEL_MAX_NUM_SUB_GROUPS: words(-(-most // width)), CL.KERNEL_COMPILE_NUM_SUB_GROUPS: words(0)}
    if given and given_size in (8, 16, 24):
        count = math.prod(words_at(given, given_size // 8))
        local_size: Size = (count * width, 1, 1) if count * width <= most else (0, 0, 0)
        answers[CL.KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE] = words(width)
        answers[CL.KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE] = words(-(-min(count, most) // width))
        answers[CL.KERNEL_LOCAL_SIZE_FOR_SUB_GROUP_COUNT] = words(*local_size[: capacity // 8 or 3])
    answer(answers.get(name), capacity, out, size_out)


ENTRIES["clGetKernelSubGroupInfoKHR"] = ENTRIES["clGetKernelSubGroupInfo"]
