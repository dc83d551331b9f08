"""What differs between kinds of shader. Each stage implements it."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass

from shdr.ir import program
from shdr.ir.builder import Builder
from shdr.ir.nodes import Body, Function
from shdr.ir.program import Program, Size
from shdr.lower.types import Qualifiers, Type, innermost, lengths
from shdr.lower.values import Operand
from shdr.support.errors import CompileError
from shdr.support.span import Span


@dataclass(frozen=True, slots=True)
class Declared:
    """A global variable, its qualifiers already checked. For a block, the type is a struct or an array of them."""

    name: str  # empty for a block with no instance name
    type: Type
    qualifiers: Qualifiers
    span: Span
    is_unsized: bool = False  # the type's first length was left open, and is as long as its subscripts need

    @property
    def dimensions(self) -> str:
        shown = (None, *lengths(self.type)[1:]) if self.is_unsized else lengths(self.type)
        return "".join(f"[{length or ''}]" for length in shown)

    @property
    def text(self) -> str:
        """The declaration, for `Port.declaration`."""
        return f"{self.qualifiers.text} {innermost(self.type)} {self.name}{self.dimensions}".strip()


class Stage(ABC):
    kind: program.Stage
    local_size: Size | None = None  # final once `entry` has run
    has_derivative_groups = False  # a compute shader asks for derivatives, which shdr cannot give it

    @abstractmethod
    def variable(self, name: str, span: Span) -> Operand | None:
        """What an undeclared name stands for, if the stage supplies it. Asked at each use."""

    @abstractmethod
    def declare(self, declared: Declared) -> Operand:
        """Takes an `in` or `out` variable or block, or the redeclaration of a `gl_` variable."""

    @abstractmethod
    def configure(self, qualifiers: Qualifiers, span: Span) -> None:
        """Takes `layout(...) in;` or `layout(...) out;`."""

    def discard(self, builder: Builder, word: str, span: Span) -> None:
        """Emits `discard`, `demote` or `terminateInvocation`."""
        raise CompileError(span, f"'{word}' exists only in fragment shaders", "use return")

    @abstractmethod
    def entry(self, initialisers: Body) -> Function | None:
        """Called after the whole source: wraps `unit.main()`, which the globals' initialisers must precede."""

    def finished(self, program: Program) -> Program:
        """The program to launch, from the one whose entry is the bare shader."""
        return program
