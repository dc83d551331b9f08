import numpy as np
import pytest

from shdr.tools.golden.comparison import Tolerance, difference


@pytest.mark.parametrize(
    ("got", "expected", "same"),
    [
        (np.nan, np.nan, True),
        (np.inf, np.inf, True),
        (-0.0, 0.0, True),
        (101.0, 100.0, True),
        (102.0, 100.0, False),
        (np.nan, 1.0, False),
        (1.0, np.nan, False),
        (3e38, np.inf, False),
        (-np.inf, np.inf, False),
        (2**62 + 1, 2**62, False),
        (-(2**63), 2**63 - 1, False),
    ],
)
def test_which_values_count_as_equal(got, expected, same):
    assert (difference("y", np.array([got]), np.array([expected]), Tolerance(0.01, 0.5)) is None) == same


def test_another_shape_or_dtype_differs():
    fault = difference("y", np.zeros(2, np.float32), np.zeros((2, 1), np.int32), Tolerance())
    assert fault == "y: got float32[2], expected int32[2, 1]"


def test_the_worst_member_of_a_struct_is_named():
    expected = np.zeros(3, [("at", "2f4"), ("hits", "u1")])
    got = expected.copy()
    got["at"][2, 1], got["hits"][0] = 5, 1
    assert "2 of 9 values differ" in (fault := difference("p", got, expected, Tolerance()))
    assert "p[2].at[1] = 5.0, expected 0.0" in fault
