"""Load and store combining: accesses to neighbouring scalars become one, where the lanes are far apart.

    %x = load points[%i].x
    %y = load points[%i].y      ->      %x, %y = load points[%i]

A lane's scalars then move together, and one transpose replaces a gather or a scatter for each. Loads cannot trap, so
they move up to the first of their cluster. Stores move down to the last.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass, field

from shdr.ir.nodes import Memory, Space
from shdr.ir.ops import Op
from shdr.ir.types import SIGNED
from shdr.lanes import tuning
from shdr.lanes.access.positions import expanded
from shdr.lanes.analysis.linear import Splitter
from shdr.lanes.ir.algebra import is_fixed
from shdr.lanes.ir.flow import Access, ActiveMask, Join, Jump, Loop, Nest, Place, Step, Steps, may_overlap, rewrite
from shdr.lanes.ir.graph import Graph
from shdr.lanes.ir.values import Node, Value


@dataclass(frozen=True, slots=True)
class _Member:
    access: Access
    key: Hashable  # equal for accesses that differ only by a constant
    start: int  # that constant, in bytes

    @property
    def end(self) -> int:
        return self.start + self.access.size


@dataclass(eq=False, slots=True)
class _Cluster:
    """Loads, or stores, that will be merged. Loads may overlap or leave gaps; stores may do neither."""

    members: list[_Member] = field(default_factory=list)  # in program order
    passed: list[_Member] = field(default_factory=list)  # writes since it began, which a later read must not overlap

    @property
    def first(self) -> _Member:
        return self.members[0]

    def accepts(self, new: _Member) -> bool:
        size, members = new.access.scalars[0].type.size, [*self.members, new]
        extent = max(member.end for member in members) - min(member.start for member in members)
        if new.key != self.first.key or bool(new.access.values) != bool(self.first.access.values):
            return False
        if (new.start - self.first.start) % size or extent > tuning.WIDEST_MERGE:
            return False
        if new.access.values:
            return extent == sum(member.access.size for member in members) and not _any_meets(self.members, new)
        return not _any_meets(self.passed, new)


def _any_meets(members: list[_Member], other: _Member) -> bool:
    return any(member.start < other.end and other.start < member.end for member in members)


def lanes_are_far_apart(splitter: Splitter, place: Place, size: int) -> bool:
    """Whether neighbouring lanes seem to reach different records, or unrelated places."""
    if not isinstance(place.memory, Memory) or place.memory.space is Space.PRIVATE:
        return False
    varying = [term for term in expanded(place) if term.index.varies]
    for term in varying:
        form = splitter.split(term.index)
        near = any(step * abs(term.stride) < min(tuning.FAR_LANES, 2 * size) for step in splitter.known_steps(form))
        if near and not splitter.is_loaded(form):
            return False
    return bool(varying)


def _summands(g: Graph, index: Value) -> tuple[Hashable, int]:
    """What a sum adds and subtracts, in any order; and apart from those its constant, which is the first lane's."""
    counts, fixed, pending = Counter[Value](), g.const(index.type, 0), [(index, 1)]
    budget = tuning.DEEPEST_SUM
    while pending:
        value, sign = pending.pop()
        if is_fixed(value):
            fixed = g.apply(Op.ADD if sign > 0 else Op.SUB, fixed, value)
        elif value.op in (Op.ADD, Op.SUB) and (budget := budget - 1) >= 0:
            pending += [(value.args[0], sign), (value.args[1], sign if value.op is Op.ADD else -sign)]
        else:
            counts[value] += sign
    first = g.lanes_of(fixed)[0]
    return (frozenset(counts.items()), g.apply(Op.SUB, fixed, first)), SIGNED[index.type.bits].wrap(first)


