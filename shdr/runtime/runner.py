"""A program made ready for Python's callers: an executable, with the binder of names and dtypes on top."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Protocol

from shdr.engines.dispatch import Dispatch, Grid
from shdr.engines.stopping import Stop
from shdr.ir.module import Module
from shdr.ir.program import Program
from shdr.runtime import grids, interface, tensors
from shdr.runtime.addresses import addressed
from shdr.runtime.binding.binder import Binder
from shdr.runtime.binding.names import Names
from shdr.runtime.binding.state import Binding
from shdr.runtime.device.executable import Executable
from shdr.runtime.options import padded
from shdr.support.errors import BindingError
from shdr.support.lazy import cached_property


class Runner(Executable):
    def sibling(self, program: Program) -> Runner:
        """A runner with the same options for another program of the same source."""
        runner = Runner(program, self.options, self._probes)
        runner.ignored = self.ignored
        return runner

    @cached_property
    def names(self) -> Names:
        return Names(self.program)

    @cached_property
    def interface(self) -> Mapping[str, interface.Resource]:
        names = [(port, self.names.ports[port].name) for port in self.program.ports]
        return {name: interface.resource(port, name, self.usage) for port, name in names}

    @cached_property
    def binder(self) -> Binder:
        if self.program.entry is None:
            raise BindingError(
                f"{self.program.name} has no entry point; call its functions as kernel.functions.NAME(...)"
            )
        return Binder(self.program, self.variants.layout, self.names, self.usage, self.options.unset == "zero")

    def dispatch(self, binding: Binding, grid: Grid | None) -> Dispatch:
        """With no grid, there is an invocation for each element that is written."""
        self.binder.complete(binding)
        if grid is None:
            counts = grids.implied_counts(self.program, self.usage, binding)
            local_size = self.program.local_size or grids.chosen_local_size(padded(counts), self.usage)
            grid = grids.of_invocations(counts, local_size, (), whole_groups=False)
        return self.checked(self.binder.dispatch(binding, grid))

    def call(self, binding: Binding, dispatch: Dispatch, stop: Stop) -> None:
        """Runs a launch once, with the arrays that have an address now, and copies results out."""
        if self.usage.followed:
            for region, array in addressed():
                binding.reach(array, region)
            self.checked(dispatch).huge = binding.huge
        if binding.written_tensors:
            tensors.count_writes(binding.written_tensors)
        if (fragment := self.binder.fragment) and fragment.raster:
            dispatch = fragment.after_vertices(binding, dispatch.grid, lambda launch: self.run(binding, launch, stop))
        self.run(binding, dispatch, stop)
        for write_back in binding.write_backs:
            write_back(binding)


class Loaded(Protocol):
    """A `Kernel`, as far as the objects that it makes need to know it."""

    @property
    def runner(self) -> Runner: ...

    @property
    def module(self) -> Module: ...
