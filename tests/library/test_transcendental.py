import numpy as np
import pytest
from library.harness import Near, awkward, check
from library.references import spread, true_value

import shdr

NAMES = ["sin", "cos", "tan", "sinh", "cosh", "tanh", "exp", "exp2", "log", "log2"]
NAMES += ["asin", "acos", "atan", "asinh", "acosh", "atanh"]


@pytest.mark.parametrize(("dtype", "ulps"), [("float16", 0.51), ("float32", 3.5)])
def test_functions_are_close_over_the_whole_range(build, dtype, ulps):
    random = np.random.default_rng(3)
    x = np.concatenate([awkward(dtype), spread(dtype, 105, random)])
    y = random.permutation(x)
    with np.errstate(all="ignore"):
        exact = {
            **{f"{name}(x)": true_value(name, x) for name in NAMES},
            "atan(y, x)": true_value("atan2", y, x),
            "inversesqrt(x)": true_value("rsqrt", x),
            "sqrt(x)": np.sqrt(np.float64(x)),
            "radians(x)": np.radians(np.float64(x)),
            "degrees(x)": np.degrees(np.float64(x)),
        }
    check(build, {call: Near(value, dtype, ulps) for call, value in exact.items()}, x=x, y=y)


def test_roots_of_doubles(build):
    x = awkward("float64")
    with np.errstate(all="ignore"):
        check(build, {"sqrt(x)": np.sqrt(x), "inversesqrt(x)": Near(true_value("rsqrt", x), "float64", 1.5)}, x=x)


def test_the_values_that_people_rely_on_are_exact(build):
    n = np.arange(-149, 128, dtype=np.float32)
    one, zero, power = np.ones_like(n), np.zeros_like(n), np.float32(2.0 ** np.float64(n))
    expected = {
        "exp2(n)": power,
        "pow(2.0, n)": power * (n >= -126),
        "pow(0.99999994 + zero, 0.1) <= 1.0": n == n,
        "log2(power)": n,
        "exp(zero)": one,
        "log(1.0 + zero)": zero,
        "cos(zero)": one,
        "cosh(zero)": one,
        "acos(1.0 + zero)": zero,
        "sin(radians(90.0 + zero))": one,
        "cos(radians(180.0 + zero))": -one,
        "tanh(10.0 * n)": np.sign(n),
        "pow(n, 2.0)": n * n,
        "pow(n, 3.0 + zero)": n * n * n,
        "pow(n * n, 0.5)": abs(n),
        "pow(n, 1.0)": n,
        "pow(n, zero)": one,
        "pow(1.0 + zero, n / 7.0)": one,
        "pow(zero, 2.2)": zero,
    }
    check(build, expected, n=n, power=power, zero=zero)


def test_no_sine_exceeds_one():
    kernel = shdr.compile("""#version 430
        layout(std430) buffer Values { float x[]; };
        void main() { x[gl_GlobalInvocationID.x] = sin(x[gl_GlobalInvocationID.x]); }""")
    x = (np.float32(np.pi / 2).view(np.int32) + np.arange(-50_000, 50_000, dtype=np.int32)).view(np.float32)
    kernel(x)  # every float near the top, to which the tops of all sines and cosines are reduced
    assert x.max() == 1


@pytest.mark.parametrize(("dtype", "ulps"), [("float16", 0.55), ("float32", 24)])
def test_pow_follows_c_at_the_edges(build, dtype, ulps):
    random = np.random.default_rng(4)
    edges = np.array([0, -0.0, 1, -1, 0.25, 2, -2, 3, -3, 2.2, -2.2, np.inf, -np.inf, np.nan], dtype)
    ordinary = random.uniform(0.01, 10, 60), random.uniform(-3, 3, 60)
    x, y = (np.append(e, o).astype(dtype) for e, o in zip(np.meshgrid(edges, edges), ordinary, strict=True))
    check(build, {"pow(x, y)": Near(true_value("pow", x, y), dtype, ulps)}, x=x, y=y)
