"""What a fragment program needs around a launch: its viewport, quads, defaults, feedback and vertex stage."""

from __future__ import annotations

import functools
import struct
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from shdr.engines.dispatch import Dispatch, Grid
from shdr.ir import images
from shdr.ir.analysis.usage import Usage
from shdr.ir.frame import FrameLayout
from shdr.ir.nodes import Memory
from shdr.ir.program import Port, Role, Size
from shdr.ir.shapes import Array, Matrix, Shape, Vector
from shdr.ir.stages import QUAD, VERTICES, FragmentProgram, Raster, Sizes, StagePhase
from shdr.runtime.arrays import Copy
from shdr.runtime.binding.state import Binding, span_mask
from shdr.runtime.images.ports import Row, extent
from shdr.support.errors import BindingError, CheckError

_WIDEST = (1 << 31) - 2
_WORD, _VIEWPORT = struct.Struct("=I"), struct.Struct("=2i")


class FragmentPass:
    """Prepares the launches of one fragment program."""

    def __init__(self, program: FragmentProgram, layout: FrameLayout, usage: Usage) -> None:
        self._program, self._layout, self._usage = program, layout, usage
        self.raster = program.raster
        self._places = [layout.uniforms[each.port.memories[0][0]] + each.offset for each in program.defaults]
        self.defaulted = 0  # the bytes of a frame that the caller may leave out
        for default, start in zip(program.defaults, self._places, strict=True):
            self.defaulted |= span_mask(start, default.shape.size)
        self._defaults = functools.lru_cache(16)(self._new_defaults)

    def prepare(self, binding: Binding, grid: Grid) -> Grid:
        """Completes the frame. `grid` is the viewport, and the result is rounded up to quads if they are needed."""
        program, (width, height, depth) = self._program, grid.size
        if depth > 1 or max(width, height) > _WIDEST:
            raise BindingError(f"a fragment shader runs over a width and a height below 2**31, not {grid.size}")
        rows = list(_rows(binding))
        _check_inputs(rows, width, height)
        self._copy_what_is_overwritten(binding, rows)
        if missing := self.defaulted & ~binding.given:
            textures = [(port.name, extent(port, row)) for port, _, row in rows if port.kind == "texture"]
            places, values = self._defaults((width, height), tuple(textures), missing)
            np.frombuffer(binding.frame, np.uint8)[places] = values
        binding.supply(program.viewport, _VIEWPORT.pack(width, height))
        if self.raster:
            binding.supply(self.raster.phase, _WORD.pack(StagePhase.WHOLE_VIEWPORT))
            binding.supply(self.raster.vertices, np.zeros(VERTICES * self.raster.slots * Raster.SLOT, np.uint8))
            binding.volatile = True  # the host has work to do between the two launches
        if program.quads is None:
            return grid
        in_quads = _let_derivatives_choose(binding, rows) or program.local_size == QUAD
        binding.supply(program.quads, _WORD.pack(in_quads))
        return grid._replace(size=(width + width % 2, height + height % 2, 1), local_size=QUAD) if in_quads else grid

    def after_vertices(self, binding: Binding, grid: Grid, run: Callable[[Dispatch], None]) -> Dispatch:
        """Runs the vertex stage, and gives the launch that shades the pixels of `grid`."""
        from shdr.runtime.images.raster import first_triangle_suffices, set_up

        assert self.raster
        binding.supply(self.raster.phase, _WORD.pack(StagePhase.VERTICES))
        viewport = _VIEWPORT.unpack_from(binding.frame, self._layout.uniforms[self._program.viewport])
        records = binding.arrays[self.raster.vertices]
        try:
            run(binding.dispatch(Grid((VERTICES, 1, 1), (1, 1, 1))))
        except CheckError as error:
            # A shader that is written for one large triangle may read past its three corners for the fourth.
            is_of_last = all(each.kind == "bounds" and each.invocation[0] == VERTICES - 1 for each in error.findings)
            if not (is_of_last and first_triangle_suffices(self.raster, records.tobytes())):
                raise
        phase, planes = set_up(self.raster, records.tobytes(), *viewport)
        binding.supply(self.raster.phase, _WORD.pack(phase))
        binding.supply(self.raster.planes, planes)
        return binding.dispatch(grid)

    def _copy_what_is_overwritten(self, binding: Binding, rows: list[_Bound]) -> None:
        """A pass that reads its own target sees what that held before."""
        written = self._usage.written
        targets = [row.array for port, memories, row in rows if port.kind == "output" and memories[0] in written]
        for port, memories, row in rows:
            is_only_read = port.kind != "output" and memories[0] not in written and memories[0] in self._usage.read
            if is_only_read and any(np.may_share_memory(row.array, target) for target in targets):
                binding.supply(memories[0], row.array.copy().view(Copy))

    def _new_defaults(
        self, viewport: tuple[int, int], textures: tuple[tuple[str, Size], ...], missing: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """The offsets in a frame of the `missing` bytes, and their values."""
        sizes, frame = Sizes(viewport, dict(textures)), np.zeros(self._layout.size, np.uint8)
        for default, start in zip(self._program.defaults, self._places, strict=True):
            with np.errstate(all="ignore"):
                content = _laid_out(default.shape, default.value(sizes))
            frame[start : start + len(content)] = np.frombuffer(content, np.uint8)
        bits = np.frombuffer(missing.to_bytes(len(frame) // 8 + 1, "little"), np.uint8)
        places = np.flatnonzero(np.unpackbits(bits, bitorder="little"))
        return places, frame[places]


_Bound = tuple[Port, tuple[Memory, ...], Row]


def _rows(binding: Binding) -> Iterator[_Bound]:
    for port, bound in binding.rows.items():
        yield from ((port, memories, row) for memories, row in zip(port.memories, bound, strict=True))


def _laid_out(shape: Shape, value: Any) -> bytes:
    """A host's value in whichever type the shader declared for it: what does not fit is dropped, or left zero."""
    if isinstance(shape, Vector):
        return np.ravel(value)[: shape.count].astype(shape.scalar.value).tobytes()
    if isinstance(shape, Matrix) and np.shape(value) == (shape.columns, shape.rows):
        lines = np.transpose(value) if shape.row_major else value
        return _laid_out(Array(Vector(shape.scalar, len(lines[0])), len(lines), shape.stride), lines)
    if isinstance(shape, Array) and np.ndim(value):
        elements = list(value)[: shape.length]
        return b"".join(_laid_out(shape.element, each).ljust(shape.stride, b"\0") for each in elements)
    return b""


def _check_inputs(rows: list[_Bound], width: int, height: int) -> None:
    for port, _, row in rows:
        if port.kind == "input" and port.role is not Role.VERTEX_INPUT:
            is_per_pixel = images.WORDS.unpack(row.words)[0] == images.InputSource.PER_PIXEL
            if is_per_pixel and row.array.shape[:2] != (height, width):
                raise BindingError(
                    f"the input '{port.name}' needs a value for each pixel, in {height} rows of {width}, "
                    f"but was given an array of shape {row.array.shape}"
                )


def _let_derivatives_choose(binding: Binding, rows: list[_Bound]) -> bool:
    """Marks the textures that have levels or two filters to choose between, and says whether there are any."""
    textures = {each[2]: images.WORDS.unpack(row.words) for port, each, row in rows if port.kind == "texture"}
    # A separate sampler may be paired with any texture.
    two_filters = any(state & images.MINIFIES_OTHERWISE for _, state in textures.values())
    choosing = [memory for memory, (format, _) in textures.items() if two_filters or format & images.MIPMAPPED]
    for words in choosing:
        format, state = textures[words]
        binding.supply(words, images.WORDS.pack(format | images.IMPLICIT_LEVEL, state))
    return bool(choosing)
