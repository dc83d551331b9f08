"""Slots whose values are copied: uniforms, and parts of storage blocks."""

from __future__ import annotations

import functools
import struct
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from shdr.ir.analysis.points_to import HostPointer
from shdr.ir.nodes import REGION_SHIFT, Memory
from shdr.ir.shapes import Array, Struct, Vector
from shdr.ir.types import Scalar
from shdr.runtime import arrays
from shdr.runtime.arrays import Raw, as_array, contiguous, is_array, is_raw
from shdr.runtime.binding.dtypes import extent
from shdr.runtime.binding.fitting import check_fit
from shdr.runtime.binding.names import Selection, is_block
from shdr.runtime.binding.numbers import arrange, lattice_of
from shdr.runtime.binding.state import Binding, Slot, SlotTable, Staged, mask_of, span_mask
from shdr.support import limits
from shdr.support.errors import BindingError

_PLAIN_NUMBERS = frozenset({bool, int, float, np.float32, np.float64, np.int32, np.uint32, np.int64})
_STRUCT_CODES = dict(zip(Scalar, "?bBhHiIqQefd", strict=True))


class ValueSlot(Slot):
    """Something of a fixed size whose value is copied."""

    def __init__(self, binder: SlotTable, target: Selection, memory: Memory, offset: int) -> None:
        super().__init__(binder, target)
        assert target.shape is not None
        self.shape, self.memory, self.offset = target.shape, memory, offset
        self.lattice = lattice_of(self.shape)
        places = {HostPointer(memory, offset), HostPointer(memory, None)}
        self.writes_pointee = bool(places & binder.usage.written_through)
        self.is_pointer = isinstance(self.shape, Vector) and self.shape.size == 8 and self.shape.scalar.is_integer
        self.is_pointer &= getattr(self.shape, "pointer", False) or bool(places & binder.usage.followed)

    def destination(self, binding: Binding) -> tuple[bytearray, int]:
        """Claims the slot's bytes, and says where they are."""
        raise NotImplementedError

    def put(self, binding: Binding, value: Any) -> None:
        if isinstance(value, Mapping):
            self.put_members(binding, value)
        elif isinstance(value, list | tuple) and self._takes_apart(value):
            self._put_items(binding, value)
        else:
            self._put_whole(binding, value)
            binding.values[self] = value

    def _takes_apart(self, items: list[Any] | tuple[Any, ...]) -> bool:
        if self.lattice is None:
            return True
        if not isinstance(self.shape, Array):
            return False
        return self.lattice.leaf.pointer or (self.binder.unset_is_zero and len(items) < (self.shape.length or 0))

    def _put_items(self, binding: Binding, items: list[Any] | tuple[Any, ...]) -> None:
        if not isinstance(self.shape, Struct):
            self.put_members(binding, dict(enumerate(items)))
        elif len(items) == len(self.shape.fields):
            self.put_members(binding, {field.name: item for field, item in zip(self.shape.fields, items, strict=True)})
        else:
            raise self.refuse(items, f"a dict of its {len(self.shape.fields)} members")

    def _put_whole(self, binding: Binding, value: object) -> None:
        if self.is_pointer and is_array(value) and not self._is_address(value):
            region = binding.reach(arrays.raw_bytes(value, self.name, self.writes_pointee))
            struct.pack_into("=Q", *self.destination(binding), region << REGION_SHIFT)
        elif (content := self._laid_out(value)) is not None:
            memory, offset = self.destination(binding)
            content = content if self.target.whole else content[: extent(self.shape)]
            memory[offset : offset + len(content)] = content
        elif self.lattice is None:
            raise self.refuse(value, "a dict" if isinstance(self.shape, Struct) else "a list of dicts")
        else:
            numbers = arrange(self._without_padding(value), self.lattice, self.target)
            self.lattice.view(*self.destination(binding))[...] = numbers

    def _is_address(self, value: object) -> bool:
        return isinstance(value, np.ndarray) and value.ndim == 0 and value.dtype.kind in "iu"

    def _without_padding(self, value: Any) -> object:
        """OpenCL's hosts keep a three-component vector in four."""
        padded = self.binder.program.kind == "opencl" and isinstance(self.shape, Vector) and self.shape.count == 3
        axes = (len(value),) if isinstance(value, list | tuple) else getattr(value, "shape", None)
        return value[:3] if padded and axes == (4,) else value

    def _laid_out(self, value: object) -> bytes | None:
        """The bytes of a value that comes in the shader's own layout."""
        if is_raw(value):
            memory = arrays.raw_bytes(value, self.name, written=False)
            if memory.size < extent(self.shape):
                raise BindingError(f"{self.target} takes {extent(self.shape)} bytes, but was given {memory.size}")
            return memory[: self.shape.size].tobytes()
        if not is_array(value) and not isinstance(value, np.void):
            return None
        array = as_array(value, self.name)
        if self.lattice and array.dtype.names is None:
            padded = array.nbytes == self.shape.size and array.size != np.prod(self.lattice.axes)
            if not padded or array.dtype != self.lattice.leaf.scalar.value:
                return None
        check_fit(array, self.shape, self.target)
        return array.tobytes()[: self.shape.size]

    def footprint(self) -> int:
        """The bytes that the slot fills, counted from its first."""
        if self.target.whole or self.lattice is None or len(self.lattice.axes) != 1:
            # Direct3D packs a member into the padding that ends the array or matrix before it.
            return span_mask(0, self.shape.size if self.target.whole else extent(self.shape))
        # A column of a row-major matrix lies between the other columns.
        one, (count,), (stride,) = self.lattice.leaf.scalar.size, self.lattice.axes, self.lattice.strides
        return ((1 << count * stride) - 1) // ((1 << stride) - 1) * span_mask(0, one)


