import numpy as np
import pytest

import shdr
from shdr.cli import main

SOURCE = """layout(local_size_x = 4) in; buffer X { float x[]; };
void main() { uint i = gl_LocalInvocationIndex;
    float a = x[i + 1u];
    x[i] = a; }"""


@pytest.fixture
def shader(tmp_path, monkeypatch):
    """It overruns on line 3, which races with line 4."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "kernels").mkdir()
    (path := tmp_path / "kernels/data.comp").write_text(SOURCE)
    return path


@pytest.mark.parametrize(
    ("entry", "left"),
    [
        ("bounds", ["race"]),
        ("race:data.comp:3", ["bounds"]),
        ("race:kernels\\data.comp:4", ["bounds"]),
        ("bounds:kernels/data.comp", ["race"]),
        ("bounds:a.comp", ["bounds", "race"]),
        ("bounds:data.comp:4", ["bounds", "race"]),
    ],
)
def test_an_entry_names_a_kind_the_end_of_a_path_and_either_line(shader, entry, left):
    kernel = shdr.load(shader, check=True, ignore=[entry], engine="python")
    with pytest.raises(shdr.CheckError) as caught:
        kernel[1](np.zeros(4, np.float32))
    assert sorted(each.kind for each in caught.value.findings) == left
    assert caught.value.ignored == kernel.ignored[entry] == 2 - len(left)


def test_a_kernel_counts_each_finding_once_over_all_its_launches(shader):
    kernel = shdr.load(shader, check=True, ignore=["bounds", "race", "division"], engine="python")
    for _ in range(2):
        kernel.over(2, local_size=2)(np.zeros(2, np.float32))
    assert kernel.ignored == {"bounds": 1, "race": 1, "division": 0}


@pytest.mark.parametrize(("entry", "message"), [("bound", "did you mean 'bounds'"), ("race:", "no file"), (3, "KIND")])
def test_a_malformed_entry_is_refused(shader, entry, message):
    with pytest.raises(shdr.BindingError, match=message):
        shdr.load(shader, ignore=[entry])


def test_the_commands_say_what_they_ignored(shader, capsys):
    shader.with_suffix(".test.toml").write_text(
        'shdr = 1\nshader = "data.comp"\ngroups = 1\nignore = ["bounds:data.comp:3", "barrier"]\n'
        "inputs.x = [0, 0, 0, 0]\noutputs.x = { expect = [0, 0, 0, 0] }"
    )
    for command in ["test", "--nan"], ["check", "kernels/data.test.toml"]:
        assert main([*command, "--engine", "python"]) == 1
        assert "1 finding was ignored" in capsys.readouterr().err
        assert main([*command, "--engine", "python", "--ignore", "race"]) == 0
        notes = "shdr: note: 2 findings were ignored\nshdr: note: ignoring 'barrier' matched nothing\n"
        assert capsys.readouterr().err == notes


def test_golden_tests_look_for_nans_on_request(tmp_path, capsys):
    (tmp_path / "root.comp").write_text("buffer X { float x[]; }; void main() { x[0] = max(sqrt(x[0]), 0.0); }")
    (tmp_path / "root.test.toml").write_text(
        'shdr = 1\nshader = "root.comp"\ninputs.x = [-1]\noutputs.x = { expect = [0] }'
    )
    assert [main(["test", str(tmp_path), "--engine", "python", flag]) for flag in ("--check", "--nan")] == [0, 1]
    assert "a NaN from sqrt(-1)" in capsys.readouterr().out
