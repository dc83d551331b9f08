"""A source is read once, however many of its entry points are loaded."""

import numpy as np
import pytest

import shdr
from shdr.cli import main
from shdr.front.opencl import translation

KERNELS = "".join(f"kernel void k{n}(global int *x) {{ *x = STEP + {n}; }}\n" for n in range(5))


@pytest.fixture
def readings(monkeypatch):
    """Has an item for each time that OpenCL source is preprocessed."""
    seen, preprocess = [], translation.preprocess
    monkeypatch.setattr(translation, "preprocess", lambda *given: seen.append(given) or preprocess(*given))
    return seen


def result(path, **options):
    x = np.zeros(1, np.int32)
    shdr.load(path, engine="python", **options)(x)
    return x[0]


def test_separate_loads_share_one_reading(tmp_path, readings):
    (path := tmp_path / "many.cl").write_text(KERNELS)
    assert [result(path, entry=f"k{n}", defines={"STEP": 10}) for n in range(5)] == [10, 11, 12, 13, 14]
    assert len(readings) == 1
    assert result(path, entry="k1", defines={"STEP": 20}) == 21


def test_the_command_line_reads_a_file_once(tmp_path, readings):
    (path := tmp_path / "many.cl").write_text(KERNELS)
    assert main(["check", str(path), "-D", "STEP=1"]) == 0
    assert len(readings) == 1


def test_an_include_that_changes_or_is_hidden_is_noticed(tmp_path):
    (far := tmp_path / "far").mkdir()
    (path := tmp_path / "many.cl").write_text(f'#include "step.h"\n{KERNELS}')
    for step, folder in (1, far), (2, far), (3, tmp_path):
        (folder / "step.h").write_text(f"#define STEP {step}\n")
        assert result(path, entry="k0", include_dirs=[far]) == step


def test_an_error_of_one_kernel_neither_sticks_to_others_nor_wears_off(tmp_path):
    (tmp_path / "bad.h").write_text(
        "int broken() { return missing; }\nkernel void bad(global int *x) { *x = broken(); }"
    )
    (path := tmp_path / "two.cl").write_text('#include "bad.h"\nkernel void good(global int *x) { *x = 1; }')
    for _ in range(2):
        with pytest.raises(shdr.CompileError, match="'missing' is not declared"):
            shdr.load(path, entry="bad")
        assert result(path, entry="good") == 1


def test_loading_one_kernel_leaves_an_earlier_one_as_it_was():
    source = """int is_global(int *p) { return to_global(p) != 0; }
        kernel void first(global int *x) { int own; *x = 10 * is_global(x) + is_global(&own); }
        kernel void second(global int *y) { *y = is_global(y); }"""
    kernels = [shdr.compile(source, entry=entry, engine="python") for entry in ("first", "second")]
    results = np.zeros((2, 1), np.int32)
    for kernel, x in zip(kernels, results, strict=True):
        kernel(x)
    assert results.tolist() == [[10], [1]]
