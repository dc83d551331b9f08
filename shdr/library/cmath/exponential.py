"""Exponentials and hyperbolic functions.

A result is built as `power * scale * scale`, where `power` is a polynomial's value from 1/2 to 2 and `scale` a power
of two. Two factors cover the whole range, so overflow and gradual underflow need no test.
"""

from shdr.library.cmath.rows import Real
from shdr.library.table import SINGLE


def _limited(low: str, high: str) -> str:
    """Unlike `clamp`, this keeps a NaN, and is two instructions."""
    return f"S low = {low}, high = {high}; x = x < low ? low : x; x = high < x ? high : x;"


def _split(reach: float, doublings: str) -> str:
    """Defines `n`, the nearest integer to half of x's doublings, and `scale`, two to that power."""
    return f"""
        {_limited(f"-{reach} * BIAS", f"{reach} * BIAS")}
        S biased = fma(x, 0.5 * {doublings}, ROUNDER + BIAS), n = biased - (ROUNDER + BIAS);
        S scale = _float(_bits(biased) << FRACTION_BITS);"""


_NATURAL = _split(1.25, "LOG2_E") + "S r = fma(n, -2.0 * LN_2_LOW, fma(n, -2.0 * LN_2, x));"
_DECIMAL = _split(0.5, "LOG2_10") + "S r = fma(n, -2.0 * LOG10_2_LOW, fma(n, -2.0 * LOG10_2, x));"
_BINARY = _split(1.75, "S(1)") + "S r = fma(n, S(-2), x);"

_EXPONENTIALS = [
    *(
        Real(f"S _c_{name}(S x)", body=f"{reduction} return fma(_c_{name}Series(r), r, S(1)) * scale * scale;")
        for name, reduction in (("exp", _NATURAL), ("exp2", _BINARY), ("exp10", _DECIMAL))
    ),
    # Three operations shorter, for a unit more of error, and zero in place of subnormal results.
    Real(
        "S _c_quickExp2(S x)",
        T=SINGLE,
        body=f"""
        {_limited("S(-BIAS)", "S(BIAS + 1)")}
        S n = floor(x), r = x - n;
        return fma(_c_quickExp2Series(r), r, 1.0) * _float(_bits(n + (ROUNDER + BIAS)) << FRACTION_BITS);""",
    ),
    # factor * exp(x + tail), for a tail far smaller than x. The result may be finite where exp(x) is not.
    Real(
        "S _c_expTimes(S x, S tail, S factor)",
        body=f"""
        tail = abs(x) < S(BIAS) ? tail : S(0);
        {_NATURAL}
        r += tail;
        return fma(_c_expSeries(r), r, S(1)) * factor * scale * scale;""",
    ),
    Real(
        "S _c_expm1(S x)",
        body=f"""
        {_limited("S(-FRACTION_BITS)", "(BIAS + 1.25) * LN_2")}
        S biased = fma(x, LOG2_E, ROUNDER + (BIAS - 1)), n = biased - (ROUNDER + (BIAS - 1));
        S halfScale = _float(_bits(biased) << FRACTION_BITS);
        S r = fma(n, -LN_2_LOW, fma(n, -LN_2, x));
        S y = 2.0 * fma(halfScale, fma(r * r, _c_expm1Series(r), r), halfScale - 0.5);
        return abs(x) < 0.25 / INTEGRAL ? x : y;""",
    ),
]

_HYPERBOLIC = [
    Real(
        "S _c_sinh(S x)",
        body="""
        S a = abs(x), square = a * a, growing = _c_expTimes(a, S(0), S(0.5));
        S near = fma(a * square, _c_sinhSeries(square), a);
        return _flipSign(a < 1.0 ? near : growing - 0.25 / growing, x);""",
    ),
    Real(
        "S _c_cosh(S x)",
        body="S growing = _c_expTimes(abs(x), S(0), S(0.5)); return growing + 0.25 / growing;",
    ),
    # With e = expm1(2x), tanh(x) is e / (e + 2), which comes to exactly 1 or -1 at the limits.
    Real(
        "S _c_tanh(S x)",
        body=f"""
        {_limited("S(-0.5 * FRACTION_BITS)", "S(0.5 * FRACTION_BITS)")}
        S biased = fma(x, 2.0 * LOG2_E, ROUNDER + BIAS), n = biased - (ROUNDER + BIAS);
        S scale = _float(_bits(biased) << FRACTION_BITS), shortfall = 1.0 - scale;
        S r = fma(n, -LN_2, x + x);
        S e = fma(scale, r * fma(r, _c_expm1Series(r), S(1)), -shortfall);
        return e / (e + 2.0);""",
    ),
]

BUILTINS = [*_EXPONENTIALS, *_HYPERBOLIC]
