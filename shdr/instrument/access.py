"""What every check needs to know of a load, a store or an atomic."""

from __future__ import annotations

import math

from shdr.instrument.code import Code, Term
from shdr.instrument.memories import AccessStatement, MemoryNumbers, Subject, is_bytewise, is_memory, scalars
from shdr.ir import nodes as n
from shdr.ir.ops import Op
from shdr.ir.types import BOOL, I64, U32, U64, UNSIGNED


class ObservedAccess:
    """A load, store or atomic. Its terms read the address's variables, which a load or atomic may itself assign."""

    def __init__(self, code: Code, memories: MemoryNumbers, statement: AccessStatement) -> None:
        self.code, self.memories, self.statement, self.address = code, memories, statement, statement.address
        self.type, self.count = scalars(statement)[0].type, len(scalars(statement))
        self.size = self.type.size * self.count
        self.candidates = memories.candidates(self.address.memory)
        self.is_texel = self.candidates[0] in memories.texels
        # Built-in functions test an image's coordinates themselves, and say so with `Require`.
        self.inside = code.constant(BOOL, True) if self.is_texel else self._is_inside().kept()

    def number(self) -> Term:
        return self.memories.number(self.code, self.address.memory, self.candidates)

    def subject(self) -> Subject:
        address = self.address
        strides = tuple(each.stride for each in address.subscripts if each.length is not None and each.stride > 0)
        if strides and address.name:
            return Subject(address.name, address.offset - address.offset % strides[-1], strides)
        widest = max([self.size, *(each.stride for each in address.subscripts[-1:])])
        return Subject("", 0, strides or (widest,))

    def offset(self) -> Term:
        """In bytes; or in texels."""
        if self.is_texel and self.address.subscripts:
            return self.code(self.address.subscripts[0].index).to(I64)
        total = self.code.constant(I64, self.address.offset)
        for subscript in self.address.subscripts:
            total += self.code(subscript.index).to(I64) * subscript.stride
        return total

    def is_aligned(self, alignment: int) -> Term:
        if math.gcd(self.address.offset, *(each.stride for each in self.address.subscripts)) % alignment == 0:
            return self.code.constant(BOOL, True)
        return (self.offset().to(U32) & (alignment - 1)).equals(0)

    def reaches(self, memory: n.Memory) -> Term:
        """Whether the access is to this one of its candidates."""
        return is_memory(self.code, self.address.memory, memory)

    def subscript_tests(self) -> list[tuple[n.Subscript, Term]]:
        """For each subscript that has a length of its own, whether it is within it."""
        bounded = [each for each in self.address.subscripts if each.length is not None]
        return [(each, self._is_below(each.index, self.code.constant(U64, each.length or 0))) for each in bounded]

    def _is_below(self, index: n.Expr, limit: Term) -> Term:
        """Compares in the index's own width, which is several times faster in SIMD lanes."""
        type = index.type
        if type is U32 or type.bits == 64:
            capped = limit.apply(Op.MIN, type.highest) if type is U32 else limit
            return self.code(index).bits() < capped.to(UNSIGNED[type.bits])
        return self.code(index).to(U32) < limit.apply(Op.MIN, 1 << 31).to(U32)

    def _is_inside(self) -> Term:
        code, address, memory = self.code, self.address, self.address.memory
        inside = code.all(test for _, test in self.subscript_tests())
        known_size = memory.size if isinstance(memory, n.Memory) else None
        size = code(n.SizeOf(memory)) if known_size is None else code.constant(U64, known_size)
        end = address.offset + self.size
        if address.offset >= 0 and all(each.length and each.stride >= 0 for each in address.subscripts):
            reach = end + sum(((each.length or 1) - 1) * each.stride for each in address.subscripts)
            if known_size is not None and reach <= known_size:
                return inside
        if isinstance(self.statement, n.Atomic):
            inside &= self.is_aligned(self.size)
        match address.subscripts:
            case [only] if address.offset >= 0 and end <= only.stride:
                return inside & self._is_below(only.index, (size + (only.stride - end)) // only.stride)
        return inside & (size >= self.size) & (self.offset().bits() <= size - self.size)

    def fits_granules(self) -> Term:
        """Granules rely on a pointer's alignment. An access that lacks it would seem to race with its neighbours."""
        return self.inside & self.is_aligned(self.address.alignment) if is_bytewise(self.address) else self.inside

    def granules(self) -> tuple[Term, int]:
        """The index of the first granule that the access touches, and how many it touches. A texel is one granule."""
        if self.is_texel:
            return self.offset().to(U32), 1
        address, granule = self.address, self.memories.granule(self.candidates[0])
        first, in_bytes = self.code.constant(U32, address.offset // granule), self.code.constant(I64, 0)
        for subscript in address.subscripts:
            if subscript.stride % granule:
                in_bytes += self.code(subscript.index).to(I64) * subscript.stride
            else:
                first += self.code(subscript.index).to(U32) * (subscript.stride // granule)
        return first + (in_bytes >> granule.bit_length() - 1).to(U32), self.size // granule
