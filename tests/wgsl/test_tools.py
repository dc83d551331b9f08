"""The rest of shdr, on WGSL."""

import importlib
import pickle
import sys

import numpy as np
import pytest

import shdr
from shdr.cli import main

DOUBLE = """@group(0) @binding(0) var<storage, read_write> data: array<f32>;
@compute @workgroup_size(2) fn main(@builtin(global_invocation_id) id: vec3u) {
    let old = data[id.x];
    if old < 100 {
        data[id.x] = old * 2;
    } else {
        data[id.x] = 0;
    }
}
"""


def doubles(kernel):
    data = np.float32([1, 2])
    kernel[1](data)
    return data.tolist() == [2, 4]


def test_the_content_tells_the_language_and_a_kernel_pickles():
    assert doubles(pickle.loads(pickle.dumps(shdr.compile(DOUBLE, engine="python"))))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_as_an_editor_saves_it(tmp_path, encoding):
    (path := tmp_path / "double.wgsl").write_bytes(DOUBLE.replace("\n", " // é\r\n").encode(encoding))
    assert doubles(shdr.load(path, engine="python"))


def test_printf_and_assert_stand_in_comments(wgsl, engine, capsys):
    source = r"""@compute @workgroup_size(2) fn main(@builtin(local_invocation_index) i: u32) {
        let at = vec2(f32(i), 0.5);
        // shdr: printf("%u is at %.1v2f\t%d", i, at, 7);
        // shdr: assert(i < 1);
        // printf("an ordinary comment");
    }"""
    with pytest.raises(shdr.CheckError) as caught:
        wgsl(source, engine)[1]()
    assert [(each.kind, each.line, each.invocation[0]) for each in caught.value.findings] == [("assert", 4, 1)]
    assert capsys.readouterr().out.splitlines() == ["0 is at 0.0, 0.5\t7", "1 is at 1.0, 0.5\t7"]


@pytest.mark.parametrize(
    ("comment", "message"),
    [
        ("assert(x == 0); x = 1;", "holds one printf or assert"),
        ("assert(x == 0 &&\n true);", "expected an expression"),
        ("assert(x == 0); /*\n x = 1; // */", "never closed"),
    ],
)
def test_a_marked_comment_cannot_change_what_a_browser_would_run(wgsl, comment, message):
    wgsl("fn f() { var x = 0; // shdr: assert(x == 0) // needs no semicolon \n x = 1; }")
    with pytest.raises(shdr.CompileError, match=message):
        wgsl(f"fn f() {{ var x = 0; // shdr: {comment} \n }}")


def test_a_barrier_that_not_all_reach_is_a_finding(wgsl):
    source = (
        "@compute @workgroup_size(2) fn f(@builtin(local_invocation_index) i: u32) { if i > 0 { storageBarrier(); } }"
    )
    with pytest.raises(shdr.CheckError) as caught:
        wgsl(source, check=True)[1]()
    assert [each.kind for each in caught.value.findings] == ["barrier"]


def test_functions_take_structs_pointers_and_the_globals_that_they_use(wgsl):
    functions = wgsl("""
        struct Ray { start: vec2f, way: vec2f }
        @group(0) @binding(0) var<uniform> speed: f32;
        var<private> bias = 0.5;
        fn advance(ray: Ray, time: f32) -> vec2f { return ray.start + ray.way * time * speed + bias; }
        fn step(seed: ptr<function, u32>) -> bool { *seed = *seed * 3 + 1; return *seed > 10; }
        @compute @workgroup_size(1) fn main() { }""").functions
    assert functions.advance({"start": (1, 1), "way": (1, 0)}, 2, speed=3).tolist() == [7.5, 1.5]
    assert [each.tolist() for each in functions.step(np.uint32([1, 5]))] == [[False, True], [4, 16]]


def test_a_function_that_cannot_be_called_says_why():
    source = "override gain: f32; fn louder() -> f32 { return gain; } fn clear(n: u32, p: ptr<workgroup, u32>) { }"
    functions = shdr.compile(source, engine="python").functions
    with pytest.raises(shdr.CompileError, match="'gain' has no value"):
        functions.louder()
    with pytest.raises(shdr.BindingError, match="cannot pass its parameter 'p'"):
        functions.clear(1, 2)


def test_stepping_shows_the_shaders_lines_and_names(tmp_path):
    (path := tmp_path / "double.wgsl").write_text(DOUBLE)
    launch, seen = shdr.load(path, engine="python")[1].bind(np.float32([1, 200])), []

    def watch(frame, event, _):
        if event == "line" and frame.f_code.co_filename == str(path) and frame.f_lineno in (5, 7):
            seen.append((frame.f_lineno, frame.f_locals["old"], frame.f_locals["id_x"]))
        return watch

    outer = sys.gettrace()
    sys.settrace(watch)
    try:
        launch()
    finally:
        sys.settrace(outer)
    assert seen == [(5, 1, 0), (7, 200, 1)]


