"""The state of one translation. The checker is a set of functions over it, which check and build IR in one walk."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from shdr.front.glsl import layouts, storage
from shdr.front.glsl.dialect import Dialect
from shdr.front.glsl.qualifiers import UNQUALIFIED, Qualifiers
from shdr.front.glsl.scope import Broken, Routine, Routines, Scope
from shdr.front.glsl.storage import Stored
from shdr.front.glsl.types import Type
from shdr.front.glsl.unsupported import Unsupported
from shdr.front.glsl.values import Access, Operand, Parts, Value, Variables
from shdr.front.text.settings import Settings
from shdr.front.text.tokens import Preprocessed
from shdr.ir.builder import Builder
from shdr.ir.nodes import Body, Declare, Function, Label, Memory, Space, Var
from shdr.ir.program import Constant, Port
from shdr.support import limits
from shdr.support.errors import CompileError
from shdr.support.span import Span

if TYPE_CHECKING:
    from shdr.front.glsl.stage import Stage

_MOST_SPLIT = 4 * limits.VALUE_SCALARS


class TooManyErrors(Exception):
    """Ends the checking, once `limits.ERRORS` have been reported."""


@dataclass
class Frame:
    """The function being built, or the globals' initialisers."""

    routine: Routine
    outputs: list[Operand] = field(default_factory=list)  # the `out` parameters that it returns
    breaks: list[Label] = field(default_factory=list)
    loops: list[Label] = field(default_factory=list)
    returns_a_value: bool = False
    is_skipped: bool = False  # the present statement is under a condition that is constant and false


class Unit:
    stage: Stage

    def __init__(self, source: Preprocessed, settings: Settings, frame: Frame, *, is_library: bool = False) -> None:
        self.source, self.settings, self.is_library = source, settings, is_library
        self.dialect = Dialect(source)
        self.scope = Scope()
        self.frame = self.global_frame = frame
        # `precise` reaches back to everything that feeds its variable, so such a shader fuses nothing.
        is_precise = any(token.text == "precise" for token in source.tokens)
        self.builder = Builder(frame.routine.function.body, fuse=not is_precise)
        self.errors: list[CompileError] = []

        self.ports: list[Port] = []
        self.globals: list[Var] = []
        self.internal: list[Memory] = []
        self.constants: list[Constant] = []
        self.function_names: set[str] = set()  # of the whole source, for hints
        self.routines: list[Routine] = []
        self.routines_by_signature: dict[tuple[str, tuple[Type, ...]], Routine] = {}
        self.block_defaults: dict[str, Qualifiers] = {}  # by storage
        self.block_names: dict[tuple[str | None, str], Span] = {}  # by storage and name
        self.counter_offsets: dict[tuple[int | None, int], str] = {}  # the counter at each binding and offset
        self.bytes_used = dict.fromkeys((Space.PRIVATE, Space.SHARED), 0)
        self.shared_blocks = Memory("shared blocks", Space.SHARED, 0)
        self.locations: dict[Hashable, str] = {}  # the input or output in each component of each

        self.effects = 0  # counts assignments and calls, to tell whether an expression may have changed anything
        self.depth = 0  # of the syntax tree
        self.unset: set[Var] = set()  # declared with no initialiser
        self._scalars_split = 0
        self._tables: dict[tuple[Type, Parts], Stored] = {}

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
                self.frame.routine.refusals.append(error)
        elif error not in self.errors:
            self.errors.append(error)
            if len(self.errors) >= limits.ERRORS:
                raise TooManyErrors

    @contextmanager
    def declaring(self, names: Sequence[str], span: Span) -> Iterator[None]:
        """Carries on after a faulty declaration. An unsupported global is no fault until it is used."""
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

    def allocate(self, type: Type, access: Access, span: Span) -> Stored | Variables:
        """A new variable of the invocation's own."""
        if storage.is_large(type):
            self.count_bytes(Space.PRIVATE, layouts.packed(type).size, span)
        else:
            self.count_scalars(type, span)
        return storage.allocate(type, access, self.builder)

    def count_scalars(self, type: Type, span: Span) -> None:
        """To be called before a value is split into scalars, which takes time and memory for each."""
        if type.count <= storage.MOST_SCALARS:
            return
        if type.count > limits.VALUE_SCALARS:
            raise CompileError(span, f"a value of type {type} has more than {limits.VALUE_SCALARS} components")
        self._scalars_split += type.count
        if self._scalars_split > _MOST_SPLIT:
            raise CompileError(span, f"the large values that are used whole have over {_MOST_SPLIT} components in all")

    def count_bytes(self, space: Space, size: int, span: Span) -> None:
        limit = limits.SHARED_BYTES if space is Space.SHARED else limits.PRIVATE_BYTES
        if self.bytes_used[space] + size > limit:
            raise CompileError(span, f"the {space.value} variables take more than the limit of {limit >> 20} MiB")
        self.bytes_used[space] += size

    def new_global(
        self, name: str, type: Type, span: Span, locked: str | None = None, qualifiers: Qualifiers = UNQUALIFIED
    ) -> Stored | Variables:
        """A variable that every function sees, zero at the start. `locked` binds only the shader's own code."""
        place = self.allocate(type, Access(name, locked, qualifiers), span)
        if isinstance(place, Variables):
            self.globals += place.parts
        return place

    def leave_unset(self, place: Stored | Variables) -> None:
        if isinstance(place, Variables):
            self.unset.update(place.parts)
            for part in place.parts:
                self.builder.emit(Declare(part))
        elif isinstance(place.memory, Memory):
            self.builder.emit(Declare(place.memory))

    def table(self, value: Value) -> Stored:
        """A constant, in memory."""
        key = value.type, value.parts
        if key not in self._tables:
            shape = layouts.packed(value.type)
            data = layouts.constant_bytes(shape, value.parts)
            memory = Memory(value.access.name or "constant", Space.CONSTANT, shape.size, data)
            self._tables[key] = Stored(value.type, shape, memory, value.access)
        return self._tables[key]

    def as_source(self, operand: Operand) -> Operand:
        """What to copy from: a large constant comes from memory, in a loop."""
        if storage.is_large(operand.type) and isinstance(operand, Value) and operand.is_constant:
            return self.table(operand)
        return operand

    def main(self) -> Function | None:
        found = self.scope.find("main")
        defined = [each for each in found.overloads if each.is_defined] if isinstance(found, Routines) else []
        return defined[0].function if defined else None

    @property
    def initialisers(self) -> Body:
        return self.global_frame.routine.function.body
