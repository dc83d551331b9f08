"""Checks expressions and builds their IR, in the order that they are evaluated."""

from __future__ import annotations

from collections.abc import Callable, Container, Sequence
from typing import Any, NamedTuple

from shdr.front.glsl import unsupported
from shdr.front.glsl.evaluating import calls, constructors, conversions, guarded, members, operators, variables
from shdr.front.glsl.parsing import literals
from shdr.front.glsl.parsing import syntax as s
from shdr.front.glsl.parsing.syntax_errors import HOST_MACRO_HINT
from shdr.front.glsl.scope import Broken, Routines
from shdr.front.glsl.unit import Unit
from shdr.ir import evaluator
from shdr.ir.builder import const
from shdr.ir.nodes import Const, Expr
from shdr.ir.types import BOOL
from shdr.lower import storage
from shdr.lower.types import (
    BOOLEAN,
    NAMED,
    ArrayType,
    BFloat,
    CooperativeMatrix,
    Numeric,
    Opaque,
    Reference,
    StructType,
    Type,
    child_count,
    child_type,
    contains,
    is_integer_scalar,
)
from shdr.lower.values import Access, Operand, Value, Variables, scalar_value, zeros
from shdr.support.errors import CompileError, did_you_mean
from shdr.support.span import Span

_FROM_HLSL = {
    **{
        f"{scalar}{n}": f"{prefix}vec{n}"
        for scalar, prefix in (("float", ""), ("int", "i"), ("uint", "u"))
        for n in "234"
    },
    **{f"float{n}x{n}": f"mat{n}" for n in "234"},
    **{"lerp": "mix", "frac": "fract", "rsqrt": "inversesqrt", "atan2": "atan", "ddx": "dFdx", "ddy": "dFdy"},
}


def evaluate(unit: Unit, node: s.Expression) -> Operand:
    try:
        unit.descend(node.span)
        result = _EVALUATORS[type(node)](unit, node)
    finally:
        unit.depth -= 1
    node.type = result.type
    return result


def value(unit: Unit, node: s.Expression) -> Value:
    return read(unit, evaluate(unit, node), node.span)


def read(unit: Unit, operand: Operand, span: Span) -> Value:
    if isinstance(operand, Value):
        return operand
    members.check_readable(operand, span)
    unit.count_scalars(operand.type, span)
    unit.at(span)
    return Value(operand.type, operand.read(unit.builder), operand.access)


def readable(unit: Unit, node: s.Expression) -> Operand:
    """An operand to copy from; a large one is not read yet."""
    operand = evaluate(unit, node)
    if not storage.is_large(operand.type):
        return read(unit, operand, node.span)
    members.check_readable(operand, node.span)
    return unit.as_source(operand)


def condition(unit: Unit, node: s.Expression) -> Expr:
    return boolean(value(unit, node), node.span)


def boolean(result: Value, span: Span) -> Expr:
    if result.type is not BOOLEAN:
        hint = None
        if isinstance(result.type, Numeric) and not result.type.is_matrix:
            hint = "compare it with 0" if result.type.is_scalar else "for a vector of bools, use any() or all()"
        raise CompileError(span, f"a condition must be a bool, not {result.type}", hint)
    return result.parts[0]


def constant_integer(unit: Unit, node: s.Expression, role: str) -> Const:
    with unit.builder.into([]):
        result = value(unit, node)
    if not is_integer_scalar(result.type):
        raise CompileError(node.span, f"{role} must be an integer, not {result.type}")
    if (parts := evaluator.fold(result.parts)) is None:
        raise CompileError(node.span, f"{role} must be a constant expression")
    return parts[0]


def initialiser(unit: Unit, node: s.Expression, type: Type) -> Operand:
    """An expression, or a list in braces for a type whose array lengths may still be open."""
    if not isinstance(node, s.InitialiserList):
        return evaluate(unit, node)
    if not node.items:  # GL_EXT_null_initializer
        if not type.count or contains(type, Opaque):
            raise CompileError(node.span, f"{type} cannot be initialised with an empty list")
        unit.count_scalars(type, node.span)
        node.type = type
        return Value(type, zeros(type.scalars))
    if not (isinstance(type, ArrayType | StructType) or (isinstance(type, Numeric | BFloat) and type.count > 1)):
        raise CompileError(node.span, f"{type} cannot be initialised with a list")
    if isinstance(type, StructType) and len(node.items) > child_count(type):
        raise CompileError(node.span, f"{type} needs {child_count(type)} values, but {len(node.items)} are given")
    sequence = InOrder(unit)
    for position, item in enumerate(node.items):
        sequence.add(initialiser(unit, item, child_type(type, position)), item.span)
    result = constructors.from_children(unit, type, sequence.values(), node.span)
    node.type = result.type
    return result


