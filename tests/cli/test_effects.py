"""Passes, frames and texture files on the command line."""

import numpy as np
import pytest
from PIL import Image


@pytest.fixture
def toy(write):
    return lambda name, body: write(name, f"void mainImage(out vec4 c, vec2 p) {{ {body} }}")


@pytest.fixture
def pipeline(write):
    return lambda *steps: write("p.toml", "shdr = 1\n" + "".join(f"[[steps]]\n{step}\n" for step in steps))


def values(outcome):
    return [float(word) for word in outcome.out.split()]


@pytest.mark.parametrize("peek", ["", "--out A=a.png", "--out A=a.png:uint8", "--out A=a.npy --out A=a.png:uint8"])
def test_looking_at_a_buffer_never_changes_the_result(run, toy, pipeline, peek):
    toy("a.glsl", "c = vec4(4, -1, 1.0 / 1024.0, 1);")
    toy("b.glsl", "c = texelFetch(iChannel0, ivec2(p), 0) * vec4(1, 1, 1024, 1);")
    pipeline(
        'shader = "a.glsl"\nsize = [1, 1]\nbind.fragColor = "A"',
        'shader = "b.glsl"\nsize = [1, 1]\nbind = { iChannel0 = "A", fragColor = "B" }',
    )
    assert values(run(f"p.toml --out B=- {peek}")) == [4, -1, 1, 1]


@pytest.mark.parametrize(
    ("format", "sampler", "seen"),
    [
        ("rgba32f", "", [3, 0.3]),
        ("rgba32f", ', wrap = "repeat"', [2, 0.3]),
        ("rgba32f", ', wrap = ["repeat", "clamp"], mag_filter = "nearest"', [1, 0.3]),
        ("rgba8", "", [1, 77 / 255]),
        ("r16f", "", [3, 0]),
        ("srgb8_alpha8", "", [1, ((149 / 255 + 0.055) / 1.055) ** 2.4]),
    ],
)
def test_a_step_chooses_its_format_and_how_it_samples(run, toy, pipeline, format, sampler, seen):
    toy("a.glsl", "c = vec4(2.0 * p.x, 0.3, 0, 1);")
    toy("b.glsl", "c = texture(iChannel0, vec2(1, 0.5));")
    pipeline(
        f'shader = "a.glsl"\nsize = [2, 1]\nbind.fragColor = {{ buffer = "A", format = "{format}" }}',
        f'shader = "b.glsl"\nsize = [1, 1]\nbind = {{ iChannel0 = {{ buffer = "A"{sampler} }}, fragColor = "B" }}',
    )
    assert values(run("p.toml --out B=-"))[:2] == pytest.approx(seen, abs=1e-5)


def test_each_step_s_clock_starts_from_its_own_time(run, toy, pipeline):
    toy("a.glsl", "c = vec4(iTime, iFrame, iTimeDelta, 0);")
    own = "uniforms = { iTime = 10, iTimeDelta = 3 }\n"
    pipeline(
        *(f'shader = "a.glsl"\nsize = [1, 1]\n{more}bind.fragColor = "{to}"' for more, to in [(own, "A"), ("", "B")])
    )
    run("p.toml --frames 2 --fps 2 --out A=o.npz --out B=o.npz")
    with np.load("o.npz") as saved:
        assert (saved["A"][1].ravel().tolist(), saved["B"][1].ravel().tolist()) == ([10.5, 1, 3, 0], [0.5, 1, 0.5, 0])


def test_numbered_frames_in_and_out(run, toy):
    toy("a.glsl", "c = 1.0 - texture(iChannel0, vec2(0.5));")
    for number in (1, 2):
        Image.new("L", (1, 1), 10 * number).save(f"in{number}.png")
    run("a.glsl --texture iChannel0=in%d.png --frames 3 --out fragColor=f%03d.png")
    assert [Image.open(f"f00{frame}.png").getpixel((0, 0))[0] for frame in range(3)] == [245, 235, 245]


@pytest.mark.parametrize("faces", ["face%d.png", ",".join(f"face{face}.png" for face in range(6))])
def test_a_cube_map_from_six_pictures_stands_upright(run, write, faces):
    write(
        "sky.frag",
        """uniform samplerCube sky; out vec3 c; float at(vec3 d) { return round(255.0 * texture(sky, d).r); }
        void main() { c = vec3(at(vec3(1, 0.5, 0)), at(vec3(1, -0.5, 0)), at(vec3(0, 0.5, -1))); }""",
    )
    for face in range(6):
        Image.fromarray(np.uint8([[1, 1], [2, 2]]) + 10 * face).save(f"face{face}.png")
    assert values(run(f"sky.frag --size 1x1 --texture sky={faces}:nearest --out c=-")) == [1, 2, 51]


def test_an_srgb_texture_is_sampled_as_linear(run, toy):
    toy("a.glsl", "c = texture(iChannel0, vec2(0.5));")
    Image.new("RGBA", (1, 1), (188, 0, 255, 188)).save("a.png")
    seen = values(run("a.glsl --texture iChannel0=a.png:srgb --out fragColor=-"))
    assert seen == pytest.approx([0.5029, 0, 1, 188 / 255], abs=1e-4)


@pytest.mark.parametrize(("sampler", "pixel"), [("sampler2D", np.int32(-7)), ("isampler2D", np.uint8(7))])
def test_a_texture_of_another_kind_of_number_is_converted(run, write, sampler, pixel):
    write("a.frag", f"uniform {sampler} t; out float c; void main() {{ c = float(texelFetch(t, ivec2(0), 0).r); }}")
    Image.fromarray(np.full((1, 1), pixel)).save("a.tif")
    assert values(run("a.frag --texture t=a.tif --out c=-")) == [pixel]
