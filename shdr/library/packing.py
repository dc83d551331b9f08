"""Small vectors packed into one scalar, the first component in the lowest bits."""

from shdr.ir.types import I8, I16, I32, I64, SIGNED, U8, U16, U32, U64, UNSIGNED, Scalar
from shdr.library.table import Builtin, Needs, type_name
from shdr.library.versions import GPU_SHADER5, PACKING


def _integers(pack: str, unpack: str, part: Scalar, whole: Scalar) -> list[Builtin]:
    count = whole.bits // part.bits
    vector, scalar, unsigned = type_name(part, count), type_name(whole), type_name(UNSIGNED[part.bits])
    joined = " | ".join(f"({scalar}({unsigned}(v[{i}])) << {i * part.bits})" for i in range(count))
    split = ", ".join(f"whole >> {i * part.bits}" for i in range(count))
    return [
        Builtin(f"{scalar} {pack}({vector} v)", body=f"return {joined};"),
        Builtin(f"{vector} {unpack}({scalar} whole)", body=f"return {vector}({split});"),
    ]


def _normalised(name: str, part: Scalar, needs: Needs) -> list[Builtin]:
    """Floats from 0 or -1 to 1, as fractions of an integer type's highest value."""
    count = 32 // part.bits
    vector, whole, lowest = f"vec{count}", type_name(I32 if part.is_signed else U32), -1.0 if part.is_signed else 0.0
    joined = " | ".join(f"(steps[{i}] << {i * part.bits})" for i in range(count))
    fields = ", ".join(f"bitfieldExtract({whole}(whole), {i * part.bits}, {part.bits})" for i in range(count))
    fractions = f"{vector}({fields}) / {part.highest}.0"
    pack = f"""
        ivec{count} steps = ivec{count}(roundEven(clamp(v, {lowest}, 1.0) * {part.highest}.0)) & {2**part.bits - 1};
        return uint({joined});"""
    unpack = f"return max({fractions}, -1.0);" if part.is_signed else f"return {fractions};"
    return [
        Builtin(f"uint pack{name}({vector} v)", needs=needs, body=pack),
        Builtin(f"{vector} unpack{name}(uint whole)", needs=needs, body=unpack),
    ]


_ES_300 = Needs(420, 300, (PACKING,))
_BYTES = Needs(400, 310, (PACKING, GPU_SHADER5))
_DOUBLES = Needs(400, None, ("GL_ARB_gpu_shader_fp64",))

_NORMALISED = [
    *_normalised("Unorm2x16", U16, Needs(400, 300, (PACKING, GPU_SHADER5))),
    *_normalised("Snorm2x16", I16, _ES_300),
    *_normalised("Unorm4x8", U8, _BYTES),
    *_normalised("Snorm4x8", I8, _BYTES),
]

_FLOATS = [
    Builtin("uint packHalf2x16(vec2 v)", needs=_ES_300, body="return packFloat2x16(f16vec2(v));"),
    Builtin("vec2 unpackHalf2x16(uint whole)", needs=_ES_300, body="return vec2(unpackFloat2x16(whole));"),
    Builtin("uint packFloat2x16(f16vec2 v)", body="return pack32(_unsignedBits(v));"),
    Builtin("f16vec2 unpackFloat2x16(uint whole)", body="return uint16BitsToHalf(unpack16(whole));"),
    Builtin("double packDouble2x32(uvec2 v)", needs=_DOUBLES, body="return _float(pack64(v));"),
    Builtin("uvec2 unpackDouble2x32(double whole)", needs=_DOUBLES, body="return unpack32(_unsignedBits(whole));"),
]

_BY_WIDTH = [
    row
    for types in (SIGNED, UNSIGNED)
    for part, whole in ((8, 16), (8, 32), (16, 32), (16, 64), (32, 64))
    for row in _integers(f"pack{whole}", f"unpack{part}", types[part], types[whole])
]

_BY_NAME = [
    row
    for name, part, whole in (
        ("Int2x16", I16, I32),
        ("Uint2x16", U16, U32),
        ("Int4x16", I16, I64),
        ("Uint4x16", U16, U64),
        ("Int2x32", I32, I64),
        ("Uint2x32", U32, U64),
    )
    for row in _integers(f"pack{name}", f"unpack{name}", part, whole)
]

BUILTINS = [*_NORMALISED, *_FLOATS, *_BY_WIDTH, *_BY_NAME]
