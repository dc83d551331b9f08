"""The quick test of one access for races. It settles an access to granules that no other invocation is using.

In outline:

    old = stamps[i]
    if old is another's, and no barrier has ordered it:  search
    else:                                                stamps[i] = mine;  if stamps[i] != mine: search
"""

from __future__ import annotations

from collections.abc import Callable

from shdr.instrument.access import ObservedAccess
from shdr.instrument.analysis.kinds import AccessKind
from shdr.instrument.code import Term
from shdr.instrument.shadow.clock import COPYING, CROWDED, KIND_MASK, Clock, Stamp
from shdr.instrument.shadow.stamps import HOMES, StampPlane, Stamps
from shdr.ir import nodes as n
from shdr.ir.types import BOOL, U32, U64


class _Granules:
    """The stamps of the granules that one access touches."""

    def __init__(self, stamps: Stamps, access: ObservedAccess) -> None:
        number, (first, self._count) = access.number().kept(), access.granules()
        self._code, self._stamps, self.layout = stamps.code, stamps, stamps.layout(number)
        self._start, self._length = stamps.start_of(number) + first, stamps.plane_length(number)
        # Lanes often trade places in shared memory, and CPUs permute 32-bit words far better than 64-bit ones.
        self._in_halves = all(each.space is n.Space.SHARED for each in access.candidates)

    def _address(self, plane: StampPlane) -> n.Address:
        position = self.layout.position(self._code.constant(U32, plane))
        return self._stamps.at((self._start + position * self._length).kept())

    def load(self, plane: StampPlane) -> list[Stamp]:
        if not self._in_halves:
            return [Stamp.of(word) for word in self._code.load(U64, self._address(plane), self._count)]
        halves = self._code.load(U32, self._address(plane), 2 * self._count)
        return list(map(Stamp, halves[::2], halves[1::2]))

    def store(self, plane: StampPlane, stamps: list[Stamp]) -> None:
        words = [half for each in stamps for half in each] if self._in_halves else [each.word for each in stamps]
        self._code.store(self._address(plane), words)


class InlineTest:
    """Stores an access's stamp where that is all there is to do, and leaves the rest to the search."""

    def __init__(self, stamps: Stamps, clock: Clock, *, has_fences: bool, has_copies: bool) -> None:
        self._code, self._stamps, self._clock = stamps.code, stamps, clock
        # These can order two remembered accesses before a later one, and leave a third unordered.
        self._needs_latest = has_fences or clock.has_subgroups
        self._has_copies = has_copies

    def emit(
        self,
        access: ObservedAccess,
        kind: AccessKind,
        rivals: set[AccessKind],
        own: Stamp,
        changed: Term,
        search: Callable[[Term], None],
    ) -> None:
        """`changed` is as in `Query`. `search` emits a call, given whether another lane's stamp replaced `own`."""
        code, granules, home = self._code, _Granules(self._stamps, access), HOMES[kind]
        is_shared, olds = granules.layout.is_shared, granules.load(home)
        is_new = code.constant(BOOL, True)
        if kind is AccessKind.UPDATE:  # a loop that adds to one element finds its own stamp, and any rival has reported
            is_new = code.any(old.word.differs(own.word) for old in olds)
        with code.when(is_new):
            suspect = code.variable(BOOL, False)
            for plane in sorted({HOMES[each] for each in rivals} - {home}):
                with code.when(granules.layout.has(each for each in rivals if HOMES[each] is plane)):
                    others = granules.load(plane)
                    code.assign(suspect, suspect | code.any(self._is_suspect(each, is_shared) for each in others))
            taken = [self._is_suspect(old, is_shared).kept() for old in olds]
            for old, is_taken in zip(olds, taken, strict=True):
                code.assign(suspect, suspect | (is_taken & (changed | ~self._is_full(old, kind))))

            stays = [(suspect | is_taken).kept() for is_taken in taken]
            granules.store(home, [old.where(old_stays, own) for old, old_stays in zip(olds, stays, strict=True)])
            winners = zip(stays, granules.load(home), strict=True)
            has_lost = code.any(~old_stays & winner.who.differs(own.who) for old_stays, winner in winners).kept()
            with code.when(suspect | has_lost):
                search(has_lost)

    def _is_suspect(self, stamp: Stamp, is_shared: Term) -> Term:
        """False only if neither this stamp nor one that it crowded out can be concurrent."""
        clock = self._clock
        suspect = clock.is_live(stamp, is_shared) & (stamp.who.differs(clock.who) | stamp.when.has(CROWDED))
        return suspect | (stamp.when.has(COPYING) & clock.is_in_group(stamp.who)) if self._has_copies else suspect

    def _is_full(self, old: Stamp, kind: AccessKind) -> Term:
        """Whether two accesses of this kind are remembered already, so that a third adds nothing."""
        if kind is AccessKind.UPDATE or self._needs_latest:
            return self._code.constant(BOOL, False)
        return (old.when & (KIND_MASK | CROWDED | COPYING)).equals(kind | CROWDED)
