"""One launch on the device: what it binds, and the dispatch or the draw."""

from __future__ import annotations

import ctypes
import itertools
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from typing import Any, NamedTuple

import numpy as np

from shdr.engines.dispatch import Dispatch, Grid
from shdr.engines.gpu import textures
from shdr.engines.gpu.device import Device
from shdr.engines.gpu.programs import DeviceProgram
from shdr.engines.gpu.residence import GlBuffer, Residence, Use
from shdr.front.glsl.export import pixels
from shdr.front.glsl.export.shader import PART
from shdr.ir import images
from shdr.ir.analysis.usage import Usage
from shdr.ir.frame import FrameLayout
from shdr.ir.nodes import Memory
from shdr.ir.program import Port, Program
from shdr.ir.shapes import Struct
from shdr.ir.stages import FragmentProgram
from shdr.support.errors import BindingError

_STORAGE_BUFFER, _UNIFORM_BUFFER, _COUNTER_BUFFER = 0x90D2, 0x8A11, 0x92C0
_FRAMEBUFFER, _FIRST_COLOUR, _COMPLETE, _DEFAULT_WIDTH, _DEFAULT_HEIGHT = 0x8D40, 0x8CE0, 0x8CD5, 0x9310, 0x9311
_FIRST_TEXTURE, _READ_WRITE, _TRIANGLES, _ALL_BARRIERS = 0x84C0, 0x88BA, 4, -1
_NOTHING = np.empty(0, np.uint8)


class DispatchReader(NamedTuple):
    """Reads what a dispatch holds."""

    dispatch: Dispatch
    layout: FrameLayout

    def array(self, memory: Memory) -> np.ndarray:
        return self.dispatch.arrays.get(memory, _NOTHING)

    def uniform(self, memory: Memory) -> np.ndarray:
        return np.frombuffer(self.dispatch.frame, np.uint8, memory.size or 0, self.layout.uniforms[memory])

    def words(self, row: Sequence[Memory]) -> tuple[int, int]:
        """An image's format and its sampler's state."""
        format, state = images.WORDS.unpack(self.uniform(row[2]).tobytes())
        return format, state


class _Binding(NamedTuple):
    use: Use
    bind: Callable[[Device, Any, ExitStack], object]  # takes the object's handle, and a stack that cleans up


