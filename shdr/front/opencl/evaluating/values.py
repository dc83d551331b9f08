"""C's rvalues. All are `Value`s, and those that have to do with memory know an address."""

from __future__ import annotations

from dataclasses import dataclass

from shdr.front.opencl.errors import error_at
from shdr.front.opencl.types import Numeric, Pointer, numeric, shape_of
from shdr.ir.builder import Builder
from shdr.ir.nodes import Address, Const, Expr, Memory, Space
from shdr.lower import layouts, pointers, storage
from shdr.lower import types as lower
from shdr.lower.storage import Stored
from shdr.lower.types import Type, contains
from shdr.lower.values import TEMPORARY, Access, Operand, Value
from shdr.support import limits


@dataclass(slots=True)
class Located(Value):
    """A pointer, whose `address` keeps its strides and narrow indices; or a value that stays in memory, lying there."""

    address: Address = pointers.NULL

    def pinned(self, builder: Builder) -> Value:
        return located(builder, self.type, pointers.shared(builder, self.address, keep=True))


def located(b: Builder, type: Type, address: Address) -> Value:
    return Located(type, () if type.in_memory else pointers.to_parts(b, address), TEMPORARY, address)


def address_of(value: Value) -> Address:
    """Where a pointer points, or where a value that stays in memory lies. Null for any other."""
    if isinstance(value, Located):
        return value.address
    return pointers.from_parts(value.parts) if isinstance(value.type, Pointer) else pointers.NULL


def number(*parts: Expr) -> Value:
    """A scalar, or a vector of its components."""
    return Value(numeric(parts[0].type, len(parts)), parts)


def stored(type: Type, address: Address, access: Access = TEMPORARY) -> Stored:
    return storage.at(address, type, shape_of(type), access)


def to_operand(value: Value) -> Operand:
    """The form that `shdr.lower` takes."""
    return stored(value.type, address_of(value)) if value.type.in_memory else value


def to_value(b: Builder, operand: Operand) -> Value:
    """Reads an operand, unless it stays in memory."""
    if isinstance(operand, Value):
        return operand
    if isinstance(operand, Stored) and operand.type.in_memory:
        return located(b, operand.type, operand.address())
    whole = operand if isinstance(operand.type, Numeric) else operand.indexed_once(b)
    return Value(operand.type, whole.read(b))


def store(b: Builder, place: Operand, value: Value) -> None:
    memory = place.memory if isinstance(place, Stored) else None
    if isinstance(memory, Memory) and memory.space in (Space.CONSTANT, Space.UNIFORM):
        raise error_at(b, f"'{memory.name}' is constant, so it cannot be written")
    whole = place if isinstance(place.type, Numeric) else place.indexed_once(b)
    storage.assign(b, whole, to_operand(value).indexed_once(b))


def allocate(b: Builder, name: str, type: Type, space: Space = Space.PRIVATE) -> Memory:
    limit = limits.SHARED_BYTES if space is Space.SHARED else limits.PRIVATE_BYTES
    if type.size is None:
        raise error_at(b, f"the size of '{type}' is not known")
    if type.size > limit:
        raise error_at(b, f"'{name}' takes {type.size:,} bytes, and the limit is {limit:,}")
    return Memory(name, space, type.size, span=b.span)


def constant_bytes(value: Value) -> bytes | None:
    """How the value lies in memory, if that is known now."""
    type, address, size = value.type, address_of(value), value.type.size or 0
    if type.in_memory:
        if isinstance(address.memory, Memory) and address.memory.space is Space.CONSTANT and not address.subscripts:
            return address.memory.data[address.offset :][:size].ljust(size, b"\0")
        return None
    if contains(type, lower.Pointer):  # only a null one is constant
        return bytes(size) if all(isinstance(part, Const) and not part.value for part in value.parts) else None
    return layouts.constant_bytes(shape_of(type), value.parts).ljust(size, b"\0") if value.is_constant else None


def numeric_type(b: Builder, value: Value, purpose: str) -> Numeric:
    if not isinstance(value.type, Numeric):
        raise error_at(b, f"{purpose} needs a number or a vector, not '{value.type}'")
    return value.type
