"""The `limits` option: holds a shader and its launches to the least that every device of an API must offer."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from shdr.engines.dispatch import Dispatch
from shdr.ir import images
from shdr.ir.analysis.usage import Usage
from shdr.ir.frame import FrameLayout
from shdr.ir.nodes import Memory, Space
from shdr.ir.program import Port, Program, Size
from shdr.support.errors import BindingError, CompileError
from shdr.support.span import Span

_ANY = math.inf


@dataclass(frozen=True, slots=True)
class Limits:
    """One API's figures. Counts of resources are for one stage."""

    api: str
    shared_bytes: int
    shared_rounding: int  # each shared variable counts as a multiple of so many bytes
    invocations: float  # in a workgroup
    local_size: tuple[float, float, float]
    workgroups: float  # along each axis
    push_constant_bytes: float
    parameter_bytes: float  # of all an OpenCL kernel's parameters
    sets: float
    storage_buffers: float
    storage_buffer_bytes: int
    uniform_blocks: float
    uniform_block_bytes: float
    textures: int
    samplers: int
    images: int
    image_side: int
    volume_side: int


# WebGPU's core defaults, Vulkan 1.0, OpenGL 4.3 and the full profile of OpenCL 1.2. OpenCL promises work-groups of
# only one work-item, which no real kernel could be held to.
_FIGURES = {
    "api": ("WebGPU", "Vulkan", "OpenGL", "OpenCL"),
    "shared_bytes": (16384, 16384, 32768, 32768),
    "shared_rounding": (16, 1, 1, 1),
    "invocations": (256, 128, 1024, _ANY),
    "local_size": ((256, 256, 64), (128, 128, 64), (1024, 1024, 64), (_ANY, _ANY, _ANY)),
    "workgroups": (65535, 65535, 65535, _ANY),
    "push_constant_bytes": (64, 128, 0, 1024),
    "parameter_bytes": (_ANY, _ANY, _ANY, 1024),
    "sets": (4, 4, 1, _ANY),
    "storage_buffers": (8, 4, 8, _ANY),
    "storage_buffer_bytes": (1 << 27, 1 << 27, 1 << 24, 1 << 27),
    "uniform_blocks": (12, 12, 12, 8),
    "uniform_block_bytes": (65536, 16384, 16384, 65536),
    "textures": (16, 16, 16, 128),
    "samplers": (16, 16, 16, 16),
    "images": (4, 4, 8, 8),
    "image_side": (8192, 4096, 16384, 8192),
    "volume_side": (2048, 256, 2048, 2048),
}
LIMITS = {
    str(api).lower(): Limits(**{name: row[column] for name, row in _FIGURES.items()})  # type: ignore[arg-type]
    for column, api in enumerate(_FIGURES["api"])
}


class _Need(NamedTuple):
    amount: int
    limit: float
    what: str  # with a place for the amount
    span: Span | None = None


