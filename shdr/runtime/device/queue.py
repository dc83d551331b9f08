"""Commands that run in order, each once those that it depends on have ended.

There is no thread behind a queue. A command runs on the thread that makes it ready, which is nearly always the one that
submits it: waking another thread would cost more than most launches do.
"""

from __future__ import annotations

import threading
import weakref
from collections.abc import Callable, Iterable
from time import perf_counter_ns

from shdr.engines.stopping import POLL_SECONDS

Action = Callable[[], object]

_lock = threading.RLock()  # the garbage collector may run a host's destructor, which comes back in
_ended = threading.Condition(_lock)


class DependencyFailed(Exception):
    """A command was not run, as one that it depends on failed."""


class Command:
    """Work that runs once. One that is never submitted stands for an outside event, and is ended by `end`."""

    done = False
    error: BaseException | None = None
    start_time = end_time = 0  # in nanoseconds, like `queued_time`
    _missing = 0  # the commands that it is waiting for
    _is_awaited = False

    def __init__(self, action: Action | None = None) -> None:
        self._action = action
        self._followers: list[tuple[Command, bool]] = []  # each with whether it needs this one to succeed
        self._callbacks: list[Action] = []
        self.queued_time = perf_counter_ns()

    def wait(self) -> None:
        if not self.done:
            with _ended:
                self._is_awaited = True
                while not self.done:
                    _ended.wait(POLL_SECONDS)

    def when_done(self, callback: Action) -> None:
        with _lock:
            if not self.done:
                self._callbacks.append(callback)
                return
        callback()

    def end(self, error: BaseException | None = None) -> None:
        """Runs the action unless there is an error, and then all that this makes ready."""
        self.error = self.error or error
        ready, interruption = [self], None
        for command in ready:
            if command.error is None:
                command.start_time = perf_counter_ns()
                try:
                    if command._action:
                        command._action()
                except BaseException as raised:
                    command.error = command.explained(raised)
                    interruption = interruption if isinstance(raised, Exception) else raised
            ready += command._finish()
        if interruption:
            raise interruption

    def explained(self, error: BaseException) -> BaseException:
        """What to keep of an exception that the action raised."""
        return error

    def _finish(self) -> list[Command]:
        ready = []
        self._action, self.end_time = None, perf_counter_ns()
        with _lock:
            self.done = True
            while self._followers:
                follower, needs_success = self._followers.pop(0)
                follower._missing -= 1
                if self.error and needs_success:
                    follower.error = DependencyFailed()
                if not follower._missing:
                    ready.append(follower)
            if self._is_awaited:
                _ended.notify_all()
        while self._callbacks:
            self._callbacks.pop(0)()
        return ready


class Queue:
    """Any number of threads may submit to it."""

    def __init__(self) -> None:
        self._last: Callable[[], Command | None] = lambda: None  # a weak reference, as a command may know its queue

    def submit(self, command: Command, dependencies: Iterable[Command] = ()) -> None:
        with _lock:
            previous, self._last = self._last(), weakref.ref(command)
            if previous and not previous.done:
                previous._followers.append((command, False))
                command._missing += 1
            for other in dependencies:
                if not other.done:
                    other._followers.append((command, True))
                    command._missing += 1
                elif other.error:
                    command.error = DependencyFailed()
            if command._missing:
                return
        command.end()

    def finish(self) -> None:
        """Waits for all that has been submitted."""
        if last := self._last():
            last.wait()
