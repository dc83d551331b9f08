import importlib.metadata
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

DESCRIPTION = """shdr = 1
shader = "scale.comp"
engine = "python"
inputs.x = [1, 2, 3]

[cases.double]

[cases.seeded]
uniforms.gain = 3
inputs.x = { seed = 1, shape = 5 }
"""


@pytest.fixture
def recorded(shdr, write):
    write("scale.test.toml", DESCRIPTION)
    assert shdr("test --update").out.endswith("0 passed, 0 failed, 2 updated\n")
    return Path("scale.golden.npz")


def test_a_test_fails_until_it_is_recorded(shdr, write):
    write("scale.test.toml", DESCRIPTION)
    assert "nothing is recorded yet" in shdr("test", status=1).out
    shdr("test scale.comp --update")
    assert shdr("test . --engine numba").out.endswith("2 passed, 0 failed\n")
    assert np.load("scale.golden.npz")["double/y"].tolist() == [2, 4, 6]


def test_a_failure_says_how_many_differ_and_which_is_worst(shdr, write, recorded):
    write("scale.test.toml", DESCRIPTION.replace("[1, 2, 3]", "[1, 7, 4]"))
    out = shdr("test", status=1).out
    assert "y: 2 of 3 values differ (rtol 1e-05, atol 1e-06); the worst is y[1] = 14.0, expected 4.0 (off by 10)" in out
    assert out.endswith("1 passed, 1 failed\n")


def test_an_update_within_the_tolerance_changes_no_file(shdr, write, recorded):
    before = recorded.read_bytes()
    write("scale.test.toml", DESCRIPTION.replace("[1, 2, 3]", "[1, 2, 3.1]\natol = 0.3"))
    shdr("test --update")
    assert recorded.read_bytes() == before


def test_updating_one_case_keeps_the_others_and_forgets_those_that_are_gone(shdr, write, recorded):
    write("scale.test.toml", DESCRIPTION.replace("double", "renamed"))
    shdr("test scale.test.toml::renamed --update")
    assert sorted(np.load(recorded)) == ["renamed/y", "seeded/y", "shdr"]


def test_a_shader_that_breaks_leaves_the_recording_whole(shdr, write, recorded):
    before = recorded.read_bytes()
    write("scale.comp", "void main() { oops; }")
    assert "scale.comp:1:15" in shdr("test --update", status=1).out
    assert recorded.read_bytes() == before


def test_a_stated_output_needs_no_recording_and_no_update_overrides_it(shdr, write):
    stated = DESCRIPTION.partition("[cases")[0] + "outputs.y.expect = [2, 4, 6]"
    write("scale.test.toml", stated)
    shdr("test")
    write("scale.test.toml", stated.replace("6]", "7]"))
    shdr("test --update", status=1)
    assert not Path("scale.golden.npz").exists()


def test_a_failed_image_gets_a_picture_of_the_difference(shdr, write):
    shader = "out vec4 c; void main() { c = vec4(0, gl_FragCoord.x + gl_FragCoord.y > EDGE, 0, 1); }"
    write("dot.frag", shader.replace("EDGE", "9.0"))
    write("dot.test.toml", 'shdr = 1\nshader = "dot.frag"\nengine = "python"\nsize = [2, 2]')
    shdr("test --update")
    write("dot.frag", shader.replace("EDGE", "2.5"))
    assert "dot.default.c.diff.png" in shdr("test", status=1).out
    with Image.open("dot.default.c.diff.png") as picture:
        pixels = np.asarray(picture)
    assert pixels[0, 1::2].tolist() == [[0, 0, 0], [0, 255, 0], [255, 0, 0]]
    assert np.count_nonzero(pixels) == 2
    shdr("test --update")
    assert not Path("dot.default.c.diff.png").exists()


def test_the_checker_fails_a_test_whose_values_are_right(shdr, write):
    write(
        "scale.test.toml",
        DESCRIPTION.partition("[cases")[0] + "size = 4\noutputs.y = { shape = 3, expect = [2, 4, 6] }",
    )
    shdr("test")
    assert "scale.comp:9" in shdr("test --check", status=1).out


def test_coverage_names_what_never_ran(shdr, recorded):
    assert "8: never true" in shdr("test --coverage").out
    assert "DA:9,8\n" in Path("lcov.info").read_text()


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (("shdr = 1", "shdr = 9"), "version 9"),
        (("engine", "rtoll = 1\nengine"), "did you mean 'rtol'?"),
        (("seed = 1", "seed = -1"), "case 'seeded': x: 'seed' must be a whole number"),
        (("[cases.double]", "[cases.double"), "line 6"),
        (("[1, 2, 3]", '[1, "2"]'), "expected numbers"),
        (("[1, 2, 3]", f"[{10**400}]"), "more than 64 bits"),
        (("[1, 2, 3]", "[" * 70 + "]" * 70), "nested deeper"),
        (("scale.comp", "\\u0000"), "null character"),
        (('shader = "scale.comp"', ""), "'shader' is missing"),
    ],
)
def test_a_faulty_description(shdr, write, edit, message):
    write("scale.test.toml", DESCRIPTION.replace(*edit))
    assert message in shdr("test", status=1).out


@pytest.mark.parametrize(("encoding", "old", "new"), [("utf-8-sig", "\n", "\r"), ("utf-16", " ", "\u00a0")])
def test_a_description_as_people_save_it(shdr, recorded, encoding, old, new):
    Path("scale.test.toml").write_bytes(DESCRIPTION.replace(old, new).encode(encoding))
    assert "2 passed" in shdr("test").out


def test_finding_no_test_is_a_failure(shdr):
    assert "found no golden tests" in shdr("test", status=1).err


def test_pytest_collects_the_same_files_and_no_others(write, recorded):
    write("scale.test.toml", DESCRIPTION.replace("[1, 2, 3]", "[1, 2, 4]"))
    write("other.test.toml", "this is [not for shdr")
    write("tool.toml", "shdr = 1")
    installed = importlib.metadata.entry_points(group="pytest11", name="shdr")
    command = [sys.executable, "-m", "pytest", "-q", *([] if installed else ["-p", "shdr.testing.plugin"])]
    out = subprocess.run(command, capture_output=True, text=True).stdout
    assert "FAILED scale.test.toml::double" in out
    assert "y: 1 of 3 values differ" in out
    assert "1 failed, 1 passed" in out


def test_the_description_in_the_help_works(shdr, write):
    write("scale.test.toml", "#" + shdr("test --help").out.partition("# scale.test.toml")[2])
    assert "1 updated" in shdr("test --update --engine python").out


def test_a_description_without_its_version_is_not_passed_over(shdr, write, recorded):
    write("other.test.toml", 'shader = "scale.comp"')
    assert "'shdr = 1'" in shdr("test --engine python", status=1).out


def test_a_case_whose_extra_is_missing_is_skipped_by_name(shdr, write, monkeypatch):
    monkeypatch.setitem(sys.modules, "slangpy", None)
    write("a.hlsl", "RWBuffer<float> x; [numthreads(1, 1, 1)] void main() { x[0] = 1; }")
    write("a.test.toml", 'shdr = 1\nshader = "a.hlsl"')
    out = shdr("test").out
    assert "shdr[slang]" in out
    assert out.endswith("0 passed, 0 failed, 1 skipped\n")
