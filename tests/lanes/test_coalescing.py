"""Merged accesses move past others, and must still see what the source's order says."""

import random

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import shdr
from shdr.lanes.switches import switched

FIELDS = 9


def shuffled_fields(seed, statements=14):
    """Assignments between the fields of two buffers' records, some of them in branches, loops or atomics."""
    pick = random.Random(seed)

    def field():
        return f"{pick.choice(['left', 'left', 'right'])}[{FIELDS} * i + {pick.randrange(pick.choice([3, FIELDS]))}]"

    forms = ["{} = {} + {};"] * 6 + ["{} += 3 * {};", "{} = i;", "atomicAdd({}, 5);"]
    forms += ["if (i % 3 == 1) {} = {} ^ {};", "for (int k = 0; k < i % 3; k++) {} += {};"]
    return "\n".join(pick.choice(forms).format(field(), field(), field()) for _ in range(statements))


def results(body, engine, is_one_array):
    source = f"""buffer Left {{ int left[]; }}; buffer Right {{ int right[]; }};
        void main() {{ int i = int(gl_GlobalInvocationID.x); {body} }}"""
    left, right = np.random.default_rng(0).integers(0, 1 << 20, (2, 40 * FIELDS), np.int32)
    shdr.compile(source, engine=engine).over(40)(left=left, right=left if is_one_array else right)
    return left, right


def test_a_read_does_not_rise_above_a_write_that_has_sunk():
    body = "left[9 * i] = 7; left[9 * i + 1] = left[9 * i + 2]; left[9 * i + 5] = left[9 * i];"
    assert (results(body, "numba", False)[0][5::9] == 7).all()


@switched(force=["large_launch"])
@pytest.mark.parametrize("seed", range(4))
def test_fields_assigned_in_any_order(seed):
    body = shuffled_fields(seed)
    for is_one_array in False, True:
        assert_array_equal(results(body, "numba", is_one_array), results(body, "python", is_one_array), body)
