"""Loading, describing, sizing, importing and pickling kernels."""

import functools
import importlib
import pickle
import pydoc
import subprocess
import sys

import numpy as np
import pytest

import shdr
import shdr.importer

compile = functools.partial(shdr.compile, engine="python")

FILL = """
    #ifndef BASE
    #define BASE 0
    #endif
    layout(constant_id = 3) const int STEP = 1;
    layout(std430, set = 1, binding = 2) buffer Data { int data[]; };
    void main() { uint i = gl_GlobalInvocationID.x; data[i] = BASE + STEP * (int(i) + 1); }"""


def filled(launch, length=6):
    data = np.zeros(length, np.int32)
    launch(data)
    return data.tolist()


def test_over_rounds_up_only_to_a_local_size_that_was_given():
    kernel = compile(FILL)
    assert filled(kernel.over(3)) == filled(kernel[3]) == [1, 2, 3, 0, 0, 0]
    assert filled(kernel.over(3, local_size=2)) == filled(compile(FILL, local_size=4).over(3)) == [1, 2, 3, 4, 0, 0]
    assert filled(kernel.over(2, offset=3)) == [0, 0, 0, 4, 5, 0]
    assert filled(kernel[0]) == filled(kernel.over(4, 0)) == [0] * 6


def test_a_count_may_be_a_whole_float():
    assert filled(compile(FILL)[np.ceil(5 / 2)]) == filled(compile(FILL).over(3.0)) == [1, 2, 3, 0, 0, 0]


def test_a_chosen_local_size_divides_the_launch():
    kernel = compile("kernel void k(global int *seen) { seen[get_global_id(0)] = get_local_size(0) * get_work_dim(); }")
    assert set(filled(kernel.over(100, 1), 101)) == {100, 0}
    assert set(filled(kernel.over(67), 67)) == {1}


@pytest.mark.parametrize("size", [-1, 1.5, "2", (), (1, 1, 1, 1), 2**32, (2**31, 2**31, 2**31), None])
def test_a_wrong_launch_size(size):
    kernel = compile(FILL)
    for launch in (kernel.__getitem__, kernel.over):
        with pytest.raises(shdr.BindingError):
            launch(size)


def test_a_plain_call_runs_once_for_each_element(build):
    kernel = build("""layout(local_size_x = 4) in; buffer Data { ivec2 data[]; };
        void main() { uvec3 id = gl_GlobalInvocationID; data[id.x % 5u] += 1; }""")
    kernel(data := np.zeros((5, 2), np.int32))
    assert (data == 1).all()


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ("a[0] = 1; b[0] = 1;", "differs in size"),
        ("barrier(); a[0] = 1;", "barriers"),
        ("tile = 1; a[0] = tile;", "shared memory"),
        ("atomicAdd(a[0], 1);", "atomics"),
        ("a[gl_GlobalInvocationID.y] = 1;", "y or z"),
        ("", "writes no buffer"),
    ],
)
def test_a_plain_call_does_not_guess(body, reason):
    kernel = compile(f"buffer A {{ int a[]; }}; buffer B {{ int b[]; }}; shared int tile; void main() {{ {body} }}")
    with pytest.raises(shdr.BindingError, match=reason):
        kernel(np.zeros(2, np.int32), np.zeros(3, np.int32))


def test_with_options_adds_to_the_options():
    kernel = compile(FILL, defines={"BASE": 10}, constants={"STEP": 5})
    assert filled(kernel.with_options(defines={"OTHER": 1}, constants={3: 2}), 2) == [12, 14]
    assert filled(kernel.with_options(defines=None), 2) == [5, 10]
    assert filled(kernel, 2) == [15, 20]


@pytest.mark.parametrize(
    "options",
    [{"engine": "cuda"}, {"local_size": 0}, {"local_size": 10**6}, {"subgroup_size": 24}, {"threads": 0},
     {"timeout": -1}, {"defines": ["A"]}, {"unset": True}, {"constants": {"STEP": "2"}}, {"include_dirs": 3}],
    ids=str,
)  # fmt: skip
def test_a_wrong_option(options):
    with pytest.raises(shdr.BindingError):
        shdr.compile(FILL, **options)


def test_a_misspelt_option():
    with pytest.raises(TypeError, match="did you mean 'defines'"):
        shdr.compile(FILL, define={})


