"""Calls: of constructors, of the shader's own functions, and of built-ins."""

from __future__ import annotations

from collections.abc import Sequence

from shdr import library
from shdr.front.glsl import unsupported
from shdr.front.glsl.declaring import specifiers
from shdr.front.glsl.evaluating import builtins, constructors, conversions, expressions, intrinsics, members
from shdr.front.glsl.evaluating.conversions import Candidate
from shdr.front.glsl.parsing import syntax as s
from shdr.front.glsl.qualifiers import MEMORY
from shdr.front.glsl.scope import Broken, Routine, Routines
from shdr.front.glsl.unit import Unit
from shdr.library import Needs, Overload
from shdr.library.versions import INTEGER_FUNCTIONS
from shdr.lower import storage
from shdr.lower.functions import Parameter
from shdr.lower.types import NAMED, BFloat, Opaque, Type, contains
from shdr.lower.values import NOTHING, Operand, Value
from shdr.support.errors import CompileError

_MOST_LISTED = 6  # overloads in a message
_INT_BECOMES_UINT = Needs(400, None, INTEGER_FUNCTIONS)


def call(unit: Unit, node: s.Call) -> Operand:
    callee = node.callee
    if len(node.arguments) == 1 and isinstance(node.arguments[0], s.Name) and node.arguments[0].text == "void":
        node.arguments = []
    if isinstance(callee, s.Select):
        if callee.name != "length" or node.arguments:
            raise CompileError(callee.span, "the only method is length(), which takes no arguments")
        return members.length_of(unit.builder, expressions.evaluate(unit, callee.base), callee.span)
    if not isinstance(callee, s.Name):
        return _construction(unit, node)
    if callee.text == s.MATRIX:
        raise CompileError(callee.span, "this is a type, not a value")
    symbol = unit.scope.find(callee.text)
    if isinstance(symbol, Broken):
        raise symbol.error
    if isinstance(symbol, Operand):
        raise CompileError(callee.span, f"'{callee.text}' is a variable, not a function")
    if isinstance(symbol, Type) or (symbol is None and callee.text in NAMED):
        return _construction(unit, node)
    if symbol is None and not library.overloads(callee.text, private=unit.is_library):
        if callee.text in intrinsics.INTRINSICS:
            return intrinsics.INTRINSICS[callee.text](unit, node, callee.text)
        if specifiers.is_type_name(unit, callee.text):
            return _construction(unit, node)
        raise _undeclared(unit, callee)
    return _function_call(unit, node, callee.text, symbol or Routines())


def _undeclared(unit: Unit, callee: s.Name) -> CompileError:
    unsupported.check_supported(callee.text, callee.span, unit.source.extensions)
    if callee.text in unit.function_names:
        hint = "move its definition up, or put a prototype before this"
        return CompileError(callee.span, f"the function '{callee.text}' is not declared yet", hint)
    known = [*unit.scope.names(Routines), *library.public_names(), *intrinsics.INTRINSICS, *NAMED]
    return expressions.undeclared(callee, known, "the function ")


def _construction(unit: Unit, node: s.Call) -> Value:
    type = specifiers.resolve_type(unit, node.callee)
    arguments = expressions.in_order(unit, node.arguments).values()
    unit.at(node.span)
    return constructors.construct(unit, type, arguments, node.span)


