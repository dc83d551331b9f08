"""Python's side of native.ll, which runs lists of launches."""

from __future__ import annotations

import ctypes
import functools
import struct
import sys
import threading
from ctypes import c_char_p, c_int64, c_void_p
from pathlib import Path

import llvmlite
import numpy as np

from shdr.engines.numba import loader
from shdr.engines.numba.locking import llvm_lock
from shdr.engines.numba.target import host
from shdr.support import cache
from shdr.support.errors import ShdrError

RECORD = struct.Struct("=6Q")  # work, size, count, chunk, threads, stride
INTERRUPTED = 2  # the stop flag after Ctrl-C

_LINE = 64
_ARENA_HEADER = 2 * _LINE
_KEPT_BYTES = 8 << 20  # a larger arena is given back after its launch
_HAS_SIGACTION = sys.platform in ("linux", "darwin")


class Native:
    def __init__(self) -> None:
        text = Path(__file__).with_suffix(".ll").read_text()
        machine = llvmlite.__version__, host().triple
        code = cache.cached((text, *machine), lambda: loader.assemble(text), ("engines/numba",))
        symbols = "shdr_begin", "shdr_claim", "shdr_run", "shdr_run_guarded", "sigaction_address"
        self._library = found = loader.link(code, *symbols)
        runner = ctypes.CFUNCTYPE(None, c_char_p, c_int64, c_void_p, c_void_p, c_void_p)
        self.begin = ctypes.CFUNCTYPE(None, c_char_p, c_void_p, c_void_p)(found["shdr_begin"])
        self.claim = ctypes.CFUNCTYPE(None, c_void_p, c_int64)(found["shdr_claim"])
        self.run = runner(found["shdr_run"])
        self.run_guarded = runner(found["shdr_run_guarded"]) if _HAS_SIGACTION else None
        if _HAS_SIGACTION:
            sigaction = ctypes.cast(ctypes.CDLL(None).sigaction, c_void_p)
            c_void_p.from_address(found["sigaction_address"]).value = sigaction.value


def native() -> Native:
    with llvm_lock():
        return _native()


_native = functools.cache(Native)


def whole_lines(size: int) -> int:
    return -(-size // _LINE) * _LINE


def arena_size(frame_size: int, stride: int, threads: int) -> int:
    return _ARENA_HEADER + whole_lines(frame_size) + stride * threads


class Arena:
    """The memory that a launch needs beside its arrays."""

    __slots__ = ("_memory", "address", "referents", "size")

    def __init__(self, size: int, *referents: object) -> None:
        self.referents = referents  # what it will point to
        try:
            self._memory = np.empty(size + _LINE, np.uint8)
        except MemoryError:
            raise ShdrError(f"there is no room for the {size >> 20} MiB of the shader's own arrays") from None
        self.address, self.size = whole_lines(self._memory.ctypes.data), size


class _PerThread(threading.local):
    arena: Arena | None = None


_per_thread = _PerThread()


def own_arena(size: int) -> Arena:
    """An arena for a call that this thread makes right away."""
    arena = _per_thread.arena
    if arena is None or arena.size < size:
        arena = Arena(max(size, 1 << 16))
        if size <= _KEPT_BYTES:
            _per_thread.arena = arena
    return arena
