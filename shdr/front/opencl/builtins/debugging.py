"""`printf` and `assert`."""

from __future__ import annotations

import re

from shdr.front.opencl.builtins import support
from shdr.front.opencl.builtins.support import Handler
from shdr.front.opencl.context import Context
from shdr.front.opencl.errors import error_at, unsupported
from shdr.front.opencl.evaluating import values
from shdr.front.opencl.evaluating.conversions import truth
from shdr.front.opencl.evaluating.values import number, numeric_type
from shdr.front.opencl.types import CHAR, Pointer
from shdr.ir.nodes import Address, Block, Break, Const, Expr, If, Label, Memory, Print, Require, Space
from shdr.ir.ops import Op
from shdr.ir.types import BOOL, I32, U8, U32
from shdr.lower import pointers
from shdr.lower.values import NOTHING, Value

_CONVERSION = re.compile(r"%[-+ #.\dvhlz]*[a-zA-Z%]")


def _text(value: Value) -> str | None:
    """The string that a value points to, if it is known now."""
    address = values.address_of(value)
    memory = address.memory
    if isinstance(value.type, Pointer) and pointers.is_literal_null(address):
        return "(null)"
    if not isinstance(value.type, Pointer) or value.type.target.type is not CHAR or address.subscripts:
        return None
    if not isinstance(memory, Memory) or memory.space is not Space.CONSTANT:
        return None
    return memory.data[address.offset :].partition(b"\0")[0].decode(errors="replace")


def _printed(cx: Context, conversion: str, value: Value) -> tuple[Expr, ...] | str:
    if isinstance(value.type, Pointer):
        text = _text(value) if conversion.endswith("s") else None
        return (pointers.pack(cx, values.address_of(value)),) if text is None else text
    numeric_type(cx, value, "'printf'")
    return tuple(cx.convert(part, I32) if part.type is BOOL else part for part in value.parts)


def _printf(cx: Context, name: str, args: list[Value]) -> Value:
    format = _text(args[0]) if args else None
    if format is None:
        raise error_at(cx, "the format of 'printf' must be a string literal")
    start, pending = 0, list[tuple[Expr, ...] | str]()
    conversions = [match for match in _CONVERSION.finditer(format) if match[0] != "%%"]
    for match, arg in zip(conversions, args[1:], strict=False):
        if match[0].endswith("s") and _text(arg) is None:
            if match[0] != "%s":
                raise unsupported(cx, "widths for a string that is chosen at run time")
            cx.emit(Print(format[start : match.start()], tuple(pending), whole_line=False))
            _print_string(cx, support.target(cx, name, arg).address())
            start, pending = match.end(), []
        else:
            pending.append(_printed(cx, match[0], arg))
    cx.emit(Print(format[start:], tuple(pending), whole_line=False))
    return number(Const(I32, 0))


def _print_string(cx: Context, address: Address) -> None:
    """Prints a string that is known only at run time, a character at a time."""
    block = cx.emit(Block(Label(), []))
    with cx.into(block.body), cx.counting(Const(U32, 0), Const(U32, U32.highest)) as index:
        (character,) = cx.load(U8, pointers.indexed(cx, address, index, 1))
        cx.emit(If(cx.apply(Op.EQ, character, Const(U8, 0)), [Break(block.label, span=cx.span)]))
        cx.emit(Print("%c", ((character,),), whole_line=False))


def _assert(cx: Context, name: str, args: list[Value]) -> Value:
    support.expect(cx, name, args, 1)
    cx.emit(Require("assert", truth(cx, args[0])))
    return NOTHING


NAMED: dict[str, Handler] = {
    "printf": _printf,
    "assert": _assert,
}
