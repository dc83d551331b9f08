"""Every error that shdr raises on purpose. All of them pickle, and their text is safe to print on a terminal."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum
from typing import Any, Self

from shdr.support.span import Span

_WIDEST_EXCERPT = 160
_UNUSUAL = re.compile(r"[^\n\t -~]")


def printable(text: str) -> str:
    """`text` with control and invisible characters spelled as escapes, so that it cannot drive a terminal."""
    return _UNUSUAL.sub(_visible, text)


def _visible(match: re.Match[str]) -> str:
    character = match.group()
    if character.isprintable():
        return character
    return " " if unicodedata.category(character) == "Zs" else ascii(character)[1:-1]


def did_you_mean(word: str, candidates: Iterable[str]) -> str | None:
    """A hint that names the candidate closest to a misspelt `word`, or None if none is close."""
    import difflib

    by_lower_case = {candidate.lower(): candidate for candidate in sorted(candidates) if candidate != word}
    close = difflib.get_close_matches(word.lower()[:100], by_lower_case, n=1, cutoff=0.7)
    return f"did you mean '{by_lower_case[close[0]]}'?" if close else None


def place(span: Span) -> str:
    """`file:line:column`, as editors read it."""
    return printable(f"{span.file.name}:{span.line}:{span.column}").replace("\n", r"\n")


def excerpt(span: Span, label: str | None = None) -> str:
    """The line that `span` lies on, and under it carets followed by `label`."""
    line = span.file.line_text(span.line)
    start = span.column - 1
    if not line.strip() or start > len(line):
        return f"    {printable(label)}" if label else ""
    before, marked, after = line[:start], line[start : start + span.length], line[start + span.length :]
    before, marked, after = (printable(part).replace("\t", " ") for part in (before.lstrip(), marked, after.rstrip()))
    if len(before + marked + after) > _WIDEST_EXCERPT:
        keep = _WIDEST_EXCERPT // 3
        before = before if len(before) <= keep else "..." + before[-keep:]
        marked, after = (marked[:keep], "...") if len(marked) > keep else (marked, after[:keep])
    carets = " " * _width(before) + "^" * max(_width(marked), 1)
    return f"    {before}{marked}{after}\n    {carets} {printable(label or '')}".rstrip()


def _width(text: str) -> int:
    return sum(2 if unicodedata.east_asian_width(character) in "WF" else 1 for character in text)


class Remedy(Enum):
    """What a user can do about an error, in Python's terms. The command line has its own words for each."""

    LAUNCH_SIZE = "; call kernel.over(invocations)(...) or kernel[workgroups](...)"
    LENGTH = "; give it a length, or give the launch a size"
    CONSTANT = "; it is a specialization constant, so load the shader with constants={{'{name}': ...}}"
    OPTION = "; it is an option, so load the shader with {name}=..."
    ALLOCATE = ", or allocate it with kernel.zeros('{name}', N)"
    UNSET = '; with unset="zero", uniforms that are left out read as zero'
    LOCAL = "; a __local pointer takes shdr.Local(nbytes)"
    INPUT = (
        "; an input takes one value, or one for each pixel or vertex. "
        "Only a lone vec2 or vec4 that is no colour defaults to the pixel's centre"
    )
    RESOURCE = ""  # passing an argument needs no explaining in Python


class ShdrError(Exception):
    """The base of shdr's errors."""

    advice: tuple[tuple[Remedy, str], ...] = ()  # each with the name that it concerns

    def advising(self, remedy: Remedy, name: str = "") -> Self:
        self.advice = (*self.advice, (remedy, name))
        return self

    def within(self, subject: object) -> Self:
        """Puts in front of the message what it is about."""
        self.args = (f"{subject}: {super().__str__()}",)
        return self

    def worded(self, words: Mapping[Remedy, str]) -> str:
        """The message and its advice, with `words` in place of Python's."""
        advice = (words.get(remedy, remedy.value).format(name=name) for remedy, name in self.advice)
        return printable(super().__str__() + "".join(advice))

    def __str__(self) -> str:
        return self.worded({})

    def __reduce__(self) -> tuple[Any, ...]:
        return _restore, (type(self), self.args), self.__dict__


def _restore(cls: type[ShdrError], args: tuple[Any, ...]) -> ShdrError:
    """Unpickles without calling `__init__`, whose parameters differ from class to class."""
    error = cls.__new__(cls)
    error.args = args
    return error


@dataclass(frozen=True, slots=True)
class Diagnostic:
    """One fault in a source. Each note points at another place that explains it."""

    span: Span
    message: str
    hint: str | None = None
    notes: tuple[tuple[Span, str], ...] = ()

    def __str__(self) -> str:
        notes = list(self.notes)
        if self.span.origin is not None:
            notes.insert(0, (self.span.origin, "the macro expands to this"))
        parts = [f"{place(self.span)}: error: {printable(self.message)}", excerpt(self.span, self.hint)]
        for span, note in notes:
            parts += [f"{place(span)}: note: {printable(note)}", excerpt(span)]
        return "\n".join(filter(None, parts))


class CompileError(ShdrError):
    """The source is invalid, unsupported or past a limit.

    `diagnostics` lists every fault found. The other attributes describe the first; `line` and `column` count from 1.
    """

    def __init__(
        self, span: Span, message: str, hint: str | None = None, notes: Iterable[tuple[Span, str]] = ()
    ) -> None:
        super().__init__(message)
        self.span, self.message, self.hint = span, message, hint
        self.file, self.line, self.column = span.file.name, span.line, span.column
        self.diagnostics = [Diagnostic(span, message, hint, tuple(notes))]

    @classmethod
    def of(cls, errors: Sequence[CompileError]) -> CompileError:
        """One error that reports all of `errors`, in order and without repeats."""
        combined = cls(errors[0].span, errors[0].message, errors[0].hint)
        combined.diagnostics = list(dict.fromkeys(each for error in errors for each in error.diagnostics))
        return combined

    def __str__(self) -> str:
        return "\n".join(map(str, self.diagnostics))


class SeveralEntries(CompileError):
    """The source has several kernels or embedded shaders, and `entry` chose none of their `names`."""

    def __init__(self, span: Span, what: str, names: Sequence[str]) -> None:
        super().__init__(span, f"there are several {what}: {', '.join(names)}", "choose one with entry= or --entry")
        self.names = list(names)


class Unavailable(CompileError):
    """The shader may be valid, but this installation lacks what it needs. A golden test of it is skipped."""


class NotForThisGpu(Unavailable):
    """The shader is valid, but the GPU engine or its driver lacks something that it needs."""


class BindingError(ShdrError):
    """An argument, an option or a launch size does not fit the shader. Nothing has run."""


class CheckError(ShdrError):
    """The checker found errors: `findings` has one for each kind and line, and `ignored` counts those left out."""

    ignored = 0

    def __init__(self, findings: Iterable[Any], ignored: int = 0) -> None:
        self.findings, self.ignored = list(findings), ignored
        super().__init__("\n".join([*map(str, self.findings), *[f"and {ignored:,} ignored"] * bool(ignored)]))


class Timeout(ShdrError):
    """A call ran for longer than its `timeout` and was stopped. The kernel can be used again."""
