"""Fills in the entries of `icd.c`, in the order of the ICD loader's dispatch table."""

from __future__ import annotations

import ctypes
import signal
import threading

from shdr.hosts.opencl.api import buffers, contexts, device, events, images, kernels, programs, transfers  # noqa: F401
from shdr.hosts.opencl.calls import ENTRIES, Entry, Word, entry
from shdr.hosts.opencl.cdata import text_at, uints, write
from shdr.hosts.opencl.constants import CL
from shdr.hosts.opencl.objects import handles

_ENTRY_COUNT = 160

# A name has "cl" before it. After a colon is the number of arguments of a function that shdr lacks and that returns a
# pointer, so its error code goes through the last. A dash is a function of Direct3D's.
_ORDER = """
    GetPlatformIDs GetPlatformInfo GetDeviceIDs GetDeviceInfo CreateContext CreateContextFromType RetainContext
    ReleaseContext GetContextInfo CreateCommandQueue RetainCommandQueue ReleaseCommandQueue GetCommandQueueInfo
    SetCommandQueueProperty CreateBuffer CreateImage2D CreateImage3D RetainMemObject ReleaseMemObject
    GetSupportedImageFormats GetMemObjectInfo GetImageInfo CreateSampler RetainSampler ReleaseSampler GetSamplerInfo
    CreateProgramWithSource CreateProgramWithBinary RetainProgram ReleaseProgram BuildProgram UnloadCompiler
    GetProgramInfo GetProgramBuildInfo CreateKernel CreateKernelsInProgram RetainKernel ReleaseKernel SetKernelArg
    GetKernelInfo GetKernelWorkGroupInfo WaitForEvents GetEventInfo RetainEvent ReleaseEvent GetEventProfilingInfo Flush
    Finish EnqueueReadBuffer EnqueueWriteBuffer EnqueueCopyBuffer EnqueueReadImage EnqueueWriteImage EnqueueCopyImage
    EnqueueCopyImageToBuffer EnqueueCopyBufferToImage EnqueueMapBuffer EnqueueMapImage EnqueueUnmapMemObject
    EnqueueNDRangeKernel EnqueueTask EnqueueNativeKernel EnqueueMarker EnqueueWaitForEvents EnqueueBarrier
    GetExtensionFunctionAddress CreateFromGLBuffer:4 CreateFromGLTexture2D:6 CreateFromGLTexture3D:6
    CreateFromGLRenderbuffer:4 GetGLObjectInfo GetGLTextureInfo EnqueueAcquireGLObjects EnqueueReleaseGLObjects
    GetGLContextInfoKHR - - - - - - SetEventCallback CreateSubBuffer SetMemObjectDestructorCallback CreateUserEvent
    SetUserEventStatus EnqueueReadBufferRect EnqueueWriteBufferRect EnqueueCopyBufferRect CreateSubDevicesEXT
    RetainDeviceEXT ReleaseDeviceEXT CreateEventFromGLsyncKHR:3 CreateSubDevices RetainDevice ReleaseDevice CreateImage
    CreateProgramWithBuiltInKernels CompileProgram LinkProgram UnloadPlatformCompiler GetKernelArgInfo EnqueueFillBuffer
    EnqueueFillImage EnqueueMigrateMemObjects EnqueueMarkerWithWaitList EnqueueBarrierWithWaitList
    GetExtensionFunctionAddressForPlatform CreateFromGLTexture:6 - - - - - - - - - - CreateFromEGLImageKHR:6
    EnqueueAcquireEGLObjectsKHR EnqueueReleaseEGLObjectsKHR CreateEventFromEGLSyncKHR:4 CreateCommandQueueWithProperties
    CreatePipe:6 GetPipeInfo SVMAlloc SVMFree EnqueueSVMFree EnqueueSVMMemcpy EnqueueSVMMemFill EnqueueSVMMap
    EnqueueSVMUnmap CreateSamplerWithProperties SetKernelArgSVMPointer SetKernelExecInfo GetKernelSubGroupInfoKHR
    CloneKernel CreateProgramWithIL:4 EnqueueSVMMigrateMem GetDeviceAndHostTimer GetHostTimer GetKernelSubGroupInfo
    SetDefaultDeviceCommandQueue SetProgramReleaseCallback SetProgramSpecializationConstant CreateBufferWithProperties
    CreateImageWithProperties SetContextDestructorCallback
"""
NAMES = [f"cl{name}" for name in _ORDER.split()]

# What a host calls as it cleans up succeeds after Python has ended. Those that give a bare pointer give null.
_ZERO_WITHOUT_PYTHON = ("clRelease", "clFinish", "clFlush", "clWait", "clEnqueueUnmap", "clSVM", "clGetExtension")
_EXTENSION_FUNCTIONS = {"clIcdGetPlatformIDsKHR": "clGetPlatformIDs", "clGetKernelSubGroupInfoKHR": None}

_lock = threading.Lock()


class _Slot(ctypes.Structure):
    _fields_ = (("function", ctypes.py_object), ("fallback", ctypes.c_ssize_t), ("types", ctypes.c_char * 16))


def install(slots: int, table: int, platform: int, owns_python: int) -> None:
    """The first three are addresses in the library."""
    with _lock:
        if handles.table == table:  # another thread came first
            return
        if handles.table:
            raise RuntimeError("another copy of the library is in use in this process")
        names = NAMES + ["cl-"] * (_ENTRY_COUNT - len(NAMES))
        for slot, name in zip((_Slot * _ENTRY_COUNT).from_address(slots), names, strict=True):
            function, types = ENTRIES.get(name) or ENTRIES.setdefault(name, _unsupported(name))
            slot.function, slot.types = function, types.encode()
            slot.fallback = 0 if name.startswith(_ZERO_WITHOUT_PYTHON) else CL.OUT_OF_RESOURCES
        handles.table = table
        device.publish(platform)
    if owns_python:
        _leave_ctrl_c_to_the_host()


def _leave_ctrl_c_to_the_host() -> None:
    """Importing `signal` took it over, if the host had no handler."""
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)


def _unsupported(name: str) -> Entry:
    """An optional feature that the device does not offer."""
    _, _, count = name.partition(":")
    result = 0 if count or name.startswith(_ZERO_WITHOUT_PYTHON) else CL.INVALID_OPERATION

    def refuse(*args: int) -> int:
        if count:
            write(args[-1], uints(CL.INVALID_OPERATION))
        return result

    return Entry(refuse, "w" * (int(count) - 1) + "e" if count else "")


@entry
def clGetExtensionFunctionAddressForPlatform(platform: Word, name: Word) -> int:
    if not device.Platform.is_handle(platform) or (wanted := text_at(name)) not in _EXTENSION_FUNCTIONS:
        return 0
    index = NAMES.index(_EXTENSION_FUNCTIONS[wanted] or wanted)
    return (ctypes.c_size_t * _ENTRY_COUNT).from_address(handles.table)[index]
