"""What a host sees of a kernel, and what a kernel may not do to it."""

import numpy as np
import pytest

import shdr

TWO = "kernel void up(global int *x) { *x += 1; } kernel void down(global int *x) { *x -= 1; }"


def test_entry_chooses_among_kernels():
    x = np.zeros(1, np.int32)
    shdr.compile(TWO, entry="down", engine="python")(x)
    assert x[0] == -1
    with pytest.raises(shdr.CompileError, match="several kernels: up, down"):
        shdr.compile(TWO)
    with pytest.raises(shdr.CompileError, match="did you mean 'down'"):
        shdr.compile(TWO, entry="dwon")


def test_the_interface_lists_parameters_in_order():
    kernel = shdr.compile("""
        void put(global float *to, constant float *from) { *to = *from; }
        __attribute__((reqd_work_group_size(4, 2, 1)))
        kernel void k(global float *y, constant float *x, local int *scratch, ushort n) { put(y + n, x); }""")
    seen = [(each.name, each.kind, each.dtype, each.written) for each in kernel.interface.values()]
    assert seen[:2] == [("y", "buffer", np.float32, True), ("x", "buffer", np.float32, False)]
    assert [each[:3] for each in seen[2:]] == [("scratch", "local", np.int32), ("n", "uniform", np.uint16)]
    assert kernel.local_size == (4, 2, 1)


def test_structs_come_by_value_and_each_work_item_has_its_own(build):
    kernel = build("""
        typedef struct { char flag; float2 scale; int table[3]; } Options;
        kernel void k(global float *out, Options kept, Options changed, float3 v) {
            int i = get_global_id(0);
            changed.table[i] += 100;
            out[i] = kept.table[i] * kept.scale.y + changed.table[0] + v.z;
        }""")
    options, out = {"flag": 1, "scale": (0, 0.5), "table": [2, 4, 6]}, np.zeros(3, np.float32)
    kernel(out, options, options, (0, 0, 0.25))
    assert out.tolist() == [103.25, 4.25, 5.25]


def test_program_scope_variables_start_afresh_at_each_launch(build):
    kernel = build(
        "global int tickets = 5; kernel void k(global int *x) { x[get_global_id(0)] = atomic_inc(&tickets); }"
    )
    for _ in range(2):
        out = np.zeros(3, np.int32)
        kernel.over(3)(out)
        assert sorted(out) == [5, 6, 7]


def test_an_empty_array_is_a_null_pointer(build):
    kernel = build("kernel void k(global int *out, global const int *bias) { *out = bias ? *bias : -1; }")
    out = np.zeros(1, np.int32)
    for bias, expected in ([7], 7), ([], -1):
        kernel.over(1)(out, np.int32(bias))
        assert out[0] == expected


def test_wild_pointers_read_zero_and_write_nothing(build):
    kernel = build("""
        kernel void k(global int *x, global int *out, long far) {
            int own[2] = {1, 2};
            global int *forged = (global int *)(far * 0x1234567), *null = 0;
            int *either = get_global_id(0) ? (int *)x : own;
            x[far] = own[far] = *forged = *null = either[-far] = 9;
            out[get_global_id(0)] = x[far] + own[far] + *forged + *null + either[-far] + either[1];
        }""")
    x, out = np.int32([5, 6]), np.zeros(2, np.int32)
    kernel.over(2)(x, out, 1 << 33)
    assert (x.tolist(), out.tolist()) == ([5, 6], [2, 6])


def test_a_kernel_may_have_the_name_of_a_built_in_that_it_calls():
    x = np.float32([-2])
    shdr.compile("kernel void sign(global float *x) { *x = sign(*x); }", engine="python")(x)
    assert x[0] == -1


def test_contraction_can_be_turned_off(build):
    source = "kernel void k(global float *x) { x[0] = x[0] * x[0] - x[1]; }"
    for pragma, expected in ("", 2.0**-24), ("#pragma OPENCL FP_CONTRACT OFF\n", 0):
        x = np.float32([1 + 2**-12, 1 + 2**-11])
        build(pragma + source).over(1)(x)
        assert x[0] == expected


