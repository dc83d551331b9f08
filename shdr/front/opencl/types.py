"""OpenCL C's types: those of `shdr.lower`, with C's spelling and C's layout."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import NamedTuple

from shdr.ir import images, shapes
from shdr.ir.program import ImageType
from shdr.ir.types import BOOL, F16, F32, F64, I8, I16, I32, I64, SIGNED, U8, U16, U32, U64, UNSIGNED, Scalar
from shdr.lower import types as lower
from shdr.lower.layouts import round_up, scalar_offsets
from shdr.lower.storage import MOST_SCALARS
from shdr.lower.types import Member, Type, constituents
from shdr.support.lazy import cached_property
from shdr.support.span import Span

SCALAR_NAMES = {
    I8: "char",
    U8: "uchar",
    I16: "short",
    U16: "ushort",
    I32: "int",
    U32: "uint",
    I64: "long",
    U64: "ulong",
    F16: "half",
    F32: "float",
    F64: "double",
}
VECTOR_SIZES = (2, 3, 4, 8, 16)
_MOST_COPIED_FIELDS = 256  # a struct of more is copied by a loop, as words


class Qualified(NamedTuple):
    """A type with its qualifiers. An array's qualifiers are those of its elements."""

    type: Type
    const: bool = False
    space: str = ""  # global, local, constant or private; empty where none is named
    align: int = 0  # from an attribute
    volatile: bool = False

    def __str__(self) -> str:
        if isinstance(self.type, Pointer):
            return f"{self.type}{' const' * self.const}"
        return " ".join(filter(None, (self.space, "const" * self.const, str(self.type))))


class Numeric(lower.Numeric):
    """A scalar or a vector. One of three components takes the room of four."""

    size: int

    def __init__(self, scalar: Scalar, rows: int, columns: int) -> None:
        super().__init__(scalar, rows, columns)
        self.name = SCALAR_NAMES.get(scalar, "bool") + (str(rows) if rows > 1 else "")
        self.size = self.align = scalar.size << (rows - 1).bit_length()
        self.shape = shapes.Vector(U8, rows, boolean=True) if scalar is BOOL else shapes.Vector(scalar, rows)

    @property
    def truth(self) -> Numeric:
        """The type of a comparison's result."""
        return INT if self.count == 1 else self.of(SIGNED[self.scalar.bits])


numeric = Numeric.make


class Pointer(lower.Pointer):
    size, align, shape = 8, 8, shapes.Vector(U64)

    def __init__(self, target: Qualified) -> None:
        self.target, self.depth = target, target.type.depth + 1

    @cached_property
    def name(self) -> str:
        return f"{self.target} *"


class Array(lower.ArrayType):
    in_memory = True

    def __init__(self, element: Type, length: int | None) -> None:
        super().__init__(element, length)
        self.stride, self.align = element.size or 0, element.align
        self.size = None if length is None else self.stride * length
        self.shape = shapes.Array(shape_of(element), length or 0, self.stride)


