"""How a random shader is compiled. What the compiler does only for large shaders or launches is forced at random."""

import os
from contextlib import ExitStack, contextmanager
from typing import NamedTuple
from unittest import mock

from shdr.engines.numba import jobs, target
from shdr.lanes import pipeline, switches

from .guards import GuardedArena

CPUS = {"native": {}, "generic": {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ""}}
if target.host().avx512:
    CPUS["avx2"] = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx,+avx2,+fma,+f16c"}

# What `switches.forced` is asked for, and how often it is so.
ODDS = {"large_launch": 0.5, "long_rows": 0.5, "outlining": 0.3, "huge_function": 0.05}
ODDS |= {"scalar": 0.15, "interleaving": 0.6, "fission": 0.4, "streaming": 0.4, "predication": 0.6}
OPTIONAL = [each.name for each in pipeline.ANALYSIS + pipeline.LOWERING if each.optional]


class Settings(NamedTuple):
    force: tuple = ()
    off: tuple = ()
    assert_bounds: bool = True
    guard_ends: bool = True  # the buffers' ends touch the guard pages, not their starts
    threads: int = 1

    @classmethod
    def chosen(cls, rng):
        force = tuple(name for name, odds in ODDS.items() if rng.random() < odds)
        off = (rng.choice(OPTIONAL),) if rng.random() < 0.1 else ()
        force, off = ((*force, "quick_tier"), off) if rng.random() < 0.25 else (force, (*off, "quick_tier"))
        asserts, guard_ends, threads = rng.random() < 0.5, rng.random() < 0.7, rng.choice((1, 1, 1, 2))
        if asserts or rng.random() < 0.6:  # it takes most of the time, and the more so with assertions
            off = (*off, "llvm_optimiser")
        return cls(force, off, asserts, guard_ends, threads)

    @contextmanager
    def applied(self, cpu):
        with ExitStack() as stack:
            stack.enter_context(
                switches.switched(self.off, self.force, validate=True, assert_bounds=self.assert_bounds)
            )
            stack.enter_context(mock.patch.multiple(jobs, Arena=GuardedArena, own_arena=GuardedArena))
            stack.enter_context(standing_in_for(cpu))
            yield


@contextmanager
def standing_in_for(cpu):
    """Makes code for another kind of CPU, which this one can run. Numba must not see the variables that say so."""
    with mock.patch.dict(os.environ, CPUS[cpu]):
        target.host.cache_clear()
        target.host()
    try:
        yield
    finally:
        target.host.cache_clear()
