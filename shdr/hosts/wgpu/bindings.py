"""Bind groups, their layouts, and the layouts of pipelines."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import wgpu

from shdr.hosts.wgpu.buffers import Buffer
from shdr.hosts.wgpu.common import Resource, flags_of, struct_of, validate
from shdr.hosts.wgpu.textures import Sampler, Texture, TextureView, view_dimension
from shdr.ir.program import Port
from shdr.runtime.device.storage import Storage

Bound = Storage | TextureView | Sampler

_USAGES = {
    "uniform": "UNIFORM",
    "storage": "STORAGE",
    "texture": "TEXTURE_BINDING",
    "storage texture": "STORAGE_BINDING",
}


class Entry(NamedTuple):
    """What a layout asks for at one binding."""

    kind: str  # "sampler", or a key of `_USAGES`
    dimension: str | None = None  # of a texture's view
    read_only: bool = False
    dynamic: bool = False
    least_size: int = 0
    format: str | None = None
    is_visible: bool = True  # to compute shaders
    is_optional: bool = False  # in an automatic layout, as it has no effect on what the shader does

    @staticmethod
    def stated(given: wgpu.BindGroupLayoutEntry) -> Entry:
        parts = [
            part for part in (given.buffer, given.sampler, given.texture, given.storage_texture) if part is not None
        ]
        if len(parts) != 1:
            raise ValueError("an entry of a layout has exactly one of buffer, sampler, texture and storage_texture")
        if given.buffer is not None:
            buffer = struct_of(wgpu.BufferBindingLayout, given.buffer)
            validate(buffer.type in wgpu.BufferBindingType, f"'{buffer.type}' is not a type of buffer binding")
            kind = buffer.type.removeprefix("read-only-")
            entry = Entry(kind, None, kind != buffer.type, bool(buffer.has_dynamic_offset), buffer.min_binding_size)
        elif given.texture is not None:
            entry = Entry("texture", struct_of(wgpu.TextureBindingLayout, given.texture).view_dimension)
        elif given.storage_texture is not None:
            image = struct_of(wgpu.StorageTextureBindingLayout, given.storage_texture)
            entry = Entry("storage texture", image.view_dimension, image.access == "read-only", format=image.format)
        else:
            entry = Entry("sampler")
        return entry._replace(is_visible=bool(flags_of(wgpu.ShaderStage, given.visibility) & wgpu.ShaderStage.COMPUTE))

    @staticmethod
    def declared(port: Port) -> Entry:
        if port.image is None:
            return Entry("storage" if port.kind == "buffer" else "uniform")
        if port.image.dimension == "Sampler":
            return Entry("sampler")
        return Entry("texture" if port.kind == "texture" else "storage texture", view_dimension(port.image))

    def __str__(self) -> str:
        noun = f"{self.kind} buffer" if self.kind in ("uniform", "storage") else self.kind
        return " ".join(filter(None, ("a", "read-only" * self.read_only, self.dimension, noun)))


class BindGroupLayout(wgpu.GPUBindGroupLayout):
    def __init__(self, device: Any, label: str, entries: Mapping[int, Entry]) -> None:
        super().__init__(label, None, device)
        self.entries = dict(sorted(entries.items()))


def stated_entries(entries: Iterable[Any]) -> dict[int, Entry]:
    stated = [struct_of(wgpu.BindGroupLayoutEntry, entry) for entry in entries]
    by_binding = {int(entry.binding): Entry.stated(entry) for entry in stated}
    validate(len(by_binding) == len(stated), "two entries of the layout have one binding")
    return by_binding


class PipelineLayout(wgpu.GPUPipelineLayout):
    def __init__(self, device: Any, label: str, groups: Sequence[BindGroupLayout | None]) -> None:
        super().__init__(label, None, device)
        validate(len(groups) <= device.limits["max-bind-groups"], "the layout has more groups than max-bind-groups")
        self.groups = {index: group for index, group in enumerate(groups) if group}


class _Range(NamedTuple):
    buffer: Buffer
    offset: int
    size: int


class BindGroup(wgpu.GPUBindGroup):
    def __init__(self, device: Any, label: str, layout: BindGroupLayout, entries: Iterable[Any]) -> None:
        super().__init__(label, None, device)
        self.layout = layout
        self.resources: list[Resource] = []
        self._given: dict[int, _Range | TextureView | Sampler] = {}
        for each in (struct_of(wgpu.BindGroupEntry, entry) for entry in entries):
            validate(each.binding in layout.entries, f"the layout has no binding {each.binding}")
            validate(each.binding not in self._given, f"the binding {each.binding} is given twice")
            self._given[each.binding] = self._checked(each.binding, each.resource)
        for binding, entry in layout.entries.items():
            validate(binding in self._given or entry.is_optional, f"the binding {binding}, {entry}, is not given")

    def _checked(self, binding: int, given: Any) -> _Range | TextureView | Sampler:
        entry = self.layout.entries[binding]
        given = given.create_view() if isinstance(given, Texture) else given
        wrong = f"the binding {binding} takes {entry}"
        if isinstance(given, Sampler):
            validate(entry.kind == "sampler", f"{wrong}, not a sampler")
            return given
        if isinstance(given, TextureView):
            validate(entry.dimension == given.dimension, f"{wrong}, not a {given.dimension} texture")
            validate(
                entry.format in (None, given.stored.name), f"{wrong} of {entry.format}, not of {given.stored.name}"
            )
            validate(entry.kind == "texture" or len(given.levels) == 1, f"{wrong}, whose view has one mip level")
            self._use(given.texture, entry)
            return given
        if not isinstance(given, Buffer | Mapping):
            raise TypeError(f"{wrong}, not {type(given).__name__}")
        validate(entry.kind in ("uniform", "storage"), f"{wrong}, not a buffer")
        place = struct_of(wgpu.BufferBinding, {"buffer": given} if isinstance(given, Buffer) else given)
        size = place.buffer.part(place.offset, place.size or None).data.size
        self._require_aligned(place.offset, entry)
        least, most = max(entry.least_size, 1), self._device.limits[f"max-{entry.kind}-buffer-binding-size"]
        validate(least <= size <= most, f"{wrong} of {least:,} to {most:,} bytes, not {size:,}")
        self._use(place.buffer, entry)
        return _Range(place.buffer, place.offset, size)

    def _use(self, resource: Resource, entry: Entry) -> None:
        resource.require_usage(_USAGES[entry.kind])
        self.resources.append(resource)

    def _require_aligned(self, offset: int, entry: Entry) -> None:
        limit = f"min-{entry.kind}-buffer-offset-alignment"
        validate(offset % self._device.limits[limit] == 0, f"the offset {offset:,} is not a multiple of {limit}")

    def bound(self, dynamic_offsets: Sequence[int]) -> dict[int, Bound]:
        """What each binding stands for. The offsets go to the dynamic ones, in the order of their numbers."""
        dynamic = [binding for binding, entry in self.layout.entries.items() if entry.dynamic]
        validate(len(dynamic) == len(dynamic_offsets), f"{self} takes {len(dynamic)} dynamic offsets")
        offsets = dict(zip(dynamic, map(int, dynamic_offsets), strict=True))
        for binding, offset in offsets.items():
            validate(offset >= 0, "a dynamic offset cannot be below zero")
            self._require_aligned(offset, self.layout.entries[binding])
        return {
            binding: each.buffer.part(each.offset + offsets.get(binding, 0), each.size)
            if isinstance(each, _Range)
            else each
            for binding, each in self._given.items()
        }
