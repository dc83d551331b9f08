"""Finds the stores that should bypass the cache (non-temporal stores), in a launch whose buffers outgrow it.

    store out[%i] = %x      ->      store_runs out + %i * 4, %x, streaming=16

An ordinary store first reads its line from memory, which is a third of all that a copy moves. A non-temporal one does
not, but it is slow unless whole lines are written at once, and are not read again soon.
"""

from __future__ import annotations

from shdr.ir.nodes import Memory, Space
from shdr.lanes import tuning
from shdr.lanes.analysis import estimates
from shdr.lanes.analysis.effects import Effects
from shdr.lanes.build.storage import accesses_in
from shdr.lanes.ir.flow import Access, Effect, Join, Loop, Step, call_effect, walk
from shdr.lanes.ir.values import Value


def streaming_stores(root: Join, tile: Value, invocations: int) -> dict[Step, int]:
    """Each with the alignment that its address needs. `tile` grows by one for each item of so many invocations.

    NumPy aligns arrays to 16 bytes only. That will do where each item goes on from where the last one ended.
    """
    steps = list(walk([root]))
    if any(call_effect(step) is not Effect.PURE for step in steps):
        return {}
    effects = Effects(root, no_alias=True)
    read = {step.place.memory for step in steps if isinstance(step, Access) and (step.results or step.update)}
    innermost = {inner: loop for loop in steps if isinstance(loop, Loop) for inner in walk(loop.body)}

    def is_written_once(memory: Memory, stores: list[Access]) -> bool:
        moves = all(
            any(term.index.born >= innermost[store].id for term in store.place.terms)
            for store in stores
            if store in innermost
        )
        return moves and len({store.size for store in stores}) == 1 and not effects.overlaps(memory, read)

    buffers = accesses_in(root, Space.BUFFER)
    found = [store for memory, stores in buffers.items() if is_written_once(memory, stores) for store in stores]
    slopes = estimates.slopes(root.body, {tile: 1})

    def goes_on(store: Access) -> bool:
        return store not in innermost and estimates.bytes_moved(store, slopes) == invocations * store.size

    are_few = len(found) <= tuning.MOST_OPEN_LINES
    return {store: 16 if are_few and goes_on(store) else tuning.CACHE_LINE for store in found}
