"""Reduces a place to one index, so that one unsigned comparison is its whole bounds test."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass

from shdr.ir.ops import Op
from shdr.ir.types import I32, I64, U32, U64
from shdr.lanes import tuning
from shdr.lanes.ir.flow import IndexTerm, Place
from shdr.lanes.ir.graph import Graph
from shdr.lanes.ir.values import Node, Uniformity, Value


@dataclass(frozen=True, slots=True)
class Position:
    """The byte at `phase + index * stride`, where `0 <= phase < stride` and the index is unsigned.

    A negative index has wrapped to one that no memory reaches.
    """

    index: Value
    stride: int
    phase: Value
    size: Value  # of the memory
    extremes: tuple[int, int]  # of the index, where the place's guard holds

    @property
    def may_wrap(self) -> bool:
        """Whether the index may be so large that its byte offset wraps round in 64 bits, back into the memory."""
        low, high = self.extremes
        return self.stride > 1 and (low * self.stride < I64.lowest or high * self.stride > U64.highest - self.stride)

    def room(self, g: Graph) -> Value:
        """The bytes from index 0 to the end."""
        return g.apply(Op.SUB, g.apply(Op.MAX, self.size, self.phase), self.phase)

    def count(self, g: Graph, size: int) -> Value:
        """How many indices have `size` bytes of room."""
        room = g.apply(Op.ADD, self.room(g), self.stride)
        count = g.apply(Op.DIV, g.apply(Op.SUB, g.apply(Op.MAX, room, size), size), self.stride)
        return g.convert(count, self.index.type)

    def holds(self, g: Graph, size: int) -> Value:
        """Whether `size` bytes are in bounds, given that the place's guard holds."""
        if self.may_wrap:
            byte = g.apply(Op.ADD, g.apply(Op.MUL, self.index, self.stride), self.phase)
            return g.apply(Op.LT, byte, g.apply(Op.SUB, g.apply(Op.MAX, self.size, size - 1), size - 1))
        count = self.count(g, size)
        return g.true if self.extremes[0] >= 0 and self.extremes[1] < count.low else g.apply(Op.LT, self.index, count)


def _expanded(term: IndexTerm, depth: int = 0) -> Iterator[IndexTerm]:
    """Takes a 64-bit byte offset apart again, into the narrow indices and strides that it was made from."""
    index, stride = term.index, term.stride
    if term.length is not None or index.type.bits < 64 or depth > tuning.DEEPEST_SUM:
        yield term
    elif index.op is Op.ADD or index.op is Op.SUB:
        yield from _expanded(IndexTerm(index.args[0], stride), depth + 1)
        yield from _expanded(IndexTerm(index.args[1], stride if index.op is Op.ADD else -stride), depth + 1)
    elif index.op is Op.MUL and index.args[1].op is Node.CONST:
        yield from _expanded(IndexTerm(index.args[0], I64.wrap(stride * index.args[1].data)), depth + 1)
    elif index.op is Op.CONVERT and index.args[0].type.is_integer:
        yield from _expanded(IndexTerm(index.args[0], stride), depth + 1)
    else:
        yield term


def expanded(place: Place) -> list[IndexTerm]:
    return [part for term in place.terms for part in _expanded(term)]


def _is_wide_pattern(term: IndexTerm) -> bool:
    return term.index.op is Node.PATTERN and term.index.type.bits == 64 and term.length is None


def _extremes(term: IndexTerm, stride: int) -> list[int]:
    ends = (term.index.low, term.index.high) if term.length is None else (0, term.length - 1)
    return sorted(end * term.stride // stride for end in ends)


def locate(g: Graph, place: Place, size: Value) -> Position:
    offset, terms = place.offset, []
    for term in expanded(place):
        if term.index.op is Node.CONST:
            offset += term.index.data * term.stride
        elif _is_wide_pattern(term):  # the algebra has multiplied the stride in
            factor = math.gcd(*map(I64.wrap, term.index.data))
            terms.append(
                IndexTerm(g.pattern(I64, [I64.wrap(lane) // factor for lane in term.index.data]), term.stride * factor)
            )
        elif term.stride:
            terms.append(term)
    offset = I64.wrap(offset)
    moving = [term for term in terms if term.index.uniformity is not Uniformity.LAUNCH] or terms
    stride = math.gcd(*[term.stride for term in moving]) or 1
    if stride > I32.highest:
        stride = math.gcd(stride, 1 << 30)
    scaled = [term for term in terms if term.stride % stride == 0]
    loose = [g.apply(Op.MUL, g.convert(t.index, I64), t.stride) for t in terms if t.stride % stride]

    start = g.total(I64, [*loose, g.const(I64, offset)])
    phase = g.apply(Op.REM, start, stride)
    phase = g.apply(Op.ADD, phase, g.apply(Op.SELECT, g.apply(Op.LT, phase, 0), g.const(I64, stride), 0))
    phase.low, phase.high = max(phase.low, 0), min(phase.high, stride - 1)
    first = g.apply(Op.DIV, g.apply(Op.SUB, start, phase), stride)

    extremes = [[first.low, first.high], *[_extremes(term, stride) for term in scaled]]
    low, high = map(sum, zip(*extremes, strict=True))
    type = U32 if size.fits(I32) and low >= I32.lowest and high <= U32.highest else U64
    parts = [g.apply(Op.MUL, g.convert(term.index, type), term.stride // stride) for term in scaled]
    return Position(g.total(type, [g.convert(first, type), *parts]), stride, g.convert(phase, U64), size, (low, high))
