"""`kernel.functions`: a wrapper for each function, in which a pointer to private memory stands for one value.

That value comes back too, unless it is const.
"""

from __future__ import annotations

from shdr.front.opencl import functions
from shdr.front.opencl.context import Context
from shdr.front.opencl.evaluating import places, values
from shdr.front.opencl.scope import Routine
from shdr.front.opencl.types import Array, Numeric, Pointer, Qualified, Record
from shdr.ir.nodes import Address
from shdr.ir.signatures import Signature
from shdr.lower import functions as lower
from shdr.lower import host_calls, storage
from shdr.lower.types import VOID, Type
from shdr.lower.values import Access

_NOT_FOR_PYTHON = Pointer(Qualified(VOID))


def _is_plain(type: Type) -> bool:
    if isinstance(type, Record):
        return bool(type.size) and all(_is_plain(member.type) for member in type.members)
    return _is_plain(type.element) if isinstance(type, Array) else isinstance(type, Numeric)


def _carried(type: Type) -> Type:
    type = type.target.type if isinstance(type, Pointer) and type.target.space in ("", "private") else type
    return type if _is_plain(type) else _NOT_FOR_PYTHON


def _declared(routine: Routine) -> lower.SourceFunction:
    parameters = []
    for name, declared, _ in routine.signature.parameters:
        comes_back = isinstance(declared.type, Pointer) and not declared.type.target.const
        parameters.append(lower.Parameter(Access(name), _carried(declared.type), routine.span, True, comes_back))
    result = routine.signature.result
    return lower.SourceFunction(routine.name, result if _is_plain(result) else VOID, parameters, routine.span)


def signature(routine: Routine) -> Signature:
    text = f"{routine.signature.result} {routine.name}({', '.join(map(str, routine.signature.parameters))})"
    return host_calls.signature(_declared(routine), text)


def wrapper(cx: Context, routine: Routine) -> lower.SourceFunction:
    wrapping = _declared(routine)
    with cx.into(wrapping.function.body):
        args, homes = [], []
        for (name, declared, _), place in zip(routine.signature.parameters, wrapping.enter(cx.lowering), strict=True):
            if isinstance(declared.type, Pointer):
                home = values.stored(place.type, Address(values.allocate(cx, name, place.type)))
                storage.assign(cx, home, place)
                homes.append((place, home))
                args.append(values.located(cx, declared.type, home.address()))
            else:
                args.append(places.read(cx, place))
        result = functions.invoke(cx, routine, args)
        for place, home in homes:
            storage.assign(cx, place, home)
        wrapping.leave(cx, None if wrapping.result is VOID else values.to_operand(result))
    return wrapping
