"""Variables of a function, of an invocation and of a workgroup."""

from __future__ import annotations

from shdr.front.spirv.pointers import KnownPointer
from shdr.front.spirv.reading.binary import Instruction, Invalid
from shdr.front.spirv.translator import Result, Translator
from shdr.front.spirv.types import qualifiers
from shdr.ir.nodes import Memory, Space
from shdr.lower.storage import Stored
from shdr.lower.types import ArrayType, Opaque, contains
from shdr.lower.values import Access, Operand, Value, Variables, Zeros


def local(t: Translator, variable: Instruction) -> Result:
    """Its line is only that of the function: declarations are gathered there."""
    if t.types.pointer(variable.type).storage != "Function":
        raise Invalid("a function's variable must have the storage class Function")
    t.builder.span = t.home
    return KnownPointer(t.types.pointer(variable.type), private(t, variable))


def private(t: Translator, variable: Instruction) -> Operand:
    """A variable of the Function or the Private storage class."""
    id, pointer = variable.result, t.types.pointer(variable.type)
    type, name = t.types[pointer.pointee], t.name(id)
    if constant := _constant_content(t, variable):
        return t.table(Value(type, t.fitted(constant, type).parts, Access(name)))
    place = t.variable(type, name, in_memory=id in t.survey.addressed and not contains(type, Opaque))
    is_global = pointer.storage == "Private"
    if is_global and isinstance(place, Variables):
        t.globals += place.parts
    if len(variable.operands) > 1:
        t.assign(place, t.operand(variable.operands[1]))
    elif not (is_global and t.language in ("hlsl", "slang")):  # whose static variables start at zero
        t.leave_unset(place)
    return place


def _constant_content(t: Translator, variable: Instruction) -> Value | None:
    """Only a variable can be indexed, so compilers copy a constant array into one, often at each use."""
    id, sources = variable.result, set(variable.operands[1:])
    for write in t.survey.writes.get(id, ()):
        if write.name != "Store" or write.operands[0] != id:
            return None
        sources.add(write.operands[1])
    content = t.declared.get(sources.pop()) if len(sources) == 1 else None
    is_table = isinstance(content, Value) and contains(content.type, ArrayType) and not contains(content.type, Opaque)
    return content if is_table and isinstance(content, Value) else None


class Shared:
    """The workgroup's variables. Those that are blocks all lie over one another."""

    def __init__(self, t: Translator) -> None:
        self._t = t
        self._blocks = Memory("shared", Space.SHARED, 0)

    def variable(self, variable: Instruction) -> Operand:
        t, pointer = self._t, self._t.types.pointer(variable.type)
        t.require_stage("compute")
        type, span = t.types[pointer.pointee], t.sections.span(variable)
        access = Access(
            t.name(variable.result) or f"shared_{variable.result}", None, qualifiers(t.sections, variable.result)
        )
        if t.types.has_shared_blocks:
            place = Stored(type, t.types.shape(pointer.pointee), self._blocks, access)
            growth = max(place.shape.size - (self._blocks.size or 0), 0)
            t.count_bytes(Space.SHARED, growth, span)
            self._blocks.size = (self._blocks.size or 0) + growth
        else:
            place = t.allocate_shared(type, access, span)
        if len(variable.operands) > 1:
            if not isinstance(t.operand(variable.operands[1]), Zeros):
                raise Invalid("only OpConstantNull can initialise a workgroup's variable")
            assert isinstance(place.memory, Memory)
            place.memory.zeroed = True
        return place