class Record(lower.StructType):
    """A struct or a union. It is incomplete until `define` is called."""

    def __init__(self, is_union: bool, tag: str | None) -> None:
        super().__init__(f"{'union' if is_union else 'struct'} {tag or '{...}'}", ())
        self.is_union, self.is_named = is_union, bool(tag)
        self.in_memory, self.depth, self.field_count = True, 0, 1

    def define(self, members: list[Member], align: int) -> None:
        """Lays the members out; each has its `align`."""
        end, placed = 0, []
        for member in members:
            offset = 0 if self.is_union else round_up(end, member.align or 1)
            placed.append(replace(member, offset=offset))
            end = max(end, offset + (member.type.size or 0))
        self.members = tuple(placed)
        self.align = max([align, 1, *(member.align or 1 for member in members)])
        self.size = round_up(end, self.align)
        del self.depth, self.field_count  # from here on they follow from the members
        has_arrays = any(member.type.in_memory for member in members)
        self.is_overlaid = self.is_union and not has_arrays and len({_placed(each.type) for each in members}) == 1
        is_punned = self.is_union and not self.is_overlaid
        self.in_memory = is_punned or has_arrays or self.count > MOST_SCALARS
        if is_punned or self.field_count > _MOST_COPIED_FIELDS:
            # A memory becomes variables only if all its accesses have one size.
            is_wide = all(each.scalar.size == 8 for each in constituents(self) if isinstance(each, Numeric))
            word = numeric(UNSIGNED[8 * min(self.align, 8 if is_wide else 4)])
            self.copied_as = Array(word, self.size // word.size)
        self.rename(self.name)

    def rename(self, name: str) -> None:
        """An anonymous one takes the name of its first typedef."""
        self.name = name
        fields = tuple(shapes.Field(each.name, shape_of(each.type), each.offset or 0) for each in self.members)
        self.shape = None if self.size is None else shapes.Struct(name, fields, self.size)

    def path(self, name: str) -> list[int] | None:
        """The indices of the members that lead to `name`, through anonymous ones."""
        for index, member in enumerate(self.members):
            if member.name == name:
                return [index]
            if not member.name and isinstance(member.type, Record) and (rest := member.type.path(name)):
                return [index, *rest]
        return None


def _placed(type: Type) -> Hashable:
    """A value's scalars, and where they lie."""
    return type.scalars, *scalar_offsets(shape_of(type))


class Handle(lower.Opaque):
    """An image or a sampler: a few uint32 that only built-in functions look into."""

    image: ImageType

    def __init__(self, name: str, image: ImageType, words: int = len(images.HANDLE)) -> None:
        super().__init__(name, (U32,) * words, image)
        self.size, self.align, self.shape = 4 * words, 4, shapes.Vector(U32, words)


class Parameter(NamedTuple):
    name: str
    declared: Qualified
    span: Span | None

    def __str__(self) -> str:
        return f"{self.declared} {self.name}".replace("* ", "*").strip()


@dataclass(eq=False, repr=False)
class Signature(Type):
    result: Type
    parameters: list[Parameter]

    @cached_property
    def name(self) -> str:
        return f"{self.result} ({', '.join(str(parameter.declared) for parameter in self.parameters)})"


BOOLEAN, CHAR, INT, UINT, LONG, ULONG, FLOAT = (numeric(each, 1) for each in (BOOL, I8, I32, U32, I64, U64, F32))
SAMPLER = Handle("sampler_t", ImageType("Sampler", F32), words=1)  # its word is a state, as `ir.images` has it


def shape_of(type: Type) -> shapes.Shape:
    """A byte stands for what has no layout, such as `void`."""
    return type.shape or shapes.Vector(U8)


def is_scalar(type: Type) -> bool:
    return isinstance(type, Numeric) and type.count == 1


def is_vector(type: Type) -> bool:
    return isinstance(type, Numeric) and type.count > 1


def is_integer(type: Type) -> bool:
    """Whether this is a scalar that C counts as an integer, as it does bool."""
    return isinstance(type, Numeric) and type.count == 1 and not type.scalar.is_float


def same(a: Type, b: Type) -> bool:
    """Whether two types are one, but for `const`."""
    if isinstance(a, Pointer) and isinstance(b, Pointer):
        return a.target.space == b.target.space and same(a.target.type, b.target.type)
    if isinstance(a, Array) and isinstance(b, Array):
        return (a.length == b.length or None in (a.length, b.length)) and same(a.element, b.element)
    return a is b


def identical(a: Type, b: Type) -> bool:
    """Whether two types are one, down to the qualifiers of what a pointer points to."""
    if isinstance(a, Pointer) and isinstance(b, Pointer):
        return same(a, b) and (a.target.const, a.target.volatile) == (b.target.const, b.target.volatile)
    return same(a, b)


def promoted(scalar: Scalar) -> Scalar:
    return I32 if not scalar.is_float and scalar.bits < 32 else scalar


def common(a: Scalar, b: Scalar) -> Scalar:
    """C's usual arithmetic conversions."""
    return max(promoted(a), promoted(b), key=lambda scalar: (scalar.is_float, scalar.bits, not scalar.is_signed))