class Portability:
    """Tests one program. Only the resources that its entry point can reach count."""

    def __init__(self, program: Program, usage: Usage, name: str) -> None:
        self._program, self._limits = program, LIMITS[name]
        self._ports = [port for port in program.ports if usage.uses(port)]
        shared = [each for each in usage.read | usage.written if each.space is Space.SHARED and not each.scratch]
        self._shared = sorted(shared, key=lambda each: (each.size or 0, each.name))

    def check_shader(self) -> None:
        entry = self._program.entry
        excesses = [need for need in self._shader_needs() if need.amount > need.limit]
        spans = [need.span or (entry.span if entry else None) for need in excesses]
        if errors := [CompileError(span, self._said(need)) for need, span in zip(excesses, spans, strict=True) if span]:
            raise CompileError.of(errors)

    def check_local_size(self, size: Size) -> None:
        self._check_launch(self._workgroup_needs(size))

    def check_launch(self, dispatch: Dispatch, layout: FrameLayout) -> None:
        self._check_launch(self._launch_needs(dispatch, layout))

    def _check_launch(self, needs: Iterator[_Need]) -> None:
        for need in needs:
            if need.amount > need.limit:
                raise BindingError(self._said(need))

    def _said(self, need: _Need) -> str:
        return f"{need.what.replace('{}', f'{need.amount:,}')}, but {self._limits.api} promises only {need.limit:,}"

    def _shared_need(self, sizes: dict[Memory, int]) -> _Need:
        rounding = self._limits.shared_rounding
        total = sum(-(-sizes.get(each, each.size or 0) // rounding) * rounding for each in self._shared)
        largest = self._shared[-1].span if self._shared else None
        return _Need(total, self._limits.shared_bytes, "a workgroup takes {} bytes of shared memory", largest)

    def _workgroup_needs(self, size: Size) -> Iterator[_Need]:
        yield _Need(math.prod(size), self._limits.invocations, "a workgroup has {} invocations")
        if math.prod(size) <= self._limits.invocations:
            for axis, count, limit in zip("xyz", size, self._limits.local_size, strict=True):
                yield _Need(count, limit, f"a workgroup has {{}} invocations along {axis}")

    def _shader_needs(self) -> Iterator[_Need]:
        limits, program = self._limits, self._program
        yield self._shared_need({})
        if program.stage == "compute" and program.local_size:
            yield from self._workgroup_needs(program.local_size)
        for port in self._ports:
            size = port.shape.size if port.shape else 0
            if port.kind == "push_constant":
                yield _Need(size, limits.push_constant_bytes, "the push constants take {} bytes", port.span)
            elif port.kind == "uniform_block":
                yield _Need(size, limits.uniform_block_bytes, f"'{port.name}' takes {{}} bytes", port.span)
            if port.set is not None:
                yield _Need(port.set + 1, limits.sets, f"'{port.name}' needs {{}} descriptor sets", port.span)
        if program.language == "opencl":
            size = sum(port.shape.size if port.kind == "uniform" and port.shape else 8 for port in program.ports)
            yield _Need(size, limits.parameter_bytes, "the kernel's parameters take {} bytes")
        yield from self._counts()

    def _counts(self) -> Iterator[_Need]:
        limits = self._limits
        classes = {
            "storage buffers": limits.storage_buffers,
            "uniform or constant buffers": limits.uniform_blocks,
            "textures": limits.textures,
            "samplers": limits.samplers,
            "storage images": limits.images,
        }
        for name, limit in classes.items():
            ports = [port for port in self._ports if _class_of(port) == name]
            rows = {_slot(port): port.memories for port in ports}
            yield _Need(
                sum(map(len, rows.values())), limit, f"the shader uses {{}} {name}", ports[-1].span if ports else None
            )

    def _launch_needs(self, dispatch: Dispatch, layout: FrameLayout) -> Iterator[_Need]:
        limits, grid = self._limits, dispatch.grid
        yield self._shared_need(dispatch.shared_sizes)
        if self._program.stage == "compute":
            yield from self._workgroup_needs(grid.local_size)
        # Where shdr chose the local size, the count of workgroups says nothing of a device's.
        if self._program.stage == "compute" and (self._program.local_size or grid.local_size != (1, 1, 1)):
            for axis, size, local in zip("xyz", grid.size, grid.local_size, strict=True):
                yield _Need(-(-size // local), limits.workgroups, f"the launch has {{}} workgroups along {axis}")
        for port in self._ports:
            for row in port.memories:
                if port.kind == "buffer":
                    size = sum(dispatch.arrays[memory].nbytes for memory in row if memory in dispatch.arrays)
                    most = limits.uniform_block_bytes if port.constant else limits.storage_buffer_bytes
                    yield _Need(size, most, f"'{port.name}' has {{}} bytes")
                elif port.image and port.image.dimension not in ("Buffer", "Sampler") and port.kind != "input":
                    sizes = images.LEVEL.unpack_from(dispatch.frame, layout.uniforms[row[1]] + images.SIZES_HEADER.size)
                    is_volume = port.image.dimension == "3D"
                    limit = limits.volume_side if is_volume else limits.image_side
                    yield _Need(max(sizes[: 2 + is_volume]), limit, f"'{port.name}' has {{}} texels along one side")


def _slot(port: Port) -> object:
    """Blocks in one slot are views of one buffer."""
    return port if port.binding is None else (port.set or 0, port.register, port.binding)


def _class_of(port: Port) -> str | None:
    if port.image and port.image.dimension == "Sampler":
        return "samplers"
    if port.constant:
        return "uniform or constant buffers"
    classes = {"buffer": "storage buffers", "uniform_block": "uniform or constant buffers", "texture": "textures"}
    return "storage images" if port.kind == "image" else classes.get(port.kind)
