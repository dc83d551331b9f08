"""What OpenCL's images need beyond GLSL's. `h` is a handle, as in `library.images.access`."""

from shdr.ir import images
from shdr.library.images.kinds import TEXTURE_SCALARS, texel_words
from shdr.library.table import Builtin

BUILTINS = [
    # A sampler with integer coordinates, which only says what lies beyond the edge.
    Builtin(
        "TEXEL _cl_sampleTexel(TEXEL like, uvec4 h, VI at, int layer)",
        N=(1, 2, 3),
        each=[texel_words(scalar) for scalar in TEXTURE_SCALARS],
        body=f"""
        ivec4 level = _texLayer(V(0), _texBase(h), float(layer));
        if ((h.w & {images.WRAP_MASK}u) != {images.Wrap.BORDER:d}u) at = clamp(at, VI(0), VI(level) - 1);
        return _texTap(like, h, level, at);""",
    ),
]
