"""The one `prange` loop, which spreads the launches of every kernel over Numba's threads.

It is not kept on disk: Numba's cache has no checksum, and loading from it saves less than half of the compile time.
"""

from __future__ import annotations

import functools
import multiprocessing
import os
import threading
from contextlib import suppress
from typing import Any

import numba
from llvmlite import ir

from shdr.engines.numba.locking import llvm_lock
from shdr.engines.numba.threads import FIRST_PROCESS
from shdr.engines.stopping import THREAD_PREFIX

_FORKED_WITHOUT_EXEC = 0x40  # among the flags in Linux's /proc/self/stat


def is_safe() -> bool:
    """Whether this thread may enter a `prange` now, or have a helper do so while it waits."""
    if _is_forked(os.getpid()) or numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
        return False  # GNU OpenMP kills a child whose parent has used it
    layer = _layer()
    if layer != "workqueue":
        return layer is not None
    # This layer aborts the process when two threads enter it, and another thread may be in the user's own prange.
    others = [each for each in threading.enumerate() if not each.name.startswith(THREAD_PREFIX)]
    return others == [threading.current_thread()]


@functools.cache
def _is_forked(pid: int) -> bool:
    with suppress(OSError, ValueError, IndexError), open("/proc/self/stat", "rb") as status:
        if int(status.read().rpartition(b")")[2].split()[6]) & _FORKED_WITHOUT_EXEC:
            return True
    by_multiprocessing = multiprocessing.parent_process() and multiprocessing.get_start_method(True) != "spawn"
    return pid != FIRST_PROCESS or bool(by_multiprocessing)


@functools.cache
def _layer() -> str | None:
    """Starts Numba's threads and compiles the driver. None if Numba cannot do that."""
    start_method = multiprocessing.get_start_method(allow_none=True)
    try:
        with llvm_lock():
            numba.get_num_threads()
            _compiled()
    except (ValueError, OSError, RuntimeError):  # no layer works, or NUMBA_NUM_THREADS has changed since they started
        return None
    finally:
        if start_method is None:  # Numba fixes it by asking for it, and the program may still want to choose
            multiprocessing.set_start_method(None, force=True)
    return str(numba.threading_layer())


def address() -> int:
    """That of `void spread(task, arena, int64 threads)`, which calls `task(arena, thread)` for each thread."""
    return int(_compiled().address)


@functools.cache
def _compiled() -> Any:
    from numba.extending import intrinsic

    word = numba.int64

    @intrinsic
    def call(typing: Any, task: Any, arena: Any, thread: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
            function = ir.FunctionType(ir.VoidType(), [ir.IntType(64)] * 2)
            builder.call(builder.inttoptr(args[0], function.as_pointer()), args[1:])

        return numba.void(word, word, word), emit

    @numba.cfunc(numba.void(word, word, word), parallel=True)
    def spread(task: int, arena: int, threads: int) -> None:
        for thread in numba.prange(threads):
            call(task, arena, thread)  # type: ignore[call-arg]

    return spread
