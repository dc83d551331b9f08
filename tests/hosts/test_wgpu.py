import asyncio
import importlib
import shutil
import subprocess

import numpy as np
import pytest

wgpu = pytest.importorskip("wgpu")

ADD = """
    override gain: u32 = 1;
    @group(0) @binding(0) var<uniform> lift: u32;
    @group(1) @binding(3) var<storage, read_write> x: array<u32>;
    @compute @workgroup_size(2) fn add(@builtin(global_invocation_id) id: vec3u) {
        x[id.x] += gain * lift + arrayLength(&x);
    }
    @vertex fn corner() -> @builtin(position) vec4f { return vec4f(); }"""


@pytest.fixture(scope="module")
def device():
    importlib.import_module("shdr.wgpu")
    return wgpu.gpu.request_adapter_sync().request_device_sync(required_features=["timestamp-query"])


def pipeline_of(device, code, layout="auto", **stage):
    module = device.create_shader_module(code=code, label="a.comp" * str(code).startswith("#version"))
    return device.create_compute_pipeline(layout=layout, compute={"module": module, **stage})


def group_of(device, layout, resources):
    entries = [{"binding": binding, "resource": each} for binding, each in resources.items()]
    return device.create_bind_group(layout=layout, entries=entries)


def recorded(device, pipeline, *groups, offsets=(), count=1):
    encoder = device.create_command_encoder()
    computing = encoder.begin_compute_pass()
    computing.set_pipeline(pipeline)
    for index, resources in enumerate(groups):
        group = group_of(device, pipeline.get_bind_group_layout(index), resources)
        computing.set_bind_group(index, group, offsets[index] if offsets else [])
    computing.dispatch_workgroups(count) if isinstance(count, int) else computing.dispatch_workgroups_indirect(count, 4)
    computing.end()
    return encoder.finish()


def buffer_of(device, values, usage="STORAGE|UNIFORM|INDIRECT|COPY_SRC|COPY_DST"):
    return device.create_buffer_with_data(data=np.uint32(values), usage=usage)


def read(device, buffer, format="I"):
    return device.queue.read_buffer(buffer).cast(format).tolist()


def test_commands_see_uniforms_and_indirect_counts_as_they_are_at_submission(device):
    lift, x, counts = buffer_of(device, [0]), buffer_of(device, [0] * 6), buffer_of(device, [9, 0, 1, 1])
    commands = recorded(device, pipeline_of(device, ADD, constants={"gain": 10.0}), {0: lift}, {3: x}, count=counts)
    device.queue.write_buffer(lift, 0, np.uint32([5]))
    device.queue.write_buffer(counts, 4, np.uint32([7, 2]), 4)
    device.queue.submit([commands])
    assert read(device, x) == [56] * 4 + [0] * 2
    with pytest.raises(wgpu.GPUValidationError, match="submitted already"):
        device.queue.submit([commands])


def layout_of(device, *buffers):
    entries = [
        {"binding": at, "visibility": "COMPUTE", "buffer": each} for at, each in zip((0, 3), buffers, strict=True)
    ]
    return device.create_pipeline_layout(
        bind_group_layouts=[device.create_bind_group_layout(entries=[e]) for e in entries]
    )


def test_dynamic_offsets_add_to_a_bindings_own(device):
    layout = layout_of(device, {"has_dynamic_offset": True}, {"type": "storage", "has_dynamic_offset": True})
    pipeline, lifts, x = pipeline_of(device, ADD, layout), buffer_of(device, range(32)), buffer_of(device, [0] * 20)
    groups = {0: {"buffer": lifts, "offset": 32, "size": 4}}, {3: {"buffer": x, "size": 12}}
    device.queue.submit([recorded(device, pipeline, *groups, offsets=([64], [32]), count=2)])
    assert read(device, x) == [0] * 8 + [27] * 3 + [0] * 9
    for offsets, complaint in (([4], [0]), "multiple"), (([0], [96]), "not within"), (([], [0]), "1 dynamic"):
        with pytest.raises(wgpu.GPUValidationError, match=complaint):
            recorded(device, pipeline, *groups, offsets=offsets)


