"""Contexts and command queues."""

from __future__ import annotations

from shdr.hosts.opencl.api.device import QUEUE_PROPERTIES, Device, Platform, device_of
from shdr.hosts.opencl.calls import Answers, Uint, Word, counted, creator, entry, query
from shdr.hosts.opencl.cdata import answer, as_properties, properties_at, uints, words
from shdr.hosts.opencl.constants import CL
from shdr.hosts.opencl.errors import require
from shdr.hosts.opencl.objects import Object, listed
from shdr.runtime.device import queue as device_queue


class Context(Object):
    invalid = CL.INVALID_CONTEXT

    def __init__(self, device: Device, properties: int, callback: int, data: int) -> None:
        require(callback or not data)
        given = properties_at(properties, CL.INVALID_PROPERTY)
        require(given.keys() <= {CL.CONTEXT_PLATFORM, CL.CONTEXT_INTEROP_USER_SYNC}, CL.INVALID_PROPERTY)
        if CL.CONTEXT_PLATFORM in given:
            Platform.of(given[CL.CONTEXT_PLATFORM])
        self.device, self.properties = device, given if properties else None


class Queue(Object, device_queue.Queue):
    """Running in order is one way of running out of order, so both kinds of queue do."""

    invalid = CL.INVALID_COMMAND_QUEUE

    def __init__(self, context: Context, flags: int, properties: dict[int, int] | None = None) -> None:
        require(not flags & ~(QUEUE_PROPERTIES | CL.QUEUE_ON_DEVICE | CL.QUEUE_ON_DEVICE_DEFAULT))
        require(not flags & ~QUEUE_PROPERTIES, CL.INVALID_QUEUE_PROPERTIES)
        super().__init__()
        self.context, self.flags, self.properties = context, flags, properties


counted(Context, "Context")
counted(Queue, "CommandQueue")


@creator
def clCreateContext(properties: Word, count: Uint, devices: Word, callback: Word, data: Word) -> Context:
    require(given := listed(Device, count, devices))
    return Context(given[0], properties, callback, data)


@creator
def clCreateContextFromType(properties: Word, types: Word, callback: Word, data: Word) -> Context:
    return Context(device_of(types), properties, callback, data)


@query
def clGetContextInfo(context: Context) -> Answers:
    return {
        CL.CONTEXT_REFERENCE_COUNT: uints(context.references),
        CL.CONTEXT_DEVICES: words(context.device.handle),
        CL.CONTEXT_PROPERTIES: as_properties(context.properties),
        CL.CONTEXT_NUM_DEVICES: uints(1),
    }


@entry
def clSetContextDestructorCallback(context: Context, callback: Word, data: Word) -> None:
    context.add_destructor(callback, data)


@creator
def clCreateCommandQueue(context: Context, device: Device, flags: Word) -> Queue:
    return Queue(context, flags)


@creator
def clCreateCommandQueueWithProperties(context: Context, device: Device, properties: Word) -> Queue:
    given = properties_at(properties)
    require(given.keys() <= {CL.QUEUE_PROPERTIES, CL.QUEUE_SIZE})
    queue = Queue(context, given.get(CL.QUEUE_PROPERTIES, 0), given if properties else None)
    require(CL.QUEUE_SIZE not in given)  # only a queue on the device has one
    return queue


@entry
def clGetCommandQueueInfo(queue: Queue, name: Uint, capacity: Word, out: Word, size_out: Word) -> None:
    require(name != CL.QUEUE_SIZE, CL.INVALID_COMMAND_QUEUE)  # only a queue on the device has one
    answers = {
        CL.QUEUE_CONTEXT: words(queue.context.handle),
        CL.QUEUE_DEVICE: words(queue.context.device.handle),
        CL.QUEUE_REFERENCE_COUNT: uints(queue.references),
        CL.QUEUE_PROPERTIES: words(queue.flags),
        CL.QUEUE_PROPERTIES_ARRAY: as_properties(queue.properties),
        CL.QUEUE_DEVICE_DEFAULT: words(0),
    }
    answer(answers.get(name), capacity, out, size_out)


@entry
def clFlush(queue: Queue) -> None:
    """Whatever can run has run already."""


@entry
def clFinish(queue: Queue) -> None:
    queue.finish()
