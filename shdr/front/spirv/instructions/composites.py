"""Making composites, taking them apart, and choosing between values."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from shdr.front.spirv.instructions.constants import joined, undefined
from shdr.front.spirv.pointers import KnownPointer
from shdr.front.spirv.reading.binary import Instruction, Invalid
from shdr.front.spirv.translator import Handler, Result, Translator
from shdr.ir.builder import const
from shdr.ir.nodes import Const, Memory, Space
from shdr.ir.ops import Op
from shdr.ir.types import U32
from shdr.lower import operators, storage
from shdr.lower.storage import Stored
from shdr.lower.types import (
    ArrayType,
    BFloat,
    CooperativeMatrix,
    Numeric,
    StructType,
    Type,
    child_count,
    child_parts,
    child_type,
)
from shdr.lower.values import TEMPORARY, Operand, Value, Zeros, checked_index

_UNDEFINED_COMPONENT = 0xFFFFFFFF


def has_children(type: Type) -> bool:
    is_vector = isinstance(type, Numeric | BFloat) and type.count > 1
    return is_vector or isinstance(type, ArrayType | StructType | CooperativeMatrix)


def present_value(t: Translator, instruction: Instruction, operand: Operand) -> Operand:
    """What a place holds now. A large one is copied only if it could change before the result has been used."""
    if isinstance(operand, Value | Zeros):
        return operand
    if not storage.is_large(operand.type):
        t.count_whole(operand.type)
        return storage.snapshot(t.builder, operand)
    memory = operand.memory if isinstance(operand, Stored) else None
    is_constant = isinstance(memory, Memory) and memory.space in (Space.UNIFORM, Space.CONSTANT)
    if is_constant or instruction.result not in t.survey.lasting:
        return operand
    t.assign(copy := t.variable(operand.type, ""), operand)
    return copy


def _part(operand: Operand, path: Sequence[int]) -> Operand:
    for position in path:
        if not has_children(operand.type) or position >= child_count(operand.type):
            raise Invalid(f"{operand.type} has no part {position}")
        operand = operand.child(position)
    return operand


def _extract(t: Translator, instruction: Instruction) -> Result:
    id, *path = instruction.operands
    return present_value(t, instruction, _part(t.operand(id), path))


def _insert(t: Translator, instruction: Instruction) -> Result:
    part_id, whole_id, *path = instruction.operands
    type = t.types[instruction.type]
    if storage.is_large(type):
        t.assign(copy := t.variable(type, ""), t.operand(whole_id))
        t.assign(_part(copy, path), t.operand(part_id))
        return copy
    whole = t.once(whole_id)
    part = t.fitted(t.once(part_id), _part(whole, path).type)
    start, type = 0, whole.type
    for position in path:
        start, type = start + child_parts(type, position).start, child_type(type, position)
    return [*whole.parts[:start], *part.parts, *whole.parts[start + type.count :]]


def _construct(t: Translator, instruction: Instruction) -> Result:
    return joined(t, t.types[instruction.type], instruction.operands)


def _replicate(t: Translator, instruction: Instruction) -> Result:
    t.count_whole(type := t.types[instruction.type])
    return t.value(instruction.operands[0]).parts * child_count(type)


def _shuffle(t: Translator, instruction: Instruction) -> Result:
    first, second, *positions = instruction.operands
    parts = t.value(first).parts + t.value(second).parts
    return [const(parts[0].type, 0) if at == _UNDEFINED_COMPONENT else parts[at] for at in positions]


def _extract_dynamic(t: Translator, instruction: Instruction) -> Result:
    vector, index = t.value(instruction.operands[0]), t.scalar(instruction.operands[1], "integer")
    return t.element(vector, index, t.sections.span(instruction)).read(t.builder)


def _insert_dynamic(t: Translator, instruction: Instruction) -> Result:
    b, vector, (new,) = t.builder, t.once(instruction.operands[0]), t.value(instruction.operands[1]).parts
    index = checked_index(b, t.scalar(instruction.operands[2], "integer"), len(vector.parts), TEMPORARY)
    return [b.apply(Op.SELECT, b.apply(Op.EQ, index, Const(U32, at)), new, old) for at, old in enumerate(vector.parts)]


def _copy(t: Translator, instruction: Instruction) -> Result:
    """The result's type may differ from the operand's in its layout."""
    operand, type = t.operand(instruction.operands[0]), t.types[instruction.type]
    if isinstance(operand, KnownPointer):
        return operand
    if isinstance(operand, Stored) and type.count == operand.type.count:
        return present_value(t, instruction, replace(operand, type=type))
    return t.once(instruction.operands[0])


def _select(t: Translator, instruction: Instruction) -> Result:
    b, type = t.builder, t.types[instruction.type]
    tests = t.numbers(instruction.operands[0], "bool", once=True).parts
    if storage.is_large(type):
        chosen = t.variable(type, "")
        with b.when(tests[0]) as branch:
            t.assign(chosen, t.operand(instruction.operands[1]))
        with b.into(branch.otherwise):
            t.assign(chosen, t.operand(instruction.operands[2]))
        return chosen
    arms = [t.fitted(t.once(id), type).parts for id in instruction.operands[1:3]]
    return [b.apply(Op.SELECT, *row) for row in zip(operators.spread(b, tests, type.count), *arms, strict=False)]


HANDLERS: dict[str, Handler] = {
    "OpCompositeExtract": _extract,
    "OpCompositeInsert": _insert,
    "OpCompositeConstruct": _construct,
    "OpCompositeConstructReplicateEXT": _replicate,
    "OpVectorShuffle": _shuffle,
    "OpVectorExtractDynamic": _extract_dynamic,
    "OpVectorInsertDynamic": _insert_dynamic,
    **dict.fromkeys(("OpCopyObject", "OpCopyLogical", "OpExpectKHR", "OpFreezeKHR"), _copy),
    "OpSelect": _select,
    "OpUndef": undefined,
    "OpAssumeTrueKHR": lambda t, instruction: None,
}
