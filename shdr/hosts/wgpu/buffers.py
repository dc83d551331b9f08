"""Buffers, and mapping them."""

from __future__ import annotations

from typing import Any

import wgpu

from shdr.hosts.wgpu.common import Resource, bytes_of, flags_of, kept, validate
from shdr.runtime.device.storage import Storage

# What may go with each kind of mapping.
_BESIDE = {
    wgpu.BufferUsage.MAP_READ: wgpu.BufferUsage.COPY_DST,
    wgpu.BufferUsage.MAP_WRITE: wgpu.BufferUsage.COPY_SRC,
}


class Buffer(Resource, wgpu.GPUBuffer):
    """WebGPU starts a buffer as zeros, so to the checker none of it is unset."""

    usages = wgpu.BufferUsage

    def __init__(self, device: Any, label: str, size: int, usage: int | str, mapped: bool) -> None:
        super().__init__(label, None, device, int(size), flags_of(wgpu.BufferUsage, usage), "unmapped")
        validate(self.usage, "a buffer needs a usage")
        validate(0 <= size <= device.limits["max-buffer-size"], f"a buffer of {size:,} bytes is beyond max-buffer-size")
        for mapping, beside in _BESIDE.items():
            is_allowed = not self.usage & mapping or not self.usage & ~(mapping | beside)
            validate(is_allowed, "MAP_READ may go only with COPY_DST, and MAP_WRITE only with COPY_SRC")
        validate(not mapped or size % 4 == 0, "the size of a buffer that is mapped at creation is a multiple of 4")
        self._storage = Storage.allocate(self.size)
        self._mode, self._range = 0, range(0)  # of the present mapping
        self._views: list[memoryview] = []
        if mapped:
            self._map(wgpu.MapMode.READ | wgpu.MapMode.WRITE, range(self.size))

    def part(self, offset: int, size: int | None = None) -> Storage:
        """By default, up to the end."""
        size = self.size - offset if size is None else size
        is_inside = 0 <= offset <= offset + size <= self.size
        validate(is_inside, f"bytes {offset:,} to {offset + size:,} are not within the {self.size:,} of {self}")
        return self._storage.part(int(offset), int(size))

    def checked_range(self, offset: int | None, size: int | None, alignment: int, within: range | None = None) -> range:
        """Mistakes in these are a `ValueError` in wgpu-py."""
        within = range(self.size) if within is None else within
        start = within.start if offset is None else int(offset)
        stop = within.stop if size is None else start + int(size)
        if start % alignment or not within.start <= start < stop <= within.stop:
            raise ValueError(
                f"bytes {start:,} to {stop:,} must start at a multiple of {alignment}, "
                f"and be some of those from {within.start:,} to {within.stop:,}"
            )
        return range(start, stop)

    def require_ready(self) -> None:
        super().require_ready()
        validate(not self._mode, f"{self} is still mapped")

    def map_async(self, mode: int | str, offset: int = 0, size: int | None = None) -> wgpu.GPUPromise:
        mode = flags_of(wgpu.MapMode, mode.removesuffix("_NOSYNC") if isinstance(mode, str) else mode)
        if self._mode:
            raise RuntimeError(f"{self} is mapped already")
        self.require_ready()
        self.require_usage("MAP_READ" if mode == wgpu.MapMode.READ else "MAP_WRITE")
        mapped = self.checked_range(offset, size, 8)
        if len(mapped) % 4:
            raise ValueError("the size of a mapping is a multiple of 4")
        self._map(mode, mapped)
        return kept("buffer.map")

    def _map(self, mode: int, mapped: range) -> None:
        self._mode, self._range, self._map_state = mode, mapped, "mapped"

    def unmap(self) -> None:
        if not self._mode:
            raise RuntimeError(f"{self} is not mapped")
        while self._views:
            self._views.pop().release()
        self._mode, self._map_state = 0, "unmapped"

    def read_mapped(
        self, buffer_offset: int | None = None, size: int | None = None, *, copy: bool = True
    ) -> memoryview:
        data = self._mapped("READ", buffer_offset, size).data
        if copy:
            return data.copy().data
        self._views.append(view := data.data.toreadonly())
        return view

    def write_mapped(self, data: Any, buffer_offset: int | None = None) -> None:
        given = bytes_of(data)
        self._mapped("WRITE", buffer_offset, given.size).copy_from(Storage(given))

    def _mapped(self, mode: str, offset: int | None, size: int | None) -> Storage:
        if not self._mode & wgpu.MapMode[mode]:
            raise RuntimeError(f"{self} is not mapped in the mode {mode}")
        wanted = self.checked_range(offset, size, 8, self._range)
        return self.part(wanted.start, len(wanted))
