"""Places in memory, where variables go, and how whole values are copied."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from shdr.ir import semantics
from shdr.ir.builder import Builder, const
from shdr.ir.nodes import Address, Atomic, Const, Expr, Memory, SizeOf, Space, Store, Subscript, Var
from shdr.ir.ops import Op, Update
from shdr.ir.shapes import Array, Matrix, Shape, Struct, Vector
from shdr.ir.types import BOOL, I32, I64, U32, Scalar
from shdr.lower import layouts, pointers
from shdr.lower.types import (
    INT,
    ArrayType,
    CooperativeMatrix,
    Member,
    Opaque,
    Pointer,
    Qualifiers,
    StructType,
    Type,
    child_count,
    child_parts,
    child_type,
    contains,
    part_names,
)
from shdr.lower.values import (
    TEMPORARY,
    Access,
    Chosen,
    Operand,
    Parts,
    Value,
    Variables,
    Zeros,
    picked_type,
    scalar_value,
)
from shdr.support.span import Span

_LONGEST_ACCESS = 32  # scalars in one load or store
MOST_SCALARS = 64  # a larger array or struct is copied by a loop, and passed to functions in memory


@dataclass(slots=True)
class Stored(Operand):
    """A place in memory. `shape` has the offsets and strides of `type` there, so one type can have many layouts."""

    type: Type
    shape: Shape
    memory: Memory | Expr
    access: Access
    offset: int = 0
    subscripts: tuple[Subscript, ...] = ()
    spread: tuple[int, ...] = ()  # each component's further offset, in a swizzle or a row-major matrix's column
    alignment: int = 1  # that a pointer promises of its start

    def address(self, offset: int = 0) -> Address:
        named = isinstance(self.memory, Memory) and self.memory.name == self.access.name
        name, is_volatile = "" if named else self.access.name, "volatile" in self.access.qualifiers
        alignment = math.gcd(self.alignment, offset)
        return Address(self.memory, I64.wrap(self.offset + offset), self.subscripts, name, alignment, is_volatile)

    def read(self, builder: Builder) -> Parts:
        if not isinstance(self.shape, Vector):
            return tuple(part for child in self._children() for part in child.read(builder))
        loaded: dict[int, Expr] = {}
        for run in self._runs():
            loaded.update(zip(run, _load(builder, self.shape.scalar, self.address(run[0]), len(run)), strict=True))
        parts = tuple(loaded[offset] for offset in self._offsets())
        if isinstance(self.type, Pointer):
            return pointers.to_parts(builder, pointers.unpack(builder, parts[0]))
        return tuple(builder.convert(part, BOOL) for part in parts) if self.shape.boolean else parts

    def write(self, builder: Builder, parts: Sequence[Expr], *, nested: bool = False) -> None:
        if not isinstance(self.shape, Vector):
            for position, child in enumerate(self._children()):
                child.write(builder, parts[child_parts(self.type, position)], nested=True)
            return
        if isinstance(self.type, Pointer):
            parts = [pointers.pack(builder, pointers.from_parts(parts))]
        stored = dict(zip(self._offsets(), (builder.convert(part, self.shape.scalar) for part in parts), strict=True))
        for run in self._runs():
            builder.emit(Store(self.address(run[0]), tuple(stored[offset] for offset in run), nested))

    def child(self, position: int) -> Stored:
        if isinstance(self.shape, Struct):
            assert isinstance(self.type, StructType)
            field, member = self.shape.fields[position], self.type.members[position]
            access = member_access(self.access, member) if self.type.is_block else self.access
            first, offset = self._start(member.type, field.shape, access), field.offset
        else:
            first, stride = self._first_element()
            offset = self.spread[position] if self.spread else position * stride
        first.offset += offset
        first.alignment = math.gcd(first.alignment, offset)
        return first

    def _start(self, type: Type, shape: Shape, access: Access, spread: tuple[int, ...] = ()) -> Stored:
        """Another place that starts where this one does."""
        return Stored(type, shape, self.memory, access, self.offset, self.subscripts, spread, self.alignment)

    def pick(self, positions: Sequence[int]) -> Operand:
        assert isinstance(self.shape, Vector)
        if len(positions) == 1:
            return self.child(positions[0])
        shape, offsets = replace(self.shape, count=len(positions)), self._offsets()
        spread = tuple(offsets[position] for position in positions)
        return replace(self, type=picked_type(self.type, positions), shape=shape, spread=spread)

    def element(self, builder: Builder, index: Expr) -> Operand:
        if self.spread:
            return Operand.element(self, builder, index)
        first, stride = self._first_element()
        if not isinstance(first.shape, Vector):
            index = builder.share(index)
        first.subscripts += (Subscript(index, stride, child_count(self.type) or None),)
        first.alignment = math.gcd(first.alignment, stride)
        return first

    def pinned(self, builder: Builder) -> Stored:
        return self._with_indices(builder.keep)

    def indexed_once(self, builder: Builder) -> Stored:
        return self._with_indices(builder.share)

    def _with_indices(self, change: Callable[[Expr], Expr]) -> Stored:
        subscripts = tuple(Subscript(change(each.index), each.stride, each.length) for each in self.subscripts)
        memory = self.memory if isinstance(self.memory, Memory) else change(self.memory)
        return replace(self, memory=memory, subscripts=subscripts)

    def _first_element(self) -> tuple[Stored, int]:
        """The first element, column or component, and the distance to the next."""
        spread: tuple[int, ...] = ()
        match self.shape:
            case Array(element=shape, stride=stride):
                pass
            case Matrix(scalar=scalar, rows=rows):
                stride, down = layouts.matrix_steps(self.shape)
                shape = Vector(scalar, rows)
                spread = tuple(range(0, rows * down, down)) if self.shape.row_major else ()
            case Vector(scalar=scalar, boolean=boolean):
                shape, stride = Vector(scalar, 1, boolean), scalar.size
        return self._start(child_type(self.type), shape, self.access, spread), stride

    def _children(self) -> Iterator[Stored]:
        return map(self.child, range(child_count(self.type)))

    def _offsets(self) -> Sequence[int]:
        assert isinstance(self.shape, Vector)
        return self.spread or range(0, self.shape.size, self.shape.scalar.size)

    def _runs(self) -> list[list[int]]:
        """The components' offsets, in groups that one access covers."""
        assert isinstance(self.shape, Vector)
        runs: list[list[int]] = []
        for offset in sorted(set(self._offsets())):
            if runs and runs[-1][-1] + self.shape.scalar.size == offset and len(runs[-1]) < _LONGEST_ACCESS:
                runs[-1].append(offset)
            else:
                runs.append([offset])
        return runs


