"""The ports of blocks, images, and OpenGL's loose uniforms and atomic counters."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from shdr.front.spirv.interface import spelling
from shdr.front.spirv.pointers import KnownPointer
from shdr.front.spirv.reading import naming
from shdr.front.spirv.reading.binary import Instruction, Invalid, Unsupported, string
from shdr.front.spirv.translator import Translator
from shdr.front.spirv.types import BLOCK_STORAGE, PointerType, qualifiers
from shdr.ir.nodes import Const
from shdr.ir.program import Port, PortKind
from shdr.ir.shapes import Array, Field, Shape, Struct, Vector
from shdr.ir.types import U32
from shdr.lower import layouts, resources
from shdr.lower.storage import Stored
from shdr.lower.types import (
    UINT,
    ArrayType,
    Opaque,
    StructType,
    Type,
    child_count,
    child_type,
    contains,
    innermost,
    lengths,
)
from shdr.lower.values import Access, Group, Operand, Value
from shdr.support import limits

STORAGE = (*BLOCK_STORAGE, "UniformConstant", "AtomicCounter")


class Resources:
    """Declares the module's resources, whether or not the entry point uses them."""

    def __init__(self, t: Translator) -> None:
        self._t, self._sections = t, t.sections
        self._names: set[str] = set()
        self._buffers: dict[tuple[str, int | None, int | None], Port] = {}

    def declare(self, variables: list[Instruction]) -> None:
        t = self._t
        ranks = {name: rank for rank, name in enumerate(t.provenance.order)}
        variables = sorted(variables, key=lambda each: ranks.get(t.name(each.result).partition(".")[0], len(ranks)))
        for variable in self._relevant(variables):
            try:
                pointer = t.types.pointer(variable.type)
                t.declared[variable.result] = KnownPointer(pointer, self._resource(variable, pointer))
            except Invalid as problem:
                t.problems[variable.result] = problem

    def _relevant(self, variables: list[Instruction]) -> Iterator[Instruction]:
        """Leaves out another entry point's resource where this one has its own of that name or in that place."""

        def marks(variable: Instruction) -> set[object]:
            place = [self._sections.decoration(name, variable.result) for name in ("DescriptorSet", "Binding")]
            return {self._t.name(variable.result) or variable, (variable.operands[0], *place)}

        used = self._t.survey.uses
        taken = {mark for variable in variables if variable.result in used for mark in marks(variable)}
        is_alone = len(self._sections.entries) == 1
        return (each for each in variables if is_alone or each.result in used or taken.isdisjoint(marks(each)))

    def _resource(self, variable: Instruction, pointer: PointerType) -> Operand:
        id, type = variable.result, self._t.types[pointer.pointee]
        port = Port(self._t.name(id), "uniform", [], span=self._sections.span(variable))
        port.set, port.binding, port.location = (
            self._sections.decoration(each, id) for each in ("DescriptorSet", "Binding", "Location")
        )
        if pointer.storage in BLOCK_STORAGE:
            return self._block(port, variable, pointer)
        if pointer.storage == "AtomicCounter":
            return self._counters(port, type)
        port.name = self._claim(port.name or _place(port))
        if len(variable.operands) > 1:
            port.default = layouts.constant_bytes(layouts.packed(type), self._t.once(variable.operands[1]).parts)
        return self._uniform(port, type, id)

    def _claim(self, name: str) -> str:
        name = naming.distinct(name, self._names)
        self._names.add(name)
        return name

    def _bounded(self, type: Type, id: int) -> Type:
        """An array of resources with no length is as long as its indices need."""
        if not isinstance(type, ArrayType) or type.length:
            return type
        indices = [self._t.declared.get(each) for each in self._t.survey.indices.get(id, ())]
        known = [
            int(part.value)
            for each in indices
            if isinstance(each, Value)
            for part in each.parts
            if isinstance(part, Const)
        ]
        least = limits.OPEN_RESOURCES if len(known) < len(indices) else 1
        return ArrayType(type.element, max([least, *(index + 1 for index in known)]))

    def _declare(self, port: Port, type: Type, access: Access, *, is_array: bool = True) -> Operand:
        port.array = tuple(length or 0 for length in lengths(type)) if is_array else ()
        if 0 in port.array:
            raise Invalid(f"'{port.name}' is an array of arrays of no length")
        return resources.declare(self._t, port, type, access)

    def _uniform(self, port: Port, type: Type, id: int) -> Operand:
        """Each member of a struct that holds samplers is a uniform of its own."""
        base = innermost(type)
        port.declaration = f"uniform {spelling.declared(self._t.language, type, port.name)}"
        if isinstance(base, Opaque) and base.image:
            port.kind = "image" if base.is_storage_image else "texture"
            return self._declare(port, self._bounded(type, id), Access(port.name))
        if not contains(type, Opaque):
            port.shape = layouts.packed(type)
            return self._declare(port, type, Access(port.name), is_array=False)
        if isinstance(type, Opaque) or child_count(type) > limits.RESOURCES:
            raise Unsupported(f"a uniform of type {type}")
        parts = []
        for position in range(child_count(type)):
            step = f".{type.members[position].name}" if isinstance(type, StructType) else f"[{position}]"
            part = Port(port.name + step, "uniform", [], span=port.span)
            parts.append(self._uniform(part, child_type(type, position), 0))
        return Group(type, parts, Access(port.name))

    def _counters(self, port: Port, type: Type) -> Operand:
        if innermost(type) is not UINT:
            raise Invalid(f"an atomic counter cannot be of type {type}")
        port.name, port.kind, port.shape = self._claim(port.name or _place(port)), "atomic_counter", Vector(U32)
        port.declaration = f"uniform atomic_uint {port.name}{spelling.dimensions(type)}"
        self._declare(port, type, Access(port.name))
        return _over(type, iter([Stored(UINT, port.shape, row[0], Access(row[0].name)) for row in port.memories]))

    def _block(self, port: Port, variable: Instruction, pointer: PointerType) -> Operand:
        t, id = self._t, self._t.types.element_id(pointer.pointee)
        declared, block, shape = t.types[pointer.pointee], t.types[id], t.types.shape(id)
        if not (isinstance(block, StructType) and isinstance(shape, Struct) and block.members):
            raise Invalid(f"a variable in {pointer.storage} must be a block with members, not {declared}")
        kind: PortKind = "push_constant" if pointer.storage == "PushConstant" else "uniform_block"
        port.kind = "buffer" if t.types.is_storage_block(pointer) else kind
        if any(None in lengths(member.type) for member in block.members[: -1 if port.kind == "buffer" else None]):
            raise Invalid(f"only the last member of a storage block can be an array of no length, in {block}")
        type = self._bounded(declared, variable.result)
        member_name = self._sections.debug.member_names.get((id, 0), "")
        is_wrapper = bool(port.name) and len(block.members) == 1 and naming.is_wrapped_member(member_name)
        if is_wrapper:  # its member goes by the variable's name alone
            block = replace(block, members=(replace(block.members[0], name=""),))
            type, shape = _with_innermost(type, block), _unwrapped(shape, port)
            if earlier := self._buffers.get(key := (port.name, port.set, port.binding)):
                return self._view(earlier, type, shape)
            self._buffers[key] = port
        self._name_block(port, id)
        port.shape = shape
        operand = self._declare(port, type, Access(port.instance or "", None, qualifiers(t.sections, variable.result)))
        port.shape = _as_written(shape, is_wrapper and port.kind != "buffer")
        readonly = all("NonWritable" in self._sections.decorations(id, at) for at in range(len(block.members)))
        readonly |= "NonWritable" in self._sections.decorations(variable.result)
        if self._sections.debug.language == "hlsl" and port.kind == "buffer":
            port.register = "t" if readonly else "u"
            user_type = string(self._sections.decorations(variable.result).get("UserTypeGOOGLE", ()))[0]
            port.takes_any_dtype = user_type.endswith("byteaddressbuffer")
        port.declaration = spelling.block(t.language, port, block, declared, readonly=readonly)
        return operand

    def _name_block(self, port: Port, id: int) -> None:
        """GLSL has a block's name and perhaps an instance's. Other languages have only the variable's."""
        debug, variable_name = self._sections.debug, port.name
        block_name = debug.names.get(id, "")
        if naming.struct(block_name) and (debug.language == "glsl" or not variable_name):
            port.name, port.instance = naming.struct(block_name), self._claim(variable_name) if variable_name else None
        else:
            port.name = self._claim(variable_name or _place(port))
            port.instance = None if naming.is_constant_buffer(block_name) else port.name

    def _view(self, port: Port, type: Type, shape: Struct) -> Operand:
        """Slang declares a ByteAddressBuffer once for each width at which it is read."""
        block = innermost(type)
        member, name = child_type(block), port.name
        if port.kind != "buffer" or tuple(lengths(type)) != port.array:
            raise Unsupported(f"two different resources named '{name}'")
        members = (Stored(member, shape.fields[0].shape, row[0], Access(name)) for row in port.memories)
        return _over(type, (Group(block, [each], each.access) for each in members))


