"""Finds runs: pieces of the gang whose lanes lie close together, at distances known when compiling."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from shdr.ir.nodes import Space
from shdr.ir.ops import Op
from shdr.lanes import tuning
from shdr.lanes.access.site import Site
from shdr.lanes.analysis.linear import Form
from shdr.lanes.ir.values import Node, Value


@dataclass(frozen=True, slots=True)
class Runs:
    condition: Value
    addresses: list[Value]  # one for each piece
    places: tuple[int, ...]  # where each lane's scalars start in its piece's run, counted in scalars
    length: int  # of each run, in scalars


def _padded(length: int, register: int) -> int:
    """A length that is loaded in whole vectors."""
    return 1 << (length - 1).bit_length() if length <= register else -(-length // register) * register


def _runs(site: Site, unit: int, starts: list[Value], steps: list[int], conditions: Sequence[Value]) -> Runs | None:
    """Lane n is at `steps[n]` past the start of its piece. Scalars have `unit` bytes."""
    g, position, count = site.g, site.position, site.size // unit
    size = g.width // len(starts)
    least = [min(steps[first : first + size]) for first in range(0, g.width, size)]
    offsets = [(step - least[lane // size]) * position.stride for lane, step in enumerate(steps)]
    places = tuple(offset // unit for offset in offsets)
    length = max(places) + count
    sparsest = tuning.SPARSEST_WRITE if site.access.values else tuning.SPARSEST_READ
    if any(offset % unit for offset in offsets) or length > size * max(sparsest, count):
        return None
    padded = _padded(length, site.context.vectors.lanes * 4 // unit)
    if site.access.values:
        written = {(lane // size, place + at) for lane, place in enumerate(places) for at in range(count)}
        if len(written) < g.width * count:
            return None
    touched = (length if site.access.values else padded) * unit  # a store's padding is masked off

    addresses, tests = [], {}
    for start, skip in zip(starts, least, strict=True):
        skips = [other for same, other in zip(starts, least, strict=True) if same is start]
        index = g.apply(Op.ADD, start, min(skips))
        reach = (max(skips) - min(skips)) * position.stride
        tests[start] = g.apply(Op.LT, index, position.count(g, reach + touched))
        addresses.append(g.apply(Op.ADD, site.address(index), (skip - min(skips)) * position.stride))
    may_hang_over = site.has_slack and padded * unit <= site.overhang and position.holds(g, site.size) is g.true
    if may_hang_over and g.all_of(tests.values()) is not g.true:
        tests, addresses = (
            {},
            [_kept_near(site, g.apply(Op.ADD, *pair), padded * unit) for pair in zip(starts, least, strict=True)],
        )
    return Runs(g.all_of([*conditions, *tests.values()]), addresses, places, padded)


def _kept_near(site: Site, index: Value, size: int) -> Value:
    """The address of a run whose guard is its bounds test: right if it overlaps the memory, and within its slack."""
    g, position = site.g, site.position
    before = size // position.stride
    shifted = g.apply(Op.MIN, g.apply(Op.ADD, index, before), g.apply(Op.ADD, position.count(g, 1), before - 1))
    return g.apply(Op.SUB, site.address(shifted), before * position.stride)


def swapped(site: Site, unit: int) -> tuple[Runs, Value] | None:
    """The runs of a butterfly, where lanes trade places with partners; and each lane's partner."""
    if site.context.vectors.permutes and unit == 4 and (found := site.context.splitter.unswapped(site.form)):
        ordered, partners = found
        if runs := proved(site, unit, ordered):
            return runs, partners
    return None


def proved(site: Site, unit: int, form: Form) -> Runs | None:
    """The runs of an index whose lanes differ only by patterns. Each row of a box of invocations may be one."""
    g = site.g
    if not form.is_static:
        return None
    steps = site.context.splitter.steps(form)
    rows = {term: weight for term, weight in form.terms.items() if weight.op is not Node.CONST}
    size = site.lanes
    while size >= min(tuning.SMALLEST_PIECE, site.lanes):
        firsts = range(0, g.width, size)
        if all(len(set(term.data[first : first + size])) == 1 for term in rows for first in firsts):
            starts = [
                g.total(
                    form.uniform.type, [form.uniform, *[g.apply(Op.MUL, w, t.data[first]) for t, w in rows.items()]]
                )
                for first in firsts
            ]
            if runs := _runs(site, unit, starts, steps, form.conditions):
                return runs
        size //= 2
    return None


def away_from_ends(site: Site, unit: int) -> Runs | None:
    """The runs of a clamped or wrapped index, in the gangs where it is neither."""
    interior = site.context.interior
    if interior is None or site.space is not Space.BUFFER:
        return None
    return proved(site, unit, interior.split(site.position.index))


def tested(site: Site, unit: int, step: int) -> Runs | None:
    """The runs that there are if, when running, each lane's index turns out to be `step` above the one before."""
    g, varying = site.g, site.context.splitter.varying(site.form)
    steps = [lane % site.lanes * step for lane in range(g.width)]
    firsts = [g.pick(varying, lane) for lane in range(0, g.width, site.lanes)]
    expected = g.apply(Op.ADD, g.node(Node.PIECES, varying.type, tuple(firsts)), g.pattern(varying.type, steps))
    starts = [g.apply(Op.ADD, site.form.uniform, first) for first in firsts]
    return _runs(site, unit, starts, steps, [g.in_all_lanes(g.apply(Op.EQ, varying, expected)), *site.form.conditions])


def natural_step(site: Site) -> int:
    """The step between lanes that leaves no gap."""
    return -(-site.size // site.position.stride)


def is_worth_testing(site: Site) -> bool:
    if site.form.is_static:  # then only an unknown weight leaves hope
        return any(weight.op is not Node.CONST for weight in site.form.terms.values())
    return not site.context.splitter.is_loaded(site.form)