class UniformSlot(ValueSlot):
    def __init__(self, binder: SlotTable, target: Selection) -> None:
        memory = target.port.memories[target.row][0]
        super().__init__(binder, target, memory, target.offset)
        self.start = binder.layout.uniforms[memory] + target.offset
        self.mask = self.footprint() << self.start
        self.in_block = target.port.kind == "uniform_block"
        self.pack = _packer(self.shape) if isinstance(self.shape, Vector) else None

    def destination(self, binding: Binding) -> tuple[bytearray, int]:
        binding.claim(self.mask, self.name)
        return binding.frame, self.start

    def put(self, binding: Binding, value: Any) -> None:
        if self.pack and not binding.given & self.mask:
            kind = type(value)
            numbers = (value,) if kind in _PLAIN_NUMBERS else value if kind is tuple or kind is list else ()
            if kind is np.ndarray and value.ndim == 1 and not (self.is_pointer or self.in_block):
                numbers = value[:17].tolist()  # one more than any vector has
            try:
                self.pack(binding.frame, self.start, *numbers)
            except (struct.error, OverflowError, TypeError, ValueError):
                pass  # the general way knows what is wrong, if anything is
            else:
                binding.given |= self.mask
                binding.values[self] = value
                return
        super().put(binding, value)
        binding.volatile |= self.in_block and is_array(value) and not isinstance(value, bytes)

    def kept(self, value: Any) -> object:
        if self.in_block or self.is_pointer or not (is_array(value) or isinstance(value, Raw | np.void)):
            return super().kept(value)
        if is_raw(value):
            return arrays.raw_bytes(value, self.name, written=False).tobytes()
        return as_array(value, self.name).copy()


def _packer(vector: Vector) -> Callable[..., None]:
    """A quick way to write plain numbers. It raises for anything else."""
    pack = struct.Struct(f"={vector.count}{_STRUCT_CODES[vector.scalar]}").pack_into
    if vector.boolean:
        return lambda frame, start, *truths: pack(frame, start, *[abs(truth) > 0 for truth in truths])
    return pack


class PartSlot(ValueSlot):
    """A value for a storage block. It is copied in, and out again if it is an array that the shader may write."""

    def __init__(self, binder: SlotTable, target: Selection) -> None:
        port, shape = target.port, target.port.shape
        index = target.path[0] if is_block(port) else 0
        field = shape.fields[index] if isinstance(shape, Struct) else None
        offset = target.offset - (field.offset if field else 0)
        super().__init__(binder, target, port.memories[target.row][index], offset)
        holder = field.shape if field else shape
        assert holder is not None
        stride = holder.stride if isinstance(holder, Array) else 1
        self.size = holder.size or -(-(self.offset + self.shape.size) // stride) * stride
        if self.size > limits.SHARED_BYTES:
            raise BindingError(f"{target} lies too far into its buffer to be given by itself: pass an array")

    def destination(self, binding: Binding) -> tuple[bytearray, int]:
        if self.memory not in binding.staged:
            if self.memory in binding.arrays:
                raise BindingError(f"'{self.name}' lies in an array that was given too; set it in that array")
            binding.staged[self.memory] = Staged()
            binding.given |= mask_of(binding.layout, self.memory)
        staged, mask = binding.staged[self.memory], self.footprint() << self.offset
        if staged.given & mask and not binding.overriding:
            raise BindingError(f"'{self.name}' was given twice")
        staged.given |= mask
        staged.content += bytes(max(self.size - len(staged.content), 0))
        return staged.content, self.offset

    def _put_whole(self, binding: Binding, value: object) -> None:
        super()._put_whole(binding, value)
        if is_array(value) and not self.is_pointer:
            binding.volatile = True
            if self.binder.writes(self.target.port, self.memory):
                array = contiguous(as_array(value, self.name), self.name, True)
                binding.note_tensor(array)
                binding.write_backs.append(functools.partial(self._write_back, array))

    def _write_back(self, array: np.ndarray, binding: Binding) -> None:
        content = binding.arrays[self.memory]
        if self.lattice and array.dtype.names is None and array.size == np.prod(self.lattice.axes):
            array[...] = self.lattice.view(content, self.offset).reshape(array.shape)
        else:
            size = min(array.nbytes, self.shape.size)
            arrays.flat_bytes(array)[:size] = content[self.offset : self.offset + size]
