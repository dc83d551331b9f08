"""Loads, stores, access chains and the comparison of pointers."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from shdr.front.spirv.instructions.composites import has_children, present_value
from shdr.front.spirv.pointers import KnownPointer, target
from shdr.front.spirv.reading.binary import Instruction, Invalid, Unsupported
from shdr.front.spirv.translator import Handler, Result, Translator
from shdr.front.spirv.types import VOLATILE, PhysicalPointer, PointerType
from shdr.ir.nodes import Const, Expr, Memory, Space
from shdr.ir.ops import Op
from shdr.ir.types import I64
from shdr.lower import operators, pointers, storage
from shdr.lower.storage import Stored
from shdr.lower.types import ArrayType, StructType, child_count
from shdr.lower.values import Operand, Value

_VOLATILE, _ALIGNED = 0x1, 0x2  # bits of the memory operands


def _accessed(t: Translator, pointer: int, operands: Sequence[int]) -> Operand:
    """A place, with what the memory operands tell the checker."""
    place, mask = t.place(pointer), operands[0] if operands else 0
    if mask & _VOLATILE and isinstance(place, Stored):
        place = replace(place, access=place.access._replace(qualifiers=VOLATILE))
    if mask & _ALIGNED and isinstance(place, Stored) and isinstance(t.operand(pointer).type, PhysicalPointer):
        if operands[1].bit_count() != 1:
            raise Invalid(f"its alignment of {operands[1]} is no power of two")
        place = replace(place, alignment=operands[1])
    return place


def _load(t: Translator, instruction: Instruction) -> Result:
    return present_value(t, instruction, _accessed(t, instruction.operands[0], instruction.operands[1:]))


def _store(t: Translator, instruction: Instruction) -> Result:
    place = _accessed(t, instruction.operands[0], instruction.operands[2:])
    is_table = isinstance(place, Stored) and isinstance(place.memory, Memory) and place.memory.space is Space.CONSTANT
    if not is_table:  # which already holds the one constant that is ever stored in it
        t.assign(place, t.operand(instruction.operands[1]))
    return None


def _copy_memory(t: Translator, instruction: Instruction) -> Result:
    t.assign(t.place(instruction.operands[0]), t.place(instruction.operands[1]))
    return None


def _access_chain(t: Translator, instruction: Instruction) -> Result:
    base, *indices = instruction.operands
    place = t.place(base)
    if "Ptr" in instruction.name:
        place = _neighbour(t, base, place, t.scalar(indices.pop(0), "signed"))
    for id in indices:
        index = t.scalar(id, "integer")
        if not has_children(place.type):
            raise Invalid(f"{place.type} cannot be indexed")
        if not isinstance(place.type, StructType):
            place = t.element(place, t.builder.keep(index), t.sections.span(instruction))
        elif isinstance(index, Const) and 0 <= index.value < child_count(place.type):
            place = place.child(int(index.value))
        else:
            raise Invalid(f"%{id} is not the number of a member of {place.type}")
    return KnownPointer(t.types.pointer(instruction.type), place)


def _stride(t: Translator, type: object) -> int:
    """Where the layout is ours to choose, so is the distance between elements."""
    if not isinstance(type, PointerType):
        raise Invalid(f"it needs a pointer, not {type}")
    is_ours = type.storage in ("Function", "Private") or (type.storage == "Workgroup" and not t.types.has_shared_blocks)
    return (None if is_ours else type.stride) or t.types.pointee_shape(type).size


def _neighbour(t: Translator, base: int, place: Operand, distance: Expr) -> Operand:
    """The element so far along the array that `place` is an element of."""
    if isinstance(distance, Const) and not distance.value:
        return place
    stride = _stride(t, t.operand(base).type)
    place = stored(t, base)
    address = pointers.indexed(t.builder, place.address(), t.builder.keep(distance), stride)
    unbounded = tuple(replace(each, length=None) for each in address.subscripts)
    return replace(place, offset=address.offset, subscripts=unbounded)


def stored(t: Translator, id: int) -> Stored:
    """What a pointer points to, as one address. Where that is one of several, it goes by way of its scalars."""
    place = t.place(id)
    place = place if isinstance(place, Stored) else target(t.builder, t.types, t.value(id))
    if not isinstance(place, Stored):
        raise Unsupported("an address relative to a whole block")
    return place


def _array_length(t: Translator, instruction: Instruction) -> Result:
    block, member = t.place(instruction.operands[0]), instruction.operands[1]
    array = block.child(member) if isinstance(block.type, StructType) and member < child_count(block.type) else block
    if isinstance(block, Stored) or not isinstance(array.type, ArrayType) or array.type.length:
        raise Invalid("it needs the array of no length that ends a storage block")
    return [storage.length(t.builder, array)]


def _positions(t: Translator, instruction: Instruction) -> list[Value]:
    operands = map(t.operand, instruction.operands[:2])
    return [
        Value(each.type, each.position(t.builder) if isinstance(each, KnownPointer) else each.read(t.builder))
        for each in operands
    ]


def _compare(symbol: str) -> Handler:
    return lambda t, instruction: [operators.compare_whole(t.builder, symbol, *_positions(t, instruction))]


def _difference(t: Translator, instruction: Instruction) -> Result:
    """In elements. Both pointers lie in one array."""
    b, (left, right) = t.builder, _positions(t, instruction)
    distance = b.apply(Op.SUB, b.convert(left.parts[-1], I64), b.convert(right.parts[-1], I64))
    return [b.apply(Op.DIV, distance, Const(I64, _stride(t, left.type)))]


HANDLERS: dict[str, Handler] = {
    "OpLoad": _load,
    "OpStore": _store,
    "OpCopyMemory": _copy_memory,
    **{f"Op{bounded}{kind}AccessChain": _access_chain for bounded in ("", "InBounds") for kind in ("", "Ptr")},
    "OpArrayLength": _array_length,
    "OpPtrEqual": _compare("=="),
    "OpPtrNotEqual": _compare("!="),
    "OpPtrDiff": _difference,
}
