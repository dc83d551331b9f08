from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from shdr.cli import main

ROW = np.uint8([[[10] * 4, [50] * 4]])


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Image.fromarray(ROW).save("in.png")


def slang(name, colour, members="", textures="Source", pragmas=""):
    samplers = "".join(f"uniform sampler2D {each};" for each in textures.split())
    Path(name).write_text(f"""#version 450
{pragmas}
layout(push_constant) uniform Push {{ mat4 MVP; {members} }} p;
#pragma stage vertex
layout(location = 0) in vec4 Position; layout(location = 0) out vec2 uv;
void main() {{ gl_Position = p.MVP * Position; uv = Position.xy; }}
#pragma stage fragment
layout(location = 0) in vec2 uv; layout(location = 0) out vec4 FragColor; {samplers}
#define AT(s) texture(s, uv).r
void main() {{ FragColor = vec4({colour}); }}""")


def glsl(name, colour, uniforms):
    Path(name).write_text(f"""{uniforms}
varying vec2 uv;
#if defined(VERTEX)
attribute vec4 VertexCoord; uniform mat4 MVPMatrix;
void main() {{ gl_Position = MVPMatrix * VertexCoord; uv = VertexCoord.xy; }}
#elif defined(FRAGMENT)
#define AT(s) texture2D(s, uv).r
void main() {{ gl_FragColor = vec4({colour}); }}
#endif""")


def run(name, preset, *arguments):
    Path(name).write_text(preset)
    line = ["run", name, "--texture", "Source=in.png", "--out", "FragColor=out.npy", "--engine", "python", *arguments]
    assert main(line) == 0
    return np.load("out.npy")


def test_scales_sizes_formats_and_aliases():
    slang("a.slang", "AT(Source) * 100.0", pragmas="#pragma name Bright\n#pragma format R32_SFLOAT")
    slang("b.slang", "AT(Source) + 1.0")
    sizes = "vec4 BrightSize; vec4 PassOutputSize1; vec4 OutputSize;"
    colour = "AT(Bright) * 2.55, p.BrightSize.x + AT(Source), p.PassOutputSize1.y, p.OutputSize.x"
    slang("c.slang", f"vec4({colour}) / 255.0", sizes, "Source Bright")
    preset = """shaders = "3"
        shader0 = a.slang
        scale_type0 = source  # a comment
        scale0 = "2.4"
        shader1 = "b.slang"
        scale_type_x1 = absolute
        scale_x1 = 7
        scale_type_y1 = viewport
        scale_y1 = 3.0
        shader2 = c.slang"""
    got = run("a.slangp", preset, "--size", "2x3", "--out", "PassOutput1=second.npy")
    assert got.shape == (3, 2, 4) and got[0].tolist() == [[10, 6, 9, 2], [50, 6, 9, 2]]
    assert np.load("second.npy").shape == (9, 7, 4)


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ("", [10, 10, 50, 50]),
        ("filter_linear0 = true", [8, 20, 40, 38]),
        ("filter_linear0 = true\nwrap_mode0 = repeat", [20, 20, 40, 40]),
        ("filter_linear0 = true\nwrap_mode0 = clamp_to_edge\nscale_type0 = source", [10, 10, 50, 50]),
    ],
)
def test_filters_and_wraps(settings, expected):
    slang("a.slang", "AT(Source)")
    assert run("a.slangp", f"shaders = 1\nshader0 = a.slang\n{settings}", "--size", "4x1")[0, :, 0].tolist() == expected


def test_parameters_and_look_up_textures_through_a_reference():
    Path("base").mkdir()
    Image.fromarray(np.uint8([[3], [200]])).save("base/table.png")
    pragmas = "".join(f'#pragma parameter {name} "" 1 0 9\n' for name in "ABC")
    colour = "vec4(p.A, p.B, p.C, texelFetch(Table, ivec2(0), 0).r * 255.0 + p.TableSize.y) / 255.0"
    slang("base/a.slang", colour, "float A, B, C; vec4 TableSize;", "Table", pragmas)
    Path("base/a.slangp").write_text(
        'shaders = 1\nshader0 = a.slang\ntextures = "Table"\nTable = table.png\nB = 2\nC=3'
    )
    got = run("b.slangp", '#reference "base\\a.slangp"\r\nB = "4.0"\r\n', "--uniform", "C=6")
    assert got[0, 0].tolist() == [1, 4, 6, 5]


def test_feedback_history_and_the_frame_count():
    slang("a.slang", "AT(Source) + AT(SumFeedback)", textures="Source SumFeedback")
    slang(
        "b.slang",
        "AT(Source), AT(OriginalHistory2), p.FrameCount / 255.0, 1",
        "uint FrameCount;",
        "Source OriginalHistory2",
    )
    preset = "shaders = 2\nshader0 = a.slang\nalias0 = Sum\nshader1 = b.slang\nframe_count_mod1 = 3"
    frames = run("a.slangp", preset, "--frames", "4")
    assert frames[:, 0, 0, :3].tolist() == [[10, 0, 0], [20, 0, 1], [30, 10, 2], [40, 10, 0]]


def test_the_names_of_glsl_presets():
    glsl("a.glsl", "AT(anything) * 40.0", "uniform sampler2D anything;")
    glsl("b.glsl", "AT(Texture) / 20.0", "uniform sampler2D Texture;")
    textures = "uniform sampler2D Pass1Texture, PassPrev1Texture, OrigTexture; uniform vec2 PassPrev2InputSize;"
    glsl(
        "c.glsl",
        "AT(Pass1Texture) / 10.0, AT(PassPrev1Texture), AT(OrigTexture), PassPrev2InputSize.x / 255.0",
        textures,
    )
    preset = "shaders = 3\nshader0 = a.glsl\nshader1 = b.glsl\nshader2 = c.glsl\nfloat_framebuffer0 = true\n"
    assert run("a.glslp", preset + "scale_type0 = source\nscale0 = 2.4")[0, 1].tolist() == [200, 100, 50, 4]
    assert main(["check", "a.glslp", "."]) == 0


@pytest.mark.parametrize(
    ("preset", "arguments", "message"),
    [
        ("shader0 = a.slang", "", "lacks the key 'shaders'"),
        ("shaders = 2\nshader0 = a.slang", "", "lacks the key 'shader1'"),
        ("shaders = 1\nshader0 = a.slang\nscale_type0 = big", "", "a.slangp:3:15"),
        ("shaders = 1\nshader0 = absent.slang", "", "absent.slang"),
        ('#reference "a.slangp"', "", "nested"),
        ("shaders = 1\nshader0 = later.slang", "", "nothing gives the texture 'PassOutput0'"),
        ("shaders = 1\nshader0 = a.slang", "--uniform GAIN=1", "no parameter 'GAIN'"),
        ("shaders = 1\nshader0 = a.slang", "--out other=a.npy", "no picture 'other'"),
    ],
)
def test_mistakes_are_named(capsys, preset, arguments, message):
    slang("a.slang", "AT(Source)")
    slang("later.slang", "AT(PassOutput0)", textures="PassOutput0")
    Path("a.slangp").write_text(preset)
    assert main(["run", "a.slangp", "--texture", "Source=in.png", *arguments.split()]) != 0
    assert message in capsys.readouterr().err
