"""What the commands share in talking to a terminal. Results go to standard output, and all else to standard error."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Sequence

from shdr.support.errors import CheckError, CompileError, Remedy, ShdrError, printable

SUCCESS, FAULT, USAGE, INTERRUPTED = 0, 1, 2, 130

_REMEDIES = {
    Remedy.LAUNCH_SIZE: "; give --size or --groups",
    Remedy.LENGTH: "; give --size, --groups, or a length as in --out NAME=FILE:LENGTH",
    Remedy.CONSTANT: "; it is a specialization constant, so give it as --constant {name}=VALUE",
    Remedy.OPTION: "; it is an option, so see --help for how to give it",
    Remedy.ALLOCATE: "",
    Remedy.UNSET: "; with --unset zero, uniforms that are left out read as zero",
    Remedy.LOCAL: "; a __local pointer takes --buffer NAME=local:BYTES",
    Remedy.RESOURCE: "; use --buffer, --image or --texture, or --out to start from zeros",
}


class UsageError(Exception):
    """The arguments contradict each other, whatever the shader."""


def say(text: str = "") -> None:
    print(printable(text), flush=True)


def notify(notice: str) -> None:
    print(f"shdr: note: {printable(notice)}", file=sys.stderr)


def describe(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        return printable(f"{error.filename}: {error.strerror}" if error.filename else error.strerror)
    if isinstance(error, MemoryError):
        return "there is not enough memory"
    return error.worded(_REMEDIES) if isinstance(error, ShdrError) and error.advice else str(error)


def report(error: Exception) -> None:
    """Errors that have a place in a source start with it, as editors expect."""
    print(error if isinstance(error, CompileError | CheckError) else f"shdr: error: {describe(error)}", file=sys.stderr)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def aligned(rows: Sequence[Sequence[str]]) -> str:
    """A table whose columns line up."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def progress(frames: Iterable[int], count: int | None) -> Iterable[int]:
    """With a bar, if there is a count and standard error is a terminal."""
    if not count:
        return frames
    from tqdm import tqdm

    return tqdm(frames, total=count, unit=" frames", disable=None)
