"""How large things may get. Each limit is far above real use, and passing one is a `ShdrError`."""

from __future__ import annotations

import gc
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

SOURCE_BYTES = 4 << 20  # of one file
SOURCE_LINES = 200_000  # of one file
SPIRV_BYTES = 16 << 20  # of one module
SPIRV_IDS = 0x3FFFFF  # its id bound: the least that the specification lets a reader insist on
SPIRV_SCALARS = 2_000_000  # that the instructions of one entry point make or copy
SPIRV_NESTING = 1023  # selections and loops inside one another, as in the specification
INCLUDE_DEPTH = 64
INCLUDES = 10_000  # `#include` directives followed
TOKENS = 1_000_000  # in a source with its includes
MACRO_TOKENS = 2_000_000  # read and made while expanding macros
MACRO_DEPTH = 200  # macro calls inside the arguments of macro calls, and macros that expand to macros
NESTING = 256  # brackets of any kind inside one another
TREE_DEPTH = 10_000  # of an expression or statement: a sum of n terms, or a chain of n `else if`, is n deep
CALL_DEPTH = 2000  # functions that call one another
ERRORS = 20  # reported in one run
INLINED_OPERATIONS = 250_000  # in a routine of machine code, with the calls that are inlined in it
CALLED_STATEMENTS = 20_000_000  # in a function, counting those of each call, inlined or not
VALUE_SCALARS = 1 << 16  # in one value that is copied, compared or constructed whole
PRIVATE_BYTES = 16 << 20  # the arrays of one invocation
WAITING_BYTES = 512 << 20  # the arrays of all the invocations of a workgroup that has barriers
SHARED_BYTES = 64 << 20  # the shared variables of one workgroup
BLOCK_BYTES = 1 << 40  # the declared size of a block
RESOURCES = 4096  # buffers, images and textures, counting each element of an array of them
OPEN_RESOURCES = 64  # the length of an unsized array of them that is indexed by a variable
MATRIX_ELEMENTS = 4096  # of a cooperative matrix
WORKGROUP_INVOCATIONS = 4096
GLOBAL_SIZE = (1 << 32) - 1  # invocations along one axis
PICTURE_PIXELS = 1 << 27  # of a picture file

# Python 3.11 and later keep calls between Python functions off the C stack, so only this count stands in their way.
_FRAMES = 20 * TREE_DEPTH
_lock = threading.Lock()
_saved_limits: list[int] = []
_collector_paused = False


@contextmanager
def deep_recursion() -> Iterator[None]:
    """Lets the compiler walk trees of `TREE_DEPTH`. The last thread to leave puts Python's own limit back."""
    with _lock:
        _saved_limits.append(sys.getrecursionlimit())
        sys.setrecursionlimit(max(_saved_limits[-1], _FRAMES))
    try:
        yield
    finally:
        with _lock:
            sys.setrecursionlimit(_saved_limits.pop())


@contextmanager
def without_collection() -> Iterator[None]:
    """Tokens and trees outlive their making, and Python's collector would waste half of the time on them."""
    global _collector_paused
    if not gc.isenabled():  # whoever turned it off, another thread perhaps, turns it on again
        yield
        return
    _collector_paused = True
    gc.disable()
    try:
        yield
    finally:
        gc.enable()
        _collector_paused = False


def _after_fork() -> None:
    """A child has none of the threads that were compiling."""
    global _lock, _collector_paused
    _lock = threading.Lock()
    if _collector_paused:
        gc.enable()
        _collector_paused = False


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
