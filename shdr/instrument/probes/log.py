"""A buffer to which invocations append records of 64-bit words."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from shdr.instrument.code import Term
from shdr.instrument.launch import ObservedLaunch
from shdr.instrument.rewriter import Rewriter
from shdr.ir import nodes as n
from shdr.ir import semantics
from shdr.ir.ops import Update
from shdr.ir.types import BOOL, U64, Number, Scalar


def decoded(type: Scalar, word: int) -> Number:
    """The value that was logged as `word`."""
    return bool(word) if type is BOOL else semantics.from_bits(type, word)


class Log:
    """Its first word counts the records. Those past its capacity fall outside the buffer, and are only counted."""

    def __init__(self, rewriter: Rewriter, name: str, width: int) -> None:
        self._code, self._width = rewriter.code, width
        self._memory = rewriter.new_memory(name, n.Space.BUFFER)

    def append(self, values: Sequence[Term], *, alone: bool = False) -> None:
        """If only one invocation ever appends, `alone` spares the atomic and the scatter, which compile slowly."""
        code, counter = self._code, n.Address(self._memory)
        if alone:
            (index,) = code.load(U64, counter)
            code.store(counter, [index + 1])
        else:
            index = code.atomic(Update.ADD, counter, code.constant(U64, 1))
        code.store(code.element(self._memory, index, 8 * self._width, 8), [value.word() for value in values])

    def supply(self, launch: ObservedLaunch, capacity: int) -> None:
        launch.contents[self._memory] = np.zeros(1 + self._width * capacity, np.uint64)

    def records(self, launch: ObservedLaunch) -> list[list[int]]:
        words = launch.contents[self._memory]
        return words[1:].reshape(-1, self._width)[: int(words[0])].tolist()

    def lost(self, launch: ObservedLaunch) -> int:
        words = launch.contents[self._memory]
        return max(int(words[0]) - (len(words) - 1) // self._width, 0)
