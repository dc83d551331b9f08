"""From a `Job` to something that can be called: making its arrays, and binding them to its shaders."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from shdr.ir.program import Role
from shdr.ir.stages import FragmentProgram
from shdr.runtime.arrays import Local, Raw
from shdr.runtime.images.ports import Texture
from shdr.runtime.steps import Pipeline, Step
from shdr.support.errors import Remedy
from shdr.tools.data import DataError, Notify, ignore
from shdr.tools.data.files import about
from shdr.tools.data.pictures import storage_of
from shdr.tools.data.pictures.pixels import with_channels
from shdr.tools.jobs.animation import clock
from shdr.tools.jobs.arrays import extent_of, given_array, is_reinterpreted, made_array
from shdr.tools.jobs.description import read_pipeline
from shdr.tools.jobs.formats import formatted
from shdr.tools.jobs.job import ArraySource, Extent, Job, RepeatedRuns, is_pipeline, is_preset
from shdr.tools.jobs.presets import preset_stages
from shdr.tools.jobs.slots import Destination, numbers_taken
from shdr.tools.jobs.stages import Adapter, Stage, load_kernel, only_stage, pipeline_stages, unchanged

_LOCAL_MEMORY = "a __local pointer takes a size in bytes, as in local:1024"


@dataclass(frozen=True, slots=True)
class Prepared:
    """A job that is ready to run, as often as wanted. Each run changes `arrays` in place."""

    job: Job
    run: Callable[[], None]
    stages: list[Stage]
    steps: list[Step]  # one for each stage
    sources: Mapping[str, ArraySource]
    arrays: dict[str, np.ndarray]  # by the job's own names
    slots: dict[str, Destination]  # for each array, the first place that takes it
    written: list[str]
    upside_down: bool  # the arrays' first row is a picture's last

    @property
    def outputs(self) -> list[str]:
        """The job's, or if it names none, all that is written."""
        return list(self.job.outputs or self.written)

    def frames(self) -> Iterator[int]:
        """Runs each frame on the same arrays, so that a simulation carries on, and then gives its number."""
        for frame in range(self.job.frames or 1):
            if frame:
                self._advance(frame)
            self.run()
            yield frame

    def run_all(self) -> None:
        for _ in self.frames():
            pass

    def _advance(self, frame: int) -> None:
        for name, source in self.sources.items():
            if source.files and (slot := self.slots[name]).image_axes <= 2:
                current = replace(source, file=source.files[frame % len(source.files)])
                array = given_array(name, current, slot, self.upside_down, ignore)
                if (array.shape, array.dtype) != (self.arrays[name].shape, self.arrays[name].dtype):
                    raise DataError(f"{current.file}: its size or depth is not that of {source.file}")
                self.arrays[name][...] = array
        for stage, step in zip(self.stages, self.steps, strict=True):
            now = clock(frame, self.job.rate, stage.launch.uniforms, stage.launch.frame_period)
            step.update(**numbers_taken(step.kernel, now))

    def upright(self, array: np.ndarray) -> np.ndarray:
        return array[::-1] if self.upside_down else array

    def is_opaque(self, name: str) -> bool:
        """Shadertoy and RetroArch show no alpha, so their shaders often leave it at zero."""
        return self.slots[name].port.role is Role.OPAQUE_COLOUR and self.arrays[name].shape[2:] == (4,)

    def as_picture(self, name: str, array: np.ndarray) -> np.ndarray:
        return self.upright(with_channels(array[..., :3], 4, ignore) if self.is_opaque(name) else array)


