"""The machine operations on memory. The passes have already tested their bounds."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from shdr.engines.numba.codegen import arithmetic, lane_loops, transposes
from shdr.engines.numba.codegen.assembly import Assembly, Operand, integer, llvm_type, vector, vector_of
from shdr.engines.numba.codegen.registers import Held, Registers
from shdr.ir.types import I32, U32, UNSIGNED, Scalar

FARTHEST_PREFETCH = 1 << 17  # bytes


def load(r: Registers, address: Held, *, type: Scalar, count: int) -> list[Held]:
    out, pointer = r.out, r.pointer(address)
    return [Held(type, (out.load(llvm_type(type), out.offset(pointer, at, type.size)),)) for at in range(count)]


def store(r: Registers, address: Held, *values: Held) -> None:
    pointer = r.pointer(address)
    for at, value in enumerate(values):
        r.out.store(value.scalar, r.out.offset(pointer, at, value.type.size))


def _load_fours(out: Assembly, pointer: Operand, type: Scalar, count: int) -> Iterator[Operand]:
    """The loads are volatile to keep them as they are: LLVM would merge or reorder them, and run out of registers."""
    for first in range(0, count, 4):
        length = min(count - first, 4)
        row = out.load(vector_of(llvm_type(type), length), out.offset(pointer, first, type.size), volatile=True)
        yield out.shuffle(row, None, [*range(length), *[None] * (4 - length)])


def _transposes(r: Registers, type: Scalar, count: int) -> bool:
    """Whether a transpose beats LLVM's shuffles, which cross the halves of registers, or grow as count squared."""
    return type.size == 4 and (count > 4 or not r.target.avx512)


