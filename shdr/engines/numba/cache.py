"""Compiled code on disk. Nothing that happens to the folder can do worse than cause a recompile."""

from __future__ import annotations

import functools
import hashlib
import os
import re
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from shdr.support import files

MOST_BYTES = 256 << 20

_FOLDER = "kernels"
_COMPILER = ("ir", "lanes", "engines/numba")  # all that stands between a program and its machine code
_CHECKSUM_SIZE = hashlib.sha256().digest_size
_SMALLEST_FILE = 4096  # what even a short one takes on a disk
_STALE_SECONDS = 3600
_OWN_NAME = re.compile(rf"[0-9a-f]{{40}}|\.[0-9a-f.]+{re.escape(files.PARTIAL_SUFFIX)}")  # the folder may be the user's

_unmeasured_bytes: int | None = None  # written since the folder was last measured, if it has been


def cached(parts: tuple[str, ...], make: Callable[[], bytes]) -> bytes:
    """What `make` gives. `parts` must tell everything that it depends on, apart from shdr's own code."""
    folder = files.cache_folder(_FOLDER)
    if folder is None:
        return make()
    name = hashlib.sha256(repr((_fingerprint(), *parts)).encode()).hexdigest()[:40]
    content = _read(folder / name)
    if content is None:
        content = make()
        _write(folder / name, content)
    return content


@functools.cache
def _fingerprint() -> str:
    package = Path(__file__).parents[2]
    digest = hashlib.sha256()
    for source in sorted(path for part in _COMPILER for path in (package / part).rglob("*.py")):
        digest.update(source.read_bytes())
    from shdr import __version__  # all that there is to go by where the sources are not installed

    return __version__ + digest.hexdigest()


def _checksum(path: Path, content: bytes) -> bytes:
    return hashlib.sha256(path.name.encode() + content).digest()


def _read(path: Path) -> bytes | None:
    try:
        stored = path.read_bytes() if path.is_file() else b""
    except OSError:
        return None
    checksum, content = stored[:_CHECKSUM_SIZE], stored[_CHECKSUM_SIZE:]
    if checksum != _checksum(path, content):
        return None
    with suppress(OSError):
        os.utime(path)  # the least recently used go first
    return content


def _write(path: Path, content: bytes) -> None:
    global _unmeasured_bytes
    with suppress(OSError):
        if path.is_symlink() or not path.is_file():  # nothing outside the folder is ever written
            path.unlink(missing_ok=True)
        files.write_atomically(path, _checksum(path, content) + content)
    if _unmeasured_bytes is None or _unmeasured_bytes > MOST_BYTES // 32:
        _unmeasured_bytes = 0
        with suppress(OSError):
            _prune(path.parent)
    _unmeasured_bytes += max(len(content), _SMALLEST_FILE)


def _prune(folder: Path) -> None:
    entries = []
    for entry in [entry for entry in os.scandir(folder) if _OWN_NAME.fullmatch(entry.name)]:
        with suppress(OSError):  # another process may be pruning too
            status = entry.stat(follow_symlinks=False)
            if not entry.name.endswith(files.PARTIAL_SUFFIX):
                entries.append((status.st_mtime, max(status.st_size, _SMALLEST_FILE), entry.path))
            elif time.time() - status.st_mtime > _STALE_SECONDS:
                os.unlink(entry.path)
    total = 0
    for _, size, path in sorted(entries, reverse=True):
        total += size
        if total > MOST_BYTES - MOST_BYTES // 16:
            with suppress(OSError):
                os.unlink(path)
