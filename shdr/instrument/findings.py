"""What the checker found, as users see it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Literal, NamedTuple

from shdr.instrument.memories import Index
from shdr.instrument.rewriter import CallSite
from shdr.ir.program import Size
from shdr.support.errors import excerpt, place, printable

Kind = Literal["bounds", "race", "uninitialised", "barrier", "division", "assert", "nan", "alignment", "copy"]


@dataclass(frozen=True, slots=True)
class Caller:
    function: str
    file: str
    line: int


@dataclass(frozen=True, slots=True)
class Finding:
    """All errors of one kind on one line, or one pair of lines. The details are the lowest invocation's."""

    kind: Kind
    file: str
    line: int
    column: int
    invocation: Size  # the global id
    count: int
    message: str
    resource: str | None = None
    index: Index = None
    callers: tuple[Caller, ...] = ()  # innermost first
    other_file: str | None = None
    other_line: int | None = None
    other_invocation: Size | None = None
    text: str = field(default="", repr=False)

    def __str__(self) -> str:
        return self.text


class Other(NamedTuple):
    """The other invocation in a race or at a barrier, or an earlier step that led to the error."""

    invocation: Size | None
    frames: Sequence[CallSite] = ()
    note: str = ""  # what happened at that place


@dataclass(frozen=True, slots=True)
class Account:
    """One error in the shader's terms. The message goes on from the words 'invocation (x, y, z)'."""

    message: str
    resource: str | None = None
    index: Index = None
    other: Other | None = None


def element(resource: str, index: Index) -> str:
    parts = () if index is None else (index,) if isinstance(index, int) else index
    return resource + "".join(f"[{part}]" for part in parts)


def finding(kind: Kind, frames: Sequence[CallSite], invocation: Size, count: int, account: Account) -> Finding:
    span, other = frames[0].span, account.other
    message = f"invocation {invocation} {account.message}"
    times = f" ({count:,} times in all)" if count > 1 else ""
    lines = [f"{place(span)}: {kind}: {printable(message)}{times}", *_trail(frames)]
    there = other.frames[0].span if other and other.frames else None
    if other and there:
        lines += [f"{place(there)}: note: {other.note}", *_trail(other.frames)]
    return Finding(
        kind,
        span.file.name,
        span.line,
        span.column,
        invocation,
        count,
        message,
        account.resource,
        account.index,
        tuple(Caller(frame.function, frame.span.file.name, frame.span.line) for frame in frames[1:]),
        there.file.name if there else None,
        there.line if there else None,
        other.invocation if other else None,
        "\n".join(filter(None, lines)),
    )


def _trail(frames: Sequence[CallSite]) -> list[str]:
    calls = pairwise(frames)
    return [
        excerpt(frames[0].span),
        *(f"    in {callee.function}(), called at {place(call.span)}" for callee, call in calls),
    ]
