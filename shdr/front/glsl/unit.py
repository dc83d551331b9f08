"""The state of one translation. The checker is a set of functions over it, which check and build IR in one walk."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from shdr.front.glsl.dialect import Dialect
from shdr.front.glsl.scope import Broken, Routine, Routines, Scope
from shdr.front.glsl.stages.stage import Stage
from shdr.front.glsl.unsupported import Unsupported
from shdr.front.text.settings import Settings
from shdr.front.text.tokens import Preprocessed
from shdr.ir.nodes import Function, Label, Memory, Space
from shdr.lower.lowering import Lowering
from shdr.lower.types import VOID, Qualifiers, Type
from shdr.support import limits
from shdr.support.errors import CompileError
from shdr.support.span import Span


class TooManyErrors(Exception):
    """Ends the checking, once `limits.ERRORS` have been reported."""


@dataclass
class Frame:
    """The function being built, or the globals' initialisers."""

    routine: Routine
    breaks: list[Label] = field(default_factory=list)
    loops: list[Label] = field(default_factory=list)
    returns_a_value: bool = False
    is_skipped: bool = False  # the present statement is under a condition that is constant and false


class Unit(Lowering):
    """One pass over a GLSL source: its scopes, its errors, and what has been lowered so far."""

    stage: Stage

    def __init__(self, source: Preprocessed, settings: Settings, *, is_library: bool = False) -> None:
        self.source, self.settings, self.is_library = source, settings, is_library
        self.dialect = Dialect(source)
        self.scope = Scope()
        self.frame = self.global_frame = Frame(Routine("", VOID, [], source.end))
        # `precise` reaches back to everything that feeds its variable, so such a shader fuses nothing.
        super().__init__(fuse=not any(token.text == "precise" for token in source.tokens))
        if is_library:
            self.hazards = frozenset()
        self.errors: list[CompileError] = []

        self.function_names: set[str] = set()  # of the whole source, for hints
        self.routines: list[Routine] = []
        self.routines_by_signature: dict[tuple[str, tuple[Type, ...]], Routine] = {}
        self.block_defaults: dict[str, Qualifiers] = {}  # by storage
        self.block_names: dict[tuple[str | None, str], Span] = {}  # by storage and name
        self.counter_offsets: dict[tuple[int | None, int], str] = {}  # the counter at each binding and offset
        self.shared_blocks = Memory("shared blocks", Space.SHARED, 0)
        self.locations: dict[Hashable, str] = {}  # the input or output in each component of each

        self.vulkan_only: Span | None = None  # the first use of a type that no export can express
        self.effects = 0  # counts assignments and calls, to tell whether an expression may have changed anything
        self.depth = 0  # of the syntax tree

        # What only later lines reveal, such as the length of `float a[];`. The source is then translated again.
        self.hindsight: dict[Hashable, int] = {}
        self.is_stale = False

    def learn(self, key: Hashable, value: int) -> None:
        if self.hindsight.get(key) != value:
            self.hindsight[key] = value
            self.is_stale = True

    def at(self, span: Span) -> None:
        """Gives a span to the statements that follow."""
        self.builder.span = None if self.is_library else span

    def descend(self, span: Span) -> None:
        """Enters a node of the syntax tree. Whatever happens, the caller takes 1 from `depth` again."""
        self.depth += 1
        if self.depth > limits.TREE_DEPTH:
            raise CompileError(span, f"the code is nested more than {limits.TREE_DEPTH} deep")

    def report(self, error: CompileError) -> None:
        if isinstance(error, Unsupported):
            if not self.frame.is_skipped:
                self.frame.routine.deferred.append(error)
        elif error not in self.errors:
            self.errors.append(error)
            if len(self.errors) >= limits.ERRORS:
                raise TooManyErrors

    @contextmanager
    def declaring(self, names: Sequence[str], span: Span) -> Iterator[None]:
        """Carries on after an invalid declaration. An unsupported global is no error until it is used."""
        try:
            yield
        except CompileError as error:
            for name in names:
                if self.scope.find_here(name) is None:
                    self.scope.replace(name, Broken(error), span)
            if not (isinstance(error, Unsupported) and self.scope.is_global):
                self.report(error)

    def check_name(self, name: str, span: Span) -> None:
        if self.is_library:
            return
        if name.startswith("gl_"):
            raise CompileError(span, f"'{name}' cannot be declared: names that start with 'gl_' are reserved")
        if self.dialect.reserves(name):
            raise CompileError(span, f"'{name}' is a reserved word", "choose another name")

    def main(self) -> Function | None:
        found = self.scope.find("main")
        defined = [each for each in found.overloads if each.is_defined] if isinstance(found, Routines) else []
        return defined[0].function if defined else None
