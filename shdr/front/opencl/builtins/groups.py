"""Sub-group and work-group functions, Intel's among them."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial

from shdr.front.opencl.builtins import support, work_items
from shdr.front.opencl.builtins.support import Handler
from shdr.front.opencl.context import Context
from shdr.front.opencl.errors import error_at, unsupported
from shdr.front.opencl.evaluating import places, values
from shdr.front.opencl.evaluating.conversions import convert, truth
from shdr.front.opencl.evaluating.values import number, numeric_type
from shdr.front.opencl.types import UINT, Handle, Numeric, numeric
from shdr.ir.builder import Builder, const
from shdr.ir.nodes import Address, Barrier, Const, Expr, LaunchId, Memory, Space, Store, Var
from shdr.ir.ops import Id, Op, SubgroupOp
from shdr.ir.types import BOOL, I32, U8, U16, U32, U64, Scalar
from shdr.lower import pointers
from shdr.lower.builtins import subgroup_count
from shdr.lower.operators import all_of
from shdr.lower.values import NOTHING, Value
from shdr.support import limits

_COMBINERS = {name: Op[name.upper()] for name in ("add", "mul", "min", "max", "and", "or", "xor")}
_SHARES = {"reduce": SubgroupOp.REDUCE, "scan_inclusive": SubgroupOp.SCAN, "scan_exclusive": SubgroupOp.EXCLUSIVE_SCAN}
_BLOCK_SCALARS = {"": U32, "_ui": U32, "_us": U16, "_uc": U8, "_ul": U64}
_MOST_SUBGROUPS = limits.WORKGROUP_INVOCATIONS // 4
_NO_FENCE = (Space.SHARED, Space.BUFFER)  # a work-group function orders none of the kernel's own accesses

_LANE, _SIZE = LaunchId(Id.SUBGROUP_LANE), LaunchId(Id.SUBGROUP_SIZE)

Combiner = Callable[[Builder, SubgroupOp, Op, Expr], Expr]


def _in_subgroup(b: Builder, share: SubgroupOp, op: Op, x: Expr, cluster: int | None = None) -> Expr:
    return b.exchange(share, x, combine=op, cluster=cluster)


def _identity(op: Op, type: Scalar) -> Expr:
    lowest, highest = (-math.inf, math.inf) if type.is_float else (type.lowest, type.highest)
    return const(type, {Op.MUL: 1, Op.MIN: highest, Op.MAX: lowest, Op.AND: -1}.get(op, 0))


def _in_workgroup(b: Builder, share: SubgroupOp, op: Op, x: Expr) -> Expr:
    """Each subgroup posts its total in local memory, and each work-item combines those that it needs."""
    if x.type is BOOL:  # which memory cannot hold
        return b.convert(_in_workgroup(b, share, op, b.convert(x, U8)), BOOL)
    x, identity, count = b.keep(x), _identity(op, x.type), b.keep(subgroup_count(b))
    totals = Address(Memory("<totals>", Space.SHARED, _MOST_SUBGROUPS * x.type.size, span=b.span, scratch=True))

    def slot(index: Expr) -> Address:
        return pointers.indexed(b, totals, index, x.type.size)

    with b.when(work_items.is_uneven(b)):  # some subgroups may then have no work-items
        with b.counting(work_items.local_index(b), count, work_items.group_size(b)) as index:
            b.emit(Store(slot(index), (identity,)))
        b.emit(Barrier(omits=_NO_FENCE))
    b.emit(Store(slot(LaunchId(Id.SUBGROUP_ID)), (_in_subgroup(b, SubgroupOp.REDUCE, op, x),)))
    b.emit(Barrier(omits=_NO_FENCE))
    total = Var(x.type)
    b.assign(total, identity)
    with b.counting(Const(U32, 0), count if share is SubgroupOp.REDUCE else LaunchId(Id.SUBGROUP_ID)) as index:
        b.assign(total, b.apply(op, total, *b.load(x.type, slot(index))))
    b.emit(Barrier(omits=_NO_FENCE))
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
        raise error_at(cx, "a cluster's size must be a constant power of two")
    return int(size.value)


def _work_group_broadcast(cx: Context, name: str, args: list[Value]) -> Value:
    support.expect(cx, name, args, 2, 3, 4)
    type = numeric_type(cx, args[0], f"'{name}'")
    memory = Memory("the value to broadcast", Space.SHARED, type.size, span=cx.span, scratch=True)
    slot = values.stored(type, Address(memory))
    ids = [support.scalar(cx, id, UINT) for id in args[1:]]
    is_source = all_of(cx, (cx.apply(Op.EQ, LaunchId(Id.LOCAL_ID, axis), id) for axis, id in enumerate(ids)))
    with cx.when(is_source):
        values.store(cx, slot, args[0])
    cx.emit(Barrier(omits=_NO_FENCE))
    result = places.read(cx, slot)
    cx.emit(Barrier(omits=_NO_FENCE))
    return result


# Shuffles


def _from_lane(cx: Context, name: str, value: Value, lane: Expr) -> Value:
    numeric_type(cx, value, f"'{name}'")
    lane = cx.share(lane)
    return number(*(cx.exchange(SubgroupOp.SHUFFLE, x, lane) for x in value.parts))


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


_BALLOT = numeric(U32, 4)

# Each function's name in the library, and its parameters. None stands for a condition.
_BALLOTS: dict[str, tuple[str, tuple[Numeric | None, ...]]] = {
    "sub_group_elect": ("subgroupElect", ()),
    "sub_group_ballot": ("subgroupBallot", (None,)),
    "sub_group_inverse_ballot": ("subgroupInverseBallot", (_BALLOT,)),
    "sub_group_ballot_bit_extract": ("subgroupBallotBitExtract", (_BALLOT, UINT)),
    "sub_group_ballot_bit_count": ("subgroupBallotBitCount", (_BALLOT,)),
    "sub_group_ballot_inclusive_scan": ("subgroupBallotInclusiveBitCount", (_BALLOT,)),
    "sub_group_ballot_exclusive_scan": ("subgroupBallotExclusiveBitCount", (_BALLOT,)),
    "sub_group_ballot_find_lsb": ("subgroupBallotFindLSB", (_BALLOT,)),
    "sub_group_ballot_find_msb": ("subgroupBallotFindMSB", (_BALLOT,)),
    **{f"get_sub_group_{each}_mask": (f"_subgroup{each.title()}Mask", ()) for each in ("lt", "le", "eq", "ge", "gt")},
}


def _ballot(cx: Context, name: str, args: list[Value]) -> Value:
    meaning, types = _BALLOTS[name]
    support.expect(cx, name, args, len(types))
    given = [convert(cx, arg, type) if type else number(truth(cx, arg)) for arg, type in zip(args, types, strict=True)]
    return number(*(cx.convert(x, I32) if x.type is BOOL else x for x in support.call(cx, meaning, given)))


def _each_component(cx: Context, name: str, args: list[Value], meaning: str) -> list[Expr]:
    support.expect(cx, name, args, 1)
    numeric_type(cx, args[0], f"'{name}'")
    return [support.call(cx, meaning, [number(x)])[0] for x in args[0].parts]


def _broadcast_first(cx: Context, name: str, args: list[Value]) -> Value:
    return number(*_each_component(cx, name, args, "subgroupBroadcastFirst"))


def _all_equal(cx: Context, name: str, args: list[Value]) -> Value:
    return number(cx.convert(all_of(cx, _each_component(cx, name, args, "subgroupAllEqual")), I32))


def _block(cx: Context, name: str, args: list[Value], *, action: str, kind: str, width: str) -> Value:
    """Intel's block reads and writes, in which each lane has every subgroup-size-th element."""
    if args and isinstance(args[0].type, Handle):
        raise unsupported(cx, "block reads and writes of images")
    support.expect(cx, name, args, 1 if action == "read" else 2)
    type = numeric(_BLOCK_SCALARS[kind], int(width or 1))
    start, size = support.target(cx, name, args[0], writes=action == "write").indexed_once(cx), type.scalar.size
    own = pointers.indexed(cx, start.address(), _LANE, size)
    rows = [
        values.stored(numeric(type.scalar), pointers.indexed(cx, own, _SIZE, size * row)) for row in range(type.count)
    ]
    if action == "read":
        return number(*(row.read(cx)[0] for row in rows))
    for row, part in zip(rows, convert(cx, args[1], type).parts, strict=True):
        values.store(cx, row, number(part))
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
    **dict.fromkeys(_BALLOTS, _ballot),
    "work_group_broadcast": _work_group_broadcast,
    "sub_group_non_uniform_broadcast": _shuffle,
    "sub_group_shuffle_up": partial(_shuffle, op=Op.SUB),
    "sub_group_shuffle_down": partial(_shuffle, op=Op.ADD),
    "sub_group_rotate": _rotate,
    "sub_group_clustered_rotate": _rotate,
    "intel_sub_group_shuffle_up": _intel_slide,
    "intel_sub_group_shuffle_down": _intel_slide,
    "sub_group_broadcast_first": _broadcast_first,
    "sub_group_non_uniform_all_equal": _all_equal,
}

PATTERNS: dict[str, Callable[..., Value]] = {
    "intel_sub_group_block_(?P<action>read|write)(?P<kind>_u[iscl])?(?P<width>2|4|8|16)?": _block,
}
