"""Finds runs: pieces of the gang whose lanes lie close together, at distances known when compiling."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from shdr.ir.nodes import Space
from shdr.ir.ops import Op
from shdr.ir.types import I32
from shdr.lanes import switches, tuning
from shdr.lanes.access import words
from shdr.lanes.access.site import Site
from shdr.lanes.analysis.linear import LinearForm
from shdr.lanes.ir.values import Node, Value


@dataclass(frozen=True, slots=True)
class Runs:
    condition: Value
    addresses: list[Value]  # one for each piece
    enabled: list[Value]  # for each scalar, the lanes in which it is in bounds once the condition holds
    places: tuple[int, ...]  # where each lane's scalars start in its piece's run, counted in scalars
    length: int  # of each run, in scalars


@dataclass(frozen=True, slots=True)
class Rows:
    """Lanes that are far apart, and are loaded or stored one by one."""

    condition: Value
    addresses: list[Value]
    enabled: list[Value]
    offsets: tuple[int, ...]  # of each lane from its piece's address, in bytes
    length: int  # of each row, in scalars


def _padded(length: int, register: int) -> int:
    """A length that is loaded in whole vectors."""
    return 1 << (length - 1).bit_length() if length <= register else -(-length // register) * register


def _from_least(site: Site, pieces: int, steps: list[int]) -> tuple[list[int], list[int]]:
    """Each piece's least step, and each lane's distance from that in bytes."""
    size = site.g.width // pieces
    least = [min(steps[first : first + size]) for first in range(0, site.g.width, size)]
    return least, [(step - least[lane // size]) * site.position.stride for lane, step in enumerate(steps)]


def _is_one_row(site: Site) -> bool:
    """Whether no index wraps from one of a lane's scalars to the next."""
    extremes = [end for number in range(site.count) for end in site.component(number).extremes]
    return max(map(abs, extremes)) * site.position.stride < I32.highest


def _placed(
    site: Site, starts: list[Value], least: list[int], touched: int, padded: int
) -> tuple[Value, list[Value], list[Value]]:
    """The test that each piece's `touched` bytes are in bounds, their addresses, and the lanes that then count."""
    g, position = site.g, site.position
    addresses, tests = [], {}
    for start, skip in zip(starts, least, strict=True):
        skips = [other for same, other in zip(starts, least, strict=True) if same is start]
        index = g.apply(Op.ADD, start, min(skips))
        reach = (max(skips) - min(skips)) * position.stride
        tests[start] = g.apply(Op.LT, index, position.count(g, reach + touched))
        addresses.append(g.apply(Op.ADD, site.address(index), (skip - min(skips)) * position.stride))
    test = g.all_of(tests.values())
    if site.has_slack and padded <= site.overhang and test is not g.true:
        is_guarded = position.holds(g, site.size) is g.true
        is_masked_by_scalar = site.count == 1 or not (site.access.values or words.fill_words(site))
        if is_guarded or (test is g.false and is_masked_by_scalar and _is_one_row(site)):
            near = [_kept_near(site, g.apply(Op.ADD, *pair), padded) for pair in zip(starts, least, strict=True)]
            inside = [site.inside(site.component(number), site.type.size) for number in range(site.count)]
            return g.true, near, [site.guard] * site.count if is_guarded else inside
    return test, addresses, [site.guard] * site.count


def _sparsest(site: Site) -> int:
    """How many times as long as its lanes' scalars a run may be, before it pays to take the lanes one by one."""
    if not site.context.is_hot or site.context.vectors.masks_stores:
        return tuning.SPARSEST_WRITE if site.access.values else tuning.SPARSEST_READ
    if not site.access.values:
        return tuning.SPARSEST_READ if site.count > 1 else tuning.SPARSEST_READ // 2
    return tuning.SPARSEST_WRITE // 2 if site.has_slack else 1


