"""Turns the IR's loads and stores into values where their address is known, and into accesses where it is not.

    t[0] = x; t[1] = y; s = t[0] + gain + a[i];   ->   %a = load a[i];  s = x + (frame 72) + %a

Uniforms and constants are read directly, private arrays become variables, and a repeated load reuses the first.
"""

from __future__ import annotations

import struct
from collections.abc import Callable, Iterable
from functools import partial

from shdr.ir import frame
from shdr.ir.frame import FrameLayout, Variant
from shdr.ir.nodes import Memory, Space
from shdr.ir.ops import Op, Update
from shdr.ir.types import I64, U32, U64, UNSIGNED, Scalar
from shdr.lanes import switches, tuning
from shdr.lanes.build import punning
from shdr.lanes.build.paths import Paths
from shdr.lanes.build.punning import Cells
from shdr.lanes.ir.flow import Access, Clear, IndexTerm, Place, may_overlap
from shdr.lanes.ir.values import Node, Value

ACCESS_WEIGHT = 8  # what an access adds to compile time, counted in plain operations


class FrameValues:
    """The values that a launch supplies."""

    def __init__(self, paths: Paths, layout: FrameLayout, variant: Variant) -> None:
        self.g, self.layout, self.no_alias = paths.g, layout, variant.no_alias
        self._known = {start + at: byte for start, data in variant.known for at, byte in enumerate(data)}
        self._shared_sizes = dict(zip(layout.launch_sized, variant.shared_sizes, strict=True))
        self._largest = I64.highest if variant.huge else frame.HUGE - 1

    def decode(self, type: Scalar, data: bytes) -> Value:
        bits = self.g.const(UNSIGNED[type.bits], int.from_bytes(data, "little"))
        return self.g.make(Op.BITCAST, type, (bits,))

    def read(self, type: Scalar, offset: int) -> Value:
        places = range(offset, offset + type.size)
        if all(at in self._known for at in places):
            return self.decode(type, bytes(self._known[at] for at in places))
        return self.g.node(Node.FRAME, type, (self.g.const(U32, offset),))

    def _column(self, memory: Memory | Value, column: int) -> Value:
        g = self.g
        row = g.const(U32, self.layout.regions[memory]) if isinstance(memory, Memory) else memory
        offset = g.apply(
            Op.ADD, g.apply(Op.MUL, row, frame.ROW.size), self.layout.table + column * struct.calcsize("Q")
        )
        return self.read(U64, offset.data) if offset.op is Node.CONST else g.node(Node.FRAME, U64, (offset,))

    def row(self, region: Value) -> Value:
        """The table row that a run-time region names; the empty one if it names no buffer."""
        return self.g.apply(Op.SELECT, self.g.apply(Op.LT, region, self.read(U32, frame.REGION_COUNT)), region, 0)

    def buffer_address(self, memory: Memory | Value) -> Value:
        return self._column(memory, 0)

    def static_size(self, memory: Memory) -> int:
        return self._shared_sizes.get(memory, memory.size or len(memory.data))

    def size(self, memory: Memory | Value, *, writing: bool = False) -> Value:
        if isinstance(memory, Memory) and memory.space is not Space.BUFFER:
            return self.g.const(U64, self.static_size(memory))
        size = self._column(memory, 2 if writing else 1)
        size.high = min(size.high, self._largest)
        return size