def _place(port: Port) -> str:
    """The name of a resource that has none."""
    if port.kind == "push_constant":
        return "@push"
    return f"uniform{port.location or 0}" if port.binding is None else f"@{port.set or 0}.{port.binding}"


def _over(type: Type, elements: Iterator[Operand]) -> Operand:
    """An array of any depth that is made of these; or the first, if `type` is no array."""
    if not isinstance(type, ArrayType):
        return next(elements)
    return Group(type, [_over(type.element, elements) for _ in range(child_count(type))], Access())


def _with_innermost(type: Type, base: Type) -> Type:
    return ArrayType(_with_innermost(type.element, base), type.length) if isinstance(type, ArrayType) else base


def _unwrapped(shape: Struct, port: Port) -> Struct:
    return replace(shape, fields=(replace(shape.fields[0], name=port.name.rpartition(".")[2]),))


def _as_written(block: Struct, is_wrapper: bool) -> Struct:
    """A block as the host sees it: without the structs that compilers wrap around arrays and uniforms."""
    fields = tuple(Field(each.name, _plain(each.shape), each.offset) for each in block.fields)
    inner = fields[0].shape
    if is_wrapper and isinstance(inner, Struct) and inner.fields and not fields[0].offset:
        return inner
    return replace(block, fields=fields)


def _plain(shape: Shape) -> Shape:
    if isinstance(shape, Array):
        return replace(shape, element=_plain(shape.element))
    if not isinstance(shape, Struct) or not shape.fields:
        return shape
    shape = _as_written(shape, is_wrapper=False)
    first = shape.fields[0]
    if len(shape.fields) > 1 or first.offset or not naming.is_array_wrapper(shape.name):
        return shape
    return first.shape
