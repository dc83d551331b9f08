from itertools import islice

import pytest
from fuzz.fuzzer import ROOT, load, mutants, shaders_in


@pytest.mark.parametrize("kind", ["compute", "fragment", "opencl", "wgsl"])
def test_mutants_load_or_are_refused(kind):
    corpus = [each for each in shaders_in(ROOT / "examples") if each[1] == kind]
    outcomes = [load(*mutant) for mutant in islice(mutants(corpus, seed=1), 100)]
    assert set(outcomes) == {True, False}
