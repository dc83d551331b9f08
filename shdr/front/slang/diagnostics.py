"""Turns Slang's machine-readable diagnostics into a `CompileError`."""

from __future__ import annotations

import re

from shdr.front.spirv.reading.debug import Sources
from shdr.support import limits
from shdr.support.errors import CompileError
from shdr.support.span import SourceFile, Span

# A code, a severity, a file, two positions and a message. A row of severity "span" elaborates on the row before it.
_ROW = re.compile(r"^E?-?\d*\t([\w -]+)\t([^\t\n]*)\t(\d+)\t(\d+)\t(\d+)\t(\d+)\t(.*)$", re.MULTILINE)


def error(diagnostics: str, source_of: Sources, start: Span) -> CompileError:
    """`start` stands in for places that Slang does not give."""
    reports: list[tuple[str, Span, str]] = []
    for severity, name, line, column, last_line, end, message in _ROW.findall(diagnostics):
        span = start
        if name and int(line):
            length = int(end) - int(column) if last_line == line else 1
            span = Span(source_of(name) or SourceFile(name, ""), int(line), max(int(column), 1), max(length, 1))
        if not severity.startswith("span"):
            reports.append((severity, span, message))
        elif message and reports and reports[-1][1] == span:
            kind, _, title = reports.pop()
            reports.append((kind, span, message if _repeats(message, title) else f"{title}: {message}"))

    errors: list[tuple[Span, str, list[tuple[Span, str]]]] = []
    notes: list[tuple[Span, str]] = []
    for severity, span, message in reports:
        if severity == "note":
            notes.append((span, message))
            continue
        notes = []
        if "error" in severity:
            errors.append((span, message.rstrip("."), notes))
    if not errors:
        return CompileError(start, f"Slang's compiler failed: {diagnostics.strip()[:1000] or 'it gave no reason'}")
    placed = [each for each in errors if each[0] is not start] or errors
    return CompileError.of([CompileError(span, text, notes=notes[:3]) for span, text, notes in placed[: limits.ERRORS]])


def error_count(diagnostics: str) -> int:
    return sum("error" in severity for severity, *_ in _ROW.findall(diagnostics))


def _repeats(message: str, title: str) -> bool:
    return title.lower() in message.lower()
