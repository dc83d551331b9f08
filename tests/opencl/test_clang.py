"""Clang's `__builtin_*` functions."""

import itertools
import operator

import numpy as np
import pytest

import shdr

EXPRESSIONS = {
    "__builtin_clz(one) + __builtin_clzl(one) + __builtin_clzs(one)": 31 + 63 + 15,
    "__builtin_ctz(8 * one) + __builtin_popcountll(-one) + __builtin_parity(7 * one)": 3 + 64 + 1,
    "__builtin_ffs(one - 1) + 10 * __builtin_ffs(12 * one)": 30,
    "__builtin_clrsb(-one) + __builtin_clrsb(one)": 31 + 30,
    "__builtin_bswap32(0x01020304 * one)": 0x04030201,
    "__builtin_bitreverse8(one) + __builtin_rotateleft8(0x81, one) + __builtin_rotateright16(one, 1)": 128 + 3 + 32768,
    "__builtin_abs(-one) - 2": -1,
    "__builtin_fabsf(-2.5f * one) + __builtin_sqrt(16 * one) + __builtin_fmaf(one, 2, 3)": 11.5,
    "sizeof(__builtin_floorf(1.0)) + sizeof(__builtin_floor(1.0f))": 12,
    '__builtin_isinf(__builtin_inff() * one) + __builtin_isnan(__builtin_nanf("") * one)': 2,
    "__builtin_convertvector((float2)(1.5f, -2.5f) * one, int2).y": -2,
    "__builtin_astype(1.0f * one, uint) + __builtin_bit_cast(int, 0.0f)": 0x3F800000,
    "__builtin_reduce_add(__builtin_shufflevector((int2)(1, 20), (int2)(300, 4000) * one, 3, 0, 0))": 4002,
    "__builtin_elementwise_abs(__builtin_elementwise_min((int2)(-5, 1), (int2)(one))).x": 5,
    "__builtin_choose_expr(__builtin_types_compatible_p(uint, unsigned), 7, one++) + one": 8,
    "__builtin_constant_p(2 + 3) + 2 * __builtin_constant_p(one++) + 4 * one": 5,
    "__builtin_expect_with_probability(one, 1, 0.9)": 1,
}


def test_expressions(build):
    lines = "".join(f"out[{at}] = {text};\n" for at, text in enumerate(EXPRESSIONS))
    out = np.zeros(len(EXPRESSIONS))
    build(f"kernel void k(global double *out, int one) {{ {lines} }}")[1](out, 1)
    assert dict(zip(EXPRESSIONS, out.tolist(), strict=True)) == EXPRESSIONS


@pytest.mark.parametrize(
    "types",
    [("int", "int", "int"), ("long", "ulong", "long"), ("ulong", "long", "ulong"), ("long", "long", "uchar")],
    ids=" ".join,
)
def test_overflow_is_of_the_exact_result(types):
    dtypes = [{"int": np.int32, "long": np.int64, "ulong": np.uint64, "uchar": np.uint8}[type] for type in types]
    x, y, result = map(np.iinfo, dtypes)
    edges = [{info.min, max(info.min, -1), 0, 1, 3, info.max // 2 + 1, info.max} for info in (x, y)]
    pairs = list(itertools.product(*edges))
    for name in "add", "sub", "mul":
        source = f"bool f({types[0]} x, {types[1]} y, {types[2]} *r) {{ return __builtin_{name}_overflow(x, y, r); }}"
        columns = [np.array(column, dtype) for column, dtype in zip(zip(*pairs, strict=True), dtypes, strict=False)]
        overflows, stored = shdr.compile(source, kind="opencl", engine="python").functions.f(*columns, 0)
        exact = [getattr(operator, name)(*pair) for pair in pairs]
        assert stored.tolist() == [(each - result.min) % 2**result.bits + result.min for each in exact]
        assert overflows.tolist() == [not result.min <= each <= result.max for each in exact]


def test_bytes_are_set_copied_and_moved_in_either_direction(build):
    data = np.arange(16, dtype=np.uint8)
    build("""kernel void k(global uchar *p, int n) {
        uchar own[4];
        __builtin_memset(own, 200, sizeof own);
        __builtin_memmove(p + 1, p, n);
        __builtin_memmove(p + 6, p + 7, n);
        __builtin_memcpy(p + 13, own, 2);
    }""")[1](data, 4)
    assert data.tolist() == [0, 0, 1, 2, 3, 5, 7, 8, 9, 10, 10, 11, 12, 200, 200, 15]


def test_a_trap_ends_the_work_item_and_is_reported(build):
    data = np.array([1, 20], np.int32)
    kernel = build("kernel void k(global int *v) { v += get_global_id(0); if (*v > 9) __builtin_trap(); *v += 1; }")
    with pytest.raises(shdr.CheckError, match="assert"):
        kernel.over(2)(data)
    assert data.tolist() == [2, 20]
