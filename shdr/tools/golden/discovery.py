"""Telling which files describe golden tests."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path

from shdr.support.files import files_under
from shdr.support.text import decode

SUFFIX = ".test.toml"

_OWN_KEY = re.compile(r"(?:^|\r)\s*(?:shdr|shader)\s*=", re.MULTILINE)


def has_test_suffix(path: Path) -> bool:
    return path.name.lower().endswith(SUFFIX)


def split_case(text: str | Path) -> tuple[Path, str]:
    """`NAME.test.toml::CASE` as a path and a case, which is '' if none is named."""
    path, _, case = str(text).partition("::")
    return Path(path), case


def is_test_file(path: Path) -> bool:
    """Another tool may use the suffix too, so the file must also have `shdr` or `shader`, or a recording."""
    if not has_test_suffix(path):
        return False
    try:
        content = decode(path.read_bytes())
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
