"""How a running shader reports a fault, and how the host makes findings of the reports.

A table has a row for each site and kind of fault, and for each pair of sites that might race. A row counts the faults,
and keeps the details of the lowest invocation's first.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import get_args

import numpy as np

from shdr.instrument.code import Term
from shdr.instrument.findings import Account, Finding, Kind, finding
from shdr.instrument.launch import Launch
from shdr.instrument.rewriter import Frame, Observer, Rewriter
from shdr.ir import nodes as n
from shdr.ir.ops import Update
from shdr.ir.program import Size
from shdr.ir.types import U32, U64
from shdr.support.span import Span

_KINDS = get_args(Kind)
_MOST_ROWS = 1048573  # enough for each pair of 1,000 sites; with more, a few pairs share a row

# The words of a row: a count, the invocation's number inverted, the site and the check, and the details.
_COUNT, _LOWEST, _ORIGIN = range(3)
_DETAILS = 3
_ROW_WORDS = _ORIGIN + 1 + _DETAILS

Explain = Callable[..., Account]  # takes the launch and the details


@dataclass(slots=True)
class _Fault:
    kind: Kind
    frames: list[Frame]
    invocation: Size
    count: int
    account: Account


class Reports(Observer):
    def __init__(self, rewriter: Rewriter) -> None:
        super().__init__(rewriter)
        self._table = rewriter.new_memory("reports", n.Space.BUFFER)
        self._filler = self._new_filler()
        self._checks: list[tuple[Kind, Explain]] = []
        self.silenced_by: n.Memory | None = None  # a flag, once set, after which faults are only its consequences

    def check(self, kind: Kind, explain: Explain) -> Term:
        """A number, above zero, for one way to explain a report's details."""
        self._checks.append((kind, explain))
        return self.code.constant(U32, len(self._checks))

    def report(self, kind: Kind, check: Term, details: Sequence[Term] = (), *, span: Span | None = None) -> None:
        """Emits a report from the current site, or that of `span`."""
        with self.code.when(self._is_heard()):
            self._fill_row(self.rewriter.site(span), self.code.constant(U32, _KINDS.index(kind)), check, details)

    def report_race(self, other_site: Term, check: Term, details: Sequence[Term]) -> None:
        with self.code.when(self._is_heard()):
            self._fill_row(self.rewriter.site(), other_site + len(_KINDS), check, details)

    def _is_heard(self) -> Term:
        if self.silenced_by is None:
            return self.rewriter.is_real()
        return self.rewriter.is_real() & self.code.load(U32, n.Address(self.silenced_by))[0].equals(0)

    def _fill_row(self, site: Term, column: Term, check: Term, details: Sequence[Term]) -> None:
        code = self.code
        words = [*(each.word() for each in details), *[code.constant(U64, 0)] * (_DETAILS - len(details))]
        args = site, column, check, code.invocation(), *words
        code.builder.emit(n.Call((), self._filler, tuple(arg.node for arg in args)))

    def _new_filler(self) -> n.Function:
        """One function for all reports, which would otherwise be most of a checked kernel's code."""
        code, parameters = self.code, tuple(n.Var(type) for type in [U32] * 3 + [U64] * (1 + _DETAILS))
        site, column, check, invocation, *details = map(code, parameters)
        with code.builder.into([]) as body:
            inverted = (~invocation).kept()
            row = ((site * (self.rewriter.site_total + len(_KINDS)) + column) % _MOST_ROWS).kept()
            count, lowest, origin = (
                code.element(self._table, row, 8 * _ROW_WORDS, 8 * at) for at in (_COUNT, _LOWEST, _ORIGIN)
            )
            code.atomic(Update.ADD, count, code.constant(U64, 1))
            with code.when(code.load(U64, lowest)[0] < inverted):
                code.atomic(Update.MAX, lowest, inverted)
                with code.when(code.load(U64, lowest)[0].equals(inverted)):
                    code.store(origin, [site.to(U64) << 32 | check.to(U64), *details])
        return n.Function("report", parameters, (), body, cold=True)

    def supply(self, launch: Launch) -> None:
        sites = self.rewriter.site_count if self._checks else 0
        launch.contents[self._table] = np.zeros((min(sites * (sites + len(_KINDS)), _MOST_ROWS), _ROW_WORDS), np.uint64)

    def findings(self, launch: Launch) -> list[Finding]:
        merged: dict[Hashable, _Fault] = {}
        for fault in self._faults(launch):
            other = fault.account.other
            places = [fault.frames, *([other.frames] if other and other.frames else [])]
            lines = frozenset((frames[0].span.file.name, frames[0].span.line) for frames in places)
            first = merged.setdefault((fault.kind, lines), fault)
            first.count += fault.count * (first is not fault)
        faults = _without_consequences(list(merged.values()))
        findings = [finding(each.kind, each.frames, each.invocation, each.count, each.account) for each in faults]
        return sorted(findings, key=lambda each: (each.file, each.line, each.kind, each.other_line or 0))

    def _faults(self, launch: Launch) -> list[_Fault]:
        """In the order of their invocations."""
        table, faults = launch.contents[self._table], []
        for count, inverted, origin, *details in table[table[:, _ORIGIN] != 0].tolist():
            site, check = divmod(origin, 1 << 32)
            kind, explain = self._checks[check - 1]
            if frames := self.rewriter.frames(site):
                invocation = launch.invocation(U64.wrap(~inverted))
                faults.append(_Fault(kind, frames, invocation, count, explain(launch, *details)))
        return sorted(faults, key=lambda each: each.invocation[::-1])


def _without_consequences(faults: list[_Fault]) -> list[_Fault]:
    """A read that races with the first write finds nothing there only if it happens to win."""
    racing = {
        (frames[0].span[:2], fault.account.resource)
        for fault in faults
        if fault.kind == "race" and fault.account.other
        for frames in (fault.frames, fault.account.other.frames)
        if frames
    }
    return [
        fault
        for fault in faults
        if fault.kind != "uninitialised" or (fault.frames[0].span[:2], fault.account.resource) not in racing
    ]


class Check(Observer):
    """An observer that reports faults."""

    def __init__(self, reports: Reports) -> None:
        super().__init__(reports.rewriter)
        self.reports = reports

    def report_if(self, fault: Term, kind: Kind, explain: Explain, details: Sequence[Term] = ()) -> None:
        if not fault.is_always(False):
            with self.code.when(fault):
                self.reports.report(kind, self.reports.check(kind, explain), details)
