"""Where and how compiled launches run: on the calling thread, under `prange`, or on plain threads.

The choice follows from how long a launch is expected to take. It never changes a result.
"""

from __future__ import annotations

import _signal  # `signal.getsignal` takes longer than a small launch
import ctypes
import functools
import math
import signal
import threading
from collections.abc import Sequence
from time import perf_counter
from typing import Any

from shdr.engines.dispatch import Dispatch, Repeat, leaves
from shdr.engines.numba import driver, loader
from shdr.engines.numba.machine_code import SYMBOL, MachineCode
from shdr.engines.numba.native import INTERRUPTED, RECORD, Arena, arena_size, native, own_arena, whole_lines
from shdr.engines.numba.threads import run_on_helpers
from shdr.engines.stopping import RAISING_HANDLERS, Stop

# All in seconds.
_INSTRUCTION = 0.2e-9
_UNKNOWN_INVOCATION = 20e-9  # a guess for code with loops, until it has run
_WAKING = 20e-6  # what a `prange` costs beyond its work
_WORTH_SHARING = 60e-6
_CHUNK = 20e-6
_BRIEF = 1e-3  # a launch with a bound below this needs no watching
_LONG = 50e-3  # from here on, handing a launch to a helper costs nothing that matters
_DRIVER_EARNED = 2e-3  # on plain threads; so a script with one launch never waits for the driver to compile

_TRUSTED_RUNS = 2  # the first may be slow for reasons of its own


class Pace:
    """The processor time that one item takes."""

    __slots__ = ("_last", "runs", "seconds")

    def __init__(self, seconds: float, runs: int = 0) -> None:
        self.seconds = self._last = seconds
        self.runs = runs

    def observe(self, seconds: float) -> None:
        """The lower of the last two, since a busy machine only ever adds time."""
        self.seconds = min(seconds, self._last) if self.runs else seconds
        self._last = seconds
        self.runs += 1


class Compiled:
    """Machine code, in memory for as long as this object lives."""

    def __init__(self, code: MachineCode) -> None:
        self._library = loader.link(code.object_file, SYMBOL)
        self.native = native()
        self.work: int = self._library[SYMBOL]
        self.tile, self.stride = code.tile, whole_lines(code.scratch_size)
        self.bound = math.inf if code.cost is None else code.cost * _INSTRUCTION  # for one item
        self.pace = Pace(_UNKNOWN_INVOCATION * math.prod(code.tile) if code.cost is None else self.bound)


