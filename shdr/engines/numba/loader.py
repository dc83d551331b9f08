"""Puts object files into the running process."""

from __future__ import annotations

import functools
import itertools
from typing import Any

import llvmlite.binding as llvm

from shdr.engines.numba.locking import llvm_lock

_numbers = itertools.count()


def link(object_file: bytes, *symbols: str) -> Any:
    """A mapping from the symbols to their addresses. The code is unloaded when it is collected."""
    builder = llvm.JITLibraryBuilder().add_object_img(object_file).add_current_process()
    for symbol in symbols:
        builder.export_symbol(symbol)
    with llvm_lock():
        return builder.link(_linker(), f"shdr{next(_numbers)}")


def assemble(text: str) -> bytes:
    """An object file from LLVM IR, for any CPU of this machine's kind."""
    with llvm_lock():
        _linker()
        machine = llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(opt=1, jit=True)
        return machine.emit_object(llvm.parse_assembly(text, llvm.create_context()))


@functools.cache
def _linker() -> Any:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    return llvm.create_lljit_compiler()
