from types import SimpleNamespace

import numpy as np
import pytest

import shdr

pytestmark = pytest.mark.usefixtures("inline_if_compiled")


def pairs(findings):
    assert {each.kind for each in findings} <= {"race"}
    assert all(each.invocation != each.other_invocation for each in findings)
    return {tuple(sorted((each.line, each.other_line))) for each in findings}


def test_hazards_between_two_barriers(check):
    findings = check("""shared int a[8], b, c, d, e, same;
        void main() {
            a[ME] = ME; if (ME == 0) { b = 0; c = 0; d = 0; }
            barrier();
            int sum = a[(ME + 1) % 8];
            a[ME] = sum;
            sum += b;
            if (ME == 7) b = sum;
            atomicAdd(c, 1);
            if (ME == 7) sum += c;
            d++;
            e = ME;
            same = 1;
            data[ID] = sum;
        }""")
    assert pairs(findings) == {(5, 6), (7, 8), (9, 10), (11, 11), (12, 12)}


def test_a_race_names_the_element_and_both_invocations(check):
    (race,) = check("void main() {\n if (ID == 2) data[5] = 1;\n if (ID == 9) data[0] = data[5];\n}", 16)
    assert (race.resource, race.index, race.count) == ("data", 5, 1)
    assert (race.line, race.invocation, race.other_line, race.other_invocation) == (3, (9, 0, 0), 2, (2, 0, 0))


def test_a_read_by_an_earlier_workgroup_is_not_forgotten(check):
    findings = check("void main() {\n int x = data[0];\n barrier();\n if (ID == 15) data[0] = x + 1;\n}", 16)
    assert pairs(findings) == {(2, 4)}


LAST_WORKGROUP = """layout(std430, binding = 1) coherent buffer State {{ uint done; int total; }};
    shared bool last;
    void main() {{
        data[ID] = ID;
        {fence}
        barrier();
        if (ME == 0) last = atomicAdd(done, 1u) == gl_NumWorkGroups.x - 1u;
        barrier();
        if (last && ME == 3) {{
            for (int i = 0; i < data.length(); i++) total += data[i];
            done = 0u;
        }}
    }}"""


@pytest.mark.parametrize(("fence", "expected"), [("memoryBarrierBuffer();", set()), ("", {(4, 10), (7, 11)})])
def test_a_fence_and_an_atomic_order_workgroups(check, fence, expected):
    state = {"done": np.zeros(1, np.uint32), "total": np.zeros(1, np.int32)}
    assert pairs(check(LAST_WORKGROUP.format(fence=fence), 24, **state)) == expected
    assert state["total"] == sum(range(24))


def test_a_write_after_the_fence_is_not_published(check):
    source = """layout(std430, binding = 1) coherent buffer State { uint done; };
        void main() {
            memoryBarrierBuffer();
            uint ticket = atomicAdd(done, 1u);
            data[ID] = ID == 15 ? data[0] : 1;
        }"""
    assert pairs(check(source, 16, done=np.zeros(1, np.uint32))) == {(5, 5)}


def test_a_subgroup_barrier_orders_only_its_subgroup(check):
    source = """shared int tile[8];
        void main() {
            tile[ME] = ME;
            subgroupBarrier();
            int near = tile[ME ^ 1];
            data[ID] = near + tile[ME ^ 4];
        }"""
    assert pairs(check(source, options={"subgroup_size": 4})) == {(3, 6)}


def test_an_array_bound_twice_races_with_itself(check):
    source = """layout(std430, binding = 1) readonly buffer Source { int source[]; };
        void main() { data[ID] = source[(ID + 1) % 8]; }"""
    array = np.arange(8, dtype=np.int32)
    assert check(source, data=array, source=array.copy()) == []
    assert pairs(check(source, data=array, source=array)) == {(2, 2)}


def test_races_are_exact_to_the_byte(check):
    source = """__kernel void k(__global uint *words, __local uchar *bytes) {
            int i = get_global_id(0);
            ((__global uchar *)words)[i] = i + 1;
            if (i == 0) words[2] = ((__global ushort *)words)[4];
            if (i == 0) words[3] = words[1];
            bytes[i / 2] = i;
        }"""
    findings = check(source, 8, local_size=8, words=np.zeros(4, np.uint32), bytes=shdr.Local(4))
    assert pairs(findings) == {(3, 5), (6, 6)}


