"""Access strategies for loads."""

from __future__ import annotations

from collections.abc import Iterator

from shdr.ir.ops import Op
from shdr.ir.types import I32, U32, U64, Scalar
from shdr.lanes.access import runs, windows, words
from shdr.lanes.access.positions import Position
from shdr.lanes.access.site import Site, Strategy
from shdr.lanes.ir.flow import MachineOp


def strategies(site: Site) -> Iterator[Strategy]:
    if site.is_uniform:
        site.remark("broadcast", "one load of {} serves all lanes")
        yield from _uniform(site)
        return
    if not site.start.varies:
        for strategy in _whole_vectors(site, U32 if words.fill_words(site) else site.type):
            strategy.results = [site.g.apply(Op.SELECT, site.guard, value, 0) for value in strategy.results]
            yield strategy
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


def _whole_vectors(site: Site, type: Scalar) -> Iterator[Strategy]:
    count = site.size // type.size

    def from_runs(found: runs.Runs) -> Strategy:
        strategy = Strategy(found.condition)
        options = {"type": type, "count": count, "places": found.places, "length": found.length}
        strategy.results = site.machine(
            strategy.steps, MachineOp.LOAD_RUNS, found.addresses, [type] * count, None, **options
        )
        return strategy

    if found := runs.proved(site, type.size, site.form):
        site.remark("vector", "{} is read with vector loads")
        yield from_runs(found)
        return
    if butterfly := runs.swapped(site, type.size):
        site.remark("vector", "{} is read with vector loads, and the lanes trade places")
        strategy = from_runs(butterfly[0])
        strategy.results = [site.g.shuffle(value, butterfly[1]) for value in strategy.results]
        yield strategy
        return
    if small := windows.read_small(site, type):
        site.remark("vector", "{} is small enough to be picked from registers")
        yield small
    elif found := runs.away_from_ends(site, type.size):
        site.remark("tested", "{} is read with vector loads, and gathered at the ends of a row")
        yield from_runs(found)
    elif runs.is_worth_testing(site):
        site.remark("tested", "{} is read with vector loads when the lanes lie close together, else gathered")
        if near := windows.read(site, type):
            yield near
        else:
            steps = (runs.natural_step(site), 0)
            yield from [from_runs(found) for step in steps if (found := runs.tested(site, type.size, step))]
    else:
        site.remark("gather", "{} is gathered lane by lane")
    if site.count > 1:
        yield _rows(site, type, count)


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
