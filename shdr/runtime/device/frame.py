"""The bytes that one launch is given, laid out as `ir.frame` says."""

from __future__ import annotations

import struct
from collections.abc import Collection, Mapping
from types import MappingProxyType

import numpy as np

from shdr.engines.dispatch import Dispatch, Grid
from shdr.ir import frame as frames
from shdr.ir.frame import HUGE, ROW, FrameLayout
from shdr.ir.nodes import Memory
from shdr.ir.program import Program
from shdr.ir.shapes import Array, Shape
from shdr.runtime.device.pointers import address_of
from shdr.support.errors import BindingError

NOTHING = np.empty(0, np.uint8)

_GEOMETRY = struct.Struct("=7Q")  # the global size, the global offset and the number of dimensions
_WORD = struct.Struct("=Q")


def blank_frame(program: Program, layout: FrameLayout) -> bytes:
    """A frame with no buffers, whose uniforms have their initial values."""
    frame = bytearray(layout.size)
    _WORD.pack_into(frame, frames.REGION_COUNT, len(layout.regions) + 1)
    contents = [(memory, memory.data) for memory in program.internal]
    contents += [(row[0], port.default or b"") for port in program.ports for row in port.memories]
    for memory, content in contents:
        if (start := layout.uniforms.get(memory)) is not None:
            frame[start : start + len(content)] = content
    return bytes(frame)


def member_bytes(memory: np.ndarray, shape: Shape) -> np.ndarray:
    """The bytes of one member of a block, out of all those from its start on."""
    if isinstance(shape, Array) and shape.length is None:
        return memory[: memory.size - memory.size % shape.stride]
    return memory[: shape.size]


class Frame:
    """A launch's uniforms and its table of buffers, with the arrays that the table points into."""

    __slots__ = ("arrays", "frame", "huge", "layout", "reached", "shared_sizes")

    # What the checker may be told of buffers, as `Instrumented.watch` has it.
    defined: Mapping[Memory, np.ndarray] = MappingProxyType({})
    write_only: Collection[Memory] = ()

    def __init__(self, layout: FrameLayout, template: bytes | bytearray) -> None:
        self.layout = layout
        self.frame = bytearray(template)
        self.arrays: dict[Memory, np.ndarray] = {}
        self.shared_sizes: dict[Memory, int] = {}
        self.reached: list[np.ndarray] = []
        self.huge = False

    def attach(self, memory: Memory, array: np.ndarray) -> None:
        """Makes a contiguous array the content of a buffer."""
        self.arrays[memory] = array
        self._fill_row(self.layout.regions[memory], array)

    def supply(self, memory: Memory, content: np.ndarray | bytes) -> None:
        """Sets a buffer, which is used in place, or a uniform, which is copied and cut or padded to its size."""
        if memory in self.layout.regions:
            self.attach(memory, content if isinstance(content, np.ndarray) else np.frombuffer(content, np.uint8))
        else:
            start, size = self.layout.uniforms[memory], memory.size or 0
            self.frame[start : start + size] = bytes(content)[:size].ljust(size, b"\0")

    def reach(self, array: np.ndarray, region: int | None = None) -> int:
        """Lets the shader get at an array by address. Returns its region, which is the next one unless chosen."""
        following = len(self.layout.regions) + 1 + len(self.reached)
        region = following if region is None else region
        if not following <= region < frames.FIRST_ENGINE_REGION:
            raise BindingError("the launch has too many buffers for all of them to have an address")
        self.reached += [NOTHING] * (region - following) + [array]
        self.frame += bytes(self.layout.row(region + 1) - len(self.frame))
        _WORD.pack_into(self.frame, frames.REGION_COUNT, region + 1)
        self._fill_row(region, array)
        return region

    def dispatch(self, grid: Grid) -> Dispatch:
        """The launch as an engine takes it. It shares this frame's bytes."""
        _GEOMETRY.pack_into(self.frame, frames.GLOBAL_SIZE, *grid.size, *grid.offset, grid.dimensions)
        return Dispatch(grid, self.frame, self.arrays, self.shared_sizes, self.reached, self.huge)

    def _fill_row(self, region: int, array: np.ndarray) -> None:
        size = array.nbytes
        ROW.pack_into(self.frame, self.layout.row(region), address_of(array), size, size * array.flags.writeable)
        if size >= HUGE:
            self.huge = True
