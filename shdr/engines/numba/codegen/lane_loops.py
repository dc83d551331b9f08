"""What the CPU cannot do in vectors is done lane by lane, in small functions that a module has once.

The caller stages the indices in row 0 and its values in the rows after it, but for integer constants, which are
compiled in. Results come back in the row after those.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

from shdr.engines.numba.codegen import transposes
from shdr.engines.numba.codegen.assembly import Assembly, Extent, Operand, constant, integer, llvm_type, vector_of
from shdr.engines.numba.codegen.registers import Held, Registers
from shdr.ir.types import Scalar

# Given the lane's address and values, gives its result, if any.
Action = Callable[[Assembly, Operand, list[Operand]], Operand | None]

_UNROLLED = 16  # lanes
_BASE = Operand("ptr", "%base", Extent("the caller has checked each lane's address"))
_LANES = Operand("i64", "%lanes")


def _convention(r: Registers) -> str:
    """The caller keeps its registers, if it can: on AArch64, LLVM would probe a large frame with one of those."""
    return "preserve_mostcc" if r.out.module.triple.startswith("x86") else "fastcc"


def _is_compiled_in(value: Held) -> bool:
    return value.constant is not None and value.type.is_integer


class _Staged:
    """The staging memory, as the function sees it."""

    def __init__(self, out: Assembly, start: Operand, values: Sequence[Held], row_size: int) -> None:
        self.out, self.start, self.values, self.row_size = out, start, values, row_size

    def cell(self, row: Operand | int, type: Scalar, lane: Operand) -> Operand:
        return self.out.offset(self.out.offset(self.start, row, self.row_size), lane, type.size)

    def _scalar(self, row: int, lane: Operand) -> Operand:
        value = self.values[row]
        if _is_compiled_in(value):
            return constant(value.type, value.constant or 0)
        return self.out.load(llvm_type(value.type), self.cell(row, value.type, lane))

    def scalars(self, lane: Operand) -> list[Operand]:
        """The lane's index, and then its values."""
        return [self._scalar(row, lane) for row in range(len(self.values))]

    def fours(self, lane: Operand) -> list[Operand]:
        """The index, and then the lane's values from where `transposes.to_fours` put them."""
        out, type = self.out, self.values[1].type
        within, start = out.binary("and", lane, 3), out.binary("and", lane, -4)
        cells = [self.cell(out.binary("add", within, row), type, start) for row in range(1, len(self.values), 4)]
        return [self._scalar(0, lane), *[out.load(vector_of(llvm_type(type), 4), cell) for cell in cells]]


Fetch = Callable[[_Staged, Operand], list[Operand]]


def _rows(staged: Sequence[Held]) -> int:
    return len(staged) + 1


def _for_each_bit(out: Assembly, bits: Operand, visit: Callable[[Operand], None]) -> None:
    pending, top = out.variable("i64"), out.label()
    out.store(bits, pending)
    out.place(top)
    lanes = out.load("i64", pending)
    with out.when(out.compare("icmp ne", lanes, 0)):
        visit(out.call("i64", "llvm.cttz.{0}", lanes, Operand("i1", "true")))
        out.store(out.binary("and", lanes, out.binary("sub", lanes, 1)), pending)
        out.jump(top)


def _function(r: Registers, name: str, values: Sequence[Held], act: Callable[[_Staged, Operand, Operand], None]) -> str:
    out = Assembly(r.out.module)
    staging = Operand("ptr", "%staging").owning(_rows(values) * r.staging_row, "the caller has staged these rows")
    visit = partial(act, _Staged(out, staging, values, r.staging_row), _BASE)
    with out.when(out.compare("icmp eq", _LANES, (1 << r.width) - 1)):
        together = min(r.width, _UNROLLED)
        with out.counting(integer(0), integer(r.width // together)) as part:
            for lane in range(together):
                visit(out.binary("add", out.binary("mul", part, together), lane))
        out.end("ret void")
    _for_each_bit(out, _LANES, visit)
    out.end("ret void")
    return out.definition(f"internal {_convention(r)} void {name}(ptr noalias %staging, {_BASE}, {_LANES}) noinline")


def run(
    r: Registers,
    title: str,
    lanes: Operand,
    base: Operand,
    staged: Sequence[Held],
    scale: int,
    size: int,
    action: Action,
    result: Scalar | None = None,
    fetch: Fetch = _Staged.scalars,
    inline: bool = False,
) -> list[Held]:
    """Does `action`, which touches `size` bytes, in the lanes whose bits are set. `title` must tell it from others."""
    out, staging = r.out, r.staging(_rows(staged))
    r.check_lanes(lanes, base, staged[0], scale, size)
    for row, value in enumerate(staged):
        if not _is_compiled_in(value):
            r.write(value, out.offset(staging, row, r.staging_row))
    results = out.offset(staging, len(staged), r.staging_row) if result else staging
    if result:
        r.write(r.literal(result, 0), results)

    def act(rows: _Staged, start: Operand, lane: Operand) -> None:
        index, *scalars = fetch(rows, lane)
        outcome = action(rows.out, rows.out.offset(start, index, scale), scalars)
        if result and outcome:
            rows.out.store(outcome, rows.cell(len(staged), result, lane))

    if inline:
        _for_each_bit(out, lanes, partial(act, _Staged(out, staging, staged, r.staging_row), base))
    else:
        kinds = [f"{each.type.name}_{each.constant}" if _is_compiled_in(each) else each.type.name for each in staged]
        name = "@" + ".".join([title, str(scale), *kinds, result.name if result else "void"])
        out.module.add(name, lambda: _function(r, name, staged, act))
        out.invoke("void", name, [staging, base, lanes], _convention(r))
    return [r.read(result, results)] if result else []


def gather(r: Registers, mask: Held, base: Operand, index: Held, type: Scalar, scale: int) -> Held:
    def read(out: Assembly, address: Operand, _: list[Operand]) -> Operand:
        return out.load(llvm_type(type), address)

    return run(r, "gather", r.ballot(mask), base, [index], scale, type.size, read, type)[0]


def scatter(r: Registers, lanes: Operand, base: Operand, index: Held, values: Sequence[Held], scale: int) -> None:
    size = values[0].type.size * len(values)

    def write(out: Assembly, address: Operand, pieces: list[Operand]) -> None:
        for position, piece in enumerate(pieces):
            out.store(piece, out.offset(address, position, size // len(pieces)))

    if len(values) % 4 == 0 and values[0].type.size == 4:
        staged = [index, *transposes.to_fours(r, values)]
        run(r, "scatter.fours", lanes, base, staged, scale, size, write, fetch=_Staged.fours, inline=r.is_hot)
    else:
        run(
            r, "scatter", lanes, base, [index, *values], scale, size, write, inline=r.is_hot
        )  # a call spills all vectors
