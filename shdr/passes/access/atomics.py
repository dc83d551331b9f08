"""Atomic updates: lane by lane, or one for the whole gang where all lanes update one integer."""

from __future__ import annotations

from collections.abc import Iterator

from shdr.ir.nodes import Space
from shdr.ir.ops import Op, Update
from shdr.ir.types import U64
from shdr.passes import collectives
from shdr.passes.access.site import Site, Way
from shdr.passes.values import Value

COMBINERS = {
    Update.ADD: Op.ADD,
    Update.MIN: Op.MIN,
    Update.MAX: Op.MAX,
    Update.AND: Op.AND,
    Update.OR: Op.OR,
    Update.XOR: Op.XOR,
}


def _is_aligned(site: Site, own: bool) -> Value:
    g, position, size = site.g, site.position, site.type.size
    address = position.phase if own else site.origin  # the thread's own memories are aligned
    if position.stride % size:
        address = g.apply(Op.ADD, address, g.apply(Op.MUL, g.convert(position.index, U64), position.stride))
    return g.apply(Op.EQ, g.apply(Op.AND, address, size - 1), 0)


def ways(site: Site) -> Iterator[Way]:
    g, access, way = site.g, site.access, Way(site.g.true)
    own = site.space is not Space.BUFFER  # no other thread can see it
    valid = g.apply(Op.AND, site.inside(site.position, site.size), _is_aligned(site, own))
    args, scale = site.scattered(site.position)

    def update(values: tuple[Value, ...], enabled: Value) -> tuple[Value, ...]:
        options = {"update": access.update, "scale": scale, "locked": not own, "returns": bool(access.results)}
        return site.machine(
            way.steps, "atomic", [*args, *values], [site.type] * len(access.results), enabled, **options
        )

    if site.is_uniform and site.type.is_integer and access.update in COMBINERS:
        site.remark("atomic", "the lanes' updates of {} are combined into one")
        op, active, (value,) = COMBINERS[access.update], site.active(way.steps), access.values
        leads = g.apply(Op.AND, valid, collectives.is_first(g, active))
        for old in update((collectives.reduce(g, op, value, active),), leads):
            seen = g.apply(op, collectives.first(g, old, active), collectives.exclusive_scan(g, op, value, active))
            way.results = [g.apply(Op.SELECT, valid, seen, 0)]
    else:
        site.remark("atomic", "{} is updated lane by lane")
        way.results = update(access.values, valid)
    yield way