def test_texels_race(check):
    source = """#version 430
        layout(local_size_x = 4) in;
        layout(rgba32f, binding = 0) uniform image2D picture;
        void main() {
            ivec2 here = ivec2(gl_GlobalInvocationID.xy);
            vec4 sum = imageLoad(picture, here);
            sum += imageLoad(picture, here ^ ivec2(1, 0));
            imageStore(picture, here, sum);
        }"""
    assert pairs(check(source, 4, picture=np.ones((1, 4, 4), np.float32))) == {(7, 8)}


def test_only_the_barrier_that_some_miss_is_reported(check):
    (finding,) = check("""shared int tile[8];
        void main() {
            if (ME != 5) barrier();
            tile[ME] = ME;
            barrier();
            data[ID] = tile[7 - ME];
        }""")
    assert (finding.kind, finding.line, finding.other_invocation) == ("barrier", 3, (5, 0, 0))


def test_a_short_last_workgroup_is_whole_at_its_barriers(check):
    assert check("__kernel void k() { barrier(CLK_LOCAL_MEM_FENCE); }", (5, 3), local_size=(4, 2)) == []


def test_arrays_reached_by_address_are_checked_too(check):
    source = """#version 450
        #extension GL_EXT_buffer_reference : enable
        layout(local_size_x = 4) in;
        layout(buffer_reference) buffer Numbers { int at[]; };
        layout(push_constant) uniform Given { Numbers numbers; };
        void main() { numbers.at[gl_LocalInvocationID.x + 1u] = numbers.at[gl_LocalInvocationID.x]; }"""
    findings = check(source, 4, numbers=np.arange(4, dtype=np.int32))
    assert [(each.kind, each.line, each.invocation[0]) for each in findings[:1]] == [("bounds", 6, 3)]
    assert pairs(findings[1:]) == {(6, 6)}


def test_a_write_races_with_the_others_that_agreed_with_the_one_before(check):
    for who in 0, 7:
        findings = check(f"shared int flag;\nvoid main() {{ flag = 0;\n if (ME == {who}) flag = 1;\n}}")
        assert pairs(findings) == {(2, 3)}


def test_a_volatile_read_races_with_a_later_write(check):
    source = """__kernel void k(volatile __global int *x, __global int *seen) {
            int i = get_global_id(0);
            seen[i] = x[(i + 1) % 8];
            x[i] = i + 1;
        }"""
    assert pairs(check(source, 8, local_size=8, x=np.zeros(8, np.int32), seen=np.zeros(8, np.int32))) == {(3, 4)}


@pytest.mark.parametrize("count", ["atomic_inc(&total);", "seen[i] = atomic_inc(&total);"])
def test_a_fence_ahead_of_a_barrier_does_not_stand_in_for_the_next_barrier(check, count):
    source = f"""__kernel void k(__global int *seen) {{
            __local int total; int i = get_global_id(0);
            total = 0; barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
            {count}
            seen[i] = total;
        }}"""
    assert pairs(check(source, 8, local_size=8, seen=np.zeros(8, np.int32))) == {(4, 5)}


@pytest.mark.parametrize("count", ["atomicAdd(done, 1u);", "ticket = atomicAdd(here, 1u);"])
def test_an_atomic_that_is_ignored_or_in_shared_memory_orders_no_workgroups(check, count):
    source = f"""layout(std430, binding = 1) coherent buffer State {{ uint done; }}; shared uint here;
        void main() {{
            uint ticket = here = 0u; barrier();
            if (ID < 8) data[ID] = -1;
            memoryBarrier(); {count}
            if (ID >= 8) data[ID] = data[ID - 8] + int(ticket);
        }}"""
    assert pairs(check(source, 16, done=np.zeros(1, np.uint32))) == {(4, 6)}


