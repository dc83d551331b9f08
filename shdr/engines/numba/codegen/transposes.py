"""Between a row for each lane and a vector for each scalar: four by four, which needs only the cheapest shuffles."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence

from shdr.engines.numba.codegen.assembly import Assembly, Operand
from shdr.engines.numba.codegen.registers import Held, Registers
from shdr.ir.types import Scalar


def _transposed(out: Assembly, a: Operand, b: Operand, c: Operand, d: Operand) -> list[Operand]:
    """Transposes each four lanes of four vectors."""

    def mixed(low: Operand, high: Operand, picks: Sequence[int]) -> Operand:
        lanes = [start + pick % 4 + low.lanes * (pick // 4) for start in range(0, low.lanes, 4) for pick in picks]
        return out.shuffle(low, high, lanes)

    pairs = [(mixed(a, b, picks), mixed(c, d, picks)) for picks in ((0, 4, 1, 5), (2, 6, 3, 7))]
    return [mixed(low, high, picks) for low, high in pairs for picks in ((0, 1, 4, 5), (2, 3, 6, 7))]


def to_columns(r: Registers, type: Scalar, count: int, fours_of: Callable[[int], Iterable[Operand]]) -> list[Held]:
    """`fours_of` gives a lane's row, as vectors of four."""
    out = r.out

    def columns(lanes: range) -> list[Operand]:
        rows = [[list(fours_of(lane)) for lane in lanes[first::4]] for first in range(4)]
        registers = [[out.concatenate(four) for four in zip(*group, strict=True)] for group in rows]
        return [column for four in zip(*registers, strict=True) for column in _transposed(out, *four)][:count]

    parts = [columns(range(first, first + r.lanes)) for first in range(0, r.width, r.lanes)]
    return [Held(type, column) for column in zip(*parts, strict=True)]


def to_fours(r: Registers, values: Sequence[Held]) -> list[Held]:
    """For a multiple of four values. Result `4 * n + lane % 4` has the lane's nth four, from `lane - lane % 4` on."""
    fours = []
    for first in range(0, len(values), 4):
        parts = zip(*[r.spread(value).parts for value in values[first : first + 4]], strict=True)
        turned = [_transposed(r.out, *four) for four in parts]
        fours += [Held(values[0].type, row) for row in zip(*turned, strict=True)]
    return fours


def four_of(r: Registers, fours: Sequence[Held], lane: int, number: int) -> Operand:
    part, start = divmod(lane - lane % 4, r.lanes)
    return r.out.shuffle(fours[4 * number + lane % 4].parts[part], None, range(start, start + 4))


# In the interleaved form of four components, each register's lanes are dealt out in order to four quarters. A quarter
# holds the rows of its lanes one after another: for eight lanes, x0 y0 z0 w0 x1 y1 z1 w1 is the first.


def from_quarters(r: Registers, type: Scalar, quarter_of: Callable[[range], Operand]) -> list[Held]:
    """`quarter_of` gives the rows of some lanes as one register."""
    size = r.lanes // 4
    registers = [quarter_of(range(first, first + size)) for first in range(0, r.width, size)]
    return [Held(type, tuple(registers[number::4])) for number in range(4)]


def row_of(r: Registers, quarters: Sequence[Held], lane: int) -> Operand:
    part, within = divmod(lane, r.lanes)
    number, row = divmod(within, r.lanes // 4)
    return r.out.shuffle(r.spread(quarters[number]).parts[part], None, range(4 * row, 4 * row + 4))


def interleave(r: Registers, *components: Held, data: int) -> Held:
    """One quarter. LLVM finds the shuffles that it has in common with the others."""
    out, size, first = r.out, r.lanes // 4, components[0]
    if all(component == first for component in components):
        picks = [data * size + lane // 4 for lane in range(r.lanes)]
        return (
            r.each(first.type, lambda part: out.shuffle(part, None, picks), first) if first.varies else r.spread(first)
        )
    fours = to_fours(r, components)
    starts = range(data * size, r.width, r.lanes)
    parts = [out.concatenate([four_of(r, fours, start + row, 0) for row in range(size)]) for start in starts]
    return Held(first.type, tuple(parts))


def component(r: Registers, *quarters: Held, data: int) -> Held:
    return to_columns(r, quarters[0].type, 4, lambda lane: [row_of(r, quarters, lane)])[data]


def repeated(r: Registers, *scalars: Held) -> Held:
    four = r.out.assemble([scalar.scalar for scalar in scalars])
    return Held(scalars[0].type, (r.out.shuffle(four, None, [lane % 4 for lane in range(r.lanes)]),) * r.count)
