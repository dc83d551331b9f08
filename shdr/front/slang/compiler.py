"""Finds Slang's library, has the worker run it, and keeps what it made in the cache."""

from __future__ import annotations

import atexit
import importlib.util
import json
import os
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from shdr.support.cache import cached
from shdr.support.errors import CompileError, Unavailable
from shdr.support.span import Span

Reader = Callable[[str], str | None]  # a file's text, or None if there is no such file

_WORKER = "worker.py"
_LIBRARIES = ("libslang-compiler*.so*", "libslang-compiler*.dylib", "slang-compiler.dll")

_workers: dict[int, subprocess.Popen[str]] = {}  # by the process that started each: a forked child needs its own


class Crash(CompileError):
    """The worker died."""


class Output(NamedTuple):
    code: bytes  # empty after an error
    diagnostics: str
    reflection: dict[str, Any]  # empty after an error in the source itself


def run(arguments: list[str], text: str, read: Reader, start: Span) -> Output:
    """Compiles the source `text`. Slang runs only if the cache has no result for the files as they are now.

    One thread at a time may call this.
    """
    library = _library(start)
    key: tuple[str, ...] = (str(library), str(library.stat().st_mtime_ns), text, *arguments)
    while True:
        result = json.loads(cached(key, lambda: _compiled(library, arguments, read, start), ("front/slang",)))
        files = {path: read(path) for path in result["files"]}
        if files == result["files"]:
            return Output(bytes.fromhex(result["code"]), result["diagnostics"], result["reflection"])
        key += (json.dumps(files),)  # which files matter is known only from a run


def _library(start: Span) -> Path:
    """It comes with the slangpy wheel, none of whose Python is needed."""
    spec = importlib.util.find_spec("slangpy")
    folders = map(Path, (spec and spec.submodule_search_locations) or ())
    found = sorted(path for folder in folders for pattern in _LIBRARIES for path in folder.glob(pattern))
    if not found:
        raise Unavailable(start, "HLSL and Slang need Slang's compiler", 'install it with: pip install "shdr[slang]"')
    return found[0]


def _compiled(library: Path, arguments: list[str], read: Reader, start: Span) -> bytes:
    worker = _worker(library)
    assert worker.stdin and worker.stdout
    files: dict[str, str | None] = {}
    message: object = arguments
    try:
        while True:
            print(json.dumps(message), file=worker.stdin, flush=True)
            answer = json.loads(worker.stdout.readline())
            if "read" not in answer:
                return json.dumps(answer | {"files": files}).encode()
            message = files[answer["read"]] = read(answer["read"])
    except (OSError, json.JSONDecodeError):
        raise Crash(start, f"Slang's compiler crashed, with status {_stop()}") from None
    except BaseException:  # such as Ctrl-C, which leaves it in the middle of a job
        _stop()
        raise


def _worker(library: Path) -> subprocess.Popen[str]:
    worker = _workers.get(os.getpid())
    if worker is None or worker.poll() is not None:
        _stop()
        command = [sys.executable, "-I", "-S", str(Path(__file__).with_name(_WORKER)), str(library)]
        streams = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        worker = _workers[os.getpid()] = subprocess.Popen(command, text=True, **streams)  # type: ignore[call-overload]
    return worker


@atexit.register
def _stop() -> int | None:
    """Ends this process's worker, and gives its exit status."""
    if (worker := _workers.pop(os.getpid(), None)) is None:
        return None
    with suppress(OSError), worker:
        worker.kill()
    return worker.wait()