@pytest.mark.parametrize(("flags", "lacking"), [("LOCAL", {(5, "GLOBAL")}), ("GLOBAL", {(4, "LOCAL")})])
def test_an_opencl_barrier_orders_only_the_memory_that_it_names(check, flags, lacking):
    source = f"""__kernel void k(__global int *x, __global int *seen) {{
            __local int tile[8]; int i = get_local_id(0);
            tile[i] = x[i] = i; barrier(CLK_{flags}_MEM_FENCE);
            seen[i] = tile[7 - i];
            seen[i] += x[7 - i];
            barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE); tile[i] = x[i] = 0;
        }}"""
    findings = check(source, 8, local_size=8, x=np.zeros(8, np.int32), seen=np.zeros(8, np.int32))
    assert {(each.line, each.message.partition("lacks CLK_")[2].split("_")[0]) for each in findings} == lacking


def test_the_last_work_group_may_read_its_own_part_behind_a_local_barrier(check):
    source = """__kernel void k(__global int *parts, __global int *done, __global int *seen) {
            __local bool last; int me = get_local_id(0);
            if (me == 0) { parts[get_group_id(0)] = 5; mem_fence(CLK_GLOBAL_MEM_FENCE); last = atomic_inc(done) == 3; }
            barrier(CLK_LOCAL_MEM_FENCE);
            if (last) seen[me] = parts[me];
        }"""
    parts, done, seen = np.zeros((3, 4), np.int32)
    assert check(source, 16, local_size=4, parts=parts, done=done, seen=seen) == []
    assert seen.tolist() == [5] * 4


@pytest.mark.parametrize(("index", "expected"), [("ID * 4 + 1", set()), ("ID", {(3, 4)})])
def test_views_of_one_array_may_have_elements_of_different_sizes(check, index, expected):
    source = f"""layout(std430, binding = 1) readonly buffer Quads {{ ivec4 quads[]; }};
        void main() {{
            ivec4 own = quads[ID];
            data[{index}] = own.x + own.w;
        }}"""
    array = np.arange(32, dtype=np.int32)
    assert pairs(check(source, data=array, quads=array.reshape(8, 4))) == expected


def test_a_race_across_a_loops_back_edge_is_found_through_calls(check):
    findings = check("""shared int tile[8];
        void put(int x) { tile[ME] = x; barrier(); }
        void main() {
            for (int i = 0; i < data[0] + 2; i++) {
                put(i);
                if (tile[7 - ME] != i) data[1] = 1;
            }
        }""")
    assert (2, 6) in pairs(findings)


def test_one_of_many_readers_may_not_write(check):
    for who in 0, 7, 15:
        findings = check(f"void main() {{ int x = data[0];\n x += data[0];\n if (ID == {who}) data[0] = x + 1; }}", 16)
        assert pairs(findings) & {(1, 3), (2, 3)}


def test_too_little_memory_is_an_error_of_shdrs(check, monkeypatch):
    def refuse(shape, dtype):
        raise MemoryError

    data = np.zeros(8, np.int32)
    monkeypatch.setattr("shdr.instrument.shadow.stamps.np", SimpleNamespace(**vars(np) | {"zeros": refuse}))
    with pytest.raises(shdr.BindingError, match="not enough memory"):
        check("void main() { data[ID] = 1; }", data=data)


def test_small_launches_on_a_large_array_do_not_see_one_another(build):
    source = "buffer Data { int data[]; }; uniform int step; void main() { data[gl_GlobalInvocationID.x * step]++; }"
    launch, data = build(source, check=True, local_size=1)[2], np.zeros(1 << 16, np.int32)
    for _ in range(2):
        launch(data, step=9)
        with pytest.raises(shdr.CheckError) as caught:
            launch(data, step=0)
        (race,) = caught.value.findings
        assert ({race.invocation[0], race.other_invocation[0]}, race.count) == ({0, 1}, 1)


@pytest.mark.parametrize(("expected", "races"), [(0, {(2, 3)}), (9, set())])
def test_a_compare_and_swap_that_fails_only_reads(check, expected, races):
    source = (
        f"void main() {{\n if (ID == 0) data[1] = data[0];\n if (ID == 1) atomicCompSwap(data[0], {expected}, 5); }}"
    )
    assert pairs(check(source)) == races
