"""What the CPU cannot do in vectors is done lane by lane, in small functions that a module has once.

The caller stages the indices in row 0 and its values in the rows after it. Results come back in the last row.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

from shdr.engines.numba.codegen.assembly import Assembly, Operand, integer, llvm_type
from shdr.engines.numba.codegen.registers import STAGING_ROW, STAGING_ROWS, Held, Registers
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
