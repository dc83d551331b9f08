"""Which launches get quick code, and when hot code takes over. No test here depends on how long anything takes."""

from contextlib import contextmanager

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import shdr
from shdr.engines.numba import compiler, tiers
from shdr.runtime.device import executable

LARGE = 1 << 16
SOURCE = """layout(local_size_x = 64) in; buffer Out { uint seen[]; }; uniform uint laps;
    void main() {
        uint i = gl_GlobalInvocationID.x, x = 1u;
        for (uint k = 0u; k < laps; k++) { x += i; STEPS }
        seen[i] += x;
    }"""
LONG = SOURCE.replace("STEPS", "x ^= 5u;" * 80)  # too much code to be optimised at once


@pytest.fixture
def made(tmp_path, monkeypatch):
    """The tier of each compilation."""
    monkeypatch.setenv("SHDR_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(tiers, "perf_counter", lambda: 0.0)
    seen, compile_variant = [], compiler.compile_variant

    def recording(program, variant, quick):
        seen.append("quick" if quick else "hot")
        return compile_variant(program, variant, quick)

    monkeypatch.setattr(compiler, "compile_variant", recording)
    return seen


def bound(count, laps=3, source=LONG):
    seen = np.zeros(count, np.uint32)
    return shdr.compile(source, threads=1).over(count).bind(seen, laps=laps), seen


def test_a_large_launch_is_optimised_before_it_is_repeated(made):
    step, seen = bound(LARGE)
    for runs, tiers_so_far in enumerate((["quick"], ["quick", "hot"], ["quick", "hot"]), 1):
        step()
        assert made == tiers_so_far
        assert_array_equal(seen, runs * (1 + 3 * np.arange(LARGE)))


def test_hot_code_on_disk_is_used_at_once(made):
    bound(LARGE)[0].repeat(2)()
    bound(LARGE)[0]()
    assert made == ["hot"]


def test_a_small_launch_stays_quick_until_it_is_frequent(made):
    step, seen = bound(64)
    for _ in range(tiers.MANY_LAUNCHES):
        step()
    assert made == ["quick"]
    step()
    assert made == ["quick", "hot"]
    assert_array_equal(seen, (tiers.MANY_LAUNCHES + 1) * (1 + 3 * np.arange(64)))


def test_a_launch_with_long_loops_never_runs_as_quick_code(made):
    source = LONG.replace(
        "uint i = gl_GlobalInvocationID.x,", "uint i = gl_GlobalInvocationID.x; if (i > 9u) return; uint"
    )
    bound(LARGE, laps=100_000, source=source)[0]()
    assert made[-1] == "hot"


@pytest.mark.parametrize(("laps", "tier"), [(2, "quick"), (100_000, "hot")])
def test_a_loop_that_starts_anywhere_counts_as_long_as_it_is(made, laps, tier):
    source = LONG.replace("k = 0u; k < laps;", "k = i * laps; k < i * laps + laps;").replace("x ^= 5u;", "x ^= x >> 5;")
    step, _ = bound(LARGE * 32, laps, source.replace("for (", "if (i < 9u) for ("))
    step()
    assert made[-1] == tier


def test_a_tiny_kernel_and_one_with_atomics_are_optimised_at_once(made):
    bound(64, source=SOURCE.replace("STEPS", ""))[0]()
    bound(64, source=LONG.replace("seen[i] += x", "atomicAdd(seen[0], x)"))[0]()
    assert made == ["hot", "hot"]


def test_a_pipeline_of_growing_launches_is_compiled_once_for_each_tier(made):
    kernel, seen = shdr.compile(LONG), np.zeros(LARGE, np.uint32)
    pipeline = shdr.Pipeline([kernel[groups].bind(seen, laps=groups) for groups in (1, 2, 4, 4, 8, 8, 30)])
    pipeline()
    pipeline()
    assert made == ["quick", "hot"]
    assert seen[1] == 2 * (7 + 57)


def test_compiling_either_tier_does_not_count_towards_a_timeout(made, monkeypatch):
    excused = []

    @contextmanager
    def untimed(stop):
        before = len(made)
        yield
        excused.extend(made[before:])

    monkeypatch.setattr(tiers, "untimed", untimed)
    monkeypatch.setattr(executable, "untimed", untimed)
    kernel, seen = shdr.compile(LONG, timeout=1000), np.zeros(LARGE, np.uint32)
    kernel.over(LARGE)(seen, laps=1)
    step = kernel.over(LARGE).bind(seen, laps=2)
    step()
    step()
    assert excused[0] == "quick"
    assert excused[-1] == "hot"
