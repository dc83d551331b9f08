import io
import os
import pdb
import sys
import traceback

import numpy as np
import pytest

import shdr
from shdr.engines.python.emit import source_text

HEAD = """#version 450
#extension GL_KHR_shader_subgroup_arithmetic : enable
layout(local_size_x = 4) in;
layout(std430, binding = 0) buffer Data { uint data[]; };
#define ME gl_LocalInvocationID.x
"""
SUMS = """uniform uint count;
void main() {
    uint total = 0u;
    for (uint i = 0u; i < count; i++)
        total += i * ME;
    data[ME] = total;
}
"""


def results(build, source, **uniforms):
    data = np.zeros(4, np.uint32)
    build(HEAD + source)[1](data=data, **uniforms)
    return data.tolist()


def test_the_listing_reads_like_the_shader():
    text = source_text(shdr.compile(HEAD + SUMS).program)
    assert "for i in range(0, count):" in text
    assert "# 10: total += i * ME;\n        total = u32(total + i * local_id_x)" in text
    assert "data[local_id_x] = total" in text


def test_pdb_stops_on_a_shader_line_and_shows_its_variables(tmp_path):
    (path := tmp_path / "sums.comp").write_text(HEAD + SUMS)
    step = shdr.load(path, engine="python")[1].bind(data=np.zeros(4, np.uint32), count=4)
    commands = "continue\np total, count, data\nclear 1\ncontinue\n"
    tracer, output = sys.gettrace(), io.StringIO()
    debugger = pdb.Pdb(stdin=io.StringIO(commands), stdout=output, nosigint=True, readrc=False)
    debugger.set_break(str(path), 11, cond="total > 6")
    try:
        debugger.runcall(step)
    finally:
        sys.settrace(tracer)
    assert f"{os.path.normcase(path)}(11)main()\n-> data[ME] = total;" in output.getvalue()
    assert "(12, 4, [0, 6, 0, 0])" in output.getvalue()


def test_a_traceback_shows_the_line_of_a_shader_that_has_no_file():
    def interrupt(frame, event, _):
        if frame.f_code.co_name == "main" and frame.f_lineno == 10:
            raise ZeroDivisionError
        return interrupt

    step = shdr.compile(HEAD + SUMS, engine="python")[1].bind(data=np.zeros(4, np.uint32), count=4)
    tracer = sys.gettrace()
    with pytest.raises(ZeroDivisionError) as caught:
        sys.settrace(interrupt)
        step()
    sys.settrace(tracer)
    assert "line 10, in main\n    total += i * ME;" in "".join(traceback.format_exception(caught.value))


def test_any_name_is_fine(build):
    source = """uint lambda(uint None) { return None + 1u; }
        uint range = 2u;
        void main() {
            uint u32 = 3u, def = lambda(u32), t1 = 1u, stop = 0u; uvec2 v = uvec2(10u); uint v_x = 100u;
            for (uint at = 0u; at < range + ME; at++) { uint def = at; stop += def; }
            data[ME] = def + t1 + stop + v.x + v_x;
        }"""
    assert results(build, source) == [116, 118, 121, 125]


def test_loops_nest_deeper_than_python_allows():
    loops = "".join(f"for (uint i{n} = 0u; i{n} < {2 if n in (3, 39) else 1}u; i{n}++) " for n in range(40))
    source = f"""uint count() {{ uint n = 0u; {loops} {{ barrier(); if (n++ == ME) return 10u * n; }} return 0u; }}
        void main() {{ data[ME] = count(); }}"""
    assert results(lambda text: shdr.compile(text, engine="python"), source) == [10, 20, 30, 40]


def test_long_switches_and_chains_of_else_if():
    cases = "".join(f"case {n}u: x = {2 * n}u; break;" for n in range(300))
    chain = "".join(f"if (x == {n}u) x = {n + 1}u; else " for n in range(600))
    source = f"void main() {{ uint x = 0u; switch (ME * 99u) {{ {cases} }} {chain} x = 0u; data[ME] = x; }}"
    assert results(lambda text: shdr.compile(text, engine="python"), source) == [1, 199, 397, 595]


def test_invocations_meet_only_in_the_same_round_of_the_same_call(build):
    source = """uint present() { return subgroupAdd(1u); }
        void main() {
            for (uint round = 0u; round < 2u; round++) {
                if (ME == round) continue;
                if (ME == 3u) data[ME] += 100u * present(); else data[ME] += 10u * present();
            }
            data[ME] += present();
        }"""
    assert results(build, source) == [24, 24, 44, 204]


def test_a_barrier_that_only_some_reach_never_hangs(build):
    source = "void main() { if (ME == 0u) return; for (uint i = 0u; i < ME; i++) barrier(); data[ME] = ME; }"
    assert results(build, source) == [0, 1, 2, 3]


def test_data_that_travels_as_floats_keeps_its_bits(build):
    kernel = build(
        "__kernel void k(__global float *a, __global float *b) { b[get_global_id(0)] = a[get_global_id(0)]; }"
    )
    bits, copy = np.uint32([0x7F800001, 0xFFA00000, 0x80000000, 1]), np.zeros(4, np.float32)
    kernel.over(4)(bits.view(np.float32), copy)
    assert copy.view(np.uint32).tolist() == bits.tolist()
