"""Powers and roots."""

from shdr.ir.ops import Op
from shdr.library.cmath.rows import Real
from shdr.library.table import SINGLE

_POWERS = [
    # x to the power of y + yLow, for an x that is not negative. A product of zero and infinity gives NaN.
    Real(
        "S _c_powerOfPair(S x, S y, S yLow)",
        body="""
        S low, high = _c_logPair(x, low), product = y * high;
        return _c_expTimes(product, fma(yLow, high, fma(y, low, fma(y, high, -product))), S(1));""",
    ),
    Real(
        "S _c_pow(S x, S y)",
        body="""
        S power = abs(x) == 1.0 && y == y ? S(1) : _c_powerOfPair(abs(x), y, S(0));
        bool whole = y == trunc(y), odd = whole && trunc(0.5 * y) != 0.5 * y;
        power = odd ? _flipSign(power, x) : power;
        power = x < 0.0 && _isFinite(x) && !whole ? _nan(x) : power;
        return x == 1.0 || y == 0.0 ? S(1) : power;""",
    ),
    Real("S _c_powr(S x, S y)", body="return _c_powerOfPair(x, y, S(0));"),
    Real(
        "S _c_pown(S x, int n)",
        body="""
        S y = S(n), power = _c_powerOfPair(abs(x), y, S(double(n) - double(y)));
        return n == 0 ? S(1) : (n & 1) != 0 ? _flipSign(power, x) : power;""",
    ),
    # As GPUs compute it, so its error grows with the result's exponent. A zero x is too common to be left to `pow`.
    Real(
        "S _c_quickPow(S x, S y)",
        T=SINGLE,
        body="""
        S exponent, f = _c_nearOne(x, exponent), doublings = fma(f, _c_log2Series(f), exponent);
        S power = _c_quickExp2(y * (x == 0.0 ? -_infinity(x) : doublings));
        if ((_c_isUnusual(x) && _bits(x) != 0) || !_isFinite(y)) power = _c_unusualPow(x, y);
        return power;""",
    ),
    Real("S _c_unusualPow(S x, S y)", T=SINGLE, cold=True, body="return _c_pow(x, y);"),
]

_ROOTS = [
    Real("S _c_sqrt(S x)", op=Op.SQRT),
    Real("S _c_rsqrt(S x)", body="return inversesqrt(x);"),
    Real(
        "S _c_rootn(S x, int n)",
        body="""
        S y = 1.0 / S(n), root = _c_powerOfPair(abs(x), y, fma(-y, S(n), S(1)) * y);
        bool odd = (n & 1) != 0;
        return n == 0 || (x < 0.0 && !odd) ? _nan(x) : odd ? _flipSign(root, x) : root;""",
    ),
    # An estimate, and a step of Newton's method that makes it exact for cubes.
    Real(
        "S _c_cbrt(S x)",
        body="""
        S a = abs(x), root = _c_exp2(_c_log2(a) * (S(1) / 3.0));
        root += fma(-root, root, a / root) / (3.0 * root);
        return x == 0.0 || !_isFinite(x) ? x : _flipSign(root, x);""",
    ),
    Real(
        "S _c_hypot(S x, S y)",
        body="""
        S larger = max(abs(x), abs(y)), up = _powerOfTwo(x, BIAS * 3 / 4), down = 1.0 / up;
        bool huge = larger > _powerOfTwo(x, BIAS / 3), tiny = larger < _powerOfTwo(x, -BIAS / 3);
        S scale = huge ? down : tiny ? up : S(1), a = x * scale, b = y * scale;
        return isinf(larger) ? larger : sqrt(fma(a, a, b * b)) * (huge ? up : tiny ? down : S(1));""",
    ),
]

BUILTINS = [*_POWERS, *_ROOTS]
