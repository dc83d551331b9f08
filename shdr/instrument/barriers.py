"""Barriers that only part of a workgroup reaches."""

from __future__ import annotations

from shdr import limits
from shdr.instrument.clock import Clock
from shdr.instrument.code import Term
from shdr.instrument.findings import Account, Other
from shdr.instrument.launch import Launch
from shdr.instrument.reports import Check, Reports
from shdr.ir import nodes as n
from shdr.ir.ops import Id, Op
from shdr.ir.types import BOOL, U32


def _is_workgroup_barrier(statement: n.Statement) -> bool:
    return isinstance(statement, n.Barrier) and statement.scope == "workgroup"


class Barriers(Check):
    """Each invocation raises a flag while it waits, and looks at that of the next. If any is missing, one sees it.

    A second barrier keeps the flags up until all have looked.
    """

    def __init__(self, reports: Reports, clock: Clock) -> None:
        super().__init__(reports)
        self._clock = clock
        self._flags = n.Memory("waiting", n.Space.SHARED, 4 * limits.WORKGROUP_INVOCATIONS)
        if self.rewriter.source.local_size:
            x, y, z = self.rewriter.source.local_size
            self._flags.size = 4 * x * y * z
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

    def _set_flag(self, value: int) -> None:
        code = self.code
        code.store(code.element(self._flags, code.id(Id.LOCAL_INDEX), 4), [code.constant(U32, value)])

    def before(self, statement: n.Statement) -> None:
        if _is_workgroup_barrier(statement):
            self._set_flag(1)
            self._clock.arrive()

    def after(self, statement: n.Statement) -> None:
        if _is_workgroup_barrier(statement):
            flag: Term = self.code.load(U32, self.code.element(self._flags, self._next, 4))[0]
            self.report_if(flag.equals(0), "barrier", _explain, [self._clock.group(), self._next])
            self._clock.depart()
            self.code.builder.emit(n.Barrier())
            self._set_flag(0)


def _explain(launch: Launch, group: int, index: int, *_: int) -> Account:
    x, y, z = launch.local_size
    absent = launch.slot(group * x * y * z + index)
    return Account(f"waits at this barrier, but invocation {absent} does not reach it", other=Other(absent))
