"""Atomic updates: lane by lane, or one for the whole gang where all lanes update one integer.

An atomic that only loads or only stores is a plain access, since each aligned scalar of a vector moves in one piece.
"""

from __future__ import annotations

from collections.abc import Iterator

from shdr.ir.nodes import Space
from shdr.ir.ops import Op, Update
from shdr.ir.types import U64
from shdr.lanes import switches
from shdr.lanes.access import reads, writes
from shdr.lanes.access.site import Site, Strategy
from shdr.lanes.build import collectives
from shdr.lanes.ir.flow import Machine, MachineOp, asserted
from shdr.lanes.ir.values import Value
from shdr.lanes.optimise.memory.privatised_atomics import COMBINERS


def strategies(site: Site) -> Iterator[Strategy]:
    if copy := site.context.private_copies.get(site.access.place.memory):
        site.remark("atomic", "each thread updates its own copy of {}, if it is small")
        yield _updates(site, Strategy(copy.condition), copy.copy)
    elif switches.enabled("vector_atomics"):
        yield from _plain_accesses(site)
    yield _updates(site, Strategy(site.g.true), None if site.space is Space.BUFFER else site.start)


def _plain_accesses(site: Site) -> Iterator[Strategy]:
    """In a buffer, fences keep the order that other threads would see of the lanes' own atomics."""
    g, access, is_buffer = site.g, site.access, site.space is Space.BUFFER
    loads = bool(access.results)
    if access.update is not (Update.LOAD if loads else Update.EXCHANGE) or site.is_uniform:
        return
    aligned = _is_aligned(site, site.origin if is_buffer else site.position.phase)
    if aligned.varies:
        return
    for strategy in (reads if loads else writes).strategies(site):
        strategy.condition = g.apply(Op.AND, aligned, strategy.condition)
        if is_buffer:
            after = Machine(MachineOp.FENCE, options={"is_sequential": not loads})
            strategy.steps = [Machine(MachineOp.FENCE), *strategy.steps, after]
        yield strategy


def _is_aligned(site: Site, address: Value) -> Value:
    g, position, size = site.g, site.position, site.type.size
    if position.stride % size:
        address = g.apply(Op.ADD, address, g.apply(Op.MUL, g.convert(position.index, U64), position.stride))
    return g.apply(Op.EQ, g.apply(Op.AND, address, size - 1), 0)


def _updates(site: Site, strategy: Strategy, own: Value | None) -> Strategy:
    """`own` is where the memory starts, if it is aligned and no other thread can see it."""
    g, access, phase = site.g, site.access, site.position.phase
    valid = g.apply(Op.AND, site.inside(site.position, site.size), _is_aligned(site, phase if own else site.origin))
    (base, index), scale = site.scattered(site.position)

    def update(values: tuple[Value, ...], enabled: Value) -> tuple[Value, ...]:
        options = {"update": access.update, "scale": scale, "locked": not own, "returns": bool(access.results)}
        args = [g.apply(Op.ADD, own, phase) if own else base, index, *values]
        types = [site.type] * len(access.results)
        results = site.machine(strategy.steps, MachineOp.ATOMIC, args, types, enabled, **options)
        if own and isinstance(step := strategy.steps[-1], Machine):
            step.extent = asserted(own, site.position.size)
        return results

    if not (g.width > 1 and site.is_uniform and site.type.is_integer and access.update in COMBINERS):
        site.remark("atomic", "{} is updated lane by lane")
        strategy.results = update(access.values, valid)
        return strategy
    site.remark("atomic", "the lanes' updates of {} are combined into one")
    op, active, (value,) = COMBINERS[access.update], site.active(strategy.steps), access.values
    leads = g.apply(Op.AND, valid, collectives.is_first(g, active))
    for old in update((collectives.reduce(g, op, value, active),), leads):
        seen = g.apply(op, collectives.first(g, old, active), collectives.exclusive_scan(g, op, value, active))
        strategy.results = [g.apply(Op.SELECT, valid, seen, 0)]
    return strategy
