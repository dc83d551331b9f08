"""Places in the user's source. They travel from token to IR node."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple


@dataclass(frozen=True, eq=False, slots=True)
class SourceFile:
    """A file's name as errors show it, and its whole text."""

    name: str
    text: str = field(repr=False)


class Span(NamedTuple):
    """A stretch of one line. Lines and columns count from 1.

    A token that a macro produced has the place of the outermost macro use, and `origin` is where it was spelled.
    """

    file: SourceFile
    line: int
    column: int
    length: int = 1
    origin: Span | None = None
