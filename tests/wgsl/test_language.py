"""Valid programs, chiefly where WGSL differs from GLSL."""

import numpy as np
import pytest

import shdr
from shdr.ir import walk
from shdr.ir.nodes import Store


@pytest.mark.parametrize(
    "truth",
    [
        "(1 << 40) / (1 << 38) == 4",
        "-7 / 2 == -3 && -7 % 2 == -1 && -7.5 % 2 == -1.5",
        "16777216.0 + 1 != 16777216.0 && 16777216f + 1 == 16777216f",
        "2147483647i + 1 == -2147483648 && 0u - 1 == 4294967295",
        "-8 >> 100 == -1 && 0 << 100 == 0 && ~5 == -6",
        "0x1.8p1 == 3 && 0x.8 == .5 && 0X1f == 31 && 1e2 == 100. && 1f == 1 && 0x1p-1f == 0.5",
        "i32(3.9) == 3 && u32(-1.0) == 0 && i32(1e20) == 2147483647 && i32(1e20f) == 2147483520",
        "u32(-1i) == 4294967295 && i32(4294967295u) == -1 && bool(0.5) && f32(true) == 1",
        "bitcast<u32>(1.0) == 0x3f800000 && bitcast<u32>(4294967295) == 4294967295 && bitcast<u32>(-2) == 4294967294",
        "array(1, 2.5)[0] / 2 == 0.5 && array(vec2(1, 2), vec2(3u))[1].y == 3",
        "all(mat2x2(1, 2, 3, 4) * vec2(1, 1) == vec2(4, 6)) && all(vec2(1, 1) * mat2x2(1, 2, 3, 4) == vec2(3, 7))",
        "all(vec4(vec2(1, 2), 3, 4).wzyx.xy == vec2(4, 3)) && all(vec3() == vec3(0u))",
        "frexp(1e300).exp == 997 && modf(-2.25).fract == -0.25",
        "!(false && 1 / 0 == 0) && (true || i32(5000000000) > 0)",
        "1--1 == 2 && --1 == 1",
        "array<i32, select(1, 2, (2 > 1))>()[1] == 0 && array<vec2<i32>,1>()[0].x>=0",
    ],
)
def test_a_constant_expression(wgsl, truth):
    wgsl(f"const_assert {truth};")
    with pytest.raises(shdr.CompileError, match="const_assert fails"):
        wgsl(f"const_assert !({truth});")


def test_operands_are_evaluated_from_left_to_right(outputs, engine):
    declarations = """
        var<private> n = 1;
        fn next() -> i32 { n *= 2; return n; }
        fn digits(a: i32, b: i32, c: i32) -> i32 { return a * 100 + b * 10 + c; }"""
    statements = """
        put(digits(n, next(), n));
        n += next(); put(n);
        var a = array(0, 0, 0); n = 1; a[n] = next(); put(a[1]);
        n = 1; a[next()] += 5; put(a[2]); put(n);
        if n == 0 && next() > 0 { } put(n);"""
    assert outputs(statements, declarations, engine=engine) == [122, 6, 2, 5, 2, 2]


def test_a_swizzle_is_read_before_its_index_but_a_variable_after(outputs):
    declarations = "var<private> v: vec2i; fn spoil() -> i32 { v = vec2(9); return 0; }"
    assert outputs("v = vec2(1, 2); put(v.yx[spoil()]); v = vec2(1, 2); put(v[spoil()]);", declarations) == [2, 9]


def test_pointers_reach_every_address_space(outputs, engine):
    declarations = """
        struct Cell { at: vec2i, m: mat2x2f, items: array<i32, 3> }
        var<private> cells: array<Cell, 2>;
        var<workgroup> tile: array<array<i32, 3>, 2>;
        fn fill(row: ptr<private, array<i32, 3>>, first: i32) { for (var i = 0; i < 3; i++) { row[i] = first + i; } }
        fn mark(cell: ptr<private, Cell>) { cell.at.y = 7; fill(&cell.items, 10); }
        fn bump(p: ptr<workgroup, i32>) { *p += 1; }
        fn bump_last(row: ptr<workgroup, array<i32, 3>>) { bump(&row[2]); }
        fn twice(column: ptr<function, vec2f>) { *column *= 2; }
        fn size(log: ptr<storage, Log, read_write>) -> i32 { return i32(arrayLength(&log.values)); }"""
    statements = """
        var one = 1;
        mark(&cells[one]); put(cells[1].at.y); put(cells[1].items[2]); put(cells[0].items[2]);
        bump_last(&tile[one]); bump_last(&tile[1]); bump_last(&tile[0]); put(tile[1][2]); put(tile[0][2]);
        var m = mat2x2f(1, 2, 3, 4); twice(&m[one]); put(i32(m[1].y + m[0].y));
        put(size(&logged));"""
    assert outputs(statements, declarations, engine=engine, check=True) == [7, 12, 0, 2, 1, 10, 100]


