import functools

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import shdr

LEVELS = [np.full((16 >> level, 16 >> level), level, np.float32) for level in range(5)]


@pytest.fixture
def shade(build):
    return functools.partial(build, kind="fragment")


def canvas(height, width, channels=4, dtype=np.float32):
    return np.full((height, width, channels), 9, dtype)


def test_a_lone_coordinate_is_the_pixel_centre(shade):
    colour = canvas(2, 4)
    shade("varying vec4 at; varying vec2 unused; void main() { gl_FragColor = at; }")(gl_FragColor=colour)
    assert colour[1, 0].tolist() == [0.125, 0.75, 0, 1]


def test_built_in_inputs(shade):
    kernel = shade("""#version 450 compatibility
        layout(location = 0) out vec4 place; layout(location = 1) out vec4 rest;
        void main() { place = gl_FragCoord; rest = vec4(gl_TexCoord[0].st, gl_FrontFacing, gl_HelperInvocation); }""")
    place, rest = canvas(2, 4), canvas(2, 4)
    kernel(place=place, rest=rest)
    assert place[1, 2].tolist() == [2.5, 1.5, 0.5, 1]
    assert rest[1, 2].tolist() == [0.625, 0.75, 1, 0]


def test_frag_coord_layouts(shade):
    kernel = shade("""#version 150
        layout(origin_upper_left, pixel_center_integer) in vec4 gl_FragCoord;
        out vec2 place; void main() { place = gl_FragCoord.xy; }""")
    place = canvas(3, 1, 2)
    kernel(place=place)
    assert place[:, 0].tolist() == [[0, 2], [0, 1], [0, 0]]


def test_inputs_are_constants_or_one_value_a_pixel(shade):
    kernel = shade("""#version 450
        in vec3 tint; flat in int id; in float taps[2]; in mat2 turn;
        in Vertex { float height; } vertex;
        out vec4 colour;
        void main() { colour = vec4(tint.z, id, taps[0] + taps[id], turn[1][0] + vertex.height); }""")
    colour, ids, heights = canvas(1, 2), np.int32([[0, 1]]), np.float32([[100, 200]])
    kernel(
        colour=colour, tint=(1, 2, 3), id=ids, taps=[5, heights], turn=[[1, 2], [3, 4]], **{"vertex.height": heights}
    )
    assert colour[0].tolist() == [[3, 0, 10, 103], [3, 1, 205, 203]]


def test_targets_of_each_type_and_width(shade):
    kernel = shade("""#version 450
        layout(location = 0) out vec4 colours[3]; layout(location = 3) out ivec2 whole;
        void main() {
            for (int i = 0; i < 3; i++) colours[i] = vec4(0.2, 2.0, -1.0, 1.0);
            whole = ivec2(-7, 300);
            gl_FragDepth = 0.25;
        }""")
    colours = [canvas(1, 1, 4, np.uint8), canvas(1, 1, 3, np.float16), canvas(1, 1, 1)]
    whole, depth = canvas(1, 1, 2, np.int16), np.zeros((1, 1), np.float32)
    kernel.over(1, 1)(colours=colours, whole=whole, gl_FragDepth=depth)
    got = [array.ravel().tolist() for array in (*colours, whole, depth)]
    assert got == [[51, 255, 0, 255], [np.float16(0.2), 2, -1], [np.float32(0.2)], [-7, 300], [0.25]]


def test_outputs_share_a_location_by_component(shade):
    kernel = shade("""#version 450
        layout(location = 1, component = 1) out vec2 middle; layout(location = 0) out float first[2];
        void main() { middle = vec2(2, 3); first = float[](5, 6); }""")
    alone, shared = canvas(1, 1), canvas(1, 1)
    kernel(middle=shared, first=[alone, shared])
    assert (alone.ravel().tolist(), shared.ravel().tolist()) == ([5, 0, 0, 1], [6, 2, 3, 1])


def test_a_discarded_pixel_keeps_what_it_held(shade):
    kernel = shade("""void odd() { if (mod(gl_FragCoord.x, 2.0) > 1.0) discard; }
        void main() { gl_FragData[0] = vec4(1); odd(); }""")
    colour = canvas(2, 6, 1)
    kernel.over(5, 1)(gl_FragData=colour)
    assert colour[..., 0].tolist() == [[1, 9, 1, 9, 1, 9], [9] * 6]


