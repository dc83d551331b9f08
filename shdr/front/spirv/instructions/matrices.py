"""Cooperative matrices. Their element-wise instructions are the ordinary ones, which see them as vectors."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from shdr.front.spirv.instructions.memory import stored
from shdr.front.spirv.reading.binary import Instruction, Invalid, Unsupported
from shdr.front.spirv.translator import Handler, Result, Translator
from shdr.ir.nodes import Const
from shdr.ir.types import SIGNED, U32, UNSIGNED
from shdr.lower import cooperative
from shdr.lower.synchronisation import SUBGROUP
from shdr.lower.types import CooperativeMatrix, Numeric, Type, numeric
from shdr.lower.values import Value
from shdr.support.errors import CompileError

_SIGNED_A, _SIGNED_B, _SIGNED_C, _SATURATING = 0x1, 0x2, 0x4, 0x10


def matrix_type(t: Translator, instruction: Instruction, subgroup_size: int) -> CooperativeMatrix:
    component, (scope, rows, columns, use) = t.types[instruction.operands[0]], map(t.integer, instruction.operands[1:5])
    if scope != SUBGROUP or t.stage != "compute":
        raise Unsupported("cooperative matrices but those of a compute shader's subgroups")
    try:
        return cooperative.matrix_type(component, rows, columns, use, subgroup_size, t.sections.span(instruction))
    except CompileError as error:  # which matters only if the type is used
        raise Invalid(error.message) from None


def _matrix(type: Type) -> CooperativeMatrix:
    if not isinstance(type, CooperativeMatrix):
        raise Invalid(f"it needs a cooperative matrix, not {type}")
    return type


def _window(t: Translator, pointer: int, operands: Sequence[int]) -> cooperative.Window:
    """`operands` are the layout and the stride. That counts elements of the array that `pointer` points into."""
    place, layout = stored(t, pointer), t.integer(operands[0])
    if layout not in (0, 1):
        raise Unsupported("layouts but row-major and column-major")
    stride = t.scalar(operands[1], "integer") if len(operands) > 1 else Const(U32, 0)
    return cooperative.Window(place.address(), stride, place.shape.size, column_major=layout == 1)


def _load(t: Translator, instruction: Instruction) -> Result:
    pointer, *rest = instruction.operands
    return cooperative.load(t, _matrix(t.types[instruction.type]), _window(t, pointer, rest))


def _store(t: Translator, instruction: Instruction) -> Result:
    pointer, id, *rest = instruction.operands
    _matrix((matrix := t.value(id)).type)
    cooperative.store(t, matrix, _window(t, pointer, rest))
    return None


def _multiply_add(t: Translator, instruction: Instruction) -> Result:
    *ids, flags = (*instruction.operands, 0)[:4]
    a, b, c = (
        _signed(t, id, bool(flags & bit)) for id, bit in zip(ids, (_SIGNED_A, _SIGNED_B, _SIGNED_C), strict=True)
    )
    result = _matrix(t.types[instruction.type])
    if result.scalars[0].bits != c.parts[0].type.bits or not isinstance(result.component, Numeric):
        c = cooperative.converted(t.builder, result, c)
    return cooperative.multiply_add(t, a, b, c, t.sections.span(instruction), saturates=bool(flags & _SATURATING))


def _signed(t: Translator, id: int, is_signed: bool) -> Value:
    """The instruction, not the type, says whether integers have signs."""
    value = t.value(id)
    type = _matrix(value.type)
    if not isinstance(type.component, Numeric) or type.component.scalar.is_float:
        return value
    scalar = (SIGNED if is_signed else UNSIGNED)[type.component.scalar.bits]
    return cooperative.converted(t.builder, replace(type, component=numeric(scalar)), value)


HANDLERS: dict[str, Handler] = {
    "OpCooperativeMatrixLoadKHR": _load,
    "OpCooperativeMatrixStoreKHR": _store,
    "OpCooperativeMatrixMulAddKHR": _multiply_add,
    "OpCooperativeMatrixLengthKHR": lambda t, instruction: [
        Const(U32, _matrix(t.types[instruction.operands[0]]).count)
    ],
}
