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


def test_a_shadertoy_picture_is_opaque(run, write):
    write("toy.glsl", "void mainImage(out vec4 c, vec2 p) { c = vec4(1, 0, 0, 0); }")
    run("toy.glsl --out fragColor=a.png:1x1")
    assert pixels("a.png") == [[[255, 0, 0, 255]]]


def test_a_buffer_of_vectors_is_saved_as_a_picture_of_the_launch(run, write):
    write("a.cl", "kernel void k(global uchar4 *p) { p[get_global_id(0)] = (uchar4)(get_global_id(0)); }")
    run("a.cl --size 4x1 --out p=a.png")
    assert pixels("a.png") == [[[0] * 4, [1] * 4, [2] * 4, [3] * 4]]


def test_frames_advance_the_time_and_make_an_animation(run, write):
    write("clock.glsl", "void mainImage(out vec4 c, vec2 p) { c = vec4(iTime, iFrame, 0, 1); }")
    outcome = run("clock.glsl --size 2x2 --frames 3 --fps 4 --out fragColor=a.npy --out fragColor=a.gif")
    assert "3/3 frames" in outcome.err
    assert np.load("a.npy")[:, 0, 0, :2].tolist() == [[0, 0], [0.25, 1], [0.5, 2]]
    with Image.open("a.gif") as animation:
        assert (animation.n_frames, animation.info["duration"]) == (3, 250)
