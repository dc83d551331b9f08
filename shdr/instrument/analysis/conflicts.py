"""Finds which kinds of access each access may race with, so that only those are looked for."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from shdr.instrument.analysis.intervals import barrier_intervals
from shdr.instrument.analysis.kinds import AccessKind, access_kinds
from shdr.instrument.memories import AccessStatement, MemoryNumbers
from shdr.ir import nodes as n
from shdr.ir import walk


class Conflicts:
    """Shared accesses conflict only on one memory, in one barrier interval.

    Any two buffers may turn out to overlap, and no barrier orders two workgroups. So an access to a buffer has all the
    program's as possible rivals, and the launch narrows them down.
    """

    def __init__(self, code: Mapping[n.Function, Sequence[n.Statement]], memories: MemoryNumbers) -> None:
        statements = [each for body in code.values() for each in body]
        bodies = [each.body for each in code] + [body for each in statements for body in walk.bodies(each)]
        kinds = access_kinds(bodies)
        reached = {each: common for each in kinds if (common := _in_common(each, memories))}
        self.kinds = {each: kinds[each] for each in reached}
        self.rivals: dict[tuple[n.Statement, AccessKind], set[AccessKind]] = {}
        self.racing: dict[n.Memory, set[AccessKind]] = {
            memory: set() for common in reached.values() for memory in common
        }

        intervals = barrier_intervals(code)
        intervals |= dict.fromkeys(_in_copies(statements), frozenset().union(*intervals.values()))  # they outlast any
        places = {
            statement: {
                (memory, interval) if memory.space is n.Space.SHARED else None
                for memory in common
                for interval in intervals[statement]
            }
            for statement, common in reached.items()
        }
        present: dict[object, set[AccessKind]] = defaultdict(set)
        for statement in reached:
            for place in places[statement]:
                present[place].update(self.kinds[statement])
        for statement, common in reached.items():
            beside = set().union(*(present[place] for place in places[statement]))
            for kind in self.kinds[statement]:
                if rivals := set(filter(kind.conflicts_with, beside)):
                    self.rivals[statement, kind] = rivals
                    for memory in common:
                        self.racing[memory].add(kind)


def _in_common(statement: n.Statement, memories: MemoryNumbers) -> list[n.Memory]:
    """The memories that an access may reach, and that other invocations may too."""
    assert isinstance(statement, AccessStatement)
    return [
        each
        for each in memories.candidates(statement.address.memory)
        if each.space in (n.Space.BUFFER, n.Space.SHARED) and not each.scratch and each not in memories.outputs
    ]


def _in_copies(statements: Iterable[n.Statement]) -> set[n.Statement]:
    found, is_inside = set(), False
    for statement in statements:
        if isinstance(statement, n.BeginCopy | n.EndCopy):
            is_inside = isinstance(statement, n.BeginCopy)
        elif is_inside:
            found.add(statement)
    return found
