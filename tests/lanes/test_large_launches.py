"""What is only done for large launches, whose buffers are known to overlap or not."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import shdr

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
