"""Numbers the resources. A target keeps the shader's own numbers wherever it can."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Sequence
from itertools import count

from shdr.ir.program import Port, Role
from shdr.ir.shapes import Matrix

_BLOCKS = ("buffer", "uniform_block")
_LOCATION_BYTES = 16


def is_bound(port: Port) -> bool:
    return port.kind in (*_BLOCKS, "image", "texture")


def opengl_bindings(ports: Sequence[Port], for_launch: bool) -> dict[Port, int]:
    """Each kind of resource has numbers of its own, an array takes one for each element, and there are no sets.

    In a launch, uniform blocks are copies, and those of one binding may have been given different values.
    """
    keep = not for_launch and not any(port.set for port in ports)
    bound = [port for port in ports if is_bound(port) and not (port.image and port.image.dimension == "Sampler")]
    views = ("buffer",) if for_launch else _BLOCKS
    return _number(bound, lambda port: port.binding if keep else None, lambda port: port.kind, _rows, views=views)


def vulkan_bindings(ports: Sequence[Port]) -> dict[Port, int]:
    return _number(list(filter(is_bound, ports)), lambda port: port.binding, lambda port: port.set or 0, lambda port: 1)


def locations(ports: Sequence[Port], sharing: Collection[Port]) -> dict[Port, int]:
    """Those of a fragment shader's inputs and outputs. The `sharing` ones have a location that others may have too."""
    staged = [port for port in ports if port.kind in ("input", "output") and port.role is not Role.DEPTH]
    staged.sort(key=lambda port: port in sharing)
    return _number(staged, lambda port: port.location, lambda port: port.kind, _locations_taken, sharing)


def _rows(port: Port) -> int:
    return len(port.memories)


def _locations_taken(port: Port) -> int:
    shape = port.shape
    if isinstance(shape, Matrix):
        return _rows(port) * shape.columns * math.ceil(shape.rows * shape.scalar.size / _LOCATION_BYTES)
    return _rows(port) * (math.ceil(shape.size / _LOCATION_BYTES) if shape else 1)


def _number(
    ports: Sequence[Port],
    wanted: Callable[[Port], int | None],
    namespace: Callable[[Port], Hashable],
    width: Callable[[Port], int],
    sharing: Collection[Port] = (),
    views: Collection[str] = _BLOCKS,
) -> dict[Port, int]:
    taken: dict[Hashable, set[int]] = defaultdict(set)
    numbers: dict[Hashable, int] = {}

    def identity(port: Port) -> Hashable:
        """Blocks of one kind among `views`, with the same explicit binding, are one resource."""
        return (port.kind, port.set or 0, port.binding) if port.kind in views and port.binding is not None else port

    def claim(port: Port, first: int | None) -> bool:
        if first is None:
            return False
        if port not in sharing and not taken[namespace(port)].isdisjoint(range(first, first + width(port))):
            return False
        taken[namespace(port)].update(range(first, first + width(port)))
        numbers[identity(port)] = first
        return True

    for port in ports:
        if identity(port) not in numbers:
            claim(port, wanted(port))
    for port in sorted(ports, key=lambda port: (port.binding is None, port.set or 0, port.binding or 0)):
        if identity(port) not in numbers:
            next(first for first in count() if claim(port, first))
    return {port: numbers[identity(port)] for port in ports}
