"""Declares and defines the shader's functions, and checks the graph of their calls."""

from __future__ import annotations

from shdr.front.glsl import statements
from shdr.front.glsl.declaring import qualifier_rules, specifiers
from shdr.front.glsl.parsing import syntax as s
from shdr.front.glsl.qualifiers import MEMORY
from shdr.front.glsl.scope import Broken, Routine, Routines
from shdr.front.glsl.unit import Frame, Unit
from shdr.front.glsl.unsupported import Unsupported
from shdr.lower.functions import Parameter
from shdr.lower.types import VOID, Opaque, contains, lengths
from shdr.lower.values import Access
from shdr.support import limits
from shdr.support.errors import CompileError


def declare(unit: Unit, node: s.Function) -> None:
    """A prototype, or a definition."""
    group = unit.scope.find_here(node.name)
    if not isinstance(group, Routines):
        unit.check_name(node.name, node.span)
        unit.scope.declare(node.name, group := Routines(), node.span)
    try:
        routine = signature(unit, node)
    except CompileError as error:
        group.broken = Broken(error)
        if isinstance(error, Unsupported):
            return
        raise
    earlier = unit.routines_by_signature.setdefault((node.name, routine.types), routine)
    if earlier is not routine:
        _reconcile(earlier, routine, is_definition=node.body is not None)
        routine = earlier
    else:
        unit.routines.append(routine)
    if routine not in group.overloads:
        group.overloads.append(routine)
    if node.body:
        define(unit, routine, node.body)


def declare_locally(unit: Unit, node: s.Function) -> None:
    if unit.dialect.since(120, 100):
        raise CompileError(node.span, "a function cannot be declared inside another")
    declare(unit, node)


def signature(unit: Unit, node: s.Function) -> Routine:
    result = specifiers.resolve_type(unit, node.result)
    qualifiers = specifiers.resolve_qualifiers(unit, node.qualifiers)
    qualifier_rules.check_typed(qualifiers, "a function's result", result, node.span)
    if None in lengths(result):
        raise CompileError(node.span, f"the array that '{node.name}' returns needs a length")
    if contains(result, Opaque) and not unit.is_library:
        raise CompileError(node.span, f"a function cannot return the opaque type {result}")
    parameters = [_parameter(unit, each) for each in node.parameters]
    if void := next((each for each in parameters if each.type is VOID), None):
        if len(parameters) > 1 or void.name or void.access.qualifiers.words:
            raise CompileError(void.span, "a parameter cannot be void")
        parameters = []
    if node.name == "main" and (parameters or result is not VOID):
        raise CompileError(node.span, "main must be declared as void main()")
    unit.count(result, node.span)
    routine = Routine(node.name, result, parameters, node.span)
    if unit.is_library:
        routine.function.span = None
    return routine


def _parameter(unit: Unit, node: s.Declaration) -> Parameter:
    if isinstance(node.type, s.Struct):
        raise CompileError(node.span, "a struct cannot be defined among parameters")
    qualifiers = specifiers.resolve_qualifiers(unit, node.qualifiers)
    name, type, span = "", specifiers.resolve_type(unit, node.type), node.span
    for declarator in node.declarators:
        name, span = declarator.name, declarator.span
        declarator.type = type = specifiers.with_dimensions(unit, type, declarator.dimensions, span)
        unit.check_name(name, span)
    qualifier_rules.check_typed(qualifiers, "a parameter", type, span)
    access = Access(name, "is const" if "const" in qualifiers else None, qualifiers)
    parameter = Parameter(access, type, span, qualifiers.storage != "out", qualifiers.storage in ("out", "inout"))
    if None in lengths(type):
        raise CompileError(span, "an array that is a parameter needs a length")
    if parameter.is_returned and ("const" in qualifiers or contains(type, Opaque)):
        what = "const" if "const" in qualifiers else f"of the opaque type {type}"
        raise CompileError(span, f"an '{qualifiers.storage}' parameter cannot be {what}")
    unit.count(type, span)
    return parameter


def _reconcile(earlier: Routine, later: Routine, *, is_definition: bool) -> None:
    """Checks a second declaration against the first. A definition's parameter names are those that count."""

    def essentials(parameter: Parameter) -> tuple[object, ...]:
        return parameter.is_given, parameter.is_returned, parameter.access.qualifiers.words & {"const", *MEMORY}

    notes = [(earlier.span, "it was declared here")]
    if earlier.result != later.result:
        raise CompileError(later.span, f"'{later.name}' was declared to return {earlier.result}", notes=notes)
    if list(map(essentials, earlier.parameters)) != list(map(essentials, later.parameters)):
        raise CompileError(later.span, f"'{later.name}' was declared with other parameter qualifiers", notes=notes)
    if is_definition:
        if earlier.is_defined:
            raise CompileError(later.span, f"{later} is already defined", notes=notes)
        earlier.span = earlier.function.span = later.span
        for old, new in zip(earlier.parameters, later.parameters, strict=True):
            old.access, old.span = old.access._replace(name=new.name), new.span


def define(unit: Unit, routine: Routine, body: s.Compound) -> None:
    routine.is_defined = True
    unit.frame = Frame(routine)
    builder = unit.builder
    try:
        with unit.scope.nested(), builder.into(routine.function.body):
            unit.at(routine.span)
            for parameter, place in zip(routine.parameters, routine.enter(unit), strict=True):
                if parameter.name:
                    unit.scope.declare(parameter.name, place, parameter.span)
            # In ES 1.00 the body is a scope inside that of the parameters.
            is_nested = unit.source.version in (None, 100)
            (statements.statement if is_nested else statements.statements)(unit, body)
            routine.finish(builder)
        if routine.result is not VOID and not unit.frame.returns_a_value:
            raise CompileError(
                routine.span, f"'{routine.name}' must return {routine.result}, but has no return statement"
            )
    finally:
        unit.frame = unit.global_frame


def check_recursion(unit: Unit) -> None:
    finished: set[Routine] = set()
    path: dict[Routine, None] = {}

    def visit(routine: Routine) -> None:
        path[routine] = None
        for callee, span in routine.calls.items():
            if callee in path:
                cycle = [*list(path)[list(path).index(callee) :], callee]
                unit.report(CompileError(span, f"recursion is not allowed: {' calls '.join(r.name for r in cycle)}"))
            elif callee not in finished:
                visit(callee)
        del path[routine]
        finished.add(routine)

    for routine in unit.routines:
        if routine not in finished:
            visit(routine)


def check_reachable(roots: list[Routine]) -> None:
    """Raises for what is an error only in code that can run: unsupported features, and calls of bare prototypes."""
    errors: list[CompileError] = []
    reached = list(roots)
    seen = set(reached)
    for routine in reached:
        errors += routine.deferred
        for callee, span in routine.live_calls.items():
            if not callee.is_defined:
                errors.append(CompileError(span, f"{callee} is declared, but never defined"))
            elif callee not in seen:
                seen.add(callee)
                reached.append(callee)
    if errors:
        raise CompileError.of(errors[: limits.ERRORS])
