"""Lengths, angles and reflections of vectors."""

from shdr.ir.types import F32, F64
from shdr.library.table import FLOATS, HALF, VECTORS, Builtin


def _sum_of_products(size: int) -> str:
    return " + ".join(f"x[{i}] * y[{i}]" for i in range(size))


_ON_SCALARS = [
    Builtin("S dot(S x, S y)", T=FLOATS, body="return x * y;"),
    Builtin("S length(S x)", T=FLOATS, body="return abs(x);"),
    Builtin("S normalize(S x)", T=FLOATS, body="return sign(x);"),
]

# Sums of squares are kept in float, as they leave float16's range for lengths of only 256.
_ON_HALVES = [
    Builtin("S dot(V x, V y)", T=HALF, N=VECTORS, body="return S(dot(VF(x), VF(y)));"),
    Builtin("S length(V x)", T=HALF, N=VECTORS, body="return S(length(VF(x)));"),
    Builtin("V normalize(V x)", T=HALF, N=VECTORS, body="return V(normalize(VF(x)));"),
]

BUILTINS = [
    *_ON_SCALARS,
    *_ON_HALVES,
    *(Builtin("S dot(V x, V y)", T=(F32, F64), N=(n,), body=f"return {_sum_of_products(n)};") for n in VECTORS),
    Builtin("S length(V x)", T=(F32, F64), N=VECTORS, body="return sqrt(dot(x, x));"),
    Builtin("V normalize(V x)", T=(F32, F64), N=VECTORS, body="return x * inversesqrt(dot(x, x));"),
    Builtin("S distance(V x, V y)", T=FLOATS, body="return length(x - y);"),
    Builtin(
        "V cross(V x, V y)",
        T=FLOATS,
        N=(3,),
        body="""
        // Not fused, so that cross(x, x) is exactly zero.
        V forward = x.yzx * y.zxy, backward = x.zxy * y.yzx;
        return forward - backward;""",
    ),
    Builtin(
        "V faceforward(V normal, V incident, V reference)",
        T=FLOATS,
        body="return normal * (dot(reference, incident) < S(0) ? S(1) : S(-1));",
    ),
    Builtin(
        "V reflect(V incident, V normal)", T=FLOATS, body="return incident - S(2) * dot(normal, incident) * normal;"
    ),
    Builtin(
        "V refract(V incident, V normal, S eta)",
        T=FLOATS,
        body="""
        S cosine = dot(normal, incident), k = S(1) - eta * eta * (S(1) - cosine * cosine);
        V bent = eta * incident - (eta * cosine + sqrt(k)) * normal;
        return _select(VB(k < S(0)), V(0), bent);""",
    ),
]
