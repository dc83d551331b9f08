"""Fits the library's polynomials and writes them, with its constants, to shdr/library/cmath/coefficients.py.

Needs mpmath. Prints the relative error that each fit leaves in its function, before any rounding of arithmetic.
"""

from collections.abc import Callable
from pathlib import Path
from textwrap import fill
from typing import NamedTuple

import mpmath as mp
import numpy as np
from mpmath import mpf
from numpy.polynomial.chebyshev import chebvander
from numpy.polynomial.polynomial import polymul, polysub, polyval

mp.mp.prec = 200
OUTPUT = Path(__file__).parents[1] / "shdr/library/cmath/coefficients.py"
PRECISION = {"F32": 24, "F64": 53}
GRID_POINTS = 400
REWEIGHTINGS = 60
REFITS = 5  # the lowest coefficients are rounded one at a time, and the others make up for each rounding


class Fit(NamedTuple):
    """Finds P so that `offset + factor * P(x)` is nearest to `exact` in relative terms; `parts` gives those three."""

    parts: Callable[[mpf], tuple[mpf, mpf, mpf]]
    low: float
    high: float
    terms: dict[str, int]


def odd(function, high, terms, slope=1):
    """function(x) = slope * x + x^3 P(x^2)"""
    return Fit(lambda s: (function(mp.sqrt(s)), slope * mp.sqrt(s), s * mp.sqrt(s)), 0, high**2, terms)


def exponential(base):
    """base^x = 1 + x P(x), for results from 1/2 to 2"""
    reach = 1.0001 * float(mp.log(2, base))
    return Fit(lambda x: (mp.power(base, x), 1, x), -reach, reach, {"F32": 7, "F64": 13})


def scaled_erfc(t):
    """erfc(x) exp(x^2) (x + 3) = P((x - 3) / (x + 3))"""
    x = 3 * (1 + t) / (1 - t)
    return mp.erfc(x) * mp.exp(x * x) * (x + 3), 0, 1


def stirling(w):
    """What Stirling's formula leaves of log gamma(x) is P(1 / x^2) / x; its error counts absolutely."""
    x = 1 / mp.sqrt(w)
    return 1, 1 - (mp.loggamma(x) - (x - 0.5) * mp.log(x) + x - mp.log(2 * mp.pi) / 2), 1 / x


# The trigonometric intervals leave room for a quotient by pi that was rounded the wrong way.
FITS = {
    "sin": odd(mp.sin, 1.593, {"F32": 4, "F64": 8}),
    "tan": odd(mp.tan, 0.808, {"F32": 6, "F64": 14}),
    "asin": odd(mp.asin, 0.5, {"F32": 5, "F64": 12}),
    "atan": odd(mp.atan, 1, {"F32": 8, "F64": 19}),
    "sinh": odd(mp.sinh, 1, {"F32": 3, "F64": 7}),
    "atanh": odd(lambda x: 2 * mp.atanh(x), 0.1716, {"F32": 3, "F64": 8}, slope=2),
    "exp": exponential(mp.e),
    "exp2": exponential(2),
    "quickExp2": Fit(lambda x: (mp.power(2, x), 1, x), 0, 1, {"F32": 5}),
    "exp10": exponential(10),
    "expm1": Fit(lambda x: (mp.expm1(x), x, x * x), -0.3467, 0.3467, {"F32": 5, "F64": 10}),
    "log": Fit(lambda x: (mp.log1p(x), x, x * x), -0.293, 0.4143, {"F32": 8}),
    "log2": Fit(lambda x: (mp.log(1 + x, 2), 0, x), -0.293, 0.4143, {"F32": 9}),
    "erf": Fit(lambda s: (mp.erf(mp.sqrt(s)), 0, mp.sqrt(s)), 0, 1, {"F32": 7, "F64": 12}),
    "erfc": Fit(scaled_erfc, -0.715, 0.81, {"F32": 9, "F64": 21}),
    "reciprocalGamma": Fit(lambda x: (mp.rgamma(1 + x) - 1, 0, x), -0.5, 0.5, {"F64": 17}),
    "stirling": Fit(stirling, 0, 1 / 24**2, {"F64": 4}),
}

# Units of the last place to add to a coefficient. With this one, the roundings of float arithmetic happen to make
# the sine of pi/2 exactly 1 and no other sine larger, which saves a clamp.
NUDGES = {("sin", "F32", 0): 1}

