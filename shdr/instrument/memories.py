"""Which memories each access may reach, how finely they are accessed, and what their elements are called."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from shdr.instrument.code import Code, Term
from shdr.ir import nodes as n
from shdr.ir import shapes, walk
from shdr.ir.analysis.points_to import PointsTo
from shdr.ir.ops import Update
from shdr.ir.program import Program
from shdr.ir.types import BOOL, U32

AccessStatement = n.Load | n.Store | n.Atomic
Index = int | tuple[int, ...] | None

REACHED = n.Memory("an array reached by address", n.Space.BUFFER)  # stands for all of them


def scalars(statement: AccessStatement) -> tuple[n.Expr, ...]:
    return statement.values if isinstance(statement, n.Store) else walk.targets(statement)


def writes(statement: AccessStatement) -> bool:
    return isinstance(statement, n.Store) or (isinstance(statement, n.Atomic) and statement.update is not Update.LOAD)


def is_bytewise(address: n.Address) -> bool:
    """Whether part of the address is a run-time count of bytes. Such an access is taken to be aligned."""
    return any(abs(subscript.stride) == 1 for subscript in address.subscripts)


def _usual_alignment(statement: AccessStatement) -> int:
    """What the access's offset and size are multiples of, unless a pointer is misaligned."""
    address, values = statement.address, scalars(statement)
    size = values[0].type.size * len(values)
    if is_bytewise(address):
        size = math.gcd(size, max(address.alignment, values[0].type.size))
    return math.gcd(size, address.offset, *(each.stride for each in address.subscripts if abs(each.stride) != 1))


def _strides(shape: shapes.Shape | None) -> tuple[int, ...]:
    return (shape.stride, *_strides(shape.element)) if isinstance(shape, shapes.Array) and shape.stride else ()


class Subject(NamedTuple):
    """How to name the element that an access touches."""

    name: str  # as the shader spells it there, if that is not the memory's name
    start: int
    strides: tuple[int, ...]


class MemoryNumbers:
    """Numbers the memories of a program, so that a running shader can say which one it reached.

    A memory's *granule* is the largest power of two of bytes that no access splits. Races are tracked by the granule.
    """

    def __init__(self, program: Program, code: Mapping[n.Function, Sequence[n.Statement]]) -> None:
        self._pointers = PointsTo(program, code)
        self.accessed: dict[n.Memory, bool] = {}  # and whether each is written
        self.texels: dict[n.Memory, n.Memory] = {}  # each with its image's sizes; their granule is the texel
        self.outputs: set[n.Memory] = set()  # of a fragment shader, in which each invocation has a texel of its own
        self.strides: dict[n.Memory, tuple[int, ...]] = {}  # of a memory that is an array, outermost first
        self.shapes: dict[n.Memory, shapes.Shape | None] = {}  # of those that the host gives
        self._granules: dict[n.Memory, int] = defaultdict(int)
        self._leaders: dict[n.Memory, n.Memory] = {}
        self._note_ports(program)
        statements = [each for body in code.values() for each in body]
        for statement in statements:
            if isinstance(statement, AccessStatement):
                self._note_access(statement)
        buffers = [memory for port in program.ports for row in port.memories for memory in row]
        known = dict.fromkeys([*buffers, *self.accessed])
        known.pop(REACHED, None)
        self.listed = [*known, REACHED]
        self.numbers = {memory: number for number, memory in enumerate(self.listed)}

    def _note_ports(self, program: Program) -> None:
        by_binding: dict[tuple[int, int], list[n.Memory]] = defaultdict(list)
        for port in program.ports:
            for row in port.memories:
                if port.kind in ("image", "texture", "input", "output"):
                    self.texels.update(dict.fromkeys(row, row[1]))
                    self.outputs.update(row if port.kind == "output" else ())
                    continue
                parts = [port.shape]
                if port.kind == "buffer" and isinstance(port.shape, shapes.Struct):
                    parts = [each.shape for each in port.shape.fields]
                self.strides.update(zip(row, map(_strides, parts), strict=False))
                self.shapes.update(zip(row, parts, strict=False))
                if port.kind == "buffer" and port.binding is not None:
                    by_binding[port.set or 0, port.binding].append(row[-1])
        for namesakes in by_binding.values():
            self._unite(namesakes, 0)

    def _note_access(self, statement: AccessStatement) -> None:
        candidates = self.candidates(statement.address.memory)
        for memory in candidates:
            self.accessed[memory] = self.is_written(memory) or writes(statement)
        self._unite(candidates, _usual_alignment(statement))

    def _leader(self, memory: n.Memory) -> n.Memory:
        while memory in self._leaders:
            memory = self._leaders[memory]
        return memory

    def _unite(self, memories: Sequence[n.Memory], alignment: int) -> None:
        """Memories that one access may reach, or that are one array, have one granule."""
        first, *rest = dict.fromkeys(map(self._leader, memories))
        self._granules[first] = math.gcd(alignment, *(self._granules[each] for each in (first, *rest)))
        self._leaders.update(dict.fromkeys(rest, first))

    def granule(self, memory: n.Memory) -> int:
        size = self._granules.get(self._leader(memory)) or 1
        return size & -size

    def is_written(self, memory: n.Memory) -> bool:
        return self.accessed.get(memory, False)

    def candidates(self, place: n.Memory | n.Expr) -> list[n.Memory]:
        """In an order that is the same on every run."""
        memories, pointers = self._pointers.targets(place)
        ordered = sorted(memories, key=lambda each: (each.name, each.size or 0, each.span[1:3] if each.span else ()))
        return ordered + [REACHED] * bool(pointers)

    def number(self, code: Code, place: n.Memory | n.Expr, candidates: Sequence[n.Memory]) -> Term:
        """The memory's index in `listed`; past its end by the region, for one reached by address."""
        if isinstance(place, n.Memory):
            return code.constant(U32, self.numbers[place])
        number = code(place) + self.numbers[REACHED]
        for memory in candidates:
            if memory is not REACHED:
                number = is_memory(code, place, memory).choose(code.constant(U32, self.numbers[memory]), number)
        return number

    def numbered(self, number: int) -> n.Memory:
        return self.listed[min(number, self.numbers[REACHED])]

    def named(self, subject: Subject, number: int, offset: int) -> tuple[str, Index]:
        """The resource and the index, given a memory's number and an offset from `Access`."""
        memory = self.numbered(number)
        if memory in self.texels:
            return memory.name, offset
        if subject.name and not self.strides.get(memory):
            name, strides, offset = subject.name, subject.strides, offset - subject.start
        else:
            name, strides = memory.name, self.strides.get(memory, subject.strides)
        if strides == (memory.size,) and not offset:  # not an array, but a pointer may treat it as one
            return name, None
        indices = []
        for stride in strides:
            index, offset = divmod(offset, stride)
            indices.append(index)
        return name, tuple(indices) if len(indices) > 1 else indices[0] if indices else None


def is_memory(code: Code, place: n.Memory | n.Expr, memory: n.Memory) -> Term:
    if isinstance(place, n.Memory):
        return code.constant(BOOL, place is memory)
    return code(place).equals(code(n.Region(memory)))