def test_a_pointer_made_in_a_loop_serves_its_continuing_block(outputs, engine):
    statements = """
        var a = array(1, 2, 3); var i = 0;
        loop { let p = &a[i]; i++; if i == 2 { continue; } *p *= 10; continuing { *p += 1; break if i == 3; } }
        put(a[0]); put(a[1]); put(a[2]);"""
    assert outputs(statements, engine=engine) == [11, 3, 31]


def test_large_values_are_copied_and_not_shared(outputs, engine):
    declarations = """
        alias Big = array<i32, 200>;
        var<private> kept: Big;
        fn spoil() -> i32 { kept[5] = 9; return 5; }
        fn raised(given: Big) -> Big { var own = given; own[5] += 1; return own; }
        fn at(a: Big, b: Big, i: i32) -> i32 { return a[i] * 10 + b[i]; }"""
    statements = """
        kept[5] = 1; let before = kept;
        put(at(kept, raised(raised(kept)), spoil())); put(before[5]); put(kept[5]);
        kept = Big(); put(kept[5]);
        var huge = array<i32, 100000>(); huge[99999] += 3; put(huge[99999]);"""
    assert outputs(statements, declarations, engine=engine) == [13, 1, 9, 0, 3]


def test_an_array_that_never_changes_is_not_copied(wgsl):
    kernel = wgsl("""
        struct Rows { rows: array<array<vec4i, 2>, 2> }
        @group(0) @binding(0) var<uniform> given: Rows;
        @group(0) @binding(1) var<storage, read_write> seen: array<vec3i>;
        var<private> squares = array(0, 1, 4);
        fn second(table: ptr<private, array<i32, 3>>, i: u32) -> i32 { return table[i + 1]; }
        @compute @workgroup_size(2) fn main(@builtin(local_invocation_index) me: u32) {
            var at = me;
            var odds = array(1, 3);
            let row = given.rows[at];
            at = 0;
            seen[me] = vec3(second(&squares, me), odds[me], row[me].x);
        }""")
    seen = np.zeros((2, 4), np.int32)
    kernel[1](rows=np.arange(16, dtype=np.int32).reshape(2, 2, 4), seen=seen)
    assert seen[:, :3].tolist() == [[1, 1, 0], [4, 3, 12]]
    statements = walk.statements([each for function in kernel.program.functions for each in function.body])
    assert {each.address.memory.name for each in statements if isinstance(each, Store)} == {"seen"}


def test_an_array_that_changes_only_through_pointers_is_still_a_variable(outputs):
    declarations = """
        var<private> far = array(1, 2);
        fn inner(p: ptr<private, array<i32, 2>>) { let last = &p[1]; *last = 9; }
        fn outer(p: ptr<private, array<i32, 2>>) { inner(p); }"""
    statements = "outer(&far); put(far[1]); var near = array(1, 2); let p = &near; p[0]++; put(near[0]);"
    assert outputs(statements, declarations) == [9, 2]


def test_a_let_keeps_its_copy_of_a_buffer_that_is_bound_twice(wgsl):
    kernel = wgsl("""
        @group(0) @binding(0) var<storage> before: array<i32, 2>;
        @group(0) @binding(1) var<storage, read_write> after: array<i32, 2>;
        @compute @workgroup_size(1) fn main() { let old = before; after[0] = old[1]; after[1] = old[0]; }""")
    pair = np.int32([1, 2])
    kernel[1](pair, pair)
    assert pair.tolist() == [2, 1]