def _runs(site: Site, unit: int, starts: list[Value], steps: list[int], conditions: Sequence[Value]) -> Runs | None:
    """Lane n is at `steps[n]` past the start of its piece. Scalars have `unit` bytes."""
    g, count = site.g, site.size // unit
    size, (least, offsets) = g.width // len(starts), _from_least(site, len(starts), steps)
    places = tuple(offset // unit for offset in offsets)
    length = max(places) + count
    if any(offset % unit for offset in offsets) or length > size * max(_sparsest(site), count):
        return None
    padded = _padded(length, site.context.vectors.lanes * 4 // unit)
    if site.access.values:
        written = {(lane // size, place + at) for lane, place in enumerate(places) for at in range(count)}
        if len(written) < g.width * count:
            return None
    touched = length if site.access.values else padded  # a store's padding is masked off
    test, addresses, enabled = _placed(site, starts, least, touched * unit, padded * unit)
    return Runs(g.all_of([*conditions, test]), addresses, enabled, places, padded)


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


def _pieces(site: Site, form: LinearForm) -> Iterator[list[Value]]:
    """For an index whose lanes differ only by patterns: the starts of ever smaller pieces.

    Within a piece the lanes' distances are known. Each row of a box of invocations may be one.
    """
    g, size = site.g, site.lanes
    rows = {term: weight for term, weight in form.terms.items() if weight.op is not Node.CONST}
    while form.is_static and size >= min(tuning.SMALLEST_PIECE, site.lanes):
        firsts = range(0, g.width, size)
        if all(len(set(term.data[first : first + size])) == 1 for term in rows for first in firsts):
            moves = [[g.apply(Op.MUL, weight, row.data[first]) for row, weight in rows.items()] for first in firsts]
            yield [g.total(form.uniform.type, [form.uniform, *move]) for move in moves]
        size //= 2


def proved(site: Site, unit: int, form: LinearForm) -> Runs | None:
    """The runs of an index whose lanes differ only by patterns."""
    for starts in _pieces(site, form):
        if runs := _runs(site, unit, starts, site.context.splitter.steps(form), form.conditions):
            return runs
    return None


def fixed_rows(site: Site, unit: int, form: LinearForm) -> Rows | None:
    """For such an index that is too sparse for runs. It takes more code than a gather, but one test and no indices."""
    count = site.size // unit
    if not site.context.is_hot or not switches.enabled("fixed_rows") or not (starts := next(_pieces(site, form), [])):
        return None
    least, offsets = _from_least(site, len(starts), site.context.splitter.steps(form))
    length = count + 1 if count % 4 == 3 and not site.access.values else count  # three scalars would take two loads
    extent = max(offsets) + length * unit
    if extent > I32.highest:
        return None
    test, addresses, enabled = _placed(site, starts, least, extent, extent)
    return Rows(site.g.all_of([*form.conditions, test]), addresses, enabled, tuple(offsets), length)


def interior(site: Site) -> LinearForm:
    """A clamped or wrapped index, for the gangs where it is neither."""
    splitter = site.context.interior
    return splitter.split(site.position.index) if splitter and site.space is Space.BUFFER else site.form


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


def fills_its_run(site: Site) -> bool:
    """Whether the lanes seem to have consecutive vectors, which are more than two windows hold."""
    step = site.context.splitter.lane_step(site.position.index)
    return site.context.interior is not None and site.size >= tuning.FAR_LANES and step == natural_step(site)


def is_worth_testing(site: Site) -> bool:
    if site.form.is_static:  # then only an unknown weight leaves hope
        return any(weight.op is not Node.CONST for weight in site.form.terms.values())
    splitter, form = site.context.splitter, site.form
    if site.space is Space.PRIVATE:  # its pattern only tells the lanes' copies apart
        return not splitter.is_loaded(
            LinearForm(form.uniform, {t: w for t, w in form.terms.items() if t.op is not Node.PATTERN})
        )
    gap = (splitter.lane_step(site.position.index) or 0) * site.position.stride
    return not splitter.is_loaded(form) and gap <= max(2 * tuning.FAR_LANES, site.size)
