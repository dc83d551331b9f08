"""Past a limit there is a positioned error, and ordinary generated code stays below them."""

import numpy as np
import pytest

import shdr
from shdr.support import limits


def glsl(body, top=""):
    return f"buffer B {{ int x[]; }};\n{top}\nvoid main() {{ {body} }}"


def opencl(body, top=""):
    return f"{top}\nkernel void k(global int *x) {{ {body} }}"


each_language = pytest.mark.parametrize("wrap", [glsl, opencl])


def doubling(first, step):
    return first + "".join(step.format(n + 1, n) for n in range(60))


# These would take all the time and memory there is. The budgets are cut, to keep the test quick.
@pytest.mark.parametrize(
    ("text", "message"),
    [
        (" " * (limits.SOURCE_BYTES + 1), "larger than the limit"),
        ("\n" * (limits.SOURCE_LINES + 1), "lines"),
        ("a " * 20_001, "tokens"),
        (doubling("#define A0 x\n", "#define A{0} A{1} A{1}\n") + "A60", "macros expand to more"),
        (doubling("#define A0\n", "#define A{0} A{1} A{1}\n") + "A60", "macros expand to more"),
        ("#define C(a) a##a\n#define D(a) C(a)\n" + "D(" * 60 + "x" + ")" * 60, "macros expand to more"),
        ("#define C(a) #a\n#define D(a) C(a)\n" + "D(" * 60 + "x" + ")" * 60, "macros expand to more"),
        ("".join(f"#define A{n} A{n + 1}\n" for n in range(300)) + "A0", "macros are nested deeper"),
        ("#if " + "!" * 1000 + "1\n#endif", "nested deeper"),
        ("(" * 1000, "brackets are nested deeper"),
    ],
    ids=range(10),
)
def test_the_preprocessors_limits(text, message, monkeypatch):
    monkeypatch.setattr(limits, "TOKENS", 20_000)
    monkeypatch.setattr(limits, "MACRO_TOKENS", 20_000)
    with pytest.raises(shdr.CompileError, match=message):
        shdr.compile(text)


def test_an_include_cycle_is_named(tmp_path):
    (tmp_path / "a.comp").write_text('#include "a.comp"')
    with pytest.raises(shdr.CompileError, match="includes itself"):
        shdr.load(tmp_path / "a.comp")


def test_includes_that_double(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "INCLUDES", 500)
    for n in range(40):
        (tmp_path / f"{n}.h").write_text(f'#include "{n + 1}.h"\n' * 2 * (n < 39))
    with pytest.raises(shdr.CompileError, match="more includes than the limit"):
        shdr.load(tmp_path / "0.h")


@each_language
@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("x[0] = " + "- " * (limits.TREE_DEPTH + 1) + "x[1];", "nested"),
        ("int a[2000000000]; a[x[0]] = 1;", "limit"),
    ],
    ids=["depth", "array"],
)
def test_the_front_ends_limits(wrap, body, message):
    with pytest.raises(shdr.CompileError, match=message):
        shdr.compile(wrap(body))


@pytest.mark.parametrize(("wrap", "barrier"), [(glsl, "barrier()"), (opencl, "barrier(CLK_LOCAL_MEM_FENCE)")])
def test_arrays_that_wait_at_a_barrier_count_together(wrap, barrier):
    kernel = shdr.compile(wrap(f"int a[200000]; a[x[0]] = 1; {barrier}; x[0] = a[x[1]];"), local_size=1024)
    with pytest.raises(shdr.BindingError, match="limit of 512 MiB"):
        kernel[1].bind(np.zeros(2, np.int32))


@each_language
def test_a_long_sum_and_a_long_chain_run(wrap, build):
    chain = " else ".join(f"if (x[1] == {n}) x[2] = {2 * n};" for n in range(500))
    x = np.int32([0, 499, 0, 0])
    build(wrap(f"int a = x[1]; x[0] = {' + '.join('a' * 2000)}; {chain} x[3] = {'(' * 200}7{')' * 200};"))[1](x)
    assert x.tolist() == [998_000, 499, 998, 7]


DOUBLING_CALLS = doubling("", "void f{0}() {{ f{1}(); f{1}(); }}")


def test_calls_that_double_stay_calls():
    x = np.int32([0])
    shdr.compile(glsl("f20();", "void f0() { x[0]++; }" + DOUBLING_CALLS))[1](x)
    assert x.tolist() == [1 << 20]


def test_calls_that_would_run_for_years_are_refused():
    with pytest.raises(shdr.CompileError, match="over 20,000,000 statements"):
        shdr.compile(glsl("f60();", "void f0() { x[0]++; }" + DOUBLING_CALLS))


def test_calls_that_double_and_must_be_inlined_are_refused(monkeypatch):
    monkeypatch.setattr(limits, "INLINED_OPERATIONS", 2000)
    source = glsl("f20();", "void f0() { x[0]++; barrier(); }" + DOUBLING_CALLS)
    with pytest.raises(shdr.CompileError, match="operations once its calls are inlined"):
        shdr.compile(source, local_size=256)[1](np.int32([0]))
