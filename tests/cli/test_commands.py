import json
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from shdr.tools.cli import COMMANDS


@pytest.mark.parametrize("command", ["", *COMMANDS])
def test_help_has_examples(shdr, command):
    assert f"examples:\n  shdr {command}" in shdr(f"{command} --help").out
    assert shdr(f"help {command}") == shdr(f"{command} --help")


@pytest.mark.parametrize(
    ("line", "hint"), [("runn", "'run'"), ("scale.comp", "shdr run scale.comp"), ("", "commands:")]
)
def test_a_wrong_command_is_a_usage_error(shdr, line, hint):
    assert hint in shdr(line, status=2).err


def test_light_commands_never_import_numba(write):
    write("copy.cl", "kernel void copy(global float *x) { x[0] = sin(x[1]); }")
    script = """if True:
        import contextlib, sys
        import shdr.cli
        with contextlib.suppress(SystemExit):
            shdr.cli.main(["--help"])
        assert "numpy" not in sys.modules
        for words in ["check", "scale.comp", "copy.cl"], ["info", "scale.comp"], ["emit", "scale.comp"], ["cache"]:
            assert shdr.cli.main(words) == 0
        assert not {"numba", "llvmlite", "PIL"} & set(sys.modules)"""
    subprocess.run([sys.executable, "-c", script], check=True, stdout=subprocess.DEVNULL)


