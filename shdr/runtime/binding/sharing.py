"""Blocks of one kind with the same set and binding, which are views of one memory."""

from __future__ import annotations

from typing import Any

import numpy as np

from shdr.ir.program import Port
from shdr.runtime.arrays import flat_bytes
from shdr.runtime.binding.slots import BlockSlot
from shdr.runtime.binding.state import Binding, Slot, SlotTable
from shdr.runtime.device.pointers import address_of
from shdr.support.errors import BindingError


class SharedBlocks:
    def __init__(self, binder: SlotTable) -> None:
        self._binder = binder
        self.groups = binder.names.sharing()
        self._group_of = {port: group for group in self.groups for port in group}

    def partners(self, port: Port) -> list[Port]:
        return [other for other in self._group_of.get(port, ()) if other is not port]

    def is_later_view(self, port: Port) -> bool:
        return port in self._group_of and self._group_of[port][0] is not port

    def any_view(self, port: Port) -> Slot:
        """The slot for a port's position."""
        views = [self._binder.slot_at(self._binder.names.ports[each]) for each in self._group_of.get(port, [port])]
        return views[0] if len(views) == 1 else _AnyView(views)

    def complete(self, binding: Binding) -> None:
        """Lays each block that was not given over the memory of one that was."""
        for group in self.groups:
            for row in range(max(len(port.memories) for port in group)):
                blocks = [self._block(port, row) for port in group if row < len(port.memories)]
                given = [block for block in blocks if block.mask & binding.given]
                if len(given) > 1 and group[0].kind == "buffer":
                    _check_same_memory(binding, given)
                for block in blocks:
                    if given and block not in given:
                        for start, memory in _pieces(binding, given[0]):
                            block.share(binding, memory, start)

    def _block(self, port: Port, row: int) -> BlockSlot:
        slot = self._binder.slot_at(self._binder.names.row(port, row))
        assert isinstance(slot, BlockSlot)
        return slot


class _AnyView(Slot):
    """Gives a positional argument to the first view that it fits."""

    def __init__(self, views: list[Slot]) -> None:
        super().__init__(views[0].binder, views[0].target)
        self._views = views

    def put(self, binding: Binding, value: Any) -> None:
        refusals = []
        for view in self._views:
            try:
                return view.put(binding, value)
            except BindingError as refusal:
                refusals.append(refusal)
        raise refusals[0]


def _pieces(binding: Binding, block: BlockSlot) -> list[tuple[int, np.ndarray]]:
    """The memory that was given for a block, as (offset in the block, bytes)."""
    if (whole := binding.blocks.get((block.target.port, block.target.row))) is not None:
        return [(0, whole)]
    if block.target.port.kind != "buffer":
        start = binding.layout.uniforms[block.memories[0]]
        return [(0, np.frombuffer(bytes(binding.frame[start : start + block.shape.size]), np.uint8))]
    members = zip(block.shape.fields, block.memories, strict=True)
    return [(field.offset, flat_bytes(binding.arrays[memory])) for field, memory in members if memory in binding.arrays]


def _check_same_memory(binding: Binding, blocks: list[BlockSlot]) -> None:
    origins = [
        {address_of(memory) - start for start, memory in _pieces(binding, block) if memory.size} for block in blocks
    ]
    for block, origin in zip(blocks[1:], origins[1:], strict=True):
        if origin and origins[0] and origin != origins[0] and (block.written or not _equal(binding, block, blocks[0])):
            raise BindingError(
                f"'{blocks[0].name}' and '{block.name}' have one binding, and so one memory, but were given "
                "different arrays; give just one of them"
            )


def _equal(binding: Binding, one: BlockSlot, other: BlockSlot) -> bool:
    """Copies of one strided input differ in their addresses alone."""
    pairs = zip(_pieces(binding, one), _pieces(binding, other), strict=False)
    return all(first[0] == second[0] and np.array_equal(first[1], second[1]) for first, second in pairs)
