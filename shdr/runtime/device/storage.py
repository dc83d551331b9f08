"""Device memory: bytes, and under the checker a record of which of them have been written."""

from __future__ import annotations

import ctypes
import sys
from typing import NamedTuple

import numpy as np

from shdr.ir.program import Size
from shdr.runtime.device.pointers import address_of

ALIGNMENT = 128  # the size of the widest vector, `long16`

_ALL_MEMORY = ctypes.c_char * sys.maxsize  # ctypes would make a class for each size


class Storage(NamedTuple):
    """Both arrays are uint8, of one shape. With no `defined`, every byte counts as written."""

    data: np.ndarray
    defined: np.ndarray | None = None

    @staticmethod
    def allocate(size: int, unset: bool = False) -> Storage:
        """Zeros, which the checker takes for unset if asked to."""
        room = np.zeros(size + ALIGNMENT, np.uint8)
        start = -address_of(room) % ALIGNMENT
        return Storage(room[start : start + size], np.zeros(size, np.uint8) if unset else None)

    @staticmethod
    def at(address: int, size: int) -> Storage:
        """Memory that someone else owns."""
        return Storage(np.frombuffer(_ALL_MEMORY.from_address(address), np.uint8, size))  # type: ignore[call-overload]

    def part(self, offset: int, size: int) -> Storage:
        """Raises `IndexError` if it does not lie inside."""
        if not 0 <= offset <= offset + size <= self.data.size:
            raise IndexError(f"bytes {offset} to {offset + size} are not within {self.data.size}")
        span = slice(offset, offset + size)
        return Storage(self.data[span], None if self.defined is None else self.defined[span])

    def box(self, offset: int, size: Size, row_pitch: int, slice_pitch: int) -> Storage:
        """Slices of rows of bytes. `size` is the bytes in a row, the rows in a slice, and the slices."""
        whole = self.part(offset, box_span(size, row_pitch, slice_pitch))
        strides = slice_pitch * (size[2] > 1), row_pitch * (size[1] > 1), 1

        def view(flat: np.ndarray) -> np.ndarray:
            return np.ndarray(size[::-1], np.uint8, flat, strides=strides)

        return Storage(view(whole.data), None if whole.defined is None else view(whole.defined))

    def copy_from(self, source: Storage) -> None:
        self.data[...] = source.data
        if self.defined is not None:
            self.defined[...] = 1 if source.defined is None else source.defined

    def fill(self, pattern: bytes) -> None:
        """Repeats a pattern whose length is a power of two, along the last axis."""
        (unit,) = np.frombuffer(pattern, f"u{len(pattern)}" if len(pattern) <= 8 else f"V{len(pattern)}")
        self.data.view(unit.dtype)[...] = unit
        self.define()

    def define(self) -> None:
        if self.defined is not None:
            self.defined[...] = 1

    def read_only(self) -> Storage:
        """A view to which a shader's writes are dropped, and are findings under the checker."""
        data = self.data.view()
        data.flags.writeable = False
        return Storage(data, self.defined)


def box_span(size: Size, row_pitch: int, slice_pitch: int) -> int:
    """The bytes from the first of a box to its last."""
    width, height, depth = size
    return (depth - 1) * slice_pitch + (height - 1) * row_pitch + width if min(size) else 0