def _load(builder: Builder, scalar: Scalar, address: Address, count: int) -> Parts:
    """What lies at a known place in constant memory is a constant."""
    memory, start, end = address.memory, address.offset, address.offset + count * scalar.size
    is_known = isinstance(memory, Memory) and memory.space is Space.CONSTANT and not address.subscripts
    if isinstance(memory, Memory) and is_known and start >= 0 and end <= len(memory.data):
        words = (int.from_bytes(memory.data[at : at + scalar.size], "little") for at in range(start, end, scalar.size))
        return tuple(Const(scalar, semantics.from_bits(scalar, word)) for word in words)
    return builder.load(scalar, address, count)


def at(address: Address, type: Type, shape: Shape, access: Access, alignment: int = 1) -> Stored:
    """The place that a pointer leads to. The checker holds its accesses to the `alignment` that its type promises."""
    return Stored(type, shape, address.memory, access, address.offset, address.subscripts, alignment=alignment)


def atomic(builder: Builder, place: Operand, update: Update, value: Expr, expected: Expr | None = None) -> Var:
    """Updates a scalar in memory, and gives what it held."""
    old = Var(value.type, fixed=isinstance(place, Stored))
    for each in place.alternatives(builder):
        assert isinstance(each, Stored)
        builder.emit(Atomic(old, update, each.address(), value, expected))
    return old


