"""Where the stamps of buffers and shared memory are kept.

Memories that overlap form an *extent*, which has a *plane* for each group of kinds that may race in it: writes, reads
and atomic writes. A plane has a stamp for each granule. A spare plane comes first, for a second concurrent access.
"""

from __future__ import annotations

import math
import mmap
from collections import defaultdict, deque
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from shdr.instrument.access import ObservedAccess
from shdr.instrument.analysis.kinds import AccessKind
from shdr.instrument.code import Term
from shdr.instrument.launch import ObservedLaunch
from shdr.instrument.memories import REACHED
from shdr.instrument.rewriter import Observer, Rewriter
from shdr.ir import images
from shdr.ir import nodes as n
from shdr.ir.ops import Op
from shdr.ir.types import U32


class StampPlane(IntEnum):
    SPARE = 0
    WRITES = 1
    READS = 2
    ATOMICS = 3


HOMES = {
    AccessKind.WRITE: StampPlane.WRITES,
    AccessKind.UPDATE: StampPlane.WRITES,
    AccessKind.READ: StampPlane.READS,
    AccessKind.ATOMIC_READ: StampPlane.READS,
    AccessKind.ATOMIC_WRITE: StampPlane.ATOMICS,
}

# A memory's *layout* word has a bit for each `StampPlane`, then these, and from bit 16
# a bit for each `AccessKind` that may race.
_PLANES_MASK = 0xF
_SHARED = 0x10
_INLINE = 0x20  # the launch is large, and the granule is the one that the code was written for
_GRANULE_SHIFT = 8  # the granule's logarithm
_KINDS_SHIFT = 16

_STAMPS_EACH = 1024  # a launch with more for each invocation probably touches few of them


class StampLayout(NamedTuple):
    """How a memory's stamps are arranged, as a running shader sees it."""

    word: Term

    def has(self, kinds: Iterable[AccessKind]) -> Term:
        return self.word.has(sum(1 << kind for kind in kinds) << _KINDS_SHIFT)

    @property
    def is_shared(self) -> Term:
        return self.word.has(_SHARED)

    @property
    def is_inline(self) -> Term:
        return self.word.has(_INLINE)

    @property
    def granule_bits(self) -> Term:
        return self.word >> _GRANULE_SHIFT & 0xFF

    @property
    def plane_count(self) -> Term:
        return (self.word & _PLANES_MASK).apply(Op.COUNT_ONES)

    def position(self, plane: Term) -> Term:
        """Of a plane among those that there are."""
        return (self.word & (self.word.code.constant(U32, 1) << plane) - 1).apply(Op.COUNT_ONES)


