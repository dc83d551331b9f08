"""What an expression stands for: a value, or a place that holds one. Nothing is read until `read` is called."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import NamedTuple

from shdr.ir import walk
from shdr.ir.builder import Builder, const
from shdr.ir.nodes import Const, Expr, Require, Var
from shdr.ir.ops import Op
from shdr.ir.types import U32, Scalar
from shdr.lower.types import (
    UNQUALIFIED,
    VOID,
    BFloat,
    Numeric,
    Qualifiers,
    Type,
    child_count,
    child_parts,
    child_type,
    numeric,
)

Parts = tuple[Expr, ...]


class Access(NamedTuple):
    """The variable that an operand is, or is part of."""

    name: str = ""
    locked: str | None = None  # why it cannot be written, to follow its name: "is a uniform"
    qualifiers: Qualifiers = UNQUALIFIED


TEMPORARY = Access(locked="is not a variable")


class Operand(ABC):
    """A value or a place of some type. Selecting a part of one gives another, and reads nothing."""

    __slots__ = ()

    type: Type
    access: Access

    @abstractmethod
    def read(self, builder: Builder) -> Parts:
        """The scalars. They may be variables, and so change with later assignments."""

    def write(self, builder: Builder, parts: Sequence[Expr]) -> None:
        raise AssertionError(f"'{self.access.name}' should have been locked")

    def child(self, position: int) -> Operand:
        """A member, element, column or component."""
        where = child_parts(self.type, position)
        return Computed(child_type(self.type, position), lambda builder: self.read(builder)[where], self.access)

    def pick(self, positions: Sequence[int]) -> Operand:
        """A swizzle."""
        return Group(picked_type(self.type, positions), [self.child(position) for position in positions], self.access)

    def element(self, builder: Builder, index: Expr) -> Operand:
        """The child at an index that is not known yet, or is out of range."""
        options = [self.child(position) for position in range(child_count(self.type))]
        return Chosen(options[0].type, options, checked_index(builder, index, len(options), self.access), self.access)

    def pinned(self, builder: Builder) -> Operand:
        """The same place, whatever is later assigned to the variables in its subscripts."""
        return self

    def indexed_once(self, builder: Builder) -> Operand:
        """The same place, in a form that costs nothing to repeat."""
        return self

    def alternatives(self, builder: Builder) -> Iterator[Operand]:
        """Each place that this one may turn out to be. Meanwhile the builder emits under that condition."""
        yield self


@dataclass(slots=True)
class Value(Operand):
    """An expression for each scalar."""

    type: Type
    parts: Parts
    access: Access = TEMPORARY

    @property
    def scalar(self) -> Expr:
        """The only part of a scalar."""
        return self.parts[0]

    @property
    def is_constant(self) -> bool:
        return all(isinstance(part, Const) for part in self.parts)

    def read(self, builder: Builder) -> Parts:
        return self.parts

    def child(self, position: int) -> Operand:
        return Value(child_type(self.type, position), self.parts[child_parts(self.type, position)], self.access)

    def pick(self, positions: Sequence[int]) -> Operand:
        return Value(picked_type(self.type, positions), tuple(self.parts[at] for at in positions), self.access)

    def pinned(self, builder: Builder) -> Value:
        return Value(self.type, tuple(map(builder.keep, self.parts)), self.access)


@dataclass(slots=True)
class Computed(Operand):
    """A value that takes statements to get, such as an image's handle."""

    type: Type
    compute: Callable[[Builder], Sequence[Expr]]
    access: Access = TEMPORARY

    def read(self, builder: Builder) -> Parts:
        return tuple(self.compute(builder))


@dataclass(slots=True)
class Zeros(Operand):
    """The zero of any type. A large one is never split into scalars."""

    type: Type
    access: Access = TEMPORARY

    def read(self, builder: Builder) -> Parts:
        return zeros(self.type.scalars)

    def child(self, position: int) -> Operand:
        return Zeros(child_type(self.type, position))

    def element(self, builder: Builder, index: Expr) -> Operand:
        return self.child(0)


@dataclass(slots=True)
class Variables(Operand):
    """A place with a variable for each scalar."""

    type: Type
    parts: tuple[Var, ...]
    access: Access

    def read(self, builder: Builder) -> Parts:
        return self.parts

    def write(self, builder: Builder, parts: Sequence[Expr]) -> None:
        if _reads_what_it_overwrites(self.parts, parts):
            parts = [builder.keep(part) for part in parts]
        for target, part in zip(self.parts, parts, strict=True):
            builder.assign(target, part)

    def child(self, position: int) -> Operand:
        return Variables(child_type(self.type, position), self.parts[child_parts(self.type, position)], self.access)

    def pick(self, positions: Sequence[int]) -> Operand:
        return Variables(picked_type(self.type, positions), tuple(self.parts[at] for at in positions), self.access)


