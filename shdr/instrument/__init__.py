"""The checker, printf, coverage and tracing: IR added to a program ahead of both engines, and the host's side of it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Literal, Protocol

import numpy as np

from shdr.instrument.checks.arithmetic import Divisions, NonFinite
from shdr.instrument.checks.barriers import Barriers
from shdr.instrument.checks.bounds import Assertions, Bounds
from shdr.instrument.checks.publication import Publication
from shdr.instrument.checks.races import Races
from shdr.instrument.checks.unset import Unset
from shdr.instrument.launch import Contents, Launch
from shdr.instrument.memories import Memories
from shdr.instrument.probes.printing import Printing
from shdr.instrument.reports import Reports
from shdr.instrument.rewriter import Observer, Rewriter
from shdr.instrument.shadow.clock import Clock
from shdr.instrument.shadow.shadows import Shadows
from shdr.ir import nodes as n
from shdr.ir.frame import FrameLayout
from shdr.ir.program import Program, Size
from shdr.support import limits
from shdr.support.errors import CheckError


class Probe(Protocol):
    """Gathers something from the launches of the kernels that it is attached to."""

    def observer(self, rewriter: Rewriter) -> Observer: ...


def instrument(
    program: Program, check: bool | Literal["nan"] = False, probes: Sequence[Probe] = ()
) -> Instrumented | None:
    if program.entry is None:
        return None
    with limits.deep_recursion():
        return Instrumented(program, check, probes)


class Instrumented:
    """A program with its checks and probes. Each launch of `program` must run inside `watch`."""

    def __init__(self, program: Program, check: bool | Literal["nan"], probes: Sequence[Probe]) -> None:
        rewriter = Rewriter(program)
        self._reports = Reports(rewriter)
        self._observers: list[Observer] = [probe.observer(rewriter) for probe in probes]
        if prints := rewriter.has(n.Print):
            self._observers.append(Printing(rewriter))
        self._observers += [self._reports, Assertions(self._reports)]
        if check:
            self._observers += _checks(rewriter, rewriter.memories, self._reports)
        if check == "nan":
            self._observers.append(NonFinite(self._reports))
        self.program = rewriter.rewrite(self._observers)
        self.ordered = bool(check or prints)
        self._first_reached = len(FrameLayout(self.program).regions) + 1

    @contextmanager
    def watch(
        self,
        size: Size,
        local_size: Size,
        offset: Size,
        arrays: Mapping[n.Memory, np.ndarray],
        shared_sizes: Mapping[n.Memory, int],
        reached: Sequence[np.ndarray],
    ) -> Iterator[Contents]:
        """Gives the contents of the memories that were added. Afterwards it prints, and raises what was found."""
        by_region = {region: array for region, array in enumerate(reached, self._first_reached) if array.size}
        launch = Launch(size, local_size, offset, arrays, shared_sizes, by_region)
        for observer in self._observers:
            observer.supply(launch)
        try:
            yield launch.contents
        finally:
            for observer in self._observers:
                observer.collect(launch)
        if findings := self._reports.findings(launch):
            raise CheckError(findings)


def _checks(rewriter: Rewriter, memories: Memories, reports: Reports) -> list[Observer]:
    shadows, clock = Shadows(rewriter, memories), Clock(rewriter)
    publication = Publication(rewriter, clock)
    return [
        shadows,
        Unset(reports, shadows),
        Divisions(reports),
        Bounds(reports),
        Races(reports, shadows, clock, publication),
        clock,
        publication,
        Barriers(reports, clock),
    ]
