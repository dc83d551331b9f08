"""Making the array that a `ArraySource` describes, to fit a `Destination`."""

from __future__ import annotations

import math
from pathlib import Path

import numpy as np

from shdr.ir.images import FORMATS
from shdr.ir.shapes import Array, Struct, Vector
from shdr.ir.types import BOOL
from shdr.support.errors import Remedy
from shdr.tools.data import DataError, Notify
from shdr.tools.data.conversion import convert, from_values, leaves
from shdr.tools.data.files import about, format_of, is_picture, read_array
from shdr.tools.data.pictures import read_picture
from shdr.tools.data.pictures.pixels import require_size, rescaled, with_channels
from shdr.tools.data.seeded import seeded
from shdr.tools.jobs.job import ArraySource, Extent
from shdr.tools.jobs.slots import Destination


def is_reinterpreted(source: ArraySource, slot: Destination) -> bool:
    """Whether the shader gets mere bytes: a raw file for a block, or a buffer of another dtype than it declares."""
    if slot.is_pixels or slot.is_pointer:
        return False
    if source.dtype:
        return slot.is_open_block or source.dtype != slot.element.base
    return isinstance(slot.shape, Struct) and source.file is not None and format_of(source.file) == "raw"


def given_array(name: str, source: ArraySource, slot: Destination, upside_down: bool, notify: Notify) -> np.ndarray:
    """From a file or from literal values."""
    if source.file is None:
        array = _padded(from_values(source.values, _dtype_of_numbers(source, slot)), slot)
    else:
        files = source.files if source.files and slot.is_pixels and slot.image_axes > 2 else [source.file]
        arrays = [_from_file(name, source, file, slot, upside_down, notify) for file in files]
        if len({(array.shape, array.dtype) for array in arrays}) > 1:
            raise DataError("its pictures must all have one size and one depth")
        array = np.stack(arrays) if len(files) > 1 else arrays[0]
    if source.shape is None:
        return array
    for shape in _full_shape(source.shape, slot), source.shape:
        if math.prod(shape) == array.size:
            return array.reshape(shape)
    raise DataError(f"{array.size} values do not make the shape {list(source.shape)}")


def _dtype(source: ArraySource, slot: Destination) -> np.dtype:
    if not source.dtype and slot.is_pointer:
        raise DataError("a buffer reference needs a .npy file or a dtype, as in zeros:64:float32")
    return np.dtype(source.dtype) if source.dtype else slot.element.base


def _dtype_of_numbers(source: ArraySource, slot: Destination) -> np.dtype:
    if not source.dtype and slot.is_open_block:
        raise DataError("this block has several members and no one type; give each member by its own name")
    return _dtype(source, slot)


def _padded(array: np.ndarray, slot: Destination) -> np.ndarray:
    """Written numbers have no layout of their own, so rows of three may serve vectors that are stored as four."""
    element = slot.shape.element if isinstance(slot.shape, Array) else None
    if isinstance(element, Vector) and element.count == 3 and (array.shape[1:], slot.element.shape) == ((3,), (4,)):
        return np.pad(array, [(0, 0), (0, 1)])
    return array


def _from_file(
    name: str, source: ArraySource, file: Path, slot: Destination, upside_down: bool, notify: Notify
) -> np.ndarray:
    def about_file(notice: str) -> None:
        notify(f"{file}: {notice}")

    with about(file):
        file.stat()
        if is_picture(file):
            return _from_picture(source, file, slot, upside_down, about_file)
        return _from_numbers(name, source, file, slot, about_file)


def _from_numbers(name: str, source: ArraySource, file: Path, slot: Destination, notify: Notify) -> np.ndarray:
    format = format_of(file)
    if format == "table":
        return _padded(read_array(file, _dtype_of_numbers(source, slot), notify), slot)
    if format == "raw":
        as_bytes = not source.dtype and (slot.is_pointer or isinstance(slot.shape, Struct))
        return read_array(file, None if as_bytes else _dtype(source, slot), notify)
    dtype = _dtype(source, slot) if slot.is_typed or source.dtype else None
    array = read_array(file, dtype, notify, (source.member,) if source.member else (name, ""))
    if dtype is None and slot.is_pixels and array.itemsize == 8 and (usual := slot.element.base).itemsize < 8:
        notify(f"converted {array.dtype} to {usual}")
        return convert(array, usual)
    return array


