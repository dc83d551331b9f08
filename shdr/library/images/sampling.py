"""Private sampling: wraps, filters and levels. Names are as in `access`.

`like` is a vector for a colour. For a shadow sampler it is a float, the reference, and the result is a float too.
A point on a cube is a vec4: where it lies on its face, and the face's number.
"""

from __future__ import annotations

from shdr.ir import images
from shdr.ir.images import ChannelType, Wrap
from shdr.library.images.access import AXES, MIPMAPPED
from shdr.library.images.kinds import TEXTURE_SCALARS, texel_words
from shdr.library.table import Builtin

_COLOURS = [texel_words(scalar) for scalar in TEXTURE_SCALARS]
_BLENDED = [{"TEXEL": "vec4"}, {"TEXEL": "float"}]
_EXACT = [{"TEXEL": "ivec4"}, {"TEXEL": "uvec4"}]
_ALL = _BLENDED + _EXACT

_SCALE = f"((h.w & {images.UNNORMALISED}u) != 0u ? V(1) : V({{}}))"  # from coordinates to a level's texels
_LINEAR = f"((h.w & {images.LINEAR}u) != 0u)"
TWO_FILTERS = f"((h.w & {images.MINIFIES_OTHERWISE}u) != 0u)"
_BLENDS_LEVELS = f"({_LINEAR} != ((h.w & {images.BLENDS_LEVELS_OTHERWISE}u) != 0u))"


def _wrap(axis: int) -> str:
    difference = f" ^ h.w >> {images.WRAP_SHIFT + 2 * axis}" if axis else ""
    return f"((h.w{difference}) & {images.WRAP_MASK}u)"


def _wraps(wrap: Wrap) -> str:
    return f"(wrap == {wrap:d}u)"


def _along(axis: int) -> str:
    return f"weight[{axis}] = _texAlong(h, {_wrap(axis)}, x[{axis}], size[{axis}], low[{axis}], high[{axis}]);"


BORDERS = [f"{_wrap(axis)} == {Wrap.BORDER:d}u" for axis in range(3)]
_BORDERED = f"({' || '.join(BORDERS)})"

_TAPS = [
    Builtin(
        "bool _texIsUnsignedNormalised(uvec4 h)",
        body=f"""
        uint stored = h.z & {images.STORAGE_MASK}u;
        return stored == {ChannelType.UINT8:d}u || stored == {ChannelType.UINT16:d}u;""",
    ),
    # Along one axis: the texel that holds x, the next one, and how far x is from the one to the other.
    # No coordinate is too wild: conversions saturate, and `max` disposes of NaN.
    Builtin(
        "float _texAlong(uvec4 h, uint wrap, float x, int size, out int low, out int high)",
        body=f"""
        if ({_wraps(Wrap.CLAMP)} && (h.z & {images.UNSCALED}u) != 0u && _texIsUnsignedNormalised(h)) {{
            // Whole numbers blend exactly even with a weight of one. So the pair can always be the same distance
            // apart, and its reads share their addressing.
            x = clamp(x, 0.0, float(size - 1));
            low = min(int(x), max(size - 2, 0));
            high = low + min(size - 1, 1);
            return x - float(low);
        }}
        float whole = floor(x);
        if ({_wraps(Wrap.CLAMP)}) {{
            low = clamp(int(whole), 0, size - 1);
            high = max(min(int(whole), size - 2) + 1, 0);
        }} else if ({_wraps(Wrap.BORDER)}) {{
            low = int(whole);
            high = low + 1;
        }} else {{
            int period = {_wraps(Wrap.MIRROR)} ? 2 * size : size;
            float turns = floor((whole + 0.5) * (1.0 / float(period)));
            low = int(min(uint(int(fma(turns, -float(period), whole))), uint(period - 1)));
            high = low + 1 == period ? 0 : low + 1;
            if ({_wraps(Wrap.MIRROR)}) {{
                low = min(low, period - 1 - low);
                high = min(high, period - 1 - high);
            }}
        }}
        return max(x - whole, 0.0);""",
    ),
    Builtin(
        "float _texAxis(uvec4 h, float x, int size, out int low, out int high)",
        body=f"return _texAlong(h, {_wrap(0)}, x, size, low, high);",
    ),
    *(
        Builtin(
            "V _texAxis(uvec4 h, V x, VI size, out VI low, out VI high)",
            N=(count,),
            body=f"V weight; {' '.join(map(_along, range(count)))} return weight;",
        )
        for count in (2, 3)
    ),
    Builtin(
        "TEXEL _texBorder(TEXEL like, uvec4 h)",
        each=_COLOURS,
        body=f"""
        TEXEL colour = TEXEL(uvec4(h.w >> {images.BORDER_SHIFT}) >> uvec4(0, 1, 2, 3) & 1u);
        if ((h.w & {images.CUSTOM_BORDER}u) != 0u) colour = _texCustomBorder(like.x, h.y);
        uint channels = h.z >> {images.CHANNELS_SHIFT} & {images.CHANNELS_MASK}u;
        return _select(lessThan(uvec4(0, 1, 2, 3), uvec4(channels)), colour, TEXEL(0, 0, 0, 1));""",
    ),
    Builtin(
        "TEXEL _texTap(TEXEL like, uvec4 h, ivec4 level, VI at)",
        N=AXES,
        each=_COLOURS,
        body=f"""
        if ({_BORDERED} && !_texInside(level, at)) return _texBorder(like, h);
        return _texRead(like.x, h.x, h.z, _texIndex(level, at));""",
    ),
    Builtin(
        "float _texTap(float reference, uvec4 h, ivec4 level, VI at)",
        N=AXES,
        body="""
        if (_texIsUnsignedNormalised(h)) reference = clamp(reference, 0.0, 1.0);
        return float(reference <= _texTap(vec4(0), h, level, at).x);""",
    ),
    # The four texels around a point, in reading order, and its place between them.
    Builtin(
        "vec2 _texQuad(TEXEL like, uvec4 h, ivec4 level, vec2 x, out TEXEL a, out TEXEL b, out TEXEL c, out TEXEL d)",
        each=_ALL,
        body="""
        ivec2 low, high;
        vec2 weight = _texAxis(h, x, level.xy, low, high);
        a = _texTap(like, h, level, low);
        b = _texTap(like, h, level, ivec2(high.x, low.y));
        c = _texTap(like, h, level, ivec2(low.x, high.y));
        d = _texTap(like, h, level, high);
        return weight;""",
    ),
    Builtin(
        "TEXEL _texNearest(TEXEL like, uvec4 h, ivec4 level, V x)",
        N=AXES,
        each=_ALL,
        body="""
        VI low, high;
        _texAxis(h, x, VI(level), low, high);
        return _texTap(like, h, level, low);""",
    ),
]

