"""Accesses that no barrier separates, but that a fence and atomics order, as in a lock or a last-workgroup reduction.

An atomic write *releases* what its invocation did before its last fence. An invocation that uses the result of an
atomic *acquires* what was released through the same variable, and all that the releasers had acquired themselves.

Exact vector clocks would cost too much. So a set of atomic variables is a 64-bit *signature*, in which each has one
bit, and an invocation's releases have one time between them. Both can only make more accesses seem ordered.
"""

from __future__ import annotations

import math

import numpy as np

from shdr.instrument.analysis.kinds import ATOMIC, AccessKind
from shdr.instrument.code import Term
from shdr.instrument.launch import ObservedLaunch
from shdr.instrument.rewriter import Observer, Rewriter
from shdr.instrument.shadow.clock import SPACES, Clock, Stamp
from shdr.instrument.shadow.stamps import Stamps
from shdr.ir import nodes as n
from shdr.ir import walk
from shdr.ir.ops import Op, Update
from shdr.ir.types import U32, U64

_BITS = 61  # of a signature: a prime, so that the first elements of arrays of round lengths get different bits

# A row of releases has a signature, and then a time for each of `SPACES`.
_ROW, _TIMES = 16, 8


def acquiring(rewriter: Rewriter, kinds: dict[n.Statement, tuple[AccessKind, ...]]) -> set[n.Statement]:
    """The atomics that can acquire anything: those whose result is used, if any fence releases."""
    releases = any(each.releases for each in rewriter.every(n.Fence))
    if not (releases or any(each.fences for each in rewriter.every(n.Barrier))):
        return set()
    atomics = [statement for statement, (kind, *_) in kinds.items() if kind & ATOMIC]
    return {each for each in atomics if not rewriter.used.isdisjoint(walk.targets(each))}


