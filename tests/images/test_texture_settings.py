import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

import shdr
from shdr import Texture
from tests.images.test_textures import GRID, LEVELS, check

BYTES = np.arange(256, dtype=np.uint8)


def to_linear(encoded):
    return np.where(encoded <= 0.04045, encoded / 12.92, ((encoded + 0.055) / 1.055) ** 2.4)


def test_each_axis_has_its_own_wrap(build):
    volume = np.float32([GRID, GRID + 100])
    check(
        build,
        "uniform sampler2D a, b; uniform sampler3D c;",
        {
            "texture(a, vec2(1.125, 1.25)).r": 10,
            "texture(b, vec2(1.125, 0.75)).r": 13,
            "texture(b, vec2(0.375, 1.0)).r": (11 + 7) / 2,
            "texture(c, vec3(1.375, 1.25, 0.25)).r": 2,
            "texture(c, vec3(0.375, 0.25, 1.0)).r": 101 / 2,
        },
        a=Texture(GRID, wrap=("repeat", "clamp")),
        b=Texture(GRID, wrap=("clamp", "border"), border=(7, 0, 0, 0)),
        c=Texture(volume, wrap=("mirror", "repeat", "border")),
    )


def test_the_level_of_detail_chooses_between_two_filters(build):
    at = "vec2(0.2, 0.25)"  # three tenths of the way from texel 0 to texel 1
    check(
        build,
        "uniform sampler2D a, b, c;",
        {
            f"texture(a, {at}).r": 0,
            f"textureLod(a, {at}, 0.5).r": 0.3,
            f"textureGrad(a, {at}, vec2(1, 0), vec2(0)).r": 0.3,
            f"textureLod(b, {at}, 0.0).r": 0.3,
            f"textureLod(b, {at}, 0.5).r": 0,
            f"textureLod(c, {at}, 1.25).r": 1,
        },
        a=Texture(GRID, mag_filter="nearest"),
        b=Texture(GRID, min_filter="nearest"),
        c=Texture(LEVELS[0], mipmaps=LEVELS[1:], mip_filter="nearest"),
    )


def test_derivatives_choose_between_two_filters(build):
    kernel = build("uniform sampler2D s; varying vec2 uv; void main() { gl_FragColor = texture2D(s, uv); }")
    texture = Texture(GRID[:1], mag_filter="nearest")
    for expected in [0.5, 2.5], [0, 0, 1, 1, 2, 2, 3, 3]:
        row = np.zeros((1, len(expected)), np.float32)
        kernel(s=texture, gl_FragColor=row)
        assert row[0].tolist() == expected


def test_srgb_colours_are_decoded_and_encoded_but_alpha_is_not(build):
    kernel = build("uniform sampler2D s; varying vec2 uv; void main() { gl_FragColor = texture2D(s, uv); }")
    source = BYTES.repeat(4).reshape(1, 256, 4)
    linear, again = np.zeros((1, 256, 4), np.float32), np.zeros_like(source)
    kernel(s=Texture(source, srgb=True), gl_FragColor=linear)
    assert_allclose(linear[0], np.transpose([to_linear(BYTES / 255)] * 3 + [BYTES / 255]), rtol=1e-6)
    kernel(s=linear, gl_FragColor=Texture(again, srgb=True))
    assert_array_equal(again, source)
    # Either side of each boundary between two bytes.
    for shift, expected in (-0.01, BYTES[:-1]), (0.01, BYTES[1:]):
        near = to_linear((np.arange(256) + 0.5 + shift) / 255).astype(np.float32)
        kernel(s=near.repeat(4).reshape(1, 256, 4), gl_FragColor=Texture(again, srgb=True))
        assert_array_equal(again[0, :-1, 0], expected)


def test_srgb_textures_blend_light(build):
    texture = Texture(np.uint8([[[0] * 4, [255] * 4]]), srgb=True, mipmaps=True)
    half = to_linear(188 / 255)
    expected = {"textureLod(s, vec2(0.5), 0.0)": 0.5, "textureLod(s, vec2(0.5), 1.0)": [half] * 3 + [128 / 255]}
    check(build, "uniform sampler2D s;", expected, s=texture)


def test_a_cube_map_from_six_pictures(build):
    faces = [Image.new("RGB", (2, 2), (51 * face, 0, 0)) for face in range(6)]
    expected = {"texture(a, vec3(0, -1, 0)).r": 0.6, "textureLod(b, vec3(0, 0, -1), 1.0).r": 1}
    check(build, "uniform samplerCube a, b;", expected, a=faces, b=Texture(faces, mipmaps=True))


def test_a_plain_call_may_sample_a_texture(build):
    kernel = build("""uniform sampler2D t; buffer Out { float o[]; };
        void main() { o[gl_GlobalInvocationID.x] = texture(t, vec2(0.125, 0.75)).r; }""")
    out = np.zeros(3, np.float32)
    kernel(t=GRID, o=out)
    assert out.tolist() == [10, 10, 10]


def test_every_setting_pickles():
    settings = {"wrap": ("repeat", "clamp"), "srgb": True, "min_filter": "nearest", "mip_filter": "linear"}
    copy = pickle.loads(pickle.dumps(Texture(BYTES, **settings)))
    assert {name: getattr(copy, name) for name in settings} == settings


@pytest.mark.parametrize(
    ("value", "message"),
    [
        (lambda: Texture([GRID] * 6, wrap=("clamp",) * 4), "x, y and z"),
        (lambda: Texture([GRID] * 6, min_filter="cubic"), "min_filter"),
        (lambda: Texture(np.zeros((6, 2, 2), np.float32), srgb=True), "uint8"),
        (lambda: [GRID[:, :2]] * 5, r"\(6, size, size"),
        (lambda: [GRID[:, :2]] * 5 + [GRID], "one dtype and shape"),
        *((lambda mode=mode: [Image.new(mode, (2, 2))] * 6, mode) for mode in ("CMYK", "YCbCr", "HSV", "LAB")),
    ],
)
def test_wrong_textures_are_refused(value, message):
    kernel = shdr.compile("uniform samplerCube s; void main() { gl_FragColor = texture(s, vec3(1)); }", engine="python")
    with pytest.raises(shdr.BindingError, match=message):
        kernel(s=value(), gl_FragColor=np.zeros((1, 1), np.float32))
