"""Slots for images, textures, and a fragment shader's inputs and outputs."""

from __future__ import annotations

from typing import Any

from shdr.runtime.binding.names import Selection
from shdr.runtime.binding.state import Binding, Slot, SlotTable
from shdr.support.errors import BindingError


class PictureSlot(Slot):
    """An image, a texture, or a fragment shader's input or output; or a whole array of them."""

    def __init__(self, binder: SlotTable, target: Selection) -> None:
        from shdr.runtime.images import ports as images

        super().__init__(binder, target)
        self._bind, self._written = images.bind, binder.usage.writes(target.port)

    def put(self, binding: Binding, value: Any) -> None:
        port = self.target.port
        if (port in binding.rows or port in binding.picture_lists) and not binding.overriding:
            raise BindingError(f"'{self.name}' was given twice")
        binding.values[self] = value
        self.place(binding, value)

    def kept(self, value: Any) -> object:
        return list(value) if isinstance(value, list) else value

    def place(self, binding: Binding, value: object) -> None:
        port = self.target.port
        if port.array and isinstance(value, list | tuple):
            binding.picture_lists[port] = list(value)
        binding.rows[port] = self._bind(port, value, self._written)
        for memories, row in zip(port.memories, binding.rows[port], strict=False):
            texels, sizes, words = memories
            binding.supply(texels, row.array)
            binding.supply(sizes, row.sizes)
            binding.supply(words, row.words)


class PictureElementSlot(Slot):
    """One of an array of images or textures."""

    def put(self, binding: Binding, value: Any) -> None:
        port, row = self.target.port, self.target.row
        elements = binding.picture_lists.setdefault(port, [])
        elements += [None] * (row + 1 - len(elements))
        if elements[row] is not None and not binding.overriding:
            raise BindingError(f"'{self.name}' was given twice")
        elements[row] = value
        binding.values[self] = value
        binding.rows.pop(port, None)  # the binder places the list once it is complete
