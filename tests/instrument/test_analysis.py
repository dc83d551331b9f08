"""Tests that cannot fail are left out."""

import pytest

import shdr
from shdr.ir import nodes as n
from shdr.ir import walk

HEAD = """layout(local_size_x = 8) in; buffer Y { int y[]; }; uniform int count; shared int tile[8];
#define ME gl_LocalInvocationIndex
"""


def checked_statements(body):
    entry = shdr.compile(HEAD + body, check=True).runner.instrumented.program.entry
    return [each for function in walk.functions(entry) for each in walk.statements(function.body)]


@pytest.mark.parametrize(
    ("body", "is_tested"),
    [
        ("for (int i = 0; i < min(count, 4); i++) { if (ME == 0u) y[0] = i; wait(); }", False),
        ("if (gl_WorkGroupID.x > 2u) return; wait();", False),
        ("if (ME > 2u) return; wait();", True),
        ("for (int i = 0; i < count; i++) { wait(); if (ME == i) break; }", True),
        ("int trips = 1; if (ME == 0u) trips = 2; while (trips-- > 0) wait();", True),
        ("if (y[0] > 0) wait(); y[1] = 1;", True),
    ],
)
def test_only_a_barrier_that_may_diverge_is_tested(body, is_tested):
    statements = checked_statements(f"void wait() {{ barrier(); }} void main() {{ {body} }}")
    assert sum(isinstance(each, n.Barrier) for each in statements) == 1 + is_tested


@pytest.mark.parametrize(
    ("body", "searches"),
    [
        ("for (int i = 0; i < count; i++) { tile[ME] = i; barrier(); x += tile[0] + tile[1]; barrier(); }", 1),
        ("for (int i = 0; i < count; i++) { tile[ME] = i; barrier(); x += tile[0] + tile[1]; }", 3),
        ("tile[ME] = count; if (7 > 3) barrier(); x = tile[0];", 1),
        ("tile[ME] = count; if (7 < 3) barrier(); x = tile[0];", 2),
        ("y[ME] += 1;", 1),
        ("x = y[ME];\n y[ME] = x;", 2),
        ("atomicAdd(y[0], 1); atomicAdd(tile[0], 1);", 0),
    ],
)
def test_only_an_access_that_may_race_is_searched(body, searches):
    statements = checked_statements(f"void main() {{ int x = 0; {body} }}")
    calls = [each for each in statements if isinstance(each, n.Call) and each.function.name == "race_search"]
    assert len({call.span for call in calls}) == searches