class GpuJob:
    """A launch's arguments as OpenGL bindings. Each run applies them, and then dispatches or draws."""

    def __init__(self, program: Program, usage: Usage, compiled: DeviceProgram, arguments: DispatchReader) -> None:
        self._program, self._usage, self._compiled, self._arguments = program, usage, compiled, arguments
        self._exported = compiled.exported
        self._fragment = program.kind == "fragment"
        self._input_places: list[tuple[int, int]] = []
        self._colours: dict[int, Use] = {}
        self._bindings = [*self._blocks(), *self._counters(), *self._pictures(), *self._inputs(), *self._outputs()]
        self._check_aliases()

    def run(self, device: Device, residence: Residence) -> None:
        handles = residence.handles([binding.use for binding in self._bindings])
        with ExitStack() as cleanup:
            if self._fragment:
                device.call("BindFramebuffer", _FRAMEBUFFER, _temporary(device, "Framebuffer", cleanup))
            for binding, handle in zip(self._bindings, handles, strict=True):
                binding.bind(device, handle, cleanup)
            device.call("UseProgram", self._compiled.handle.glo)
            for uniform in self._compiled.uniforms:
                uniform.set(device, self._arguments.dispatch.frame)
            if self._fragment:
                self._draw(device, cleanup)
            else:
                self._dispatch(device)
            device.call("MemoryBarrier", _ALL_BARRIERS)
        device.check(f"run {self._program.name}")

    def _dispatch(self, device: Device) -> None:
        grid = self._arguments.dispatch.grid
        groups = groups_of(grid)
        starts = (range(0, count, most) for count, most in zip(groups, device.most_groups, strict=True))
        for first in itertools.product(*starts):
            part = np.array([first, groups, grid.size, grid.offset], np.uint32)
            self._compiled.set_integers(device, PART, "Uniform3uiv", 4, part.tobytes())
            device.call("DispatchCompute", *np.minimum(part[1] - part[0], device.most_groups).tolist())

    def _draw(self, device: Device, cleanup: ExitStack) -> None:
        assert isinstance(self._program, FragmentProgram)
        width, height = self._arguments.uniform(self._program.viewport).view(np.int32).tolist()
        if not width or not height:
            return
        self._check_coverage(width, height)
        for name, values in (pixels.VIEWPORT, [(width, height)]), (pixels.INPUT_PLACES, self._input_places):
            self._compiled.set_integers(device, name, "Uniform2iv", len(values), np.array(values, np.int32).tobytes())
        device.call("FramebufferParameteri", _FRAMEBUFFER, _DEFAULT_WIDTH, width)
        device.call("FramebufferParameteri", _FRAMEBUFFER, _DEFAULT_HEIGHT, height)
        targets = [(_FIRST_COLOUR + n) * (n in self._colours) for n in range(max(self._colours, default=0) + 1)]
        device.call("DrawBuffers", len(targets), (ctypes.c_int * len(targets))(*targets))
        if device.call("CheckFramebufferStatus", _FRAMEBUFFER) != _COMPLETE:
            raise BindingError(f"{device.name} cannot draw {width}x{height} pixels into outputs of these formats")
        device.call("Viewport", 0, 0, width, height)
        device.call("BindVertexArray", _temporary(device, "VertexArray", cleanup))
        device.call("DrawArrays", _TRIANGLES, 0, 3)

    def _check_coverage(self, width: int, height: int) -> None:
        """A driver shades only the pixels that every output has."""
        for target, _ in self._colours.values():
            assert isinstance(target, textures.GlTexture)
            is_smaller = target.levels[0][0] < width or target.levels[0][1] < height
            if is_smaller and any(use.written and use.mirror.key != target.key for use, _ in self._bindings):
                raise BindingError(f"on a GPU, the output '{target.name}' must cover the viewport, {width}x{height}")

    def _rows(self, *kinds: str) -> Iterator[tuple[Port, tuple[Memory, ...], int]]:
        """Each resource of some kinds, with its binding."""
        for port, first in self._exported.bindings.items():
            if port.kind in kinds:
                yield from ((port, row, binding) for binding, row in enumerate(port.memories, first))

    def _buffer(self, name: str, memories: Sequence[Memory], offsets: Sequence[int], least_size: int = 0) -> Use:
        buffer = GlBuffer(name, [self._arguments.array(memory) for memory in memories], offsets, least_size)
        return Use(buffer, frozenset(index for index, memory in enumerate(memories) if memory in self._usage.written))

    def _blocks(self) -> Iterator[_Binding]:
        storage: dict[int, list[Use]] = {}
        for port, row, binding in self._rows("buffer", "uniform_block"):
            assert isinstance(port.shape, Struct)
            if port.kind == "uniform_block":
                size = -(-port.shape.size // 16) * 16
                use = Use(GlBuffer(port.name, [self._arguments.uniform(row[0])], [0], size))
                yield _bind_buffer(use, _UNIFORM_BUFFER, binding)
            elif any(map(self._usage.touches, row)):
                offsets = [field.offset for field in port.shape.fields]
                storage.setdefault(binding, []).append(self._buffer(port.name, row, offsets, port.shape.size))
        for binding, uses in storage.items():
            yield _bind_buffer(_merged(uses), _STORAGE_BUFFER, binding)

    def _counters(self) -> Iterator[_Binding]:
        if memories := [row[0] for port in self._exported.counters for row in port.memories]:
            size = 4 * len(memories)
            yield _bind_buffer(
                self._buffer("the atomic counters", memories, range(0, size, 4), size), _COUNTER_BUFFER, 0
            )

    def _picture(self, port: Port, row: Sequence[Memory]) -> Use | None:
        texels, (word, _) = self._arguments.array(row[0]), self._arguments.words(row)
        if not texels.size:
            return None
        assert port.image
        format, written = textures.format_of(port, word), frozenset([0] if row[0] in self._usage.written else [])
        if port.image.dimension == "Buffer":
            return Use(textures.BufferTexture(GlBuffer(port.name, [texels], [0]), format), written)
        return Use(textures.GlTexture(port, texels, self._arguments.uniform(row[1]).tobytes(), format), written)

    def _pictures(self) -> Iterator[_Binding]:
        for port, row, unit in self._rows("image", "texture"):
            if use := self._picture(port, row):
                yield (
                    _bind_image(use, unit) if port.kind == "image" else _bind_texture(use, unit, self._state(port, row))
                )

    def _state(self, port: Port, row: Sequence[Memory]) -> int:
        sampler = self._exported.samplers.get(port)
        state = self._arguments.words(sampler.memories[0])[1] if sampler else images.UNSET
        return self._arguments.words(row)[1] if state & images.UNSET else state

    def _inputs(self) -> Iterator[_Binding]:
        memories, offsets, end = [], [], 0
        for port in self._exported.inputs:
            assert port.shape
            for row in port.memories:
                source, _ = self._arguments.words(row)
                stride = port.shape.size // 4 * (source == images.InputSource.PER_PIXEL)
                self._input_places.append((-1 if source == images.InputSource.PIXEL_CENTRE else end // 4, stride))
                memories.append(row[0])
                offsets.append(end)
                end += self._arguments.array(row[0]).nbytes
        if memories:
            arrays = [self._arguments.array(memory) for memory in memories]
            words = textures.BufferTexture(GlBuffer("the inputs", arrays, offsets, 4), textures.WORDS)
            yield _bind_texture(Use(words), self._exported.inputs_binding, state=0)

    def _outputs(self) -> Iterator[_Binding]:
        for port in self._program.ports:
            for index, row in enumerate(port.memories if port.kind == "output" else ()):
                if row[0] not in self._usage.written or not (use := self._picture(port, row)):
                    continue
                if port not in self._exported.locations:
                    raise BindingError(f"the GPU engine has no depth buffer: leave out {port.name}")
                location = self._exported.locations[port] + index
                other = self._colours.setdefault(location, use).mirror
                if other.key != use.mirror.key:
                    raise BindingError(f"'{other.name}' and '{port.name}' share a location: give them the same array")
                yield _bind_colour(use, location)

    def _check_aliases(self) -> None:
        for (one, _), (other, _) in itertools.combinations(self._bindings, 2):
            changes = one.written or other.written
            if changes and one.mirror.key != other.mirror.key and one.mirror.overlaps(other.mirror):
                raise BindingError(
                    f"'{one.mirror.name}' and '{other.mirror.name}' share memory in different forms, "
                    "which on a GPU would be two copies"
                )


def groups_of(grid: Grid) -> list[int]:
    return [-(-size // local) for size, local in zip(grid.size, grid.local_size, strict=True)]


def _merged(uses: Sequence[Use]) -> Use:
    """One buffer for the blocks that share a binding, each of which sees the same memory."""
    if len(uses) == 1:
        return uses[0]
    arrays: list[np.ndarray] = []
    offsets: list[int] = []
    written: set[int] = set()
    for buffer, indices in uses:
        assert isinstance(buffer, GlBuffer)
        written.update(len(arrays) + index for index in indices)
        arrays += buffer.arrays
        offsets += buffer.offsets
    return Use(GlBuffer(uses[0].mirror.name, arrays, offsets), frozenset(written))


def _temporary(device: Device, kind: str, cleanup: ExitStack) -> int:
    name = device.create(kind)
    cleanup.callback(device.delete, kind, name)
    return name


def _bind_buffer(use: Use, target: int, binding: int) -> _Binding:
    return _Binding(use, lambda device, handle, _: device.call("BindBufferBase", target, binding, handle.glo))


def _bind_colour(use: Use, location: int) -> _Binding:
    attachment = _FIRST_COLOUR + location
    return _Binding(
        use, lambda device, handle, _: device.call("FramebufferTexture", _FRAMEBUFFER, attachment, handle, 0)
    )


def _bind_image(use: Use, unit: int) -> _Binding:
    assert isinstance(use.mirror, textures.GlTexture | textures.BufferTexture)
    access = _READ_WRITE, use.mirror.format.internal
    return _Binding(use, lambda device, handle, _: device.call("BindImageTexture", unit, handle, 0, True, 0, *access))


def _bind_texture(use: Use, unit: int, state: int) -> _Binding:
    texture = use.mirror
    assert isinstance(texture, textures.GlTexture | textures.BufferTexture)

    def bind(device: Device, handle: Any, cleanup: ExitStack) -> None:
        device.call("ActiveTexture", _FIRST_TEXTURE + unit)
        device.call("BindTexture", texture.target, handle)
        if isinstance(texture, textures.GlTexture):
            sampler = _temporary(device, "Sampler", cleanup)
            texture.configure(device, sampler, state)
            device.call("BindSampler", unit, sampler)

    return _Binding(use, bind)
