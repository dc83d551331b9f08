"""Searching a folder, and writing a file so that readers see all of it or none."""

from __future__ import annotations

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

PARTIAL_SUFFIX = ".partial"  # what a killed writer leaves behind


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
