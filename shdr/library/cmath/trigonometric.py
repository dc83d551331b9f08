"""Sines, cosines and tangents, and their inverses.

An angle loses a multiple of pi, which is held in three parts. Floats too large for that are done as doubles, and
doubles too large are multiplied by just those bits of 1 / pi that matter at their exponent (Payne and Hanek's method).
"""

from shdr.library.cmath.coefficients import ONE_OVER_PI
from shdr.library.cmath.rows import Real
from shdr.library.table import DOUBLE, SINGLE

_REDUCED = [
    # x - n * pi
    Real("S _c_lessPi(S x, S n)", body="return fma(n, -PI_3, fma(n, -PI_2, fma(n, -PI_1, x)));"),
    # Changes the sign of x if the lowest bit of `biased` is set.
    Real("S _c_flipIfOdd(S x, S biased)", body="return _float(_bits(x) ^ (_bits(biased) << (BITS - 1)));"),
    # From -pi/2 to pi/2. Adding zero to the cube makes the sum keep the sign of a zero r.
    Real(
        "S _c_sinNear(S r)",
        body="""
        S square = r * r, y = fma(fma(r, square, S(0)), _c_sinSeries(square), r);
        if (BITS == 64) y = abs(y) > 1.0 ? trunc(y) : y;  // float's polynomial is fitted never to pass 1
        return y;""",
    ),
    # tan(r), or tan(r + pi/2), for r from -pi/4 to pi/4.
    Real(
        "S _c_tanNear(S r, bool turned)",
        body="""
        S square = r * r, y = _copySign(fma(r * square, _c_tanSeries(square), r), r);
        return turned ? -1.0 / y : y;""",
    ),
]

_CIRCULAR = [
    Real(
        "S _c_sin(S x)",
        body="""
        S biased = fma(x, ONE_OVER_PI, ROUNDER);
        S y = _c_sinNear(_c_flipIfOdd(_c_lessPi(x, biased - ROUNDER), biased));
        if (abs(x) > REDUCIBLE) y = _c_sinFar(x, 0);
        return y;""",
    ),
    # The nearest odd multiple of pi/2 is taken off. `biased` is rounded to an integer only from INTEGRAL on,
    # so the smallest angles are counted as 1, whose multiple is the same.
    Real(
        "S _c_cos(S x)",
        body="""
        S a = abs(x), biased = fma(a < 1.0 ? S(1) : a, ONE_OVER_PI, INTEGRAL - 0.5);
        S y = _c_sinNear(_c_flipIfOdd(_c_lessPi(-a, (INTEGRAL - 0.5) - biased), biased));
        if (a > REDUCIBLE) y = _c_sinFar(a, 1);
        return y;""",
    ),
    Real(
        "S _c_tan(S x)",
        body="""
        S biased = fma(x, 2.0 * ONE_OVER_PI, ROUNDER);
        S y = _c_tanNear(_c_lessPi(x, fma(biased, S(0.5), -0.5 * ROUNDER)), (int(_bits(biased)) & 1) != 0);
        if (abs(x) > REDUCIBLE) y = _c_tanFar(x);
        return y;""",
    ),
]

