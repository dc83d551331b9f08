"""The checked program: what `check` makes of the syntax tree, and `lowering` turns into IR.

Names are resolved, conversions and loads are explicit, constants are folded, and `for` and `while` have become loops.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass, field
from enum import Enum, IntEnum, auto
from typing import NamedTuple

from shdr.front.wgsl.types import Pointer
from shdr.ir.program import Size, Stage
from shdr.lower.types import VOID, Type
from shdr.lower.values import Operand, Value
from shdr.support.errors import CompileError
from shdr.support.span import Span

Emitter = Callable[..., Operand]  # from a builder and an operand for each argument


class Time(IntEnum):
    """When an expression's value is settled."""

    CONST = 0
    OVERRIDE = 1
    RUNTIME = 2


@dataclass(eq=False, slots=True)
class Variable:
    """A `var`, a `let` or a parameter."""

    name: str
    span: Span
    type: Type
    keyword: str  # "var", "let" or "parameter"
    space: str = "function"
    access: str = "read_write"
    initialiser: Expr | None = None
    place: tuple[int, int] | None = None  # a resource's group and binding
    is_written: bool = False  # anywhere in the source, after its initialiser

    @property
    def root(self) -> Variable:
        """The variable or pointer parameter whose memory this name reaches."""
        aliased = self.keyword == "let" and self.initialiser and self.initialiser.root
        return aliased or self

    @property
    def is_global(self) -> bool:
        return self.space != "function"


@dataclass(eq=False, slots=True)
class Expr:
    """One that is of no subclass is a constant."""

    span: Span
    type: Type  # of a reference, the type that is stored there
    _: KW_ONLY
    time: Time = Time.RUNTIME
    value: Value | None = None  # before run time too, it is None if its evaluation was skipped or failed
    reference: Pointer | None = None  # if it stands for memory, what `&` would make of it
    root: Variable | None = None  # of a reference or a pointer
    has_calls: bool = False  # to the shader's own functions, which may assign to variables


@dataclass(eq=False, slots=True)
class Use(Expr):
    variable: Variable


@dataclass(eq=False, slots=True)
class Load(Expr):
    source: Expr


@dataclass(eq=False, slots=True)
class Zero(Expr):
    """A zero value that is too large to be a constant."""


@dataclass(eq=False, slots=True)
class Part(Expr):
    """A member or a component, or with several positions a swizzle."""

    base: Expr
    positions: Sequence[int]


@dataclass(eq=False, slots=True)
class Element(Expr):
    base: Expr
    index: Expr


class Cooperation(Enum):
    """What a built-in does with other invocations, which the uniformity analysis must know."""

    NONE = auto()
    VARIES = auto()  # it reads memory that others may write
    BARRIER = auto()
    DERIVATIVE = auto()
    SUBGROUP = auto()


@dataclass(eq=False, slots=True)
class Operation(Expr):
    """An operator, a conversion, a constructor or a built-in function. It gets a pointer as the place it points to."""

    emit: Emitter
    arguments: Sequence[Expr]
    name: str = ""
    cooperation: Cooperation = Cooperation.NONE
    is_exempt: bool = False  # a diagnostic filter lets it stand where control flow is not uniform


@dataclass(eq=False, slots=True)
class ShortCircuit(Expr):
    operator: str
    left: Expr
    right: Expr


@dataclass(eq=False, slots=True)
class Call(Expr):
    function: Function
    arguments: Sequence[Expr]


@dataclass(eq=False, slots=True)
class Statement:
    span: Span


Body = list[Statement]


@dataclass(eq=False, slots=True)
class Declare(Statement):
    variable: Variable


@dataclass(eq=False, slots=True)
class Assign(Statement):
    target: Expr
    value: Expr
    alias: Variable | None = None  # in `+=` and the like, the name by which `value` reads the target


@dataclass(eq=False, slots=True)
class Evaluate(Statement):
    expression: Expr


class Arm(NamedTuple):
    span: Span
    condition: Expr
    body: Body


@dataclass(eq=False, slots=True)
class If(Statement):
    arms: Sequence[Arm]  # the `if`, and each `else if`
    otherwise: Body


class Clause(NamedTuple):
    span: Span
    values: Sequence[int | None]  # None for `default`
    body: Body


@dataclass(eq=False, slots=True)
class Switch(Statement):
    selector: Expr
    clauses: Sequence[Clause]


@dataclass(eq=False, slots=True)
class Loop(Statement):
    body: Body
    continuing: Body


@dataclass(eq=False, slots=True)
class Jump(Statement):
    keyword: str  # return, break, continue or discard
    value: Expr | None = None


class Slot(NamedTuple):
    """An input or an output of an entry point: a parameter, the result, or a member of a struct that is one."""

    name: str
    span: Span
    type: Type
    builtin: str | None = None
    location: int | None = None
    interpolation: str | None = None
    blend_source: int | None = None


@dataclass(eq=False)
class Entry:
    stage: Stage
    inputs: list[Slot]
    outputs: list[Slot]
    local_size: Size | None = None
    subgroup_size: int | None = None


@dataclass(eq=False)
class Function:
    name: str
    span: Span
    parameters: list[Variable] = field(default_factory=list)
    result: Type = VOID
    body: Body = field(default_factory=list)
    must_use: bool = False
    entry: Entry | None = None
    # The globals and pointer parameters through which it reaches memory, itself or in what it calls.
    reads: set[Variable] = field(default_factory=set)
    writes: set[Variable] = field(default_factory=set)
    depth: int = 0  # of its tree, with those of the functions that are built anew for its calls
    has_effects: bool = False  # besides `writes`: it waits, discards or stores to a texture


class StageLimit(NamedTuple):
    stages: tuple[Stage, ...]
    span: Span
    what: str


Meaning = Type | Expr | Variable | Function  # an `Expr` for a const or an override


@dataclass(eq=False)
class Global:
    """A declaration outside all functions."""

    name: str
    span: Span
    meaning: Meaning | None = None  # None until it is checked, and if that failed
    uses: dict[Global, None] = field(default_factory=dict)  # those that it names
    stage_limits: list[StageLimit] = field(default_factory=list)
    # Errors that depend on overrides count only for the entry points that use the declaration.
    pipeline_errors: list[CompileError] = field(default_factory=list)

    def closure(self) -> list[Global]:
        """Itself, and all that it uses directly or not."""
        found, seen = [self], {self}
        for each in found:
            found += [used for used in each.uses if used not in seen]
            seen.update(each.uses)
        return found
