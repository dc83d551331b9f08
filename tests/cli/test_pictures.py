import numpy as np
import pytest
from PIL import Image

HEIGHT = "out vec4 color; void main() { color = vec4(floor(gl_FragCoord.y), 0, 0, 1); }"


def pixels(name):
    with Image.open(name) as picture:
        return np.asarray(picture).tolist()


def test_a_fragment_shader_has_y_upwards_in_pictures_only(run, write):
    write("height.frag", HEIGHT)
    run("height.frag --size 1x2 --out color=a.png")
    run("height.frag --size 1x2 --out color=a.npy")
    run("height.frag --size 1x2 --out color=top.png --origin top")
    assert pixels("a.png") == pixels("top.png")[::-1] == [[[255, 0, 0, 255]], [[0, 0, 0, 255]]]
    assert np.load("a.npy")[:, 0, 0].tolist() == [0, 1]


def test_a_texture_comes_through_the_right_way_up_and_sets_the_size(run, write):
    write("copy.frag", "uniform sampler2D s; varying vec2 uv; void main() { gl_FragColor = texture2D(s, uv); }")
    Image.fromarray(np.uint8([[10, 20, 30], [40, 50, 60]])).save("grey.png")
    run("copy.frag --texture s=grey.png --out gl_FragColor=copy.png")
    assert pixels("copy.png") == [[[v, v, v, 255] for v in row] for row in ([10, 20, 30], [40, 50, 60])]


@pytest.mark.parametrize(("how", "value"), [("", 2), (":nearest:repeat", 1), (":border", 0)])
def test_sampler_words(run, write, how, value):
    write("far.frag", "uniform sampler2D s[2]; out float v; void main() { v = texture(s[1], vec2(1.45, 0.5)).r; }")
    out = run(f"far.frag --size 1x1 --texture s[1]=[[1,2],[1,2]]{how} --texture s[0]=zeros:1x1 --out v=-").out
    assert float(out) == value


def test_a_picture_takes_the_format_of_its_image(run, write):
    write(
        "corner.comp",
        """layout(rgba32f) uniform image2D colour; layout(r8ui) uniform uimage2D level;
        buffer B { vec4 seen[2]; };
        void main() { seen[0] = imageLoad(colour, ivec2(0)); seen[1] = vec4(imageLoad(level, ivec2(0))); }""",
    )
    Image.fromarray(np.uint8([[255], [0]])).save("a.png")
    out = run("corner.comp --groups 1 --image colour=a.png --image level=a.png --out seen=-").out
    assert out == "1.0 1.0 1.0 1.0\n255.0 0.0 0.0 1.0\n"


def test_one_of_several_outputs_can_be_saved(run, write):
    write("a.frag", "void main() { gl_FragData[0] = vec4(0); gl_FragData[1] = vec4(1); gl_FragData[2] = vec4(2); }")
    assert run("a.frag --size 1x1 --out gl_FragData[2]=-").out == "2.0 2.0 2.0 2.0\n"


@pytest.mark.parametrize(("out", "message"), [("a.png:20000x20000", "at most"), ("a.webp:20000x1", "cannot be saved")])
def test_a_picture_that_is_too_large(shdr, write, out, message):
    write("height.frag", HEIGHT)
    assert message in shdr(f"run height.frag --engine python --size 1x1 --out color={out}", status=1).err


def test_a_shadertoy_picture_is_opaque(run, write):
    write("toy.glsl", "void mainImage(out vec4 c, vec2 p) { c = vec4(1, 0, 0, 0); }")
    run("toy.glsl --out fragColor=a.png:1x1")
    assert pixels("a.png") == [[[255, 0, 0, 255]]]


def test_a_buffer_of_vectors_is_saved_as_a_picture_of_the_launch(run, write):
    write("a.cl", "kernel void k(global uchar4 *p) { p[get_global_id(0)] = (uchar4)(get_global_id(0)); }")
    run("a.cl --size 4x1 --out p=a.png")
    assert pixels("a.png") == [[[0] * 4, [1] * 4, [2] * 4, [3] * 4]]


@pytest.mark.parametrize("name", ["a.gif", "a.png", "a.webp", "a.tif"])
def test_frames_advance_the_time_and_make_an_animation(run, write, name):
    write("clock.glsl", "void mainImage(out vec4 c, vec2 p) { c = vec4(iTime, iFrame, 0, 1); }")
    run(f"clock.glsl --size 2x2 --frames 3 --fps 4 --out fragColor=a.npy --out fragColor={name}")
    assert np.load("a.npy")[:, 0, 0, :2].tolist() == [[0, 0], [0.25, 1], [0.5, 2]]
    with Image.open(name) as animation:
        animation.seek(2)
        assert animation.convert("RGB").getpixel((0, 0)) == (128, 255, 0)
        assert (animation.n_frames, animation.info.get("duration", 250)) == (3, 250)