def test_functions_are_called_from_python(build):
    functions = build(
        """typedef struct { int parts[2]; } Halves;
        float norm(float3 v) { return length(v); }
        Halves split(int x, int *calls) { ++*calls; return (Halves){{x >> 16, x & 0xffff}}; }""",
        kind="opencl",
    ).functions
    assert functions.norm(np.float32([[3, 4, 0], [0, 0, 2]])).tolist() == [5, 2]
    halves, calls = functions.split(0x20003, 7)
    assert (list(halves["parts"]), calls) == ([2, 3], 8)


def test_printf_prints_vectors_and_strings(build, capsys):
    build(r'kernel void k(int n) { printf("%s %v2d %.1f\n", "seen", (int2)(n, 2), 0.5f); }').over(1)(1)
    assert capsys.readouterr().out == "seen 1,2 0.5\n"


def test_printf_prints_a_string_chosen_at_run_time(build, capsys):
    build(r'kernel void k() { int i = get_global_id(0); printf("%d%% %s %d\n", i, i ? "odd" : "even", 7); }').over(2)()
    assert capsys.readouterr().out == "0% even 7\n1% odd 7\n"


def test_a_volatile_read_does_not_race_with_atomics(build):
    kernel = build(
        """kernel void k(volatile global int *total) {
            int seen;
            do seen = *total; while (atomic_cmpxchg(total, seen, seen + 3) != seen);
        }""",
        check=True,
    )
    total = np.zeros(1, np.int32)
    kernel.over(8, local_size=4)(total)
    assert total[0] == 24


def test_guarded_operations_raise_no_false_alarm(build):
    kernel = build(
        """typedef struct { int set, unset; } Half;
        kernel void k(global int *x) {
            Half a, b;
            a.set = x[0];
            b = a;
            x[1] = (b.set && 4 / b.set) + (b.set ? 4 % b.set : 3);
            assert(x[1] == 0);
        }""",
        check=True,
    )
    with pytest.raises(shdr.CheckError) as caught:
        kernel.over(1)(np.zeros(2, np.int32))
    assert [(finding.kind, finding.line) for finding in caught.value.findings] == [("assert", 7)]


@pytest.mark.parametrize(
    ("statement", "expected"),
    [
        ("x[0] = " + " + ".join(["n"] * 2000) + ";", 2000 * 499),
        (" else ".join(f"if (n == {i}) x[0] = {2 * i};" for i in range(500)), 998),
        ("switch (n) {" + "".join(f"case {i}: x[0] = {2 * i}; break;" for i in range(500)) + "}", 998),
        ("x[0] = " + "(" * 200 + "n" + " + 1)" * 200 + ";", 699),
    ],
    ids=["sum", "else if", "switch", "parentheses"],
)
def test_generated_code_may_be_long_and_deep(statement, expected):
    x = np.zeros(1, np.int32)
    shdr.compile(f"kernel void k(global int *x, int n) {{ {statement} }}", engine="python").over(1)(x, 499)
    assert x[0] == expected


def test_vectors_of_32_exist_only_on_request(build):
    source = "kernel void k(global float *x) { float32 v = x[0]; v.hi.lo += 1.0f; x[0] = v.sf; x[1] = v.sg + v.sv; }"
    x = np.float32([3, 0])
    build("#pragma OPENCL EXTENSION cl_qcom_extra_vector_types : enable\n" + source).over(1)(x)
    assert x.tolist() == [3, 7]
    with pytest.raises(shdr.CompileError, match="'float32' is not a type"):
        build(source)


def test_printf_takes_a_null_string(build, capsys):
    build('kernel void k() { printf("%s %p", NULL, NULL); }').over(1)()
    assert capsys.readouterr().out == "(null) 0x0"
