"""Builds `icd.c`, and says how a process is to find it."""

from __future__ import annotations

import importlib.util
import os
import shlex
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

from shdr import __version__
from shdr.support import cache
from shdr.support.errors import ShdrError

_SOURCE = Path(__file__).with_name("icd.c")


class NoPlatform(ShdrError):
    """The OpenCL platform cannot be offered here."""


def install(folder: Path) -> dict[str, str]:
    """Makes a folder one of ICD vendors, and gives the variables by which the library finds Python."""
    if sys.platform != "linux":
        raise NoPlatform("shdr's OpenCL platform runs only on Linux")
    library = folder / "libshdr-opencl.so"
    key = _SOURCE.read_text(encoding="utf-8"), sysconfig.get_platform()
    library.write_bytes(cache.cached(key, lambda: _build(library)))
    (folder / "shdr.icd").write_bytes(os.fsencode(library) + b"\n")
    libpython = Path(sysconfig.get_config_var("LIBDIR"), f"libpython{sysconfig.get_config_var('LDVERSION')}.so.1.0")
    return {
        "SHDR_EXEC_PYTHON": sys.executable,
        "SHDR_EXEC_LIBPYTHON": str(libpython if libpython.exists() else libpython.name),
    }


def _build(library: Path) -> bytes:
    flags = ["-shared", "-fPIC", "-O2", "-fvisibility=hidden", f'-DSHDR_VERSION="{__version__}"']
    command = [*_compiler(), *flags, str(_SOURCE), "-o", str(library), "-ldl", "-lpthread"]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", stdin=subprocess.DEVNULL)
    if done.returncode:
        raise NoPlatform(f"the OpenCL platform's library did not build:\n{shlex.join(command)}\n{done.stderr.strip()}")
    return library.read_bytes()


def _compiler() -> list[str]:
    if importlib.util.find_spec("ziglang"):
        return [sys.executable, "-m", "ziglang", "cc"]
    if found := shutil.which("cc"):
        return [found]
    raise NoPlatform(
        "shdr's OpenCL platform needs a C compiler, once: install one as `cc`, or pip install 'shdr[opencl]'"
    )