@dataclass(slots=True)
class Group(Operand):
    """Children that lie apart, as the members of a storage block do."""

    type: Type
    children: Sequence[Operand]
    access: Access

    def read(self, builder: Builder) -> Parts:
        return tuple(part for child in self.children for part in child.read(builder))

    def write(self, builder: Builder, parts: Sequence[Expr]) -> None:
        parts = [builder.keep(part) for part in parts]
        for position, child in enumerate(self.children):
            child.write(builder, parts[child_parts(self.type, position)])

    def child(self, position: int) -> Operand:
        return self.children[position]

    def pinned(self, builder: Builder) -> Operand:
        return replace(self, children=[child.pinned(builder) for child in self.children])


@dataclass(slots=True)
class Chosen(Operand):
    """One of several operands, by an index. Out of range, it reads as zero and is not written."""

    type: Type
    options: Sequence[Operand]
    index: Expr  # a uint32 that never changes
    access: Access

    def read(self, builder: Builder) -> Parts:
        if all(isinstance(option, Value | Variables) for option in self.options):
            return self._selected(builder)
        result = Variables(self.type, tuple(Var(scalar) for scalar in self.type.scalars), self.access)
        result.write(builder, zeros(self.type.scalars))
        for option in self.alternatives(builder):
            result.write(builder, option.read(builder))
        return result.parts

    def write(self, builder: Builder, parts: Sequence[Expr]) -> None:
        parts = [builder.keep(part) for part in parts]
        for option in self.alternatives(builder):
            option.write(builder, parts)

    def child(self, position: int) -> Operand:
        return self._map(lambda option: option.child(position))

    def element(self, builder: Builder, index: Expr) -> Operand:
        index = builder.share(index)
        return self._map(lambda option: option.element(builder, index))

    def pinned(self, builder: Builder) -> Operand:
        return self._map(lambda option: option.pinned(builder))

    def alternatives(self, builder: Builder) -> Iterator[Operand]:
        for position, option in enumerate(self.options):
            with builder.when(self._is(builder, position)):
                yield from option.alternatives(builder)

    def _map(self, change: Callable[[Operand], Operand]) -> Operand:
        options = [change(option) for option in self.options]
        return Chosen(options[0].type, options, self.index, options[0].access)

    def _is(self, builder: Builder, position: int) -> Expr:
        return builder.apply(Op.EQ, self.index, Const(U32, position))

    def _selected(self, builder: Builder) -> Parts:
        result = zeros(self.type.scalars)
        for position, option in enumerate(self.options):
            hit = builder.share(self._is(builder, position))
            pairs = zip(option.read(builder), result, strict=True)
            result = tuple(builder.apply(Op.SELECT, hit, *pair) for pair in pairs)
        return result


NOTHING = Value(VOID, ())


def zeros(scalars: Sequence[Scalar]) -> Parts:
    return tuple(const(scalar, 0) for scalar in scalars)


def scalar_value(part: Expr) -> Value:
    return Value(numeric(part.type), (part,))


def vector_value(parts: Sequence[Expr]) -> Value:
    return Value(numeric(parts[0].type, len(parts)), tuple(parts))


def split(types: Iterable[Type], parts: Iterable[Expr]) -> list[Value]:
    """Cuts a run of scalars into a value of each type."""
    rest = iter(parts)
    return [Value(type, tuple(islice(rest, type.count))) for type in types]


def picked_type(vector: Type, positions: Sequence[int]) -> Type:
    if isinstance(vector, BFloat):
        return BFloat(len(positions))
    assert isinstance(vector, Numeric)
    return vector.make(vector.scalar, len(positions))


def checked_index(builder: Builder, index: Expr, length: int, access: Access) -> Expr:
    """An index as a uint32 that never changes. The checker learns of its range."""
    index = builder.keep(index)
    narrow = builder.convert(index, U32)
    if index.type.bits > U32.bits:
        fits = builder.apply(Op.EQ, builder.convert(narrow, index.type), index)
        narrow = builder.apply(Op.SELECT, fits, narrow, Const(U32, length))
    narrow = builder.keep(narrow)
    builder.emit(Require("bounds", builder.apply(Op.LT, narrow, Const(U32, length)), access.name, (index,)))
    return narrow


def _reads_what_it_overwrites(targets: Sequence[Var], values: Sequence[Expr]) -> bool:
    written: set[Expr] = set()
    for target, value in zip(targets, values, strict=True):
        if written and not written.isdisjoint(walk.subexpressions(value)):
            return True
        written.add(target)
    return False
