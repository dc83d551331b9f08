"""C's mathematical functions on scalars, within OpenCL's error limits: `_c_sin` is `sin`. GLSL's build on them.

A name that C does not have is a helper. The rows' float16 forms are added here.
"""

from shdr.ir.types import F16
from shdr.library.cmath import exact, exponential, logarithm, power, rows, special, trigonometric
from shdr.library.table import through_float

_ROWS = [row for family in (exact, exponential, logarithm, power, special, trigonometric) for row in family.BUILTINS]

# Helpers are named in camel case, and only C's own functions need a float16 form.
_WITHOUT_HALF = {row.signature for row in _ROWS if row.name.islower() and F16 not in row.T}

BUILTINS = [*rows.BUILTINS, *_ROWS, *map(through_float, sorted(_WITHOUT_HALF))]