def _function_call(unit: Unit, node: s.Call, name: str, routines: Routines) -> Operand:
    sequence = expressions.in_order(unit, node.arguments)
    chosen = _choose(unit, node, name, routines, sequence.types)
    node.parameters = chosen.types
    returned = [number for number, direction in enumerate(chosen.directions) if direction in ("out", "inout")]
    arguments = sequence.operands(places=returned)
    for number in returned:
        members.check_writable(arguments[number], node.arguments[number].span)
        arguments[number] = arguments[number].pinned(unit.builder)
    given = [
        _given(unit, *each) for each in zip(arguments, chosen.types, chosen.directions, node.arguments, strict=True)
    ]
    unit.at(node.span)
    if isinstance(chosen.target, Routine):
        result, *outputs = _call_routine(unit, chosen.target, given, node)
    else:
        result, *outputs = builtins.call(unit, chosen.target, given, node.span)
    if (
        name == "dot"
        and isinstance(chosen.target, Overload)
        and all(isinstance(each, BFloat) for each in sequence.types)
    ):
        result = constructors.construct(unit, BFloat(), [expressions.read(unit, result, node.span)], node.span)
    for number, output in zip(returned, outputs, strict=True):
        target = arguments[number]
        storage.assign(unit.builder, target, conversions.convert(unit.builder, output, target.type, node.span, ""))
        unit.effects += 1
    return result


def _given(unit: Unit, argument: Operand, type: Type, direction: str | None, node: s.Expression) -> Operand:
    """What is passed in: the argument's value as the parameter's type, and nothing for an `out` parameter."""
    if direction == "out":
        return NOTHING
    if storage.is_large(type):
        members.check_readable(argument, node.span)
        return unit.as_source(argument)
    return conversions.convert(unit.builder, expressions.read(unit, argument, node.span), type, node.span, "")


def _choose(
    unit: Unit, node: s.Call, name: str, routines: Routines, types: tuple[Type, ...]
) -> Candidate[Routine] | Candidate[Overload]:
    """The shader's own overloads come before built-ins, unless only a built-in matches exactly."""
    own = [
        Candidate(each, each.types, tuple(parameter.access.qualifiers.storage for parameter in each.parameters))
        for each in routines.overloads
    ]
    matches = conversions.best_matches(own, types)
    if matches and matches[0].types == types:
        return matches[0]
    builtin = builtins.choose(unit, name, types, node.span, promised_only=bool(matches))
    if builtin and (not matches or builtin.types == types):
        return builtin
    if len(matches) > 1 and not unit.dialect.has(_INT_BECOMES_UINT):
        matches = [each for each in matches if not _changes_sign(types, each.types)] or matches
    if len(matches) == 1:
        return matches[0]
    if routines.broken:
        raise routines.broken.error
    call_text = f"{name}({', '.join(type.name for type in types)})"
    notes = [(each.target.span, f"it could be {each.target}") for each in (matches or own)[:_MOST_LISTED]]
    if matches:
        raise CompileError(node.span, f"the call {call_text} is ambiguous", notes=notes)
    hint = None if own else builtins.nearest_forms(unit, name, types)
    raise CompileError(node.span, f"there is no function {call_text}", hint, notes)


def _changes_sign(arguments: Sequence[Type], parameters: Sequence[Type]) -> bool:
    pairs = zip(arguments, parameters, strict=True)
    return any(argument != parameter and parameter.scalars[0].is_integer for argument, parameter in pairs)


def _call_routine(unit: Unit, routine: Routine, given: list[Operand], node: s.Call) -> list[Operand]:
    """The result, and the values of the `out` parameters."""
    unit.frame.routine.calls.setdefault(routine, node.span)
    if not unit.frame.is_skipped:
        unit.frame.routine.live_calls.setdefault(routine, node.span)
    unit.effects += 1
    for parameter, argument, source in zip(routine.parameters, given, node.arguments, strict=True):
        _check_memory_qualifiers(parameter, argument, source)
    return routine.call_for_result(unit, given, node.span)


def _check_memory_qualifiers(parameter: Parameter, argument: Operand, node: s.Expression) -> None:
    if not contains(parameter.type, Opaque):
        return
    if dropped := argument.access.qualifiers.words & MEMORY - {"restrict"} - parameter.access.qualifiers.words:
        message = f"'{argument.access.name}' is {min(dropped)}, but the parameter '{parameter.name}' is not"
        raise CompileError(node.span, message)
