"""A RetroArch preset as a pipeline: a step for each pass, and steps that keep pictures for the next frame."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from shdr.conventions import retroarch
from shdr.conventions.retroarch_presets import COPYING_SHADER, Picture, Preset, format_named
from shdr.front.text.reading import read_source
from shdr.front.text.settings import Settings
from shdr.ir.shapes import Vector
from shdr.ir.stages import FragmentProgram
from shdr.runtime.kernel import Kernel
from shdr.support.errors import did_you_mean
from shdr.tools.data import DataError, ignore
from shdr.tools.data.files import about
from shdr.tools.jobs.arrays import given_array
from shdr.tools.jobs.formats import BUFFER_FORMATS
from shdr.tools.jobs.job import ArraySource, Job, ShaderRun
from shdr.tools.jobs.slots import slot_of
from shdr.tools.jobs.stages import Adapter, Stage, load_kernel

Size = tuple[int, int]

_INPUT_NAMES = ("Source", "Texture", "Original", "OrigTexture")
_OUTPUT_NAMES = ("FragColor", "gl_FragColor")
_NEAREST = {"filter": "nearest"}


def preset_stages(job: Job, adapt: Adapter) -> tuple[list[Stage], dict[str, ArraySource]]:
    """The steps of one frame, and the buffers that they start from."""
    with about(job.shader):
        if job.groups or job.offset or not {"entry", "kind", "local_size", "vertex"}.isdisjoint(job.options):
            raise DataError("a preset takes a size, but no workgroups, offset, entry, kind or vertex shader")
        chain = _Chain(job, adapt)
        return chain.stages(), chain.buffers


class _Chain:
    """Makes a preset's steps. Buffers have the job's own names where it gives any, and else those of `.slang`."""

    def __init__(self, job: Job, adapt: Adapter) -> None:
        self._job, self._adapt = job, adapt
        self._preset = preset = Preset(job.shader)
        self._options = {"unset": "zero", **job.options}  # as a driver leaves a uniform that its host does not know
        self._pragmas = [self._pragmas_of(each.shader) for each in preset.passes]
        pairs = zip(preset.passes, self._pragmas, strict=True)
        self._aliases = [list(filter(None, (each.alias, pragmas.name))) for each, pragmas in pairs]
        self._parameters = self._parameter_values()
        self._copier = load_kernel(ShaderRun(COPYING_SHADER, {"engine": job.options.get("engine")}))

        self._input = next((name for name in _INPUT_NAMES if name in job.inputs), _INPUT_NAMES[0])
        self._output = next((name for name in _OUTPUT_NAMES if name in job.outputs), _OUTPUT_NAMES[0])
        if self._input not in job.inputs:
            raise DataError(f"a preset needs the picture to filter, as the texture '{self._input}'")
        self._original = self._size_of(self._input, job.inputs[self._input])
        asked = job.size or job.outputs.get(self._output, ArraySource()).extent
        if asked and len(asked) != 2:
            raise DataError("the size of a preset's viewport is a width and a height")
        self._viewport: Size = (asked[0], asked[1]) if asked else self._original
        self._sizes = preset.sizes(self._original, self._viewport)
        self._viewport = self._viewport if asked else self._sizes[-1]
        self._is_direct = preset.passes[-1].scales is None  # the last pass draws straight into the viewport
        self._kept: set[Picture] = set()  # those from earlier frames that some pass samples
        self._look_up_sizes: dict[str, Size] = {}
        self.buffers: dict[str, ArraySource] = {}

    def stages(self) -> list[Stage]:
        last = len(self._preset.passes) - 1
        stages = [self._pass(number) for number in range(last + 1)]
        if not self._is_direct:
            stages.append(self._copy(Picture("output", last), self._output, self._viewport, "rgba8"))
        for number in sorted(each.number for each in self._kept if each.kind == "feedback"):
            kept = self._buffer(Picture("feedback", number))
            stages.append(self._copy(Picture("output", number), kept, self._sizes[number], self._format(number)))
        for age in range(max((each.number for each in self._kept if each.kind == "original"), default=0), 0, -1):
            kept = self._buffer(Picture("original", age))
            stages.append(self._copy(Picture("original", age - 1), kept, self._original, "rgba32f"))
        used = {name for stage in stages for name in stage.bind.values()}
        _require_known("picture", [*self._job.inputs, *self._job.outputs], [self._input, *used])
        return stages

    def _pragmas_of(self, shader: Path) -> retroarch.Pragmas:
        with about(shader):
            return retroarch.pragmas(read_source(shader), Settings())

    def _parameter_values(self) -> dict[str, Any]:
        """All passes share the parameters that any declares."""
        initial = {name: value for each in reversed(self._pragmas) for name, value in each.parameters.items()}
        settings = self._preset.settings
        _require_known("parameter", self._job.uniforms, [*initial, *retroarch.CONSTANTS])
        chosen = {name: settings[name].number for name in initial if name in settings and settings[name].text}
        return {**initial, **chosen, **self._job.uniforms}

    def _size_of(self, name: str, source: ArraySource) -> Size:
        if source.has_content:
            with about(name):
                shape = given_array(name, source, slot_of(self._copier, "Source"), False, ignore).shape
        else:
            shape = source.shape or (source.extent or ())[::-1]
        if len(shape) < 2:
            raise DataError(f"{name}: a picture has a width and a height")
        return shape[1], shape[0]

    def _pass(self, number: int) -> Stage:
        each = self._preset.passes[number]
        kernel = load_kernel(ShaderRun(each.shader, self._options))
        if not isinstance(kernel.program, FragmentProgram) or "FragColor" not in kernel.program.aliases:
            raise DataError(f"{each.shader} is not one of RetroArch's shaders, with two stages and one output")
        names = self._preset.pictures(number, self._aliases)
        textures = {
            port.name: self._picture(port.name, names, each.shader)
            for port in kernel.program.ports
            if port.kind == "texture" and kernel.usage.uses(port)
        }
        self._kept.update(textures.values())
        bind = {name: self._buffer(picture) for name, picture in textures.items()}
        bind["FragColor"] = self._buffer(Picture("output", number))
        launch = ShaderRun(
            each.shader,
            size=self._sizes[number],
            uniforms=dict(self._uniforms(kernel, names)),
            bind=bind,
            samplers={name: self._preset.sampler(picture) for name, picture in textures.items()},
            formats={"FragColor": self._format(number)},
            frame_period=each.frame_period,
        )
        return Stage(launch, self._adapt(kernel), bind)

    def _copy(self, picture: Picture, target: str, size: Size, format: str) -> Stage:
        if format.endswith("i"):
            raise DataError(f"a pass that writes {format} can be neither fed back nor shown")
        bind = {"Source": self._buffer(picture), "FragColor": target}
        launch = ShaderRun(
            COPYING_SHADER, size=size, bind=bind, samplers={"Source": _NEAREST}, formats={"FragColor": format}
        )
        return Stage(launch, self._copier, bind)

    def _format(self, number: int) -> str:
        if self._is_direct and number == len(self._preset.passes) - 1:
            return "rgba8"
        each, stated = self._preset.passes[number], self._pragmas[number].format
        if each.format != "rgba8" or not stated or not self._preset.is_slang:  # a preset's own choice wins
            return each.format
        if (format := format_named(stated)) not in BUFFER_FORMATS:
            raise DataError(f"{each.shader}: there is no format {stated}")
        return format

    def _picture(self, sampler: str, names: Mapping[str, Picture], shader: Path) -> Picture:
        if self._preset.is_slang:
            if sampler not in names:
                hint = did_you_mean(sampler, names) or "it is no look-up texture, and no earlier pass has that alias"
                raise DataError(f"{shader}: nothing gives the texture '{sampler}'; {hint}")
            return names[sampler]
        stem = sampler if sampler in self._preset.look_ups else sampler.removesuffix("Texture")
        return names.get(stem, names[""])  # a sampler that is never set reads the first unit, which has the source

    def _buffer(self, picture: Picture) -> str:
        kind, number, name = picture
        if kind == "look-up":
            self.buffers[name] = ArraySource(file=self._preset.look_ups[name].file)
            return name
        if kind == "original" and not number:
            return self._input
        if kind == "output":
            if self._is_direct and number == len(self._preset.passes) - 1:
                return self._output
            return next((alias for alias in self._aliases[number] if alias in self._job.outputs), f"PassOutput{number}")
        name = f"PassFeedback{number}" if kind == "feedback" else f"OriginalHistory{number}"
        self.buffers[name] = ArraySource(extent=self._size(picture))
        return name

    def _size(self, picture: Picture) -> Size:
        kind, number, name = picture
        if kind != "look-up":
            return self._original if kind == "original" else self._sizes[number]
        if name not in self._look_up_sizes:
            source = self._job.inputs.get(name) or ArraySource(file=self._preset.look_ups[name].file)
            self._look_up_sizes[name] = self._size_of(name, source)
        return self._look_up_sizes[name]

    def _uniforms(self, kernel: Kernel, names: Mapping[str, Picture]) -> Iterator[tuple[str, Any]]:
        """Those that differ from what a pass has by itself."""
        assert isinstance(kernel.program, FragmentProgram)
        for port, field in retroarch.uniforms(kernel.program):
            memory, shape = port.memories[0][0], field.shape
            is_read = kernel.usage.bytes_read(memory, memory.size or 0) >> field.offset & ((1 << shape.size) - 1)
            if not is_read or not isinstance(shape, Vector):
                continue
            values = self._value(field.name, names)
            if values is not None:
                values = tuple(each if shape.scalar.is_float else int(each) for each in values[: shape.count])
                # The frame count goes by its plain name, under which an animation advances it.
                is_plain = port.kind == "uniform" or field.name == "FrameCount"
                name = field.name if is_plain else f"{kernel.names.ports[port].name}.{field.name}"
                yield name, values[0] if shape.count == 1 else values

    def _value(self, name: str, names: Mapping[str, Picture]) -> tuple[Any, ...] | None:
        if name in self._parameters:
            return (self._parameters[name],)
        if name == "FinalViewportSize":
            return retroarch.size_vector(*self._viewport)
        if name in retroarch.ASPECTS:
            return (self._original[0] / self._original[1],)
        stem = retroarch.measured_by(name)
        return None if stem is None or name == "OutputSize" else self._size_vector(names.get(stem))

    def _size_vector(self, picture: Picture | None) -> tuple[float, ...]:
        return retroarch.size_vector(*self._size(picture)) if picture else (0, 0, 0, 0)


def _require_known(kind: str, given: Iterable[str], known: list[str]) -> None:
    for name in given:
        if name not in known:
            hint = did_you_mean(name, known) or f"it has {', '.join(sorted(set(known))[:20])}"
            raise DataError(f"the preset has no {kind} '{name}'; {hint}")