def prepare(job: Job, notify: Notify = ignore, adapt: Adapter = unchanged) -> Prepared:
    """`adapt` may replace each kernel once it is loaded."""
    aliases: dict[str, str] = {}
    if is_preset(job.shader):
        stages, buffers = preset_stages(job, adapt)
        plan = RepeatedRuns(1, tuple(stage.launch for stage in stages))
        sampled = {buffer for stage in stages for buffer in stage.bind.values()}  # a source may give only its size
        job = replace(job, inputs={name: source for name, source in job.inputs.items() if name in sampled})
    elif is_pipeline(job.shader):
        plan, buffers = read_pipeline(job.shader)
        stages = pipeline_stages(job, plan, buffers, adapt)
    else:
        plan, buffers = RepeatedRuns(1, (job,)), {}
        stage, aliases = only_stage(job, adapt(load_kernel(job)))
        stages = [stage]
    slots = {stage.bind[name]: slot for stage in reversed(stages) for name, slot in stage.slots.items()}
    slots |= {alias: slots[name] for alias, name in aliases.items()}

    outputs = {name: _start(source, slots[name]) for name, source in job.outputs.items()}
    sized = {name: source for name, source in outputs.items() if source.has_size or name not in buffers}
    sources = buffers | sized | dict(job.inputs)
    sources |= formatted(sources, plan.launches())
    programs = [stage.kernel.program for stage in stages]
    from_bottom = any(isinstance(each, FragmentProgram) and not each.top_row_first for each in programs)
    upside_down = job.origin == "bottom" or (job.origin is None and from_bottom)
    arrays = _make_arrays(stages, sources, upside_down, notify)
    for name, source in sources.items():
        if source.files and slots[name].image_axes <= 2 and not job.frames:
            notify(f"{name}: took the first of {len(source.files)} pictures; with --frames, each frame takes the next")
        if source.file and slots[name].port.kind == "texture":
            sources[name] = _sampled_as_stored(name, source, source.file, slots[name], upside_down)
    steps = [_bind(stage, sources, arrays, clock(0, job.rate, {}) if job.frames else {}) for stage in stages]
    for grid in {step.grid for step in steps if not step.grid.invocations}:
        notify(f"a launch of {' by '.join(map(str, grid.size))} invocations runs nothing")

    if local := next((name for name in job.outputs if aliases.get(name, name) not in arrays), None):
        raise DataError(f"'{local}' is local memory, which ends with its workgroup, so it cannot be an output")
    written = dict.fromkeys(stage.bind[name] for stage in stages for name in stage.bind if stage.writes(name))
    arrays |= {alias: arrays[name] for alias, name in aliases.items()}
    run = _chain(plan, iter(steps)) if is_pipeline(job.shader) else steps[0]
    return Prepared(job, run, stages, steps, sources, arrays, slots, list(written), upside_down)


def _start(output: ArraySource, slot: Destination) -> ArraySource:
    """A picture's dtype says how to read a buffer's bytes. Colours keep all their bits until they are saved."""
    return (
        output if slot.is_pixels and slot.sees_floats else replace(output, dtype=output.dtype or output.picture_dtype)
    )


def _sampled_as_stored(name: str, source: ArraySource, file: Path, slot: Destination, upside_down: bool) -> ArraySource:
    """A texture file may say that it is sRGB, and may hold its own mipmaps."""
    with about(file):
        storage = storage_of(file)
    levels = [
        given_array(name, replace(source, level=at), slot, upside_down, ignore) for at in range(1, storage.levels)
    ]
    srgb = {"srgb": True} if storage.srgb and not source.dtype else {}
    return replace(source, sampler={**srgb, **source.sampler}, mipmaps=levels)