def perform(unit: Unit, node: s.Expression) -> None:
    """Evaluates an expression whose value is not wanted."""
    if isinstance(node, s.Assignment):
        node.type = _assignment(unit, node, is_used=False).type
    elif isinstance(node, s.Step):
        node.type = _step(unit, node, is_used=False).type
    else:
        evaluate(unit, node)


class _Pending(NamedTuple):
    operand: Operand
    span: Span
    position: int  # in the body, just after it was evaluated
    effects: int


class InOrder:
    """Operands that are evaluated one after another, and used together. None may see what a later one changes."""

    def __init__(self, unit: Unit) -> None:
        self._unit = unit
        self._pending: list[_Pending] = []

    @property
    def types(self) -> tuple[Type, ...]:
        return tuple(each.operand.type for each in self._pending)

    def add(self, operand: Operand, span: Span) -> None:
        self._pending.append(_Pending(operand, span, len(self._unit.builder.body), self._unit.effects))

    def operands(self, places: Container[int] = ()) -> list[Operand]:
        """Copies what may have changed, back where it was evaluated. Of `places`, only the subscripts are copied."""
        builder, settled = self._unit.builder, []
        for number in reversed(range(len(self._pending))):
            operand, span, position, effects = self._pending[number]
            if effects != self._unit.effects:
                with builder.into([]) as inserted:
                    if number not in places:
                        members.check_readable(operand, span)
                    operand = operand.pinned(builder) if number in places else storage.snapshot(builder, operand)
                builder.body[position:position] = inserted
            settled.append(operand)
        return settled[::-1]

    def values(self) -> list[Value]:
        pairs = zip(self.operands(), self._pending, strict=True)
        return [read(self._unit, operand, pending.span) for operand, pending in pairs]


def in_order(unit: Unit, nodes: Sequence[s.Expression]) -> InOrder:
    sequence = InOrder(unit)
    for node in nodes:
        sequence.add(evaluate(unit, node), node.span)
    return sequence


def _name(unit: Unit, node: s.Name) -> Operand:
    symbol = unit.scope.find(node.text)
    if isinstance(symbol, Operand):
        return symbol
    if isinstance(symbol, Broken):
        raise symbol.error
    if symbol is None and (
        found := unit.stage.variable(node.text, node.span) or variables.find(node.text, unit.stage.kind)
    ):
        return found
    if isinstance(symbol, Routines):
        raise CompileError(node.span, f"'{node.text}' is a function, not a variable", "a call needs parentheses")
    if symbol is not None or node.text in NAMED:
        raise CompileError(node.span, f"'{node.text}' is a type, not a variable")
    unsupported.check_supported(node.text, node.span, unit.source.extensions)
    if node.text.startswith("gl_"):
        message = f"'{node.text}' is not a built-in variable of {unit.stage.kind} shaders"
        raise CompileError(node.span, message, did_you_mean(node.text, variables.names(unit.stage.kind)))
    raise undeclared(node, unit.scope.names(Operand))


def undeclared(node: s.Name, candidates: Sequence[str], what: str = "") -> CompileError:
    hint = (
        f"GLSL calls it '{_FROM_HLSL[node.text]}'" if node.text in _FROM_HLSL else did_you_mean(node.text, candidates)
    )
    if hint is None and node.text.isupper() and len(node.text) > 1:
        hint = HOST_MACRO_HINT
    return CompileError(node.span, f"{what}'{node.text}' is not declared", hint)


def _literal(unit: Unit, node: s.Literal) -> Operand:
    return scalar_value(literals.constant(node))


