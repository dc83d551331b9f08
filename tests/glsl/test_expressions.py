def test_precedence_and_associativity(results):
    assert results("""
        put(one + 2 * 3 - 4 - 5); put(one << 2 + 1); put(6 & 3 | 8 ^ one); put(100 / (one * 10) / 5 % 3);
        put(one < 2 == true); put(one == 0 ? 1 : one == 1 ? 2 : 3); put(true || false && one == 0); put(-one - -2);
        int a, b; a = b = 7; put((a++, a + b));
    """) == [-2, 8, 11, 2, 1, 2, 1, 1, 15]


def test_literals(results):
    assert results("""
        put(0x1F); put(017); put(4294967295u); put(0xFFFFFFFF); put(.5e1); put(2.f); put(0.1lf); put(0.1 == 0.1lf);
        put(1l << 40); put(65535us); put(2049.0hf);
    """) == [31, 15, 2**32 - 1, -1, 5, 2, 0.1, 0, 2**40, 65535, 2048]


def test_operands_convert_to_a_common_type(results):
    assert results("""
        put(-one / 2u); put(one / 2.0); put(-one < 1u); put(ivec2(1, 2) * 0.5); put(one == 1 ? 3 : 0.5);
        put(int8_t(127) + int8_t(one)); put(int8_t(127) + one); put(uint(-one) + int64_t(1));
    """) == [2**31 - 1, 0.5, 0, 0.5, 1, 3, -128, 128, 2**32]


def test_an_operand_does_not_see_what_a_later_one_changes(results):
    declarations = "int g = 1; int bump() { return ++g; } int pair(int a, int b) { return 10 * a + b; }"
    assert results(
        """
        int n = one; put(n + (n = 5)); put(g * 100 + bump()); put(pair(g, bump())); put(ivec3(n, n++, n));
        int a[3] = {0, 0, 0}; n = 0; a[n] = ++n; put(a[0]); put(pair(a[1], a[1] = 4));
        """,
        declarations,
    ) == [6, 102, 23, 5, 5, 6, 1, 4]


def test_constructors_of_vectors_and_matrices(results):
    assert results("""
        put(vec3(one)); put(vec4(ivec2(1, 2), true, 2.5)); put(ivec2(vec3(-1.9, 1.9, 7))); put(bool(0.5));
        put(vec4(mat2(3 * one))); mat3 m = mat3(mat2(1, 2, 3, 4)); put(m[1]); put(m[2]); put(float(m[1]));
    """) == [1, 1, 1, 1, 2, 1, 2.5, -1, 1, 1, 3, 0, 0, 3, 3, 4, 0, 0, 0, 1, 3]


def test_products_of_non_square_matrices(results):
    assert results("""
        mat2x3 m = mat2x3(one, 2, 3, 4, 5, 6);
        put(m * vec2(1, 10)); put(vec3(1, 10, 100) * m); put(vec4(transpose(m) * m));
        vec2 v = vec2(1, 2); v *= mat2(0, 1, -1, 0); put(v);
    """) == [41, 52, 63, 321, 654, 14, 32, 32, 77, 2, -1]


def test_variable_subscripts_of_vectors_and_matrices(results):
    assert results("""
        ivec3 v = ivec3(0, 2, 1); v[v.x] = 2; put(v); put(v.zx[one]);
        mat2 m = mat2(1, 2, 3, 4); m[one][zero] += 5.0; m[zero].yx = m[one]; put(vec4(m));
        v[one + 2] = 9; put(v[-one]); put(v); put(v[int64_t(one) << 32]);
    """) == [2, 2, 1, 2, 4, 8, 8, 4, 0, 2, 2, 1, 0]


def test_structs_and_arrays_compare_and_copy_by_value(results):
    assert results(
        """
        Path a = Path(int[](1, 2), vec2(3)), b = a;
        put(a == b); b.stops[one] = 5; put(a != b); put(a.stops[1]); put((one == 1 ? b : a).stops[one]);
        int grid[][2] = {{1, 2}, {3, 4}, {5, 6}};
        put(grid.length()); put(grid[0].length()); grid[zero] = grid[2]; put(grid[0][one]);
        Path empty = {}; put(empty.stops[one]);
        """,
        "struct Path { int stops[2]; vec2 end; };",
    ) == [1, 1, 2, 5, 3, 2, 6, 0]


def test_constant_expressions_may_call_built_ins(results):
    declarations = """
        const float ROOT = sqrt(16.0) + length(vec2(3, 4));
        const mat2 UNDO = inverse(mat2(2.0));
        const int SQUARES[] = int[](0, 1, 4, 9, 16, 25);
        float sized[int(ROOT) + SQUARES[2] + int(round(exp(1.0))) + findMSB(8)];"""
    statements = "put(sized.length()); put(UNDO[1][1]); put(SQUARES[one + 4]); put(SQUARES[one + 5]);"
    assert results(statements, declarations) == [19, 0.5, 25, 0]


def test_precise_keeps_a_product_from_fusing(results):
    statements = "float x = one + 0.000244140625; {} float y = x * x - 1.00048828125; put(y);"
    assert results(statements.format("")) == [2**-24]
    assert results(statements.format("precise")) == [0]
