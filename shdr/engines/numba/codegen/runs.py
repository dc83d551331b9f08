"""Loads and stores of whole vectors, for lanes that lie close together. The passes have already tested their bounds."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence

from shdr.engines.numba.codegen import lane_loops, scattered, transposes
from shdr.engines.numba.codegen.assembly import Assembly, Operand, integer, llvm_type, vector, vector_of
from shdr.engines.numba.codegen.registers import Held, Registers
from shdr.ir.types import I32, U32, Scalar


def _transposes(r: Registers, type: Scalar, count: int) -> bool:
    """Whether a transpose beats LLVM's shuffles, which cross the halves of registers, or grow as count squared."""
    return type.size == 4 and (count > 4 or not r.target.avx512)


def load_runs(
    r: Registers,
    *addresses: Held,
    type: Scalar,
    count: int,
    places: Sequence[int],
    length: int,
    interleaved: bool = False,
) -> list[Held]:
    out, size = r.out, r.width // len(addresses)
    if interleaved or (count > 2 and _transposes(r, type, count)):
        rows = [(addresses[lane // size], place * type.size) for lane, place in enumerate(places)]
        padded = min(count + -count % 4, length - max(places))
        return scattered.load_fixed_rows(r, rows, type, padded, interleaved)[:count]
    load = functools.cache(lambda address: out.load(vector_of(llvm_type(type), length), r.pointer(address)))
    runs = [load(address) for address in addresses]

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


def _stream_if_aligned(out: Assembly, runs: Sequence[tuple[Operand, Operand]], alignment: int, after: str) -> None:
    """Runs that are shorter than the alignment must follow one another in a line."""
    size = runs[0][0].size
    starts = [out.cast("ptrtoint", out.offset(pointer, -at * size), "i64") for at, (_, pointer) in enumerate(runs)]
    low_bits = out.binary("and", functools.reduce(functools.partial(out.binary, "or"), starts), alignment - 1)
    with out.when(out.compare("icmp eq", low_bits, 0)):
        for run, pointer in runs:
            out.stream(run, pointer, math.gcd(size, alignment))
        out.jump(after)


def store_runs(
    r: Registers,
    mask: Held,
    *args: Held,
    count: int,
    places: Sequence[int],
    length: int,
    own: bool,
    interleaved: bool = False,
    streaming: int = 0,
) -> None:
    """In the thread's `own` memory, what lies between the lanes may be read and written back.

    `streaming` is the alignment at which whole runs bypass the cache.
    """
    out, addresses, values = r.out, args[:-count], args[-count:]
    size, type = r.width // len(addresses), values[0].type
    if interleaved:
        quarters, values = values, tuple(transposes.component(r, *values, data=number) for number in range(4))
    columns = [r.pieces(value, len(addresses)) for value in values]
    fours = transposes.to_fours(r, values) if count % 4 == 0 and _transposes(r, type, count) else None
    runs, owners = [], []
    for piece, address in enumerate(addresses):
        starts = enumerate(places[piece * size : (piece + 1) * size])
        source = {place + number: number * size + lane for lane, place in starts for number in range(count)}
        owners.append([source.get(at) for at in range(length)])
        lanes = sorted(range(piece * size, (piece + 1) * size), key=places.__getitem__)
        if interleaved and None not in owners[-1]:
            run = out.concatenate([transposes.row_of(r, quarters, lane) for lane in lanes])
        elif fours and None not in owners[-1]:
            run = out.concatenate([transposes.four_of(r, fours, lane, n) for lane in lanes for n in range(count // 4)])
            run = out.shuffle(run, None, range(length))
        else:
            run = out.shuffle(out.concatenate([column[piece] for column in columns]), None, owners[-1])
        runs.append((run, r.pointer(address)))

    streams = streaming > 0 and length * type.size % 16 == 0 and len(runs) * length * type.size % streaming == 0

    def whole() -> None:
        after = out.label()
        if streams:
            _stream_if_aligned(out, runs, streaming, after)
        for run, pointer in runs:
            out.store(run, pointer)
        if streams:
            out.place(after)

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
            if own:  # unless the load is volatile, LLVM makes AVX2's masked store of this, which is far slower
                out.store(out.select(enabled, run, out.load(run.type, pointer, volatile=not r.target.avx512)), pointer)
            else:
                _check_run(out, pointer, enabled, type)
                out.call("void", "llvm.masked.store.{0}.p0", run, pointer, integer(1, "i32"), enabled)

    is_dense = all(None not in owner for owner in owners)
    if is_dense and (mask.constant or streams or (not own and (count > 1 or not r.target.avx512))):
        r.branch_on_all(mask, whole, masked)  # the mask would cost more than this test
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
