"""Modules that glslang makes: their arguments, constants, stages and lines."""

import importlib
import pickle

import numpy as np
import pytest

import shdr
from shdr.cli import main
from shdr.instrument.probes.coverage import Coverage
from shdr.ir import walk
from shdr.ir.nodes import Loop, Memory, Space
from shdr.runtime.kernel import with_probes

in_both_forms = pytest.mark.parametrize("passes", [(), ("-O",)], ids=["as compiled", "optimised"])

SQUARES = """
layout(local_size_x = 4) in;
layout(binding = 2) buffer Data { int data[]; };
layout(push_constant) uniform Pushed { int lift; };
void main() {
    uint i = gl_GlobalInvocationID.x;
    int square = data[i] * data[i];
    if (square > 100)
        square = 100;
    data[i] = square + lift;
}"""


@in_both_forms
def test_explicit_layouts_and_arrays_of_blocks(compiled, build, passes):
    source = """
        layout(local_size_x = 2) in;
        struct Part { vec3 place; bool is_on; };
        layout(binding = 0) uniform Rig { layout(row_major) mat2x3 turn; float taps[2]; Part part; } rig;
        layout(binding = 1) buffer Out { vec4 seen[]; } outs[2];
        void main() {
            uint i = gl_LocalInvocationID.x;
            int last = outs[i].seen.length() - 1;
            outs[i].seen[last] = vec4(rig.turn[i].z, rig.taps[i], rig.part.place.y, rig.part.is_on);
        }"""
    first, second = np.zeros((1, 4), np.float32), np.zeros((2, 4), np.float32)
    rig = {"turn": [[1, 2, 3], [4, 5, 6]], "taps": [7, 8], "part": {"place": (0, 9, 0), "is_on": True}}
    build(compiled(source, passes=passes).read_bytes())[1](rig=rig, outs=[first, second])
    assert (first[0].tolist(), second[1].tolist()) == ([3, 7, 9, 1], [6, 8, 9, 1])


def test_the_image_format_that_an_hlsl_compiler_guessed_yields_to_the_array(compiled):
    source = """#version 450
        layout(binding = 0, rgba32f) uniform writeonly image2D picture;
        void main() { imageStore(picture, ivec2(0), vec4(1, 0, 0.2, 1)); }"""
    module, picture = compiled(source).read_bytes(), np.zeros((1, 1, 4), np.uint8)
    with pytest.raises(shdr.BindingError, match="float32"):
        shdr.compile(module, engine="python")[1](picture)
    from_glsl, from_hlsl = (np.uint32([0x30003, language]).tobytes() for language in (2, 5))  # OpSource
    shdr.compile(module.replace(from_glsl, from_hlsl), engine="python")[1](picture)
    assert picture.ravel().tolist() == [255, 0, 51, 255]


@in_both_forms
def test_physical_addresses_are_followed(compiled, build, passes):
    source = """
        #extension GL_EXT_buffer_reference : require
        layout(buffer_reference) buffer Numbers { int at[]; };
        layout(push_constant) uniform Pushed { Numbers odd, even; };
        layout(local_size_x = 3) in;
        void main() { uint i = gl_LocalInvocationID.x; Numbers own = i % 2 == 0 ? even : odd; own.at[i / 2] += 5; }"""
    odd, even = np.int32([1, 3]), np.int32([0, 2])
    build(compiled(source, passes=passes).read_bytes())[1](odd=odd, even=even)
    assert (odd.tolist(), even.tolist()) == ([6, 3], [5, 7])


@in_both_forms
def test_loops_and_tables_come_out_as_from_source(compiled, passes):
    """The lane passes unroll only a loop with a bare test at its top level, and fold only constant memory."""
    source = """
        layout(binding = 0) buffer Data { float data[]; };
        const float TAPS[5] = float[](1.0, 2.0, 3.0, 4.0, 5.0);
        void main() { for (int n = 0; n < 5; n++) { if (data[n] < 0.0) continue; data[n] *= TAPS[n]; } }"""
    kernel = shdr.load(compiled(source, passes=passes))
    (loop,) = [each for each in walk.statements(kernel.program.entry.body) if isinstance(each, Loop)]
    assert any(getattr(each, "then", None) and getattr(each.then[0], "label", None) is loop.label for each in loop.body)
    assert {each.space for each in kernel.usage.read if isinstance(each, Memory)} == {Space.BUFFER, Space.CONSTANT}


def test_nameless_resources_are_listed_by_place(compiled):
    kernel, data = shdr.load(compiled(SQUARES, "-g0"), engine="python"), np.int32([1, 2, 3, 20])
    assert sorted(kernel.interface) == ["@0.2", "@push"]
    kernel[1](**{"@0.2": data, "@push": {"_0": 1}})
    assert data.tolist() == [2, 5, 10, 101]


def test_local_size_sets_its_constants_but_cannot_change_a_literal(compiled):
    source = """
        layout(local_size_x_id = 3, local_size_y = 2) in;
        layout(binding = 0) buffer Data { uint data[]; };
        void main() { data[gl_LocalInvocationIndex] = 10 * gl_WorkGroupSize.x; }"""
    module, data = compiled(source), np.zeros(6, np.uint32)
    shdr.load(module, local_size=(3, 2), engine="python")[1](data)
    assert data.tolist() == [30] * 6
    assert shdr.load(module, constants={"local_size_x": 5}).local_size == (5, 2, 1)
    with pytest.raises(shdr.BindingError, match="compiled for workgroups of 3x2x1"):
        shdr.load(module, local_size=(3, 4))
    with pytest.raises(shdr.BindingError, match="no specialization constant 'width'"):
        shdr.load(module, constants={"width": 5})


