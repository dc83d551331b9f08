"""From syntax to types and qualifiers."""

from __future__ import annotations

from collections.abc import Sequence

from shdr.front.glsl import unsupported
from shdr.front.glsl.declaring import qualifier_rules
from shdr.front.glsl.evaluating import expressions, matrices
from shdr.front.glsl.parsing import syntax as s
from shdr.front.glsl.qualifiers import AUXILIARY, INTERPOLATION, MATRIX_ORDERS, PRECISION, STORAGE
from shdr.front.glsl.scope import Broken
from shdr.front.glsl.unit import Unit
from shdr.lower.builtins import IMAGE_TYPES
from shdr.lower.types import NAMED, UNQUALIFIED, VOID, ArrayType, BFloat, Member, Qualifiers, StructType, Type, lengths
from shdr.lower.values import Operand
from shdr.support import limits
from shdr.support.errors import CompileError, did_you_mean
from shdr.support.span import Span

_MOST_FIELDS = 4096
_EXCLUSIVE = {"interpolation": INTERPOLATION, "auxiliary storage": AUXILIARY, "precision": PRECISION}
_STORAGE_PAIRS = {frozenset({"in", "out"}): "inout", frozenset({"varying", "out"}): "out"}


def is_type_name(unit: Unit, name: str) -> bool:
    symbol = unit.scope.find(name)
    return isinstance(symbol, Type) if symbol else name in NAMED or name in IMAGE_TYPES


def resolve_type(unit: Unit, node: s.Expression) -> Type:
    dimensions: list[s.Expression | None] = []
    base = node
    while isinstance(base, s.Index):
        dimensions.insert(0, base.index)
        base = base.base
    is_matrix = isinstance(base, s.Call) and isinstance(base.callee, s.Name) and base.callee.text == s.MATRIX
    if not (is_matrix or isinstance(base, s.Name | s.Struct)):
        raise CompileError(base.span, "expected the name of a type or of a function")
    if node.is_parenthesised or base.is_parenthesised:
        raise CompileError(node.span, "GLSL has no casts", "write a constructor, such as float(x)")
    if isinstance(base, s.Call):
        base.type = matrices.resolve_type(unit, base)
    else:
        assert isinstance(base, s.Name | s.Struct)
        base.type = _named(unit, base) if isinstance(base, s.Name) else _define_struct(unit, base)
    if isinstance(base.type, BFloat):
        unit.vulkan_only = unit.vulkan_only or base.span
    node.type = with_dimensions(unit, base.type, dimensions, node.span)
    return node.type


def with_dimensions(unit: Unit, type: Type, dimensions: Sequence[s.Expression | None], span: Span) -> Type:
    if dimensions and type is VOID:
        raise CompileError(span, "there are no arrays of void")
    if len(dimensions) > limits.NESTING:
        raise CompileError(span, f"an array has more than {limits.NESTING} dimensions")
    for dimension in reversed(dimensions):
        type = ArrayType(type, _length(unit, dimension) if dimension else None)
    return type


def _length(unit: Unit, node: s.Expression) -> int:
    length = int(expressions.constant_integer(unit, node, "an array's length").value)
    if length < 1:
        hint = "does it depend on a specialization constant that was not given?" if unit.constants else None
        raise CompileError(node.span, f"an array's length must be positive, not {length}", hint)
    return length


def _named(unit: Unit, node: s.Name) -> Type:
    symbol = unit.scope.find(node.text)
    if isinstance(symbol, Broken):
        raise symbol.error
    if isinstance(symbol, Type):
        return symbol
    if node.text in IMAGE_TYPES and not isinstance(symbol, Operand):
        return IMAGE_TYPES[node.text]
    if symbol:
        raise CompileError(node.span, f"'{node.text}' is not a type")
    if node.text in NAMED:
        return NAMED[node.text]
    unsupported.check_supported(node.text, node.span, unit.source.extensions)
    if unit.dialect.reserves(node.text):
        raise CompileError(node.span, f"'{node.text}' is a reserved word, not a type")
    raise expressions.undeclared(node, [*unit.scope.names(Type), *NAMED, *IMAGE_TYPES], "the type ")


