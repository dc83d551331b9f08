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
from time import perf_counter
from typing import Any

from shdr.engines.dispatch import Dispatch
from shdr.engines.numba import loader
from shdr.engines.numba.locking import fork_lock
from shdr.engines.numba.machine_code import SYMBOL, MachineCode
from shdr.engines.numba.native import INTERRUPTED, RECORD, Arena, Native, arena_size, native, own_arena, whole_lines
from shdr.engines.stopping import RAISING_HANDLERS, Stop, untimed
from shdr.engines.workers import run_on_workers

# All in seconds.
_INSTRUCTION = 0.2e-9
_QUICK_INSTRUCTION = 0.3e-9
_UNKNOWN_INVOCATION = 20e-9  # a guess for code with loops, until it has run
_WAKING = 20e-6  # what a `prange` costs beyond its work
_WORTH_SHARING = 60e-6
_CHUNK = 20e-6
BRIEF = 1e-3  # a launch with a bound below this needs no watching
_LONG = 50e-3  # from here on, handing a launch to a helper costs nothing that matters
_DRIVER_EARNED = 2e-3  # on plain threads; so a script with one launch never waits for the driver to compile

_MOST_SCRATCH = 1 << 30  # bytes for all threads; a kernel with huge arrays of its own gets fewer threads
_TRUSTED_RUNS = 2  # the first may be slow for reasons of its own

# Those by which programs are told to stop, or are woken: pytest-timeout uses SIGALRM.
_OTHER_SIGNALS = [
    int(getattr(signal, f"SIG{name}"))
    for name in ("ALRM", "TERM", "HUP", "QUIT", "USR1", "USR2", "VTALRM", "PROF", "XCPU", "BREAK")
    if hasattr(signal, f"SIG{name}")
]


class Pace:
    """The processor time that one item takes."""

    __slots__ = ("_last", "runs", "seconds")

    def __init__(self, seconds: float, runs: int = 0) -> None:
        self.seconds = self._last = seconds
        self.runs = runs

    def copy(self) -> Pace:
        return Pace(self.seconds, self.runs)

    def observe(self, seconds: float) -> None:
        """The lower of the last two, since a busy machine only ever adds time."""
        self.seconds = min(seconds, self._last) if self.runs else seconds
        self._last = seconds
        self.runs += 1


class Compiled:
    """Machine code, in memory for as long as this object lives."""

    def __init__(self, code: MachineCode) -> None:
        self._library = loader.link(code.object_file, SYMBOL)
        self.native, self.size = native(), len(code.object_file)
        self.work: int = self._library[SYMBOL]
        self.tile, self.stride = code.tile, whole_lines(code.scratch_size)
        self.most_threads = max(_MOST_SCRATCH // self.stride, 1)
        self.bound = math.inf if code.cost is None else code.cost * _INSTRUCTION  # for one item
        self.guess = code.guess and code.guess * _QUICK_INSTRUCTION  # likewise; see `MachineCode`
        self.pace = Pace(_UNKNOWN_INVOCATION * math.prod(code.tile) if code.cost is None else self.bound)


class NativeJob:
    """One launch of compiled code, with the record that native code reads and the threads that it may use."""

    __slots__ = ("_alone", "_dispatch", "brief", "compiled", "items", "pace", "size", "threads")

    def __init__(self, compiled: Compiled, dispatch: Dispatch, threads: int) -> None:
        (width, height, depth), (x, y, z) = dispatch.grid.size, compiled.tile
        self.items = items = -(-width // x) * -(-height // y) * -(-depth // z)
        self.compiled, self._dispatch, self.pace = compiled, dispatch, compiled.pace
        self.threads = min(threads, compiled.most_threads, items or 1)
        self.size = arena_size(len(dispatch.frame), compiled.stride, self.threads)
        self._alone = RECORD.pack(compiled.work, len(dispatch.frame), items, items or 1, 1, 0) + dispatch.frame
        self.brief = not items or items * compiled.bound < (BRIEF if self.threads == 1 else _WORTH_SHARING / 4)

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
        header = RECORD.pack(self.compiled.work, len(frame), self.items, chunk, self.threads, self.compiled.stride)
        return header + frame

    def run(self, stop: Stop) -> None:
        alone = self._alone
        if self.brief:
            arena = own_arena(self.size)
            self.compiled.native.run(alone, len(alone), ctypes.addressof(stop), arena.address, None)
            return
        pace = self.pace
        expected = self.items * pace.seconds
        if pace.runs and (expected < _WORTH_SHARING or self.threads == 1):
            seconds = run_records(self.compiled.native, alone, self.size, None, expected, stop)
        elif self.shared and (spread := prange(stop)):
            expected = expected / self.threads if pace.runs else math.inf
            seconds = run_records(self.compiled.native, self._shared_record(), self.size, spread, expected, stop)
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
        seconds = run_on_workers([functools.partial(claim, thread) for thread in range(self.threads)], stop)
        _plain_seconds += seconds if self.shared else 0
        return seconds


_plain_seconds = 0.0


def prange(stop: Stop) -> int | None:
    """The driver's address, if it should be used."""
    if _plain_seconds < _DRIVER_EARNED:
        return None
    with untimed(stop):
        driver = _driver()
        return driver.address() if driver.is_safe() else None


@functools.cache
def _driver() -> Any:
    """Numba takes longer to import than short launches take to run."""
    with fork_lock:
        from shdr.engines.numba import driver
    return driver


def run_records(functions: Native, records: bytes, size: int, spread: int | None, expected: float, stop: Stop) -> float:
    """Runs so that signals are heard, and returns the time taken.

    Python runs its handlers on the main thread, and not during a native call. So that thread hands the launch to a
    worker and waits. Ctrl-C alone, as it always raises, is cheaper to catch in native code around a short launch.
    """
    run: Any = functions.run
    if threading.get_ident() == threading.main_thread().ident:
        if any(map(callable, map(_signal.getsignal, _OTHER_SIGNALS))):
            run = None
        elif callable(handler := _signal.getsignal(signal.SIGINT)):
            run = functions.run_guarded if expected < _LONG and handler in RAISING_HANDLERS else None
    if run is not None:
        seconds = _timed(run, records, size, spread, stop)
        if stop.value == INTERRUPTED:
            signal.raise_signal(signal.SIGINT)
        return seconds
    taken = [0.0]
    run_on_workers([lambda: taken.append(_timed(functions.run, records, size, spread, stop))], stop)
    return taken[-1]


def _timed(run: Any, records: bytes, size: int, spread: int | None, stop: Stop) -> float:
    arena, start = own_arena(size), perf_counter()
    run(records, len(records), ctypes.addressof(stop), arena.address, spread)
    return perf_counter() - start
