"""From the syntax of a type to the type."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from pycparser import c_ast

from shdr.front.opencl.context import Context
from shdr.front.opencl.errors import error_at, unsupported
from shdr.front.opencl.evaluating.values import number
from shdr.front.opencl.parsing.syntax import PACK, Node
from shdr.front.opencl.predefined import TYPES, UNSUPPORTED_TYPES
from shdr.front.opencl.types import (
    INT,
    VECTOR_SIZES,
    Array,
    Numeric,
    Parameter,
    Pointer,
    Qualified,
    Record,
    Signature,
    numeric,
)
from shdr.ir.nodes import Const
from shdr.ir.types import I32, I64, SIGNED, U32, U64, UNSIGNED, Scalar
from shdr.lower.types import UNQUALIFIED, VOID, Member, Qualifiers
from shdr.support import limits
from shdr.support.span import Span

_SPACES = ("global", "local", "constant", "private")
_CONST = Qualifiers(words=frozenset({"const"}))
_VECTOR_ATTRIBUTES = ("ext_vector_type", "vector_size")
_LARGEST_ALIGNMENT = 128  # a long16's, which `aligned` means when it names none

# C's type keywords, sorted, once "signed", "unsigned" and a needless "int" are taken out.
_KEYWORD_TYPES = {
    "": "int",
    "long long": "long",
    "double long": "double",
    "_Bool": "bool",
    **{name: name for name in ("char", "short", "long", "float", "double")},
}


def resolve(cx: Context, node: Node) -> Qualified:
    """The type that a declarator, a type name or a specifier gives."""
    with cx.at(node.coord):
        rule = _RULES.get(type(node))
        if not rule and not attributes(node).keys().isdisjoint(_VECTOR_ATTRIBUTES):
            raise unsupported(cx, "vector attributes outside a typedef")
        declared = rule(cx, node) if rule else resolve(cx, node.type)
        if declared.type.depth > limits.NESTING:
            raise error_at(cx, f"this type is nested more than {limits.NESTING} deep")
        return declared


def attributes(node: Node) -> dict[str, list[Node]]:
    """The arguments of each attribute of a declaration, wherever in it they stand."""
    found: dict[str, list[Node]] = {}
    while isinstance(node, c_ast.Node) and not isinstance(node, c_ast.Struct | c_ast.Union | c_ast.Enum):
        found |= {attribute.name: attribute.arguments for attribute in getattr(node, "attributes", None) or ()}
        node = getattr(node, "type", None)
    return found


def alignment(cx: Context, given: dict[str, list[Node]]) -> int:
    if "aligned" not in given:
        return 0
    align = cx.integer(given["aligned"][0], "an alignment") if given["aligned"] else _LARGEST_ALIGNMENT
    if align <= 0 or align.bit_count() != 1:
        raise error_at(cx, f"an alignment must be a power of two, not {align}")
    return align


def typedef(cx: Context, node: Node) -> Qualified:
    declared, given = resolve(cx, node.type), attributes(node)
    for name in filter(given.get, _VECTOR_ATTRIBUTES):
        size, element = cx.integer(given[name][0], "a vector's size"), declared.type
        count, rest = divmod(size, (element.size or 1) if name == "vector_size" else 1)
        if not isinstance(element, Numeric) or rest or count not in (1, *VECTOR_SIZES):
            raise error_at(cx, "a vector has 2, 3, 4, 8 or 16 numbers")
        declared = declared._replace(type=numeric(element.scalar, count))
    if isinstance(declared.type, Record) and not declared.type.is_named:
        declared.type.rename(node.name)
        declared.type.is_named = True
    return declared._replace(align=alignment(cx, given) or declared.align)


def _qualify(cx: Context, declared: Qualified, qualifiers: list[str] | None) -> Qualified:
    for qualifier in qualifiers or ():
        if qualifier == "pipe":
            raise unsupported(cx, "pipes")
        if qualifier in _SPACES:
            if declared.space not in ("", qualifier):
                raise error_at(cx, f"a type cannot be both {declared.space} and {qualifier}")
            declared = declared._replace(space=qualifier)
        if qualifier in ("const", "constant"):
            declared = declared._replace(const=True)
        if qualifier == "volatile":
            declared = declared._replace(volatile=True)
    return declared


def _named(cx: Context, node: Node) -> Qualified:
    words = node.names
    if words == ["void"]:
        return Qualified(VOID)
    if words[0] in UNSUPPORTED_TYPES and cx.scope.find(words[0]) is None:
        raise unsupported(cx, UNSUPPORTED_TYPES[words[0]])
    if len(words) == 1 and isinstance(symbol := cx.scope.find(words[0]), Qualified):
        return symbol
    name = _KEYWORD_TYPES.get(" ".join(sorted(word for word in words if word not in ("signed", "unsigned", "int"))))
    type = TYPES.get("u" * ("unsigned" in words) + (name or ""))
    if type is None:
        raise error_at(cx, f"'{' '.join(words)}' is not a type")
    return Qualified(type)


def _pointer(cx: Context, node: Node) -> Qualified:
    target = resolve(cx, node.type)
    if isinstance(target.type, Signature):
        raise error_at(cx, "OpenCL has no pointers to functions")
    return _qualify(cx, Qualified(Pointer(target)), node.quals)


def _array(cx: Context, node: Node) -> Qualified:
    element = resolve(cx, node.type)
    if element.type.size is None:
        raise error_at(cx, f"an array cannot hold '{element.type}', as its size is not known")
    length = cx.integer(node.dim, "an array's length") if node.dim else None
    if length is not None and not 0 <= length * max(element.type.size, 1) <= limits.BLOCK_BYTES:
        raise error_at(cx, f"an array cannot have {length:,} elements")
    return element._replace(type=Array(element.type, length))


def _signature(cx: Context, node: Node) -> Qualified:
    result, parameters = resolve(cx, node.type).type, []
    if isinstance(result, Array | Signature):
        raise error_at(cx, f"a function cannot return '{result}'")
    for parameter in node.args.params if node.args else ():
        if isinstance(parameter, c_ast.EllipsisParam):
            raise unsupported(cx, "functions with a variable number of arguments")
        declared = _parameter_type(cx, parameter)
        if declared.type is not VOID or parameter.name or len(node.args.params) > 1:
            parameters.append(Parameter(parameter.name or "", declared, _name_span(parameter)))
    return Qualified(Signature(result, parameters))


def _name_span(node: Node) -> Span | None:
    while not isinstance(node, c_ast.TypeDecl):
        node = node.type
    return node.coord


def _parameter_type(cx: Context, node: Node) -> Qualified:
    if isinstance(node.type, c_ast.ArrayDecl):  # its length means nothing, and may name another parameter
        return Qualified(Pointer(resolve(cx, node.type.type)))
    declared = resolve(cx, node)
    if isinstance(declared.type, Array):
        return Qualified(Pointer(declared._replace(type=declared.type.element)))
    return declared


def _record(cx: Context, node: Node) -> Qualified:
    if node in cx.unit.defined:
        return Qualified(cx.unit.defined[node])
    is_union = isinstance(node, c_ast.Union)
    known = cx.scope.find_tag(node.name) if node.decls is None else cx.scope.tags.get(node.name)
    record = known or Record(is_union, node.name)
    if not isinstance(record, Record) or record.is_union != is_union:
        raise error_at(cx, f"'{node.name}' is already the tag of another kind of type")
    if node.name and not known:
        cx.scope.tags[node.name] = record
    if node.decls is not None:
        given = {attribute.name: attribute.arguments for attribute in node.attributes or ()}
        members = _members(cx, node.decls, packed="packed" in given, limit=cx.integer(given[PACK][0], "a limit"))
        if record.size is not None:
            raise error_at(cx, f"'{record}' is already defined")
        record.define(members, alignment(cx, given))
        if record.field_count > limits.VALUE_SCALARS or (record.size or 0) > limits.BLOCK_BYTES:
            raise error_at(cx, f"'{record}' is too large")
        cx.unit.defined[node] = record
    return Qualified(record)


def _members(cx: Context, declarations: list[Node], *, packed: bool, limit: int) -> list[Member]:
    members: list[Member] = []
    names = set()
    for node in declarations:
        if not isinstance(node, c_ast.Decl):
            cx.visit(node)
            continue
        with cx.at(node.coord):
            declared, given = resolve(cx, node), attributes(node)
            if node.bitsize:
                raise error_at(cx, "OpenCL has no bit-fields")
            if declared.type.size is None and not (isinstance(declared.type, Array) and node is declarations[-1]):
                raise error_at(cx, f"a member cannot be of type '{declared.type}', as its size is not known")
            if node.name and node.name in names:
                raise error_at(cx, f"there is already a member '{node.name}'")
            natural = 1 if packed or "packed" in given else declared.align or declared.type.align
            align = max(natural, alignment(cx, given), *(_align_as(cx, each.alignment) for each in node.align or ()))
        names.add(node.name)
        if node.name or isinstance(declared.type, Record):
            qualifiers = _CONST if declared.const else UNQUALIFIED
            members.append(
                Member(node.name or "", declared.type, node.coord, qualifiers, align=min(align, limit or align))
            )
    return members


def _align_as(cx: Context, node: Node) -> int:
    return resolve(cx, node).type.align if isinstance(node, c_ast.Typename) else alignment(cx, {"aligned": [node]})


def _enumeration(cx: Context, node: Node) -> Qualified:
    if node.values is None or node in cx.unit.defined:
        return Qualified(cx.unit.defined.get(node) or cx.scope.find_tag(node.name) or INT)
    value, lowest, highest = -1, 0, 0
    for enumerator in node.values.enumerators:
        with cx.at(enumerator.coord):
            value = cx.integer(enumerator.value, "an enumerator") if enumerator.value else min(value + 1, U64.highest)
            lowest, highest = min(lowest, value), max(highest, value)
            cx.declare(enumerator.name, number(Const(_first_holding((I32, U32, I64, U64), value, value), value)))
    # As in Clang, which the drivers use, the type is unsigned unless a value is negative.
    sizes = (8, 16, 32, 64) if any(each.name == "packed" for each in node.attributes or ()) else (32, 64)
    fitting = _first_holding([(SIGNED if lowest else UNSIGNED)[bits] for bits in sizes], lowest, highest)
    type = resolve(cx, node.underlying_type).type if node.underlying_type else numeric(fitting, 1)
    cx.unit.defined[node] = type
    if node.name:
        cx.scope.tags[node.name] = type
    return Qualified(type)


def _first_holding(scalars: Sequence[Scalar], lowest: int, highest: int) -> Scalar:
    return next((each for each in scalars if each.lowest <= lowest and highest <= each.highest), scalars[-1])


def _type_of(cx: Context, node: Node) -> Qualified:
    return (
        resolve(cx, node.expr) if isinstance(node.expr, c_ast.Typename) else Qualified(cx.unevaluated(node.expr).type)
    )


_RULES: dict[type, Callable[[Context, Node], Qualified]] = {
    c_ast.TypeDecl: lambda cx, node: _qualify(cx, resolve(cx, node.type), node.quals),
    c_ast.IdentifierType: _named,
    c_ast.PtrDecl: _pointer,
    c_ast.ArrayDecl: _array,
    c_ast.FuncDecl: _signature,
    c_ast.Struct: _record,
    c_ast.Union: _record,
    c_ast.Enum: _enumeration,
    c_ast.TypeOf: _type_of,
}
