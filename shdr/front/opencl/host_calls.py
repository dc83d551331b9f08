"""`kernel.functions`: a program that calls one function for each element of some buffers.

A pointer to private memory stands for one value, which comes back too unless it is const.
"""

from __future__ import annotations

from shdr.front.opencl import functions, values
from shdr.front.opencl.context import Context
from shdr.front.opencl.interface import shape_of
from shdr.front.opencl.scope import Routine
from shdr.front.opencl.types import VOID, Array, Numeric, Pointer, Record, Type
from shdr.front.opencl.values import Value
from shdr.ir import signatures
from shdr.ir.nodes import Address, LaunchId, Memory, Space, Subscript
from shdr.ir.ops import Id
from shdr.ir.shapes import Shape


def _is_plain(type: Type) -> bool:
    if isinstance(type, Record):
        return bool(type.size) and all(_is_plain(member.declared.type) for member in type.members)
    return _is_plain(type.element) if isinstance(type, Array) else isinstance(type, Numeric)


def _carried(type: Type) -> Type:
    return type.target.type if isinstance(type, Pointer) and type.target.space in ("", "private") else type


def _shape(type: Type) -> Shape | None:
    return shape_of(type) if _is_plain(type) else None


def _comes_back(type: Type) -> bool:
    return isinstance(type, Pointer) and not type.target.const


def signature(routine: Routine) -> signatures.Signature:
    result, parameters = routine.signature.result, routine.signature.parameters
    text = ", ".join(map(str, parameters))
    described = tuple(
        signatures.Parameter(name, _shape(_carried(declared.type)), returned=_comes_back(declared.type))
        for name, declared, _ in parameters
    )
    return signatures.Signature(f"{result} {routine.name}({text})", described, _shape(result))


def map_over_buffers(cx: Context, routine: Routine) -> list[Memory]:
    """Builds the call, and gives the buffers in the order that `signatures.Signature` states."""
    buffers: list[Memory] = []

    def element(name: str, type: Type) -> Address:
        buffers.append(Memory(name, Space.BUFFER))
        return Address(buffers[-1], 0, (Subscript(LaunchId(Id.GLOBAL_ID), shape_of(type).size),))

    args = []
    for name, declared, _ in routine.signature.parameters:
        type = _carried(declared.type)
        value = values.load(cx, type, element(name, type))
        if isinstance(declared.type, Pointer):
            home = Address(values.allocate(cx, name, type))
            values.store(cx, home, value)
            value = Value(declared.type, address=home)
        args.append(value)
    result = functions.invoke(cx, routine, args)
    if result.type is not VOID and _is_plain(result.type):
        values.store(cx, element("result", result.type), result)
    for (name, declared, _), arg in zip(routine.signature.parameters, args, strict=True):
        if _comes_back(declared.type):
            type = _carried(declared.type)
            values.store(cx, element(name, type), values.load(cx, type, arg.address))
    return buffers
