"""Checks the declarations of values, variables, structs and functions."""

from __future__ import annotations

from collections.abc import Callable

from shdr.front.wgsl import typed as t
from shdr.front.wgsl import types
from shdr.front.wgsl.check import attributes, entry_points, expressions, specifiers, statements, values
from shdr.front.wgsl.check.behaviours import Behaviours
from shdr.front.wgsl.check.unit import Unit
from shdr.front.wgsl.syntax import nodes as s
from shdr.front.wgsl.types import Handle, Pointer, spelled
from shdr.ir.builder import const
from shdr.ir.types import BOOL
from shdr.lower.types import VOID, Member, StructType, Type
from shdr.lower.values import Access, Value
from shdr.support import limits
from shdr.support.errors import BindingError, CompileError
from shdr.support.span import Span

_LARGEST_ID = 65535
_FUNCTION_ATTRIBUTES = (*attributes.STAGES, "workgroup_size", "subgroup_size", "must_use", "diagnostic")


def const_assert(unit: Unit, node: s.ConstAssert) -> None:
    condition = expressions.condition(unit, node.condition, "for const_assert")
    values.require_time(condition, t.Time.CONST, "what const_assert tests")
    if values.numbers(condition.value) != [True]:
        raise CompileError(node.span, "this const_assert fails")


def local(unit: Unit, node: s.Declaration) -> t.Body:
    """The name is declared even if this fails, so that its uses give no further errors."""
    meaning: t.Expr | t.Variable | None = None
    try:
        if node.keyword == "override":
            raise CompileError(node.span, "an override must be declared outside all functions")
        meaning = _DECLARERS[node.keyword](unit, node)
    finally:
        unit.declare(node.name, node.span, meaning)
    return [t.Declare(node.span, meaning)] if isinstance(meaning, t.Variable) else []


def global_value(unit: Unit, node: s.Declaration) -> t.Meaning:
    if node.keyword == "let":
        raise CompileError(node.span, "a let can be declared only inside a function", "use const")
    return _DECLARERS[node.keyword](unit, node)


def _type_and_value(unit: Unit, node: s.Declaration) -> tuple[Type, t.Expr | None]:
    """Only a const may stay abstract."""
    type = specifiers.resolve(unit, node.type) if node.type else None
    if node.initialiser is None:
        if type is None or node.keyword in ("const", "let"):
            wanted = "a value" if node.keyword in ("const", "let") else "a type or a value"
            raise CompileError(node.span, f"'{node.name}' needs {wanted}")
        return type, None
    value = expressions.value(unit, node.initialiser)
    type = type or (value.type if node.keyword == "const" else types.concrete(value.type))
    return type, values.converted(unit, value, type, f"for '{node.name}'")


def _named(node: s.Declaration, type: Type, time: t.Time, value: Value | None) -> t.Expr:
    return t.Expr(node.span, type, time=time, value=value and Value(type, value.parts, Access(node.name)))


def _const(unit: Unit, node: s.Declaration) -> t.Expr:
    attributes.check(node.attributes, (), "a const")
    type, value = _type_and_value(unit, node)
    assert value
    if isinstance(value, t.Zero):
        unit.folding.count_scalars(type, value.span)
    values.require_time(value, t.Time.CONST, f"the value of '{node.name}'")
    return _named(node, type, t.Time.CONST, value.value)


def _let(unit: Unit, node: s.Declaration) -> t.Variable:
    type, value = _type_and_value(unit, node)
    return t.Variable(node.name, node.span, type, "let", initialiser=value)


def _override(unit: Unit, node: s.Declaration) -> t.Expr:
    owner, found = unit.frame.owner, attributes.check(node.attributes, ["id"], "an override")
    id = attributes.number(unit, found["id"], most=_LARGEST_ID) if found else None
    if id is not None and (other := unit.override_ids.setdefault(id, owner)) is not owner:
        raise CompileError(found["id"].span, f"the id {id} already belongs to '{other.name}'")
    type, default = _type_and_value(unit, node)
    if not types.is_scalar(type):
        raise CompileError(node.span, f"an override must be a scalar, not {spelled(type)}")
    if default:
        values.require_time(default, t.Time.OVERRIDE, f"the value of '{node.name}'")
    given = {unit.given[key] for key in (node.name, id) if key is not None and key in unit.given}
    if len(given) > 1:
        raise BindingError(f"the constant '{node.name}' is given two values: by its name, and by its id {id}")
    value = default.value if default else None
    if given:  # the default is then not evaluated
        owner.uses.clear()
        owner.pipeline_errors.clear()
        (scalar,), (number,) = type.scalars, given
        number = bool(number) if scalar is BOOL else number  # as WebGPU converts it
        if not values.fits(scalar, number) or not (scalar.is_float or number == int(number)):
            raise BindingError(f"the constant '{node.name}' is declared as {spelled(type)}, which cannot hold {number}")
        value = Value(type, (const(scalar, number),))
    elif default is None:
        hint = f"give one with constants={{'{node.name}': ...}}"
        unit.reject(t.Time.OVERRIDE, node.span, f"the override '{node.name}' has no value", hint)
    return _named(node, type, t.Time.OVERRIDE, value)


