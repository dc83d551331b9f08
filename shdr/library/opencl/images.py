"""What OpenCL's images need beyond GLSL's. `h` is a handle, as in `library.images.access`."""

from shdr.library.images.kinds import TEXTURE_SCALARS, texel_words
from shdr.library.images.sampling import BORDERS
from shdr.library.table import Builtin

BUILTINS = [
    # A sampler with integer coordinates, which only says what lies beyond the edge.
    Builtin(
        "TEXEL _cl_sampleTexel(TEXEL like, uvec4 h, VI at, int layer)",
        N=(1, 2, 3),
        each=[texel_words(scalar) for scalar in TEXTURE_SCALARS],
        body=f"""
        ivec4 level = _texLayer(V(0), _texBase(h), float(layer));
        VI margin = VI(ivec3({", ".join(BORDERS)}));  // room for one texel of border
        return _texTap(like, h, level, clamp(at, -margin, VI(level) - 1 + margin));""",
    ),
]
