"""What expressions evaluate to, and how values move to and from memory."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from shdr.front.opencl.faults import fault
from shdr.front.opencl.types import VOID, Array, Numeric, Pointer, Record, Type, numeric
from shdr.ir import semantics
from shdr.ir.builder import Builder, const
from shdr.ir.nodes import Address, Break, Const, Expr, If, Label, Loop, Memory, Space, Store, Var
from shdr.ir.ops import Op
from shdr.ir.types import BOOL, I32, U8, U32, U64, UNSIGNED, Scalar
from shdr.lower import pointers
from shdr.support import limits

_LONGEST_UNROLLED_COPY = 256  # bytes of an array, or members of a struct


@dataclass(slots=True)
class Value:
    """The scalars of a type's leaves; but a pointer is its `address`, and a type with no leaves lies at it."""

    type: Type
    parts: tuple[Expr, ...] = ()
    address: Address = pointers.NULL

    @property
    def scalar(self) -> Expr:
        return self.parts[0]


NOTHING = Value(VOID)


def number(*parts: Expr) -> Value:
    """A scalar, or a vector of its components."""
    return Value(numeric(parts[0].type, len(parts)), parts)


def flatten(b: Builder, value: Value) -> tuple[Expr, ...]:
    if isinstance(value.type, Pointer):
        return pointers.region(value.address), pointers.offset(b, value.address)
    return value.parts


def from_parts(b: Builder, type: Type, parts: Sequence[Expr]) -> Value:
    if isinstance(type, Pointer):
        return Value(type, address=pointers.from_parts(b, parts))
    return Value(type, tuple(parts))


def kept(b: Builder, value: Value) -> Value:
    """The value as it is now, whatever is assigned to variables later."""
    return Value(value.type, tuple(map(b.keep, value.parts)), pointers.shared(b, value.address, keep=True))


def variables(type: Type, name: str = "", *, fixed: bool = False) -> tuple[Var, ...]:
    return tuple(Var(leaf.scalar, name and name + leaf.suffix, fixed) for leaf in type.leaves or ())


def members(b: Builder, value: Value) -> Iterator[Value]:
    """The members of a struct that is held as scalars."""
    assert isinstance(value.type, Record)
    start = 0
    for member in value.type.members:
        end = start + len(member.declared.type.scalars)
        yield from_parts(b, member.declared.type, value.parts[start:end])
        start = end


def allocate(b: Builder, name: str, type: Type, space: Space = Space.PRIVATE) -> Memory:
    limit = limits.SHARED_BYTES if space is Space.SHARED else limits.PRIVATE_BYTES
    if type.size is None:
        raise fault(b, f"the size of '{type}' is not known")
    if type.size > limit:
        raise fault(b, f"'{name}' takes {type.size:,} bytes, and the limit is {limit:,}")
    return Memory(name, space, type.size, span=b.span)


def load_scalars(b: Builder, scalar: Scalar, address: Address, count: int) -> tuple[Expr, ...]:
    if scalar is BOOL:
        return (b.convert(load_scalars(b, U8, address, 1)[0], BOOL),)
    memory, start = address.memory, address.offset
    end = start + count * scalar.size
    is_known = isinstance(memory, Memory) and memory.space is Space.CONSTANT and not address.subscripts
    if isinstance(memory, Memory) and is_known and start >= 0 and end <= len(memory.data):
        words = (int.from_bytes(memory.data[at : at + scalar.size], "little") for at in range(start, end, scalar.size))
        return tuple(Const(scalar, semantics.from_bits(scalar, word)) for word in words)
    return b.load(scalar, address, count)


def store_scalars(b: Builder, address: Address, values: Sequence[Expr], *, part: bool = False) -> None:
    if isinstance(address.memory, Memory) and address.memory.space in (Space.CONSTANT, Space.UNIFORM):
        raise fault(b, f"'{address.memory.name}' is constant, so it cannot be written")
    b.emit(Store(address, tuple(b.convert(each, U8) if each.type is BOOL else each for each in values), part))


