"""Operations that move values between lanes, and those that read the launch's own addresses."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from shdr.engines.numba.codegen import arithmetic, conversions, runs, scattered
from shdr.engines.numba.codegen.assembly import Operand, llvm_type
from shdr.engines.numba.codegen.registers import FRAME, SCRATCH, Held, Registers
from shdr.ir.ops import Op
from shdr.ir.types import BOOL, I32, U32, U64, Scalar


def _address(r: Registers, pointer: Operand) -> Held:
    return Held(U64, (r.out.cast("ptrtoint", pointer, "i64"),), base=(pointer, 0))


def frame_start(r: Registers) -> Held:
    return _address(r, FRAME)


def scratch(r: Registers) -> Held:
    return _address(r, SCRATCH)


def table(r: Registers, *, data: bytes) -> Held:
    return _address(r, r.out.module.table(data))


def recall(r: Registers, address: Held, *, type: Scalar) -> Held:
    pointer = r.out.cast("inttoptr", address.scalar, "ptr")
    return r.read(type, pointer.owning(r.width * type.size, "the table has a row for each gang"))


def frame(r: Registers, start: Operand, offset: Held, type: Scalar) -> Held:
    if offset.varies:
        return scattered.gather_at(r, r.literal(BOOL, True), start, offset._replace(type=I32), type, 1)
    return Held(type, (r.out.load(llvm_type(type), r.out.offset(start, offset.scalar), invariant=True),))


def ballot(r: Registers, mask: Held) -> Held:
    return Held(U64, (r.ballot(mask),))


def every(r: Registers, mask: Held) -> Held:
    return Held(BOOL, (r.all(mask),)) if mask.varies else mask


def none(r: Registers, mask: Held) -> Held:
    return Held(BOOL, (r.none(mask),))


def pieces(r: Registers, *scalars: Held) -> Held:
    return r.joined(scalars[0].type, [r.out.splat(scalar.scalar, r.width // len(scalars)) for scalar in scalars])


def permute(r: Registers, value: Held, *, data: Sequence[int]) -> Held:
    if not value.varies:
        return value
    whole = r.out.concatenate(value.parts)
    return Held(
        value.type, tuple(r.out.shuffle(whole, None, data[at : at + r.lanes]) for at in range(0, r.width, r.lanes))
    )


def shuffle(r: Registers, value: Held, lane: Held) -> Held:
    out, type = r.out, value.type
    if not value.varies:
        return value
    if type is BOOL:
        return conversions.convert(r, shuffle(r, conversions.convert(r, value, U32), lane), BOOL)
    if lane.constant is not None:
        return r.lane(value, int(lane.constant) % r.width)
    lane = arithmetic.apply(r, Op.AND, lane, r.literal(U32, r.width - 1))._replace(type=I32)
    if lane.varies and type.size == 4 and r.target.avx2 and r.lanes == r.target.lanes and r.count <= 4:
        words = conversions.bitcast(r, value, U32).parts
        pairs = [(words[at], words[(at + 1) % r.count]) for at in range(0, r.count, 2)]
        picked = [r.each(U32, partial(runs.pick_words, r, *pair), lane) for pair in pairs]
        if len(picked) == 2:
            picked = [arithmetic.select(r, arithmetic.apply(r, Op.LT, lane, r.literal(I32, 2 * r.lanes)), *picked)]
        return conversions.bitcast(r, picked[0], type)
    source = r.shuffled()
    r.write(value, source)
    if lane.varies:
        return scattered.gather_at(r, r.literal(BOOL, True), source, lane, type, type.size)
    return Held(type, (out.load(llvm_type(type), out.offset(source, lane.scalar, type.size)),))
