"""The three things that binding is made of: slots, the table that they are found in, and the state of one call."""

from __future__ import annotations

import copy
from collections.abc import Callable, Mapping
from typing import Any, Protocol

import numpy as np

from shdr.ir.analysis.usage import Usage
from shdr.ir.frame import FrameLayout
from shdr.ir.nodes import Memory
from shdr.ir.program import Port, Program
from shdr.runtime.arrays import Copy, describe
from shdr.runtime.binding.names import Names, Selection
from shdr.runtime.device.frame import Frame
from shdr.runtime.tensors import lender_of
from shdr.support.errors import BindingError


class SlotTable(Protocol):
    """What a slot needs of the binder that made it."""

    program: Program
    layout: FrameLayout
    names: Names
    usage: Usage
    unset_is_zero: bool

    def slot(self, keyword: str) -> Slot: ...

    def slot_at(self, target: Selection) -> Slot: ...

    def writes(self, port: Port, memory: Memory | None = None) -> bool: ...


class Slot:
    """Where an argument goes. It is made once for a name, and then checks and places each value given for that name."""

    def __init__(self, binder: SlotTable, target: Selection) -> None:
        self.binder, self.target, self.name = binder, target, target.name
        self._parts: dict[str | int, Slot] = {}

    def put(self, binding: Binding, value: Any) -> None:
        raise NotImplementedError

    def kept(self, value: Any) -> object:
        """What a step remembers of a value, to bind it again: a copy, unless the step is to see later changes."""
        return copy.deepcopy(value) if isinstance(value, list | tuple) else value

    def part(self, key: str | int) -> Slot:
        """The slot of a member, an element or a path."""
        if key not in self._parts:
            self._parts[key] = self.binder.slot(f"{self.name}[{key}]" if isinstance(key, int) else f"{self.name}.{key}")
        return self._parts[key]

    def put_members(self, binding: Binding, members: Mapping[Any, object]) -> None:
        for key, value in members.items():
            self.part(key if isinstance(key, int) and key >= 0 else str(key)).put(binding, value)

    def refuse(self, value: object, wanted: str) -> BindingError:
        return BindingError(f"{self.target} takes {wanted}, but was given {describe(value)}")


class Staged:
    """A member of a storage block that is put together from parts."""

    def __init__(self) -> None:
        self.content = bytearray()
        self.given = 0


class Binding(Frame):
    """A frame while the arguments of a call are put into it, with a record of what has been given."""

    __slots__ = (
        "blocks",
        "given",
        "overriding",
        "picture_lists",
        "rows",
        "staged",
        "values",
        "volatile",
        "write_backs",
        "written_tensors",
    )

    def __init__(self, layout: FrameLayout, template: bytes) -> None:
        Frame.__init__(self, layout, template)
        self.given = 0  # the bytes of the frame that arguments have filled
        self.overriding = False  # whether an argument may replace an earlier one
        self.values: dict[Slot, object] = {}  # what was given, with dicts and lists taken apart
        self.blocks: dict[tuple[Port, int], np.ndarray] = {}  # the bytes of blocks that were given whole
        self.staged: dict[Memory, Staged] = {}
        self.write_backs: list[Callable[[Binding], None]] = []  # each copies a result out to the caller's array
        self.written_tensors: tuple[Any, ...] = ()  # PyTorch's
        self.picture_lists: dict[Port, list[object]] = {}  # what each element of an array of pictures was given
        self.rows: dict[Port, list[Any]] = {}  # each an `images.ports.Row`
        self.volatile = False  # some of the caller's memory was copied, and may have changed by the next run

    def claim(self, mask: int, name: str) -> None:
        if self.given & mask and not self.overriding:
            raise BindingError(f"'{name}' was given twice")
        self.given |= mask

    def supply(self, memory: Memory, content: np.ndarray | bytes) -> None:
        Frame.supply(self, memory, content)
        self.given |= mask_of(self.layout, memory)

    def _fill_row(self, region: int, array: np.ndarray) -> None:
        Frame._fill_row(self, region, array)
        if isinstance(array, Copy):
            self.volatile = True
        self.note_tensor(array)

    def note_tensor(self, array: np.ndarray) -> None:
        if (lender := lender_of(array)) and lender.is_written:
            self.written_tensors += (lender.tensor,)


def span_mask(offset: int, size: int) -> int:
    """A set of bytes, as the bits of a number."""
    return ((1 << size) - 1) << offset


def mask_of(layout: FrameLayout, memory: Memory) -> int:
    """The bytes of a frame that stand for a buffer or a uniform."""
    if memory in layout.regions:
        return 1 << layout.row(layout.regions[memory])
    return span_mask(layout.uniforms[memory], memory.size or 0)
