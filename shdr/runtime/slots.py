"""Where arguments go. A slot is made once for a name, and then checks and places each value that is given for it."""

from __future__ import annotations

import struct
from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from shdr import limits
from shdr.errors import BindingError
from shdr.ir.nodes import REGION_SHIFT, Memory
from shdr.ir.points_to import HostPointer
from shdr.ir.shapes import Array, Shape, Struct, Vector
from shdr.ir.types import U32
from shdr.runtime import arrays
from shdr.runtime.arrays import Local, as_array, contiguous, describe, is_array, is_raw
from shdr.runtime.binding import Binding, Staged, mask_of, span_mask
from shdr.runtime.dtypes import dtype_of, extent
from shdr.runtime.fitting import check_fit, holds_block, needs_rearranging
from shdr.runtime.names import PICTURES, Target, is_block
from shdr.runtime.numbers import arrange, lattice_of

if TYPE_CHECKING:
    from shdr.runtime.binder import Binder

_PLAIN_NUMBERS = (int, float, np.float32, np.float64, np.int32, np.uint32, np.int64)


class Slot:
    def __init__(self, binder: Binder, target: Target) -> None:
        self.binder, self.target, self.name = binder, target, target.name
        self._parts: dict[str | int, Slot] = {}

    def put(self, binding: Binding, value: Any) -> None:
        raise NotImplementedError

    def part(self, key: str | int) -> Slot:
        """The slot of a member, an element or a path."""
        if key not in self._parts:
            found = self.target.element(key) if isinstance(key, int) else self.target.follow(f".{key}")
            self._parts[key] = self.binder.slot_at(found)
        return self._parts[key]

    def put_members(self, binding: Binding, members: Mapping[Any, object]) -> None:
        for key, value in members.items():
            self.part(key if isinstance(key, int) and key >= 0 else str(key)).put(binding, value)

    def refuse(self, value: object, wanted: str) -> BindingError:
        return BindingError(f"{self.target} takes {wanted}, but was given {describe(value)}")


def slot_for(binder: Binder, target: Target) -> Slot:
    port = target.port
    if port.kind in PICTURES and target.whole and not target.indices:
        return PictureSlot(binder, target)
    if port.kind in PICTURES:
        if target.several or not target.whole:
            raise BindingError(f"'{target.name}' cannot be given by itself: give the whole of '{port.name}'")
        return PictureElementSlot(binder, target)
    if target.several:
        return ListSlot(binder, target)
    if port.kind == "local":
        return LocalSlot(binder, target)
    if target.whole and is_block(port):
        return BlockSlot(binder, target)
    if port.kind in ("buffer", "atomic_counter"):
        return BufferSlot(binder, target) if len(target.path) == is_block(port) else PartSlot(binder, target)
    return UniformSlot(binder, target)


class ListSlot(Slot):
    """An array of blocks or of counters."""

    def put(self, binding: Binding, value: Any) -> None:
        length = self.target.port.array[len(self.target.indices)]
        if self.target.port.kind == "atomic_counter" and is_array(value):
            counters = as_array(value, self.name)
            value = [counters[index : index + 1] if counters.ndim == 1 else counters[index] for index in range(length)
                     if counters.shape[:1] == (length,)] or value  # fmt: skip
        if isinstance(value, Mapping):
            self.put_members(binding, value)
        elif isinstance(value, list | tuple) and len(value) <= length:
            self.put_members(binding, dict(enumerate(value)))
        else:
            raise self.refuse(value, f"a list of {length}")


class LocalSlot(Slot):
    def put(self, binding: Binding, value: Any) -> None:
        memory = self.target.port.memories[0][0]
        if not isinstance(value, Local):
            raise self.refuse(value, "shdr.Local(nbytes)")
        if memory in binding.shared_sizes and not binding.overriding:
            raise BindingError(f"'{self.name}' was given twice")
        binding.values[self] = value
        binding.shared_sizes[memory] = int(value.nbytes)


class PictureSlot(Slot):
    """An image, a texture, or a fragment shader's input or output; or a whole array of them."""

    def __init__(self, binder: Binder, target: Target) -> None:
        from shdr.runtime import images

        super().__init__(binder, target)
        self._bind, self._written = images.bind, binder.usage.writes(target.port)

    def put(self, binding: Binding, value: Any) -> None:
        port = self.target.port
        if port in binding.pictures and not binding.overriding:
            raise BindingError(f"'{self.name}' was given twice")
        binding.values[self] = value
        self.place(binding, value)

    def place(self, binding: Binding, value: object) -> None:
        port = self.target.port
        binding.pictures[port] = value
        binding.rows[port] = self._bind(port, value, self._written)
        for memories, row in zip(port.memories, binding.rows[port], strict=False):
            for memory, content in zip(memories, row, strict=True):
                binding.supply(memory, content)


class PictureElementSlot(Slot):
    """One of an array of images or textures."""

    def put(self, binding: Binding, value: Any) -> None:
        port, row = self.target.port, self.target.row
        known = binding.pictures.get(port)
        elements = list(known) if isinstance(known, list | tuple) else [None] * len(port.memories)
        if elements[row] is not None and not binding.overriding:
            raise BindingError(f"'{self.name}' was given twice")
        elements[row] = value
        binding.values[self] = value
        binding.pictures[port] = elements
        binding.rows.pop(port, None)  # the binder places the list once it is complete


