import numpy as np
import pytest

from shdr.hosts.opencl import building
from shdr.hosts.opencl.declarations import declarations
from shdr.runtime.device.arguments import Arguments


@pytest.fixture
def run(cl, context, queue):
    """Launches a kernel whose one argument is its output."""

    def run(kernel, count=1, dtype=np.int32, size=(1,), local_size=None, **keywords):
        buffer = cl.Buffer(context, cl.mem_flags.USE_HOST_PTR, hostbuf=(out := np.zeros(count, dtype)))
        kernel(queue, size, local_size, buffer, **keywords).wait()
        return out.tolist()

    return run


def test_the_device_has_the_one_type_that_was_asked_for(cl, context):
    types, platform = cl.device_type, context.devices[0].platform
    asked = types.ALL, types.DEFAULT, types.CPU | types.GPU, types.GPU
    assert [device.type for each in asked for device in platform.get_devices(each)] == [types.CPU] * 3 + [types.GPU]
    on_gpu = cl.Context(dev_type=types.GPU)
    program = cl.Program(on_gpu, "kernel void k() {}").build()
    assert [cl.CommandQueue(on_gpu).device] == program.devices == on_gpu.devices == platform.get_devices(types.GPU)


def test_build_options(cl, context, run, tmp_path):
    (folder := tmp_path / "a b").mkdir()
    (folder / "seven.h").write_bytes(b"\xef\xbb\xbf#define SEVEN 7\r\n")
    source = """#include "seven.h"
        kernel void k(global int *out) {
            int4 sizes = (int4)(sizeof 0.5, sizeof 1e3, 0x1e, sizeof 1.0h);
            vstore8((int8)(SEVEN, A, TWICE(2), __OPENCL_C_VERSION__, sizes), 0, out);
        }"""
    options = ["-I", f'"{folder}"', "-DA", "-D", '"TWICE(x)=2 * x"', "-cl-mad-enable"]
    assert run(cl.Program(context, source).build(options).k, 8) == [7, 1, 4, 120, 8, 8, 30, 2]
    options += ["-cl-std=CL3.0", "-cl-single-precision-constant"]
    assert run(cl.Program(context, source).build(options).k, 8) == [7, 1, 4, 300, 4, 4, 30, 2]
    with pytest.raises(cl.Error, match=r"(?s)INVALID_BUILD_OPTIONS.*-cl-nonsense"):
        cl.Program(context, source).build("-cl-nonsense")


def test_a_binary_needs_no_files(cl, context, run, tmp_path):
    (header := tmp_path / "value.h").write_text("#define VALUE 5")
    source = "#include <value.h>\nkernel void k(global int *out) { *out = VALUE * N; }"
    binaries = cl.Program(context, source).build(["-I", str(tmp_path), "-DN=3"]).binaries
    header.unlink()
    assert run(cl.Program(context, context.devices, binaries).build().k) == [15]


def test_uneven_groups_need_the_standard_that_has_them(cl, context, run):
    source = "kernel void k(global int *out) { out[get_global_id(0)] = get_local_size(0); }"
    kernel = cl.Program(context, source).build("-cl-std=CL2.0").k
    assert run(kernel, 4, size=(3,), local_size=(2,), global_offset=(1,)) == [0, 2, 2, 1]
    with pytest.raises(cl.LogicError, match="INVALID_WORK_GROUP_SIZE"):
        run(cl.Program(context, source).build().k, 3, size=(3,), local_size=(2,))


def test_the_kernels_of_a_program_share_its_variables(cl, context, run):
    source = """global int total = 10;
        kernel void add(global int *out) { *out = ++total; }
        kernel void get(global int *out) { *out = total; }"""
    for _ in "cold", "warm":
        building._recent.cache_clear()
        one, other = (cl.Program(context, source).build("-cl-std=CL2.0") for _ in range(2))
        add = one.add
        assert run(add) + run(add) + run(one.get) + run(other.get) == [11, 12, 12, 10]


def test_a_later_process_reads_no_source_until_an_include_changes(cl, context, run, tmp_path, monkeypatch):
    (header := tmp_path / "value.h").write_text("#define VALUE 5")
    source = "#include <value.h>\nkernel void a(global int *x) { *x = VALUE; } kernel void b(global int *x) { *x = 1; }"

    def results():
        building._recent.cache_clear()
        program = cl.Program(context, source).build(["-I", str(tmp_path)])
        return run(program.a) + run(program.b)

    assert results() == [5, 1]
    with monkeypatch.context() as patch:
        patch.delattr(building.opencl, "read")
        assert results() == [5, 1]
    header.write_text("#define VALUE 6")
    assert results() == [6, 1]