def test_opengl_has_loose_uniforms_and_counters(compiled, build):
    source = """
        layout(local_size_x = 3) in;
        layout(location = 0) uniform float gain = 2.0;
        layout(location = 1) uniform vec2 lift;
        layout(binding = 0) uniform atomic_uint count;
        layout(binding = 1, r32f) uniform image1D line;
        void main() { imageStore(line, int(atomicCounterIncrement(count)), vec4(gain + lift.y)); }"""
    line, count = np.zeros(4, np.float32), np.uint32([1])
    build(compiled(source, "-G").read_bytes())[1](lift=(0, 0.5), count=count, line=line)
    assert (line.tolist(), count.tolist()) == ([0, 2.5, 2.5, 2.5], [4])


@in_both_forms
def test_a_fragment_shader_runs_behind_its_vertex_shader(compiled, engine, passes):
    vertex = """
        layout(location = 1) out vec2 uv;
        void main() {
            uv = vec2(gl_VertexIndex & 1, gl_VertexIndex >> 1);
            gl_Position = vec4(2.0 * uv - 1.0, 0.0, 1.0);
        }"""
    fragment = """
        layout(location = 1) in vec2 place;
        layout(location = 0) out vec4 colour;
        void main() { if (gl_FragCoord.x > 3.0) discard; colour = vec4(place, dFdy(place.y), gl_FragCoord.y); }"""
    first, second = compiled(vertex, stage="vert", passes=passes), compiled(fragment, stage="frag", passes=passes)
    colour = np.zeros((2, 4, 4), np.float32)
    shdr.load(second, vertex=first, engine=engine)(colour=colour)
    assert colour[1].tolist() == [[0.125, 0.75, 0.5, 1.5], [0.375, 0.75, 0.5, 1.5], [0.625, 0.75, 0.5, 1.5], [0] * 4]
    with pytest.raises(shdr.CompileError, match="vertex="):
        shdr.load(first)


@pytest.mark.parametrize("flag", ["-g", "-gVS"])
def test_coverage_and_traces_show_the_source(compiled, capsys, flag):
    module, coverage = compiled(SQUARES, flag), Coverage()
    module.write_bytes(module.read_bytes().replace(b"DebugInfo.100", b"DebugInfo.102"))  # as newer tools write it
    with_probes(shdr.load(module, engine="python"), coverage)[1](np.int32([1, 2, 3, 4]), lift=0)
    assert "10: never ran: square = 100;" in coverage.report()
    arguments = ["--buffer", "@0.2=1,2,3,4", "--uniform", "lift=1", "--groups", "1", "--engine", "python"]
    assert main(["trace", str(module), "--at", "2", *arguments]) == 0
    assert any("source.comp:8" in line and "square = 9" in line for line in capsys.readouterr().out.splitlines())


def test_an_unset_variable_is_found_where_it_is_used_and_not_where_it_is_passed(compiled):
    source = """
        layout(binding = 0) buffer Data { float data[]; };
        void fill(out float filled, inout float kept) { filled = 1.0; }
        void main() {
            float one, other;
            fill(one, other);
            data[0] = one + 1.0;
            data[1] = other + 1.0;
        }"""
    with pytest.raises(shdr.CheckError) as caught:
        shdr.load(compiled(source, "-g"), check=True, engine="python")[1](np.zeros(2, np.float32))
    assert [(each.kind, each.line) for each in caught.value.findings] == [("uninitialised", 9)]


def test_a_misaligned_reference_is_found(compiled):
    source = """
        #extension GL_EXT_buffer_reference2 : require
        #extension GL_EXT_shader_explicit_arithmetic_types_int64 : require
        layout(buffer_reference, buffer_reference_align = 8) buffer Pair { vec2 value; };
        layout(push_constant) uniform Pushed { Pair pair; };
        void main() { Pair(uint64_t(pair) + 4).value = pair.value; }"""
    with pytest.raises(shdr.CheckError) as caught:
        shdr.load(compiled(source), check=True, engine="python")[1](pair=np.zeros(4, np.float32))
    assert [each.kind for each in caught.value.findings] == ["alignment"]


def test_printf_prints(compiled, capsys):
    source = '#extension GL_EXT_debug_printf : require\nvoid main() { debugPrintfEXT("%d %v2d\\n", 4, ivec2(5, 6)); }'
    shdr.load(compiled(source), engine="python")[1]()
    assert "4 5, 6" in capsys.readouterr().out


def test_a_module_is_imported_and_pickled(compiled, tmp_path, monkeypatch):
    importlib.import_module("shdr.importer")
    module = compiled(SQUARES).rename(tmp_path / "squares_module.spv")
    monkeypatch.syspath_prepend(tmp_path)
    pickled = pickle.dumps(importlib.import_module("squares_module").with_options(engine="python"))
    module.unlink()
    pickle.loads(pickled)[1](data := np.int32([1, 2, 3, 4]), lift=0)
    assert data.tolist() == [1, 4, 9, 16]
