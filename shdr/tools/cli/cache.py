"""`shdr cache`: where compiled kernels are kept, and how much room they take."""

from __future__ import annotations

import re
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from shdr.support.files import PARTIAL_SUFFIX, cache_location
from shdr.tools.cli.console import SUCCESS, aligned, counted, say

EXAMPLES = """
shdr cache
shdr cache --clear
"""

# $SHDR_CACHE_DIR may name a folder that holds other things too, so only these are ever touched.
_FOLDERS = ("kernels", "grammar")
_OWN_NAME = re.compile(rf"[0-9a-f]{{24,}}|\..*{re.escape(PARTIAL_SUFFIX)}")


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--clear", action="store_true", help="delete it all; kernels are compiled again when needed")


def main(arguments: Namespace) -> int:
    say(f"{cache_location()}{', cleared of' if arguments.clear else ' holds'}:")
    rows = []
    for folder in _FOLDERS:
        sizes = dict(_sizes(cache_location() / folder))
        rows.append((f"  {folder}", counted(len(sizes), "file"), f"{sum(sizes.values()) / 2**20:.2f} MiB"))
        for file in sizes if arguments.clear else ():
            file.unlink(missing_ok=True)
    say(aligned(rows))
    return SUCCESS


def _sizes(folder: Path) -> Iterator[tuple[Path, int]]:
    for file in filter(lambda file: _OWN_NAME.fullmatch(file.name), folder.glob("*")):
        with suppress(FileNotFoundError):  # another process may be pruning
            yield file, file.lstat().st_size
