"""The true values of C's mathematical functions, computed in a wider type, and OpenCL's limits on their errors."""

import mpmath
import numpy as np


def widened(x):
    if x.dtype.kind == "i":
        return x
    return x.astype(np.longdouble if x.dtype == np.float64 else np.float64)


def _pi(x):
    return 4 * np.arctan(x.dtype.type(1))


def _parity(n):
    return np.where(np.fmod(n, 2) == 0, 1, -1)


def _sinpi(x):
    n = np.rint(x)
    return np.where(x == n, 0 * x, _parity(n) * np.sin(_pi(x) * (x - n)))


def _cospi(x):
    n = np.rint(x)
    return _parity(n) * np.sin(_pi(x) * (0.5 - abs(x - n))) + 0


def _precisely(function, x, usable):
    """mpmath's value where x is `usable`, and NaN elsewhere."""
    with mpmath.workprec(80):
        values = [np.longdouble(mpmath.nstr(function(float(value)), 24)) for value in x[usable]]
    result = np.full_like(x, np.nan)
    result[usable] = values
    return result


def _is_pole(x):
    return (x <= 0) & (x == np.floor(x))


def _tgamma(x):
    near = np.where(x < -500, -500 + np.fmod(x, 2), np.minimum(x, 500))  # far enough to leave every type's range
    return np.where(x == 0, 1 / x, _precisely(mpmath.gamma, near, ~_is_pole(x) & ~np.isnan(x)))


def _lgamma(x):
    infinite = _is_pole(x) | np.isinf(x)
    return np.where(infinite, np.inf, _precisely(lambda v: mpmath.loggamma(v).real, x, ~infinite & ~np.isnan(x)))


def _powr(x, y):
    undefined = (x < 0) | np.isnan(y * np.log(x))
    return np.where(undefined, np.nan, np.power(abs(x), y))


def _rootn(x, n):
    whole = np.trunc(np.frexp(x)[1] / np.where(n, n, 1)).astype(np.int32)  # taken out, as 1 / n is inexact
    root = np.ldexp(np.power(np.ldexp(abs(x), -whole * n), 1 / n.astype(x.dtype)), whole)
    return np.where((n == 0) | (x < 0) & (n % 2 == 0), np.nan, np.where(n % 2, np.copysign(root, x), root))


def _remainder(x, y):
    left, size = np.fmod(abs(x), 2 * abs(y)), abs(y)
    once = left - size  # nothing is halved, which would underflow where long double is no wider than double
    left = np.where(left > -once, np.where(once >= size - once, once - size, once), left)
    return left * np.copysign(1, x)


# For each function: its true value, and the most that it may be out, in units of the last place.
OF_ONE = {
    "acos": (np.arccos, 4),
    "acosh": (np.arccosh, 4),
    "acospi": (lambda x: np.arccos(x) / _pi(x), 5),
    "asin": (np.arcsin, 4),
    "asinh": (np.arcsinh, 4),
    "asinpi": (lambda x: np.arcsin(x) / _pi(x), 5),
    "atan": (np.arctan, 5),
    "atanh": (np.arctanh, 5),
    "atanpi": (lambda x: np.arctan(x) / _pi(x), 5),
    "cbrt": (np.cbrt, 2),
    "cos": (np.cos, 4),
    "cosh": (np.cosh, 4),
    "cospi": (_cospi, 4),
    "erf": (lambda x: np.copysign(_precisely(mpmath.erf, x, x == x), x), 16),
    "erfc": (lambda x: _precisely(mpmath.erfc, np.clip(x, -40, 40), x == x), 16),
    "exp": (np.exp, 3),
    "exp2": (np.exp2, 3),
    "exp10": (lambda x: np.power(10, x), 3),
    "expm1": (np.expm1, 3),
    "lgamma": (_lgamma, None),  # OpenCL sets no limit
    "log": (np.log, 3),
    "log2": (np.log2, 3),
    "log10": (np.log10, 3),
    "log1p": (np.log1p, 2),
    "logb": (lambda x: np.where(np.isfinite(x) & (x != 0), np.frexp(x)[1] - 1, np.log(abs(x))), 0),
    "rsqrt": (lambda x: 1 / np.sqrt(x), 2),
    "sin": (np.sin, 4),
    "sinh": (np.sinh, 4),
    "sinpi": (_sinpi, 4),
    "tan": (np.tan, 5),
    "tanh": (np.tanh, 5),
    "tanpi": (lambda x: _sinpi(x) / _cospi(x), 6),
    "tgamma": (_tgamma, 16),
}
OF_TWO = {
    "atan2": (np.arctan2, 6),
    "atan2pi": (lambda y, x: np.arctan2(y, x) / _pi(x), 6),
    "fmod": (np.fmod, 0),
    "hypot": (np.hypot, 4),
    "pow": (np.power, 16),
    "powr": (_powr, 16),
    "remainder": (_remainder, 0),
}
WITH_INTEGER = {
    "ldexp": (np.ldexp, 0.5),
    "pown": (lambda x, n: np.power(x, n.astype(x.dtype)), 16),
    "rootn": (_rootn, 16),
}
FUNCTIONS = OF_ONE | OF_TWO | WITH_INTEGER


def true_value(name, *args):
    with np.errstate(all="ignore"):
        return FUNCTIONS[name][0](*map(widened, args))


def spread(dtype, count, random):
    """Numbers of every size, in equal shares: any bits at all, sizes around 1, and evenly up to 1, 30 and overflow."""
    share, size = -(-count // 5), np.dtype(dtype).itemsize
    with np.errstate(all="ignore"):
        shares = [
            np.frombuffer(random.bytes(share * size), dtype) * 1,  # the product quietens signalling NaNs
            random.choice([-1, 1], share) * 2 ** random.uniform(-24, 24, share),
            *(random.uniform(-reach, reach, share) for reach in (1.5, 30, 1.1 * np.finfo(dtype).maxexp)),
        ]
        return random.permutation(np.concatenate([part.astype(dtype) for part in shares]))[:count]