def _index(unit: Unit, node: s.Index) -> Operand:
    if node.index is None:
        raise CompileError(node.span, "expected a subscript between the brackets")
    sequence = in_order(unit, (node.base, node.index))
    base, index = sequence.operands(places=(0,))
    subscript = read(unit, index, node.index.span)
    unit.at(node.span)
    return members.subscript(unit, base, subscript, node.index.span)


def _select(unit: Unit, node: s.Select) -> Operand:
    return members.select(unit, evaluate(unit, node.base), node.name, node.span)


def _unary(unit: Unit, node: s.Unary) -> Operand:
    operand = value(unit, node.operand)
    unit.at(node.span)
    return operators.unary(unit.builder, node.operator, operand, node.span)


def _binary(unit: Unit, node: s.Binary) -> Operand:
    if node.operator == ",":
        perform(unit, node.left)
        return storage.snapshot(unit.builder, readable(unit, node.right))
    if node.operator in ("&&", "||"):
        return guarded.short_circuit(unit, node)
    sequence = InOrder(unit)
    sequence.add(value(unit, node.left), node.left.span)
    sequence.add(value(unit, node.right), node.right.span)
    left, right = sequence.values()
    unit.count_scalars(left.type, node.span)
    unit.at(node.span)
    return operators.binary(unit.builder, node.operator, left, right, node.span)


def _assignment(unit: Unit, node: s.Assignment, *, is_used: bool = True) -> Operand:
    builder = unit.builder
    sequence = in_order(unit, (node.target,))
    sequence.add(readable(unit, node.value), node.value.span)
    target, source = sequence.operands(places=(0,))
    members.check_writable(target, node.target.span)
    unit.at(node.span)
    if node.operator != "=":
        if not isinstance(target.type, Numeric | Reference | CooperativeMatrix):
            raise CompileError(node.span, f"'{node.operator}' cannot be applied to {target.type}")
        target = target.indexed_once(builder)
        # glslang lets this read a writeonly buffer, and real shaders rely on that.
        old, change = Value(target.type, target.read(builder)), read(unit, source, node.value.span)
        unit.at(node.span)
        source = operators.binary(builder, node.operator[:-1], old, change, node.span)
    source = conversions.convert(builder, source, target.type, node.span, "in this assignment")
    return _stored(unit, target, source, is_used)


def _stored(unit: Unit, target: Operand, source: Operand, is_used: bool) -> Operand:
    """Assigns, and gives the value assigned."""
    unit.effects += 1
    if isinstance(target, Variables):
        storage.assign(unit.builder, target, source)
        return Value(target.type, target.parts)
    if is_used:
        source = storage.snapshot(unit.builder, source)
    storage.assign(unit.builder, target, source)
    if isinstance(source, Value) and source.is_constant and is_used:  # an assignment is never a constant expression
        copy = storage.in_variables(source.type, Access())
        copy.write(unit.builder, source.parts)
        return Value(copy.type, copy.parts)
    return source


def _step(unit: Unit, node: s.Step, *, is_used: bool = True) -> Operand:
    builder = unit.builder
    target = evaluate(unit, node.operand)
    type = target.type
    if not isinstance(type, Numeric | CooperativeMatrix) or BOOL in type.scalars:
        raise CompileError(node.span, f"'{node.operator}' cannot be applied to {type}")
    members.check_writable(target, node.operand.span)
    target = target.indexed_once(builder)
    old = read(unit, target, node.operand.span)
    unit.at(node.span)
    gives_old = node.postfix and is_used
    if gives_old:
        old = Value(old.type, tuple(map(builder.keep, old.parts)))
    one = Value(type, (const(type.scalars[0], 1),) * type.count)
    new = _stored(unit, target, operators.binary(builder, node.operator[0], old, one, node.span), is_used)
    return old if gives_old else new


def _string(unit: Unit, node: s.String) -> Operand:
    raise CompileError(node.span, "a string can only be the format of debugPrintfEXT")


_EVALUATORS: dict[type[s.Expression], Callable[[Unit, Any], Operand]] = {
    s.Name: _name,
    s.Literal: _literal,
    s.Index: _index,
    s.Select: _select,
    s.Call: lambda unit, node: calls.call(unit, node),
    s.Unary: _unary,
    s.Step: _step,
    s.Binary: _binary,
    s.Assignment: _assignment,
    s.Conditional: lambda unit, node: guarded.conditional(unit, node),
    s.String: _string,
}