@dataclass(slots=True)
class _Extent:
    """Memories that overlap. Places are host addresses, or for an image that address plus a count of texels."""

    start: int
    stop: int
    granule: int
    kinds: set[AccessKind]
    members: list[tuple[int, int]]  # the number of each, and its start
    is_shared: bool = False

    @property
    def length(self) -> int:
        return -(-(self.stop - self.start) // self.granule)

    @property
    def racing(self) -> set[AccessKind]:
        return {kind for kind in self.kinds if any(map(kind.conflicts_with, self.kinds))}

    @property
    def planes(self) -> set[StampPlane]:
        return {StampPlane.SPARE, *(HOMES[kind] for kind in self.racing)} if self.racing else set()

    def absorb(self, other: _Extent) -> None:
        self.stop = max(self.stop, other.stop)
        self.granule = math.gcd(self.granule, other.granule, other.start - self.start)
        self.kinds = self.kinds | other.kinds
        self.members += other.members


class Stamps(Observer):
    """The host sees which arrays overlap, so it lays the planes out for each launch.

    Layouts are static uniforms. So no code at all is compiled for a buffer that turns out to be only read.
    """

    def __init__(self, rewriter: Rewriter, kinds: Mapping[n.Memory, set[AccessKind]]) -> None:
        super().__init__(rewriter)
        self._memories, self._kinds = rewriter.memories, kinds
        self._kept: deque[tuple[np.ndarray, int]] = deque(maxlen=1)  # threads may take from it at once
        count = len(self._memories.listed)
        self._stamps = rewriter.new_memory("stamps", n.Space.BUFFER)
        self._layouts = rewriter.new_memory("stamps.layouts", n.Space.UNIFORM, 4 * count, static=True)
        # For each memory, the index of its first stamp and the length of a plane. Addresses may reach any number.
        if REACHED in kinds:
            self._places = rewriter.new_memory("stamps.places", n.Space.BUFFER)
        else:
            self._places = rewriter.new_memory("stamps.places", n.Space.UNIFORM, 8 * count)

    def layout(self, number: Term) -> StampLayout:
        number = number.apply(Op.MIN, self._memories.numbers[REACHED])
        return StampLayout(self.code.load(U32, self.code.element(self._layouts, number, 4))[0])

    def start_of(self, number: Term) -> Term:
        return self.code.load(U32, self.code.element(self._places, number, 8))[0]

    def plane_length(self, number: Term) -> Term:
        return self.code.load(U32, self.code.element(self._places, number, 8, 4))[0]

    def at(self, index: Term) -> n.Address:
        return self.code.element(self._stamps, index, 8)

    def identity(self, access: ObservedAccess) -> Term:
        """A number for the place of an access, which is the same under whichever name the place is reached."""
        number = access.number()
        return self.start_of(number) + (access.offset().to(U32) >> self.layout(number).granule_bits)

    def supply(self, launch: ObservedLaunch) -> None:
        reached = self._memories.numbers[REACHED]
        layouts = [0] * (reached + 1)
        places = np.zeros((reached + 1 + max(launch.reached, default=0) * (REACHED in self._kinds), 2), np.uint32)
        end = needed = 0
        # Extents with no planes come last. They take no room, and their places serve only for `identity`.
        for extent in sorted(self._extents(launch), key=lambda each: (not each.planes, min(each.members))):
            for number, start in extent.members:
                layouts[min(number, reached)] = self._layout_word(launch, extent, number)
                places[number] = U32.wrap(end + (start - extent.start) // extent.granule), U32.wrap(extent.length)
            end += extent.length * max(len(extent.planes), 1)
            needed = end if extent.planes else needed
        if needed > U32.highest:
            raise MemoryError
        launch.contents[self._stamps] = self._allocate(launch, needed)
        launch.contents |= {self._layouts: np.array(layouts, np.uint32), self._places: places}

    def _allocate(self, launch: ObservedLaunch, count: int) -> np.ndarray:
        """Pages take no room until they are written, and most of a spare plane never is.

        A small launch on large arrays would spend its time on fresh pages. So it gets no huge ones, which NumPy asks
        for, and takes over those of the last such launch. It numbers its invocations on from that one's.
        """
        if count <= _STAMPS_EACH * launch.slots:
            return np.zeros(count, np.uint64)
        with suppress(IndexError):
            stamps, used = self._kept.pop()
            if len(stamps) >= count and used + launch.slots < U32.highest:
                launch.earlier_invocations = used
                return stamps
        try:
            return np.frombuffer(mmap.mmap(-1, 8 * count, access=mmap.ACCESS_COPY), np.uint64)
        except OSError:
            raise MemoryError from None

    def collect(self, launch: ObservedLaunch) -> None:
        if (stamps := launch.contents[self._stamps]).base is not None:
            self._kept.append((stamps, launch.earlier_invocations + launch.slots))

    def _layout_word(self, launch: ObservedLaunch, extent: _Extent, number: int) -> int:
        word = sum(1 << plane for plane in extent.planes) | sum(1 << kind for kind in extent.racing) << _KINDS_SHIFT
        word |= extent.granule.bit_length() - 1 << _GRANULE_SHIFT
        if extent.is_shared:
            word |= _SHARED
        if extent.planes and launch.is_large and extent.granule == self._granule(self._memories.numbered(number)):
            word |= _INLINE
        return word

    def _granule(self, memory: n.Memory) -> int:
        return 1 if memory in self._memories.texels else self._memories.granule(memory)

    def _extents(self, launch: ObservedLaunch) -> list[_Extent]:
        shared: list[_Extent] = []
        alike: dict[int | None, list[_Extent]] = defaultdict(list)  # images by their address, and all buffers
        for memory, kinds in self._kinds.items():
            number, granule = self._memories.numbers[memory], self._granule(memory)
            if memory.space is n.Space.SHARED:
                shared.append(_Extent(0, launch.size_of(memory), granule, kinds, [(number, 0)], is_shared=True))
                continue
            arrays = launch.reached if memory is REACHED else {0: launch.arrays.get(memory, np.empty(0))}
            for region, array in arrays.items():
                start, sizes = array.ctypes.data, self._memories.texels.get(memory)
                length = _texel_count(launch.uniforms[sizes]) if sizes else array.nbytes
                extent = _Extent(start, start + length, granule, kinds, [(number + region, start)])
                alike[start if sizes else None].append(extent)
        buffers = [merged for extents in alike.values() for merged in _merged(extents)]
        # All arrays that are reached by address have one layout word.
        by_address = [each for each in buffers if max(each.members)[0] > self._memories.numbers[REACHED]]
        kinds = set().union(*(each.kinds for each in by_address))
        granule = math.gcd(*(each.granule for each in by_address))
        for extent in by_address:
            extent.kinds, extent.granule = kinds, granule
        return shared + buffers


def _texel_count(sizes: bytes) -> int:
    """Of an image's first level. A texture with more is a copy, which nothing writes."""
    width, height, depth, _ = images.LEVEL.unpack_from(sizes, images.SIZES_HEADER.size)
    return width * height * depth


def _merged(extents: list[_Extent]) -> list[_Extent]:
    merged: list[_Extent] = []
    for extent in sorted(extents, key=lambda each: each.start):
        if merged and extent.start < merged[-1].stop:
            merged[-1].absorb(extent)
        else:
            merged.append(extent)
    return merged
