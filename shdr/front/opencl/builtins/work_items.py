"""What a work-item knows of its launch, and barriers and fences."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial, reduce

from shdr.front.opencl.builtins import support
from shdr.front.opencl.builtins.support import Handler
from shdr.front.opencl.context import Context
from shdr.front.opencl.evaluating.values import number
from shdr.front.opencl.predefined import CONSTANTS
from shdr.front.opencl.types import UINT
from shdr.ir.builder import Builder
from shdr.ir.nodes import Const, Expr, LaunchId
from shdr.ir.ops import Id, Op
from shdr.ir.types import U32, U64
from shdr.lower import synchronisation as sync
from shdr.lower.builtins import subgroup_count
from shdr.lower.values import NOTHING, Value

PerAxis = Callable[[Builder, int], Expr]

_AXES = (0, 1, 2)
_LOCAL_FENCE = 1  # CLK_LOCAL_MEM_FENCE
_ORDERS = {"memory_order_relaxed": 0, "memory_order_acquire": sync.ACQUIRE, "memory_order_release": sync.RELEASE}
_SCOPES = {
    "memory_scope_work_item": sync.INVOCATION,
    "memory_scope_sub_group": sync.SUBGROUP,
    "memory_scope_work_group": sync.WORKGROUP,
}


def _plain(id: Id) -> PerAxis:
    return lambda b, axis: LaunchId(id, axis)


def _global_id(b: Builder, axis: int) -> Expr:
    return b.apply(Op.ADD, *(b.convert(LaunchId(id, axis), U64) for id in (Id.GLOBAL_ID, Id.GLOBAL_OFFSET)))


def is_uneven(b: Builder) -> Expr:
    return b.apply(Op.NE, LaunchId(Id.UNEVEN), Const(U32, 0))


def _local_size(b: Builder, axis: int) -> Expr:
    """The last group of an uneven launch is smaller."""
    full = LaunchId(Id.LOCAL_SIZE, axis)
    left = b.apply(Op.SUB, LaunchId(Id.GLOBAL_SIZE, axis), b.apply(Op.MUL, LaunchId(Id.GROUP_ID, axis), full))
    return b.apply(Op.SELECT, is_uneven(b), b.apply(Op.MIN, full, left), full)


def _product(b: Builder, size: PerAxis) -> Expr:
    return reduce(partial(b.apply, Op.MUL), [size(b, axis) for axis in _AXES])


def group_size(b: Builder) -> Expr:
    return b.keep(_product(b, _local_size))


def _linear(b: Builder, id: Id, size: PerAxis, wide: bool = False) -> Expr:
    type = U64 if wide else U32
    total = b.convert(LaunchId(id, 2), type)
    for axis in 1, 0:
        scaled = b.apply(Op.MUL, total, b.convert(size(b, axis), type))
        total = b.apply(Op.ADD, scaled, b.convert(LaunchId(id, axis), type))
    return total


def local_index(b: Builder) -> Expr:
    return b.keep(b.apply(Op.SELECT, is_uneven(b), _linear(b, Id.LOCAL_ID, _local_size), LaunchId(Id.LOCAL_INDEX)))


def _subgroups_of(b: Builder, invocations: Expr) -> Expr:
    size = LaunchId(Id.SUBGROUP_SIZE)
    return b.apply(Op.DIV, b.apply(Op.ADD, invocations, b.apply(Op.SUB, size, Const(U32, 1))), size)


def _subgroup_reach(b: Builder) -> Expr:
    """One more than the last work-item's place in a whole group, which is what subgroups are cut from."""
    last: Expr = Const(U32, 0)
    for axis in reversed(_AXES):
        scaled = b.apply(Op.MUL, last, LaunchId(Id.LOCAL_SIZE, axis))
        last = b.apply(Op.ADD, scaled, b.apply(Op.SUB, _local_size(b, axis), Const(U32, 1)))
    return b.apply(Op.ADD, last, Const(U32, 1))


def _subgroup_size(b: Builder) -> Expr:
    size = LaunchId(Id.SUBGROUP_SIZE)
    return b.apply(Op.MIN, size, b.apply(Op.SUB, _subgroup_reach(b), b.apply(Op.MUL, LaunchId(Id.SUBGROUP_ID), size)))


