"""Shadow memory for buffers and shared variables: *planes* that each have a word for every granule."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from shdr.instrument.access import Access
from shdr.instrument.code import Term
from shdr.instrument.launch import Launch
from shdr.instrument.memories import REACHED, Memories, Use
from shdr.instrument.rewriter import Observer, Rewriter
from shdr.ir import nodes as n
from shdr.ir.ops import Op
from shdr.ir.types import U32, U64, Scalar

CHANGED = Use.WRITTEN | Use.ATOMIC


class Plane(NamedTuple):
    memory: n.Memory
    type: Scalar
    needs: Use  # it covers only memories that are used so


@dataclass(slots=True)
class _Extent:
    """Memories that overlap, in granules."""

    start: int
    stop: int
    use: Use
    members: list[tuple[int, int]]  # the number of each, and its start


class Shadows(Observer):
    """Arrays that overlap share their words, so the host works out how each is used, and where its words start.

    The uses are static. So no code at all is compiled for a buffer that turns out to be only read.
    """

    def __init__(self, rewriter: Rewriter, memories: Memories) -> None:
        super().__init__(rewriter)
        self.memories = memories
        self._planes: list[Plane] = []
        count = len(memories.listed)
        self._uses = rewriter.new_memory("shadow.uses", n.Space.UNIFORM, 4 * count, static=True)
        if REACHED in memories.uses:
            self._starts = rewriter.new_memory("shadow.starts", n.Space.BUFFER)
        else:
            self._starts = rewriter.new_memory("shadow.starts", n.Space.UNIFORM, 8 * count)

    def new_plane(self, name: str, type: Scalar, needs: Use) -> Plane:
        self._planes.append(Plane(self.rewriter.new_memory(f"shadow.{name}", n.Space.BUFFER), type, needs))
        return self._planes[-1]

    def use(self, access: Access) -> Term:
        number = access.number().apply(Op.MIN, self.memories.numbers[REACHED])
        return self.code.load(U32, self.code.element(self._uses, number, 4))[0]

    def start_of(self, access: Access) -> Term:
        return self.code.load(U64, self.code.element(self._starts, access.number(), 8))[0]

    def load(self, plane: Plane, access: Access, start: Term) -> list[Term]:
        return self.code.load(plane.type, access.shadow(plane.memory, plane.type.size, start), access.granules)

    def store(self, plane: Plane, access: Access, start: Term, words: list[Term]) -> None:
        self.code.store(access.shadow(plane.memory, plane.type.size, start), words)

    def supply(self, launch: Launch) -> None:
        reached = self.memories.numbers[REACHED]
        uses = np.zeros(reached + 1, np.uint32)
        starts = np.zeros(reached + 1 + max(launch.reached, default=0) * (REACHED in self.memories.uses), np.uint64)
        ends: dict[Plane, int] = dict.fromkeys(self._planes, 0)
        end = 0
        for extent in self._extents(launch):
            if extent.use & (CHANGED | Use.SHARED):
                for number, start in extent.members:
                    uses[min(number, reached)] |= int(extent.use)
                    starts[number] = end + start - extent.start
                end += extent.stop - extent.start
                ends.update({plane: end for plane in self._planes if extent.use & plane.needs})
        launch.contents |= {self._uses: uses, self._starts: starts}
        # Zeroed pages take no room until they are written.
        launch.contents |= {plane.memory: np.zeros(words, plane.type.value) for plane, words in ends.items()}

    def _extents(self, launch: Launch) -> list[_Extent]:
        """Shared variables come first, as some planes cover nothing else."""
        shared: list[_Extent] = []
        alike: dict[tuple[int, int], list[_Extent]] = defaultdict(list)  # by the granule's size and phase
        for memory, use in self.memories.uses.items():
            number, granule = self.memories.numbers[memory], self.memories.granule(memory)
            if memory.space is n.Space.SHARED:
                shared.append(_Extent(0, -(-launch.size_of(memory) // granule), use, [(number, 0)]))
            elif memory.space is n.Space.BUFFER:
                arrays = launch.reached if memory is REACHED else {0: launch.arrays.get(memory, np.empty(0))}
                for region, array in arrays.items():
                    granule = 1 if memory in self.memories.texels else granule
                    start, phase = divmod(array.ctypes.data, granule)
                    extent = _Extent(start, start - (-array.nbytes // granule), use, [(number + region, start)])
                    # Texels are counted from the start of their image, so only the very same array shares its words.
                    alike[(0, start) if memory in self.memories.texels else (granule, phase)].append(extent)
        return shared + [merged for extents in alike.values() for merged in _merged(extents)]


def _merged(extents: list[_Extent]) -> list[_Extent]:
    merged: list[_Extent] = []
    for extent in sorted(extents, key=lambda each: each.start):
        if merged and extent.start < merged[-1].stop:
            merged[-1].stop = max(merged[-1].stop, extent.stop)
            merged[-1].use |= extent.use
            merged[-1].members += extent.members
        else:
            merged.append(extent)
    return merged