def _from_picture(source: ArraySource, file: Path, slot: Destination, upside_down: bool, notify: Notify) -> np.ndarray:
    """A shader that reads floats sees brightness from 0 to 1, and one that reads integers the file's own numbers."""
    element, image = slot.element, slot.port.image
    if image and image.format and not element.shape and FORMATS[image.format].channels > 1:
        raise DataError(f"a picture cannot fill the packed format {image.format}; give a .npy file of uint32")
    dtype = _dtype(source, slot) if slot.is_typed or source.dtype else None
    sees_floats = slot.sees_floats if image or dtype is None else dtype.kind == "f"
    pixels = read_picture(file, notify, not sees_floats, source.level)
    if upside_down and not (image and image.dimension == "Cube"):  # in every API, a face starts with its top row
        pixels = np.flip(pixels, axis=-3)
    if slot.is_pixels or element.shape:
        pixels = with_channels(pixels, source.channels or math.prod(element.shape), notify)
    if pixels.shape[-1] == 1:
        pixels = pixels[..., 0]
    if dtype is None and slot.is_pixels and not _is_usable(pixels.dtype, slot):
        dtype = element.base
    if dtype is not None:
        pixels = rescaled(pixels, dtype) if sees_floats else convert(pixels, dtype)
    return np.array(pixels, order="C")


def _is_usable(dtype: np.dtype, slot: Destination) -> bool:
    """Whether an image that declares no format can take such texels as they are."""
    if slot.port.image and slot.port.image.scalar is BOOL:  # OpenCL's have no type of their own
        return dtype.itemsize <= 4
    if slot.sees_floats:
        return dtype.itemsize <= 2 or dtype == np.float32
    return dtype.kind == slot.element.base.kind


def made_array(source: ArraySource, slot: Destination, invocations: Extent | None) -> np.ndarray:
    """From a seed, or of one value. With no shape, it has the declared length or an element for each invocation."""
    dtype = _dtype(source, slot)
    if source.shape:
        shape = _full_shape(source.shape, slot)
    else:
        own = () if is_reinterpreted(source, slot) else slot.element.shape
        shape = (source.extent or _usual_extent(source, slot, invocations))[::-1] + own
    if source.channels:
        shape = shape[: slot.image_axes] + (source.channels,) * (source.channels > 1)
    if source.picture:
        require_size(math.prod(shape[:2]))
    try:
        array = np.zeros(shape, dtype)
    except (ValueError, MemoryError):
        raise DataError(f"there is not enough memory for an array of the shape {list(shape)}") from None
    if source.seed is not None:
        return seeded(source.seed, shape, dtype, source.range)
    if source.fill:
        for _, leaf in leaves(array):
            leaf[...] = from_values(source.fill, leaf.dtype)
    return array


def _usual_extent(source: ArraySource, slot: Destination, invocations: Extent | None) -> Extent:
    if slot.length is not None:
        return (slot.length,)
    if invocations is None:
        raise DataError("its size is not known").advising(Remedy.LENGTH)
    axes = slot.image_axes if slot.is_pixels or source.picture else 1
    sides = (*invocations, 1, 1)
    return *sides[: axes - 1], math.prod(sides[axes - 1 :])


def _full_shape(shape: tuple[int, ...], slot: Destination) -> tuple[int, ...]:
    """`shape` with the axes of one element, unless it has them already."""
    own = slot.element.shape
    has_them = len(shape) > slot.image_axes if slot.is_pixels else len(shape) > len(own) and shape[-len(own) :] == own
    return shape if has_them else shape + own


def extent_of(array: np.ndarray, slot: Destination) -> Extent:
    """The launch that has an invocation for each pixel or element."""
    if slot.is_pixels:
        return array.shape[: slot.image_axes][::-1]
    return (array.size // math.prod(slot.element.shape),)
