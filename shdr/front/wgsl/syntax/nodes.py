"""The syntax tree. Types are expressions, as in the specification: `array<f32, 4>` is a `Name` with a template list."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from shdr.support.span import Span


@dataclass(eq=False, slots=True)
class Node:
    span: Span


@dataclass(eq=False, slots=True)
class Name(Node):
    text: str
    template: Sequence[Expression] = ()


@dataclass(eq=False, slots=True)
class Literal(Node):
    text: str


@dataclass(eq=False, slots=True)
class Unary(Node):
    operator: str
    operand: Expression


@dataclass(eq=False, slots=True)
class Binary(Node):
    operator: str
    left: Expression
    right: Expression


@dataclass(eq=False, slots=True)
class Call(Node):
    callee: Name
    arguments: Sequence[Expression]


@dataclass(eq=False, slots=True)
class Index(Node):
    base: Expression
    index: Expression


@dataclass(eq=False, slots=True)
class Member(Node):
    base: Expression
    name: str


Expression = Name | Literal | Unary | Binary | Call | Index | Member


@dataclass(eq=False, slots=True)
class Attribute(Node):
    name: str
    arguments: Sequence[Expression]


@dataclass(eq=False, slots=True)
class Attributed(Node):
    attributes: Sequence[Attribute] = field(default=(), kw_only=True)


@dataclass(eq=False, slots=True)
class Typed(Attributed):
    """A struct's member, a parameter, or with no name a function's result."""

    name: str
    type: Name


@dataclass(eq=False, slots=True)
class Declaration(Attributed):
    keyword: str  # var, let, const or override
    template: Sequence[Expression]
    name: str
    type: Name | None
    initialiser: Expression | None


@dataclass(eq=False, slots=True)
class Alias(Node):
    name: str
    type: Name


@dataclass(eq=False, slots=True)
class Struct(Node):
    name: str
    members: Sequence[Typed]


@dataclass(eq=False, slots=True)
class Function(Attributed):
    name: str
    parameters: Sequence[Typed]
    result: Typed | None
    body: Block


@dataclass(eq=False, slots=True)
class Directive(Node):
    keyword: str  # enable, requires or diagnostic
    arguments: Sequence[Expression]


@dataclass(eq=False, slots=True)
class ConstAssert(Node):
    condition: Expression


@dataclass(eq=False, slots=True)
class Block(Attributed):
    statements: Sequence[Node]
    end: Span


@dataclass(eq=False, slots=True)
class Assignment(Node):
    target: Expression | None  # None for `_`
    operator: str  # "=", "+=" and the like, or with no value "++" and "--"
    value: Expression | None


@dataclass(eq=False, slots=True)
class If(Attributed):
    condition: Expression
    then: Block
    otherwise: Block | If | None


@dataclass(eq=False, slots=True)
class Clause(Node):
    selectors: Sequence[Expression | None]  # None for `default`
    body: Block


@dataclass(eq=False, slots=True)
class Switch(Attributed):
    selector: Expression
    body_attributes: Sequence[Attribute]
    clauses: Sequence[Clause]


@dataclass(eq=False, slots=True)
class Loop(Attributed):
    body: Block


@dataclass(eq=False, slots=True)
class Continuing(Node):
    body: Block


@dataclass(eq=False, slots=True)
class For(Attributed):
    """A `while` is one with only a condition."""

    start: Node | None
    condition: Expression | None
    step: Node | None
    body: Block


@dataclass(eq=False, slots=True)
class Jump(Node):
    keyword: str  # return, break, continue or discard
    value: Expression | None


@dataclass(eq=False, slots=True)
class BreakIf(Node):
    condition: Expression


@dataclass(eq=False, slots=True)
class Printf(Node):
    format: str  # with its quotes and escapes
    arguments: Sequence[Expression]


@dataclass(eq=False, slots=True)
class Assert(Node):
    condition: Expression