class BlockSlot(Slot):
    """A whole storage block, uniform block or block of push constants."""

    def __init__(self, binder: Binder, target: Target) -> None:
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
            self.only.put(binding, array)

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
                binding.supply(buffer, _cut(memory[field.offset - start :], field.shape))


def _cut(memory: np.ndarray, shape: Shape) -> np.ndarray:
    """The bytes of one member, out of all those from its start on."""
    if isinstance(shape, Array) and shape.length is None:
        return memory[: memory.size - memory.size % shape.stride]
    return memory[: shape.size]


class ValueSlot(Slot):
    """Something of a fixed size whose value is copied."""

    def __init__(self, binder: Binder, target: Target, memory: Memory, offset: int) -> None:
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
        return (
            value[:3] if padded and isinstance(value, list | tuple | np.ndarray) and np.shape(value) == (4,) else value
        )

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
            return span_mask(0, self.shape.size)
        # A column of a row-major matrix lies between the other columns.
        one, (count,), (stride,) = self.lattice.leaf.scalar.size, self.lattice.axes, self.lattice.strides
        return ((1 << count * stride) - 1) // ((1 << stride) - 1) * span_mask(0, one)


class UniformSlot(ValueSlot):
    def __init__(self, binder: Binder, target: Target) -> None:
        memory = target.port.memories[target.row][0]
        super().__init__(binder, target, memory, target.offset)
        self.start = binder.layout.uniforms[memory] + target.offset
        self.mask = self.footprint() << self.start
        self.in_block = target.port.kind == "uniform_block"
        self.pack = None
        if isinstance(self.shape, Vector) and not self.shape.boolean:
            code = dtype_of(Vector(self.shape.scalar)).char if self.shape.scalar.is_float else _code(self.shape)
            self.pack = struct.Struct(f"={self.shape.count}{code}").pack_into

    def destination(self, binding: Binding) -> tuple[bytearray, int]:
        binding.claim(self.mask, self.name)
        return binding.frame, self.start

    def put(self, binding: Binding, value: Any) -> None:
        if self.pack and not binding.given & self.mask:
            numbers = (value,) if type(value) in _PLAIN_NUMBERS else value if type(value) is tuple else ()
            try:
                self.pack(binding.frame, self.start, *numbers)
            except (struct.error, OverflowError, TypeError):
                pass  # the general way knows what is wrong, if anything is
            else:
                binding.given |= self.mask
                binding.values[self] = value
                return
        super().put(binding, value)
        binding.volatile |= self.in_block and is_array(value) and not isinstance(value, bytes)


def _code(vector: Vector) -> str:
    code = {8: "b", 16: "h", 32: "i", 64: "q"}[vector.scalar.bits]
    return code if vector.scalar.is_signed else code.upper()


class PartSlot(ValueSlot):
    """A value for a storage block. It is copied in, and out again if it is an array that the shader may write."""

    def __init__(self, binder: Binder, target: Target) -> None:
        port, shape = target.port, target.port.shape
        index = target.path[0] if is_block(port) else 0
        field = shape.fields[index] if isinstance(shape, Struct) else None
        super().__init__(
            binder, target, port.memories[target.row][index], target.offset - (field.offset if field else 0)
        )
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
                binding.write_backs.append((contiguous(as_array(value, self.name), self.name, True), self))

    def write_back(self, binding: Binding, array: np.ndarray) -> None:
        content = binding.arrays[self.memory]
        if self.lattice and array.dtype.names is None and array.size == np.prod(self.lattice.axes):
            array[...] = self.lattice.view(content, self.offset).reshape(array.shape)
        else:
            size = min(array.nbytes, self.shape.size)
            arrays.flat_bytes(array)[:size] = content[self.offset : self.offset + size]


class BufferSlot(Slot):
    """A member of a storage block, an OpenCL pointer or an atomic counter: an array that is used in place."""

    def __init__(self, binder: Binder, target: Target) -> None:
        super().__init__(binder, target)
        self.memory = target.port.memories[target.row][target.path[0] if target.path else 0]
        self.shape = target.shape or Vector(U32)
        self.written = binder.writes(target.port, self.memory)
        self.mask = mask_of(binder.layout, self.memory)
        self.open = isinstance(self.shape, Array) and self.shape.length is None
        self.fits: tuple[np.dtype, tuple[int, ...]] | None = None  # the last dtype and shape that were accepted

    def put(self, binding: Binding, value: Any) -> None:
        if type(value) is np.ndarray and (value.dtype, value.shape) == self.fits:
            array = contiguous(value, self.name, self.written)
        elif (found := self._in_place(value)) is not None:
            array = found
        else:
            self._put_copy(binding, value)
            return
        binding.claim(self.mask, self.name)
        binding.values[self] = value
        binding.attach(self.memory, array)
        if binding.staged:
            binding.staged.pop(self.memory, None)

    def _in_place(self, value: object) -> np.ndarray | None:
        if not is_array(value) and not is_raw(value) and not isinstance(value, np.void):
            return None
        if isinstance(self.shape, Vector) and self.shape.pointer:
            return None
        if is_raw(value):
            memory = arrays.raw_bytes(value, self.name, self.written)
            if memory.size < extent(self.shape):
                raise BindingError(f"{self.target} takes {extent(self.shape)} bytes, but was given {memory.size}")
            return _cut(memory, self.shape) if is_block(self.target.port) else memory
        array = as_array(value, self.name)
        if needs_rearranging(array, self.shape):
            return None
        check_fit(array, self.shape, self.target)
        self.fits = (array.dtype, array.shape)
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
