"""The one adapter: its features and its limits."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from typing import Any

import wgpu

from shdr import __version__
from shdr.hosts.wgpu.common import kept, no_rendering
from shdr.hosts.wgpu.device import Device, Queue
from shdr.runtime.device.executable import DEFAULT_SUBGROUP_SIZE
from shdr.support import limits

_FEATURES = {
    *("core-features-and-limits", "shader-f16", "subgroups", "timestamp-query"),
    *("float32-filterable", "bgra8unorm-storage", "texture-formats-tier1", "texture-formats-tier2"),
    # wgpu's own.
    *("immediates", "subgroup", "texture-format16bit-norm", "texture-adapter-specific-format-features"),
}
_LANGUAGE_FEATURES = {
    "readonly_and_readwrite_storage_textures",
    "packed_4x8_integer_dot_product",
    "unrestricted_pointer_parameters",
    "pointer_composite_access",
}
_PER_STAGE = ("sampled-textures", "samplers", "storage-buffers", "storage-textures", "uniform-buffers")
_LIMITS = {
    "max-texture-dimension-1d": 16384,
    "max-texture-dimension-2d": 16384,
    "max-texture-dimension-3d": 2048,
    "max-texture-array-layers": 2048,
    "max-bind-groups": 8,
    "max-bindings-per-bind-group": 1000,
    "max-immediate-size": 256,
    **{f"max-dynamic-{kind}-buffers-per-pipeline-layout": 64 for kind in ("uniform", "storage")},
    **{f"max-{kind}-per-shader-stage": 256 for kind in _PER_STAGE},
    "max-uniform-buffer-binding-size": limits.PRIVATE_BYTES,
    "max-storage-buffer-binding-size": (1 << 32) - 4,
    "min-uniform-buffer-offset-alignment": 32,
    "min-storage-buffer-offset-alignment": 32,
    "max-buffer-size": 1 << 36,
    "max-compute-workgroup-storage-size": 1 << 20,
    "max-compute-invocations-per-workgroup": limits.WORKGROUP_INVOCATIONS,
    **{f"max-compute-workgroup-size-{axis}": limits.WORKGROUP_INVOCATIONS for axis in "xyz"},
    "max-compute-workgroups-per-dimension": 65535,
    # Programs ask for these as a matter of course, so they have WebGPU's defaults although nothing renders.
    "max-bind-groups-plus-vertex-buffers": 24,
    "max-vertex-buffers": 8,
    "max-vertex-attributes": 16,
    "max-vertex-buffer-array-stride": 2048,
    "max-inter-stage-shader-variables": 16,
    "max-color-attachments": 8,
    "max-color-attachment-bytes-per-sample": 32,
}


class GPUAdapter(wgpu.GPUAdapter):
    def __init__(self) -> None:
        info = {"vendor": "shdr", "architecture": "", "device": "shdr", "description": f"shdr {__version__}"}
        info |= {"adapter_type": "CPU", "backend_type": "shdr"}
        numbers = {"vendor_id": 0, "device_id": 0} | dict.fromkeys(
            ("subgroup_min_size", "subgroup_max_size"), DEFAULT_SUBGROUP_SIZE
        )
        super().__init__(None, set(_FEATURES), dict(_LIMITS), wgpu.GPUAdapterInfo(info | numbers))

    def request_device_async(
        self,
        *,
        label: str = "",
        required_features: Iterable[str] = (),
        required_limits: Mapping[str, int | None] | None = None,
        default_queue: Any = None,
    ) -> wgpu.GPUPromise:
        """As in wgpu-py's own back end, a limit that is not asked for is the adapter's."""
        features = set(map(_hyphenated, required_features))
        if lacking := sorted(features - self.features):
            kind = RuntimeError if set(lacking) <= set(wgpu.FeatureName) else KeyError
            raise kind(f"shdr's adapter lacks the features {', '.join(lacking)}")
        wanted = {_hyphenated(name): value for name, value in (required_limits or {}).items() if value is not None}
        for name, value in wanted.items():
            own = self.limits[name]
            if value < own if name.startswith("min") else value > own:
                raise RuntimeError(f"the limit {name} of shdr's adapter is {own:,}, so it cannot be {value:,}")
        return kept("request_device", Device(label, None, self, features, self.limits | wanted, Queue()))


def _hyphenated(name: str) -> str:
    """wgpu-py also takes names with underscores, and in camel case."""
    return re.sub(r"_|(?<=[a-z])(?=[A-Z]|\dD)", "-", name).lower()


class _Gpu(wgpu.GPU):
    get_canvas_context = no_rendering

    def request_adapter_sync(self, **preferences: Any) -> GPUAdapter:
        return GPUAdapter()

    def request_adapter_async(self, **preferences: Any) -> wgpu.GPUPromise:
        return kept("request_adapter", GPUAdapter())

    def enumerate_adapters_sync(self) -> list[GPUAdapter]:
        return [GPUAdapter()]

    def enumerate_adapters_async(self) -> wgpu.GPUPromise:
        return kept("enumerate_adapters", [GPUAdapter()])

    @property
    def wgsl_language_features(self) -> set[str]:
        return set(_LANGUAGE_FEATURES)


GPU = _Gpu()