def _make_arrays(
    stages: list[Stage], sources: Mapping[str, ArraySource], flip: bool, notify: Notify
) -> dict[str, np.ndarray]:
    """Arrays that bring their own size come first, so that the others can take it when the launch has none."""
    uses: dict[str, list[tuple[Stage, str]]] = {}
    for stage in stages:
        for name, buffer in stage.bind.items():
            uses.setdefault(buffer, []).append((stage, name))

    arrays: dict[str, np.ndarray] = {}
    for buffer in sorted(uses, key=lambda buffer: not (buffer in sources and sources[buffer].has_size)):
        source, (stage, name) = sources.get(buffer, ArraySource()), uses[buffer][0]
        slot = next((user.slots[key] for user, key in uses[buffer] if user.slots[key].is_typed), stage.slots[name])
        with about(buffer):
            if slot.is_local != (source.local is not None):
                raise DataError(_LOCAL_MEMORY if slot.is_local else "only an OpenCL __local pointer takes local memory")
            if source.has_content:
                arrays[buffer] = given_array(buffer, source, slot, flip, notify)
            elif buffer not in sources and not stage.writes(name):
                raise DataError(f"{stage.launch.shader} reads this buffer, but nothing gives or writes it before")
            elif slot.is_open_block and not source.dtype:
                arrays[buffer] = stage.kernel.zeros(name, made_array(source, slot, stage.invocations).size)
            elif not slot.is_local:
                extent = stage.invocations or _common_extent(stage, slot, arrays)
                if not (extent or source.has_size or slot.length) and (lacking := stage.lacking()):
                    message = f"its size is not known, and nothing is given for {', '.join(lacking)}"
                    raise DataError(message).advising(Remedy.RESOURCE)
                arrays[buffer] = made_array(source, slot, extent)
    return arrays


def _common_extent(stage: Stage, slot: Destination, arrays: Mapping[str, np.ndarray]) -> Extent | None:
    """The size of the stage's other images, or of its other open buffers, if they all have the same."""
    extents = {
        extent_of(arrays[stage.bind[name]], other)
        for name, other in stage.slots.items()
        if stage.bind[name] in arrays and other.is_pixels == slot.is_pixels and other.length is None
        if other.port.role is not Role.VERTEX_INPUT
    }
    return extents.pop() if len(extents) == 1 else None


def _bind(
    stage: Stage, sources: Mapping[str, ArraySource], arrays: Mapping[str, np.ndarray], defaults: Mapping[str, float]
) -> Step:
    launch = stage.launch
    arguments: dict[str, Any] = {**numbers_taken(stage.kernel, defaults), **launch.uniforms}
    rows: dict[str, dict[int, Any]] = {}
    for name, buffer in stage.bind.items():
        slot = stage.slots[name]
        argument = _argument(
            sources.get(buffer, ArraySource()), arrays.get(buffer), slot, launch.samplers.get(name, {})
        )
        if slot.port.array and slot.is_pixels and re.fullmatch(r".+\[\d+\]", name):
            rows.setdefault(slot.port.name, {})[slot.row] = argument
        else:
            arguments[name] = argument
    arguments |= {name: [each.get(row) for row in range(max(each) + 1)] for name, each in rows.items()}
    if launch.size is not None:
        return stage.kernel.over(*launch.size, offset=launch.offset).bind(**arguments)
    if launch.offset is not None:
        raise DataError("an offset needs a size in invocations")
    return (stage.kernel if launch.groups is None else stage.kernel[launch.groups]).bind(**arguments)


def _argument(source: ArraySource, array: np.ndarray | None, slot: Destination, own_sampler: Mapping[str, Any]) -> Any:
    if array is None:
        return Local(source.local or 0)
    sampler = {**source.sampler, **own_sampler}
    if sampler and slot.port.kind == "texture":
        if sampler.get("mipmaps") and source.mipmaps:
            sampler["mipmaps"] = source.mipmaps
        return Texture(array, **sampler)
    if unused := own_sampler.keys() - {"srgb"}:
        raise DataError(f"{slot.port.name} is no texture, so it takes no {', '.join(sorted(unused))}")
    if sampler.get("srgb") and slot.is_pixels:
        return Texture(array, srgb=True)
    return Raw(array) if is_reinterpreted(source, slot) else array


def _chain(plan: RepeatedRuns, steps: Iterator[Step]) -> Pipeline:
    pipeline = Pipeline([_chain(step, steps) if isinstance(step, RepeatedRuns) else next(steps) for step in plan.steps])
    return pipeline if plan.times == 1 else pipeline.repeat(plan.times)
