"""How a running shader reports a fault, and how the host makes findings of the reports.

Each site has a counter for each kind of fault. Only the invocation that finds its counter at zero logs the details.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import get_args

import numpy as np

from shdr.instrument.code import Term
from shdr.instrument.findings import Account, Finding, Kind, finding
from shdr.instrument.launch import Launch
from shdr.instrument.log import Log
from shdr.instrument.rewriter import Frame, Observer, Rewriter
from shdr.ir import nodes as n
from shdr.ir.ops import Update
from shdr.ir.program import Size
from shdr.ir.types import U32, U64
from shdr.source.span import Span

_KINDS = get_args(Kind)
_DETAILS = 3  # words in a report
_MOST_REPORTS = 1 << 16
_MOST_COUNTERS = 4194301  # one for each pair of 2,000 sites; with more, a few pairs share one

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
        self._log = Log(rewriter, "reports", 3 + _DETAILS)
        self._counters = rewriter.new_memory("report.counters", n.Space.BUFFER)
        self._checks: list[tuple[Kind, Explain]] = []
        self._report = self.code.cold_function("report", 2 + _DETAILS, self._count_and_log)

    def check(self, kind: Kind, explain: Explain) -> Term:
        """A number, above zero, for one way to explain a report's details."""
        self._checks.append((kind, explain))
        return self.code.constant(U32, len(self._checks))

    def report(
        self,
        kind: Kind,
        check: Term,
        details: Sequence[Term] = (),
        *,
        span: Span | None = None,
        other: Term | None = None,
    ) -> None:
        """Emits a report from the current site, or that of `span`. A race also names the `other` site."""
        site = self.rewriter.site(span)
        column = _KINDS.index(kind) if other is None else other + len(_KINDS)
        key = site * (self.rewriter.site_total + len(_KINDS)) + column
        with self.code.when(self.rewriter.is_real()):
            self.code.call(self._report, [key, site.to(U64) << 32 | check.to(U64), *details])

    def _count_and_log(self, key: Term, origin: Term, *details: Term) -> None:
        """Beside each count is the lowest invocation, for assertions: they are tested with workgroups in any order."""
        code, counter = self.code, (key.to(U32) % _MOST_COUNTERS).kept()
        code.atomic(Update.MAX, code.element(self._counters, counter, 16, 8), ~code.invocation())
        earlier = code.atomic(Update.ADD, code.element(self._counters, counter, 16), code.constant(U64, 1))
        with code.when(earlier.equals(0)):
            self._log.append([counter, origin, code.invocation(), *details])

    def supply(self, launch: Launch) -> None:
        sites = self.rewriter.site_count if self._checks else 0
        counters = min(sites * (sites + len(_KINDS)), _MOST_COUNTERS)
        launch.contents[self._counters] = np.zeros(2 * counters, np.uint64)
        self._log.supply(launch, min(counters, _MOST_REPORTS))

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
        counters = launch.contents[self._counters].reshape(-1, 2)
        faults = []
        for counter, origin, invocation, *details in self._log.records(launch):
            site, check = divmod(origin, 1 << 32)
            kind, explain = self._checks[check - 1]
            count, lowest = int(counters[counter, 0]), int(~counters[counter, 1])
            if frames := self.rewriter.frames(site):
                id = launch.invocation(lowest if kind == "assert" else invocation)
                faults.append(_Fault(kind, frames, id, count, explain(launch, *details)))
            if kind == "nan":  # the launch was cut short, so whatever follows may be the cut's doing
                break
        return sorted(faults, key=lambda each: each.invocation[::-1] if each.kind == "assert" else ())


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
