"""Puts object files into the running process.

Gigabytes of arrays may lie between any two things that are mapped, so nothing may rely on 32-bit distances. JITLink
maps an object as a whole, and reaches the C library through stubs. Windows has no JITLink, and gets the large code
model instead (`Target.machine`).
"""

from __future__ import annotations

import ctypes
import functools
import itertools
import sys
from typing import Any

import llvmlite.binding as llvm

from shdr.engines.numba.locking import llvm_lock
from shdr.engines.numba.target import Target, host

_numbers = itertools.count()


def link(object_file: bytes, *symbols: str) -> Any:
    """A mapping from the symbols to their addresses. The code is unloaded when it is collected."""
    builder = llvm.JITLibraryBuilder().add_object_img(object_file).add_current_process()
    if sys.platform == "win32":  # a stack frame of more than a page calls this
        builder.import_symbol("__chkstk", ctypes.cast(ctypes.windll.ntdll["__chkstk"], ctypes.c_void_p).value)
    for symbol in symbols:
        builder.export_symbol(symbol)
    with llvm_lock():
        return builder.link(_linker(), f"shdr{next(_numbers)}")


def assemble(text: str) -> bytes:
    """An object file from LLVM IR, for any CPU of this machine's kind."""
    with llvm_lock(), Target(host().triple, "", "").machine(optimisation=1) as machine:
        return machine.emit_object(llvm.parse_assembly(text, llvm.create_context()))


@functools.cache
def _linker() -> Any:
    host()  # which tells LLVM of this architecture
    return llvm.create_lljit_compiler(use_jit_link=sys.platform != "win32")
