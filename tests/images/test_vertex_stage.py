import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import shdr
from shdr.cli import main
from tests.images.test_fragment_stage import canvas

CORNERS = [(-1, -1), (1, -1), (-1, 1), (1, 1)]


@pytest.fixture
def link(build, tmp_path):
    def make(vertex, fragment, version="#version 450\n", **options):
        (tmp_path / "a.vert").write_text(version + vertex)
        return build(version + fragment, kind="fragment", vertex=tmp_path / "a.vert", **options)

    return make


@pytest.fixture
def ramp(link):
    """Its output is a value that is interpolated in each of the three ways, and the triangle's number."""
    return link(
        """in vec4 position; in float value; out float a; noperspective out float b; flat out float c;
        void main() { gl_Position = position; a = b = c = value; }""",
        """in float a; noperspective in float b; flat in float c; out vec4 colour;
        void main() { colour = vec4(a, b, c, gl_PrimitiveID); }""",
    )


def reference(positions, values, width, height):
    """The specification's formulas, pixel by pixel."""
    picture, w = canvas(height, width), positions[:, 3]
    points = (positions[:, :2] / w[:, None] + 1) * (width / 2, height / 2)
    for y, x in np.ndindex(height, width):
        for number, corners in (1, [1, 2, 3]), (0, [0, 1, 2]):
            weights = np.linalg.solve(np.vstack([points[corners].T, np.ones(3)]), (x + 0.5, y + 0.5, 1))
            if (weights >= 0).all():
                smooth = (weights / w[corners]) @ values[corners] / (weights / w[corners]).sum()
                picture[y, x] = smooth, weights @ values[corners], values[corners[-1]], number
    return picture


def test_any_strip_is_interpolated_as_its_qualifiers_say(ramp):
    random = np.random.default_rng(3)
    for _ in range(6):  # some of these fold over
        w = random.uniform(0.5, 3, (4, 1))
        positions = np.float32(np.hstack([0.6 * np.array(CORNERS) + random.normal(0, 0.5, (4, 2)), 0 * w, w / w]) * w)
        values, colour = random.random(4, np.float32), canvas(7, 9)
        ramp(position=positions, value=values, colour=colour)
        assert_allclose(colour, reference(positions.astype(float), values, 9, 7), atol=1e-4)


def test_the_first_triangle_has_the_diagonal(ramp):
    colour = canvas(3, 3)
    ramp(position=CORNERS, value=[0, 0, 6, 12], colour=colour)
    assert colour[..., 3].tolist() == [[0, 0, 0], [0, 0, 1], [0, 1, 1]]
    assert_allclose(colour[..., 0], [[1, 1, 1], [3, 3, 5], [5, 7, 9]], atol=1e-5)


def test_two_quads_that_meet_at_pixel_centres_cover_each_pixel_once(ramp):
    covered = []
    for low, high in (-1, 0), (0, 1):
        colour = canvas(1, 3)
        ramp(position=[(low, -1), (high, -1), (low, 1), (high, 1)], value=0, colour=colour)
        covered.append((colour[0, :, 0] == 0).tolist())
    assert covered == [[True, False, False], [False, True, True]]


@pytest.mark.parametrize(
    ("positions", "covered"),
    [
        ([(0, 0, 0, 1)] * 4, []),
        ([(np.nan, 0, 0, 1)] * 4, []),
        ([(x, y, 0, -1) for x, y in CORNERS], []),
        ([(x, y, 1, 1) for x, y in CORNERS], [0, 1, 2, 3]),
        ([(x, y, 2 * x, 1) for x, y in CORNERS], [1, 2]),
        ([(-1, -1, 0, 1), (3, -1, 0, 1), (-1, 3, 0, 1), (-1, 3, 0, 1)], [0, 1, 2, 3]),
    ],
)
def test_only_what_lies_in_clip_space_is_covered(ramp, positions, covered):
    colour = canvas(1, 4)
    ramp(position=positions, value=1, colour=colour)
    assert colour[0, :, 0].tolist() == [1 if x in covered else 9 for x in range(4)]


def test_built_in_variables(link):
    kernel = link(
        """out gl_PerVertex { vec4 gl_Position; float gl_ClipDistance[1]; }; uniform float mirror;
        void main() {
            vec2 p = vec2(gl_VertexID & 1, gl_VertexID >> 1) * 2.0 - 1.0;
            gl_Position = vec4(p.x * mirror, p.y, 0.5, 1) * 4.0;
            gl_ClipDistance[0] = p.y + float(gl_InstanceID);
        }""",
        "out vec3 colour; void main() { colour = vec3(gl_FragCoord.zw, gl_FrontFacing); }",
    )
    for mirror in 1, -1:
        colour = canvas(2, 1, 3)
        kernel(mirror=mirror, colour=colour)
        assert colour[:, 0].tolist() == [[9, 9, 9], [0.75, 0.25, mirror > 0]]


