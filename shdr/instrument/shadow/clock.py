"""Logical time, and which earlier accesses a barrier orders before an invocation's own.

An access is remembered as a 64-bit *stamp*:

    bits 32 to 63   who: the invocation, counted from 1, workgroup by workgroup
    bits 5 to 31    when: the workgroup's time, plus the site
    bits 0 to 4     the access's `Kind`, and the flags below

Time passes at barriers and fences, in ticks that are as long as there are sites, so the site can be had back as a
remainder. Workgroups run one after another. No barrier orders two of them; only `fences` can.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from shdr.instrument.code import Term
from shdr.instrument.launch import ObservedLaunch
from shdr.instrument.rewriter import CallSite, Observer, Rewriter
from shdr.ir import nodes as n
from shdr.ir.ops import Id, Op, Update
from shdr.ir.program import Size
from shdr.ir.types import U32, U64
from shdr.support.errors import BindingError

KIND_MASK = 0b111
CROWDED = 0b1000  # a concurrent access to the same place is remembered in the spare plane
COPYING = 0b10000  # made by an asynchronous copy; its time stands for the copy's event
_FLAG_BITS = 5
_END_OF_TIME = 0xF0000000  # after this, races within a workgroup go unseen rather than being made up

SPACES = (n.Space.SHARED, n.Space.BUFFER)
Times = dict[n.Space, Term]


class Stamp(NamedTuple):
    """The two halves of a stamp, in the order in which they lie in memory."""

    when: Term  # with the site and the flags, which are less than a tick and so do not upset a comparison of times
    who: Term

    @staticmethod
    def of(word: Term) -> Stamp:
        return Stamp(word.to(U32), (word >> 32).to(U32))

    @property
    def word(self) -> Term:
        return self.who.to(U64) << 32 | self.when.to(U64)

    def where(self, condition: Term, otherwise: Stamp) -> Stamp:
        return Stamp(condition.choose(self.when, otherwise.when), condition.choose(self.who, otherwise.who))


def in_space(times: Times, is_shared: Term) -> Term:
    return is_shared.choose(times[n.Space.SHARED], times[n.Space.BUFFER])


class Clock(Observer):
    """Keeps each invocation's time, and for each space the times before which barriers have ordered its accesses."""

    def __init__(self, rewriter: Rewriter, *, times_fences: bool) -> None:
        """Without `times_fences`, fences are timed only if a barrier that omits some space may rely on them."""
        super().__init__(rewriter)
        self.who, self.first_in_group, self.now, self.group_met = (rewriter.new_global(U32) for _ in range(4))
        barriers = rewriter.every(n.Barrier)
        omitted = {space for each in barriers for space in each.omits}
        self.ordered = {space: rewriter.new_global(U32) if space in omitted else self.group_met for space in SPACES}
        self.has_subgroups = any(each.scope == "subgroup" for each in barriers)
        self._ordered_in_subgroup = self._new_times()
        self.fenced, self._fenced_for_subgroup = self._new_times(), self._new_times()  # each at its latest fence
        self._fences = {each for each in rewriter.every(n.Fence) if each.releases and (times_fences or omitted)}
        # If all invocations of a workgroup tick together, they need not exchange their times at a barrier.
        self.in_step = not barriers or rewriter.divergent.isdisjoint([*barriers, *self._fences])
        self._latest = n.Memory("clock", n.Space.SHARED, 4 * (1 + len(SPACES)))  # of `now`, and of `fenced`
        self._earlier = rewriter.new_memory("clock.earlier", n.Space.UNIFORM, 4)

    def _new_times(self) -> Times:
        return {space: self.rewriter.new_global(U32) for space in SPACES}

    def supply(self, launch: ObservedLaunch) -> None:
        if launch.slots >= U32.highest:
            raise BindingError(f"the checker takes fewer than {U32.highest:,} invocations, not {launch.slots:,}")
        launch.contents[self._earlier] = np.array([launch.earlier_invocations], np.uint32)

    def start(self) -> None:
        code = self.code
        code.assign(self.first_in_group, self._before_launch() + self.group() * code.group_size() + 1)
        code.assign(self.who, self.first_in_group + code.id(Id.LOCAL_INDEX))

    def group(self) -> Term:
        return self.code.linear(Id.GROUP_ID, Id.GROUP_COUNT, U32)

    def _before_launch(self) -> Term:
        """Stamps with a `who` up to this are empty, or left from earlier launches."""
        return self.code.load(U32, n.Address(self._earlier))[0]

    def slot_of(self, who: Term) -> Term:
        return who - self._before_launch() - 1

    def is_in_group(self, who: Term) -> Term:
        return who - self.first_in_group < self.code.group_size()

    # Stamps

    def stamp(self, time: Term, flags: int) -> Stamp:
        """Of an access at the current site."""
        return Stamp((time + (self.rewriter.site() << _FLAG_BITS) + flags).kept(), self.who)

    def site_of(self, stamp: Stamp) -> Term:
        return (stamp.when >> _FLAG_BITS) % self.rewriter.site_total()

    def decode(self, launch: ObservedLaunch, stamp: int) -> tuple[Size, list[CallSite]]:
        who, when = divmod(stamp, 1 << 32)
        site = (when >> _FLAG_BITS) % self.rewriter.site_count
        return launch.slot(who - launch.earlier_invocations - 1), self.rewriter.frames(site)

    def is_live(self, stamp: Stamp, is_shared: Term) -> Term:
        """Whether a stamp is of this memory's lifetime, and no workgroup barrier has ordered it since."""
        who = stamp.who
        return self.is_in_group(who).choose(
            stamp.when >= in_space(self.ordered, is_shared), (who > self._before_launch()) & ~is_shared
        )

    def is_concurrent(self, stamp: Stamp, is_shared: Term) -> Term:
        """Whether it is another invocation's, and no barrier of any scope lies between it and now."""
        who = stamp.who
        concurrent = self.is_live(stamp, is_shared) & who.differs(self.who)
        if not self.has_subgroups:
            return concurrent
        theirs, own = ((each - self.first_in_group) // self.code.id(Id.SUBGROUP_SIZE) for each in (who, self.who))
        is_recent = stamp.when >= in_space(self._ordered_in_subgroup, is_shared)
        return concurrent & (~self.is_in_group(who) | theirs.differs(own) | is_recent)

    def has_met(self, stamp: Stamp) -> Term:
        """Whether any workgroup barrier lies between an access and now, whatever it orders."""
        return self.is_in_group(stamp.who) & (stamp.when < self.group_met)

    # The passing of time

    def tick_length(self) -> Term:
        return self.rewriter.site_total() << _FLAG_BITS

    def last_tick(self) -> Term:
        return self.code.constant(U32, _END_OF_TIME) // self.tick_length()

    def _tick(self, latest: Term) -> Term:
        """Moves on from `latest`. Gives a time that all accesses so far lie before."""
        self.code.assign(self.now, (latest + self.tick_length()).apply(Op.MIN, _END_OF_TIME))
        return (self.now < _END_OF_TIME).choose(self.now, U32.highest).kept()

    def after(self, statement: n.Statement) -> None:
        if isinstance(statement, n.Fence) and statement in self._fences:
            now = self._tick(self.now)
            for space in SPACES:
                if space not in statement.omits:
                    self.code.assign(self._fenced_for_subgroup[space], now)
                    if statement.scope != "subgroup":
                        self.code.assign(self.fenced[space], now)
        elif isinstance(statement, n.Barrier) and statement.scope == "subgroup":
            met = self._tick(self._latest_in_subgroup(self.now))
            for space in SPACES:
                ordered = (
                    self._latest_in_subgroup(self._fenced_for_subgroup[space]) if space in statement.omits else met
                )
                self._advance(self._ordered_in_subgroup[space], ordered)

    def _latest_in_subgroup(self, time: Term) -> Term:
        return time if self.in_step else self.code.across_subgroup(Op.MAX, time)

    def _advance(self, time: Term, to: Term) -> None:
        self.code.assign(time, time.apply(Op.MAX, to))

    def _exchanged(self, barrier: n.Barrier) -> dict[int, Term]:
        """The times that a barrier needs the workgroup's latest of, by their places in shared memory."""
        spaces = [space for space in barrier.omits if self._fences]
        return {0: self.now} | {4 + 4 * SPACES.index(space): self.fenced[space] for space in spaces}

    def arrive(self, barrier: n.Barrier) -> None:
        """Ahead of a workgroup barrier."""
        for offset, time in () if self.in_step else self._exchanged(barrier).items():
            address = n.Address(self._latest, offset)
            with self.code.when(self.code.load(U32, address)[0] < time):
                self.code.atomic(Update.MAX, address, time)

    def depart(self, barrier: n.Barrier) -> None:
        """Behind it. Unless `in_step`, a second barrier must follow, so that none arrives again before all read."""
        code = self.code
        latest = {
            offset: time if self.in_step else code.load(U32, n.Address(self._latest, offset))[0]
            for offset, time in self._exchanged(barrier).items()
        }
        code.assign(self.group_met, self._tick(latest[0]))
        for position, space in enumerate(SPACES):
            if space not in barrier.omits:
                code.assign(self.ordered[space], self.group_met)
            elif fenced := latest.get(4 + 4 * position):
                self._advance(self.ordered[space], fenced)
