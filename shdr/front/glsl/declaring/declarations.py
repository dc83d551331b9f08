"""Declarations of variables and constants."""

from __future__ import annotations

from dataclasses import replace

from shdr.front.glsl.declaring import qualifier_rules, resources, specifiers
from shdr.front.glsl.evaluating import conversions, expressions, members
from shdr.front.glsl.evaluating.members import Unsized
from shdr.front.glsl.parsing import syntax as s
from shdr.front.glsl.stages import varyings
from shdr.front.glsl.stages.stage import Declared
from shdr.front.glsl.unit import Unit
from shdr.ir import evaluator
from shdr.ir.nodes import Barrier, Const, LaunchId
from shdr.ir.ops import Id, Op
from shdr.ir.types import U32
from shdr.lower import storage
from shdr.lower.resources import Given, specialize
from shdr.lower.types import (
    FLOAT,
    INT,
    VOID,
    ArrayType,
    CooperativeMatrix,
    Opaque,
    Qualifiers,
    completed,
    contains,
)
from shdr.lower.values import Access, Operand, Parts, Value
from shdr.support.errors import CompileError

_GLOBAL_PLACES = {
    None: "a global variable",
    "uniform": "a uniform",
    "shared": "a shared variable",
    "in": "an input",
    "out": "an output",
}


def declare(unit: Unit, node: s.Declaration) -> None:
    with unit.declaring([declarator.name for declarator in node.declarators], node.span):
        qualifiers = specifiers.resolve_qualifiers(unit, node.qualifiers)
        base = specifiers.resolve_type(unit, node.type)
        place = _place(unit, qualifiers, node)
        if not node.declarators:
            qualifier_rules.check_typed(qualifiers, place, base, node.span)
        for declarator in node.declarators:
            with unit.declaring([declarator.name], declarator.span):
                type = specifiers.with_dimensions(unit, base, declarator.dimensions, declarator.span)
                qualifier_rules.check_typed(qualifiers, place, type, declarator.span)
                _declare_one(unit, Declared(declarator.name, type, qualifiers, declarator.span), declarator)


def _place(unit: Unit, qualifiers: Qualifiers, node: s.Node) -> str:
    if not unit.scope.is_global:
        return "a local variable"
    if qualifiers.storage == "buffer":
        raise CompileError(node.span, "a buffer variable must be a member of a block", "write buffer Name { ... };")
    if qualifiers.storage not in _GLOBAL_PLACES:
        raise CompileError(node.span, f"a {unit.stage.kind} shader has no '{qualifiers.storage}' variables")
    return _GLOBAL_PLACES[qualifiers.storage]


def _declare_one(unit: Unit, declared: Declared, node: s.Declarator) -> None:
    name, span, kind = declared.name, declared.span, declared.qualifiers.storage
    if declared.type is VOID:
        raise CompileError(span, f"'{name}' cannot be void")
    if contains(declared.type, Opaque) and kind != "uniform" and not unit.is_library:
        raise CompileError(span, f"'{name}' holds an opaque type, so it must be a uniform or a parameter")
    if kind is not None and contains(declared.type, CooperativeMatrix):
        raise CompileError(span, f"'{name}' holds a cooperative matrix, so it cannot be {kind}")
    is_cleared = kind == "shared" and isinstance(node.initialiser, s.InitialiserList) and not node.initialiser.items
    may_be_initialised = is_cleared or (kind in (None, "uniform") and not contains(declared.type, Opaque))
    if node.initialiser and not (may_be_initialised or unit.is_library):
        raise CompileError(node.initialiser.span, f"'{name}' cannot have an initialiser")
    if name.startswith("gl_") and unit.scope.is_global and kind in ("in", "out"):
        node.type = declared.type
        unit.scope.replace(name, unit.stage.declare(declared), span)
        return
    unit.check_name(name, span)
    unit.at(span)
    initial = _initial_value(unit, declared, node.initialiser) if node.initialiser else None
    node.type = initial.type if initial else declared.type
    declared = replace(declared, type=node.type)
    if not _gives_length(unit, declared, initial):
        unit.at(span)
        variable = resources.sized(unit, declared, lambda complete: _variable(unit, complete, initial))
        node.type = variable.array.type if isinstance(variable, Unsized) else variable.type
        unit.scope.declare(name, variable, span)


def _initial_value(unit: Unit, declared: Declared, node: s.Expression) -> Operand:
    operand = expressions.initialiser(unit, node, declared.type)
    members.check_readable(operand, node.span)
    type = completed(declared.type, operand.type)
    if not storage.is_large(type):
        operand = expressions.read(unit, operand, node.span)
    return conversions.convert(unit.builder, operand, type, node.span, f"to initialise '{declared.name}'")


def _gives_length(unit: Unit, declared: Declared, initial: Operand | None) -> bool:
    """Takes a second declaration of an unsized array, which says how long it is."""
    earlier, type = unit.scope.find_here(declared.name), declared.type
    if not (isinstance(earlier, Unsized) and isinstance(type, ArrayType) and type.length):
        return False
    if (
        ArrayType(type.element, None) != earlier.type
        or earlier.access.qualifiers.storage != declared.qualifiers.storage
    ):
        return False
    if initial and (earlier.access.locked or "const" in declared.qualifiers):
        return False
    if type.length <= earlier.highest:
        raise CompileError(declared.span, f"'{declared.name}' has already been used with subscript {earlier.highest}")
    unit.learn(earlier.key, type.length)
    unit.scope.replace(declared.name, earlier.array, declared.span)
    if initial and earlier.array.type == type:  # else it will be, with hindsight
        storage.assign(unit.builder, earlier.array, unit.as_source(initial))
    return True


