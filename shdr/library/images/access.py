"""Private access to single texels, for images and textures alike.

`h` is a handle as a uvec4: texels, sizes, format, state. A `level` is its width, height, depth and first texel.
An argument called `like` gives only the type of the result.
"""

from __future__ import annotations

from shdr.ir import images
from shdr.ir.builder import Builder
from shdr.ir.nodes import Address, Atomic, Expr, Require, Subscript, Var
from shdr.ir.ops import Update
from shdr.ir.types import I32, Scalar
from shdr.library.images import texels
from shdr.library.images.kinds import IMAGE_SCALARS, TEXTURE_SCALARS, opaque_types, texel_words
from shdr.library.table import Builtin, Primitive

Scalars = tuple[Expr, ...]

AXES = (1, 2, 3)
ANY_TEXEL = [texel_words(scalar) for scalar in IMAGE_SCALARS]
MIPMAPPED = f"((h.z & {images.MIPMAPPED}u) != 0u)"
ATOMICS = {
    "Add": Update.ADD,
    "Min": Update.MIN,
    "Max": Update.MAX,
    "And": Update.AND,
    "Or": Update.OR,
    "Xor": Update.XOR,
    "Exchange": Update.EXCHANGE,
    "CompSwap": Update.COMPARE_EXCHANGE,
    "Load": Update.LOAD,
}


def _handle(builder: Builder, _: None, *handle: Expr) -> Scalars:
    return handle


def _level_count(builder: Builder, _: Scalar, sizes: Expr) -> Expr:
    return builder.load(I32, Address(sizes))[0]


def _custom_border(builder: Builder, _: None, like: Expr, sizes: Expr) -> Scalars:
    return builder.load(like.type, Address(sizes, images.BORDER_OFFSET), 4)


def _level(builder: Builder, _: None, sizes: Expr, number: Expr) -> Scalars:
    return builder.load(I32, Address(sizes, images.SIZES_HEADER.size, (Subscript(number, images.LEVEL.size),)), 4)


def _read(builder: Builder, _: None, like: Expr, *place: Expr) -> Scalars:
    return builder.call(texels.reader(like.type), place)


def _scales(builder: Builder, _: None, format: Expr) -> Scalars:
    return builder.call(texels.scales(), (format,))


def _write(builder: Builder, _: None, *place_and_texel: Expr) -> Scalars:
    return builder.call(texels.writer(place_and_texel[-1].type), place_and_texel)


def _require(builder: Builder, _: None, inside: Expr, region: Expr, *at: Expr) -> Scalars:
    builder.emit(Require("bounds", inside, region, at))
    return ()


def _atomic(update: Update) -> Primitive:
    def emit(builder: Builder, type: Scalar, region: Expr, index: Expr, expected: Expr, value: Expr) -> Expr:
        address = Address(region, 0, (Subscript(index, type.size),))
        compared = expected if update is Update.COMPARE_EXCHANGE else None
        return builder.emit(Atomic(Var(type, fixed=True), update, address, value, compared)).target

    return emit


BUILTINS = [
    Builtin("uvec4 _texHandle(RESOURCE s)", op=_handle, each=[{"RESOURCE": name} for name, _ in opaque_types()]),
    Builtin("int _texLevelCount(uint sizes)", op=_level_count),
    Builtin("V _texCustomBorder(S like, uint sizes)", T=TEXTURE_SCALARS, N=(4,), op=_custom_border),
    Builtin("ivec4 _texLevel(uint sizes, int number)", op=_level),
    Builtin("V _texRead(S like, uint texels, uint format, int index)", T=IMAGE_SCALARS, N=(4,), op=_read),
    Builtin("vec4 _texScales(uint format)", op=_scales),
    Builtin("void _texWrite(uint texels, uint format, int index, V texel)", T=IMAGE_SCALARS, N=(4,), op=_write),
    Builtin("void _texRequire(bool inside, uint texels, VI at)", N=AXES, op=_require),
    *(
        Builtin(f"S _texAtomic{name}(uint texels, int index, S expected, S value)", T=IMAGE_SCALARS, op=_atomic(update))
        for name, update in ATOMICS.items()
    ),
    Builtin("int _texIndex(ivec4 level, int at)", body="return level.w + at;"),
    Builtin("int _texIndex(ivec4 level, ivec2 at)", body="return level.w + at.y * level.x + at.x;"),
    Builtin("int _texIndex(ivec4 level, ivec3 at)", body="return level.w + (at.z * level.y + at.y) * level.x + at.x;"),
    Builtin("bool _texInside(ivec4 level, int at)", body="return uint(at) < uint(level.x);"),
    Builtin("bool _texInside(ivec4 level, VI at)", N=(2, 3), body="return all(lessThan(VU(at), VU(level)));"),
    Builtin(
        "bool _texExists(uvec4 h, ivec4 level, VI at)",
        N=AXES,
        body="""
        bool inside = _texInside(level, at);
        _texRequire(inside, h.x, at);
        return inside;""",
    ),
    Builtin(
        "ivec4 _texBase(uvec4 h)",
        body="return ivec4(_texLevel(h.y, 0).xyz, 0);",
    ),
    # A level that does not exist has no texels.
    Builtin(
        "ivec4 _texAnyLevel(uvec4 h, int number)",
        body=f"""
        if (!{MIPMAPPED}) return number == 0 ? _texBase(h) : ivec4(0);
        if (uint(number) >= {images.MOST_LEVELS}u) return ivec4(0);
        return _texLevel(h.y, number);""",
    ),
    Builtin(
        "TEXEL _texLoad(CHANNEL like, uvec4 h, ivec4 level, VI at)",
        N=AXES,
        each=ANY_TEXEL,
        body="""
        TEXEL texel = TEXEL(0);
        if (_texExists(h, level, at)) texel = _texRead(like, h.x, h.z, _texIndex(level, at));
        return texel;""",
    ),
    Builtin(
        "void _texStore(uvec4 h, ivec4 level, VI at, TEXEL texel)",
        N=AXES,
        each=ANY_TEXEL,
        body="if (_texExists(h, level, at)) _texWrite(h.x, h.z, _texIndex(level, at), texel);",
    ),
]
