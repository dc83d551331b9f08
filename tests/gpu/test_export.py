from pathlib import Path

import numpy as np
import pytest

import shdr
from shdr.front.glsl.export import TARGETS, export

EXAMPLES = Path(__file__).parents[2] / "examples"
every_target = pytest.mark.parametrize("target", TARGETS)


def exported(text, target, **options):
    return export(shdr.compile(text, engine="python", **options).module, target)


def test_glslang_accepts_each_example(validate):
    paths = [*EXAMPLES.rglob("*.comp"), *EXAMPLES.rglob("*.frag")]
    kernels = [shdr.load(path, engine="python", defines={"REAL": "float"}) for path in paths]
    assert len(kernels) > 20
    for target in TARGETS:
        validate(target, *((export(kernel.module, target), kernel.kind) for kernel in kernels))


DESKTOP = """#version 450
    layout(local_size_x_id = 0) in;
    layout(constant_id = 1) const float GAIN = 2;
    layout(push_constant) uniform Push { int shift; } push;
    layout(set = 1, binding = 0) buffer Out { float first; layout(offset = 16) float values[]; };
    uniform uint count;
    struct Pair { float a; uvec2 b; };
    float scaled = GAIN * count;
    float round(float x) { return x + 100; }
    double never_called() { return 1.0lf; }
    void main() {
        Pair pairs[] = {{1, ivec2(2, 3)}, {4, {5, 6}}};
        const float half_count = count / 2;
        values[0] = scaled + push.shift;
        values[1] = pairs[1].a - (pairs[0].b.y - -1);
        values[2] = half_count.xx.y + vec3(0).length();
        values[3] = round(1) + round(vec2(1.2)).x;
        values[4] = count > 3 ? 1 : 0.5;
        for (int i = 0, j = 2; i < j; i++) switch (count) { case 5: values[5] += 1; default:; }
    }"""


@every_target
def test_an_export_is_valid_and_computes_the_same(target, validate):
    text = exported(DESKTOP, target, constants={"GAIN": 3})
    validate(target, (text, "compute"))
    memory = np.zeros(10, np.float32)
    shdr.compile(text, engine="python")[1](Out=shdr.Raw(memory), count=5, **{"push.shift": 1})
    assert memory[4:].tolist() == [16, 0, 5, 102, 1, 2]


@every_target
def test_old_fragment_shaders_are_modernised(target, validate):
    text = """uniform sampler2D texture; uniform float sample; varying vec2 uv;
        void main() { gl_FragData[1] = texture2D(texture, uv + gl_TexCoord[0].st) * sample; }"""
    validate(target, (exported(text, target), "fragment"))


@every_target
def test_vulkan_resources(target, validate):
    text = """#version 450
        layout(set = 0, binding = 0) uniform texture2D picture;
        layout(set = 1, binding = 0) uniform sampler smoothly;
        layout(set = 2, binding = 0, rgba8) uniform image2D result;
        layout(scalar, set = 2, binding = 1) buffer Weights { float weights[]; };
        vec4 look(texture2D t, sampler s) { return textureLod(sampler2D(t, s), vec2(weights[0]), 0); }
        void main() { imageStore(result, ivec2(gl_GlobalInvocationID), look(picture, smoothly)); }"""
    validate(target, (exported(text, target), "compute"))


def test_what_only_vulkan_has(validate):
    text = """#version 450
        #extension GL_EXT_shader_explicit_arithmetic_types : require
        layout(buffer_reference) buffer Node;
        layout(buffer_reference, scalar) buffer Node { Node next; f16vec3 value; };
        layout(scalar) buffer Data { vec3 points[]; };
        layout(push_constant) uniform Push { Node head; };
        void main() { points[0] = subgroupAdd(head.next.value); debugPrintfEXT("%f", atomicAdd(points[1].x, 1)); }"""
    validate("glsl-vulkan", (exported(text, "glsl-vulkan"), "compute"))


def test_bindings_are_kept_unless_they_would_collide():
    text = """layout(binding = 3) buffer A { int a; }; layout(binding = 3) uniform B { int b; }; uniform int c;
        void main() { a = b + c; }"""
    assert exported(text, "glsl-430").count("binding = 3") == 2
    vulkan = exported(text, "glsl-vulkan")
    for declaration in "binding = 3) buffer A", "binding = 0) uniform B", "binding = 4) uniform Uniforms":
        assert declaration in vulkan


@pytest.mark.parametrize(
    ("target", "declaration", "statement", "message"),
    [
        ("glsl-es-310", "double d;", "d = d * d;", "the type double"),
        (
            "glsl-es-310",
            "layout(rgba8) uniform image2D i;",
            "imageStore(i, ivec2(0), imageLoad(i, ivec2(1)));",
            "both read",
        ),
        ("glsl-es-310", "uniform writeonly image2D i;", "imageStore(i, ivec2(0), vec4(0));", "no format"),
        ("glsl-es-310", "uniform sampler1D t;", "texelFetch(t, 0, 0);", "sampler1D"),
        ("glsl-430", "layout(scalar) buffer B { vec3 p[]; };", "p[0].x = 1;", "memory layout of 'B'"),
        ("glsl-430", "buffer B { uint8_t bytes[]; };", "bytes[0]++;", "uint8_t"),
        ("glsl-vulkan", "layout(binding = 0) uniform atomic_uint n;", "atomicCounterIncrement(n);", "atomic counters"),
    ],
)
def test_what_a_profile_lacks_is_refused_only_where_it_is_used(target, declaration, statement, message):
    with pytest.raises(shdr.CompileError, match=f"cannot express .*{message}") as caught:
        exported(f"#version 450\n{declaration}\nvoid main() {{ {statement} }}", target)
    assert caught.value.line == 2
    assert "void main" in exported(f"#version 450\n{declaration}\nvoid main() {{}}", target)


