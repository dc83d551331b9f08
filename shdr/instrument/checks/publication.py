"""Accesses that no barrier separates, but that a fence and an atomic order.

An atomic *publishes* what its invocation did before its last fence. An invocation that acts on the result of an atomic
has *acquired* what is published; one that only counts has learnt nothing. Both are tracked twice, as a fence or an
atomic may hold for all workgroups or only for its own.
"""

from __future__ import annotations

import math

import numpy as np

from shdr.instrument.code import Term
from shdr.instrument.launch import Launch
from shdr.instrument.rewriter import Observer, Rewriter
from shdr.instrument.shadow.clock import Clock
from shdr.ir import nodes as n
from shdr.ir import walk
from shdr.ir.ops import Op, Update
from shdr.ir.types import BOOL, U32

_HERE, _EVERYWHERE = 1, 2  # bits: from its own workgroup since the last barrier, and from the others


def _fences_everywhere(statement: n.Statement) -> bool:
    return isinstance(statement, n.Fence) or (isinstance(statement, n.Barrier) and statement.fences)


class Publication(Observer):
    def __init__(self, rewriter: Rewriter, clock: Clock) -> None:
        super().__init__(rewriter)
        self._clock = clock
        statements = rewriter.every(n.Statement)
        self._heeded = {each.target for each in rewriter.every(n.Atomic)}
        if self._heeded:
            self._heeded &= {node for each in statements for node in walk.subexpressions(*walk.operands(each))}
        self._possible = bool(self._heeded) and (rewriter.has(n.Fence) or any(map(_fences_everywhere, statements)))
        if self._possible:
            self._fenced_here, self._fenced, self._acquired = (rewriter.new_global(U32) for _ in range(3))
            self._group_acquired = n.Memory("acquired", n.Space.SHARED, 4)
            # For each invocation, and each workgroup, the time before which its accesses are published.
            self._published_here, self._published, self._published_by_group = (
                rewriter.new_memory(f"published.{name}", n.Space.BUFFER) for name in ("here", "everywhere", "groups")
            )

    def supply(self, launch: Launch) -> None:
        if self._possible:
            for memory in self._published_here, self._published:
                launch.contents[memory] = np.zeros(launch.slots + 1, np.uint32)
            launch.contents[self._published_by_group] = np.zeros(math.prod(launch.groups), np.uint32)

    def still_races(self, stamp: Term, is_atomic: Term) -> Term:
        """Whether a concurrent access races, given the fences and atomics on both sides."""
        if not self._possible:
            return self.code.constant(BOOL, True)
        clock, who, when = self._clock, (stamp >> 32).to(U32).kept(), stamp.to(U32)
        here, own = self._time(self._published_here, who), self._time(self._published, who)
        group = self._time(self._published_by_group, clock.group_of(who))
        # The atomic that publishes comes after the fence, and is ordered too.
        near = here.differs(0) & (when < is_atomic.choose(here + self.rewriter.site_total, here))
        far = (when < own.apply(Op.MAX, group)) | (is_atomic & own.differs(0))
        # Behind a barrier that does not order buffers, an invocation's own workgroup is like any other.
        is_far = ~clock.is_in_group(who) | clock.met_since(stamp)
        return ~((clock.is_in_group(who) & near & self._has(_HERE)) | (is_far & far & self._has(_EVERYWHERE)))

    def _time(self, table: n.Memory, index: Term) -> Term:
        return self.code.load(U32, self.code.element(table, index, 4))[0]

    def _has(self, bit: int) -> Term:
        return (self._acquired & bit).differs(0)

    def before(self, statement: n.Statement) -> None:
        if self._possible and isinstance(statement, n.Barrier) and statement.scope == "workgroup":
            with self.code.when(self._has(_EVERYWHERE)):
                self.code.store(n.Address(self._group_acquired), [self.code.constant(U32, _EVERYWHERE)])

    def after(self, statement: n.Statement) -> None:
        if not self._possible:
            return
        code = self.code
        if isinstance(statement, n.Barrier) and statement.scope == "subgroup":
            code.assign(self._acquired, code.across_subgroup(Op.OR, self._acquired))
        elif isinstance(statement, n.Barrier):
            code.assign(self._acquired, code.load(U32, n.Address(self._group_acquired))[0])
            code.assign(self._fenced_here, 0)
        elif isinstance(statement, n.Atomic):
            self._after_atomic(statement)
        if isinstance(statement, n.Fence) or _fences_everywhere(statement):
            now = self._clock.tick()
            if isinstance(statement, n.Fence):
                code.assign(self._fenced_here, now)
            if _fences_everywhere(statement):
                code.assign(self._fenced, now)

    def _after_atomic(self, atomic: n.Atomic) -> None:
        code, clock = self.code, self._clock
        in_buffer = any(
            each.space is n.Space.BUFFER for each in self.rewriter.memories.candidates(atomic.address.memory)
        )
        if atomic.target in self._heeded:
            code.assign(self._acquired, self._acquired | (_HERE | _EVERYWHERE * in_buffer))
        if atomic.update is Update.LOAD:
            return
        with code.when(self._fenced_here.differs(0)):
            code.store(code.element(self._published_here, clock.who, 4), [self._fenced_here])
        if in_buffer:
            with code.when(self._fenced.differs(0)):
                code.store(code.element(self._published, clock.who, 4), [self._fenced])
                code.store(code.element(self._published_by_group, clock.group(), 4), [clock.group_met])
