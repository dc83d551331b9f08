"""Barriers that only part of a workgroup reaches."""

from __future__ import annotations

from shdr.instrument.findings import Account, Other
from shdr.instrument.launch import Launch
from shdr.instrument.reports import Check, Reports
from shdr.instrument.shadow.clock import Clock
from shdr.ir import nodes as n
from shdr.ir.ops import Id, Op
from shdr.ir.types import BOOL, U32
from shdr.support import limits


def _is_workgroup_barrier(statement: n.Statement) -> bool:
    return isinstance(statement, n.Barrier) and statement.scope == "workgroup"


class Barriers(Check):
    """Behind a barrier, each invocation notes the moment, and after a second one looks at the note of the next.

    If any is missing, some invocation that is there has a next that is not.
    """

    def __init__(self, reports: Reports, clock: Clock) -> None:
        super().__init__(reports)
        self._clock = clock
        self._passed = n.Memory("passed", n.Space.SHARED, 4 * limits.WORKGROUP_INVOCATIONS)
        if self.rewriter.source.local_size:
            x, y, z = self.rewriter.source.local_size
            self._passed.size = 4 * x * y * z
        self._next = self.rewriter.new_global(U32)

    def start(self) -> None:
        """Counts up the local id like an odometer, as the last workgroup on an axis may be short."""
        if not any(map(_is_workgroup_barrier, self.rewriter.every(n.Barrier))):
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

    def before(self, statement: n.Statement) -> None:
        if _is_workgroup_barrier(statement):
            self._clock.arrive()

    def after(self, statement: n.Statement) -> None:
        if _is_workgroup_barrier(statement):
            code = self.code
            assert isinstance(statement, n.Barrier)
            self._clock.depart(statement)
            moment = self._clock.moment().kept()
            code.store(code.element(self._passed, code.id(Id.LOCAL_INDEX), 4), [moment])
            code.builder.emit(n.Barrier())
            (seen,) = code.load(U32, code.element(self._passed, self._next, 4))
            self.report_if(seen.differs(moment), "barrier", _explain, [self._clock.group(), self._next])


def _explain(launch: Launch, group: int, index: int, *_: int) -> Account:
    x, y, z = launch.local_size
    absent = launch.slot(group * x * y * z + index)
    return Account(f"waits at this barrier, but invocation {absent} does not reach it", other=Other(absent))
