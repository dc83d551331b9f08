"""How data lies in memory. Front ends apply their layout rules, and the runtime reads the outcome."""

from __future__ import annotations

from dataclasses import dataclass

from shdr.ir.types import Scalar


@dataclass(frozen=True, slots=True)
class Vector:
    """Consecutive scalars; a count of 1 is a plain scalar."""

    scalar: Scalar  # as stored, so never bool
    count: int = 1
    boolean: bool = False  # the shader sees bools
    pointer: bool = False  # the shader sees an address, kept as `nodes.REGION_SHIFT` says

    @property
    def size(self) -> int:
        return self.scalar.size * self.count


@dataclass(frozen=True, slots=True)
class Matrix:
    scalar: Scalar
    columns: int
    rows: int
    stride: int  # between columns, or between rows if row-major
    row_major: bool = False

    @property
    def size(self) -> int:
        return self.stride * (self.rows if self.row_major else self.columns)


@dataclass(frozen=True, slots=True)
class Array:
    element: Shape
    length: int | None  # None: as long as the memory given
    stride: int

    @property
    def size(self) -> int:
        return self.stride * (self.length or 0)


@dataclass(frozen=True, slots=True)
class Field:
    name: str
    shape: Shape
    offset: int


@dataclass(frozen=True, slots=True)
class Struct:
    name: str
    fields: tuple[Field, ...]  # a union's overlap
    size: int  # with tail padding; a block that ends in an open array stops at that array's offset


Shape = Vector | Matrix | Array | Struct
