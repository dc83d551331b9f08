"""Measures how shdr scales with threads, data and source size: `python benchmarks/scaling.py`."""

import os
import random
import resource
import tempfile
import time
import timeit
from collections.abc import Callable

import numpy as np
import workloads
from workload import Workload, normal

import shdr


def fastest(launch: Callable[[], object]) -> float:
    return min(timeit.repeat(launch, number=1, repeat=20))


def on_threads(work: Workload, threads: int) -> float:
    kernel = shdr.load(work.path, threads=threads)
    return fastest(lambda: kernel[work.groups](**work.arrays, **work.uniforms))


def peak_mebibytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def with_data(count: int) -> tuple[float, float]:
    """The time of a launch with barriers and shared memory, and by how much it raises the peak memory."""
    values, sums = normal(count), np.ones(count // 256, np.float32)
    launch = shdr.load(workloads.SHADERS / "reduce.comp")[count // 256]
    before = peak_mebibytes()
    return fastest(lambda: launch(values, sums, count=count)), peak_mebibytes() - before


def first_call(branches: int) -> float:
    """Of a shader with so many divergent branches, each with five varying reads and a varying write."""
    chooser = random.Random(0)
    forms = ["i * 3u + {}u", "(i * {}u + j) % n", "order[i] + {}u", "j + {}u"]
    lines = []
    for branch in range(branches):
        reads = " + ".join(f"a[{chooser.choice(forms).format(chooser.randrange(99))}]" for _ in range(5))
        lines.append(f"if (sum > {chooser.random():.3f}) {{ sum -= {reads}; b[j + {branch}u] = sum; j += uint(sum); }}")
    source = f"""buffer A {{ float a[]; }}; buffer B {{ float b[]; }}; buffer Order {{ uint order[]; }}; uniform uint n;
        void main() {{ uint i = gl_GlobalInvocationID.x, j = i; float sum = a[i]; {" ".join(lines)} }}"""
    start = time.perf_counter()
    shdr.compile(source).over(256)(normal(999), normal(999), np.ones(999, np.uint32), n=77)
    return time.perf_counter() - start


def main() -> None:
    for build in workloads.mandelbrot, workloads.raymarch:
        print(f"{build.__name__}, two threads against one: {on_threads(build(), 1) / on_threads(build(), 2):.2f}x")
    (small, _), (large, growth) = with_data(1 << 25), with_data(10 << 25)  # both far larger than the CPU's caches
    print(f"ten times the data: {large / small:.1f}x the time, and {growth:.0f} MiB beyond the arrays")
    for branches in 50, 500:
        print(f"{branches} branches and {6 * branches} accesses: {first_call(branches):.1f} s to the first result")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as cache:
        os.environ["SHDR_CACHE_DIR"] = cache
        main()
