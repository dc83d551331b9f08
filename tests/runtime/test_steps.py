"""Bound steps, pipelines and submitted work."""

import concurrent.futures
import copy
import functools
import pickle
import sys

import numpy as np
import pytest

import shdr

AFFINE = """layout(local_size_x = 2) in;
    readonly buffer In { int x[]; };
    buffer Out { int y[]; };
    layout(push_constant) uniform Knobs { int times, plus; } knobs;
    void main() { uint i = gl_GlobalInvocationID.x; y[i] = x[i] * knobs.times + knobs.plus; }"""

ENDLESS = "buffer Data { int data[]; }; void main() { while (data[0] == 0) data[1]++; }"


@functools.cache
def compiled(source, engine):
    return shdr.compile(source, engine=engine)


@pytest.fixture
def affine(engine):
    return compiled(AFFINE, engine)[1]


def test_update_changes_only_what_it_names(affine):
    x, y, z = np.int32([1, 2]), np.zeros(2, np.int32), np.zeros(2, np.int32)
    step = affine.bind(x, y, knobs={"times": 10, "plus": 1})
    x += 1
    assert step() is None
    step.update(knobs={"plus": 5}, Out=z)
    with pytest.raises(shdr.BindingError):
        step.update(times=0, x=np.ones(2))
    step()
    assert (y.tolist(), z.tolist()) == ([21, 31], [25, 35])


def test_a_pipeline_runs_in_order_repeats_and_sees_updates(affine):
    data = np.int32([0, 1])
    shift, add = affine.bind(data, data, times=10, plus=0), affine.bind(data, data, times=1, plus=1)
    net = (shift >> add.repeat(2)).repeat(3) >> shift.repeat(0) >> add
    net()
    assert data.tolist() == [223, 1223]
    add.update(plus=2)
    data[:] = 0
    net()
    assert data.tolist() == [446, 446]


def test_a_pipeline_may_mix_engines():
    data = np.int32([1, 2])
    steps = [compiled(AFFINE, engine)[1].bind(data, data, times=2, plus=1) for engine in ("numba", "python", "numba")]
    shdr.Pipeline(steps).repeat(2)()
    assert data.tolist() == [127, 191]


def test_a_pipeline_does_not_return_to_python_between_steps():
    data, calls = np.zeros(2, np.int32), []
    net = shdr.Pipeline([compiled(AFFINE, "numba")[1].bind(data, data, times=1, plus=1)] * 100).repeat(100)
    net()
    sys.setprofile(lambda *event: calls.append(event))
    try:
        net()
    finally:
        sys.setprofile(None)
    assert data.tolist() == [20_000, 20_000]
    assert len(calls) < 100


def test_large_steps_and_steps_with_loops_run_in_order_however_they_are_shared_out():
    kernel = shdr.compile("""layout(local_size_x = 64) in; readonly buffer In { int x[]; }; buffer Out { int y[]; };
        uniform int laps;
        void main() {
            int i = int(gl_GlobalInvocationID.x), value = x[x.length() - 1 - i];
            for (int lap = 0; lap < laps; lap++) value += 1;
            y[i] = value;
        }""")
    a, b = np.arange(1 << 18, dtype=np.int32), np.zeros(1 << 18, np.int32)
    few = np.zeros(256, np.int32)
    net = (kernel.bind(a, b, laps=1) >> kernel.bind(a[:256], few, laps=2) >> kernel.bind(b, a, laps=1)).repeat(25)
    for calls in range(1, 4):
        net()
        assert (a == np.arange(1 << 18) + 50 * calls).all()
        assert (few == a[255::-1]).all()


def test_copied_arguments_are_copied_again_for_each_run(affine, build):
    wide, y, seen = np.zeros(4, np.int32), np.zeros(2, np.int32), np.zeros(1, np.int32)
    reader = build("uniform Knobs { ivec2 k; }; buffer Out { int seen; }; void main() { seen = k.x + k.y; }")
    net = (
        affine.bind(np.int32([1, 2]), wide[1:3], times=1, plus=0)
        >> affine.bind(wide[::2], y, times=10, plus=1)
        >> reader[1].bind(Knobs=shdr.Raw(y), seen=seen)
    )
    net()
    assert (y.tolist(), seen[0]) == ([1, 21], 22)


@pytest.mark.parametrize("held", [[1, 2], np.int32([1, 2]), bytearray([1, 0, 0, 0, 2, 0, 0, 0])], ids=type)
def test_a_loose_uniform_keeps_the_value_that_it_was_bound_with(build, held):
    source = "buffer B { int x[]; }; uniform ivec2 v; uniform int n; void main() { x[0] = v.x + v.y + n; }"
    x, held = np.zeros(1, np.int32), copy.copy(held)
    step = build(source).bind(x, v=held, n=0)
    held[0] = 100
    step.update(n=10)
    step()
    assert x[0] == 13


def test_submitted_work_runs_in_order_with_the_arguments_it_had(affine):
    data, futures = np.zeros(2, np.int32), []
    step = affine.bind(data, data, times=10, plus=0)
    for digit in range(1, 6):
        step.update(plus=digit)
        futures.append(step.submit())
    assert isinstance(futures[-1], concurrent.futures.Future)
    assert futures[-1].result(60) is None
    assert data[0] == 12345


def test_steps_pickle_with_the_arrays_that_they_share(affine):
    data = np.int32([1, 2])
    step = affine.bind(data, data, knobs={"times": 2, "plus": 0})
    net, copy = pickle.loads(pickle.dumps((step >> step.repeat(2), data)))
    net()
    assert (copy.tolist(), data.tolist()) == ([8, 16], [1, 2])


def test_views_that_pickling_would_part_are_refused(affine):
    rows, knobs = np.int32([[1, 2], [0, 0], [0, 0]]), {"times": 2, "plus": 0}
    first = affine.bind(rows[0], rows[1], knobs=knobs)
    pickle.dumps(first >> affine.bind(rows[0], rows[2], knobs=knobs))  # these share only what is read
    with pytest.raises(shdr.BindingError, match="different views of one memory"):
        pickle.dumps(first >> affine.bind(shdr.Raw(rows[1]), rows[2], knobs=knobs))


def test_a_timeout_stops_calls_pipelines_and_submitted_work(engine):
    kernel, data = shdr.compile(ENDLESS, engine=engine, timeout=0.05), np.zeros(2, np.int32)
    step, ending = kernel[4].bind(data), kernel[1].bind(np.int32([1, 0]))
    checked = kernel.with_options(check=True)[1].bind(data)
    for run in (lambda: kernel[1](data), step, ending >> step, ending.repeat(10**15), checked):
        with pytest.raises(shdr.Timeout):
            run()
    failing, following = step.submit(), compiled(ENDLESS, engine)[1].bind(np.int32([1, 0])).submit()
    assert isinstance(failing.exception(60), shdr.Timeout)
    assert following.result(60) is None


def test_a_finding_reaches_the_future():
    kernel = shdr.compile(AFFINE, check=True, engine="python")
    with pytest.raises(shdr.CheckError):
        kernel[2].bind(np.zeros(2, np.int32), np.zeros(4, np.int32), times=1, plus=0).submit().result(60)
