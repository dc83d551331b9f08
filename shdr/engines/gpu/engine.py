"""The GPU engine as the runtime sees it."""

from __future__ import annotations

import threading
from collections.abc import Callable, Sequence

from shdr.engines.dispatch import Dispatch, Repeat, unrolled
from shdr.engines.gpu import textures
from shdr.engines.gpu.device import Device, submit, wait_for
from shdr.engines.gpu.jobs import DispatchReader, GpuJob, groups_of
from shdr.engines.gpu.programs import DeviceProgram
from shdr.engines.gpu.residence import Residence
from shdr.engines.stopping import Stop
from shdr.front.glsl import Translation
from shdr.front.glsl.export import LaunchFacts, export_for_launch
from shdr.ir.analysis.usage import Usage
from shdr.ir.frame import FrameLayout
from shdr.ir.module import Module
from shdr.ir.program import Program
from shdr.ir.stages import FragmentProgram
from shdr.support.errors import BindingError, NotForThisGpu
from shdr.support.span import SourceFile, Span

_MOST_QUEUED = 64  # steps that the driver has not finished; it cannot be told to drop them


class GpuEngine:
    def __init__(self, module: Module, program: Program, usage: Usage) -> None:
        if not isinstance(module, Translation):
            language = "OpenCL C" if program.language == "opencl" else program.language
            raise NotForThisGpu(Span(SourceFile(program.name, ""), 1, 1), f"the GPU engine runs GLSL, not {language}")
        self._translation, self._program, self._usage = module, program, usage
        if isinstance(self._program, FragmentProgram) and self._program.raster:
            start = Span(SourceFile(self._program.name, ""), 1, 1)
            raise NotForThisGpu(start, "the GPU engine has no vertex stage", "use a CPU engine")
        self._layout = FrameLayout(self._program)
        self._compiled: dict[LaunchFacts, DeviceProgram] = {}

    def job(self, dispatch: Dispatch) -> GpuJob:
        arguments = DispatchReader(dispatch, self._layout)
        compiled = submit(lambda device: self._compile(device, arguments)).result()
        return GpuJob(self._program, self._usage, compiled, arguments)

    def _compile(self, device: Device, arguments: DispatchReader) -> DeviceProgram:
        grid, fragment = arguments.dispatch.grid, self._program.kind == "fragment"
        formats = tuple(
            (port, textures.format_of(port, word).qualifier)
            for port in self._program.ports
            if port.kind == "image" and (word := arguments.words(port.memories[0])[0])
        )
        axes = zip(groups_of(grid), grid.local_size, grid.size, device.most_groups, strict=True)
        in_parts = any(grid.offset) or any(
            groups * local != size or groups > most for groups, local, size, most in axes
        )
        if fragment and any(grid.offset):
            raise BindingError("with engine='gpu', a fragment shader takes no offset")
        local_size = (1, 1, 1) if fragment else grid.local_size
        launch = LaunchFacts(device.context.version_code, local_size, in_parts and not fragment, formats)
        if launch not in self._compiled:
            exported = export_for_launch(self._translation, launch)
            self._compiled[launch] = DeviceProgram(device, exported, self._layout, fragment)
        return self._compiled[launch]

    @staticmethod
    def chain(jobs: Sequence[GpuJob | Repeat[GpuJob]]) -> Callable[[Stop], None]:
        def run(stop: Stop) -> None:
            access = _HostAccess()
            try:
                wait_for(submit(lambda device: _run(device, jobs, access)), stop)
            finally:
                access.withdraw()

        return run


class _Withdrawn(Exception):
    """The caller has stopped waiting."""


class _HostAccess:
    """Keeps the device's thread off the caller's arrays once the call has ended, by a timeout or Ctrl-C."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self.withdrawn = False

    def withdraw(self) -> None:
        with self._lock:
            self.withdrawn = True

    def __enter__(self) -> None:
        self._lock.acquire()
        if self.withdrawn:
            self._lock.release()
            raise _Withdrawn

    def __exit__(self, *exception: object) -> None:
        self._lock.release()


def _run(device: Device, jobs: Sequence[GpuJob | Repeat[GpuJob]], access: _HostAccess) -> None:
    residence = Residence(device, access)
    try:
        for count, job in enumerate(unrolled(jobs), 1):
            if access.withdrawn:
                return
            job.run(device, residence)
            if count % _MOST_QUEUED == 0:
                device.context.finish()
        residence.save()
    finally:
        residence.release()