@pytest.mark.filterwarnings("ignore:Pre-build attribute access")
def test_linked_units_keep_their_own_static_names_types_and_macros(cl, context, run):
    header = cl.Program(context, "typedef struct { int a, b; } Pair;\nenum { TEN = 10 };\nint sum(Pair p);")
    library = """#include "pair.h"
        typedef float number;
        constant int table[] = {1, 2};
        static int helper(void) { return N; }
        int sum(Pair p) { return p.a + p.b + helper() + (int)((number)0.5f * 2); }"""
    main = """#include "pair.h"
        typedef int number;
        extern constant int table[2];
        static int helper(void) { return N; }
        kernel void k(global int *out) {
            vstore3((int3)(sum((Pair){TEN, 20}), helper(), table[1] + (number)0.5f), 0, out); }"""
    parts = [
        cl.Program(context, text).compile([f"-DN={n}"], headers=[("pair.h", header)])
        for text, n in ((library, 100), (main, 200))
    ]
    archive = cl.link_program(context, parts[:1], ["-create-library"])
    assert run(cl.link_program(context, [parts[1], archive]).k, 3) == [131, 200, 2]
    with pytest.raises(cl.Error, match="LINK_PROGRAM_FAILURE"):
        cl.link_program(context, parts[1:])


def test_declarations_know_what_they_declare():
    source = """static constant int a[2] = {x, y}, b = z; struct __attribute__((packed)) S { int m; };
        typedef enum { P, Q = 2 } E; struct S f(int n) { return n; } int g(void);"""
    assert [each.names for each in declarations(building.Unit(source).tokens())] == [
        ["a", "b"],
        ["S"],
        ["P", "Q", "E"],
        ["f"],
        ["g"],
    ]


def test_a_kernel_describes_itself_as_it_was_spelled(cl, context):
    source = """typedef float real;
        kernel __attribute__((reqd_work_group_size(2, 1, 1))) void k(
            __global const real *restrict a, constant unsigned int *b, local volatile float4 c[], const unsigned d,
            write_only image2d_t e, sampler_t f) { local int own[5]; own[get_local_id(0)] = 1; c[0] = own[1]; }"""
    kernel, info, flags = cl.Program(context, source).build().k, cl.kernel_arg_info, cl.kernel_arg_type_qualifier

    def column(name):
        return [kernel.get_arg_info(index, name) for index in range(kernel.num_args)]

    assert column(info.NAME) == list("abcdef")
    assert column(info.TYPE_NAME) == ["real*", "uint*", "float4*", "uint", "image2d_t", "sampler_t"]
    assert column(info.TYPE_QUALIFIER) == [flags.CONST | flags.RESTRICT, flags.CONST, flags.VOLATILE, 0, 0, 0]
    spaces = list(map(cl.kernel_arg_address_qualifier.to_string, column(info.ADDRESS_QUALIFIER)))
    assert spaces == ["GLOBAL", "CONSTANT", "LOCAL", "PRIVATE", "GLOBAL", "PRIVATE"]
    assert column(info.ACCESS_QUALIFIER)[3:5] == [
        cl.kernel_arg_access_qualifier.NONE,
        cl.kernel_arg_access_qualifier.WRITE_ONLY,
    ]
    assert kernel.attributes == "reqd_work_group_size(2,1,1)"
    kernel.set_arg(2, cl.LocalMemory(32))
    assert kernel.get_work_group_info(cl.kernel_work_group_info.LOCAL_MEM_SIZE, context.devices[0]) == 52


def test_an_argument_may_be_released_while_it_is_being_replaced(cl, context, run, monkeypatch):
    kernel = cl.Program(context, "kernel void k(global int *out) { *out = 7; }").build().k
    kernel.set_arg(0, old := cl.Buffer(context, 0, 4))
    put_buffer = Arguments.put_buffer

    def put_and_collect(*args, **keywords):
        monkeypatch.undo()
        put_buffer(*args, **keywords)
        old.release()

    monkeypatch.setattr(Arguments, "put_buffer", put_and_collect)
    assert run(kernel) == [7]


def test_an_unsupported_kernel_leaves_the_others_usable(cl, context, run, capfd):
    source = 'kernel void good(global int *out) { *out = 1; }\nkernel void odd(global int *out) { asm("nop"); }'
    program = cl.Program(context, source).build()
    assert run(program.good) == [1]
    with pytest.raises(cl.LogicError, match="INVALID_KERNEL_DEFINITION"):
        cl.Kernel(program, "odd")
    assert "program.cl:2:" in capfd.readouterr().err
