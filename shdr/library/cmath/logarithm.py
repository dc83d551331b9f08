"""Logarithms, and the inverse hyperbolic functions."""

from shdr.library.cmath.rows import Real
from shdr.library.table import DOUBLE, SINGLE

_PARTS = [
    # Whether x is anything but a positive normal number.
    Real(
        "bool _c_isUnusual(T x)",
        N=(1,),
        body="return _unsignedBits(x) - (TU(1) << FRACTION_BITS) >= TU(2 * BIAS) << FRACTION_BITS;",
    ),
    # A positive normal x is (1 + result) * 2^exponent, with the first factor between sqrt(1/2) and sqrt(2).
    Real(
        "T _c_nearOne(T x, out T exponent)",
        N=(1,),
        body="""
        TI offset = _bits(x) - _bits(T(0.70710678));
        exponent = T(int(offset >> FRACTION_BITS));
        return _float(_bits(x) - (offset & (TI(-1) << FRACTION_BITS))) - 1.0;""",
    ),
    # log(x) for any x, as the sum of the result and `low`, which has some seven more bits.
    Real(
        "S _c_logPair(S x, out S low)",
        body="""
        bool subnormal = x < _powerOfTwo(x, 1 - BIAS);
        S exponent, f = _c_nearOne(subnormal ? x * INTEGRAL : x, exponent);
        exponent = subnormal ? exponent - FRACTION_BITS : exponent;

        // log(1 + f) is 2 atanh(s), with s = f / (2 + f).
        S inverse = 1.0 / (2.0 + f), s = f * inverse, sLow = fma(-s, f, fma(s, S(-2), f)) * inverse;
        S square = s * s, cube = square * s, cubeLow = fma(fma(s, s, -square), s, fma(square, s, -cube));
        S series = _c_atanhSeries(square), near = fma(cube, series, s + s);
        S nearLow = fma(cube, series, (s + s) - near) + fma(cubeLow, series, 2.0 * fma(sLow, square, sLow));

        S far = exponent * LN_2, farLow = fma(exponent, LN_2_LOW, fma(exponent, LN_2, -far));
        S sum = far + near, sumLow = (far - sum) + near + (farLow + nearLow), high = sum + sumLow;
        bool ordinary = x > 0.0 && x < _infinity(x);
        low = ordinary ? (sum - high) + sumLow : S(0);
        return ordinary ? high : x == 0.0 ? -_infinity(x) : x < 0.0 ? _nan(x) : x;""",
    ),
    Real(
        "S _c_logTimes(S x, S factor, S factorLow)",
        body="""
        S low, high = _c_logPair(x, low);
        return _isFinite(high) ? fma(high, factor, fma(high, factorLow, low * factor)) : high;""",
    ),
]

_LOGARITHMS = [
    Real(
        "S _c_log(S x)",
        T=SINGLE,
        body="""
        S exponent, f = _c_nearOne(x, exponent), y = fma(exponent, LN_2, fma(f * f, _c_logSeries(f), f));
        if (_c_isUnusual(x)) y = _c_unusualLog(x, 1.0, 0.0);
        return y;""",
    ),
    Real(
        "S _c_log2(S x)",
        T=SINGLE,
        body="""
        S exponent, f = _c_nearOne(x, exponent), y = fma(f, _c_log2Series(f), exponent);
        if (_c_isUnusual(x)) y = _c_unusualLog(x, LOG2_E, LOG2_E_LOW);
        return y;""",
    ),
    Real(
        "S _c_unusualLog(S x, S factor, S factorLow)",
        T=SINGLE,
        cold=True,
        body="return _c_logTimes(x, factor, factorLow);",
    ),
    Real("S _c_log(S x)", T=DOUBLE, body="S low; return _c_logPair(x, low);"),
    Real("S _c_log2(S x)", T=DOUBLE, body="return _c_logTimes(x, LOG2_E, LOG2_E_LOW);"),
    Real("S _c_log10(S x)", body="return _c_logTimes(x, LOG10_E, LOG10_E_LOW);"),
    Real(
        "S _c_log1p(S x)",
        T=SINGLE,
        body="""
        // The rounded sum gives only the exponent. The fraction comes from x, with all its digits.
        S sum = 1.0 + x, exponent;
        _c_nearOne(sum, exponent);
        S scale = _powerOfTwo(x, -int(exponent)), f = fma(x, scale, scale - 1.0);
        S y = x == 0.0 ? x : fma(exponent, LN_2, fma(f * f, _c_logSeries(f), f));
        if (!(sum > 0.0 && sum < 1e37)) y = _c_unusualLog(sum, 1.0, 0.0);
        return y;""",
    ),
    Real(
        "S _c_log1p(S x)",
        T=DOUBLE,
        body="""
        S sum = 1.0 + x, low, high = _c_logPair(sum, low);
        S y = high + (low + (x - (sum - 1.0)) / sum);
        return sum == 1.0 ? x : _isFinite(high) ? y : high;""",
    ),
]

# Where the square of x would swallow a 1, and further on overflow, asinh and acosh are log(x) + log(2).
_INVERSE_HYPERBOLIC = [
    Real(
        "S _c_asinh(S x)",
        body="""
        S a = abs(x), excess = a + a * a / (1.0 + sqrt(fma(a, a, S(1))));
        bool large = a > 8.0 * INTEGRAL;
        return _flipSign(_c_log1p(large ? a : excess) + (large ? LN_2 : S(0)), x);""",
    ),
    Real(
        "S _c_acosh(S x)",
        body="""
        S above = x - 1.0, excess = above + sqrt(fma(above, above, above + above));
        bool large = x > 8.0 * INTEGRAL;
        S y = _c_log1p(large ? x : excess) + (large ? LN_2 : S(0));
        return x < 1.0 ? _nan(x) : y;""",
    ),
    Real(
        "S _c_atanh(S x)",
        body="""
        S a = abs(x), y = 0.5 * _c_log1p((a + a) / (1.0 - a));
        return _flipSign(a > 1.0 ? _nan(x) : y, x);""",
    ),
]

BUILTINS = [*_PARTS, *_LOGARITHMS, *_INVERSE_HYPERBOLIC]
