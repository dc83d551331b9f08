"""Races in shared memory and buffers.

Each granule remembers the stamps of two accesses of each kind. Two are enough: whoever comes next can be only one of
them. The lanes of a gang store their stamps at once, and each reads back whether another won.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from shdr.instrument.access import Access
from shdr.instrument.checks.bounds import VERBS
from shdr.instrument.checks.publication import Publication
from shdr.instrument.code import Term
from shdr.instrument.findings import Account, element
from shdr.instrument.launch import Launch
from shdr.instrument.memories import Subject, Use, overlap, use_of
from shdr.instrument.reports import Check, Reports
from shdr.instrument.shadow.clock import Clock
from shdr.instrument.shadow.shadows import CHANGED, Plane, Shadows
from shdr.ir import nodes as n
from shdr.ir.types import BOOL, U32, U64

_VERBS = {Use.READ: "reads", Use.WRITTEN: "writes", Use.ATOMIC: "atomically updates", Use.WATCHED: "reads"}


class Races(Check):
    def __init__(self, reports: Reports, shadows: Shadows, clock: Clock, publication: Publication) -> None:
        super().__init__(reports)
        self.shadows, self.clock, self.publication = shadows, clock, publication
        present = Use(0)
        for memory, use in shadows.memories.uses.items():
            present |= use if memory.space in (n.Space.BUFFER, n.Space.SHARED) else 0
        self.planes = {
            use: [shadows.new_plane(f"{use.name}.{index}".lower(), U64, use) for index in range(2)]
            for use in _VERBS
            if use & present and present & CHANGED
        }
        self._store: _Test | None = None

    def before(self, statement: n.Statement) -> None:
        access = self.rewriter.access(statement)
        if not (
            access and self.planes and any(each.space in (n.Space.BUFFER, n.Space.SHARED) for each in access.candidates)
        ):
            return
        test = _Test(self, access)
        with self.code.when(test.applies):
            if isinstance(statement, n.Store):
                test.before_store()
                self._store = test
            else:
                test.read_or_update()

    def after(self, statement: n.Statement) -> None:
        if test := self._store:
            self._store = None
            with self.code.when(test.applies):
                test.after_store()

    def explain(
        self, verb: str, subject: Subject, other_use: Use, launch: Launch, number: int, offset: int, stamp: int
    ) -> Account:
        has_met, number = divmod(number, 1 << 32)
        name, index = self.rewriter.memories.named(subject, number, offset)
        other = self.clock.decode(launch, stamp, _VERBS[other_use])
        memories = self.rewriter.memories
        what = f"texel {index} of {name}" if memories.numbered(number) in memories.texels else element(name, index)
        message = f"{verb} {what}, which invocation {other.invocation} {other.verb}"
        flag = "CLK_LOCAL_MEM_FENCE" if memories.numbered(number).space is n.Space.SHARED else "CLK_GLOBAL_MEM_FENCE"
        reason = f"the barrier between the two lacks {flag}" if has_met else "nothing orders the two"
        return Account(f"{message}, and {reason}", name, index, other)


class _Test:
    """The code around one access."""

    def __init__(self, races: Races, access: Access) -> None:
        self.races, self.access, self.code, self.clock = races, access, races.code, races.clock
        self.use = races.shadows.use(access)
        self.is_shared = self.has(Use.SHARED)
        is_contended = self.has(CHANGED) & self.has(Use.READ | Use.WRITTEN)
        self.applies = (is_contended & access.inside & races.rewriter.is_real()).kept()
        self.start, self.stamp = races.shadows.start_of(access), self.clock.stamp().kept()
        self.writer = _Rival(self)

    def has(self, use: Use) -> Term:
        return (self.use & int(use)).differs(0)

    def load(self, plane: Plane) -> list[Term]:
        return self.races.shadows.load(plane, self.access, self.start)

    def store(self, plane: Plane, stamps: list[Term]) -> None:
        self.races.shadows.store(plane, self.access, self.start, stamps)

    def concurrent(self, stamps: Sequence[Term]) -> list[Term]:
        return [self.clock.is_concurrent(stamp, self.is_shared) for stamp in stamps]

    def look(self, rival: _Rival, use: Use) -> None:
        """Looks for a concurrent access of one kind."""
        if use in self.races.planes:
            with self.code.when(self.has(use)):
                # A second writer wrote what the last one did, so it matters only to that one's next write.
                for plane in reversed(self.races.planes[use][: 1 if use is Use.WRITTEN else 2]):
                    stamps = self.load(plane)
                    rival.note(use, stamps, self.concurrent(stamps))

    def read_or_update(self) -> None:
        use = use_of(self.access.statement)
        self.look(self.writer, Use.WRITTEN)
        if use is not Use.WATCHED:
            self.look(self.writer, Use.ATOMIC if use is Use.READ else Use.READ)
        with self.code.when(self.has(Use.WRITTEN) if use is Use.WATCHED else self.code.constant(BOOL, True)):
            self.remember(*self.races.planes[use])
        self.writer.report()

    def remember(self, first: Plane, second: Plane) -> None:
        """A concurrent stamp keeps the first place, as does one from an earlier workgroup. Others take the second."""
        code, stamps = self.code, self.load(first)
        taken = self.concurrent(stamps)
        lost = code.variable(BOOL, code.any(taken))
        with code.when(~code.all(taken)):
            self.store(first, [stays.choose(old, self.stamp) for stays, old in zip(taken, stamps, strict=True)])
            code.assign(lost, code.any(each.differs(self.stamp) for each in self.load(first)))
        with code.when(lost):
            self.store(second, [self.stamp] * len(stamps))

    def before_store(self) -> None:
        reader = _Rival(self)
        self.look(reader, Use.READ)
        self.look(reader, Use.WATCHED)
        reader.report()
        self.look(self.writer, Use.ATOMIC)
        last, second = self.races.planes[Use.WRITTEN]
        code, stamps = self.code, [self.code.variable(U64, stamp) for stamp in self.load(last)]
        with code.when(code.any(map(self.clock.is_own, stamps))):
            for stamp, older in zip(stamps, self.load(second), strict=True):
                code.assign(stamp, self.clock.is_own(stamp).choose(older, stamp))
        self.note_other_values(stamps, self.concurrent(stamps), stamps)
        self.store(last, [self.stamp] * len(stamps))

    def after_store(self) -> None:
        stamps = self.load(self.races.planes[Use.WRITTEN][0])
        self.note_other_values(stamps, [stamp.differs(self.stamp) for stamp in stamps], [self.stamp] * len(stamps))
        self.writer.report()

    def note_other_values(self, stamps: list[Term], concurrent: list[Term], displaced: list[Term]) -> None:
        """Concurrent writes race only if memory holds another value than this one's. If not, both are remembered."""
        code, access, size = self.code, self.access, self.access.type.size
        assert isinstance(access.statement, n.Store)
        with code.when(code.any(concurrent)):
            held = code.load(access.type, access.address, access.count)
            pairs = zip(held, access.statement.values, strict=True)
            differ = [old.bits().differs(code(new).bits()) for old, new in pairs]
            changes = [code.any(differ[overlap(index, access.granule, size)]) for index in range(len(stamps))]
            self.writer.note(Use.WRITTEN, stamps, [a & b for a, b in zip(concurrent, changes, strict=True)])
            with code.when(~code.any(changes)):
                self.store(self.races.planes[Use.WRITTEN][1], displaced)