_FAR = [
    # sin(x + quarters * pi/2), for no quarter or one.
    Real(
        "S _c_sinFar(S x, int quarters)",
        T=SINGLE,
        cold=True,
        body="return S(quarters == 0 ? _c_sin(double(x)) : _c_cos(double(x)));",
    ),
    Real("S _c_tanFar(S x)", T=SINGLE, cold=True, body="return S(_c_tan(double(x)));"),
    Real(
        "S _c_sinFar(S x, int quarters)",
        T=DOUBLE,
        cold=True,
        body="""
        int quadrant;
        S r = _c_lessQuadrants(abs(x), quadrant);
        quadrant += quarters;
        S y = _c_sinNear((quadrant & 1) != 0 ? 0.5 * PI - (abs(r) - 0.5 * PI_LOW) : r);
        return _flipSign((quadrant & 2) != 0 ? -y : y, x);""",
    ),
    Real(
        "S _c_tanFar(S x)",
        T=DOUBLE,
        cold=True,
        body="""
        int quadrant;
        S r = _c_lessQuadrants(abs(x), quadrant);
        return _flipSign(_c_tanNear(r, (quadrant & 1) != 0), x);""",
    ),
    # The 64 bits of 1 / pi that start at the one worth 2^-position.
    Real(
        "uint64_t _c_bitsOfOneOverPi(int position)",
        T=DOUBLE,
        body=f"""
        const uint64_t words[{len(ONE_OVER_PI)}] = {{{", ".join(f"{word:#x}ul" for word in ONE_OVER_PI)}}};
        int word = (position + 63) >> 6, shift = (position + 63) & 63;
        return words[word] << shift | words[word + 1] >> 1 >> (63 - shift);""",
    ),
    # A large positive x less the nearest multiple of pi/2, and that multiple modulo 4.
    Real(
        "S _c_lessQuadrants(S x, out int quadrant)",
        T=DOUBLE,
        body="""
        int exponent = clamp(int(_bits(x) >> 52) - 1075, -63, 971);
        uint64_t digits = _unsignedBits(x) << 12 >> 12 | 1ul << 52, middle = _c_bitsOfOneOverPi(exponent + 64);

        // x as a fraction of a whole turn, in 128 bits.
        uint64_t carried = _mulHigh(digits, _c_bitsOfOneOverPi(exponent + 128)), low = digits * middle + carried;
        uint64_t high = digits * _c_bitsOfOneOverPi(exponent) + _mulHigh(digits, middle) + uint64_t(low < carried);
        quadrant = int((high + (1ul << 61)) >> 62);

        // What is left, as a fraction of a quarter turn, in two signed halves.
        S upper = S(int64_t((high << 2 | low >> 62) + (low >> 61 & 1ul))) * _powerOfTwo(x, -65);
        S lower = S(int64_t(low << 2)) * _powerOfTwo(x, -129);
        return _isFinite(x) ? fma(upper, PI, fma(upper, PI_LOW, lower * PI)) : _nan(x);""",
    ),
]

_HALF_TURNS = [
    # sin(pi * (n + r)), for a whole n and an r from -1/2 to 1/2.
    Real(
        "S _c_sinOfHalfTurns(S n, S r)",
        body="S y = _c_sinNear(fma(r, PI, r * PI_LOW)); return trunc(0.5 * n) == 0.5 * n ? y : -y;",
    ),
    Real(
        "S _c_sinpi(S x)",
        body="S n = roundEven(x), r = x - n, y = _c_sinOfHalfTurns(n, r); return r == 0.0 ? 0.0 * x : y;",
    ),
    Real("S _c_cospi(S x)", body="S n = roundEven(x); return _c_sinOfHalfTurns(n, 0.5 - abs(x - n)) + 0.0;"),
    Real("S _c_tanpi(S x)", body="return _c_sinpi(x) / _c_cospi(x);"),
]

_INVERSES = [
    # asin(x) for |x| up to 1/2; beyond that, half of acos(|x|).
    Real(
        "S _c_asinNear(S x)",
        body="""
        bool near = abs(x) <= 0.5;
        S square = near ? x * x : fma(abs(x), S(-0.5), S(0.5)), r = near ? x : sqrt(square);
        return fma(r * square, _c_asinSeries(square), r);""",
    ),
    Real(
        "S _c_asin(S x)",
        body="S y = _c_asinNear(x); return abs(x) <= 0.5 ? y : _flipSign(fma(y, S(-2), 0.5 * PI), x);",
    ),
    Real(
        "S _c_acos(S x)",
        body="S y = _c_asinNear(x); return abs(x) <= 0.5 ? 0.5 * PI - y : x > 0.0 ? y + y : fma(y, S(-2), PI);",
    ),
    # atan(r), or atan(1 / r) if it is steep, for r from 0 to 1.
    Real(
        "S _c_atanNear(S r, bool steep)",
        body="""
        S square = r * r, y = fma(r * square, _c_atanSeries(square), r);
        return steep ? 0.5 * PI - y : y;""",
    ),
    Real(
        "S _c_atan(S x)",
        body="S a = abs(x); bool steep = a > 1.0; return _flipSign(_c_atanNear(steep ? 1.0 / a : a, steep), x);",
    ),
    Real(
        "S _c_atan2(S y, S x)",
        body="""
        S rise = abs(y), run = abs(x);
        bool steep = run < rise;
        S ratio = (steep ? run : rise) / (steep ? rise : run);
        S angle = _c_atanNear(rise != run ? ratio : run == 0.0 ? S(0) : S(1), steep);
        return _flipSign(_isNegative(x) ? PI - angle : angle, y);""",
    ),
    *(Real(f"S _c_{name}pi(S x)", body=f"return _c_{name}(x) / PI;") for name in ("asin", "acos", "atan")),
    Real("S _c_atan2pi(S y, S x)", body="return _c_atan2(y, x) / PI;"),
]

BUILTINS = [*_REDUCED, *_CIRCULAR, *_FAR, *_HALF_TURNS, *_INVERSES]
