"""Atomic functions: OpenCL 1.x's, and those that 2.0 took from C11."""

from __future__ import annotations

from functools import partial

from shdr.front.opencl.builtins import support, work_items
from shdr.front.opencl.builtins.support import Handler
from shdr.front.opencl.context import Context
from shdr.front.opencl.errors import error_at
from shdr.front.opencl.evaluating import places, values
from shdr.front.opencl.evaluating.conversions import nonzero
from shdr.front.opencl.evaluating.values import number
from shdr.front.opencl.types import Numeric
from shdr.ir.builder import const
from shdr.ir.nodes import Expr, Memory, Space, Var
from shdr.ir.ops import Op, Update
from shdr.ir.types import UNSIGNED
from shdr.lower import storage
from shdr.lower import synchronisation as sync
from shdr.lower.storage import Stored
from shdr.lower.values import NOTHING, Value

_UPDATES = {
    **dict.fromkeys(("add", "sub", "inc", "dec"), Update.ADD),
    **dict.fromkeys(("xchg", "exchange", "store", "flag_test_and_set", "flag_clear"), Update.EXCHANGE),
    **dict.fromkeys(("cmpxchg", "compare_exchange_strong", "compare_exchange_weak"), Update.COMPARE_EXCHANGE),
    **{name: Update[name.upper()] for name in ("min", "max", "and", "or", "xor", "load")},
}
_IMPLIED = {"inc": 1, "dec": -1, "load": 0, "flag_test_and_set": 1, "flag_clear": 0}  # operands that are not written
_ONE_WAY = {"load": sync.ACQUIRE, "store": sync.RELEASE, "flag_clear": sync.RELEASE}  # the most that these can do
_BITWISE = (Update.AND, Update.OR, Update.XOR)


def _operands(action: str) -> int:
    """How many arguments come before the memory orders."""
    return 1 if action in _IMPLIED else 3 if _UPDATES[action] is Update.COMPARE_EXCHANGE else 2


def _update(cx: Context, name: str, action: str, args: list[Value]) -> tuple[Stored, Var]:
    """Gives the place, and what it held."""
    place, update = support.target(cx, name, args[0], writes=action != "load"), _UPDATES[action]
    type, memory = place.type, place.memory
    assert isinstance(type, Numeric)
    if type.count > 1 or type.size < 4 or (type.scalar.is_float and update in _BITWISE):
        raise support.mismatch(cx, name, args)
    if isinstance(memory, Memory) and memory.space in (Space.CONSTANT, Space.UNIFORM):
        raise error_at(cx, f"'{name}' needs global or local memory, and '{memory.name}' is constant")
    value = const(type.scalar, _IMPLIED[action]) if action in _IMPLIED else support.scalar(cx, args[-1], type)
    expected = support.scalar(cx, args[1], type) if update is Update.COMPARE_EXCHANGE else None
    value = cx.apply(Op.NEG, value) if action == "sub" else value
    return place, storage.atomic(cx, place, update, value, expected)


def _old_style(cx: Context, name: str, args: list[Value], *, action: str) -> Value:
    support.expect(cx, name, args, _operands(action))
    return number(_update(cx, name, action, args)[1])


def _c11(cx: Context, name: str, args: list[Value], *, action: str, explicit: bool) -> Value:
    count = _operands(action)
    orders = (2 if count == 3 else 1) * explicit
    support.expect(cx, name, args, *range(count + orders, count + orders + explicit + 1))  # a scope may follow
    order, scope = work_items.order_of(args[count:]), work_items.scope_of(args[count + orders :])
    if order == sync.SEQUENTIAL and action in _ONE_WAY:
        order = _ONE_WAY[action]
    if scope == sync.DEVICE and places.space_of(support.target(cx, name, args[0])) == "local":
        scope = sync.WORKGROUP
    with sync.ordering(cx, scope, order | sync.SHARED_MEMORY | sync.BUFFER_MEMORY):
        result = _compare_exchange(cx, name, action, args) if count == 3 else _update(cx, name, action, args[:count])[1]
    if action in ("store", "flag_clear"):
        return NOTHING
    return number(nonzero(cx, result) if action == "flag_test_and_set" else result)


def _compare_exchange(cx: Context, name: str, action: str, args: list[Value]) -> Expr:
    """Says whether it stored; if not, what it found replaces what was expected."""
    holder = support.target(cx, name, args[1], writes=True)
    expected = places.read(cx, holder)
    place, found = _update(cx, name, action, [args[0], expected, args[2]])
    if place.type is not holder.type:
        raise support.mismatch(cx, name, args)
    bits = UNSIGNED[found.type.bits]
    stored = cx.keep(cx.apply(Op.EQ, cx.bitcast(found, bits), cx.bitcast(expected.scalar, bits)))
    with cx.when(cx.apply(Op.NOT, stored)):
        values.store(cx, holder, number(found))
    return stored


def _init(cx: Context, name: str, args: list[Value]) -> Value:
    support.expect(cx, name, args, 2)
    place = support.target(cx, name, args[0], writes=True)
    values.store(cx, place, number(support.scalar(cx, args[1], place.type)))
    return NOTHING


_ARITHMETIC = ("add", "sub", "min", "max", "and", "or", "xor")
_C11_ACTIONS = {
    **{f"fetch_{action}": action for action in _ARITHMETIC},
    **{action: action for action in _UPDATES if action not in (*_ARITHMETIC, "inc", "dec", "xchg", "cmpxchg")},
}

NAMED: dict[str, Handler] = {
    **{
        f"{prefix}_{action}": partial(_old_style, action=action)
        for prefix in ("atomic", "atom")
        for action in (*_ARITHMETIC, "inc", "dec", "xchg", "cmpxchg")
    },
    **{
        f"atomic_{name}{'_explicit' * explicit}": partial(_c11, action=action, explicit=explicit)
        for name, action in _C11_ACTIONS.items()
        for explicit in (False, True)
    },
    "atomic_init": _init,
}