def test_inputs_match_by_location_or_else_by_name(link):
    kernel = link(
        """in vec2 p; layout(location = 3) out vec2 first; out Data { mat2 m; flat ivec2 n; float taps[2]; } given;
        uniform float gain; layout(binding = 0) uniform Both { float bias; };
        void main() {
            gl_Position = vec4(p, 0, 1); first = p * gain + bias;
            given.m = mat2(1, 2, 3, 4); given.n = ivec2(-5, 16777217); given.taps = float[](6, p.x);
        }""",
        """layout(location = 3) in vec2 second; in Data { mat2 m; flat ivec2 n; float taps[2]; } taken;
        in vec4 unused; uniform float gain; layout(binding = 0) uniform Both { float bias; } both; out vec4 colour;
        void main() {
            colour = vec4(second.x, taken.m[1][0] * gain, taken.n.x + taken.n.y % 2, taken.taps[1] + both.bias);
        }""",
    )
    colour = canvas(1, 2)
    kernel(p=CORNERS, gain=2, bias=10, colour=colour)
    assert colour[0].tolist() == [[9, 6, -4, 9.5], [11, 6, -4, 10.5]]
    assert set(kernel.interface) == {"p", "gain", "Both", "colour"}


@pytest.mark.parametrize("second", ["float gain;", "float gain, unused, more;"])
def test_each_stage_may_declare_its_own_part_of_a_block(link, second):
    kernel = link(
        """layout(push_constant) uniform Push { float both, pad, own; };
        in vec4 p; out float a; void main() { gl_Position = p; a = own + both; }""",
        f"""layout(push_constant) uniform Push {{ float both; {second} }}; in float a; out float c;
        float scaled(float x) {{ return x * gain + both; }} void main() {{ c = scaled(a); }}""",
    )
    colour = canvas(1, 1, 1)
    kernel(p=CORNERS, both=1, own=2, gain=10, c=colour)
    assert colour == 31
    assert kernel.functions.scaled(2, gain=3, both=1) == 7


def test_old_shaders_link(link):
    kernel = link(
        """attribute vec2 uv; varying vec2 at;
        void main() {
            gl_Position = gl_Vertex; at = uv; gl_TexCoord[1] = gl_MultiTexCoord0; gl_FrontColor = gl_Color;
        }""",
        "varying vec2 at; void main() { gl_FragColor = vec4(at.x, gl_TexCoord[1].xw, gl_Color.r); }",
        version="",
    )
    colour = canvas(1, 1)
    kernel(colour, gl_Vertex=CORNERS, uv=(3, 4), gl_MultiTexCoord0=(5, 6), gl_Color=(7, 0, 0, 0))
    assert colour.ravel().tolist() == [3, 5, 1, 1]


def test_derivatives_hold_at_the_edge_of_what_is_covered(link):
    kernel = link(
        "in vec2 p; out vec2 at; void main() { gl_Position = vec4(p, 0, 1); at = p; }",
        "in vec2 at; out vec2 slope; void main() { slope = vec2(dFdx(at.x), dFdy(at.y)); }",
    )
    slope, expected = canvas(4, 8, 2), canvas(4, 8, 2)
    kernel(p=np.float32(CORNERS) * (0.25, 0.5), slope=slope)
    expected[1:3, 3:5] = 0.25, 0.5
    assert_allclose(slope, expected, atol=1e-6)


def test_a_step_runs_its_vertices_each_time(link, tmp_path):
    kernel = link(
        """in vec2 p; buffer Count { uint count; }; uniform sampler2D s; out float seen;
        void main() { gl_Position = vec4(p, 0, 1); atomicAdd(count, 1u); seen = texture(s, vec2(0)).r; }""",
        "in float seen; out float next; void main() { next = seen + 1.0; }",
    )
    (tmp_path / "a.vert").unlink()
    state, count = np.zeros((2, 2), np.float32), np.zeros(1, np.uint32)
    pickle.loads(pickle.dumps(kernel)).over(2, 2).bind(p=CORNERS, s=state, next=state, count=count).repeat(3)()
    assert_array_equal(state, 3)
    assert count == 12


def test_each_stage_takes_its_own_constants(link):
    stages = (
        "layout(constant_id = 0) const float A = 1; in vec4 p; out float a; void main() { gl_Position = p; a = A; }",
        "layout(constant_id = 1) const float B = 1; in float a; out float c; void main() { c = a + B; }",
    )
    colour = canvas(1, 1, 1)
    link(*stages, constants={"A": 20, "B": 3})(p=CORNERS, c=colour)
    assert colour == 23
    with pytest.raises(shdr.BindingError, match="'C'"):
        link(*stages, constants={"C": 1})


