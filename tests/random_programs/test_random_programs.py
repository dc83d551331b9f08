import pytest

from .cases import Case
from .dialects import DIALECTS
from .shrinking import shrink


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("language", DIALECTS)
def test_both_engines_give_the_same_bits(language, seed):
    assert Case(language, seed).fault() is None


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("language", DIALECTS)
def test_array_code_compiled_for_a_large_launch_gives_the_same_bits(language, seed, monkeypatch):
    monkeypatch.setattr("shdr.engines.numba.engine._is_large", lambda dispatch: True)
    monkeypatch.setattr("shdr.engines.numba.engine._LONG_ROW", 0)
    assert Case(language, seed, "arrays").fault() is None


@pytest.mark.parametrize("seed", range(20, 23))
@pytest.mark.parametrize("language", DIALECTS)
def test_code_compiled_as_if_it_were_huge_gives_the_same_bits(language, seed, monkeypatch):
    monkeypatch.setattr("shdr.engines.numba.codegen.huge.MANY_BRANCHES", 0)
    monkeypatch.setattr("shdr.engines.numba.codegen.huge.FAR", 1)
    assert Case(language, seed).fault() is None


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("language", DIALECTS)
def test_the_checker_changes_no_result_and_makes_up_no_race(language, seed):
    assert Case(language, seed).fault("python", check=True) is None


def test_a_seed_always_gives_the_same_shader():
    assert str(Case("glsl", 5)) == str(Case("glsl", 5)) != str(Case("glsl", 6))


def test_shrinking_keeps_only_what_the_failure_needs():
    case = next(each for seed in range(100) if str(each := Case("glsl", seed)).count("continue;") > 1)
    before = len(str(case.tree.children[1]))
    shrink(case, lambda: "continue;" in str(case))
    assert str(case).count("continue;") == 1
    assert len(str(case.tree.children[1])) < before / 10
