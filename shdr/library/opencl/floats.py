"""OpenCL's simpler functions of floats, where they differ from GLSL's or it has none."""

import math

from shdr.ir.types import F32, F64
from shdr.library.table import FLOATS, HALF, SCALAR, VECTORS, Builtin

_SMALLEST_NORMAL = "_powerOfTwo(S(1), 1 - BIAS)"

_ON_SCALARS = {
    "T _cl_round(T x)": "T whole = trunc(x); return abs(x - whole) >= T(0.5) ? whole + _copySign(T(1), x) : whole;",
    "T _cl_fract(T x, out T whole)": """
        whole = floor(x);
        T below_one = _float(_bits(T(1)) - TI(1));
        return x != x ? x : x == T(0) || isinf(x) ? _copySign(T(0), x) : min(x - whole, below_one);""",
    "T _cl_fdim(T x, T y)": "return x <= y ? T(0) : x - y;",
    "T _cl_maxmag(T x, T y)": "return abs(x) > abs(y) ? x : abs(y) > abs(x) ? y : max(x, y);",
    "T _cl_minmag(T x, T y)": "return abs(x) < abs(y) ? x : abs(y) < abs(x) ? y : min(x, y);",
    "T _cl_nan(TU code)": "return _float(TU(_bits(_nan(T(0)))) | code & ~TU(0) >> 1);",
    "T _cl_sincos(T x, out T cosine)": "cosine = _c_cos(x); return _c_sin(x);",
    "T _cl_recip(T x)": "return T(1) / x;",
    "T _cl_sign(T x)": "return x != x ? T(0) : sign(x);",
    "T _cl_mix(T x, T y, T a)": "return x + (y - x) * a;",
    "T _cl_degrees(T x)": f"return x * T({180 / math.pi}LF);",
    "T _cl_radians(T x)": f"return x * T({math.pi / 180}LF);",
    "T _cl_bitselect(T a, T b, T mask)": "return _float(_cl_bitselect(_bits(a), _bits(b), _bits(mask)));",
    "B _cl_isnormal(T x)": f"return _isFinite(x) && abs(x) >= {_SMALLEST_NORMAL};",
    "B _cl_isordered(T x, T y)": "return x == x && y == y;",
    "B _cl_isunordered(T x, T y)": "return x != x || y != y;",
    "B _cl_islessgreater(T x, T y)": "return x < y || x > y;",
    "B _cl_isgreater(T x, T y)": "return x > y;",
    "B _cl_isgreaterequal(T x, T y)": "return x >= y;",
}

# Lengths must not overflow or underflow on the way, so a sum of squares near either end is taken again, scaled.
_IN_RANGE = "sum >= _powerOfTwo(sum, FRACTION_BITS + 1 - BIAS) && sum < _infinity(sum)"
_SCALE = "S scale = _powerOfTwo(S(1), (dot(x, x) > S(1) ? -1 : 1) * (BIAS * 3 / 4));"

_LENGTHS = [
    Builtin("S _cl_length(S x)", T=FLOATS, body="return abs(x);"),
    Builtin("S _cl_normalize(S x)", T=FLOATS, body="return sign(x);"),
    Builtin("S _cl_length(V x)", T=HALF, N=VECTORS, body="return length(x);"),
    Builtin("V _cl_normalize(V x)", T=HALF, N=VECTORS, body="return V(_cl_normalize(VF(x)));"),
    Builtin(
        "S _cl_length(V x)",
        T=(F32, F64),
        N=VECTORS,
        body=f"S sum = dot(x, x), root = sqrt(sum); if (!({_IN_RANGE})) root = _cl_scaledLength(x); return root;",
    ),
    Builtin(
        "S _cl_scaledLength(V x)",
        T=(F32, F64),
        N=VECTORS,
        cold=True,
        body=f"{_SCALE} return length(x * scale) / scale;",
    ),
    Builtin(
        "V _cl_normalize(V x)",
        T=(F32, F64),
        N=VECTORS,
        body=f"""
        S sum = dot(x, x);
        V unit;
        if ({_IN_RANGE}) unit = x * inversesqrt(sum);
        else unit = _cl_scaledNormalize(x);
        return unit;""",
    ),
    Builtin(
        "V _cl_scaledNormalize(V x)",
        T=(F32, F64),
        N=VECTORS,
        cold=True,
        body=f"""
        if (any(isinf(x))) x = sign(x) * V(isinf(x));
        {_SCALE}
        return _cl_fast_normalize(dot(x, x) < S(1) || isinf(dot(x, x)) ? x * scale : x);""",
    ),
    Builtin("S _cl_distance(V x, V y)", T=FLOATS, body="return _cl_length(x - y);"),
    Builtin("S _cl_fast_normalize(S x)", T=FLOATS, N=SCALAR, body="return sign(x);"),
    Builtin("V _cl_fast_normalize(V x)", T=FLOATS, N=VECTORS, body="return dot(x, x) == S(0) ? x : normalize(x);"),
    Builtin("V _cl_cross(V x, V y)", T=FLOATS, N=(3,), body="return cross(x, y);"),
    Builtin("V _cl_cross(V x, V y)", T=FLOATS, N=(4,), body="return V(cross(x.xyz, y.xyz), S(0));"),
]

BUILTINS = [*(Builtin(signature, T=FLOATS, body=body) for signature, body in _ON_SCALARS.items()), *_LENGTHS]
