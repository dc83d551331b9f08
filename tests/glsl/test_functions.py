import numpy as np
import pytest

import shdr


def test_the_closest_overload_wins(results):
    declarations = """
        int which(float x) { return 1; } int which(double x) { return 2; } int which(uvec2 x) { return 3; }
        int which(float x, int y) { return 4; } int which(float x, float y) { return 5; }"""
    statements = "put(which(1)); put(which(1.0lf)); put(which(ivec2(1))); put(which(1, 1)); put(which(1, 1u));"
    assert results(statements, declarations) == [1, 2, 3, 4, 5]


def test_a_shader_may_replace_and_extend_built_ins(results):
    declarations = "float sign(float x) { return 7.0; } int max(int a, int b, int c) { return max(a, max(b, c)); }"
    assert results("put(sign(-1.0)); put(sign(-one)); put(max(1, 3, 2));", declarations) == [7, -1, 3]


def test_out_parameters_convert_and_find_their_place_first(results):
    declarations = "void later(inout int, out int); void later(inout int i, out int v) { v = 7; i++; }"
    statements = (
        "int i = zero; float a[2] = {0, 0}; later(i, a[i]); put(a[0]); put(i); put(modf(2.5, a[i])); put(a[1]);"
    )
    assert results(statements, declarations) == [7, 1, 0.5, 2]


def test_large_arrays_are_passed_by_value(results):
    declarations = """
        struct Table { int n; int v[900]; };
        int[900] filled(int x) { int a[900]; for (int i = 0; i < 900; i++) a[i] = x + i; return a; }
        int spoil(int a[900], int b[900]) { a[5] += b[99]; return a[5]; }
        void grow(inout Table t) { t.v[t.n++] = -1; }"""
    statements = """
        int a[900] = filled(one);
        put(spoil(a, filled(1000))); put(a[5]); put(spoil(filled(0), filled(spoil(a, a))));
        Table t = Table(3, a), u = t; grow(t); put(t.v[3]); put(t.n); put((one == 0 ? t : u).v[3]);"""
    assert results(statements, declarations) == [1105, 6, 210, -1, 4, 4]


def test_a_prototype_needs_no_body_unless_it_is_reached(results):
    assert results("if (false) missing(); put(1);", "void missing(); void unused() { missing(); }") == [1]


def test_functions_are_called_from_python(build):
    functions = build("""
        const float SCALE = 2.0;
        float split(vec2 v, out float rest) { rest = v.y * SCALE; return v.x; }
        int sum(int a[100]) { int s = 0; for (int i = 0; i < 100; i++) s += a[i]; return s; }""").functions
    first, rest = functions.split(np.float32([[1, 2], [3, 4]]))
    assert (first.tolist(), rest.tolist()) == ([1, 3], [4, 8])
    assert functions.sum(np.arange(100, dtype=np.int32)) == 4950


def test_python_passes_samplers_and_images(build):
    functions = build(
        """uniform sampler2D map;
        float both(sampler2D map2, int x) { return texelFetch(map2, ivec2(x, 0), 0).x + texture(map, vec2(0)).x; }
        float peek(sampler2D map, float u) { return texture(map, vec2(u, 0.5)).x; }
        void mark(layout(r32i) iimage1D line, int at) { imageStore(line, at, ivec4(at)); }
        int size(sampler2D flat_map) { return 2; }
        int size(sampler3D deep_map) { return 3; }""",
        kind="compute",
    ).functions
    row, line = np.float32([[1, 3]]), np.zeros(3, np.int32)
    assert functions.both(row, [1, 0], map=row * 10).tolist() == [13, 11]
    assert functions.peek(u=[0.5, 1.25], map=shdr.Texture(row, wrap="repeat")).tolist() == [2, 1]
    functions.mark(line, [2, 1])
    assert line.tolist() == [0, 1, 2]
    with pytest.raises(shdr.BindingError, match="does not tell which"):
        functions.size(np.zeros((2, 2, 4), np.float32))
