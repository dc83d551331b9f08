"""What is only done for large launches, whose buffers are known to overlap or not."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import shdr
from shdr.engines.numba.compiler import listing, remarks

COUNT = 60_000
VALUES = np.random.default_rng(0).integers(-(2**31), 2**31, COUNT, np.int32)


@pytest.mark.parametrize(("name", "combine"), [("Add", np.add), ("Min", np.minimum), ("And", np.bitwise_and)])
def test_a_histogram_is_right_whether_or_not_it_fits_in_a_threads_copy(name, combine):
    kernel = shdr.compile(f"""layout(local_size_x = 100) in;
        buffer In {{ int values[]; }}; buffer Out {{ int bins[]; }};
        void main() {{ int v = values[gl_GlobalInvocationID.x]; atomic{name}(bins[v & 8191], v); }}""")
    for length in 1, 1000, 4096, 9000:
        bins = np.arange(length, dtype=np.int32) - 5
        want, inside = bins.copy(), length > VALUES & 8191
        combine.at(want, VALUES[inside] & 8191, VALUES[inside])
        kernel.over(COUNT)(values=VALUES, bins=bins)
        assert_array_equal(bins, want)


def test_fields_read_and_written_in_turn_see_each_other_through_either_name():
    kernel = shdr.compile("""struct Record { int a, b, c, d, e; };
        buffer Left { Record left[]; }; buffer Right { Record right[]; };
        void main() {
            uint i = gl_GlobalInvocationID.x;
            left[i].a = right[i].b + 1;
            left[i].b = right[i].a + left[i].c;
            left[i].c = left[i].a * 2;
            left[i].a += right[i].c;
        }""")
    for is_one_array in False, True, False:
        left = VALUES.repeat(5).reshape(-1, 5) + np.arange(5, dtype=np.int32)
        right = left if is_one_array else left[::-1].copy()
        want = left.copy()
        other = want if is_one_array else right
        want[:, 0] = other[:, 1] + 1
        want[:, 1] = other[:, 0] + want[:, 2]
        want[:, 2] = want[:, 0] * 2
        want[:, 0] += other[:, 2]
        kernel.over(COUNT)(Left=shdr.Raw(left), Right=shdr.Raw(right))
        assert_array_equal(left, want)


def test_a_read_stays_in_its_loop_when_another_name_writes_there():
    kernel = shdr.compile("""buffer Step { int step[]; }; buffer Total { int total[]; };
        void main() { uint i = gl_GlobalInvocationID.x; for (uint k = 0u; k < i % 4u; k++) total[i] += step[i]; }""")
    laps = np.arange(COUNT, dtype=np.int32) % 4
    apart, together = VALUES.copy(), VALUES.copy()
    kernel.over(COUNT)(step=VALUES, total=apart)
    kernel.over(COUNT)(step=together, total=together)
    assert_array_equal(apart, VALUES * (1 + laps))
    assert_array_equal(together, VALUES << laps)


x = np.arange(COUNT)
WRAPPED = (x + 2**31 - 1003).astype(np.int32)
ALONG_A_ROW = {
    "clamp(x - 3, 0, last)": np.clip(x - 3, 0, 50_001),
    "clamp(9000 - 2 * x, 5, 7002)": np.clip(9000 - 2 * x, 5, 7002),
    "min(x + 5, 70000)": x + 5,
    "(x - 7) % 1500": np.fmod(x - 7, 1500),
    "(x - 7) & 2047": (x - 7) & 2047,
    "((x + 3) >> 11) * 5000 + x": ((x + 3) >> 11) * 5000 + x,
    "max(x + 2147482645, 9) - 2147482645": (np.maximum(WRAPPED, 9) - np.int32(2147482645)),
    "int(min(uint(x - 9), 4000u))": np.minimum((x - 9).astype(np.uint32), 4000),
}


def test_clamped_and_wrapped_reads_are_runs_and_stay_right_at_the_ends(cpu):
    lines = "\n".join(f"seen[{row * COUNT} + x] = data[{text}];" for row, text in enumerate(ALONG_A_ROW))
    kernel = shdr.compile(f"""buffer In {{ int data[]; }}; buffer Out {{ int seen[]; }}; uniform int last;
        void main() {{ int x = int(gl_GlobalInvocationID.x);\n{lines} }}""")
    seen = np.zeros((len(ALONG_A_ROW), COUNT), np.int32)
    step = kernel.over(COUNT).bind(data=VALUES, seen=seen, last=50_001)
    step()
    for row, (text, index) in zip(seen, ALONG_A_ROW.items(), strict=True):
        assert_array_equal(row, np.where((index >= 0) & (index < COUNT), VALUES[index % COUNT], 0), text)
    assert sum("ends of a row" in remark.text for remark in remarks(*step.compiled())) >= len(ALONG_A_ROW) - 1


def test_a_write_that_wraps_round(cpu):
    kernel = shdr.compile(f"""buffer In {{ int data[]; }}; buffer Out {{ int turned[]; }};
        void main() {{ uint x = gl_GlobalInvocationID.x; turned[(x + 77u) % {COUNT}u] = data[x]; }}""")
    turned = np.zeros(COUNT, np.int32)
    kernel.over(COUNT)(data=VALUES, turned=turned)
    assert_array_equal(turned, np.roll(VALUES, 77))


@pytest.mark.parametrize(
    "loop",
    [
        "for (int k = 0; k < n; k++) { STEP }",
        "int k = 0; if (n > 0) do { STEP } while (++k < n);",
        "for (int k = 0; k != 1000; k++) { if (k == n) break; STEP }",
    ],
)
def test_lanes_that_each_write_a_row_of_running_sums(cpu, loop):
    step = "sum += data[row * 45 + k]; sums[row * 45 + k] = sum;"
    kernel = shdr.compile(f"""buffer In {{ int data[]; }}; buffer Out {{ int sums[]; }}; uniform int n;
        void main() {{ int row = int(gl_GlobalInvocationID.x), sum = 0; {loop.replace("STEP", step)} }}""")
    data = np.resize(VALUES, (7001, 45))
    for n in 45, 0, 7, 8, 9, 32:
        sums = np.zeros_like(data)
        want = np.where(np.arange(45) < n, data.cumsum(axis=1, dtype=np.int32), 0)
        want[-1, -3:] = 0
        kernel.over(7003)(data=data, sums=sums.ravel()[:-3], n=n)
        assert_array_equal(sums, want)


def test_a_grid_stride_loop_asks_for_later_trips_memory():
    kernel = shdr.compile("""buffer In { int data[]; }; buffer Out { int sums[]; };
        void main() {
            uint i = gl_GlobalInvocationID.x;
            int sum = 0;
            for (uint k = i; k < data.length(); k += gl_NumWorkGroups.x) sum += data[k];
            sums[i] = sum;
        }""")
    data, sums = np.resize(VALUES, (200, 2000)), np.zeros(2000, np.int32)
    step = kernel[2000].bind(data=data, sums=sums)
    step()
    assert_array_equal(sums, data.sum(axis=0, dtype=np.int32))
    loop = listing(*step.compiled(), "gang").partition("while True")[2]
    assert "write=False)" in loop


@pytest.mark.parametrize("type, dtype", [("char", np.int8), ("ushort", np.uint16)])
def test_lanes_that_each_walk_a_row_of_small_integers(cpu, type, dtype):
    kernel = shdr.compile(f"""kernel void run(global {type} *rows, global int *sums, int n) {{
        int row = get_global_id(0), sum = 0;
        for (int k = 0; k < n; k++) sum = 3 * sum + rows[row * 53 + k];
        sums[row] = sum; }}""")
    rows, sums = np.resize(VALUES * 977, (101, 53)).astype(dtype), np.zeros(101, np.int32)
    rows[-1, -5:] = 0  # what a read past the end gives
    for n in 53, 32, 15:
        kernel.over(101)(rows.ravel()[:-5], sums, n)
        assert_array_equal(sums, (rows[:, :n] @ 3 ** np.arange(n)[::-1]).astype(np.int32))
