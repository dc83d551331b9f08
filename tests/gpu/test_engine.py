import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import shdr
from shdr.cli import main
from shdr.engines.gpu import residence

ADD = """layout(local_size_x = 4) in;
    buffer Values { float values[]; };
    uniform float amount;
    void main() { values[gl_GlobalInvocationID.x] += amount; }"""


def test_uniforms_of_every_form(gpu):
    kernel = gpu("""#version 450
        struct Light { vec3 colour; bool on; };
        uniform Light lights[2];
        uniform mat2x3 m;
        uniform double precise_one = 7;
        layout(push_constant) uniform Push { layout(row_major) mat2 r; int sample_counts[3]; } push;
        layout(set = 1, binding = 0) uniform Block { float f[2]; };
        layout(set = 0, binding = 0) buffer Out { uint count; float seen[]; };
        void main() {
            float all[] = {lights[1].colour.z, float(lights[1].on), m[1][2], float(precise_one), push.r[0][1],
                           push.sample_counts[2], f[1]};
            for (int i = 0; i < 7; i++) seen[i] = all[i];
            count = seen.length();
        }""")
    count, seen = np.zeros(1, np.uint32), np.zeros(7, np.float32)
    lights = [{"colour": (0, 0, 0), "on": False}, {"colour": (1, 2, 3), "on": True}]
    push = {"r": [[1, 2], [3, 4]], "sample_counts": [7, 8, 9]}
    kernel[1](count=count, seen=seen, lights=lights, m=[[1, 2, 3], [4, 5, 6]], push=push, f=[10, 11])
    assert (count[0], seen.tolist()) == (7, [3, 1, 6, 7, 2, 9, 11])


def test_exactly_the_invocations_asked_for_run(gpu):
    kernel = gpu("buffer B { uint ids[]; }; void main() { ids[gl_GlobalInvocationID.x] = gl_GlobalInvocationID.x; }")
    ids = np.zeros(80, np.uint32)
    kernel.over(71, offset=2)(ids)
    assert ids.tolist() == [0, 0, *range(2, 73), *[0] * 7]


def test_more_workgroups_than_the_driver_takes_at_once(gpu):
    kernel = gpu(
        "buffer B { uint ids[]; }; void main() { ids[gl_WorkGroupID.y] = gl_NumWorkGroups.y - gl_WorkGroupID.y; }"
    )
    ids = np.zeros(70_000, np.uint32)
    kernel[1, 70_000](ids)
    assert np.array_equal(ids, np.arange(70_000, 0, -1))


def test_blocks_that_share_a_binding_and_counters(gpu):
    kernel = gpu("""#version 430
        layout(binding = 2) buffer Scalars { int scalars[]; };
        layout(binding = 2) readonly buffer Pairs { ivec2 pairs[]; };
        layout(binding = 1, offset = 4) uniform atomic_uint counter;
        void main() { scalars[2] = pairs[0].y + int(atomicCounterIncrement(counter)); }""")
    scalars, counter = np.int32([1, 2, 3, 4]), np.uint32([10])
    kernel[1](scalars=scalars, counter=counter)
    assert (scalars.tolist(), counter[0]) == ([1, 2, 12, 4], 11)


@pytest.mark.parametrize(
    ("sampler", "shape", "lookup"),
    [
        ("sampler1D", (4, 2), "textureLod(t, p.x, 0.5)"),
        ("sampler2D", (4, 4, 3), "textureLod(t, p.xy, 0.5)"),
        ("sampler2DArray", (3, 4, 4), "textureLod(t, p, 1)"),
        ("sampler3D", (4, 4, 4, 4), "textureLod(t, p, 0)"),
        ("samplerCube", (6, 4, 4, 4), "textureLod(t, vec3(p.xy / 4, -1), 0)"),
        ("samplerBuffer", (16, 4), "texelFetch(t, int(gl_GlobalInvocationID.x))"),
        ("sampler2DShadow", (4, 4), "vec4(textureLod(t, vec3(p.xy, 0.5), 0))"),
    ],
)
def test_textures_are_sampled_as_on_the_cpu(gpu, sampler, shape, lookup):
    text = f"""#version 430
        uniform {sampler} t; uniform writeonly image1D result;
        void main() {{
            vec3 p = vec3(1, 2, 3) * (float(gl_GlobalInvocationID.x) - 3) / 16;
            imageStore(result, int(gl_GlobalInvocationID.x), {lookup});
        }}"""
    texels = np.random.default_rng(0).random(shape, np.float32)
    for wrap in "mirror", "border":
        texture = shdr.Texture(texels, wrap=wrap, border=(0.25, 0, 1, 0.5), mipmaps=True)
        got, expected = np.zeros((2, 8, 4), np.float32)
        gpu(text)(t=texture, result=got)
        shdr.compile(text, engine="python")(t=texture, result=expected)
        np.testing.assert_allclose(got, expected, atol=1 / 128)


