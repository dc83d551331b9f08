"""Checks whatever looks like a call: of the shader's functions, of built-ins, and of constructors."""

from __future__ import annotations

from collections.abc import Sequence

from shdr.front.wgsl import builtins, types
from shdr.front.wgsl import typed as t
from shdr.front.wgsl.builtins.signatures import Site
from shdr.front.wgsl.check import constructors, expressions, specifiers, values
from shdr.front.wgsl.check.unit import Unit
from shdr.front.wgsl.syntax import nodes as s
from shdr.front.wgsl.types import Buffer, Pointer
from shdr.lower.types import VOID, Type
from shdr.support.errors import CompileError
from shdr.support.span import Span


def call(unit: Unit, node: s.Call, *, is_statement: bool = False) -> t.Expr:
    callee, name = node.callee, node.callee.text
    found = unit.find(name, callee.span)
    if isinstance(found, t.Expr | t.Variable):
        raise CompileError(node.span, f"'{name}' is {expressions.described(found)}, and cannot be called")
    if found is None and not (specifiers.is_predeclared(name) or name in builtins.FUNCTIONS):
        candidates = [*unit.visible_names(), *specifiers.predeclared_names(), *builtins.FUNCTIONS]
        raise specifiers.undeclared(callee, candidates, "a function")
    arguments = [expressions.value(unit, each) for each in node.arguments]
    if isinstance(found, t.Function):
        result, must_use = _own_function(unit, node, found, arguments), found.must_use
    elif found is None and name in builtins.FUNCTIONS:
        result = _builtin(unit, callee, arguments)
        must_use = result.type is not VOID and name not in builtins.MAY_BE_STATEMENTS
    else:
        type = _constructed_type(unit, callee, found, arguments)
        result, must_use = constructors.construct(unit, node.span, type, arguments), True
    if is_statement and must_use:
        raise CompileError(node.span, f"the result of '{name}' must be used", f"to ignore it, write _ = {name}(...)")
    return result


def _constructed_type(unit: Unit, callee: s.Name, found: Type | None, arguments: Sequence[t.Expr]) -> Type:
    name = callee.text
    if found is None and not callee.template and (name == "array" or name in specifiers.SHAPES):
        return constructors.inferred_type(callee.span, name, specifiers.SHAPES.get(name), arguments)
    return specifiers.resolve(unit, callee)


def _builtin(unit: Unit, callee: s.Name, arguments: Sequence[t.Expr]) -> t.Expr:
    takes_type = callee.text in builtins.TAKE_A_TYPE
    specifiers.check_count(callee, int(takes_type))
    type = specifiers.resolve(unit, callee.template[0]) if takes_type else VOID
    return builtins.FUNCTIONS[callee.text](Site(unit, callee.span, callee.text, arguments, type))


def _own_function(unit: Unit, node: s.Call, function: t.Function, arguments: Sequence[t.Expr]) -> t.Expr:
    name, parameters = function.name, function.parameters
    if unit.frame.function is None:
        raise CompileError(node.span, f"'{name}' can be called only inside a function", "only built-ins are constant")
    if function.entry:
        raise CompileError(node.span, f"'{name}' is an entry point, and cannot be called")
    if node.callee.template:
        raise CompileError(node.span, f"'{name}' takes no template list")
    if len(arguments) != len(parameters):
        message = f"'{name}' takes {len(parameters)} argument{'s' * (len(parameters) != 1)}, not {len(arguments)}"
        raise CompileError(node.span, message, notes=[(function.span, "it is declared here")])
    arguments = [
        each if _is_wider_buffer(each.type, to.type) else values.converted(unit, each, to.type, f"for '{to.name}'")
        for each, to in zip(arguments, parameters, strict=True)
    ]
    if any(isinstance(each.type, Pointer) for each in parameters):
        unit.reach(node.span, function.depth)
    _check_aliasing(function, arguments)
    _note_effects(unit, function, arguments, node.span)
    return t.Call(node.span, function.result, function, arguments, has_calls=True)


def _is_wider_buffer(given: Type, wanted: Type) -> bool:
    """A pointer to a buffer may be passed as one to a smaller buffer, or to one of no stated size."""
    if not (isinstance(given, Pointer) and isinstance(wanted, Pointer)):
        return False
    source, target = given.target, wanted.target
    if not (isinstance(source, Buffer) and isinstance(target, Buffer)) or given.space != wanted.space:
        return False
    is_fixed = not (types.is_overridden(source) or types.is_overridden(target))
    return given.access == wanted.access and (target.size is None or (is_fixed and target.size <= (source.size or 0)))


def _check_aliasing(function: t.Function, arguments: Sequence[t.Expr]) -> None:
    """A function must not write memory under one name that it also reaches under another."""
    reached: dict[t.Variable, bool] = {}  # by root: whether it is written through an earlier argument
    for parameter, argument in zip(function.parameters, arguments, strict=True):
        writes, root = parameter in function.writes, argument.root
        if root is None or not (writes or parameter in function.reads):
            continue
        if root in reached and (writes or reached[root]):
            message = f"two arguments point into '{root.name}', and '{function.name}' writes through one of them"
            raise CompileError(argument.span, message)
        if root in function.writes or (writes and root in function.reads):
            message = f"this points into '{root.name}', which '{function.name}' also uses by its name"
            raise CompileError(argument.span, message, "WGSL forbids such aliasing where either is written")
        reached[root] = writes


def _note_effects(unit: Unit, function: t.Function, arguments: Sequence[t.Expr], span: Span) -> None:
    roots = {parameter: each.root for parameter, each in zip(function.parameters, arguments, strict=True)}
    for variable in function.reads:
        unit.note_read(roots.get(variable, variable))
    for variable in function.writes:
        unit.note_write(roots.get(variable, variable), span)
    if function.has_effects:
        unit.note_write(None, span)
