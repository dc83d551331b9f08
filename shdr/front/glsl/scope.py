"""Names, and what they stand for."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from shdr.lower import functions
from shdr.lower.types import Type
from shdr.lower.values import Operand
from shdr.support.errors import CompileError
from shdr.support.span import Span


@dataclass(eq=False)
class Routine(functions.SourceFunction):
    """One overload of a shader's function."""

    is_defined: bool = False
    calls: dict[Routine, Span] = field(default_factory=dict)
    live_calls: dict[Routine, Span] = field(default_factory=dict)  # those that no constant condition rules out
    deferred: list[CompileError] = field(default_factory=list)  # errors only if it is reachable

    def __str__(self) -> str:
        parameters = (f"{each.access.qualifiers.text} {each.type} {each.name}".strip() for each in self.parameters)
        return f"{self.result} {self.name}({', '.join(parameters)})"

    @property
    def types(self) -> tuple[Type, ...]:
        return tuple(parameter.type for parameter in self.parameters)


@dataclass(slots=True)
class Broken:
    """A name whose declaration failed. Using it fails alike, which adds nothing to the report."""

    error: CompileError


@dataclass(slots=True)
class Routines:
    overloads: list[Routine] = field(default_factory=list)
    broken: Broken | None = None  # an overload that could not be declared


Symbol = Operand | Type | Routines | Broken


class Scope:
    """A stack of the names that each enclosing block declares, the global ones first."""

    def __init__(self) -> None:
        self._frames: list[dict[str, tuple[Symbol, Span]]] = [{}]

    @property
    def is_global(self) -> bool:
        return len(self._frames) == 1

    @contextmanager
    def nested(self) -> Iterator[None]:
        self._frames.append({})
        try:
            yield
        finally:
            self._frames.pop()

    @contextmanager
    def outermost(self) -> Iterator[None]:
        frames, self._frames = self._frames, self._frames[:1]
        try:
            yield
        finally:
            self._frames = frames

    def find(self, name: str) -> Symbol | None:
        for frame in reversed(self._frames):
            if name in frame:
                return frame[name][0]
        return None

    def find_here(self, name: str) -> Symbol | None:
        return self._frames[-1].get(name, (None,))[0]

    def symbols_here(self) -> list[Symbol]:
        return [symbol for symbol, _ in self._frames[-1].values()]

    def declare(self, name: str, symbol: Symbol, span: Span) -> None:
        if earlier := self._frames[-1].get(name):
            raise CompileError(span, f"'{name}' is already declared", notes=[(earlier[1], "it was declared here")])
        self.replace(name, symbol, span)

    def replace(self, name: str, symbol: Symbol, span: Span) -> None:
        self._frames[-1][name] = symbol, span

    def names(self, kind: type) -> list[str]:
        return [name for frame in self._frames for name, (symbol, _) in frame.items() if isinstance(symbol, kind)]
