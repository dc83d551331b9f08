"""The `limits` option."""

import numpy as np
import pytest

import shdr
from shdr.cli import main

OUT = "layout(binding = 0) buffer Out { float o[]; };\n"


def buffers(count):
    blocks = "".join(f"layout(binding = {n}) buffer B{n} {{ float b{n}; }};" for n in range(1, count))
    return f"{blocks} void main() {{ o[0] = 0.0{''.join(f' + b{n}' for n in range(1, count))}; }}"


SHADERS = {
    "shared memory": ("vulkan", "shared float s[%d]; void main() { o[0] = s[1]; }".__mod__, 4096, "16,388 .* 16,384"),
    "invocations": (
        "webgpu",
        "layout(local_size_x = %d, local_size_y = 2) in; void main() {}".__mod__,
        128,
        "258 .* 256",
    ),
    "depth": ("opengl", "layout(local_size_z = %d) in; void main() {}".__mod__, 64, "65 invocations along z.* 64"),
    "push constants": (
        "vulkan",
        "layout(push_constant) uniform P { float p[%d]; }; void main() { o[0] = p[0]; }".__mod__,
        32,
        "132 .* 128",
    ),
    "uniform block": (
        "opengl",
        "uniform U { vec4 u[%d]; }; void main() { o[0] = u[0].x; }".__mod__,
        1024,
        "16,400 .* 16,384",
    ),
    "buffers": ("vulkan", buffers, 4, "5 storage buffers.* 4"),
    "textures": (
        "webgpu",
        "uniform sampler2D t[%d]; void main() { o[0] = textureLod(t[0], vec2(0), 0.0).x; }".__mod__,
        16,
        "17 textures.* 16",
    ),
    "sets": (
        "webgpu",
        "layout(set = %d, binding = 1) buffer B { float b; }; void main() { b = 1.0; }".__mod__,
        3,
        "5 .* 4",
    ),
}


@pytest.mark.parametrize("what", SHADERS)
def test_a_shader_may_reach_a_limit_but_not_pass_it(what):
    limits, source, most, figures = SHADERS[what]
    shdr.compile(OUT + source(most), limits=limits)
    shdr.compile(OUT + source(most + 1))
    with pytest.raises(shdr.CompileError, match=figures) as caught:
        shdr.compile(OUT + source(most + 1), limits=limits)
    assert caught.value.line == 2


def test_views_of_one_binding_and_unused_resources_do_not_count():
    views = "".join(f"layout(binding = 0) buffer V{n} {{ uint v{n}[]; }};" for n in range(4))
    unused = "shared float s[8192];" + "".join(
        f"layout(binding = {n}) buffer U{n} {{ float u{n}; }};" for n in range(1, 5)
    )
    shdr.compile(f"{OUT}{views}{unused} void main() {{ o[0] = v0[1] + v1[1] + v2[1] + v3[1]; }}", limits="vulkan")


def test_a_launch_may_reach_a_limit_but_not_pass_it():
    kernel = shdr.compile(OUT + "layout(local_size_x = 2) in; void main() { o[0] = 1.0; }", limits="opengl")
    one = np.zeros(1, np.float32)
    kernel[1, 65535].bind(np.zeros(1 << 22, np.float32))
    with pytest.raises(shdr.BindingError, match=r"65,536 workgroups along y.* 65,535"):
        kernel[1, 65536].bind(one)
    with pytest.raises(shdr.BindingError, match=r"16,777,220 bytes.* 16,777,216"):
        kernel[1].bind(np.zeros((1 << 22) + 1, np.float32))
    with pytest.raises(shdr.BindingError, match=r"2,048 invocations.* 1,024"):
        kernel.over(2048, local_size=2048)


def test_an_image_may_not_be_too_wide():
    kernel = shdr.compile(
        "layout(r32f) uniform image2D p; void main() { imageStore(p, ivec2(0), vec4(1)); }", limits="vulkan"
    )
    kernel[1].bind(np.zeros((1, 4096), np.float32))
    with pytest.raises(shdr.BindingError, match=r"4,097 texels.* 4,096"):
        kernel[1].bind(np.zeros((1, 4097), np.float32))


def test_local_memory_that_the_launch_sizes_counts_with_the_kernels_own():
    kernel = shdr.compile("kernel void k(local int *given) { local int own[2]; own[0] = given[0]; }", limits="opencl")
    kernel.over(1).bind(shdr.Local(32760))
    with pytest.raises(shdr.BindingError, match=r"32,772 .* 32,768"):
        kernel.over(1).bind(shdr.Local(32764))


def test_the_command_line_and_golden_tests_take_limits(tmp_path, capsys):
    (shader := tmp_path / "wide.comp").write_text(OUT + "layout(local_size_x = 256) in; void main() { o[0] = 1.0; }")
    assert [main(["check", str(shader), "--limits", api]) for api in ("webgpu", "vulkan")] == [0, 1]
    (tmp_path / "wide.test.toml").write_text('shdr = 1\nshader = "wide.comp"\nlimits = "vulkan"\ninputs.o = [0]')
    assert main(["test", str(tmp_path)]) == 1
    assert "Vulkan promises only 128" in capsys.readouterr().out


def test_webgpu_also_wants_wgsls_barriers_in_uniform_control_flow():
    source = """@compute @workgroup_size(2) fn main(@builtin(local_invocation_index) i: u32) {
        if i < 2 { workgroupBarrier(); }
    }"""
    shdr.compile(source, language="wgsl")
    with pytest.raises(shdr.CompileError, match="uniform"):
        shdr.compile(source, language="wgsl", limits="webgpu")


def test_constant_memory_is_smaller_than_global():
    kernel = shdr.compile("kernel void k(global char *g, constant char *c) { *g = *c; }", limits="opencl")
    small, large = np.zeros(65536, np.int8), np.zeros(65537, np.int8)
    kernel.over(1).bind(large, small)
    with pytest.raises(shdr.BindingError, match=r"65,537 bytes.* 65,536"):
        kernel.over(1).bind(small, large)


def test_hlsl_registers_of_one_number_are_separate_buffers():
    pytest.importorskip("slangpy")
    pair = "StructuredBuffer<int> a{0} : register(t{0}); RWStructuredBuffer<int> b{0} : register(u{0});\n"
    main = "[numthreads(1, 1, 1)] void main() { b0[0] = a0[0]; b1[0] = a1[0]; b2[0] = a2[0]; }"
    with pytest.raises(shdr.CompileError, match="6 storage buffers"):
        shdr.compile("".join(map(pair.format, range(3))) + main, language="hlsl", limits="vulkan")
