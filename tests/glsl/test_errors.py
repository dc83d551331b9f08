import pytest

import shdr

PRELUDE = """#version 460
struct S { float x; };
uniform float gain;
readonly buffer In { float given[]; };
writeonly buffer Out { float made[]; } result;
const int N = 2;
void takes(out float x) { x = 1.0; }
"""

STATEMENTS = {
    "gain = 1.0;": "cannot write to 'gain': it is a uniform",
    "N++;": "it is const",
    "given[0] = 1.0;": "it is readonly",
    "float x = result.made[0];": "'result.made' is writeonly",
    "gl_LocalInvocationID.x = 1u;": "it is a built-in input",
    "takes(gain + 1.0);": "it is not a variable",
    "nonuniformEXT(result.made[0]) = 1.0;": "writeonly",
    "vec2 v; v.xx = v;": "repeated component",
    "vec2 v; v.z;": "vec2 has no component 'z'",
    "vec2 v; v.xg;": "mixes the sets",
    "vec2 v; v[N];": "subscript 2 is out of range",
    "given[0.0];": "must be an integer",
    "given == given;": "has no declared length",
    "S(1.0).y;": "S has no member 'y'",
    "vec3(1, 2);": "needs 3 components",
    "vec2(1, 2, 3);": "did you mean vec3?",
    "mat2(mat2(1), 1);": "takes no other arguments",
    "S(1.0, 2.0);": "needs 1 values",
    "int a[2] = {1, 2, 3};": "needs 2 values",
    "int i = 1.5;": "cannot convert float to int",
    "int i; i += gain;": "cannot convert float to int",
    "gain % 2.0;": "use mod()",
    "vec2(1) < vec2(2);": "use lessThan()",
    "mat2(1) * vec3(1);": "cannot be applied to mat2 and vec3",
    "true ? 1 : false;": "differ in type",
    "if (gain) {}": "must be a bool",
    "gian;": "did you mean 'gain'?",
    "TILE;": "give it with defines=",
    "normalise(vec2(1));": "did you mean 'normalize'?",
    "cross(vec2(1), vec2(1));": "cross(vec3, vec3)",
    "gl_GlobalInvocationId;": "did you mean 'gl_GlobalInvocationID'?",
    "flaot x;": "did you mean 'float'?",
    "int a; float a;": "already declared",
    "for (int i = 0; ; ) { int i; }": "already declared",
    "int a[int(gain)];": "must be a constant expression",
    "int a[N - 2];": "must be positive",
    "int input;": "reserved word",
    "shared int x;": "cannot qualify a local variable",
    "break;": "not in a loop or a switch",
    "return 1;": "cannot return a value",
    "discard;": "only in fragment shaders",
    "dFdx(gain);": "only in fragment shaders",
    "switch (N) { case 1: case N - 1: break; }": "already has this label",
    "int i; atomicAdd(i, 1);": "only on a member of a storage block",
    "gl_WorkGroupSize;": "local_size",
    "4294967296;": "does not fit",
    "1f;": "write 1.0",
    "int a = 1 int b;": "expected ';' before 'int'",
    "takes((gain);": "expected ')' before ';'",
    "gain * / 2;": "expected an expression",
    "1 + (float) N;": "write float(...)",
    "(vec2)(1);": "GLSL has no casts",
    "lerp(0.0, 1.0, gain);": "GLSL calls it 'mix'",
    "if (true); ; else;": "follows no 'if'",
    "goto end;": "reserved word",
    "gl_ModelViewMatrix;": "shdr has no fixed-function state",
    "controlBarrierArrive();": "shdr has no split barriers",
    "rayQueryEXT query;": "shdr has no ray tracing",
    "fcoopmatNV<32, gl_ScopeSubgroup, 16, 16> m;": "shdr has no vendors' own cooperative matrices",
}

DECLARATIONS = {
    "int f() { return f(); }": "recursion is not allowed: f calls f",
    "void f() { g(); } void g() {}": "not declared yet",
    "void f() { if (true) {} void g() {}": "is a '}' or a ';' missing",
    "coherent writeonly uniform image2D i; void f(writeonly image2D j) {} void g() { f(i); }": "'i' is coherent",
    "int f() {}": "no return statement",
    "void takes(out float y) {}": "already defined",
    "int takes(out float y);": "was declared to return void",
    "void f(int, float); void f(float, int); void g() { f(1, 1); }": "ambiguous",
    "void f(); void main() { f(); }": "never defined",
    "void main(int x) {}": "void main()",
    "const float c = gain;": "must be a constant expression",
    "const float c;": "needs an initialiser",
    "sampler2D s;": "must be a uniform or a parameter",
    "uniform shared int x;": "only one of",
    "buffer B { float a[]; float b; };": "needs a length",
    "buffer In { float other; };": "already a block",
    "buffer B { layout(offset = 4) vec2 v; };": "multiple of 8",
    "buffer B { vec2 v; layout(offset = 4) float f; };": "overlaps 'v'",
    "layout(packed) buffer B { layout(offset = 16) float f; };": "'offset' needs the layout std140",
    "layout(shared, align = 16) uniform U { float f; };": "'align' needs the layout std140",
    "layout(offset = 0) uniform atomic_uint a[2]; layout(offset = 4) uniform atomic_uint b;": "'b' overlaps 'a'",
    "layout(descriptor_heap) buffer B { int x; }; void main() { x = 1; }": "shdr has no descriptor heaps",
    "uniform tensorARM<float, 4> t; void main() { t; }": "shdr has no tensors",
    "layout(derivative_group_linearNV) in; uniform sampler2D s; void main() { texture(s, vec2(0)); }": "derivatives",
    "layout(std430) uniform U { float u; };": "GL_EXT_scalar_block_layout",
    "layout(bindng = 0) buffer B { float b; };": "did you mean 'binding'?",
    "layout(binding = 0) uniform float u;": "cannot qualify",
    "layout(local_size_x = 2) in; layout(local_size_x = 3) in;": "already declared as 2",
    "layout(local_size_x = 100000) in;": "from 1 to 4096 invocations",
    "layout(constant_id = 0) const vec2 v = vec2(0);": "cannot qualify",
    "float samplerCubeShadow;": "reserved word",
    "float isampler2DMS;": "reserved word",
    "spirv_execution_mode(capabilities = [4462], 4463, 16);": "shdr has no SPIR-V intrinsics",
    "spirv_instruction(id = 1) int f(spirv_literal int x); void main() { f(1); }": "shdr has no SPIR-V intrinsics",
    "in float x;": "no 'in' variables",
    "DECLARE_INPUT(x);": "'DECLARE_INPUT' is not a defined macro",
    "shared float huge[100000000];": "more than the limit",
    "void f() { float a[100000]; a == a; }": "more than 65536 components",
    "struct T { int x; } void main() {}": "expected ';' before 'void'",
    "void f() { if (true) {": "expected '}' before the end of the file",
}


