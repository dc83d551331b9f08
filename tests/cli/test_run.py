import os
from pathlib import Path

import numpy as np
import pytest


def test_literals_in_and_a_summary_out(shdr):
    out = shdr("run scale.comp --buffer x=1,2,3 --uniform gain=1.5f").out
    assert out == "y: float32[3], min 1.5, max 4.5, mean 3\n  [1.5, 3. , 4.5]\n"


def test_an_output_has_the_length_given_or_an_element_for_each_invocation(run):
    run("scale.comp --buffer x=1,2,3 --groups 2 --out y=two.npy")
    run("scale.comp --buffer In=1,2,3 --size 2 --out Out=four.npy:4")
    assert (np.load("two.npy").tolist(), np.load("four.npy").tolist()) == ([2, 4], [2, 4, 0, 0])


def test_a_float64_file_is_converted_with_a_notice(run):
    np.save("x.npy", [1.0, 2.0])
    outcome = run("scale.comp --buffer x=x.npy --out y=-")
    assert outcome[1:] == ("2.0\n4.0\n", "shdr: note: x.npy: converted float64 to float32\n")


def test_an_input_file_is_overwritten_only_when_out_names_it(run):
    np.save("y.npy", np.float32([7, 7]))
    run("scale.comp --buffer x=1 --buffer y=y.npy --size 1 --out Out=new.csv")
    assert (np.load("y.npy").tolist(), Path("new.csv").read_text()) == ([7, 7], "2.0\n7.0\n")
    run("scale.comp --buffer x=1 --buffer y=y.npy --size 1 --out y=y.npy")
    assert np.load("y.npy").tolist() == [2, 7]


def test_archives_hold_several_arrays(run):
    run("scale.comp --buffer x=1,2 --out x=both.npz --out y=both.npz")
    assert run("scale.comp --buffer x=both.npz --out y=-").out == "2.0\n4.0\n"
    assert run("scale.comp --buffer x=both.npz:y --out y=-").out == "4.0\n8.0\n"


def test_no_file_is_replaced_unless_all_can_be_written(run, write):
    write("old.csv", "1")
    run("scale.comp --buffer x=1,2 --out y=old.csv --out x=flat.png", status=1)
    assert Path("old.csv").read_text() == "1"
    assert sorted(file.name for file in Path().iterdir()) == ["old.csv", "scale.comp"]


def test_blocks_structs_defines_includes_and_constants(run, write):
    write("lib/twice.glsl", "#define TWICE(x) (2 * (x))\n")
    write(
        "mix.comp",
        """#version 450
        #include "twice.glsl"
        layout(constant_id = 3) const int BIAS = 0;
        struct Item { vec2 at; int tag; };
        layout(binding = 0) buffer Store { uint count; Item items[]; };
        layout(push_constant) uniform Push { vec2 shift; bool on; } p;
        void main() {
            if (p.on) items[1].at += p.shift;
            items[0].tag = TWICE(STEP) + BIAS;
            count += uint(items.length());
        }""",
    )
    write("items.csv", "x,y,tag\n1,2,3\n4,5,6\n")
    common = "mix.comp -I lib -D STEP=5 --constant 3=0x10 --groups 1 --uniform p.shift=vec2(0.5) --uniform on=true"
    out = run(f"{common} --buffer count=1 --buffer items=items.csv --out count=- --out items=-").out
    assert out == "3\n1.0 2.0 26\n4.5 5.5 6\n"
    assert "--constant BIAS=VALUE" in run(f"{common} --uniform BIAS=1", status=1).err
    run(f"{common} --out Store=store.bin:2")
    run(f"{common} --buffer Store=store.bin --out Store=store.bin")
    assert np.fromfile("store.bin", np.int32)[[0, 4]].tolist() == [4, 26]


def test_a_file_with_another_suffix_is_known_by_its_content(run, write):
    write("text.dat", "1 2")
    np.float32([1, 2]).tofile("x.f32")
    assert run("scale.comp --buffer x=text.dat --out y=-").out == "2.0\n4.0\n"
    assert run("scale.comp --buffer x=x.f32 --out y=-")[1:] == ("2.0\n4.0\n", "shdr: note: x.f32: read as raw memory\n")
    for encoding in ("utf-8-sig", "utf-16"):
        Path("text.dat").write_text("größe\n1\n2\n", encoding)
        assert run("scale.comp --buffer x=text.dat --out y=-").out == "2.0\n4.0\n"
    Path("x.h5").write_bytes(b"\x89HDF\r\n\x1a\n")
    assert "HDF5" in run("scale.comp --buffer x=x.h5", status=1).err


