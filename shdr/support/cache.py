"""The cache on disk: programs, machine code, parser tables. Nothing that happens to it can do worse than cost time."""

from __future__ import annotations

import functools
import hashlib
import os
import re
import stat
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from shdr.support.files import PARTIAL_SUFFIX, write_atomically
from shdr.support.version import VERSION

MOST_BYTES = 256 << 20

_PACKAGE = Path(__file__).parents[1]
_CHECKSUM_SIZE = hashlib.sha256().digest_size
_SMALLEST_FILE = 4096  # what even a short one takes on a disk
_STALE_SECONDS = 3600
_OWN_NAME = re.compile(rf"[0-9a-f]{{40}}|\.[0-9a-f.]+{re.escape(PARTIAL_SUFFIX)}")  # the folder may be the user's


def cached(key: tuple[str, ...], make: Callable[[], bytes], sources: tuple[str, ...] = ()) -> bytes:
    """What `make` gives, which must depend only on `key` and on the code in the folders `sources` of this package."""
    if (path := _path(key, sources)) is None:
        return make()
    content = _read(path)
    if content is None:
        content = make()
        _write(path, content)
    return content


def stored(key: tuple[str, ...], sources: tuple[str, ...] = ()) -> bytes | None:
    """What `cached` would give without making it, if anything."""
    path = _path(key, sources)
    return _read(path) if path else None


def store(key: tuple[str, ...], content: bytes, sources: tuple[str, ...] = ()) -> None:
    """For an entry that its reader checks, and that may have to be replaced."""
    if path := _path(key, sources):
        _write(path, content)


def _path(key: tuple[str, ...], sources: tuple[str, ...]) -> Path | None:
    folder = _private_folder()
    return folder and folder / hashlib.sha256(repr((_fingerprint(sources), *key)).encode()).hexdigest()[:40]


def location() -> Path:
    """Where the cache belongs, whether or not it exists."""
    if chosen := os.environ.get("SHDR_CACHE_DIR"):
        return Path(chosen, "kernels")
    import platformdirs

    return platformdirs.user_cache_path("shdr", appauthor=False) / "kernels"


def entries() -> Iterator[tuple[Path, os.stat_result]]:
    """The cache's own files, with those that a killed writer left behind."""
    for path in location().glob("*"):
        with suppress(OSError):  # another process may be pruning
            if _OWN_NAME.fullmatch(path.name):
                yield path, path.lstat()


def _private_folder() -> Path | None:
    """None if there can be none, or if another user could write there: what is read from it gets executed."""
    folder = location()
    try:
        folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        folder.mkdir(mode=0o700, exist_ok=True)
        status = folder.stat()
    except OSError:
        return None
    if hasattr(os, "geteuid") and (status.st_uid != os.geteuid() or status.st_mode & (stat.S_IWGRP | stat.S_IWOTH)):
        return None
    return folder


@functools.cache
def _fingerprint(sources: tuple[str, ...]) -> str:
    digest = hashlib.sha256()
    for source in sorted(path for folder in sources for path in (_PACKAGE / folder).rglob("*.*")):
        if source.suffix in (".py", ".lark"):
            digest.update(source.read_bytes())
    return VERSION + digest.hexdigest()  # the version is all there is to go by where sources are not installed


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
    with suppress(OSError):
        if path.is_symlink() or not path.is_file():  # nothing outside the folder is ever written
            path.unlink(missing_ok=True)
        write_atomically(path, _checksum(path, content) + content)
    # Measuring a full folder takes longer than compiling. The name is a hash, so this is about once in so many bytes.
    if int(path.name, 16) % (MOST_BYTES // 128) < max(len(content), _SMALLEST_FILE):
        _prune()


def _prune() -> None:
    total = 0
    for path, status in sorted(entries(), key=lambda entry: entry[1].st_mtime, reverse=True):
        if path.name.endswith(PARTIAL_SUFFIX):
            unwanted = time.time() - status.st_mtime > _STALE_SECONDS
        else:
            total += max(status.st_size, _SMALLEST_FILE)
            unwanted = total > MOST_BYTES - MOST_BYTES // 16
        if unwanted:
            with suppress(OSError):
                path.unlink()
