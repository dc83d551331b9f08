"""Python's numbers and sequences as the scalars, vectors, matrices and arrays of a shader."""

from __future__ import annotations

import math
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from shdr.ir.shapes import Array, Matrix, Shape, Vector
from shdr.runtime.arrays import as_array, describe, is_array
from shdr.support.errors import BindingError


class Lattice(NamedTuple):
    """Where the scalars of a shape with no structs are. Axes are in the order of the shader's subscripts."""

    leaf: Vector
    axes: tuple[int, ...]
    strides: tuple[int, ...]

    def view(self, memory: Any, offset: int = 0) -> np.ndarray:
        return np.ndarray(self.axes, self.leaf.scalar.value, memory, offset, self.strides)


def lattice_of(shape: Shape, length: int = 0) -> Lattice | None:
    """None if the shape holds a struct. An open array gets `length` elements."""
    if isinstance(shape, Vector):
        return Lattice(shape, (shape.count,), (shape.scalar.size,)) if shape.count > 1 else Lattice(shape, (), ())
    if isinstance(shape, Matrix):
        strides = (shape.scalar.size, shape.stride) if shape.row_major else (shape.stride, shape.scalar.size)
        return Lattice(Vector(shape.scalar), (shape.columns, shape.rows), strides)
    if isinstance(shape, Array) and (inner := lattice_of(shape.element)):
        count = length if shape.length is None else shape.length
        return Lattice(inner.leaf, (count, *inner.axes), (shape.stride, *inner.strides))
    return None


def arrange(value: object, lattice: Lattice, what: object) -> np.ndarray:
    """The value with the lattice's type and axes. It may come nested as the shader indexes it, or flat."""
    numbers = convert(value, lattice.leaf, what)
    axes = lattice.axes
    if numbers.size == math.prod(axes) and _regroups(numbers.shape, axes):
        return numbers.reshape(axes)
    wanted = f"{math.prod(axes)} numbers" if axes else "one number"
    if len(axes) > 1:
        wanted += f", flat or of shape {axes}"
    given = describe(value) if numbers.ndim < 2 else f"numbers of shape {numbers.shape}"
    raise BindingError(f"{what} takes {wanted}, but was given {given}")


def _regroups(given: tuple[int, ...], axes: tuple[int, ...]) -> bool:
    """Whether `given` only merges neighbouring axes, so that it cannot be a transposed matrix."""
    ends = {math.prod(axes[:count]) for count in range(len(axes) + 1)}
    return all(math.prod(given[:count]) in ends for count in range(len(given) + 1))


def convert(value: object, leaf: Vector, what: object) -> np.ndarray:
    """Numbers of any shape in the leaf's scalar type. Floats are rounded, but nothing wraps or is truncated."""
    numbers = _numbers(value, what)
    scalar = leaf.scalar
    if scalar.is_float:
        return _floats(numbers, scalar.value, what)
    if leaf.boolean:  # as in OpenGL, any number but zero is true
        return np.asarray(abs(numbers) > 0, scalar.value)
    lowest, highest = scalar.lowest, scalar.highest
    suspects = numbers.ravel().tolist() if numbers.dtype.kind in "fO" or not numbers.size else _extremes(numbers)
    for number in suspects:
        if not (lowest <= number <= highest and number == int(number)):
            wanted = f"whole numbers from {lowest} to {highest}"
            raise BindingError(f"{what} takes {wanted}, but was given {describe(number)}")
    return numbers.astype(scalar.value)


def _extremes(integers: np.ndarray) -> list[int]:
    return [int(integers.min()), int(integers.max())]


def _floats(numbers: np.ndarray, dtype: str, what: object) -> np.ndarray:
    try:
        with np.errstate(all="ignore", over="raise"):
            return (numbers.astype(np.float64) if numbers.dtype.hasobject else numbers).astype(dtype)
    except (FloatingPointError, OverflowError):
        raise BindingError(f"{what} was given a number that is too large for {dtype}") from None


def _numbers(value: object, what: object) -> np.ndarray:
    """An array of a numeric dtype, or of Python's own numbers, which keeps 64-bit integers exact."""
    try:
        numbers = as_array(value, str(what)) if is_array(value) else np.array(value, dtype=object)
    except ValueError:
        raise BindingError(f"{what} was given rows of different lengths") from None
    if numbers.dtype.kind in "biuf":
        return np.asarray(numbers)
    items = [item.item() if getattr(item, "shape", None) == () else item for item in numbers.flat]
    for item in items:
        if not isinstance(item, Real):
            ragged = isinstance(item, list | tuple | np.ndarray)
            raise BindingError(
                f"{what} takes numbers, but was given {'rows of different lengths' if ragged else describe(item)}"
            )
    return np.array(items, dtype=object).reshape(numbers.shape)
