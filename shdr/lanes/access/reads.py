"""Access strategies for loads."""

from __future__ import annotations

from collections.abc import Iterator

from shdr.ir.nodes import Space
from shdr.ir.ops import Op
from shdr.ir.types import I32, U32, U64, Scalar
from shdr.lanes import tuning
from shdr.lanes.access import runs, windows, words
from shdr.lanes.access.positions import Position
from shdr.lanes.access.site import Site, Strategy
from shdr.lanes.ir.flow import MachineOp
from shdr.lanes.ir.values import Value


def strategies(site: Site) -> Iterator[Strategy]:
    if site.is_uniform:
        site.remark("broadcast", "one load of {} serves all lanes")
        yield from _uniform(site)
        return
    if not site.start.varies:
        yield from _whole_vectors(site, U32 if words.fill_words(site) else site.type)
    strategy = Strategy(site.g.true)
    for component in range(site.count):
        strategy.results = [
            *strategy.results,
            *site.first_that_holds(_gathers(site, site.component(component)), strategy.steps),
        ]
    strategy.results = words.packed(site, strategy.results)
    yield strategy


def _uniform(site: Site) -> Iterator[Strategy]:
    def scalars(position: Position, count: int) -> Strategy:
        strategy = Strategy(site.inside(position, count * site.type.size))
        address = site.address(position.index, position)
        strategy.results = site.machine(
            strategy.steps, MachineOp.LOAD, [address], [site.type] * count, type=site.type, count=count
        )
        return strategy

    yield scalars(site.position, site.count)
    zero, strategy = Strategy(site.g.true, results=[site.g.const(site.type, 0)]), Strategy(site.g.true)
    for component in range(site.count):
        choices = [scalars(site.component(component), 1), zero] if site.count > 1 else [zero]
        strategy.results = [*strategy.results, *site.first_that_holds(iter(choices), strategy.steps)]
    yield strategy


def _only(site: Site, enabled: list[Value], strategy: Strategy) -> Strategy:
    """Gives zero for each scalar in the other lanes."""
    pairs = zip(enabled, strategy.results, strict=False)  # where scalars travel as words, all have one mask
    strategy.results = [site.g.apply(Op.SELECT, mask, value, 0) for mask, value in pairs]
    return strategy


def _whole_vectors(site: Site, type: Scalar) -> Iterator[Strategy]:
    count = site.size // type.size

    def from_runs(found: runs.Runs, partners: Value | None = None) -> Strategy:
        strategy = Strategy(found.condition)
        options = {"type": type, "count": count, "places": found.places, "length": found.length}
        strategy.results = site.machine(
            strategy.steps, MachineOp.LOAD_RUNS, found.addresses, [type] * count, None, **options
        )
        if partners:
            strategy.results = [site.g.shuffle(value, partners) for value in strategy.results]
        return _only(site, found.enabled, strategy)

    if found := runs.proved(site, type.size, site.form):
        site.remark("vector", "{} is read with vector loads")
        yield from_runs(found)
        return
    if site.context.is_frugal:
        return
    if butterfly := runs.swapped(site, type.size):
        site.remark("vector", "{} is read with vector loads, and the lanes trade places")
        yield from_runs(*butterfly)
        return
    if small := windows.read_small(site, type):
        site.remark("vector", "{} is small enough to be picked from registers")
        yield _only(site, [site.guard] * count, small)
    elif found := runs.proved(site, type.size, runs.interior(site)):
        site.remark("tested", "{} is read with vector loads, and gathered at the ends of a row")
        yield from_runs(found)
    elif rows := runs.fixed_rows(site, type.size, runs.interior(site)):
        site.remark("gather", "{} is read lane by lane, at fixed distances")
        yield _fixed_rows(site, rows, type, count)
    elif runs.is_worth_testing(site):
        site.remark("tested", "{} is read with vector loads when the lanes lie close together, else gathered")
        if not runs.fills_its_run(site) and (near := windows.read(site, type)):
            yield _only(site, [site.guard] * count, near)
        else:
            steps = (runs.natural_step(site), 0)
            yield from [from_runs(found) for step in steps if (found := runs.tested(site, type.size, step))]
    else:
        site.remark("gather", "{} is gathered lane by lane")
        if site.count == 1 and site.context.is_hot and not site.context.vectors.gathers_quickly:
            yield _rows(site, type, count)
    if site.count > 1:
        yield _rows(site, type, count)


def _fixed_rows(site: Site, rows: runs.Rows, type: Scalar, count: int) -> Strategy:
    """Long rows that lie close together are read across, which the CPU cannot foresee: so ask for the next gang's."""
    strategy, step = Strategy(rows.condition), rows.offsets[1] - rows.offsets[0]
    ahead = step * site.g.width if site.space is Space.BUFFER and site.size >= tuning.WIDEST_MERGE else 0
    options = {
        "offsets": rows.offsets,
        "length": rows.length,
        "ahead": ahead if ahead < tuning.FARTHEST_PREFETCH else 0,
    }
    strategy.results = site.machine(
        strategy.steps,
        MachineOp.LOAD_LANES,
        rows.addresses,
        [type] * count,
        site.g.true,
        type=type,
        count=count,
        **options,
    )
    return _only(site, rows.enabled, strategy)


def _rows(site: Site, type: Scalar, count: int) -> Strategy:
    """One load for each lane's whole vector. Lanes out of bounds read index 0, and then drop it."""
    strategy = Strategy(site.none_straddles())
    inside = site.inside(site.position, site.size)
    args, scale = site.scattered(site.position)
    strategy.results = site.machine(
        strategy.steps, MachineOp.GATHER_ROWS, args, [type] * count, inside, type=type, count=count, scale=scale
    )
    return strategy


def _gathers(site: Site, position: Position) -> Iterator[Strategy]:
    g, type = site.g, site.type
    inside = site.inside(position, type.size)
    (base, index), scale = site.scattered(position)
    if type.size < 4 and site.context.vectors.permutes and index.type is I32:
        # The CPU gathers only words: take the one that starts at the scalar, or else the memory's last.
        strategy, room = Strategy(g.apply(Op.LE, g.const(U64, 4), position.room(g))), g.convert(position.room(g), I32)
        offset = g.apply(Op.MUL, index, scale)
        start = g.apply(Op.MIN, offset, g.apply(Op.SUB, room, 4))
        (word,) = site.machine(strategy.steps, MachineOp.GATHER, [base, start], [U32], inside, type=U32, scale=1)
        strategy.results = [words.from_word(site, word, g.convert(g.apply(Op.SUB, offset, start), U32), type)]
        yield strategy
    strategy = Strategy(g.true)
    strategy.results = site.machine(
        strategy.steps, MachineOp.GATHER, [base, index], [type], inside, type=type, scale=scale
    )
    yield strategy
