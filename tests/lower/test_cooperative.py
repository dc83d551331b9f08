"""Cooperative matrices and bfloat16."""

import random

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from random_programs.settings import CPUS, Settings

import shdr
from shdr.engines.numba.compiler import listing
from shdr.ir.frame import Variant

HEADER = """#version 450
    #define Tile(type, rows, columns, use) coopmat<type, gl_ScopeSubgroup, rows, columns, gl_MatrixUse##use>
    #define ROWS gl_CooperativeMatrixLayoutRowMajor
    #define COLUMNS gl_CooperativeMatrixLayoutColumnMajor
    layout(local_size_x = 8) in;
"""
PRODUCT = """
    buffer Left { FACTOR a[]; }; buffer Right { FACTOR b[]; }; buffer Sums { SUM c[]; };
    void main() {
        Tile(FACTOR, M, K, A) left; Tile(FACTOR, K, N, B) right; Tile(SUM, M, N, Accumulator) sum;
        coopMatLoad(left, a, 0, K, ROWS);
        coopMatLoad(right, b, 0, K, COLUMNS);
        coopMatLoad(sum, c, 0, N, ROWS);
        coopMatStore(coopMatMulAdd(left, right, sum, FLAGS), c, 0, N, ROWS);
    }"""
NAMES = {"float16": "float16_t", "float32": "float", "float64": "double", "uint16": "bfloat16_t"}


def product(a, b, c, lanes, flags=0, source=PRODUCT, **options):
    factor, total = (NAMES.get(each.dtype.name, f"{each.dtype}_t") for each in (a, c))
    defines = {"FACTOR": factor, "SUM": total, "M": len(a), "K": len(b), "N": b.shape[1], "FLAGS": flags}
    kernel = shdr.compile(HEADER + source, defines=defines, subgroup_size=lanes, local_size=lanes, **options)
    kernel[1](a=a, b=b.T.copy(), c=(result := c.copy()))
    return result


def operands(sizes, factor, total):
    m, k, n = sizes
    rng = np.random.default_rng(0)
    shapes = [((m, k), factor), ((k, n), factor), ((m, n), total)]
    return [(30 * rng.standard_normal(shape)).astype(dtype) for shape, dtype in shapes]


@pytest.mark.parametrize(
    ("sizes", "lanes", "factor", "total"),
    [
        ((16, 16, 16), 32, np.float16, np.float16),
        ((8, 4, 32), 8, np.float32, np.float32),  # more columns than lanes
        ((16, 32, 4), 64, np.int8, np.int32),
        ((4, 4, 4), 4, np.float64, np.float64),
        ((4, 4, 4), 32, np.float32, np.float32),  # fewer elements than lanes
        ((3, 5, 6), 4, np.int8, np.int32),
    ],
)
def test_products_match_numpy_and_have_the_same_bits_on_both_engines(sizes, lanes, factor, total):
    a, b, c = operands(sizes, factor, total)
    got = product(a, b, c, lanes)
    exact = a.astype(float) @ b.astype(float) + c
    np.testing.assert_allclose(got, exact, rtol=2**-11 if total is np.float16 else 0, atol=2e-3)
    assert_array_equal(got, product(a, b, c, lanes, engine="python"))


@pytest.mark.parametrize("seed", range(4))
def test_random_products_agree_with_the_body_that_defines_them(seed):
    """Some lanes sit the product out, which no shader should do, but the engines must still agree."""
    rng = random.Random(seed)
    lanes, sizes = rng.choice([4, 8, 16]), [rng.choice([4, 8]) for _ in range(3)]
    types = rng.choice([(np.float32, np.float32), (np.float16, np.float32), (np.int8, np.int32), (np.int32, np.int64)])
    guard = f"if (gl_SubgroupInvocationID != {rng.randrange(2 * lanes)}u)"
    given = {"source": PRODUCT.replace("coopMatStore", f"{guard} coopMatStore"), "lanes": lanes}
    settings = Settings.chosen(rng)
    with settings.applied(rng.choice(list(CPUS))):
        got = product(*operands(sizes, *types), **given)
    assert_array_equal(got, product(*operands(sizes, *types), **given, engine="python"))


def test_a_product_is_one_machine_operation_with_no_shuffles():
    defines = {"FACTOR": "float", "SUM": "float", "M": 8, "K": 8, "N": 8, "FLAGS": 0}
    program = shdr.compile(HEADER + PRODUCT, defines=defines, subgroup_size=8).program
    code = listing(program, Variant((8, 1, 1), 8), "gang")
    assert (code.count("product("), code.count("shuffle(")) == (1, 0)


def test_the_checker_finds_nothing_in_a_sound_product():
    a, b, c = operands((4, 4, 2), np.float32, np.float32)
    assert_array_equal(product(a, b, c, 16, check=True), product(a, b, c, 16, engine="python"))


