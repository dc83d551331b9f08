"""Integer functions and conversions of every type, against Python's own arithmetic."""

import itertools
import math
from fractions import Fraction

import numpy as np
import pytest

INTEGERS = {"char": "i1", "uchar": "u1", "short": "i2", "ushort": "u2"}
INTEGERS |= {"int": "i4", "uint": "u4", "long": "i8", "ulong": "u8"}
FLOATS = {"half": "f2", "float": "f4", "double": "f8"}
ROUNDINGS = {"rte": round, "rtz": math.trunc, "rtp": math.ceil, "rtn": math.floor}


def evaluate(build, source_type, columns, result_type, expressions):
    """Each expression of a, b and c for each row; a list for each expression."""
    loads = "".join(f"{source_type} {name} = x[{n} * size + i];" for n, name in enumerate("abc"[: len(columns)]))
    stores = "".join(f"y[{n} * size + i] = {expression};" for n, expression in enumerate(expressions))
    kernel = build(f"""kernel void k(global const {source_type} *x, global {result_type} *y) {{
        size_t i = get_global_id(0), size = get_global_size(0); {loads} {stores} }}""")
    dtypes = INTEGERS | FLOATS
    results = np.zeros((len(expressions), len(columns[0])), dtypes[result_type])
    kernel.over(len(columns[0]))(np.array(columns, dtypes[source_type]), results)
    return dict(zip(expressions, results.tolist(), strict=True))


@pytest.mark.parametrize("name", INTEGERS)
def test_integer_functions(build, name):
    info = np.iinfo(INTEGERS[name])
    bits, mask = info.bits, (1 << info.bits) - 1

    def wrap(x):
        return ((x - info.min) & mask) + info.min

    def saturate(x):
        return min(max(x, info.min), info.max)

    meanings = {
        "abs(a)": lambda a, b, c: abs(a),
        "abs_diff(a, b)": lambda a, b, c: abs(a - b),
        "add_sat(a, b)": lambda a, b, c: saturate(a + b),
        "sub_sat(a, b)": lambda a, b, c: saturate(a - b),
        "mad_sat(a, b, c)": lambda a, b, c: saturate(a * b + c),
        "hadd(a, b)": lambda a, b, c: (a + b) >> 1,
        "rhadd(a, b)": lambda a, b, c: (a + b + 1) >> 1,
        "mad_hi(a, b, c)": lambda a, b, c: (a * b >> bits) + c,
        "clamp(a, min(b, c), max(b, c))": lambda a, b, c: sorted((a, b, c))[1],
        "clz(a)": lambda a, b, c: bits - (a & mask).bit_length(),
        "ctz(a)": lambda a, b, c: (a & -a).bit_length() - 1 if a else bits,
        "popcount(a)": lambda a, b, c: (a & mask).bit_count(),
        "rotate(a, b)": lambda a, b, c: a << b % bits | (a & mask) >> (bits - b % bits),
        "bitselect(a, b, c)": lambda a, b, c: a & ~c | b & c,
        "bit_reverse(a)": lambda a, b, c: int(f"{a & mask:0{bits}b}"[::-1], 2),
        "bitfield_insert(a, b, 2, 3)": lambda a, b, c: a & ~0b11100 | (b & 7) << 2,
        "bitfield_extract_unsigned(a, 2, 3)": lambda a, b, c: a >> 2 & 7,
        "bitfield_extract_signed(a, 2, 3)": lambda a, b, c: (a >> 2 & 7 ^ 4) - 4,
    }
    rows = list(itertools.product([info.min, info.max, 0, 1, wrap(-3), info.max // 3], repeat=3))
    got = evaluate(build, name, list(zip(*rows, strict=True)), name, meanings)
    assert got == {expression: [wrap(meaning(*row)) for row in rows] for expression, meaning in meanings.items()}


def test_narrow_products_upsampling_and_dot_products(build):
    expected = {
        "mad24(a, b, 1)": -29,
        "upsample(a, (uint)b)": -(5 << 32) + 6,
        "upsample((char)a, (uchar)255)": -5 * 256 + 255,
        "dot((char4)(a, 1, 2, 3), (uchar4)(b, 200, 0, 1))": 173,
        "dot_acc_sat((char4)a, (char4)b, INT_MIN)": -(2**31),
        "dot_4x8packed_su_int((uint)a, 0x0102u)": -11,
    }
    got = evaluate(build, "int", [[-5], [6]], "long", expected)
    assert got == {expression: [value] for expression, value in expected.items()}


@pytest.mark.parametrize("source", ["char", "uint", "long", "ulong", "half", "float", "double"])
def test_conversions_to_integers_round_and_saturate(build, source):
    if source in FLOATS:
        numbers = [0.5, 1.5, -2.5, -0.25, 127.5, 300.25, -60000.0, math.inf, -math.inf, math.nan]
    else:
        info = np.iinfo(INTEGERS[source])
        numbers = [info.min, info.max, info.max // 2, 0, 100]

    def expected(x, target, rounding):
        info = np.iinfo(INTEGERS[target])
        return 0 if x != x else rounding(min(max(x, info.min), info.max)) % 2**64

    cases = {
        f"convert_{target}_sat_{mode}(a)": [expected(x, target, rounding) for x in numbers]
        for target in INTEGERS
        for mode, rounding in ROUNDINGS.items()
    }
    assert evaluate(build, source, [numbers], "ulong", cases) == cases


def rounded(x, dtype, mode):
    """The float on the side of x that the mode asks for."""
    with np.errstate(over="ignore"):
        near = np.dtype(dtype).type(x)
        around = [float(np.nextafter(near, toward, dtype=dtype)) for toward in (-np.inf, near, np.inf)]
    below, above = max(y for y in around if y <= x), min(y for y in around if y >= x)
    return below if mode == "rtn" or (mode == "rtz" and x > 0) else above


@pytest.mark.parametrize(
    ("source", "numbers"),
    [
        ("int", [0, 2049, -2049, 2**24 + 1, -(2**24) - 1, 2**31 - 1, -(2**31), 65505, -65530]),
        ("long", [2**63 - 1, -(2**63), 2**53 + 1, -(2**53) - 3]),
        ("ulong", [2**64 - 1, 2**63 + 1, 7]),
        ("double", [0.1, -0.1, 1e-60, -1e-60, 1e60, -1e60, 2.0]),
    ],
)
def test_conversions_to_floats_round_as_told(build, source, numbers):
    cases = {
        f"convert_{target}_{mode}(a)": [rounded(Fraction(x), dtype, mode) for x in numbers]
        for target, dtype in FLOATS.items()
        for mode in ("rtz", "rtp", "rtn")
    }
    assert evaluate(build, source, [numbers], "double", cases) == cases