# Each function's value along an axis, and beyond the third.
_BY_AXIS: dict[str, tuple[PerAxis, int]] = {
    "get_global_id": (_global_id, 0),
    "get_global_size": (_plain(Id.GLOBAL_SIZE), 1),
    "get_global_offset": (_plain(Id.GLOBAL_OFFSET), 0),
    "get_local_id": (_plain(Id.LOCAL_ID), 0),
    "get_local_size": (_local_size, 1),
    "get_enqueued_local_size": (_plain(Id.LOCAL_SIZE), 1),
    "get_group_id": (_plain(Id.GROUP_ID), 0),
    "get_num_groups": (_plain(Id.GROUP_COUNT), 1),
}

_WHOLE: dict[str, Callable[[Builder], Expr]] = {
    "get_work_dim": lambda b: LaunchId(Id.DIMENSIONS),
    "get_global_linear_id": lambda b: _linear(b, Id.GLOBAL_ID, _plain(Id.GLOBAL_SIZE), wide=True),
    "get_local_linear_id": lambda b: b.convert(local_index(b), U64),
    "get_sub_group_id": lambda b: LaunchId(Id.SUBGROUP_ID),
    "get_sub_group_local_id": lambda b: LaunchId(Id.SUBGROUP_LANE),
    "get_sub_group_size": _subgroup_size,
    "get_max_sub_group_size": lambda b: LaunchId(Id.SUBGROUP_SIZE),
    "get_num_sub_groups": lambda b: _subgroups_of(b, _subgroup_reach(b)),
    "get_enqueued_num_sub_groups": subgroup_count,
}


def _by_axis(cx: Context, name: str, args: list[Value]) -> Value:
    support.expect(cx, name, args, 1)
    along, beyond = _BY_AXIS[name]
    wanted = cx.share(support.scalar(cx, args[0], UINT))
    result: Expr = Const(U64, beyond)
    for axis in _AXES:
        result = cx.apply(
            Op.SELECT, cx.apply(Op.EQ, wanted, Const(U32, axis)), cx.convert(along(cx, axis), U64), result
        )
    return number(result)


def _whole(cx: Context, name: str, args: list[Value]) -> Value:
    support.expect(cx, name, args, 0)
    return number(_WHOLE[name](cx))


def _memory(cx: Context, flags: Value) -> int:
    """The memory that some CLK_*_MEM_FENCE flags name, as semantics. Flags that are not constant may name any."""
    given = support.scalar(cx, flags, UINT)
    bits = int(given.value) if isinstance(given, Const) else -1
    return (sync.SHARED_MEMORY if bits & _LOCAL_FENCE else 0) | (sync.BUFFER_MEMORY if bits & ~_LOCAL_FENCE else 0)


def _meaning(values: Sequence[Value], names: dict[str, int], otherwise: int) -> int:
    """Of an optional argument that should be one of some predefined constants."""
    given = [part.value for value in values[:1] for part in value.parts if isinstance(part, Const)]
    return next((meaning for name, meaning in names.items() if given == [CONSTANTS[name]]), otherwise)


def order_of(values: Sequence[Value]) -> int:
    return _meaning(values, _ORDERS, sync.SEQUENTIAL)


def scope_of(values: Sequence[Value]) -> int:
    return _meaning(values, _SCOPES, sync.DEVICE)


def _barrier(cx: Context, name: str, args: list[Value]) -> Value:
    """With no scope given, kernels count on a global barrier to be a fence for other work-groups too, and it is."""
    support.expect(cx, name, args, *((1,) if name == "barrier" else (1, 2)))
    execution = sync.SUBGROUP if name.startswith("sub_group") else sync.WORKGROUP
    sync.barrier(cx, execution, scope_of(args[1:]), _memory(cx, args[0]))
    return NOTHING


def _fence(cx: Context, name: str, args: list[Value]) -> Value:
    support.expect(cx, name, args, 3 if name.startswith("atomic") else 1)
    if order := sync.ACQUIRE if name == "read_mem_fence" else order_of(args[1:]):
        sync.fence(cx, scope_of(args[2:]), order | _memory(cx, args[0]))
    return NOTHING


NAMED: dict[str, Handler] = {
    **dict.fromkeys(_BY_AXIS, _by_axis),
    **dict.fromkeys(_WHOLE, _whole),
    **dict.fromkeys(("barrier", "work_group_barrier", "sub_group_barrier"), _barrier),
    **dict.fromkeys(("mem_fence", "read_mem_fence", "write_mem_fence", "atomic_work_item_fence"), _fence),
}
