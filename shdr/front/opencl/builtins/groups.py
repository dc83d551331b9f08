"""Sub-group and work-group functions, Intel's among them."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial

from shdr.front.opencl import values
from shdr.front.opencl.builtins import support, work_items
from shdr.front.opencl.builtins.support import Handler
from shdr.front.opencl.context import Context
from shdr.front.opencl.conversions import convert, truth
from shdr.front.opencl.faults import fault, unsupported
from shdr.front.opencl.types import UINT, Handle, numeric
from shdr.front.opencl.values import NOTHING, Value, number, numeric_type
from shdr.ir.builder import Builder, const
from shdr.ir.nodes import Address, Barrier, Collective, Const, Expr, LaunchId, Memory, Space, Var
from shdr.ir.ops import Id, Op, SubgroupOp
from shdr.ir.types import BOOL, I32, U8, U16, U32, U64, Scalar
from shdr.lower import pointers
from shdr.lower.operators import reinterpret
from shdr.support import limits

_COMBINERS = {name: Op[name.upper()] for name in ("add", "mul", "min", "max", "and", "or", "xor")}
_SHARES = {"reduce": SubgroupOp.REDUCE, "scan_inclusive": SubgroupOp.SCAN, "scan_exclusive": SubgroupOp.EXCLUSIVE_SCAN}
_BLOCK_SCALARS = {"": U32, "_ui": U32, "_us": U16, "_uc": U8, "_ul": U64}
_MOST_SUBGROUPS = limits.WORKGROUP_INVOCATIONS // 4

_LANE, _SIZE = LaunchId(Id.SUBGROUP_LANE), LaunchId(Id.SUBGROUP_SIZE)

Combiner = Callable[[Builder, SubgroupOp, Op, Expr], Expr]


def _in_subgroup(b: Builder, share: SubgroupOp, op: Op, x: Expr, cluster: int | None = None) -> Expr:
    return b.emit(Collective(Var(x.type, fixed=True), share, (x,), op, cluster)).target


def _identity(op: Op, type: Scalar) -> Expr:
    lowest, highest = (-math.inf, math.inf) if type.is_float else (type.lowest, type.highest)
    return const(type, {Op.MUL: 1, Op.MIN: highest, Op.MAX: lowest, Op.AND: -1}.get(op, 0))


def _in_workgroup(b: Builder, share: SubgroupOp, op: Op, x: Expr) -> Expr:
    """Each subgroup posts its total in local memory, and each work-item combines those that it needs."""
    x, identity, count = b.keep(x), _identity(op, x.type), b.keep(work_items.enqueued_subgroups(b))
    totals = Address(Memory("<totals>", Space.SHARED, _MOST_SUBGROUPS * x.type.size, span=b.span))

    def slot(index: Expr) -> Address:
        return pointers.indexed(b, totals, index, x.type.size)

    with b.when(work_items.is_uneven(b)):  # some subgroups may then have no work-items
        with values.counting(b, work_items.local_index(b), count, work_items.group_size(b)) as index:
            values.store_scalars(b, slot(index), [identity])
        b.emit(Barrier())
    values.store_scalars(b, slot(LaunchId(Id.SUBGROUP_ID)), [_in_subgroup(b, SubgroupOp.REDUCE, op, x)])
    b.emit(Barrier())
    total = Var(x.type)
    b.assign(total, identity)
    with values.counting(b, Const(U32, 0), count if share is SubgroupOp.REDUCE else LaunchId(Id.SUBGROUP_ID)) as index:
        b.assign(total, b.apply(op, total, *values.load_scalars(b, x.type, slot(index), 1)))
    b.emit(Barrier())
    return b.keep(total if share is SubgroupOp.REDUCE else b.apply(op, total, _in_subgroup(b, share, op, x)))


def _combine(
    cx: Context, name: str, args: list[Value], *, over: Combiner, share: SubgroupOp, op: Op, logical: bool
) -> Value:
    is_clustered = "clustered" in name
    support.expect(cx, name, args, 1 + is_clustered)
    if is_clustered:
        over = partial(_in_subgroup, cluster=_cluster(cx, args[1]))
    if logical:
        return number(cx.convert(over(cx, share, op, truth(cx, args[0])), I32))
    scalar = numeric_type(cx, args[0], f"'{name}'").scalar
    if scalar.is_float and op in (Op.AND, Op.OR, Op.XOR):
        raise support.mismatch(cx, name, args)
    return number(*(over(cx, share, op, cx.convert(x, I32) if scalar is BOOL else x) for x in args[0].parts))


def _cluster(cx: Context, value: Value) -> int:
    size = support.scalar(cx, value, UINT)
    if not isinstance(size, Const) or int(size.value).bit_count() != 1:
        raise fault(cx, "a cluster's size must be a constant power of two")
    return int(size.value)


def _work_group_broadcast(cx: Context, name: str, args: list[Value]) -> Value:
    support.expect(cx, name, args, 2, 3, 4)
    type = numeric_type(cx, args[0], f"'{name}'")
    slot = Address(values.allocate(cx, "<broadcast>", type, Space.SHARED))
    is_source: Expr = Const(BOOL, True)
    for axis, id in enumerate(args[1:]):
        is_source = cx.apply(
            Op.AND, is_source, cx.apply(Op.EQ, LaunchId(Id.LOCAL_ID, axis), support.scalar(cx, id, UINT))
        )
    with cx.when(is_source):
        values.store(cx, slot, args[0])
    cx.emit(Barrier())
    result = values.load(cx, type, slot)
    cx.emit(Barrier())
    return result


# Shuffles


def _from_lane(cx: Context, name: str, value: Value, lane: Expr) -> Value:
    numeric_type(cx, value, f"'{name}'")
    lane = cx.share(lane)
    return number(
        *(cx.emit(Collective(Var(x.type, fixed=True), SubgroupOp.SHUFFLE, (x, lane))).target for x in value.parts)
    )


def _shuffle(cx: Context, name: str, args: list[Value], *, op: Op | None = None) -> Value:
    """From the lane that is given, or from the one that `op` makes of that and one's own."""
    support.expect(cx, name, args, 2)
    given = support.scalar(cx, args[1], UINT)
    return _from_lane(cx, name, args[0], cx.apply(op, _LANE, given) if op else given)


