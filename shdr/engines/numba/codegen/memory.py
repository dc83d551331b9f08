"""Scalar loads and stores, clears and hints. The passes have already tested their bounds."""

from __future__ import annotations

from shdr.engines.numba.codegen import lane_loops
from shdr.engines.numba.codegen.assembly import Assembly, Operand, integer, llvm_type, vector_of
from shdr.engines.numba.codegen.registers import Held, Registers
from shdr.ir.types import I32, Scalar


def load(r: Registers, address: Held, *, type: Scalar, count: int) -> list[Held]:
    out, pointer = r.out, r.pointer(address)
    return [Held(type, (out.load(llvm_type(type), out.offset(pointer, at, type.size)),)) for at in range(count)]


def store(r: Registers, address: Held, *values: Held) -> None:
    pointer = r.pointer(address)
    for at, value in enumerate(values):
        r.out.store(value.scalar, r.out.offset(pointer, at, value.type.size))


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
    elif granule > 8 and rows == 1:
        index = r.literal(I32, tuple(range(r.width)))

        def clear(out: Assembly, copy: Operand, _: list[Operand]) -> None:
            _fill_with_zeros(out, copy, granule)

        lane_loops.run(r, "clear", r.ballot(mask), pointer, [index], granule, granule, clear)
    else:
        unit = min(granule, 4)
        lanes = [lane for lane in range(r.lanes) for _ in range(granule // unit)]
        masks = [r.truth(out.shuffle(part, None, lanes)) for part in r.spread(mask).parts]
        zeros = Operand(vector_of(f"i{8 * unit}", len(lanes)), "zeroinitializer")
        with out.counting(integer(0), integer(rows)) as row:
            for at, part in enumerate(masks):
                cells = out.offset(out.offset(pointer, row, granule * r.width), at, granule * r.lanes)
                old = out.load(zeros.type, cells, volatile=not r.target.avx512)  # see `store_runs`
                out.store(out.select(part, zeros, old), cells)


def prefetch(r: Registers, address: Held, *, write: bool) -> None:
    r.out.prefetch(r.out.cast("inttoptr", address.scalar, "ptr"), write=write)


def separate(r: Registers) -> None:
    r.out.do('fence syncscope("singlethread") acq_rel')


def fence(r: Registers, *, is_sequential: bool = False) -> None:
    """Only a sequential one keeps a later load from passing an earlier store."""
    r.out.do("fence seq_cst" if is_sequential else "fence acq_rel")
