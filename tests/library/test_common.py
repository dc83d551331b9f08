from fractions import Fraction

import numpy as np
import pytest
from library.harness import FLOATS, INTEGERS, Near, check, glsl_type, mixed

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")  # NumPy's, about the awkward values
SHAPE = (32, 2)


@np.vectorize
def fused(x, y, z):
    """In fractions, since long double is only a double on some systems."""
    return float(Fraction(float(x)) * Fraction(float(y)) + Fraction(float(z)))


def on_any_number(x, y, z, chosen):
    low, high = np.fmin(y, z), np.fmax(y, z)
    ordered = ~np.isnan(x + 0 * y + 0 * z) if x.dtype.kind == "f" else np.ones(SHAPE, bool)
    hints = {} if x.dtype.kind == "f" else {"expectEXT(x, y)": x}
    return {
        **hints,
        "min(x, y)": np.fmin(x, y),
        "max(x, y.x)": np.fmax(x, y[:, :1]),
        "clamp(x, min(y, z), max(y, z))": np.fmin(np.fmax(x, low), high),
        "clamp(x, min(y.x, z.x), max(y.x, z.x))": np.fmin(np.fmax(x, low[:, :1]), high[:, :1]),
        "min3(x, y, z)": np.fmin(x, low),
        "max3(x, y, z)": np.fmax(x, high),
        "mix(x, mid3(x, y, z), ordered)": np.where(ordered, np.sort([x, y, z], axis=0)[1], x),
        "mix(x, y, chosen)": np.where(chosen, y, x),
        "lessThan(x, y)": x < y,
        "lessThanEqual(x, y)": x <= y,
        "greaterThan(x, y)": x > y,
        "greaterThanEqual(x, y)": x >= y,
        "equal(x, y)": x == y,
        "notEqual(x, y)": x != y,
    }, ordered


def on_floats(x, y, n):
    dtype, bits = str(x.dtype), 8 * x.itemsize
    name, suffix = {16: ("float16", "16"), 32: ("float", ""), 64: ("double", "64")}[bits]
    fraction, exponent = np.frexp(x)
    scaled = np.ldexp(x, n)
    if dtype == "float32":
        scaled[abs(scaled) < np.finfo(dtype).smallest_normal] *= 0
    return {
        "floor(x)": Near(np.floor(x), dtype, 0),
        "ceil(x)": Near(np.ceil(x), dtype, 0),
        "trunc(x)": Near(np.trunc(x), dtype, 0),
        "round(x)": Near(np.rint(x), dtype, 0),
        "roundEven(x)": Near(np.rint(x), dtype, 0),
        "fract(x)": x - np.floor(x),
        "mod(x, y)": x - y * np.floor(x / y),
        "mod(x, y.x)": x - y[:, :1] * np.floor(x / y[:, :1]),
        "modf(x, whole)": Near(np.modf(x)[0], dtype, 0),
        "whole": np.modf(x)[1],
        "step(y, x)": (~(x < y)).astype(dtype),
        "step(y.x, x)": (~(x < y[:, :1])).astype(dtype),
        "isnan(x)": np.isnan(x),
        "isinf(x)": np.isinf(x),
        "frexp(x, exponent)": Near(fraction, dtype, 0),
        "exponent": np.where(np.isfinite(x), exponent, 0).astype(np.int32),
        "ldexp(x, n)": Near(scaled, dtype, 0),
        f"{name}BitsToInt{suffix}(x)": x.view(f"int{bits}"),
        f"{name}BitsToUint{suffix}(x)": x.view(f"uint{bits}"),
        f"int{suffix}BitsTo{name.title()}({name}BitsToInt{suffix}(x))": x,
        f"uint{suffix}BitsTo{name.title()}({name}BitsToUint{suffix}(x))": x,
    }


@pytest.mark.parametrize("dtype", FLOATS + INTEGERS)
def test_exact_functions_agree_with_numpy(build, dtype):
    x, y, z = (mixed(dtype, SHAPE, seed) for seed in range(3))
    chosen = np.random.default_rng(0).random(SHAPE) < 0.5
    n = np.resize(np.int32([0, 1, -1, 15, -24, 128, -149, -127, 1024, -1074, 2090, 2**31 - 1, -(2**31)]), SHAPE)
    expected, ordered = on_any_number(x, y, z, chosen)
    if x.dtype.kind != "u":
        expected |= {"abs(x)": abs(x), "sign(x)": np.sign(x)}
    if x.dtype.kind == "f":
        expected |= on_floats(x, y, n)
    prelude = f"{glsl_type(dtype, (2,))} whole; ivec2 exponent;"
    check(build, expected, prelude=prelude, x=x, y=y, z=z, n=n, chosen=chosen, ordered=ordered)


@pytest.mark.parametrize("dtype", FLOATS)
def test_blends(build, dtype):
    random = np.random.default_rng(1)
    x, y, a = random.uniform([[[-1]], [[1.5]], [[-0.5]]], [[[1]], [[2]], [[1.5]]], (3, *SHAPE)).astype(dtype)
    a[:2] = [[0], [1]]
    wide_x, wide_y, wide_a = np.longdouble([x, y, a])

    def smoothstep(low, high):
        t = np.clip((2 * wide_a - low) / (high - low), 0, 1)
        return Near(3 * t**2 - 2 * t**3, dtype, 4, scale=1)

    expected = {
        "mix(x, y, a)": Near(wide_x + (wide_y - wide_x) * wide_a, dtype, 2, scale=2),
        "mix(x, y, a.x)": Near(wide_x + (wide_y - wide_x) * wide_a[:, :1], dtype, 2, scale=2),
        "mix(x, y, a - a)": x,
        "mix(x, y, step(x, y))": y,
        "smoothstep(x, y, a + a)": smoothstep(wide_x, wide_y),
        "smoothstep(x.x, y.x, a + a)": smoothstep(wide_x[:, :1], wide_y[:, :1]),
        "fma(x, y, a)": Near(np.longdouble(fused(x, y, a)), dtype, 0.51, scale=0.25),
    }
    check(build, expected, x=x, y=y, a=a)


def test_vectors_of_bools_and_odds_and_ends(build):
    a = np.array(list(np.ndindex(2, 2, 2, 2)), bool)
    b = np.roll(a, 5, axis=0)
    expected = {
        "any(a)": a.any(1),
        "all(a.xyz)": a[:, :3].all(1),
        "any(a.zw)": a[:, 2:].any(1),
        "not(a)": ~a,
        "equal(a, b)": a == b,
        "notEqual(a, b)": a != b,
        "mix(a, b, a.wzyx)": np.where(a[:, ::-1], b, a),
        "expectEXT(a.x, true)": a[:, 0],
        "noise1(vec2(a)) + noise3(float(a.x))": np.zeros((16, 3), np.float32),
        "vec4(noise2(1.0), 1, 1) * noise4(vec4(a))": np.zeros((16, 4), np.float32),
        "truncate(vec4(a) * -1.5)": -a.astype(np.float32),
        "halfBitsToInt16(f16vec4(a))": a.astype(np.float16).view(np.int16),
        "halfBitsToUint16(-f16vec4(a))": (-a.astype(np.float16)).view(np.uint16),
        "int16BitsToHalf(i16vec4(a))": a.astype(np.int16).view(np.float16),
        "uint16BitsToHalf(u16vec4(a) << 14)": a * np.float16(2),
    }
    check(build, expected, prelude="assumeEXT(i >= 0);", a=a, b=b)
