"""Each optimisation must show in the code, and must not when it is switched off. `test_hot_code` has the others."""

import re
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import shdr
from shdr.engines.numba.compiler import lanes_text, listing
from shdr.engines.numba.target import host
from shdr.lanes import pipeline, tuning
from shdr.lanes.switches import switched

NUMBERS = np.random.default_rng(0).integers(0, 1000, 1 << 13, np.int32)
MIXING = "".join(f"x = x * {2 * j + 3} + (x >> {j % 13 + 1});" for j in range(30))
FUNCTIONS = f"int mixed(int x) {{ {MIXING} return x; }}"
RAGGED = "int s = 0; for (int k = 0; k < in[i] % 9; k++) s += STEP; out[i] = s;"


def before_loop(code):
    return code.partition("  loop")[0]


# For each switch: a kernel, the stage to look at, and what the code shows there.
OPTIMISATIONS = {
    "unroll": ("for (int k = 0; k < 3; k++) out[i] += in[i + k];", "lanes", lambda code: "loop" not in code),
    "vector_atomics": ("atomic_xchg(&out[i], in[i]);", "gang", lambda code: "store_runs" in code),
    "reuse_loads": ("out[i] = in[i] * in[i];", "flatten", lambda code: code.count("load @in") == 1),
    "if_conversion": ("int x = in[i]; if (x > 9) x *= 3; out[i] = x;", "flatten", lambda code: "select" in code),
    "promote_arrays": ("int t[2] = {i, in[i]}; out[i] = t[0] * t[1];", "lanes", lambda code: "@t" not in code),
    "constant_arrays": ("int t[3]; t[1] = -7; out[i] = t[in[i] % 4];", "lanes", lambda code: "store @t" not in code),
    "outlining": (f"int x = in[i]; {'x = mixed(x);' * 12} out[i] = x;", "flatten", lambda code: "call" in code),
    "shaping": ("out[i] = in[i];", "lanes", lambda code: int(re.search(r"for (\d+) lanes", code)[1]) > host().lanes),
    "partial_unroll": (
        "int s = 0; for (int k = 0; k < in[0]; k++) s += in[i * 50 + k]; out[i] = s;",
        "flatten",
        lambda code: code.count("load @in") >= 8,
    ),
    "split_counters": (
        "int s = 0; for (int k = i; k < in[0]; k += 64) s += in[k]; out[i] = s;",
        "lanes",
        lambda code: re.search(r"loop.* %u\d+:i32 = 0", code),
    ),
    "hoist_loads": (
        RAGGED.replace("STEP", "s + in[i + 64]"),
        "lanes",
        lambda code: before_loop(code).count("load @in") == 2,
    ),
    "coalesce": ("out[i] = in[9 * i] * in[9 * i + 1];", "lanes", lambda code: code.count("load @in") == 1),
    "privatise_atomics": ("atomic_add(&out[in[i]], 1);", "gang", lambda code: "merge_copy(" in code),
    "row_interiors": (
        "out[i] = in[clamp(i - 3, 0, 5000)];",
        "gang",
        lambda code: "load_runs(" in code and "all(" not in code,
    ),
    "plan_prefetches": ("out[i] = in[i];", "gang", lambda code: "prefetch(" in code),
    "prefetch": ("out[i] = in[i];", "gang", lambda code: "prefetch(" in code),
    "simplify_floats": ("out[i] = clamp(in[i] * 0.1f, 0.0f, 9.0f);", "gang", lambda code: "truncate(" in code),
    "replace_divisions": ("out[i] = in[i] / in[i + 1];", "gang", lambda code: "type='F64'" in code),
}


def run(body, stage, off):
    kernel = shdr.compile(f"""{FUNCTIONS}
        kernel void run(global const int *in, global int *out) {{ int i = get_global_id(0); {body} }}""")
    with switched(off, ["large_launch", "long_rows"]):
        step = kernel.over(64).bind(NUMBERS, out := np.zeros(1000, np.int32))
        step()
        if stage == "gang":
            return out, listing(*step.compiled(), stage)
        return out, lanes_text(*step.compiled(), "lay_out_memories" if stage == "lanes" else stage)


@pytest.mark.parametrize("name", OPTIMISATIONS)
def test_an_optimisation_shows_only_when_it_is_on_and_changes_no_bit(name, monkeypatch):
    if name == "outlining":  # or the kernel would have to be very large
        monkeypatch.setattr("shdr.lanes.tuning.HOT_BUDGETS", tuning.QUICK_BUDGETS)
    body, stage, shows = OPTIMISATIONS[name]
    (fast, optimised), (slow, plain) = run(body, stage, []), run(body, stage, [name])
    assert shows(optimised), optimised
    assert not shows(plain), plain
    assert_array_equal(fast, slow)
    assert fast.any()


def test_a_product_of_cooperative_matrices_is_one_operation():
    kernel = shdr.compile("""#version 450
        layout(local_size_x = 32) in; buffer Data { float data[]; };
        void main() {
            coopmat<float, gl_ScopeSubgroup, 8, 8, gl_MatrixUseA> a;
            coopmat<float, gl_ScopeSubgroup, 8, 8, gl_MatrixUseB> b;
            coopmat<float, gl_ScopeSubgroup, 8, 8, gl_MatrixUseAccumulator> c;
            coopMatLoad(a, data, 0, 8, 0); coopMatLoad(b, data, 64, 8, 0); coopMatLoad(c, data, 128, 8, 0);
            coopMatStore(coopMatMulAdd(a, b, c), data, 128, 8, 0);
        }""")
    compiled = kernel[1].bind(np.zeros(192, np.float32)).compiled()
    assert "= product " in lanes_text(*compiled, "flatten")
    with switched(["matrix_products"]):
        assert "= product " not in lanes_text(*compiled, "flatten")


def test_each_switch_has_such_a_test():
    source = "".join(path.read_text() for path in Path(pipeline.__file__).parent.rglob("*.py"))
    names = {each.name for each in pipeline.ANALYSIS + pipeline.LOWERING if each.optional}
    names |= set(re.findall(r'switches\.enabled\("(\w+)"\)', source))
    others = re.findall(r'(?m)^    "(\w+)": \(', Path(__file__).with_name("test_hot_code.py").read_text())
    assert names - {*others, "matrix_products"} <= set(OPTIMISATIONS) <= names


def test_later_taps_of_a_texture_share_a_routine_for_its_format(monkeypatch):
    monkeypatch.setattr("shdr.lanes.tuning.HOT_BUDGETS", tuning.QUICK_BUDGETS)
    taps = " + ".join(f"texture({name}, gl_FragCoord.xy / {k}.0)" for k in range(5, 9) for name in "ab")
    source = f"uniform sampler2D a, b; out vec4 colour; void main() {{ colour = {taps}; }}"
    a, b = NUMBERS[:256].astype(np.uint8).reshape(8, 8, 4), NUMBERS[:64].astype(np.float32).reshape(8, 8)
    fast, slow = np.zeros((2, 3, 9, 4), np.float32)
    shdr.compile(source, engine="python")(a=a, b=b, colour=slow)
    (step := shdr.compile(source).bind(a=a, b=b, colour=fast))()
    assert_array_equal(fast, slow)
    entry = lanes_text(*step.compiled()).partition("routine work")[2]
    calls = re.findall(r"function='(\w+)', cold=False", entry)
    assert sorted(calls.count(name) for name in set(calls))[-2:] == [3, 3]