def test_variables_start_at_zero_and_defined_results_are_no_findings(outputs, engine):
    declarations = """
        struct Mixed { flag: bool, items: array<i32, 2> }
        var<private> mine: Mixed;
        var<workgroup> ours: array<Mixed, 2>;
        fn fresh(i: i32) -> i32 { var a: array<i32, 3>; var m: Mixed; a[i] += 1; return a[i] + m.items[1]; }"""
    statements = """
        put(fresh(1) + fresh(1)); put(mine.items[0] + ours[1].items[1] + i32(ours[0].flag));
        var zero = 0; put(7 / zero); put(7 % zero); put(extractBits(-1, u32(zero) + 30, u32(zero) + 9));
        put(i32(4 * smoothstep(1, f32(zero), 0.5))); put(clamp(5, zero + 3, zero));"""
    assert outputs(statements, declarations, engine=engine, check=True) == [2, 0, 7, 0, -1, 2, 0]


def test_a_long_chain_of_else_if_and_a_break_from_a_switch(outputs):
    chain = " else ".join(f"if i == {n} {{ put({n * n}); }}" for n in range(12))
    statements = f"""for (var i = 10; i < 14; i++) {{
        switch i {{ case 13 {{ continue; }} default {{ if i == 10 {{ break; }} put(-1); }} }}
        {chain} else {{ put(0); }} }}"""
    assert outputs(statements) == [100, -1, 121, -1, 0]


def test_names_may_hide_predeclared_ones_and_use_any_script(outputs):
    declarations = "alias f32 = i32; fn max(a: f32) -> f32 { return -a; } const गुलाबी = 2; const Δ = 3;"
    assert outputs("let read = max(गुलाबी); let vec2 = read * Δ; put(vec2);", declarations) == [-6]


def test_align_also_aligns_the_struct_wherever_it_lies(wgsl):
    kernel = wgsl("""
        struct Inner { @align(32) x: u32 }
        struct Outer { a: u32, inner: array<Inner, 2>, @size(8) b: u32, c: u32 }
        @group(0) @binding(0) var<storage, read_write> all: array<Outer>;
        @compute @workgroup_size(1) fn main() { all[1] = Outer(1, array(Inner(2), Inner(3)), 4, 5); }""")
    words = np.zeros(64, np.uint32)
    kernel[1](all=shdr.Raw(words))
    assert {int(at) * 4: words[at] for at in words.nonzero()[0]} == {128: 1, 160: 2, 192: 3, 224: 4, 232: 5}


def test_a_padded_struct_is_packed_where_no_host_sees_it(outputs):
    statements = "var a: array<Wide, 2>; var i = 1; a[i].x = 4; put(a[1].x);"
    assert outputs(statements, "struct Wide { @size(2000000000) x: i32 }") == [4]


@pytest.mark.parametrize("space", ["immediate", "push_constant"])
def test_uniforms_and_immediates_of_any_type(wgsl, space):
    source = """requires uniform_buffer_standard_layout;
        struct Push { gain: f32 }
        var<SPACE> push: Push;
        @group(0) @binding(0) var<uniform> weights: array<f32, 2>;
        @group(0) @binding(1) var<uniform> turn: mat2x2f;
        @group(0) @binding(2) var<storage, read_write> result: vec2f;
        @compute @workgroup_size(1) fn main() { result = turn * vec2(weights[0], weights[1]) * push.gain; }"""
    kernel = wgsl(source.replace("SPACE", space))
    result = np.zeros(2, np.float32)
    kernel[1](weights=[1, 2], turn=[[0, 1], [-1, 0]], gain=10, result=result)
    assert result.tolist() == [-20, 10]
    kernel[1](**{"@0.0": [3, 4], "@0.1": [[1, 0], [0, 1]], "@push": {"gain": 1}, "@0.2": result})
    assert result.tolist() == [3, 4]


def test_arrays_in_an_immediate_are_for_wgpu_alone(wgsl):
    source = "var<immediate> steps: array<i32, 3>; fn pick(i: u32) -> i32 { return steps[i]; }"
    assert wgsl(source).functions.pick([2, 0], steps=[5, 6, 7]).tolist() == [7, 5]
    with pytest.raises(shdr.CompileError, match="cannot hold arrays"):
        wgsl(source, limits="webgpu")


