"""printf: the shader logs the values, and the host formats them once the launch is over."""

from __future__ import annotations

import sys
from collections.abc import Iterator

from shdr.instrument.launch import ObservedLaunch
from shdr.instrument.probes.formats import Argument, formatted
from shdr.instrument.probes.log import Log, decoded
from shdr.instrument.rewriter import Observer, Rewriter
from shdr.ir import nodes as n
from shdr.ir import walk
from shdr.ir.types import U32
from shdr.support.errors import printable

MOST_MESSAGES = 1 << 16  # in one launch


class Printing(Observer):
    def __init__(self, rewriter: Rewriter) -> None:
        super().__init__(rewriter)
        self._prints = rewriter.every(n.Print)
        widest = max(len(walk.operands(each)) for each in self._prints)
        self._log = Log(rewriter, "printed", 2 + widest)

    def before(self, statement: n.Statement) -> None:
        if isinstance(statement, n.Print):
            number = self.code.constant(U32, self._prints.index(statement))
            self._log.append([self.code.invocation(), number, *map(self.code, walk.operands(statement))])

    def supply(self, launch: ObservedLaunch) -> None:
        self._log.supply(launch, MOST_MESSAGES)

    def collect(self, launch: ObservedLaunch) -> None:
        records = sorted(self._log.records(launch), key=lambda record: record[0])
        sys.stdout.write("".join(self._message(self._prints[number], iter(words)) for _, number, *words in records))
        if lost := self._log.lost(launch):
            print(f"shdr: {lost:,} more messages were dropped; a launch prints {MOST_MESSAGES:,}", file=sys.stderr)

    def _message(self, statement: n.Print, words: Iterator[int]) -> str:
        arguments: list[Argument] = [
            each if isinstance(each, str) else (each[0].type, [decoded(part.type, next(words)) for part in each])
            for each in statement.args
        ]
        if not statement.whole_line:
            return printable(formatted(statement.format, arguments, ","))
        return printable(formatted(statement.format, arguments, ", ")).removesuffix("\n") + "\n"
