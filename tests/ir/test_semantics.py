import math
import random
from fractions import Fraction

import numpy as np
import pytest

from shdr.ir.ops import Op
from shdr.ir.semantics import from_bits, normalise, operation, to_bits
from shdr.ir.types import BOOL, F16, F32, F64, I8, I32, I64, U8, U32, U64

INT_MIN = -(2**31)
CASES = [
    (Op.ADD, I32, (2**31 - 1, 1), INT_MIN),
    (Op.SUB, U8, (0, 1), 255),
    (Op.DIV, I32, (-7, 2), -3),
    (Op.DIV, I32, (7, 0), 7),
    (Op.DIV, I32, (INT_MIN, -1), INT_MIN),
    (Op.REM, I32, (-7, 2), -1),
    (Op.REM, I32, (INT_MIN, -1), 0),
    (Op.REM, U32, (7, 0), 0),
    (Op.ABS, I8, (-128,), -128),
    (Op.MUL_HIGH, I32, (-1, 1), -1),
    (Op.MUL_HIGH, U32, (2**32 - 1, 2), 1),
    (Op.SHL, I32, (1, -1), INT_MIN),
    (Op.SHR, I32, (-8, 33), -4),
    (Op.COUNT_ONES, I8, (-1,), 8),
    (Op.LEADING_ZEROS, I32, (0,), 32),
    (Op.TRAILING_ZEROS, I32, (INT_MIN,), 31),
    (Op.REVERSE_BITS, I8, (1,), -128),
    (Op.NOT, U8, (1,), 254),
    (Op.XOR, BOOL, (True, True), False),
    (Op.MIN, F32, (1.0, math.nan), 1.0),
    (Op.MAX, F32, (math.nan, 1.0), 1.0),
    (Op.DIV, F32, (1.0, -0.0), -math.inf),
    (Op.DIV, F32, (0.0, 0.0), math.nan),
    (Op.MUL, F16, (300.0, 300.0), math.inf),
    (Op.SQRT, F64, (-0.0,), -0.0),
    (Op.CEIL, F32, (-0.5,), -0.0),
    (Op.ROUND_EVEN, F32, (2.5,), 2.0),
    (Op.FMA, F64, (1 + 2**-52, 1 - 2**-52, -1.0), -(2.0**-104)),
    (Op.FMA, F64, (1e308, 10.0, -math.inf), -math.inf),
    (Op.FMA, F64, (-1e-300, 1e-300, 0.0), -0.0),
    (Op.FMA, F32, (1 + 2**-12, 1 + 2**-12, 2.0**-80), 1 + 2**-11 + 2**-23),  # a double would round down to a tie
]


@pytest.mark.parametrize(("op", "type", "args", "expected"), CASES)
def test_edge_case(op, type, args, expected):
    assert repr(operation(op, type, type)(*args)) == repr(expected)


@pytest.mark.parametrize(
    ("type", "value", "expected"),
    [
        (F32, 2**60 + 2**36 + 1, float(2**60 + 2**37)),
        (F32, -(2**60) - 2**36 - 1, -float(2**60 + 2**37)),
        (F32, 1e39, math.inf),
        (I64, 1e30, 2**63 - 1),
        (U64, -0.5, 0),
        (I32, math.nan, 0),
        (U8, True, 1),
        (BOOL, math.nan, True),
    ],
)
def test_conversion(type, value, expected):
    assert repr(normalise(type, value)) == repr(expected)


def test_every_half_keeps_its_bits():
    assert all(to_bits(F16, from_bits(F16, bits)) == bits for bits in range(1 << 16))


def test_a_signalling_nan_keeps_its_bits():
    assert operation(Op.BITCAST, U32, F32)(operation(Op.BITCAST, F32, U32)(0xFF800001)) == 0xFF800001


def test_fma_gives_the_nearest_float32():
    rng = random.Random(1)
    for _ in range(2000):
        a, b = (1 + rng.randrange(1 << 12) / 2**12 for _ in "ab")  # their product is often a tie
        c = rng.choice((-1, 1)) * 2.0 ** -rng.randrange(1, 90)
        result = operation(Op.FMA, F32, F32)(a, b, c)
        exact = Fraction(a) * Fraction(b) + Fraction(c)
        neighbours = np.nextafter(np.float32(result), np.float32([0, 8])).tolist()
        assert all(abs(Fraction(result) - exact) <= abs(Fraction(other) - exact) for other in neighbours)
