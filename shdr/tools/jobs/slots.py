"""What a name in a shader takes, so that a file or a literal can be made to fit it."""

from __future__ import annotations

import operator
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from shdr.ir.nodes import Memory
from shdr.ir.program import Port
from shdr.ir.shapes import Array, Shape, Struct, Vector
from shdr.ir.types import BOOL
from shdr.runtime.binding.dtypes import dtype_of, element_dtype, sole_array
from shdr.runtime.binding.names import PICTURES, is_block
from shdr.runtime.images import ports as images
from shdr.runtime.kernel import Kernel
from shdr.support.errors import BindingError


@dataclass(frozen=True, slots=True)
class Destination:
    """A resource, or a part of one. The different names of one part give equal slots."""

    port: Port
    row: int
    path: tuple[int, ...]  # the members and elements taken, from the whole row
    shape: Shape | None

    @property
    def is_pixels(self) -> bool:
        return self.port.kind in PICTURES

    @property
    def is_pointer(self) -> bool:
        """A buffer reference, which takes the array that it points to."""
        return isinstance(self.shape, Vector) and self.shape.pointer

    @property
    def is_local(self) -> bool:
        """An OpenCL `__local` pointer, which takes a size and no array."""
        return self.port.kind == "local"

    @property
    def is_uniform(self) -> bool:
        return self.port.kind in ("uniform", "uniform_block", "push_constant") and not self.is_pointer

    @property
    def is_open_block(self) -> bool:
        """A whole block that ends in an open array: no one dtype describes it."""
        last = self.shape.fields[-1].shape if isinstance(self.shape, Struct) and self.shape.fields else None
        return isinstance(last, Array) and last.length is None

    @property
    def is_typed(self) -> bool:
        """Whether the shader fixes the dtype. For a texture, or an image of no format, the array decides."""
        if self.port.image:
            return self.port.image.format is not None
        return not (self.is_open_block or self.is_pointer)

    @property
    def sees_floats(self) -> bool:
        """Whether the shader takes a picture's pixels as brightness from 0 to 1, rather than as numbers."""
        image = self.port.image
        return image.scalar.is_float or image.scalar is BOOL if image else self.element.base.kind == "f"

    @property
    def element(self) -> np.dtype:
        """The dtype of one element or pixel, with axes for its components. If not `is_typed`, the usual one."""
        if self.is_pixels:
            pixel = images.zeros(self.port, ())
            return np.dtype((pixel.dtype, pixel.shape))
        if self.shape is None or not self.is_typed:
            return np.dtype(np.uint8)
        return element_dtype(self.shape) if isinstance(self.shape, Array) else dtype_of(self.shape)

    @property
    def length(self) -> int | None:
        """The number of elements, if the shader fixes it."""
        if self.is_pixels or not self.is_typed:
            return None
        return self.shape.length if isinstance(self.shape, Array) else 1

    @property
    def image_axes(self) -> int:
        """Of an image's array, before the channels."""
        image = self.port.image
        if image is None:
            return 2
        return {"1D": 1, "Buffer": 1, "3D": 3, "Cube": 3}.get(image.dimension, 2) + (
            image.arrayed and image.dimension != "Cube"
        )

    def is_among(self, memories: set[Memory]) -> bool:
        """Whether its content lies in one of `memories`. Each member of a storage block has a memory to itself."""
        row = self.port.memories[self.row]
        if self.port.kind != "buffer":
            return row[0] in memories
        return row[self.path[0]] in memories if self.path and len(row) > 1 else not memories.isdisjoint(row)

    def overlaps(self, other: Destination) -> bool:
        same_row = (self.port, self.row) == (other.port, other.row)
        return same_row and all(map(operator.eq, self.path, other.path))


def slot_of(kernel: Kernel, name: str) -> Destination:
    target = kernel.names.resolve(name)
    if target.whole and is_block(target.port) and target.shape and (array := sole_array(target.shape)):
        return Destination(target.port, target.row, (0,), array)
    return Destination(target.port, target.row, target.path, target.shape)


def find_slot(kernel: Kernel, name: str) -> Destination | None:
    try:
        return slot_of(kernel, name)
    except BindingError:
        return None


def written_names(kernel: Kernel) -> Iterator[str]:
    """The shortest name of everything that the shader writes."""
    for port, target in kernel.names.ports.items():
        for indices in np.ndindex(port.array) if port.kind != "local" else ():
            whole = target.name + "".join(f"[{index}]" for index in indices)
            members = [field.name for field in port.shape.fields] if isinstance(port.shape, Struct) else None
            for names in [(member, f"{whole}.{member}") for member in members] if members else [(whole,)]:
                slot = slot_of(kernel, names[-1])
                if slot.is_among(kernel.usage.written):
                    yield next(name for name in names if find_slot(kernel, name) == slot)


def numbers_taken(kernel: Kernel, numbers: Mapping[str, float]) -> dict[str, float]:
    """Those of `numbers` for which the shader has a scalar uniform that can hold them."""

    def takes(slot: Destination | None, number: float) -> bool:
        if slot is None or not slot.is_uniform or not isinstance(slot.shape, Vector):
            return False
        return slot.shape.count == 1 and (slot.shape.scalar.is_float or isinstance(number, int))

    return {name: number for name, number in numbers.items() if takes(find_slot(kernel, name), number)}
