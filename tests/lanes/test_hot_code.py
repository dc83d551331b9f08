"""What only a large launch gets. Each optimisation must show in the code, and must not when it is switched off."""

import re

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import shdr
from shdr.engines.numba.compiler import listing
from shdr.engines.numba.target import host
from shdr.lanes import switches

FLOATS = np.random.default_rng(0).uniform(0, 1, 1 << 14).astype(np.float32)
BYTES = (FLOATS * 256).astype(np.uint8)


def run(body, size=(64,), local_size=None, off=(), force=(), engine="numba", length=4096):
    """Gives `out` after a launch, and the launch."""
    parameters = "global const float *in, global const uchar *bytes, global float *out, int n"
    kernel = shdr.compile(f"kernel void run({parameters}) {{ int i = get_global_id(0); {body} }}", engine=engine)
    out = FLOATS[:length].copy()
    with switches.switched([*off, "quick_tier"], ["large_launch", "long_rows", "streaming", *force], validate=True):
        step = kernel.over(*size, local_size=local_size).bind(FLOATS, BYTES, out, 200)
        step()
        return out, listing(*step.compiled(), "gang") if engine == "numba" else ""


def in_loop(code):
    """The lines of the first loop."""
    indent, rest = re.search(r"( +)while True:\n(.*)", code, re.DOTALL).groups()
    return re.match(rf"(?:{indent} .*\n)*", rest)[0]


def lanes_in(code):
    return max(len(places.split(",")) for places in re.findall(r"places=\((.*?)\)", code))


def is_wide(code):
    """Whether the gang has four registers or more."""
    return lanes_in(code) >= 4 * host().lanes


SUM = "for (int k = 0; k < n; k++) out[i] += in[k * 64 + i];"
# Its 32 sums are too many for the registers of any CPU, but with the fewest it pays to spill them.
PRODUCT = """float s[32] = {0};
    for (int k = 0; k < n; k++)
        for (int a = 0; a < 4; a++)
            for (int b = 0; b < 8; b++) s[a * 8 + b] += in[(k + a) * 64 + i] * in[k * 8 + b];
    for (int at = 0; at < 32; at++) out[at * 64 + i] = s[at];"""
SEARCH = """if (bytes[i] < 128)
    for (int e = 0; e < bytes[i + 1]; e++)
        if (bytes[bytes[e + i]] > 100) out[bytes[e * i]] = 1;"""
BLOCK_PRODUCT = """float s[32] = {0};
    for (int k = 0; k < 8; k++) {
        float8 a = vload8(k * 64 + i, in);
        for (int b = 0; b < 4; b++) vstore8(vload8(b, s) + a * in[k * 4 + b], b, s);
    }
    for (int at = 0; at < 32; at++) out[at * 64 + i] = s[at];"""
SPARSE = "float s = 0; for (int k = bytes[i]; k < 2 * bytes[i + 1]; k++) s += in[k] * in[bytes[k]]; out[i] = s;"
HISTOGRAM = """float4 bins[70] = {0};
    for (int k = 0; k < n; k++) bins[bytes[k + i] / 4] += vload4(k, in);
    vstore4(bins[bytes[i] / 4], i, out);"""
RECURRENCE = "for (int k = 1; k < n; k++) out[i * 200 + k] += out[i * 200 + k - 1] * 0.5f;"
TWO_BRANCHES = """float x = in[i];
    if (x < 0.1f) out[i] = sqrt(x);
    if (x > 0.9f) out[i + 64] = sqrt(x);"""

