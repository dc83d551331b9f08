"""Random lists of accesses and barriers, whose races are also found by comparing every pair of accesses."""

import itertools
import os
import random
from typing import NamedTuple

import numpy as np
import pytest

import shdr

GROUP, SUBGROUP, GROUPS = 8, 4, 2
SEEDS = int(os.environ.get("SHDR_RACE_SEEDS", "12"))

HEAD = """#version 450
#extension GL_KHR_shader_subgroup_basic : enable
#extension GL_KHR_memory_scope_semantics : enable
layout(local_size_x = 8) in;
layout(binding = 0) buffer Words { int words[]; };
layout(binding = 1) buffer Pairs { ivec2 pairs[]; };
layout(binding = 2) buffer Sums { int sums[]; };
shared int tile[32];
uniform int trips;
void main() {
    int id = int(gl_GlobalInvocationID.x), me = int(gl_LocalInvocationID.x), sum = 0;
    for (int trip = 0; trip < trips; trip++) {
#line 1
"""
# Each is also Python.
INDICES = ["id", "id", "id", "id ^ 1", "id ^ 4", "id ^ 8", "15 - id", "id >> 1", "0", "me", "(id + trip) & 15"]
CONDITIONS = ["0 == 0"] * 4 + ["me == 0", "id == 0", "id == 15", "id < 8", "me >= 4", "trip == 1"]
ACTIONS = {
    "read": "sum += {place};",
    "write": "{place} = {value};",
    "update": "{place} += 1;",
    "atomic": "atomicAdd({place}, 1);",
    "watch": "sum += atomicLoad({place}, gl_ScopeDevice, 0, 0);",
}
BARRIERS = {
    "barrier();": (GROUP, {"tile", "words"}),
    "subgroupBarrier();": (SUBGROUP, {"tile", "words"}),
    "controlBarrier(2, 2, gl_StorageSemanticsShared, gl_SemanticsAcquireRelease);": (GROUP, {"tile"}),
}


class Access(NamedTuple):
    action: str
    array: str
    index: str
    condition: str

    def text(self, line):
        value = f"{line * 1000} + trip * 100 + id"  # no two writes agree
        if self.array == "pairs":
            body = f"sum += pairs[{self.index}].x * pairs[{self.index}].y;"
            body = body if self.action == "read" else f"pairs[{self.index}] = ivec2({value});"
        else:
            body = ACTIONS[self.action].format(place=f"{self.array}[{self.index}]", value=value)
        return f"if ({self.condition}) {body}"

    def cells(self, id, trip):
        names = {"id": id, "me": id % GROUP, "trip": trip}
        index = eval(self.index, names)
        if not eval(self.condition, names):
            return []
        if self.array == "pairs":
            return [("words", 0, 2 * index), ("words", 0, 2 * index + 1)]
        return [(self.array, id // GROUP if self.array == "tile" else 0, index)]


def random_lines(rng):
    arrays, actions = rng.choice([["tile"], ["words"], ["words", "words", "pairs"]]), rng.sample(list(ACTIONS), 3)
    barriers, lines = rng.sample(list(BARRIERS), rng.randint(1, 2)), []
    for _ in range(rng.randint(2, 4)):
        array = rng.choice(arrays)
        action = rng.choice(["read", "write"] if array == "pairs" else actions)
        lines.append(Access(action, array, rng.choice(INDICES), rng.choice(CONDITIONS)))
        lines += [rng.choice(barriers)] * (rng.random() < 0.5)
    return lines


def racing_lines(lines, trips):
    steps = [(trip, number, line) for trip in range(trips) for number, line in enumerate(lines, 1)]
    events = {}
    for time, (trip, number, line) in enumerate(steps):
        for id in range(GROUP * GROUPS) if isinstance(line, Access) else ():
            for cell in line.cells(id, trip):
                events.setdefault(cell, []).append((time, id, number, line.action))
    found = set()
    for (array, *_), accesses in events.items():
        for (start, a, first, one), (end, b, second, other) in itertools.combinations(accesses, 2):
            between = [BARRIERS[line] for _, _, line in steps[start:end] if line in BARRIERS]
            is_ordered = a == b or any(a // size == b // size and array in arrays for size, arrays in between)
            if not (is_ordered or {one, other} <= {"read", "watch"} or {one, other} <= {"atomic", "watch"}):
                found.add(frozenset((first, second)))
    return found


def compare(seed, engine):
    lines = random_lines(rng := random.Random(seed))
    body = "\n".join(line.text(number) if isinstance(line, Access) else line for number, line in enumerate(lines, 1))
    source = f"{HEAD}{body}\n}} sums[id] = sum; }}"
    kernel = shdr.compile(source, check=True, ignore=["uninitialised"], engine=engine, subgroup_size=SUBGROUP)
    words, sums, trips = np.zeros(32, np.int32), np.zeros(16, np.int32), rng.randint(1, 2)
    found, expected = set(), racing_lines(lines, trips)
    try:
        kernel[GROUPS](words=words, pairs=words.reshape(-1, 2), sums=sums, trips=trips)
    except shdr.CheckError as error:
        found = {frozenset((each.line, each.other_line)) for each in error.findings}
    assert found <= expected and bool(found) == bool(expected), f"seed {seed}, {trips} trips:\n{body}"
    return bool(expected)


@pytest.mark.parametrize("is_large", [False, True])
def test_a_race_is_reported_if_there_is_one_and_only_on_lines_that_race(engine, is_large, monkeypatch):
    if is_large:
        monkeypatch.setattr("shdr.instrument.launch.MANY_INVOCATIONS", 0)
    verdicts = [compare(seed, engine) for seed in range(SEEDS if engine == "python" else SEEDS // 6)]
    assert engine != "python" or set(verdicts) == {False, True}
