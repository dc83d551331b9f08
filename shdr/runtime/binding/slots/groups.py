"""Slots that hold no data of their own."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from shdr.runtime.arrays import Local, as_array, describe, is_array
from shdr.runtime.binding.state import Binding, Slot
from shdr.runtime.tensors import is_tensor
from shdr.support.errors import BindingError


class ListSlot(Slot):
    """An array of blocks or of counters."""

    def put(self, binding: Binding, value: Any) -> None:
        length = self.target.port.array[len(self.target.indices)]
        if self.target.port.kind == "atomic_counter" and is_array(value):
            counters = value if is_tensor(value) else as_array(value, self.name)
            value = [counters[index, ...] for index in range(length)] if counters.shape[:1] == (length,) else value
        if isinstance(value, Mapping):
            self.put_members(binding, value)
        elif isinstance(value, list | tuple) and len(value) <= length:
            self.put_members(binding, dict(enumerate(value)))
        else:
            raise self.refuse(value, f"a list of {length}")


class GroupSlot(Slot):
    """A struct of samplers or a block of inputs, whose members are resources in their own right."""

    def put(self, binding: Binding, value: Any) -> None:
        if not isinstance(value, Mapping | list | tuple):
            raise BindingError(f"'{self.name}' takes a dict or a list of its parts, but was given {describe(value)}")
        self.put_members(binding, value if isinstance(value, Mapping) else dict(enumerate(value)))


class LocalSlot(Slot):
    def put(self, binding: Binding, value: Any) -> None:
        memory = self.target.port.memories[0][0]
        if not isinstance(value, Local):
            raise self.refuse(value, "shdr.Local(nbytes)")
        if memory in binding.shared_sizes and not binding.overriding:
            raise BindingError(f"'{self.name}' was given twice")
        binding.values[self] = value
        binding.shared_sizes[memory] = int(value.nbytes)
