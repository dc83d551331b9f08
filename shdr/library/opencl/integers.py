"""OpenCL's functions of integers, where GLSL has none."""

from shdr.ir.types import I32, I64, SIGNED, U32, U64, UNSIGNED, Scalar
from shdr.library.table import INTEGERS, SCALAR, Builtin, type_name


def _through_wider(type: Scalar) -> list[Builtin]:
    wide = type_name((SIGNED if type.is_signed else UNSIGNED)[2 * type.bits])
    words = [{"WIDE": wide, "RANGE": f"{wide}({type.lowest}L), {wide}({type.highest}L)"}]
    bodies = {
        "WIDE _cl_upsample(S high, TU low)": "return WIDE(high) << BITS | WIDE(low);",
        "T _cl_mad_sat(T a, T b, T c)": "return T(clamp(WIDE(a) * WIDE(b) + WIDE(c), RANGE));",
    }
    return [Builtin(signature, T=(type,), N=SCALAR, each=words, body=body) for signature, body in bodies.items()]


_ON_ALL = {
    "T _cl_bitselect(T a, T b, T mask)": "return a ^ ((a ^ b) & mask);",
    "T _cl_mad_hi(T a, T b, T c)": "return _mulHigh(a, b) + c;",
    "T _cl_rotate(T x, T by)": "return T(TU(x) << TU(by) | TU(x) >> TU(-by));",  # shifts take counts modulo the width
    "T _cl_bitfield_insert(T base, T insert, uint offset, uint count)": """
        T mask = count == 0u ? T(0) : T(~TU(0) >> (uint(BITS) - count)) << offset;
        return _cl_bitselect(base, insert << offset, mask);""",
    "T _cl_bitfield_extract(T x, uint offset, uint count)": """
        return count == 0u ? T(0) : (x << (uint(BITS) - offset - count)) >> (uint(BITS) - count);""",
}

BUILTINS = [
    *(Builtin(signature, T=INTEGERS, body=body) for signature, body in _ON_ALL.items()),
    Builtin("T _cl_mad24(T a, T b, T c)", T=(I32, U32), body="return a * b + c;"),
    *(row for type in INTEGERS if type.bits < 64 for row in _through_wider(type)),
    Builtin(
        "T _cl_mad_sat(T a, T b, T c)",
        T=(U64,),
        body="return _mulHigh(a, b) != T(0) ? ~T(0) : addSaturate(a * b, c);",
    ),
    Builtin(
        "T _cl_mad_sat(T a, T b, T c)",
        T=(I64,),
        body="""
        T low = a * b + c;
        T high = _mulHigh(a, b) + (c >> 63) + T(TU(low) < TU(c));
        return high == low >> 63 ? low : (high >> 63) ^ T(~TU(0) >> 1);""",
    ),
]