# For each switch: a kernel, what its code then shows, and how it is launched.
OPTIMISATIONS = {
    "promote_scalars": (SUM, lambda code: "store" not in in_loop(code), {}),
    "counter_ranges": (SUM, lambda code: "rarely" not in in_loop(code), {}),
    "simplify": (
        "float x = in[i]; for (int k = 0; k < bytes[i]; k++) x *= x; out[i] = x + in[i];",
        lambda code: code.count("type='F32', count=1, places") == 1,
        {},
    ),
    "if_conversion": ("out[i] = sin(in[i] * 1e6f);", lambda code: "patched(" in code, {}),
    "tabulate": ("out[i] = pow(bytes[i] / 255.0f, 2.4f);", lambda code: "lookup(" in code, {}),
    "interleave": (
        "vstore4(vload4(i, in) * 3.0f + vload4(i + 1, in), i, out);",
        lambda code: code.count("interleaved=True") == 3,
        {},
    ),
    "fission": (PRODUCT, lambda code: code.count("while True") > 1, {"force": [] if host().is_modern else ["fission"]}),
    "fixed_rows": ("out[i * 37] = in[i * 100];", lambda code: "load_lanes" in code and "store_lanes" in code, {}),
    "scalar": (SEARCH, lambda code: "gather" not in code and "mask" not in code, {}),
    "register_tiling": (
        "int j = get_global_id(1); float s = 0; for (int k = 0; k < n; k++) s += in[j * n + k] * in[k * 64 + i];"
        "out[j * 64 + i] = s;",
        is_wide,
        {"size": (64, 16)},
    ),
    "dead_clears": (
        "float a[150]; for (int k = 0; k < 150; k++) a[k] = in[k + i]; out[i] = a[bytes[i] % 150];",
        lambda code: "clear_lanes" not in code,
        {},
    ),
    "shared_transposes": (BLOCK_PRODUCT, lambda code: 0 < code.rfind("count=8") < code.find("separate()"), {}),
    "predicate_stores": (SEARCH, lambda code: "scratch()" in code, {}),
    "version_loops": (SPARSE, lambda code: code.count("while True") == 2, {"size": (4096,)}),
    "forward_stores": (RECURRENCE, lambda code: "count=8" in in_loop(code), {"size": (24,)}),
    "long_walks": (SPARSE, lambda code: "mask" in code, {}),
    "column_walks": (
        "for (int k = 0; k < 300; k++) out[k * 1024 + i] *= in[k];",
        is_wide,
        {"size": (1024,)},
    ),
    "long_formulas": (
        "float8 x = in[i] * (float8)(1, 2, 3, 4, 5, 6, 7, 8) / 8, y = x;"
        + "y = y * x + 1;" * 40
        + "out[i] = y.s0 + y.s1 + y.s2 + y.s3 + y.s4 + y.s5 + y.s6 + y.s7;",
        is_wide,
        {"size": (1024,)},
    ),
    "long_runs": (
        "".join(f"out[i + {row * 512}] = in[i + {row % 31 * 512}] * {row + 2};" for row in range(280)),
        is_wide,
        {"size": (512,)},
    ),
    "second_row": (
        "int at = i + 64 * get_global_id(1); float x = in[at]; global const float4 *p = (global const float4 *)in;"
        "for (int k = 0; k < i % 8; k++) { x = sqrt(x + 1) / 3;"
        + "".join(f"x += dot(p[(int)(i * 0.{n}f) + k], (float4)x) / 8;" for n in (6, 7, 8, 9))
        + "} out[at] = x;",
        lambda code: lanes_in(code) == 2 * host().lanes,
        {"size": (64, 64)},
    ),
    "stream_stores": ("out[i] = in[i] + 1;", lambda code: "streaming=16" in code, {}),
    "private_vectors": (HISTOGRAM, lambda code: re.search(r"gather_rows\(.*count=4", code), {}),
    "punning": (
        "uchar b[4] = {i, 1, 2, bytes[i]}; ((ushort *)b)[1] += 300; out[i] = *(uint *)b;",
        lambda code: code.count("store_runs(") == 1 and "store_lanes(" not in code,
        {},
    ),
    "source_order": (
        "float x = i, slow = sqrt(x), quick = floor(x / 3); out[i] = fma(quick, quick, slow);",
        lambda code: code.index("sqrt(") < code.index("floor("),
        {},
    ),
    "speculate_loads": (
        "local float t[64]; t[i] = in[i]; barrier(CLK_LOCAL_MEM_FENCE); out[i] = i >= 3 ? t[i - 3] : 0;",
        lambda code: "branch" not in code,
        {"local_size": (64,)},
    ),
    "neighbour_prefetches": (
        "out[i] = in[i] - in[i + bytes[i]];",
        lambda code: re.search(r"U64\(8[23]\d\d\)", code),
        {},
    ),
    "branch_copies": (TWO_BRANCHES, lambda code: code.count("sqrt(") == 2, {}),
}


@pytest.mark.parametrize("name", OPTIMISATIONS)
def test_an_optimisation_shows_only_when_it_is_on_and_changes_no_bit(name):
    body, shows, launch = OPTIMISATIONS[name]
    (fast, optimised), (slow, plain) = run(body, **launch), run(body, off=[name], **launch)
    assert shows(optimised)
    assert not shows(plain)
    assert_array_equal(fast, slow)
    assert not np.array_equal(fast, FLOATS[:4096])


def agrees_with_python(body, **launch):
    (fast, code), (slow, _) = run(body, **launch), run(body, engine="python", **launch)
    assert_array_equal(fast, slow)
    return code


def test_functions_of_the_local_id_are_computed_once_for_all_workgroups(cpu):
    body = """local float tile[32]; int at = get_local_id(0);
        tile[at] = in[i] * cos(0.1f * at); barrier(CLK_LOCAL_MEM_FENCE); out[i] = tile[31 - at];"""
    assert "recall(" in agrees_with_python(body, size=(128,), local_size=(32,))


