"""Store-to-load forwarding, where the lanes are far apart and so each load is dear.

    store row[%i] = %a                      store row[%i] = %a
    %b = load row[%i]               ->      store row[%i + 1] = select(row[%i] is in bounds, %a, 0) * 2
    store row[%i + 1] = %b * 2

A recurrence along each lane's own row is then left with stores that `coalescing` can merge.
"""

from __future__ import annotations

from shdr.ir.ops import Op
from shdr.lanes.access.positions import expanded, locate
from shdr.lanes.analysis.linear import Splitter
from shdr.lanes.build.memories import FrameValues
from shdr.lanes.ir.flow import Access, Join, Nest, Place, Steps, may_overlap, walk
from shdr.lanes.ir.graph import Graph
from shdr.lanes.ir.values import Value
from shdr.lanes.optimise.memory.coalescing import base_and_offset, lanes_are_far_apart

_MOST_REMEMBERED = 15  # stores, since each is compared with all later ones


class _Forwarder:
    """Follows one stretch of accesses at a time, with the stores in it that nothing has overwritten."""

    def __init__(self, g: Graph, root: Join, launch: FrameValues) -> None:
        self.g, self.launch, self.splitter = g, launch, Splitter(g, root)
        self.stores: dict[Place, Access] = {}

    def _has_own_rows(self, store: Access) -> bool:
        """Lanes that may share an address see each other's stores, and some shaders count on that."""
        place, splitter = store.place, self.splitter
        forms = [splitter.split(term.index) for term in expanded(place) if term.index.varies]
        if len(forms) != 1 or not forms[0].is_static or not lanes_are_far_apart(splitter, place, store.size):
            return False
        is_writable = self.launch.size(place.memory, writing=True) is self.launch.size(place.memory)
        return is_writable and len(set(splitter.steps(forms[0]))) == self.g.width

    def _overwrites(self, new: Access, old: Access) -> bool:
        if not may_overlap(new.place.memory, old.place.memory, self.launch.no_alias):
            return False
        (base, start), (old_base, old_start) = base_and_offset(self.g, new), base_and_offset(self.g, old)
        return base != old_base or not max(old.size, new.size) <= abs(start - old_start) < 1 << 31

    def _stored(self, store: Access, scalar: int) -> Value:
        g, value = self.g, store.values[scalar]
        position = locate(g, store.place_of(scalar, value.type.size), self.launch.size(store.place.memory))
        return g.apply(Op.SELECT, g.apply(Op.AND, store.place.guard, position.holds(g, value.type.size)), value, 0)

    def is_forwarded(self, access: Access) -> bool:
        if access.values:
            self.stores = {place: old for place, old in self.stores.items() if not self._overwrites(access, old)}
            if self._has_own_rows(access):
                self.stores = dict(list(self.stores.items())[-_MOST_REMEMBERED:]) | {access.place: access}
            return False
        store = self.stores.get(access.place)
        if not store or store.values[0].type is not access.results[0].type or store.size < access.size:
            return False
        for scalar, result in enumerate(access.results):
            result.become(self._stored(store, scalar))
        return True


def forward_stores(g: Graph, root: Join, launch: FrameValues) -> None:
    forwarder = _Forwarder(g, root, launch)
    for nest in [step for step in walk([root]) if isinstance(step, Nest)]:
        body: Steps = []
        for step in nest.body:
            if not isinstance(step, Access) or step.update:
                forwarder.stores = {}
            elif forwarder.is_forwarded(step):
                continue
            body.append(step)
        nest.body, forwarder.stores = body, {}