def test_printf_and_the_checker_work_in_the_vertex_stage(link, capsys):
    kernel = link(
        """in vec4 p; uniform float table[3]; out float a;
        void main() { debugPrintfEXT("%d", gl_VertexID); gl_Position = p; a = table[gl_VertexID]; }""",
        "in float a; out float c; void main() { c = a; }",
        check=True,
    )
    with pytest.raises(shdr.CheckError, match=r"a\.vert:3.*table") as raised:
        kernel(p=CORNERS, table=[0, 1, 2], c=canvas(8, 8, 1))
    assert len(raised.value.findings) == 1
    assert capsys.readouterr().out.split() == ["0", "1", "2", "3"]


def test_the_checker_lets_one_large_triangle_have_three_corners(link):
    kernel = link(
        """uniform vec2 corners[3]; out float a;
        void main() { gl_Position = vec4(corners[gl_VertexID], 0, 1); a = gl_Position.x; }""",
        "in float a; out float c; void main() { c = a; }",
        check=True,
    )
    colour = canvas(2, 2, 1)
    kernel(corners=[(-1, -1), (3, -1), (-1, 3)], c=colour)
    assert colour[..., 0].tolist() == [[-0.5, 0.5]] * 2
    with pytest.raises(shdr.CheckError, match="corners"):
        kernel(corners=CORNERS[:3], c=colour)


def test_a_golden_test_covers_its_vertex_shader(tmp_path, capsys):
    (tmp_path / "a.vert").write_text("attribute vec4 p; void main() {\nif (p.x > 5.0)\nreturn;\ngl_Position = p; }")
    (tmp_path / "a.frag").write_text("void main() { gl_FragColor = vec4(1); }")
    (tmp_path / "a.test.toml").write_text("""shdr = 1
        shader = "a.frag"
        vertex = "a.vert"
        size = [2, 1]
        uniforms.p = [[-1, -1], [0, -1], [-1, 1], [0, 1]]
        outputs.gl_FragColor.expect = [[[1, 1, 1, 1], [0, 0, 0, 0]]]""")
    assert main(["test", str(tmp_path), "--coverage"]) == 0
    assert "a.vert: 2 of 3 lines" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("vertex", "fragment", "message"),
    [
        ("out vec2 vu;", "in vec2 uv;", "no output called 'uv'"),
        ("layout(location = 0) out vec2 uv;", "layout(location = 1) in vec2 uv;", "at location 1"),
        ("out float uv;", "in vec2 uv;", "does not match"),
        ("out vec2 uv; uniform int n;", "in vec2 uv; uniform float n;", "declares 'n' otherwise"),
        ("out vec2 uv; void f() { discard; }", "in vec2 uv;", "only in fragment shaders"),
        ("out vec2 uv; void f() { dFdx(uv); }", "in vec2 uv;", "only in fragment shaders"),
        ("out vec2 uv; uniform U { int m, n; };", "in vec2 uv; uniform U { int n; };", "declares 'U' otherwise"),
        ("in bool b;", "in vec2 uv;", "input cannot be of type bool"),
    ],
)
def test_stages_that_do_not_fit_are_refused(link, vertex, fragment, message):
    with pytest.raises(shdr.CompileError, match=message):
        link(vertex + "void main() {}", fragment + "out vec2 c; void main() { c = uv; }")


def test_vertices_on_the_command_line(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.vert").write_text("attribute vec4 p; void main() { gl_Position = p; }")
    (tmp_path / "a.frag").write_text("void main() { gl_FragColor = vec4(1); }")
    np.save("p.npy", np.float32(CORNERS))

    def run(arguments):
        return main(f"run a.frag --engine python --out gl_FragColor=out.npy {arguments}".split())

    assert run("--vertex a.vert --uniform p=-1,-1,0,-1,-1,1,0,1 --size 2x1") == 0
    assert np.load("out.npy")[0, :, 0].tolist() == [1, 0]
    assert run("--vertex a.vert --buffer p=p.npy") == 1
    assert "size is not known" in capsys.readouterr().err
    assert run("--vertex absent.vert") == 1
    assert "absent.vert" in capsys.readouterr().err


def test_wrong_arguments_are_refused(ramp, tmp_path):
    for position in None, CORNERS[:3], np.zeros((4, 5)), "text":
        with pytest.raises(shdr.BindingError, match="'position'"):
            ramp(position=position, value=0, colour=canvas(1, 1))
    with pytest.raises(shdr.BindingError, match="feeds a fragment shader"):
        shdr.compile("void main() {}", kind="compute", vertex=tmp_path / "a.vert")
    with pytest.raises(shdr.CompileError, match="no vertex stage"):
        ramp.with_options(engine="gpu")(position=CORNERS, value=0, colour=canvas(1, 1))