def test_long_generated_code():
    chain = " else ".join(f"if (x == {n}) x = 0;" for n in range(500))
    text = exported(f"buffer B {{ int x; }}; void main() {{ {chain} x = {' + '.join('x' * 2000)}; }}", "glsl-430")
    assert (text.count("} else if"), text.count(" + ")) == (499, 1999)


def test_es_indexes_arrays_of_textures_but_not_of_storage_blocks(validate):
    text = """#version 450
        uniform sampler2D t[2]; buffer B { int i; } b[2];
        void main() { b[INDEX].i = textureSize(t[b[0].i], 0).x; }"""
    validate("glsl-es-310", (exported(text, "glsl-es-310", defines={"INDEX": 1}), "compute"))
    with pytest.raises(shdr.CompileError, match="index is not constant"):
        exported(text, "glsl-es-310", defines={"INDEX": "b[0].i"})


@pytest.mark.parametrize(("item", "targets"), [("component", ("glsl-430", "glsl-vulkan")), ("index", TARGETS)])
def test_outputs_that_share_a_location_still_do(item, targets, validate):
    text = f"""#version 450
        layout(location = 0, {item} = 1) out float b; layout(location = 0) out float a;
        void main() {{ a = 1; b = 2; }}"""
    for target in targets:
        result = exported(text, target)
        assert f"layout(location = 0, {item} = 1) out float b;" in result
        assert "layout(location = 0) out float a;" in result
        validate(target, (result, "fragment"))


@every_target
def test_offsets_may_be_far_apart_and_out_of_order(target, validate):
    text = """#version 450
        layout(std140) uniform U { layout(offset = 1000) vec2 far; layout(offset = 4) float near; };
        buffer B { float sum; };
        void main() { sum = far.y + near; }"""
    result = exported(text, target)
    validate(target, (result, "compute"))
    fields = shdr.compile(result, engine="python").interface["U"].dtype.fields
    assert (fields["near"][1], fields["far"][1]) == (4, 1000)


@every_target
def test_subpass_inputs_and_early_tests(target, validate):
    text = """#version 450
        layout(early_fragment_tests) in;
        layout(input_attachment_index = 2, binding = 0) uniform subpassInput light;
        uniform usubpassInputMS mask;
        out vec4 colour;
        void main() { colour = subpassLoad(light) * subpassLoad(mask, 0); }"""
    result = exported(text, target)
    validate(target, (result, "fragment"))
    assert "layout(early_fragment_tests) in;" in result
    assert ("input_attachment_index = 2" in result) == (target == "glsl-vulkan")


def test_a_layout_value_that_is_no_literal_needs_a_newer_version(validate):
    text = """#version 450
        const int SECOND = 1;
        layout(location = 0, index = SECOND) out vec4 colour;
        void main() { colour = vec4(1); }"""
    validate("glsl-430", (exported(text, "glsl-430"), "fragment"))
    with pytest.raises(shdr.CompileError, match="not a literal"):
        exported(text, "glsl-es-310")


def test_an_unused_built_in_output_has_a_location_too(validate):
    validate("glsl-vulkan", (exported("invariant gl_FragColor; void main() {}", "glsl-vulkan"), "fragment"))


@every_target
def test_members_of_inputs_keep_their_locations(target, validate):
    text = """#version 450
        struct Pair { mat2 turn; vec2 shift; };
        layout(location = 8) in Pair pair;
        layout(location = 3) in Vertex { flat int id; vec2 taps[2]; layout(location = 0) vec4 tint; } vertex;
        layout(location = 12) in Corner { float weight; } corners[2];
        out vec4 colour;
        void main() { colour = vertex.tint * vertex.id + pair.shift.x * corners[1].weight; }"""
    result = exported(text, target)
    validate(target, (result, "fragment"))
    interface = shdr.compile(result, engine="python").interface
    names = "pair.shift", "vertex.id", "vertex.taps", "vertex.tint", "corners[1].weight"
    assert [interface[name].location for name in names] == [10, 3, 4, 0, 13]


@every_target
def test_rare_words_of_fragment_shaders(target, validate):
    text = """#version 450
        layout(depth_any) out highp float gl_FragDepth;
        void main() { if (gl_FragCoord.x < 1) terminateInvocation; gl_FragDepth = 1; }"""
    validate(target, (exported(text, target), "fragment"))


def test_es_cannot_choose_an_output_at_run_time():
    with pytest.raises(shdr.CompileError, match="outputs whose index is not constant"):
        exported("uniform int i; void main() { gl_FragData[i] = vec4(1); }", "glsl-es-310")


def test_only_vulkan_has_empty_initialisers(validate):
    text = "#version 450\nshared int n = {}; buffer B { int seen; }; void main() { seen = n; }"
    validate("glsl-vulkan", (exported(text, "glsl-vulkan"), "compute"))
    with pytest.raises(shdr.CompileError, match="an empty initialiser"):
        exported(text, "glsl-430")


@pytest.mark.parametrize("value", ["gl_CullDistance[0]", "clockRealtime2x32EXT().x", "gl_ViewIndex"])
def test_a_built_in_is_enabled_or_refused(value, validate):
    text = f"#version 450\nout float seen; void main() {{ seen = {value}; }}"
    validate("glsl-vulkan", (exported(text, "glsl-vulkan"), "fragment"))
    with pytest.raises(shdr.CompileError, match="cannot express"):
        exported(text, "glsl-es-310")
