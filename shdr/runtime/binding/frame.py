"""The frame of one launch, while the arguments are put into it."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from shdr.engines.variants import HUGE
from shdr.ir import frame as frames
from shdr.ir.frame import ROW, FrameLayout
from shdr.ir.nodes import Memory
from shdr.ir.program import Port
from shdr.runtime.arrays import Copy, address_of
from shdr.support.errors import BindingError

if TYPE_CHECKING:
    from shdr.runtime.binding.slots import PartSlot, Slot
    from shdr.runtime.images.ports import Row

_NOTHING = np.empty(0, np.uint8)


def span_mask(offset: int, size: int) -> int:
    """A set of bytes, as the bits of a number."""
    return ((1 << size) - 1) << offset


class Staged:
    """A member of a storage block that is put together from parts."""

    def __init__(self) -> None:
        self.content = bytearray()
        self.given = 0


class Binding:
    __slots__ = (
        "arrays",
        "blocks",
        "frame",
        "given",
        "huge",
        "layout",
        "overriding",
        "picture_lists",
        "reached",
        "rows",
        "shared_sizes",
        "staged",
        "values",
        "volatile",
        "write_backs",
    )

    def __init__(self, layout: FrameLayout, template: bytes) -> None:
        self.layout = layout
        self.frame = bytearray(template)
        self.given = 0  # the bytes of the frame that arguments have filled
        self.overriding = False  # whether an argument may replace an earlier one
        self.values: dict[Slot, object] = {}  # what was given, with dicts and lists taken apart
        self.arrays: dict[Memory, np.ndarray] = {}
        self.blocks: dict[tuple[Port, int], np.ndarray] = {}  # the bytes of blocks that were given whole
        self.staged: dict[Memory, Staged] = {}
        self.write_backs: list[tuple[np.ndarray, PartSlot]] = []
        self.picture_lists: dict[Port, list[object]] = {}  # what each element of an array of pictures was given
        self.rows: dict[Port, list[Row]] = {}
        self.shared_sizes: dict[Memory, int] = {}
        self.reached: list[np.ndarray] = []
        self.huge = False
        self.volatile = False  # some of the caller's memory was copied, and may have changed by the next run

    def claim(self, mask: int, name: str) -> None:
        if self.given & mask and not self.overriding:
            raise BindingError(f"'{name}' was given twice")
        self.given |= mask

    def attach(self, memory: Memory, array: np.ndarray) -> None:
        """Makes a contiguous array the content of a buffer."""
        self.arrays[memory] = array
        self._fill_row(self.layout.regions[memory], array)

    def supply(self, memory: Memory, content: np.ndarray | bytes) -> None:
        """Sets a buffer or a uniform that is not checked against a shape."""
        if memory in self.layout.regions:
            self.attach(memory, content if isinstance(content, np.ndarray) else np.frombuffer(content, np.uint8))
        else:
            start, size = self.layout.uniforms[memory], memory.size or 0
            self.frame[start : start + size] = bytes(content)[:size].ljust(size, b"\0")
        self.given |= mask_of(self.layout, memory)

    def reach(self, array: np.ndarray, region: int | None = None) -> int:
        """Lets the shader get at an array by address. Returns its region, which is the next one unless chosen."""
        first = len(self.layout.regions) + 1
        following = first + len(self.reached)
        region = following if region is None else region
        if not following <= region < frames.FIRST_ENGINE_REGION:
            raise BindingError("the launch has too many buffers for all of them to have an address")
        self.reached += [_NOTHING] * (region - following) + [array]
        self.frame += bytes(self.layout.row(region + 1) - len(self.frame))
        self._fill_row(region, array)
        return region

    def _fill_row(self, region: int, array: np.ndarray) -> None:
        size = array.nbytes
        ROW.pack_into(self.frame, self.layout.row(region), address_of(array), size, size * array.flags.writeable)
        if size >= HUGE:
            self.huge = True
        if isinstance(array, Copy):
            self.volatile = True


def mask_of(layout: FrameLayout, memory: Memory) -> int:
    """The bytes of a frame that stand for a buffer or a uniform."""
    if memory in layout.regions:
        return 1 << layout.row(layout.regions[memory])
    return span_mask(layout.uniforms[memory], memory.size or 0)