def load_runs(
    r: Registers, *addresses: Held, type: Scalar, count: int, places: Sequence[int], length: int
) -> list[Held]:
    out, size = r.out, r.width // len(addresses)

    def fours(lane: int) -> Iterator[Operand]:
        start = out.offset(r.pointer(addresses[lane // size]), places[lane], type.size)
        return _load_fours(out, start, type, min(count + -count % 4, length - places[lane]))

    if count > 2 and _transposes(r, type, count):
        return transposes.to_columns(r, type, count, fours)
    runs = [out.load(vector_of(llvm_type(type), length), r.pointer(address)) for address in addresses]

    def component(number: int) -> Held:
        wanted = [place + number for place in places]
        return r.joined(
            type, [out.shuffle(run, None, wanted[at * size : (at + 1) * size]) for at, run in enumerate(runs)]
        )

    return [component(number) for number in range(count)]


def _check_run(out: Assembly, pointer: Operand, enabled: Operand, type: Scalar) -> None:
    if out.asserts:
        pointer = out.offset(pointer, vector([integer(lane) for lane in range(enabled.lanes)]), type.size)
    out.check(pointer, type.size, enabled)


def store_runs(
    r: Registers, mask: Held, *args: Held, count: int, places: Sequence[int], length: int, own: bool
) -> None:
    """In the thread's `own` memory, what lies between the lanes may be read and written back."""
    out, addresses, values = r.out, args[:-count], args[-count:]
    size, type = r.width // len(addresses), values[0].type
    columns = [r.pieces(value, len(addresses)) for value in values]
    fours = transposes.to_fours(r, values) if count % 4 == 0 and _transposes(r, type, count) else None
    runs, owners = [], []
    for piece, address in enumerate(addresses):
        starts = enumerate(places[piece * size : (piece + 1) * size])
        source = {place + number: number * size + lane for lane, place in starts for number in range(count)}
        owners.append([source.get(at) for at in range(length)])
        if fours and None not in owners[-1]:
            lanes = sorted(range(piece * size, (piece + 1) * size), key=places.__getitem__)
            run = out.concatenate([transposes.four_of(r, fours, lane, n) for lane in lanes for n in range(count // 4)])
            run = out.shuffle(run, None, range(length))
        else:
            run = out.shuffle(out.concatenate([column[piece] for column in columns]), None, owners[-1])
        runs.append((run, r.pointer(address)))

    def whole() -> None:
        for run, pointer in runs:
            out.store(run, pointer)

    def masked() -> None:
        if not (own or r.target.avx512 or (r.target.avx2 and type.size >= 4)):
            lanes, index = r.ballot(mask), r.literal(I32, tuple(places))
            for piece, address in enumerate(addresses):
                bits = out.binary("and", lanes, ((1 << size) - 1) << piece * size)
                lane_loops.scatter(r, bits, r.pointer(address), index, values, type.size)
            return
        for (run, pointer), owner, part in zip(runs, owners, r.pieces(mask, len(addresses)), strict=True):
            off = Operand(part.type, "zeroinitializer")
            enabled = r.truth(out.shuffle(part, off, [size if source is None else source % size for source in owner]))
            if own:
                out.store(out.select(enabled, run, out.load(run.type, pointer)), pointer)
            else:
                _check_run(out, pointer, enabled, type)
                out.call("void", "llvm.masked.store.{0}.p0", run, pointer, integer(1, "i32"), enabled)

    is_dense = all(None not in owner for owner in owners)
    if is_dense and mask.constant:
        whole()
    elif is_dense and not own and (count > 1 or not r.target.avx512):  # the mask would cost more than this test
        after = out.label()
        with out.when(r.all(mask)):
            whole()
            out.jump(after)
        masked()
        out.place(after)
    else:
        masked()


def pick_words(r: Registers, low: Operand, high: Operand, numbers: Operand) -> Operand:
    """For each lane, the word of two registers that it names. Only for CPUs that permute."""
    out = r.out
    if r.target.avx512:
        return out.call(low.type, "llvm.x86.avx512.vpermi2var.d.512", low, numbers, high)
    from_low, from_high = (out.call(low.type, "llvm.x86.avx2.permd", words, numbers) for words in (low, high))
    return out.select(out.compare("icmp slt", out.binary("shl", numbers, 28), 0), from_high, from_low)


def load_windows(r: Registers, numbers: Held, *addresses: Held) -> Held:
    """Each register's lanes, or each half of them, have two windows."""
    out, parts = r.out, r.spread(numbers).parts
    windows = [out.load(vector_of("i32", r.lanes), r.pointer(address)) for address in addresses]
    sharing = len(windows) // 2 // r.count
    picked = [
        pick_words(r, windows[at], windows[at + 1], parts[at // 2 // sharing]) for at in range(0, len(windows), 2)
    ]
    if sharing == 2:
        halves = [lane + r.lanes * (2 * lane >= r.lanes) for lane in range(r.lanes)]
        picked = [out.shuffle(low, high, halves) for low, high in zip(picked[::2], picked[1::2], strict=True)]
    return Held(U32, tuple(picked))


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


def _prefetch(out: Assembly, pointer: Operand, write: bool = False) -> None:
    out.call("void", "llvm.prefetch.p0", pointer, *[integer(n, "i32") for n in (int(write), 3, 1)])


def _distance_to_next_gang(r: Registers, index: Held, scale: int) -> Operand:
    """In indices, if the lanes' rows lie close together; else 0. Read across, they defeat the CPU's own prefetching."""
    out, index = r.out, r.spread(index)
    span = out.binary("sub", r.lane(index, r.width - 1).scalar, r.lane(index, 0).scalar)
    distance = out.binary("add", span, out.binary("lshr", span, 3))
    return out.select(out.compare("icmp ult", span, FARTHEST_PREFETCH // scale), distance, integer(0, span.type))


def gather_rows(
    r: Registers, mask: Held, base: Held, index: Held, *, type: Scalar, count: int, scale: int
) -> list[Held]:
    """Loads each lane's scalars four at a time, and transposes. Index 0 must be in bounds.

    The indices go through memory, which costs less than extracting them.
    """
    out, pointer, staging = r.out, r.pointer(base), r.staging()
    r.write(arithmetic.select(r, mask, index, r.literal(index.type, 0)), staging)
    ahead = out.offset(pointer, _distance_to_next_gang(r, index, scale), scale) if count * type.size >= 32 else None

    def fours(lane: int) -> Iterator[Operand]:
        at = out.load(llvm_type(index.type), out.offset(staging, lane, index.type.size), volatile=True)
        if ahead:
            _prefetch(out, out.offset(ahead, at, scale))
        return _load_fours(out, out.offset(pointer, at, scale), type, count)

    columns = transposes.to_columns(r, type, count, fours)
    return [arithmetic.select(r, mask, column, r.literal(type, 0)) for column in columns]


def scatter(r: Registers, mask: Held, base: Held, index: Held, *values: Held, scale: int) -> None:
    out = r.out
    if not (r.target.avx512 and len(values) == 1 and values[0].type.size >= 4 and r.lanes >= 8):
        lane_loops.scatter(r, r.ballot(mask), r.pointer(base), index, values, scale)
        return
    if out.asserts:
        r.check_lanes(r.ballot(mask), r.pointer(base), index, scale, values[0].type.size)
    for enabled, indices, part in zip(*[r.spread(value).parts for value in (mask, index, *values)], strict=True):
        pointers = out.offset(r.pointer(base), indices, scale)
        out.call("void", "llvm.masked.scatter.{0}.{1}", part, pointers, integer(1, "i32"), enabled)


def _fill_with_zeros(out: Assembly, pointer: Operand, size: int) -> None:
    out.check(pointer, size)
    out.call("void", "llvm.memset.p0.i64", pointer, integer(0, "i8"), integer(size), Operand("i1", "false"))


def clear_shared(r: Registers, *, start: int, size: int) -> None:
    _fill_with_zeros(r.out, r.in_scratch(range(start, start + size), "the shared memories were allocated as one"), size)


def clear_lanes(r: Registers, mask: Held, address: Held, *, granule: int, rows: int) -> None:
    """Zeroes the active lanes' copies of a private memory."""
    out, pointer = r.out, r.pointer(address)
    if mask.constant:
        _fill_with_zeros(out, pointer, granule * rows * r.width)
    elif granule > 8:
        index = r.literal(I32, tuple(range(r.width)))

        def clear(out: Assembly, copy: Operand, _: list[Operand]) -> None:
            _fill_with_zeros(out, copy, granule)

        lane_loops.run(r, "clear", r.ballot(mask), pointer, [index], granule, granule, clear)
    else:
        type = UNSIGNED[8 * granule]
        with out.counting(integer(0), integer(rows)) as row:
            cells = out.offset(pointer, row, granule * r.width)
            r.write(arithmetic.select(r, mask, r.literal(type, 0), r.read(type, cells)), cells)


def prefetch(r: Registers, address: Held, *, write: bool) -> None:
    _prefetch(r.out, r.out.cast("inttoptr", address.scalar, "ptr"), write)  # a hint, which cannot fault


def fence(r: Registers) -> None:
    r.out.do("fence acq_rel")