def test_mistakes_are_validation_errors(device):
    pipeline, one, other = pipeline_of(device, ADD), buffer_of(device, [0]), buffer_of(device, [0], "MAP_READ")
    for mistake, complaint in [
        (lambda: pipeline_of(device, "fn f() {\n missing(); }"), "shader.wgsl:2:"),
        (lambda: pipeline_of(device, ADD, entry_point="corner"), "compute entry points: add"),
        (lambda: pipeline_of(device, ADD, constants={"gian": 1}), "gian"),
        (lambda: pipeline_of(device, ADD, layout_of(device, {}, {"type": "read-only-storage"})), "read-only storage"),
        (lambda: recorded(device, pipeline, {0: one}), "group 1 is not set"),
        (lambda: recorded(device, pipeline, {0: one}, {}), "binding 3, a storage buffer, is not given"),
        (lambda: recorded(device, pipeline, {0: other}, {3: one}), "usage UNIFORM"),
        (lambda: recorded(device, pipeline, {0: one}, {3: {"buffer": one, "size": 2}}), "needs 4 bytes"),
        (lambda: recorded(device, pipeline, {0: one}, {3: one}, count=1 << 16), "workgroups-per-dimension"),
    ]:
        with pytest.raises(wgpu.GPUValidationError, match=complaint):
            mistake()
    commands = recorded(device, pipeline, {0: one}, {3: one})
    one.destroy()
    with pytest.raises(wgpu.GPUValidationError, match="destroyed"):
        device.queue.submit([commands])


def test_rendering_says_that_it_is_not_supported(device):
    with pytest.raises(NotImplementedError, match="render pipelines are not supported"):
        device.create_render_pipeline(layout="auto", vertex={"module": device.create_shader_module(code=ADD)})


def test_copies_timestamps_and_an_awaited_map(device):
    source, target = buffer_of(device, [1, 2, 3, 4]), buffer_of(device, [9] * 4, "MAP_READ|COPY_DST")
    times, stamps = (
        buffer_of(device, [0] * 4, "QUERY_RESOLVE|COPY_SRC"),
        device.create_query_set(type="timestamp", count=2),
    )
    encoder = device.create_command_encoder()
    writes = {"query_set": stamps, "beginning_of_pass_write_index": 0, "end_of_pass_write_index": 1}
    encoder.begin_compute_pass(timestamp_writes=writes).end()
    encoder.resolve_query_set(stamps, 0, 2, times, 0)
    encoder.clear_buffer(source, 4, 4)
    encoder.copy_buffer_to_buffer(source, 4, target, 0, 12)
    device.queue.submit([encoder.finish()])

    async def mapped():
        await target.map_async("READ")
        return target.read_mapped().cast("I").tolist()

    assert asyncio.run(mapped()) == [0, 3, 4, 9]
    first, last = read(device, times, "Q")
    assert 0 < first <= last


SAMPLE = """
    @group(0) @binding(0) var source: texture_2d<f32>;
    @group(0) @binding(1) var how: sampler;
    @group(0) @binding(2) var result: texture_storage_2d<FORMAT, write>;
    @compute @workgroup_size(1) fn main() {
        textureStore(result, vec2(0), textureSampleLevel(source, how, vec2(1.25), 1.0)); }"""


def sampled(device, format, texel, result_format="rgba32float"):
    """Samples level 1 of layer 1, whose first texel is given, beyond the edge."""
    source = device.create_texture(size=(4, 4, 2), mip_level_count=2, format=format, usage="TEXTURE_BINDING|COPY_DST")
    result = device.create_texture(size=(1, 1), format=result_format, usage="STORAGE_BINDING|COPY_SRC")
    device.queue.write_texture({"texture": source, "mip_level": 1, "origin": (0, 0, 1)}, texel, {}, (1, 1, 1))
    sampler = device.create_sampler(address_mode_u="repeat", address_mode_v="repeat")
    resources = {0: source.create_view(dimension="2d", base_array_layer=1), 1: sampler, 2: result.create_view()}
    device.queue.submit([recorded(device, pipeline_of(device, SAMPLE.replace("FORMAT", result_format)), resources)])
    return device.queue.read_texture({"texture": result}, {}, (1, 1, 1))