def test_a_separate_sampler_sets_its_textures_state(gpu):
    kernel = gpu("""#version 450
        uniform texture2D t; uniform sampler s; buffer B { float seen; };
        void main() { seen = textureLod(sampler2D(t, s), vec2(1.3, 0), 0).x; }""")
    seen = np.zeros(1, np.float32)
    kernel[1](t=np.float32([[1, 2]]), s=shdr.Texture(filter="nearest", wrap="repeat"), seen=seen)
    assert seen[0] == 1


def test_fragment_inputs_outputs_and_discard(gpu):
    kernel = gpu("""#version 430
        in vec2 uv;
        in Given { flat int base; float shade; } given;
        layout(location = 0) out vec3 colour;
        layout(location = 2) out int number;
        void main() {
            if (gl_FragCoord.x < 1 && gl_FragCoord.y < 1) discard;
            colour = vec3(uv, given.shade);
            number = given.base + int(gl_FragCoord.x);
        }""")
    colour, number = np.full((2, 2, 3), 9, np.float16), np.full((2, 2), 9, np.int16)
    kernel(colour=colour, number=number, **{"given.base": 5, "given.shade": np.float32([[1, 2], [3, 4]])})
    assert colour.tolist() == [[[9, 9, 9], [0.75, 0.25, 2]], [[0.25, 0.75, 3], [0.75, 0.75, 4]]]
    assert number.tolist() == [[9, 6], [5, 6]]


def test_a_pipeline_keeps_its_buffers_on_the_device(gpu, monkeypatch):
    copies = []
    for name in "upload", "download":
        real = getattr(residence.GlBuffer, name)
        monkeypatch.setattr(residence.GlBuffer, name, lambda *args, n=name, r=real: (copies.append(n), r(*args)))
    add, values = gpu(ADD), np.zeros(4, np.float32)
    (add.bind(values, amount=1) >> add.bind(values, amount=10)).repeat(3)()
    assert (values.tolist(), copies) == ([33] * 4, ["upload", "download"])


def test_a_pipeline_mixes_engines_views_and_forms(gpu):
    square = gpu("""layout(r32f) uniform image2D i;
        void main() { ivec2 p = ivec2(gl_GlobalInvocationID); imageStore(i, p, imageLoad(i, p) * imageLoad(i, p)); }""")
    add, values = gpu(ADD), np.zeros(8, np.float32)
    steps = add.bind(values, amount=1) >> add.bind(values[4:], amount=1) >> square.bind(values.reshape(2, 4))
    steps = steps >> shdr.compile(ADD, engine="python").bind(values, amount=10) >> add.bind(values[:4], amount=100)
    steps.submit().result()
    assert values.tolist() == [111] * 4 + [14] * 4


def test_overlapping_views_in_one_step_are_refused(gpu):
    kernel, values = gpu("buffer A { int a[]; }; buffer B { int b[]; }; void main() { a[0] = b[0]; }"), np.int32([1, 2])
    with pytest.raises(shdr.BindingError, match="share memory"):
        kernel[1](values, values[1:])


def test_any_thread_may_launch(gpu):
    add, values = gpu(ADD), np.zeros((8, 4), np.float32)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda row: add(values[row], amount=row), range(8)))
    assert values[:, 0].tolist() == list(range(8))


