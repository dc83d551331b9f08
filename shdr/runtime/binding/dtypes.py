"""NumPy's view of the layouts that shaders declare."""

from __future__ import annotations

import functools
import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from shdr.ir.shapes import Array, Matrix, Shape, Struct, Vector
from shdr.support.errors import BindingError


@functools.lru_cache(1024)
def dtype_of(shape: Shape, length: int = 0) -> np.dtype:
    """A dtype with the shape's offsets. An open array in it gets `length` elements."""
    if isinstance(shape, Vector):
        return np.dtype(shape.scalar.value if shape.count == 1 else (shape.scalar.value, (shape.count,)))
    if isinstance(shape, Matrix):
        padded = shape.stride // shape.scalar.size
        return np.dtype((shape.scalar.value, (shape.size // shape.stride, padded)))
    try:
        if isinstance(shape, Array):
            element = element_dtype(shape)
            return np.dtype((element.base, (length if shape.length is None else shape.length, *element.shape)))
        return _record(shape, length)
    except (ValueError, OverflowError) as error:
        raise BindingError("NumPy cannot describe a record of 2 GiB or more; pass its members one by one") from error


def _record(shape: Struct, length: int) -> np.dtype:
    formats = [dtype_of(field.shape, length) for field in shape.fields]
    offsets = [field.offset for field in shape.fields]
    size = max([shape.size] + [offset + format.itemsize for offset, format in zip(offsets, formats, strict=True)])
    names = [field.name or f"f{index}" for index, field in enumerate(shape.fields)]
    return np.dtype({"names": names, "formats": formats, "offsets": offsets, "itemsize": size})


def element_dtype(array: Array) -> np.dtype:
    """The dtype of one element, with its padding: four numbers for a `vec3` whose stride is 16."""
    element, dtype = array.element, dtype_of(array.element)
    if dtype.itemsize == array.stride:
        return dtype
    if isinstance(element, Struct):
        return dtype_of(Struct(element.name, element.fields, array.stride))
    if isinstance(element, Vector) and element.count > 1:
        return np.dtype((dtype.base, (array.stride // element.scalar.size,)))
    return np.dtype({"names": ["value"], "formats": [dtype], "itemsize": array.stride})


def sole_array(shape: Shape) -> Array | None:
    """The array that a shape is, or that is a block's only member."""
    if isinstance(shape, Struct) and len(shape.fields) == 1 and shape.fields[0].offset == 0:
        shape = shape.fields[0].shape
    return shape if isinstance(shape, Array) else None


def matches(given: np.dtype, declared: np.dtype) -> bool:
    """Whether each declared field is there, with its type and offset. Further fields may name the padding."""
    if given == declared:
        return True
    if given.shape != declared.shape or given.itemsize != declared.itemsize:
        return _is_padded_vector(given, declared)
    if declared.shape:
        return matches(given.base, declared.base)
    theirs: Mapping[str, Any] = given.fields or {}
    return declared.fields is not None and all(
        name in theirs and theirs[name][1] == offset and matches(theirs[name][0], dtype)
        for name, (dtype, offset, *_) in declared.fields.items()
    )


def _is_padded_vector(given: np.dtype, declared: np.dtype) -> bool:
    """Records often give a three-component field four, or a matrix one flat run of numbers."""
    if given.base != declared.base or not declared.shape or declared.base.names:
        return False
    return math.prod(given.shape) == math.prod(declared.shape) or (declared.shape, given.shape) == ((3,), (4,))


def extent(shape: Shape) -> int:
    """The bytes up to the end of the last scalar: the size without trailing padding. An open array has none."""
    if isinstance(shape, Matrix):
        return shape.size - shape.stride + shape.scalar.size * (shape.columns if shape.row_major else shape.rows)
    if isinstance(shape, Array):
        return shape.size - shape.stride + extent(shape.element) if shape.length else 0
    if isinstance(shape, Struct):
        ends = [field.offset + size for field in shape.fields if (size := extent(field.shape))]
        return max(ends, default=0)
    return shape.size


def type_name(shape: Shape) -> str:
    """A shape in words that suit any shader language: `float32x3`, `Light[]`."""
    if isinstance(shape, Vector):
        scalar = "bool" if shape.boolean else "address" if shape.pointer else shape.scalar.value
        return scalar if shape.count == 1 else f"{scalar}x{shape.count}"
    if isinstance(shape, Matrix):
        return f"{shape.scalar.value} matrix of {shape.columns} columns and {shape.rows} rows"
    if isinstance(shape, Array):
        lengths = ""
        while isinstance(shape, Array):
            lengths, shape = lengths + f"[{'' if shape.length is None else shape.length}]", shape.element
        return type_name(shape) + lengths
    return shape.name or "struct"