def test_integer_sums_wrap_unless_they_saturate():
    a, b = np.full((4, 4), 255, np.uint8), np.full((4, 4), 255, np.uint8)
    c = np.full((4, 4), 2**32 - 5, np.uint32)
    assert (product(a, b, c, 4, engine="python") == 4 * 255**2 - 5).all()
    assert (product(a, b, c, 4, "gl_MatrixOperandsSaturatingAccumulation", engine="python") == 2**32 - 1).all()


def test_bfloat16_factors():
    a, b, c = operands((4, 4, 4), np.int8, np.int8)
    bits = [(each.astype(np.float32).view(np.uint32) >> 16).astype(np.uint16) for each in (a, b)]
    assert_array_equal(product(*bits, c.astype(np.float32), 4, engine="python"), a.astype(int) @ b + c)


def test_matrices_are_values_in_arrays_structs_and_calls(build):
    source = """
        #define Square Tile(float, 4, 4, Accumulator)
        buffer Data { uvec2 pairs[]; }; buffer Out { float16_t halves[]; }; uniform int one;
        struct Both { Square tiles[2]; };
        Square doubled(Square m, inout Both both) { both.tiles[one]++; return 2.0 * m; }
        void main() {
            Both both = Both(Square[2](Square(0), Square(10)));
            coopMatLoad(both.tiles[one - 1], pairs, 1, 3, ROWS);  // counted in pairs
            Square m = doubled(both.tiles[0], both);
            m -= both.tiles[1];
            coopMatStore(Tile(float16_t, 4, 4, Accumulator)(m), halves, 0, 4, COLUMNS);
        }"""
    data, halves = np.arange(26, dtype=np.float32), np.zeros((4, 4), np.float16)
    build(HEADER + source, subgroup_size=8)[1](pairs=data.view(np.uint32), halves=halves, one=1)
    assert_array_equal(halves.T, 2 * data[2:].reshape(4, 6)[:, :4] - 11)


def test_subgroups_that_store_to_one_place_race():
    source = (
        "buffer B { float x[]; }; void main() { coopMatStore(Tile(float, 4, 4, A)(gl_SubgroupID), x, 0, 4, ROWS); }"
    )
    with pytest.raises(shdr.CheckError, match="race"):
        shdr.compile(HEADER + source, subgroup_size=4, check=True, engine="python")[1](np.zeros(16, np.float32))


def test_a_workgroup_must_be_whole_subgroups():
    source = "buffer B { float x[]; }; void main() { coopMatStore(Tile(float, 4, 4, A)(1), x, 0, 4, ROWS); }"
    with pytest.raises(shdr.BindingError, match="subgroups of 32 are in workgroups of 8"):
        shdr.compile(HEADER + source)[1](np.zeros(16, np.float32))


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("coopMatMulAdd(a, a, c);", "for A, B and the accumulator"),
        ("coopMatMulAdd(a, Tile(float, 8, 4, B)(0), c);", "do not fit"),
        ("coopMatMulAdd(a, Tile(int, 4, 4, B)(0), c);", "cannot mix"),
        ("a + c;", "cannot be applied"),
        ("float own[16]; coopMatLoad(a, own, 0, 4, ROWS);", "in a buffer or in shared memory"),
        ("coopMatStore(a, given, 0, 4, ROWS);", "it is readonly"),
        ("Tile(bool, 4, 4, A) b;", "holds numbers"),
        ("Tile(float, 4, 1 << 20, A) b;", "from 1 to 4096 elements"),
        ("coopmat<float, gl_ScopeWorkgroup, 4, 4, gl_MatrixUseA> b;", "not supported"),
        ("} shared Tile(float, 4, 4, A) b; void f() {", "cannot be shared"),
        ("bfloat16_t b = 1.0;", "cannot convert float to bfloat16_t"),
    ],
)
def test_errors(statement, message):
    start = (
        "readonly buffer B { float given[]; }; void main() { Tile(float, 4, 4, A) a; Tile(float, 4, 4, Accumulator) c;"
    )
    with pytest.raises(shdr.CompileError, match=message):
        shdr.compile(f"{HEADER}{start} {statement} }}")


def test_bfloat16_rounds_once_to_nearest_even(build):
    functions = build(
        """uint16_t single(float x) { return bfloat16BitsToUintEXT(bfloat16_t(x)); }
        bfloat16_t wide(double x) { return bfloat16_t(x); }
        bfloat16_t whole(int x) { return bfloat16_t(x); }
        vec3 back(u16vec2 bits) { bf16vec2 v = uintBitsToBFloat16EXT(bits); v = v.yx; return vec3(v, dot(v, v)); }""",
        kind="compute",
    ).functions
    ties = [1 + 2**-8, 1 + 3 * 2**-8, 3.4e38, -0.0, np.nan]
    assert functions.single(np.float32(ties)).tolist() == [0x3F80, 0x3F82, 0x7F80, 0x8000, 0x7FC0]
    assert functions.wide(1 + 2**-8 + 2**-40) == 0x3F81
    assert functions.whole(2**30 + 2**22 + 1) == 0x4E81
    assert functions.back([0x4000, 0x4190]).tolist() == [18, 2, 328]
