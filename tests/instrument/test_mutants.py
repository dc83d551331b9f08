"""The examples with one bug planted in each: the checker must report it, on the right lines and on no others."""

from dataclasses import replace
from pathlib import Path

import pytest

import shdr
from shdr.tools.golden.cases import load_cases

EXAMPLES = Path(__file__).parents[2] / "examples/shaders"

# A shader, a piece of it, and what that becomes. Then each finding: its kind, and a piece of each of its lines.
DROPPED_BARRIERS = [
    ("reduce.comp", "barrier();", "", [("race", "= value_or", "+= partial"), ("race", "+= partial", "+= partial")]),
    (
        "matmul.comp",
        "barrier();\n        for",
        "\nfor",
        [("race", "a_tile[y][x] =", "sum +="), ("race", "b_tile[y][x] =", "sum +=")],
    ),
    (
        "matmul.comp",
        "barrier();\n    }",
        "\n}",
        [("race", "a_tile[y][x] =", "sum +="), ("race", "b_tile[y][x] =", "sum +=")],
    ),
    ("histogram.comp", "0u;\n    barrier();", "0u;\n", [("race", "tally[me] = 0u", "atomicAdd(tally")]),
    ("histogram.comp", "}\n    barrier();", "}\n", [("race", "atomicAdd(tally", "atomicAdd(counts")]),
    ("prefix_sum.comp", "barrier();\n            if", "\nif", [("race", "            totals[me] =", "me - reach")]),
    ("prefix_sum.comp", "[63];\n        barrier();", "[63];\n", [("race", "            totals[me] =", "totals[63]")]),
    (
        "nbody.comp",
        "barrier();\n    }",
        "\n}",
        [("race", "tile[me] =", "tile[other].xyz"), ("race", "tile[me] =", "tile[other].w")],
    ),
    ("subgroup_scan.comp", "barrier();", "", [("race", "[gl_SubgroupID] =", "[earlier]")]),
    ("moving_average.cl", "barrier(CLK_LOCAL_MEM_FENCE);", "", [("race", "window[i] =", "sum +=")]),
]
DROPPED_GUARDS = [
    ("reduce.comp", "index < uint(values.length()) ?", "true ?", [("bounds", "values[index]")]),
    ("matmul.comp", "if (row < rows && column < columns)", "if (column < columns)", [("bounds", "= sum;")]),
    (
        "matmul.comp",
        "if (row < rows && column < columns)",
        "if (row < rows)",
        [("bounds", "= sum;"), ("race", "= sum;", "= sum;")],
    ),
    ("histogram.comp", "if (me < BINS) tally", "tally", [("bounds", "tally[me] = 0u")]),
    ("prefix_sum.comp", "if (me >= reach)", "", [("bounds", "me - reach")]),
    (
        "particles.comp",
        "if (at >= uint(particles.length())) return;",
        "",
        [("bounds", "= particles[at]"), ("bounds", "particles[at] =")],
    ),
    ("moving_average.cl", "clamp(first + i, 0, length - 1)", "first + i", [("bounds", "window[i] =")]),
]
PLAIN_ATOMICS = [
    ("histogram.comp", "atomicAdd(tally[bin], 1u)", "tally[bin]++", [("race", "tally[bin]++", "tally[bin]++")]),
    (
        "histogram.comp",
        "atomicAdd(counts[me], tally[me])",
        "counts[me] += tally[me]",
        [("race", "counts[me]", "counts[me]")],
    ),
]
SHIFTED_INDICES = [
    ("reduce.comp", "me + reach]", "me + reach - 1u]", [("race", "+= partial", "+= partial")]),
    ("reduce.comp", "sums[gl_WorkGroupID.x]", "sums[gl_WorkGroupID.x + 1u]", [("bounds", "= partial[0]")]),
    ("matmul.comp", "a_tile[y][k]", "a_tile[y][k + 1]", [("bounds", "sum +=")]),
    ("conv.comp", "biases[map]", "biases[map - 1]", [("bounds", "float sum")]),
    (
        "batchnorm.comp",
        "values[index] = ",
        "values[index + 1u] = ",
        [("bounds", "learnt.x"), ("race", "learnt.x", "learnt.x")],
    ),
    (
        "nbody.comp",
        "tile[me] =",
        "tile[me + 1u] =",
        [("bounds", "tile[me + 1u]"), ("uninitialised", "tile[other].xyz"), ("uninitialised", "tile[other].w")],
    ),
    ("moving_average.cl", "window[me + i]", "window[me + i - 1]", [("bounds", "sum +=")]),
    ("resize.cl", "size.x + at.x]", "size.x + at.x + 1]", [("bounds", "_sat_rte")]),
]
KINDS = DROPPED_BARRIERS, DROPPED_GUARDS, PLAIN_ATOMICS, SHIFTED_INDICES
# Compiling one takes a second, so only two of each kind are also run compiled.
MUTANTS = [("python", *each) for kind in KINDS for each in kind] + [
    ("numba", *each) for kind in KINDS for each in kind[:2]
]


def line_of(source, piece):
    (number,) = [number for number, line in enumerate(source.splitlines(), 1) if piece in line]
    return number


@pytest.mark.parametrize(
    ("engine", "name", "old", "new", "expected"), MUTANTS, ids=["-".join(each[:2]) for each in MUTANTS]
)
def test_a_planted_bug_is_reported_on_its_lines(tmp_path, engine, name, old, new, expected):
    original = (EXAMPLES / name).read_text()
    assert original.count(old) == 1
    (path := tmp_path / name).write_text(source := original.replace(old, new))
    case = load_cases((EXAMPLES / name).with_suffix(".test.toml"))[0]
    with pytest.raises(shdr.CheckError) as caught:
        replace(case, job=replace(case.job, shader=path)).run(check=True, engine=engine)
    found = {(each.kind, frozenset({each.line, each.other_line or each.line})) for each in caught.value.findings}
    assert found == {(kind, frozenset(line_of(source, piece) for piece in pieces)) for kind, *pieces in expected}
