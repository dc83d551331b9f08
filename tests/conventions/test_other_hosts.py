import numpy as np
import pytest

import shdr
from shdr.cli import main
from tests.images.test_fragment_stage import canvas

GODOT_COMPUTE = """#[versions]
small = "#define N 1";
large = "#define N 100\\n#define MORE";
#[compute]
#version 450
#VERSION_DEFINES
layout(set = 0, binding = 0) buffer Out { int n; };
void main() {
    n = N;
#ifdef MORE
    n++;
#endif
}"""


def test_godots_vertex_and_fragment_sections(build):
    kernel = build("""#[vertex]
        #version 450
        layout(location = 0) out vec2 uv;
        void main() {
            vec2 corners[3] = vec2[](vec2(-1, -1), vec2(-1, 3), vec2(3, -1));
            gl_Position = vec4(corners[gl_VertexIndex], 0, 1);
            uv = gl_Position.xy * 0.5 + 0.5;
        }
        #[fragment]
        #version 450
        layout(location = 0) in vec2 uv; layout(location = 0) out vec2 colour;
        void main() { colour = uv; }""")
    colour = canvas(2, 2, 2)
    kernel(colour=colour)
    assert colour.tolist() == [[[0.25, 0.25], [0.75, 0.25]], [[0.25, 0.75], [0.75, 0.75]]]


def test_entry_chooses_one_of_godots_versions(build):
    n = np.zeros(1, np.int32)
    build(GODOT_COMPUTE, entry="large")[1](n=n)
    assert n == 101
    with pytest.raises(shdr.CompileError) as raised:
        build(GODOT_COMPUTE)
    assert raised.value.names == ["small", "large"]


def test_a_prelude_may_hold_the_entry_point(build, tmp_path):
    (tmp_path / "host.glsl").write_text("""uniform float progress; varying vec2 uv; vec4 transition(vec2 at);
        void main() { gl_FragColor = transition(uv); }""")
    colour = canvas(1, 1)
    kernel = build("vec4 transition(vec2 at) { return vec4(at, progress, 1); }", prelude=[tmp_path / "host.glsl"])
    kernel(colour, progress=0.25)
    assert colour.ravel().tolist() == [0.5, 0.5, 0.25, 1]


@pytest.mark.parametrize(
    ("start", "version"),
    [("// first\n#version 430\n", 430), ("", 450), ("#ifdef GL_ES\n#version 310 es\n#endif\n", 450)],
)
def test_preludes_follow_the_version_in_order(tmp_path, start, version):
    (tmp_path / "a.glsl").write_text("const int A = __VERSION__;")
    (tmp_path / "b.glsl").write_text("const int B = A + 1;")
    text, n = start + "buffer Out { int n; }; void main() { n = B; }", np.zeros(1, np.int32)
    shdr.compile(text, prelude=[tmp_path / "a.glsl", tmp_path / "b.glsl"], engine="python")[1](n=n)
    assert n == version + 1


def test_a_prelude_is_read_again_when_it_changes(tmp_path):
    for value in 1, 2:
        (tmp_path / "a.h").write_text(f"#define N {value}")
        n = np.zeros(1, np.int32)
        shdr.compile("kernel void k(global int *n) { *n = N; }", prelude=tmp_path / "a.h", engine="python")[1](n)
        assert n == value


@pytest.mark.parametrize(
    ("name", "text", "dialect"),
    [
        ("a.gdshader", "shader_type canvas_item;\nvoid fragment() { COLOR = vec4(1); }", "Godot's own"),
        ("a.fs", '/*{ "INPUTS": [] }*/\nvoid main() { gl_FragColor = vec4(TIME); }', "ISF"),
        ("a.glsl", "//!HOOK MAIN\n//!BIND HOOKED\nvec4 hook() { return HOOKED_tex(HOOKED_pos); }", "mpv"),
        ("a.glsl", "//!HOOK MAIN\nvec4 hook() { return vec4(1); }", "mpv"),
        ("a.cu", "__global__ void add(float *x) { x[threadIdx.x] += 1; }", "CUDA"),
        ("a.shader", 'Shader "Unlit" { SubShader { } }', "ShaderLab"),
    ],
)
def test_other_dialects_are_refused_by_name(tmp_path, name, text, dialect):
    (tmp_path / name).write_text(text)
    with pytest.raises(shdr.CompileError, match=dialect):
        shdr.load(tmp_path / name)


JAVASCRIPT = r"""const SIZE = 2
const quote = text.replace(/[`'"]/g, '');  // it's `quoted`
const common = glsl`float twice(float x) { return 2.0 * x; }`
export const material = {
  vertexShader: /* glsl */ `attribute vec4 p; varying float x; void main() { gl_Position = p; x = p.x; }`,
  fragmentShader: glsl`${common}
    varying float x;  // a \`tick\`
    void main() { gl_FragColor = vec4(twice(x), ${SIZE}, ${options.gain}, ` + '1); }',
};
"""


def test_shaders_are_found_in_javascript(engine, tmp_path):
    path, colour = tmp_path / "a.js", canvas(1, 2)
    path.write_text(JAVASCRIPT)
    kernel = shdr.load(path, vertex=f"{path}:vertexShader", defines={"options_gain": 7}, engine=engine)
    kernel(colour, p=[(-1, -1), (1, -1), (-1, 1), (1, 1)])
    assert colour[0].tolist() == [[-1, 2, 7, 1], [1, 2, 7, 1]]
    path.write_text(JAVASCRIPT.replace("twice(x)", "thrice(x)"))
    with pytest.raises(shdr.CompileError, match=r"a\.js:8:39"):
        shdr.load(path, entry="fragmentShader", defines={"options_gain": 7})


@pytest.mark.parametrize(
    ("text", "status", "message"),
    [
        (
            "/* two\nlines */\n#ifdef FRAGMENT\nvoid main() { no }\n#endif",
            1,
            "a.frag:4:1: error: a condition skips all",
        ),
        ("#if 0\nfloat half(;\n#endif", 1, "a condition skips all"),
        ("float one() { return 1.0; }\n#ifdef TEST\nvoid main() {}\n#endif", 0, "a.frag:3: a condition skips this"),
        ("#define ONE \\\n 1.0\n", 0, ""),
    ],
)
def test_check_says_what_a_condition_hid_from_it(tmp_path, capsys, text, status, message):
    (tmp_path / "a.frag").write_text(text)
    assert main(["check", str(tmp_path / "a.frag")]) == status
    assert message in capsys.readouterr().err
