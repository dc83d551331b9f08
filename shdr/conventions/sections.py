"""A file that holds several stages."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from shdr.front.text.settings import Settings
from shdr.ir.program import Kind
from shdr.ir.stages import FragmentProgram


@dataclass(frozen=True)
class Sections:
    """The settings under which the file is each of its shaders."""

    kind: Kind
    main: Settings
    vertex: Settings | None = None
    finish: Callable[[FragmentProgram], FragmentProgram] = lambda program: program  # adds what the host supplies


def blank(line: str) -> str:
    """Spaces in place of a line, so that all else stays where it is."""
    return " " * len(line)