def _variable(unit: Unit, declared: Declared, initial: Operand | None) -> Operand:
    name, qualifiers, span = declared.name, declared.qualifiers, declared.span
    match qualifiers.storage:
        case "uniform":
            return resources.uniform(unit, declared, _constant(declared, initial) if initial else None)
        case "shared":
            return _shared(unit, declared, initial)
        case "in" | "out":
            return varyings.declare(unit, declared)
    if "const" in qualifiers:
        if initial is None:
            raise CompileError(span, f"the constant '{name}' needs an initialiser")
        if unit.scope.is_global or (isinstance(initial, Value) and initial.is_constant):
            return _specialized(unit, declared, _constant(declared, initial))
    elif "constant_id" in qualifiers.layout:
        raise CompileError(span, f"the specialization constant '{name}' must be const")
    return _private(unit, declared, initial)


def _shared(unit: Unit, declared: Declared, initial: Operand | None) -> Operand:
    if unit.stage.kind != "compute":
        raise CompileError(declared.span, "only compute shaders have shared variables")
    builder = unit.builder
    place = unit.allocate_shared(declared.type, Access(declared.name, None, declared.qualifiers), declared.span)
    if initial:  # it is zero anyway, but the checker must see it set
        with builder.when(builder.apply(Op.EQ, LaunchId(Id.LOCAL_INDEX), Const(U32, 0))):
            storage.assign(builder, place, unit.as_source(initial))
        builder.emit(Barrier())
    return place


def _constant(declared: Declared, initial: Operand) -> Value:
    parts: Parts | None = None
    if isinstance(initial, Value):
        parts = initial.parts if initial.is_constant else evaluator.fold(initial.parts)
    if parts is None:
        raise CompileError(declared.span, f"the initialiser of '{declared.name}' must be a constant expression")
    return Value(declared.type, parts, Access(declared.name, "is const"))


def _specialized(unit: Unit, declared: Declared, default: Value) -> Value:
    """A constant's value: the host's, if it has a `constant_id`."""
    id = declared.qualifiers.layout.get("constant_id")
    if id is None:
        return default
    if clash := next((each for each in unit.constants if each.id == id), None):
        raise CompileError(declared.span, f"constant_id {id} already belongs to '{clash.name}'")
    (part,) = default.parts
    assert isinstance(part, Const)
    size = unit.hindsight.get(("local size", id))
    given: Given = unit.settings.constants if size is None else {id: size}
    return Value(default.type, (specialize(unit, given, declared.name, id, part),), default.access)


def _private(unit: Unit, declared: Declared, initial: Operand | None) -> Operand:
    name, type, qualifiers, span = declared.name, declared.type, declared.qualifiers, declared.span
    locked = "is const" if "const" in qualifiers else None
    if unit.scope.is_global:
        place = unit.new_global(name, type, span, locked, qualifiers)
    else:
        place = unit.allocate(type, Access(name, locked, qualifiers), span)
    if initial is None:
        unit.leave_unset(place)
    else:
        storage.assign(unit.builder, place, unit.as_source(initial))
    return place


def set_precision(unit: Unit, node: s.Precision) -> None:
    """Every precision is computed as highp, so there is only something to check."""
    type = specifiers.resolve_type(unit, node.type)
    if node.word not in ("lowp", "mediump", "highp"):
        raise CompileError(node.span, f"'{node.word}' is not a precision", "write lowp, mediump or highp")
    if type not in (FLOAT, INT) and not isinstance(type, Opaque):
        raise CompileError(node.type.span, f"a default precision is for float, int and opaque types, not {type}")


def requalify(unit: Unit, node: s.Requalification) -> None:
    with unit.declaring([], node.span):
        _requalify(unit, node, specifiers.resolve_qualifiers(unit, node.qualifiers))


def _requalify(unit: Unit, node: s.Requalification, qualifiers: Qualifiers) -> None:
    if len(node.names) == 1 and "buffer_reference" in qualifiers.layout:
        resources.announce_reference(unit, node.names[0])
    elif len(node.names) == 1 and specifiers.is_type_name(unit, node.names[0].text):
        declare(unit, s.Declaration(node.span, node.qualifiers, node.names[0], []))
    elif not unit.scope.is_global and not (node.names and qualifiers.words == {"precise"}):
        raise CompileError(node.span, "this declaration cannot stand in a function")
    elif node.names:
        qualifier_rules.check(qualifiers, "a variable that is already declared", node.span)
        for name in node.names:
            _requalify_variable(unit, name, qualifiers)
    elif qualifiers.storage in ("in", "out"):
        qualifier_rules.check(qualifiers, f"the default for {qualifiers.storage}puts", node.span)
        unit.stage.configure(qualifiers, node.span)
    elif qualifiers.storage in ("uniform", "buffer", "shared"):
        qualifier_rules.check(qualifiers, "the default for blocks", node.span)
        unit.block_defaults[qualifiers.storage] = resources.over_defaults(unit, qualifiers)
    else:
        raise CompileError(node.span, "expected a type after these qualifiers")


def _requalify_variable(unit: Unit, name: s.Name, qualifiers: Qualifiers) -> None:
    with unit.builder.into([]):
        variable = expressions.evaluate(unit, name)
    is_varying = name.text.startswith("gl_") or variable.access.qualifiers.storage in ("in", "out")
    if "invariant" in qualifiers and not is_varying:
        raise CompileError(name.span, f"'{name.text}' is neither an input nor an output, so it cannot be invariant")
