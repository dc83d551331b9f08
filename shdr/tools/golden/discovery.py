"""Telling which files describe golden tests."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path

from shdr.support.files import files_under

SUFFIX = ".test.toml"

_OWN_KEY = re.compile(
    rb"^(?:\xef\xbb\xbf|\xff\xfe|\xfe\xff)?[ \t\xc2\xa0]*(?:shdr|shader)[ \t\xc2\xa0]*=", re.MULTILINE
)


def has_test_suffix(path: Path) -> bool:
    return path.name.lower().endswith(SUFFIX)


def is_test_file(path: Path) -> bool:
    """Another tool may use the suffix too, so the file must also have `shdr` or `shader`, or a recording."""
    if not has_test_suffix(path):
        return False
    try:
        content = path.read_bytes().replace(b"\0", b"").replace(b"\r", b"\n")
    except OSError:
        return False
    return bool(_OWN_KEY.search(content)) or recording_path(path).exists()


def recording_path(description: Path) -> Path:
    return description.with_name(f"{stem(description)}.golden.npz")


def stem(description: Path) -> str:
    return description.name[: -len(SUFFIX)] if has_test_suffix(description) else description.stem


def test_files(path: Path) -> Iterator[Path]:
    """The descriptions under a folder, a description itself, or the one beside a shader."""
    if path.is_dir():
        yield from filter(is_test_file, files_under(path))
    elif has_test_suffix(path):
        yield path
    elif (beside := path.with_name(path.stem + SUFFIX)).exists():
        yield beside
