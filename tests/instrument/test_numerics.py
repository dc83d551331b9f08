"""What check="nan" adds."""

import numpy as np
import pytest

import shdr

HEAD = """#version 450
#extension GL_KHR_shader_subgroup_arithmetic : enable
#extension GL_KHR_shader_subgroup_shuffle : enable
#extension GL_EXT_shader_explicit_arithmetic_types : enable
#extension GL_EXT_shader_atomic_float : enable
layout(local_size_x = 4) in;
buffer Data { float x[4], y[4]; };
#define I gl_LocalInvocationID.x
#line 1
"""


@pytest.fixture
def messages(check):
    def run(body, x, **options):
        arrays = {"x": np.float32(np.broadcast_to(x, 4)).copy(), "y": np.zeros(4, np.float32)}
        findings = check(f"{HEAD}void main() {{ {body} }}", 4, options={"check": "nan", **options}, **arrays)
        assert {each.kind for each in findings} <= {"nan"}
        return [each.message.partition(") ")[2] for each in findings]

    return run


@pytest.mark.parametrize(
    ("body", "x", "expected"),
    [
        ("y[I] = subgroupAdd(float16_t(x[I]));", 20000, "an infinity from a sum over invocations"),
        ("y[I] = subgroupInclusiveAdd(x[I]);", [np.inf, 1, -np.inf, 1], "a NaN from a sum over invocations"),
        ("atomicAdd(y[0], x[I]);", 2e38, "an infinity from atomically adding 2e+38 + 2e+38"),
        ("y[I] = float(packHalf2x16(vec2(1, x[I])));", 7e4, "an infinity from converting 70000"),
    ],
    ids=["sum", "scan", "atomic", "packing"],
)
def test_overflow_is_found_wherever_floats_are_combined_or_narrowed(messages, body, x, expected):
    (message,) = messages(body, x)
    assert expected in message


def test_an_infinity_that_is_only_handed_on_is_no_finding(messages):
    body = "y[I] = subgroupShuffleXor(x[I], 1u) + subgroupAdd(x[I]) + unpackHalf2x16(0xFC00u + I / 4u).x;"
    assert messages(body, [1, -np.inf, 1, 1]) == []


def test_a_work_group_reduction_overflows(check):
    source = "__kernel void k(__global float *x) { x[get_local_id(0)] = work_group_reduce_add(x[get_local_id(0)]); }"
    options = {"check": "nan", "subgroup_size": 4}
    (finding,) = check(source, 8, local_size=8, options=options, x=np.full(8, 5e37, np.float32))
    assert "an infinity from 2e+38 + 2e+38" in finding.message


def test_built_ins_outside_their_domains_are_all_reported(messages):
    body = """float v = x[I];
        y[I] = pow(v, 3.0);
        y[I] += atan(v + 2.0, 0.0);
        y[I] += clamp(1.0, 0.0, v);
        y[I] += smoothstep(1.0, v, 0.5);
        y[I] += float(bitfieldExtract(int(v), 30, 4));
        y[I] += pow(-v, v) + atan(0.0, v) + clamp(1.0, v, v) + smoothstep(v, 1.0, 0.0);
        y[I] += bitfieldExtract(int(v), 28, 4);"""
    calls = [message.partition(", which")[0] for message in messages(body, -2)]
    shown = ["pow(-2, 3)", "atan(0, 0)", "clamp(1, 0, -2)", "smoothstep(1, -2, 0.5)", "bitfieldExtract(-2, 30, 4)"]
    assert calls == [f"calls {each}" for each in shown]


def test_opencl_defines_a_power_of_a_negative_base(check):
    source = "__kernel void k(__global float *x) { x[0] = pow(x[0], 3.0f) + atan2(x[1], x[1]); }"
    assert check(source, 1, options={"check": "nan"}, x=np.float32([-2, 0])) == []


def test_the_launch_goes_on_past_a_nan_that_is_ignored(messages):
    body = "float known = sqrt(x[I]);\n y[I] = isnan(known) ? 1.0 / (x[I] + 1.0) : 0.0;"
    assert messages(body, -1, ignore=["nan:<shader>:1"]) == ["gets an infinity from 1 / 0"]


@pytest.mark.parametrize(
    ("mode", "x", "stored"), [("rtz", 1e5, 65504), ("rtp", -1e5, -65504), ("rtn", 1e5, 65504), ("rtp", 1e5, None)]
)
def test_a_half_overflows_only_if_it_rounds_to_infinity(check, mode, x, stored):
    source = f"__kernel void k(float x, __global half *h) {{ vstore_half_{mode}(x, 0, h); }}"
    h = np.zeros(1, np.float16)
    findings = check(source, 1, options={"check": "nan"}, x=x, h=h)
    assert (h[0] if not findings else None) == stored


def test_wgsl_lets_a_smoothstep_fall_but_not_have_equal_edges(build):
    source = """@group(0) @binding(0) var<storage, read_write> x: array<f32>;
        @compute @workgroup_size(1) fn main() { x[0] = smoothstep(1, x[0], 2); }"""
    kernel = build(source, check="nan", language="wgsl")
    kernel[1](np.float32([0]))
    with pytest.raises(shdr.CheckError, match="two equal edges"):
        kernel[1](np.float32([1]))
