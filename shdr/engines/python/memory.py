"""Memories as the generated code sees them: reading outside gives zero, and writing outside does nothing."""

from __future__ import annotations

import ctypes
import math
from collections.abc import Callable
from typing import Any

from shdr.ir import semantics
from shdr.ir.ops import Op
from shdr.ir.types import F16, F32, I64, UNSIGNED, Number, Scalar

_FORMATS = dict(zip(Scalar, "?bBhHiIqQefd", strict=True))
_SHOWN = 16  # elements, in a debugger

Index = int | float  # NaN stands for an index that failed its own array's test


def within(index: int, length: int) -> Index:
    """A subscript, or NaN if it is out of bounds: that survives the arithmetic which makes an address of it."""
    return index if 0 <= index < length else math.nan


def bytes_at(address: int, size: int) -> memoryview:
    return memoryview((ctypes.c_char * size).from_address(address) if size else bytearray()).cast("B")


class Bytes:
    """A run of bytes. Its attribute `f32`, and likewise for each type, is a view that is indexed by the byte."""

    def __init__(self, data: memoryview, *, writable: bool = True) -> None:
        self.data, self.size, self.writable = data, len(data), writable

    def __getattr__(self, name: str) -> View:
        if name.upper() not in Scalar.__members__:
            raise AttributeError(name)
        view = self.__dict__[name] = View(self, Scalar[name.upper()], 1)
        return view

    def __repr__(self) -> str:
        return f"<{self.size} bytes>"

    def clear(self) -> None:
        self.data[:] = bytes(self.size)

    def elements(self, type: Scalar) -> View:
        """A view that is indexed by the element."""
        return (View if type is F16 else _Singles if type is F32 else _Elements)(self, type, type.size)


class View:
    """Scalars of one type, at multiples of `unit` bytes. It is right for every access; subclasses add speed."""

    def __init__(self, storage: Bytes, type: Scalar, unit: int) -> None:
        self._storage, self._type, self._unit = storage, type, unit
        self._step = type.size // unit
        self._zero = semantics.normalise(type, 0)

    def __repr__(self) -> str:
        count = self._storage.size // self._type.size
        more = f", ... {count} in all" if count > _SHOWN else ""
        return f"[{', '.join(map(repr, self.read(0, min(count, _SHOWN))))}{more}]"

    def _bytes(self, index: Index) -> memoryview | None:
        if isinstance(index, float):
            return None
        start, size = I64.wrap(index * self._unit), self._type.size
        return self._storage.data[start : start + size] if 0 <= start <= self._storage.size - size else None

    def __getitem__(self, index: Index) -> Any:
        data = self._bytes(index)
        return semantics.from_bits(self._type, int.from_bytes(data, "little")) if data else self._zero

    def __setitem__(self, index: Index, value: Any) -> None:
        if self._storage.writable and (data := self._bytes(index)):
            data[:] = semantics.to_bits(self._type, value).to_bytes(len(data), "little")

    def read(self, index: Index, count: int) -> list[Any]:
        return [self[index + offset] for offset in range(0, count * self._step, self._step)]

    def write(self, index: Index, *values: Any) -> None:
        for value in values:
            self[index] = value
            index += self._step

    def atomic_load(self, index: Index) -> Number:
        return self._zero if index % self._step else self[index]

    def update(self, index: Index, combine: Callable[[Any, Any], Number], value: Number) -> Number:
        if index % self._step or not self._storage.writable:
            return self._zero
        old = self[index]
        self[index] = combine(old, value)
        return old

    def exchange(self, index: Index, value: Number) -> Number:
        return self.update(index, lambda _, new: new, value)

    def compare_exchange(self, index: Index, expected: Number, value: Number) -> Number:
        bits = semantics.operation(Op.BITCAST, UNSIGNED[self._type.bits], self._type)
        return self.update(index, lambda old, new: new if bits(old) == bits(expected) else old, value)


class _Elements(View):
    def __init__(self, storage: Bytes, type: Scalar, unit: int) -> None:
        super().__init__(storage, type, unit)
        self._length = storage.size // unit
        self._writable_length = self._length if storage.writable else 0
        self._items: Any = storage.data[: self._length * unit].cast(_FORMATS[type])  # type: ignore[call-overload]

    def __getitem__(self, index: Index) -> Any:
        return self._items[index] if 0 <= index < self._length else super().__getitem__(index)

    def __setitem__(self, index: Index, value: Any) -> None:
        if 0 <= index < self._writable_length and value == value:
            self._items[index] = value
        else:
            super().__setitem__(index, value)


class _Singles(_Elements):
    """Python's own conversion would change a signalling NaN, which may be data in disguise."""

    def __getitem__(self, index: Index) -> Any:
        if 0 <= index < self._length and (value := self._items[index]) == value:
            return value
        return View.__getitem__(self, index)


class Regions(dict[int, Bytes]):
    """Memories by their numbers. One that stands for none is empty."""

    def __missing__(self, region: int) -> Bytes:
        return _NOTHING


_NOTHING = Bytes(memoryview(b""), writable=False)
