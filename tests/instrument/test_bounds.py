import numpy as np

import shdr


def summary(findings):
    return [(each.kind, each.line, each.resource, each.index, each.invocation[0], each.count) for each in findings]


def test_each_kind_of_array_is_named_with_the_index(check):
    findings = check("""shared int tile[4][2];
        void main() {
            int own[3] = int[3](1, 2, 3);
            if (ME < 4) { tile[ME][0] = 0; tile[ME][1] = 0; }
            barrier();
            int sum = own[ME];
            sum += tile[0][ME];
            ivec2 pair = ivec2(sum); sum += pair[ME];
            data[ID - 2] = sum;
        }""")
    assert summary(findings) == [
        ("bounds", 6, "own", 3, 3, 5),
        ("bounds", 7, "tile", 2, 2, 6),
        ("bounds", 8, "pair", 2, 2, 6),
        ("bounds", 9, "data", -2, 0, 2),
    ]


def test_the_report_shows_the_line_and_the_calls_that_led_there(check):
    (finding,) = check("""int next(int i) { return data[i + 1]; }
        int twice(int i) { return 2 * next(i); }
        void main() {
            if (twice(ID) == 99) barrier();
        }""")
    assert [(each.function, each.line) for each in finding.callers] == [("twice", 2), ("main", 4)]
    assert "invocation (7, 0, 0) reads data[8], but the length is 8" in str(finding)
    assert "return data[i + 1];" in str(finding)
    assert "in next(), called at" in str(finding)


def test_an_image_is_reported_with_the_coordinates(check):
    source = """#version 430
        layout(local_size_x = 4, local_size_y = 2) in;
        layout(rgba8, binding = 0) uniform image2D picture;
        void main() { imageStore(picture, ivec2(gl_GlobalInvocationID.xy), vec4(1)); }"""
    (finding,) = check(source, (4, 2), picture=np.zeros((2, 3, 4), np.uint8))
    assert (finding.kind, finding.line, finding.resource, finding.index, finding.count) == (
        "bounds",
        4,
        "picture",
        (3, 0),
        2,
    )


def test_pointers_are_reported_by_what_they_point_to(check):
    source = """float at(__global float *p, int i) { return p[i]; }
        __kernel void k(__global float *a, __global float *b, __global float *out) {
            int i = get_global_id(0);
            __global float *p = i == 2 ? b + 1 : a;
            out[i] = at(p, i);
            if (i == 3) out[i] = vload4(0, a + 1).w;
            if (i == 1) out[i] = *(__global float *)0;
        }"""
    findings = check(source, 4, a=np.zeros(4, "f4"), b=np.zeros(3, "f4"), out=np.zeros(4, "f4"))
    assert summary(findings) == [
        ("bounds", 1, "b", 3, 2, 1),
        ("bounds", 6, "a", 1, 3, 1),
        ("bounds", 7, None, None, 1, 1),
    ]


def test_division_by_zero_is_reported_only_where_it_is_evaluated(check):
    findings = check("""void main() {
            int n = data[ID], sum = n != 0 ? 6 / n : 0;
            if (n != 0 && 6 % n == 0 || n == 0 || 6 / n == 9) sum++;
            data[ID] = sum + 6 % (n - 3) + int(1.0 / float(n));
        }""")
    assert summary(findings) == [("division", 4, None, None, 3, 1)]


def test_a_constant_may_divide_by_zero_if_nothing_reads_it(check):
    findings = check("""layout(constant_id = 0) const int tiles = 0;
        void main() {
            const int unread = 8 / tiles;
            const int read = 8 % tiles;
            data[ID] = read;
        }""")
    assert [(each.kind, each.line) for each in findings] == [("division", 4)]


def test_an_assertion_fails_without_the_checker(check):
    glsl = check("void main() { assert(ID < 70); }", 4096, options={"check": False})
    opencl = check("__kernel void k() { assert(get_global_id(0) < 70); }", 4096, options={"check": False})
    assert summary(glsl) == summary(opencl) == [("assert", 1, None, None, 70, 4096 - 70)]


def test_the_launch_stops_where_a_nan_first_arises(check):
    data = np.full(32, 4, np.int32)
    data[10] = -4
    findings = check(
        """void main() {
            float x = float(data[ID]), guarded = x > 0.0 ? sqrt(x) : 0.0;
            float y = sqrt(x);
            data[ID] = int(y * 2.0 + 1.0 + guarded);
        }""",
        32,
        options={"check": "nan"},
        data=data,
    )
    assert summary(findings) == [("nan", 3, None, None, 10, 1)]
    assert "a NaN from sqrt(-4)" in findings[0].message
    assert data[:8].tolist() == [7] * 8
    assert data[16:].tolist() == [4] * 16


def test_an_infinity_from_a_built_in_is_blamed_on_its_call(check):
    (finding,) = check("void main() {\n data[ID] = int(exp(float(ID) * 20.0));\n}", options={"check": "nan"})
    assert (finding.line, finding.message) == (2, "invocation (5, 0, 0) gets an infinity from exp(100)")


def test_a_subscript_must_stay_in_its_row_or_member(check):
    source = """typedef struct { int head[2], rest[6]; } Parts;
        __kernel void k(__global int *seen, __global Parts *parts) {
            int i = get_local_id(0), grid[2][4] = {{1, 2, 3, i}};
            seen[i] = grid[0][i];
            seen[i] += grid[1][i];
            seen[i] += parts->head[i];
            seen[i] += parts[0].head[2];
            int *end = &grid[0][4], *after = grid[2];
            seen[i] += (&grid[0][0])[i] + end[-1] + after[-1];
        }"""
    arguments = {"seen": np.zeros(6, np.int32), "parts": shdr.Raw(np.zeros(8, np.int32))}
    assert summary(check(source, 6, local_size=6, **arguments)) == [
        ("bounds", 4, "grid", 4, 4, 2),
        ("bounds", 5, "grid", 8, 4, 2),
        ("bounds", 6, "parts->head", 2, 2, 4),
        ("bounds", 7, "parts.head", 2, 0, 6),
    ]
