"""The formats that a pipeline's step may choose for an image that it writes."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace

from shdr.ir.images import FORMATS, ChannelType
from shdr.tools.data import DataError
from shdr.tools.jobs.job import ArraySource, ShaderRun

_SRGB = "srgb8_alpha8"
_PACKED = (
    ChannelType.RGB10_A2,
    ChannelType.R11F_G11F_B10F,
)  # only a shader's own declaration can tell these from uint32

BUFFER_FORMATS = {name: format for name, format in FORMATS.items() if format.storage not in _PACKED}
BUFFER_FORMATS[_SRGB] = FORMATS["rgba8"]


def formatted(sources: Mapping[str, ArraySource], launches: Iterable[ShaderRun]) -> dict[str, ArraySource]:
    """The sources of the buffers for which a step has chosen a format."""
    names: dict[str, str] = {}
    for launch in launches:
        for name, format in launch.formats.items():
            if (earlier := names.setdefault(buffer := launch.bind[name], format)) != format:
                raise DataError(f"{buffer}: one step gives it the format {earlier}, and another {format}")
    return {buffer: _in_format(sources.get(buffer, ArraySource()), name) for buffer, name in names.items()}


def _in_format(source: ArraySource, name: str) -> ArraySource:
    storage, channels = BUFFER_FORMATS[name]
    sampler = {**source.sampler, "srgb": True} if name == _SRGB else source.sampler
    return replace(source, dtype=storage.name.lower(), channels=channels, sampler=sampler)