def test_a_sum_that_is_out_of_bounds_reads_as_zero_on_every_trip():
    body = "float seen = 0; for (int k = 0; k < n; k++) { out[i + 32] += 1; seen += out[i + 32]; } out[i] = seen;"
    assert "store" not in in_loop(agrees_with_python(body, size=(32,), length=40))


def test_a_lane_that_never_adds_does_not_write_its_sum_back():
    """Lanes 2k and 2k + 1 name one place, and only the first owns it."""
    body = "for (int k = 0; k < n; k++) if (i % 2 == 0) out[i / 2] += in[k];"
    assert "store" not in in_loop(agrees_with_python(body))


def test_a_loop_that_waits_for_a_flag_keeps_reading_it():
    body = "while (out[i + 64] > 2.0f) out[i] += 1; out[i + 64] = 3;"
    assert "store" in in_loop(agrees_with_python(body))


@pytest.mark.parametrize(
    "header",
    [
        "uchar k = 250; k != 4; k++",
        "int k = 2147483400; k > 0 && k <= 2147483647; k += 1u",
        "char k = 0; k < 127; k += 3",
    ],
)
def test_a_counter_that_wraps_round_has_no_range(header):
    agrees_with_python(f"int trips = 0; for ({header}) {{ out[i] += in[k]; if (++trips > 300) break; }}", size=(8,))


def test_an_array_that_is_only_partly_written_is_still_cleared():
    body = "float a[150]; for (int k = 0; k < 149; k++) a[k] = in[k + i]; out[i] = a[149 - i % 2];"
    assert re.search(r"clear_lanes\(.*rows=1\)", agrees_with_python(body, size=(16,)))


def test_an_array_of_vectors_is_cleared_only_in_the_lanes_that_declare_it_again(cpu):
    body = """for (int k = 0; k < bytes[i] % 4; k++) {
        float4 a[9]; a[bytes[i + k] % 9] += vload4(i, in); vstore4(vload4(i, out) + a[bytes[i] % 9], i, out); }"""
    assert "granule=16" in agrees_with_python(body)


def test_a_row_that_is_walked_backwards_is_loaded_several_scalars_at_once():
    body = "for (int k = 0; k < n; k++) out[i] += in[i * 200 + (n - k - 1)];"
    assert "count=1," not in in_loop(agrees_with_python(body))


def test_what_a_search_finds_is_stored_in_its_branch():
    assert "store" in in_loop(agrees_with_python("for (int k = 0; k < n; k++) if (in[k + i] > 0.9f) out[i] = k;"))


def test_a_table_that_data_indexes_is_gathered_without_a_test(cpu):
    assert "load_windows" not in agrees_with_python("out[i] = in[(int)(in[i] * 999)] + in[i * 40 % 9001];")


@pytest.mark.parametrize("element", ["in[k]", "(in + 16300)[k]", "*(in + 16400 - k)"])
def test_a_scalar_loop_that_passes_an_end_of_its_buffer_keeps_its_tests(element):
    body = f"""int first = bytes[i] - 40, end = first + bytes[i + 1] / 8 - 3 + (i == 5) * 5000; float s = 0;
        for (int k = first; k < end; k++) s += {element}; out[i] = s;"""
    with switches.switched(force=["scalar"], assert_bounds=True):
        assert agrees_with_python(body, size=(32,)).count("while True") == 2


@pytest.mark.parametrize("skipped", [0, 1, 4, 8])
@pytest.mark.parametrize("index", ["i", "k * 128 + i"])
def test_stores_that_may_bypass_the_cache_are_right_at_any_alignment(index, skipped):
    kernel = shdr.compile(f"""kernel void run(global int *out, int n) {{ int i = get_global_id(0);
        {"for (int k = 0; k < n; k++)" * ("k" in index)} out[{index}] = {index}; }}""")
    room = np.zeros(20_000, np.int32)
    out = room[-room.ctypes.data % 64 // 4 + skipped :][: 128 * 150 if "k" in index else 128]
    with switches.switched(force=["large_launch", "streaming"]):
        kernel.over(128)(out, 150)
    assert_array_equal(out, np.arange(len(out)))
    assert room.sum() == out.sum()


def test_an_edge_that_is_a_conditional_expression_leaves_runs_inside_the_row(cpu):
    code = agrees_with_python("out[i] = in[i == 0 ? i : i - 1] + in[i + 1 > n ? n : i + 1];", size=(256,))
    assert "load_windows" not in code
    assert code.count("load_runs") == 2
