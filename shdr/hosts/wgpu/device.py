"""A device and its queue."""

from __future__ import annotations

import threading
from collections.abc import Iterable
from typing import Any

import numpy as np
import wgpu

from shdr.hosts.wgpu.bindings import BindGroup, BindGroupLayout, PipelineLayout, stated_entries
from shdr.hosts.wgpu.buffers import Buffer
from shdr.hosts.wgpu.commands import CommandBuffer, CommandEncoder, QuerySet
from shdr.hosts.wgpu.common import bytes_of, kept, no_rendering, struct_of, validate
from shdr.hosts.wgpu.pipelines import ComputePipeline, ShaderModule
from shdr.hosts.wgpu.textures import Region, Sampler, Texture
from shdr.runtime.device.storage import Storage


class Queue(wgpu.GPUQueue):
    """Each call runs to its end on the caller's thread, one at a time."""

    def __init__(self) -> None:
        super().__init__("", None, None)
        self._lock = threading.RLock()

    def submit(self, command_buffers: Iterable[CommandBuffer]) -> None:
        actions = []
        for commands in command_buffers:
            if commands.actions is None:
                raise wgpu.GPUValidationError(f"{commands} has been submitted already")
            for resource in commands.resources:
                resource.require_ready()
            actions += commands.actions
            commands.actions, commands.resources = None, set()
        with self._lock:
            for action in actions:
                action()

    def write_buffer(
        self, buffer: Buffer, buffer_offset: int, data: Any, data_offset: int = 0, size: int | None = None
    ) -> None:
        given = bytes_of(data)[data_offset:][: size or None]
        if data_offset < 0 or size not in (None, 0, given.size):
            raise ValueError("data_offset and size do not lie within the data")
        validate(buffer_offset % 4 == given.size % 4 == 0, "the offset and the size of a write are multiples of 4")
        buffer.require_usage("COPY_DST")
        buffer.require_ready()
        with self._lock:
            buffer.part(buffer_offset, given.size).copy_from(Storage(given))

    def read_buffer(self, buffer: Buffer, buffer_offset: int = 0, size: int | None = None) -> memoryview:
        buffer.require_usage("COPY_SRC")
        buffer.require_ready()
        with self._lock:
            return buffer.part(buffer_offset, size or None).data.copy().data

    def write_texture(self, destination: Any, data: Any, data_layout: Any, size: Any) -> None:
        region = Region.of(destination, size, "COPY_DST")
        region.texture.require_ready()
        linear = region.laid_out(Storage(bytes_of(data)), struct_of(wgpu.TexelCopyBufferLayout, data_layout))
        with self._lock:
            region.texels[...] = linear

    def read_texture(self, source: Any, data_layout: Any, size: Any) -> memoryview:
        region, layout = Region.of(source, size, "COPY_SRC"), struct_of(wgpu.TexelCopyBufferLayout, data_layout)
        region.texture.require_ready()
        data = np.zeros(layout.offset + region.pitches(layout)[1] * len(region.texels), np.uint8)
        with self._lock:
            region.laid_out(Storage(data), layout)[...] = region.texels
        return data.data

    def on_submitted_work_done_async(self) -> wgpu.GPUPromise:
        with self._lock:
            return kept("on_submitted_work_done")


class Device(wgpu.GPUDevice):
    create_render_pipeline = create_render_pipeline_async = create_render_bundle_encoder = no_rendering

    def create_buffer(
        self, *, label: str = "", size: int, usage: int | str, mapped_at_creation: bool = False
    ) -> Buffer:
        return Buffer(self, label, size, usage, mapped_at_creation)

    def create_texture(self, **settings: Any) -> Texture:
        return Texture(self, **settings)

    def create_sampler(self, **settings: Any) -> Sampler:
        return Sampler(self, **settings)

    def create_bind_group_layout(self, *, label: str = "", entries: Iterable[Any]) -> BindGroupLayout:
        return BindGroupLayout(self, label, stated_entries(entries))

    def create_bind_group(self, *, label: str = "", layout: BindGroupLayout, entries: Iterable[Any]) -> BindGroup:
        return BindGroup(self, label, layout, entries)

    def create_pipeline_layout(
        self, *, label: str = "", bind_group_layouts: Any, immediate_size: int = 0
    ) -> PipelineLayout:
        validate(immediate_size <= self.limits["max-immediate-size"], "immediate_size is beyond max-immediate-size")
        return PipelineLayout(self, label, bind_group_layouts)

    def create_shader_module(self, *, label: str = "", code: str | bytes, compilation_hints: Any = ()) -> ShaderModule:
        return ShaderModule(self, label, code)

    def create_compute_pipeline(
        self, *, label: str = "", layout: PipelineLayout | str, compute: Any
    ) -> ComputePipeline:
        return ComputePipeline(self, label, layout, compute)

    def create_compute_pipeline_async(self, **settings: Any) -> wgpu.GPUPromise:
        return kept("create_compute_pipeline", self.create_compute_pipeline(**settings))

    def create_command_encoder(self, *, label: str = "") -> CommandEncoder:
        return CommandEncoder(self, label)

    def create_query_set(self, *, label: str = "", type: str, count: int) -> QuerySet:
        return QuerySet(self, label, type, count)

    def destroy(self) -> None:
        """Its objects hold nothing but memory, which goes with them."""

    def _poll(self, *args: object) -> None:
        """Programs call this private method of wgpu-py's own back end, to wait. Nothing is ever pending."""

    _poll_wait = _poll
