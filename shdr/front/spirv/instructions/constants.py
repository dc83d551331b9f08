"""Constants, specialization constants and their operations, and undefined values."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from shdr.front.spirv.reading import binary
from shdr.front.spirv.reading.binary import Instruction, Invalid, Unsupported
from shdr.front.spirv.translator import Result, Translator
from shdr.front.text.settings import Settings
from shdr.ir.builder import const
from shdr.ir.nodes import Const
from shdr.ir.program import Constant
from shdr.ir.types import BOOL, UNSIGNED, Number
from shdr.lower import resources, storage
from shdr.lower.types import BFloat, CooperativeMatrix, Numeric, Type, child_count
from shdr.lower.values import Access, Operand, Parts, Value, Variables, Zeros
from shdr.support.errors import BindingError


@dataclass(frozen=True)
class Specialization:
    """The host's values by SpecId. Several constants may share one id, and the name of any of them sets them all."""

    values: Mapping[int, Number]
    names: Mapping[int, str]
    ids: Mapping[str, int]
    listed: set[int] = field(default_factory=set)  # the ids that the program has a `Constant` for

    @classmethod
    def of(cls, t: Translator, settings: Settings, size_constants: Sequence[int]) -> Specialization:
        """The constants that size the workgroup are named as in GLSL, and also take the host's `local_size`."""
        spec_ids = {each.result: t.sections.decoration("SpecId", each.result) for each in t.sections.declarations}
        named = [(t.name(constant), id) for constant, id in spec_ids.items()]
        axes = [spec_ids.get(constant) for constant in size_constants]
        named += [(f"local_size_{axis}", id) for axis, id in zip("xyz", axes, strict=False)]
        named += [(f"constant_{id}", id) for id in spec_ids.values()]
        ids = {name: id for name, id in reversed(named) if name and id is not None}
        names = {id: name for name, id in reversed(named) if name and id is not None}
        values = {key: value for key, value in settings.constants.items() if isinstance(key, int)}
        for key, value in settings.constants.items():
            if isinstance(key, str) and key in ids and values.setdefault(ids[key], value) != value:
                raise BindingError(f"the constant '{key}' is given two values: by its name, and by its id {ids[key]}")
        values.update({id: size for id, size in zip(axes, settings.local_size or (), strict=False) if id is not None})
        return cls(values, names, ids)


def constant(t: Translator, instruction: Instruction, specialization: Specialization) -> Operand:
    type, operands = t.types[instruction.type], instruction.operands
    match instruction.name.removeprefix("Spec"):
        case "Constant" | "ConstantTrue" | "ConstantFalse":
            parts: Result = [_specialized(t, instruction, _literal(t, instruction), specialization)]
        case "ConstantComposite":
            parts = joined(t, type, operands)
        case "ConstantCompositeReplicateEXT":
            t.count_whole(type)
            parts = t.once(operands[0]).parts * child_count(type)
        case "ConstantNull" | "Undef":
            return Zeros(type)
        case "ConstantOp":
            parts = _operation(t, instruction)
        case _:
            raise Unsupported(instruction.title)
    assert parts is not None
    value = t.fitted(parts.read(t.builder) if isinstance(parts, Operand) else parts, type)
    # What does not fold is undefined, as a division by zero is.
    return Value(type, tuple(part if isinstance(part, Const) else const(part.type, 0) for part in value.parts))


def joined(t: Translator, type: Type, ids: Sequence[int]) -> Parts:
    """The scalars of a composite. One number fills a cooperative matrix."""
    t.count_whole(type)
    if isinstance(type, CooperativeMatrix):
        return t.value(ids[0]).parts * type.count
    return tuple(part for id in ids for part in t.once(id).parts)


def _literal(t: Translator, instruction: Instruction) -> Const:
    if instruction.name.endswith(("True", "False")):
        return Const(BOOL, instruction.name.endswith("True"))
    (scalar,) = t.types[instruction.type].scalars[:2]
    if scalar is BOOL or len(instruction.operands) != -(-scalar.bits // 32):
        raise Invalid(f"the constant %{instruction.result} does not have the size of its type")
    bits = sum(word << 32 * position for position, word in enumerate(instruction.operands))
    number = t.builder.bitcast(const(UNSIGNED[scalar.bits], bits), scalar)
    assert isinstance(number, Const)
    return number


def _specialized(t: Translator, instruction: Instruction, default: Const, specialization: Specialization) -> Const:
    if (id := t.sections.decoration("SpecId", instruction.result)) is None:
        return default
    name = specialization.names[id]
    if isinstance(t.types[instruction.type], BFloat) and id in specialization.values:
        raise Unsupported("specializing a bfloat16")
    value = resources.fitted(name, default.type, specialization.values.get(id, default.value))
    if id not in specialization.listed:
        specialization.listed.add(id)
        t.constants.append(Constant(name, id, value.type, value.value))
    return value


def _operation(t: Translator, instruction: Instruction) -> Result:
    """Runs an ordinary instruction's handler, whose builder folds constants."""
    name, letters = binary.form_of("Op", instruction.operands[0])
    operation = replace(instruction, name=name, letters=letters[2:], operands=instruction.operands[1:])
    binary.require_operands(operation)
    if not letters.startswith("tr") or name.startswith(("Function", "Variable", "Atomic", "Group", "Undef", "Read")):
        raise Invalid(f"{operation.title} cannot make a constant")
    with t.builder.into([]):
        return t.evaluate(operation)


def undefined(t: Translator, instruction: Instruction) -> Result:
    """One with a name is a variable that was never set. Optimisers use others freely, for lanes that do not matter."""
    type, name = t.types[instruction.type], t.name(instruction.result)
    if not name or not isinstance(type, Numeric):
        return Zeros(type)
    unset: Variables = storage.in_variables(type, Access(name))
    for part in unset.parts:
        part.part = True
    t.leave_unset(unset)
    return unset
