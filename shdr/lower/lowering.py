"""The state of one translation to IR."""

from __future__ import annotations

from shdr.ir import walk
from shdr.ir.builder import Builder
from shdr.ir.nodes import Apply, Body, Call, Const, Declare, Expr, Function, Memory, Space, Statement, Var
from shdr.ir.ops import Op
from shdr.ir.program import Constant, Language, Port, Program, Stage
from shdr.lower import layouts, storage
from shdr.lower.storage import Stored
from shdr.lower.types import UNQUALIFIED, Opaque, Qualifiers, Type, child_count, contains
from shdr.lower.values import Access, Operand, Parts, Value, Variables
from shdr.support import limits
from shdr.support.errors import CompileError
from shdr.support.span import Span

_MOST_SPLIT = 4 * limits.VALUE_SCALARS
_SMALL_TABLE = 4  # a value with more children is indexed in memory, rather than by selects


class Lowering:
    """Collects the parts of a program, makes its variables, and keeps their sizes within the limits.

    Outside any function, `builder` emits into `initialisers`, which run before the entry point.
    """

    hazards = frozenset({Op.DIV, Op.REM, Op.SQRT})  # what the checker may report, and so is never speculated

    def __init__(self, builder: Builder | None = None, *, fuse: bool = True) -> None:
        self.builder = builder or Builder(fuse=fuse)
        self.initialisers: Body = self.builder.body
        self.ports: list[Port] = []
        self.globals: list[Var] = []
        self.internal: list[Memory] = []
        self.constants: list[Constant] = []
        self.bytes_used = dict.fromkeys((Space.PRIVATE, Space.SHARED), 0)
        self.unset: set[Var] = set()  # declared with no initialiser
        self.cooperative: dict[Statement, int] = {}  # what needs whole subgroups, and of which size
        self._scalars_split = 0
        self._tables: dict[tuple[Type, Parts], Stored] = {}

    def started(self, main: Function) -> Function:
        """A function that runs the initialisers, and then `main`."""
        if not self.initialisers:
            return main
        return Function("start", (), (), [*self.initialisers, Call((), main, ())], main.span)

    def program(self, name: str, language: Language, stage: Stage, entry: Function | None) -> Program:
        program = Program(name, stage, entry, list(self.ports), list(self.globals), language=language)
        program.constants, program.internal = list(self.constants), list(self.internal)
        return self.with_subgroups(program)

    def with_subgroups(self, program: Program) -> Program:
        """Notes in a program whether it reaches a cooperative matrix."""
        for function in walk.functions(program.entry) if program.entry and self.cooperative else ():
            for statement in filter(self.cooperative.__contains__, walk.statements(function.body)):
                program.subgroup_size, program.whole_subgroups = self.cooperative[statement], True
        return program

    def allocate(self, type: Type, access: Access, span: Span) -> Stored | Variables:
        """A new variable of the invocation's own."""
        self.count(type, span)
        return storage.allocate(type, access, self.builder.span)

    def allocate_shared(self, type: Type, access: Access, span: Span) -> Stored:
        """A new variable of the workgroup's."""
        place = storage.in_memory(type, Space.SHARED, access, span)
        self.count_bytes(Space.SHARED, place.shape.size, span)
        return place

    def count(self, type: Type, span: Span) -> None:
        """Counts a private variable towards the limits."""
        if storage.is_large(type):
            self.count_bytes(Space.PRIVATE, layouts.packed(type).size, span)
        else:
            self.count_scalars(type, span)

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

    def element(self, base: Operand, index: Expr, span: Span) -> Operand:
        """`base[index]`, of an array, a matrix or a vector. The index may be out of range."""
        length = child_count(base.type)
        if isinstance(index, Const) and index.value >= 0 and (index.value < length or not length):
            return base.child(int(index.value))
        if isinstance(base, Value) and length > _SMALL_TABLE and not contains(base.type, Opaque):
            if base.is_constant:
                return self.table(base).element(self.builder, index)
            copy = self.allocate(base.type, base.access, span)
            copy.write(self.builder, base.parts)
            base = copy
        return base.element(self.builder, index)

    def may_speculate(self, *parts: Expr) -> bool:
        """Whether some expressions may be computed needlessly, without the checker finding an error in them."""
        return not any(
            node in self.unset or (isinstance(node, Apply) and node.op in self.hazards)
            for node in walk.subexpressions(*parts)
        )
