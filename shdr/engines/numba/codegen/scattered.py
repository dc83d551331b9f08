"""Loads and stores for lanes that lie far apart. The passes have already tested their bounds.

The gather instructions of AMD's CPUs before Zen 5, and of Intel's that lack AVX-512, are slower than a scalar load for
each lane. But they are shorter, so they remain in code that seldom runs.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence

from shdr.engines.numba.codegen import arithmetic, lane_loops, transposes
from shdr.engines.numba.codegen.assembly import Assembly, Operand, integer, llvm_type, vector_of
from shdr.engines.numba.codegen.registers import Held, Registers
from shdr.ir.ops import Op
from shdr.ir.types import BOOL, I32, Scalar
from shdr.lanes import tuning

Row = tuple[Held, int]  # a lane's scalars start so many bytes after an address


def _load_fours(out: Assembly, pointer: Operand, type: Scalar, count: int) -> list[Operand]:
    """The loads are volatile to keep them as they are: LLVM would merge or reorder them, and run out of registers."""
    fours = []
    for first in range(0, count, 4):
        length = min(count - first, 4)
        row = out.load(vector_of(llvm_type(type), length), out.offset(pointer, first, type.size), volatile=True)
        fours.append(out.shuffle(row, None, [*range(length), *[None] * (4 - length)]))
    return fours


def _from_scalars(r: Registers, type: Scalar, scalar_of: Callable[[int], Operand]) -> Held:
    def part(first: int) -> Operand:
        scalars = [scalar_of(lane) for lane in range(first, first + r.lanes)]
        distinct = list(dict.fromkeys(scalars))
        if 2 * len(distinct) > r.lanes:
            return r.out.assemble(scalars)
        blended = r.out.splat(distinct[0], r.lanes)  # loads broadcast for nothing, and blends are the cheapest shuffles
        for scalar in distinct[1:]:
            picks = [lane + r.lanes if scalars[lane] == scalar else lane for lane in range(r.lanes)]
            blended = r.out.shuffle(blended, r.out.splat(scalar, r.lanes), picks)
        return blended

    return Held(type, tuple(map(part, range(0, r.width, r.lanes))))


def load_fixed_rows(
    r: Registers, rows: Sequence[Row], type: Scalar, count: int, interleaved: bool, ahead: int = 0
) -> list[Held]:
    """Lanes that have the same row share its loads. Each row is prefetched `ahead` bytes on, if that is not zero."""
    out = r.out

    def pointer(row: Row) -> Operand:
        start = out.offset(r.pointer(row[0]), row[1])
        if ahead:
            out.prefetch(out.offset(start, ahead))
        return start

    if count == 1:
        scalar = functools.cache(lambda row: out.load(llvm_type(type), pointer(row)))
        return [_from_scalars(r, type, lambda lane: scalar(rows[lane]))]
    fours = functools.cache(lambda row: _load_fours(out, pointer(row), type, count))
    if not interleaved:
        return transposes.to_columns(r, type, count, lambda lane: fours(rows[lane]))

    def quarter(lanes: range) -> Operand:
        address, start = rows[lanes[0]]
        if all(rows[lane] == (address, start + 16 * at) for at, lane in enumerate(lanes)):
            return out.load(r.part_type(type), pointer((address, start)))
        return out.concatenate([fours(rows[lane])[0] for lane in lanes])

    return transposes.from_quarters(r, type, quarter)


def _rows(r: Registers, addresses: Sequence[Held], offsets: Sequence[int]) -> list[Row]:
    return [(addresses[lane * len(addresses) // r.width], offset) for lane, offset in enumerate(offsets)]


def load_lanes(
    r: Registers,
    mask: Held,
    *addresses: Held,
    type: Scalar,
    count: int,
    offsets: Sequence[int],
    length: int,
    ahead: int,
    interleaved: bool = False,
) -> list[Held]:
    """Each lane may read `length` scalars, active or not. One that is known to be off repeats a neighbour's."""
    rows = _rows(r, addresses, offsets)
    if active := [lane for lane, is_on in enumerate(mask.pattern or ()) if is_on]:
        rows = [rows[min(active, key=lambda other: abs(other - lane))] for lane in range(r.width)]
    return load_fixed_rows(r, rows, type, length, interleaved, ahead)[:count]


