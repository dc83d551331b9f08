"""Shader modules and compute pipelines."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any

import wgpu

from shdr.front import languages, modules
from shdr.front.text.settings import Settings
from shdr.hosts.capture import CapturedSource
from shdr.hosts.kernels import HostKernel
from shdr.hosts.wgpu.bindings import BindGroupLayout, Bound, Entry, PipelineLayout
from shdr.hosts.wgpu.common import kept, struct_of, validate
from shdr.hosts.wgpu.textures import Sampler, TextureView
from shdr.ir.module import Module
from shdr.ir.nodes import Space
from shdr.ir.program import Language, Port, Size
from shdr.ir.shapes import Array, Shape, Struct
from shdr.runtime import grids
from shdr.runtime.binding.dtypes import extent
from shdr.runtime.device.arguments import Arguments
from shdr.runtime.device.storage import Storage
from shdr.runtime.images import ports as images
from shdr.runtime.images.texture import Texture
from shdr.support.errors import BindingError, CompileError

Place = tuple[int, int]  # a group and a binding

_SUFFIXES: dict[Language, str] = {"wgsl": ".wgsl", "spirv": ".spv", "glsl": ".comp"}


@contextmanager
def _as_validation_errors() -> Iterator[None]:
    try:
        yield
    except (CompileError, BindingError) as error:
        raise wgpu.GPUValidationError(str(error)) from None


class ShaderModule(wgpu.GPUShaderModule):
    def __init__(self, device: Any, label: str, code: str | bytes) -> None:
        super().__init__(label, None, device)
        if not isinstance(code, str | bytes):
            raise TypeError("a shader's code is a str of WGSL or GLSL, or the bytes of SPIR-V")
        if isinstance(code, bytes) and not code.startswith(languages.SPIRV_MAGIC):
            raise ValueError("these bytes are not a SPIR-V module")
        self.language: Language = "spirv"
        if isinstance(code, str):
            self.language = "glsl" if code.lstrip().startswith("#version") else "wgsl"
            if self.language == "wgsl" and "subgroup" in device.features and "subgroup" in code:
                code = f"enable subgroups; {code}"  # wgpu's own feature needs no directive
        self._code = code
        if self.language != "glsl" or "comp" in label.lower():  # in wgpu-py, GLSL's label tells its stage
            with _as_validation_errors():
                self.read({})

    def read(self, constants: Mapping[str | int, Any]) -> Module:
        """Messages call the file by the module's label, if it has one."""
        settings = Settings(constants=constants)
        name = self.label or f"shader{_SUFFIXES[self.language]}"
        file = languages.identify(name, self._code, settings, self.language, "compute").file
        return modules.read(file, settings, self.language, "compute" if self.language == "glsl" else None)

    def source(self, entry: str, constants: Mapping[str | int, Any]) -> CapturedSource:
        content = self._code if isinstance(self._code, bytes) else self._code.encode(errors="replace")
        options: dict[str, Any] = {"constants": {str(key): value for key, value in constants.items()}}
        return CapturedSource(
            _SUFFIXES[self.language], content, options | ({} if self.language == "glsl" else {"entry": entry})
        )

    def get_compilation_info_async(self) -> wgpu.GPUPromise:
        return kept("get_compilation_info", [])  # errors were raised, and shdr has no warnings