def test_fine_and_coarse_derivatives_reach_the_last_odd_row(shade):
    kernel = shade("""#version 450
        in float ramp; out vec4 colour;
        void main() {
            float area = gl_FragCoord.x * gl_FragCoord.y;
            colour = vec4(dFdxFine(area), dFdxCoarse(area), dFdyCoarse(area), fwidth(ramp));
        }""")
    colour, (y, x) = canvas(3, 5), np.indices((3, 5), np.float32)
    kernel(colour=colour, ramp=2 * x - 3 * y)
    assert_array_equal(colour, np.dstack([y + 0.5, y // 2 * 2 + 0.5, x // 2 * 2 + 0.5, 5 + 0 * x]))


@pytest.mark.parametrize("word", ["discard", "demote"])
def test_helpers_feed_derivatives_but_have_no_effects(shade, word):
    kernel = shade(f"""#version 450
        #extension GL_EXT_demote_to_helper_invocation : require
        layout(r32ui) uniform uimage2D marks; buffer Counts {{ uint runs; uint last[4]; }}; out float slope;
        void main() {{
            if (gl_FragCoord.x < 1.0) {word};
            atomicAdd(runs, 1u);
            last[int(gl_FragCoord.x)] = 1u;
            imageStore(marks, ivec2(gl_FragCoord), uvec4(1));
            slope = dFdx(3.0 * gl_FragCoord.x) + dFdx(float(helperInvocationEXT()));
        }}""")
    slope, marks = canvas(1, 3, 1), np.zeros((2, 4), np.uint32)
    runs, last = np.zeros(1, np.uint32), np.zeros(4, np.uint32)
    kernel.over(3, 1)(slope=slope, marks=marks, runs=runs, last=last)
    assert slope.ravel().tolist() == [9, 2, 4]
    assert (runs[0], last.tolist(), marks.tolist()) == (2, [0, 1, 1, 0], [[0, 1, 1, 0], [0] * 4])


def test_discard_leaves_an_endless_loop_in_a_quad(shade):
    kernel = shade("""#version 450
        out float slope;
        void main() { slope = dFdx(gl_FragCoord.x); while (gl_FragCoord.x < 1.0) discard; }""")
    slope = canvas(1, 2, 1)
    kernel(slope=slope)
    assert slope.ravel().tolist() == [9, 1]


def test_derivatives_choose_the_level(shade):
    kernel = shade("""#version 450
        uniform sampler2D levels, flat_one; in vec2 uv; out vec4 colour;
        void main() {
            colour.xy = vec2(texture(levels, uv).r, texture(levels, uv, -0.5).r);
            colour.zw = vec2(textureQueryLod(levels, 8.0 * uv).x, textureQueryLod(flat_one, 8.0 * uv).y);
        }""")
    colour = canvas(5, 4)
    kernel(colour=colour, levels=shdr.Texture(LEVELS[0], mipmaps=LEVELS[1:]), flat_one=LEVELS[0])
    assert_allclose(colour, np.broadcast_to([2, 1.5, 4, 5], colour.shape), atol=1e-5)


def test_one_kernel_runs_with_and_without_mipmaps(shade):
    kernel = shade("uniform sampler2D s; varying vec2 uv; void main() { gl_FragColor = texture2D(s, uv); }")
    for mipmaps, level in (False, 0), (LEVELS[1:], 4):
        colour = canvas(1, 3, 1)
        kernel(s=shdr.Texture(LEVELS[0], mipmaps=mipmaps), gl_FragColor=colour)
        assert (colour == level).all()


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ({}, "'a'"),
        ({"a": (1, 2, 3), "b": (0, 0)}, "'a'.*one value"),
        ({"a": np.zeros((2, 3, 2)), "b": (0, 0)}, "'a'.*float32.*float64"),
        ({"a": np.zeros((3, 2, 2), np.float32), "b": (0, 0)}, "'a'.*2 rows of 3"),
        ({"a": "text", "b": (0, 0)}, "'a'.*'text'"),
    ],
)
def test_wrong_inputs_are_refused(inputs, message):
    kernel = shdr.compile("varying vec2 a, b; void main() { gl_FragColor = vec4(a, b); }", engine="python")
    with pytest.raises(shdr.BindingError, match=message):
        kernel(gl_FragColor=canvas(2, 3), **inputs)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("in vec4 v; void main() { v.x = 1.0; }", "'v'"),
        ("void main() { gl_FragCoord.x = 1.0; }", "gl_FragCoord"),
        ("in int n; void main() {}", "flat"),
        ("in bool b; void main() {}", "bool"),
        ("out mat2 m; void main() {}", "mat2"),
        ("out int64_t n; void main() {}", "int64_t"),
        ("out Block { vec4 c; }; void main() {}", "block"),
        ("void main() { gl_FragColor = vec4(0); gl_FragData[0] = vec4(0); }", "gl_FragData"),
        ("out vec4 c; void main() { c = vec4(0); gl_FragColor = c; }", "gl_FragColor"),
        ("in vec4 gl_TexCoord[2]; in vec4 gl_TexCoord[3]; void main() {}", "already"),
        ("float d = gl_ClipDistance[2]; in float gl_ClipDistance[2]; void main() {}", "subscript 2"),
        ("void main() { gl_FragColor = gl_TexCoord[8]; }", "at most 8"),
        ("uniform int i; void main() { gl_FragColor = gl_TexCoord[i]; }", "constant"),
        ("in vec3 gl_FragCoord; void main() {}", "vec4"),
        ("layout(origin_upper_left) in vec4 v; void main() {}", "gl_FragCoord"),
        ("float x = gl_FragCoord.x; layout(origin_upper_left) in vec4 gl_FragCoord; void main() {}", "before"),
    ],
)
def test_invalid_interfaces_are_refused(source, message):
    with pytest.raises(shdr.CompileError, match=message):
        shdr.compile("#version 330\n" + source, kind="fragment")


