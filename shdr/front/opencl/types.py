"""OpenCL C's types, and how they lie in memory."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

from shdr.ir import images
from shdr.ir.program import ImageType
from shdr.ir.types import BOOL, F16, F32, F64, I8, I16, I32, I64, SIGNED, U8, U16, U32, U64, Scalar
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
_DIGITS = "0123456789abcdefghijklmnopqrstuv"
MOST_REGISTERS = 64  # a struct of more scalars than this lives in memory


class Leaf(NamedTuple):
    """One of the scalars that stand for a value."""

    suffix: str  # what follows the variable's name: ".origin.x"
    scalar: Scalar
    offset: int


class Type:
    size: int | None = None  # None while incomplete
    align: int = 1
    leaves: tuple[Leaf, ...] | None = None  # None for what lives only in memory
    depth: int = 0  # how many pointers, arrays and structs it is made of, one inside another
    weight: int = 1  # how many members it has, at any depth

    @property
    def scalars(self) -> tuple[Scalar, ...]:
        return tuple(leaf.scalar for leaf in self.leaves or ())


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


class Void(Type):
    leaves = ()

    def __str__(self) -> str:
        return "void"


class Numeric(Type):
    """A scalar or a vector. `numeric` makes them, so that equal ones are the same object."""

    size: int

    def __init__(self, scalar: Scalar, count: int) -> None:
        self.scalar, self.count = scalar, count
        self.size = self.align = scalar.size << (count - 1).bit_length()
        suffixes = [f".{'xyzw'[lane]}" if count <= 4 else f".s{_DIGITS[lane]}" for lane in range(count)]
        self.leaves = tuple(Leaf(name * (count > 1), scalar, lane * scalar.size) for lane, name in enumerate(suffixes))

    def __str__(self) -> str:
        return SCALAR_NAMES.get(self.scalar, "bool") + (str(self.count) if self.count > 1 else "")

    def of(self, scalar: Scalar) -> Numeric:
        return numeric(scalar, self.count)

    @property
    def truth(self) -> Numeric:
        """The type of a comparison's result."""
        return INT if self.count == 1 else self.of(SIGNED[self.scalar.bits])


@cache
def numeric(scalar: Scalar, count: int, /) -> Numeric:
    return Numeric(scalar, count)


@dataclass(eq=False)
class Pointer(Type):
    target: Qualified

    def __post_init__(self) -> None:
        self.size = self.align = 8
        self.depth = self.target.type.depth + 1
        self.leaves = (Leaf(".region", U32, 0), Leaf(".offset", I64, 0))

    def __str__(self) -> str:
        return f"{self.target} *"


@dataclass(eq=False)
class Array(Type):
    element: Type
    length: int | None

    def __post_init__(self) -> None:
        self.stride = self.element.size or 0
        self.size = None if self.length is None else self.stride * self.length
        self.align, self.weight, self.depth = self.element.align, self.element.weight, self.element.depth + 1

    def __str__(self) -> str:
        name, bracket, inner = str(self.element).partition("[")
        return f"{name}[{'' if self.length is None else self.length}]{bracket}{inner}"


class Member(NamedTuple):
    name: str  # empty for an anonymous struct or union
    declared: Qualified
    offset: int = 0


@dataclass(eq=False)
class Record(Type):
    """A struct or a union. It is incomplete until `define` is called."""

    is_union: bool
    name: str
    members: list[Member] = field(default_factory=list)

    def __str__(self) -> str:
        return self.name or ("union {...}" if self.is_union else "struct {...}")

    def define(self, members: list[Member], align: int) -> None:
        """Lays the members out; each has its alignment in `declared.align`."""
        end = 0
        for member in members:
            offset = 0 if self.is_union else _round_up(end, member.declared.align)
            self.members.append(member._replace(offset=offset))
            end = max(end, offset + (member.declared.type.size or 0))
        self.align = max([align, 1, *(member.declared.align for member in members)])
        self.size = _round_up(end, self.align)
        self.depth = 1 + max((member.declared.type.depth for member in members), default=0)
        self.weight = 1 + sum(member.declared.type.weight for member in members)
        if not self.is_union and all(member.declared.type.leaves is not None for member in members):
            leaves = tuple(
                Leaf(f".{name}" * bool(name) + leaf.suffix, leaf.scalar, offset + leaf.offset)
                for name, declared, offset in self.members
                for leaf in declared.type.leaves or ()
            )
            self.leaves = leaves if len(leaves) <= MOST_REGISTERS else None

    def path(self, name: str) -> list[int] | None:
        """The indices of the members that lead to `name`, through anonymous ones."""
        for index, member in enumerate(self.members):
            if member.name == name:
                return [index]
            inner = member.declared.type
            if not member.name and isinstance(inner, Record) and (rest := inner.path(name)):
                return [index, *rest]
        return None


class Handle(Type):
    """An image or a sampler: a few uint32 that only built-in functions look into."""

    def __init__(self, name: str, image: ImageType, words: int = len(images.HANDLE)) -> None:
        self.name, self.image = name, image
        self.size, self.align = 4 * words, 4
        self.leaves = tuple(Leaf(f".word{word}" * (words > 1), U32, 4 * word) for word in range(words))

    def __str__(self) -> str:
        return self.name


class Parameter(NamedTuple):
    name: str
    declared: Qualified
    span: Span | None

    def __str__(self) -> str:
        return f"{self.declared} {self.name}".replace("* ", "*").strip()


@dataclass(eq=False)
class Signature(Type):
    result: Type
    parameters: list[Parameter]

    def __str__(self) -> str:
        return f"{self.result} ({', '.join(str(parameter.declared) for parameter in self.parameters)})"


VOID = Void()
BOOLEAN, CHAR, INT, UINT, LONG, ULONG, FLOAT = (numeric(each, 1) for each in (BOOL, I8, I32, U32, I64, U64, F32))
SAMPLER = Handle("sampler_t", ImageType("Sampler", F32), words=1)  # its word is a state, as `ir.images` has it


def _round_up(size: int, align: int) -> int:
    return -(-size // align) * align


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
