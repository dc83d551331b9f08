"""The checker, printf, coverage and tracing: IR added to a program ahead of both engines, and the host's side of it.

`rewriter` copies the program and lets *observers* add code around each statement. Those of `checks` report errors
through `reports`; those of `probes` gather values. `analysis` spares tests that cannot fail, and `shadow` holds what
the checks remember while a launch runs.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Literal, Protocol

import numpy as np

from shdr.instrument.checks.bounds import Assertions, Bounds
from shdr.instrument.checks.division import Divisions
from shdr.instrument.checks.numerics import Domains, NonFinite
from shdr.instrument.checks.pointers import Lifetimes, Permissions
from shdr.instrument.checks.races import Races
from shdr.instrument.checks.shuffles import Shuffles
from shdr.instrument.checks.unset import Unset
from shdr.instrument.ignoring import Ignoring, Matches
from shdr.instrument.launch import Contents, ObservedLaunch
from shdr.instrument.probes.printing import Printing
from shdr.instrument.reports import Reports
from shdr.instrument.rewriter import Observer, Rewriter
from shdr.ir import nodes as n
from shdr.ir.frame import FrameLayout
from shdr.ir.program import Program, Size
from shdr.support import limits
from shdr.support.errors import BindingError, CheckError


class Probe(Protocol):
    """Gathers something from the launches of the kernels that it is attached to."""

    def observer(self, rewriter: Rewriter) -> Observer: ...


def instrument(
    program: Program,
    check: bool | Literal["nan"] = False,
    probes: Sequence[Probe] = (),
    ignored: Matches | None = None,
    hosted: bool = False,
) -> Instrumented | None:
    """Findings that match a key of `ignored` are added to its set, and not raised.

    `hosted` adds the checks that need another program's knowledge of its buffers: see `watch`.
    """
    if program.entry is None:
        return None
    with limits.deep_recursion():
        return Instrumented(program, check, probes, Ignoring(ignored or {}), hosted)


class Instrumented:
    """A program with its checks and probes. Each launch of `program` must run inside `watch`."""

    def __init__(
        self, program: Program, check: bool | Literal["nan"], probes: Sequence[Probe], ignoring: Ignoring, hosted: bool
    ) -> None:
        rewriter = Rewriter(program)
        self._ignoring, self._reports = ignoring, Reports(rewriter)
        self._observers: list[Observer] = [probe.observer(rewriter) for probe in probes]
        if prints := rewriter.has(n.Print):
            self._observers.append(Printing(rewriter))
        self._observers += [self._reports, Assertions(self._reports)]
        if check:
            self._observers += _checks(self._reports, hosted)
        if check == "nan":
            self._observers += [Domains(self._reports), NonFinite(self._reports, ignoring)]
        self.program = rewriter.rewrite(self._observers)
        self.ordered = bool(check or prints)
        self._layout = FrameLayout(self.program)

    @contextmanager
    def watch(
        self,
        size: Size,
        local_size: Size,
        offset: Size,
        frame: bytes | bytearray,
        arrays: Mapping[n.Memory, np.ndarray],
        shared_sizes: dict[n.Memory, int],
        reached: Sequence[np.ndarray],
        defined: Mapping[n.Memory, np.ndarray] | None = None,
        write_only: Collection[n.Memory] = (),
    ) -> Iterator[Contents]:
        """Gives the contents of the memories that were added. Afterwards it prints, and raises what was found.

        If hosted, `defined` has for some buffers a 1 for each byte that was ever written, else 0, which stores update.
        Writes to a read-only array are then findings, and so are reads of the buffers in `write_only`.
        """
        first_reached = len(self._layout.regions) + 1
        by_region = {region: array for region, array in enumerate(reached, first_reached) if array.size}
        uniforms = {each: bytes(frame[at : at + (each.size or 0)]) for each, at in self._layout.uniforms.items()}
        launch = ObservedLaunch(
            size, local_size, offset, uniforms, arrays, shared_sizes, by_region, defined or {}, write_only
        )
        try:
            for observer in self._observers:
                observer.supply(launch)
        except MemoryError:
            given = sum(array.nbytes for array in (*arrays.values(), *reached))
            raise BindingError(
                f"there is not enough memory to check a launch on {given:,} bytes of arrays; check a smaller one"
            ) from None
        try:
            yield launch.contents
        finally:
            for observer in self._observers:
                observer.collect(launch)
        findings = self._reports.findings(launch)
        if remaining := self._ignoring.remaining(findings):
            raise CheckError(remaining, ignored=len(findings) - len(remaining))


def _checks(reports: Reports, hosted: bool) -> list[Observer]:
    races = Races(reports)
    checks = [Unset(reports, hosted), Shuffles(reports), Divisions(reports), Bounds(reports), Lifetimes(reports)]
    return [*checks, *([Permissions(reports)] if hosted else []), races, *races.companions]
