"""Submitted work: one thread runs it in order, and Ctrl-C stops it."""

from __future__ import annotations

import atexit
import math
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import CancelledError, Future, wait
from contextlib import contextmanager, suppress
from types import FrameType

from shdr.engines.stopping import POLL_SECONDS, RAISING_HANDLERS, Stop
from shdr.engines.workers import Worker


class _Work(Future[None]):
    def __init__(self, run: Callable[[Stop], None]) -> None:
        super().__init__()
        self.run: Callable[[Stop], None] | None = run
        self.stop = Stop()
        self.succeeded = False

    def result(self, timeout: float | None = None) -> None:
        with _waiting():
            _await([self], timeout)
            return super().result(0)

    def exception(self, timeout: float | None = None) -> BaseException | None:
        with _waiting():
            _await([self], timeout)
            return super().exception(0)

    def perform(self) -> None:
        run, self.run = self.run, None  # a future that is kept must not keep the arrays
        if run is None or not self.set_running_or_notify_cancel():
            return
        try:
            self.stop.raise_if_requested()
            run(self.stop)
        except BaseException as error:
            self.set_exception(error)
        else:
            self.succeeded = True
            self.set_result(None)

    def settle_in_child(self) -> None:
        Future.__init__(self)  # its lock may be held by a thread that the child does not have
        if self.succeeded:
            self.set_result(None)
        else:
            self.set_exception(CancelledError("the work was submitted before a fork, and runs in the parent alone"))


class _Queue:
    def __init__(self) -> None:
        self.pending: set[_Work] = set()
        self._worker: Worker | None = None
        self._lock = threading.Lock()

    def add(self, work: _Work) -> None:
        with self._lock:
            worker = self._worker = self._worker or Worker("submitted")
        work.add_done_callback(lambda _: self.pending.discard(work))
        self.pending.add(work)
        worker.put(work.perform)

    def interrupt(self) -> None:
        for work in self.pending.copy():
            work.stop.request(CancelledError("the work was stopped by Ctrl-C, and what it wrote is incomplete"))


_queue = _Queue()


def submit(run: Callable[[Stop], None]) -> Future[None]:
    work = _Work(run)
    _swap_handler(signal.default_int_handler, _on_interrupt)  # first, since the work may start at once
    _queue.add(work)
    return work


def _on_interrupt(number: int, frame: FrameType | None) -> None:
    """Stands in for Python's own handler while work is pending, so that Ctrl-C reaches it whatever the program does."""
    _queue.interrupt()
    _swap_handler(_on_interrupt, signal.default_int_handler)
    raise KeyboardInterrupt


RAISING_HANDLERS.append(_on_interrupt)


def _swap_handler(old: Callable[..., object], new: Callable[..., object]) -> None:
    if threading.current_thread() is threading.main_thread() and signal.getsignal(signal.SIGINT) is old:
        signal.signal(signal.SIGINT, new)


def _await(works: Collection[_Work], timeout: float | None = None) -> None:
    end = math.inf if timeout is None else time.monotonic() + timeout
    while not all(work.done() for work in works) and (left := end - time.monotonic()) > 0:
        wait(works, min(left, POLL_SECONDS))


@contextmanager
def _waiting() -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        _queue.interrupt()
        wait(_queue.pending.copy())  # as after a call, nothing writes to the arrays any more
        raise
    finally:
        if all(work.done() for work in _queue.pending.copy()):
            _swap_handler(_on_interrupt, signal.default_int_handler)


@atexit.register
def _finish() -> None:
    """A program that ends well waits for its work. No kernel may outlive the arrays, so a stopped one is awaited."""
    if getattr(sys, "last_value", None) is None:
        with suppress(KeyboardInterrupt):
            _await(_queue.pending.copy())
    _queue.interrupt()
    wait(_queue.pending.copy())


def _forget() -> None:
    """The parent's work stays with the parent, so a child must not wait for it."""
    global _queue
    inherited, _queue = _queue.pending, _Queue()
    for work in inherited:
        work.settle_in_child()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget)