def test_a_buffer_is_viewed_as_other_types(wgsl, engine):
    source = """
        struct Tail { head: u32, rest: array<vec2u> }
        @group(0) @binding(0) var<storage, read_write> bytes: buffer;
        var<workgroup> scratch: buffer<16>;
        fn count(tail: ptr<storage, Tail, read_write>) -> u32 { return arrayLength(&tail.rest); }
        fn size(p: ptr<workgroup, buffer<8>>) -> u32 { return bufferLength(p); }
        @compute @workgroup_size(1) fn main() {
            *bufferView<f32>(&scratch, 4) = 1;
            let words = bufferView<array<u32>>(&bytes, 0);
            words[0] = bufferView<vec2u>(&scratch, 0).y;
            words[1] = bufferLength(&bytes) + size(&scratch);
            words[2] = count(bufferView<Tail>(&bytes, 8));
            words[3] = count(bufferArrayView<Tail>(&bytes, 8, 24));
            bufferView<Tail>(&bytes, words[3] * 8 + 3).rest[1].y = 77;
        }"""
    words = np.zeros(12, np.uint32)
    wgsl(source, engine)[1](bytes=words)
    assert words.tolist() == [0x3F800000, 56, 4, 2, 0, 0, 0, 0, 0, 77, 0, 0]


OVERRIDES = """
    @id(7) override scale: i32;
    override offset = 100 / scale;
    override wanted = false;
    override unused: f32;"""


@pytest.mark.parametrize(
    ("constants", "expected"),
    [({"scale": 5}, [5, 20, 0]), ({7: 4, "wanted": -1}, [4, 25, 1]), ({7: 0, "offset": 1}, [0, 1, 0])],
)
def test_overrides_go_by_name_or_id_and_a_given_one_skips_its_default(outputs, constants, expected):
    assert outputs("put(scale); put(offset); put(i32(wanted));", OVERRIDES, constants=constants) == expected


@pytest.mark.parametrize("constants", [{"scael": 1}, {"scale": 1.5}, {"scale": 1, 7: 2}, {7: 1, "unused": 1e39}])
def test_a_wrong_override_is_refused(outputs, constants):
    with pytest.raises(shdr.BindingError):
        outputs("put(scale);", OVERRIDES, constants=constants)


def test_the_ids_of_an_invocation(wgsl):
    source = """enable subgroups;
        struct Ids { @builtin(workgroup_index) group: u32, @builtin(num_workgroups) count: vec3u }
        @group(0) @binding(0) var<storage, read_write> seen: array<vec4u>;
        @compute @workgroup_size(4, 2) fn main(
            ids: Ids, @builtin(global_invocation_index) me: u32, @builtin(local_invocation_id) at: vec3u,
            @builtin(subgroup_id) subgroup: u32, @builtin(num_subgroups) subgroups: u32,
        ) { seen[me] = vec4(ids.group, ids.count.x * 10 + ids.count.y, at.x + 4 * at.y, subgroup * 10 + subgroups); }"""
    seen = np.zeros((6, 8, 4), np.uint32)
    wgsl(source, subgroup_size=4)[2, 3](seen=seen)
    y, x = np.mgrid[:6, :8]
    assert (seen == np.dstack([y // 2 * 2 + x // 4, 0 * x + 23, x % 4 + y % 2 * 4, y % 2 * 10 + 2])).all()


def test_an_entry_point_has_its_own_resources_and_errors(wgsl):
    source = """
        override missing: u32;
        @group(0) @binding(0) var<storage, read_write> a: u32;
        @group(0) @binding(1) var<storage, read_write> b: u32;
        @group(0) @binding(2) var<storage, read_write> spare: u32;
        @compute @workgroup_size(1) fn first() { a = 1; }
        @compute @workgroup_size(1) fn second() { b = missing; }"""
    assert list(wgsl(source, entry="first").interface) == ["a", "spare"]
    with pytest.raises(shdr.CompileError, match="'missing' has no value"):
        wgsl(source, entry="second")
    with pytest.raises(shdr.CompileError) as caught:
        wgsl(source)
    assert caught.value.names == ["first", "second"]