@pytest.mark.parametrize(
    ("line", "words"),
    [*((f"void main() {{ {code} }}", words) for code, words in STATEMENTS.items()), *DECLARATIONS.items()],
)
def test_invalid_source_is_refused_with_the_reason(refusal, line, words):
    error = refusal(PRELUDE + line)
    assert words in str(error)
    assert (error.line, len(error.diagnostics)) == (PRELUDE.count("\n") + 1, 1)


def test_the_position_is_that_of_the_faulty_token(refusal):
    error = refusal("void main() {\n    float x = 1.0 + missing;\n}")
    assert (error.line, error.column) == (2, 21)


def test_several_errors_are_reported_without_their_consequences(refusal):
    error = refusal("""void main() {
        flaot a = 1.0;
        a += a;
        if (unknown) { int b = true; }
        a.x = 1;
        return 2;
    }""")
    assert [each.span.line for each in error.diagnostics] == [2, 4, 4, 6]


def test_a_faulty_label_does_not_hide_the_rest_of_its_switch(refusal):
    error = refusal("""void main() { switch (1) {
        case 0.5: break;
        case 1: case 1:
        default: unknown++;
    } }""")
    assert [each.span.line for each in error.diagnostics] == [2, 3, 4]


def test_an_int_prefers_float_to_uint_only_where_it_cannot_become_one(refusal):
    source = "int f(uint x) { return 1; } int f(float x) { return 2; } int g() { return f(0); }"
    assert shdr.compile("#version 150\n" + source, engine="python").functions.g() == 2
    assert "ambiguous" in str(refusal("#version 150\n#extension GL_ARB_gpu_shader5 : enable\n" + source))


@pytest.mark.parametrize(
    ("code", "words"),
    [
        ("buffer B { vector<int, 9> v; };", "GL_EXT_long_vector is not"),
        ("void main() { vector<int, 9> v; }", "no long"),
    ],
)
def test_the_syntax_of_an_absent_extension_is_traced_to_it(refusal, code, words):
    assert words in str(refusal("#extension GL_EXT_long_vector : enable\n" + code))


def test_unsupported_features_matter_only_where_they_are_reached():
    kernel = shdr.compile(
        """#version 460
        #extension GL_EXT_ray_query : enable
        layout(binding = 0) uniform accelerationStructureEXT scene;
        float trace(rayQueryEXT query) { return 1.0; }
        float shadow() { rayQueryEXT query; rayQueryProceedEXT(query); return trace(query); }
        const bool RAYS = false;
        void main() { if (RAYS) shadow(); }""",
        kind="compute",
    )
    with pytest.raises(shdr.CompileError, match="ray tracing"):
        kernel.functions.shadow()


def test_spirv_intrinsics_may_be_declared_and_ask_for_ieee_rounding(results):
    declarations = """
        spirv_execution_mode(extensions = ["SPV_KHR_float_controls"], capabilities = [4467], 4462, 16);
        spirv_instruction(set = "GLSL.std.450", id = (30 + 5)) float split(float x, spirv_by_reference float whole);
        spirv_decorate(11, 5) uniform spirv_type(id = 21, 32, 0) special;"""
    assert results("put(float16_t(2051 * one));", declarations) == [2052]


def test_a_vendor_function_is_traced_to_its_extension(refusal):
    source = "#extension GL_NV_shader_subgroup_partitioned : enable\nvoid main() { subgroupPartitionNV(1); }"
    assert "shdr has no GL_NV_shader_subgroup_partitioned" in str(refusal(source))


@pytest.mark.parametrize("word", ["sample", "buffer", "shared", "precise", "patch", "layout", "case", "uint", "filter"])
def test_a_word_is_reserved_only_in_the_versions_that_reserve_it(refusal, word):
    source = f"void main() {{ float {word} = 1.0; {word} += 1.0; gl_FragColor = vec4({word}); }}"
    for version in ("", "#version 110\n"):
        assert "gl_FragColor" in shdr.compile(version + source, kind="fragment").interface
    assert "reserved word" in str(refusal("#version 460\n" + source, kind="fragment"))


@pytest.mark.parametrize(
    "source",
    [
        "void main() { int a = " + "- " * 11000 + "1; }",
        "struct S0 { int x; };" + "".join(f"struct S{n + 1} {{ S{n} a; }};" for n in range(300)),
        "struct S0 { int x[1]; };" + "".join(f"struct S{n + 1} {{ S{n} a, b; }};" for n in range(60)),
    ],
    ids=["deep expression", "deep struct", "exponential struct"],
)
def test_limits(refusal, source):
    assert "more than" in str(refusal(source))
