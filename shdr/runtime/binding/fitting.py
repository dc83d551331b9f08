"""Whether an array can be used in place for what the shader declares, and what to do if it cannot."""

from __future__ import annotations

import math

import numpy as np

from shdr.ir.shapes import Array, Matrix, Shape, Struct, Vector
from shdr.runtime.arrays import describe
from shdr.runtime.binding.dtypes import dtype_of, element_dtype, matches
from shdr.runtime.binding.names import Selection
from shdr.runtime.binding.numbers import lattice_of
from shdr.support.errors import BindingError, Remedy


def check_fit(array: np.ndarray, shape: Shape, target: Selection) -> None:
    """Raises unless the array's bytes, made contiguous, are laid out as `shape`."""
    if isinstance(shape, Array):
        count = _elements(array, shape, target)
        if shape.length not in (None, count):
            raise _misfit(target, array, f"it needs {shape.length} elements, not {count}")
        return
    dtype = dtype_of(shape)
    _check_dtype(array, dtype.base, target)
    padded_vector = isinstance(shape, Vector) and (shape.count, array.size) == (3, 4)
    if array.size != math.prod(dtype.shape) and not padded_vector:
        raise _misfit(target, array, f"it needs shape {dtype.shape or (1,)}")


def needs_rearranging(array: np.ndarray, shape: Shape) -> bool:
    """Whether the array holds a matrix or a short row of scalars as the shader indexes it, which is not as it lies."""
    lattice = lattice_of(shape)
    if lattice is None or array.dtype != lattice.leaf.scalar.value or array.size != math.prod(lattice.axes):
        return False
    if isinstance(shape, Matrix):
        return shape.row_major or array.nbytes != shape.size
    return isinstance(shape, Array) and len(lattice.axes) == 1 and array.nbytes != shape.size


def holds_block(array: np.ndarray, block: Struct) -> bool:
    """Whether an array is one record of a block's dtype, with any length for the block's open array."""
    given = array.dtype.fields
    if given is None or array.size != 1 or any(field.name not in given for field in block.fields):
        return False
    length = (given[block.fields[-1].name][0].shape or (0,))[0]
    return all(
        given[field.name][1] == field.offset and matches(given[field.name][0], dtype_of(field.shape, length))
        for field in block.fields
    )


def _elements(array: np.ndarray, shape: Array, target: Selection) -> int:
    element = element_dtype(shape)
    lattice = lattice_of(shape.element)
    if lattice is not None and array.dtype.names is None:
        scalar = lattice.leaf.scalar
        _check_dtype(array, np.dtype(scalar.value), target)
        padded = element.shape if element.base.names is None else (*element.shape, element.base.itemsize // scalar.size)
        _check_axes(array, padded, spaced=element.base.names is not None, target=target)
    else:
        _check_dtype(array, element.base, target)
        _check_axes(array, element.shape, spaced=False, target=target)
    if array.nbytes % shape.stride:
        size = shape.stride // array.itemsize
        raise _misfit(target, array, f"{array.size} is not a multiple of the {size} that one element takes")
    return array.nbytes // shape.stride


def _check_axes(array: np.ndarray, element: tuple[int, ...], spaced: bool, target: Selection) -> None:
    """`spaced` elements are lone scalars with gaps between them, which a flat array would skip over unnoticed."""
    size, axes = math.prod(element), array.shape
    if size == 1 or array.size == 0 or (array.size == max(axes, default=1) and not spaced):
        return
    if any(math.prod(axes[start:]) == size for start in range(1, len(axes))):
        return
    if len(axes) > 1 and (axes[-1] == element[-1] or (axes[-1] % size == 0 and not spaced)):
        return
    wanted = ", ".join(map(str, element))
    reason = f"with any padding, each element takes {size} numbers; pad the array to shape (N, {wanted})"
    raise _misfit(target, array, reason).advising(Remedy.ALLOCATE, target.name)


def _check_dtype(array: np.ndarray, dtype: np.dtype, target: Selection) -> None:
    if array.dtype.hasobject or not matches(array.dtype, dtype):
        remedy = f"allocate it with kernel.zeros('{target.name}', N)" if dtype.names else f"use .astype(np.{dtype})"
        raise _misfit(target, array, f"it needs dtype {dtype}; {remedy}, or shdr.Raw(array) to reinterpret its bytes")


def _misfit(target: Selection, array: np.ndarray, reason: str) -> BindingError:
    return BindingError(f"{target} was given {describe(array)}: {reason}")
