"""The private cache folder, searching a folder, and writing a file so that readers see all of it or none."""

from __future__ import annotations

import os
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

PARTIAL_SUFFIX = ".partial"  # what a killed writer leaves behind


def cache_location() -> Path:
    """Where the cache belongs, whether or not it exists."""
    if chosen := os.environ.get("SHDR_CACHE_DIR"):
        return Path(chosen)
    variable, default = {
        "win32": ("LOCALAPPDATA", "~/AppData/Local"),
        "darwin": ("XDG_CACHE_HOME", "~/Library/Caches"),
    }.get(sys.platform, ("XDG_CACHE_HOME", "~/.cache"))
    return Path(os.environ.get(variable) or os.path.expanduser(default), "shdr")


def cache_folder(name: str) -> Path | None:
    """The cache's subfolder `name`, made if need be. None if there can be none, or if another user could write there.

    What is read from the cache gets executed, so it must be private.
    """
    folder = cache_location() / name
    try:
        folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        folder.mkdir(mode=0o700, exist_ok=True)
        status = folder.stat()
    except OSError:
        return None
    if hasattr(os, "geteuid") and (status.st_uid != os.geteuid() or status.st_mode & (stat.S_IWGRP | stat.S_IWOTH)):
        return None
    return folder


def files_under(folder: Path) -> Iterator[Path]:
    """In order of their names, and not in hidden folders."""
    for parent, subfolders, names in os.walk(folder):
        subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))
        yield from (Path(parent, name) for name in sorted(names))


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """A stream whose content becomes the file `path` when the block ends. If the block fails, the old file stays."""
    if os.path.exists(path) and not os.path.isfile(path):  # a device or a pipe cannot be replaced
        with open(path, "wb") as stream:
            yield stream
        return
    target = Path(os.path.realpath(path))
    partial = target.with_name(f".{target.name[:40]}.{os.urandom(6).hex()}{PARTIAL_SUFFIX}")
    try:
        with open(partial, "xb") as stream:
            with suppress(OSError):
                os.chmod(partial, stat.S_IMODE(target.stat().st_mode))
            yield stream
        os.replace(partial, target)
    finally:
        with suppress(OSError):
            partial.unlink()


def write_atomically(path: str | os.PathLike[str], content: bytes) -> None:
    with replacing(path) as stream:
        stream.write(content)