class Memories:
    """Loads and stores on the path being built.

    Scalar replacement is optimistic: a private memory lives in variables, one for each constant offset, until an access
    has none. Then the memory joins `in_memory`, and if it had variables the flattening `is_spoilt`.
    """

    def __init__(self, paths: Paths, launch: FrameValues, addressed: list[Memory], in_memory: set[Memory]) -> None:
        self.paths, self.g, self.launch, self.in_memory = paths, paths.g, launch, in_memory
        self.cells: dict[Memory, Cells] = {}
        self.is_spoilt = False
        self._cleared: set[Memory] = set()
        self.regions = dict(launch.layout.regions)
        others = [memory for memory in addressed if memory not in self.regions]
        self.regions.update({memory: frame.FIRST_ENGINE_REGION + at for at, memory in enumerate(others)})
        self._by_region = {region: memory for memory, region in self.regions.items()}
        self.private_accesses = 0  # at constant offsets: unrolling that makes these may free an array from memory

    def place(self, memory: Memory | Value, offset: int, subscripts: Iterable[IndexTerm]) -> Place:
        g, terms, guard = self.g, [], self.g.true
        for term in subscripts:
            index = term.index
            if term.length is not None and (index.low < 0 or index.high >= term.length):
                wide = index.type if index.type.bits >= 32 else U32
                unsigned = g.convert(index, UNSIGNED[wide.bits])
                guard = g.apply(Op.AND, guard, g.apply(Op.LT, unsigned, min(term.length, unsigned.type.highest)))
            if index.op is Node.CONST:
                offset += index.data * term.stride
            elif term.stride:
                terms.append(term)
        return Place(memory, I64.wrap(offset), tuple(terms), guard)

    def _choices(self, region: Value) -> set[int] | None:
        """The numbers that a region may be, if it is only a choice between constants."""
        found, seen, pending = set(), set(), [region]
        while pending:
            value = pending.pop()
            if value.op is Node.CONST:
                found.add(value.data)
            elif value not in seen:
                seen.add(value)
                options = value.args[1:] if value.op is Op.SELECT else self.paths.incoming.get(value)
                if options is None:
                    return None
                pending += options
        return found

    def _candidates(self, region: Value) -> tuple[list[Memory], Memory | Value | None]:
        """The memories that a region must be tested for, and what it stands for otherwise."""
        choices = self._choices(region)
        numbers = sorted(self._by_region if choices is None else choices)
        tested = [self._by_region[n] for n in numbers if n >= frame.FIRST_ENGINE_REGION and n in self._by_region]
        if choices is not None and len(tested) == len(choices):
            return tested[:-1], tested[-1]
        if region.op is Node.CONST and (region.data == 0 or region.data in self._by_region):
            return [], self._by_region.get(region.data)
        return tested, self.launch.row(region)

    def resolve(self, memory: Memory | Value, act: Callable[[Memory | Value | None], None]) -> None:
        """Calls `act` with each memory that a region may stand for, on a path of its own."""
        if isinstance(memory, Memory):
            return act(memory)
        tested, otherwise = self._candidates(memory)
        rest: Callable[[], None] = partial(act, otherwise)
        for candidate in reversed(tested):
            matches = self.g.apply(Op.EQ, memory, self.regions[candidate])
            rest = partial(self.paths.branch, matches, partial(act, candidate), rest)
        return rest()

    def size(self, region: Value) -> Value:
        tested, otherwise = self._candidates(region)
        size = self.g.const(U64, 0) if otherwise is None else self.launch.size(otherwise)
        for memory in tested:
            size = self.g.apply(
                Op.SELECT, self.g.apply(Op.EQ, region, self.regions[memory]), self.launch.size(memory), size
            )
        return size

    def _is_direct(self, place: Place) -> bool:
        """Whether a place is a known scalar that needs no memory access."""
        memory = place.memory
        if not isinstance(memory, Memory) or place.terms:
            return False
        self.private_accesses += memory in self.cells
        return memory in self.cells or memory.space in (Space.UNIFORM, Space.CONSTANT)

    def _cells_of(self, memory: Memory | Value) -> Cells | None:
        if not isinstance(memory, Memory) or memory.space is not Space.PRIVATE:
            return None
        if memory not in self.cells and (memory in self.in_memory or not switches.enabled("promote_arrays")):
            return None
        return self.cells.setdefault(memory, {})

    def _keep_in_memory(self, memory: Memory) -> None:
        self.in_memory.add(memory)
        self.is_spoilt |= bool(self.cells.pop(memory)) or memory in self._cleared

    def _add_cells(self, place: Place, type: Scalar, count: int) -> None:
        """Gives an access its variables, or its memory up."""
        memory, size = place.memory, type.size
        if (cells := self._cells_of(memory)) is None:
            return
        assert isinstance(memory, Memory)
        fits = not place.terms
        for offset in range(place.offset, place.offset + count * size, size):
            if fits and 0 <= offset <= (memory.size or 0) - size:
                fits = punning.cover(cells, offset, type) or switches.enabled("punning")
        if not fits or len(cells) > tuning.MOST_CELLS:
            self._keep_in_memory(memory)

    def _direct_value(self, memory: Memory, offset: int, type: Scalar) -> Value:
        if not 0 <= offset <= self.launch.static_size(memory) - type.size:
            return self.g.const(type, 0)
        if memory.space is Space.UNIFORM:
            return self.launch.read(type, self.launch.layout.uniforms[memory] + offset)
        if memory.space is Space.CONSTANT:
            return self.launch.decode(type, memory.data[offset : offset + type.size])
        return punning.read(self.g, self._contents(memory, offset, type), offset, type)

    def _contents(self, memory: Memory, offset: int, type: Scalar) -> dict[int, Value]:
        """Of the cells that a scalar touches."""
        cells = punning.touched(self.cells[memory], offset, type.size)
        return {at: self.paths.variables.get((memory, at)) or self.g.const(cell, 0) for at, cell in cells.items()}

    def load(self, place: Place, type: Scalar, count: int) -> tuple[Value, ...]:
        g = self.g
        if place.guard is g.false:
            return (g.const(type, 0),) * count
        self._add_cells(place, type, count)
        if self._is_direct(place):
            assert isinstance(place.memory, Memory)
            values = [self._direct_value(place.memory, place.offset + at * type.size, type) for at in range(count)]
            return tuple(g.apply(Op.SELECT, place.guard, value, 0) for value in values)
        key = (place, type, count)
        if key not in self.paths.loaded or not switches.enabled("reuse_loads"):
            self.paths.loaded[key] = self._access(Access(place), type, count)
        return self.paths.loaded[key]

    def store(self, place: Place, values: tuple[Value, ...]) -> None:
        g, memory, type = self.g, place.memory, values[0].type
        if place.guard is g.false or is_read_only(memory):
            return
        self._add_cells(place, type, len(values))
        if not self._is_direct(place):
            self._forget(memory)
            self._access(Access(place, values), type, 0)
            return
        assert isinstance(memory, Memory)
        for at, value in enumerate(values):
            offset = place.offset + at * type.size
            if 0 <= offset <= self.launch.static_size(memory) - type.size:
                value = g.apply(Op.SELECT, place.guard, value, self._direct_value(memory, offset, type))
                for start, old in self._contents(memory, offset, type).items():
                    self.paths.variables[memory, start] = punning.written(g, old, offset - start, value)

    def atomic(self, place: Place, update: Update, values: tuple[Value, ...]) -> Value:
        if is_read_only(place.memory):
            return self.g.const(values[0].type, 0)
        if isinstance(place.memory, Memory) and self._cells_of(place.memory) is not None:
            self._keep_in_memory(place.memory)
        self.paths.loaded = {}
        return self._access(Access(place, values, update), values[0].type, 1)[0]

    def clear(self, memory: Memory) -> None:
        cells = self._cells_of(memory)
        # A large array that has no variables yet is likely to stay in memory. If it does not, the step is dropped.
        if cells or (cells is not None and (memory.size or 0) <= tuning.SMALL_ARRAY):
            self._cleared.add(memory)
            self.paths.variables.update({(memory, at): self.g.const(type, 0) for at, type in cells.items()})
        else:
            self._forget(memory)
            self.paths.emit(Clear(memory))

    def _forget(self, written: Memory | Value) -> None:
        loaded, no_alias = self.paths.loaded, self.launch.no_alias
        memories = {place.memory for place, _, _ in loaded}
        if stale := {memory for memory in memories if may_overlap(memory, written, no_alias)}:
            self.paths.loaded = {key: old for key, old in loaded.items() if key[0].memory not in stale}

    def _access(self, access: Access, type: Scalar, results: int) -> tuple[Value, ...]:
        access.id = self.g.tick()
        access.results = tuple(self.g.pinned(type, access.id) for _ in range(results))
        self.g.work += ACCESS_WEIGHT
        return self.paths.emit(access).results


def is_read_only(memory: Memory | Value) -> bool:
    return isinstance(memory, Memory) and memory.space in (Space.UNIFORM, Space.CONSTANT)