def test_what_is_given_in_the_wrong_place_is_sent_to_the_right_one():
    with pytest.raises(FileNotFoundError, match=r"use shdr\.compile"):
        shdr.load(FILL)
    with pytest.raises(shdr.CompileError, match=r"use shdr\.load"):
        shdr.compile("shaders/fill.comp")
    kernel, data = compile(FILL), np.zeros(1, np.int32)
    with pytest.raises(shdr.BindingError, match="load the shader with timeout="):
        kernel(data, timeout=1)
    with pytest.raises(TypeError, match=r"use \.bind"):
        kernel[1] >> kernel.bind(data)


def test_the_package_shows_only_its_interface():
    assert [name for name in dir(shdr) if not name.startswith("_")] == shdr.__all__


def test_the_interface():
    kernel = compile("""layout(local_size_x = 8, local_size_y = 2) in;
        struct Body { vec3 at; float mass; vec2 uv; };
        layout(std430, set = 1, binding = 2) buffer World { Body bodies[]; } world;
        layout(push_constant) uniform Knobs { float dt; vec4 wind; };
        layout(location = 5) uniform vec2 unused;
        void main() { world.bodies[0].mass = dt; }""")
    world, knobs, unused = kernel.interface.values()
    assert (world.name, world.kind, world.set, world.binding, world.location) == ("World", "buffer", 1, 2, None)
    assert (world.dtype.itemsize, world.dtype.fields["uv"][1], world.written) == (32, 16, True)
    assert (knobs.kind, knobs.dtype.fields["wind"][1], knobs.written, knobs.used) == ("push_constant", 16, False, True)
    assert (unused.location, unused.dtype, unused.used) == (5, np.dtype(("f4", 2)), False)
    assert kernel.local_size == (8, 2, 1)
    assert kernel.zeros("world", 3).nbytes == 96


def test_a_kernel_describes_itself_in_plain_text(tmp_path):
    path = tmp_path / ("&lt;img.comp" if sys.platform == "win32" else "<img src=x>&lt;.comp")
    path.write_text(FILL)
    kernel = shdr.load(path)
    assert "Data{data}" in repr(kernel)
    assert "set 1, binding 2  written" in pydoc.render_doc(kernel)
    assert "int data[]" in kernel._repr_html_()
    assert "<img" not in kernel._repr_html_()
    assert "&amp;lt;" in kernel._repr_html_()
    assert shdr.Kernel.__doc__.startswith("A loaded shader")


def test_a_pickled_kernel_needs_no_files(tmp_path):
    (tmp_path / "base.glsl").write_text("#define BASE 100\n")
    (tmp_path / "fill.comp").write_text('#include "base.glsl"\n' + FILL)
    kernel = shdr.load(tmp_path / "fill.comp", engine="python", constants={"STEP": 2})
    pickled = pickle.dumps([kernel, kernel.over(1)])
    for path in tmp_path.iterdir():
        path.unlink()
    assert [filled(each, 2) for each in pickle.loads(pickled)] == [[102, 104], [102, 0]]


@pytest.fixture
def package(tmp_path, monkeypatch):
    (tmp_path / "some_shaders").mkdir()
    monkeypatch.syspath_prepend(tmp_path)
    yield tmp_path / "some_shaders"
    for name in [name for name in sys.modules if name.startswith("some_shaders")]:
        del sys.modules[name]


def test_an_imported_shader_is_loaded_at_first_use(package):
    (package / "fill.COMP").write_text(FILL.replace("BASE + STEP", "NEEDED + STEP"))
    from some_shaders import fill

    assert fill is importlib.import_module("some_shaders.fill")
    assert filled(fill.with_options(defines={"NEEDED": 7}, engine="python"), 2) == [8, 9]
    with pytest.raises(shdr.CompileError, match="NEEDED"):
        fill[1]


def test_what_the_importer_leaves_alone(package):
    files = {"both.py": "x = 1", "both.comp": FILL, "twice.comp": FILL, "twice.cl": "", "host.cpp": "int main() {}"}
    for name, text in (files | {"dual.cpp": f'#ifdef __cplusplus\n#include "shdr.h"\n#endif\n{FILL}'}).items():
        (package / name).write_text(text)
    assert importlib.import_module("some_shaders.both").x == 1
    assert list(importlib.import_module("some_shaders.dual").interface) == ["Data"]
    with pytest.raises(ImportError, match=r"twice\.cl or .*twice\.comp"):
        from some_shaders import twice  # noqa: F401
    with pytest.raises(ModuleNotFoundError):
        importlib.import_module("some_shaders.host")


def test_loading_imports_no_compiler():
    script = f"import shdr, sys; shdr.compile({FILL!r}).interface; assert 'llvmlite' not in sys.modules"
    subprocess.run([sys.executable, "-c", script], check=True)
