import numpy as np
import pytest

import shdr
from tests.images.test_fragment_stage import canvas


def test_shadertoy_sources_run_as_they_are(build):
    kernel = build("""float scale = iTime + 1.0;
        void mainImage(out vec4 o, vec2 p) {
            o = vec4(p / iResolution.xy * scale, iChannelResolution[1].x + iMouse.x, texture(iChannel1, p).r);
        }""")
    colour = canvas(2, 4)
    kernel(fragColor=colour, iTime=1, iChannel1=np.full((1, 3), 255, np.uint8))
    assert colour[1, 0].tolist() == [0.25, 1.5, 3, 1]
    assert set(kernel.interface) == {"fragColor", "iTime", "iResolution", "iChannelResolution", "iMouse", "iChannel1"}


def test_shadertoy_channels_may_be_cube_maps(build):
    kernel = build("""float sky(samplerCube s) { return texture(s, vec3(0, 1, 0)).r; }
        void mainImage(out vec4 o, vec2 p) {
            o.x = texture(iChannel2, vec3(-1, 0, 0)).r + texture(iChannel0, p).r;
            o.y = sky(iChannel1);
        }""")
    colour, faces = canvas(1, 1, 2), np.arange(6, dtype=np.float32).repeat(16).reshape(6, 4, 4)
    kernel(fragColor=colour, iChannel0=np.float32([[10]]), iChannel1=faces, iChannel2=faces)
    assert colour.ravel().tolist() == [11, 2]


def test_a_shadertoy_channel_has_one_type():
    with pytest.raises(shdr.CompileError, match=r"texture\(sampler2D, vec3\)"):
        shdr.compile("void mainImage(out vec4 o, vec2 p) { o = texture(iChannel0, p) + texture(iChannel0, p.xyx); }")


@pytest.mark.parametrize("main", ["void mainImage(out vec4 o, vec2 p) { o = X; }", "void main() { gl_FragColor = X; }"])
def test_a_resolution_with_an_initialiser_is_not_the_viewport(build, main):
    colour = canvas(2, 2)
    build("uniform vec2 iResolution = vec2(0);" + main.replace("X", "iResolution.xyxy"))(colour)
    assert not colour.any()


def test_main_image_may_be_a_macro(build):
    colour = canvas(1, 2)
    build("#define mainImage(o, p) o = vec4(p, iResolution.xy)")(fragColor=colour)
    assert colour[0, 1].tolist() == [1.5, 0.5, 2, 1]


def test_the_common_tab_is_a_prelude(build, tmp_path):
    (tmp_path / "common.glsl").write_text("#define R iResolution\nfloat later() { return iTime + 1.0; }")
    colour = canvas(1, 2, 2)
    kernel = build(
        "void mainImage(out vec4 o, vec2 p) { o.xy = vec2(R.x, later()); }", prelude=tmp_path / "common.glsl"
    )
    kernel(fragColor=colour, iTime=2)
    assert colour[0, 0].tolist() == [2, 3]
