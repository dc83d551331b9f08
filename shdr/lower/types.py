"""Composite types. Each knows the IR scalars that its values are split into.

They are named as the library spells them, which is as GLSL does.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache
from types import UnionType
from typing import Any, Self

from shdr.ir.matrices import Distribution
from shdr.ir.program import ImageType
from shdr.ir.shapes import Shape
from shdr.ir.types import BOOL, F16, F32, F64, I8, I16, I32, I64, U8, U16, U32, U64, Scalar
from shdr.support.lazy import cached_property
from shdr.support.span import Span

_DIGITS = "0123456789abcdefghijklmnopqrstuv"  # name the components of a long vector

# The name of each scalar, and the prefix of its vectors and matrices.
SPELLINGS = {
    BOOL: ("bool", "b"),
    I8: ("int8_t", "i8"),
    U8: ("uint8_t", "u8"),
    I16: ("int16_t", "i16"),
    U16: ("uint16_t", "u16"),
    I32: ("int", "i"),
    U32: ("uint", "u"),
    I64: ("int64_t", "i64"),
    U64: ("uint64_t", "u64"),
    F16: ("float16_t", "f16"),
    F32: ("float", ""),
    F64: ("double", "d"),
}
EXPLICIT_SPELLINGS = {
    I32: ("int32_t", "i32"),
    U32: ("uint32_t", "u32"),
    F32: ("float32_t", "f32"),
    F64: ("float64_t", "f64"),
}


@dataclass(frozen=True, eq=False, slots=True)
class Qualifiers:
    """What a declaration says besides its type. They are the front end's: this package only carries them along."""

    storage: str | None = None  # the address space, or a parameter's direction
    words: frozenset[str] = frozenset()  # such as "readonly"; the storage too
    layout: Mapping[str, int | None] = field(default_factory=dict)  # names in lower case; None where no value is taken

    def __contains__(self, word: str) -> bool:
        return word in self.words

    def option(self, names: frozenset[str]) -> str | None:
        """The last of some layout names that exclude one another."""
        return next((name for name in reversed(list(self.layout)) if name in names), None)

    @property
    def text(self) -> str:
        """What a caller needs to know of them: "readonly buffer"."""
        return " ".join([*sorted(self.words & {"readonly", "writeonly"}), self.storage or ""]).strip()


UNQUALIFIED = Qualifiers()


class Type:
    """`scalars` lists a value's parts: components, then columns, members and elements, each in order."""

    name: str
    scalars: tuple[Scalar, ...]
    count: int  # of the scalars
    depth = 0  # of the types inside one another
    field_count = 1  # of itself and its members at every depth; an array counts as its first element does
    in_memory = False  # its values are never split into scalars, however small

    # Set only by a language that gives each type one layout, as C does, and only once the type is complete.
    shape: Shape | None = None
    size: int | None = None  # with padding
    align = 1

    def __repr__(self) -> str:
        return self.name


class Void(Type):
    name, scalars, count = "void", (), 0


class Numeric(Type):
    """A scalar, a vector of `rows` components, or a matrix. `make` makes each once, so they compare with `is`."""

    def __init__(self, scalar: Scalar, rows: int, columns: int) -> None:
        self.scalar, self.rows, self.columns = scalar, rows, columns
        self.count = rows * columns
        self.scalars = (scalar,) * self.count
        self.is_scalar = self.count == 1
        self.is_matrix = columns > 1
        self.is_vector = rows > 1 and columns == 1
        self.name = next(self.spelled(*SPELLINGS[scalar]))

    def spelled(self, scalar_name: str, prefix: str) -> Iterator[str]:
        if not self.is_matrix:
            yield scalar_name if self.is_scalar else f"{prefix}vec{self.rows}"
            return
        if self.rows == self.columns:
            yield f"{prefix}mat{self.rows}"
        yield f"{prefix}mat{self.columns}x{self.rows}"

    def of(self, scalar: Scalar) -> Self:
        """The same shape, of another scalar."""
        return self.make(scalar, self.rows, self.columns)

    @classmethod
    def make(cls, scalar: Scalar, rows: int = 1, columns: int = 1) -> Self:
        """A language that spells these types otherwise has a subclass."""
        return _made(cls, scalar, rows, columns)