def _store_rows(r: Registers, values: Sequence[Held], lanes: Sequence[int], pointer: Callable[[int], Operand]) -> None:
    """In order, so that the last lane wins."""
    out, size = r.out, values[0].type.size
    fours = transposes.to_fours(r, values) if size == 4 and len(values) % 4 == 0 else None
    for lane in lanes:
        start = pointer(lane)
        if fours:
            for number in range(len(values) // 4):
                out.store(transposes.four_of(r, fours, lane, number), out.offset(start, number, 4 * size))
        else:
            for number, value in enumerate(values):
                out.store((r.lane(value, lane) if value.varies else value).scalar, out.offset(start, number, size))


def store_lanes(r: Registers, mask: Held, *args: Held, count: int, offsets: Sequence[int]) -> None:
    out, addresses, values = r.out, args[:-count], args[-count:]
    rows, size = _rows(r, addresses, offsets), r.width // len(addresses)

    def store(lanes: Sequence[int]) -> None:
        _store_rows(r, values, lanes, lambda lane: out.offset(r.pointer(rows[lane][0]), rows[lane][1]))

    def masked() -> None:
        lanes, index = r.ballot(mask), r.literal(I32, tuple(offsets))
        for piece, address in enumerate(addresses):
            bits = out.binary("and", lanes, ((1 << size) - 1) << piece * size)
            lane_loops.scatter(r, bits, r.pointer(address), index, values, 1)

    if mask.pattern:
        store([lane for lane, is_on in enumerate(mask.pattern) if is_on])
    else:
        r.branch_on_all(mask, lambda: store(range(r.width)), masked)


def _staged_indices(r: Registers, index: Held) -> Callable[[int], Operand]:
    """Each lane's index, by way of memory, which costs less than extracting them."""
    out, staging = r.out, r.staging()
    r.write(index, staging)
    return lambda lane: out.load(llvm_type(index.type), out.offset(staging, lane, index.type.size), volatile=True)


def _distance_to_next_gang(r: Registers, index: Held, scale: int) -> Operand:
    """In indices, if the lanes' rows lie close together; else 0. Read across, they defeat the CPU's own prefetching."""
    out, index = r.out, r.spread(index)
    span = out.binary("sub", r.lane(index, r.width - 1).scalar, r.lane(index, 0).scalar)
    distance = out.binary("add", span, out.binary("lshr", span, 3))
    return out.select(out.compare("icmp ult", span, tuning.FARTHEST_PREFETCH // scale), distance, integer(0, span.type))


def gather_rows(
    r: Registers,
    mask: Held,
    base: Held,
    index: Held,
    *,
    type: Scalar,
    count: int,
    scale: int,
    interleaved: bool = False,
) -> list[Held]:
    """Loads each lane's scalars by themselves. The lanes that are off read index 0, which must be in bounds."""
    out, pointer = r.out, r.pointer(base)
    index_of = _staged_indices(r, arithmetic.select(r, mask, index, r.literal(index.type, 0)))
    is_long = count * type.size >= tuning.WIDEST_MERGE
    ahead = out.offset(pointer, _distance_to_next_gang(r, index, scale), scale) if is_long else None

    def row(lane: int) -> Operand:
        at = index_of(lane)
        if ahead:
            out.prefetch(out.offset(ahead, at, scale))
        return out.offset(pointer, at, scale)

    def quarter(lanes: range) -> Operand:
        return out.concatenate([_load_fours(out, row(lane), type, count)[0] for lane in lanes])

    masks = (
        [transposes.interleave(r, *[mask] * 4, data=number) for number in range(4)] if interleaved else [mask] * count
    )
    if count == 1:
        values = [_from_scalars(r, type, lambda lane: out.load(llvm_type(type), row(lane)))]
    elif interleaved:
        values = transposes.from_quarters(r, type, quarter)
    else:
        values = transposes.to_columns(r, type, count, lambda lane: _load_fours(out, row(lane), type, count))
    return [arithmetic.select(r, each, value, r.literal(type, 0)) for each, value in zip(masks, values, strict=True)]


def lookup(r: Registers, address: Held, index: Held, *, type: Scalar, data: int) -> Held:
    """`data` is the table's length, a power of two."""
    table = r.out.cast("inttoptr", address.scalar, "ptr").owning(data * type.size, "the index is masked")
    index = arithmetic.apply(r, Op.AND, index, r.literal(index.type, data - 1))
    if not r.prefers_scalar_loads:
        return gather_at(r, r.literal(BOOL, True), table, index._replace(type=I32), type, type.size)
    index_of = _staged_indices(r, index)
    return _from_scalars(
        r, type, lambda lane: r.out.load(llvm_type(type), r.out.offset(table, index_of(lane), type.size))
    )


def gather(r: Registers, mask: Held, base: Held, index: Held, *, type: Scalar, scale: int) -> Held:
    return gather_at(r, mask, r.pointer(base), index, type, scale)


def gather_at(r: Registers, mask: Held, pointer: Operand, index: Held, type: Scalar, scale: int) -> Held:
    out, mask, index = r.out, r.spread(mask), r.spread(index)
    part = vector_of(llvm_type(type), r.lanes)

    def with_avx512(enabled: Operand, indices: Operand) -> Operand:
        args = out.offset(pointer, indices, scale), integer(1, "i32"), enabled, Operand(part, "zeroinitializer")
        return out.call(part, "llvm.masked.gather.{result}.{0}", *args)

    def with_avx2(enabled: Operand, indices: Operand) -> Operand:
        args = Operand(indices.type, "zeroinitializer"), pointer, indices, enabled, integer(scale, "i8")
        return out.cast("bitcast", out.call(indices.type, "llvm.x86.avx2.gather.d.d.256", *args), part)

    has_avx512 = r.target.avx512 and type.size >= 4 and r.lanes >= 8
    if not (has_avx512 or (r.target.avx2 and type.size == 4 and index.type is I32 and r.lanes == 8)):
        return lane_loops.gather(r, mask, pointer, index, type, scale)
    if out.asserts:
        r.check_lanes(r.ballot(mask), pointer, index, scale, type.size)
    return r.each(type, with_avx512 if has_avx512 else with_avx2, mask, index)


def scatter(r: Registers, mask: Held, base: Held, index: Held, *values: Held, scale: int) -> None:
    out, pointer = r.out, r.pointer(base)

    def whole() -> None:
        index_of = _staged_indices(r, index)
        _store_rows(r, values, range(r.width), lambda lane: out.offset(pointer, index_of(lane), scale))

    has_instruction = r.target.avx512 and len(values) == 1 and values[0].type.size >= 4 and r.lanes >= 8

    def masked() -> None:
        if not has_instruction:
            lane_loops.scatter(r, r.ballot(mask), pointer, index, values, scale)
            return
        if out.asserts:
            r.check_lanes(r.ballot(mask), pointer, index, scale, values[0].type.size)
        for enabled, indices, part in zip(*[r.spread(value).parts for value in (mask, index, *values)], strict=True):
            pointers = out.offset(pointer, indices, scale)
            out.call("void", "llvm.masked.scatter.{0}.{1}", part, pointers, integer(1, "i32"), enabled)

    prefers_scalar_stores = r.prefers_scalar_loads if has_instruction else r.is_hot
    if prefers_scalar_stores and r.width * len(values) <= tuning.MOST_INLINED_STORES:
        r.branch_on_all(mask, whole, masked)
    else:
        masked()
