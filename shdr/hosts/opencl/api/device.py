"""The platform and its one device."""

from __future__ import annotations

import functools
import os
import re
import time
from contextlib import suppress
from pathlib import Path

from shdr import __version__
from shdr.engines.numba.threads import usable_cores
from shdr.front.opencl.predefined import MACROS
from shdr.hosts.opencl.calls import Answers, Uint, Word, entry, query
from shdr.hosts.opencl.cdata import text, uints, words, write
from shdr.hosts.opencl.constants import CL
from shdr.hosts.opencl.errors import require
from shdr.hosts.opencl.objects import Object, handles
from shdr.runtime.device.executable import DEFAULT_SUBGROUP_SIZE
from shdr.runtime.device.storage import ALIGNMENT
from shdr.support import limits

QUEUE_PROPERTIES = CL.QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | CL.QUEUE_PROFILING_ENABLE
MEMORY_BYTES = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
BUFFER_BYTES = MEMORY_BYTES // 2
LOCAL_BYTES = 2 << 20
IMAGE_SIDE, VOLUME_SIDE, IMAGE_LAYERS, IMAGE_BUFFER_TEXELS = 1 << 15, 1 << 11, 1 << 11, 1 << 27

_NAME_SIZE = 64  # in a `cl_name_version`
_SCALARS = "CHAR", "SHORT", "INT", "LONG", "FLOAT", "DOUBLE", "HALF"


class Platform(Object):
    invalid = CL.INVALID_PLATFORM


class Device(Object):
    """The one device has two handles. It is a CPU, but the many hosts that ask for nothing but a GPU are given one.

    One handle of both types would not do: hosts compare the type with `==`, or mix what they generate for each.
    """

    invalid = CL.INVALID_DEVICE

    def __init__(self, type: int, local_bytes: int) -> None:
        self.type, self.local_bytes = type, local_bytes  # hosts size their kernels by the second


PLATFORM, CPU, GPU = Platform(), Device(CL.DEVICE_TYPE_CPU, LOCAL_BYTES), Device(CL.DEVICE_TYPE_GPU, 64 << 10)


def publish(platform: int) -> None:
    """The platform's handle lies in the library."""
    PLATFORM.handle, handles.held[platform] = platform, PLATFORM
    CPU.published()
    GPU.published()


def device_of(types: int) -> Device:
    own = CL.DEVICE_TYPE_DEFAULT | CPU.type | GPU.type
    known = own | CL.DEVICE_TYPE_ACCELERATOR | CL.DEVICE_TYPE_CUSTOM
    require(types and (not types & ~known or types & CL.DEVICE_TYPE_ALL == CL.DEVICE_TYPE_ALL), CL.INVALID_DEVICE_TYPE)
    require(types & own, CL.DEVICE_NOT_FOUND)
    return GPU if types & own == GPU.type else CPU


def _version(major: int, minor: int = 0) -> bytes:
    return uints(major << 22 | minor << 12)


def _versioned(name: str, major: int, minor: int = 0) -> bytes:
    return _version(major, minor) + name.encode().ljust(_NAME_SIZE, b"\0")


@query
def clGetPlatformInfo(platform: Platform) -> Answers:
    """The library itself gives the answers that are text."""
    return {
        CL.PLATFORM_HOST_TIMER_RESOLUTION: words(1),
        CL.PLATFORM_NUMERIC_VERSION: _version(3),
        CL.PLATFORM_EXTENSIONS_WITH_VERSION: _versioned("cl_khr_icd", 1),
    }


@entry
def clGetDeviceIDs(platform: Word, types: Word, capacity: Uint, devices: Word, count: Word) -> None:
    Platform.of(platform or PLATFORM.handle)
    require(capacity if devices else count)
    write(count, uints(0))
    write(devices, words(device_of(types).handle))
    write(count, uints(1))


@query
def clGetDeviceInfo(device: Device) -> Answers:
    return _description(device)