class Job:
    __slots__ = ("_alone", "_dispatch", "brief", "compiled", "items", "pace", "size", "threads")

    def __init__(self, compiled: Compiled, dispatch: Dispatch, threads: int) -> None:
        (width, height, depth), (x, y, z) = dispatch.grid.size, compiled.tile
        self.items = items = -(-width // x) * -(-height // y) * -(-depth // z)
        self.compiled, self._dispatch, self.pace = compiled, dispatch, compiled.pace
        self.threads = threads if threads < items else items or 1
        self.size = arena_size(len(dispatch.frame), compiled.stride, self.threads)
        self._alone = RECORD.pack(compiled.work, len(dispatch.frame), items, items or 1, 1, 0) + dispatch.frame
        self.brief = not items or items * compiled.bound < (_BRIEF if self.threads == 1 else _WORTH_SHARING / 4)

    @property
    def seconds(self) -> float:
        return self.items * self.pace.seconds

    @property
    def shared(self) -> bool:
        return self.threads > 1 and not self.brief and self.seconds >= _WORTH_SHARING

    @property
    def settled(self) -> bool:
        """Whether enough is known to choose its threads."""
        return self.brief or self.threads == 1 or self.pace.runs >= _TRUSTED_RUNS

    def record(self) -> bytes:
        return self._shared_record() if self.shared else self._alone

    def _shared_record(self) -> bytes:
        share, frame = self.items // self.threads, self._dispatch.frame
        chunk = max(min(share // 8, max(share // 64, int(_CHUNK / (self.pace.seconds + 1e-12)))), 1)
        return (
            RECORD.pack(self.compiled.work, len(frame), self.items, chunk, self.threads, self.compiled.stride) + frame
        )

    def run(self, stop: Stop) -> None:
        alone = self._alone
        if self.brief:
            arena = own_arena(self.size)
            self.compiled.native.run(alone, len(alone), ctypes.addressof(stop), arena.address, None)
            return
        pace = self.pace
        expected = self.items * pace.seconds
        if pace.runs and (expected < _WORTH_SHARING or self.threads == 1):
            seconds = _run_records(self.compiled.native, alone, self.size, None, expected, stop)
        elif self.shared and (spread := _prange()):
            expected = expected / self.threads if pace.runs else math.inf
            seconds = _run_records(self.compiled.native, self._shared_record(), self.size, spread, expected, stop)
            seconds = max(seconds - _WAKING, 0) * self.threads
        else:
            seconds = self._run_on_plain_threads(stop)
        if not stop.value:
            pace.observe(seconds / self.items)

    def _run_on_plain_threads(self, stop: Stop) -> float:
        global _plain_seconds
        functions, record = self.compiled.native, self._shared_record()
        arena = Arena(self.size, record, self)

        def claim(thread: int) -> None:
            functions.claim(arena.address, thread)

        functions.begin(record, stop.address, arena.address)
        seconds = run_on_helpers([functools.partial(claim, thread) for thread in range(self.threads)], stop)
        _plain_seconds += seconds if self.shared else 0
        return seconds


_plain_seconds = 0.0


def _prange() -> int | None:
    """The driver's address, if it should be used."""
    return driver.address() if driver.is_safe() and _plain_seconds >= _DRIVER_EARNED else None


def _run_records(functions: Any, records: bytes, size: int, spread: int | None, expected: float, stop: Stop) -> float:
    """Runs so that Ctrl-C is heard, and returns the time taken."""
    run = functions.run
    if threading.current_thread() is threading.main_thread() and callable(handler := _signal.getsignal(signal.SIGINT)):
        run = functions.run_guarded if expected < _LONG and handler in RAISING_HANDLERS else None
    if run is not None:
        seconds = _timed(run, records, size, spread, stop)
        if stop.value == INTERRUPTED:
            signal.raise_signal(signal.SIGINT)
        return seconds
    taken = [0.0]
    run_on_helpers([lambda: taken.append(_timed(functions.run, records, size, spread, stop))], stop)
    return taken[-1]


def _timed(run: Any, records: bytes, size: int, spread: int | None, stop: Stop) -> float:
    arena, start = own_arena(size), perf_counter()
    run(records, len(records), ctypes.addressof(stop), arena.address, spread)
    return perf_counter() - start


Jobs = Sequence[Job | Repeat[Job]]


class Chain:
    """Jobs in order. Python steps through them only while it times them, or where `prange` cannot be used."""

    def __init__(self, jobs: Jobs) -> None:
        self._jobs = jobs
        self._distinct = list(dict.fromkeys(leaves(jobs)))
        self._size = max(job.size for job in self._distinct)
        self._records: bytes | None = None
        self._shared = False
        self._expected = 0.0
        for job in self._distinct:  # steps of one kernel may differ in their uniforms, and so in their pace
            if job.pace is job.compiled.pace:
                job.pace = Pace(job.pace.seconds, job.pace.runs)

    def __call__(self, stop: Stop) -> None:
        if not self._run_whole(stop):
            self._run_in_steps(stop)

    def _run_whole(self, stop: Stop) -> bool:
        if self._records is None:
            if not all(job.settled for job in self._distinct):
                return False
            self._shared, self._expected = any(job.shared for job in self._distinct), _seconds(self._jobs)
            self._records = _records(self._jobs)
        records, spread = self._records, _prange() if self._shared else None
        if records is None or (self._shared and not spread):
            return False
        seconds = _run_records(self._distinct[0].compiled.native, records, self._size, spread, self._expected, stop)
        if seconds > 4 * self._expected + _BRIEF:  # some step has slowed down, and may now be worth sharing
            self._records = None
            for job in self._distinct:
                job.pace.runs = min(job.pace.runs, _TRUSTED_RUNS - 2)
        return True

    def _run_in_steps(self, stop: Stop) -> None:
        for node in self._jobs:
            if stop.requested:
                return
            if isinstance(node, Job):
                node.run(stop)
                node.compiled.pace.seconds, node.compiled.pace.runs = node.pace.seconds, node.pace.runs
                continue
            body = Chain(node.body)
            for lap in range(node.count):
                if stop.requested or (
                    body.is_ready() and Chain([Repeat(node.body, node.count - lap)])._run_whole(stop)
                ):
                    break
                body(stop)

    def is_ready(self) -> bool:
        return all(job.settled and (not job.shared or _prange()) for job in self._distinct)


def _records(jobs: Jobs) -> bytes:
    parts = []
    for node in jobs:
        if isinstance(node, Job):
            parts.append(node.record())
        else:
            body = _records(node.body)
            parts += [RECORD.pack(0, len(body), node.count, 0, 0, 0), body]
    return b"".join(parts)


def _seconds(jobs: Jobs) -> float:
    """With a little for each launch, however empty."""
    return sum(node.seconds + 50e-9 if isinstance(node, Job) else node.count * _seconds(node.body) for node in jobs)
