import ctypes.util
import json
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from shdr.cli import main
from shdr.hosts.opencl import library

PROGRAM = """
import numpy as np, pyopencl as cl
context = cl.create_some_context(interactive=False)
queue, flags = cl.CommandQueue(context), cl.mem_flags
program = cl.Program(context, '''typedef struct { int a; float b; } Pair;
    kernel void copy(global const int *from, global int *to) { to[get_global_id(0)] = from[get_global_id(0)] + 1; }
    kernel void mix(global float4 *x, Pair p, float2 v, local int *l) { *l = p.a; x[0] = (float4)(*l, p.b, v); }
    kernel void look(image2d_t i, sampler_t s, global float4 *x) { *x = read_imagef(i, s, (float2)(1.0f, 0.5f)); }
    kernel void divide(global int *x) { x[1] = 1 / x[0]; }''').build()
copy, mix, look, divide = (cl.Kernel(program, name) for name in ("copy", "mix", "look", "divide"))

def buffer(values, more=0):
    return cl.Buffer(context, flags.COPY_HOST_PTR | more, hostbuf=np.int32(values))

half_set, out = cl.Buffer(context, 0, 16), cl.Buffer(context, 0, 16)
copy(queue, (2,), None, buffer([1, 2]), half_set)
copy(queue, (2,), None, half_set, out)
for _ in range(3):
    copy(queue, (3,), None, half_set, out)
copy(queue, (1,), None, half_set, buffer([0], flags.READ_ONLY))
same = buffer([5, 6, 7])
copy(queue, (4,), None, same, same)
mix(queue, (1,), None, out, np.array((3, 0.5), "i4,f4"), np.float32([1, np.inf]), cl.LocalMemory(4))
sampler = cl.Sampler(context, False, cl.addressing_mode.CLAMP_TO_EDGE, cl.filter_mode.LINEAR)
look(queue, (1,), None, cl.image_from_array(context, np.float32([[2, 4]])), sampler, out)
divide(queue, (1,), None, buffer([0, 0]))
cl.enqueue_copy(queue, got := np.zeros(4, np.float32), out)
print(got[0])
"""


def test_findings_are_reported_once_and_captured_as_tests(cl, run_exec, tmp_path, capsys):
    options = "--check --ignore division:program.cl:5 --ignore race --json found.json --capture tests"
    done = run_exec(options, PROGRAM)
    assert (done.returncode, done.stdout) == (1, "3.0\n"), done.stderr
    assert done.stderr.count("in the kernel copy") == 2
    assert "from[2], which was never set" in done.stderr and "read-only" in done.stderr
    assert "1 finding was ignored" in done.stderr and "'race' matched nothing" in done.stderr
    record = json.loads((tmp_path / "found.json").read_text())
    found = [(each["kernel"], each["kind"], each["line"]) for each in record["findings"]]
    assert (record["shdr"], record["status"], found) == (1, 0, [("copy", "uninitialised", 2), ("copy", "bounds", 2)])

    folder = tmp_path / "tests"
    names = sorted(path.name.removesuffix(".test.toml") for path in folder.glob("*.test.toml"))
    assert names == ["copy", "copy-2", "copy-3", "divide", "look", "mix"]
    for name in set(names) - {"copy-3"}:  # whose write was dropped
        assert main(["test", "--engine", "python", str(folder / f"{name}.test.toml")]) == 0, capsys.readouterr()
    assert main(["trace", "--engine", "python", str(folder / "copy.test.toml"), "--at", "1"]) == 0
    assert "to[1] = 3" in capsys.readouterr().out
    assert main(["check", "--engine", "python", str(folder / "divide.test.toml")]) == 1


def test_a_capture_keeps_one_buffer_under_two_names_and_states_its_limit(cl, run_exec, tmp_path):
    calls = """
same = buffer([5, 6, 7])
copy(queue, (3,), None, same, same)
divide(queue, (1,), None, cl.Buffer(context, 0, 65 << 20))"""
    done = run_exec("--capture .", PROGRAM.partition("half_set,")[0] + calls)
    assert done.returncode == 0 and "divide was not captured: its arrays have 65 MiB" in done.stderr
    assert main(["test", "--engine", "python", str(tmp_path / "copy.test.toml")]) == 0


