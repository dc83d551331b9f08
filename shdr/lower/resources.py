"""What the host supplies: the ports of blocks, uniforms and images, and specialization constants.

The front end makes a `Port` with no memories, and says there what it knows: name, kind, shape, set, binding and so on.
`declare` completes it, and gives the operand through which the shader reaches it.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from shdr.ir import images
from shdr.ir.builder import Builder, const
from shdr.ir.nodes import Const, Expr, Memory, Region, Space
from shdr.ir.ops import Op
from shdr.ir.program import Constant, Port
from shdr.ir.shapes import Field, Struct
from shdr.ir.types import U32, Number, Scalar
from shdr.lower.lowering import Lowering
from shdr.lower.storage import Stored, member_access
from shdr.lower.types import Opaque, StructType, Type, child_count, child_type, innermost, lengths, numeric
from shdr.lower.values import Access, Group, Operand, Parts, Value, checked_index
from shdr.support import limits
from shdr.support.errors import BindingError, CompileError, did_you_mean

Given = Mapping[str | int, Number]  # the host's specialization constants, by name or by id

_MOST_BRANCHES = 4  # in an array of up to so many blocks, an access is repeated for each, where it knows its buffer
_NOWHERE = Const(U32, 1 << 31)  # past every array, whatever is added


def declare(lowering: Lowering, port: Port, type: Type, access: Access) -> Operand:
    """For an array of resources, `type` is an array, `port.array` has its lengths, and `port.shape` is an element's."""
    assert port.span
    if math.prod(port.array) + sum(len(each.memories) for each in lowering.ports) > limits.RESOURCES:
        raise CompileError(port.span, f"the shader has more than {limits.RESOURCES} resources")
    if port.shape and port.shape.size > (limits.BLOCK_BYTES if port.kind == "buffer" else limits.PRIVATE_BYTES):
        raise CompileError(port.span, f"'{port.instance or port.name}' is too large: {port.shape.size} bytes")
    lowering.ports.append(port)
    if port.kind in ("image", "texture"):
        return image(port, type, access)
    shape = port.shape
    assert shape
    if port.kind == "buffer" and not isinstance(shape, Struct):  # to the host, a block of one member
        port.shape = Struct(port.name, (Field(port.name, shape, 0),), shape.size)

    def element(type: Type, access: Access, depth: int) -> Operand:
        if depth < len(port.array):
            names = (f"{access.name}[{position}]" for position in range(port.array[depth]))
            children = [element(child_type(type), access._replace(name=name), depth + 1) for name in names]
            return (_StorageBlocks if port.kind == "buffer" else Group)(type, children, access)
        if port.kind == "buffer" and isinstance(type, StructType) and isinstance(shape, Struct):
            return _storage_block(port, type, shape, access)
        if port.kind in ("buffer", "atomic_counter"):
            memory = Memory(access.name, Space.BUFFER, span=port.span)
        else:
            memory = Memory(access.name or port.name, Space.UNIFORM, shape.size, span=port.span)
        port.memories.append((memory,))
        if port.kind == "atomic_counter":
            return Value(type, (Region(memory),), access)
        return Stored(type, shape, memory, access)

    return element(type, access, 0)


def _storage_block(port: Port, block: StructType, shape: Struct, access: Access) -> Operand:
    """Each member is a buffer of its own, so that the host may give them as separate arrays."""
    accesses = [member_access(access, member) for member in block.members]
    row = tuple(Memory(each.name, Space.BUFFER, span=port.span) for each in accesses)
    port.memories.append(row)
    types, shapes = (member.type for member in block.members), (field.shape for field in shape.fields)
    return Group(block, list(map(Stored, types, shapes, row, accesses)), access)