def test_a_timeout_ends_a_pipeline_and_the_kernel_works_again(gpu):
    add, values = gpu(ADD), np.zeros(4, np.float32)
    with pytest.raises(shdr.Timeout):
        add.with_options(timeout=0.1).bind(values, amount=1).repeat(10**9)()
    add(values, amount=2)
    assert values.tolist() == [2] * 4


def test_the_drivers_complaint_points_at_the_source(gpu):
    kernel = gpu("#version 430\n\nuniform writeonly image2D many[400];\nvoid main() { imageSize(many[0]); }")
    with pytest.raises(shdr.CompileError, match="refuses this shader") as caught:
        kernel[1](many=[np.ones((1, 1), np.float32)] * 400)
    assert caught.value.line == 3


def test_opencl_is_refused():
    with pytest.raises(shdr.ShdrError, match="not OpenCL"):
        shdr.compile("kernel void f(global int *p) { *p = 1; }", engine="gpu")(np.int32([0]))


def test_with_no_driver_the_message_is_clear(tmp_path, monkeypatch):
    monkeypatch.setenv("GLCONTEXT_LINUX_LIBEGL", str(tmp_path / "absent.so"))
    (tmp_path / "add.comp").write_text(ADD)
    words = ["run", tmp_path / "add.comp", "--engine=gpu", "--buffer=values=1,2,3,4", "--uniform=amount=1"]
    result = subprocess.run([sys.executable, "-m", "shdr", *words], capture_output=True, text=True)
    assert result.returncode == 1
    assert "found no OpenGL 4.3 driver" in result.stderr or "needs moderngl" in result.stderr
    assert "Traceback" not in result.stderr


def test_diff_shows_where_the_results_part(driver, tmp_path, capsys, monkeypatch):
    (tmp_path / "add.comp").write_text(ADD)
    words = ["diff", str(tmp_path / "add.comp"), "--engine=python", "--buffer=values=1,2,3,4", "--uniform=amount=1"]
    assert main(words) == 0
    assert "values: identical" in capsys.readouterr().out

    monkeypatch.setattr(residence.GlBuffer, "download", lambda buffer, *_: np.copyto(buffer.arrays[0], [2, 3, 9, 5]))
    assert main(words) == 1
    assert "1 of 4 values differ, by up to 5\n    values[2]: CPU 4.0, GPU 9.0" in capsys.readouterr().out


def test_outputs_share_a_location_by_component(gpu):
    kernel = gpu("""#version 450
        layout(location = 0, component = 1) out vec3 rest; layout(location = 0) out float red;
        void main() { rest = vec3(2, 3, 4); red = 1; }""")
    colour = np.zeros((1, 1, 4), np.float32)
    kernel(rest=colour, red=colour)
    assert colour.ravel().tolist() == [1, 2, 3, 4]
    with pytest.raises(shdr.BindingError, match="same array"):
        kernel(rest=colour, red=colour.copy())


def test_inputs_have_derivatives_up_to_the_edge_of_an_odd_viewport(gpu):
    kernel = gpu("#version 430\nin float ramp; out vec2 slope; void main() { slope = vec2(dFdx(ramp), dFdy(ramp)); }")
    y, x = np.indices((3, 5), np.float32)
    slope = np.zeros((3, 5, 2), np.float32)
    kernel(ramp=2 * x - 7 * y, slope=slope)
    assert (slope == (2, -7)).all()


@pytest.mark.parametrize(("layout", "rows"), [("", [1.5, 0.5, 0]), (", pixel_center_integer", [1, 0, 0])])
def test_an_upper_left_origin_is_the_viewports(gpu, layout, rows):
    kernel = gpu(f"""#version 430
        layout(origin_upper_left{layout}) in vec4 gl_FragCoord; out float y;
        void main() {{ y = gl_FragCoord.y; }}""")
    y = np.zeros((3, 1), np.float32)
    kernel.over(1, 2)(y=y)
    assert y.ravel().tolist() == rows


