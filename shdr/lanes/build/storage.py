"""Where shared memories live, and the private ones that are not kept in variables: in the thread's scratch memory."""

from __future__ import annotations

from shdr.ir.nodes import Memory, Space
from shdr.ir.ops import Op
from shdr.ir.types import U32, U64
from shdr.lanes.build.memories import FrameValues
from shdr.lanes.ir.flow import Access, Join, walk
from shdr.lanes.ir.graph import Graph
from shdr.lanes.ir.values import Node, Value

ALIGNMENT = 64
SLACK = 2048  # bytes before and after the scratch memories, which a vector load or store may hang over into
TABLE_PADDING = 128  # bytes after a constant table, likewise
CLEARED_AT_ONCE = 32  # bytes that one instruction zeroes


def accesses_in(root: Join, space: Space) -> dict[Memory, list[Access]]:
    found: dict[Memory, list[Access]] = {}
    for step in walk([root]):
        if isinstance(step, Access) and isinstance(memory := step.place.memory, Memory) and memory.space is space:
            found.setdefault(memory, []).append(step)
    return found


class Scratch:
    """Shares out a thread's scratch memory. The lane passes' memories come first, with `SLACK` on both sides."""

    def __init__(self) -> None:
        self.size = SLACK
        self.shared = range(0)  # the shared memories, which each item clears as one
        self.shared_starts: dict[Memory, int] = {}

    @property
    def clearing_cost(self) -> int:
        return len(self.shared) // CLEARED_AT_ONCE

    def allocate(self, size: int) -> int:
        start = self.size
        self.size += aligned(size)
        return start

    def share(self, sizes: dict[Memory, int]) -> None:
        """Places the shared memories of all routines."""
        start = self.size
        self.shared_starts = {memory: self.allocate(size) for memory, size in sizes.items()}
        self.shared = range(start, self.size)

    def close(self) -> None:
        """Ends the memories. What the code generator allocates afterwards is out of reach of their overhang."""
        self.allocate(SLACK)


def aligned(size: int) -> int:
    return -(-size // ALIGNMENT) * ALIGNMENT


class Addresses:
    """Gives each memory its address, as a value of one routine."""

    def __init__(self, graph: Graph, launch: FrameValues, root: Join, gangs: int, scratch: Scratch) -> None:
        self.g, self.launch, self._scratch = graph, launch, scratch
        self._copies = gangs if root.waits else 1  # gangs that never wait run one after another, and can share
        self._addresses: dict[Memory, Value] = {}

    def address(self, memory: Memory | Value) -> Value:
        if not isinstance(memory, Memory) or memory.space is Space.BUFFER:
            return self.launch.buffer_address(memory)
        if memory not in self._addresses:
            self._addresses[memory] = self._allocate(memory)
        return self._addresses[memory]

    def _allocate(self, memory: Memory) -> Value:
        g = self.g
        if memory.space is Space.CONSTANT:
            return g.node(Node.TABLE, U64, (), memory.data + bytes(TABLE_PADDING))
        if memory.space is Space.UNIFORM:
            return g.apply(Op.ADD, g.node(Node.FRAME_START, U64), self.launch.layout.uniforms[memory])
        if memory in self._scratch.shared_starts:
            return g.apply(Op.ADD, g.node(Node.SCRATCH, U64), self._scratch.shared_starts[memory])
        size = aligned(self.launch.static_size(memory))
        copies = self._copies if memory.space is Space.PRIVATE else 1
        start = g.apply(Op.ADD, g.node(Node.SCRATCH, U64), self._scratch.allocate(size * copies))
        if copies == 1:
            return start
        return g.apply(Op.ADD, start, g.apply(Op.MUL, g.convert(g.node(Node.GANG, U32), U64), size))
