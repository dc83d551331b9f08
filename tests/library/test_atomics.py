"""Atomic functions, counters, barriers and clocks."""

import operator

import numpy as np
import pytest
from library.harness import HEADER

ARITHMETIC = {"Add": operator.add, "Min": min, "Max": max, "Exchange": lambda old, given: given}
BITWISE = {"And": operator.and_, "Or": operator.or_, "Xor": operator.xor}
SCOPED = "gl_ScopeDevice, gl_StorageSemanticsBuffer, gl_SemanticsRelaxed"


@pytest.mark.parametrize("storage", ["buffer", "shared"])
@pytest.mark.parametrize("dtype", ["int32", "uint32", "int64", "uint64", "float32", "float64"])
def test_each_atomic_gives_the_old_value_and_leaves_the_new(build, dtype, storage):
    is_float = dtype.startswith("float")
    high = np.inf if is_float else np.iinfo(dtype).max
    start = np.array([6, high - 2 if dtype[0] == "u" else -3, 0, high], dtype)
    given = np.array([3, 5, 0, 1], dtype)
    calls = {f"atomic{name}(cell, x)": update for name, update in (ARITHMETIC | ({} if is_float else BITWISE)).items()}
    calls |= {
        f"atomicAdd(cell, x, {SCOPED})": operator.add,
        "atomicCompSwap(cell, x + x, x)": lambda old, x: x if old == x + x else old,
        f"atomicLoad(cell, {SCOPED})": lambda old, x: old,
        f"(atomicStore(cell, x, {SCOPED}), start[i])": lambda old, x: x,
    }
    steps = "".join(
        f"cell = start[i]; old[{row}][i] = {call}; new[{row}][i] = cell;" for row, call in enumerate(calls)
    ).replace("cell", "cells[i]")
    cells = f"shared {dtype}_t cells[4];" if storage == "shared" else f"buffer Cells {{ {dtype}_t cells[4]; }};"
    kernel = build(f"""{HEADER} layout(local_size_x = 4) in; {cells}
        buffer B {{ {dtype}_t start[4], given[4], old[{len(calls)}][4], new[{len(calls)}][4]; }};
        void main() {{ uint i = gl_LocalInvocationIndex; {dtype}_t x = given[i]; {steps} }}""")
    old, new = np.zeros((2, len(calls), 4), dtype)
    kernel[1](start=start, given=given, old=old, new=new, **({"cells": 0 * given} if storage == "buffer" else {}))
    with np.errstate(over="ignore"):
        assert new.tolist() == [list(map(update, start, given)) for update in calls.values()]
    assert old.tolist() == [start.tolist()] * len(calls)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_float_swap_compares_numbers_and_not_bits(build, dtype):
    kernel = build(f"""{HEADER} layout(local_size_x = 5) in; buffer B {{ {dtype}_t cells[5], expected[5]; }};
        void main() {{ uint i = gl_LocalInvocationIndex; atomicCompSwap(cells[i], expected[i], 7.0); }}""")
    cells = np.array([0.0, -0.0, np.nan, 1, 1], dtype)
    kernel[1](cells=cells, expected=np.array([-0.0, 0.0, np.nan, 1, np.nan], dtype))
    np.testing.assert_array_equal(cells, [7, 7, np.nan, 7, 1])


COUNTER_CALLS = {  # with the result and the new count, from a count of 6
    "(c)": (6, 6),
    "Increment(c)": (6, 7),
    "Decrement(c)": (5, 5),
    "Add(c, 3u)": (6, 9),
    "Subtract(c, 7u)": (6, 2**32 - 1),
    "Min(c, ~0u)": (6, 6),
    "Max(c, ~0u)": (6, 2**32 - 1),
    "And(c, 3u)": (6, 2),
    "Or(c, 3u)": (6, 7),
    "Xor(c, 3u)": (6, 5),
    "Exchange(c, 3u)": (6, 3),
    "CompSwap(c, 6u, 1u)": (6, 1),
    "CompSwap(c, 5u, 1u)": (6, 6),
}


@pytest.mark.parametrize("suffix", ["", "ARB"])
def test_counters(build, suffix):
    steps = "".join(
        f"atomicCounterExchange(c, 6u); seen[{row}].x = atomicCounter{call.replace('(', suffix + '(')};"
        f"seen[{row}].y = atomicCounter(c);"
        for row, call in enumerate(COUNTER_CALLS)
    )
    kernel = build(f"{HEADER} uniform atomic_uint c; buffer B {{ uvec2 seen[]; }}; void main() {{ {steps} }}")
    seen = np.zeros((len(COUNTER_CALLS), 2), np.uint32)
    kernel[1](c=np.zeros(1, np.uint32), seen=seen)
    assert list(map(tuple, seen.tolist())) == list(COUNTER_CALLS.values())


FENCES = "groupMemoryBarrier();" + "".join(
    f"{name}{kind}();"
    for name in ("memoryBarrier", "subgroupMemoryBarrier")
    for kind in ("", "Buffer", "Shared", "Image")
)


@pytest.mark.parametrize(
    "wait",
    [
        f"{FENCES} memoryBarrierAtomicCounter(); barrier();",
        "controlBarrier(gl_ScopeWorkgroup, gl_ScopeDevice, gl_StorageSemanticsShared, gl_SemanticsAcquireRelease);",
    ],
    ids=["barrier", "controlBarrier"],
)
def test_a_barrier_waits_for_the_whole_workgroup(build, wait):
    kernel = build(f"""{HEADER} layout(local_size_x = 200) in; shared uint ids[200];
        nontemporal buffer B {{ uint seen[]; }};
        void main() {{ uint i = gl_LocalInvocationIndex; ids[i] = i; {wait} seen[i] = ids[199u - i]; }}""")
    seen = np.zeros(200, np.uint32)
    kernel[1](seen=seen)
    assert seen.tolist() == list(range(200))[::-1]


def test_clocks_count_their_readings(build):
    kernel = build("""buffer B { uint64_t wide[2]; uvec2 split[2]; };
        void main() {
            wide[0] = clockARB(); split[0] = clock2x32ARB(); wide[1] = clockRealtimeEXT();
            split[1] = clockRealtime2x32EXT();
        }""")
    wide, split = np.zeros(2, np.uint64), np.zeros((2, 2), np.uint32)
    kernel[1](wide=wide, split=split)
    assert (wide.tolist(), split.tolist()) == ([1, 3], [[2, 0], [4, 0]])
