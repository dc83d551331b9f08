"""From a `Job` to something that can be called: loading its shaders, making its arrays and binding them."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from shdr.data import DataError, Notify, ignore
from shdr.data.files import RAW, about
from shdr.errors import BindingError, SeveralEntries, did_you_mean
from shdr.ir.shapes import Struct
from shdr.jobs.arrays import extent_of, given_array, made_array
from shdr.jobs.description import read_pipeline
from shdr.jobs.job import Extent, Job, Launch, Repeat, Source, is_pipeline
from shdr.jobs.slots import Slot, find_slot, numbers_taken, slot_of, written_names
from shdr.runtime.arrays import Local, Raw
from shdr.runtime.images import Texture
from shdr.runtime.kernel import Kernel, load
from shdr.runtime.steps import Pipeline, Step

Adapter = Callable[[Kernel], Kernel]

_ONE_SHADER_OPTIONS = ("entry", "kind", "local_size")


@dataclass(slots=True)
class Stage:
    """A loaded shader, and for each name that it is given an array under, the name of that array."""

    launch: Launch
    kernel: Kernel
    bind: dict[str, str]
    slots: dict[str, Slot] = field(init=False)

    def __post_init__(self) -> None:
        self.slots = {name: slot_of(self.kernel, name) for name in self.bind}

    def writes(self, name: str) -> bool:
        return self.slots[name].is_among(self.kernel.usage.written)

    @property
    def invocations(self) -> Extent | None:
        if self.launch.groups is None:
            return self.launch.size
        return tuple(self.kernel[self.launch.groups].grid.size)


@dataclass(frozen=True, slots=True)
class Prepared:
    """A job that is ready to run, as often as wanted. Each run changes `arrays` in place."""

    run: Callable[[], None]
    steps: list[Step]
    arrays: dict[str, np.ndarray]  # by the job's own names
    slots: dict[str, Slot]  # for each array, the first place that takes it
    written: list[str]
    outputs: list[str]  # the job's, or if it names none, all that is written
    upside_down: bool  # the arrays' first row is a picture's last

    def as_picture(self, array: np.ndarray) -> np.ndarray:
        return array[::-1] if self.upside_down else array


def load_kernel(launch: Launch) -> Kernel:
    with about(launch.shader):
        return load(launch.shader, **launch.options)


def load_kernels(launch: Launch) -> list[Kernel]:
    """The shader, each of a pipeline's, or each of the entries of a file that has several."""
    if is_pipeline(launch.shader):
        plan, _ = read_pipeline(launch.shader)
        return [stage.kernel for stage in _pipeline_stages(Job(launch.shader, launch.options), plan, {}, unchanged)]
    try:
        return [load_kernel(launch)]
    except SeveralEntries as error:
        return [load_kernel(replace(launch, options={**launch.options, "entry": name})) for name in error.names]


def unchanged(kernel: Kernel) -> Kernel:
    return kernel


def prepare(job: Job, notify: Notify = ignore, adapt: Adapter = unchanged) -> Prepared:
    """`adapt` may replace each kernel once it is loaded."""
    if is_pipeline(job.shader):
        plan, buffers = read_pipeline(job.shader)
        stages, aliases = _pipeline_stages(job, plan, buffers, adapt), {}
    else:
        plan, buffers = Repeat(1, (job,)), {}
        stage, aliases = _only_stage(job, adapt(load_kernel(job)))
        stages = [stage]

    sized = {name: source for name, source in job.outputs.items() if source.shape or name not in buffers}
    sources = buffers | sized | dict(job.inputs)
    fragment = any(stage.kernel.kind == "fragment" for stage in stages)
    upside_down = job.origin == "bottom" or (job.origin is None and fragment)
    arrays = _make_arrays(stages, sources, upside_down, notify)
    steps = [_bind(stage, sources, arrays, job.defaults) for stage in stages]

    written = dict.fromkeys(stage.bind[name] for stage in stages for name in stage.bind if stage.writes(name))
    arrays |= {alias: arrays[name] for alias, name in aliases.items()}
    slots = {stage.bind[name]: slot for stage in reversed(stages) for name, slot in stage.slots.items()}
    slots |= {alias: slots[name] for alias, name in aliases.items()}
    run = _chain(plan, iter(steps)) if is_pipeline(job.shader) else steps[0]
    return Prepared(run, steps, arrays, slots, list(written), list(job.outputs or written), upside_down)


def _only_stage(job: Job, kernel: Kernel) -> tuple[Stage, dict[str, str]]:
    """Also gives the outputs that are other names for inputs: a block's, say, for its only member."""
    slots = {name: slot_of(kernel, name) for name in job.inputs}
    aliases = {}
    for name in job.outputs:
        slot = slot_of(kernel, name)
        if (twin := next((other for other in slots if slots[other].overlaps(slot)), None)) is None:
            slots[name] = slot
        elif slots[twin] == slot:
            aliases[name] = twin
        else:
            raise DataError(f"'{name}' overlaps '{twin}'; save it under the name that it is given by")
    given = [*slots.values(), *(slot_of(kernel, name) for name in job.uniforms)]
    for name in written_names(kernel):
        slot = slot_of(kernel, name)
        if not any(map(slot.overlaps, given)) and not slot.is_among(kernel.usage.read):
            slots[name] = slot
    return Stage(job, kernel, {name: name for name in slots}), aliases


