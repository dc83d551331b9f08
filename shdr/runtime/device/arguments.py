"""Binds bytes to a program's ports, as a driver does. A host finds each port by its index or its binding."""

from __future__ import annotations

from typing import Any

import numpy as np

from shdr.engines.dispatch import Dispatch, Grid
from shdr.ir.nodes import Memory
from shdr.ir.program import Port
from shdr.ir.shapes import Struct
from shdr.runtime.device.frame import Frame, member_bytes
from shdr.runtime.device.storage import Storage


class Arguments(Frame):
    """A frame that outlives its launches: a port keeps what it was given until it is given something else."""

    def __init__(self, frame: Frame) -> None:
        super().__init__(frame.layout, frame.frame)
        self.arrays |= frame.arrays
        self.values: dict[Port, Any] = {}  # what each port was given
        self.defined: dict[Memory, np.ndarray] = {}
        self.write_only: set[Memory] = set()

    def copy(self) -> Arguments:
        other = Arguments(self)
        other.values, other.shared_sizes, other.huge = self.values.copy(), self.shared_sizes.copy(), self.huge
        other.defined, other.write_only = self.defined.copy(), self.write_only.copy()
        return other

    def snapshot(self, grid: Grid) -> Dispatch:
        """As `dispatch`, but it shares nothing that a port can change."""
        dispatch = self.dispatch(grid)
        dispatch.frame, dispatch.arrays = self.frame.copy(), self.arrays.copy()
        dispatch.shared_sizes = self.shared_sizes.copy()
        return dispatch

    def put_uniform(self, port: Port, content: bytes) -> None:
        self.values[port] = content
        self.supply(port.memories[0][0], content)

    def put_local(self, port: Port, size: int) -> None:
        self.values[port] = self.shared_sizes[port.memories[0][0]] = size

    def put_buffer(self, port: Port, storage: Storage, write_only: bool = False) -> None:
        """The storage is used in place. Each member of a block gets its own part of it."""
        self.values[port] = storage
        if isinstance(port.shape, Struct):
            for field, memory in zip(port.shape.fields, port.memories[0], strict=True):
                self.attach(memory, member_bytes(storage.data[field.offset :], field.shape))
            return
        memory = port.memories[0][0]
        self.attach(memory, storage.data)
        if storage.defined is None:
            self.defined.pop(memory, None)
        else:
            self.defined[memory] = storage.defined
        (self.write_only.add if write_only else self.write_only.discard)(memory)

    def put_image(self, port: Port, row: tuple[np.ndarray, bytes, bytes], value: object) -> None:
        """`row` has the contents that `ir.images` describes, and `value` is what they were made from."""
        self.values[port] = value
        for memory, content in zip(port.memories[0], row, strict=True):
            self.supply(memory, content)  # type: ignore[arg-type]
