import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from PIL import Image

import shdr
from shdr.cli import main
from tests.images.test_fragment_stage import canvas

GLSL = """#pragma parameter GAIN "Gain (x2 = double)" 2.0 0.0 4.0 0.5
#if defined(VERTEX)
attribute vec4 VertexCoord, TexCoord, COLOR; varying vec4 below;
uniform mat4 MVPMatrix; uniform vec2 TextureSize;
void main() { gl_Position = MVPMatrix * VertexCoord; below = (TexCoord + vec4(0, 1.0 / TextureSize.y, 0, 0)) * COLOR; }
#elif defined(FRAGMENT)
#ifdef PARAMETER_UNIFORM
uniform float GAIN;
#else
#define GAIN 1.0
#endif
varying vec4 below; uniform sampler2D Texture; uniform vec2 InputSize, OutputSize; uniform int FrameDirection;
void main() { gl_FragColor = vec4(texture2D(Texture, below.xy).r * GAIN, InputSize.x, OutputSize.x, FrameDirection); }
#endif
"""
SLANG = {
    "a.slang": """#version 450
layout(push_constant) uniform Push { vec4 SourceSize; vec4 LutSize; uint FrameCount; float GAIN; float own; } params;
layout(std140, set = 0, binding = 0) uniform UBO { mat4 MVP; vec4 OutputSize; } global;
#pragma include_optional "absent.inc"
#pragma stage vertex
layout(location = 0) in vec4 Position; layout(location = 1) in vec2 Place; layout(location = 0) out vec2 place;
void main() { gl_Position = global.MVP * Position; place = Place; }
#include "rest.inc"
""",
    "rest.inc": """#pragma parameter GAIN "Gain" .5 0 1
#pragma stage fragment
layout(location = 0) in vec2 at; layout(location = 0) out vec4 FragColor;
layout(binding = 1) uniform sampler2D Source; layout(binding = 2) uniform sampler2D Lut;
void main() {
    float sum = texture(Source, at).r * params.GAIN + float(params.FrameCount) + params.own + texture(Lut, at).r;
    FragColor = vec4(sum, params.SourceSize.w, params.LutSize.x, global.OutputSize.z);
}""",
}
COLUMN = np.float32([[1], [2]])


def test_a_glsl_file_has_both_stages_and_its_hosts_defaults(build):
    kernel, colour = build(GLSL), canvas(2, 3)
    kernel(Texture=COLUMN, FragColor=colour)
    assert_allclose(colour[:, 0], [[4, 1, 3, 1]] * 2, atol=1e-6)
    kernel(Texture=COLUMN, gl_FragColor=colour, GAIN=3, TextureSize=(1, 4), **{"OutputSize.y": 7})
    assert_allclose(colour[0, 0], [4.5, 1, 3, 1], atol=1e-6)


def test_a_define_chooses_the_fragment_stage_alone(build):
    colour = canvas(2, 1)
    kernel = build(GLSL, defines={"FRAGMENT": 1})
    with pytest.raises(shdr.BindingError, match="InputSize"):
        kernel(Texture=COLUMN, gl_FragColor=colour)
    kernel(Texture=COLUMN, gl_FragColor=colour, InputSize=(0, 0), OutputSize=(0, 0), FrameDirection=0)
    assert colour[:, 0, 0].tolist() == [1, 2]


def test_a_slang_file_is_split_across_its_includes(engine, tmp_path):
    for name, text in SLANG.items():
        (tmp_path / name).write_text(text)
    state = pickle.dumps(shdr.load(tmp_path / "a.slang", engine=engine))
    (tmp_path / "rest.inc").unlink()
    kernel, colour = pickle.loads(state), canvas(2, 4)
    arguments = {"Source": COLUMN, "Lut": np.zeros((1, 5), np.float32), "FragColor": colour}
    with pytest.raises(shdr.BindingError, match=r"uses 'Push\.own'[^,]*, which"):
        kernel(**arguments)
    kernel(own=10, **arguments)
    assert colour[:, 0].tolist() == [[10.5, 0.5, 5, 0.25], [11, 0.5, 5, 0.25]]


def test_an_error_in_either_stage_has_its_own_line():
    text = "#version 450\n#pragma stage fragment\nvoid main() {}\n#pragma stage vertex\nvoid main() { wrong; }"
    with pytest.raises(shdr.CompileError, match=r":5:15(?s:.*)void main\(\) \{ wrong"):
        shdr.compile(text)


def test_pictures_start_at_the_top_as_in_retroarch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.glsl").write_text(GLSL)
    Image.fromarray(np.uint8([[10], [20], [30]])).save("in.png")
    assert main(["run", "a.glsl", "--texture", "Texture=in.png", "--out", "FragColor=out.png"]) == 0
    assert np.asarray(Image.open("out.png"))[:, 0, 0].tolist() == [40, 60, 60]


def test_info_says_what_the_host_supplies(tmp_path, capsys):
    (tmp_path / "a.glsl").write_text(GLSL)
    assert main(["info", str(tmp_path / "a.glsl")]) == 0
    optional = {line.split()[0] for line in capsys.readouterr().out.splitlines() if line.endswith("optional")}
    assert {"GAIN", "MVPMatrix", "VertexCoord"} < optional and "Texture" not in optional