@pytest.mark.parametrize(
    ("format", "texel", "colour"),
    [
        ("rg16float", np.float16([1.5, -2]), [1.5, -2, 0, 1]),
        ("bgra8unorm-srgb", np.uint8([255, 0, 188, 51]), [0.50289, 0, 1, 0.2]),
        ("rgb10a2unorm", np.uint32([1023 | 341 << 20 | 2 << 30]), [1, 0, 1 / 3, 2 / 3]),
        ("rg11b10ufloat", np.uint32([15 << 6 | (16 << 6 | 32) << 11 | 14 << 27]), [1, 3, 0.5, 1]),
        ("rgb9e5ufloat", np.uint32([1 | 2 << 9 | 3 << 18 | 25 << 27]), [2, 4, 6, 1]),
    ],
)
def test_a_view_is_sampled_in_its_format(device, format, texel, colour):
    assert sampled(device, format, texel).cast("f").tolist() == pytest.approx(colour, abs=1e-5)


def test_a_storage_texture_may_have_blue_first(device):
    assert sampled(device, "rgba8unorm", np.uint8([1, 2, 3, 4]), "bgra8unorm").tolist() == [3, 2, 1, 4]


def test_texture_copies_follow_the_buffers_layout(device):
    rows = np.arange(2 * 3 * 64, dtype=np.uint32).reshape(2, 3, 64)
    settings = {"size": (3, 3, 2), "dimension": "3d", "format": "r32uint", "usage": "COPY_SRC|COPY_DST"}
    buffer, one, other = buffer_of(device, rows), device.create_texture(**settings), device.create_texture(**settings)
    layout, encoder = {"buffer": buffer, "bytes_per_row": 256, "rows_per_image": 3}, device.create_command_encoder()
    encoder.copy_buffer_to_texture(layout | {"offset": 4}, {"texture": one}, (2, 2, 2))
    encoder.copy_texture_to_texture({"texture": one}, {"texture": other, "origin": {"x": 1, "y": 1}}, (2, 2, 2))
    encoder.copy_texture_to_buffer({"texture": other}, layout, (3, 3, 2))
    device.queue.submit([encoder.finish()])
    rows[..., :3] = np.pad(rows[:, :2, 1:3], ((0, 0), (1, 0), (1, 0)))
    assert read(device, buffer) == rows.ravel().tolist()


def test_glsl_with_immediates(device):
    code = """#version 450
        layout(push_constant) uniform P { uint a, b; };
        layout(set = 0, binding = 0) buffer B { uint first; uint rest[]; };
        void main() { first = a; rest[0] = b + rest.length(); }"""
    pipeline, x, encoder = pipeline_of(device, code), buffer_of(device, [0] * 3), device.create_command_encoder()
    computing = encoder.begin_compute_pass()
    computing.set_pipeline(pipeline)
    computing.set_bind_group(0, group_of(device, pipeline.get_bind_group_layout(0), {0: x}))
    computing.set_immediates(4, np.uint32([40]))
    computing.dispatch_workgroups(1)
    computing.set_immediates(0, np.uint32([9, 9]))
    computing.end()
    device.queue.submit([encoder.finish()])
    assert read(device, x) == [0, 42, 0]


@pytest.mark.skipif(not shutil.which("glslangValidator"), reason="needs glslangValidator")
def test_spirv_with_a_specialization_constant(device, tmp_path):
    (tmp_path / "a.comp").write_text("""#version 450
        layout(constant_id = 7) const uint GAIN = 1;
        layout(set = 1, binding = 2) buffer B { uint x[]; };
        void main() { x[gl_GlobalInvocationID.x] *= GAIN; }""")
    subprocess.run(["glslangValidator", "-V", "-g0", "a.comp"], cwd=tmp_path, check=True, capture_output=True)
    pipeline, x = pipeline_of(device, (tmp_path / "comp.spv").read_bytes(), constants={7: 3}), buffer_of(device, [1, 2])
    device.queue.submit([recorded(device, pipeline, {}, {2: x}, count=2)])
    assert read(device, x) == [3, 6]


def test_wgpus_own_subgroup_feature_needs_no_directive(device):
    code = """@group(0) @binding(0) var<storage, read_write> x: array<u32>;
        @compute @workgroup_size(3) fn main(@builtin(local_invocation_index) i: u32) { x[i] = subgroupAdd(x[i]); }"""
    with pytest.raises(wgpu.GPUValidationError, match="enable subgroups"):
        pipeline_of(device, code)
    device = device.adapter.request_device_sync(required_features=["subgroup"])
    device.queue.submit([recorded(device, pipeline_of(device, code), {0: (x := buffer_of(device, [1, 2, 4]))})])
    assert read(device, x) == [7] * 3
