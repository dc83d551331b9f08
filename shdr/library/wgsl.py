"""What WGSL defines where GLSL leaves the result open, and its packed bytes.

The checker does not look inside the library, so nothing that is defined here is a finding.
"""

from shdr.ir.nodes import Domain
from shdr.ir.types import I32, U32
from shdr.library.table import FLOATS, Builtin

_INTEGERS = (I32, U32)
_FIELD = "int start = int(min(offset, 32u)), bits = int(min(count, 32u - uint(start)));"
_BYTES = (0, 8, 16, 24)


def _packed(sign: str, vector: str, scalar: str, low: int, high: int) -> list[Builtin]:
    pack, unpack = f"_wgsl_pack4x{sign}8", f"_wgsl_unpack4x{sign}8"
    bodies = {
        f"uint {pack}({vector} v)": " | ".join(f"((uint(v[{at // 8}]) & 255u) << {at})" for at in _BYTES),
        f"uint {pack}Clamp({vector} v)": f"{pack}(clamp(v, {scalar}({low}), {scalar}({high})))",
        f"{vector} {unpack}(uint word)": f"({vector}(word) << uvec4(24, 16, 8, 0)) >> 24",
        f"{scalar} _wgsl_dot4{sign}8Packed(uint a, uint b)": f"dotPacked4x8EXT({scalar}(a), {scalar}(b))",
    }
    return [Builtin(signature, body=f"return {result};") for signature, result in bodies.items()]


def _normalised(count: int, encoding: str) -> Builtin:
    """A half rounds upwards, where GLSL's goes to even."""
    bits, is_signed = 32 // count, encoding == "snorm"
    steps = f"floor(0.5 + {2 ** (bits - is_signed) - 1}.0 * clamp(v, {-is_signed}.0, 1.0))"
    joined = " | ".join(f"(steps[{at}] << {at * bits})" for at in range(count))
    body = f"ivec{count} steps = ivec{count}({steps}) & {2**bits - 1}; return uint({joined});"
    return Builtin(f"uint _wgsl_pack{count}x{bits}{encoding}(vec{count} v)", body=body)


BUILTINS = [
    Builtin("T _wgsl_quotient(T x, T y)", T=_INTEGERS, body="return x / y;"),
    Builtin("T _wgsl_remainder(T x, T y)", T=_INTEGERS, body="return x % y;"),
    # Not fused, or the result could have the wrong sign.
    Builtin("T _wgsl_remainder(T x, T y)", T=FLOATS, body="T whole = y * trunc(x / y); return x - whole;"),
    Builtin(
        "T _wgsl_smoothstep(T edge0, T edge1, T x)",
        T=FLOATS,
        domain=Domain.DISTINCT_EDGES,
        body="return smoothstep(edge0, edge1, x);",
    ),
    Builtin(
        "T _wgsl_extractBits(T x, uint offset, uint count)",
        T=_INTEGERS,
        body=f"{_FIELD} return bitfieldExtract(x, start, bits);",
    ),
    Builtin(
        "T _wgsl_insertBits(T base, T insert, uint offset, uint count)",
        T=_INTEGERS,
        body=f"{_FIELD} return bitfieldInsert(base, insert, start, bits);",
    ),
    *(_normalised(count, encoding) for count in (2, 4) for encoding in ("snorm", "unorm")),
    *_packed("I", "ivec4", "int", -128, 127),
    *_packed("U", "uvec4", "uint", 0, 255),
]
