"""What a tiny launch costs a PyOpenCL program. Run it under `shdr exec --`, and by itself on another driver."""

import time
from collections.abc import Callable

import numpy as np
import pyopencl as cl

SAXPY = """kernel void saxpy(global const float *x, global const float *y, global float *z, float gain) {
    size_t i = get_global_id(0);
    z[i] = gain * x[i] + y[i];
}"""
CALLS = 500


def microseconds(queue: cl.CommandQueue, launch: Callable[[int], object]) -> float:
    laps = []
    for _ in range(15):
        start = time.perf_counter()
        for number in range(CALLS):
            launch(number)
        queue.finish()
        laps.append(time.perf_counter() - start)
    return min(laps) / CALLS * 1e6


def main() -> None:
    context = cl.create_some_context(interactive=False)
    queue, kernel = cl.CommandQueue(context), cl.Program(context, SAXPY).build().saxpy
    buffers = [cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=np.ones(64, np.float32)) for _ in range(3)]
    kernel.set_scalar_arg_dtypes([None, None, None, np.float32])
    launches = {
        "a launch and a wait": lambda number: kernel(queue, (64,), None, *buffers, number).wait(),
        "a launch among many": lambda number: kernel(queue, (64,), None, *buffers, number),
        "the same, with no argument set": lambda _: cl.enqueue_nd_range_kernel(queue, kernel, (64,), None),
    }
    for label, launch in launches.items():
        print(f"{context.devices[0].platform.name}: {label:32}{microseconds(queue, launch):6.1f} µs")


if __name__ == "__main__":
    main()
