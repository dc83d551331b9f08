"""Reads two registers' worth of memory, and has each lane pick its scalar from them.

One window starts at a register's first lane and the other ends at its last. That covers broadcasts, small strides,
repeats, clamped borders and the jump from one row to the next, all without a branch between them. Where only the
uniform part of the index moves in a loop, all but one comparison is done outside it.
"""

from __future__ import annotations

from shdr.ir.ops import Op
from shdr.ir.types import SIGNED, U32, UNSIGNED, Scalar
from shdr.passes.access.site import Site, Way
from shdr.passes.values import Node, Value


def from_word(site: Site, word: Value, byte: Value, type: Scalar) -> Value:
    """The scalar that starts at a byte of a 32-bit word."""
    g = site.g
    bits = g.convert(g.apply(Op.SHR, word, g.apply(Op.MUL, byte, 8)), UNSIGNED[type.bits])
    return g.make(Op.BITCAST, type, (bits,))


def read(site: Site, type: Scalar) -> Way | None:
    g, vectors, position, form = site.g, site.context.vectors, site.position, site.form
    window = 4 * vectors.lanes
    reach = (window - site.size) // position.stride
    if not vectors.permutes or site.lanes < vectors.lanes or type.size > 4 or 2 * (reach + 1) < site.lanes:
        return None
    varying = site.context.splitter.varying(form)
    index_type, signed = varying.type, SIGNED[varying.type.bits]
    firsts = [g.pick(varying, lane) for lane in range(0, g.width, site.lanes)]
    lasts = [g.pick(varying, lane) for lane in range(site.lanes - 1, g.width, site.lanes)]
    spans = [g.convert(g.apply(Op.SUB, last, first), signed) for first, last in zip(firsts, lasts, strict=True)]
    gaps = [g.convert(g.apply(Op.SUB, g.apply(Op.MAX, span, reach), reach), index_type) for span in spans]

    near = g.apply(Op.SUB, varying, g.node(Node.PIECES, index_type, tuple(firsts)))
    far = g.apply(Op.SUB, near, g.node(Node.PIECES, index_type, tuple(gaps)))
    is_near = g.apply(Op.LE, near, reach)
    unit = 4 if position.stride % 4 == 0 and type.size == 4 else 1  # what `place` counts
    near32, far32 = (g.apply(Op.MUL, g.convert(value, U32), position.stride // unit) for value in (near, far))
    place = g.apply(Op.SELECT, is_near, near32, g.apply(Op.ADD, far32, window // unit))
    covered = g.apply(Op.OR, is_near, g.apply(Op.LE, far, reach))
    if position.stride % type.size:
        covered = g.apply(Op.AND, covered, g.apply(Op.EQ, g.apply(Op.AND, place, type.size - 1), 0))

    count = g.apply(Op.SELECT, g.in_all_lanes(covered), position.count(g, window), 0)
    tests, addresses = list(form.conditions), []
    for first, gap in zip(firsts, gaps, strict=True):
        index = g.apply(Op.ADD, form.uniform, first)
        tests.append(g.apply(Op.LT, index, g.apply(Op.SUB, g.apply(Op.MAX, count, gap), gap)))
        addresses += [site.address(index), site.address(g.apply(Op.ADD, index, gap))]
    way, results = Way(g.all_of(tests)), []
    for offset in range(0, site.size, type.size):
        at = g.apply(Op.ADD, place, offset // unit)
        word_number, byte = (at, g.const(U32, 0)) if unit == 4 else (g.apply(Op.SHR, at, 2), g.apply(Op.AND, at, 3))
        (word,) = site.machine(way.steps, "load_windows", [word_number, *addresses], [U32])
        results.append(from_word(site, word, byte, type))
    way.results = results
    return way
