"""Races in shared memory and buffers.

There are three levels of effort. An access that nothing can conflict with gets no code. Any other calls the full
search. In a large launch an inline test comes first, which handles a granule that no other invocation is using:

    old = stamps[i]
    if old is another's, and no barrier has ordered it:  search
    else:                                                stamps[i] = mine;  if stamps[i] != mine: search
"""

from __future__ import annotations

from functools import partial

from shdr.instrument.access import Access
from shdr.instrument.analysis.conflicts import Conflicts
from shdr.instrument.analysis.kinds import WRITES, Kind
from shdr.instrument.checks.agreement import Agreement
from shdr.instrument.checks.barriers import Barriers
from shdr.instrument.checks.copies import Copies
from shdr.instrument.checks.race_search import Query, RaceSearch
from shdr.instrument.code import Term
from shdr.instrument.findings import Account, Other, element
from shdr.instrument.launch import Launch
from shdr.instrument.memories import Subject
from shdr.instrument.reports import Check, Reports
from shdr.instrument.rewriter import Observer
from shdr.instrument.shadow.clock import COPYING, CROWDED, KIND_MASK, Clock, when_of, who_of
from shdr.instrument.shadow.fences import Fences, acquiring
from shdr.instrument.shadow.stamps import HOMES, Layout, Plane, Stamps
from shdr.ir import nodes as n
from shdr.ir.types import BOOL, U32, U64
from shdr.support.lazy import cached_property

_VERBS = {
    Kind.READ: "reads",
    Kind.WRITE: "writes",
    Kind.UPDATE: "updates",
    Kind.ATOMIC_READ: "reads",
    Kind.ATOMIC_WRITE: "atomically updates",
}
_OPENCL_FLAGS = {n.Space.SHARED: "CLK_LOCAL_MEM_FENCE", n.Space.BUFFER: "CLK_GLOBAL_MEM_FENCE"}


