"""Copies loose uniforms from a frame to a program."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from shdr.engines.gpu.device import Device
from shdr.ir.shapes import Array, Matrix, Shape, Struct, Vector

_SUFFIXES = {"float32": "fv", "float64": "dv", "int32": "iv", "uint32": "uiv", "int64": "i64vARB", "uint64": "ui64vARB"}


class Uniform(NamedTuple):
    """What OpenGL sets in one call: a scalar, a vector or a matrix, or an array of them."""

    location: int
    offset: int  # in the frame
    shape: Vector | Matrix
    length: int
    stride: int

    def set(self, device: Device, frame: bytearray) -> None:
        shape, scalar = self.shape, self.shape.scalar
        if isinstance(shape, Vector):
            function, sizes, strides, transposed = f"Uniform{shape.count}", [shape.count], [scalar.size], []
        else:
            function = f"UniformMatrix{shape.columns}" + f"x{shape.rows}" * (shape.rows != shape.columns)
            sizes, transposed = [shape.columns, shape.rows], [False]
            strides = [scalar.size, shape.stride] if shape.row_major else [shape.stride, scalar.size]
        values = np.ndarray((self.length, *sizes), scalar.value, frame, self.offset, (self.stride, *strides))
        device.call(function + _SUFFIXES[scalar.value], self.location, self.length, *transposed, values.tobytes())


def active_uniforms(
    device: Device, program: int, name: str, shape: Shape, offset: int, member_name: Callable[[str], str]
) -> Iterator[Uniform]:
    """The parts of the uniform `name` that the driver kept."""
    if isinstance(shape, Struct):
        for field in shape.fields:
            yield from active_uniforms(
                device, program, f"{name}.{member_name(field.name)}", field.shape, offset + field.offset, member_name
            )
        return
    element, length, stride = (
        (shape.element, shape.length or 0, shape.stride) if isinstance(shape, Array) else (shape, 1, 0)
    )
    if isinstance(element, Array | Struct):
        for index in range(length):
            yield from active_uniforms(
                device, program, f"{name}[{index}]", element, offset + index * stride, member_name
            )
    elif (location := device.call("GetUniformLocation", program, name.encode())) >= 0:
        yield Uniform(location, offset, element, length, stride)