def length(builder: Builder, array: Operand) -> Expr:
    """The length, as an int32, of the open array that ends a storage block."""
    if isinstance(array, Chosen):
        lengths = [scalar_value(builder.keep(length(builder, option))) for option in array.options]
        return replace(array, type=INT, options=lengths).read(builder)[0]
    assert isinstance(array, Stored) and isinstance(array.shape, Array)
    count = builder.apply(Op.DIV, builder.convert(SizeOf(array.memory), I64), Const(I64, array.shape.stride))
    return builder.convert(builder.apply(Op.MIN, count, Const(I64, I32.highest)), I32)


def member_access(block: Access, member: Member) -> Access:
    """A block's member has the memory qualifiers of both."""
    qualifiers = Qualifiers(block.qualifiers.storage, block.qualifiers.words | member.qualifiers.words)
    locked = block.locked or ("is readonly" if "readonly" in qualifiers else None)
    return Access(".".join(filter(None, (block.name, member.name))), locked, qualifiers)


def in_memory(type: Type, space: Space, access: Access, span: Span | None) -> Stored:
    shape = layouts.packed(type)
    return Stored(type, shape, Memory(access.name or "temporary", space, type.size or shape.size, span=span), access)


def in_variables(type: Type, access: Access) -> Variables:
    names = part_names(type, access.name) if access.name else [""] * type.count
    is_part = type.count > 1 or isinstance(type, ArrayType | StructType)
    parts = tuple(Var(scalar, name, part=is_part) for scalar, name in zip(type.scalars, names, strict=True))
    for position in _regions(type):
        parts[position].region = True
    return Variables(type, parts, access)


def _regions(type: Type) -> Iterator[int]:
    """Which of a type's scalars are the regions of pointers."""
    if isinstance(type, Pointer):
        yield 0
    elif contains(type, Pointer):
        for position in range(child_count(type)):
            yield from (child_parts(type, position).start + at for at in _regions(child_type(type, position)))


def allocate(type: Type, access: Access, span: Span | None) -> Stored | Variables:
    """A new variable. Arrays go in memory, where any index reaches them."""
    if type.in_memory or (contains(type, ArrayType | CooperativeMatrix) and not contains(type, Opaque)):
        return in_memory(type, Space.PRIVATE, access, span)
    return in_variables(type, access)


def is_large(type: Type) -> bool:
    """Whether values of a type stay in memory."""
    if type.in_memory:
        return True
    return type.count > MOST_SCALARS and contains(type, ArrayType) and not contains(type, Opaque)


def assign(builder: Builder, target: Operand, source: Operand, *, nested: bool = False) -> None:
    """Members keep their types as they are copied, and short arrays are unrolled, so both can become registers."""
    type = target.type
    if not is_large(type) or isinstance(source, Value | Variables):
        if nested and isinstance(target, Stored):
            target.write(builder, source.read(builder), nested=True)
        else:
            target.write(builder, source.read(builder))
    elif isinstance(type, StructType) and type.copied_as:
        assign(builder, _retyped(target, type.copied_as), _retyped(source, type.copied_as))
    elif isinstance(type, StructType) or max(type.count, child_count(type)) <= MOST_SCALARS:
        for position in range(child_count(type)):
            assign(builder, target.child(position), source.child(position), nested=True)
    else:
        with builder.counting(Const(U32, 0), const(U32, child_count(type))) as index:
            assign(builder, target.element(builder, index), source.element(builder, index), nested=True)


def _retyped(operand: Operand, type: Type) -> Operand:
    """The same bytes."""
    return replace(operand, type=type, shape=layouts.packed(type)) if isinstance(operand, Stored) else Zeros(type)


def snapshot(builder: Builder, operand: Operand) -> Operand:
    """The operand's present value, whatever happens to it later."""
    access = operand.access._replace(locked=TEMPORARY.locked)
    if is_large(operand.type) and not isinstance(operand, Value):
        copy = in_memory(operand.type, Space.PRIVATE, access, builder.span)
        assign(builder, copy, operand)
        return copy
    return Value(operand.type, tuple(map(builder.keep, operand.read(builder))), access)
