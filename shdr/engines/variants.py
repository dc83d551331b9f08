"""Which variant of a program a launch needs."""

from __future__ import annotations

import struct
from collections.abc import Collection, Hashable

from shdr.engines.dispatch import Dispatch
from shdr.ir import frame as frames
from shdr.ir import images
from shdr.ir.frame import FrameLayout, Variant
from shdr.ir.nodes import Memory
from shdr.ir.program import Program
from shdr.ir.stages import QUAD, FragmentProgram, StagePhase
from shdr.ir.types import I32, I64, U32, U64

_NO_OFFSET = (frames.GLOBAL_OFFSET, bytes(24))
_TYPICAL_SHARED_SIZE = 4096


class Variants:
    def __init__(self, program: Program, only_read: Collection[Memory], subgroup_size: int, ordered: bool) -> None:
        self.program, self.ordered = program, ordered
        self.layout = layout = FrameLayout(program)
        self._only_read = {region for memory, region in layout.regions.items() if memory in only_read}
        self._subgroup_size = subgroup_size
        self._statics = [slice(at, at + (each.size or 0)) for each, at in layout.uniforms.items() if each.static]

    def key(self, dispatch: Dispatch) -> Hashable:
        """Costs far less than `variant`. Launches with equal keys have equal variants."""
        if not (self._statics or dispatch.shared_sizes):
            return dispatch.grid, dispatch.huge
        statics = b"".join([dispatch.frame[part] for part in self._statics])
        return dispatch.grid, dispatch.huge, statics, *dispatch.shared_sizes.items()

    def has_no_alias(self, dispatch: Dispatch) -> bool:
        """Whether no buffer that may be written overlaps another."""
        rows = enumerate(frames.ROW.iter_unpack(dispatch.frame[self.layout.table :]))
        spans = [(start, start + size, region not in self._only_read) for region, (start, size, _) in rows if size]
        end_of_any = end_of_written = 0
        for start, end, written in sorted(spans):
            if start < (end_of_any if written else end_of_written):
                return False
            end_of_any = max(end_of_any, end)
            end_of_written = max(end_of_written, end * written)
        return True

    def variant(self, dispatch: Dispatch) -> Variant:
        grid = dispatch.grid
        x, y, z = (min(1 << max(size - 1, 0).bit_length(), frames.WIDEST_GANG) for size in grid.size)
        known = [(part.start, bytes(dispatch.frame[part])) for part in self._statics]
        return Variant(
            local_size=grid.local_size,
            subgroup_size=self._subgroup_size,
            uneven=any(size % local for size, local in zip(grid.size, grid.local_size, strict=True)),
            extent=(x, y, z),
            known=tuple(known if any(grid.offset) else [_NO_OFFSET, *known]),
            shared_sizes=tuple(dispatch.shared_sizes.get(memory, 0) for memory in self.layout.launch_sized),
            huge=dispatch.huge or max(grid.size) >= frames.HUGE,
            ordered=self.ordered,
        )


def typical_variant(program: Program, subgroup_size: int) -> Variant:
    """For showing code where no launch is given. Left unknown, every image format would be compiled at every tap."""
    layout = FrameLayout(program)
    statics = {memory: bytes(memory.size or 0) for memory in layout.uniforms if memory.static}
    for port in program.ports:
        if image := port.image:
            usual = {I32: "rgba32i", U32: "rgba32ui", I64: "r64i", U64: "r64ui"}.get(image.scalar, "rgba8")
            words = images.WORDS.pack(images.FORMATS[image.format or usual].word, images.LINEAR)
            statics.update({memory: words for row in port.memories for memory in row if memory.static})
    if isinstance(program, FragmentProgram):
        settings = {
            program.quads: program.local_size == QUAD,
            program.raster and program.raster.phase: StagePhase.WHOLE_VIEWPORT,
        }
        statics.update({memory: struct.pack("=I", word) for memory, word in settings.items() if memory})
    known = tuple((layout.uniforms[memory], content) for memory, content in statics.items())
    shared_sizes = (_TYPICAL_SHARED_SIZE,) * len(layout.launch_sized)
    return Variant(program.local_size or (1, 1, 1), subgroup_size, known=known, shared_sizes=shared_sizes)
