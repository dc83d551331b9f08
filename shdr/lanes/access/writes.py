"""Access strategies for stores. Where lanes write to one place, the highest wins."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from shdr.ir.ops import Op
from shdr.ir.types import U64
from shdr.lanes.access import runs, words
from shdr.lanes.access.positions import Position
from shdr.lanes.access.site import Site, Strategy
from shdr.lanes.build import collectives
from shdr.lanes.build.storage import SLACK
from shdr.lanes.ir.flow import Machine, MachineOp
from shdr.lanes.ir.values import Node, Value


def strategies(site: Site) -> Iterator[Strategy]:
    if site.access.is_predicated:
        return iter([_predicated(site)])
    return _uniform(site) if site.is_uniform else _varying(site)


def _predicated(site: Site) -> Strategy:
    """For a gang of one lane. What is not to be stored goes to the slack at the start of the scratch memory."""
    g, strategy = site.g, Strategy(site.g.true)
    slack = g.node(Node.SCRATCH, U64), g.const(U64, SLACK)
    for component, value in enumerate(site.access.values):
        position = site.component(component)
        inside = site.inside(position, site.type.size)
        address = g.apply(Op.SELECT, inside, site.address(position.index, position), slack[0])
        site.machine(strategy.steps, MachineOp.STORE, [address, value])
        store = strategy.steps[-1]
        assert isinstance(store, Machine)
        store.extent = tuple(g.apply(Op.SELECT, inside, *pair) for pair in zip(store.extent, slack, strict=False))
    return strategy


def _uniform(site: Site) -> Iterator[Strategy]:
    def scalars(position: Position, values: Sequence[Value]) -> Strategy:
        strategy = Strategy(site.inside(position, len(values) * site.type.size))
        active = site.active(strategy.steps)
        values = [collectives.last(site.g, value, active) if value.varies else value for value in values]
        site.machine(strategy.steps, MachineOp.STORE, [site.address(position.index, position), *values])
        return strategy

    yield scalars(site.position, site.access.values)
    strategy = Strategy(site.g.true)
    if site.count > 1:
        for component, value in enumerate(site.access.values):
            site.first_that_holds(
                iter([scalars(site.component(component), [value]), Strategy(site.g.true)]), strategy.steps
            )
    yield strategy


def _in_runs(site: Site, found: runs.Runs, values: Sequence[Value], partners: Value | None = None) -> Strategy:
    g, strategy = site.g, Strategy(found.condition)
    options = {"count": len(values), "places": found.places, "length": found.length, "own": site.has_slack}
    if alignment := site.context.streaming.get(site.access):
        options["streaming"] = alignment
    if partners is None:
        site.machine(strategy.steps, MachineOp.STORE_RUNS, [*found.addresses, *values], (), found.enabled[0], **options)
    else:
        mask = g.apply(Op.AND, site.active(strategy.steps), found.enabled[0])
        mask, *values = [g.shuffle(value, partners) for value in (mask, *values)]
        site.machine(strategy.steps, MachineOp.STORE_RUNS, [mask, *found.addresses, *values], (), None, **options)
    return strategy


def _scatter(site: Site, strategy: Strategy, position: Position, values: Sequence[Value]) -> Strategy:
    args, scale = site.scattered(position)
    inside = site.inside(position, len(values) * values[0].type.size)
    site.machine(strategy.steps, MachineOp.SCATTER, [*args, *values], (), inside, scale=scale)
    return strategy


def _whole_vectors(site: Site) -> Iterator[Strategy]:
    values = words.packed(site, site.access.values)
    unit = values[0].type.size
    if found := runs.proved(site, unit, site.form):
        site.remark("vector", "{} is written with vector stores")
        yield _in_runs(site, found, values)
        return
    if site.context.is_frugal:
        return
    if butterfly := runs.swapped(site, unit):
        site.remark("vector", "the lanes trade places, and {} is written with vector stores")
        yield _in_runs(site, butterfly[0], values, butterfly[1])
        return
    if found := runs.proved(site, unit, runs.interior(site)):
        site.remark("tested", "{} is written with vector stores, and scattered at the ends of a row")
        yield _in_runs(site, found, values)
    elif rows := runs.fixed_rows(site, unit, runs.interior(site)):
        site.remark("scatter", "{} is written lane by lane, at fixed distances")
        strategy, args = Strategy(rows.condition), [*rows.addresses, *values]
        site.machine(
            strategy.steps, MachineOp.STORE_LANES, args, (), rows.enabled[0], count=len(values), offsets=rows.offsets
        )
        yield strategy
    elif runs.is_worth_testing(site) and (found := runs.tested(site, unit, runs.natural_step(site))):
        site.remark("tested", "{} is written with vector stores when the lanes are consecutive, else scattered")
        yield _in_runs(site, found, values)
    else:
        site.remark("scatter", "{} is scattered lane by lane")
    if site.count > 1:
        yield _scatter(site, Strategy(site.none_straddles()), site.position, values)


def _varying(site: Site) -> Iterator[Strategy]:
    if not site.start.varies:
        yield from _whole_vectors(site)
    strategy = Strategy(site.g.true)
    for component, value in enumerate(site.access.values):
        _scatter(site, strategy, site.component(component), [value])
    yield strategy
