"""Each way to reach memory must agree with plain indexing, at the ends of a buffer too."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import shdr
from shdr.engines.numba.compiler import remarks

COUNT, N = 150, 7
i = np.arange(COUNT)
# `n` is a uniform. Indices wrap in 32 bits, so a negative one is far out of bounds.
READS = {
    "i": i,
    "n": 0 * i + N,
    "i - 3u": i - 3,
    "2u * i + 1u": 2 * i + 1,
    "100u - i": 100 - i,
    "i / n": i // N,
    "i / 10u * 14u + i % 10u": i // 10 * 14 + i % 10,
    "i / n * 30u + i % n * 2u": i // N * 30 + i % N * 2,
    "uint(clamp(int(i) - 5, 0, 60))": np.clip(i - 5, 0, 60),
    "i ^ n": i ^ N,
    "i * 9u - 1u": i * 9 - 1,
    "i * 9u": i * 9,
    "i * 9u + 2u": i * 9 + 2,
    "i * i % 101u": i * i % 101,
}
WRITES = ["i", "i - 3u", "2u * i + 1u", "100u - i", "i / 10u * 14u + i % 10u", "i ^ n", "i * 9u", "i / n", "n"]
TYPES = {"float": ("f4", 1), "uint8_t": ("u1", 1), "vec4": ("f4", 4), "i16vec2": ("i2", 2), "double": ("f8", 1)}


def shader(type, body):
    return f"""#version 450
        #extension GL_EXT_shader_explicit_arithmetic_types : require
        layout(local_size_x = 50) in;
        buffer Data {{ {type} data[]; }};
        buffer Rows {{ {type} rows[]; }};
        uniform uint n, which;
        void main() {{ uint i = gl_GlobalInvocationID.x; {body} }}"""


def numbered(type, length):
    dtype, width = TYPES[type]
    return (1 + np.arange(length * width) % 127).astype(dtype).reshape(length, width)


@pytest.mark.parametrize("type", TYPES)
def test_reads_give_the_element_or_zero(cpu, type):
    kernel = shdr.compile(shader(type, "".join(f"rows[{k * COUNT} + i] = data[{x}];" for k, x in enumerate(READS))))
    indices = np.concatenate(list(READS.values()))
    for length in 2, 21, 131, 1400:
        around, rows = numbered(type, length + 80), numbered(type, len(indices))
        data = around[40:-40]
        kernel[3](data=data, rows=rows, n=N)
        inside = (indices >= 0) & (indices < length)
        assert_array_equal(rows, np.where(inside[:, None], data[indices % length], 0))


@pytest.mark.parametrize("type", TYPES)
def test_writes_touch_only_their_elements_and_the_last_lane_wins(cpu, type):
    cases = "".join(f"if (which == {k}u && i % 5u != 2u) data[{x}] = rows[i];" for k, x in enumerate(WRITES))
    kernel, rows = shdr.compile(shader(type, cases), threads=1), numbered(type, COUNT)
    for length in 2, 131, 1400:
        for which, text in enumerate(WRITES):
            around = 0 * numbered(type, length + 80)
            want = around.copy()
            for lane, index in enumerate(READS[text]):
                if lane % 5 != 2 and 0 <= index < length:
                    want[40 + index] = rows[lane]
            kernel[3](data=around[40:-40], rows=rows, n=N, which=which)
            assert_array_equal(around, want, text)


def test_a_vector_that_hangs_over_the_end_keeps_the_scalars_inside(cpu):
    kernel = shdr.compile("""
        kernel void pairs(global const int *values, global int4 *seen, int step) {
            seen[get_global_id(0)] = vload4(0, values + get_global_id(0) * step - 2);
        }""")
    values, seen = np.arange(1, 100, dtype=np.int32), np.zeros((40, 4), np.int32)
    for step in 1, 4, 11:
        kernel.over(40)(values, seen, step)
        padded = np.concatenate([[0, 0], values, np.zeros(400)])
        assert_array_equal(seen, padded[np.arange(40)[:, None] * step + np.arange(4)])


def test_lanes_that_each_walk_a_ragged_row(cpu):
    kernel = shdr.compile(
        shader("int", "int sum = 0; for (int k = rows[i]; k < rows[i + 1]; k++) sum += data[k]; data[2000 + i] = sum;")
    )
    starts = np.cumsum(np.arange(51) * 7 % 19, dtype=np.int32)
    data = np.arange(2050, dtype=np.int32)
    kernel[1](data=data, rows=starts)
    assert data[2000:].tolist() == [sum(range(starts[row], starts[row + 1])) for row in range(50)]


def test_a_write_between_two_reads_keeps_them_apart():
    body = "int before = data[9u * i]; rows[9u * i + 1u] = before; data[9u * i + 2u] = data[9u * i + 1u];"
    data = np.arange(450, dtype=np.int32)
    shdr.compile(shader("int", body))[1](data=data, rows=data)
    assert_array_equal(data[2::9], np.arange(0, 450, 9))


def test_small_tables_and_shifted_shared_rows(cpu):
    kernel = shdr.compile("""
        layout(local_size_x = 48) in;
        buffer Out { ivec3 seen[]; };
        const int SQUARES[5] = int[](0, 1, 4, 9, 16);
        shared int first[48], second[48];
        uniform int shift;
        void main() {
            int me = int(gl_LocalInvocationID.x);
            second[me] = -1;
            barrier();
            first[me + shift] = me + 1;
            barrier();
            seen[me] = ivec3(SQUARES[me * 5 % 7], first[me - 20], second[me]);
        }""")
    me, seen = np.arange(48), np.zeros((48, 4), np.int32)
    for shift in 0, 9, -30, 2**31 - 5:
        kernel[1](seen=seen, shift=shift)
        writer = me - 20 - shift
        assert_array_equal(seen[:, 0], np.array([0, 1, 4, 9, 16, 0, 0])[me * 5 % 7])
        assert_array_equal(seen[:, 1], np.where((me >= 20) & (writer >= 0) & (writer < 48), writer + 1, 0))
        assert (seen[:, 2] == -1).all()


@pytest.mark.parametrize(
    ("index", "kind"),
    [("n", "broadcast"), ("i + n", "vector"), ("i / n", "tested"), ("uint(rows[i])", "gather")],
)
def test_remarks_say_how_memory_is_read(index, kind):
    data = np.zeros(COUNT, np.int32)
    step = shdr.compile(shader("int", f"rows[i] = data[{index}];"))[3].bind(data=data, rows=data.copy(), n=N)
    assert [remark.kind for remark in remarks(*step.compiled()) if "'data'" in remark.text] == [kind]
