"""Which qualifiers may stand where, and on which types."""

from __future__ import annotations

from collections.abc import Set
from typing import NamedTuple

from shdr.front.glsl.qualifiers import INTERPOLATION, MATRIX_ORDERS, MEMORY, PACKINGS, PRECISION
from shdr.ir.images import FORMATS
from shdr.ir.types import BOOL
from shdr.lower.types import (
    ATOMIC_COUNTER,
    VOID,
    Member,
    Numeric,
    Opaque,
    Qualifiers,
    Reference,
    StructType,
    Type,
    innermost,
)
from shdr.support.errors import CompileError
from shdr.support.span import Span

LOCAL_SIZES = tuple(f"local_size_{axis}" for axis in "xyz")
_WORKGROUP = {*LOCAL_SIZES, *(f"{name}_id" for name in LOCAL_SIZES)}
_BINDING = {"binding", "set"}
_PLACEMENT = {"offset", "align"}
_LOCATION = {"location", "component"}
_COORDINATES = {"origin_upper_left", "pixel_center_integer"}
_DEPTH = {f"depth_{kind}" for kind in ("any", "greater", "less", "unchanged")}
_INPUT_DEFAULTS = _WORKGROUP | {
    "local_size_variable",
    "early_fragment_tests",
    "post_depth_coverage",
    *(f"derivative_group_{shape}{vendor}" for shape in ("quads", "linear") for vendor in ("nv", "khr")),
    *(f"{unit}_interlock_{order}" for unit in ("pixel", "sample") for order in ("ordered", "unordered")),
}
_BLEND_EQUATIONS = """all_equations multiply screen overlay darken lighten colordodge colorburn hardlight softlight
    difference exclusion hsl_hue hsl_saturation hsl_color hsl_luminosity"""
_BLOCK = PACKINGS | MATRIX_ORDERS | _BINDING | {"align"}

TAKES_A_VALUE = frozenset(
    _WORKGROUP
    | _BINDING
    | _PLACEMENT
    | _LOCATION
    | {"index", "constant_id", "buffer_reference_align", "input_attachment_index"}
)


class _Allowed(NamedTuple):
    words: Set[str]
    layout: Set[str] = frozenset()


_ANYWHERE = PRECISION | {"precise", "nonuniformEXT"}
_VARYING = _ANYWHERE | INTERPOLATION | {"centroid", "sample", "invariant"}
_PLACES = {
    "a local variable": _Allowed(_ANYWHERE | MEMORY | {"const"}),
    "a parameter": _Allowed(_ANYWHERE | MEMORY | {"const", "in", "out", "inout"}, FORMATS.keys()),
    "a function's result": _Allowed(_ANYWHERE),
    "a member of a struct": _Allowed(_ANYWHERE),
    "a global variable": _Allowed(_ANYWHERE | MEMORY | {"const"}, {"constant_id"}),
    "a shared variable": _Allowed(_ANYWHERE | MEMORY | {"shared"}),
    "a uniform": _Allowed(
        _ANYWHERE | MEMORY | {"uniform"}, {*_BINDING, *FORMATS, "location", "offset", "input_attachment_index"}
    ),
    "an input": _Allowed(_VARYING | {"in", "varying", "attribute"}, _LOCATION | _COORDINATES),
    "an output": _Allowed(_VARYING | {"out", "varying"}, _LOCATION | _DEPTH | {"index"}),
    "a uniform block": _Allowed(MEMORY | {"uniform"}, _BLOCK | {"push_constant"}),
    "a storage block": _Allowed(MEMORY | {"buffer"}, _BLOCK | {"buffer_reference", "buffer_reference_align"}),
    "a shared block": _Allowed(MEMORY | {"shared"}, _BLOCK - _BINDING),
    "an input block": _Allowed({"in"}, {"location"}),
    "an output block": _Allowed({"out"}, {"location"}),
    "a member of a uniform block": _Allowed(_ANYWHERE | {"uniform"}, MATRIX_ORDERS | _PLACEMENT),
    # Mesa lets `shared` stand here, with no effect.
    "a member of a storage block": _Allowed(_ANYWHERE | MEMORY | {"buffer", "shared"}, MATRIX_ORDERS | _PLACEMENT),
    "a member of a shared block": _Allowed(_ANYWHERE | MEMORY | {"shared"}, MATRIX_ORDERS | _PLACEMENT),
    "a member of an input block": _Allowed(_VARYING | {"in"}, _LOCATION),
    "a member of an output block": _Allowed(_VARYING | {"out"}, _LOCATION),
    "the default for blocks": _Allowed({"uniform", "buffer", "shared"}, PACKINGS | MATRIX_ORDERS),
    "the default for inputs": _Allowed({"in"}, _INPUT_DEFAULTS),
    "the default for outputs": _Allowed({"out"}, {f"blend_support_{name}" for name in _BLEND_EQUATIONS.split()}),
    "a variable that is already declared": _Allowed({"invariant", "precise"}),
}
LAYOUT_NAMES = frozenset(name for allowed in _PLACES.values() for name in allowed.layout)


def check(qualifiers: Qualifiers, place: str, span: Span) -> None:
    allowed = _PLACES[place]
    if misplaced := sorted(qualifiers.words - allowed.words) or sorted(qualifiers.layout.keys() - allowed.layout):
        raise CompileError(span, f"'{misplaced[0]}' cannot qualify {place}")


def check_typed(qualifiers: Qualifiers, place: str, type: Type, span: Span) -> None:
    if not qualifiers.words and not qualifiers.layout:
        return
    check(qualifiers, place, span)
    base = innermost(type)
    is_image = isinstance(base, Opaque) and "image" in base.name
    is_memory = place.endswith(("storage block", "shared block", "shared variable"))
    has_precision = not (base is VOID or isinstance(base, StructType) or BOOL in base.scalars)
    harmless = {"nonprivate", "volatile"} if place in ("a local variable", "a global variable") else {"nonprivate"}
    needs = [
        (qualifiers.words & PRECISION, has_precision),
        (
            qualifiers.words & MEMORY - harmless,
            is_image or is_memory or isinstance(base, Reference) or place == "a parameter",
        ),
        (qualifiers.layout.keys() & FORMATS.keys(), is_image),
        (qualifiers.layout.keys() & {"binding"}, isinstance(base, Opaque)),
        (qualifiers.layout.keys() & {"offset"}, base == ATOMIC_COUNTER or place != "a uniform"),
        (qualifiers.layout.keys() & {"constant_id"}, isinstance(type, Numeric) and type.is_scalar),
    ]
    for given, fits in needs:
        if given and not fits:
            raise CompileError(span, f"'{min(given)}' cannot qualify {place} of type {type}")
    if "varying" in qualifiers and (newer := qualifiers.layout.keys() | (qualifiers.words & {"smooth"})):
        raise CompileError(span, f"'{min(newer)}' cannot qualify a 'varying'", "write 'in' in its place")


def check_struct_member(member: Member) -> None:
    check_typed(member.qualifiers, "a member of a struct", member.type, member.span)
    if member.name.startswith("gl_"):
        raise CompileError(member.span, f"'{member.name}' cannot be declared: names that start with 'gl_' are reserved")