class Races(Check):
    """Adds the tests of accesses. `companions` are the observers of what orders them, and must follow it."""

    def __init__(self, reports: Reports) -> None:
        super().__init__(reports)
        rewriter, agreement = self.rewriter, Agreement(reports)
        self._conflicts = conflicts = Conflicts(rewriter.statements, rewriter.memories)
        acquirers, has_copies = (
            acquiring(rewriter, conflicts.kinds),
            rewriter.has(n.BeginCopy) or rewriter.has(n.AwaitCopy),
        )
        self._stamps = Stamps(rewriter, conflicts.racing)
        self._clock = clock = Clock(rewriter, times_fences=bool(acquirers))
        self._fences = Fences(rewriter, clock, self._stamps, acquirers) if acquirers else None
        self._copies = Copies(agreement, clock) if has_copies else None
        companions = self._stamps, clock, agreement, Barriers(agreement, clock), self._fences, self._copies
        self.companions: list[Observer] = [each for each in companions if each]
        self._changed = self.code.constant(BOOL, False)  # by the current store

    def _watched(self, statement: n.Statement) -> Access | None:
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
            for kind, applies in (Kind.ATOMIC_WRITE, has_stored), (Kind.ATOMIC_READ, ~has_stored):
                with self.code.when(applies):
                    self._test(access, kind)
        else:
            self._test(access, *self._conflicts.kinds[statement])

    def _differs_from_memory(self, access: Access) -> Term:
        """Plain writes race only if their values differ."""
        code, statement = self.code, access.statement
        if not isinstance(statement, n.Store) or Kind.WRITE not in self._conflicts.kinds[statement]:
            return code.constant(BOOL, False)
        pairs = zip(code.load(access.type, access.address, access.count), statement.values, strict=True)
        return code.any(held.bits().differs(code(value).bits()) for held, value in pairs).kept()

    @cached_property
    def _search(self) -> n.Function:
        return RaceSearch(self.reports, self._stamps, self._clock, self._fences, self._copies).function

    def _test(self, access: Access, kind: Kind) -> None:
        if (access.statement, kind) not in self._conflicts.rivals:
            return
        code, number = self.code, access.number().kept()
        copy_time = self._copies and self._copies.time
        explain = partial(self._explain, kind, bool(copy_time), access.subject())
        layout = self._stamps.layout(number)
        with code.when(layout.has([kind]) & access.inside & self.rewriter.is_real()):
            query = Query(
                self._clock.stamp(copy_time or self._clock.now, kind | (COPYING if copy_time else 0)).kept(),
                number,
                access.offset().bits(),
                code.constant(U32, 1 if access.is_texel else access.size),
                code.variable(BOOL, self._changed),
                self._differs_from_memory(access),
                self.reports.check("race", explain),
                code.invocation(),
            )
            needs_search = code.variable(BOOL, True)
            if not copy_time:
                with code.when(layout.is_inline):
                    code.assign(needs_search, self._test_inline(access, kind, layout, query))
            with code.when(needs_search):
                code.call(self._search, *query)
                with code.when(layout.is_inline):
                    code.builder.emit(n.Fence())  # the search may have changed stamps that were just loaded

    def _test_inline(self, access: Access, kind: Kind, layout: Layout, query: Query) -> Term:
        """Stores the stamp where that is all there is to do. Gives whether the search is needed."""
        code, stamps = self.code, self._stamps
        first, count = access.granules()
        start, length = stamps.start_of(query.number) + first, stamps.plane_length(query.number)

        def address(plane: Plane) -> n.Address:
            return stamps.at((start + layout.position(code.constant(U32, plane)) * length).kept())

        suspect, rivals = code.variable(BOOL, False), self._conflicts.rivals[access.statement, kind]
        for plane in sorted({HOMES[each] for each in rivals} - {HOMES[kind]}):
            with code.when(layout.has(each for each in rivals if HOMES[each] is plane)):
                others = code.load(U64, address(plane), count)
                code.assign(suspect, suspect | code.any(self._is_suspect(each, layout) for each in others))
        home = address(HOMES[kind])
        olds = code.load(U64, home, count)
        taken = [self._is_suspect(old, layout).kept() for old in olds]
        for old, is_taken in zip(olds, taken, strict=True):
            code.assign(suspect, suspect | (is_taken & ~self._adds_nothing(old, kind, query)))

        stays = [(suspect | is_taken).kept() for is_taken in taken]
        code.store(home, [old_stays.choose(old, query.stamp) for old_stays, old in zip(stays, olds, strict=True)])
        winners = zip(stays, code.load(U64, home, count), strict=True)
        has_lost = code.any(
            ~old_stays & who_of(winner).differs(self._clock.who) for old_stays, winner in winners
        ).kept()
        code.assign(query.changed, has_lost.choose(query.overwritten, query.changed))
        return suspect | has_lost

    def _is_suspect(self, stamp: Term, layout: Layout) -> Term:
        """False only if neither this stamp nor one that it crowded out can be concurrent."""
        clock, who, when = self._clock, who_of(stamp), when_of(stamp)
        suspect = clock.is_live(stamp, layout.is_shared) & (who.differs(clock.who) | when.has(CROWDED))
        return suspect | (when.has(COPYING) & clock.is_in_group(who)) if self._copies else suspect

    def _adds_nothing(self, old: Term, kind: Kind, query: Query) -> Term:
        """Whether two accesses like this one are remembered already, and it races with neither."""
        if kind is Kind.UPDATE or self._fences or self._clock.has_subgroups:  # those may order the two, but not a third
            return self.code.constant(BOOL, False)
        is_full = (when_of(old) & (KIND_MASK | CROWDED | COPYING)).equals(kind | CROWDED)
        return is_full & ~query.changed & ~query.overwritten

    def _explain(
        self, kind: Kind, copies: bool, subject: Subject, launch: Launch, number: int, offset: int, stamp: int
    ) -> Account:
        memories, (has_met, number) = self.rewriter.memories, divmod(number, 1 << 32)
        memory, (name, index) = memories.numbered(number), memories.named(subject, number, offset)
        what = f"texel {index} of {name}" if memory in memories.texels else element(name, index)
        action = f"starts a copy {'to' if kind & WRITES else 'from'}" if copies else _VERBS[kind]
        (invocation, frames), verb = self._clock.decode(launch, stamp), _VERBS[Kind(stamp & KIND_MASK)]
        rival = "an asynchronous copy" if stamp & COPYING else f"invocation {invocation}"
        reason = "nothing orders the two"
        if has_met and self.rewriter.source.language == "opencl":
            reason = f"the barrier between the two lacks {_OPENCL_FLAGS[memory.space]}"
        elif has_met:
            reason = f"the barrier between the two does not order {memory.space.value} memory"
        other = Other(invocation, frames, f"{rival} {verb} it here")
        return Account(f"{action} {what}, which {rival} {verb}, and {reason}", name, index, other)
