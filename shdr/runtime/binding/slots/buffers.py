"""Slots for whole blocks, and for arrays that are used in place."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from shdr.ir.frame import HUGE, ROW
from shdr.ir.shapes import Array, Struct, Vector
from shdr.ir.types import U32
from shdr.runtime import arrays
from shdr.runtime.arrays import as_array, contiguous, is_array, is_raw
from shdr.runtime.binding.dtypes import extent
from shdr.runtime.binding.fitting import check_fit, holds_block, needs_rearranging
from shdr.runtime.binding.names import Selection, is_block
from shdr.runtime.binding.numbers import lattice_of
from shdr.runtime.binding.slots.values import PartSlot
from shdr.runtime.binding.state import Binding, Slot, SlotTable, mask_of
from shdr.runtime.device.frame import member_bytes
from shdr.runtime.device.pointers import address_of
from shdr.support.errors import BindingError


class BlockSlot(Slot):
    """A whole storage block, uniform block or block of push constants."""

    def __init__(self, binder: SlotTable, target: Selection) -> None:
        super().__init__(binder, target)
        assert isinstance(target.shape, Struct)
        self.shape = target.shape
        self.memories = target.port.memories[target.row]
        self.written = binder.writes(target.port)
        self.only = self.part(self.shape.fields[0].name) if len(self.shape.fields) == 1 else None
        self.mask = sum(mask_of(binder.layout, memory) for memory in self.memories)

    def put(self, binding: Binding, value: Any) -> None:
        if self.only and type(value) is np.ndarray and value.dtype.names is None and self.target.port.kind == "buffer":
            self.only.put(binding, value)
        elif isinstance(value, Mapping):
            self.put_members(binding, value)
        elif is_raw(value):
            self._put_bytes(binding, value, arrays.raw_bytes(value, self.name, self.written))
        elif is_array(value) or isinstance(value, np.void):
            self._put_array(binding, value, as_array(value, self.name))
        elif self.only:
            self.only.put(binding, value)
        else:
            raise self.refuse(value, "a dict of its members, an array of its dtype or raw memory")

    def _put_array(self, binding: Binding, value: object, array: np.ndarray) -> None:
        if holds_block(array, self.shape):
            last = self.shape.fields[-1]
            end = max(last.offset + array[last.name].nbytes, extent(self.shape))
            self._put_bytes(binding, value, arrays.raw_bytes(array, self.name, self.written)[:end])
        elif self.only is None:
            remedy = f"such as kernel.zeros('{self.name}') makes, or raw memory such as shdr.Raw(array)"
            raise self.refuse(array, f"a dict of its members, one record of its dtype {remedy}")
        else:
            lattice = lattice_of(self.shape.fields[0].shape)
            if lattice and array.dtype.names is None and array.dtype != lattice.leaf.scalar.value:
                raise self.refuse(array, f"an array of dtype {lattice.leaf.scalar.value}")
            self.only.put(binding, value)

    def _put_bytes(self, binding: Binding, value: object, memory: np.ndarray) -> None:
        if memory.size < extent(self.shape):
            raise BindingError(f"{self.target} takes {extent(self.shape)} bytes or more, but was given {memory.size}")
        binding.claim(self.mask, self.name)
        binding.values[self] = value
        binding.blocks[self.target.port, self.target.row] = memory
        self.share(binding, memory)
        binding.volatile |= self.target.port.kind != "buffer" and not isinstance(value, bytes)

    def share(self, binding: Binding, memory: np.ndarray, start: int = 0) -> None:
        """Lays the block over bytes that begin at its offset `start`."""
        if self.target.port.kind != "buffer":
            binding.supply(self.memories[0], memory[: self.shape.size].tobytes())
            return
        for field, buffer in zip(self.shape.fields, self.memories, strict=True):
            if 0 <= field.offset - start <= memory.size:
                binding.staged.pop(buffer, None)
                binding.supply(buffer, member_bytes(memory[field.offset - start :], field.shape))


class BufferSlot(Slot):
    """A member of a storage block, an OpenCL pointer or an atomic counter: an array that is used in place."""

    def __init__(self, binder: SlotTable, target: Selection) -> None:
        super().__init__(binder, target)
        self.memory = target.port.memories[target.row][target.path[0] if target.path else 0]
        self.shape = target.shape or Vector(U32)
        self.written = binder.writes(target.port, self.memory)
        self.mask = mask_of(binder.layout, self.memory)
        self.row = binder.layout.row(binder.layout.regions[self.memory])
        self.open = isinstance(self.shape, Array) and self.shape.length is None
        self.fits: tuple[np.dtype, tuple[int, ...]] | None = None  # the last dtype and shape that were accepted

    def put(self, binding: Binding, value: Any) -> None:
        familiar = type(value) is np.ndarray and (value.dtype, value.shape) == self.fits
        if familiar and value.flags.carray and not binding.given & self.mask:
            # Most of a small launch's time is spent here, so this is `claim` and `attach` for the plainest case.
            ROW.pack_into(binding.frame, self.row, address_of(value), value.nbytes, value.nbytes)
            binding.given |= self.mask
            binding.values[self] = binding.arrays[self.memory] = value
            return
        array = contiguous(value, self.name, self.written) if familiar else self._in_place(value)
        if array is None:
            self._put_copy(binding, value)
            return
        binding.claim(self.mask, self.name)
        binding.values[self] = value
        binding.attach(self.memory, array)
        binding.staged.pop(self.memory, None)

    def _in_place(self, value: object) -> np.ndarray | None:
        if not is_array(value) and not is_raw(value) and not isinstance(value, np.void):
            return None
        if isinstance(self.shape, Vector) and self.shape.pointer:
            return None
        if is_raw(value) or self.target.port.takes_any_dtype:
            memory = arrays.raw_bytes(value, self.name, self.written)
            if memory.size < extent(self.shape):
                raise BindingError(f"{self.target} takes {extent(self.shape)} bytes, but was given {memory.size}")
            return member_bytes(memory, self.shape) if is_block(self.target.port) else memory
        array = as_array(value, self.name)
        if needs_rearranging(array, self.shape):
            return None
        check_fit(array, self.shape, self.target)
        self.fits = (array.dtype, array.shape) if array.nbytes < HUGE else None
        return contiguous(array, self.name, self.written)

    def _put_copy(self, binding: Binding, value: object) -> None:
        results_lost = isinstance(self.shape, Array) or self.target.port.kind == "atomic_counter"
        if self.written and results_lost and not is_array(value):
            raise self.refuse(value, "an array, since the shader writes it")
        if self.open and not isinstance(value, list | tuple | Mapping):
            raise self.refuse(value, "an array")
        target = replace(self.target, shape=self.shape)
        if isinstance(self.shape, Array) and self.open and isinstance(value, list | tuple):
            target = replace(target, shape=replace(self.shape, length=_length_of(value, self.shape)))
        if binding.overriding:
            binding.arrays.pop(self.memory, None)
        copy = PartSlot(self.binder, target)
        copy.put(binding, value)
        if binding.values.pop(copy, None) is not None:
            binding.values[self] = value


def _length_of(items: list[Any] | tuple[Any, ...], array: Array) -> int:
    """How many elements a list holds, be it nested or flat."""
    lattice = lattice_of(array.element)
    flat = lattice is not None and not any(isinstance(item, list | tuple | np.ndarray) for item in items)
    return len(items) // int(np.prod(lattice.axes)) if lattice and flat else len(items)
