"""The `ignore` option: findings that the user knows of, and leaves out."""

from __future__ import annotations

import os
import re
from collections.abc import Hashable, Iterable, Mapping
from typing import NamedTuple, get_args

from shdr.instrument.findings import Finding, Kind
from shdr.support.errors import BindingError, did_you_mean, printable

Matches = Mapping[str, set[Hashable]]  # for each entry, the findings that it has matched, known by kind and lines

_ENTRY = re.compile(r"(?P<kind>[^:]*)(?::(?P<file>.*?)(?::(?P<line>[0-9]+))?)?", re.DOTALL)


class IgnoreRule(NamedTuple):
    kind: str
    file: tuple[str, ...]  # the last components of a path
    line: int | None

    def matches(self, kind: str, file: str, line: int) -> bool:
        paths = _components(file), _components(os.path.abspath(file))
        in_file = not self.file or any(path[-len(self.file) :] == self.file for path in paths)
        return kind == self.kind and in_file and self.line in (None, line)


def parse(text: str) -> IgnoreRule:
    """Reads "KIND", "KIND:FILE" or "KIND:FILE:LINE"."""
    match = _ENTRY.fullmatch(text)
    assert match
    kinds = get_args(Kind)
    if match["kind"] not in kinds:
        hint = did_you_mean(match["kind"], kinds) or f"the kinds are {', '.join(kinds)}"
        raise BindingError(f"cannot ignore '{text}', as there is no kind of finding '{match['kind']}'; {hint}")
    file = _components(match["file"] or "")
    if match["file"] is not None and not file:
        raise BindingError(f"cannot ignore '{text}', as it names no file; write KIND, KIND:FILE or KIND:FILE:LINE")
    return IgnoreRule(match["kind"], file, int(match["line"]) if match["line"] else None)


def _components(path: str) -> tuple[str, ...]:
    """Either slash separates them, so that one golden test serves every system."""
    return tuple(part for part in re.split(r"[/\\]", path) if part not in ("", "."))


class Ignoring:
    """Filters the findings of a kernel's launches, and remembers what each entry has matched."""

    def __init__(self, matches: Matches) -> None:
        self.entries, self.matches = {text: parse(text) for text in matches}, matches

    def covers(self, kind: Kind, file: str, line: int) -> bool:
        return any(entry.matches(kind, file, line) for entry in self.entries.values())

    def remaining(self, findings: Iterable[Finding]) -> list[Finding]:
        kept = []
        for finding in findings:
            places = {(finding.file, finding.line)}
            if finding.other_file and finding.other_line:
                places.add((finding.other_file, finding.other_line))
            entries = self.entries.items()
            matching = [text for text, entry in entries if any(entry.matches(finding.kind, *at) for at in places)]
            for text in matching:
                self.matches[text].add((finding.kind, frozenset(places)))
            if not matching:
                kept.append(finding)
        return kept


def merged(kernels: Iterable[Matches]) -> Matches:
    found: dict[str, set[Hashable]] = {}
    for matches in kernels:
        for text, findings in matches.items():
            found.setdefault(text, set()).update(findings)
    return found


def summary(kernels: Iterable[Matches]) -> list[str]:
    """Lines that say how many findings some kernels ignored in all, and which entries matched nothing in any."""
    matches = merged(kernels)
    count = len(set().union(*matches.values()))
    lines = [f"{count:,} {'finding was' if count == 1 else 'findings were'} ignored"] if count else []
    return lines + [printable(f"ignoring '{text}' matched nothing") for text, found in matches.items() if not found]
