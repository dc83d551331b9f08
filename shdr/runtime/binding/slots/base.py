"""What all slots share, and those that hold no data of their own."""

from __future__ import annotations

import copy
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from shdr.runtime.arrays import Local, as_array, describe, is_array
from shdr.runtime.binding.frame import Binding
from shdr.runtime.binding.names import Target
from shdr.support.errors import BindingError

if TYPE_CHECKING:
    from shdr.runtime.binding.binder import Binder


class Slot:
    def __init__(self, binder: Binder, target: Target) -> None:
        self.binder, self.target, self.name = binder, target, target.name
        self._parts: dict[str | int, Slot] = {}

    def put(self, binding: Binding, value: Any) -> None:
        raise NotImplementedError

    def kept(self, value: Any) -> object:
        """What a step remembers of a value, to bind it again. Only memory that it is to watch stays the caller's."""
        return copy.deepcopy(value) if isinstance(value, list | tuple) else value

    def part(self, key: str | int) -> Slot:
        """The slot of a member, an element or a path."""
        if key not in self._parts:
            self._parts[key] = self.binder.slot(f"{self.name}[{key}]" if isinstance(key, int) else f"{self.name}.{key}")
        return self._parts[key]

    def put_members(self, binding: Binding, members: Mapping[Any, object]) -> None:
        for key, value in members.items():
            self.part(key if isinstance(key, int) and key >= 0 else str(key)).put(binding, value)

    def refuse(self, value: object, wanted: str) -> BindingError:
        return BindingError(f"{self.target} takes {wanted}, but was given {describe(value)}")


class ListSlot(Slot):
    """An array of blocks or of counters."""

    def put(self, binding: Binding, value: Any) -> None:
        length = self.target.port.array[len(self.target.indices)]
        if self.target.port.kind == "atomic_counter" and is_array(value):
            counters = as_array(value, self.name)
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
