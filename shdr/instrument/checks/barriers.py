"""Workgroup barriers: they move the clock on, and the whole workgroup must reach them."""

from __future__ import annotations

from shdr.instrument.checks.agreement import Agreement
from shdr.instrument.code import Term
from shdr.instrument.rewriter import Observer
from shdr.instrument.shadow.clock import Clock
from shdr.ir import nodes as n


class Barriers(Observer):
    def __init__(self, agreement: Agreement, clock: Clock) -> None:
        super().__init__(agreement.rewriter)
        self._agreement, self._clock = agreement, clock
        self._note: Term | None = None

    def before(self, statement: n.Statement) -> None:
        if isinstance(statement, n.Barrier) and statement.scope == "workgroup":
            self._clock.arrive(statement)
            self._note = self._agreement.leave_note() if statement in self.rewriter.divergent else None

    def after(self, statement: n.Statement) -> None:
        if isinstance(statement, n.Barrier) and statement.scope == "workgroup":
            self._clock.depart(statement)
            if self._note:
                self._agreement.compare(self._note, "barrier", "waits at this barrier")
            elif not self._clock.in_step:
                self.code.builder.emit(n.Barrier())
