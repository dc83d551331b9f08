"""Atomic updates."""

from __future__ import annotations

from collections.abc import Sequence

from shdr.engines.numba.codegen import lane_loops
from shdr.engines.numba.codegen.arithmetic import float_extreme
from shdr.engines.numba.codegen.assembly import Assembly, Operand, integer
from shdr.engines.numba.codegen.registers import Held, Registers
from shdr.ir.ops import Op, Update
from shdr.ir.types import Scalar


def _updated(out: Assembly, update: Update, type: Scalar, old: Operand, value: Operand) -> Operand:
    if update is Update.EXCHANGE:
        return value
    if update not in (Update.MIN, Update.MAX):
        return out.binary("f" * type.is_float + update.name.lower(), old, value)
    if type.is_float:
        return float_extreme(out, Op[update.name], old, value)
    return out.call(old.type, f"llvm.{'s' if type.is_signed else 'u'}{update.name.lower()}.{{0}}", old, value)


def _swap_if_equal(out: Assembly, address: Operand, expected: Operand, new: Operand) -> tuple[Operand, Operand]:
    out.check(address, new.size)
    pair = out.get(f"{{{new.type}, i1}}", f"cmpxchg {address}, {expected}, {new} seq_cst seq_cst")
    return out.get(new.type, f"extractvalue {pair}, 0"), out.get("i1", f"extractvalue {pair}, 1")


def _locked_update(out: Assembly, update: Update, type: Scalar, address: Operand, values: list[Operand]) -> Operand:
    word, value = f"i{type.bits}", values[0]

    def bits(operand: Operand) -> Operand:
        return out.cast("bitcast", operand, word)

    if update is Update.COMPARE_EXCHANGE:
        return _swap_if_equal(out, address, bits(values[1]), bits(value))[0]
    if update is Update.EXCHANGE or (type.is_integer and update is not Update.LOAD):
        unsigned = "u" * (update in (Update.MIN, Update.MAX) and not type.is_signed)
        operation = "xchg" if update is Update.EXCHANGE else unsigned + update.name.lower()
        out.check(address, type.size)
        return out.get(word, f"atomicrmw {operation} {address}, {bits(value)} seq_cst")
    out.place(again := out.label())
    out.check(address, type.size)
    old = out.get(word, f"load atomic {word}, {address} seq_cst, align {type.size}")
    if update is not Update.LOAD:
        new = _updated(out, update, type, out.cast("bitcast", old, value.type), value)
        out.jump_if(out.binary("xor", _swap_if_equal(out, address, old, bits(new))[1], 1), again)
    return old


def _plain_update(out: Assembly, update: Update, type: Scalar, address: Operand, values: list[Operand]) -> Operand:
    old = out.load(values[0].type, address)
    if update is Update.COMPARE_EXCHANGE:
        found, expected = (out.cast("bitcast", operand, f"i{type.bits}") for operand in (old, values[1]))
        out.store(out.select(out.compare("icmp eq", found, expected), values[0], old), address)
    elif update is not Update.LOAD:
        out.store(_updated(out, update, type, old, values[0]), address)
    return old


def _update_one(
    r: Registers, mask: Held, base: Held, index: Held, values: Sequence[Held], scale: int, action: lane_loops.Action
) -> list[Held]:
    """For a gang of one lane."""
    out, type = r.out, values[0].type
    enabled, at, *scalars = [(r.lane(each, 0) if each.varies else each).scalar for each in (mask, index, *values)]
    old = out.variable(scalars[0].type)
    out.store(r.literal(type, 0).scalar, old)
    with out.when(enabled):
        found = action(out, out.offset(r.pointer(base), at, scale), scalars)
        assert found
        out.store(out.cast("bitcast", found, scalars[0].type), old)
    return [Held(type, (out.load(scalars[0].type, old),))]


def atomic(
    r: Registers,
    mask: Held,
    base: Held,
    index: Held,
    *values: Held,
    update: str,
    scale: int,
    locked: bool,
    returns: bool,
) -> list[Held]:
    type, perform = values[0].type, _locked_update if locked else _plain_update

    def action(out: Assembly, address: Operand, scalars: list[Operand]) -> Operand:
        return perform(out, Update[update], type, address, scalars)

    if r.width == 1:
        old = _update_one(r, mask, base, index, values, scale, action)
        return old if returns else []
    title = f"{'locked' if locked else 'plain'}.{update}"
    result = type if returns else None
    return lane_loops.run(r, title, r.ballot(mask), r.pointer(base), [index, *values], scale, type.size, action, result)


def fill(r: Registers, copy: Held, count: Held, value: Held) -> None:
    """Starts a thread's own copy of a buffer, in whole gangs' worth."""
    out = r.out
    rows = out.binary("udiv", out.binary("add", count.scalar, r.width - 1), r.width)
    with out.when(out.compare("icmp ne", rows, 0)), out.counting(integer(0, "i32"), rows) as row:
        r.write(value, out.offset(r.pointer(copy), row, r.width * value.type.size))


def merge_copy(
    r: Registers, copy: Held, count: Held, untouched: Held, buffer: Held, size: Held, *, update: str
) -> None:
    out, type = r.out, untouched.type
    whole = out.cast("inttoptr", buffer.scalar, "ptr").owning(size.scalar, "the count comes from the buffer's size")
    with out.when(out.compare("icmp ne", count.scalar, 0)), out.counting(integer(0, "i32"), count.scalar) as at:
        own, shared = (out.offset(start, at, type.size) for start in (r.pointer(copy), whole))
        value = out.load(untouched.scalar.type, own)
        with out.when(out.compare("icmp ne", value, untouched.scalar)):
            _locked_update(out, Update[update], type, shared, [value])
