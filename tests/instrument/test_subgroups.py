"""Values that come from invocations which are not active."""

import numpy as np

HEAD = """#extension GL_KHR_shader_subgroup_shuffle : enable
#extension GL_KHR_shader_subgroup_shuffle_relative : enable
#extension GL_KHR_shader_subgroup_arithmetic : enable
#line 1
"""


def summary(findings):
    assert {each.kind for each in findings} <= {"uninitialised"}
    return [(each.line, each.other_line, each.invocation[0]) for each in findings]


def test_it_is_reported_where_it_reaches_memory_an_address_or_a_branch(check):
    source = """int twice(int x) { return 2 * x; }
        void main() {
            if (ME == 7) return;
            int own[2] = int[2](0, 0), x = subgroupShuffleXor(ME, 1u);
            own[ME % 2] = twice(x) + 1;
            data[ID] = own[ME % 2];
            data[ID] = own[x & 1] * 0;
            if (abs(x) > 9) data[ID] = 0;
            data[ID] = subgroupAdd(x);
            data[ID] = ME == 6 ? 0 : x;
            data[ID] = x * int(ME != 6);
        }"""
    assert summary(check(HEAD + source)) == [(6, 4, 6), (7, 4, 6), (8, 4, 6), (9, 4, 0)]


TREE = """void main() {{
        int sums[2] = int[2](ME, 1);
        for (uint d = {reach}u; d > 0u; d /= 2u)
            for (int k = 0; k < data[8]; k++) sums[k] += subgroupShuffleDown(sums[k], d);
        if (ME == 0) data[0] = sums[0];
    }}"""


def test_a_tree_sum_may_drop_it_but_must_not_reach_past_a_short_workgroup(check):
    data = np.full(9, 2, np.int32)
    assert check(HEAD + TREE.format(reach=4), data=data) == []
    assert data[0] == 28
    assert summary(check(HEAD + TREE.format(reach=16), data=data)) == [(5, 4, 0)]


def test_a_work_group_broadcast_needs_its_source(check):
    source = "__kernel void k(__global int *x) { x[get_local_id(0)] = work_group_broadcast(1, 4); }"
    assert summary(check(source, 4, local_size=4, x=np.zeros(4, np.int32))) == [(1, None, 0)]
