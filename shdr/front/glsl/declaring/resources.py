"""What the host supplies: uniforms, blocks and atomic counters."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import replace

from shdr.front.glsl.declaring import qualifier_rules, specifiers
from shdr.front.glsl.declaring.packing import block_shape
from shdr.front.glsl.evaluating import members, opaque
from shdr.front.glsl.evaluating.members import Unsized
from shdr.front.glsl.parsing import syntax as s
from shdr.front.glsl.qualifiers import PACKINGS
from shdr.front.glsl.stages import varyings
from shdr.front.glsl.stages.stage import Declared
from shdr.front.glsl.unit import Unit
from shdr.ir.nodes import Space
from shdr.ir.program import Port, PortKind
from shdr.ir.shapes import Shape, Struct, Vector
from shdr.ir.types import U32
from shdr.lower import layouts, resources
from shdr.lower.storage import Stored
from shdr.lower.types import (
    ATOMIC_COUNTER,
    UNQUALIFIED,
    ArrayType,
    CooperativeMatrix,
    Member,
    Opaque,
    Qualifiers,
    Reference,
    StructType,
    child_count,
    child_type,
    contains,
    innermost,
    lengths,
)
from shdr.lower.values import Access, Group, Operand, Value
from shdr.support import limits
from shdr.support.errors import CompileError

_BLOCK_PLACES = {
    "uniform": "a uniform block",
    "buffer": "a storage block",
    "shared": "a shared block",
    "in": "an input block",
    "out": "an output block",
}
_UNIFORM = "is a uniform"


def _port(declared: Declared, kind: PortKind, shape: Shape | None = None) -> Port:
    layout = declared.qualifiers.layout
    port = Port(declared.name, kind, [], shape, declaration=declared.text, span=declared.span)
    port.set, port.binding, port.location = layout.get("set"), layout.get("binding"), layout.get("location")
    if kind != "uniform":  # there, an array is one value
        port.array = tuple(length or 1 for length in lengths(declared.type))
    return port


def sized(unit: Unit, declared: Declared, create: Callable[[Declared], Operand]) -> Operand:
    """Creates a variable, even if it is an array whose length has to be found out."""
    type = declared.type
    if None in lengths(type)[1:]:
        raise CompileError(declared.span, f"only the first length of '{declared.name}' can be left open")
    if not isinstance(type, ArrayType) or type.length:
        return create(declared)
    array = create(
        replace(declared, type=ArrayType(type.element, unit.hindsight.get(declared.span, 1)), is_unsized=True)
    )
    base = innermost(type)
    is_resource = isinstance(base, Opaque) or (isinstance(base, StructType) and base.is_block)
    return Unsized(type, array, declared.span, is_resource)


def uniform(unit: Unit, declared: Declared, default: Value | None = None) -> Operand:
    """A uniform outside any block."""
    type, access = declared.type, Access(declared.name, _UNIFORM, declared.qualifiers)
    base = innermost(type)
    if base == ATOMIC_COUNTER:
        return _counters(unit, declared, access)
    if isinstance(base, Opaque):
        port = _port(declared, "texture")
        if base.image and (format := opaque.declared_format(declared)):
            port.image, port.declaration = replace(base.image, format=format), f"layout({format}) {declared.text}"
        return resources.declare(unit, port, type, access)
    if contains(type, Opaque):
        return Group(type, [uniform(unit, child) for child in _split(unit, declared)], access)
    shape = layouts.packed(type)
    port = _port(declared, "uniform", shape)
    port.default = layouts.constant_bytes(shape, default.parts) if default else None
    return resources.declare(unit, port, type, access)


def _split(unit: Unit, declared: Declared) -> Iterator[Declared]:
    """The members or elements of a uniform that holds samplers, each as a uniform of its own."""
    type = declared.type
    if child_count(type) > limits.RESOURCES:
        raise CompileError(declared.span, f"the shader has more than {limits.RESOURCES} resources")
    for position in range(child_count(type)):
        suffix = f".{type.members[position].name}" if isinstance(type, StructType) else f"[{position}]"
        if innermost(child_type(type, position)) == ATOMIC_COUNTER:
            raise CompileError(declared.span, "an atomic counter cannot be a member of a struct")
        yield Declared(declared.name + suffix, child_type(type, position), Qualifiers("uniform"), declared.span)


def _counters(unit: Unit, declared: Declared, access: Access) -> Operand:
    if (declared.qualifiers.layout.get("offset") or 0) % U32.size:
        raise CompileError(declared.span, f"the offset of an atomic counter must be a multiple of {U32.size}")
    port = _port(declared, "atomic_counter", Vector(U32))
    counters = resources.declare(unit, port, declared.type, access)
    _claim_counter_offsets(unit, declared, math.prod(port.array))
    return counters


def _claim_counter_offsets(unit: Unit, declared: Declared, count: int) -> None:
    """Only explicit offsets are compared: here each counter is an array of its own."""
    binding, start = (declared.qualifiers.layout.get(name) for name in ("binding", "offset"))
    if start is None:
        return
    for offset in range(start, start + count * U32.size, U32.size):
        if (other := unit.counter_offsets.setdefault((binding, offset), declared.name)) != declared.name:
            raise CompileError(declared.span, f"at offset {offset}, '{declared.name}' overlaps '{other}'")


def over_defaults(unit: Unit, qualifiers: Qualifiers) -> Qualifiers:
    """A block's qualifiers, with what `layout(...) uniform;` or `layout(...) buffer;` has set."""
    defaults = unit.block_defaults.get(qualifiers.storage or "", UNQUALIFIED).layout
    inherited = {name: value for name, value in defaults.items() if name not in qualifiers.layout}
    return replace(qualifiers, layout={**inherited, **qualifiers.layout})


