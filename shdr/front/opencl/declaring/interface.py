"""What the host sees: a kernel's parameters as ports."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

from shdr.front.opencl.context import Context, Unit
from shdr.front.opencl.declaring import declarations
from shdr.front.opencl.errors import error_at
from shdr.front.opencl.evaluating import values
from shdr.front.opencl.evaluating.places import access
from shdr.front.opencl.types import SAMPLER, Handle, Parameter, Pointer, shape_of
from shdr.ir import images, shapes
from shdr.ir.nodes import Address, Memory, Space
from shdr.ir.program import Port, PortKind
from shdr.ir.types import U8
from shdr.lower import layouts
from shdr.lower.types import VOID, Type
from shdr.lower.values import Operand, Value


def _host_shape(type: Type) -> shapes.Shape:
    return layouts.for_the_host(shape_of(type)) if type.size else shapes.Vector(U8)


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
        port.memories, port.shape = [(uniform,)], _host_shape(type)
        given = values.stored(type, Address(uniform), access(True))
        if not type.in_memory and not cx.survey.takes_address(name, type):
            return declarations.hold(cx, name, declared, values.to_value(cx, given))
        if declared.const:
            return given
        private = values.allocate(cx, name, type)
        declarations.copy_privately(cx, type, private, uniform)
        return values.stored(type, Address(private), access(False))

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
        raise error_at(cx, f"the kernel's pointer '{port.name}' must be global, constant or local", "add 'global'")
    memory = Memory(port.name, Space.SHARED if target.space == "local" else Space.BUFFER, span=cx.span)
    port.kind, port.memories = "local" if target.space == "local" else "buffer", [(memory,)]
    port.shape = shapes.Array(_host_shape(target.type), None, target.type.size or 1)
    port.takes_any_dtype, port.constant = target.type is VOID, target.space == "constant"
    return values.located(cx, type, Address(memory))


def _handle(cx: Context, port: Port, type: Handle) -> Value:
    kind: PortKind = "texture" if type is SAMPLER else "image"
    row = images.memories(port.name, kind)
    port.kind, port.memories, port.image = kind, [row], type.image
    handle = images.handle(cx, row)
    return Value(type, handle[-1:] if type is SAMPLER else handle)
