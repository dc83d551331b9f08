"""Which granules of shared and private memory are set."""

from __future__ import annotations

from collections.abc import Iterator

from shdr.instrument.access import Access
from shdr.instrument.code import Term
from shdr.instrument.memories import Use, is_memory, overlap
from shdr.instrument.shadow.shadows import Shadows
from shdr.ir import nodes as n
from shdr.ir.ops import Id
from shdr.ir.types import BOOL, U32


class Marks:
    """A shared granule holds the number of the workgroup that set it, so nothing needs clearing in between."""

    def __init__(self, shadows: Shadows) -> None:
        self._shadows, self._code, memories = shadows, shadows.code, shadows.memories
        self._shared = shadows.new_plane("set", U32, Use.SHARED)
        self.private: dict[n.Memory, n.Memory] = {}
        declared = [each.target for each in shadows.rewriter.every(n.Declare)]
        copied_to = [each.address.memory for each in shadows.rewriter.every(n.Store) if each.part and each.span]
        for memory in dict.fromkeys([*declared, *copied_to]):
            if isinstance(memory, n.Memory) and memory.space is n.Space.PRIVATE and memory in memories.uses:
                size = 4 * -(-(memory.size or 0) // memories.granule(memory))
                self.private[memory] = n.Memory(f"{memory.name}.set", n.Space.PRIVATE, size)

    def covers(self, address: n.Address) -> bool:
        candidates = self._shadows.memories.candidates(address.memory)
        return any(each in self.private or each.space is n.Space.SHARED for each in candidates)

    def _places(self, access: Access) -> Iterator[tuple[Term, n.Address, Term]]:
        """For each kind of memory that the access may reach: whether it does, where its marks are, and the mark."""
        code, place = self._code, access.address.memory
        if shared := [each for each in access.candidates if each.space is n.Space.SHARED]:
            address = access.shadow(self._shared.memory, 4, self._shadows.start_of(access))
            mark = code.linear(Id.GROUP_ID, Id.GROUP_COUNT, U32) + 1
            yield code.any(is_memory(code, place, each) for each in shared) & access.inside, address, mark
        for memory in access.candidates:
            if memory in self.private:
                address = access.shadow(self.private[memory], 4)
                yield is_memory(code, place, memory) & access.inside, address, code.constant(U32, 1)

    def unset(self, access: Access, *, wholly: bool) -> list[Term]:
        """For each scalar, whether any of it is, or all of it."""
        code = self._code
        combine = code.all if wholly else code.any
        results = [code.variable(BOOL, False) for _ in range(access.count)]
        for applies, address, mark in self._places(access):
            with code.when(applies):
                words = code.load(U32, address, access.granules)
                for index, result in enumerate(results):
                    own = words[overlap(index, access.type.size, access.granule)]
                    code.assign(result, combine(word.differs(mark) for word in own))
        return results

    def record(self, access: Access, are_set: list[Term]) -> None:
        code = self._code
        granules = [
            code.any(are_set[overlap(index, access.granule, access.type.size)]) for index in range(access.granules)
        ]
        for applies, address, mark in self._places(access):
            with code.when(applies):
                code.store(address, [is_set.choose(mark, 0) for is_set in granules])
