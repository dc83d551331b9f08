"""The uniformity analysis, which `limits="webgpu"` applies."""

import pytest

import shdr

COMPUTE = """enable subgroups;
    @group(0) @binding(0) var<storage, read_write> written: array<u32>;
    @group(0) @binding(1) var<uniform> steady: u32;
    var<workgroup> held: u32;
    fn wait_if(test: bool) {{ if test {{ workgroupBarrier(); }} }}
    fn put(p: ptr<function, u32>, value: u32) {{ *p = value; }}
    fn same(value: u32) -> u32 {{ return value; }}
    @compute @workgroup_size(8)
    fn main(@builtin(local_invocation_index) me: u32, @builtin(workgroup_id) group: vec3u) {{ var x = 0u; {} }}"""


@pytest.mark.parametrize(
    "statements",
    [
        "if me < 4 { x = 1; } workgroupBarrier();",
        "if group.x < steady && arrayLength(&written) > 0 { workgroupBarrier(); }",
        "x = me; x = 1; wait_if(x > 0);",
        "x = me; put(&x, same(steady)); wait_if(x > 0);",
        "wait_if(workgroupUniformLoad(&held) > 0);",
        "loop { if x == me { break; } x++; } workgroupBarrier();",
        "for (; x < steady; x++) { switch me { case 1 { break; } default { } } workgroupBarrier(); }",
        "if subgroupAny(me > 0) { x = subgroupAdd(me); }",
        "@diagnostic(off, subgroup_uniformity) if me > 0 { x = subgroupAdd(me); }",
    ],
)
def test_what_is_uniform_loads(wgsl, statements):
    assert wgsl(COMPUTE.format(statements), limits="webgpu").kind == "compute"


@pytest.mark.parametrize(
    "statements",
    [
        "if me > 4 { return; } workgroupBarrier();",
        "if written[0] > 0 { workgroupBarrier(); }",
        "wait_if(held > 0);",
        "wait_if(same(me) > 0);",
        "if me > 0 { x = 1; } wait_if(x > 0);",
        "put(&x, me); wait_if(x > 0);",
        "var v = vec2(me); v.x = 0; wait_if(v.x > 0);",
        "loop { workgroupBarrier(); if x > 9 { break; } x += me; }",
        "for (; x < 4; x++) { if x == me { continue; } storageBarrier(); }",
        "_ = me > 0 && workgroupUniformLoad(&held) > 0;",
        "if me > 0 { x = subgroupAdd(me); }",
        "x = subgroupShuffleXor(x, me);",
    ],
)
def test_what_may_not_be_uniform_is_refused_only_when_asked(wgsl, statements):
    wgsl(COMPUTE.format(statements))
    with pytest.raises(shdr.CompileError, match="uniform") as caught:
        wgsl(COMPUTE.format(statements), limits="webgpu")
    assert "differ" in caught.value.diagnostics[0].notes[0][1]


def test_a_directive_lets_a_derivative_stand_anywhere(wgsl):
    source = "@fragment fn f(@location(0) x: f32) { if x > 0 { _ = dpdx(x); } }"
    wgsl("diagnostic(warning, derivative_uniformity);" + source, limits="webgpu")
    with pytest.raises(shdr.CompileError, match="dpdx must be called in uniform control flow"):
        wgsl(source, limits="webgpu")