def announce_reference(unit: Unit, name: s.Name) -> Reference:
    """The type of a `buffer_reference` block, which may be named before its members are."""
    found = unit.scope.find_here(name.text)
    if not isinstance(found, Reference):
        unit.check_name(name.text, name.span)
        unit.scope.declare(name.text, found := Reference(name.text), name.span)
    return found


def declare_block(unit: Unit, node: s.Block) -> None:
    instance = node.instance
    names = [instance.name] if instance else [each.name for member in node.members for each in member.declarators]
    with unit.declaring(names, node.span):
        qualifiers = _block_qualifiers(unit, node)
        is_reference = "buffer_reference" in qualifiers.layout
        reference = announce_reference(unit, s.Name(node.span, node.name)) if is_reference else None
        block = StructType(node.name, _block_members(unit, node, qualifiers), is_block=True)
        _claim_name(unit, node, qualifiers)
        if reference:
            block_shape(block, qualifiers)  # for its errors
            reference.block, reference.qualifiers = block, qualifiers
        if instance:
            if not instance.name.startswith("gl_") or qualifiers.storage != "in":
                unit.check_name(instance.name, instance.span)
            instance.type = type = specifiers.with_dimensions(unit, block, instance.dimensions, instance.span)
            declared = Declared(instance.name, type, qualifiers, instance.span)
            operand = sized(unit, declared, lambda complete: _block(unit, complete))
            unit.scope.declare(instance.name, operand, instance.span)
        elif not reference:
            operand = _block(unit, Declared("", block, qualifiers, node.span))
            for position, member in enumerate(block.members):
                unit.scope.declare(member.name, members.member(operand, block, position), member.span)


def _block_qualifiers(unit: Unit, node: s.Block) -> Qualifiers:
    qualifiers = specifiers.resolve_qualifiers(unit, node.qualifiers)
    own = {"compute": "shared", "fragment": "in", "vertex": "out"}[unit.stage.kind]
    if qualifiers.storage not in ("uniform", "buffer", own):
        raise CompileError(node.span, f"in a {unit.stage.kind} shader, a block must be uniform, buffer or {own}")
    assert qualifiers.storage
    qualifier_rules.check(qualifiers, _BLOCK_PLACES[qualifiers.storage], node.span)
    is_push = "push_constant" in qualifiers.layout
    if is_push and (qualifiers.layout.keys() & {"binding", "set"} or (node.instance and node.instance.dimensions)):
        raise CompileError(node.span, "a block of push constants has no set or binding, and cannot be an array")
    if qualifiers.storage == "uniform" and "std430" in qualifiers.layout and not (is_push or _allows_std430(unit)):
        hint = "use std140, or enable GL_EXT_scalar_block_layout"
        raise CompileError(node.span, "a uniform block cannot have the layout std430", hint)
    if not is_push:
        qualifiers = over_defaults(unit, qualifiers)
    if qualifiers.option(PACKINGS) is None and (is_push or qualifiers.storage in ("buffer", "shared")):
        qualifiers = replace(qualifiers, layout={"std430": None, **qualifiers.layout})  # as in Vulkan
    return qualifiers


