"""Where the paths through a function's blocks meet again."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence

from shdr.front.spirv.reading.sections import BasicBlock


def joins(blocks: Mapping[int, BasicBlock], targets: Mapping[int, Sequence[int]]) -> dict[int, list[int]]:
    """For each block, the joins that it immediately dominates, each before those that it leads to.

    A join has several forward edges to it, or is a merge block or a continue target. A header counts as leading
    straight to those two, so they belong to it even if only one `break` reaches them: invocations that part at the
    header then reconverge where the module says.
    """
    edges = {
        label: list(dict.fromkeys(filter(None, (block.merge, block.continuing, *reversed(targets[label])))))
        for label, block in blocks.items()
    }
    order = _reverse_postorder(next(iter(blocks)), edges)
    rank = {label: position for position, label in enumerate(order)}
    dominator: dict[int, int] = {}
    found = {label for block in map(blocks.get, order) if block for label in (block.merge, block.continuing)}
    for label in order:
        for target in (each for each in edges[label] if rank[each] > rank[label]):
            one, other = label, dominator.get(target, label)
            found.update([target] * (target in dominator))
            if target in (blocks[other].merge, blocks[other].continuing):
                one = other  # spares a long walk from each of many `break`s
            while one != other:
                one, other = (dominator[one], other) if rank[one] > rank[other] else (one, dominator[other])
            dominator[target] = one
    owned: dict[int, list[int]] = defaultdict(list)
    for label in order[1:]:
        if label in found:
            owned[dominator[label]].append(label)
    for label, own in owned.items():
        own.sort(key=lambda join: join == blocks[label].merge)
    return owned


def _reverse_postorder(start: int, edges: Mapping[int, Sequence[int]]) -> list[int]:
    order, seen, path = [], {start}, [(start, iter(edges[start]))]
    while path:
        label, rest = path[-1]
        following = next((each for each in rest if each not in seen), None)
        if following is None:
            order.append(label)
            path.pop()
        else:
            seen.add(following)
            path.append((following, iter(edges[following])))
    return order[::-1]