def _variable(unit: Unit, node: s.Declaration) -> t.Variable:
    if len(node.template) > 2:
        raise CompileError(node.template[2].span, "var takes an address space and an access mode, and no more")
    space_node, access_node = [*node.template, None, None][:2]
    stated = specifiers.space_and_access(unit, space_node, access_node) if space_node else None
    type, value = _type_and_value(unit, node)
    is_local = unit.frame.function is not None
    if isinstance(type, Handle):
        if stated or is_local:
            raise CompileError(node.span, "a texture or a sampler is declared outside functions, with no address space")
        space, access = "handle", "read"
    else:
        space, access = stated or ("function", "read_write")
        if is_local and space != "function":
            raise CompileError(node.span, f"a {space} variable must be declared outside all functions")
        if not is_local and space == "function":
            raise CompileError(node.span, f"'{node.name}' needs an address space", "as in var<private> or var<storage>")
        specifiers.check_storable(unit, type, space, access, node.type.span if node.type else node.span)
    if value and space not in ("function", "private"):
        raise CompileError(value.span, f"a {space} variable cannot have an initialiser")
    if value and space == "private" and not isinstance(value, t.Zero):
        values.require_time(value, t.Time.OVERRIDE, f"the value of '{node.name}'")
    return t.Variable(node.name, node.span, type, "var", space, access, value, _place(unit, node, space))


def _place(unit: Unit, node: s.Declaration, space: str) -> tuple[int, int] | None:
    is_resource = space in ("uniform", "storage", "handle")
    found = attributes.check(node.attributes, ("group", "binding") if is_resource else (), f"a {space} variable")
    if not is_resource:
        return None
    if len(found) < 2:
        raise CompileError(node.span, f"'{node.name}' needs both @group and @binding")
    return attributes.number(unit, found["group"]), attributes.number(unit, found["binding"])


_DECLARERS: dict[str, Callable[[Unit, s.Declaration], t.Expr | t.Variable]] = {
    "const": _const,
    "let": _let,
    "override": _override,
    "var": _variable,
}


def struct(unit: Unit, node: s.Struct) -> StructType:
    members, alignments, sizes, slots = [], [], [], []
    spans: dict[str, Span] = {}
    for member in node.members:
        unit.check_new_name(member.name, member.span, spans.get(member.name))
        spans[member.name] = member.span
        found = attributes.check(member.attributes, ("align", "size", "blend_src", *attributes.INTERFACE), "a member")
        type = specifiers.resolve(unit, member.type)
        specifiers.check_component(type, member.type.span, "a struct's member")
        if types.is_open(type) and member is not node.members[-1]:
            raise CompileError(member.span, "only a struct's last member can be a runtime-sized array")
        members.append(Member(member.name, type, member.span))
        alignments.append(_alignment(unit, found.get("align"), type))
        sizes.append(_size(unit, found.get("size"), type))
        slots.append(entry_points.slot(unit, member, type, found))
    entry_points.check_struct(slots)
    result = types.struct(node.name, members, alignments, sizes)
    if result.field_count > limits.VALUE_SCALARS:
        raise CompileError(node.span, f"with those of its structs, it has over {limits.VALUE_SCALARS} members")
    specifiers.check_size(result, node.span)
    unit.member_slots[result] = slots
    return result


def _alignment(unit: Unit, attribute: s.Attribute | None, type: Type) -> int:
    if attribute is None:
        return types.alignment_of(type)
    align = attributes.number(unit, attribute, least=1)
    if align.bit_count() != 1:
        raise CompileError(attribute.span, f"an alignment must be a power of two, not {align}")
    if align < (least := types.alignment_of(type)):
        raise CompileError(attribute.span, f"{spelled(type)} needs an alignment of at least {least}")
    return align


def _size(unit: Unit, attribute: s.Attribute | None, type: Type) -> int:
    if attribute is None:
        return types.size_of(type)
    if types.is_open(type):
        raise CompileError(attribute.span, "a runtime-sized array cannot have @size")
    size = attributes.number(unit, attribute, least=1)
    if size < (least := types.size_of(type)):
        raise CompileError(attribute.span, f"{spelled(type)} needs a size of at least {least}")
    return size


def function(unit: Unit, node: s.Function) -> t.Function:
    """A function whose body has errors can still be called."""
    found = attributes.check(node.attributes, _FUNCTION_ATTRIBUTES, "a function")
    result = t.Function(node.name, node.span, [_parameter(unit, each) for each in node.parameters])
    if node.result:
        result.result = specifiers.resolve(unit, node.result.type)
        if reason := types.why_not_constructible(result.result):
            raise CompileError(node.result.span, f"{spelled(result.result)} cannot be returned, as it {reason}")
    result.must_use = "must_use" in found
    if result.must_use and result.result is VOID:
        raise CompileError(found["must_use"].span, "a function that returns nothing cannot have @must_use")
    with unit.recovering():
        result.entry = entry_points.entry(unit, node, result, found)
    with unit.recovering():
        _body(unit, node, result)
    return result


def _parameter(unit: Unit, node: s.Typed) -> t.Variable:
    type = specifiers.resolve(unit, node.type)
    if not isinstance(type, Pointer | Handle) and (reason := types.why_not_constructible(type)):
        raise CompileError(node.type.span, f"{spelled(type)} cannot be passed, as it {reason}", "pass a pointer to it")
    return t.Variable(node.name, node.span, type, "parameter")


def _body(unit: Unit, node: s.Function, function: t.Function) -> None:
    attributes.check(node.body.attributes, ["diagnostic"], "a function's body")
    unit.frame.function = function
    with unit.scope(), attributes.filtered(unit, [*node.attributes, *node.body.attributes]):
        for parameter in function.parameters:
            unit.declare(parameter.name, parameter.span, parameter)
        function.body = statements.sequence(unit, node.body.statements)
    function.depth = max(unit.frame.deepest - unit.depth, 0)
    if unit.frame.is_incomplete:
        return
    if "next" in Behaviours().of(function.body) and function.result is not VOID:
        message = f"'{function.name}' must return {spelled(function.result)}, but can reach its end"
        raise CompileError(node.body.end, message, notes=[(node.span, "it is declared here")])