@functools.cache
def _description(device: Device) -> Answers:
    # Those that have functions or queries of their own on the host's side are left out, but for sub-groups.
    with_host_side = ("cl_ext_float_atomics", "cl_khr_integer_dot_product", "cl_intel_required_subgroup_size")
    extensions = [name for name in MACROS if name.startswith("cl_") and name not in with_host_side]
    features = [name for name in MACROS if name.startswith("__opencl_c_")]
    floats = CL.FP_DENORM | CL.FP_INF_NAN | CL.FP_ROUND_TO_NEAREST | CL.FP_FMA
    every_order_and_scope = (1 << 7) - 1
    texts = {
        "NAME": "shdr",
        "VENDOR": "shdr",
        "PROFILE": "FULL_PROFILE",
        "VERSION": f"OpenCL 3.0 shdr {__version__}",
        "OPENCL_C_VERSION": "OpenCL C 1.2 shdr",  # as 3.0 asks of a device that lacks some of 2.0
        "EXTENSIONS": " ".join(extensions),
        "BUILT_IN_KERNELS": "",
        "IL_VERSION": "",
        "LATEST_CONFORMANCE_VERSION_PASSED": "v0000-01-01-00",  # none
    }
    small = {
        # shdr's lanes are work-items, so a kernel gains nothing by vectors of its own.
        **{f"{kind}_VECTOR_WIDTH_{type}": 1 for kind in ("PREFERRED", "NATIVE") for type in _SCALARS},
        **dict.fromkeys(
            ("AVAILABLE", "COMPILER_AVAILABLE", "LINKER_AVAILABLE", "ENDIAN_LITTLE", "IMAGE_SUPPORT"), True
        ),
        **dict.fromkeys(("HOST_UNIFIED_MEMORY", "PREFERRED_INTEROP_USER_SYNC", "GENERIC_ADDRESS_SPACE_SUPPORT"), True),
        **dict.fromkeys(("NON_UNIFORM_WORK_GROUP_SUPPORT", "WORK_GROUP_COLLECTIVE_FUNCTIONS_SUPPORT"), True),
        **dict.fromkeys(("ERROR_CORRECTION_SUPPORT", "SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS", "PIPE_SUPPORT"), False),
        **dict.fromkeys(("MAX_READ_IMAGE_ARGS", "MAX_WRITE_IMAGE_ARGS", "MAX_READ_WRITE_IMAGE_ARGS"), 128),
        **dict.fromkeys(("MAX_SAMPLERS", "MAX_CONSTANT_ARGS"), 128),
        **dict.fromkeys(("MAX_PIPE_ARGS", "PIPE_MAX_ACTIVE_RESERVATIONS", "PIPE_MAX_PACKET_SIZE"), 0),
        **dict.fromkeys(("QUEUE_ON_DEVICE_PREFERRED_SIZE", "QUEUE_ON_DEVICE_MAX_SIZE", "MAX_ON_DEVICE_QUEUES"), 0),
        **dict.fromkeys(("MAX_ON_DEVICE_EVENTS", "PARTITION_MAX_SUB_DEVICES", "VENDOR_ID"), 0),
        **dict.fromkeys(("IMAGE_PITCH_ALIGNMENT", "IMAGE_BASE_ADDRESS_ALIGNMENT"), 0),  # no 2D images of buffers
        **{f"PREFERRED_{space}_ATOMIC_ALIGNMENT": 0 for space in ("PLATFORM", "GLOBAL", "LOCAL")},
        "MAX_COMPUTE_UNITS": usable_cores(),
        "MAX_WORK_ITEM_DIMENSIONS": 3,
        "MAX_CLOCK_FREQUENCY": _about_the_cpu("cpu MHz"),
        "ADDRESS_BITS": 64,
        "MEM_BASE_ADDR_ALIGN": 8 * ALIGNMENT,
        "MIN_DATA_TYPE_ALIGN_SIZE": ALIGNMENT,
        "GLOBAL_MEM_CACHE_TYPE": CL.READ_WRITE_CACHE,
        "GLOBAL_MEM_CACHELINE_SIZE": 64,
        "LOCAL_MEM_TYPE": CL.GLOBAL,
        "REFERENCE_COUNT": 1,
        "MAX_NUM_SUB_GROUPS": limits.WORKGROUP_INVOCATIONS // DEFAULT_SUBGROUP_SIZE,
    }
    large = {
        **dict.fromkeys(("IMAGE2D_MAX_WIDTH", "IMAGE2D_MAX_HEIGHT"), IMAGE_SIDE),
        **dict.fromkeys(("IMAGE3D_MAX_WIDTH", "IMAGE3D_MAX_HEIGHT", "IMAGE3D_MAX_DEPTH"), VOLUME_SIDE),
        **dict.fromkeys(("MAX_MEM_ALLOC_SIZE", "MAX_CONSTANT_BUFFER_SIZE"), BUFFER_BYTES),
        **dict.fromkeys(("MAX_GLOBAL_VARIABLE_SIZE", "GLOBAL_VARIABLE_PREFERRED_TOTAL_SIZE"), LOCAL_BYTES),
        **dict.fromkeys(("ATOMIC_MEMORY_CAPABILITIES", "ATOMIC_FENCE_CAPABILITIES"), every_order_and_scope),
        **dict.fromkeys(("SVM_CAPABILITIES", "DEVICE_ENQUEUE_CAPABILITIES", "QUEUE_ON_DEVICE_PROPERTIES"), 0),
        **dict.fromkeys(("PARENT_DEVICE", "PARTITION_PROPERTIES", "PARTITION_AFFINITY_DOMAIN", "PARTITION_TYPE"), 0),
        "TYPE": device.type,
        "PLATFORM": PLATFORM.handle,
        "MAX_WORK_GROUP_SIZE": limits.WORKGROUP_INVOCATIONS,
        "PREFERRED_WORK_GROUP_SIZE_MULTIPLE": DEFAULT_SUBGROUP_SIZE,
        "MAX_PARAMETER_SIZE": 4096,
        "IMAGE_MAX_BUFFER_SIZE": IMAGE_BUFFER_TEXELS,
        "IMAGE_MAX_ARRAY_SIZE": IMAGE_LAYERS,
        "HALF_FP_CONFIG": floats,
        "SINGLE_FP_CONFIG": floats | CL.FP_CORRECTLY_ROUNDED_DIVIDE_SQRT,
        "DOUBLE_FP_CONFIG": floats,
        "GLOBAL_MEM_CACHE_SIZE": _about_the_cpu("cache size") << 10,
        "GLOBAL_MEM_SIZE": MEMORY_BYTES,
        "LOCAL_MEM_SIZE": device.local_bytes,
        "PRINTF_BUFFER_SIZE": 1 << 20,
        "PROFILING_TIMER_RESOLUTION": 1,
        "EXECUTION_CAPABILITIES": CL.EXEC_KERNEL,
        "QUEUE_PROPERTIES": QUEUE_PROPERTIES,
    }
    answers = {
        **{name: text(value) for name, value in texts.items()},
        **{name: uints(value) for name, value in small.items()},
        **{name: words(value) for name, value in large.items()},
        "MAX_WORK_ITEM_SIZES": words(*[limits.WORKGROUP_INVOCATIONS] * 3),
        "NUMERIC_VERSION": _version(3),
        "EXTENSIONS_WITH_VERSION": b"".join(_versioned(name, 1) for name in extensions),
        "OPENCL_C_FEATURES": b"".join(_versioned(name, 3) for name in features),
        "OPENCL_C_ALL_VERSIONS": b"".join(_versioned("OpenCL C", *each) for each in ((1, 0), (1, 1), (1, 2), (3, 0))),
        "ILS_WITH_VERSION": b"",
        "BUILT_IN_KERNELS_WITH_VERSION": b"",
    }
    named = {getattr(CL, f"DEVICE_{name}"): content for name, content in answers.items()}
    return named | {CL.DRIVER_VERSION: text(__version__)}


def _about_the_cpu(label: str) -> int:
    """Zero where Linux does not say."""
    with suppress(OSError):
        if found := re.search(rf"^{label}\s*: (\d+)", Path("/proc/cpuinfo").read_text(), re.MULTILINE):
            return int(found[1])
    return 0


@entry
def clRetainDevice(device: Device) -> None:
    """It is not a sub-device, and so is not counted."""


@entry
def clReleaseDevice(device: Device) -> None:
    """As `clRetainDevice`."""


@entry
def clCreateSubDevices(device: Device) -> int:
    return CL.INVALID_VALUE  # no way of partitioning is offered


@entry
def clUnloadCompiler() -> None:
    """A hint."""


@entry
def clUnloadPlatformCompiler(platform: Platform) -> None:
    """A hint."""


@entry
def clGetHostTimer(device: Device, host_time: Word) -> None:
    require(host_time)
    write(host_time, words(time.perf_counter_ns()))


@entry
def clGetDeviceAndHostTimer(device: Device, device_time: Word, host_time: Word) -> None:
    require(device_time and host_time)
    write(device_time, now := words(time.perf_counter_ns()))
    write(host_time, now)
