"""WGSL's types, as those of `shdr.lower`, and what the language says of each.

WGSL has no 64-bit types, so int64 and float64 stand for its abstract numbers.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

from shdr.ir import shapes
from shdr.ir.types import BOOL, F16, F32, F64, I32, I64, U32, Scalar
from shdr.lower import layouts
from shdr.lower.types import (
    VOID,
    ArrayType,
    Member,
    Numeric,
    Opaque,
    StructType,
    Type,
    constituents,
    innermost,
    numeric,
)
from shdr.support.span import SourceFile, Span

ABSTRACT_INT, ABSTRACT_FLOAT = I64, F64
LARGEST_HALF = 65504

SCALAR_NAMES = {
    BOOL: "bool",
    I32: "i32",
    U32: "u32",
    F32: "f32",
    F16: "f16",
    ABSTRACT_INT: "abstract int",
    ABSTRACT_FLOAT: "abstract float",
}

# Each is in the order in which overload resolution prefers them.
INTEGERS = (ABSTRACT_INT, I32, U32)
FLOATS = (ABSTRACT_FLOAT, F32, F16)
NUMBERS = INTEGERS + FLOATS
SIGNED = (ABSTRACT_INT, I32, *FLOATS)
SCALARS = (*NUMBERS, BOOL)

_BECOMES = {ABSTRACT_INT: NUMBERS, ABSTRACT_FLOAT: FLOATS}
_CONCRETE = {ABSTRACT_INT: I32, ABSTRACT_FLOAT: F32}
NOWHERE = Span(SourceFile("<built-in>", ""), 1, 1)


class Atomic(Numeric):
    """To `shdr.lower` it is a plain integer. No value has this type, so operators never meet it."""


@dataclass(frozen=True, repr=False)
class OverriddenArray(ArrayType):
    """An array whose length an override gives. Two are the same only if they name the same override."""

    source: object


@dataclass(frozen=True, repr=False)
class Buffer(Type):
    """Bytes that `bufferView` gives a type."""

    size: int | None
    source: object = None  # as in `OverriddenArray`
    name, scalars, count = "buffer", (), 0


@dataclass(eq=False, repr=False, kw_only=True)
class Struct(StructType):
    """One that the shader declares, with its layout in a buffer."""

    shape: shapes.Struct
    alignment: int


@dataclass(eq=False, repr=False)
class ResultStruct(StructType):
    """What `frexp`, `modf` or `atomicCompareExchangeWeak` returns."""

    function: str = ""


@dataclass(frozen=True, repr=False)
class Pointer(Type):
    space: str
    target: Type
    access: str  # "read" or "read_write"
    name, scalars, count = "ptr", (), 0

    @property
    def is_own(self) -> bool:
        """Whether it points to a variable of the invocation's own."""
        return self.space in ("function", "private")


@dataclass(frozen=True, repr=False)
class Handle(Opaque):
    """A texture or a sampler. Its `name` is the library's."""

    generator: str = ""  # such as "texture_depth_2d"
    arguments: tuple[str, ...] = ()  # the sampled type, or a storage texture's format and access


@cache
def result_struct(function: str, of: Numeric) -> ResultStruct:
    if function == "frexp":
        members = {"fract": of, "exp": of.of(ABSTRACT_INT if is_abstract(of) else I32)}
    elif function == "modf":
        members = {"fract": of, "whole": of}
    else:
        members = {"old_value": of, "exchanged": numeric(BOOL)}
    fields = tuple(Member(name, type, NOWHERE) for name, type in members.items())
    return ResultStruct(f"__{function}_result<{spelled(of)}>", fields, function=function)


def spelled(type: Type) -> str:
    """As WGSL writes it."""
    match type:
        case Atomic():
            return f"atomic<{SCALAR_NAMES[type.scalar]}>"
        case Numeric():
            scalar = SCALAR_NAMES[type.scalar]
            shape = f"mat{type.columns}x{type.rows}" if type.is_matrix else f"vec{type.rows}"
            return scalar if type.is_scalar else f"{shape}<{scalar}>"
        case ArrayType():
            return f"array<{spelled(type.element)}{f', {type.length}' if type.length else ''}>"
        case Pointer():
            return f"ptr<{type.space}, {spelled(type.target)}{f', {type.access}' if type.space == 'storage' else ''}>"
        case Handle():
            return f"{type.generator}<{', '.join(type.arguments)}>" if type.arguments else type.generator
        case Buffer():
            return f"buffer<{type.size}>" if type.size else "buffer"
    return "nothing" if type is VOID else type.name


