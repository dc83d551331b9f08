"""Recording commands: encoders, compute passes, and timestamps."""

from __future__ import annotations

import time
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import wgpu

from shdr.hosts.wgpu.bindings import BindGroup, Bound
from shdr.hosts.wgpu.buffers import Buffer
from shdr.hosts.wgpu.common import Resource, bytes_of, no_rendering, struct_of, validate
from shdr.hosts.wgpu.pipelines import ComputePipeline
from shdr.hosts.wgpu.textures import Region
from shdr.runtime.device.queue import Action
from shdr.runtime.device.storage import Storage

_ROW_ALIGNMENT = 256


class QuerySet(wgpu.GPUQuerySet):
    def __init__(self, device: Any, label: str, type: str, count: int) -> None:
        super().__init__(label, None, device, type, count)
        if type != "timestamp":
            no_rendering()
        validate("timestamp-query" in device.features, "timestamps need the feature timestamp-query")
        self.times = np.zeros(count, np.uint64)  # in nanoseconds

    def stamp(self, index: int) -> Action:
        validate(0 <= index < self.count, f"{self} has {self.count} queries, so none is numbered {index}")
        return lambda: self.times.put(index, time.perf_counter_ns())

    def destroy(self) -> None:
        """There is nothing to free early."""


class CommandBuffer(wgpu.GPUCommandBuffer):
    def __init__(self, device: Any, label: str, actions: list[Action], resources: set[Resource]) -> None:
        super().__init__(label, None, device)
        self.actions: list[Action] | None = actions  # None once it has been submitted
        self.resources = resources


class _DebugMarkers:
    def push_debug_group(self, group_label: str) -> None:
        """No tool shows these."""

    def pop_debug_group(self) -> None:
        """As `push_debug_group`."""

    def insert_debug_marker(self, marker_label: str) -> None:
        """As `push_debug_group`."""


class CommandEncoder(_DebugMarkers, wgpu.GPUCommandEncoder):
    begin_render_pass = no_rendering

    def __init__(self, device: Any, label: str) -> None:
        super().__init__(label, None, device)
        self.actions: list[Action] = []
        self.resources: set[Resource] = set()
        self.state = "open"

    def _require_open(self) -> None:
        validate(self.state == "open", f"{self} is {self.state}")

    def record(self, action: Action, *resources: Resource) -> None:
        self._require_open()
        self.actions.append(action)
        self.resources.update(resources)

    def begin_compute_pass(self, *, label: str = "", timestamp_writes: Any = None) -> ComputePass:
        self._require_open()
        return ComputePass(self, label, timestamp_writes)

    def finish(self, *, label: str = "") -> CommandBuffer:
        self._require_open()
        self.state = "finished"
        return CommandBuffer(self._device, label, self.actions, self.resources)

    def clear_buffer(self, buffer: Buffer, offset: int = 0, size: int | None = None) -> None:
        cleared = buffer.checked_range(offset, size, 4)
        self.record(partial(_words(buffer, cleared.start, len(cleared), "COPY_DST").fill, bytes(4)), buffer)

    def copy_buffer_to_buffer(
        self, source: Buffer, source_offset: int, destination: Buffer, destination_offset: int, size: int | None = None
    ) -> None:
        validate(source is not destination, "a buffer cannot be copied into itself")
        part = _words(source, source_offset, size, "COPY_SRC")
        target = _words(destination, destination_offset, part.data.size, "COPY_DST")
        self.record(partial(target.copy_from, part), source, destination)

    def copy_buffer_to_texture(self, source: Any, destination: Any, copy_size: Any) -> None:
        region = Region.of(destination, copy_size, "COPY_DST")
        buffer, linear = _linear(source, region, "COPY_SRC")
        self.record(partial(np.copyto, region.texels, linear), buffer, region.texture)

    def copy_texture_to_buffer(self, source: Any, destination: Any, copy_size: Any) -> None:
        region = Region.of(source, copy_size, "COPY_SRC")
        buffer, linear = _linear(destination, region, "COPY_DST")
        self.record(partial(np.copyto, linear, region.texels), buffer, region.texture)

    def copy_texture_to_texture(self, source: Any, destination: Any, copy_size: Any) -> None:
        one, other = Region.of(source, copy_size, "COPY_SRC"), Region.of(destination, copy_size, "COPY_DST")
        formats = {each.texture.format.removesuffix("-srgb") for each in (one, other)}
        validate(len(formats) == 1, f"a copy cannot change {one.texture.format} into {other.texture.format}")
        self.record(partial(np.copyto, other.texels, one.texels), one.texture, other.texture)

    def resolve_query_set(
        self, query_set: QuerySet, first_query: int, query_count: int, destination: Buffer, destination_offset: int
    ) -> None:
        validate(0 <= first_query <= first_query + query_count <= query_set.count, f"{query_set} has too few queries")
        times = Storage(query_set.times[first_query : first_query + query_count].view(np.uint8))
        target = _words(destination, destination_offset, times.data.size, "QUERY_RESOLVE")
        self.record(partial(target.copy_from, times), destination)


def _words(buffer: Buffer, offset: int, size: int | None, usage: str) -> Storage:
    if offset % 4 or (size or 0) % 4:
        raise ValueError(f"an offset and a size in a buffer are multiples of 4, unlike {offset} and {size}")
    buffer.require_usage(usage)
    return buffer.part(offset, size)