class ComputePipeline(wgpu.GPUComputePipeline):
    """An entry point with its overrides set, and the layout that its bind groups must have."""

    def __init__(self, device: Any, label: str, layout: PipelineLayout | str, compute: Any) -> None:
        super().__init__(label, None, device)
        with _as_validation_errors():
            self._kernel = kernel = _kernel(struct_of(wgpu.ProgrammableStage, compute))
        self.local_size = kernel.program.local_size or (1, 1, 1)
        self._check_limits()
        ports = kernel.program.ports
        self._immediates = [port for port in ports if port.kind == "push_constant"]
        placed = [(port, (port.set or 0, port.binding)) for port in ports if port.binding is not None]
        self._places: dict[Port, Place] = {port: place for port, place in placed if kernel.usage.uses(port)}
        for port in filter(kernel.usage.uses, ports):
            validate(port in self._places or port in self._immediates, f"'{port.name}' has no binding")
            validate(not port.array, f"'{port.name}' is an array of resources, which WebGPU lacks")
        self.is_automatic = not isinstance(layout, PipelineLayout)
        if isinstance(layout, PipelineLayout):
            self.groups = layout.groups
            self.check_layouts(self.groups)
        else:
            validate(layout == "auto", f"a pipeline's layout is a GPUPipelineLayout or 'auto', not {layout!r}")
            self.groups = self._automatic_layouts(placed)

    def _check_limits(self) -> None:
        limits, (x, y, z) = self._device.limits, self.local_size
        needs = {"size-x": x, "size-y": y, "size-z": z, "storage-size": self._kernel.usage.bytes_in(Space.SHARED)}
        named = {f"max-compute-workgroup-{name}": count for name, count in needs.items()}
        for name, count in (named | {"max-compute-invocations-per-workgroup": x * y * z}).items():
            validate(count <= limits[name], f"the shader needs {count:,} of {name}, but that is {limits[name]:,}")

    def _automatic_layouts(self, placed: list[tuple[Port, Place]]) -> dict[int, BindGroupLayout]:
        groups: list[dict[int, Entry]] = [{} for _ in range(max((group + 1 for _, (group, _) in placed), default=0))]
        for port, (group, binding) in placed:
            if port in self._places or binding not in groups[group]:
                groups[group][binding] = Entry.declared(port)._replace(is_optional=port not in self._places)
        return {index: BindGroupLayout(self._device, "", entries) for index, entries in enumerate(groups)}

    def get_bind_group_layout(self, index: int) -> BindGroupLayout:
        validate(index in self.groups, f"the pipeline has no bind group {index}")
        return self.groups[index]

    def check_layouts(self, layouts: Mapping[int, BindGroupLayout]) -> None:
        for port, (group, binding) in self._places.items():
            wanted, what = (
                Entry.declared(port),
                f"'{port.instance or port.name}', at group {group} and binding {binding},",
            )
            given = layouts[group].entries.get(binding) if group in layouts else None
            if given is None or not given.is_visible:
                raise wgpu.GPUValidationError(f"{what} is used, but has no entry that is visible to compute shaders")
            is_barred = given.read_only and self._kernel.usage.writes(port)
            validate(given[:2] == wanted[:2] and not is_barred, f"{what} is {wanted}, but the layout has {given}")

    def chosen(self, groups: Mapping[int, Mapping[int, Bound]]) -> dict[Port, Bound]:
        """What each port gets from bind groups whose layouts have been checked."""
        chosen = {}
        for port, (group, binding) in self._places.items():
            validate(binding in groups[group], f"'{port.name}' is used, but the bind group {group} lacks it")
            chosen[port] = given = groups[group][binding]
            if isinstance(given, Storage) and port.shape:
                least = _least_size(port.shape)
                validate(given.data.size >= least, f"'{port.name}' needs {least:,} bytes, but has {given.data.size:,}")
            elif isinstance(given, TextureView) and port.image:
                is_alike = port.image.scalar.value[0] == given.stored.seen_as
                validate(is_alike, f"'{port.name}' has texels of {port.image.scalar.value}, unlike {given.stored.name}")
                if port.kind == "image" and not port.image.format and not given.stored.is_plain:
                    raise NotImplementedError(
                        f"'{port.name}' must declare its format for shdr to use {given.stored.name}"
                    )
        levels = max((len(each.levels) for each in chosen.values() if isinstance(each, TextureView)), default=1)
        for each in chosen.values():
            if isinstance(each, Sampler):
                each.require_no_clamp(levels)
        return chosen

    def dispatch(self, chosen: Mapping[Port, Bound], immediates: bytes, groups: Size) -> None:
        if 0 in groups:
            return
        with _as_validation_errors():
            arguments = self._kernel.arguments()
            for port in self._immediates:
                arguments.put_uniform(port, immediates.ljust(port.memories[0][0].size or 0, b"\0"))
            for port, given in chosen.items():
                self._put(arguments, port, given)
            self._kernel.prepared(arguments, grids.of_groups(groups, self.local_size))()

    def _put(self, arguments: Arguments, port: Port, given: Bound) -> None:
        if isinstance(given, Storage):
            if port.kind == "buffer":
                arguments.put_buffer(port, given)
            else:
                arguments.put_uniform(port, given.data[: port.memories[0][0].size].tobytes())
            return
        if isinstance(given, Sampler):
            texture = given.settings
        else:
            texture = given.sampled() if port.kind == "texture" else Texture(given.levels[0])
        arguments.put_image(port, images.bind(port, texture, self._kernel.usage.writes(port))[0], texture)


def _kernel(stage: wgpu.ProgrammableStage) -> HostKernel:
    constants = {int(key) if str(key).isdecimal() else key: value for key, value in (stage.constants or {}).items()}
    constants = {key: value if isinstance(value, int) else float(value) for key, value in constants.items()}
    with modules.translating():
        module = stage.module.read(constants)
        names = [each.name for each in module.entry_points if each.stage == "compute"]
        listed = ", ".join(names) or "none"
        name = stage.entry_point or (names[0] if len(names) == 1 else "")
        validate(name in names, f"entry_point must name one of the module's compute entry points: {listed}")
        program = module.program(name)
    return HostKernel(program, name, partial(stage.module.source, name, constants))


def _least_size(shape: Shape) -> int:
    """An open array counts with one element."""
    last = shape.fields[-1] if isinstance(shape, Struct) and shape.fields else None
    if last and isinstance(last.shape, Array) and last.shape.length is None:
        return last.offset + last.shape.stride
    return extent(shape)
