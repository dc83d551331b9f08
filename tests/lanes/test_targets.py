"""Code for other CPUs."""

from pathlib import Path

import llvmlite.binding as llvm
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import shdr
from shdr.engines.numba.compiler import compile_variant
from shdr.engines.numba.target import Target
from shdr.ir.frame import Variant

EXAMPLES = Path(__file__).parents[2] / "examples" / "shaders"
ARM = Target("aarch64-unknown-linux-gnu", "generic", "+neon")
ELF_MACHINE_AARCH64 = 183


def compiled(name, target, quick=False, **options):
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    program = shdr.load(EXAMPLES / name, **options).runner.variants.program
    return compile_variant(program, Variant(local_size=program.local_size), quick, target)


@pytest.mark.parametrize("name", ["conv.comp", "matmul.comp", "histogram.comp", "subgroup_scan.comp", "particles.comp"])
def test_the_examples_compile_for_arm(name):
    assert int.from_bytes(compiled(name, ARM).object_file[18:20], "little") == ELF_MACHINE_AARCH64


def test_quick_code_with_large_stack_frames_compiles_for_arm():
    code = compiled("subgroup_scan.comp", ARM, quick=True, check=True)
    assert int.from_bytes(code.object_file[18:20], "little") == ELF_MACHINE_AARCH64


def test_the_gangs_width_follows_the_cpu():
    avx2 = "+avx,+avx2,+fma,+f16c"
    narrow = Target("x86_64-unknown-linux-gnu", "haswell", avx2)
    wide = Target("x86_64-unknown-linux-gnu", "skylake-avx512", avx2 + ",+avx512f,+avx512bw,+avx512dq,+avx512vl")
    assert compiled("batchnorm.comp", wide).tile[0] == 2 * compiled("batchnorm.comp", narrow).tile[0]


def test_every_half_converts_both_ways(cpu):
    kernel = shdr.compile("""
        kernel void halves(global half *narrow, global float *wide, global const float *source) {
            size_t i = get_global_id(0);
            wide[i] = vload_half(i, narrow);
            vstore_half(source[i], i, narrow);
        }""")
    halves = np.arange(65536, dtype=np.uint16).view(np.float16)
    with np.errstate(all="ignore"):
        exact = halves.astype(np.float32)
        for source in exact, (exact + np.roll(exact, 1)) / 2, exact * np.float32(1.0003), exact * 1000:
            narrow, wide = halves.copy(), np.zeros(65536, np.float32)
            kernel.over(65536)(narrow, wide, source)
            assert_array_equal(wide, exact)
            assert_array_equal(narrow, source.astype(np.float16))


def test_floats_saturate_on_their_way_to_integers(cpu):
    kernel = shdr.compile("""buffer In { float x[]; }; buffer Out { ivec4 seen[]; };
        void main() { uint i = gl_GlobalInvocationID.x;
                      seen[i] = ivec4(x[i], uint(x[i]), clamp(x[i], -2.5, 9.5), max(x[i], 0.0) * 2.0); }""")
    x, seen = np.float32([np.nan, -np.inf, -3e9, -1.5, 2.9, 3e9, 5e9]), np.zeros((7, 4), np.int32)
    kernel(x=x, seen=seen)
    low, high = -(2**31), 2**31 - 1
    assert seen.T.tolist() == [
        [0, low, low, -1, 2, high, high],
        [0, 0, 0, 0, 2, 3_000_000_000 - 2**32, -1],
        [-2, -2, -2, -1, 2, 9, 9],
        [0, 0, 0, 0, 5, high, high],
    ]


@pytest.mark.parametrize(("type", "dtype"), [("uchar", np.uint8), ("uint", np.uint32), ("ulong", np.uint64)])
def test_a_shuffle_is_not_disturbed_by_the_one_before(cpu, type, dtype):
    kernel = shdr.compile(f"""kernel void k(global {type} *x, global const uint *from) {{
        size_t i = get_global_id(0);
        x[i] = sub_group_shuffle(sub_group_shuffle(x[i], from[i]), from[i]); }}""")
    x, sources = np.arange(100, 132, dtype=dtype), np.roll(np.arange(32, dtype=np.uint32), 3)
    kernel.over(32, local_size=32)(x, sources)
    assert_array_equal(x, np.roll(np.arange(100, 132), 6))
