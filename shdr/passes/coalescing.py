"""Merges reads of neighbouring scalars into one, where the lanes are far apart.

A lane's scalars then come with one load, and a transpose takes the place of a gather for each. A read is harmless
wherever it is made, so the merged one simply stands where the first did.
"""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, field, replace

from shdr.ir.nodes import Memory, Space
from shdr.ir.ops import Op
from shdr.ir.types import SIGNED
from shdr.passes.algebra import is_fixed
from shdr.passes.flow import Access, Cycle, Join, Machine, Nest, Place, Step, Steps, Sync, rewrite
from shdr.passes.graph import Graph
from shdr.passes.linear import Splitter
from shdr.passes.positions import expanded

WIDEST = 32  # bytes
MOST_SCALARS = 16
FAR = 16  # bytes between lanes


@dataclass(eq=False, slots=True)
class _Cluster:
    reads: list[tuple[int, Access]] = field(default_factory=list)  # with their offsets, in program order
    closed: bool = False

    def accepts(self, offset: int, read: Access) -> bool:
        size, reads = read.results[0].type.size, [*self.reads, (offset, read)]
        extent = max(at + size * len(each.results) for at, each in reads) - min(at for at, _ in reads)
        return (
            not self.closed and (offset - self.reads[0][0]) % size == 0 and extent <= min(WIDEST, MOST_SCALARS * size)
        )


def lanes_are_far_apart(splitter: Splitter, place: Place, size: int) -> bool:
    """Whether neighbouring lanes seem to read different records, or unrelated places."""
    if not isinstance(place.memory, Memory) or place.memory.space is Space.PRIVATE:
        return False
    varying = [term for term in expanded(place) if term.index.varies]
    for term in varying:
        form = splitter.split(term.index)
        near = any(step * abs(term.stride) < min(FAR, 2 * size) for step in splitter.known_steps(form))
        if near and not splitter.is_loaded(form):
            return False
    return bool(varying)


def _key_and_offset(g: Graph, read: Access) -> tuple[Hashable, int]:
    """What is equal for reads that differ by a constant, and that constant in bytes."""
    offset, parts = read.place.offset, []
    for term in expanded(read.place):
        index = term.index
        fixed = index if is_fixed(index) else index.args[1] if index.op is Op.ADD and is_fixed(index.args[1]) else None
        if fixed and index.type.bits >= 32:
            first = g.lanes_of(fixed)[0]
            offset += SIGNED[index.type.bits].wrap(first) * term.stride
            index = g.apply(Op.SUB, index, first)
        parts.append((index, term.stride))
    parts = sorted([part for part in parts if not part[0].equals(0)], key=lambda part: part[0].number)
    return (read.place.memory, read.place.guard, read.results[0].type.size, *parts), offset


def _merged(g: Graph, cluster: _Cluster) -> Access:
    first = cluster.reads[0][1]
    type = first.results[0].type
    start, lowest = min(cluster.reads, key=lambda read: read[0])
    places: dict[int, Place] = {}  # each scalar keeps its own, for an index may wrap between two of them
    for offset, read in cluster.reads:
        for at in range(len(read.results)):
            places[(offset - start) // type.size + at] = replace(read.place, offset=read.place.offset + at * type.size)
    merged = Access(lowest.place, id=first.id, span=first.span)
    merged.places = tuple(places.get(at) or merged.place_of(at, type.size) for at in range(max(places) + 1))
    merged.results = tuple(g.pinned(type, first.id) for _ in merged.places)
    for result in merged.results:
        result.level = first.results[0].level
    for offset, read in cluster.reads:
        for at, result in enumerate(read.results, (offset - start) // type.size):
            result.become(g.make(Op.BITCAST, result.type, (merged.results[at],)))
    return merged


def coalesce_reads(g: Graph, splitter: Splitter, root: Join) -> None:
    clusters: dict[Step, _Cluster] = {}
    unclosed: list[_Cluster] = []

    def visit(nest: Nest, visible: dict[Hashable, list[_Cluster]]) -> None:
        for step in nest.body:
            if isinstance(step, Cycle | Sync | Machine) or (isinstance(step, Access) and _may_change_others(step)):
                while unclosed:
                    unclosed.pop().closed = True
            elif isinstance(step, Access) and step.results and lanes_are_far_apart(splitter, step.place, step.size):
                key, offset = _key_and_offset(g, step)
                cluster = next((each for each in visible.get(key, ()) if each.accepts(offset, step)), None)
                if cluster is None:
                    unclosed.append(cluster := _Cluster())
                    visible[key] = [cluster, *visible.get(key, [])[:3]]
                cluster.reads.append((offset, step))
                clusters[step] = cluster
            if isinstance(step, Nest):
                visit(step, dict(visible))

    def merge(step: Step) -> Steps:
        cluster = clusters.get(step)
        if cluster is None or len(cluster.reads) == 1:
            return [step]
        return [_merged(g, cluster)] if step is cluster.reads[0][1] else []

    visit(root, {})
    rewrite(root, merge)


def _may_change_others(access: Access) -> bool:
    memory = access.place.memory
    return bool(access.values) and not (isinstance(memory, Memory) and memory.space is Space.PRIVATE)
