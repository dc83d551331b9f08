"""A program made ready to launch: its binder, its instrumentation and its engine."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from shdr.engines.dispatch import Dispatch, Engine, Grid
from shdr.engines.stopping import Stop, untimed
from shdr.engines.variants import Variants
from shdr.ir.program import Program
from shdr.ir.size import require_bounded
from shdr.ir.usage import usage_of
from shdr.runtime import grids
from shdr.runtime.binding.binder import Binder
from shdr.runtime.binding.frame import Binding
from shdr.runtime.binding.names import Names
from shdr.runtime.options import Options, padded
from shdr.support import limits
from shdr.support.errors import BindingError
from shdr.support.lazy import cached_property

if TYPE_CHECKING:
    from shdr.instrument import Instrumented

_DEFAULT_SUBGROUP_SIZE = 32


class Runner:
    def __init__(
        self,
        program: Program,
        options: Options,
        probes: tuple[Any, ...] = (),
        translation: Any = None,
    ) -> None:
        self.program, self.options = program, options
        self._probes = probes
        self._translation = translation  # which the GPU engine works from; a single function has none
        with limits.deep_recursion():
            if program.entry:
                require_bounded(program.entry)
            self.usage = usage_of(program)
        self._waiting_bytes = self.usage.private_bytes if self.usage.barriers else 0

    def sibling(self, program: Program) -> Runner:
        """A runner with the same options for another program of the same source."""
        return Runner(program, self.options, self._probes)

    @cached_property
    def names(self) -> Names:
        return Names(self.program)

    @cached_property
    def instrumented(self) -> Instrumented | None:
        options = self.options
        if not (options.check or self._probes or (self.usage.reports and options.engine != "gpu")):
            return None
        if options.engine == "gpu":
            raise BindingError('the checker, coverage and tracing run on the CPU, not with engine="gpu"')
        from shdr.instrument import instrument

        with limits.deep_recursion():
            return instrument(self.program, options.check, self._probes)

    @cached_property
    def variants(self) -> Variants:
        instrumented = self.instrumented
        program = instrumented.program if instrumented else self.program
        size = self.program.subgroup_size or self.options.subgroup_size or _DEFAULT_SUBGROUP_SIZE
        only_read = {memory for port in program.ports for row in port.memories for memory in row} - self.usage.written
        return Variants(program, only_read, size, ordered=bool(instrumented and instrumented.ordered))

    @cached_property
    def binder(self) -> Binder:
        if self.program.entry is None:
            raise BindingError(
                f"{self.program.name} has no entry point; call its functions as kernel.functions.NAME(...)"
            )
        return Binder(self.program, self.variants.layout, self.names, self.usage, self.options.unset == "zero")

    @cached_property
    def engine(self) -> Engine[Any]:
        if self.options.engine == "gpu":
            if self._translation is None:
                raise BindingError('single functions run on the CPU, not with engine="gpu"')
            from shdr.engines.gpu import GpuEngine

            return GpuEngine(self._translation, usage=self.usage)
        if self.options.engine == "python":
            from shdr.engines.python.engine import PythonEngine

            return PythonEngine(self.variants)
        from shdr.engines.numba.engine import NumbaEngine

        return NumbaEngine(self.variants, self.options.threads)

    def dispatch(self, binding: Binding, grid: Grid | None) -> Dispatch:
        """With no grid, there is an invocation for each element that is written."""
        self.binder.complete(binding)
        if grid is None:
            counts = grids.implied_counts(self.program, self.usage, binding)
            local_size = self.program.local_size or grids.chosen_local_size(padded(counts), self.usage)
            grid = grids.of_invocations(counts, local_size, (), whole_groups=False)
        if self._waiting_bytes:
            grids.require_room(grid, self._waiting_bytes)
        return self.binder.dispatch(binding, grid)

    def run(self, binding: Binding, dispatch: Dispatch, stop: Stop) -> None:
        """Runs a launch once, with whatever has to happen around it."""
        if self.instrumented is None:
            self._launch(dispatch, stop)
        else:
            grid, arrays = dispatch.grid, dict(dispatch.arrays)
            with self.instrumented.watch(
                grid.size, grid.local_size, grid.offset, arrays, dispatch.shared_sizes, dispatch.reached
            ) as contents:
                for memory, content in contents.items():
                    binding.supply(memory, content)
                dispatch.huge = binding.huge
                self._launch(dispatch, stop)
        for array, slot in binding.write_backs:
            slot.write_back(binding, array)

    def _launch(self, dispatch: Dispatch, stop: Stop) -> None:
        if stop.clock is None:
            job = self.engine.job(dispatch)
        else:
            with untimed(stop):
                job = self.engine.job(dispatch)
        self.engine.chain([job])(stop)
        stop.raise_if_requested()
