"""Shadow memory that has the layout of the memory that it describes, so that one address serves for both."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from shdr.instrument.access import ObservedAccess
from shdr.instrument.code import Term
from shdr.instrument.launch import ObservedLaunch
from shdr.instrument.rewriter import Rewriter
from shdr.ir import nodes as n
from shdr.ir.types import UNSIGNED


class Mirrors:
    """A mirror for each of some memories, in the same space. It has an unsigned word in the place of each scalar.

    Shared and private mirrors start at zero, as their originals do. The host gives those of buffers.
    """

    def __init__(self, rewriter: Rewriter, purpose: str, memories: Iterable[n.Memory]) -> None:
        self._code, self._memories = rewriter.code, rewriter.memories
        self.of: dict[n.Memory, n.Memory] = {}
        for memory in memories:
            make = rewriter.new_memory if memory.size is None else n.Memory
            self.of[memory] = make(f"{memory.name}.{purpose}", memory.space, memory.size)

    def covers(self, address: n.Address) -> bool:
        return any(each in self.of for each in self._memories.candidates(address.memory))

    def load(self, access: ObservedAccess, otherwise: int) -> list[Term]:
        """The word of each scalar; `otherwise` where the access reaches no mirror."""
        code, type = self._code, UNSIGNED[access.type.bits]
        words = [code.variable(type, otherwise) for _ in range(access.count)]
        for mirror, applies in self._reached(access):
            with code.when(applies):
                loaded = code.load(type, replace(access.address, memory=mirror), access.count)
                for word, value in zip(words, loaded, strict=True):
                    code.assign(word, access.inside.choose(value, otherwise) if otherwise else value)
        return words

    def store(self, access: ObservedAccess, words: Sequence[Term]) -> None:
        for mirror, applies in self._reached(access):
            with self._code.when(applies):
                self._code.store(replace(access.address, memory=mirror), words)

    def clear(self, statement: n.Statement) -> None:
        """Starts a private memory's mirror afresh where the statement declares that memory."""
        if isinstance(statement, n.Declare) and isinstance(statement.target, n.Memory) and statement.target in self.of:
            self._code.builder.emit(n.Declare(self.of[statement.target]))

    def _reached(self, access: ObservedAccess) -> Iterable[tuple[n.Memory, Term]]:
        for memory in access.candidates:
            if mirror := self.of.get(memory):
                applies = access.reaches(memory)
                if memory.space is n.Space.BUFFER:
                    applies &= self._code(n.SizeOf(mirror)).differs(0)
                yield mirror, applies

    def supply(self, launch: ObservedLaunch) -> None:
        for memory, mirror in self.of.items():
            if memory.space is n.Space.BUFFER:
                launch.contents[mirror] = launch.defined.get(memory, np.empty(0, np.uint8))
            elif memory.size is None:
                launch.shared_sizes[mirror] = launch.size_of(memory)
