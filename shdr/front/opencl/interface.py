"""What the host sees: a kernel's parameters as ports, and types as shapes."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

from shdr.front.opencl import declarations, values
from shdr.front.opencl.context import Context, Unit
from shdr.front.opencl.faults import fault
from shdr.front.opencl.places import Operand, Stored
from shdr.front.opencl.types import SAMPLER, Array, Handle, Numeric, Parameter, Pointer, Record, Type
from shdr.front.opencl.values import Value
from shdr.ir import images, shapes
from shdr.ir.nodes import Address, Memory, Space
from shdr.ir.program import Port, PortKind
from shdr.ir.types import BOOL, U8, U64


def shape_of(type: Type) -> shapes.Shape:
    """Bytes stand for what the host cannot know, such as `void`."""
    if isinstance(type, Numeric):
        return shapes.Vector(U8, boolean=True) if type.scalar is BOOL else shapes.Vector(type.scalar, type.count)
    if isinstance(type, Pointer):
        return shapes.Vector(U64)
    if isinstance(type, Array):
        return shapes.Array(shape_of(type.element), type.length or 0, type.stride)
    if isinstance(type, Record) and type.size:
        return shapes.Struct(str(type), tuple(_fields(type, 0)), type.size)
    return shapes.Vector(U8)


def _fields(record: Record, start: int) -> list[shapes.Field]:
    fields = []
    for name, declared, offset in record.members:
        if not name and isinstance(declared.type, Record):
            fields += _fields(declared.type, start + offset)
        elif declared.type.size:
            fields.append(shapes.Field(name, shape_of(declared.type), start + offset))
    return fields


@dataclass
class Interface:
    """Collects a kernel's ports while it binds the parameters to them."""

    ports: list[Port] = field(default_factory=list)

    def bind(self, cx: Context, position: int, parameter: Parameter) -> Operand:
        name, declared, _ = parameter
        type = declared.type
        port = Port(name or f"arg{position}", "uniform", [], declaration=str(parameter), span=cx.span)
        self.ports.append(port)
        if isinstance(type, Pointer):
            return declarations.hold(cx, name, declared, _pointer(cx, port, type))
        if isinstance(type, Handle):
            return declarations.hold(cx, name, declared, _handle(cx, port, type))
        uniform = Memory(port.name, Space.UNIFORM, type.size, span=cx.span)
        port.memories, port.shape = [(uniform,)], shape_of(type)
        if type.leaves is not None and not cx.survey.takes_address(name, type):
            return declarations.hold(cx, name, declared, values.load(cx, type, Address(uniform)))
        if declared.const:
            return Stored(type, True, Address(uniform))
        private = values.allocate(cx, name, type)
        declarations.copy_privately(cx, type, private, uniform)
        return Stored(type, False, Address(private))

    def typed_ports(self, unit: Unit) -> list[Port]:
        """The ports, once the body has shown what each image is used as."""
        for port in self.ports:
            used = unit.texel_types.get(port.memories[0][0], ())
            if port.image and len(used) == 1:
                port.image = replace(port.image, scalar=next(iter(used)))
        return self.ports


def _pointer(cx: Context, port: Port, type: Pointer) -> Value:
    target = type.target
    if target.space not in ("global", "constant", "local"):
        raise fault(cx, f"the kernel's pointer '{port.name}' must be global, constant or local", "add 'global'")
    memory = Memory(port.name, Space.SHARED if target.space == "local" else Space.BUFFER, span=cx.span)
    port.kind, port.memories = "local" if target.space == "local" else "buffer", [(memory,)]
    port.shape = shapes.Array(shape_of(target.type), None, target.type.size or 1)
    return Value(type, address=Address(memory))


def _handle(cx: Context, port: Port, type: Handle) -> Value:
    kind: PortKind = "texture" if type is SAMPLER else "image"
    row = images.memories(port.name, kind)
    port.kind, port.memories, port.image = kind, [row], type.image
    handle = images.handle(cx, row)
    return Value(type, handle[-1:] if type is SAMPLER else handle)
