"""`shdr cache`: where compiled kernels are kept, and how much room they take."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from shdr.support import cache
from shdr.tools.cli.console import SUCCESS, counted, say

EXAMPLES = """
shdr cache
shdr cache --clear
"""


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--clear", action="store_true", help="delete it all; kernels are compiled again when needed")


def main(arguments: Namespace) -> int:
    sizes = {path: status.st_size for path, status in cache.entries()}
    for path in sizes if arguments.clear else ():
        path.unlink(missing_ok=True)
    amount = f"{counted(len(sizes), 'file')}, {sum(sizes.values()) / 2**20:.2f} MiB"
    say(f"{cache.location()}{': cleared' if arguments.clear else ' holds'} {amount}")
    return SUCCESS