class Fences(Observer):
    """Follows releases and acquisitions, within the running workgroup and across the launch."""

    def __init__(self, rewriter: Rewriter, clock: Clock, stamps: Stamps, acquirers: set[n.Statement]) -> None:
        super().__init__(rewriter)
        self._clock, self._stamps, self._acquirers = clock, stamps, acquirers
        self._fenced_for_device = rewriter.new_global(U32)
        self._acquired, self._acquired_since_barrier = rewriter.new_global(U64), rewriter.new_global(U64)
        self._acquired_by_group = n.Memory("acquired", n.Space.SHARED, 8)
        self._carried = rewriter.new_memory("releases.carried", n.Space.BUFFER)  # what acquiring each bit gives
        self._in_group = rewriter.new_memory("releases.in_group", n.Space.BUFFER)  # a row for each local index
        self._by_group = rewriter.new_memory("releases.by_group", n.Space.BUFFER)  # a row for each workgroup
        self._to_device = rewriter.new_memory("releases.to_device", n.Space.BUFFER)  # a time for each invocation
        self._bit: Term | None = None  # of the current atomic

    def supply(self, launch: ObservedLaunch) -> None:
        launch.contents[self._carried] = np.zeros(_BITS, np.uint64)
        launch.contents[self._in_group] = np.zeros(math.prod(launch.local_size) * _ROW // 8, np.uint64)
        launch.contents[self._by_group] = np.zeros(math.prod(launch.groups) * _ROW // 8, np.uint64)
        launch.contents[self._to_device] = np.zeros(launch.slots, np.uint32)

    def _local_row(self, who: Term, offset: int = 0) -> n.Address:
        return self.code.element(self._in_group, who - self._clock.first_in_group, _ROW, offset)

    def _group_row(self, who: Term, offset: int = 0) -> n.Address:
        return self.code.element(self._by_group, self._clock.slot_of(who) // self.code.group_size(), _ROW, offset)

    def start(self) -> None:
        """The use of shared memory keeps a gang within one workgroup, which the rows by local index rely on."""
        self.code.load(U64, n.Address(self._acquired_by_group))
        self.code.store(self._local_row(self._clock.who), [self.code.constant(U64, 0)] * (_ROW // 8))

    def orders(self, stamp: Stamp, is_shared: Term) -> Term:
        """Whether a concurrent access has been released, and the running invocation has acquired it."""
        code, clock, who, when = self.code, self._clock, stamp.who, stamp.when
        # The atomic that releases comes after the fence, and is ordered too.
        is_atomic = when.has(ATOMIC)

        (variables,) = code.load(U64, self._local_row(who))
        for_shared, for_buffers = code.load(U32, self._local_row(who, _TIMES), 2)
        time = is_shared.choose(for_shared, for_buffers)
        time = (is_atomic & time.differs(0)).choose(time + clock.tick_length(), time)
        in_group = clock.is_in_group(who) & (when < time) & variables.has(self._acquired_since_barrier)

        (variables,), (by_group,) = code.load(U64, self._group_row(who)), code.load(U32, self._group_row(who, _TIMES))
        (own,) = code.load(U32, code.element(self._to_device, clock.slot_of(who), 4))
        is_released = (when < own.apply(Op.MAX, by_group)) | (is_atomic & own.differs(0))
        # Behind a barrier that does not order buffers, an invocation's own workgroup is like any other.
        is_far = ~is_shared & (~clock.is_in_group(who) | clock.has_met(stamp))
        return in_group | (is_far & is_released & variables.has(self._acquired))

    def before(self, statement: n.Statement) -> None:
        code = self.code
        if isinstance(statement, n.Barrier) and statement.scope == "workgroup":
            with code.when(self._acquired.differs(0)):
                code.atomic(Update.OR, n.Address(self._acquired_by_group), self._acquired)
        elif isinstance(statement, n.Atomic) or statement in self._acquirers:
            access = self.rewriter.access(statement)
            assert access
            # Each workgroup has shared variables of its own.
            group = self._stamps.layout(access.number()).is_shared.choose(self._clock.group(), 0)
            self._bit = (code.constant(U64, 1) << ((self._stamps.identity(access) + group) % _BITS).to(U64)).kept()

    def after(self, statement: n.Statement) -> None:
        code = self.code
        if isinstance(statement, n.Barrier) and statement.scope == "subgroup":
            for acquired in self._acquired, self._acquired_since_barrier:
                code.assign(acquired, code.across_subgroup(Op.OR, acquired))
        elif isinstance(statement, n.Barrier):
            code.assign(self._acquired, self._acquired | code.load(U64, n.Address(self._acquired_by_group))[0])
            code.assign(self._acquired_since_barrier, 0)
        elif bit := self._bit:
            self._bit = None
            self._after_atomic(statement, bit)
        if _releases_to_device(statement):
            code.assign(self._fenced_for_device, self._clock.now)

    def _after_atomic(self, statement: n.Statement, bit: Term) -> None:
        code, clock, access = self.code, self._clock, self.rewriter.access(statement)
        assert access
        writes = isinstance(statement, n.Atomic) and statement.update is not Update.LOAD
        # A fence ahead of the last barrier releases nothing to the workgroup that the barrier has not.
        in_group = code.any(clock.group_met < time for time in clock.fenced.values()).kept()
        to_device = (self._fenced_for_device.differs(0) & ~self._stamps.layout(access.number()).is_shared).kept()

        handed_on = (in_group | to_device).choose(bit | self._acquired, 0) if writes else code.constant(U64, 0)
        carried = code.atomic(Update.OR, code.element(self._carried, bit.apply(Op.TRAILING_ZEROS), 8), handed_on)
        if statement in self._acquirers:
            for acquired in self._acquired, self._acquired_since_barrier:
                code.assign(acquired, acquired | carried)
        if not writes:
            return
        with code.when(in_group):
            code.atomic(Update.OR, self._local_row(clock.who), bit)
            code.store(self._local_row(clock.who, _TIMES), [clock.fenced[space] for space in SPACES])
        with code.when(to_device):
            code.atomic(Update.OR, self._group_row(clock.who), bit)
            code.store(self._group_row(clock.who, _TIMES), [clock.ordered[n.Space.BUFFER]])
            code.store(code.element(self._to_device, clock.slot_of(clock.who), 4), [self._fenced_for_device])


def _releases_to_device(statement: n.Statement) -> bool:
    if isinstance(statement, n.Fence):
        return statement.releases and statement.crosses_threads
    return isinstance(statement, n.Barrier) and statement.fences