def _rotate(cx: Context, name: str, args: list[Value]) -> Value:
    support.expect(cx, name, args, 3 if "clustered" in name else 2)
    mask = cx.apply(Op.SUB, Const(U32, _cluster(cx, args[2])) if args[2:] else _SIZE, Const(U32, 1))
    moved = cx.apply(Op.XOR, _LANE, cx.apply(Op.ADD, _LANE, support.scalar(cx, args[1], UINT)))
    return _from_lane(cx, name, args[0], cx.apply(Op.XOR, _LANE, cx.apply(Op.AND, moved, mask)))


def _intel_slide(cx: Context, name: str, args: list[Value]) -> Value:
    """Takes from two values laid end to end: the current and the next going down, the previous and the current up."""
    support.expect(cx, name, args, 3)
    delta = support.scalar(cx, args[2], UINT)
    delta = delta if name.endswith("down") else cx.apply(Op.SUB, _SIZE, delta)
    position = cx.keep(cx.apply(Op.ADD, _LANE, delta))
    lane = cx.keep(cx.apply(Op.AND, position, cx.apply(Op.SUB, _SIZE, Const(U32, 1))))
    first, second = (_from_lane(cx, name, convert(cx, arg, args[0].type), lane).parts for arg in args[:2])
    is_first = cx.keep(cx.apply(Op.LT, position, _SIZE))
    return number(*(cx.apply(Op.SELECT, is_first, x, y) for x, y in zip(first, second, strict=True)))


# Ballots


