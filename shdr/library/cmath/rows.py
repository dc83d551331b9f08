"""What the bodies in this package are written with: fitted polynomials, and constants as words."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from shdr.ir.builder import Builder, const
from shdr.ir.nodes import Expr
from shdr.ir.ops import Op
from shdr.ir.types import F32, F64, Scalar
from shdr.library.cmath.coefficients import CONSTANTS, SERIES
from shdr.library.table import Builtin

_OTHER_CONSTANTS = {
    # Adding ROUNDER rounds a number to an integer, which then lies in the lowest bits of the sum.
    # From INTEGRAL on, every float is an integer. Beyond REDUCIBLE, three terms of pi are too few.
    F32: {"ROUNDER": 1.5 * 2**23, "INTEGRAL": 2.0**23, "REDUCIBLE": 2.0**19},
    F64: {"ROUNDER": 1.5 * 2**52, "INTEGRAL": 2.0**52, "REDUCIBLE": 2.0**40},
}
_WORDS = {
    type: {name: f"({value!r}{suffix})" for name, value in (CONSTANTS[type] | _OTHER_CONSTANTS[type]).items()}
    for type, suffix in ((F32, ""), (F64, "lf"))
}

# A row for float and double, whose body may name the constants.
Real = partial(Builtin, T=(F32, F64), constants=_WORDS)


def _horner(coefficients: Sequence[float], builder: Builder, type: Scalar, x: Expr) -> Expr:
    x = builder.share(x)
    total: Expr = const(type, coefficients[-1])
    for coefficient in reversed(coefficients[:-1]):
        total = builder.apply(Op.FMA, total, x, const(type, coefficient))
    return total


BUILTINS = [
    Builtin(f"S _c_{name}Series(S x)", T=(type,), op=partial(_horner, coefficients))
    for (name, type), coefficients in SERIES.items()
]
