"""Keeps copies of host arrays on the device for as long as a run of steps lasts."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Sequence
from contextlib import AbstractContextManager
from typing import Any, NamedTuple

import numpy as np

from shdr.engines.gpu.device import Device
from shdr.support.errors import ShdrError


def address(array: np.ndarray) -> int:
    return int(array.__array_interface__["data"][0])


class Mirror(ABC):
    """Describes a device object that copies some contiguous host arrays. Equal keys mean the same object."""

    name: str
    arrays: Sequence[np.ndarray]
    key: Hashable

    def overlaps(self, other: Mirror) -> bool:
        return any(np.may_share_memory(mine, theirs) for mine in self.arrays for theirs in other.arrays)

    @abstractmethod
    def create(self, device: Device) -> Any:
        """Returns the handle that the other methods take."""

    @abstractmethod
    def upload(self, device: Device, handle: Any) -> None: ...

    @abstractmethod
    def download(self, device: Device, handle: Any, index: int) -> None:
        """Copies back to `arrays[index]`."""

    @abstractmethod
    def release(self, device: Device, handle: Any) -> None: ...


class GlBuffer(Mirror):
    """Arrays at byte offsets of one buffer."""

    def __init__(self, name: str, arrays: Sequence[np.ndarray], offsets: Sequence[int], least_size: int = 0) -> None:
        self.name, self.arrays, self.offsets = name, arrays, offsets
        ends = (offset + array.nbytes for offset, array in zip(offsets, arrays, strict=True))
        self.size = max(1, least_size, *ends)
        self.key = self.size, *((address(array), array.nbytes) for array in arrays), *offsets

    def create(self, device: Device) -> Any:
        if self.size > device.largest_buffer:
            raise ShdrError(f"'{self.name}' has {self.size:,} bytes, and {device.name} takes {device.largest_buffer:,}")
        return device.context.buffer(reserve=self.size)

    def upload(self, device: Device, handle: Any) -> None:
        for offset, array in zip(self.offsets, self.arrays, strict=True):
            if array.nbytes:
                handle.write(array.reshape(-1).view(np.uint8), offset)

    def download(self, device: Device, handle: Any, index: int) -> None:
        if (array := self.arrays[index]).nbytes:
            handle.read_into(array.reshape(-1).view(np.uint8), array.nbytes, self.offsets[index])

    def release(self, device: Device, handle: Any) -> None:
        handle.release()


class Use(NamedTuple):
    mirror: Mirror
    written: frozenset[int] = frozenset()  # indices into the mirror's arrays


class _Resident:
    def __init__(self, mirror: Mirror, handle: Any) -> None:
        self.mirror, self.handle = mirror, handle
        self.current = False
        self.unsaved: dict[int, Mirror] = {}  # for each array that the device changed, a mirror that may write it
        self.aliases: list[_Resident] = []  # other copies of the same host memory


class Residence:
    """Data goes through the host only where two steps see the same memory in different forms.

    The host's arrays are touched only inside `access`, which raises once their owner has stopped waiting.
    """

    def __init__(self, device: Device, access: AbstractContextManager[None]) -> None:
        self._device, self._access = device, access
        self._residents: dict[Hashable, _Resident] = {}

    def handles(self, uses: Sequence[Use]) -> list[Any]:
        """Brings a step's data up to date, and takes note of what it will write."""
        residents = [self._current(use.mirror) for use in uses]
        for use, resident in zip(uses, residents, strict=True):
            resident.unsaved.update(dict.fromkeys(use.written, use.mirror))
            for alias in resident.aliases if use.written else ():
                alias.current = False
        return [resident.handle for resident in residents]

    def save(self) -> None:
        self._save(self._residents.values())

    def release(self) -> None:
        for resident in self._residents.values():
            resident.mirror.release(self._device, resident.handle)

    def _current(self, mirror: Mirror) -> _Resident:
        resident = self._residents.get(mirror.key) or self._admit(mirror)
        if not resident.current:
            self._save(resident.aliases)
            with self._access:
                mirror.upload(self._device, resident.handle)
            self._device.check(f"take '{mirror.name}'")
            resident.current = True
        return resident

    def _admit(self, mirror: Mirror) -> _Resident:
        resident = _Resident(mirror, mirror.create(self._device))
        resident.aliases = [other for other in self._residents.values() if mirror.overlaps(other.mirror)]
        for alias in resident.aliases:
            alias.aliases.append(resident)
        self._residents[mirror.key] = resident
        return resident

    def _save(self, residents: Iterable[_Resident]) -> None:
        for resident in residents:
            while resident.unsaved:
                self._device.context.finish()
                index, mirror = resident.unsaved.popitem()
                with self._access:
                    mirror.download(self._device, resident.handle, index)
                self._device.check(f"give back '{mirror.name}'")
