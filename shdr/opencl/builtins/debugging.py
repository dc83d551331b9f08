"""`printf`, `assert`, and the hints to a compiler that kernels borrow from GNU C."""

from __future__ import annotations

from shdr.ir.nodes import Const, Expr, Memory, Print, Require, Space
from shdr.ir.types import BOOL, I32
from shdr.opencl import pointers
from shdr.opencl.builtins import support
from shdr.opencl.builtins.support import Handler
from shdr.opencl.context import Context
from shdr.opencl.conversions import truth
from shdr.opencl.faults import fault
from shdr.opencl.types import CHAR, Pointer
from shdr.opencl.values import NOTHING, Value, number, numeric_type


def _text(value: Value) -> str | None:
    """The string that a value points to, if it is known now."""
    memory = value.address.memory
    if not isinstance(value.type, Pointer) or value.type.target.type is not CHAR or value.address.subscripts:
        return None
    if not isinstance(memory, Memory) or memory.space is not Space.CONSTANT:
        return None
    return memory.data[value.address.offset :].partition(b"\0")[0].decode(errors="replace")


def _printed(cx: Context, value: Value) -> tuple[Expr, ...] | str:
    if isinstance(value.type, Pointer):
        text = _text(value)
        return (pointers.pack(cx, value.address),) if text is None else text
    numeric_type(cx, value, "'printf'")
    return tuple(cx.convert(part, I32) if part.type is BOOL else part for part in value.parts)


def _printf(cx: Context, name: str, args: list[Value]) -> Value:
    format = _text(args[0]) if args else None
    if format is None:
        raise fault(cx, "the format of 'printf' must be a string literal")
    cx.emit(Print(format, tuple(_printed(cx, arg) for arg in args[1:])))
    return number(Const(I32, 0))


def _assert(cx: Context, name: str, args: list[Value]) -> Value:
    support.expect(cx, name, args, 1)
    cx.emit(Require("assert", truth(cx, args[0])))
    return NOTHING


def _expect(cx: Context, name: str, args: list[Value]) -> Value:
    support.expect(cx, name, args, 2)
    return args[0]


NAMED: dict[str, Handler] = {
    "printf": _printf,
    "assert": _assert,
    "__builtin_expect": _expect,
    **dict.fromkeys(
        ("__builtin_assume", "__builtin_unreachable", "__builtin_prefetch"), lambda cx, name, args: NOTHING
    ),
}
