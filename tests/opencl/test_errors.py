"""In each case, `@` stands where the error must point."""

import pytest

import shdr

IN_A_KERNEL = {
    "x[0] = @gian;": "'gian' is not declared.*did you mean 'gain'",
    "x[0] = @TILE;": "-D TILE=",
    "@flaot y = 1;": "'flaot' is not a type.*did you mean 'float'",
    "x[0] = @get_globl_id(0);": "did you mean 'get_global_id'",
    "x[0] = 1 @x[1] = 2;": "expected ';' before 'x'",
    "x[0] = @;": "expected an expression before ';'",
    "x[0] = @1f;": r"not a valid number.*write 1\.0f",
    "float4 v = @(int4)(1);": r"cannot convert 'int4' to 'float4'.*convert_float4",
    "float4 v = @(float4)(1, 2, 3);": "has 4 components, but 3 are given",
    "float2 v; v.@z = 1;": "'float2' has no component 'z'",
    "float2 v; @v.xx = 1;": "read-only",
    "float2 v; if (@v) return;": r"any\(\) or all\(\)",
    "int2 v; v = v @* 1.5f;": "cannot combine 'int2' with 'float'",
    "x[0] = gain @% 2;": r"needs integers.*fmod",
    "const int n = 1; @n = 2;": "'n' is read-only",
    "struct { int count; } s; s.@cuont = 1;": "did you mean 'count'",
    "local float *p = @x;": "different address spaces",
    "int a[@gain];": "must be a constant integer",
    "int n; int @n;": "already declared",
    "local int @n = 1;": "cannot have an initialiser",
    "char @huge[1 << 30];": "the limit is",
    "@goto finsh; finish: ;": "no label 'finsh'.*did you mean 'finish'",
    "@break;": "not in a loop",
    "switch (1) { case 1: @case 1: ; }": "already has a case 1",
    "switch (1) { case 1 ... 5: @case 3: ; }": "already has a case 3",
    "int a[] = {@[0 ... 1 << 30] = 1};": "a range must have",
    "int n __attribute__((@mode(QI)));": "'mode' is not supported",
    "int @v __attribute__((vector_size(16)));": "outside a typedef",
    "x[0] = @sqrt(1.0f, 2.0f);": "takes 1 argument, not 2",
    "x[0] = @clz(gain);": r"no form of 'clz' takes \(float\)",
    "x[0] = @as_long(gain);": "needs a value of 8 bytes",
    "@enqueue_kernel(0);": "device-side enqueues are not supported",
    "int (@^block)(void) = 0;": "blocks are not supported",
    '@asm("nop");': "inline assembly is not supported",
}
WHOLE = {
    "kernel void k(global @flaot *x) {}": "'flaot' is not a type",
    "kernel void k(float *@x) {}": "must be global, constant or local",
    "kernel int @k() { return 0; }": "must return void",
    "kernel void k(read_only pipe int @p) {}": "pipes are not supported",
    "int f(int n) { return @f(n); } kernel void k() {}": "recursive",
    "int f(int); kernel void k() { @f(1); }": "declared but never defined",
    "int f(int n) { return n; } kernel void k() { @f(1, 2); }": "takes 1 argument, not 2",
    "int f(int); int @f(float x) { return 1; }": "already declared with other types",
    "struct s0 {};"
    + "".join(f"struct {'@' * (n == 15)}s{n + 1} {{ struct s{n} a, b; }};" for n in range(16)): "too large",
    "kernel void k(constant int *x) { @vstore2((int2)1, 0, x); }": "cannot write through",
    "#pragma @pack(3)": "this form of #pragma pack",
    "struct S { int @bits : 3; };": "no bit-fields",
    "kernel void k() { if (1) { }@": "expected '}' at the end",
}
CASES = {f"kernel void k(global float *x, float gain) {{ {text} }}": why for text, why in IN_A_KERNEL.items()} | WHOLE


@pytest.mark.parametrize("source", CASES, ids=[*IN_A_KERNEL, *WHOLE])
def test_an_error_says_where_and_why(source):
    with pytest.raises(shdr.CompileError, match="(?s)" + CASES[source]) as caught:
        shdr.compile(source.replace("@", ""), kind="opencl")
    assert (caught.value.line, caught.value.column) == (1, source.index("@") + 1)


def test_several_errors_are_reported_and_each_once():
    with pytest.raises(shdr.CompileError) as caught:
        shdr.compile("kernel void k() {\n int a[b];\n a[0] = 1;\n if (c)\n d = 1;\n }")
    assert [each.span.line for each in caught.value.diagnostics] == [2, 4, 5]


def test_a_feature_is_refused_only_where_the_kernel_reaches_it():
    source = """
        void spawn() { enqueue_kernel(get_default_queue(), 0, ndrange_1D(1), ^{}); }
        kernel void parent() { spawn(); }
        kernel void reader(read_only pipe int numbers) {}
        kernel void plain(global int *x) { *x = 1; }"""
    assert list(shdr.compile(source, entry="plain").interface) == ["x"]
    for entry in "parent", "reader":
        with pytest.raises(shdr.CompileError, match="not supported"):
            shdr.compile(source, entry=entry)


@pytest.mark.parametrize(
    "source",
    [
        "int a" + "[1]" * 5000 + ";",
        "int " + "*" * 5000 + "p;",
        "typedef int t0;" + "".join(f"typedef t{n} *t{n + 1};" for n in range(300)),
        "int n = " + "- " * 12000 + "1;",
    ],
    ids=["arrays", "pointers", "typedefs", "operators"],
)
def test_nesting_has_a_limit(source):
    with pytest.raises(shdr.CompileError, match="nested"):
        shdr.compile(source, kind="opencl")
