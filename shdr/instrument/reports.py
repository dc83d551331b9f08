"""How a running shader reports an error, and how the host makes findings of the reports.

A table has a row for each site and kind of error, and for each pair of sites that might race. A row counts the errors,
and keeps the details of the lowest invocation's first.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import get_args

import numpy as np

from shdr.instrument.code import Term, out_of_line
from shdr.instrument.findings import Account, Finding, Kind, finding
from shdr.instrument.launch import ObservedLaunch
from shdr.instrument.rewriter import CallSite, Observer, Rewriter
from shdr.ir import nodes as n
from shdr.ir.ops import Update
from shdr.ir.program import Size
from shdr.ir.types import U32, U64
from shdr.support.lazy import cached_property
from shdr.support.span import Span

_KINDS = get_args(Kind)
_KIND_BITS = 4  # the low bits of a check's number are its kind
_RACE_ROWS = 262139  # a prime, enough for each pair of 500 sites; with more, a few pairs share a row

# The words of a row: a count, the invocation's number inverted, the site and the check, and the details.
_COUNT, _LOWEST, _ORIGIN = range(3)
_DETAILS = 3
_ROW_WORDS = _ORIGIN + 1 + _DETAILS

Explain = Callable[..., Account]  # takes the launch and the details


@dataclass(slots=True)
class _Error:
    kind: Kind
    frames: list[CallSite]
    invocation: Size
    count: int
    account: Account


class Reports(Observer):
    """Owns the table. A check registers how to explain some details, and emits a report of them with that number."""

    def __init__(self, rewriter: Rewriter) -> None:
        super().__init__(rewriter)
        self._table = rewriter.new_memory("reports", n.Space.BUFFER)
        self._used = rewriter.new_memory("reports.used", n.Space.BUFFER)  # spares the host a search of the table
        self._checks: list[tuple[Kind, Explain]] = []
        self._reporters: dict[int, n.Function] = {}  # by the number of details
        self.silenced_by: n.Memory | None = None  # a flag, once set, after which errors are only its consequences

    def check(self, kind: Kind, explain: Explain) -> Term:
        """A number, above zero, for one way to explain a report's details."""
        self._checks.append((kind, explain))
        return self.code.constant(U32, len(self._checks) << _KIND_BITS | _KINDS.index(kind))

    def report(self, check: Term, details: Sequence[Term] = (), *, site: Term | None = None) -> None:
        """Emits a report from the current site, unless another is given."""
        site = site or self.rewriter.site()
        self.code.call(self._reporter(len(details)), site, check, *(each.word() for each in details))

    def report_race(self, sites: tuple[Term, Term], check: Term, details: Sequence[Term]) -> None:
        total = self.rewriter.site_total()
        self._fill_row(total * len(_KINDS) + (sites[0] * total + sites[1]) % _RACE_ROWS, sites[0], check, details)

    def _reporter(self, detail_count: int) -> n.Function:
        """Takes as little as it can: a kernel has hundreds of calls, and each argument costs compile time."""
        if detail_count not in self._reporters:
            self._reporters[detail_count] = function = out_of_line("report", U32, U32, *[U64] * detail_count)
            with self.code.defining(function) as (site, check, *details):
                self._fill_row(site * len(_KINDS) + (check & (1 << _KIND_BITS) - 1), site, check, details)
        return self._reporters[detail_count]

    def _fill_row(self, row: Term, site: Term, check: Term, details: Sequence[Term]) -> None:
        padding = [self.code.constant(U64, 0)] * (_DETAILS - len(details))
        self.code.call(self._filler, row, site, check, *(each.word() for each in details), *padding)

    @cached_property
    def _filler(self) -> n.Function:
        """One function for all reports, which would otherwise be most of a checked kernel's code."""
        code, function = self.code, out_of_line("fill_row", U32, U32, U32, *[U64] * _DETAILS)
        with code.defining(function) as (row, site, check, *details), code.when(self._is_heard()):
            invocation = code.invocation().kept()
            count, lowest, origin = (
                code.element(self._table, row, 8 * _ROW_WORDS, 8 * at) for at in (_COUNT, _LOWEST, _ORIGIN)
            )
            code.store(n.Address(self._used), [code.constant(U32, 1)])
            code.atomic(Update.ADD, count, code.constant(U64, 1))
            with code.when(code.atomic(Update.MAX, lowest, ~invocation) < ~invocation):
                code.store(origin, [site.to(U64) << 32 | check.to(U64), *details])
        return function

    def _is_heard(self) -> Term:
        if self.silenced_by is None:
            return self.rewriter.is_real()
        return self.rewriter.is_real() & self.code.load(U32, n.Address(self.silenced_by))[0].equals(0)

    def supply(self, launch: ObservedLaunch) -> None:
        sites = self.rewriter.site_count if self._checks else 0
        pairs = min(sites * sites, _RACE_ROWS) if any(kind == "race" for kind, _ in self._checks) else 0
        launch.contents[self._table] = np.zeros((sites * len(_KINDS) + pairs, _ROW_WORDS), np.uint64)
        launch.contents[self._used] = np.zeros(1, np.uint32)

    def findings(self, launch: ObservedLaunch) -> list[Finding]:
        if not launch.contents[self._used][0]:
            return []
        merged: dict[Hashable, _Error] = {}
        for error in self._errors(launch):
            other = error.account.other if error.kind == "race" else None
            places = [error.frames, *([other.frames] if other and other.frames else [])]
            lines = frozenset((frames[0].span.file.name, frames[0].span.line) for frames in places)
            first = merged.setdefault((error.kind, lines), error)
            first.count += error.count * (first is not error)
        errors = _without_consequences(list(merged.values()))
        findings = [finding(each.kind, each.frames, each.invocation, each.count, each.account) for each in errors]
        return sorted(findings, key=lambda each: (each.file, each.line, each.kind, each.other_line or 0))

    def _errors(self, launch: ObservedLaunch) -> list[_Error]:
        """In the order of their invocations."""
        table, errors = launch.contents[self._table], []
        for count, inverted, origin, *details in table[table[:, _ORIGIN] != 0].tolist():
            site, check = divmod(origin, 1 << 32)
            kind, explain = self._checks[(check >> _KIND_BITS) - 1]
            if frames := self.rewriter.frames(site):
                invocation = launch.invocation(U64.wrap(~inverted))
                errors.append(_Error(kind, frames, invocation, count, explain(launch, *details)))
        return sorted(errors, key=lambda each: each.invocation[::-1])


def _without_consequences(errors: list[_Error]) -> list[_Error]:
    """A read that races with the first write finds nothing there only if it happens to win."""
    racing = {
        (frames[0].span[:2], error.account.resource)
        for error in errors
        if error.kind == "race" and error.account.other
        for frames in (error.frames, error.account.other.frames)
        if frames
    }
    return [
        error
        for error in errors
        if error.kind != "uninitialised" or (error.frames[0].span[:2], error.account.resource) not in racing
    ]


class Check(Observer):
    """An observer that reports errors."""

    def __init__(self, reports: Reports) -> None:
        super().__init__(reports.rewriter)
        self.reports = reports

    def report_if(
        self, is_wrong: Term, kind: Kind, explain: Explain, details: Sequence[Term] = (), *, span: Span | None = None
    ) -> None:
        if not is_wrong.is_always(False):
            with self.code.when(is_wrong):
                self.reports.report(self.reports.check(kind, explain), details, site=self.rewriter.site(span))
