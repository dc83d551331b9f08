"""Programs that call one function of a shader on arrays of arguments, for `kernel.functions`."""

from __future__ import annotations

from dataclasses import replace

from shdr.front.glsl import layouts, opaque, storage
from shdr.front.glsl.scope import Routine
from shdr.front.glsl.stage import Declared
from shdr.front.glsl.storage import Stored
from shdr.front.glsl.types import VOID, Opaque, Type, contains, innermost
from shdr.front.glsl.values import Access, Parts
from shdr.ir.builder import Builder
from shdr.ir.nodes import Body, Function, LaunchId, Memory, Space, Subscript
from shdr.ir.ops import Id
from shdr.ir.program import Program
from shdr.ir.shapes import Shape
from shdr.ir.signatures import Parameter, Signature


def signature(routine: Routine) -> Signature:
    parameters = (
        Parameter(each.name, _shape(each.type), each.is_given, each.is_returned, _port(routine, each.name, each.type))
        for each in routine.parameters
    )
    return Signature(str(routine), tuple(parameters), _shape(routine.result))


def _shape(type: Type) -> Shape | None:
    return None if type is VOID or contains(type, Opaque) else layouts.packed(type)


def _port(routine: Routine, name: str, type: Type) -> str | None:
    """A parameter may have the name of a global, so its port has the function's name too."""
    base = innermost(type)
    return f"{routine.name}.{name}" if isinstance(base, Opaque) and base.image else None


def program(whole: Program, routine: Routine, initialisers: Body) -> Program:
    builder = Builder(list(initialisers))
    builder.span = routine.span
    buffers: list[Memory] = []
    ports = list(whole.ports)

    def own_element(name: str, type: Type) -> Stored:
        buffers.append(Memory(name, Space.BUFFER))
        shape = layouts.packed(type)
        return Stored(type, shape, buffers[-1], Access(name), 0, (Subscript(LaunchId(Id.GLOBAL_ID), shape.size),))

    arguments: Parts = ()
    for parameter in routine.parameters:
        if port := _port(routine, parameter.name, parameter.type):
            declared = Declared(port, parameter.type, parameter.qualifiers, parameter.span)
            arguments += opaque.declare(ports, declared).read(builder)
        elif parameter.is_given and parameter.memory:
            storage.assign(builder, parameter.memory, own_element(parameter.name, parameter.type))
        elif parameter.is_given:
            arguments += own_element(parameter.name, parameter.type).read(builder)
    results = builder.call(routine.function, arguments)
    returned = [] if routine.result is VOID else [(f"{routine.name}()", routine.result, routine.result_memory)]
    returned += [(each.name, each.type, each.memory) for each in routine.parameters if each.is_returned]
    for name, type, memory in returned:
        if memory:
            storage.assign(builder, own_element(name, type), memory)
        else:
            own_element(name, type).write(builder, results[: type.count])
            results = results[type.count :]
    entry = Function(f"map_{routine.name}", (), (), builder.body, routine.span)
    return replace(whole, kind="compute", entry=entry, ports=ports, local_size=None, internal=buffers + whole.internal)
