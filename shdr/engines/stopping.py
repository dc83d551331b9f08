"""Ending a launch early. Running code polls a flag in memory, which any thread may set."""

from __future__ import annotations

import ctypes
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from shdr.support.errors import Timeout

THREAD_PREFIX = "shdr "  # of the names of shdr's own threads
POLL_SECONDS = 0.1  # a wait is not woken by every signal, nor on every system

# Handlers of Ctrl-C that always raise, so that a launch may be stopped before they have run.
RAISING_HANDLERS: list[object] = [signal.default_int_handler]


class Stop(ctypes.c_int32):
    """The flag of one call. It is never cleared, and a call that finds it set raises: none is cut short in silence."""

    reason: BaseException | None = None  # without one, the flag was set by Ctrl-C
    clock: _Clock | None = None

    def request(self, reason: BaseException | None = None) -> None:
        self.reason = self.reason or reason
        self.value = 1

    @property
    def requested(self) -> bool:
        return self.value != 0

    @property
    def address(self) -> int:
        return ctypes.addressof(self)

    def raise_if_requested(self) -> None:
        if self.value:
            raise self.reason or KeyboardInterrupt()


class _Clock:
    """Counts a call's time, without that of compiling, and stops the call when it is up."""

    def __init__(self, stop: Stop, seconds: float, error: Timeout) -> None:
        self.end = time.monotonic() + seconds
        self.paused = False
        self.finished = threading.Event()
        threading.Thread(target=self._watch, args=(stop, error), name=THREAD_PREFIX + "timeout", daemon=True).start()

    def _watch(self, stop: Stop, error: Timeout) -> None:
        while not self.finished.wait(min(max(self.end - time.monotonic(), 0.01 * self.paused), 3600)):
            if not self.paused and time.monotonic() >= self.end:
                stop.request(error)
                return


@contextmanager
def deadline(stop: Stop, seconds: float, name: str) -> Iterator[None]:
    error = Timeout(f"{name} was stopped by its timeout of {seconds:g} s, and what it wrote is incomplete")
    stop.clock = _Clock(stop, seconds, error)
    try:
        yield
    finally:
        stop.clock.finished.set()


@contextmanager
def untimed(stop: Stop) -> Iterator[None]:
    """Keeps a block's time from counting towards the call's timeout."""
    clock, start = stop.clock, time.monotonic()
    if clock:
        clock.paused = True
    try:
        yield
    finally:
        if clock:
            clock.end += time.monotonic() - start
            clock.paused = False
