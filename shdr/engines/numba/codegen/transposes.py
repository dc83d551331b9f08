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