class _Rival:
    """The access, if any, that one is reported to race with."""

    def __init__(self, test: _Test) -> None:
        self.test, self.code = test, test.code
        self.stamp, self.use = self.code.variable(U64, 0), self.code.variable(U32, 0)
        self.possible: set[Use] = set()

    def note(self, use: Use, stamps: Sequence[Term], races: Sequence[Term]) -> None:
        self.possible.add(use)
        for stamp, racing in zip(stamps, races, strict=True):
            self.code.assign(self.stamp, racing.choose(stamp, self.stamp))
        self.code.assign(self.use, self.code.any(races).choose(self.code.constant(U32, int(use)), self.use))

    def report(self) -> None:
        if not self.possible:
            return
        code, access, races = self.code, self.test.access, self.test.races
        explain = partial(races.explain, VERBS[type(access.statement)], access.subject())
        with (
            code.when(self.use.differs(0)),
            code.when(races.publication.still_races(self.stamp, self.use.equals(int(Use.ATOMIC)))),
        ):
            check = code.constant(U32, 0)
            for use in sorted(self.possible):
                check = self.use.equals(int(use)).choose(races.reports.check("race", partial(explain, use)), check)
            has_met = races.clock.met_since(self.stamp)
            details = [has_met.to(U64) << 32 | access.number().to(U64), access.offset(), self.stamp]
            races.reports.report_race((self.stamp.to(U32) % races.rewriter.site_total).kept(), check, details)
