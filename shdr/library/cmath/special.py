"""The error and gamma functions."""

from shdr.library.cmath.rows import Real
from shdr.library.table import DOUBLE, SINGLE

_ERROR = [
    Real("S _c_erfNear(S x)", body="return x * _c_erfSeries(x * x);"),
    # erfc(x), from 1/2 on. At 28 it is zero in either type.
    Real(
        "S _c_erfcFar(S x)",
        body="""
        x = 28.0 < x ? S(28) : x;
        S square = x * x, inverse = 1.0 / (x + 3.0);
        return _c_expTimes(-square, fma(-x, x, square), _c_erfcSeries((x - 3.0) * inverse) * inverse);""",
    ),
    Real("S _c_erf(S x)", body="return abs(x) < 1.0 ? _c_erfNear(x) : _flipSign(1.0 - _c_erfcFar(abs(x)), x);"),
    Real(
        "S _c_erfc(S x)",
        body="""
        if (abs(x) < 0.5) return 1.0 - _c_erfNear(x);
        S y = _c_erfcFar(abs(x));
        return x < 0.0 ? 2.0 - y : y;""",
    ),
]

# Below 24 in size, an argument is brought near to 1 by exact steps, so factorials are exact. Beyond it,
# Stirling's series serves, with Euler's reflection for negative arguments.
_GAMMA = [
    # gamma(x) is (x > 0.5 ? product : 1 / product) / (1 + result).
    Real(
        "S _c_gammaNear(S x, out S product)",
        T=DOUBLE,
        body="""
        S z = x - ceil(x - 0.5);
        product = 1.0;
        for (S factor = x - 1.0; factor > 0.5; factor -= 1.0) product *= factor;
        for (S factor = x; factor <= 0.5; factor += 1.0) product *= factor;
        return z * _c_reciprocalGammaSeries(z);""",
    ),
    # log gamma(x), from 24 on, as the sum of the result and `low`.
    Real(
        "S _c_lgammaFar(S x, out S low)",
        T=DOUBLE,
        body="""
        S logLow, logHigh = _c_logPair(x, logLow), weight = x - 0.5, inverse = 1.0 / x;
        S product = weight * (logHigh - 1.0), productLow = fma(weight, logLow, fma(weight, logHigh - 1.0, -product));
        S rest = fma(_c_stirlingSeries(inverse * inverse), inverse, LN_ROOT_TWO_PI - 0.5), high = product + rest;
        low = (product - high) + rest + (productLow + LN_ROOT_TWO_PI_LOW);
        return high;""",
    ),
    Real(
        "S _c_tgamma(S x)",
        T=DOUBLE,
        body="""
        if (x < 0.0 && x == trunc(x)) return _nan(x);
        if (abs(x) < 24.0) {
            S product, divisor = 1.0 + _c_gammaNear(x, product);
            return x > 0.5 ? product / divisor : 1.0 / (product * divisor);
        }
        S low, high = _c_lgammaFar(200.0 < abs(x) ? S(200) : abs(x), low);
        if (x > 0.0) return _c_expTimes(high, low, S(1));
        return _c_expTimes(-high, -low, -PI / (x * _c_sinpi(x)));""",
    ),
    Real(
        "S _c_lgamma_r(S x, out int sign)",
        T=DOUBLE,
        body="""
        bool pole = x <= 0.0 && x == trunc(x);
        sign = pole || x != x ? 0 : x < 0.0 && trunc(0.5 * floor(x)) != 0.5 * floor(x) ? -1 : 1;
        if (pole || isinf(x)) return _infinity(x);
        if (abs(x) < 24.0) {
            S product, excess = _c_gammaNear(x, product), steps = _c_log(abs(product));
            return (x > 0.5 ? steps : -steps) - _c_log1p(excess);
        }
        S low, high = _c_lgammaFar(abs(x), low), y = isinf(high) ? high : high + low;
        return x > 0.0 ? y : _c_log(PI / abs(x * _c_sinpi(x))) - y;""",
    ),
    Real("S _c_tgamma(S x)", T=SINGLE, body="return S(_c_tgamma(double(x)));"),
    Real("S _c_lgamma_r(S x, out int sign)", T=SINGLE, body="return S(_c_lgamma_r(double(x), sign));"),
    Real("S _c_lgamma(S x)", body="int sign; return _c_lgamma_r(x, sign);"),
]

BUILTINS = [*_ERROR, *_GAMMA]