def test_a_subpass_input_is_read_at_the_pixel(gpu):
    kernel = gpu(
        "#version 450\nuniform isubpassInput before; out int after; void main() { after = subpassLoad(before).x; }"
    )
    before, after = np.int32([[1, 2, 3], [4, 5, 6]]), np.zeros((2, 3), np.int32)
    kernel(before=before, after=after)
    assert np.array_equal(after, before)


def test_what_a_driver_would_silently_do_otherwise_is_refused(gpu):
    kernel = gpu("#version 430\nuniform sampler2D t; out float a, b; void main() { a = b = texture(t, vec2(1)).x; }")
    t, a, b = np.ones((3, 2, 2), np.float32)
    with pytest.raises(shdr.BindingError, match="'t' must be normalised"):
        kernel(t=shdr.Texture(t, normalised=False), a=a, b=b)
    with pytest.raises(shdr.BindingError, match="'b' must cover the viewport, 2x2"):
        kernel.over(2, 2)(t=t, a=a, b=b[:1])


def test_what_only_glslang_lets_pass_reaches_no_driver(gpu):
    kernel = gpu("""#version 450
        readonly uniform Given { int packed; };
        writeonly buffer A { int sum; }; writeonly buffer B { int swapped; };
        void main() { sum += packed; atomicCompSwap(swapped, 1, packed); }""")
    total, swapped = np.int32([1]), np.int32([1])
    kernel[1](total, swapped, packed=5)
    assert (total[0], swapped[0]) == (6, 5)


def test_depths_are_compared_as_on_the_cpu_or_refused(gpu):
    kernel = gpu("#version 430\nuniform sampler2DShadow t; out float lit; void main() { lit = texture(t, vec3(2)); }")
    lit = np.zeros((1, 1), np.float32)
    kernel(t=np.uint8([[255]]), lit=lit)
    assert lit == 1  # the reference is clamped to the format's range
    with pytest.raises(shdr.BindingError, match="between 0 and 1"):
        kernel(t=np.float32([[3]]), lit=lit)


def test_an_external_texture_is_a_plain_one_and_a_multisampled_one_is_refused(gpu):
    text = "#version 430\nuniform TYPE t; out float seen; void main() { seen = texelFetch(t, ivec2(0), 0).x; }"
    t, seen = np.float32([[3]]), np.zeros((1, 1), np.float32)
    gpu(text, defines={"TYPE": "samplerExternalOES"})(t=t, seen=seen)
    assert seen == 3
    with pytest.raises(shdr.CompileError, match="multisampled"):
        gpu(text, defines={"TYPE": "sampler2DMS"})(t=t, seen=seen)


def test_uniform_blocks_of_one_binding_are_read_as_on_the_cpu(gpu):
    kernel = gpu("""#version 430
        layout(binding = 0) uniform Long { ivec4 first; int second; }; layout(binding = 0) uniform Short { int head; };
        buffer B { int seen; };
        void main() { seen = second + head; }""")
    seen = np.zeros(1, np.int32)
    kernel[1](seen, first=(1, 0, 0, 0), second=20)
    assert seen[0] == 21
    kernel[1](seen, first=(1, 0, 0, 0), second=20, head=300)
    assert seen[0] == 320


def test_texture_settings_agree_with_the_cpu(gpu):
    source = """#version 430
        uniform sampler2D s; in vec2 uv; layout(location = 0) out vec4 colour;
        void main() { colour = (textureLod(s, uv * 3.1 - 1.0, 0.0) + textureLod(s, uv * 3.1 - 1.0, 0.25)) / 2.0; }"""
    texels = np.random.default_rng(0).integers(0, 256, (4, 4, 4), np.uint8)
    texture = shdr.Texture(texels, wrap=("mirror", "repeat"), mag_filter="nearest", srgb=True)
    got, expected = np.zeros((2, 8, 8, 4), np.uint8)
    gpu(source)(s=texture, colour=shdr.Texture(got, srgb=True))
    shdr.compile(source)(s=texture, colour=shdr.Texture(expected, srgb=True))
    np.testing.assert_allclose(got.astype(int), expected, atol=2)


def test_moderngl_keeps_its_default_context(driver):
    import moderngl

    assert moderngl._store.default_context is None