@dataclass(frozen=True, repr=False)
class ArrayType(Type):
    element: Type
    length: int | None  # None where the declaration leaves it open

    @cached_property
    def name(self) -> str:
        base, bracket, inner = self.element.name.partition("[")
        return f"{base}[{self.length or ''}]{bracket}{inner}"

    @cached_property
    def count(self) -> int:
        return self.element.count * (self.length or 0)

    @cached_property
    def scalars(self) -> tuple[Scalar, ...]:
        return self.element.scalars * (self.length or 0)

    @cached_property
    def depth(self) -> int:
        return 1 + self.element.depth

    @cached_property
    def field_count(self) -> int:
        return self.element.field_count


@dataclass(frozen=True, slots=True)
class Member:
    name: str
    type: Type
    span: Span
    qualifiers: Qualifiers = UNQUALIFIED
    is_unsized: bool = False  # declared without a length, and as long as its subscripts need
    # What the declaration asks of the layout, where it overrides the packing's rules.
    offset: int | None = None
    align: int | None = None  # at least
    row_major: bool | None = None


@dataclass(eq=False, repr=False)
class StructType(Type):
    """A struct, or the members of an interface block."""

    name: str
    members: tuple[Member, ...]
    is_block: bool = False
    copied_as: Type | None = None  # an array of words, where copying each member will not do, as in a union
    is_overlaid: bool = False  # a union whose members are all the same scalars, under different names

    @property
    def held(self) -> tuple[Member, ...]:
        """The members whose scalars make up a value."""
        return self.members[:1] if self.is_overlaid else self.members

    @cached_property
    def count(self) -> int:
        return sum(member.type.count for member in self.held)

    @cached_property
    def scalars(self) -> tuple[Scalar, ...]:
        return tuple(scalar for member in self.held for scalar in member.type.scalars)

    @cached_property
    def depth(self) -> int:
        return 1 + max((member.type.depth for member in self.members), default=0)

    @cached_property
    def field_count(self) -> int:
        return 1 + sum(member.type.field_count for member in self.members)

    @cached_property
    def positions(self) -> dict[str, int]:
        return {member.name: position for position, member in enumerate(self.members)}


@dataclass(frozen=True, repr=False)
class Opaque(Type):
    """A handle: an image, a texture, a sampler or an atomic counter."""

    name: str
    scalars: tuple[Scalar, ...]
    image: ImageType | None = field(default=None, compare=False)
    is_storage_image: bool = field(default=False, compare=False)

    @property
    def count(self) -> int:  # type: ignore[override]
        return len(self.scalars)


class Reference(Type):
    """A pointer in 64 bits. `block` is what it points to, once that is declared."""

    scalars, count = (U64,), 1

    def __init__(self, name: str) -> None:
        self.name = name
        self.block: StructType | None = None
        self.qualifiers: Qualifiers | None = None


@dataclass(frozen=True, repr=False)
class BFloat(Type):
    """A bfloat16, or a vector of them. It has no arithmetic, so its scalars are its bits; see `conversions`."""

    count: int = 1

    @cached_property
    def name(self) -> str:
        return "bfloat16_t" if self.count == 1 else f"bf16vec{self.count}"

    @cached_property
    def scalars(self) -> tuple[Scalar, ...]:
        return (U16,) * self.count


@dataclass(frozen=True, repr=False)
class CooperativeMatrix(Type):
    """A matrix that a subgroup holds together. Its children are the elements that one invocation holds."""

    component: Type  # a scalar `Numeric` or `BFloat`
    distribution: Distribution
    use: int  # as in SPIR-V: 0 for A, 1 for B, 2 for an accumulator

    @cached_property
    def name(self) -> str:
        rows, columns, _ = self.distribution
        return f"coopmat<{self.component}, {rows}, {columns}, {('A', 'B', 'Accumulator')[self.use]}>"

    @cached_property
    def count(self) -> int:
        return self.distribution.slots

    @cached_property
    def scalars(self) -> tuple[Scalar, ...]:
        return self.component.scalars * self.count


class Pointer(Type):
    """A pointer that is two scalars, a region and a byte offset. In memory it is 64 bits, as a `Reference` is."""

    scalars, count = (U32, I64), 2


_made: Any = cache(lambda kind, *arguments: kind(*arguments))


numeric = Numeric.make


