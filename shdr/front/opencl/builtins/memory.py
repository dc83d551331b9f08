"""`vload*` and `vstore*`, asynchronous copies, and the questions that can be asked of a generic pointer."""

from __future__ import annotations

from collections.abc import Callable

from shdr.front.opencl import spaces
from shdr.front.opencl.builtins import support, work_items
from shdr.front.opencl.builtins.casts import ROUNDING, WIDTH
from shdr.front.opencl.builtins.support import Handler
from shdr.front.opencl.context import Context
from shdr.front.opencl.evaluating import places, values
from shdr.front.opencl.evaluating.conversions import convert
from shdr.front.opencl.evaluating.values import number
from shdr.front.opencl.types import INT, UINT, ULONG, VECTOR_SIZES, Numeric, Pointer, is_integer, numeric
from shdr.ir.nodes import AwaitCopy, Barrier, BeginCopy, Const, EndCopy, Expr
from shdr.ir.ops import Op
from shdr.ir.types import BOOL, F16, F32, I32, I64, U32, U64
from shdr.lower import pointers
from shdr.lower.conversions import convert_rounding
from shdr.lower.storage import Stored
from shdr.lower.values import NOTHING, Value

_SPACES = {"to_global": "global", "to_local": "local", "to_private": "private"}


def _place(cx: Context, name: str, args: list[Value], width: str, half: str) -> Stored:
    """The vector that the last two arguments, an offset and a pointer, lead to."""
    element = support.target(cx, name, args[-1], writes=len(args) == 3)
    assert isinstance(element.type, Numeric)
    if element.type.count > 1 or element.type.scalar is BOOL or (half and element.type.size != 2):
        raise support.mismatch(cx, name, args)
    type = numeric(F16 if half else element.type.scalar, int(width or 1))
    index = args[-2].scalar if is_integer(args[-2].type) else support.scalar(cx, args[-2], ULONG)
    stride = type.size if half == "a_half" else type.count * type.scalar.size
    place = values.stored(type, pointers.indexed(cx, element.address(), index, stride))
    place.alignment = type.size if half == "a_half" else type.scalar.size
    return place


def _load(cx: Context, name: str, args: list[Value], *, width: str, half: str = "") -> Value:
    support.expect(cx, name, args, 2)
    value = places.read(cx, _place(cx, name, args, width, half))
    return number(*(cx.convert(part, F32) for part in value.parts)) if half else value


def _store(cx: Context, name: str, args: list[Value], *, width: str, half: str = "", mode: str = "") -> Value:
    support.expect(cx, name, args, 3)
    place, value = _place(cx, name, args, width, half), args[0]
    if half:
        source = values.numeric_type(cx, value, f"'{name}'")
        value = convert(cx, value, numeric(source.scalar if source.scalar.is_float else F32, int(width or 1)))
        value = number(*(convert_rounding(cx, part, F16, mode) for part in value.parts))
    values.store(cx, place, convert(cx, value, place.type))
    return NOTHING


def _async_copy(cx: Context, name: str, args: list[Value]) -> Value:
    """The work-items share the copying at once, and `wait_group_events` is a barrier."""
    is_strided = "strided" in name
    support.expect(cx, name, args, 5 if is_strided else 4)
    target, source = support.target(cx, name, args[0], writes=True), support.target(cx, name, args[1])
    is_local = [places.space_of(each) == "local" for each in (target, source)]
    if target.type is not source.type or is_local[0] == is_local[1]:
        raise support.mismatch(cx, name, args, "it copies between local and global memory of one type")
    count = cx.keep(support.scalar(cx, args[2], ULONG))
    stride = cx.keep(support.scalar(cx, args[3], ULONG)) if is_strided else None
    event = _event(cx, support.scalar(cx, args[-1], UINT))
    ends = [pointers.pack(cx, place.address()) for place in (target, source)]
    cx.emit(BeginCopy(event, (*ends, count, *([stride] if stride else []))))
    first, step = (cx.convert(each, U64) for each in (work_items.local_index(cx), work_items.group_size(cx)))
    with cx.counting(first, count, step) as index:
        spaced = cx.apply(Op.MUL, index, stride) if stride else index
        to, origin = (
            _element(cx, place, index if local else spaced)
            for place, local in zip((target, source), is_local, strict=True)
        )
        values.store(cx, to, places.read(cx, origin))
    cx.emit(EndCopy())
    return number(event)


def _element(cx: Context, first: Stored, index: Expr) -> Stored:
    element = values.stored(first.type, pointers.indexed(cx, first.address(), index, first.type.size or 0))
    element.alignment = first.alignment
    return element


def _event(cx: Context, given: Expr) -> Expr:
    """The event that a copy was given to share, or else the work-item's next one."""
    given, count = cx.keep(given), cx.unit.events
    is_new = cx.keep(cx.apply(Op.EQ, given, Const(U32, 0)))
    cx.assign(count, cx.apply(Op.ADD, count, cx.convert(is_new, U32)))
    return cx.keep(cx.apply(Op.SELECT, is_new, count, given))


def _wait(cx: Context, name: str, args: list[Value]) -> Value:
    support.expect(cx, name, args, 2)
    count, events = cx.keep(support.scalar(cx, args[0], INT)), support.target(cx, name, args[1])
    with cx.counting(Const(I32, 0), count) as index:
        cx.emit(AwaitCopy(*cx.load(U32, pointers.indexed(cx, events.address(), index, U32.size))))
    cx.emit(Barrier())
    return NOTHING


def _prefetch(cx: Context, name: str, args: list[Value]) -> Value:
    """A hint, which a CPU does better without."""
    support.expect(cx, name, args, 2)
    return NOTHING


def _ask_space(cx: Context, name: str, args: list[Value]) -> Value:
    """`get_fence`, and `to_global` and its like, which give null for a pointer into another space."""
    support.expect(cx, name, args, 1)
    type = args[0].type
    if not isinstance(type, Pointer):
        raise support.mismatch(cx, name, args)
    region, offset = map(cx.share, args[0].parts)
    (code,) = cx.call(cx.unit.space_of, [region])
    if name == "get_fence":
        return number(cx.apply(Op.AND, code, Const(U32, spaces.CODES["local"] | spaces.CODES["global"])))
    fits = cx.share(cx.apply(Op.EQ, code, Const(U32, spaces.CODES[_SPACES[name]])))
    parts = cx.apply(Op.SELECT, fits, region, Const(U32, 0)), cx.apply(Op.SELECT, fits, offset, Const(I64, 0))
    return Value(Pointer(type.target._replace(space=_SPACES[name])), parts)


NAMED: dict[str, Handler] = {
    "async_work_group_copy": _async_copy,
    "async_work_group_strided_copy": _async_copy,
    "wait_group_events": _wait,
    "prefetch": _prefetch,
    **dict.fromkeys((*_SPACES, "get_fence"), _ask_space),
}

PATTERNS: dict[str, Callable[..., Value]] = {
    f"vload(?P<width>{WIDTH})": _load,
    f"vstore(?P<width>{WIDTH})": _store,
    f"vload(?P<half>a?_half)(?P<width>{WIDTH})?": _load,
    f"vstore(?P<half>a?_half)(?P<width>{WIDTH})?{ROUNDING}": _store,
}

EXAMPLES = [f"{name}{width}" for name in ("vload", "vstore", "vload_half", "vstore_half") for width in VECTOR_SIZES]
