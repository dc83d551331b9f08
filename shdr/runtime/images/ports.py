"""Binds images, textures, samplers, and a fragment shader's inputs and outputs, as `shdr.ir.images` lays them out."""

from __future__ import annotations

import functools
import math
import re
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import numpy as np

from shdr.ir import images
from shdr.ir.program import Port, Role, Size
from shdr.ir.shapes import Vector
from shdr.ir.stages import VERTICES
from shdr.ir.types import BOOL, F32, Scalar
from shdr.runtime.arrays import Copy, as_array, contiguous, describe, is_array
from shdr.runtime.binding.dtypes import dtype_of
from shdr.runtime.images.layout import MOST_TEXELS, TexelLayout, layout, mismatch, storage_dtype, stored_channels
from shdr.runtime.images.texture import MipChain, Texture
from shdr.support.errors import BindingError

__all__ = ["Row", "Texture", "bind", "default", "dtype", "extent", "zeros"]


class Row(NamedTuple):
    """The contents of one row of a port's memories."""

    array: np.ndarray
    sizes: bytes
    words: bytes


_NO_TEXELS = np.empty(0, np.uint8)
_PLAIN = Texture()
_LEFT_OUT = object()
_PARTIAL = (Role.TEXTURE_COORDINATES, Role.CLIP_DISTANCES, Role.CULL_DISTANCES)
_COLOUR, _COORDINATE = re.compile(r"\w*colou?r|col|clr|rgba|tint|diffuse|albedo"), re.compile(r"coord|uv")
_OTHER_COLOUR_SPACES = ("CMYK", "YCbCr", "HSV", "LAB")  # as Pillow calls them


def bind(port: Port, value: Any, written: bool) -> list[Row]:
    one = _bind_vertex_input if port.role is Role.VERTEX_INPUT else _BINDERS[port.kind]
    if not port.array:
        return [_absent(port) if value is _LEFT_OUT else one(port, value, written)]
    given = _elements(port, value)
    rows = [None if element is None else one(port, element, written) for element in given]
    # Absent textures take the format of the first, so that a run-time index still finds one format.
    absent = _absent(port, next(filter(None, rows), None) if port.kind in ("texture", "image") else None)
    return [row or absent for row in rows] + [absent] * (len(port.memories) - len(rows))


def default(port: Port, used: Collection[Port]) -> Any:
    """The value of a port that the shader uses and the caller left out; None if it has to be given."""
    if port.role is Role.DEPTH or _is_sampler(port):
        return [] if port.array else _LEFT_OUT
    if port.role is Role.TEXTURE_COORDINATES:
        return []
    if port.role is Role.VERTEX_INPUT:
        return port.default and np.frombuffer(port.default, dtype(port)).tolist()
    coordinates = [other for other in used if other.kind == "input" and _could_be_coordinate(other)]
    return _LEFT_OUT if coordinates == [port] else None


def extent(port: Port, row: Row) -> Size:
    width, height, depth, _ = images.LEVEL.unpack_from(row.sizes, images.SIZES_HEADER.size)
    return width, height, depth


def dtype(port: Port) -> np.dtype:
    """That of one texel or value: as its format stores it, or else as the shader sees it."""
    if not port.image:
        assert port.shape
        return dtype_of(port.shape)
    if not port.image.format:
        return np.dtype((F32 if port.image.scalar is BOOL else port.image.scalar).value)
    return storage_dtype(images.FORMATS[port.image.format].storage)


def zeros(port: Port, shape: tuple[int, ...]) -> np.ndarray:
    """An array of the given sizes, with the port's channels behind them: four, if it declares none."""
    if not port.image:
        return np.zeros(shape, dtype(port))
    channels = port.shape.count if isinstance(port.shape, Vector) else 4
    if port.image.format:
        channels = stored_channels(images.FORMATS[port.image.format])
    return np.zeros(shape if channels == 1 else (*shape, channels), dtype(port))


def _is_sampler(port: Port) -> bool:
    return port.image is not None and port.image.dimension == "Sampler"