def load(b: Builder, type: Type, address: Address) -> Value:
    if type.leaves is None:
        return Value(type, address=address)
    if isinstance(type, Pointer):
        return Value(type, address=pointers.unpack(b, load_scalars(b, U64, address, 1)[0]))
    if not isinstance(type, Record):
        return Value(type, load_scalars(b, type.leaves[0].scalar, address, len(type.leaves)) if type.leaves else ())
    address = pointers.shared(b, address)
    loaded = [load(b, member.declared.type, pointers.shifted(address, member.offset)) for member in type.members]
    return Value(type, tuple(part for member in loaded for part in flatten(b, member)))


def store(b: Builder, address: Address, value: Value, *, part: bool = False) -> None:
    type = value.type
    if type.leaves is None:
        copy(b, type, pointers.shared(b, address), pointers.shared(b, value.address))
    elif isinstance(type, Record):
        address = pointers.shared(b, address)
        for member, content in zip(type.members, members(b, value), strict=True):
            store(b, pointers.shifted(address, member.offset), content, part=True)
    else:
        scalars = [pointers.pack(b, value.address)] if isinstance(type, Pointer) else value.parts
        store_scalars(b, address, scalars, part=part)


def copy(b: Builder, type: Type, target: Address, source: Address | None) -> None:
    """Copies an object, or zeroes it if there is no `source`. Members keep their types, and so can be registers."""

    def within(inner: Type, index: Expr, stride: int) -> None:
        origin = source and pointers.indexed(b, source, index, stride)
        copy(b, inner, pointers.indexed(b, target, index, stride), origin)

    if isinstance(type, Record) and (type.is_union or type.weight > _LONGEST_UNROLLED_COPY):
        word = UNSIGNED[8 * min(type.align, 4)]
        copy(b, Array(numeric(word, 1), (type.size or 0) // word.size), target, source)
    elif isinstance(type, Record):
        for member in type.members:
            within(member.declared.type, Const(I32, 1), member.offset)
    elif isinstance(type, Array) and (type.size or 0) > _LONGEST_UNROLLED_COPY:
        with counting(b, Const(U32, 0), const(U32, type.length or 0)) as index:
            within(type.element, index, type.stride)
    elif isinstance(type, Array):
        for element in range(type.length or 0 if type.size else 0):
            within(type.element, Const(I32, element), type.stride)
    else:
        scalar, count = (U64, 1) if isinstance(type, Pointer) else (type.scalars[0], len(type.scalars))
        content = load_scalars(b, scalar, source, count) if source else [const(scalar, 0)] * count
        store_scalars(b, target, content, part=True)


@contextmanager
def counting(b: Builder, start: Expr, stop: Expr, step: Expr | None = None) -> Iterator[Var]:
    """Builds the body of a loop whose index runs from `start` to below `stop`."""
    index, label = Var(start.type), Label()
    b.assign(index, start)
    loop = b.emit(Loop(label, []))
    with b.into(loop.step):
        b.assign(index, b.apply(Op.ADD, index, step or Const(index.type, 1)))
    with b.into(loop.body):
        b.emit(If(b.apply(Op.LE, stop, index), [Break(label, span=b.span)]))
        yield index


def constant_bytes(b: Builder, value: Value) -> bytes | None:
    """How the value lies in memory, if that is known now."""
    type, memory = value.type, value.address.memory
    if isinstance(type, Pointer):
        return bytes(8) if pointers.is_literal_null(value.address) else None
    if type.leaves is None:
        is_known = isinstance(memory, Memory) and memory.space is Space.CONSTANT and not value.address.subscripts
        start, size = value.address.offset, type.size or 0
        return memory.data[start:][:size].ljust(size, b"\0") if isinstance(memory, Memory) and is_known else None
    data = bytearray(type.size or 0)
    for leaf, part in zip(type.leaves, value.parts, strict=True):
        # The two leaves of a pointer share an offset, and only a null one is constant.
        if not isinstance(part, Const):
            return None
        size = leaf.scalar.size
        data[leaf.offset : leaf.offset + size] = semantics.to_bits(leaf.scalar, part.value).to_bytes(size, "little")
    return bytes(data)


def numeric_type(b: Builder, value: Value, purpose: str) -> Numeric:
    if not isinstance(value.type, Numeric):
        raise fault(b, f"{purpose} needs a number or a vector, not '{value.type}'")
    return value.type
