"""shdr's own threads. They are daemons, unlike those of `concurrent.futures`, so that no kernel can hold up an exit."""

from __future__ import annotations

import os
import queue
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress

from shdr.engines.stopping import POLL_SECONDS, THREAD_PREFIX, Stop


class Worker:
    """A thread that runs tasks in the order in which they come. A task deals with its own exceptions."""

    def __init__(self, name: str) -> None:
        self._tasks: queue.SimpleQueue[Callable[[], object]] = queue.SimpleQueue()
        self.put = self._tasks.put
        threading.Thread(target=self._serve, name=THREAD_PREFIX + name, daemon=True).start()

    def _serve(self) -> None:
        while True:
            self._tasks.get()()


_idle: list[Worker] = []


class _Task:
    """A function that has been given an idle worker, which it hands back when it ends."""

    def __init__(self, work: Callable[[], None], stop: Stop) -> None:
        self.work, self.stop = work, stop
        self.seconds = 0.0
        self.finished = False
        self._running = threading.Lock()
        self._running.acquire()
        try:
            self.worker = _idle.pop()
        except IndexError:
            self.worker = Worker("helper")

    def __call__(self) -> None:
        start = time.thread_time()
        try:
            self.work()
        except BaseException as error:
            self.stop.request(error)
        self.seconds = time.thread_time() - start
        _idle.append(self.worker)
        self.finished = True
        self._running.release()

    def wait(self) -> None:
        while not self.finished:
            self._running.acquire(timeout=POLL_SECONDS)


def run_on_workers(works: Sequence[Callable[[], None]], stop: Stop) -> float:
    """Runs each function on a thread of its own, and returns the processor time that they took.

    The caller waits in Python, so its signal handlers run as usual. An exception on any side sets the stop flag, and
    even then this returns only once nothing touches the arrays.
    """
    tasks: list[_Task] = []
    try:
        for work in works:
            task = _Task(work, stop)
            task.worker.put(task)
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


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle.clear)
