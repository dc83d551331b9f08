def test_loops_break_and_continue(results):
    assert results("""
        int n = zero;
        do { if (++n < 3) continue; put(n); } while (n < 4);
        while (bool more = n > 2) n--;
        put(n);
        for (int i = 0, j = 9; ; i++, j--) { if (i == one) continue; if (i > 2) break; put(i * j); }
    """) == [3, 4, 2, 0, 14]


def test_switch_with_default_in_the_middle(results):
    assert results("""
        for (int i = zero; i < 6; i++) {
            int trail = 0;
            switch (i) {
                case 0: case 5: trail = 1; if (i == 5) break;
                default: int digit = 2; trail = trail * 10 + digit;
                case 1: { trail = trail * 10 + 3; i += 0; break; }
                case 2: continue;
                case 3: switch (one) { case 1: trail = 4; break; } trail++;
            }
            put(trail);
        }
    """) == [123, 3, 5, 23, 1]


def test_a_name_is_visible_only_after_its_initialiser(results):
    declarations = "int x = 1; struct S { int S; };"
    assert results("int x = x + 1; { int x = x * 5; put(x); } S S = S(x); put(S.S);", declarations) == [10, 2]


def test_else_belongs_to_the_nearest_if(results):
    assert results("if (one == 1) if (one == 0) put(1); else put(2); if (one == 0) if (true) put(3); else put(4);") == [
        2
    ]


def test_globals_are_initialised_in_order_from_uniforms(results):
    assert results("put(b); a++; put(a);", "int a = one + 1; int twice() { return 2 * a; } int b = twice();") == [4, 3]


def test_attributes_are_only_hints(results):
    assert results("[[unroll, dependency_length(2)]] for (int i = 0; i < 2; i++) [[flatten]] if (i > 0) put(i);") == [1]


def test_generated_code_may_be_long(results):
    total = " + ".join(["x"] * 2000)
    chain = " else ".join(f"if (x == {n}) y = {2 * n};" for n in range(500))
    statements = f"int x = one, y = 0; put({total}); x = 321 * one; {chain} else y = -1; put(y);"
    assert results(statements) == [2000, 642]


def test_a_declaration_may_start_with_a_comma(results):
    declarations = """const float, half_ = 0.5, two = 2.0;
        struct S { int x; }, first = S(3);
        float scaled(const float, float);
        float scaled(const float x, float by) { return x * by; }"""
    statements = """int\n, a = one\n, b[2] = {a + 1, 7}; S, second = S(4); vec2[1], v = {vec2(5)};
        for (int, i = 0; i < 1; i++) put(scaled(half_, two));
        a = 1, put(b[0] + first.x + second.x + v[0].y);"""
    assert results(statements, declarations) == [1, 14]


def test_a_private_variable_may_be_volatile(results):
    assert results("volatile int x = one; g = x + 1; put(g);", "volatile int g;") == [2]


def test_variables_whose_declarations_a_switch_skips_start_at_zero(results):
    statements = """for (int i = 0; i < 2 + zero; i++) switch (i) {
        case 0: int n = 5; int set[3] = int[](1, 2, 3); int later[3]; later[one] = 4; break;
        default: put(n); put(set[one]); put(later[one]);
    }"""
    assert results(statements) == [0, 0, 0]
