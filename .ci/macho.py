"""Runs `shdr` with Apple's object files and calling convention, on any AArch64 Linux. Takes the command's arguments."""

import ctypes
import sys

import llvmlite.binding as llvm

from shdr.cli import main
from shdr.engines.numba import loader, target

APPLE = "arm64-apple-darwin"
C_FUNCTIONS = ("memcpy", "memset", "memmove", "bzero")  # all that macOS would have to supply
MACH_O = b"\xcf\xfa\xed\xfe"


def link(object_file, *symbols):
    """As the loader's own, but a name in Mach-O starts with an underscore, which this process's linker does not add."""
    assert object_file.startswith(MACH_O)
    builder = llvm.JITLibraryBuilder().add_object_img(object_file)
    for name in C_FUNCTIONS:
        builder.import_symbol(f"_{name}", ctypes.cast(ctypes.CDLL(None)[name], ctypes.c_void_p).value)
    for symbol in symbols:
        builder.export_symbol(f"_{symbol}")
    library = builder.link(loader._linker(), f"shdr{next(loader._numbers)}")
    return {"library": library} | {symbol: library[f"_{symbol}"] for symbol in symbols}


if __name__ == "__main__":
    llvm.get_process_triple, loader.link = lambda: APPLE, link
    assert target.host().triple == APPLE
    sys.exit(main())