_CUBES = [
    # The components of v across, down and out of the face that a direction points at.
    Builtin(
        "vec3 _texOnFace(vec3 direction, vec3 v, out int face)",
        body="""
        vec3 reach = abs(direction);
        bool z = reach.z >= max(reach.x, reach.y), y = reach.y >= reach.x;
        bool back = (z ? direction.z : y ? direction.y : direction.x) < 0.0;
        vec3 turned = back ? -v : v;
        face = (z ? 4 : y ? 2 : 0) + int(back);
        return z ? vec3(turned.x, -v.y, turned.z)
             : y ? vec3(v.x, turned.z, turned.y) : vec3(-turned.z, -v.y, turned.x);""",
    ),
    Builtin(
        "vec4 _texOnCube(vec3 direction)",
        body="""
        int face;
        vec3 p = _texOnFace(direction, direction, face);
        return vec4(clamp(p.xy * (0.5 / p.z) + 0.5, 0.0, 1.0), face, 0);""",
    ),
    Builtin(
        "ivec3 _texCubeTexel(int size, vec3 x)",
        body="return ivec3(min(ivec2(x.xy), size - 1), x.z);",
    ),
    # A texel just off a face stands for the one across the edge.
    Builtin(
        "ivec3 _texAcrossEdge(int size, ivec2 at, int face)",
        body="""
        if (_texInside(ivec4(size), at)) return ivec3(at, face);
        vec2 p = clamp((vec2(at) + 0.5) * (2.0 / float(size)) - 1.0, -1.00001, 1.00001);
        float side = (face & 1) == 0 ? 1.0 : -1.0;
        vec3 direction = face < 2 ? vec3(side, -p.y, -side * p.x)
                       : face < 4 ? vec3(p.x, side, side * p.y) : vec3(side * p.x, -p.y, side);
        return _texCubeTexel(size, _texOnCube(direction).xyz * vec3(size, size, 1));""",
    ),
    Builtin("TEXEL _texMean(TEXEL a, TEXEL b, TEXEL c)", each=_BLENDED, body="return (a + b + c) / 3.0;"),
    Builtin("TEXEL _texMean(TEXEL a, TEXEL b, TEXEL c)", each=_EXACT, body="return a;"),
    Builtin(
        "vec2 _texQuad(TEXEL like, uvec4 h, ivec4 level, vec4 x, out TEXEL a, out TEXEL b, out TEXEL c, out TEXEL d)",
        each=_ALL,
        body="""
        ivec2 low = ivec2(floor(x.xy));
        a = _texTap(like, h, level, _texAcrossEdge(level.x, low, int(x.z)));
        b = _texTap(like, h, level, _texAcrossEdge(level.x, low + ivec2(1, 0), int(x.z)));
        c = _texTap(like, h, level, _texAcrossEdge(level.x, low + ivec2(0, 1), int(x.z)));
        d = _texTap(like, h, level, _texAcrossEdge(level.x, low + 1, int(x.z)));
        // Only three texels meet at a corner.
        bvec2 before = lessThan(low, ivec2(0)), after = greaterThanEqual(low + 1, level.xy);
        if (before.x && before.y) a = _texMean(d, b, c);
        if (after.x && before.y) b = _texMean(c, a, d);
        if (before.x && after.y) c = _texMean(b, a, d);
        if (after.x && after.y) d = _texMean(a, b, c);
        return x.xy - floor(x.xy);""",
    ),
    Builtin(
        "TEXEL _texNearest(TEXEL like, uvec4 h, ivec4 level, vec4 x)",
        each=_ALL,
        body="return _texTap(like, h, level, _texCubeTexel(level.x, x.xyz));",
    ),
]