def test_trace_and_coverage_on_the_command_line(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "double.wgsl").write_text(DOUBLE)
    np.save("data.npy", np.float32([1, 3]))
    assert main(["trace", "double.wgsl", "--buffer", "data=data.npy", "--at", "1", "--engine", "python"]) == 0
    assert "old = 3" in capsys.readouterr().out
    (tmp_path / "double.test.toml").write_text(
        'shdr = 1\nshader = "double.wgsl"\n[cases.small]\ninputs.data = "data.npy"\n'
    )
    assert main(["test", "--update"]) == 0
    assert main(["test", "--coverage"]) == 0
    counts = dict(line[3:].split(",") for line in (tmp_path / "lcov.info").read_text().split() if line[:3] == "DA:")
    assert (counts["5"] != "0", counts["7"]) == (True, "0")


def test_coverage_counts_an_unused_function_and_no_clause_after_the_chosen_one(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "pick.wgsl").write_text("""@group(0) @binding(0) var<storage, read_write> x: i32;
        fn unused(p: ptr<function, i32>) { *p = 1; }
        @compute @workgroup_size(1) fn main() { switch x {
            default { x = 7; }
            case 1 { x = 5; }
            case 2 { x = 6; }
        } }""")
    (tmp_path / "pick.test.toml").write_text('shdr = 1\nshader = "pick.wgsl"\ninputs.x = [1]\noutputs.x.expect = [5]\n')
    assert main(["test", "--coverage", "--engine", "python"]) == 0
    lines = [line for line in (tmp_path / "lcov.info").read_text().split() if line[:3] == "DA:"]
    assert lines == ["DA:2,0", "DA:3,1", "DA:4,0", "DA:5,1", "DA:6,0"]


def test_a_finding_names_only_the_calls_that_the_shader_makes(wgsl):
    source = """var<private> few = array(1, 2);
        fn at(i: u32) -> i32 { return few[i]; }
        @compute @workgroup_size(1) fn main() { _ = at(2); }"""
    with pytest.raises(shdr.CheckError) as caught:
        wgsl(source, check=True)[1]()
    (finding,) = caught.value.findings
    assert (finding.resource, [(each.function, each.line) for each in finding.callers]) == ("few", [("main", 3)])


def test_a_file_can_be_imported(tmp_path, monkeypatch):
    importlib.import_module("shdr.importer")
    (tmp_path / "doubled_in_wgsl.wgsl").write_text(DOUBLE)
    monkeypatch.syspath_prepend(tmp_path)
    assert doubles(importlib.import_module("doubled_in_wgsl"))


@pytest.mark.parametrize("language", [None, "wgsl"])
@pytest.mark.parametrize(
    ("name", "host"),
    [
        ("app.py", 'import wgpu\nSOURCE = """\n{}"""\n'),
        ("app.js", "// a page\nconst module = device.createShaderModule({{ code: /* wgsl */ `\n{}` }});\n"),
        ("app.cpp", '#include <webgpu.h>\nconst char *source = R"(\n{})";\n'),
    ],
)
def test_a_shader_inside_a_host_program(tmp_path, name, host, language):
    (path := tmp_path / name).write_text(host.format(DOUBLE))
    assert doubles(shdr.load(path, language=language, engine="python"))
    path.write_text(host.format(DOUBLE.replace("old * 2", "odl * 2")))
    with pytest.raises(shdr.CompileError) as caught:
        shdr.load(path, language=language)
    assert (caught.value.line, caught.value.column) == (7, 22)


def test_templates_are_filled_and_an_entry_chooses_the_string(tmp_path):
    (path := tmp_path / "app.js").write_text(
        "const other = `@compute @workgroup_size(1) fn idle() { }`;\n"
        f"const code = `{DOUBLE.replace('old * 2', 'old * ${gain}')}`;"
    )
    assert doubles(shdr.load(path, entry="main", defines={"gain": 2}, engine="python"))
    assert doubles(shdr.load(path, entry="code", defines={"gain": 2}, engine="python"))
    with pytest.raises(shdr.CompileError, match="gain"):
        shdr.load(path, entry="code")


def test_a_prelude_is_read_with_the_source(wgsl, tmp_path):
    (path := tmp_path / "common.wgsl").write_text("const GAIN = 2;")
    assert doubles(wgsl("enable f16;" + DOUBLE.replace("old * 2", "old * GAIN"), prelude=[path]))
