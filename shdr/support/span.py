"""Places in the user's source. They travel from token to IR node."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple


@dataclass(frozen=True, eq=False, slots=True)
class SourceFile:
    """A file's name as errors show it, and its whole text, with lines that end in a line feed."""

    name: str
    text: str = field(repr=False)
    first_line: int = 1  # the number of the text's first line, which `#line` can change
    embedded: Embedded | None = field(default=None, repr=False)  # the shader, if the file is a host program
    binary: bytes = field(default=b"", repr=False)  # a SPIR-V module, which has no text

    def line_text(self, line: int) -> str:
        """The line of that number; empty if there is none."""
        index = line - self.first_line
        lines = self.text.split("\n", index + 1) if 0 <= index <= len(self.text) else []
        return lines[index] if 0 <= index < len(lines) else ""


class Embedded(NamedTuple):
    """A shader spelled as string literals in a host program."""

    name: str
    text: str
    marks: tuple[tuple[int, int], ...]  # (offset in `text`, offset in the host), wherever the two fall out of step


class Span(NamedTuple):
    """A stretch of one line. Lines and columns count from 1.

    A token that a macro produced has the place of the outermost macro use, and `origin` is where it was spelled.
    """

    file: SourceFile
    line: int
    column: int
    length: int = 1
    origin: Span | None = None
