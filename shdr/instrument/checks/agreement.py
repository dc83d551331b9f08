"""Tests that a whole workgroup comes to the same place with the same values.

Each invocation leaves a note, waits, and reads the note of the next. If any is absent or disagrees, then some
invocation that is there has a next that is absent or disagrees.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

from shdr.instrument.code import Term
from shdr.instrument.findings import Account, Kind, Other
from shdr.instrument.launch import ObservedLaunch
from shdr.instrument.reports import Check, Reports
from shdr.ir import nodes as n
from shdr.ir.ops import Id, Op
from shdr.ir.types import BOOL, U32, U64
from shdr.support import limits

_SCRAMBLER = 0x9E3779B97F4A7C15  # odd, with its bits spread evenly


class Agreement(Check):
    """A note holds the site in its low half, and a hash of the values in its high half."""

    def __init__(self, reports: Reports) -> None:
        super().__init__(reports)
        local_size = self.rewriter.source.local_size or (limits.WORKGROUP_INVOCATIONS,)
        self._notes = n.Memory("notes", n.Space.SHARED, 8 * math.prod(local_size))
        self._next = self.rewriter.new_global(U32)
        self._is_used = False

    def start(self) -> None:
        """Finds the next local id by adding one with carries, as the last workgroup on an axis may be short."""
        if not self._is_used:
            return
        code = self.code
        index, stride, carry = code.constant(U32, 0), code.constant(U32, 1), code.constant(BOOL, True)
        for axis in range(3):
            size = code.id(Id.LOCAL_SIZE, axis)
            extent = size.apply(Op.MIN, code.id(Id.GLOBAL_SIZE, axis) - code.id(Id.GROUP_ID, axis) * size)
            digit = (code.id(Id.LOCAL_ID, axis) + carry.to(U32)).kept()
            carry = (digit >= extent).kept()
            index, stride = index + (~carry).choose(digit, 0) * stride, stride * size
        code.assign(self._next, index)

    def leave_note(self, values: Sequence[Term] = ()) -> Term:
        """A barrier must follow, and then `compare`."""
        self._is_used = True
        hashed = self.code.constant(U64, 0)
        for value in values:
            hashed = ((hashed ^ value.word()) * _SCRAMBLER).kept()
        note = (hashed >> 32 << 32 | (self.rewriter.site() + 1).to(U64)).kept()
        self.code.store(self._own_note(), [note])
        return note

    def _own_note(self) -> n.Address:
        return self.code.element(self._notes, self.code.id(Id.LOCAL_INDEX), 8)

    def compare(self, note: Term, kind: Kind, action: str) -> None:
        """Ends with a barrier. `action` says what the invocation does here."""
        code = self.code
        (seen,) = code.load(U64, code.element(self._notes, self._next, 8))

        def explain(launch: ObservedLaunch, group: int, index: int, is_there: int) -> Account:
            other = launch.slot(group * math.prod(launch.local_size) + index)
            failing = "gives it other arguments" if is_there else "does not reach it"
            return Account(f"{action}, but invocation {other} {failing}", other=Other(other))

        details = [code.linear(Id.GROUP_ID, Id.GROUP_COUNT, U32), self._next, seen.to(U32).equals(note.to(U32))]
        self.report_if(seen.differs(note), kind, explain, details)
        code.builder.emit(n.Barrier())
        code.store(self._own_note(), [code.constant(U64, 0)])