def test_a_c_program(vendors, run_exec, tmp_path):
    libpython = Path(sysconfig.get_config_var("LIBDIR"), f"libpython{sysconfig.get_config_var('LDVERSION')}.so.1.0")
    if not (shutil.which("cc") and ctypes.util.find_library("OpenCL") and libpython.exists()):
        pytest.skip("needs cc, an OpenCL loader (ocl-icd-libopencl1) and Python as a shared library")
    source = Path(__file__).with_name("host.c")
    subprocess.run(["cc", source, "-o", tmp_path / "host", "-l:libOpenCL.so.1", "-lm"], check=True)
    done = run_exec("--check", ["./host"])
    assert (done.returncode, done.stdout) == (1, "before\nkernel\n9 C 1\nreleased 0\n"), done.stderr
    assert "squares" in done.stderr and "program.cl:2:" in done.stderr and "x[4]" in done.stderr


def test_ctrl_c_in_an_endless_kernel_reaches_a_python_host(cl, run_exec):
    script = """
        import os, signal, threading, numpy as np, pyopencl as cl
        signal.signal(signal.SIGINT, signal.default_int_handler)
        queue = cl.CommandQueue(context := cl.create_some_context(interactive=False))
        spin = cl.Program(context, "kernel void spin(global int *x) { x[1] = 1; while (x[0]) x[2]++; }").build().spin
        buffer = cl.Buffer(context, cl.mem_flags.USE_HOST_PTR, hostbuf=(x := np.int32([1, 0, 0])))

        def interrupt():
            while not x[1]:
                os.sched_yield()
            os.kill(os.getpid(), signal.SIGINT)

        threading.Thread(target=interrupt).start()
        try:
            spin(queue, (1,), None, buffer)
        except KeyboardInterrupt:
            print("stopped")"""
    done = run_exec("", script)
    assert (done.returncode, done.stdout, done.stderr) == (0, "stopped\n", "")


def test_the_status_is_the_programs(tmp_path, capfd):
    assert main(["exec", "--check", "--", sys.executable, "-c", "raise SystemExit(7)", "--json"]) == 7
    assert main(["exec", str(tmp_path / "absent")]) == 127
    assert "absent" in capfd.readouterr().err
    if sys.platform != "win32":
        assert main(["exec", sys.executable, "-c", "import os; os.kill(os.getpid(), 9)"]) == 137


def test_the_programs_own_sitecustomize_still_runs(tmp_path, monkeypatch, capfd):
    (tmp_path / "sitecustomize.py").write_text("print('mine')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    assert main(["exec", sys.executable, "-c", "import sys; print('numpy' in sys.modules)"]) == 0
    assert capfd.readouterr().out.split() == ["mine", "False"]


def test_without_a_compiler_the_program_runs_and_the_user_is_told(monkeypatch, tmp_path, capfd):
    monkeypatch.setenv("SHDR_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(library.shutil, "which", lambda name: None)
    monkeypatch.setattr(library.importlib.util, "find_spec", lambda name: None)
    assert main(["exec", sys.executable, "-c", "pass"]) == 0
    assert ("shdr[opencl]" if sys.platform == "linux" else "only on Linux") in capfd.readouterr().err


def test_a_wgpu_program_is_checked_and_captured_even_if_it_names_its_back_end(run_exec, tmp_path):
    pytest.importorskip("wgpu")
    script = '''
        import numpy as np, wgpu.backends.wgpu_native
        from wgpu.utils.compute import compute_with_buffers
        source = """override gain: i32; struct Knobs { lift: i32, rest: array<i32> }
            @group(0) @binding(0) var<storage> knobs: Knobs;
            @group(0) @binding(1) var<storage, read_write> y: array<i32>;
            @compute @workgroup_size(3) fn main(@builtin(global_invocation_id) id: vec3u) {
                y[id.x] = knobs.rest[id.x] * gain + knobs.lift; }"""
        print(compute_with_buffers({0: np.int32([1, 2, 3, 4])}, {1: (2, "i")}, source, {"gain": 10}, 1)[1].tolist())'''
    done = run_exec("--check --capture .", script)
    assert (done.returncode, done.stdout) == (1, "[21, 31]\n"), done.stderr
    assert "shader.wgsl:5:" in done.stderr and "bounds" in done.stderr
    assert main(["test", "--engine", "python", str(tmp_path / "main.test.toml")]) == 0
