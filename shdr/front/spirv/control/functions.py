"""Functions and calls. A pointer to a small variable of the caller's is passed by copying its value in and out."""

from __future__ import annotations

from shdr.front.spirv.control.flow import Flow
from shdr.front.spirv.control.tidy import tidy
from shdr.front.spirv.pointers import KnownPointer
from shdr.front.spirv.reading import naming
from shdr.front.spirv.reading.binary import Instruction, Invalid, Unsupported
from shdr.front.spirv.reading.sections import Definition
from shdr.front.spirv.translator import Result, Translator
from shdr.front.spirv.types import LogicalPointer, PointerType
from shdr.lower import storage
from shdr.lower.functions import Parameter, SourceFunction
from shdr.lower.types import VOID, Opaque, Type, contains
from shdr.lower.values import Access, Operand, Value, Variables
from shdr.support import limits
from shdr.support.span import Span


def needs_address(t: Translator, parameter: Instruction) -> bool:
    """Whether something else could see the pointee during a call, or it is too large to copy."""
    type = None if parameter.type in t.problems else t.types[parameter.type]
    if not isinstance(type, LogicalPointer):
        return False
    is_aliased = type.storage != "Function" or "Aliased" in t.sections.decorations(parameter.result)
    return is_aliased or storage.is_large(t.types[type.pointee])


def _copied_type(t: Translator, parameter: Instruction) -> Type | None:
    """The pointee's type, if the parameter is a pointer that is passed by copying."""
    type = t.types[parameter.type]
    if not isinstance(type, LogicalPointer) or type.storage not in ("Function", "Private", "Input", "Output"):
        return None
    pointee = t.types[type.pointee]
    has_no_address = type.storage in ("Input", "Output") or contains(pointee, Opaque)
    return pointee if has_no_address or parameter.result not in t.survey.addressed else None


def routine(t: Translator, id: int) -> SourceFunction:
    """A function is translated when it is first called."""
    if id not in t.routines:
        if id not in t.sections.functions:
            raise Invalid(f"%{id} is not a function")
        if not t.sections.functions[id].blocks:
            raise Unsupported("functions that another module defines; link the two with spirv-link")
        if t.call_depth > limits.CALL_DEPTH:
            raise Unsupported(f"calls nested over {limits.CALL_DEPTH:,} deep")
        t.routines[id] = None
        outer = t.locals, t.home, t.builder.span, t.call_depth
        t.call_depth += 1
        t.routines[id] = _translated(t, t.sections.functions[id])
        t.locals, t.home, t.builder.span, t.call_depth = outer
    if (found := t.routines[id]) is None:
        raise Invalid("a function calls itself")
    return found


def _translated(t: Translator, function: Definition) -> SourceFunction:
    id, span = function.header.result, t.sections.span(function.header)
    t.locals, t.home = {}, _home(t, function)
    t.builder.span = t.home
    unnamed = t.entry.name if id == t.entry.function else f"function_{id}"
    name = naming.function(t.sections.debug.names.get(id, "")) or unnamed
    parameters = [_parameter(t, each, t.home or span) for each in function.parameters]
    t.count(result := t.types[function.header.type], span)
    routine = SourceFunction(name, result, parameters, t.home or span)
    routine.function.span = t.home
    with t.builder.into(routine.function.body):
        for parameter, place in zip(function.parameters, routine.enter(t), strict=True):
            t.locals[parameter.result] = _received(t, parameter, place)
        Flow(t, function, routine).translate()
    tidy(routine.function.body)
    return routine


def _home(t: Translator, function: Definition) -> Span | None:
    """Where other functions have lines, one with none is the compiler's own, and counts as a built-in."""
    is_built_in = t.sections.debug.has_lines and function.header.result != t.entry.function
    return function.line or (None if is_built_in else t.sections.span(function.header))


def _parameter(t: Translator, parameter: Instruction, span: Span) -> Parameter:
    copied = _copied_type(t, parameter)
    type = copied or t.types[parameter.type]
    if type is VOID:
        raise Invalid("a parameter cannot be of type void")
    t.count(type, span)
    access = Access("" if isinstance(type, PointerType) else t.name(parameter.result))
    return Parameter(access, type, span, is_returned=copied is not None and parameter.result in t.survey.writes)


def _received(t: Translator, parameter: Instruction, place: Operand) -> Operand:
    for part in place.parts if isinstance(place, Variables) else ():
        part.part = True  # as in `Translator.variable`
    if _copied_type(t, parameter):
        return KnownPointer(t.types.pointer(parameter.type), place)
    return place if storage.is_large(place.type) else Value(place.type, place.read(t.builder))


def call(t: Translator, instruction: Instruction) -> Result:
    id, *given = instruction.operands
    callee, parameters = routine(t, id), t.sections.functions[id].parameters
    if len(given) != len(parameters):
        raise Invalid(f"{callee.name} takes {len(parameters)} arguments, not {len(given)}")
    sources = [
        t.place(argument) if _copied_type(t, parameter) else t.operand(argument)
        for parameter, argument in zip(parameters, given, strict=True)
    ]
    arguments = [
        t.as_source(source) if parameter.memory else t.fitted(source.read(t.builder), parameter.type)
        for parameter, source in zip(callee.parameters, sources, strict=True)
    ]
    result, *outputs = callee.call_for_result(t, arguments, t.builder.span or callee.span)
    places = [source for parameter, source in zip(callee.parameters, sources, strict=True) if parameter.is_returned]
    for place, output in zip(places, outputs, strict=True):
        t.assign(place, output)
    return result