def _could_be_coordinate(port: Port) -> bool:
    if port.array or port.role:
        return False
    words = {word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", port.name)}
    is_colour = any(map(_COLOUR.fullmatch, words)) and not any(map(_COORDINATE.search, words))
    return port.shape == Vector(F32, 2) or (port.shape == Vector(F32, 4) and not is_colour)


def _absent(port: Port, like: Row | None = None) -> Row:
    words = images.WORDS.pack(images.InputSource.PIXEL_CENTRE if port.kind == "input" else 0, images.UNSET)
    return Row(_NO_TEXELS, _sizes(port, ()), like.words if like else words)


def _elements(port: Port, value: Any) -> Sequence[Any]:
    """What was given for each element of an array of resources. An open array, and outputs, may leave some out."""
    count = len(port.memories)
    partial = port.kind == "output" or port.role in _PARTIAL or "[]" in port.declaration or _is_sampler(port)
    if port.kind == "input" and is_array(value):
        value = _split_input(port, as_array(value, port.name))
    elif partial and not isinstance(value, list | tuple):
        value = [value]
    if isinstance(value, list | tuple):
        elements = list(value)
        for length in port.array[1:]:
            if all(isinstance(inner, list | tuple) and len(inner) == length for inner in elements):
                elements = [element for inner in elements for element in inner]
        if len(elements) <= count if partial else len(elements) == count and all(e is not None for e in elements):
            return elements
        if not partial and len(elements) == count:
            first = np.unravel_index([element is None for element in elements].index(True), port.array)
            raise mismatch(port, f"a list of {count}", f"nothing for element {''.join(f'[{n}]' for n in first)}")
    raise mismatch(port, f"a list of {'at most ' * partial}{count}", describe(value))


def _split_input(port: Port, array: np.ndarray) -> list[np.ndarray]:
    """An array input's elements lie along the axis before their own, which follows the pixels' if there are any."""
    own = len(dtype(port).shape)
    if array.ndim == own + 3:
        return list(np.moveaxis(array, 2, 0))
    return [array[index, ...] for index in range(len(array))] if array.ndim == own + 1 else [array]


@functools.lru_cache(512)
def _sizes(port: Port, levels: tuple[Size, ...], border: bytes = b"") -> bytes:
    packed, first = images.SIZES_HEADER.pack(len(levels), border), 0
    for size in levels:
        packed += images.LEVEL.pack(*size, first)
        first += math.prod(size)
    return packed.ljust(port.memories[0][1].size or 0, b"\0")


def _texels(port: Port, value: Any, written: bool) -> np.ndarray:
    """The contiguous array of an image, a texture or a mipmap level."""
    assert port.image
    is_stack = port.image.arrayed or port.image.dimension in ("Cube", "3D")
    if isinstance(value, list | tuple) and value and is_stack and not written:
        layers = [_texels(port, layer, written) for layer in value]
        if len({(layer.dtype, layer.shape) for layer in layers}) > 1:
            given = " and ".join(dict.fromkeys(map(describe, layers)))
            raise mismatch(port, "a list of arrays of one dtype and shape", given)
        return np.stack(layers).view(Copy)
    if hasattr(value, "getbands") and value.mode in _OTHER_COLOUR_SPACES:
        raise mismatch(port, "red, green and blue", f"a {value.mode} picture; pass its .convert('RGB')")
    return contiguous(as_array(value, port.name), port.name, written)


def _layout(port: Port, texture: Texture, array: np.ndarray) -> TexelLayout:
    found = layout(port, array.dtype, array.shape)
    if not texture.srgb:
        return found
    assert port.image
    if (
        found.format.storage is not images.ChannelType.UINT8
        or port.image.scalar not in (F32, BOOL)
        or port.image.shadow
    ):
        raise BindingError(f"srgb is for uint8 colours that the shader sees as floats, which '{port.name}' is not")
    return found._replace(format=found.format._replace(storage=images.ChannelType.SRGB8))


def _bind_image(port: Port, value: Any, written: bool) -> Row:
    texture, value = (value, value.array) if isinstance(value, Texture) else (_PLAIN, value)
    array = _texels(port, value, written)
    format, size, _ = _layout(port, texture, array)
    return Row(array, _sizes(port, (size,)), images.WORDS.pack(format.word, 0))


def _bind_texture(port: Port, value: Any, written: bool) -> Row:
    assert port.image
    texture, value = (value, value.array) if isinstance(value, Texture) else (_PLAIN, value)
    if _is_sampler(port):
        return _bind_sampler(port, texture, value)
    array = _texels(port, value, written)
    base = _layout(port, texture, array)
    format, levels = base.format.word, [base.size]
    if texture.mipmaps and array.size and port.image.dimension not in ("Rect", "Buffer"):
        chain = _chain(port, texture, array, base)
        levels = [layout(port, array.dtype, shape).size for shape in chain.shapes]
        array, format = chain.texels, format | images.MIPMAPPED
    sizes = _sizes(port, tuple(levels), _border(texture, port.image.scalar))
    return Row(array, sizes, images.WORDS.pack(format, texture._state))


def _bind_sampler(port: Port, texture: Texture, array: Any) -> Row:
    if texture is _PLAIN and not is_array(array):
        raise BindingError(f"the sampler '{port.name}' takes shdr.Texture(filter=..., wrap=...), not {describe(array)}")
    if texture.srgb:
        raise BindingError(f"srgb is a setting of a texture, not of the sampler '{port.name}'")
    if texture._state & images.CUSTOM_BORDER:
        raise BindingError(
            f"the border of a separate sampler has only zeros and ones, but '{port.name}' was given {texture.border}; "
            "leave the sampler out, and give its settings with the texture"
        )
    return Row(_NO_TEXELS, _sizes(port, ()), images.WORDS.pack(0, texture._state))


def _border(texture: Texture, scalar: Scalar) -> bytes:
    if not texture._state & images.CUSTOM_BORDER:
        return b""
    with np.errstate(all="ignore"):
        return np.array(texture.border).astype(scalar.value).tobytes()


def _chain(port: Port, texture: Texture, array: np.ndarray, base: TexelLayout) -> MipChain:
    given = [array]
    listed = texture.mipmaps if isinstance(texture.mipmaps, Sequence) else ()
    if len(listed) >= images.MOST_LEVELS or array.size // stored_channels(base.format) > MOST_TEXELS // 2:
        raise BindingError(f"'{port.name}' may have {images.MOST_LEVELS} levels, and 2**30 texels in the first")
    for number, level in enumerate(listed, 1):
        level = _texels(port, level, written=False)
        shape = tuple(max(size >> number, 1) if axis in base.axes else size for axis, size in enumerate(array.shape))
        if (level.dtype, level.shape) != (array.dtype, shape):
            raise mismatch(port, f"as mipmap level {number} an array {shape} of {array.dtype}", describe(level))
        given.append(level)
    key = base.axes, len(given)
    chain = texture._chains.get(key)
    if not chain or not chain.holds(given):
        chain = texture._chains[key] = MipChain(given, base.axes, generate=not listed, srgb=texture.srgb)
    return chain


def _bind_input(port: Port, value: Any, written: bool) -> Row:
    one = dtype(port)
    array = as_array(value, port.name) if is_array(value) else _numbers(value)
    if array.ndim < len(one.shape) + 2 or not is_array(value):
        if (constant := _constant(array, one)) is not None:
            words = images.WORDS.pack(images.InputSource.CONSTANT, 0)
            return Row(constant.view(Copy) if is_array(value) else constant, _sizes(port, ()), words)
    elif array.dtype == one.base and array.shape[2:] in (one.shape, one.shape or (1,)):
        sizes = _sizes(port, ((array.shape[1], array.shape[0], 1),))
        return Row(contiguous(array, port.name, written), sizes, images.WORDS.pack(images.InputSource.PER_PIXEL, 0))
    per_pixel = ", ".join(map(str, ("height", "width", *one.shape)))
    raise mismatch(port, f"one value that fits it, or an array ({per_pixel}) of {one.base}", describe(value))


def _bind_vertex_input(port: Port, value: Any, written: bool) -> Row:
    """As in OpenGL, a vector that is given short is filled from (0, 0, 0, 1)."""
    one = dtype(port)
    array = as_array(value, port.name) if is_array(value) else _numbers(value)
    if array.ndim == 1 and array.size > max(one.shape, default=1) and array.size % VERTICES == 0 and one.shape:
        array = array.reshape(VERTICES, -1)  # the vertices' values, end to end
    if array.ndim == len(one.shape) or (array.shape == (1,) and not one.shape):
        array = np.stack([array] * VERTICES)
    if len(one.shape) == 1 and array.ndim == 2 and 0 < array.shape[1] < one.shape[0] and array.dtype.kind in "biuf":
        filling = np.array([(0, 0, 0, 1)] * len(array), array.dtype)
        array = np.hstack([array, filling[:, array.shape[1] : one.shape[0]]])
    values = _constant(array, np.dtype((one.base, (VERTICES, *one.shape)))) if array.shape[:1] == (VERTICES,) else None
    if values is None:
        raise mismatch(port, f"one value that fits it, or {VERTICES} of them", describe(value))
    return Row(values.view(Copy) if is_array(value) else values, _sizes(port, ()), images.WORDS.pack(0, 0))


def _constant(array: np.ndarray, one: np.dtype) -> np.ndarray | None:
    """The array as one value of a dtype, if it is that."""
    if array.size != math.prod(one.shape) or array.dtype.kind not in "biuf":
        return None
    with np.errstate(all="ignore"):
        converted = array.astype(one.base)
    return converted.reshape(-1) if one.base.kind == "f" or np.array_equal(converted, array) else None


def _numbers(value: Any) -> np.ndarray:
    try:
        return np.array(value)
    except ValueError:  # ragged
        return np.empty(0)


_BINDERS = {"image": _bind_image, "output": _bind_image, "texture": _bind_texture, "input": _bind_input}
