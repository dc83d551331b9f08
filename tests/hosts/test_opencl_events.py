import gc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

SOURCE = "kernel void push(global int *x, int digit) { *x = *x * 10 + digit; }"


@pytest.fixture
def digits(cl, context):
    """A kernel that appends a digit to a number, with that number's array and buffer."""
    number = np.zeros(1, np.int32)
    return (
        cl.Program(context, SOURCE).build().push,
        number,
        cl.Buffer(context, cl.mem_flags.USE_HOST_PTR, hostbuf=number),
    )


def test_commands_wait_in_order_with_the_arguments_that_they_were_given(cl, context, queue, digits):
    (push, number, buffer), gate, other = digits, cl.UserEvent(context), cl.CommandQueue(context)
    push(queue, (1,), None, buffer, np.int32(1), wait_for=[gate])
    second = push(queue, (1,), None, buffer, np.int32(2))
    third = push(other, (1,), None, buffer, np.int32(3), wait_for=[second])
    assert number[0] == 0 and third.command_execution_status > 0
    with pytest.raises(cl.Error, match="PROFILING_INFO_NOT_AVAILABLE"):
        second.get_profiling_info(cl.profiling_info.END)
    with ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(other.finish)
        gate.set_status(cl.command_execution_status.COMPLETE)
        waiting.result(60)
    assert number[0] == 123
    assert 0 < second.profile.queued <= second.profile.submit < second.profile.start < second.profile.end


def test_a_failed_event_cancels_what_depends_on_it_and_nothing_else(cl, context, queue, digits):
    (push, number, buffer), gate = digits, cl.UserEvent(context)
    cancelled = push(queue, (1,), None, buffer, np.int32(1), wait_for=[gate])
    push(queue, (1,), None, buffer, np.int32(2))
    gate.set_status(-7)
    with pytest.raises(cl.Error, match="EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST"):
        cancelled.wait()
    assert (number[0], gate.command_execution_status) == (2, -7)


def test_a_long_chain_of_waiting_commands_does_not_recurse(cl, context, queue):
    gate = cl.UserEvent(context)
    events = [cl.enqueue_marker(queue, [gate]), *(cl.enqueue_marker(queue) for _ in range(3000))]
    gate.set_status(0)
    assert {event.command_execution_status for event in events} == {0}


def test_threads_share_a_queue(cl, context, queue):
    program = cl.Program(context, "kernel void add(global int *x) { *x += 1; }").build()
    buffer = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=np.zeros(1, np.int32))

    def work(_):
        kernel, seen = cl.Kernel(program, "add"), np.zeros(1, np.int32)
        for _ in range(100):
            kernel(queue, (1,), None, buffer)
        cl.enqueue_copy(queue, seen, buffer)
        return seen[0]

    with ThreadPoolExecutor(4) as pool:
        assert max(pool.map(work, range(4))) == 400


def test_an_object_outlives_its_last_reference_while_another_needs_it(cl, context):
    kernel = cl.Program(cl.Context(context.devices), SOURCE).build().push
    gc.collect()
    assert kernel.program.kernel_names == "push"
    assert kernel.context.devices == context.devices


def test_an_object_may_be_released_while_an_exception_is_on_its_way(cl, context):
    with pytest.raises(ZeroDivisionError):
        print(cl.Buffer(context, 0, 4), 1 / 0)