def _ballot(b: Builder, vote: Expr) -> Expr:
    return b.emit(Collective(Var(U64, fixed=True), SubgroupOp.BALLOT, (vote,))).target


def _first_lane(b: Builder) -> Expr:
    return b.convert(b.apply(Op.TRAILING_ZEROS, _ballot(b, Const(BOOL, True))), U32)


def _below(b: Builder, lane: Expr, *, inclusive: bool = False) -> Expr:
    """The bits of the lanes before `lane`, and perhaps its own."""
    return b.apply(Op.SUB, b.apply(Op.SHL, Const(U64, 1 + inclusive), b.convert(lane, U64)), Const(U64, 1))


def _whole(b: Builder) -> Expr:
    return _below(b, b.apply(Op.SUB, _SIZE, Const(U32, 1)), inclusive=True)


def _as_uint4(b: Builder, bits: Expr) -> Value:
    return number(*reinterpret(b, [bits, Const(U64, 0)], U32))


def _count(b: Builder, bits: Expr, mask: Expr) -> Expr:
    return b.apply(Op.COUNT_ONES, b.apply(Op.AND, bits, mask))


_MASKS: dict[str, Callable[[Builder], Expr]] = {
    "lt": lambda b: _below(b, _LANE),
    "le": lambda b: _below(b, _LANE, inclusive=True),
    "eq": lambda b: b.apply(Op.XOR, _MASKS["le"](b), _MASKS["lt"](b)),
    "ge": lambda b: b.apply(Op.XOR, _whole(b), _MASKS["lt"](b)),
    "gt": lambda b: b.apply(Op.XOR, _whole(b), _MASKS["le"](b)),
}
_OF_BALLOT: dict[str, Callable[[Builder, Expr], Expr]] = {
    "bit_count": lambda b, bits: b.apply(Op.COUNT_ONES, bits),
    "inclusive_scan": lambda b, bits: _count(b, bits, _MASKS["le"](b)),
    "exclusive_scan": lambda b, bits: _count(b, bits, _MASKS["lt"](b)),
    "find_lsb": lambda b, bits: b.apply(Op.TRAILING_ZEROS, bits),
    "find_msb": lambda b, bits: b.apply(Op.SUB, Const(U64, 63), b.apply(Op.LEADING_ZEROS, bits)),
}


def _ballot_bits(cx: Context, value: Value) -> Expr:
    return cx.apply(Op.AND, reinterpret(cx, convert(cx, value, numeric(U32, 4)).parts, U64)[0], _whole(cx))


def _ballot_bit(cx: Context, args: list[Value]) -> Value:
    lane = cx.convert(support.scalar(cx, args[1], UINT) if args[1:] else _LANE, U64)
    bit = cx.apply(Op.AND, cx.apply(Op.SHR, _ballot_bits(cx, args[0]), lane), Const(U64, 1))
    return number(cx.convert(bit, I32))


def _of_ballot(cx: Context, args: list[Value], *, what: str) -> Value:
    return number(cx.convert(_OF_BALLOT[what](cx, _ballot_bits(cx, args[0])), U32))


def _mask(cx: Context, args: list[Value], *, which: str) -> Value:
    return _as_uint4(cx, _MASKS[which](cx))


def _broadcast_first(cx: Context, args: list[Value]) -> Value:
    return _from_lane(cx, "sub_group_broadcast_first", args[0], _first_lane(cx))


def _all_equal(cx: Context, args: list[Value]) -> Value:
    same: Expr = Const(BOOL, True)
    for pair in zip(args[0].parts, _broadcast_first(cx, args).parts, strict=True):
        same = cx.apply(Op.AND, same, cx.apply(Op.EQ, *pair))
    return number(cx.convert(_in_subgroup(cx, SubgroupOp.REDUCE, Op.AND, same), I32))


def _taking(count: int, function: Callable[[Context, list[Value]], Value]) -> Handler:
    def handler(cx: Context, name: str, args: list[Value]) -> Value:
        support.expect(cx, name, args, count)
        return function(cx, args)

    return handler


