"""Accesses within a memory's bounds that are still not allowed: it has ended, or the host forbade them."""

from __future__ import annotations

from functools import partial

import numpy as np

from shdr.instrument.checks.bounds import VERBS
from shdr.instrument.findings import Account, element
from shdr.instrument.launch import ObservedLaunch
from shdr.instrument.memories import REACHED, Subject, writes
from shdr.instrument.reports import Check, Reports
from shdr.ir import nodes as n
from shdr.ir.ops import Op
from shdr.ir.types import BOOL, U32

_READ_ONLY, _WRITE_ONLY = 1, 2


class Lifetimes(Check):
    """A pointer to a function's own variable or array, used while that function is not running."""

    def __init__(self, reports: Reports) -> None:
        super().__init__(reports)
        functions = [each for each in self.rewriter.statements if each.memories and each is not self.rewriter.entry]
        self._owners = {memory: function for function in functions for memory in function.memories}
        self._is_running = {function: self.rewriter.new_global(BOOL) for function in functions}

    def enter(self, function: n.Function) -> None:
        if function in self._is_running:
            self.code.assign(self._is_running[function], True)

    def leave(self, function: n.Function) -> None:
        if function in self._is_running:
            self.code.assign(self._is_running[function], False)

    def before(self, statement: n.Statement) -> None:
        if self._owners and (access := self.rewriter.access(statement)):
            for memory in access.candidates:
                if (owner := self._owners.get(memory)) and owner is not self.rewriter.function:
                    message = (
                        f"{VERBS[type(statement)]} {memory.name} through a pointer, but {owner.name}() has returned"
                    )
                    has_ended = access.reaches(memory) & ~self._is_running[owner]
                    self.report_if(has_ended, "bounds", partial(_fixed, Account(message, memory.name)))


def _fixed(account: Account, *_: object) -> Account:
    return account


class Permissions(Check):
    """Writes to a buffer that the host made read-only, and reads of one that it made write-only."""

    def __init__(self, reports: Reports) -> None:
        super().__init__(reports)
        size = 4 * len(self.rewriter.memories.listed)
        self._table = self.rewriter.new_memory("permissions", n.Space.UNIFORM, size, static=True)

    def supply(self, launch: ObservedLaunch) -> None:
        table = np.zeros(len(self.rewriter.memories.listed), np.uint32)
        for memory, number in self.rewriter.memories.numbers.items():
            if memory in launch.arrays and not launch.arrays[memory].flags.writeable:
                table[number] = _READ_ONLY
            elif memory in launch.write_only:
                table[number] = _WRITE_ONLY
        launch.contents[self._table] = table

    def before(self, statement: n.Statement) -> None:
        access = self.rewriter.access(statement)
        if not access or access.is_texel or all(each.space is not n.Space.BUFFER for each in access.candidates):
            return
        number = access.number().apply(Op.MIN, self.rewriter.memories.numbers[REACHED])
        (permission,) = self.code.load(U32, self.code.element(self._table, number, 4))
        forbidden = (_READ_ONLY if writes(access.statement) else 0) | (
            0 if isinstance(statement, n.Store) else _WRITE_ONLY
        )
        explain = partial(self._explain, VERBS[type(statement)], access.subject())
        self.report_if(
            permission.has(forbidden) & access.inside, "bounds", explain, [number, access.offset(), permission]
        )

    def _explain(
        self, verb: str, subject: Subject, launch: ObservedLaunch, number: int, offset: int, permission: int
    ) -> Account:
        name, index = self.rewriter.memories.named(subject, number, offset)
        limit = "read-only" if permission == _READ_ONLY else "write-only"
        return Account(f"{verb} {element(name, index)}, but the buffer is {limit}", name, index)
