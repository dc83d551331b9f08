"""What the commands share in talking to a terminal. Results go to standard output, and all else to standard error."""

from __future__ import annotations

import re
import sys
import time
from collections.abc import Iterator, Sequence

from shdr.support.errors import CheckError, CompileError, printable

SUCCESS, FAULT, USAGE, INTERRUPTED = 0, 1, 2, 130

_BAR_WIDTH = 30

# The runtime gives its advice in Python's terms.
_OPTION_FOR_ADVICE = {
    r"call kernel\.over.*": "give --size or --groups",
    r"load the shader with constants=\{'(\w+)'.*": r"give it as --constant \1=VALUE",
    r"load the shader with (\w+)=\.\.\.": "see --help for how to give it",
    r", or allocate it with kernel\.zeros.*": "",
    r'with unset="zero"': "with --unset zero",
    r"shdr\.Local\(nbytes\)": "--buffer NAME=local:BYTES",
    r"give it a length, or give the launch a size": "give --size, --groups, or a length as in --out NAME=FILE:LENGTH",
    r"nothing is given for .*": r"\g<0>; use --buffer, --image or --texture",
    r"which w(as|ere) not given$": r"\g<0>; use --buffer, --image or --texture, or --out to start from zeros",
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
    text = str(error)
    for advice, option in _OPTION_FOR_ADVICE.items():
        text = re.sub(advice, option, text)
    return text


def report(error: Exception) -> None:
    """Errors that have a place in a source start with it, as editors expect."""
    print(error if isinstance(error, CompileError | CheckError) else f"shdr: error: {describe(error)}", file=sys.stderr)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def aligned(rows: Sequence[Sequence[str]]) -> str:
    """A table whose columns line up."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def progress(count: int, noun: str) -> Iterator[int]:
    """`range(count)`, with a bar that is redrawn on a terminal and elsewhere printed once, at the end."""
    start, live = time.monotonic(), sys.stderr.isatty()
    for done in range(count + 1):
        elapsed = time.monotonic() - start
        if live or done == count:
            bar = "#" * (_BAR_WIDTH * done // count)
            left = f", {elapsed * (count - done) / done:.0f} s left" if 0 < done < count else ""
            line = f"[{bar:{_BAR_WIDTH}}] {done}/{count} {noun}, {elapsed:.1f} s{left}"
            print(f"{line:72}" if live else line, end="\r" if done < count else "\n", file=sys.stderr, flush=True)
        if done < count:
            yield done