def test_python_dash_m_gives_the_exit_status(write):
    done = subprocess.run([sys.executable, "-m", "shdr", "info", "absent.comp"], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (1, "shdr: error: absent.comp: No such file or directory\n")


@pytest.mark.parametrize(("command", "status"), [("info", 0), ("check", 1)])
def test_a_closed_pipe_is_quiet_but_passes_no_check(write, command, status):
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([sys.executable, "-m", "shdr", command, "scale.comp"], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (status, b"")


@pytest.mark.skipif(sys.platform == "win32", reason="no SIGINT can be sent to one process there")
def test_ctrl_c_leaves_the_old_output(write):
    write("spin.comp", "buffer B { int n[]; }; void main() { while (n[0] == 0) n[1]++; }")
    write("n.csv", "n\n0\n0\n")
    command = [sys.executable, "-m", "shdr", "run", "spin.comp", "--buffer=n=n.csv", "--out=n=n.csv", "--groups=1"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, preexec_fn=_heed_ctrl_c) as process:
        assert "skipped the header" in process.stderr.readline()
        process.send_signal(signal.SIGINT)
        assert (process.stderr.read(), process.wait()) == ("shdr: interrupted\n", 130)
    assert Path("n.csv").read_text() == "n\n0\n0\n"


def _heed_ctrl_c():
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # a shell's background jobs inherit it ignored


def test_check_and_info_go_through_every_entry(shdr, write):
    write("two.cl", "kernel void first(global int *a) {} kernel void second(global float *b) {}")
    shdr("check two.cl")
    assert re.findall(r"OpenCL kernel (\w+)", shdr("info two.cl").out) == ["first", "second"]


def test_check_goes_on_after_a_faulty_shader(shdr, write):
    write("bad.comp", "void main() {\n  int n = m;\n}")
    outcome = shdr("check *.comp", status=1)
    assert outcome.err.startswith("bad.comp:2:11: error:")
    assert outcome.out == "1 shader compiled, 1 failed\n"
    bad, good = json.loads(shdr("check --json bad.comp scale.comp", status=1).out)["shaders"]
    assert (bad["ok"], bad["errors"][0]["line"], bad["errors"][0]["column"], good["ok"]) == (False, 2, 11, True)


def test_check_searches_a_folder(shdr, write):
    write("deep/er/copy.CL", "kernel void copy(global int *a) {}")
    write(".hidden/bad.comp", "?")
    write("parts/common.glsl", "?")
    assert shdr("check .").out == "2 shaders compiled\n"
    assert "found no" in shdr("check parts", status=1).err


def test_check_with_a_launch_reports_findings(shdr):
    assert "no findings" in shdr("check scale.comp --buffer x=1,2 --engine python").out
    report = json.loads(shdr("check scale.comp --buffer x=1,2 --size 3 --json --engine python", status=1).out)
    (finding,) = report["shaders"][0]["findings"]
    assert [finding[key] for key in ("kind", "line", "invocation", "index")] == ["bounds", 9, [2, 0, 0], 2]


def test_info_shows_layouts(shdr, write):
    write(
        "a.comp",
        """layout(local_size_x = 8, local_size_y = 2) in;
        struct Light { float power; vec3 colour; };
        layout(std430, set = 1, binding = 2) buffer Lights { Light lights[]; };
        uniform int spare;
        void main() { lights[0].power = 1.0; }""",
    )
    lines = [" ".join(line.split()) for line in shdr("info a.comp").out.splitlines()]
    assert lines[0] == "a.comp: compute shader, workgroup size 8x2x1"
    assert lines[3:] == [
        "Lights buffer set 1, binding 2 written",
        "lights Light[], stride 32 offset 0",
        "power float32 offset 0",
        "colour float32x3 offset 16",
        "spare uniform int32 unused",
    ]


@pytest.mark.parametrize(
    ("target", "text"),
    [
        ("python", "def main("),
        ("ir", "gain"),
        ("lanes", "= load @"),
        ("gang", "def work():"),
        ("llvm", "define "),
        ("asm", "shdr_work"),
        ("glsl-es-310", "#version 310 es"),
    ],
)
def test_emit(shdr, target, text):
    assert text in shdr(f"emit scale.comp --to {target}").out


def test_bench_names_the_lines_that_gather(shdr, write):
    write(
        "pick.comp",
        """layout(local_size_x = 64) in; buffer A { uint at[]; }; buffer B { float x[]; }; buffer C { float y[]; };
        void main() { uint i = at[gl_GlobalInvocationID.x];
            float picked = x[i];
            y[gl_GlobalInvocationID.x] = picked; }""",
    )
    out = shdr("bench pick.comp --buffer at=random:256 --buffer x=random:256 --seconds 0.01").out
    assert "per launch" in out
    assert re.findall(r"pick.comp:(\d).*\n  [!?] .* 'x' .*gathered", out) == ["3"]
    assert len(re.findall(r"\n  [!?]", out)) == 1


def test_cache_shows_and_clears_only_its_own_files(shdr, write, monkeypatch):
    monkeypatch.setenv("SHDR_CACHE_DIR", str(Path("kept").resolve()))
    write("kept/kernels/notes.txt", "mine")
    write("own.comp", "buffer B { int n[]; }; void main() { n[0] = 271828; }")
    shdr("run own.comp --size 1")
    own = len(list(Path("kept/kernels").iterdir())) - 1
    assert own > 1, "the program, and its machine code"
    assert f" {own} files" in shdr("cache").out
    shdr("cache --clear")
    assert [file.name for file in Path("kept").rglob("*") if file.is_file()] == ["notes.txt"]


def test_a_name_cannot_drive_the_terminal(shdr):
    assert "\x1b" not in shdr("run", "\x1b[2J.comp", status=1).err + shdr("run --\x1b[2J", status=2).err


def test_options_may_stand_between_paths(shdr, write):
    write("wide.comp", "buffer B { int n[WIDTH]; }; void main() {}")
    assert shdr("check scale.comp -D WIDTH=2 wide.comp").out == "2 shaders compiled\n"


def test_a_folder_gives_every_whole_shader_and_no_parts(shdr, write):
    write("a.fs", "void main() { gl_FragColor = vec4(1); }")
    write("toy.glsl", "void mainImage(out vec4 c, vec2 p) { c = vec4(1); }")
    write("part.glsl", "float twice(T x) { return 2.0 * x; }")
    write("quad.glsl", "void main() { gl_Position = vec4(0); }")
    write("program.fs", "let main argv = 0")
    assert shdr("check .").out == "3 shaders compiled\n"
