"""Golden tests of pictures, and the commands that take a test's case."""

import html.parser
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, PngImagePlugin

SHADER = """uniform float spot;
void mainImage(out vec4 c, vec2 p) {
    c = vec4(p / 3.0, 0.3 + float(iFrame) / 8.0, 0);
    if (p == vec2(1.5, 2.5)) c.b += spot;
}"""
RECORDING = Path("a.golden/default/fragColor.png")


@pytest.fixture
def describe(write):
    write("a.glsl", SHADER)
    head = 'shdr = 1\nshader = "a.glsl"\nengine = "python"\nsize = [4, 4]\n'
    return lambda more="", spot=0: write("a.test.toml", f"{head}uniforms.spot = {spot}\n{more}")


def test_what_run_saved_passes_and_one_level_more_fails(shdr, describe):
    describe("frames = 3")
    shdr("run a.test.toml --out fragColor=a.png")
    assert Image.open("a.png").getpixel((0, 3)) == (43, 43, 140, 255)
    describe('frames = 3\noutputs.fragColor.expect = "a.png"')
    shdr("test")
    describe('frames = 3\noutputs.fragColor.expect = "a.png"', spot=1 / 255)
    assert "1 of 16 pixels differ" in (out := shdr("test", status=1).out)
    assert "at pixel 1,2" in out


@pytest.mark.parametrize(("outliers", "status"), [("0", 1), ("1", 0), ('"6%"', 1), ('"6.25%"', 0)])
def test_some_pixels_may_differ(shdr, describe, outliers, status):
    describe()
    shdr("test --update")
    describe(f"outliers = {outliers}", spot=0.5)
    shdr("test", status=status)


def test_a_recording_may_be_a_picture_and_moves_with_the_description(shdr, describe):
    describe()
    shdr("test --update")
    describe('record = "png"')
    shdr("test")
    assert "outside 0 to 1" in shdr("test --update").err
    assert (RECORDING.exists(), Path("a.golden.npz").exists()) == (True, False)
    assert shdr("test --update").out.endswith("1 passed, 0 failed\n")
    describe('record = "png"', spot=0.5)
    shdr("test", status=1)
    describe()
    shdr("test --update")
    assert (Path("a.golden").exists(), Path("a.golden.npz").exists()) == (False, True)


def test_a_picture_of_a_later_format_is_refused(shdr, describe):
    describe('record = "png"')
    shdr("test --update")
    (text := PngImagePlugin.PngInfo()).add_text("shdr", "3")
    Image.open(RECORDING).copy().save(RECORDING, pnginfo=text)
    assert "version 3" in shdr("test", status=1).out


@pytest.mark.parametrize("record", ["png", "npz"])
def test_recording_nan_gets_a_note(shdr, describe, record):
    describe(f'record = "{record}"', spot="nan")
    assert "NaN" in shdr("test --update").err


def test_other_commands_take_a_case(shdr, describe):
    describe("frames = 2\n[cases.plain]\n[cases.spotted]\nuniforms.spot = 2")
    assert "plain, spotted" in shdr("run a.test.toml", status=2).err
    assert shdr("check a.test.toml").out == "2 shaders ran with no findings\n"
    traced = shdr("trace a.test.toml::spotted --at 1,2").out
    assert ("2.425" in traced, "2.3" in traced) == (True, False)
    shdr("run a.test.toml::spotted --uniform spot=4 --frames 3 --out fragColor=a.npy")
    assert np.load("a.npy")[:, 2, 1, 2] == pytest.approx([4.3, 4.425, 4.55])


def test_the_report_shows_pictures_and_values_and_keeps_names_as_text(shdr, describe, write):
    describe()
    shdr("test --update")
    describe(spot=0.5)
    write("b.test.toml", 'shdr = 1\nshader = "scale.comp"\ninputs.x = [1, 2]\noutputs.y.expect = [2, 5]')
    write("c.comp", "void main() { <script>alert(1)</script> }")
    write("c.test.toml", 'shdr = 1\nshader = "c.comp"')
    shdr("test --engine python --report r.html", status=1)
    parser, tags, texts = html.parser.HTMLParser(), [], []
    parser.handle_starttag, parser.handle_data = lambda tag, attributes: tags.append(tag), texts.append
    parser.feed(Path("r.html").read_text("utf-8"))
    assert (tags.count("section"), tags.count("img"), tags.count("script")) == (3, 3, 0)
    assert "y[1]5.04.01" in "".join(texts)
    assert "<script>alert(1)</script>" in "".join(texts)