@pytest.mark.skipif(os.name != "posix", reason="needs /dev/fd")
def test_no_value_is_lost_from_a_pipe(run):
    reader, writer = os.pipe()
    os.write(writer, b"1.000000 " * 1000)
    os.close(writer)
    assert run(f"scale.comp --buffer x=/dev/fd/{reader} --out y=-").out == "2.0\n" * 1000
    os.close(reader)


def test_an_empty_launch_is_remarked_on(run):
    assert "0 by 16 by 1 invocations runs nothing" in run("scale.comp --buffer x=1 --groups 0x16").err


def test_a_dtype_serves_byte_pointers_and_buffer_references(run, write):
    write("a.cl", "kernel void k(global char *x, global char *y) { *(global float *)y = -((global float *)x)[1]; }")
    write(
        "a.comp",
        """#version 450
        #extension GL_EXT_buffer_reference : require
        layout(buffer_reference) buffer Floats { float v[]; };
        layout(push_constant) uniform Push { Floats x; Floats y; };
        void main() { y.v[0] = -x.v[1]; }""",
    )
    for shader in "a.cl", "a.comp":
        assert run(f"{shader} --size 1 --buffer x=1,2.5:float32 --out y=-:1:float32").out == "-2.5\n"
    assert "needs a .npy file or a dtype" in run("a.comp --size 1 --buffer x=1,2", status=1).err


def test_written_triples_are_padded_for_vec3_but_a_packed_array_is_refused(run, write):
    write("a.comp", "buffer B { vec3 p[]; }; void main() { p[gl_GlobalInvocationID.x] += 1.0; }")
    assert run("a.comp --buffer p=vec3(1,2,3),vec3(4) --out p=-").out == "2.0 3.0 4.0 0.0\n5.0 5.0 5.0 0.0\n"
    np.save("p.npy", np.zeros((4, 3), np.float32))
    assert run("a.comp --buffer p=p.npy", status=1).err.endswith("pad the array to shape (N, 4)\n")


def test_blocks_that_share_a_binding_take_one_buffer(run, write):
    views = "layout(binding = 0) buffer A { int one[]; }; layout(binding = 0) buffer B { ivec2 two[]; };"
    write("a.comp", views + "void main() { two[0] = ivec2(one[1], 7); }")
    assert "[2, 7]" in run("a.comp --buffer one=1,2 --groups 1").out


def test_an_opencl_entry_with_scalars_and_local_memory(run, write):
    write(
        "two.cl",
        """kernel void other() {}
        kernel void flip(global short *data, local short *held, int add) {
            held[get_local_id(0)] = data[get_global_id(0)];
            barrier(CLK_LOCAL_MEM_FENCE);
            data[get_global_id(0)] = held[1 - get_local_id(0)] + add;
        }""",
    )
    line = "two.cl --entry flip --buffer data=1,2,3,4 --buffer held=local:4 --uniform add=10 --size 4 --local-size 2"
    assert "give --size or --groups" in run(line.replace("--size 4", ""), status=1).err
    assert run(f"{line} --out data=-").out.split() == ["12", "11", "14", "13"]
    assert run(line).out.splitlines()[1:] == ["  [12, 11, 14, 13]"]
    assert "cannot be an output" in run(f"{line} --out held=-", status=1).err
    assert "as in local:1024" in run(line.replace("local:4", "4"), status=1).err
    assert "--buffer NAME=local:BYTES" in run(line.replace("--buffer held=local:4", ""), status=1).err


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("absent.comp", 1, "absent.comp: No such file"),
        (". --size 1", 1, "."),
        ("scale.comp --size 1", 1, "'In.x' (float32[]), which was not given; use --buffer"),
        ("scale.comp --buffer x=1 --buffer y=1,2 --offset 1", 2, "needs --size"),
        ("scale.comp --buffer x=1 --uniform gian=1", 1, "did you mean 'gain'?"),
        ("scale.comp --buffer x=absent.npy", 1, "x: absent.npy: "),
        ("scale.comp --buffer x=1 --out y=y.xyz", 1, "cannot tell the format"),
        ("scale.comp --buffer x=1 --out gain=g.npy", 1, "'gain' is a uniform"),
        ("scale.comp --buffer x=1,two", 1, "'two' is not a number"),
        ("scale.comp --buffer x=1e39", 1, "does not fit in float32"),
        ("scale.comp --buffer x=1 --out y=nowhere/y.npy", 1, "there is no folder nowhere"),
        ("scale.comp --buffer x=zeros:999999999999x999999999", 1, "not enough memory"),
        ("scale.comp", 1, "nothing is given for 'In' (readonly buffer In { float x[]; }); use --buffer"),
        ("scale.comp --buffer x=local:8 --size 1", 1, "only an OpenCL __local pointer"),
        ("scale.comp --buffer x=a.npy:flaot", 1, "'flaot' is no dtype"),
        ("scale.comp --buffer z=1", 1, "it has In{x}, Out{y}, gain"),
        ("scale.comp --bufer x=1", 2, "did you mean '--buffer'?"),
        ("scale.comp --buffer x=1 gain=2", 2, "as in --uniform gain=2"),
        ("scale.comp --buffer x=1 --check", 2, "'shdr check'"),
        ("scale.comp --buffer x", 2, "expected NAME=VALUE"),
        ("scale.comp --buffer x=1 --buffer x=2", 2, "'x' is given twice"),
        ("scale.comp --size 8y8", 2, "not a size"),
        ("scale.comp --size 1 --groups 1", 2, "not allowed with"),
        ("scale.comp --out x=a.npy --out y=a.npy", 2, "only a .npz file"),
        ("scale.comp --out x=a.npy --out y=here/../a.npy", 2, "only a .npz file"),
        ("scale.comp --frames 0", 2, "above 0"),
    ],
)
def test_a_mistake_gets_a_message_and_its_status(run, line, status, message):
    assert message in run(line, status=status).err