@dataclass(slots=True)
class _StorageBlocks(Group):
    """An array of storage blocks. A variable index chooses a buffer's region, so each access is built only once."""

    def element(self, builder: Builder, index: Expr) -> Operand:
        block = child_type(self.type)
        if not isinstance(block, StructType) or len(self.children) <= _MOST_BRANCHES:
            return Group.element(self, builder, index)
        index = checked_index(builder, index, len(self.children), self.access)
        members = []
        for position, member in enumerate(block.members):
            options = [each for child in self.children if isinstance(each := child.child(position), Stored)]
            access = member_access(self.access, member)
            members.append(replace(options[0], memory=_region(builder, options, index), access=access))
        return Group(block, members, self.access)


def _region(builder: Builder, options: Sequence[Stored], index: Expr) -> Expr:
    """Past the end, the number that stands for no memory."""
    region: Expr = Const(U32, 0)
    for position, option in enumerate(options):
        assert isinstance(option.memory, Memory)
        is_hit = builder.apply(Op.EQ, index, Const(U32, position))
        region = builder.keep(builder.apply(Op.SELECT, is_hit, Region(option.memory), region))
    return region


def image(port: Port, type: Type, access: Access) -> Operand:
    """Completes the port of an image, a texture or a sampler. Its `image` need be set only to state a format."""
    base = innermost(type)
    assert isinstance(base, Opaque) and base.image
    port.kind, port.image = "image" if base.is_storage_image else "texture", port.image or base.image
    port.array = tuple(length or 0 for length in lengths(type))
    port.memories = images.rows(port.name, port.kind, port.array)
    return _Handles(type, port.memories, access)


@dataclass(slots=True)
class _Handles(Operand):
    """A uniform's handles, or some of them: those from `rows[0]` on, or from `rows[index]` on."""

    type: Type
    rows: Sequence[Sequence[Memory]]
    access: Access
    index: Expr | None = None

    def read(self, builder: Builder) -> Parts:
        def handle(row: int) -> Parts:
            if self.index is None:
                return images.handle(builder, self.rows[row])
            return images.chosen_handle(builder, self.rows[row:], self.index)

        return tuple(part for row in range(_handles(self.type)) for part in handle(row))

    def child(self, position: int) -> Operand:
        type = child_type(self.type)
        return replace(self, type=type, rows=self.rows[position * _handles(type) :])

    def element(self, builder: Builder, index: Expr) -> Operand:
        type, length = child_type(self.type), child_count(self.type)
        index = checked_index(builder, index, length, self.access)
        row = builder.apply(Op.MUL, index, Const(U32, _handles(type)))
        row = row if self.index is None else builder.apply(Op.ADD, self.index, row)
        row = builder.apply(Op.SELECT, builder.apply(Op.LT, index, Const(U32, length)), row, _NOWHERE)
        return replace(self, type=type, index=builder.keep(row))


def _handles(type: Type) -> int:
    return type.count // len(images.HANDLE)


def specialize(lowering: Lowering, given: Given, name: str, id: int, default: Const) -> Const:
    """Declares a specialization constant. Its value is known at load, so it becomes an ordinary constant."""
    if name in given and given.get(id, given[name]) != given[name]:
        raise BindingError(f"the constant '{name}' is given two values: by its name, and by its id {id}")
    value = fitted(name, default.type, given.get(name, given.get(id, default.value)))
    lowering.constants.append(Constant(name, id, value.type, value.value))
    return value


def fitted(name: str, type: Scalar, value: Number) -> Const:
    if not type.is_float and not (type.lowest <= value <= type.highest and value == int(value)):
        raise BindingError(f"the constant '{name}' is declared as {numeric(type)}, which cannot hold {value!r}")
    return const(type, value)


def check_constants_known(constants: Sequence[Constant], given: Given) -> None:
    """An unknown name is a mistake. An unknown id is not: in Vulkan one table of them serves many shaders."""
    names = [each.name for each in constants]
    for key in given:
        if isinstance(key, str) and key not in names:
            hint = did_you_mean(key, names) or f"it has {', '.join(names) or 'none'}"
            raise BindingError(f"the shader has no specialization constant '{key}': {hint}")
