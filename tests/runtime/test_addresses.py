"""Where arrays are: their machine addresses, their alignment, and the addresses that shaders follow."""

import gc
import weakref

import numpy as np
import pytest

import shdr
from shdr.runtime.device.pointers import address_of

REFERENCE = """#version 460
    #extension GL_EXT_buffer_reference : require
    layout(buffer_reference) buffer Ref { uint v[]; };
    layout(binding = 0) buffer Table { Ref table[]; };
"""


def shifted(dtype, count, offset):
    return np.zeros(count * np.dtype(dtype).itemsize + offset, np.uint8)[offset:].view(dtype)


@pytest.mark.parametrize("array", [np.zeros(3), np.zeros(9, np.uint8)[5:], np.ma.ones(2), np.frombuffer(b"abcd", "u1")])
def test_the_data_pointer_is_where_numpy_says(array):
    assert address_of(array) == array.ctypes.data


@pytest.mark.parametrize("in_pipeline", [False, True])
def test_a_step_follows_addresses_that_are_taken_later_and_keeps_none_alive(build, in_pipeline):
    table = np.zeros(1, np.uint64)
    step = build(REFERENCE + "void main() { table[0].v[0] += 1u; }")[1].bind(table)
    run = step.repeat(1) if in_pipeline else step
    run()
    for start in (10, 20):
        target = np.uint32([start])
        table[0] = shdr.address(target)
        run()
        assert target[0] == start + 1
        watched, target = weakref.ref(target), None
        gc.collect()
        assert watched() is None


def test_the_address_of_a_dead_array_leads_nowhere(build):
    table = np.uint64([shdr.address(np.zeros(1, np.uint32))])
    bystanders = [np.zeros(1, np.uint32) for _ in range(20)]
    assert table[0] not in [shdr.address(each) for each in bystanders]
    build(REFERENCE + "void main() { table[0].v[0] = 5u; }")[1](table)
    assert not np.any(bystanders)


@pytest.mark.parametrize(
    ("source", "array"),
    [
        ("buffer B { uint x[]; }; void main() { atomicAdd(x[0], 1u); }", shifted(np.uint32, 2, 2)),
        ("buffer B { uint n; uint x[]; }; void main() { atomicMax(x[0], 1u); }", shdr.Raw(shifted(np.uint8, 8, 1))),
        ("layout(r32ui) uniform uimage1D i; void main() { imageAtomicAdd(i, 0, 1u); }", shifted(np.uint32, 2, 1)),
        ("kernel void k(global ulong *x) { atom_add(x, 1); }", shifted(np.uint64, 2, 4)),
        ("kernel void k(global volatile int *x) { x[1] = x[0]; }", shifted(np.int32, 2, 3)),
    ],
)
def test_atomics_on_an_unaligned_array_are_an_error(source, array):
    with pytest.raises(shdr.BindingError, match="must start at a multiple of"):
        shdr.compile(source)[1](array)


def test_atomics_through_the_address_of_an_unaligned_array_are_an_error():
    array = shifted(np.uint32, 2, 2)
    with pytest.raises(shdr.BindingError, match=r"by address.*starts 2 past one"):
        shdr.compile(REFERENCE + "void main() { atomicAdd(table[0].v[0], 1u); }")[1](np.uint64([shdr.address(array)]))
    del array
    gc.collect()


def test_an_unaligned_array_without_atomics_is_used_in_place(build):
    source, counts = shifted(np.uint32, 2, 1), np.zeros(1, np.uint32)
    build("buffer A { uint a[]; }; buffer B { uint n[]; }; void main() { a[1] = atomicAdd(n[0], 1u) + 7u; }")[1](
        source, counts
    )
    assert (source.tolist(), counts[0]) == ([0, 7], 1)
