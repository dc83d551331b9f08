"""Mistaken calls, as a C program might make them."""

import re
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from shdr.hosts.opencl.constants import CL

HUGE = (1 << 64) - 4
SOURCE = "kernel __attribute__((reqd_work_group_size(2, 1, 1))) void k(global int *x, int n, local int *l) { *x = n; }"
ONE = [1, 1, 1]

# In the arguments, a string is an attribute of `world`. A wait list and an event are left off.
MISTAKES = [
    ("INVALID_DEVICE_TYPE", "clGetDeviceIDs", 0, 1 << 20, 0, 0, "host"),
    ("DEVICE_NOT_FOUND", "clCreateContextFromType", 0, CL.DEVICE_TYPE_ACCELERATOR, 0, 0, ...),
    ("INVALID_PROPERTY", "clCreateContextFromType", [7, 7, 0], CL.DEVICE_TYPE_CPU, 0, 0, ...),
    ("INVALID_DEVICE", "clCreateContext", 0, 1, [12345], 0, 0, ...),
    ("INVALID_VALUE", "clGetDeviceInfo", "device", CL.DEVICE_NAME, 2, "host", 0),
    ("INVALID_VALUE", "clGetDeviceInfo", "device", 1, 64, "host", 0),
    ("INVALID_QUEUE_PROPERTIES", "clCreateCommandQueue", "context", "device", CL.QUEUE_ON_DEVICE, ...),
    ("INVALID_COMMAND_QUEUE", "clGetCommandQueueInfo", "queue", CL.QUEUE_SIZE, 64, "host", 0),
    ("INVALID_CONTEXT", "clCreateBuffer", "queue", 0, 4, 0, ...),
    ("INVALID_BUFFER_SIZE", "clCreateBuffer", "context", 0, 0, 0, ...),
    ("INVALID_BUFFER_SIZE", "clCreateBuffer", "context", 0, HUGE, 0, ...),
    ("INVALID_HOST_PTR", "clCreateBuffer", "context", CL.MEM_COPY_HOST_PTR, 4, 0, ...),
    ("INVALID_VALUE", "clCreateBuffer", "context", CL.MEM_READ_ONLY | CL.MEM_WRITE_ONLY, 4, 0, ...),
    ("MISALIGNED_SUB_BUFFER_OFFSET", "clCreateSubBuffer", "buffer", 0, CL.BUFFER_CREATE_TYPE_REGION, [4, 4], ...),
    ("INVALID_VALUE", "clCreateSubBuffer", "buffer", 0, CL.BUFFER_CREATE_TYPE_REGION, [128, HUGE], ...),
    ("INVALID_VALUE", "clCreateSubBuffer", "hidden", CL.MEM_READ_WRITE, CL.BUFFER_CREATE_TYPE_REGION, [0, 4], ...),
    ("INVALID_MEM_OBJECT", "clReleaseMemObject", "released"),
    ("INVALID_MEM_OBJECT", "clEnqueueReadBuffer", "queue", "released", 1, 0, 4, "host"),
    ("INVALID_MEM_OBJECT", "clEnqueueReadBuffer", "queue", "image", 1, 0, 4, "host"),
    ("INVALID_COMMAND_QUEUE", "clEnqueueReadBuffer", 8, "buffer", 1, 0, 4, "host"),
    ("INVALID_CONTEXT", "clEnqueueReadBuffer", "queue", "foreign", 1, 0, 4, "host"),
    ("INVALID_VALUE", "clEnqueueReadBuffer", "queue", "buffer", 1, HUGE, 8, "host"),
    ("INVALID_VALUE", "clEnqueueWriteBuffer", "queue", "buffer", 1, 0, 4, 0),
    ("INVALID_OPERATION", "clEnqueueWriteBuffer", "queue", "hidden", 1, 0, 4, "host"),
    ("MEM_COPY_OVERLAP", "clEnqueueCopyBuffer", "queue", "buffer", "buffer", 0, 4, 8),
    ("INVALID_VALUE", "clEnqueueFillBuffer", "queue", "buffer", "host", 3, 0, 6),
    ("INVALID_VALUE", "clEnqueueFillBuffer", "queue", "buffer", "host", 0, 0, 6),
    ("INVALID_VALUE", "clEnqueueReadBufferRect", "queue", "buffer", 1, ONE, ONE, [4, 4, 1], HUGE, 0, 0, 0, "host"),
    ("INVALID_VALUE", "clEnqueueReadBufferRect", "queue", "buffer", 1, ONE, ONE, [4, 2, 1], 0, 0, HUGE, 0, "host"),
    ("INVALID_VALUE", "clEnqueueUnmapMemObject", "queue", "buffer", "host"),
    ("INVALID_VALUE", "clEnqueueReadImage", "queue", "image", 1, [1, 1, 0], [4, 1, 1], 0, 0, "host"),
    ("INVALID_IMAGE_SIZE", "clCreateImage2D", "context", 0, [CL.FLOAT << 32 | CL.RGBA], HUGE, 1, 0, 0, ...),
    ("IMAGE_FORMAT_NOT_SUPPORTED", "clCreateImage2D", "context", 0, [CL.FLOAT << 32 | CL.ABGR], 1, 1, 0, 0, ...),
    ("INVALID_IMAGE_FORMAT_DESCRIPTOR", "clCreateImage2D", "context", 0, [5], 1, 1, 0, 0, ...),
    ("INVALID_IMAGE_DESCRIPTOR", "clCreateImage", "context", 0, [CL.FLOAT << 32 | CL.R], [0] * 9, 0, ...),
    ("INVALID_VALUE", "clCreateSampler", "context", 0, 1, 1, ...),
    ("INVALID_VALUE", "clCreateProgramWithSource", "context", 1, [0], 0, ...),
    ("INVALID_BINARY", "clCreateProgramWithBinary", "context", 1, "devices", [8], "hosts", 0, ...),
    ("INVALID_OPERATION", "clCreateProgramWithIL", "context", "host", 4, ...),
    ("INVALID_OPERATION", "clBuildProgram", "program", 0, 0, 0, 0, 0),
    ("INVALID_KERNEL_NAME", "clCreateKernel", "program", b"other", ...),
    ("INVALID_ARG_INDEX", "clSetKernelArg", "kernel", 3, 4, "host"),
    ("INVALID_ARG_SIZE", "clSetKernelArg", "kernel", 1, 8, "host"),
    ("INVALID_ARG_VALUE", "clSetKernelArg", "kernel", 2, 4, "host"),
    ("INVALID_MEM_OBJECT", "clSetKernelArg", "kernel", 0, 8, [12345]),
    ("INVALID_KERNEL_ARGS", "clEnqueueNDRangeKernel", "queue", "kernel", 1, 0, [2], 0),
    ("INVALID_WORK_DIMENSION", "clEnqueueNDRangeKernel", "queue", "kernel", 4, 0, [2], 0),
    ("INVALID_WORK_GROUP_SIZE", "clEnqueueNDRangeKernel", "queue", "kernel", 1, 0, [4], [4]),
    ("INVALID_WORK_GROUP_SIZE", "clEnqueueNDRangeKernel", "queue", "kernel", 1, 0, [4], [0]),
    ("INVALID_GLOBAL_WORK_SIZE", "clEnqueueNDRangeKernel", "queue", "kernel", 1, 0, [HUGE], 0),
    ("INVALID_GLOBAL_OFFSET", "clEnqueueNDRangeKernel", "queue", "kernel", 1, [HUGE], [2], 0),
    ("INVALID_EVENT", "clWaitForEvents", 1, [0]),
    ("INVALID_VALUE", "clWaitForEvents", 0, 0),
    ("INVALID_OPERATION", "clEnqueueSVMMemcpy", "queue", 1, "host", "host", 4),
]


