"""What orders two accesses besides a plain barrier, and what does not."""

import numpy as np
import pytest

pytestmark = pytest.mark.usefixtures("inline_if_compiled")

SCOPED = "#extension GL_KHR_memory_scope_semantics : enable\n#line 1\n"


def pairs(findings):
    assert {each.kind for each in findings} <= {"race"}
    return {tuple(sorted((each.line, each.other_line))) for each in findings}


LOCK = """shared uint lock, total;
    void main() {{
        if (ME == 0) lock = total = 0u;
        barrier();
        for (bool done = false; !done;)
            if (atomicCompSwap(lock, 0u, 1u) == 0u) {{
                {fence}; total += 1u; {fence};
                data[0] += 1; {fence};
                atomicExchange(lock, 0u);
                done = true;
            }}
    }}"""


@pytest.mark.parametrize(
    ("fence", "expected"),
    [("groupMemoryBarrier()", set()), ("memoryBarrierShared()", {(8, 8)}), ("memoryBarrierBuffer()", {(7, 7)})],
)
def test_a_lock_guards_the_memory_that_its_fences_name(check, fence, expected):
    assert pairs(check(LOCK.format(fence=fence))) == expected


MESSAGE = """layout(std430, binding = 1) coherent buffer Flags {{ uint flags[]; }};
    void main() {{
        if (ID == 0) {{ data[0] = 5; {fence}; atomicExchange(flags[0], 1u); }}
        if (ID == 8 && atomicAdd(flags[0], 0u) == 1u) {{ memoryBarrier(); atomicExchange(flags[1], 1u); }}
        if (ID == 16 && atomicAdd(flags[{flag}], 0u) < 9u) data[1] = data[0];
    }}"""


@pytest.mark.parametrize(
    ("fence", "flag", "expected"),
    [
        ("memoryBarrier()", 0, set()),
        ("memoryBarrier()", 1, set()),
        ("memoryBarrier()", 2, {(3, 5)}),
        ("groupMemoryBarrier()", 0, {(3, 5)}),
    ],
    ids=["same flag", "passed on", "unrelated flag", "fence too narrow"],
)
def test_a_message_between_workgroups(check, fence, flag, expected):
    assert pairs(check(MESSAGE.format(fence=fence, flag=flag), 24, flags=np.zeros(3, np.uint32))) == expected


@pytest.mark.parametrize(("order", "expected"), [("release", set()), ("relaxed", {(3, 4)})])
def test_only_a_releasing_store_hands_on_what_came_before(check, order, expected):
    source = f"""__kernel void k(__global int *x, __global atomic_int *flag) {{
            int i = get_global_id(0);
            if (i == 0) {{ x[0] = 1; atomic_store_explicit(flag, 1, memory_order_{order}); }}
            if (i == 4 && atomic_load_explicit(flag, memory_order_acquire)) x[1] = x[0];
        }}"""
    assert pairs(check(source, 8, local_size=4, x=np.zeros(2, np.int32), flag=np.zeros(1, np.int32))) == expected


@pytest.mark.parametrize(
    ("between", "expected"),
    [
        ("controlBarrier(gl_ScopeWorkgroup, gl_ScopeWorkgroup, 0, 0)", {(3, 5), (3, 6)}),
        ("if (ME < 8) memoryBarrierBuffer(); controlBarrier(gl_ScopeWorkgroup, gl_ScopeWorkgroup, 0, 0)", {(3, 5)}),
        ("controlBarrier(2, 2, gl_StorageSemanticsShared, gl_SemanticsAcquireRelease)", {(3, 6)}),
    ],
    ids=["no semantics", "behind a fence", "shared alone"],
)
def test_a_control_barrier_orders_the_memory_that_it_or_a_fence_names(check, between, expected):
    source = f"""shared int tile[8];
        void main() {{
            tile[ME] = data[ME] = ME + 1;
            {between};
            int sum = tile[7 - ME];
            data[ME + 8] = sum + data[7 - ME];
        }}"""
    assert pairs(check(SCOPED + source, data=np.zeros(16, np.int32))) == expected


@pytest.mark.parametrize("call", ["work_group_reduce_add(i)", "work_group_broadcast(i, 0)"])
def test_a_work_group_function_is_no_fence(check, call):
    source = f"""__kernel void k(__global int *x) {{
            __local int tile[8]; int i = get_local_id(0);
            tile[i] = i;
            x[i] = {call};
            x[i] += tile[7 - i];
        }}"""
    assert pairs(check(source, 8, local_size=8, x=np.zeros(8, np.int32))) == {(3, 5)}


@pytest.mark.parametrize(
    ("declaration", "expected"),
    [
        ("shared volatile uint sum;", set()),
        ("layout(binding = 1) buffer Sum { volatile uint sum; };", set()),
        ("shared uint sum;", {(5, 6)}),
    ],
)
def test_a_float_may_be_added_by_compare_and_swap_on_a_volatile_word(check, declaration, expected):
    source = f"""{declaration}
        void main() {{
            if (ME == 0) sum = 0u;
            barrier();
            for (uint seen = sum, old = ~seen; old != seen;)
                old = seen, seen = atomicCompSwap(sum, old, floatBitsToUint(uintBitsToFloat(old) + 1.0));
            barrier();
            data[ID] = int(uintBitsToFloat(sum));
        }}"""
    data, buffers = np.zeros(8, np.int32), {"sum": np.zeros(1, np.uint32)} if "buffer" in declaration else {}
    assert pairs(check(source, data=data, **buffers)) == expected
    assert data.tolist() == [8] * 8
