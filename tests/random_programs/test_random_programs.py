import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from .cases import FAMILIES, Case
from .guards import Guarded
from .settings import CPUS
from .shrinking import shrink


@pytest.mark.parametrize("seed", range(24))
def test_both_engines_give_the_same_bits(seed):
    assert Case(None, seed).fault(cpus=CPUS) is None


@pytest.mark.parametrize("seed", range(6))
def test_wgsl_gives_the_same_bits_as_its_twin_in_glsl(seed):
    assert Case("wgsl", seed).fault("python", check=seed < 2) is None


@pytest.mark.parametrize("seed", range(3))
def test_code_compiled_as_if_it_were_huge_gives_the_same_bits(seed):
    case = Case(None, seed, "control")
    case.settings = case.settings._replace(force=("huge_function",))
    assert case.fault() is None


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("language", FAMILIES["control"].languages)
def test_the_checker_changes_no_result_and_makes_up_no_race(language, seed):
    assert Case(language, seed, "control").fault("python", check=True) is None


@pytest.mark.parametrize(("at_end", "offset"), [(True, 100), (False, -1)])
def test_the_byte_beside_a_guarded_array_cannot_be_read(at_end, offset):
    script = f"""import ctypes, guards
memory = guards.Guarded(100, {at_end})
print("inside", flush=True)
print(ctypes.string_at(memory.bytes.ctypes.data + {offset}, 1))"""
    done = subprocess.run([sys.executable, "-c", script], cwd=Path(__file__).parent, capture_output=True, check=False)
    assert done.returncode != 0
    assert done.stdout.split() == [b"inside"]


def test_a_write_on_the_other_side_is_noticed():
    memory, array = Guarded.copy_of(np.arange(5, dtype=np.uint8), at_end=False)
    assert memory.is_intact
    np.lib.stride_tricks.as_strided(array, (6,))[5] = 0
    assert not memory.is_intact


def test_a_seed_always_gives_the_same_shader():
    assert str(Case("glsl", 5)) == str(Case("glsl", 5)) != str(Case("glsl", 6))


def test_shrinking_keeps_only_what_the_failure_needs():
    case = next(each for seed in range(300) if str(each := Case("glsl", seed, "control")).count("continue;") > 1)
    before = len(str(case.tree.children[1]))
    shrink(case, lambda: "continue;" in str(case))
    assert str(case).count("continue;") == 1
    assert len(str(case.tree.children[1])) < before / 10
