"""Turns each access into the cheapest machine operation that its addresses allow, behind a bounds test.

An access becomes a list of strategies, each tried if its uniform condition holds. The last has none, tests every scalar
of every lane by itself, and defines the meaning; the others only have to agree with it.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterable

from shdr.ir.nodes import Space
from shdr.ir.ops import Op
from shdr.ir.types import SIGNED
from shdr.lanes import tuning
from shdr.lanes.access import atomics, reads, words, writes
from shdr.lanes.access.site import Context, Site
from shdr.lanes.ir.flow import Access, Join, Step, Steps, rewrite, walk
from shdr.lanes.ir.values import Node


def _find_neighbours(sites: Iterable[Site]) -> None:
    """Tells the reads of a buffer that differ only by a constant how far they reach together."""
    families: dict[tuple[Hashable, ...], dict[Site, int]] = {}
    for site in sites:
        if site.space is Space.BUFFER and not site.access.values:
            uniform, position = site.form.uniform, site.position
            constant = uniform.args[1] if uniform.op is Op.ADD else uniform
            offset = SIGNED[uniform.type.bits].wrap(constant.data) if constant.op is Node.CONST else 0
            rest = site.g.apply(Op.SUB, uniform, offset)
            terms = frozenset(site.form.terms.items())
            families.setdefault((terms, site.origin, position.stride, site.size, rest), {})[site] = offset
    related = Counter(key[0] for key in families)
    for key, family in families.items():
        least, most = min(family.values()), max(family.values())
        for site, offset in family.items():
            site.has_relatives = related[key[0]] > 1
            if most - least <= tuning.FARTHEST_NEIGHBOUR:
                site.neighbours = offset - least, most - offset


def lower_accesses(context: Context, root: Join) -> None:
    sites: dict[Step, Site] = {step: Site(context, step) for step in walk([root]) if isinstance(step, Access)}
    _find_neighbours(sites.values())

    def lower(step: Step) -> Steps:
        if not (site := sites.get(step)):
            return [step]
        family = atomics if site.access.update else writes if site.access.values else reads
        steps: Steps = []
        values = site.first_that_holds(family.strategies(site), steps)
        for result, value in zip(site.access.results, words.unpacked(site, values), strict=True):
            result.become(value)
        return steps

    rewrite(root, lower)
