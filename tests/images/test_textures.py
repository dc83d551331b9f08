import itertools
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import shdr
from shdr import Texture

PADDINGS = {"clamp": "edge", "repeat": "wrap", "mirror": "symmetric", "border": "constant"}
FILTERED = {"blended": "linear", "picked": "nearest"}
GRID = np.float32([[0, 1, 2, 3], [10, 11, 12, 13]])
LEVELS = [np.full((8 >> level, 8 >> level), level, np.float32) for level in range(4)]


def evaluate(build, declarations, expressions, **arguments):
    """The value of each expression, as a vec4."""
    lines = "".join(f"got[{n}] = vec4({expression});\n" for n, expression in enumerate(expressions))
    got = np.zeros((len(expressions), 4), np.float32)
    source = f"#version 450\n{declarations}\nbuffer Out {{ vec4 got[]; }}; void main() {{ {lines} }}"
    build(source, kind="compute")[1](got=got, **arguments)
    return got


def check(build, declarations, expected, **arguments):
    got = evaluate(build, declarations, list(expected), **arguments)
    for value, (expression, want) in zip(got, expected.items(), strict=True):
        assert_allclose(value, np.broadcast_to(want, 4), atol=1e-5, err_msg=expression)


def sampled(texels, points, filter, wrap):
    """The specification's filters, on a texture padded as far as the points reach."""
    padded = np.pad(texels, 20, PADDINGS[wrap], **({"constant_values": 0.25} if wrap == "border" else {}))
    x = points[:, : texels.ndim][:, ::-1] * texels.shape + 20
    if filter == "nearest":
        return padded[tuple(x.astype(int).T)]
    low, weight = (x - 0.5).astype(int), (x - 0.5) % 1
    corners = itertools.product((0, 1), repeat=texels.ndim)
    return sum(padded[tuple((low + c).T)] * np.where(c, weight, 1 - weight).prod(axis=1) for c in corners)


def sampling_kernel(build, count):
    declarations = "".join(
        f"uniform sampler1D a{n}; uniform sampler2D b{n}; uniform sampler3D c{n};" for n in range(count)
    )
    lines = "".join(
        f"got[i][{n}] = vec4(texture(a{n}, p.x).r, texture(b{n}, p.xy).r, texture(c{n}, p.xyz).r, 0);"
        for n in range(count)
    )
    return build(f"""#version 450
        layout(local_size_x = 8) in;
        {declarations} buffer In {{ vec4 points[]; }}; buffer Out {{ vec4 got[][{count}]; }};
        void main() {{ uint i = gl_GlobalInvocationID.x; vec4 p = points[i]; {lines} }}""")


@pytest.mark.parametrize("filter", ["nearest", "linear"])
def test_filters_and_wraps_in_one_two_and_three_dimensions(build, filter):
    random = np.random.default_rng(1)
    volumes = [random.random(shape, np.float32) for shape in ((5,), (3, 4), (2, 5, 3))]
    points = random.uniform(-2.5, 3.5, (64, 4)).astype(np.float32)
    points[:24] = points[:24] / 5 + 0.4
    points[-4:] = [[np.nan], [np.inf], [-np.inf], [3e38]]
    textures = {
        f"{letter}{n}": Texture(texels, filter, wrap, border=(0.25, 0, 0, 0))
        for n, wrap in enumerate(PADDINGS)
        for letter, texels in zip("abc", volumes, strict=True)
    }
    got = np.zeros((64, 4, 4), np.float32)
    sampling_kernel(build, 4).over(64)(points=points, got=got, **textures)
    for (n, wrap), (axis, texels) in itertools.product(enumerate(PADDINGS), enumerate(volumes)):
        assert_allclose(got[:-4, n, axis], sampled(texels, points[:-4], filter, wrap), atol=1e-5, err_msg=wrap)
    assert ((got[-4:] >= 0) & (got[-4:] <= 1)).all()


