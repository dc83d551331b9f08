"""The full test of one access for races. It is one function, which all of a program's accesses call."""

from __future__ import annotations

from typing import NamedTuple

from shdr.instrument.analysis.kinds import ATOMIC, WRITES, AccessKind
from shdr.instrument.checks.copies import Copies
from shdr.instrument.code import Term, out_of_line
from shdr.instrument.reports import Reports
from shdr.instrument.shadow.clock import COPYING, CROWDED, KIND_MASK, Clock, Stamp
from shdr.instrument.shadow.fences import Fences
from shdr.instrument.shadow.stamps import StampPlane, Stamps
from shdr.ir import nodes as n
from shdr.ir.types import BOOL, U32, U64


class Query(NamedTuple):
    """The function's arguments."""

    when: Term
    number: Term  # of the memory
    offset: Term  # in bytes, or in texels
    size: Term  # likewise
    changed: Term  # a store replaced another value than its own
    overwritten: Term  # and another lane's value then replaced it
    check: Term


_TYPES = U32, U32, U64, U32, BOOL, BOOL, U32


class RaceSearch:
    """Compares an access with every stamp of its granules, reports the races, and remembers the access.

    A granule keeps two concurrent accesses of a kind: one in that kind's plane, and one in the spare plane. Two are
    enough, since the next invocation can be only one of the two.
    """

    def __init__(
        self, reports: Reports, stamps: Stamps, clock: Clock, fences: Fences | None, copies: Copies | None
    ) -> None:
        self._reports, self._stamps, self._clock, self._fences, self._copies = reports, stamps, clock, fences, copies
        self._code = code = reports.code
        self.function: n.Function = out_of_line("race_search", *_TYPES)
        with code.defining(self.function) as parameters:
            self._query = query = Query(*parameters)
            self._own = Stamp(query.when, clock.who)
            self._layout = layout = stamps.layout(query.number)
            self._length = stamps.plane_length(query.number)
            self._writer, self._reader = code.variable(U64, 0), code.variable(U64, 0)  # that it races with
            start, ends = stamps.start_of(query.number), (query.offset, query.offset + (query.size - 1).to(U64))
            first, last = (start + (end >> layout.granule_bits.to(U64)).to(U32) for end in ends)
            with code.counting(first, last + 1) as index:
                self._visit(index)
            self._report(self._reader)
            self._report(self._writer)

    def _visit(self, index: Term) -> None:
        code, stamps, own = self._code, self._stamps, self._own.word
        home = (index + self._layout.position(self._home_plane()) * self._length).kept()
        occupant, is_crowded = code.variable(U64, 0), code.variable(BOOL, False)
        with code.counting(code.constant(U32, 0), self._layout.plane_count) as position:
            at = (index + position * self._length).kept()
            (other,) = code.load(U64, stamps.at(at))
            concurrent = self._compare(Stamp.of(other), at)
            code.assign(occupant, (concurrent & at.equals(home)).choose(other, occupant))
            code.assign(is_crowded, is_crowded | (concurrent & position.equals(StampPlane.SPARE)))

        # The lanes of a gang store their stamps at once, so each looks whether another has won.
        with code.when(occupant.equals(0)):
            code.store(stamps.at(home), [own | is_crowded.choose(code.constant(U64, CROWDED), 0)])
            (winner,) = code.load(U64, stamps.at(home))
            has_lost = Stamp.of(winner).who.differs(self._clock.who).kept()
            self._note_race(Stamp.of(winner), has_lost, self._query.overwritten)
            code.assign(occupant, has_lost.choose(winner, 0))
        with code.when(occupant.differs(0)):
            code.store(stamps.at(home), [occupant | CROWDED])
            code.store(stamps.at(index), [own])

    def _home_plane(self) -> Term:
        code, when = self._code, self._own.when
        of_writes = when.has(ATOMIC).choose(code.constant(U32, StampPlane.ATOMICS), StampPlane.WRITES)
        return when.has(WRITES).choose(of_writes, StampPlane.READS)

    def _compare(self, other: Stamp, at: Term) -> Term:
        """Notes a race with one stamp, if there is one. Gives whether that stamp is concurrent."""
        code, clock, is_shared = self._code, self._clock, self._layout.is_shared
        timed = self._copies.timed(other) if self._copies else other
        concurrent = code.variable(BOOL, clock.is_concurrent(timed, is_shared))
        if self._copies:
            # Any invocation may be the one to make a copy's accesses, so they race with one's own too.
            is_live = clock.is_live(timed, is_shared).kept()
            code.assign(concurrent, concurrent | (is_live & (other.when | self._own.when).has(COPYING)))
            with code.when(other.when.has(COPYING) & ~is_live):  # so that the inline test lets the next one pass
                code.store(self._stamps.at(at), [timed.word ^ COPYING])
        if self._fences:
            with code.when(concurrent):
                code.assign(concurrent, ~self._fences.orders(timed, is_shared))
        self._note_race(timed, concurrent, self._query.changed)
        return concurrent

    def _note_race(self, other: Stamp, concurrent: Term, values_differ: Term) -> None:
        mine, theirs = (stamp.when & KIND_MASK for stamp in (self._own, other))
        conflict = (mine | theirs).has(WRITES) & ~(mine & theirs).has(ATOMIC)
        agree = (mine | theirs).equals(AccessKind.WRITE) & ~values_differ
        races = (concurrent & conflict & ~agree).kept()
        self._code.assign(self._writer, (races & theirs.has(WRITES)).choose(other.word, self._writer))
        self._code.assign(self._reader, (races & ~theirs.has(WRITES)).choose(other.word, self._reader))

    def _report(self, other: Term) -> None:
        clock, query = self._clock, self._query
        with self._code.when(other.differs(0)):
            sites = clock.site_of(self._own), clock.site_of(Stamp.of(other))
            details = [clock.has_met(Stamp.of(other)).to(U64) << 32 | query.number.to(U64), query.offset, other]
            self._reports.report_race(sites, query.check, details)
