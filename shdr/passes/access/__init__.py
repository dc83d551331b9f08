"""Turns each access into the cheapest machine operation that its addresses allow, behind a bounds test.

An access becomes a list of ways, each tried if its uniform condition holds. The last has none, tests every scalar
of every lane by itself, and defines the meaning; the others only have to agree with it.
"""

from __future__ import annotations

from shdr.passes.access import atomics, reads, writes
from shdr.passes.access.site import Context, Site
from shdr.passes.flow import Access, Join, Step, Steps, rewrite


def lower_accesses(context: Context, root: Join) -> None:
    def lower(step: Step) -> Steps:
        if not isinstance(step, Access):
            return [step]
        family = atomics if step.update else writes if step.values else reads
        site = Site(context, step)
        return site.choose(family.ways(site))

    rewrite(root, lower)
