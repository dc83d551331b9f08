"""Events, and what all commands share: wait lists, blocking and profiling."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from shdr.hosts.opencl.api.contexts import Context, Queue
from shdr.hosts.opencl.calls import Answers, F, Int, Uint, Word, counted, creator, entry, object_kinds, query, register
from shdr.hosts.opencl.cdata import uints, word_at, words, write
from shdr.hosts.opencl.constants import CL
from shdr.hosts.opencl.errors import Error, Interrupted, code_for, require
from shdr.hosts.opencl.objects import Object, call_back, handles, listed
from shdr.runtime.device.queue import Action, Command


class Event(Object, Command):
    invalid = CL.INVALID_EVENT
    queue: Queue | None = None  # a user event has none
    kind = CL.COMMAND_USER
    is_set = False  # a user event's status can be set once
    has_callback = False

    @property
    def status(self) -> int:
        if not self.done:
            return CL.RUNNING if self.start_time else CL.SUBMITTED
        if self.error is None:
            return CL.COMPLETE
        return self.error.code if isinstance(self.error, Error) else CL.EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST

    def explained(self, error: BaseException) -> BaseException:
        return Error(code_for(error))

    def let_go(self) -> None:
        if self.has_callback:  # which is given its handle, and may yet be running
            super().let_go()


counted(Event, "Event")


def submit(queue: Queue, kind: int, action: Action | None, waits: Sequence[Event], out: int) -> Event:
    """A command that fails at once makes the call fail, as many hosts never look at their events."""
    event = Event(action)
    event.queue, event.context, event.kind = queue, queue.context, kind
    try:
        queue.submit(event, waits)
    except (KeyboardInterrupt, SystemExit) as interruption:
        write(out, words(event.published()) if out else b"")
        raise Interrupted from interruption
    if isinstance(event.error, Error):
        raise Error(event.error.code)
    if out:
        word_at(out).value = event.published()
    return event


def _wait_list(queue: Queue, count: int, address: int) -> list[Event]:
    try:
        events = listed(Event, count, address)
    except Error:
        raise Error(CL.INVALID_EVENT_WAIT_LIST) from None
    require(all(event.context is queue.context for event in events), CL.INVALID_CONTEXT)
    return events


def command(kind: int, maps: bool = False) -> Callable[[F], F]:
    """For a function that takes a queue first, checks its arguments, and gives the action that the command is to run.

    Its entry takes a wait list and an event after those. It waits if a parameter named `blocking` is true.
    A function that `maps` has no action, and gives the pointer that its entry returns.
    """

    def decorate(function: F) -> F:
        names = list(function.__annotations__)[:-1]
        count, blocking = len(names), names.index("blocking") if "blocking" in names else None
        others = list(object_kinds(function))[1:]

        def enqueue(*args: Any) -> int:
            queue = args[0]
            for at in others:
                if args[at].context is not queue.context:
                    raise Error(CL.INVALID_CONTEXT)
            waits = _wait_list(queue, args[count], args[count + 1]) if args[count] or args[count + 1] else ()
            result = function(*args[:count])
            event = submit(queue, kind, None if maps else result, waits, args[count + 2])
            if not event.done:
                event.when_done(lambda: args)  # no object is destroyed before the commands that use it have ended
            if blocking and args[blocking]:
                event.wait()
                require(not event.error, event.status)
            if not maps:
                return CL.SUCCESS
            write(args[-1], uints(CL.SUCCESS))
            return result

        register(function, "uwwe" if maps else "uww", enqueue)
        return function

    return decorate


@command(CL.COMMAND_MARKER)
def clEnqueueMarkerWithWaitList(queue: Queue) -> None:
    """A queue is in order, so waiting is all that it does."""


@command(CL.COMMAND_BARRIER)
def clEnqueueBarrierWithWaitList(queue: Queue) -> None:
    """As a marker."""


@entry
def clEnqueueMarker(queue: Queue, event: Word) -> None:
    require(event)
    submit(queue, CL.COMMAND_MARKER, None, (), event)


@entry
def clEnqueueBarrier(queue: Queue) -> None:
    """A queue is in order."""


@entry
def clEnqueueWaitForEvents(queue: Queue, count: Uint, events: Word) -> None:
    require(listed(Event, count, events))
    submit(queue, CL.COMMAND_BARRIER, None, _wait_list(queue, count, events), 0)


@entry
def clWaitForEvents(count: Uint, address: Word) -> None:
    events = listed(Event, count, address)
    require(events)
    for event in events:
        require(event.context is events[0].context, CL.INVALID_CONTEXT)
    for event in events:
        event.wait()
    for event in events:
        require(not event.error, CL.EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST)


@query
def clGetEventInfo(event: Event) -> Answers:
    return {
        CL.EVENT_COMMAND_QUEUE: words(event.queue.handle if event.queue else 0),
        CL.EVENT_CONTEXT: words(event.context.handle),
        CL.EVENT_COMMAND_TYPE: uints(event.kind),
        CL.EVENT_REFERENCE_COUNT: uints(event.references),
        CL.EVENT_COMMAND_EXECUTION_STATUS: uints(event.status),
    }


@query
def clGetEventProfilingInfo(event: Event) -> Answers:
    is_profiled = event.queue and event.queue.flags & CL.QUEUE_PROFILING_ENABLE
    require(is_profiled and event.status == CL.COMPLETE, CL.PROFILING_INFO_NOT_AVAILABLE)
    return {
        CL.PROFILING_COMMAND_QUEUED: words(event.queued_time),
        CL.PROFILING_COMMAND_SUBMIT: words(event.queued_time),
        CL.PROFILING_COMMAND_START: words(event.start_time),
        CL.PROFILING_COMMAND_END: words(event.end_time),
        CL.PROFILING_COMMAND_COMPLETE: words(event.end_time),
    }


@entry
def clSetEventCallback(event: Event, status: Int, callback: Word, data: Word) -> None:
    require(callback and status in (CL.SUBMITTED, CL.RUNNING, CL.COMPLETE))
    event.has_callback = True

    def notify() -> None:
        call_back(callback, event.handle, event.status if event.error else status, data)

    if event.status <= status:
        notify()
    else:
        event.when_done(notify)


@creator
def clCreateUserEvent(context: Context) -> Event:
    event = Event()
    event.context = context
    return event


@entry
def clSetUserEventStatus(event: Event, status: Int) -> None:
    require(event.queue is None, CL.INVALID_EVENT)
    require(status <= CL.COMPLETE)
    with handles.lock:
        require(not event.is_set, CL.INVALID_OPERATION)
        event.is_set = True
    event.end(Error(status) if status else None)