def test_a_source_with_no_entry_point_says_so(run, write):
    write("empty.comp", "")
    assert "nothing to run" in run("empty.comp --buffer x=1", status=1).err


def test_an_endless_shader_is_stopped_and_saves_nothing(run, write):
    write("spin.comp", "buffer B { int n[]; }; void main() { while (n[0] == 0) n[1]++; }")
    assert "error" in run("spin.comp --groups 1 --timeout 0.05 --out n=n.npy:2", status=1).err
    assert not Path("n.npy").exists()


PIPELINE = """shdr = 1
[buffers]
ping = { shape = 2 }
[[steps]]
shader = "scale.comp"
bind = { x = "signal", y = "ping" }
uniforms.gain = 10
[[steps]]
repeat = 3
[[steps.steps]]
shader = "scale.comp"
size = 2
bind = { x = "ping", y = "pong" }
[[steps.steps]]
shader = "scale.comp"
bind = { x = "pong", y = "ping" }
"""


def test_a_pipeline_passes_named_buffers_along_and_repeats(shdr, write):
    write("chain.toml", PIPELINE)
    assert shdr("run chain.toml --buffer signal=1,2 --out ping=-").out == "640.0\n1280.0\n"
    assert shdr("run chain.toml --buffer signal=1,2 --uniform gain=-1 --out ping=-").out == "-1.0\n-2.0\n"
    assert shdr("check chain.toml").status == 0


@pytest.mark.parametrize(
    ("edit", "line", "message"),
    [
        (("", ""), "", "signal: scale.comp reads this buffer, but nothing gives"),
        (("", ""), "--buffer singal=1,2", "did you mean 'signal'?"),
        (("", ""), "--uniform loss=1", "no step uses a uniform 'loss'"),
        (("size = 2", "sise = 2"), "", "step 2: step 1: there is no key 'sise'; did you mean 'size'?"),
        (("{ x = ", "{ z = "), "", "step 1:"),
        (("shdr = 1", "shdr = 2"), "", "version 2"),
    ],
)
def test_a_faulty_pipeline(run, write, edit, line, message):
    write("chain.toml", PIPELINE.replace(*edit))
    assert message in run(f"chain.toml {line}", status=1).err


@pytest.mark.parametrize(("out", "member"), [("w.npz", "y"), ("w.npz:x", "x")])
def test_saving_into_an_input_archive_keeps_its_other_arrays(run, out, member):
    np.savez("w.npz", x=np.float32([1, 2]), other=np.arange(3))
    run(f"scale.comp --buffer x=w.npz --out y={out}")
    with np.load("w.npz") as saved:
        assert (saved[member].tolist(), saved["other"].tolist()) == ([2, 4], [0, 1, 2])
        assert len(saved) == len({"x", "other", member})
