"""A kernel of a host program: how it is launched, checked and captured."""

from __future__ import annotations

import ctypes
import hashlib
import sys
from collections.abc import Callable, Hashable, Mapping
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from shdr.engines.dispatch import Grid
from shdr.engines.stopping import Stop
from shdr.hosts import session
from shdr.hosts.capture import CapturedSource, Recorder
from shdr.ir.analysis.usage import Usage
from shdr.ir.program import Program
from shdr.runtime.device.arguments import Arguments
from shdr.runtime.device.executable import Executable
from shdr.runtime.device.frame import Frame, blank_frame
from shdr.runtime.device.queue import Action
from shdr.runtime.options import Options
from shdr.support.errors import CheckError
from shdr.support.lazy import cached_property

if TYPE_CHECKING:
    from shdr.instrument.findings import Finding


class Found(NamedTuple):
    """The message that reports a finding."""

    kernel: str
    key: Hashable  # equal for the same kind of finding on the same lines of the same kernel
    finding: Finding


class Ignored(NamedTuple):
    """The message that says what `--ignore` has matched in one kernel."""

    places: Mapping[str, set[Hashable]]


class HostKernel(Executable):
    """An executable that reports its findings to the session, and lets the program go on."""

    hosted = True

    def __init__(
        self, program: Program, name: str, source: Callable[[], CapturedSource], usage: Usage | None = None
    ) -> None:
        self._session = session.current()
        checking = {"check": True, "ignore": self._session.ignore} if self._session.check else {}
        super().__init__(program, Options().changed(checking), usage=usage)
        self._name, self._source = name, source
        self._reported: set[Hashable] = set()
        self._ignored = -1  # the number of places that the session has been told of
        self._is_captured = False

    @cached_property
    def _blank(self) -> Frame:
        layout = self.variants.layout
        return Frame(layout, blank_frame(self.program, layout))

    @cached_property
    def _identity(self) -> str:
        return hashlib.sha256(repr(self._source()).encode()).hexdigest()

    def arguments(self) -> Arguments:
        """With no port given yet."""
        return Arguments(self._blank)

    def prepared(self, arguments: Arguments, grid: Grid) -> Action:
        """A launch that may be run any number of times. Later changes to `arguments` do not reach it."""
        dispatch = self.checked(arguments.snapshot(grid))
        if self.instrumented or self._session.capture:
            return partial(self._run_watched, arguments.copy(), grid)
        return partial(_run, self.engine.chain([self.engine.job(dispatch)]))

    def _run_watched(self, arguments: Arguments, grid: Grid) -> None:
        may_capture = self._session.capture and (self._session.check or not self._is_captured)
        recorder = Recorder(self._name, self, arguments, grid) if may_capture else None
        found = [each for each in self._findings(arguments.copy(), grid) if each.key not in self._reported]
        self._reported.update(each.key for each in found)
        for each in found:
            self._session.send(each)
        if self._session.ignore:
            self._tell_of_ignored()
        if recorder and (found or not self._is_captured):
            self._is_captured = True
            reasons = [each.key for each in found]
            self._session.send(recorder.finished(self._source(), self._identity, reasons))

    def _findings(self, arguments: Arguments, grid: Grid) -> list[Found]:
        prints = self.usage.reports
        if prints and sys.platform == "linux":
            ctypes.CDLL(None).fflush(None)  # a C host's output and the kernel's then come in order
        try:
            self.run(arguments, arguments.dispatch(grid), Stop())
        except CheckError as error:
            if not self._session.folder:
                raise
            return [Found(self._name, self._key(each), each) for each in error.findings]
        finally:
            if prints and sys.stdout:
                sys.stdout.flush()
        return []

    def _key(self, finding: Finding) -> Hashable:
        lines = frozenset({(finding.file, finding.line), (finding.other_file, finding.other_line)})
        return self._identity, finding.kind, lines

    def _tell_of_ignored(self) -> None:
        places = self.ignored
        if (count := sum(map(len, places.values()))) != self._ignored:
            self._ignored = count
            self._session.send(Ignored(places))


def _run(chain: Callable[[Stop], None]) -> None:
    chain(stop := Stop())
    if stop.value:
        stop.raise_if_requested()
