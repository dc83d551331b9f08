"""Each name leads to the right function, for each type. The library's own tests measure accuracy."""

import math

import numpy as np
import pytest

import shdr

X, Y = 0.375, 1.5
SAME_IN_PYTHON = (
    "acos asin asinh atan atanh cbrt ceil cos cosh erf erfc exp exp2 expm1 fabs floor lgamma log log2 log10"
)
SAME_IN_PYTHON += " log1p sin sinh sqrt tan tanh trunc degrees radians"
EXPECTED = {
    **{f"{name}(x)": getattr(math, name)(X) for name in SAME_IN_PYTHON.split()},
    **{f"{name}(y, x)": getattr(math, name)(Y, X) for name in ("atan2", "hypot", "pow", "copysign")},
    **{f"{name}pi(x)": getattr(math, name)(X * math.pi) for name in ("cos", "sin", "tan")},
    **{f"{name}pi(x)": getattr(math, name)(X) / math.pi for name in ("acos", "asin", "atan")},
    "acosh(y)": math.acosh(Y),
    "atan2pi(y, x)": math.atan2(Y, X) / math.pi,
    "exp10(x)": 10**X,
    "fmod(y + 2, y)": 0.5,
    "remainder(y + 1, y)": -0.5,
    "logb(x) + ilogb(y * 4)": 0,
    "nextafter(x, y) > x": 1,
    "pown(y, -3)": Y**-3,
    "powr(x, y)": X**Y,
    "rootn(-y, 3)": -math.cbrt(Y),
    "rsqrt(x)": X**-0.5,
    "tgamma(x)": math.gamma(X),
    "lgamma_r(-x, &whole) * whole": -math.lgamma(-X),
    "round(y) + fdim(y, x) + maxmag(x, -y) + minmag(x, -y)": 2,
    "fract(-x, &part) + part": -X,
    "length((T3)(x, y, 0))": math.hypot(X, Y),
    "normalize((T3)(x, y, 0)).y": Y / math.hypot(X, Y),
    "isnan(nan(as_U(x)))": 1,
}
FAST = {"cos(x)": math.cos(X), "exp10(x)": 10**X, "log2(x)": math.log2(X), "rsqrt(x)": X**-0.5, "recip(y)": 1 / Y}
FAST |= {"powr(x, y)": X**Y, "divide(x, y)": X / Y}


@pytest.mark.parametrize(
    ("name", "bits", "dtype"), [("half", "ushort", "f2"), ("float", "uint", "f4"), ("double", "ulong", "f8")]
)
def test_math_functions(name, bits, dtype):
    expected = dict(EXPECTED)
    if name == "float":
        expected |= {f"{kind}_{call}": value for call, value in FAST.items() for kind in ("native", "half")}
    stores = "".join(f"out[{n}] = {expression};" for n, expression in enumerate(expected))
    kernel = shdr.compile(
        f"kernel void k(global T *out, T x, T y) {{ T part; int whole; {stores} }}",
        defines={"T": name, "T3": f"{name}3", "as_U": f"as_{bits}"},
        engine="python",
    )
    out = np.zeros(len(expected), dtype)
    kernel.over(1)(out, X, Y)
    assert dict(zip(expected, out.tolist(), strict=True)) == pytest.approx(
        expected, rel=16 * float(np.finfo(dtype).eps)
    )
