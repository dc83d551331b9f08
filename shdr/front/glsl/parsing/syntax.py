"""The syntax tree. Attributes leave no trace, and a type is parsed as an expression."""

from __future__ import annotations

from dataclasses import dataclass, field

from shdr.lower.types import Type
from shdr.support.span import Span

MATRIX = "coopmat<>"  # `coopmat<...>` is parsed as a call of this name, which no shader can spell


@dataclass(eq=False, slots=True)
class Node:
    span: Span = field(repr=False)  # of the token that best stands for it: an operator, a name or a keyword


@dataclass(eq=False, slots=True)
class Expression(Node):
    type: Type | None = field(default=None, init=False, repr=False)  # set by the checker, before any conversion
    is_parenthesised: bool = field(default=False, init=False, repr=False)


@dataclass(eq=False, slots=True)
class Name(Expression):
    text: str


@dataclass(eq=False, slots=True)
class Literal(Expression):
    text: str  # a number, `true` or `false`


@dataclass(eq=False, slots=True)
class String(Expression):
    pieces: list[str]  # adjacent literals, with their quotes


@dataclass(eq=False, slots=True)
class Index(Expression):
    base: Expression
    index: Expression | None  # None only in a type: `float[]`


@dataclass(eq=False, slots=True)
class Select(Expression):
    """A member, a swizzle, or the `.length` before a call."""

    base: Expression
    name: str


@dataclass(eq=False, slots=True)
class Call(Expression):
    """A function call or a constructor."""

    callee: Expression
    arguments: list[Expression]
    parameters: tuple[Type, ...] | None = field(default=None, init=False, repr=False)  # of the overload chosen


@dataclass(eq=False, slots=True)
class Unary(Expression):
    operator: str
    operand: Expression


@dataclass(eq=False, slots=True)
class Step(Expression):
    operator: str  # "++" or "--"
    operand: Expression
    postfix: bool


@dataclass(eq=False, slots=True)
class Binary(Expression):
    operator: str  # the comma too
    left: Expression
    right: Expression


@dataclass(eq=False, slots=True)
class Assignment(Expression):
    operator: str
    target: Expression
    value: Expression


@dataclass(eq=False, slots=True)
class Conditional(Expression):
    condition: Expression
    then: Expression
    otherwise: Expression


@dataclass(eq=False, slots=True)
class InitialiserList(Expression):
    items: list[Expression]


@dataclass(eq=False, slots=True)
class Struct(Expression):
    """A struct's definition, where a type stands."""

    name: str | None
    members: list[Declaration]


@dataclass(eq=False, slots=True)
class LayoutItem(Node):
    name: str
    value: Expression | None


@dataclass(eq=False, slots=True)
class Qualifier(Node):
    word: str
    items: list[LayoutItem] = field(default_factory=list)  # where the word is "layout"


@dataclass(eq=False, slots=True)
class Declarator(Node):
    name: str
    dimensions: list[Expression | None]
    initialiser: Expression | None = None
    type: Type | None = field(default=None, init=False, repr=False)  # set by the checker


@dataclass(eq=False, slots=True)
class Declaration(Node):
    qualifiers: list[Qualifier]
    type: Expression
    declarators: list[Declarator]  # a parameter has one, or none if it is nameless


@dataclass(eq=False, slots=True)
class Requalification(Node):
    """Qualifiers with no type: `layout(std140) uniform;`, `invariant a, b;`, `layout(buffer_reference) buffer N;`."""

    qualifiers: list[Qualifier]
    names: list[Name]


@dataclass(eq=False, slots=True)
class Precision(Node):
    word: str
    type: Expression


@dataclass(eq=False, slots=True)
class Block(Node):
    qualifiers: list[Qualifier]
    name: str
    members: list[Declaration]
    instance: Declarator | None


@dataclass(eq=False, slots=True)
class Function(Node):
    qualifiers: list[Qualifier]
    result: Expression
    name: str
    parameters: list[Declaration]
    body: Compound | None  # None in a prototype


@dataclass(eq=False, slots=True)
class Compound(Node):
    statements: list[Node]


@dataclass(eq=False, slots=True)
class Simple(Node):
    """An expression as a statement, or the empty statement."""

    expression: Expression | None


@dataclass(eq=False, slots=True)
class If(Node):
    condition: Expression
    then: Node
    otherwise: Node | None


@dataclass(eq=False, slots=True)
class Switch(Node):
    selector: Expression
    body: Compound


@dataclass(eq=False, slots=True)
class Case(Node):
    value: Expression | None  # None for `default`


@dataclass(eq=False, slots=True)
class For(Node):
    """Also `while`, which has no `start`."""

    start: Node | None
    condition: Expression | Declaration | None
    step: Expression | None
    body: Node


@dataclass(eq=False, slots=True)
class DoWhile(Node):
    body: Node
    condition: Expression


@dataclass(eq=False, slots=True)
class Jump(Node):
    word: str  # break, continue, discard or return
    value: Expression | None = None
