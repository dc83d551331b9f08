"""Shaders at the edges of what an optimisation assumes."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import shdr
from shdr.engines.numba.compiler import compile_variant, listing
from shdr.lanes.switches import switched

SUBGROUPS = "#version 460\n#extension GL_KHR_shader_subgroup_arithmetic : enable\n"


@pytest.fixture(autouse=True)
def asserted_bounds():
    with switched(assert_bounds=True):
        yield


@pytest.mark.parametrize("count", [17, 31])
def test_a_long_run_of_bytes_leaves_other_values_alone(count):
    kernel = shdr.compile(f"""kernel void run(global uchar *bytes, global uint *words) {{
        size_t i = get_global_id(0);
        uint kept = words[i];
        for (int j = 0; j < {count}; j++) bytes[i * {count} + j] = kept + j;
        barrier(CLK_LOCAL_MEM_FENCE);
        words[i] = kept + 1; }}""")
    bytes_, words = np.zeros((64, count), np.uint8), np.arange(64, dtype=np.uint32)
    kernel.over(64, local_size=64)(bytes_.ravel(), words)
    assert_array_equal(words, np.arange(1, 65))
    assert_array_equal(bytes_, np.arange(64)[:, None] + np.arange(count))


@pytest.mark.parametrize("space", ["constant", "private"])
def test_an_unsigned_index_wraps_to_below_a_pointer(build, space):
    kernel = build(f"""kernel void run(global uint *seen) {{
        {space} uint taps[3] = {{4, 5, 6}};
        {space} uint *centre = taps + 1;
        for (size_t j = 0; j < 3; j++) seen[j] = centre[j - 1]; }}""")
    kernel.over(1)(seen := np.zeros(3, np.uint32))
    assert seen.tolist() == [4, 5, 6]


def test_a_byte_offset_wraps_in_64_bits_whether_or_not_it_is_constant(build):
    kernel = build("""kernel void run(global ulong *far, global uint *data, global uint *seen) {
        size_t i = get_global_id(0);
        seen[i] = data[far[i]] + 100 * data[i + (1UL << 62)]; }""")
    far, seen = np.uint64([2**62 + 1, 2**63, 2**61, 2**64 - 1]), np.zeros(4, np.uint32)
    kernel.over(4)(far, np.uint32([1, 2, 3, 4]), seen)
    assert seen.tolist() == [102, 201, 300, 400]


@pytest.mark.parametrize("table", ["constant int t[4] = {1, 2, 3, 4};", "local int t[8]; t[i & 7] = 3; barrier(1);"])
def test_a_long_stride_through_a_small_table(table):
    kernel = shdr.compile(f"""kernel void run(global int *seen, int start) {{
        size_t i = get_global_id(0); {table} seen[i] = t[i * 100000000 + start]; }}""")
    for start, first in (-1, 0), (2, 3):
        kernel.over(16, local_size=16)(seen := np.ones(16, np.int32), start)
        assert seen.tolist() == [first] + [0] * 15


def test_a_loop_with_a_subgroup_sum_keeps_its_lanes_together_in_every_call(build):
    kernel = build(f"""{SUBGROUPS} layout(local_size_x = 32) in;
        buffer Out {{ uint seen[]; }}; uniform uint n;
        uint present() {{ return subgroupAdd(1u); }}
        void fill(uint row, uint length) {{ for (uint j = 0u; j < length; j++) seen[row * 40u + j] = present(); }}
        void main() {{ uint i = gl_GlobalInvocationID.x; fill(i, n); fill(32u + i, i); }}""")
    kernel[1](seen := np.zeros((64, 40), np.uint32), n=20)
    assert seen[63, :31].tolist() == list(range(31, 0, -1))


def test_each_subgroup_keeps_what_it_read_from_memory_that_they_all_write():
    kernel = shdr.compile(f"""{SUBGROUPS} layout(local_size_x = 96) in;
        buffer Out {{ uint seen[]; }}; shared uint turn, total;
        void main() {{
            while (atomicAdd(turn, 0u) != gl_SubgroupID) {{}}
            memoryBarrierShared();
            uint before = total;
            subgroupBarrier();
            if (subgroupElect()) {{ total = before + 5u; memoryBarrierShared(); atomicAdd(turn, 1u); }}
            barrier();
            seen[gl_LocalInvocationIndex] = before;
        }}""")
    kernel[1](seen := np.zeros(96, np.uint32))
    assert seen[::32].tolist() == [0, 5, 10]


def test_an_array_whose_declaration_is_jumped_over_starts_at_zero(build):
    kernel = build(
        """kernel void run(global int *seen) {
            int i = get_global_id(0);
            if (i >= 64) goto later;
            int own[4];
            own[i & 3] = 1000;
          later:
            seen[i] = own[i & 3] + 1; }""",
        threads=1,
    )
    kernel.over(128)(seen := np.zeros(128, np.int32))
    assert seen.tolist() == [1001] * 64 + [1] * 64


@switched(force=["outlining"])
def test_a_global_array_lasts_from_call_to_call_of_a_function_that_stays_a_call(build):
    kernel = build(f"""buffer Out {{ uint seen[]; }}; uint calls[4];
        uint count(uint x) {{ uint n = ++calls[x & 3u]; return x == 12345u ? 0u : n; }}
        void main() {{ uint i = gl_GlobalInvocationID.x, n; {"n = count(i);" * 6} seen[i] = n; }}""")
    kernel.over(4)(seen := np.zeros(4, np.uint32))
    assert seen.tolist() == [6] * 4


def compiled_for(source):
    return shdr.compile("buffer Out { uint o[]; };" + source)[1].bind(np.zeros(2, np.uint32)).compiled()


@switched(force=["outlining"])
def test_a_loop_in_a_function_that_stays_a_call_makes_the_cost_unknown():
    compiled = compiled_for("""uint spin(uint x, uint n) { while (n == 1u) x++; return x; }
        void main() { o[0] = spin(spin(spin(o[0], 0u), o[1]), o[1]); }""")
    assert compile_variant(*compiled).cost is None
    assert listing(*compiled, "gang").count("poll()") == 3  # in the loop, and after each call


def test_clearing_a_large_array_is_counted_and_followed_by_a_poll():
    compiled = compiled_for("""void main() {
        for (int k = 0; k < 100; k++) { uint large[100000]; large[o[0]] = 1u; o[1] += large[o[1]]; } }""")
    assert compile_variant(*compiled).cost > 100 * 100_000
    assert "poll()" in listing(*compiled, "gang").rpartition("clear_lanes")[2]


def test_a_long_chain_of_products_does_not_overflow_the_estimate_of_a_stride():
    kernel = shdr.compile(f"""kernel void run(global uint *out) {{
        uint i = get_global_id(0), x = i; {"x = (x ^ 5u) * 1000000007u;" * 40} out[i] = x >> 1; }}""")
    out, x = np.zeros(64, np.uint32), np.arange(64, dtype=np.uint32)
    with switched(force=["large_launch", "streaming"]):
        kernel.over(64)(out)
    for _ in range(40):
        x = (x ^ 5) * np.uint32(1000000007)
    assert out.tolist() == (x >> 1).tolist()
