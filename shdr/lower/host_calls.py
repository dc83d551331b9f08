"""Programs that call one function of a source on arrays of arguments, for `kernel.functions`."""

from __future__ import annotations

from dataclasses import replace

from shdr.ir import signatures
from shdr.ir.builder import Builder
from shdr.ir.nodes import Body, Function, LaunchId, Memory, Space, Subscript
from shdr.ir.ops import Id
from shdr.ir.program import Port, Program
from shdr.ir.shapes import Shape
from shdr.lower import layouts, resources, storage
from shdr.lower.functions import Parameter, SourceFunction
from shdr.lower.storage import Stored
from shdr.lower.types import VOID, CooperativeMatrix, Opaque, Pointer, Type, contains, innermost
from shdr.lower.values import NOTHING, Access, Operand


def signature(routine: SourceFunction, declaration: str) -> signatures.Signature:
    parameters = (
        signatures.HostParameter(
            each.name, _shape(each.type), each.is_given, each.is_returned, _port_name(routine, each)
        )
        for each in routine.parameters
    )
    return signatures.Signature(declaration, tuple(parameters), _shape(routine.result))


def _shape(type: Type) -> Shape | None:
    is_plain = type is not VOID and not contains(type, Opaque | Pointer | CooperativeMatrix)
    return layouts.for_the_host(layouts.packed(type)) if is_plain else None


def _port_name(routine: SourceFunction, parameter: Parameter) -> str | None:
    """A parameter may have the name of a global, so its port has the function's name too."""
    base = innermost(parameter.type)
    return f"{routine.name}.{parameter.name}" if isinstance(base, Opaque) and base.image else None


def program(whole: Program, routine: SourceFunction, initialisers: Body) -> Program:
    """`whole` has the ports and globals that the function may use."""
    builder = Builder(list(initialisers))
    builder.span = routine.span
    buffers: list[Memory] = []
    ports = list(whole.ports)

    def own_element(name: str, type: Type) -> Stored:
        buffers.append(Memory(name, Space.BUFFER))
        shape = layouts.packed(type)
        return Stored(type, shape, buffers[-1], Access(name), 0, (Subscript(LaunchId(Id.GLOBAL_ID), shape.size),))

    def argument(parameter: Parameter) -> Operand:
        if name := _port_name(routine, parameter):
            ports.append(Port(name, "texture", [], declaration=f"{parameter.type} {name}", span=parameter.span))
            return resources.image(ports[-1], parameter.type, parameter.access._replace(name=name))
        return own_element(parameter.name, parameter.type) if parameter.is_given else NOTHING

    results = routine.call(builder, [argument(parameter) for parameter in routine.parameters])
    names = [f"{routine.name}()", *(each.name for each in routine.parameters if each.is_returned)]
    for name, result in zip(names, results, strict=True):
        if _shape(result.type):
            storage.assign(builder, own_element(name, result.type), result)
    entry = Function(f"map_{routine.name}", (), (), builder.body, routine.span)
    return replace(whole, stage="compute", entry=entry, ports=ports, local_size=None, internal=buffers + whole.internal)
