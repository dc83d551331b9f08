"""Loading the shaders of a job, and settling which array each of their names gets."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field, replace

from shdr.conventions.retroarch_presets import Preset
from shdr.ir.program import Port
from shdr.runtime.kernel import Kernel, load
from shdr.support.errors import BindingError, SeveralEntries, did_you_mean
from shdr.tools.data import DataError
from shdr.tools.data.files import about
from shdr.tools.jobs.description import read_pipeline
from shdr.tools.jobs.job import Extent, Job, RepeatedRuns, ShaderRun, is_pipeline, is_preset, merged_options
from shdr.tools.jobs.slots import Destination, find_slot, slot_of, written_names

Adapter = Callable[[Kernel], Kernel]

_ONE_SHADER_OPTIONS = ("entry", "kind", "local_size")


@dataclass(slots=True)
class Stage:
    """A loaded shader, and for each name that it is given an array under, the name of that array."""

    launch: ShaderRun
    kernel: Kernel
    bind: dict[str, str]
    slots: dict[str, Destination] = field(init=False)

    def __post_init__(self) -> None:
        self.slots = {name: slot_of(self.kernel, name) for name in self.bind}

    def writes(self, name: str) -> bool:
        slot, usage = self.slots[name], self.kernel.usage
        if slot.is_local:
            return False  # nothing of it outlives the launch
        if slot.is_pointer:
            return bool(usage.written_through)
        return slot.is_among(usage.written) or any(map(usage.writes, _other_views(self.kernel, slot.port)))

    def lacking(self) -> list[str]:
        """The buffers, images and textures that the shader uses, and that get no array."""
        given, targets = {slot.port for slot in self.slots.values()}, self.kernel.names.ports
        ports = [port for port in self.kernel.names.positional() if port.kind in ("buffer", "image", "texture")]
        return [targets[port].described() for port in ports if port not in given and self.kernel.usage.uses(port)]

    @property
    def invocations(self) -> Extent | None:
        if self.launch.groups is None:
            return self.launch.size
        grid = self.kernel[self.launch.groups].grid
        assert grid is not None
        return tuple(grid.size)


def _other_views(kernel: Kernel, port: Port) -> list[Port]:
    """The blocks that share a binding, and so their memory, with `port`."""
    return [other for group in kernel.names.sharing() if port in group for other in group if other is not port]


def unchanged(kernel: Kernel) -> Kernel:
    return kernel


def load_kernel(launch: ShaderRun) -> Kernel:
    with about(launch.shader):
        try:
            return load(launch.shader, **launch.options)
        except OSError as error:
            if error.filename in (None, str(launch.shader)):
                raise
            raise DataError(f"{error.filename}: {error.strerror}") from None  # a prelude or a vertex shader


def load_kernels(launch: ShaderRun) -> list[Kernel]:
    """The shader, each of a pipeline's, or each of the entries of a file that has several."""
    if is_preset(launch.shader):
        with about(launch.shader):
            shaders = dict.fromkeys(each.shader for each in Preset(launch.shader).passes)
        return [load_kernel(replace(launch, shader=shader)) for shader in shaders]
    if is_pipeline(launch.shader):
        plan, _ = read_pipeline(launch.shader)
        return [stage.kernel for stage in pipeline_stages(Job(launch.shader, launch.options), plan, (), unchanged)]
    try:
        return [load_kernel(launch)]
    except SeveralEntries as error:
        return [load_kernel(replace(launch, options={**launch.options, "entry": name})) for name in error.names]


def only_stage(job: Job, kernel: Kernel) -> tuple[Stage, dict[str, str]]:
    """Also gives the outputs that are other names for inputs: a block's, say, for its only member."""
    if kernel.program.entry is None:
        raise DataError(f"{job.shader}: it has no main function and no kernel, so there is nothing to run")
    slots = {name: slot_of(kernel, name) for name in job.inputs}
    aliases = {}
    for name in job.outputs:
        slot = slot_of(kernel, name)
        twin = next((other for other in slots if slots[other].overlaps(slot)), None)
        if slot.is_uniform:
            raise DataError(f"'{name}' is a uniform, which no shader writes, so it cannot be an output")
        if twin is None:
            slots[name] = slot
        elif slots[twin] == slot:
            aliases[name] = twin
        else:
            raise DataError(f"'{name}' overlaps '{twin}'; save it under the name that it is given by")
    given = [*slots.values(), *(slot_of(kernel, name) for name in job.uniforms)]
    names = [*slots, *_left_to_start_as_zeros(kernel, given)]
    return Stage(job, kernel, {name: name for name in names}), aliases


def _left_to_start_as_zeros(kernel: Kernel, given: list[Destination]) -> Iterable[str]:
    """What the shader writes and never reads, unless it has been given."""
    for name in written_names(kernel):
        slot = slot_of(kernel, name)
        if not (any(map(slot.overlaps, given)) or slot.is_among(kernel.usage.read) or _other_views(kernel, slot.port)):
            yield name


def pipeline_stages(job: Job, plan: RepeatedRuns, buffers: Iterable[str], adapt: Adapter) -> list[Stage]:
    """The job's options go to every step, and its uniforms and constants to the steps that have them."""
    with about(job.shader):
        if job.groups or job.size or job.offset or any(key in job.options for key in _ONE_SHADER_OPTIONS):
            raise DataError("a pipeline's sizes and entries are given in each of its steps")
        stages = []
        for number, launch in enumerate(plan.launches(), 1):
            try:
                stages.append(_pipeline_stage(job, launch, adapt))
            except BindingError as error:
                raise error.within(f"{job.shader}: step {number}") from None
        bound = {name for stage in stages for name in stage.bind.values()}
        _require_used("buffer", [*job.inputs, *job.outputs, *buffers], bound)
        _require_used("uniform", job.uniforms, {name for stage in stages for name in stage.launch.uniforms})
        constants = {key for stage in stages for key in _constant_keys(stage.kernel)}
        _require_used("constant", job.options.get("constants", ()), constants)
    return stages


def _require_used(kind: str, given: Iterable[str | int], used: Collection[str | int]) -> None:
    for name in given:
        if name not in used:
            hint = did_you_mean(str(name), map(str, used))
            raise DataError(f"no step uses a {kind} '{name}'" + (f"; {hint}" if hint else ""))


def _pipeline_stage(job: Job, launch: ShaderRun, adapt: Adapter) -> Stage:
    options = merged_options(launch.options, job.options)
    options["constants"] = launch.options.get("constants")
    kernel = load_kernel(replace(launch, options=options))
    given = job.options.get("constants", {})
    if constants := {key: given[key] for key in _constant_keys(kernel) if key in given}:
        kernel = kernel.with_options(constants=constants)
    uniforms = {name: value for name, value in job.uniforms.items() if find_slot(kernel, name)}
    return Stage(replace(launch, uniforms={**launch.uniforms, **uniforms}), adapt(kernel), dict(launch.bind))


def _constant_keys(kernel: Kernel) -> list[str | int]:
    return [key for constant in kernel.program.constants for key in (constant.name, constant.id) if key is not None]
