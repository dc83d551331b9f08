"""Expected values come from Python's own unbounded integers."""

import numpy as np
import pytest
from library.harness import INTEGERS, check, mixed

COUNT = 64


def wrapped(values, dtype):
    bits = 8 * np.dtype(dtype).itemsize
    return np.array(values % 2**bits, f"uint{bits}").view(dtype)


def saturated(values, dtype):
    return np.clip(values, np.iinfo(dtype).min, np.iinfo(dtype).max).astype(dtype)


def each(function, *arrays):
    return np.frompyfunc(function, len(arrays), 1)(*(array.astype(object) for array in arrays))


def on_bits(x, y, offset, bits):
    width, signed = 8 * x.itemsize, x.dtype.kind == "i"

    def extract(x, offset, bits):
        field = x >> offset & 2**bits - 1
        return field - 2**bits if signed and bits and field >> bits - 1 else field

    def insert(x, y, offset, bits):
        return x & ~(2**bits - 1 << offset) | y % 2**bits << offset

    return {
        "bitfieldExtract(x, offset, bits)": wrapped(each(extract, x, offset, bits), x.dtype),
        "bitfieldInsert(x, y, offset, bits)": wrapped(each(insert, x, y, offset, bits), x.dtype),
        "bitfieldReverse(x)": wrapped(each(lambda x: int(f"{x % 2**width:0{width}b}"[::-1], 2), x), x.dtype),
        "bitCount(x)": np.int32(each(lambda x: (x % 2**width).bit_count(), x)),
        "findLSB(x)": np.int32(each(lambda x: (x & -x).bit_length() - 1, x)),
        "findMSB(x)": np.int32(each(lambda x: max(x, ~x).bit_length() - 1, x)),
    }


def on_words(x, y):
    a, b, letter = x.astype(object), y.astype(object), x.dtype.kind
    expected = {
        f"({letter}mulExtended(x, y, high, low), high)": wrapped(a * b >> 32, x.dtype),
        "low": wrapped(a * b, x.dtype),
        "multiply32x16(x, y)": x * y.astype(f"{letter}2"),
    }
    return expected | {
        "uaddCarry(uint(x), uint(y), carry)": wrapped(a + b, "uint32"),
        "carry": np.uint32(a % 2**32 + b % 2**32 >> 32),
        "usubBorrow(uint(x), uint(y), borrow)": wrapped(a - b, "uint32"),
        "borrow": np.uint32(a % 2**32 < b % 2**32),
        "countLeadingZeros(uint(x))": np.uint32(each(lambda x: 32 - (x % 2**32).bit_length(), x)),
        "countTrailingZeros(uint(x))": np.uint32(each(lambda x: (x & -x or 2**32).bit_length() - 1, x)),
    }


@pytest.mark.parametrize("dtype", INTEGERS)
def test_integer_functions(build, dtype):
    x, y = mixed(dtype, COUNT, 0), mixed(dtype, COUNT, 1)
    a, b, width = x.astype(object), y.astype(object), 8 * x.itemsize
    bits = np.resize(np.int32([0, width, 1, 7, width - 1]), COUNT)
    offset = np.random.default_rng(0).integers(0, width - bits, endpoint=True, dtype=np.int32)
    expected = {
        "absoluteDifference(x, y)": abs(a - b).astype(f"uint{width}"),
        "addSaturate(x, y)": saturated(a + b, dtype),
        "subtractSaturate(x, y)": saturated(a - b, dtype),
        "average(x, y)": ((a + b) // 2).astype(dtype),
        "averageRounded(x, y)": ((a + b + 1) // 2).astype(dtype),
    }
    if width < 32:
        offset, bits = offset.astype(f"int{width}"), bits.astype(f"int{width}")
    expected |= on_bits(x, y, offset, bits)
    if width == 32:
        expected |= on_words(x, y)
    check(build, expected, prelude=f"{dtype}_t high, low; uint carry, borrow;", x=x, y=y, offset=offset, bits=bits)


def test_dot_products_of_every_width_and_sign(build):
    inputs = {f"{dtype}s": mixed(dtype, (16, 4), seed) for seed, dtype in enumerate(INTEGERS)}
    expected = {}
    for left, right in ((a, b) for a in INTEGERS for b in INTEGERS if a.lstrip("u") == b.lstrip("u")):
        a, b = inputs[f"{left}s"], inputs[f"{right}s"][:, ::-1]
        result = f"{'u' * (left[0] == right[0] == 'u')}int{max(32, 8 * a.itemsize)}"
        dot = wrapped((a.astype(object) * b.astype(object)).sum(1), result)
        total = saturated(dot.astype(object) + inputs[f"{result}s"][:, 0].astype(object), result)
        expected[f"dotEXT({left}s, {right}s.wzyx)"] = dot
        expected[f"dotAccSatEXT({left}s, {right}s.wzyx, {result}s.x)"] = total
        if a.itemsize == 1:
            expected[f"dotPacked4x8EXT(pack32({left}s), pack32({right}s.wzyx))"] = dot
            expected[f"dotPacked4x8AccSatEXT(pack32({left}s), pack32({right}s.wzyx), {result}s.x)"] = total
    check(build, expected, **inputs)
