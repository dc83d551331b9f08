"""What a CPU engine is given: a `Variant` to compile for, and for each launch a frame of bytes."""

from __future__ import annotations

import struct
from dataclasses import dataclass

from shdr.ir.nodes import Memory, Space
from shdr.ir.program import Program, Size

# A frame starts with nine 64-bit words, at these byte offsets.
HEADER = struct.Struct("=9Q")
STOP_FLAG = 0  # the address of an int32; once that is not zero, the launch ends as soon as it can
GLOBAL_SIZE = 8  # three words, each below 2**32
GLOBAL_OFFSET = 32  # three words
DIMENSIONS = 56
REGION_COUNT = 64  # rows in the table

# The uniforms follow, and last a table with a row for each region: address, size, and size again if it may be
# written, else 0. Row 0 is all zeros. Rows past the program's own buffers are arrays that are reached by address.
ROW = struct.Struct("=3Q")
FIRST_ENGINE_REGION = 0x8000  # engines number the memories that are not buffers from here

HUGE = 1 << 31  # bytes in a buffer, or invocations along an axis, from which on 32 bits may not do for an index
WIDEST_GANG = 64
DEFAULT_SUBGROUP_SIZE = 32


class FrameLayout:
    """Where a program's uniforms and buffers are in its frames."""

    def __init__(self, program: Program) -> None:
        memories = [memory for port in program.ports for row in port.memories for memory in row] + program.internal
        self.regions: dict[Memory, int] = {}
        self.uniforms: dict[Memory, int] = {}  # byte offsets, multiples of 8
        end = HEADER.size
        for memory in dict.fromkeys(memories):
            if memory.space is Space.BUFFER:
                self.regions[memory] = len(self.regions) + 1
            elif memory.space is Space.UNIFORM:
                self.uniforms[memory] = end
                end += -(-(memory.size or 0) // 8) * 8
        self.table = end
        self.size = self.row(len(self.regions) + 1)
        self.launch_sized = [memory for memory in memories if memory.space is Space.SHARED]

    def row(self, region: int) -> int:
        return self.table + region * ROW.size

    def geometry(self) -> list[tuple[int, int]]:
        """The offsets and sizes of the words that hold the global size, and the sizes of each buffer."""
        return [(GLOBAL_SIZE, 24), *[(self.row(region) + 8, 16) for region in self.regions.values()]]


@dataclass(frozen=True, slots=True)
class Variant:
    """The facts about a launch that compiled code may rely on."""

    local_size: Size = (1, 1, 1)
    subgroup_size: int = DEFAULT_SUBGROUP_SIZE
    uneven: bool = False  # the global size is not a multiple of the local size
    extent: Size = (WIDEST_GANG, 1, 1)  # the global size, rounded up to powers of two and capped; a hint only
    long_rows: bool = False  # a hint that few gangs are at an end of the x axis
    outgrows_cache: bool = False  # a hint that what the launch writes will have left the cache when it ends
    known: tuple[tuple[int, bytes], ...] = ()  # (offset in the frame, content): every static uniform, and any other
    shared_sizes: tuple[int, ...] = ()  # of `FrameLayout.launch_sized`
    huge: bool = False  # some buffer has 2 GiB or more, or the global size reaches 2**31 on an axis
    ordered: bool = False  # one thread runs the gangs in a fixed order, and every access stays as it is written
    large: bool = False  # a hint that the launch is worth every optimisation
    no_alias: bool = False  # no buffer that the program writes overlaps another; worth finding out for a large launch