def test_subpass_inputs_are_read_at_the_pixel(shade):
    kernel = shade("""#version 450
        uniform subpassInput plain; uniform isubpassInputMS sampled; out float sum;
        void main() { sum = subpassLoad(plain).x + subpassLoad(sampled, 0).x; }""")
    total = np.zeros((1, 2), np.float32)
    kernel(plain=np.float32([[1, 2]]), sampled=np.int32([[10, 20]]), sum=total)
    assert total.tolist() == [[11, 22]]


def test_a_function_of_any_name_may_take_derivatives(shade):
    colour = canvas(2, 2, 1)
    shade("""float _texSlopeMine(float x) { return dFdx(x); }
        void main() { gl_FragColor = vec4(_texSlopeMine(3.0 * gl_FragCoord.x)); }""")(gl_FragColor=colour)
    assert (colour == 3).all()


@pytest.mark.parametrize("name", ["vColor", "v_colour", "COL0", "fragTint", "gl_Color"])
def test_a_lone_colour_is_not_given_the_coordinates(name):
    declaration = "" if name == "gl_Color" else f"varying vec4 {name};"
    kernel = shdr.compile(f"{declaration} void main() {{ gl_FragColor = {name}; }}", engine="python")
    with pytest.raises(shdr.BindingError, match=f"'{name}'.*no colour"):
        kernel(gl_FragColor=canvas(1, 1))


def test_a_coordinate_beside_a_colour_is_still_alone(shade):
    colour = canvas(1, 1)
    kernel = shade("varying vec4 color, colorCoord; void main() { gl_FragColor = color * colorCoord; }")
    kernel(gl_FragColor=colour, color=(2, 4, 6, 8))
    assert colour.ravel().tolist() == [1, 2, 0, 8]


@pytest.mark.parametrize("declaration", ["uniform sampler2D s;", "layout(r32f) readonly uniform image2D s;"])
def test_a_pass_that_reads_its_target_sees_what_it_held(shade, declaration):
    read = "imageLoad(s, at)" if "image" in declaration else "texelFetch(s, at, 0)"
    kernel = shade(f"""#version 450
        {declaration} out float next;
        void main() {{ ivec2 at = ivec2(0, (int(gl_FragCoord.y) + 39) % 40); next = {read}.r; }}""")
    state = np.arange(40, dtype=np.float32).reshape(40, 1)
    kernel(s=state, next=state)
    assert_array_equal(state.ravel(), np.roll(np.arange(40), 1))
    kernel.bind(s=state[:], next=state).repeat(3)()
    assert_array_equal(state.ravel(), np.roll(np.arange(40), 4))
