"""The state of a translation: of the whole source, and of the function in hand."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from shdr.front.opencl import spaces
from shdr.front.opencl.declaring.copies import Copy
from shdr.front.opencl.errors import Unsupported, error_at, unsupported
from shdr.front.opencl.evaluating import places
from shdr.front.opencl.evaluating.conversions import convert, truth
from shdr.front.opencl.parsing.parser import Parser
from shdr.front.opencl.parsing.survey import Survey
from shdr.front.opencl.parsing.syntax import Node, Range
from shdr.front.opencl.scope import Routine, Scope, Symbol
from shdr.front.opencl.types import is_integer
from shdr.ir import walk
from shdr.ir.builder import Builder
from shdr.ir.nodes import Apply, Body, Const, Declare, Expr, Function, Memory, Region, Space, Statement, Var
from shdr.ir.ops import Op
from shdr.ir.types import U32, Scalar
from shdr.lower.jumps import Mark, Switch
from shdr.lower.lowering import Lowering
from shdr.lower.storage import Stored
from shdr.lower.types import Type
from shdr.lower.values import Operand, Value
from shdr.support import limits
from shdr.support.errors import CompileError
from shdr.support.span import Span

Rule = Callable[["Context", Node], Any]  # translates one class of node; an expression's gives an `Operand`


@dataclass
class Unit:
    """A source file with its includes."""

    parser: Parser
    rules: Mapping[type, Rule]
    scope: Scope
    fuse: bool
    errors: list[CompileError] = field(default_factory=list)
    prologue: Body = field(default_factory=list)  # sets the constants that are not known until the launch
    buffers: list[Memory] = field(default_factory=list)  # program-scope variables
    defined: dict[Node, Type] = field(default_factory=dict)  # `struct {...} a, b;` defines one type, not two
    # What each image is read or written as: by its texels' memory, or by the parameter that holds their region.
    texel_types: dict[Memory | Expr, set[Scalar]] = field(default_factory=dict)
    space_of: Function = field(default_factory=spaces.declare)
    events: Var = field(default_factory=lambda: Var(U32))  # counts the asynchronous copies that a work-item has begun
    depth: int = 0

    def texel_types_of(self, region: Expr) -> set[Scalar]:
        return self.texel_types.setdefault(region.memory if isinstance(region, Region) else region, set())

    def raise_errors(self) -> None:
        if self.errors:
            raise CompileError.of(self.errors)


class _Lowering(Lowering):
    def may_speculate(self, *parts: Expr) -> bool:
        """Kernels often guard against a NaN with `?:`, so no arithmetic on floats is speculated."""
        return not any(
            isinstance(node, Apply) and (node.op in (Op.DIV, Op.REM) or (node.type.is_float and node.op is not Op.NEG))
            for node in walk.subexpressions(*parts)
        )


class Context(Builder):
    """Builds one function, or with no `routine` the declarations outside functions."""

    def __init__(self, unit: Unit, routine: Routine | None = None, survey: Survey | None = None) -> None:
        super().__init__(None if routine else unit.prologue, fuse=unit.fuse)
        self.unit, self.routine, self.lowering = unit, routine, _Lowering(self)
        self.survey = survey or Survey()
        self.scope = Scope(unit.scope) if routine else unit.scope
        self.leave: Callable[[], Statement] | None = None  # makes what `break` does here
        self.repeat: Callable[[], Statement] | None = None  # and `continue`
        self.switch: Switch | None = None
        self.marks: dict[str, Mark] = {}  # the function's labels
        self.has_jumps = False
        self.arrays: list[tuple[Scope, Memory]] = []  # the variables in memory so far
        self.addressing = False  # in the operand of `&`, which is not accessed
        self.copies: list[Copy] = []
        self.deferred: CompileError | None = None  # the first unsupported thing; an error only if a kernel reaches it

    def visit(self, node: Node) -> Any:
        outer, self.span = self.span, node.coord or self.span
        rule = self.unit.rules.get(type(node))
        if rule is None:
            raise unsupported(self, "constructs of this kind")
        if self.unit.depth >= limits.TREE_DEPTH:
            raise error_at(self, f"this is nested more than {limits.TREE_DEPTH:,} deep")
        self.unit.depth += 1
        try:
            return rule(self, node)
        finally:
            self.unit.depth -= 1
            self.span = outer

    def value(self, node: Node) -> Value:
        operand = self.visit(node)
        if isinstance(operand, Value):
            return operand
        with self.at(node.coord):
            return places.read(self, operand)

    def converted(self, node: Node, type: Type) -> Value:
        with self.at(node.coord):
            return convert(self, self.value(node), type)

    def condition(self, node: Node) -> Expr:
        with self.at(node.coord):
            return truth(self, self.value(node))

    def unevaluated(self, node: Node) -> Operand:
        with self.into([]):
            return self.visit(node)

    def integer(self, node: Node, purpose: str) -> int:
        with self.into([]), self.at(node.coord):
            value = self.value(node)
            if not is_integer(value.type) or not isinstance(value.scalar, Const):
                raise error_at(self, f"{purpose} must be a constant integer")
        return int(value.scalar.value)

    def bounds(self, node: Node, purpose: str) -> tuple[int, int]:
        """The first and last of a range, or one integer twice."""
        if isinstance(node, Range):
            return self.integer(node.first, purpose), self.integer(node.last, purpose)
        value = self.integer(node, purpose)
        return value, value

    def declare(self, name: str, symbol: Symbol) -> None:
        if name in self.scope.names and not isinstance(self.scope.names[name], CompileError):
            raise error_at(self, f"'{name}' is already declared in this scope")
        self.scope.names[name] = symbol
        if isinstance(symbol, Stored) and isinstance(symbol.memory, Memory):
            self.arrays.append((self.scope, symbol.memory))

    def redeclarations(self, arrays: Iterable[tuple[Scope, Memory]]) -> Body:
        """To go ahead of a jump over their declarations, or else they would keep what an earlier trip or call left."""
        return [Declare(memory, span=memory.span) for _, memory in arrays if memory.space is Space.PRIVATE]

    @contextmanager
    def at(self, span: Span | None) -> Iterator[None]:
        outer, self.span = self.span, span or self.span
        try:
            yield
        finally:
            self.span = outer

    @contextmanager
    def changing(self, **state: Any) -> Iterator[None]:
        """Sets some attributes for a while."""
        outer = {name: getattr(self, name) for name in state}
        vars(self).update(state)
        try:
            yield
        finally:
            vars(self).update(outer)

    @contextmanager
    def recovering(self) -> Iterator[None]:
        """Notes an error and goes on, so that one run reports several."""
        try:
            yield
        except Unsupported as error:
            self.deferred = self.deferred or error
        except CompileError as error:
            if len(self.unit.errors) >= limits.ERRORS:
                self.unit.raise_errors()
            self.unit.errors.append(error)
