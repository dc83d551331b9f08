"""Work-item, sub-group and work-group functions, and asynchronous copies."""

import numpy as np
import pytest

import shdr


def run(build, expressions, size, local_size, offset=None, attribute="", **options):
    """Each expression's value in each work-item, with `x` as the work-item's linear id."""
    stores = "".join(f"out[{n}] = {expression};" for n, expression in enumerate(expressions))
    source = f"""{attribute} kernel void k(global int *out) {{
        int x = get_global_linear_id(); out += x * {len(expressions)}; {stores} }}"""
    out = np.zeros((np.prod(size), len(expressions)), np.int32)
    build(source, **options).over(*size, local_size=local_size, offset=offset)(out)
    return dict(zip(expressions, out.T.tolist(), strict=True))


def test_ids_follow_the_offset_and_the_last_group_is_smaller(build):
    expected = {
        "get_global_id(0)": [10, 11, 12] * 2,
        "get_global_id(1)": [20] * 3 + [21] * 3,
        "get_global_id(x)": [10, 20, 0, 0, 0, 0],
        "get_global_size(x)": [3, 2, 1, 1, 1, 1],
        "get_global_offset(1)": [20] * 6,
        "get_local_id(0)": [0, 1, 0] * 2,
        "get_local_size(0)": [2, 2, 1] * 2,
        "get_enqueued_local_size(0)": [2] * 6,
        "get_local_linear_id()": [0, 1, 0, 2, 3, 1],
        "get_group_id(0)": [0, 0, 1] * 2,
        "get_num_groups(0) + 10 * get_work_dim()": [22] * 6,
    }
    assert run(build, expected, (3, 2), (2, 2), offset=(10, 20)) == expected


def test_sub_groups(build):
    expected = {
        "get_sub_group_id() * 10 + get_sub_group_local_id()": [0, 1, 2, 3, 10, 11],
        "get_sub_group_size()": [4, 4, 4, 4, 2, 2],
        "get_num_sub_groups() * 10 + get_max_sub_group_size()": [24] * 6,
        "sub_group_reduce_add(x)": [6, 6, 6, 6, 9, 9],
        "sub_group_scan_inclusive_max(x % 3 * 1.0f)": [0, 1, 2, 2, 1, 2],
        "sub_group_scan_exclusive_add(x)": [0, 0, 1, 3, 0, 4],
        "sub_group_all(x < 5) + 2 * sub_group_any(x == 5)": [1, 1, 1, 1, 2, 2],
        "sub_group_broadcast((int2)(0, x), 1).y": [1, 1, 1, 1, 5, 5],
        "sub_group_shuffle_xor(x, 1)": [1, 0, 3, 2, 5, 4],
        "sub_group_clustered_reduce_mul(x, 2)": [0, 0, 6, 6, 20, 20],
        "x % 2 ? sub_group_non_uniform_reduce_add(x) : -1": [-1, 4, -1, 4, -1, 5],
        "x ? sub_group_elect() + 10 * sub_group_broadcast_first(x) : -1": [-1, 11, 10, 10, 41, 40],
        "sub_group_non_uniform_all_equal(x > 1)": [0, 0, 0, 0, 1, 1],
        "sub_group_ballot(x % 2).x": [10, 10, 10, 10, 2, 2],
        "sub_group_ballot_exclusive_scan(sub_group_ballot(x != 1))": [0, 1, 1, 2, 0, 1],
        "sub_group_ballot_find_msb((uint4)(0xf5))": [2] * 6,
        "sub_group_inverse_ballot((uint4)(2))": [0, 1, 0, 0, 0, 1],
        "get_sub_group_gt_mask().x": [14, 12, 8, 0, 14, 12],
    }
    assert run(build, expected, (6,), (6,), subgroup_size=4) == expected


def test_a_required_sub_group_size_and_sliding_shuffles(build):
    expected = {
        "get_max_sub_group_size()": [4] * 4,
        "intel_sub_group_shuffle_down(x, x + 10, 1)": [1, 2, 3, 10],
        "intel_sub_group_shuffle_up(x + 10, x, 1)": [13, 0, 1, 2],
        "sub_group_rotate(x, -1)": [3, 0, 1, 2],
        "sub_group_clustered_rotate(x, 1, 2)": [1, 0, 3, 2],
    }
    assert run(build, expected, (4,), (4,), attribute="__attribute__((intel_reqd_sub_group_size(4)))") == expected


def test_block_reads_and_writes_step_by_the_sub_group(build):
    kernel = build(
        "kernel void k(global uint *a) { intel_sub_group_block_write2(a, intel_sub_group_block_read2(a).yx); }",
        subgroup_size=4,
    )
    numbers = np.arange(8, dtype=np.uint32)
    kernel.over(4, local_size=4)(numbers)
    assert numbers.tolist() == [4, 5, 6, 7, 0, 1, 2, 3]


def test_work_group_functions_span_sub_groups(build):
    expected = {
        "work_group_reduce_add(x)": [15] * 6 + [13] * 2,
        "work_group_reduce_min(9.0f - x)": [4] * 6 + [2] * 2,
        "work_group_scan_inclusive_add(x)": [0, 1, 3, 6, 10, 15, 6, 13],
        "work_group_scan_exclusive_max(x)": [-(2**31), 0, 1, 2, 3, 4, -(2**31), 6],
        "work_group_all(x != 5) + 2 * work_group_any(x == 4)": [2] * 6 + [1] * 2,
        "work_group_broadcast(x, 1)": [1] * 6 + [7] * 2,
    }
    assert run(build, expected, (8,), (6,), subgroup_size=4) == expected


@pytest.mark.parametrize("check", [False, True])
def test_asynchronous_copies_gather_and_scatter(build, check):
    kernel = build(
        """kernel void k(global const float2 *source, global float2 *target, local float2 *tile) {
            event_t done = async_work_group_strided_copy(tile, source, 5, 2, 0);
            wait_group_events(1, &done);
            done = async_work_group_copy(target, tile, 5, 0);
            wait_group_events(1, &done);
        }""",
        check=check,
    )
    source, target = np.arange(20, dtype=np.float32).reshape(10, 2), np.zeros((5, 2), np.float32)
    kernel.over(3, local_size=3)(source, target, shdr.Local(40))
    assert target.tolist() == source[::2].tolist()
