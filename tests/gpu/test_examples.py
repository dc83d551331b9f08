import pytest
from gpu.compare_examples import EXAMPLES, PROGRAMS, largest_difference

from shdr.support.errors import Unavailable
from shdr.tools.golden.cases import load_cases

CASES = [case for path in sorted(EXAMPLES.rglob("*.test.toml")) for case in load_cases(path)]


@pytest.mark.parametrize(
    "case",
    [case for case in CASES if case.job.shader.suffix != ".cl"],
    ids=lambda case: f"{case.file.name}-{case.name}",
)
def test_golden_outputs_hold_on_the_gpu(case, driver):
    try:
        run = case.run(engine="gpu")
    except Unavailable as error:
        pytest.skip(error.message)
    assert case.faults(run) == []


@pytest.mark.parametrize("program", PROGRAMS)
def test_whole_programs_agree_with_the_cpu(program, driver):
    difference, largest = largest_difference(program)
    assert difference <= 2e-5 * largest
