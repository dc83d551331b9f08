import numpy as np
import pytest

KERNEL = """__kernel void k(__global int *x, __global int *seen) {{
    __local int a[4], b[4]; int i = get_local_id(0); x += get_group_id(0) * 8; seen += get_group_id(0) * 4;
{}
}}"""


@pytest.fixture
def copying(check):
    """Lines count from 3."""

    def run(*lines):
        arrays = {"x": np.arange(16, dtype=np.int32), "seen": np.zeros(8, np.int32)}
        findings = check(KERNEL.format("\n".join(lines)), 8, local_size=4, **arrays)
        return [(each.kind, *sorted(filter(None, (each.line, each.other_line)))) for each in findings]

    return run


def test_each_copy_lasts_until_its_own_event_is_awaited(copying, inline_if_compiled):
    assert copying(
        "event_t first = async_work_group_copy(a, x, 4, 0);",
        "event_t second = async_work_group_copy(b, x + 4, 2, 0);",
        "async_work_group_copy(b + 2, x + 6, 2, second);",
        "wait_group_events(1, &first); barrier(CLK_LOCAL_MEM_FENCE);",
        "seen[i] = a[3 - i] + a[i];",
        "seen[i] += b[i % 2];",
        "wait_group_events(1, &second);",
        "seen[i] += b[3 - i];",
    ) == [("race", 4, 8)]


def test_a_copy_needs_a_barrier_after_the_writes_of_its_source(copying):
    lines = "a[i] = i; b[i] = i;", "event_t e = async_work_group_copy(x, a, 4, 0);", "wait_group_events(1, &e);"
    assert copying(*lines) == [("race", 3, 4)]


def test_a_copy_must_be_awaited(copying):
    assert copying(
        "event_t e = async_work_group_copy(a, x, 4, 0);", "if (x[0] == 8) return;", "wait_group_events(1, &e);"
    ) == [("copy", 3)]


def test_the_work_group_must_agree_on_a_copy_and_on_a_wait(copying):
    assert copying(
        "event_t e = async_work_group_copy(a, x, i == 2 ? 3 : 4, 0), none = 0;",
        "if (i == 0) async_work_group_copy(b, x, 1, e);",
        "wait_group_events(1, &e);",
        "wait_group_events(1, &none);",
    ) == [("copy", 3), ("copy", 4), ("copy", 6)]


def test_a_copy_needs_pointers_that_are_aligned_for_their_type(copying):
    copy = "event_t e = async_work_group_copy((__local int2 *)a, (__global int2 *)(x + 1), 2, 0);"
    assert copying(copy, "wait_group_events(1, &e);") == [("alignment", 3)]