def base_and_offset(g: Graph, access: Access) -> tuple[Hashable, int]:
    """The base is equal for accesses that differ only by a constant. The offset is that constant, in bytes."""
    offset, parts = access.place.offset, Counter[Hashable]()
    for term in expanded(access.place):
        rest, constant = _summands(g, term.index) if term.index.type.bits >= 32 else (term.index, 0)
        offset += constant * term.stride
        if term.index.op is not Node.CONST or term.index.type.bits < 32:
            parts[rest, term.stride] += 1
    return (access.place.memory, access.place.guard, access.scalars[0].type.size, frozenset(parts.items())), offset


def _merged(g: Graph, cluster: _Cluster) -> Access:
    first, lowest = cluster.first.access, min(cluster.members, key=lambda member: member.start)
    type = first.scalars[0].type
    scalars = [
        ((member.start - lowest.start) // type.size + at, member.access.place_of(at, type.size), scalar)
        for member in cluster.members
        for at, scalar in enumerate(member.access.scalars)
    ]
    places = {at: place for at, place, _ in scalars}  # each keeps its own, for an index may wrap between two of them
    merged = Access(lowest.access.place, id=cluster.members[-1 if first.values else 0].access.id, span=first.span)
    merged.places = tuple(places.get(at) or merged.place_of(at, type.size) for at in range(max(places) + 1))
    if first.values:
        merged.values = tuple(g.make(Op.BITCAST, type, (value,)) for _, _, value in sorted(scalars, key=lambda s: s[0]))
        return merged
    merged.results = tuple(g.pinned(type, merged.id) for _ in merged.places)
    for result in merged.results:
        result.uniformity = first.results[0].uniformity
    for at, _, result in scalars:
        result.become(g.make(Op.BITCAST, result.type, (merged.results[at],)))
    return merged


class _Finder:
    """Walks the steps in order, with the clusters that a later access may still join."""

    def __init__(self, g: Graph, root: Join, no_alias: bool) -> None:
        self.g, self.splitter, self.no_alias = g, Splitter(g, root), no_alias
        self.clusters: dict[Step, _Cluster] = {}
        self.open: list[_Cluster] = []

    def _survives(self, cluster: _Cluster, member: _Member) -> bool:
        """Whether a cluster's members may move past an access. Only conflicts within one invocation count."""
        mine, other = cluster.first.access, member.access
        if not (mine.values or other.values) or not may_overlap(mine.place.memory, other.place.memory, self.no_alias):
            return True
        if other.update or member.key != cluster.first.key:
            return False
        if not mine.values:  # the earlier stores of this store's cluster will move down to here too
            cluster.passed += self.clusters[other].members if other in self.clusters else [member]
        return not mine.values or not _any_meets(cluster.members, member)

    def _access(self, access: Access) -> None:
        member, joined = _Member(access, *base_and_offset(self.g, access)), None
        if not access.update and lanes_are_far_apart(self.splitter, access.place, access.size):
            joined = next((cluster for cluster in reversed(self.open) if cluster.accepts(member)), None)
            if joined is None:
                self.open = [*self.open[-15:], joined := _Cluster()]
            joined.members.append(member)
            self.clusters[access] = joined
        self.open = [cluster for cluster in self.open if cluster is joined or self._survives(cluster, member)]

    def _keep_reads(self, among: list[_Cluster]) -> None:
        self.open = [cluster for cluster in self.open if cluster in among and not cluster.first.access.values]

    def visit(self, nest: Nest) -> None:
        for step in nest.body:
            if isinstance(step, Access):
                self._access(step)
            elif isinstance(step, Nest):
                self._keep_reads([] if isinstance(step, Loop) else self.open)
                outside = list(self.open)
                self.visit(step)
                self._keep_reads(outside)
            elif not isinstance(step, ActiveMask | Jump):
                self.open = []


def coalesce(g: Graph, root: Join, no_alias: bool) -> None:
    finder = _Finder(g, root, no_alias)
    finder.visit(root)

    def merge(step: Step) -> Steps:
        cluster = finder.clusters.get(step)
        if cluster is None or len(cluster.members) == 1:
            return [step]
        return [_merged(g, cluster)] if step is cluster.members[-1 if cluster.first.access.values else 0].access else []

    rewrite(root, merge)
