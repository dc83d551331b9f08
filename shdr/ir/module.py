"""A source that has been read and checked, from which each of its entry points makes a program."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from shdr.ir.program import Language, Program, Stage
from shdr.ir.signatures import Signature
from shdr.support.errors import CompileError, SeveralEntries, did_you_mean
from shdr.support.span import Span


class EntryPoint(NamedTuple):
    name: str
    stage: Stage
    span: Span


class Module(ABC):
    """What a front end's `read(file, settings, stage)` gives.

    Modules are cached, so one serves many kernels: making a program must not change those made before. Only one thread
    at a time is let in, and it may recurse deeply.
    """

    language: Language
    entry_points: Sequence[EntryPoint]

    @abstractmethod
    def program(self, entry: str | None = None) -> Program:
        """The program of an entry point, or of the only one. With none at all, a program with no entry."""

    def portability_errors(self) -> list[CompileError]:
        """What shdr accepts but the language's own API refuses, for the `limits` option."""
        return []

    def signatures(self) -> Mapping[str, Sequence[Signature]]:
        """The overloads of each function that Python may call."""
        return {}

    def function_program(self, whole: Program, name: str, overload: int) -> Program:
        """A program that calls one of `signatures` for each element of some buffers. `whole` is one of `program`'s."""
        raise NotImplementedError


def choose(
    entry_points: Sequence[EntryPoint], name: str | None, start: Span, noun: str = "entry point"
) -> EntryPoint | None:
    """The one of that name; with no name, the only one, if there is any. `start` places the error if there is none."""
    names = [each.name for each in entry_points]
    if name is None:
        if len(names) > 1:
            raise SeveralEntries(entry_points[1].span, f"{noun}s", names)
        return entry_points[0] if names else None
    if name not in names:
        hint = did_you_mean(name, names) or (f"the {noun}s are {', '.join(names)}" if names else None)
        raise CompileError(entry_points[0].span if names else start, f"there is no {noun} '{name}'", hint)
    return entry_points[names.index(name)]