@pytest.fixture
def world(cl, context, queue):
    host, flags, device = np.zeros(64, np.uint8), cl.mem_flags, context.devices[0]
    program = cl.Program(context, SOURCE).build()
    released = cl.Buffer(context, 0, 4).int_ptr
    return SimpleNamespace(
        **{"context": context, "queue": queue, "device": device, "program": program, "kernel": program.k},
        **{"host": host, "hosts": [host.ctypes.data], "devices": [device.int_ptr], "released": released},
        buffer=cl.Buffer(context, 0, 256),
        hidden=cl.Buffer(context, flags.READ_ONLY | flags.HOST_NO_ACCESS, 4),
        foreign=cl.Buffer(cl.Context([device]), 0, 4),
        image=cl.create_image(context, 0, cl.ImageFormat(cl.channel_order.R, cl.channel_type.FLOAT), (4, 4)),
    )


@pytest.mark.parametrize("mistake", MISTAKES, ids=[f"{name}-{code}" for code, name, *_ in MISTAKES])
def test_a_mistake_gets_its_code(cl, raw, world, mistake, capfd):
    code, name, *args = mistake
    args = [getattr(world, arg) if isinstance(arg, str) else arg for arg in args]
    expected = -64 if code == "INVALID_PROPERTY" else getattr(cl.status_code, code)  # PyOpenCL lacks that one
    assert raw(name, *args, *[0, 0, 0] * name.startswith("clEnqueue")) == expected
    assert not capfd.readouterr().err


def test_a_bad_wait_list_is_an_error(raw, world):
    for count, events in (1, 0), (0, [1]), (1, [world.buffer.int_ptr]):
        assert raw("clEnqueueMarkerWithWaitList", world.queue, count, events, 0) == CL.INVALID_EVENT_WAIT_LIST


def test_an_error_in_shdr_itself_is_printed_and_becomes_a_code(raw, world, monkeypatch, capfd):
    monkeypatch.setattr("shdr.hosts.opencl.api.buffers.allocated", None)
    assert raw("clCreateBuffer", world.context, 0, 4, 0, ...) == CL.OUT_OF_RESOURCES
    assert raw.result == 0 and "TypeError" in capfd.readouterr().err


def test_every_function_of_the_platform_has_a_place_in_the_table(raw):
    from shdr.hosts.opencl.table import ENTRIES, NAMES

    assert len(ENTRIES) > 100 and ENTRIES.keys() <= set(NAMES)


def test_every_constant_that_is_used_is_defined():
    package = Path(__file__).parents[2] / "shdr/hosts/opencl"
    used = {name for file in package.rglob("*.py") for name in re.findall(r"\bCL\.(\w+)", file.read_text())}
    assert len(used) > 100 and used <= vars(CL).keys()
