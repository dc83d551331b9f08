"""What the host's side of a check knows about one launch."""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

import numpy as np

from shdr.ir.nodes import Memory
from shdr.ir.program import Size

Contents = dict[Memory, np.ndarray]

MANY_INVOCATIONS = 1 << 15
_MANY_BYTES = 2 << 20


def _point(number: int, size: Size) -> Size:
    return number % size[0], number // size[0] % size[1], number // size[0] // size[1]


@dataclass(slots=True)
class ObservedLaunch:
    """Observers read the launch's shape and arrays here, and add the contents of their own memories."""

    size: Size
    local_size: Size
    offset: Size
    uniforms: Mapping[Memory, bytes]
    arrays: Mapping[Memory, np.ndarray]
    shared_sizes: dict[Memory, int]  # of the shared memories that the launch sizes; observers add their own
    reached: Mapping[int, np.ndarray]  # arrays that are reached by address, by region
    defined: Mapping[Memory, np.ndarray]  # for some buffers, a 1 for each byte that was ever written, else 0
    write_only: Collection[Memory]
    earlier_invocations: int = 0  # of the launches whose stamps are still in the memory that this one uses
    contents: Contents = field(default_factory=dict)  # of the memories that instrumentation added

    @property
    def groups(self) -> Size:
        x, y, z = (-(-size // local) for size, local in zip(self.size, self.local_size, strict=True))
        return x, y, z

    @property
    def slots(self) -> int:
        """The number of invocations, were all workgroups whole."""
        return math.prod(self.groups) * math.prod(self.local_size)

    @property
    def is_large(self) -> bool:
        """Whether running takes long enough for faster checks to repay the time that they take to compile."""
        arrays = (*self.arrays.values(), *self.reached.values())
        return self.slots >= MANY_INVOCATIONS or sum(array.nbytes for array in arrays) >= _MANY_BYTES

    def invocation(self, number: int) -> Size:
        """The global id of an invocation, counted across the launch with x fastest."""
        x, y, z = (index + offset for index, offset in zip(_point(number, self.size), self.offset, strict=True))
        return x, y, z

    def slot(self, number: int) -> Size:
        """The global id of an invocation, counted workgroup by workgroup."""
        group, local = divmod(number, math.prod(self.local_size))
        axes = zip(
            _point(group, self.groups), self.local_size, _point(local, self.local_size), self.offset, strict=True
        )
        x, y, z = (index * size + within + offset for index, size, within, offset in axes)
        return x, y, z

    def size_of(self, memory: Memory) -> int:
        if memory in self.arrays:
            return self.arrays[memory].nbytes
        return memory.size or self.shared_sizes.get(memory, 0)
