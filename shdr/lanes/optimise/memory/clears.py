"""Dead-store elimination for the zeroing of private arrays that are written before they are read.

clear @counts
for i in 0..127: counts[i] = 1      ->      for i in 0..127: counts[i] = 1
%n = load counts[%k & 127]                  %n = load counts[%k & 127]

If later bytes may still be read, the clear starts at the first of those.
"""

from __future__ import annotations

from collections.abc import Iterator

from shdr.ir.nodes import Space
from shdr.ir.ops import Op
from shdr.lanes.analysis import induction
from shdr.lanes.build.storage import accesses_in
from shdr.lanes.ir.flow import Access, Clear, Guard, Join, Jump, Loop, Nest, Step, Steps, walk
from shdr.lanes.ir.values import Node, Value


def _reach(load: Access) -> range:
    """The bytes that it may read."""
    low = high = load.place.offset
    for term in load.place.terms:
        least, most = term.index.low, term.index.high
        if term.length is not None:
            least, most = max(least, 0), min(most, term.length - 1)
        low, high = (
            low + min(least * term.stride, most * term.stride),
            high + max(least * term.stride, most * term.stride),
        )
    return range(low, high + load.size)


def _full_loop(step: Step) -> tuple[Steps, Value] | None:
    """For a loop that counts up by one between two constants and has no other exit: its body, and the counter."""
    if not isinstance(step, Join) or len(step.body) != 1 or not isinstance(loop := step.body[0], Loop):
        return None
    test, *body = loop.body
    if not isinstance(test, Guard) or test.condition.op not in (Op.LT, Op.LE):
        return None
    limit, counter = test.condition.args
    if limit.op is not Node.CONST or induction.steps(loop).get(counter) != 1:
        return None
    inside = set(walk(body))
    leaves = any(isinstance(jump, Jump) and jump.target not in inside for jump in inside)
    return None if leaves or loop.first[loop.results.index(counter)].op is not Node.CONST else (body, counter)


def _written(step: Step, stores: set[Step]) -> Iterator[range]:
    """The bytes that a step is sure to write."""
    body, counter = _full_loop(step) or ([step], None)
    for store in body:
        if store in stores and isinstance(store, Access) and store.place.guard.equals(True):
            starts = [store.place.offset]
            for term in store.place.terms:
                index = term.index
                is_counted = index.op is Node.NARROWED and index.args[0] is counter and len(store.place.terms) == 1
                trips = range(index.low, index.high + 1) if is_counted else ()
                starts = [store.place.offset + trip * term.stride for trip in trips[: 1 << 16]]
            yield from (range(start, start + store.size) for start in starts)


def _first_needed(clear: Clear, following: Steps, accesses: list[Access]) -> int:
    """The first byte whose zero may be read, or -1."""
    loads = {access for access in accesses if access.results or access.update}
    stores, size = set[Step](accesses) - loads, clear.memory.size or 0
    needed = bytearray(size)
    for reach in map(_reach, loads):
        is_tame = reach.start > -(1 << 62) and reach.stop < 1 << 62  # else it may wrap round to anywhere
        start, stop = (max(reach.start, 0), max(min(reach.stop, size), 0)) if is_tame else (0, size)
        needed[start:stop] = b"\1" * len(needed[start:stop])
    for step in following:
        inside = set(walk([step]))
        leaves = any(isinstance(jump, Jump) and jump.target not in inside for jump in inside)
        if leaves or not inside.isdisjoint(loads):
            break
        for written in _written(step, stores):
            if written.start >= 0 and written.stop <= size:
                needed[written.start : written.stop] = bytes(len(written))
    return needed.find(1)


def remove_dead_clears(root: Join) -> None:
    accesses = accesses_in(root, Space.PRIVATE)
    for nest in [step for step in walk([root]) if isinstance(step, Nest)] if accesses else ():
        for at, step in enumerate(nest.body):
            if isinstance(step, Clear):
                step.start = _first_needed(step, nest.body[at + 1 :], accesses.get(step.memory, []))
        nest.body = [step for step in nest.body if not (isinstance(step, Clear) and step.start < 0)]