def _linear(given: Any, region: Region, usage: str) -> tuple[Buffer, np.ndarray]:
    """The buffer's side of a copy to or from a texture."""
    layout = struct_of(wgpu.TexelCopyBufferInfo, given)
    if (layout.bytes_per_row or 0) % _ROW_ALIGNMENT:
        raise ValueError(f"bytes_per_row is a multiple of {_ROW_ALIGNMENT}, unlike {layout.bytes_per_row}")
    layout.buffer.require_usage(usage)
    return layout.buffer, region.laid_out(layout.buffer.part(0), layout)


class ComputePass(_DebugMarkers, wgpu.GPUComputePassEncoder):
    """Holds the current pipeline and bind groups, and records each dispatch in its encoder."""

    def __init__(self, encoder: CommandEncoder, label: str, timestamp_writes: Any) -> None:
        super().__init__(label, None, encoder._device)
        self._encoder: CommandEncoder | None = encoder
        self._pipeline: ComputePipeline | None = None
        self._groups: dict[int, BindGroup] = {}
        self._bound: dict[int, dict[int, Bound]] = {}
        self._immediates = bytearray()
        self._last_stamp: Action | None = None
        if timestamp_writes:
            writes = struct_of(wgpu.ComputePassTimestampWrites, timestamp_writes)
            if writes.beginning_of_pass_write_index is not None:
                self.record(writes.query_set.stamp(writes.beginning_of_pass_write_index))
            if writes.end_of_pass_write_index is not None:
                self._last_stamp = writes.query_set.stamp(writes.end_of_pass_write_index)
        encoder.state = "in a pass that has not ended"

    def _open_encoder(self) -> CommandEncoder:
        if self._encoder is None:
            raise wgpu.GPUValidationError(f"{self} has ended")
        return self._encoder

    def record(self, action: Action, *resources: Resource) -> None:
        encoder = self._open_encoder()
        encoder.actions.append(action)
        encoder.resources.update(resources)

    def end(self) -> None:
        if self._last_stamp:
            self.record(self._last_stamp)
        self._open_encoder().state, self._encoder = "open", None

    def set_pipeline(self, pipeline: ComputePipeline) -> None:
        self._pipeline = pipeline

    def set_bind_group(
        self,
        index: int,
        bind_group: BindGroup,
        dynamic_offsets_data: Sequence[int] = (),
        dynamic_offsets_data_start: int | None = None,
        dynamic_offsets_data_length: int | None = None,
    ) -> None:
        offsets = list(dynamic_offsets_data)
        if dynamic_offsets_data_start is not None and dynamic_offsets_data_length is not None:
            offsets = offsets[dynamic_offsets_data_start:][:dynamic_offsets_data_length]
        self._bound[index], self._groups[index] = bind_group.bound(offsets), bind_group

    def set_immediates(self, range_offset: int, data: Any, data_offset: int = 0, data_size: int | None = None) -> None:
        given = bytes_of(data)[data_offset:][:data_size]
        end, most = range_offset + given.size, self._device.limits["max-immediate-size"]
        if min(range_offset, data_offset) < 0 or data_size not in (None, given.size) or end > most:
            raise ValueError(
                f"immediates must lie within their data, and within the {most} bytes of max-immediate-size"
            )
        self._immediates += bytes(max(end - len(self._immediates), 0))
        self._immediates[range_offset:end] = given.tobytes()

    def dispatch_workgroups(
        self, workgroup_count_x: int, workgroup_count_y: int = 1, workgroup_count_z: int = 1
    ) -> None:
        counts = int(workgroup_count_x), int(workgroup_count_y), int(workgroup_count_z)
        validate(self._is_allowed(counts), f"{counts} workgroups are beyond max-compute-workgroups-per-dimension")
        dispatch, resources = self._dispatch()
        self.record(partial(dispatch, counts), *resources)

    def dispatch_workgroups_indirect(self, indirect_buffer: Buffer, indirect_offset: int) -> None:
        words = _words(indirect_buffer, indirect_offset, 12, "INDIRECT").data.view(np.uint32)
        dispatch, resources = self._dispatch()

        def dispatch_if_allowed() -> None:
            if self._is_allowed(counts := tuple(words.tolist())):  # WebGPU skips any other
                dispatch(counts)

        self.record(dispatch_if_allowed, indirect_buffer, *resources)

    def _is_allowed(self, counts: Sequence[int]) -> bool:
        return min(counts) >= 0 and max(counts) <= self._device.limits["max-compute-workgroups-per-dimension"]

    def _dispatch(self) -> tuple[Any, list[Resource]]:
        """The present state, as a function of the numbers of workgroups; and what it uses."""
        if (pipeline := self._pipeline) is None:
            raise wgpu.GPUValidationError("no pipeline is set")
        for index, layout in pipeline.groups.items():
            is_needed = any(not entry.is_optional for entry in layout.entries.values())
            validate(index in self._groups or not is_needed, f"the bind group {index} is not set")
            is_alike = pipeline.is_automatic or not is_needed or self._groups[index].layout.entries == layout.entries
            validate(is_alike, f"the bind group {index} has another layout than the pipeline's")
        groups = {index: group for index, group in self._groups.items() if index in pipeline.groups}
        pipeline.check_layouts({index: group.layout for index, group in groups.items()})
        resources = [resource for group in groups.values() for resource in group.resources]
        return partial(pipeline.dispatch, pipeline.chosen(self._bound), bytes(self._immediates)), resources
