"""The kinds of slot, and which one a name gets."""

from __future__ import annotations

from shdr.runtime.binding.names import PICTURES, Selection, is_block
from shdr.runtime.binding.slots.buffers import BlockSlot, BufferSlot
from shdr.runtime.binding.slots.groups import GroupSlot, ListSlot, LocalSlot
from shdr.runtime.binding.slots.pictures import PictureElementSlot, PictureSlot
from shdr.runtime.binding.slots.values import PartSlot, UniformSlot
from shdr.runtime.binding.state import Slot, SlotTable
from shdr.support.errors import BindingError

__all__ = ["BlockSlot", "GroupSlot", "PictureSlot", "slot_for"]


def slot_for(binder: SlotTable, target: Selection) -> Slot:
    port = target.port
    if port.kind in PICTURES and target.whole and not target.indices:
        return PictureSlot(binder, target)
    if port.kind in PICTURES:
        if target.several or not target.whole:
            raise BindingError(f"'{target.name}' cannot be given by itself: give the whole of '{port.name}'")
        return PictureElementSlot(binder, target)
    if target.several:
        return ListSlot(binder, target)
    if port.kind == "local":
        return LocalSlot(binder, target)
    if target.whole and is_block(port):
        return BlockSlot(binder, target)
    if port.kind in ("buffer", "atomic_counter"):
        return BufferSlot(binder, target) if len(target.path) == is_block(port) else PartSlot(binder, target)
    return UniformSlot(binder, target)
