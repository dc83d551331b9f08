"""What the CPU cannot do in vectors is done lane by lane, in small functions that a module has once.

The caller stages the indices in row 0 and its values in the rows after it, but for integer constants, which are
compiled in. Results come back in the last row.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

from shdr.engines.numba.codegen import transposes
from shdr.engines.numba.codegen.assembly import Assembly, Operand, constant, integer, llvm_type, vector_of
from shdr.engines.numba.codegen.registers import STAGING_ROW, STAGING_ROWS, Held, Registers
from shdr.ir.types import Scalar

# Given the lane's address and values, gives its result, if any.
Action = Callable[[Assembly, Operand, list[Operand]], Operand | None]
# Gives the lane's index and values, from what was staged.
Fetch = Callable[[Assembly, Sequence[Held], Operand], list[Operand]]

_UNROLLED = 16  # lanes
_CONVENTION = "preserve_mostcc"
_STAGING, _BASE, _LANES = Operand("ptr", "%staging"), Operand("ptr", "%base"), Operand("i64", "%lanes")


def _is_compiled_in(value: Held) -> bool:
    return value.constant is not None and value.type.is_integer


def _cell(out: Assembly, row: Operand | int, type: Scalar, lane: Operand) -> Operand:
    return out.offset(out.offset(_STAGING, row, STAGING_ROW), lane, type.size)


def _scalars(out: Assembly, staged: Sequence[Held], lane: Operand) -> list[Operand]:
    return [
        constant(value.type, value.constant or 0)
        if _is_compiled_in(value)
        else out.load(llvm_type(value.type), _cell(out, row, value.type, lane))
        for row, value in enumerate(staged)
    ]


def _fours(out: Assembly, staged: Sequence[Held], lane: Operand) -> list[Operand]:
    """The index, and then the lane's values from where `transposes.to_fours` put them."""
    type, within, start = staged[1].type, out.binary("and", lane, 3), out.binary("and", lane, -4)
    cells = [_cell(out, out.binary("add", within, row), type, start) for row in range(1, len(staged), 4)]
    return [*_scalars(out, staged[:1], lane), *[out.load(vector_of(llvm_type(type), 4), cell) for cell in cells]]


def _loop(
    r: Registers, name: str, staged: Sequence[Held], result: Scalar | None, scale: int, action: Action, fetch: Fetch
) -> str:
    out = Assembly(r.out.module)

    def visit(lane: Operand) -> None:
        index, *values = fetch(out, staged, lane)
        outcome = action(out, out.offset(_BASE, index, scale), values)
        if result and outcome:
            out.store(outcome, _cell(out, STAGING_ROWS - 1, result, lane))

    with out.when(out.compare("icmp eq", _LANES, (1 << r.width) - 1)):
        together = min(r.width, _UNROLLED)
        with out.counting(integer(0), integer(r.width // together)) as part:
            for lane in range(together):
                visit(out.binary("add", out.binary("mul", part, together), lane))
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
    fetch: Fetch = _scalars,
) -> list[Held]:
    """Does `action` in the lanes whose bits are set. `title` must tell it from every other action."""
    for row, value in enumerate(staged):
        if not _is_compiled_in(value):
            r.write(value, r.staging(row))
    if result:
        r.write(r.literal(result, 0), r.staging(STAGING_ROWS - 1))
    kinds = [value.type.name + f"_{value.constant}" * _is_compiled_in(value) for value in staged]
    name = "@" + ".".join([title, str(scale), *kinds, result.name if result else "void"])
    r.out.module.add(name, lambda: _loop(r, name, staged, result, scale, action, fetch))
    r.out.invoke("void", name, [r.staging(), r.out.pointer(base.scalar), lanes], _CONVENTION)
    return [r.read(result, r.staging(STAGING_ROWS - 1))] if result else []


def gather(r: Registers, mask: Held, base: Held, index: Held, type: Scalar, scale: int) -> Held:
    return run(
        r, "gather", r.ballot(mask), base, [index], scale, lambda out, at, _: out.load(llvm_type(type), at), type
    )[0]


def scatter(r: Registers, lanes: Operand, base: Held, index: Held, values: Sequence[Held], scale: int) -> None:
    def write(out: Assembly, address: Operand, pieces: list[Operand]) -> None:
        for position, piece in enumerate(pieces):
            out.store(piece, out.offset(address, position, values[0].type.size * len(values) // len(pieces)))

    if len(values) % 4 == 0 and values[0].type.size == 4:
        run(r, "scatter.fours", lanes, base, [index, *transposes.to_fours(r, values)], scale, write, fetch=_fours)
    else:
        run(r, "scatter", lanes, base, [index, *values], scale, write)
