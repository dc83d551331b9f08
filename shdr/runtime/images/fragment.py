"""What a fragment shader needs to know of its launch: the viewport, and whether pixels run in 2x2 quads."""

from __future__ import annotations

import struct
from collections.abc import Collection, Iterator, Mapping, Sequence

import numpy as np

from shdr.ir import images
from shdr.ir.nodes import Memory
from shdr.ir.program import Port, Program, Size
from shdr.ir.shapes import Array, Shape, Vector
from shdr.runtime.images.ports import Row, extent
from shdr.support.errors import BindingError

Rows = Mapping[Port, Sequence[Row]]

_WIDEST = (1 << 31) - 2


class Pass:
    """Prepares the launches of one fragment program."""

    def __init__(self, program: Program) -> None:
        internal = {memory.name: memory for memory in program.internal}
        self._viewport, self._quads = internal.get(images.VIEWPORT), internal.get(images.QUADS)
        self._always_quads = program.local_size == images.QUAD
        self._shadertoy = {
            port.name: port for port in program.ports if port.default is not None and not any(port.default)
        }

    def prepare(self, viewport: Sequence[int], rows: Rows, given: Collection[str]) -> tuple[bool, dict[Memory, bytes]]:
        """Whether to launch in quads, and the contents that replace those of some uniforms."""
        width, height, depth = (*viewport, 1, 1)[:3]
        if depth > 1 or max(width, height) > _WIDEST:
            raise BindingError(f"a fragment shader runs over a width and a height below 2**31, not {tuple(viewport)}")
        _check_inputs(rows, width, height)
        contents = dict(_implicit_levels(rows)) if self._quads else {}
        quads = self._always_quads or bool(contents)
        if self._quads:
            contents[self._quads] = struct.pack("=I", quads)
        if self._viewport:
            contents[self._viewport] = struct.pack("=2i", width, height)
        contents.update(self._resolutions(width, height, rows, given))
        return quads, contents

    def _resolutions(
        self, width: int, height: int, rows: Rows, given: Collection[str]
    ) -> Iterator[tuple[Memory, bytes]]:
        if (port := self._shadertoy.get("iResolution")) and port.name not in given:
            yield port.memories[0][0], _resolution(port.shape, (width, height, 1))
        port = self._shadertoy.get("iChannelResolution")
        if port and port.name not in given and isinstance(port.shape, Array):
            sizes = {other.name: extent(other, bound[0]) for other, bound in rows.items()}
            channels = (sizes.get(f"iChannel{n}", (0, 0, 0)) for n in range(port.shape.length or 0))
            elements = (_resolution(port.shape.element, size).ljust(port.shape.stride, b"\0") for size in channels)
            yield port.memories[0][0], b"".join(elements)


def _resolution(shape: Shape | None, size: Size) -> bytes:
    """A size, in the type that the source may have declared for itself."""
    return np.array((*size, 0), shape.scalar.value)[: shape.count].tobytes() if isinstance(shape, Vector) else b""


def _check_inputs(rows: Rows, width: int, height: int) -> None:
    for port, bound in rows.items():
        for row in bound if port.kind == "input" else ():
            if images.WORDS.unpack(row.words)[0] == images.Source.PER_PIXEL and row.array.shape[:2] != (height, width):
                raise BindingError(
                    f"the input '{port.name}' needs a value for each pixel, in {height} rows of {width}, "
                    f"but was given an array of shape {row.array.shape}"
                )


def _implicit_levels(rows: Rows) -> Iterator[tuple[Memory, bytes]]:
    """The words of each texture that has levels or two filters, changed so that derivatives choose between them."""
    for port, bound in rows.items():
        for memories, row in zip(port.memories, bound, strict=True) if port.kind == "texture" else ():
            format, state = images.WORDS.unpack(row.words)
            if format & images.MIPMAPPED or state & images.MINIFIES_OTHERWISE:
                yield memories[2], images.WORDS.pack(format | images.IMPLICIT_LEVEL, state)
