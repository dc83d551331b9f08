"""What names stand for."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

from shdr.front.opencl.parsing.syntax import Node
from shdr.front.opencl.types import Qualified, Signature
from shdr.lower import functions
from shdr.lower.types import Type
from shdr.lower.values import Operand
from shdr.support.errors import CompileError
from shdr.support.span import Span


@dataclass(eq=False)
class Routine:
    """A function of the user's."""

    name: str
    signature: Signature
    span: Span
    is_kernel: bool = False
    attributes: dict[str, list[Node]] = field(default_factory=dict)
    definition: Node = None
    # The rest is set when it is translated.
    lowered: functions.SourceFunction | None = None
    finished: bool = False
    deferred: CompileError | None = None


# A list holds a function's overloads and `Qualified` is a typedef. An error stands for a declaration that failed:
# each use raises it again, so that it is reported once and an unsupported one only if it matters.
Symbol = Operand | Qualified | list[Routine] | CompileError


class Scope:
    def __init__(self, outer: Scope | None = None) -> None:
        self.outer = outer
        self.names: dict[str, Symbol] = {}
        self.tags: dict[str, Type] = {}

    def outwards(self) -> Iterator[Scope]:
        scope: Scope | None = self
        while scope:
            yield scope
            scope = scope.outer

    def find(self, name: str) -> Symbol | None:
        for scope in self.outwards():
            symbol = scope.names.get(name)
            if isinstance(symbol, CompileError):
                raise symbol
            if symbol is not None:
                return symbol
        return None

    def find_tag(self, name: str) -> Type | None:
        return next((scope.tags[name] for scope in self.outwards() if name in scope.tags), None)

    def visible(self) -> list[str]:
        return [name for scope in self.outwards() for name in scope.names]
