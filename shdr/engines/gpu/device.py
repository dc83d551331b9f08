"""The OpenGL context. It belongs to one thread of its own, so that any thread may launch and Ctrl-C still arrives."""

from __future__ import annotations

import ctypes
import functools
import os
import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from ctypes import c_int, c_void_p
from typing import Any, TypeVar

from shdr.engines.stopping import POLL_SECONDS, Stop
from shdr.engines.workers import Worker
from shdr.support.errors import ShdrError

T = TypeVar("T")

_ERRORS = {0x500: "an unsupported format", 0x501: "a size beyond its limits", 0x505: "a lack of memory"}


def _private_context(moderngl: Any) -> Any:
    """moderngl makes each new context the one that `get_context` returns, and has no public way to undo that."""
    default = moderngl._store.default_context
    try:
        return moderngl.create_context(430, standalone=True, backend="egl")
    finally:
        moderngl._store.default_context = default


class Device:
    """A moderngl context, and OpenGL's own functions for the kinds of texture and uniform that moderngl lacks."""

    def __init__(self) -> None:
        try:
            import moderngl
        except ImportError:
            raise ShdrError("engine='gpu' needs moderngl: pip install 'shdr[gpu]'") from None
        try:
            self.context = _private_context(moderngl)
        except Exception as error:  # moderngl raises nothing more specific
            advice = "install your GPU's driver or Mesa, or use the default engine"
            raise ShdrError(f"engine='gpu' found no OpenGL 4.3 driver with EGL ({error}): {advice}") from None
        self.name: str = self.context.info["GL_RENDERER"]
        self._functions: dict[str, Any] = {}
        self.most_groups = tuple(self.integer(0x91BE, axis) for axis in range(3))  # MAX_COMPUTE_WORK_GROUP_COUNT
        self.largest_buffer = self.integer(0x90DE) & 0xFFFFFFFF  # MAX_SHADER_STORAGE_BLOCK_SIZE
        for alignment in (0xCF5, 0xD05):  # UNPACK_ALIGNMENT, PACK_ALIGNMENT
            self.call("PixelStorei", alignment, 1)
        self.call("Enable", 0x884F)  # TEXTURE_CUBE_MAP_SEAMLESS
        self.call("Enable", 0x8DB9)  # FRAMEBUFFER_SRGB
        self.call("Disable", 0xBD0)  # DITHER

    def call(self, name: str, *arguments: Any) -> int:
        """Calls `glNAME`. An argument is a 32-bit integer, bytes or a ctypes value."""
        if name not in self._functions:
            address = self.context.mglo._context.load_opengl_function("gl" + name)
            self._functions[name] = ctypes.cast(c_void_p(address), ctypes.CFUNCTYPE(c_int))
            self._functions[name].argtypes = None
        return int(self._functions[name](*arguments))

    def integer(self, what: int, index: int | None = None) -> int:
        value = c_int()
        if index is None:
            self.call("GetIntegerv", what, ctypes.byref(value))
        else:
            self.call("GetIntegeri_v", what, index, ctypes.byref(value))
        return value.value

    def create(self, kind: str) -> int:
        """A new object, of a kind such as Texture or Framebuffer."""
        name = c_int()
        self.call(f"Gen{kind}s", 1, ctypes.byref(name))
        return name.value

    def delete(self, kind: str, name: int) -> None:
        self.call(f"Delete{kind}s", 1, ctypes.byref(c_int(name)))

    def check(self, doing: str) -> None:
        """OpenGL skips a call that it refuses, which would leave a wrong result."""
        if code := self.call("GetError"):
            raise ShdrError(f"{self.name} refused to {doing}, for {_ERRORS.get(code, f'OpenGL error {code:#x}')}")


_lock = threading.Lock()
_worker: tuple[int, Worker] | None = None  # with the process that it runs in
_device = functools.cache(Device)


def submit(task: Callable[[Device], T]) -> Future[T]:
    global _worker
    with _lock:
        process, worker = _worker = _worker or (os.getpid(), Worker("gpu"))
    if process != os.getpid():
        raise ShdrError("a GPU driver does not survive fork: start the process with multiprocessing's 'spawn' method")
    future: Future[T] = Future()

    def run() -> None:
        try:
            future.set_result(task(_device()))
        except BaseException as error:
            future.set_exception(error)

    worker.put(run)
    return future


def wait_for(future: Future[Any], stop: Stop) -> None:
    """Returns early if told to stop, and leaves the device to finish on its own."""
    while not stop.requested:
        if wait([future], POLL_SECONDS).done:
            future.result()
            return


def device_name() -> str:
    return submit(lambda device: device.name).result()