def _block(cx: Context, name: str, args: list[Value], *, action: str, kind: str, width: str) -> Value:
    """Intel's block reads and writes, in which each lane has every subgroup-size-th element."""
    if args and isinstance(args[0].type, Handle):
        raise unsupported(cx, "block reads and writes of images")
    support.expect(cx, name, args, 1 if action == "read" else 2)
    type = numeric(_BLOCK_SCALARS[kind], int(width or 1))
    start, size = (
        pointers.shared(cx, support.target(cx, name, args[0], writes=action == "write").address),
        type.scalar.size,
    )
    own = pointers.indexed(cx, start, _LANE, size)
    addresses = [pointers.indexed(cx, own, _SIZE, size * row) for row in range(type.count)]
    if action == "read":
        return number(*(values.load_scalars(cx, type.scalar, address, 1)[0] for address in addresses))
    for address, part in zip(addresses, convert(cx, args[1], type).parts, strict=True):
        values.store_scalars(cx, address, [part])
    return NOTHING


_SCOPES: dict[str, Combiner] = {
    "work_group": _in_workgroup,
    **dict.fromkeys(("sub_group", "sub_group_non_uniform", "sub_group_clustered", "intel_sub_group"), _in_subgroup),
}
_ACTIONS = {
    **{f"{how}_{name}": (share, op, False) for how, share in _SHARES.items() for name, op in _COMBINERS.items()},
    **{
        f"{how}_logical_{name}": (share, _COMBINERS[name], True)
        for how, share in _SHARES.items()
        for name in ("and", "or", "xor")
    },
    "all": (SubgroupOp.REDUCE, Op.AND, True),
    "any": (SubgroupOp.REDUCE, Op.OR, True),
}

NAMED: dict[str, Handler] = {
    **{
        f"{scope}_{action}": partial(_combine, over=over, share=share, op=op, logical=logical)
        for scope, over in _SCOPES.items()
        for action, (share, op, logical) in _ACTIONS.items()
        if "clustered" not in scope or action.startswith("reduce")
    },
    **{f"{vendor}sub_group_{name}": _shuffle for vendor in ("", "intel_") for name in ("shuffle", "broadcast")},
    **{f"{vendor}sub_group_shuffle_xor": partial(_shuffle, op=Op.XOR) for vendor in ("", "intel_")},
    **{f"get_sub_group_{which}_mask": _taking(0, partial(_mask, which=which)) for which in _MASKS},
    **{f"sub_group_ballot_{what}": _taking(1, partial(_of_ballot, what=what)) for what in _OF_BALLOT},
    "work_group_broadcast": _work_group_broadcast,
    "sub_group_non_uniform_broadcast": _shuffle,
    "sub_group_shuffle_up": partial(_shuffle, op=Op.SUB),
    "sub_group_shuffle_down": partial(_shuffle, op=Op.ADD),
    "sub_group_rotate": _rotate,
    "sub_group_clustered_rotate": _rotate,
    "intel_sub_group_shuffle_up": _intel_slide,
    "intel_sub_group_shuffle_down": _intel_slide,
    "sub_group_broadcast_first": _taking(1, _broadcast_first),
    "sub_group_non_uniform_all_equal": _taking(1, _all_equal),
    "sub_group_elect": _taking(0, lambda cx, args: number(cx.convert(cx.apply(Op.EQ, _LANE, _first_lane(cx)), I32))),
    "sub_group_ballot": _taking(1, lambda cx, args: _as_uint4(cx, _ballot(cx, truth(cx, args[0])))),
    "sub_group_inverse_ballot": _taking(1, _ballot_bit),
    "sub_group_ballot_bit_extract": _taking(2, _ballot_bit),
}

PATTERNS: dict[str, Callable[..., Value]] = {
    "intel_sub_group_block_(?P<action>read|write)(?P<kind>_u[iscl])?(?P<width>2|4|8|16)?": _block,
}