def _numeric_names() -> Iterator[tuple[str, Numeric]]:
    for scalar, spelling in [*SPELLINGS.items(), *EXPLICIT_SPELLINGS.items()]:
        shapes = [(rows, 1) for rows in (1, 2, 3, 4)]
        shapes += [(rows, columns) for rows in (2, 3, 4) for columns in (2, 3, 4) if scalar.is_float]
        for shape in shapes:
            type = numeric(scalar, *shape)
            yield from ((name, type) for name in type.spelled(*spelling))


VOID = Void()
BOOLEAN, INT, UINT, FLOAT = numeric(BOOL), numeric(I32), numeric(U32), numeric(F32)
ATOMIC_COUNTER = Opaque("atomic_uint", (U32,))  # the region of its buffer
NAMED: dict[str, Type] = {**dict(_numeric_names()), "void": VOID, "atomic_uint": ATOMIC_COUNTER}
NAMED |= {type.name: type for type in map(BFloat, (1, 2, 3, 4))}


def innermost(type: Type) -> Type:
    """The element of an array of any depth; any other type itself."""
    while isinstance(type, ArrayType):
        type = type.element
    return type


def lengths(type: Type) -> tuple[int | None, ...]:
    """The dimensions of an array, outermost first; none for any other type."""
    return (type.length, *lengths(type.element)) if isinstance(type, ArrayType) else ()


def constituents(type: Type) -> Iterator[Type]:
    """A type and each type inside it, once."""
    pending, seen = [type], set()
    while pending:
        type = pending.pop()
        if type not in seen:
            seen.add(type)
            yield type
            if isinstance(type, ArrayType):
                pending.append(type.element)
            elif isinstance(type, StructType):
                pending += [member.type for member in type.members]


def contains(type: Type, kind: type[Type] | UnionType) -> bool:
    return isinstance(type, kind) or (
        not isinstance(type, Numeric) and any(isinstance(inner, kind) for inner in constituents(type))
    )


def child_count(type: Type) -> int:
    """How many members, elements, columns or components a type has."""
    if isinstance(type, StructType):
        return len(type.held)
    if isinstance(type, ArrayType):
        return type.length or 0
    return type.columns if isinstance(type, Numeric) and type.is_matrix else type.count


def child_type(type: Type, position: int = 0) -> Type:
    if isinstance(type, StructType):
        return type.members[position].type
    if isinstance(type, ArrayType):
        return type.element
    if isinstance(type, BFloat | CooperativeMatrix):
        return BFloat() if isinstance(type, BFloat) else type.component
    assert isinstance(type, Numeric)
    return type.make(type.scalar, type.rows if type.is_matrix else 1)


def child_parts(type: Type, position: int) -> slice:
    """Where a child's scalars lie among its parent's."""
    count = child_type(type, position).count
    if isinstance(type, StructType):
        start = 0 if type.is_overlaid else sum(member.type.count for member in type.members[:position])
    else:
        start = position * count
    return slice(start, start + count)


def part_names(type: Type, name: str) -> Iterator[str]:
    """How the shader would spell each scalar of a variable."""
    if isinstance(type, StructType):
        for member in type.held:
            yield from part_names(member.type, f"{name}.{member.name}" if member.name else name)
    elif isinstance(type, Numeric) and type.is_vector:
        axes = "xyzw"[: type.rows] if type.rows <= 4 else [f"s{digit}" for digit in _DIGITS[: type.rows]]
        yield from (f"{name}.{axis}" for axis in axes)
    elif isinstance(type, BFloat):
        yield from part_names(numeric(U16, type.count), name)
    elif isinstance(type, Pointer):
        yield from (f"{name}.region", f"{name}.offset")
    elif isinstance(type, ArrayType | CooperativeMatrix) or (isinstance(type, Numeric) and type.is_matrix):
        for position in range(child_count(type)):
            yield from part_names(child_type(type), f"{name}[{position}]")
    else:
        yield from [name] * type.count


def completed(declared: Type, given: Type) -> Type:
    """A type with its open array lengths taken from the type of its initialiser."""
    if isinstance(declared, ArrayType) and isinstance(given, ArrayType):
        return ArrayType(completed(declared.element, given.element), declared.length or given.length)
    return declared


def is_integer_scalar(type: Type) -> bool:
    return isinstance(type, Numeric) and type.is_scalar and type.scalar.is_integer