def _define_struct(unit: Unit, node: s.Struct) -> Type:
    try:
        members = resolve_members(unit, node.members)
        for member in members:
            qualifier_rules.check_struct_member(member)
            if None in lengths(member.type):
                raise CompileError(member.span, f"the member '{member.name}' needs a length")
    except CompileError as error:
        if node.name and unit.scope.find_here(node.name) is None:
            unit.scope.replace(node.name, Broken(error), node.span)
        raise
    type = StructType(node.name or "struct", members)
    if type.depth > limits.NESTING:
        raise CompileError(node.span, f"structs and arrays are nested more than {limits.NESTING} deep")
    if type.field_count > _MOST_FIELDS:
        raise CompileError(node.span, f"with those of the structs in it, {type} has more than {_MOST_FIELDS} members")
    if node.name:
        unit.check_name(node.name, node.span)
        unit.scope.declare(node.name, type, node.span)
    return type


def resolve_members(unit: Unit, declarations: Sequence[s.Declaration]) -> tuple[Member, ...]:
    members: dict[str, Member] = {}
    for declaration in declarations:
        qualifiers = resolve_qualifiers(unit, declaration.qualifiers)
        base = resolve_type(unit, declaration.type)
        for declarator in declaration.declarators:
            name, span = declarator.name, declarator.span
            declarator.type = type = with_dimensions(unit, base, declarator.dimensions, span)
            if not name.startswith("gl_"):
                unit.check_name(name, span)
            if name in members:
                raise CompileError(span, f"there is already a member '{name}'", notes=[(members[name].span, "here")])
            if declarator.initialiser:
                raise CompileError(span, f"the member '{name}' cannot have an initialiser")
            if type is VOID:
                raise CompileError(span, f"the member '{name}' cannot be void")
            offset, align = qualifiers.layout.get("offset"), qualifiers.layout.get("align")
            order = qualifiers.option(MATRIX_ORDERS)
            row_major = order == "row_major" if order else None
            members[name] = Member(name, type, span, qualifiers, offset=offset, align=align, row_major=row_major)
    return tuple(members.values())


def resolve_qualifiers(unit: Unit, nodes: Sequence[s.Qualifier]) -> Qualifiers:
    if not nodes:
        return UNQUALIFIED
    words: set[str] = set()
    layout: dict[str, int | None] = {}
    for node in nodes:
        for item in node.items:
            name, value = _layout_item(unit, item)
            layout.pop(name, None)  # so that the last of those that exclude one another comes last
            layout[name] = value
        if node.word != "layout":
            _check_word(node, words)
            words.add(node.word)
    storages = frozenset(words & STORAGE)
    storage = _STORAGE_PAIRS.get(storages) or next(iter(storages), None)
    old_words = {"attribute": "in", "varying": "out"} if unit.stage.kind == "vertex" else {"varying": "in"}
    return Qualifiers(old_words.get(storage or "", storage), frozenset(words), layout)


def _check_word(node: s.Qualifier, earlier: set[str]) -> None:
    word = node.word
    if word in unsupported.QUALIFIERS:
        raise unsupported.Unsupported(node.span, word, unsupported.QUALIFIERS[word])
    if word in earlier:
        raise CompileError(node.span, f"'{word}' is given twice")
    storages = frozenset({word, *earlier} & STORAGE)
    if len(storages) > 1 and storages not in _STORAGE_PAIRS:
        raise CompileError(node.span, f"only one of {' and '.join(map(repr, sorted(storages)))} can be given")
    for kind, group in _EXCLUSIVE.items():
        if word in group and earlier & group:
            raise CompileError(node.span, f"only one {kind} qualifier can be given")


def _layout_item(unit: Unit, item: s.LayoutItem) -> tuple[str, int | None]:
    name = item.name.lower()
    if name not in qualifier_rules.LAYOUT_NAMES:
        unsupported.check_supported(name, item.span)
        hint = did_you_mean(name, qualifier_rules.LAYOUT_NAMES)
        raise CompileError(item.span, f"'{item.name}' is not a layout qualifier of {unit.stage.kind} shaders", hint)
    if (item.value is not None) != (name in qualifier_rules.TAKES_A_VALUE):
        raise CompileError(item.span, f"'{name}' {'takes no' if item.value else 'needs a'} value")
    if item.value is None:
        return name, None
    value = int(expressions.constant_integer(unit, item.value, f"'{name}'").value)
    if value < 0:
        raise CompileError(item.value.span, f"'{name}' cannot be negative")
    if name.endswith("align") and value.bit_count() != 1:
        raise CompileError(item.value.span, f"'{name}' must be a power of two")
    return name, value
