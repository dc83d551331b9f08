"""Asynchronous copies: the whole workgroup must start and await each alike, and none may be left running.

The stamps of a copy's accesses hold its event in place of a time. Until the event is awaited that stands for the end of
time, so the race check finds whatever touches the same memory meanwhile.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from shdr.instrument.checks.agreement import Agreement
from shdr.instrument.code import Term
from shdr.instrument.findings import Account
from shdr.instrument.launch import ObservedLaunch
from shdr.instrument.reports import Check
from shdr.instrument.shadow.clock import COPYING, Clock, Stamp
from shdr.ir import nodes as n
from shdr.ir import walk
from shdr.ir.ops import Op
from shdr.ir.types import U32, U64

_EVENTS = 1 << 16  # a workgroup's events are told apart modulo this
_PENDING = 64  # and those that are not yet awaited, modulo this


class Copies(Check):
    """Keeps the time at which each event was awaited, and for each invocation the set of those that were not."""

    def __init__(self, agreement: Agreement, clock: Clock) -> None:
        super().__init__(agreement.reports)
        self._agreement, self._clock = agreement, clock
        self._finished = self.rewriter.new_memory("copies.finished", n.Space.BUFFER)
        self._sites = self.rewriter.new_memory("copies.sites", n.Space.BUFFER)  # of the pending ones
        self._pending, self._latest_event = self.rewriter.new_global(U64), self.rewriter.new_global(U32)
        self.time: Term | None = None  # for the stamps of the copy being rewritten

    def supply(self, launch: ObservedLaunch) -> None:
        launch.contents[self._finished] = np.zeros(_EVENTS, np.uint32)
        launch.contents[self._sites] = np.zeros(_PENDING, np.uint32)

    def _slot(self, event: Term) -> Term:
        return event % self._clock.last_tick().apply(Op.MIN, _EVENTS)

    def _bit(self, event: Term) -> Term:
        return self.code.constant(U64, 1) << (event % _PENDING).to(U64)

    def timed(self, stamp: Stamp) -> Stamp:
        """A stamp of this workgroup's copies with the time that its event stands for; any other as it is."""
        when, tick = stamp.when, self._clock.tick_length()
        (finished,) = self.code.load(U32, self.code.element(self._finished, when // tick, 4))
        is_copy = when.has(COPYING) & self._clock.is_in_group(stamp.who)
        return Stamp(is_copy.choose(finished + when % tick, when).kept(), stamp.who)

    def before(self, statement: n.Statement) -> None:
        operands = [self.code(each) for each in walk.operands(statement)]
        if isinstance(statement, n.BeginCopy):
            self._agree(operands, "starts this copy")
            self._begin(operands[0])
        elif isinstance(statement, n.EndCopy):
            self.time = None
        elif isinstance(statement, n.AwaitCopy):
            self._agree(operands, "makes this wait")
            self._await(operands[0])

    def _agree(self, values: Sequence[Term], action: str) -> None:
        note = self._agreement.leave_note(values)
        self.code.builder.emit(n.Barrier())
        self._agreement.compare(note, "copy", action)

    def _begin(self, event: Term) -> None:
        code, clock = self.code, self._clock
        self.time = (self._slot(event) * clock.tick_length()).kept()
        code.store(code.element(self._finished, self._slot(event), 4), [clock.last_tick() * clock.tick_length()])
        code.store(code.element(self._sites, event % _PENDING, 4), [self.rewriter.site()])
        code.assign(self._pending, self._pending | self._bit(event))
        code.assign(self._latest_event, self._latest_event.apply(Op.MAX, event))

    def _await(self, event: Term) -> None:
        code = self.code
        is_unknown = event.equals(0) | (event > self._latest_event)
        self.report_if(is_unknown, "copy", lambda *_: Account("waits for an event that no copy returned"))
        with code.when(~is_unknown & self._pending.has(self._bit(event))):
            code.store(code.element(self._finished, self._slot(event), 4), [self._clock.now])
            code.assign(self._pending, self._pending & ~self._bit(event))

    def leave(self, function: n.Function) -> None:
        if function is self.rewriter.entry:
            code = self.code
            with code.when(self._pending.differs(0)):
                (site,) = code.load(U32, code.element(self._sites, self._pending.apply(Op.TRAILING_ZEROS), 4))
                check = self.reports.check("copy", lambda *_: Account("ends without waiting for this copy"))
                self.reports.report(check, site=site)
