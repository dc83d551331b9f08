"""Pointers. Nearly all are known places, and cost nothing. One that is chosen, stored or passed becomes scalars:

a physical pointer                 its 64 bits
a pointer to whole blocks          the region of each memory that they have
a pointer to a uniform constant    the handles or numbers that it points to, since they never change
any other                          a region and a byte offset
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from shdr.front.spirv.reading.binary import Invalid, Unsupported
from shdr.front.spirv.types import PhysicalPointer, PointerType, Types
from shdr.ir.builder import Builder
from shdr.ir.nodes import Address, Expr, Var
from shdr.ir.shapes import Array, Matrix, Struct
from shdr.ir.types import I64, U32
from shdr.lower import layouts, pointers, storage
from shdr.lower.storage import Stored
from shdr.lower.types import ArrayType, StructType, Type, child_count, innermost
from shdr.lower.values import TEMPORARY, Access, Chosen, Group, Operand, Parts, Value, Variables, zeros


@dataclass(slots=True)
class KnownPointer(Operand):
    """A pointer to a known place."""

    type: PointerType
    target: Operand
    access: Access = TEMPORARY

    def read(self, builder: Builder) -> Parts:
        place = _example(self.target)
        if isinstance(place, Stored) and not self.type.to_blocks and _has_own_layout(place):
            raise Unsupported("a variable pointer to a matrix in a block, whose layout it would lose")
        return self.position(builder)

    def position(self, builder: Builder) -> Parts:
        """The scalars, to be compared but not followed."""
        if self.type.storage == "UniformConstant":
            return self.target.read(builder)
        if self.type.to_blocks:
            return tuple(_parts(builder, memory)[0] for memory in _memories(builder, self.target))
        if isinstance(self.type, PhysicalPointer):
            return (pointers.pack(builder, _address(self.target)),)
        return _parts(builder, self.target)


def _example(place: Operand) -> Operand:
    """One of the places that it may turn out to be."""
    return _example(place.options[0]) if isinstance(place, Chosen) else place


def _has_own_layout(place: Stored) -> bool:
    """Whether it is a matrix or a column that does not lie as its type alone would say."""
    shape = place.shape
    while isinstance(shape, Array):
        shape = shape.element
    return bool(place.spread) or (isinstance(shape, Matrix) and shape != layouts.packed(innermost(place.type)))


def _memories(builder: Builder, place: Operand) -> Iterator[Operand]:
    """The parts of some blocks that each have a memory to themselves."""
    if isinstance(_example(place), Stored):
        yield place
    else:
        for position in range(child_count(place.type)):
            yield from _memories(builder, place.child(position))


def _parts(builder: Builder, place: Operand) -> Parts:
    if isinstance(place, Stored):
        return pointers.to_parts(builder, _address(place))
    chosen = Variables(place.type, (Var(U32), Var(I64)), TEMPORARY)
    chosen.write(builder, zeros((U32, I64)))
    for each in place.alternatives(builder):
        chosen.write(builder, pointers.to_parts(builder, _address(each)))
    return tuple(map(builder.keep, chosen.parts))


def _address(place: Operand) -> Address:
    if not isinstance(place, Stored):
        raise Unsupported(f"a variable pointer to {place.access.name or place.type}")
    return place.address()


def target(builder: Builder, types: Types, pointer: Operand, name: str = "") -> Operand:
    """The place that a pointer leads to. `name` is for findings."""
    if isinstance(pointer, KnownPointer):
        return pointer.target
    type = pointer.type
    if not isinstance(type, PointerType):
        raise Invalid(f"it needs a pointer, not {type}")
    pointee, access = types[type.pointee], Access(name)
    parts = tuple(map(builder.keep, pointer.read(builder)))
    if type.storage == "UniformConstant":
        return Value(pointee, parts, access)
    if type.to_blocks:
        return _blocks(types, type, pointee, iter(parts))
    is_physical = isinstance(type, PhysicalPointer)
    address = pointers.unpack(builder, parts[0]) if is_physical else pointers.from_parts(parts)
    return storage.at(address, pointee, types.pointee_shape(type), access)


def _blocks(types: Types, pointer: PointerType, type: Type, regions: Iterator[Expr]) -> Operand:
    if isinstance(type, ArrayType):
        if type.length is None or type.length > len(pointer.scalars):
            raise Unsupported("a variable pointer to an unbounded array of blocks")
        return Group(type, [_blocks(types, pointer, type.element, regions) for _ in range(type.length)], Access())
    shape = types.shape(types.element_id(pointer.pointee))
    assert isinstance(type, StructType) and isinstance(shape, Struct)
    if not types.is_storage_block(pointer):
        return Stored(type, shape, next(regions), Access())
    pairs = zip(type.members, shape.fields, strict=True)
    return Group(type, [Stored(member.type, field.shape, next(regions), Access()) for member, field in pairs], Access())
