"""Functions whose results are exact: exponents, neighbours and remainders."""

from shdr.library.cmath.rows import Real
from shdr.library.table import FLOATS, SCALAR, Builtin

_EXPONENTS = [
    Builtin("S _c_frexp(S x, out int exponent)", T=FLOATS, body="return frexp(x, exponent);"),
    Builtin("S _c_ldexp(S x, int exponent)", T=FLOATS, body="return _ldexp(x, exponent);"),
    Real(
        "int _c_ilogb(S x)",
        body="""
        int exponent;
        frexp(x, exponent);
        return x == 0.0 ? 1 << 31 : _isFinite(x) ? exponent - 1 : 0x7FFFFFFF;""",
    ),
    Real(
        "S _c_logb(S x)",
        body="S exponent = S(_c_ilogb(x)); return x == 0.0 ? -_infinity(x) : _isFinite(x) ? exponent : abs(x);",
    ),
    Builtin(
        "T _c_nextafter(T x, T y)",
        T=FLOATS,
        N=SCALAR,
        body="""
        TI bits = x == T(0) ? _signBit(y) | TI(1) : _bits(x) + ((x < y) == (x > T(0)) ? TI(1) : TI(-1));
        return x != x || y != y ? _nan(x) : x == y ? y : _float(bits);""",
    ),
]

_REMAINDERS = [
    # What is left of |x| after long division by |y|, nearly a float's digits at a time, and the quotient's low bits.
    Real(
        "T _c_longDivision(T x, T y, out uint quotient)",
        N=SCALAR,
        body="""
        const int digits = FRACTION_BITS - 2;
        T left = _isFinite(x) && abs(y) > 0.0 ? abs(x) : _nan(x), divisor = abs(y);
        quotient = 0u;
        while (left >= divisor) {
            T part = divisor;
            int shift = 0;
            if (left > divisor * _powerOfTwo(x, digits + 1)) {
                shift = _c_ilogb(left) - _c_ilogb(divisor) - digits;
                part = _ldexp(divisor, shift);
            }
            T times = trunc(left / part);  // one too many, if the division rounded up
            times -= fma(-times, part, left) < 0.0 ? T(1) : T(0);
            left = fma(-times, part, left);
            quotient += shift < 32 ? uint(_bits(times + INTEGRAL) - _bits(INTEGRAL)) << shift : 0u;
        }
        return left;""",
    ),
    Real("S _c_fmod(S x, S y)", body="uint quotient; return _flipSign(_c_longDivision(x, y, quotient), x);"),
    Real(
        "S _c_remquo(S x, S y, out int quotient)",
        body="""
        uint times;
        S left = _c_longDivision(x, y, times), lacking = abs(y) - left;
        bool up = lacking < left || (lacking == left && (times & 1u) != 0u);
        int lowBits = int((times + uint(up)) & 127u);
        quotient = _isNegative(x) != _isNegative(y) ? -lowBits : lowBits;
        return _flipSign(up ? -lacking : left, x);""",
    ),
    Real("S _c_remainder(S x, S y)", body="int quotient; return _c_remquo(x, y, quotient);"),
]

BUILTINS = [*_EXPONENTS, *_REMAINDERS]