def test_fetches_offsets_projections_and_gathers(build):
    expected = {
        "texelFetch(grid, ivec2(2, 1), 0)": [12, 0, 0, 1],
        "texelFetch(grid, ivec2(4, 0), 0)": 0,
        "texelFetch(grid, ivec2(1, 0), 1)": 0,
        "texelFetchOffset(grid, ivec2(2, 1), 0, ivec2(1, -1)).r": 3,
        "textureSize(grid, 0), textureQueryLevels(grid), 0": [4, 2, 1, 0],
        "texture(grid, vec2(0.5)).r": 6.5,
        "textureOffset(grid, vec2(0.125, 0.25), ivec2(2, 1)).r": 12,
        "textureProj(grid, vec3(1, 1, 2)).r": 6.5,
        "textureProjLodOffset(grid, vec4(1, 1, 9, 2), 3.0, ivec2(1, 0)).r": 7.5,
        "textureGather(grid, vec2(0.5))": [11, 12, 2, 1],
        "textureGather(grid, vec2(0.5), 3)": 1,
        "textureGather(grid, vec2(0.0, 0.5))": [10, 10, 0, 0],
        "textureGatherOffset(grid, vec2(0.5), ivec2(1, 0))": [12, 13, 3, 2],
        "textureGatherOffsets(grid, vec2(0.5), ivec2[](ivec2(0), ivec2(1, 0), ivec2(0, 1), ivec2(2)))": [1, 2, 11, 13],
        "texture2DProj(grid, vec3(1, 1, 2)).r, texelFetch2D(grid, ivec2(1), 0).r, textureSize2D(grid, 0)": [
            *(6.5, 11),
            *(4, 2),
        ],
        "texture(rectangle, vec2(2, 0.5)).r": 1.5,
        "texture(rows, vec2(0.5, 0.6)).r, texture(rows, vec2(0.5, -4)).r, textureSize(rows, 0)": [11.5, 1.5, 4, 2],
        "texture(layers, vec3(0.5, 0.5, 9)).r, textureSize(layers, 0)": [106.5, 4, 2, 2],
        "texelFetch(line, 5).r, textureSize(line), 0, 0": [11, 8, 0, 0],
        "texture(whole, vec2(0.51))": [-12, 0, 0, 1],
        "textureGather(whole, vec2(0.5))": [-11, -12, -2, -1],
    }
    declarations = """uniform sampler2D grid; uniform sampler2DRect rectangle; uniform sampler1DArray rows;
        uniform sampler2DArray layers; uniform samplerBuffer line; uniform isampler2D whole;"""
    others = {"layers": np.stack([GRID, GRID + 100]), "line": GRID.ravel(), "whole": -GRID.astype(np.int8)}
    check(build, declarations, expected, grid=GRID, rectangle=GRID, rows=GRID, **others)


def test_shadow_samplers_compare_before_they_filter(build):
    expected = {
        "texture(depth, vec3(0.5, 0.5, 11.0))": 0.5,
        "texture(depth, vec3(0.5, 0.5, 11.5))": 0.25,
        "textureProj(depth, vec4(1, 1, 3, 2))": 0.75,
        "textureGather(depth, vec2(0.5), 2.0)": [1, 1, 1, 0],
        "texture(strip, vec3(0.5, 99, 1.5))": 0.5,
        "texture(cubes, vec4(0, 0, -1, 1), 11.0), texture(cubes, vec4(0, 0, 1, 1), 11.0), 0, 0": [1, 0, 0, 0],
    }
    declarations = "uniform sampler2DShadow depth; uniform sampler1DShadow strip; uniform samplerCubeArrayShadow cubes;"
    cubes = np.arange(12, dtype=np.float32).reshape(12, 1, 1)
    check(build, declarations, expected, depth=GRID, strip=GRID[0], cubes=cubes)


def test_levels_are_chosen_and_blended(build):
    expected = {
        "textureLod(blended, vec2(0.3), 1.25).r, textureLod(picked, vec2(0.3), 1.6).r, 0, 0": [1.25, 2, 0, 0],
        "textureLod(blended, vec2(0.3), -1.0).r, textureLod(blended, vec2(0.3), 9.0).r, 0, 0": [0, 3, 0, 0],
        "textureGrad(blended, vec2(0.3), vec2(0.3, 0.4), vec2(0.1)).r": 2,
        "textureGrad(picked, vec2(0.3), vec2(0), vec2(0)).r": 0,
        "texture(blended, vec2(0.3)).r": 0,
        "texelFetch(blended, ivec2(1), 2).r, texelFetch(blended, ivec2(2), 2).r, textureSize(blended, 1)": [2, 0, 4, 4],
        "textureQueryLevels(blended), textureQueryLevels(boxed), textureSize(boxed, 1)": [4, 3, 2, 1],
        "texelFetch(boxed, ivec2(0), 1).r, texelFetch(boxed, ivec2(1, 0), 1).r, textureLod(boxed, vec2(0), 2.0).rg": [
            *(5.8, 8.2),
            *(7, 0),
        ],
    }
    textures = {name: Texture(LEVELS[0], filter, mipmaps=LEVELS[1:]) for name, filter in FILTERED.items()}
    boxed = Texture(np.arange(15, dtype=np.float32).reshape(3, 5), mipmaps=True)
    check(build, "uniform sampler2D blended, picked, boxed;", expected, boxed=boxed, **textures)