def _allows_std430(unit: Unit) -> bool:
    return unit.source.version is None or unit.source.enabled("GL_EXT_scalar_block_layout")


def _block_members(unit: Unit, node: s.Block, qualifiers: Qualifiers) -> tuple[Member, ...]:
    for declaration in node.members:
        if isinstance(declaration.type, s.Struct):
            raise CompileError(declaration.span, "a struct cannot be defined inside a block")
    found = specifiers.resolve_members(unit, node.members)
    if qualifiers.storage != "buffer":
        found = tuple(_implicitly_sized(unit, member) for member in found)
        for declarator, member in zip((each for line in node.members for each in line.declarators), found, strict=True):
            declarator.type = member.type
    place = f"a member of {_BLOCK_PLACES[qualifiers.storage or '']}"
    for member in found:
        qualifier_rules.check_typed(member.qualifiers, place, member.type, member.span)
        if not node.name.startswith("gl_"):
            unit.check_name(member.name, member.span)
        if contains(member.type, Opaque | CooperativeMatrix):
            raise CompileError(member.span, f"a block cannot hold the opaque type {member.type}")
        may_be_open = qualifiers.storage == "buffer" and member is found[-1]
        if None in lengths(member.type)[may_be_open:]:
            hint = "only the first length of a storage block's last member can be left open"
            raise CompileError(member.span, f"the member '{member.name}' needs a length", hint)
    return found


def _implicitly_sized(unit: Unit, member: Member) -> Member:
    if not isinstance(member.type, ArrayType) or member.type.length:
        return member
    return replace(member, type=ArrayType(member.type.element, unit.hindsight.get(member.span, 1)), is_unsized=True)


def _claim_name(unit: Unit, node: s.Block, qualifiers: Qualifiers) -> None:
    if (node.name != "gl_PerFragment" or unit.dialect.is_es) and (node.name, unit.stage.kind) != (
        "gl_PerVertex",
        "vertex",
    ):
        unit.check_name(node.name, node.span)
    key = qualifiers.storage, node.name
    if earlier := unit.block_names.get(key):
        raise CompileError(node.span, f"there is already a block '{node.name}'", notes=[(earlier, "here")])
    unit.block_names[key] = node.span


def _block(unit: Unit, declared: Declared) -> Operand:
    qualifiers, block = declared.qualifiers, innermost(declared.type)
    assert isinstance(block, StructType)
    if qualifiers.storage in ("in", "out"):
        return varyings.declare(unit, declared)
    shape = block_shape(block, qualifiers)
    if qualifiers.storage == "shared":
        return _shared_block(unit, declared, shape)
    is_buffer = qualifiers.storage == "buffer"
    kind: PortKind = (
        "buffer" if is_buffer else "push_constant" if "push_constant" in qualifiers.layout else "uniform_block"
    )
    port = _port(declared, kind, shape)
    port.name, port.instance, port.declaration = block.name, declared.name or None, _block_text(declared, block)
    return resources.declare(
        unit, port, declared.type, Access(declared.name, None if is_buffer else _UNIFORM, qualifiers)
    )


def _shared_block(unit: Unit, declared: Declared, shape: Struct) -> Operand:
    """GL_EXT_shared_memory_block: all such blocks lie over one another."""
    if isinstance(declared.type, ArrayType):
        raise CompileError(declared.span, "a shared block cannot be an array")
    memory = unit.shared_blocks
    unit.count_bytes(Space.SHARED, max(shape.size - (memory.size or 0), 0), declared.span)
    memory.size = max(shape.size, memory.size or 0)
    return Stored(declared.type, shape, memory, Access(declared.name, None, declared.qualifiers))


def _block_text(declared: Declared, block: StructType) -> str:
    inside = " ".join(f"{Declared(each.name, each.type, each.qualifiers, each.span).text};" for each in block.members)
    instance = declared.name + declared.dimensions
    return f"{declared.qualifiers.text} {block.name} {{ {inside} }} {instance}".strip()