_FILTERS = [
    Builtin("TEXEL _texBlend(TEXEL a, TEXEL b, float t)", each=_BLENDED, body="return a + (b - a) * t;"),
    Builtin(
        "TEXEL _texLinear(TEXEL like, uvec4 h, ivec4 level, float x)",
        each=_BLENDED,
        body="""
        int low, high;
        float t = _texAxis(h, x, level.x, low, high);
        return _texBlend(_texTap(like, h, level, low), _texTap(like, h, level, high), t);""",
    ),
    Builtin(
        "TEXEL _texLinear(TEXEL like, uvec4 h, ivec4 level, V x)",
        N=(2, 4),
        each=_BLENDED,
        body="""
        TEXEL a, b, c, d;
        vec2 t = _texQuad(like, h, level, x, a, b, c, d);
        return _texBlend(_texBlend(a, b, t.x), _texBlend(c, d, t.x), t.y);""",
    ),
    Builtin(
        "vec4 _texSlice(uvec4 h, ivec4 level, vec2 x, int z)",
        body=f"""
        if ({_BORDERED} && uint(z) >= uint(level.z)) return _texBorder(vec4(0), h);
        return _texLinear(vec4(0), h, ivec4(level.xyz, level.w + z * level.y * level.x), x);""",
    ),
    Builtin(
        "vec4 _texLinear(vec4 like, uvec4 h, ivec4 level, vec3 x)",
        body=f"""
        int low, high;
        float t = _texAlong(h, {_wrap(2)}, x.z, level.z, low, high);
        return _texBlend(_texSlice(h, level, x.xy, low), _texSlice(h, level, x.xy, high), t);""",
    ),
    # Scaling the blend, rather than each texel, saves a tenth of the work. A border's colour is scaled already.
    Builtin(
        "vec4 _texSmooth(vec4 like, uvec4 h, ivec4 level, V x)",
        body=f"""
        if (!{_BORDERED}) h.z |= {images.UNSCALED}u;
        return _texLinear(like, h, level, x) * ({_BORDERED} ? vec4(1) : _texScales(h.z));""",
    ),
    Builtin("float _texSmooth(float like, uvec4 h, ivec4 level, V x)", body="return _texLinear(like, h, level, x);"),
    # A point in texels, less `inset`.
    Builtin(
        "V _texScaled(uvec4 h, ivec4 level, V p, VI offset, float inset)",
        N=AXES,
        body=f"return p * {_SCALE.format('level')} + (V(offset) - inset);",
    ),
    Builtin(
        "vec4 _texScaled(uvec4 h, ivec4 level, vec4 p, ivec4 offset, float inset)",
        body="return vec4(p.xy * vec2(level.xy) - inset, p.zw);",
    ),
    # One layer of a level, as a level of its own. Layer 0 costs nothing.
    Builtin(
        "ivec4 _texLayer(V like, ivec4 level, float layer)",
        body="""
        if (layer == 0.0) return level;
        int count = N == 1 ? level.y : N == 4 ? level.z / 6 : level.z;
        int texels = level.x * (N == 1 ? 1 : N == 4 ? 6 * level.y : level.y);
        return ivec4(level.xyz, level.w + int(clamp(roundEven(layer), 0.0, float(count - 1))) * texels);""",
    ),
    Builtin(
        "TEXEL _texFilter(TEXEL like, uvec4 h, ivec4 level, V p, float layer, VI offset, bool linear)",
        each=_BLENDED,
        body="""
        level = _texLayer(p, level, layer);
        if (linear) return _texSmooth(like, h, level, _texScaled(h, level, p, offset, 0.5));
        return _texNearest(like, h, level, _texScaled(h, level, p, offset, 0.0));""",
    ),
    Builtin(
        "TEXEL _texFilter(TEXEL like, uvec4 h, ivec4 level, V p, float layer, VI offset)",
        each=_BLENDED,
        body=f"return _texFilter(like, h, level, p, layer, offset, {_LINEAR});",
    ),
    Builtin(
        "TEXEL _texFilter(TEXEL like, uvec4 h, ivec4 level, V p, float layer, VI offset)",
        each=_EXACT,
        body="return _texNearest(like, h, _texLayer(p, level, layer), _texScaled(h, level, p, offset, 0.0));",
    ),
    Builtin("CHANNEL _texChannel(TEXEL texel, int channel)", each=_COLOURS, body="return texel[channel & 3];"),
    Builtin("float _texChannel(float passed, int channel)", body="return passed;"),
    Builtin(
        "RESULT _texGather(TEXEL like, uvec4 h, V p, float layer, VI offset, int channel)",
        N=(2, 4),
        each=[{**words, "RESULT": "vec4" if words["TEXEL"] == "float" else words["TEXEL"]} for words in _ALL],
        body="""
        ivec4 level = _texLayer(p, _texBase(h), layer);
        TEXEL a, b, c, d;
        _texQuad(like, h, level, _texScaled(h, level, p, offset, 0.5), a, b, c, d);
        return RESULT(_texChannel(c, channel), _texChannel(d, channel),
                      _texChannel(b, channel), _texChannel(a, channel));""",
    ),
]

