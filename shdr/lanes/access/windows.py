"""Reads two registers' worth of memory, and has each lane pick its scalar from them.

One window starts at a register's first lane and the other ends at its last. That covers broadcasts, small strides,
repeats, clamped borders and the jump from one row to the next, all without a branch between them. Reads that differ
only by a constant share their windows' placing and their bounds test. Where only the uniform part of the index moves
in a loop, all but one comparison is done outside it.
"""

from __future__ import annotations

from dataclasses import dataclass

from shdr.ir.ops import Op
from shdr.ir.types import SIGNED, U32, Scalar
from shdr.lanes.access.site import Site, Strategy
from shdr.lanes.access.words import from_word
from shdr.lanes.ir.flow import MachineOp
from shdr.lanes.ir.values import Node, Value


@dataclass(frozen=True, slots=True)
class _Placing:
    """For each piece of the gang, two windows; and for each lane, its distance in indices from each one's start."""

    condition: Value
    addresses: list[Value]
    near: Value
    far: Value


def _distances(site: Site, lanes: Value, starts: list[Value]) -> Value:
    g = site.g
    return g.apply(
        Op.SUB, lanes, starts[0] if len(set(starts)) == 1 else g.node(Node.PIECES, lanes.type, tuple(starts))
    )


def _placed(site: Site, type: Scalar, window: int, reach: int, piece: int) -> _Placing:
    """`reach` is the farthest index that a window serves, and `piece` the lanes that share two."""
    g, position = site.g, site.position
    before, after = site.neighbours
    uniform, lanes = g.apply(Op.SUB, site.form.uniform, before), site.context.splitter.varying(site.form)
    count = position.count(g, window + (before + after) * position.stride)
    moves = uniform.born > lanes.born or site.has_relatives
    if not moves:
        uniform, lanes = g.const(uniform.type, 0), g.apply(Op.ADD, lanes, uniform)
    nears = [g.pick(lanes, start) for start in range(0, g.width, piece)]
    fars = [g.apply(Op.SUB, g.pick(lanes, start + piece - 1), reach) for start in range(0, g.width, piece)]
    if moves:
        signed = SIGNED[lanes.type.bits]
        gaps = [g.apply(Op.MAX, g.convert(g.apply(Op.SUB, b, a), signed), 0) for a, b in zip(nears, fars, strict=True)]
        fars = [g.apply(Op.ADD, first, g.convert(gap, lanes.type)) for first, gap in zip(nears, gaps, strict=True)]
    else:  # a window that would pass an end may as well stand at the last place
        last = g.apply(Op.SUB, count, 1)
        nears, fars = ([g.apply(Op.MIN, start, last) for start in starts] for starts in (nears, fars))

    near, far = _distances(site, lanes, nears), _distances(site, lanes, fars)
    covered = g.apply(Op.LE, g.apply(Op.MIN, near, far), reach)
    if position.stride % type.size:
        misaligned = g.apply(Op.MUL, g.apply(Op.SELECT, g.apply(Op.LE, near, reach), near, far), position.stride)
        covered = g.apply(Op.AND, covered, g.apply(Op.EQ, g.apply(Op.AND, misaligned, type.size - 1), 0))
    if moves:
        gaps = [g.apply(Op.SUB, second, first) for first, second in zip(nears, fars, strict=True)]
        count = g.apply(Op.SELECT, g.in_all_lanes(covered), count, 0)
        limits = [g.apply(Op.SUB, g.apply(Op.MAX, count, gap), gap) for gap in gaps]
        tests = [
            g.apply(Op.LT, g.apply(Op.ADD, uniform, first), limit) for first, limit in zip(nears, limits, strict=True)
        ]
    else:
        tests = [g.apply(Op.NE, count, 0), g.in_all_lanes(covered)]
    starts = [g.apply(Op.ADD, uniform, start) for pair in zip(nears, fars, strict=True) for start in pair]
    addresses = [g.apply(Op.ADD, site.address(start), before * position.stride) for start in starts]
    return _Placing(g.all_of([*site.form.conditions, *tests]), addresses, near, far)


def _picked(site: Site, type: Scalar, placing: _Placing, window: int, reach: int) -> Strategy:
    g, stride = site.g, site.position.stride
    unit = 4 if stride % 4 == 0 and type.size == 4 else 1  # what `place` counts
    near, far = (g.apply(Op.MUL, g.convert(value, U32), stride // unit) for value in (placing.near, placing.far))
    place = g.apply(Op.SELECT, g.apply(Op.LE, placing.near, reach), near, g.apply(Op.ADD, far, window // unit))
    strategy, results = Strategy(placing.condition), []
    for offset in range(0, site.size, type.size):
        at = g.apply(Op.ADD, place, offset // unit)
        number, byte = (at, g.const(U32, 0)) if unit == 4 else (g.apply(Op.SHR, at, 2), g.apply(Op.AND, at, 3))
        (word,) = site.machine(strategy.steps, MachineOp.LOAD_WINDOWS, [number, *placing.addresses], [U32])
        results.append(from_word(site, word, byte, type))
    strategy.results = results
    return strategy


def _window(site: Site, type: Scalar) -> tuple[int, int] | None:
    """A window's bytes and reach, if the CPU can pick from one."""
    vectors = site.context.vectors
    window = 4 * vectors.lanes
    if not vectors.permutes or site.lanes < vectors.lanes or type.size > 4 or site.size > window:
        return None
    return window, (window - site.size) // site.position.stride


def read(site: Site, type: Scalar) -> Strategy | None:
    if not (sizes := _window(site, type)):
        return None
    window, reach = sizes
    step = site.context.splitter.usual_step(site.form)
    if step is None:  # with no pattern to go by, expect neighbours, or else repeats
        return _picked(site, type, _placed(site, type, window, reach, site.lanes), *sizes) if reach > 1 else None
    # The index may jump to another row at any lane, so either window must be able to reach all the lanes that share it.
    piece = site.lanes if step * (site.lanes - 1) <= reach else site.lanes // 2
    if step * (piece - 1) > 2 * reach + 1:
        return None
    return _picked(site, type, _placed(site, type, window, reach, piece), *sizes)


def read_small(site: Site, type: Scalar) -> Strategy | None:
    """Reads from a table that two windows hold whole, in any order."""
    g, position, sizes = site.g, site.position, _window(site, type)
    if not sizes or position.stride % type.size or position.size.high > 2 * sizes[0] or site.overhang < 2 * sizes[0]:
        return None
    window, index = sizes[0], g.convert(position.index, U32)
    start = g.apply(Op.ADD, site.start, g.apply(Op.MIN, position.phase, position.size))  # a long stride has far phases
    addresses = [start, g.apply(Op.ADD, start, window)] * (g.width // site.lanes)
    strategy = _picked(site, type, _Placing(g.true, addresses, index, index), window, U32.highest)
    inside = position.holds(g, site.size)
    strategy.condition = site.none_straddles() if site.count > 1 else g.true
    strategy.results = [g.apply(Op.SELECT, inside, value, 0) for value in strategy.results]
    return strategy