def test_mipmaps_follow_changes_to_the_array():
    kernel = shdr.compile(
        "uniform sampler2D s; out vec4 c; void main() { c = textureLod(s, vec2(0), 1.0); }",
        kind="fragment",
        engine="python",
    )
    texels, colour = np.zeros((2, 2), np.uint8), np.zeros((1, 1), np.uint8)
    step = kernel.over(1, 1).bind(s=Texture(texels, mipmaps=True), c=colour)
    step()
    texels[0] = 100
    step()
    assert colour == 50


def test_cube_faces_and_their_seams(build):
    expected = {
        # Texel (column, row) of face f holds 10 f + 2 row + column.
        "texture(picked, vec3(1, 0.5, -0.5)).r": 1,
        "texture(picked, vec3(-1, -0.5, -0.5)).r": 12,
        "texture(picked, vec3(0.5, 1, -0.5)).r": 21,
        "texture(picked, vec3(0.5, -1, -0.5)).r": 33,
        "texture(picked, vec3(0.5, 0.5, 1)).r": 41,
        "texture(picked, vec3(0.5, 0.5, -1)).r": 50,
        "texture(picked, vec3(0)).a": 1,
        "texture(blended, vec3(0, 0, 2)).r": 41.5,
        "texture(blended, vec3(1, 0.5, 1)).r": (0 + 41) / 2,
        "texture(blended, vec3(-0.5, -1, -1)).r": (32 + 53) / 2,
        "texture(blended, vec3(1, 1, 1)).r": (0 + 23 + 41) / 3,
        "textureGather(blended, vec3(-1, 0, 0))": [12, 13, 11, 10],
    }
    faces = (10 * np.arange(6)[:, None, None] + np.arange(4).reshape(2, 2)).astype(np.float32)
    textures = {name: Texture(faces, filter) for name, filter in FILTERED.items()}
    check(build, "uniform samplerCube blended, picked;", expected, **textures)


def test_separate_samplers_override_a_textures_own_settings(build):
    declarations = """uniform texture2D grid; uniform sampler tiles, unset;
        float at(texture2D t, sampler s) { return texture(sampler2D(t, s), vec2(1.3, 0.3)).r; }"""
    expected = {"at(grid, tiles), at(grid, unset), textureSize(grid, 0)": [1, 7, 4, 2]}
    grid = Texture(GRID, wrap="border", border=(7, 0, 0, 0))
    check(build, declarations, expected, grid=grid, tiles=Texture(filter="nearest", wrap="repeat"))


def test_arrays_of_samplers_take_an_index_at_run_time(build):
    kernel = build("""#version 450
        #extension GL_EXT_nonuniform_qualifier : require
        layout(local_size_x = 4) in;
        uniform sampler2D pair[2]; layout(binding = 2) uniform sampler2D any[]; buffer Out { vec2 got[]; };
        void main() {
            uint i = gl_LocalInvocationIndex;
            got[i] = vec2(texture(pair[i], vec2(0.5)).r, texture(any[nonuniformEXT(i)], vec2(0.5)).r);
        }""")
    got = np.ones((4, 2), np.float32)
    kernel[1](pair=[GRID, GRID[:1]], any=[GRID, GRID + 1, GRID + 2], got=got)
    assert_array_equal(got.T, [[6.5, 1.5, 0, 0], [6.5, 7.5, 8.5, 0]])


def test_a_texture_pickles():
    copy = pickle.loads(pickle.dumps(Texture(GRID, "nearest", "border", (1, 2, 3, 4), True)))
    assert (copy.filter, copy.wrap, copy.border, copy.mipmaps) == ("nearest", "border", (1, 2, 3, 4), True)
    assert_array_equal(copy.array, GRID)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"filter": "cubic"}, "'linear', 'nearest'"),
        ({"wrap": "edge"}, "'clamp'"),
        ({"border": (1, 2)}, "four numbers"),
        ({"mipmaps": 3}, "list of arrays"),
        ({"mipmaps": [GRID]}, r"level 1.*\(1, 2\)"),
    ],
)
def test_wrong_settings_are_refused(settings, message):
    kernel = shdr.compile("uniform sampler2D s; void main() { gl_FragColor = texture2D(s, vec2(0)); }", engine="python")
    with pytest.raises(shdr.BindingError, match=message):
        kernel(s=Texture(GRID, **settings), gl_FragColor=np.zeros((1, 1), np.float32))


def test_a_gap_in_an_array_of_textures_is_named():
    text = "uniform sampler2D s[2][2]; void main() { gl_FragColor = texture2D(s[1][1], vec2(0)); }"
    texels = np.zeros((1, 1), np.float32)
    with pytest.raises(shdr.BindingError, match=r"nothing for element \[1\]\[0\]"):
        shdr.compile(text, engine="python")(s=[texels, texels, None, texels], gl_FragColor=texels.copy())
