"""Line and branch coverage."""

from __future__ import annotations

import itertools
import os
import threading
from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from shdr.instrument.launch import ObservedLaunch
from shdr.instrument.rewriter import Observer, Rewriter
from shdr.ir import nodes as n
from shdr.ir import walk
from shdr.ir.ops import Op, Update
from shdr.ir.types import U64
from shdr.support.errors import printable
from shdr.support.span import SourceFile, Span

_Branch = tuple[int, int, int, bool]  # line, column, which of the branches there, and the condition's value


@dataclass(slots=True)
class _File:
    source: SourceFile
    lines: Counter[int] = field(default_factory=Counter)
    branches: Counter[_Branch] = field(default_factory=Counter)

    def gaps(self) -> list[tuple[int, str]]:
        """Lines that never ran, each run of them once, and on the other lines conditions that went only one way."""
        gaps = []
        for ran, group in itertools.groupby(sorted(self.lines), lambda line: self.lines[line] > 0):
            first, *rest = group
            if not ran:
                gaps.append((first, f"never ran, to line {rest[-1]}" if rest else "never ran"))
        for (line, column, number, value), count in self.branches.items():
            if not count and self.branches[line, column, number, not value]:
                gaps.append((line, f"never {str(value).lower()}"))
        return sorted(set(gaps))


class Coverage:
    """A probe that adds up, over any number of kernels and launches, how often each line ran and each branch went."""

    def __init__(self) -> None:
        self._files: dict[str, _File] = {}
        self._lock = threading.Lock()

    def observer(self, rewriter: Rewriter) -> Observer:
        return _Counting(rewriter, self)

    def add(self, lines: dict[tuple[SourceFile, int], int], branches: dict[tuple[SourceFile, _Branch], int]) -> None:
        with self._lock:
            for (source, line), count in lines.items():
                self._file(source).lines[line] += count
            for (source, branch), count in branches.items():
                self._file(source).branches[branch] += count

    def _file(self, source: SourceFile) -> _File:
        return self._files.setdefault(os.path.abspath(source.name), _File(source))

    def report(self) -> str:
        """Each file's totals, and what never ran."""
        text = []
        for _, file in sorted(self._files.items()):
            lines, branches = (f"{len(+counts)} of {len(counts)}" for counts in (file.lines, file.branches))
            text.append(f"{file.source.name}: {lines} lines, {branches} branches")
            text += [f"    {line}: {what}: {file.source.line_text(line).strip()}" for line, what in file.gaps()]
        return printable("\n".join(text))

    def lcov(self) -> str:
        """A tracefile for genhtml, and for the services that read its format."""
        text = []
        for path, file in sorted(self._files.items()):
            text += ["TN:", f"SF:{' '.join(path.splitlines())}"]
            for line, branches in itertools.groupby(sorted(file.branches), lambda branch: branch[0]):
                for index, branch in enumerate(branches):
                    count = file.branches[branch] if file.lines[line] else "-"
                    text.append(f"BRDA:{line},{index // 2},{int(not branch[3])},{count}")
            text += [f"BRF:{len(file.branches)}", f"BRH:{len(+file.branches)}"]
            text += [f"DA:{line},{count}" for line, count in sorted(file.lines.items())]
            text += [f"LF:{len(file.lines)}", f"LH:{len(+file.lines)}", "end_of_record"]
        return "".join(f"{line}\n" for line in text)


class _Counting(Observer):
    def __init__(self, rewriter: Rewriter, coverage: Coverage) -> None:
        super().__init__(rewriter)
        self._coverage = coverage
        self._memory = rewriter.new_memory("coverage", n.Space.BUFFER)
        self._counted: list[tuple[Span, _Branch | None]] = []
        self._numbers: dict[n.If, int] = {}
        self._neighbours: Counter[Span] = Counter()  # a macro's branches all have its place
        with self.code.builder.into([]):  # functions that nothing calls get counters, but no code
            for function in rewriter.source.functions:
                if function not in rewriter.statements:
                    self._count_uncalled(function)

    def _count_uncalled(self, function: n.Function) -> None:
        self.enter(function)
        for statement in walk.statements(function.body):
            if statement.span:
                self._count(statement.span)
            if isinstance(statement, n.If):
                self.arm(statement, True)
                self.arm(statement, False)

    def enter(self, function: n.Function) -> None:
        self._neighbours.clear()

    def _count(self, span: Span, branch: _Branch | None = None) -> None:
        self.code.atomic(Update.ADD, n.Address(self._memory, 8 * len(self._counted)), self.code.constant(U64, 1))
        self._counted.append((span, branch))

    def before(self, statement: n.Statement) -> None:
        if statement.span and self.rewriter.starts_line:
            self._count(statement.span)

    def arm(self, branch: n.If, taken: bool) -> None:
        if (span := branch.span) and not isinstance(branch.condition, n.Const):
            if taken:
                place = span._replace(origin=None)
                self._numbers[branch] = self._neighbours[place]
                self._neighbours[place] += 1
            self._count(span, (span.line, span.column, self._numbers[branch], taken != _is_loop_test(branch)))

    def supply(self, launch: ObservedLaunch) -> None:
        launch.contents[self._memory] = np.zeros(len(self._counted), np.uint64)

    def collect(self, launch: ObservedLaunch) -> None:
        """A line counts as often as the part of it that ran most."""
        lines: dict[tuple[SourceFile, int], int] = {}
        branches: Counter[tuple[SourceFile, _Branch]] = Counter()
        for (span, branch), count in zip(self._counted, launch.contents[self._memory].tolist(), strict=True):
            if span.file.name.startswith("<") and span.file.name != self.rewriter.source.name:
                continue  # text that a front end supplies, such as the `main` around a `mainImage`
            if branch:
                branches[span.file, branch] += count
            else:
                lines[span.file, span.line] = max(lines.get((span.file, span.line), 0), count)
        self._coverage.add(lines, branches)


def _is_loop_test(branch: n.If) -> bool:
    """Whether it leaves a loop when the condition that the shader wrote is false."""
    match branch:
        case n.If(condition=n.Apply(op=Op.NOT), then=[n.Break() as leaving], otherwise=[]):
            return leaving.span in (None, branch.span)
    return False
