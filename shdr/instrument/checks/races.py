"""Races in shared memory and buffers.

There are three levels of effort. An access that nothing can conflict with gets no code. Any other calls the full
search. In a large launch an inline test comes first, which settles most accesses by itself.
"""

from __future__ import annotations

from functools import partial

from shdr.instrument.access import ObservedAccess
from shdr.instrument.analysis.conflicts import Conflicts
from shdr.instrument.analysis.kinds import WRITES, AccessKind
from shdr.instrument.checks.agreement import Agreement
from shdr.instrument.checks.barriers import Barriers
from shdr.instrument.checks.copies import Copies
from shdr.instrument.checks.race_inline import InlineTest
from shdr.instrument.checks.race_search import Query, RaceSearch
from shdr.instrument.code import Term
from shdr.instrument.findings import Account, Other, element
from shdr.instrument.launch import ObservedLaunch
from shdr.instrument.memories import Subject
from shdr.instrument.reports import Check, Reports
from shdr.instrument.rewriter import Observer
from shdr.instrument.shadow.clock import COPYING, KIND_MASK, Clock
from shdr.instrument.shadow.fences import Fences, acquiring
from shdr.instrument.shadow.stamps import Stamps
from shdr.ir import nodes as n
from shdr.ir.types import BOOL, U32
from shdr.support.lazy import cached_property

_VERBS = {
    AccessKind.READ: "reads",
    AccessKind.WRITE: "writes",
    AccessKind.UPDATE: "updates",
    AccessKind.ATOMIC_READ: "reads",
    AccessKind.ATOMIC_WRITE: "atomically updates",
}


class Races(Check):
    """Adds the tests of accesses. `companions` are the observers of what orders them, and must follow it."""

    def __init__(self, reports: Reports) -> None:
        super().__init__(reports)
        rewriter, agreement = self.rewriter, Agreement(reports)
        self._conflicts = conflicts = Conflicts(rewriter.statements, rewriter.memories)
        acquirers = acquiring(rewriter, conflicts.kinds)
        has_copies = rewriter.has(n.BeginCopy) or rewriter.has(n.AwaitCopy)
        self._stamps = Stamps(rewriter, conflicts.racing)
        self._clock = clock = Clock(rewriter, times_fences=bool(acquirers))
        self._fences = Fences(rewriter, clock, self._stamps, acquirers) if acquirers else None
        self._copies = Copies(agreement, clock) if has_copies else None
        self._inline = InlineTest(self._stamps, clock, has_fences=bool(acquirers), has_copies=has_copies)
        companions = self._stamps, clock, agreement, Barriers(agreement, clock), self._fences, self._copies
        self.companions: list[Observer] = [each for each in companions if each]
        self._changed = self.code.constant(BOOL, False)  # by the current store

    def _watched(self, statement: n.Statement) -> ObservedAccess | None:
        kinds = self._conflicts.kinds.get(statement, ())
        may_race = any((statement, kind) in self._conflicts.rivals for kind in kinds)
        return self.rewriter.access(statement) if may_race else None

    def before(self, statement: n.Statement) -> None:
        if access := self._watched(statement):
            self._changed = self._differs_from_memory(access)
            if isinstance(statement, n.Load):  # which may assign the variables of its own address
                self._test(access, *self._conflicts.kinds[statement])

    def after(self, statement: n.Statement) -> None:
        if isinstance(statement, n.Load) or not (access := self._watched(statement)):
            return
        if isinstance(statement, n.Atomic) and statement.expected:
            has_stored = self.code(statement.target).bits().equals(self.code(statement.expected).bits()).kept()
            for kind, applies in (AccessKind.ATOMIC_WRITE, has_stored), (AccessKind.ATOMIC_READ, ~has_stored):
                with self.code.when(applies):
                    self._test(access, kind)
        else:
            self._test(access, *self._conflicts.kinds[statement])

    def _differs_from_memory(self, access: ObservedAccess) -> Term:
        """Plain writes race only if their values differ."""
        code, statement = self.code, access.statement
        if not isinstance(statement, n.Store) or AccessKind.WRITE not in self._conflicts.kinds[statement]:
            return code.constant(BOOL, False)
        pairs = zip(code.load(access.type, access.address, access.count), statement.values, strict=True)
        return code.any(held.bits().differs(code(value).bits()) for held, value in pairs).kept()

    @cached_property
    def _search(self) -> n.Function:
        return RaceSearch(self.reports, self._stamps, self._clock, self._fences, self._copies).function

    def _test(self, access: ObservedAccess, kind: AccessKind) -> None:
        if not (rivals := self._conflicts.rivals.get((access.statement, kind))):
            return
        code, number = self.code, access.number().kept()
        copy_time = self._copies and self._copies.time
        check = self.reports.check("race", partial(self._explain, kind, bool(copy_time), access.subject()))
        layout = self._stamps.layout(number)
        with code.when(layout.has([kind]) & access.fits_granules() & self.rewriter.is_real()):
            own = self._clock.stamp(copy_time or self._clock.now, kind | (COPYING if copy_time else 0))

            def search(has_lost: Term) -> None:
                size, offset = code.constant(U32, 1 if access.is_texel else access.size), access.offset().bits()
                overwritten = self._differs_from_memory(access)
                changed = has_lost.choose(overwritten, self._changed)
                code.call(self._search, *Query(own.when, number, offset, size, changed, overwritten, check))
                code.builder.emit(n.Fence())  # the search may have changed stamps that were just loaded

            is_inline = code.constant(BOOL, False) if copy_time else layout.is_inline
            with code.when(is_inline):
                self._inline.emit(access, kind, rivals, own, self._changed, search)
            with code.when(~is_inline):
                search(code.constant(BOOL, False))

    def _explain(
        self,
        kind: AccessKind,
        copies: bool,
        subject: Subject,
        launch: ObservedLaunch,
        number: int,
        offset: int,
        stamp: int,
    ) -> Account:
        memories, (has_met, number) = self.rewriter.memories, divmod(number, 1 << 32)
        memory, (name, index) = memories.numbered(number), memories.named(subject, number, offset)
        what = f"texel {index} of {name}" if memory in memories.texels else element(name, index)
        action = f"starts a copy {'to' if kind & WRITES else 'from'}" if copies else _VERBS[kind]
        (invocation, frames), verb = self._clock.decode(launch, stamp), _VERBS[AccessKind(stamp & KIND_MASK)]
        rival = "an asynchronous copy" if stamp & COPYING else f"invocation {invocation}"
        flag = self.rewriter.source.barrier_flags.get(memory.space)
        flaw = f"lacks {flag}" if flag else f"does not order {memory.space.value} memory"
        reason = f"the barrier between the two {flaw}" if has_met else "nothing orders the two"
        other = Other(invocation, frames, f"{rival} {verb} it here")
        return Account(f"{action} {what}, which {rival} {verb}, and {reason}", name, index, other)
