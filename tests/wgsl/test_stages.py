"""Fragment shaders, and the vertex shaders that feed them."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import shdr

TRIANGLE = """
    struct Between { @builtin(position) at: vec4f, @location(0) uv: vec2f, @location(1) @interpolate(flat) first: u32 }
    @vertex fn corners(@builtin(vertex_index) i: u32) -> Between {
        let points = array(vec2f(-1, -1), vec2f(3, -1), vec2f(-1, 3));
        return Between(vec4(points[i], 0, 1), points[i] * vec2(0.5, -0.5) + 0.5, i + 7);
    }
    @fragment fn shade(given: Between) -> @location(0) vec4f { return vec4(given.uv, f32(given.first), given.at.y); }"""


def test_a_file_with_both_stages_draws_its_triangle(wgsl, engine):
    color = np.zeros((2, 4, 4), np.float32)
    wgsl(TRIANGLE, engine, check=engine == "python").over(4, 2)(fragColor=color)
    y, x = np.mgrid[:2, :4] + 0.5
    assert_allclose(color, np.dstack(np.broadcast_arrays(x / 4, y / 2, 7, y)), atol=1e-6)


def test_clip_space_has_y_upwards_and_vertices_take_arguments(wgsl):
    source = """
        @group(0) @binding(0) var<uniform> shift: f32;
        @vertex fn place(@location(0) corner: vec2f) -> @builtin(position) vec4f {
            return vec4(corner.x + shift, corner.y, 0, 1);
        }
        @fragment fn fill() -> @location(0) f32 { return 1; }"""
    color = np.zeros((2, 2), np.float32)
    wgsl(source).over(2, 2)(fragColor=color, corner=[[-1, 0], [0, 0], [-1, 1], [0, 1]], shift=1)
    assert color.tolist() == [[0, 1], [0, 0]]


def test_both_stages_share_a_uniform_and_may_use_one_name_for_different_things(wgsl):
    source = """
        struct Between { @builtin(position) at: vec4f, @location(0) color: f32 }
        @group(0) @binding(0) var<uniform> gain: f32;
        @vertex fn corners(@builtin(vertex_index) i: u32, @location(0) color: f32) -> Between {
            return Between(vec4(vec2f(vec2(i & 1, i / 2)) * 2 - 1, 0, 1), color * gain);
        }
        struct Pixel { @location(0) color: f32 }
        @fragment fn shade(@location(0) color: f32) -> Pixel { return Pixel(color + gain); }"""
    color = np.zeros((1, 1), np.float32)
    wgsl(source).over(1, 1)(color=color, color_=2, gain=3)
    assert color[0, 0] == 9


def test_the_vertex_option_chooses_among_several(wgsl, tmp_path):
    path = tmp_path / "two.wgsl"
    other = """@vertex fn others(@builtin(vertex_index) i: u32) -> Between {
        return Between(vec4(vec2f(vec2(i & 1, i / 2)) * 2 - 1, 0, 1), vec2(0.25), 3);
    }"""
    path.write_text(TRIANGLE + other)
    color = np.zeros((2, 2, 4), np.float32)
    shdr.load(path, vertex=f"{path}:others", engine="python").over(2, 2)(fragColor=color)
    assert_array_equal(color[..., :3], np.broadcast_to([0.25, 0.25, 3], (2, 2, 3)))
    with pytest.raises(shdr.CompileError, match="is a vertex shader"):
        shdr.load(path, entry="others")


def test_outputs_depth_and_the_sample_mask(wgsl, engine):
    source = """
        struct Pixel { @location(1) id: u32, @builtin(frag_depth) depth: f32, @builtin(sample_mask) mask: u32 }
        @group(0) @binding(0) var<storage, read_write> count: atomic<u32>;
        @fragment fn shade(@builtin(position) at: vec4f, @location(0) weight: f32) -> Pixel {
            let x = u32(at.x);
            if x == 3 { discard; }
            atomicAdd(&count, 1);
            return Pixel(x + 10, weight, u32(x != 1));
        }"""
    id, depth, count = np.zeros((1, 4), np.uint32), np.zeros((1, 4), np.float32), np.zeros(1, np.uint32)
    wgsl(source, engine).over(4, 1)(id=id, depth=depth, count=count, weight=0.5)
    assert (id.tolist(), depth.tolist(), count[0]) == ([[10, 0, 12, 0]], [[0.5, 0, 0.5, 0]], 3)
