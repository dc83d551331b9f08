"""Masks, barriers and calls, on shaders whose answers can be worked out by hand."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import shdr

ME = np.arange(100)


def kernel_of(build, body, declarations=""):
    return build(f"""#version 450
        layout(local_size_x = 100) in;
        buffer Out {{ int seen[]; }};
        {declarations}
        void main() {{ int me = int(gl_LocalInvocationID.x); {body} }}""")


def run(build, body, declarations="", **uniforms):
    seen = np.full(100, -1, np.int32)
    kernel_of(build, body, declarations)[1](seen=seen, **uniforms)
    return seen


def test_a_uniform_counter_varies_after_lanes_leave_at_different_times(build):
    assert_array_equal(run(build, "int k = 0; while (k * k < me) k++; seen[me] = k;"), np.ceil(np.sqrt(ME)))


def test_a_uniform_break_is_missed_by_lanes_that_continued(build):
    body = "int k = 0; for (; k < 200; k++) { if (k < me) continue; if (k >= least) break; } seen[me] = k;"
    assert_array_equal(run(build, body, "uniform int least;", least=40), np.maximum(ME, 40))


def test_a_loop_that_no_lane_enters_does_not_run(build):
    assert (run(build, "if (me > 500) while (spin) {} seen[me] = 1;", "uniform bool spin;", spin=True) == 1).all()


def test_a_loop_ends_when_its_last_lanes_leave_just_ahead_of_another_exit(build):
    body = """int total = 1;
        for (int k = 0; k < seen[me] + 1 + me % 5; k++) { if (me % 2 == 0) break; total *= 3; }
        seen[me] = total;"""
    assert_array_equal(run(build, body), 3 ** (ME % 5 * (ME % 2)))


def test_a_uniform_store_takes_an_active_lanes_value(build):
    assert run(build, "if (me == 37) seen[0] = me * 2;")[0] == 74


def test_whole_gangs_may_leave_a_loop_that_has_barriers(build):
    body = """for (int lap = 0; ; lap++) {
        if (me >= 100 - 40 * lap) return;
        posted[me] = lap + me;
        barrier();
        seen[me] = posted[0] + 10 * posted[me];
        barrier();
    }"""
    laps = (99 - ME) // 40
    assert_array_equal(run(build, body, "shared int posted[100];"), laps + 10 * (laps + ME))


def test_a_value_from_shared_memory_steers_the_whole_workgroup(build):
    body = """int laps = 0, own[3] = int[](0, 0, 0);
    while (true) {
        if (me == 99) total += 3;
        own[(me + laps++) % 3] += me;
        barrier();
        int now = total;
        barrier();
        if (now > 10) break;
    }
    seen[me] = own[me % 3] + laps;"""
    assert_array_equal(run(build, body, "shared int total;"), 2 * ME + 4)


def test_an_array_declared_in_a_loop_starts_at_zero_in_each_lane(build):
    body = """int sum = 0;
    for (int k = 0; k < me % 4; k++) { int own[40]; own[me % 40] += 5; sum += own[me % 40]; }
    seen[me] = sum;"""
    assert_array_equal(run(build, body), 5 * (ME % 4))


def test_division_by_a_uniform_or_a_varying_number_is_exact(cpu):
    kernel = shdr.compile("""buffer Data { ivec4 data[]; }; uniform int d;
        void main() { uint i = gl_GlobalInvocationID.x; int a = data[i].x, b = data[i].y;
                      data[i] = ivec4(a / d, a / b, uint(a) / uint(d), uint(a) % uint(b)); }""")
    edges = np.array([1, 2, 3, 7, 49, 65535, 65537, 2**31 - 1, -1, -3, -(2**31), 2**30 + 1, 2147483562])
    a, b = (grid.ravel() for grid in np.meshgrid(edges, edges))
    for d in edges:
        data = np.stack([a, b, a, a], axis=1).astype(np.int32)
        kernel(data=data, d=int(d))
        want = [np.trunc(a / d), np.trunc(a / b), a % 2**32 // (d % 2**32), a % 2**32 % (b % 2**32)]
        assert_array_equal(data.T, np.array(want, np.int64).astype(np.int32))


@pytest.mark.parametrize("type, dtype", [("long", np.int64), ("ulong", np.uint64)])
def test_64_bit_division_by_constants(type, dtype):
    limits = np.iinfo(dtype)
    divisors = [3, 7, 1000, 2**32 - 1, 2**32 + 1, 10**18, 2**63 - 1, limits.max, limits.min + 5]
    lines = "".join(f"out[{len(divisors)} * i + {n}] = in[i] / ({type}){d % 2**64}UL;" for n, d in enumerate(divisors))
    source = f"kernel void run(global {type} *in, global {type} *out) {{ size_t i = get_global_id(0); {lines} }}"
    edges = [m * d + step for d in divisors for m in (0, 1, -1, limits.max // abs(d)) for step in (-1, 0, 1)]
    numbers = [n for n in [*edges, limits.min] if limits.min <= n <= limits.max]
    numbers += np.random.default_rng(0).integers(limits.min, limits.max, 200, dtype).tolist()
    out = np.zeros((len(numbers), len(divisors)), dtype)
    shdr.compile(source, kind="opencl").over(len(numbers))(np.array(numbers, dtype), out.ravel())
    assert out.tolist() == [[abs(n) // abs(d) * (-1 if n * d < 0 else 1) for d in divisors] for n in numbers]


@pytest.mark.parametrize("argument", ["me", "start"])
def test_a_tree_of_calls_too_large_to_inline_stays_calls(argument):
    """Each level calls the one below twice, so inlining would make a million copies of the leaf."""
    functions = "int calls; uniform int start; int f0(int x) { calls++; return x % 2 == 0 ? x / 2 : 3 * x + 1; }"
    functions += "".join(f"int f{k + 1}(int x) {{ return x == 1 ? 1 : f{k}(f{k}(x)); }}" for k in range(20))
    seen = np.zeros(100, np.int32)
    kernel = kernel_of(shdr.compile, f"if (me > 0) seen[me] = f20({argument}) * 1000 + calls;", functions)
    kernel[1](seen=seen, start=27)

    def call(level, x, calls):
        if level == 0:
            return (3 * x + 1 if x % 2 else x // 2), calls + 1
        return (1, calls) if x == 1 else call(level - 1, *call(level - 1, x, calls))

    want = [call(20, me if argument == "me" else 27, 0) for me in range(1, 100)]
    assert seen.tolist() == [0] + [1000 * x + calls for x, calls in want]


def test_a_long_chain_of_else_if_picks_one_arm(build):
    arms = " else ".join(f"if (me % 7 == {k % 7} && me < {k}) seen[me] = {k};" for k in range(60))
    assert_array_equal(run(build, arms), np.where(ME + 7 < 60, ME + 7, -1))


def test_a_shader_too_large_to_inline_is_refused():
    functions = "void f0() { seen[0]++; }" + "".join(f"void f{k + 1}() {{ f{k}(); f{k}(); }}" for k in range(40))
    with pytest.raises(shdr.CompileError, match="once its calls are inlined"):
        run(shdr.compile, "f40();", functions)
