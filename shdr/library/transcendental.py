"""GLSL's angles, exponentials and powers. All but `pow` are C's functions, whose bodies are in `cmath`."""

import math

from shdr.ir.nodes import Domain
from shdr.ir.ops import Op
from shdr.ir.types import F16, F32, F64
from shdr.library.table import EVERYWHERE, FLOATS, Builtin, through_float
from shdr.library.versions import GLSL_130

_FROM_C = [
    Builtin(f"T {name}(T x)", T=(F32, F16), needs=needs, body=f"return _c_{name.lstrip('_')}(x);")
    for names, needs in (
        ("sin cos tan asin acos atan exp exp2 log log2 _exp10 _log10", EVERYWHERE),
        ("sinh cosh tanh asinh acosh atanh", GLSL_130),
    )
    for name in names.split()
]

_SQUARINGS = "".join(f"power = (halves & {2 << bit}) != 0 ? power * x : power; x *= x;\n" for bit in range(7))

_POWERS = [
    # Where y is a constant or a uniform, as it nearly always is, choosing the way costs nothing.
    Builtin(
        "T pow(T x, T y)",
        domain=Domain.POWER,
        body="""
        float twice = y + y, power;
        if (twice == trunc(twice) && y >= 0.0 && y < 128.0) power = _powerByProducts(x, int(twice));
        else power = _c_quickPow(x, y);
        return power;""",
    ),
    through_float("T pow(T x, T y)", domain=Domain.POWER),
    # Exact wherever the result can be: pow(10.0, 3.0), pow(-3.0, 2.0), pow(9.0, 0.5).
    Builtin(
        "float _powerByProducts(float x, int halves)",
        body=f"""
        float power = 1.0;
        if ((halves & 1) != 0) {{
            power = sqrt(x + 0.0);
            x = abs(x);
        }}
        {_SQUARINGS} return power;""",
    ),
    Builtin("T sqrt(T x)", T=FLOATS, op=Op.SQRT),
    Builtin("T inversesqrt(T x)", T=(F32, F64), body="return T(1) / sqrt(x);"),
    through_float("T inversesqrt(T x)"),
]

_ANGLES = [
    Builtin("T radians(T x)", body=f"return x * {math.pi / 180};"),
    Builtin("T degrees(T x)", body=f"return x * {180 / math.pi};"),
    through_float("T radians(T x)"),
    through_float("T degrees(T x)"),
    Builtin("T atan(T y, T x)", T=(F32, F16), domain=Domain.ANGLE, body="return _c_atan2(y, x);"),
]

BUILTINS = [*_FROM_C, *_POWERS, *_ANGLES]
