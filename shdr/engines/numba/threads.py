"""Plain helper threads. While they work the caller waits in Python, so its signal handlers run as usual."""

from __future__ import annotations

import os
import queue
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress

from shdr.engines.stopping import POLL_SECONDS, THREAD_PREFIX, Stop

FIRST_PROCESS = os.getpid()  # any other one is a forked child


def usable_cores() -> int:
    """As Numba counts them."""
    chosen = os.environ.get("NUMBA_NUM_THREADS", "")
    if chosen.isdecimal() and int(chosen) > 0:
        return int(chosen)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class _Task:
    def __init__(self, work: Callable[[], None], stop: Stop) -> None:
        self.work, self.stop = work, stop
        self.seconds = 0.0
        self.finished = False
        self.running = threading.Lock()
        self.running.acquire()

    def wait(self) -> None:
        while not self.finished:
            self.running.acquire(timeout=POLL_SECONDS)


_idle: list[queue.SimpleQueue[_Task]] = []


def run_on_helpers(works: Sequence[Callable[[], None]], stop: Stop) -> float:
    """Runs each function on a thread of its own, and returns the processor time that they took.

    An exception on any side sets the stop flag. Even then this returns only once nothing touches the arrays.
    """
    tasks: list[_Task] = []
    try:
        for work in works:
            inbox, task = _helper(), _Task(work, stop)
            inbox.put(task)
            tasks.append(task)
        for task in tasks:
            task.wait()
    except BaseException as error:
        stop.request(error)
        while not all(task.finished for task in tasks):
            with suppress(BaseException):
                time.sleep(0.001)
        raise
    return sum(task.seconds for task in tasks)


def _helper() -> queue.SimpleQueue[_Task]:
    try:
        return _idle.pop()
    except IndexError:
        inbox: queue.SimpleQueue[_Task] = queue.SimpleQueue()
    threading.Thread(target=_serve, args=(inbox,), name=THREAD_PREFIX + "helper", daemon=True).start()
    return inbox


def _serve(inbox: queue.SimpleQueue[_Task]) -> None:
    while True:
        _perform(inbox.get(), inbox)


def _perform(task: _Task, inbox: queue.SimpleQueue[_Task]) -> None:
    start = time.thread_time()
    try:
        task.work()
    except BaseException as error:
        task.stop.request(error)
    task.seconds = time.thread_time() - start
    _idle.append(inbox)
    task.finished = True
    task.running.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle.clear)