def is_number(type: Type, scalars: tuple[Scalar, ...] = SCALARS) -> bool:
    """Whether it is a scalar or a vector of one of `scalars`."""
    return isinstance(type, Numeric) and not (type.is_matrix or isinstance(type, Atomic)) and type.scalar in scalars


def is_scalar(type: Type, scalars: tuple[Scalar, ...] = SCALARS) -> bool:
    return is_number(type, scalars) and type.count == 1


def scalar_of(type: Type) -> Scalar | None:
    """The scalar that an automatic conversion would change, in a type that can be abstract."""
    base = innermost(type)
    base = base.members[0].type if isinstance(base, ResultStruct) else base
    return base.scalar if isinstance(base, Numeric) else None


def with_scalar(type: Type, scalar: Scalar) -> Type:
    if isinstance(type, ArrayType):
        return ArrayType(with_scalar(type.element, scalar), type.length)
    if isinstance(type, ResultStruct):
        return result_struct(type.function, with_scalar(type.members[0].type, scalar))
    assert isinstance(type, Numeric)
    return type.of(scalar)


def is_abstract(type: Type) -> bool:
    return scalar_of(type) in _CONCRETE


def concrete(type: Type) -> Type:
    """What an abstract type becomes where nothing asks for another."""
    scalar = scalar_of(type)
    return with_scalar(type, _CONCRETE[scalar]) if scalar in _CONCRETE else type


def scalar_converts(source: Scalar, target: Scalar) -> bool:
    return source is target or target in _BECOMES.get(source, ())


def converts(source: Type, target: Type) -> bool:
    """Whether a value of one type may stand where the other is wanted."""
    if source == target:
        return True
    old, new = scalar_of(source), scalar_of(target)
    return bool(old in _BECOMES and new and scalar_converts(old, new) and with_scalar(source, new) == target)


def is_plain(type: Type) -> bool:
    return isinstance(type, Numeric | ArrayType | StructType)


def is_open(type: Type) -> bool:
    """Whether its size is known only from the buffer that is bound."""
    last = type.members[-1].type if isinstance(type, StructType) else type
    return (isinstance(last, ArrayType) and last.length is None) or (isinstance(last, Buffer) and last.size is None)


def is_overridden(type: Type) -> bool:
    return isinstance(type, OverriddenArray) or (isinstance(type, Buffer) and type.source is not None)


def has_atomics(type: Type) -> bool:
    return any(isinstance(each, Atomic) for each in constituents(type))


def has_bools(type: Type) -> bool:
    return any(is_number(each, (BOOL,)) for each in constituents(type))


def why_not_constructible(type: Type) -> str | None:
    """Why no value can have this type, to follow its name; None if one can."""
    if isinstance(type, Numeric):
        return "is read and written only by the atomic functions" if isinstance(type, Atomic) else None
    if not is_plain(type):
        return "is not made of numbers"
    if is_open(type):
        return "has no fixed size"
    if is_overridden(type):
        return "has a length that depends on an override"
    return "holds atomics" if has_atomics(type) else None


def shape_of(type: Type) -> shapes.Shape:
    """Its layout in a buffer: std430, but for what @align and @size say. Other memory is simply packed."""
    if isinstance(type, Struct):
        return type.shape
    if isinstance(type, ArrayType):
        element = shape_of(type.element)
        return shapes.Array(element, type.length, layouts.round_up(element.size, alignment_of(type)))
    return layouts.shape_of(type, "std430")


def size_of(type: Type) -> int:
    return type.size or 0 if isinstance(type, Buffer) else shape_of(type).size


def alignment_of(type: Type) -> int:
    base = innermost(type)
    return base.alignment if isinstance(base, Struct) else layouts.alignment_of(base, "std430")


def struct(name: str, members: Sequence[Member], alignments: Sequence[int], sizes: Sequence[int]) -> Struct:
    """Lays out members that have these alignments and sizes."""
    fields, end = [], 0
    for member, alignment, size in zip(members, alignments, sizes, strict=True):
        fields.append(shapes.Field(member.name, shape_of(member.type), layouts.round_up(end, alignment)))
        end = fields[-1].offset + size
    whole = end if is_open(members[-1].type) else layouts.round_up(end, max(alignments))
    return Struct(name, tuple(members), shape=shapes.Struct(name, tuple(fields), whole), alignment=max(alignments))
