"""A source that has been loaded before comes from the cache, with no front end."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import shdr
from shdr.conventions import loading

EXAMPLES = Path(__file__).parents[2] / "examples" / "shaders"
SOURCE = """#include "value.h"
    buffer Out { int seen[]; };
    int twice(int x) { return 2 * x; }
    void main() { seen[0] = twice(VALUE); }"""
RETROARCH = """#version 130
    #if defined(VERTEX)
    in vec4 VertexCoord; uniform mat4 MVPMatrix; void main() { gl_Position = MVPMatrix * VertexCoord; }
    #elif defined(FRAGMENT)
    out vec4 FragColor; uniform vec2 OutputSize, TextureSize; void main() { FragColor = vec4(OutputSize, TextureSize); }
    #endif"""


@pytest.fixture
def translations(tmp_path, monkeypatch):
    monkeypatch.setenv("SHDR_CACHE_DIR", str(tmp_path / "cache"))
    seen, load = [], loading.load
    monkeypatch.setattr(loading, "load", lambda *args: seen.append(args) or load(*args))
    return seen


@pytest.fixture
def shader(tmp_path):
    (tmp_path / "headers").mkdir()
    (tmp_path / "headers" / "value.h").write_text("#ifndef VALUE\n#define VALUE 3\n#endif")
    (path := tmp_path / "shader.comp").write_text(SOURCE)
    return path


def answer(path, **options):
    shdr.load(path, include_dirs=[path.parent / "headers"], engine="python", **options)[1](seen := np.int32([0]))
    return seen[0]


def test_a_source_is_translated_once_for_each_meaning(translations, shader):
    assert (answer(shader), answer(shader, threads=1), len(translations)) == (6, 6, 1)
    assert (answer(shader, defines={"VALUE": 4}), len(translations)) == (8, 2)


def test_an_include_that_changes_or_is_shadowed_is_noticed(translations, shader):
    assert answer(shader) == 6
    (shader.parent / "headers" / "value.h").write_text("#define VALUE 5")
    assert answer(shader) == 10
    (shader.parent / "value.h").write_text("#define VALUE 7")
    assert (answer(shader), answer(shader), len(translations)) == (14, 14, 3)


def test_a_stored_kernel_still_has_its_functions(translations, shader):
    answer(shader)
    kernel = shdr.load(shader, include_dirs=[shader.parent / "headers"], engine="python")
    assert len(translations) == 1
    assert kernel.functions.twice(21) == 42


def test_the_values_that_a_host_supplies_are_stored_too(translations):
    for _ in range(2):
        shdr.compile(RETROARCH, engine="python")(FragColor=(picture := np.zeros((2, 3, 4), np.float32)))
        assert picture[0, 0].tolist() == [3, 2, 3, 2]
        shdr.load(EXAMPLES / "scene.frag")
    assert len(translations) == 2


def test_a_program_too_deep_to_pickle_is_translated_again(translations):
    functions = "".join(f"void f{number + 1}() {{ f{number}(); }}" for number in range(300))
    for _ in range(2):
        shdr.compile(f"void f0() {{}} {functions} void main() {{ f300(); }}")
    assert len(translations) == 2


def test_a_warm_start_imports_no_parser_and_no_compiler(tmp_path):
    script = """import sys, numpy, shdr
shdr.compile("kernel void run(global float *x) { x[0] = exp(x[0]); }").over(1)(x := numpy.float32([0]))
print(x[0], sorted({"lark", "pycparser", "shdr.lanes.pipeline"} & sys.modules.keys()))"""
    environment = os.environ | {"SHDR_CACHE_DIR": str(tmp_path)}
    cold, warm = (subprocess.check_output([sys.executable, "-c", script], env=environment, text=True) for _ in "ab")
    assert "pycparser" in cold
    assert warm.strip() == "1.0 []"
