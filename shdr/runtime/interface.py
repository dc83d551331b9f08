"""What a kernel tells its callers of the resources that it takes."""

from __future__ import annotations

import operator
from dataclasses import dataclass, field

import numpy as np

from shdr.ir.analysis.usage import Usage
from shdr.ir.program import Port, PortKind
from shdr.ir.shapes import Array, Struct
from shdr.runtime.arrays import describe
from shdr.runtime.binding.dtypes import dtype_of, element_dtype, sole_array
from shdr.runtime.binding.names import PICTURES, Selection
from shdr.support.errors import BindingError


@dataclass(frozen=True, slots=True)
class Resource:
    """One parameter of a kernel.

    `dtype` has the layout's offsets. For a pointer, or a block that is just one open array, it is an element's.
    `used` and `written` tell what the code that the entry point can reach does, whatever is declared.
    """

    name: str
    kind: PortKind
    set: int | None
    binding: int | None
    location: int | None
    dtype: np.dtype
    written: bool
    used: bool
    declaration: str = field(repr=False)


def resource(port: Port, name: str, usage: Usage) -> Resource:
    place = port.set, port.binding, port.location
    return Resource(name, port.kind, *place, _dtype(port), usage.writes(port), usage.uses(port), port.declaration)


def _dtype(port: Port) -> np.dtype:
    if port.kind in PICTURES:
        from shdr.runtime.images import ports as images

        return images.dtype(port)
    if port.shape is None:
        return np.dtype(np.uint32)
    array = sole_array(port.shape)
    try:
        return element_dtype(array) if array and array.length is None else dtype_of(port.shape)
    except BindingError:  # too large for NumPy to describe as one record
        return element_dtype(array) if array else np.dtype(np.uint8)


def zeros(target: Selection, length: int | tuple[int, ...] | None) -> np.ndarray:
    if target.port.kind in PICTURES:
        from shdr.runtime.images import ports as images

        return images.zeros(target.port, _lengths(target, length))
    shape = target.shape
    if shape is None or target.port.kind == "atomic_counter":
        return np.zeros(target.port.array if target.several else 1, np.uint32)
    if array := sole_array(shape):
        if array.length is not None and length not in (None, array.length):
            raise BindingError(f"{target} has {array.length} elements, not {length}")
        return np.zeros(_lengths(target, array.length or length), element_dtype(array))
    tail = shape.fields[-1].shape if isinstance(shape, Struct) and shape.fields else None
    if isinstance(tail, Array) and tail.length is None:
        return np.zeros((), dtype_of(shape, int(np.prod(_lengths(target, length)))))
    return np.zeros(() if length is None else _lengths(target, length), dtype_of(shape))


def _lengths(target: Selection, length: int | tuple[int, ...] | None) -> tuple[int, ...]:
    try:
        lengths = tuple(map(operator.index, length if isinstance(length, tuple | list) else (length,)))  # type: ignore[arg-type]
    except TypeError:
        lengths = (-1,)
    if min(lengths, default=-1) < 0:
        raise BindingError(f"zeros needs a length for {target}, not {describe(length)}")
    return lengths