def _pipeline_stages(job: Job, plan: Repeat, buffers: Mapping[str, Source], adapt: Adapter) -> list[Stage]:
    """The job's options go to every step, and its uniforms and constants to the steps that have them."""
    if job.groups or job.size or job.offset or any(key in job.options for key in _ONE_SHADER_OPTIONS):
        raise DataError(f"{job.shader}: a pipeline's sizes and entries are given in each of its steps")
    stages = []
    for number, launch in enumerate(plan.launches(), 1):
        try:
            stages.append(_pipeline_stage(job, launch, adapt))
        except BindingError as error:
            raise BindingError(f"{job.shader}: step {number}: {error}") from None
    known = {
        "buffer": ([*job.inputs, *job.outputs, *buffers], {name for stage in stages for name in stage.bind.values()}),
        "uniform": (job.uniforms, {name for stage in stages for name in stage.launch.uniforms}),
        "constant": (
            job.options.get("constants", ()),
            {key for stage in stages for key in _constant_keys(stage.kernel)},
        ),
    }
    for kind, (given, used) in known.items():
        if (name := next((name for name in given if name not in used), None)) is not None:
            hint = did_you_mean(str(name), map(str, used))
            raise DataError(f"{job.shader}: no step uses a {kind} '{name}'" + (f"; {hint}" if hint else ""))
    return stages


def _pipeline_stage(job: Job, launch: Launch, adapt: Adapter) -> Stage:
    options = {**launch.options, **job.options}
    options["defines"] = {**launch.options.get("defines", {}), **job.options.get("defines", {})}
    options["include_dirs"] = [*job.options.get("include_dirs", ()), *launch.options.get("include_dirs", ())]
    options["constants"] = launch.options.get("constants", {})
    kernel = load_kernel(replace(launch, options=options))
    if constants := {
        key: value for key, value in job.options.get("constants", {}).items() if key in _constant_keys(kernel)
    }:
        kernel = kernel.with_options(constants=options["constants"] | constants)
    uniforms = {name: value for name, value in job.uniforms.items() if find_slot(kernel, name)}
    return Stage(replace(launch, uniforms={**launch.uniforms, **uniforms}), adapt(kernel), dict(launch.bind))


def _constant_keys(kernel: Kernel) -> list[str | int]:
    return [key for constant in kernel.program.constants for key in (constant.name, constant.id)]


def _make_arrays(
    stages: list[Stage], sources: Mapping[str, Source], flip: bool, notify: Notify
) -> dict[str, np.ndarray]:
    """Arrays that bring their own size come first, so that the others can take it when the launch has none."""
    uses: dict[str, list[tuple[Stage, str]]] = {}
    for stage in stages:
        for name, buffer in stage.bind.items():
            uses.setdefault(buffer, []).append((stage, name))

    arrays: dict[str, np.ndarray] = {}
    for buffer in sorted(uses, key=lambda buffer: not (buffer in sources and sources[buffer].has_size)):
        source, (stage, name) = sources.get(buffer, Source()), uses[buffer][0]
        slot = next((user.slots[key] for user, key in uses[buffer] if user.slots[key].is_typed), stage.slots[name])
        with about(buffer):
            if source.has_content:
                arrays[buffer] = given_array(buffer, source, slot, flip, notify)
            elif buffer not in sources and not stage.writes(name):
                raise DataError(f"{stage.launch.shader} reads this buffer, but nothing gives or writes it before")
            elif slot.is_open_block:
                arrays[buffer] = stage.kernel.zeros(name, made_array(source, slot, stage.invocations).size)
            elif source.local is None:
                arrays[buffer] = made_array(source, slot, stage.invocations or _common_extent(stage, slot, arrays))
    return arrays


def _common_extent(stage: Stage, slot: Slot, arrays: Mapping[str, np.ndarray]) -> Extent | None:
    """The size of the stage's other images, or of its other open buffers, if they all have the same."""
    extents = {
        extent_of(arrays[stage.bind[name]], other)
        for name, other in stage.slots.items()
        if stage.bind[name] in arrays and other.is_pixels == slot.is_pixels and other.length is None
    }
    return extents.pop() if len(extents) == 1 else None


def _bind(
    stage: Stage, sources: Mapping[str, Source], arrays: Mapping[str, np.ndarray], defaults: Mapping[str, float]
) -> Step:
    launch = stage.launch
    arguments: dict[str, Any] = {**numbers_taken(stage.kernel, defaults), **launch.uniforms}
    rows: dict[str, dict[int, Any]] = {}
    for name, buffer in stage.bind.items():
        slot = stage.slots[name]
        argument = _argument(sources.get(buffer, Source()), arrays.get(buffer), slot)
        if slot.port.array and slot.is_pixels and re.fullmatch(r".+\[\d+\]", name):
            rows.setdefault(slot.port.name, {})[slot.row] = argument
        else:
            arguments[name] = argument
    arguments |= {name: [each[row] for row in sorted(each)] for name, each in rows.items()}
    if launch.size is not None:
        return stage.kernel.over(*launch.size, offset=launch.offset).bind(**arguments)
    if launch.offset is not None:
        raise DataError("an offset needs a size in invocations")
    return (stage.kernel if launch.groups is None else stage.kernel[launch.groups]).bind(**arguments)


def _argument(source: Source, array: np.ndarray | None, slot: Slot) -> Any:
    if array is None:
        return Local(source.local or 0)
    if source.sampler and slot.port.kind == "texture":
        return Texture(array, **source.sampler)
    is_raw = source.file is not None and source.file.suffix.lower() in RAW
    return Raw(array) if is_raw and isinstance(slot.shape, Struct) else array


def _chain(plan: Repeat, steps: Iterator[Step]) -> Pipeline:
    pipeline = Pipeline([_chain(step, steps) if isinstance(step, Repeat) else next(steps) for step in plan.steps])
    return pipeline if plan.times == 1 else pipeline.repeat(plan.times)