_LEVELS = [
    # The level of detail, from how fast a point moves across the screen.
    Builtin(
        "float _texDetail(uvec4 h, V p, V dx, V dy)",
        N=AXES,
        body=f"""
        V size = {_SCALE.format("_texBase(h)")}, across = dx * size, up = dy * size;
        return 0.5 * log2(max(dot(across, across), dot(up, up)));""",
    ),
    Builtin(
        "float _texCubeDetail(uvec4 h, vec3 direction, vec3 dx, vec3 dy)",
        body="""
        int face;
        vec3 p = _texOnFace(direction, direction, face);
        vec3 across = _texOnFace(direction, dx, face), up = _texOnFace(direction, dy, face);
        vec2 on = p.xy / p.z;
        return _texDetail(h, on, (across.xy - on * across.z) * (0.5 / p.z), (up.xy - on * up.z) * (0.5 / p.z));""",
    ),
    Builtin("V _texSlopeX(V p)", N=AXES, body="return _fineXForMipmaps(p);"),
    Builtin("V _texSlopeY(V p)", N=AXES, body="return _fineYForMipmaps(p);"),
    # The level that a level of detail selects: with a fraction, if the filter blends two.
    Builtin(
        "float _texChosenLevel(uvec4 h, float detail, bool blends)",
        body="""
        detail = clamp(detail, 0.0, float(_texLevelCount(h.y) - 1));
        return blends ? detail : abs(ceil(detail - 0.5));""",
    ),
    Builtin(
        "TEXEL _texSample(TEXEL like, uvec4 h, float detail, V p, float layer, VI offset)",
        each=_BLENDED,
        body=f"""
        bool linear = {_LINEAR};
        if ({TWO_FILTERS}) linear = linear != (detail > 0.0);
        if (!{MIPMAPPED}) return _texFilter(like, h, _texBase(h), p, layer, offset, linear);
        float chosen = _texChosenLevel(h, detail, {_BLENDS_LEVELS}), t = fract(chosen);
        TEXEL fine = _texFilter(like, h, _texLevel(h.y, int(chosen)), p, layer, offset, linear);
        if (!{_BLENDS_LEVELS} || t == 0.0) return fine;
        return _texBlend(fine, _texFilter(like, h, _texLevel(h.y, int(chosen) + 1), p, layer, offset, linear), t);""",
    ),
    Builtin(
        "TEXEL _texSample(TEXEL like, uvec4 h, float detail, V p, float layer, VI offset)",
        each=_EXACT,
        body=f"""
        ivec4 level = {MIPMAPPED} ? _texLevel(h.y, int(_texChosenLevel(h, detail, false))) : _texBase(h);
        return _texFilter(like, h, level, p, layer, offset);""",
    ),
    Builtin(
        "vec2 _texQuery(uvec4 h, float detail)",
        body=f"return vec2(_texChosenLevel(h, detail, {_BLENDS_LEVELS}), detail);",
    ),
]

BUILTINS = _TAPS + _CUBES + _FILTERS + _LEVELS
