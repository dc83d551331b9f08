import numpy as np
import pytest

import shdr

PICTURE = np.float32([[0, 10, 20], [30, 40, 50]])


def read(build, expressions, picture=PICTURE, type="image2d_t", sampler=None):
    stores = "".join(f"out[{n}] = {expression};" for n, expression in enumerate(expressions))
    kernel = build(f"""
        constant sampler_t EDGE = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;
        const sampler_t BORDER = CLK_ADDRESS_CLAMP, SMOOTH = CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_LINEAR;
        #define REPEAT CLK_NORMALIZED_COORDS_TRUE | CLK_ADDRESS_REPEAT
        #define MIRROR CLK_NORMALIZED_COORDS_TRUE | CLK_ADDRESS_MIRRORED_REPEAT
        kernel void k(read_only {type} p, sampler_t given, global float *out) {{ {stores} }}""")
    out = np.zeros(len(expressions), np.float32)
    kernel.over(1)(picture, sampler or shdr.Texture(), out)
    return dict(zip(expressions, out.tolist(), strict=True))


def test_samplers_filter_and_wrap(build):
    expected = {
        "read_imagef(p, (int2)(2, 1)).x": 50,
        "read_imagef(p, (int2)(2, 1)).w": 1,
        "read_imagef(p, EDGE, (int2)(-4, 7)).x": 30,
        "read_imagef(p, BORDER, (int2)(3, 1)).x": 0,
        "read_imagef(p, EDGE, (float2)(1.9f, 0.5f)).x": 10,
        "read_imagef(p, SMOOTH, (float2)(1.0f, 1.0f)).x": 20,
        "read_imagef(p, REPEAT, (float2)(1.1f, -0.1f)).x": 30,
        "read_imagef(p, MIRROR, (float2)(1.1f, -0.1f)).x": 20,
        "read_imagef(p, given, (float2)(1.5f, 0.75f)).x": 40,
        "get_image_width(p) * 10 + get_image_dim(p).y": 32,
        "get_image_channel_order(p) == CLK_R && get_image_channel_data_type(p) == CLK_FLOAT": 1,
    }
    assert read(build, expected, sampler=shdr.Texture(filter="nearest", wrap="repeat")) == expected


@pytest.mark.parametrize(
    ("type", "expected"),
    [
        ("image3d_t", {"read_imagei(p, EDGE, (int4)(1, 0, 9, 0)).x": 7, "get_image_depth(p)": 2}),
        ("image2d_array_t", {"read_imagei(p, EDGE, (float4)(2, 1, 0.6f, 0)).x": 11, "get_image_array_size(p)": 2}),
    ],
)
def test_volumes_and_layers(build, type, expected):
    assert read(build, expected, np.arange(12, dtype=np.int32).reshape(2, 2, 3, 1), type) == expected


def test_bytes_are_normalised_to_floats_and_plain_to_integers(build):
    kernel = build("""
        uint4 texel(read_only image2d_t image, int x) { return read_imageui(image, (int2)(x, 0)); }
        kernel void k(read_only image2d_t source, write_only image2d_t target) {
            int x = get_global_id(0);
            write_imagef(target, (int2)(x, 0), convert_float4(texel(source, x).wzyx) / 100);
        }""")
    target = np.zeros((1, 1, 4), np.uint8)
    kernel.over(2)(np.uint8([[[0, 20, 100, 200], [1, 1, 1, 1]]]), target)
    assert target.tolist() == [[[255, 255, 51, 0]]]


def test_an_array_that_cannot_hold_what_is_read_is_refused():
    kernel = shdr.compile("""
        uint first(read_only image2d_t image) { return read_imageui(image, (int2)0).x; }
        kernel void k(read_only image2d_t picture, global uint *out) { *out = first(picture); }""")
    assert kernel.interface["picture"].dtype == np.uint32
    with pytest.raises(shdr.BindingError, match="picture"):
        kernel.over(1)(PICTURE, np.zeros(1, np.uint32))
