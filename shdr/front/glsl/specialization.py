"""Specialization constants. Their values are known at load, so they become ordinary constants."""

from __future__ import annotations

from shdr.front.glsl.stage import Declared
from shdr.front.glsl.types import numeric
from shdr.front.glsl.unit import Unit
from shdr.front.glsl.values import Value
from shdr.ir.builder import const
from shdr.ir.nodes import Const
from shdr.ir.program import Constant
from shdr.ir.types import Number, Scalar
from shdr.support.errors import BindingError, CompileError, did_you_mean


def specialized(unit: Unit, declared: Declared, default: Value) -> Value:
    """A constant's value: the host's, if it has a `constant_id`."""
    id = declared.qualifiers.layout.get("constant_id")
    if id is None:
        return default
    if clash := next((each for each in unit.constants if each.id == id), None):
        raise CompileError(declared.span, f"constant_id {id} already belongs to '{clash.name}'")
    (part,) = default.parts
    assert isinstance(part, Const)
    given = unit.settings.constants
    if declared.name in given and given.get(id, given[declared.name]) != given[declared.name]:
        raise BindingError(f"the constant '{declared.name}' is given two values: by its name, and by its id {id}")
    value = unit.hindsight.get(("local size", id), given.get(declared.name, given.get(id, part.value)))
    part = fitted(declared.name, part.type, value)
    unit.constants.append(Constant(declared.name, id, part.type, part.value))
    return Value(default.type, (part,), default.access)


def fitted(name: str, type: Scalar, value: Number) -> Const:
    if not type.is_float and not (type.lowest <= value <= type.highest and value == int(value)):
        raise BindingError(f"the constant '{name}' is declared as {numeric(type)}, which cannot hold {value!r}")
    return const(type, value)


def check_all_known(unit: Unit) -> None:
    """An unknown name is a mistake. An unknown id is not: in Vulkan one table of them serves many shaders."""
    names = [each.name for each in unit.constants]
    for key in unit.settings.constants:
        if isinstance(key, str) and key not in names:
            hint = did_you_mean(key, names) or f"it has {', '.join(names) or 'none'}"
            raise BindingError(f"the shader has no specialization constant '{key}': {hint}")
