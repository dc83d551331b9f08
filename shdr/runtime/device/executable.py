"""A program made ready to launch: its instrumentation, its engine, and what happens around each run."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from shdr.engines.dispatch import Dispatch, Engine, Grid
from shdr.engines.numba.locking import fork_lock
from shdr.engines.stopping import Stop, untimed
from shdr.engines.variants import Variants
from shdr.ir.analysis.size import require_bounded
from shdr.ir.analysis.usage import Usage, usage_of
from shdr.ir.frame import DEFAULT_SUBGROUP_SIZE
from shdr.ir.module import Module
from shdr.ir.program import Program
from shdr.runtime.device.frame import Frame
from shdr.runtime.device.pointers import address_of
from shdr.runtime.options import Options
from shdr.support import limits
from shdr.support.errors import BindingError
from shdr.support.lazy import cached_property

if TYPE_CHECKING:
    from shdr.instrument import Instrumented


class Executable:
    """Launches one program on frames of `variants.layout`. All that is slow to make is made at first use."""

    hosted = False  # whether its frames say which bytes are unset, and which buffers may not be read

    def __init__(
        self,
        program: Program,
        options: Options,
        probes: tuple[Any, ...] = (),
        module: Module | None = None,
        usage: Usage | None = None,
    ) -> None:
        self.program, self.options = program, options
        self._probes = probes
        self._module = module  # which the GPU engine works from; a single function has none
        with limits.deep_recursion():
            if program.entry and not usage:  # a program that comes with its usage has been loaded before
                require_bounded(program.entry)
            self.usage = usage or usage_of(program)
        # For each entry of `ignore`, the findings that it has matched. The executables of one kernel share it.
        self.ignored: dict[str, set[Hashable]] = {entry: set() for entry in options.ignore}
        self.portability = None
        if options.limits:
            from shdr.runtime.device.portability import Portability

            self.portability = Portability(program, self.usage, options.limits)
            self.portability.check_shader()
        self._waiting_bytes = self.usage.private_bytes if self.usage.barriers else 0

    @cached_property
    def instrumented(self) -> Instrumented | None:
        options = self.options
        if not (options.check or self._probes or (self.usage.reports and options.engine != "gpu")):
            return None
        if options.engine == "gpu":
            raise BindingError('the checker, coverage and tracing run on the CPU, not with engine="gpu"')
        with fork_lock:
            from shdr.instrument import instrument

        with limits.deep_recursion():
            return instrument(self.program, options.check, self._probes, self.ignored, hosted=self.hosted)

    @cached_property
    def variants(self) -> Variants:
        instrumented = self.instrumented
        program = instrumented.program if instrumented else self.program
        size = self.program.subgroup_size or self.options.subgroup_size or DEFAULT_SUBGROUP_SIZE
        only_read = {memory for port in program.ports for row in port.memories for memory in row} - self.usage.written
        return Variants(program, only_read, size, ordered=bool(instrumented and instrumented.ordered))

    @cached_property
    def engine(self) -> Engine[Any]:
        with fork_lock:
            if self.options.engine == "gpu":
                if self._module is None:
                    raise BindingError('single functions run on the CPU, not with engine="gpu"')
                from shdr.engines.gpu import GpuEngine

                return GpuEngine(self._module, self.program, self.usage)
            if self.options.engine == "python":
                from shdr.engines.python.engine import PythonEngine

                return PythonEngine(self.variants)
            from shdr.engines.numba.engine import NumbaEngine

            return NumbaEngine(self.variants, self.options.threads)

    def checked(self, dispatch: Dispatch) -> Dispatch:
        """Raises if the engines could not run a launch as the shader means it, or if it passes the `limits`."""
        if self.program.whole_subgroups:
            _require_whole_subgroups(dispatch.grid, self.program.subgroup_size or DEFAULT_SUBGROUP_SIZE)
        if self.portability:
            self.portability.check_launch(dispatch, self.variants.layout)
        if self._waiting_bytes:
            _require_room(dispatch.grid, self._waiting_bytes)
        if self.usage.atomics:
            for memory, size in self.usage.atomic_sizes.items():
                if memory in dispatch.arrays:
                    _require_aligned(dispatch.arrays[memory], size, f"'{memory.name}'")
            self._check_reached(dispatch.reached)
        return dispatch

    def _check_reached(self, arrays: Iterable[np.ndarray]) -> None:
        if size := self.usage.atomic_size_by_address:
            for array in arrays:
                _require_aligned(array, size, "an array that it may reach by address")

    def run(self, frame: Frame, dispatch: Dispatch, stop: Stop) -> None:
        """Runs a launch once. If it is instrumented, `frame` is given the instrumentation's memories first."""
        if self.instrumented is None:
            self._launch(dispatch, stop)
            return
        grid, arrays = dispatch.grid, dict(dispatch.arrays)
        memory_given = dispatch.frame, arrays, dispatch.shared_sizes, dispatch.reached, frame.defined, frame.write_only
        with self.instrumented.watch(grid.size, grid.local_size, grid.offset, *memory_given) as contents:
            for memory, content in contents.items():
                frame.supply(memory, content)
            dispatch.huge = frame.huge
            self._launch(dispatch, stop)

    def _launch(self, dispatch: Dispatch, stop: Stop) -> None:
        if stop.clock is None:
            run = self.engine.chain([self.engine.job(dispatch)])
        else:
            with untimed(stop):
                run = self.engine.chain([self.engine.job(dispatch)])
        run(stop)
        stop.raise_if_requested()


def _require_whole_subgroups(grid: Grid, lanes: int) -> None:
    invocations = math.prod(grid.local_size)
    if invocations % lanes or any(size % local for size, local in zip(grid.size, grid.local_size, strict=True)):
        raise BindingError(
            f"cooperative matrices need whole workgroups of whole subgroups, but here subgroups of {lanes} are in "
            f"workgroups of {invocations}; set the option subgroup_size or local_size"
        )


def _require_room(grid: Grid, bytes_each: int) -> None:
    """At a barrier, the arrays of a whole workgroup are alive at once."""
    count = math.prod(grid.local_size)
    if count * bytes_each > limits.WAITING_BYTES:
        raise BindingError(
            f"{count} invocations that wait at a barrier with {bytes_each:,} bytes of arrays each "
            f"pass the limit of {limits.WAITING_BYTES >> 20} MiB for a workgroup"
        )


def _require_aligned(array: np.ndarray, size: int, what: str) -> None:
    """CPUs have no unaligned atomics to rely on, so the engines would drop them."""
    if array.nbytes >= size and (excess := address_of(array) % size):
        raise BindingError(
            f"the shader has atomic or volatile accesses to {what}, whose memory must start at a multiple of {size} "
            f"bytes, but starts {excess} past one; pass a copy of it"
        )
