"""What the CPU cannot do in vectors is done lane by lane, in small functions that a module has once.

The caller stages the indices in row 0 and its values in the rows after it. Results come back in the last row.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

from shdr.engines.numba.codegen.arithmetic import float_extreme
from shdr.engines.numba.codegen.assembly import Assembly, Operand, integer, llvm_type
from shdr.engines.numba.codegen.registers import STAGING_ROW, STAGING_ROWS, Held, Registers
from shdr.ir.ops import Op, Update
from shdr.ir.types import Scalar

# Given the lane's address and values, gives its result, if any.
Action = Callable[[Assembly, Operand, list[Operand]], Operand | None]

_CONVENTION = "preserve_mostcc"
_STAGING, _BASE, _LANES = Operand("ptr", "%staging"), Operand("ptr", "%base"), Operand("i64", "%lanes")


def _loop(r: Registers, name: str, types: list[Scalar], result: Scalar | None, scale: int, action: Action) -> str:
    out = Assembly(r.out.module)

    def cell(row: int, type: Scalar, lane: Operand) -> Operand:
        return out.offset(out.offset(_STAGING, row * STAGING_ROW), lane, type.size)

    def visit(lane: Operand) -> None:
        index, *values = [out.load(llvm_type(type), cell(row, type, lane)) for row, type in enumerate(types)]
        outcome = action(out, out.offset(_BASE, index, scale), values)
        if result and outcome:
            out.store(outcome, cell(STAGING_ROWS - 1, result, lane))

    with out.when(out.compare("icmp eq", _LANES, (1 << r.width) - 1)):
        with out.counting(integer(0), integer(r.width // 4)) as quarter:
            for lane in range(4):
                visit(out.binary("add", out.binary("mul", quarter, 4), lane))
        out.end("ret void")
    pending, top = out.variable("i64"), out.label()
    out.store(_LANES, pending)
    out.place(top)
    lanes = out.load("i64", pending)
    with out.when(out.compare("icmp ne", lanes, 0)):
        visit(out.call("i64", "llvm.cttz.{0}", lanes, Operand("i1", "true")))
        out.store(out.binary("and", lanes, out.binary("sub", lanes, 1)), pending)
        out.jump(top)
    out.end("ret void")
    return out.definition(f"internal {_CONVENTION} void {name}(ptr noalias %staging, {_BASE}, {_LANES}) noinline")


def run(
    r: Registers,
    title: str,
    lanes: Operand,
    base: Held,
    staged: Sequence[Held],
    scale: int,
    action: Action,
    result: Scalar | None = None,
) -> list[Held]:
    """Does `action` in the lanes whose bits are set. `title` must tell it from every other action."""
    types = [value.type for value in staged]
    for row, value in enumerate(staged):
        r.write(value, r.staging(row))
    if result:
        r.write(r.literal(result, 0), r.staging(STAGING_ROWS - 1))
    name = "@" + ".".join([title, str(scale), *[type.name for type in [*types, result] if type]])
    r.out.module.add(name, lambda: _loop(r, name, types, result, scale, action))
    r.out.invoke("void", name, [r.staging(), r.out.pointer(base.scalar), lanes], _CONVENTION)
    return [r.read(result, r.staging(STAGING_ROWS - 1))] if result else []


def gather(r: Registers, mask: Held, base: Held, index: Held, type: Scalar, scale: int) -> Held:
    return run(
        r, "gather", r.ballot(mask), base, [index], scale, lambda out, at, _: out.load(llvm_type(type), at), type
    )[0]


def scatter(r: Registers, lanes: Operand, base: Held, index: Held, values: Sequence[Held], scale: int) -> None:
    def write(out: Assembly, address: Operand, scalars: list[Operand]) -> None:
        for position, scalar in enumerate(scalars):
            out.store(scalar, out.offset(address, position, values[0].type.size))

    run(r, "scatter", lanes, base, [index, *values], scale, write)


def _updated(out: Assembly, update: Update, type: Scalar, old: Operand, value: Operand) -> Operand:
    if update is Update.EXCHANGE:
        return value
    if update not in (Update.MIN, Update.MAX):
        return out.binary("f" * type.is_float + update.name.lower(), old, value)
    if type.is_float:
        return float_extreme(out, Op[update.name], old, value)
    return out.call(old.type, f"llvm.{'s' if type.is_signed else 'u'}{update.name.lower()}.{{0}}", old, value)


def _swap_if_equal(out: Assembly, address: Operand, expected: Operand, new: Operand) -> tuple[Operand, Operand]:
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
        return out.get(word, f"atomicrmw {operation} {address}, {bits(value)} seq_cst")
    out.place(again := out.label())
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

    title = f"{'locked' if locked else 'plain'}.{update}"
    return run(r, title, r.ballot(mask), base, [index, *values], scale, action, type if returns else None)