# Each is written as NAME, and what that misses as NAME_LOW.
CONSTANTS = {
    "PI": mp.pi,
    "ONE_OVER_PI": 1 / mp.pi,
    "LN_2": mp.log(2),
    "LOG2_E": 1 / mp.log(2),
    "LOG2_10": mp.log(10, 2),
    "LOG10_2": mp.log10(2),
    "LOG10_E": 1 / mp.log(10),
    "LN_ROOT_TWO_PI": mp.log(2 * mp.pi) / 2,
}


def rounded(value, type, rounding="n"):
    return mp.fadd(value, 0, prec=PRECISION[type], rounding=rounding)


def lawson(columns, wanted):
    """The mix of `columns` whose worst error is least: least squares, with ever more weight on the worst rows."""
    weights = np.ones(len(wanted))
    for _ in range(REWEIGHTINGS):
        roots = np.sqrt(weights / weights.sum())
        mix = np.linalg.lstsq(columns * roots[:, None], wanted * roots)[0]
        weights = roots**2 * (np.abs(columns @ mix - wanted) + 1e-300)
    return mix


def fit(name, type):
    parts, low, high, terms = FITS[name]
    nodes = np.cos(np.pi * (np.arange(GRID_POINTS) + 0.5) / GRID_POINTS)
    xs = np.array([mpf(x) for x in low + (high - low) * (1 + nodes) / 2])
    exact, offset, factor = np.array([parts(x) for x in xs]).T

    def errors(coefficients):
        return ((exact - offset - factor * polyval(xs, coefficients)) / exact).astype(float)

    # Corrections are found in doubles, as mixes of Chebyshev polynomials, and added up exactly.
    unit = np.array([-mpf(high + low), mpf(2)]) / (high - low)
    basis = [np.array([mpf(1)]), unit]
    while len(basis) < terms[type]:
        basis.append(polysub(2 * polymul(unit, basis[-1]), basis[-2]))
    coefficients = np.array([mpf(0)] * terms[type])
    for fixed in range(min(REFITS, terms[type])):
        weights = (factor * xs**fixed / exact).astype(float)
        columns = weights[:, None] * chebvander(nodes, terms[type] - fixed - 1)
        for _ in range(2 if fixed else 5):
            for share, polynomial in zip(lawson(columns, errors(coefficients)), basis, strict=False):
                coefficients[fixed : fixed + len(polynomial)] += polynomial * mpf(share)
        last_place = mp.ldexp(1, mp.frexp(coefficients[fixed])[1] - PRECISION[type])
        coefficients[fixed] = rounded(coefficients[fixed], type) + NUDGES.get((name, type, fixed), 0) * last_place
    coefficients = [rounded(value, type) for value in coefficients]
    print(f"{name:16}{type} {terms[type]:3} terms {np.abs(errors(coefficients)).max():9.2g}")
    return coefficients


def constants(type):
    for name, value in CONSTANTS.items():
        yield name, rounded(value, type)
        yield f"{name}_LOW", rounded(value - rounded(value, type), type)
    rest = mp.pi
    for name in "PI_1", "PI_2", "PI_3":  # all positive, so that subtracting zero times each keeps a negative zero
        yield name, rounded(rest, type, "d")
        rest -= rounded(rest, type, "d")


def literal(value, type):
    return str(np.float32(value)) if type == "F32" else repr(float(value))


def wrapped(items):
    text = fill(" ".join(f"{item}," for item in items), 120, initial_indent=" " * 8, subsequent_indent=" " * 8)
    return text.replace("~", " ")


def main():
    lines = ['"""Written by benchmarks/fit_polynomials.py, which says what each polynomial stands for."""', ""]
    lines += ["from shdr.ir.types import F32, F64", "", "# fmt: off", "# Lowest power first.", "SERIES = {"]
    for name, row in FITS.items():
        for type in row.terms:
            lines += [f'    ("{name}", {type}): (', wrapped(literal(c, type) for c in fit(name, type)), "    ),"]
    lines += ["}", "", "CONSTANTS = {"]
    for type in PRECISION:
        lines += [f"    {type}: {{", wrapped(f'"{name}":~{literal(v, type)}' for name, v in constants(type)), "    },"]
    with mp.workprec(1400):
        bits = int(mp.ldexp(1 / mp.pi, 64 * 19))
    lines += ["}", "", "# The bits of 1 / pi, highest first. The point comes after the first word.", "ONE_OVER_PI = ("]
    lines += [wrapped(f"0x{bits >> 64 * i & (2**64 - 1):016X}" for i in reversed(range(20))), ")", "# fmt: on", ""]
    OUTPUT.write_text("\n".join(lines))


if __name__ == "__main__":
    main()
