"""Every texture type and function. Texels count up, so that a result says where it was taken."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import shdr

SHAPES = {
    "1d": (4,),
    "2d": (2, 4),
    "2d_array": (3, 2, 4),
    "3d": (3, 2, 4),
    "cube": (6, 2, 2),
    "cube_array": (2, 6, 2, 2),
}


def counting(type):
    """One channel. The texel at a flat index n holds n, or for a depth n / 64."""
    shape = next((SHAPES[name] for name in sorted(SHAPES, key=len, reverse=True) if name in type), SHAPES["2d"])
    dtype = np.int32 if "i32" in type or "sint" in type else np.uint32 if "u32" in type else np.float32
    texels = np.arange(np.prod(shape), dtype=dtype).reshape(*shape, 1)
    return texels / 64 if "depth" in type else texels


def declarations(type):
    return f"""
        @group(0) @binding(0) var t: {type};
        @group(0) @binding(1) var s: sampler;
        @group(0) @binding(2) var c: sampler_comparison;"""


def bound(type):
    has_levels = not any(word in type for word in ("storage", "multisampled", "external"))
    texture = shdr.Texture(counting(type), mipmaps=True) if has_levels else counting(type)
    return {"t": texture, "s": shdr.Texture(filter="nearest", wrap="repeat"), "c": shdr.Texture(filter="nearest")}


ANYWHERE = [
    ("texture_1d<f32>", "textureDimensions(t)", 4),
    ("texture_2d<f32>", "textureDimensions(t, 1u).xyxy", [2, 1, 2, 1]),
    ("texture_3d<i32>", "textureDimensions(t).xyzz", [4, 2, 3, 3]),
    ("texture_cube_array<f32>", "vec4(textureDimensions(t), textureNumLayers(t), textureNumLevels(t))", 2),
    ("texture_depth_2d_array", "vec4(textureDimensions(t), textureNumLayers(t), textureNumLevels(t))", [4, 2, 3, 3]),
    ("texture_storage_2d_array<r32float, read>", "vec4(textureDimensions(t), textureNumLayers(t), 0)", [4, 2, 3, 0]),
    ("texture_multisampled_2d<f32>", "vec4(textureDimensions(t), textureNumSamples(t), 0)", [4, 2, 1, 0]),
    ("texture_1d<u32>", "textureLoad(t, 3u, 0)", [3, 0, 0, 1]),
    ("texture_2d<f32>", "textureLoad(t, vec2(1, 0), 1).x", 4.5),
    ("texture_2d_array<i32>", "textureLoad(t, vec2u(1, 1), 2, 0u).x", 21),
    ("texture_3d<f32>", "textureLoad(t, vec3(1, 0, 2), 0).x", 17),
    ("texture_multisampled_2d<f32>", "textureLoad(t, vec2(2, 1), 0).x", 6),
    ("texture_depth_2d", "textureLoad(t, vec2(2, 1), 0) * 64", 6),
    ("texture_depth_multisampled_2d", "textureLoad(t, vec2(2, 1), 0) * 64", 6),
    ("texture_external", "textureLoad(t, vec2(2, 1)).x", 6),
    ("texture_storage_3d<r32sint, read_write>", "textureLoad(t, vec3(1, 1, 1)).x", 13),
    ("texture_1d<f32>", "textureSampleLevel(t, s, 1.6, 0).x", 2),
    ("texture_2d<f32>", "textureSampleLevel(t, s, vec2(0.1, 0.6), 0, vec2(2, -1)).x", 2),
    ("texture_2d_array<f32>", "textureSampleLevel(t, s, vec2(0.6, 0.1), 1u, 1).x", 12.5),
    ("texture_3d<f32>", "textureSampleLevel(t, s, vec3(0.3, 0.6, 0.9), 0).x", 21),
    ("texture_cube<f32>", "textureSampleLevel(t, s, vec3(0.5, -0.5, 1), 0).x", 19),
    ("texture_cube_array<f32>", "textureSampleLevel(t, s, vec3(0.5, -0.5, 1), 1, 0).x", 43),
    ("texture_depth_2d", "textureSampleLevel(t, s, vec2(0.6), 1) * 64", 4.5),
    ("texture_2d<f32>", "textureSampleGrad(t, s, vec2(0.6), vec2(0.5, 0), vec2(0)).x", 4.5),
    ("texture_2d<f32>", "textureSampleBaseClampToEdge(t, s, vec2(1.1, -3)).x", 3),
    ("texture_external", "textureSampleBaseClampToEdge(t, s, vec2(0.3, 2)).x", 5),
    ("texture_depth_2d", "textureSampleCompareLevel(t, c, vec2(0.6), 5.5 / 64)", 1),
    ("texture_depth_2d_array", "textureSampleCompareLevel(t, c, vec2(0.6), 1, 13.5 / 64, vec2(-1, 0))", 0),
    ("texture_depth_cube_array", "textureSampleCompareLevel(t, c, vec3(0.5, -0.5, 1), 1, 42.5 / 64)", 1),
    ("texture_2d<u32>", "textureGather(0, t, s, vec2(0.5))", [5, 6, 2, 1]),
    ("texture_2d_array<f32>", "textureGather(0, t, s, vec2(0.5), 2, vec2(1, 0))", [22, 23, 19, 18]),
    ("texture_2d<f32>", "textureGather(3, t, s, vec2(0.5))", 1),
    ("texture_depth_cube", "textureGather(t, s, vec3(0, 0, 1)) * 64", [18, 19, 17, 16]),
    ("texture_depth_2d", "textureGatherCompare(t, c, vec2(0.5), 3.0 / 64)", [1, 1, 0, 0]),
]


@pytest.mark.parametrize(("type", "call", "expected"), ANYWHERE)
def test_a_texture_function(wgsl, type, call, expected):
    source = f"""{declarations(type)}
        @group(1) @binding(0) var<storage, read_write> result: vec4f;
        @compute @workgroup_size(1) fn main() {{ let found = {call}; result = vec4f(vec4(found)); }}"""
    result = np.zeros(4, np.float32)
    wgsl(source)[1](result=result, **bound(type))
    assert_allclose(result, expected)


@pytest.mark.parametrize(
    ("type", "call", "expected"),
    [
        ("texture_2d<f32>", "textureSample(t, s, p.xy / vec2(4, 2)).x", [[0, 1], [4, 5]]),
        ("texture_2d<f32>", "textureSample(t, s, p.xy / vec2(2, 2)).x", [[2.5, 4.5], [2.5, 4.5]]),
        ("texture_2d_array<f32>", "textureSampleBias(t, s, p.xy / vec2(4, 2), 1, 1).x", 10.5),
        ("texture_depth_2d", "textureSample(t, s, p.xy / vec2(4, 2), vec2(1, 0)) * 64", [[1, 2], [5, 6]]),
        ("texture_depth_2d", "textureSampleCompare(t, c, p.xy / vec2(4, 2), 0.5 / 64)", [[0, 1], [1, 1]]),
    ],
)
def test_a_fragment_shader_chooses_the_level(wgsl, type, call, expected):
    source = (
        f"{declarations(type)} @fragment fn f(@builtin(position) p: vec4f) -> @location(0) f32 {{ return {call}; }}"
    )
    color = np.zeros((2, 2), np.float32)
    wgsl(source).over(2, 2)(fragColor=color, **bound(type))
    assert_allclose(color, expected)


@pytest.mark.parametrize(
    ("format", "value", "stored"),
    [
        ("rgba8unorm", "vec4(1, 0.2, -1, 2.0)", np.uint8([255, 51, 0, 255])),
        ("bgra8unorm", "vec4(1, 0.2, -1, 2.0)", np.uint8([0, 51, 255, 255])),
        ("rg8snorm", "vec4(-1, 1, 0, 0.0)", np.int8([-127, 127])),
        ("rgba8uint", "vec4u(1, 2, 300, 4)", np.uint8([1, 2, 255, 4])),
        ("r16sint", "vec4i(-40000)", np.int16([-32768])),
        ("rgba16float", "vec4(0.5, 1, 2, 3)", np.float16([0.5, 1, 2, 3])),
        ("rgb10a2uint", "vec4u(1, 2, 3, 1)", np.uint32([1 | 2 << 10 | 3 << 20 | 1 << 30])),
    ],
)
def test_a_store_has_the_format_and_a_load_undoes_it(wgsl, format, value, stored):
    source = f"""
        @group(0) @binding(0) var t: texture_storage_2d_array<{format}, read_write>;
        fn copy(within: texture_storage_2d_array<{format}, read_write>) {{
            textureStore(within, vec2(0), 0, textureLoad(within, vec2(1, 0), 1));
        }}
        @compute @workgroup_size(1) fn main() {{ textureStore(t, vec2u(1, 0), 1, {value}); let own = t; copy(own); }}"""
    texels = np.zeros((2, 1, 2, len(stored)), stored.dtype)
    wgsl(source)[1](t=texels)
    assert texels[1, 0, 1].tolist() == texels[0, 0, 0].tolist() == stored.tolist()
    assert not texels[0, 0, 1].any()
