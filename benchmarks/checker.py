"""What the checker costs, as Markdown tables: against an unchecked launch, and against Oclgrind.

All times are CPU time on one thread. Oclgrind (Debian's `oclgrind`) is driven by the PyOpenCL that `setup-peers`
installs.
"""

import argparse
import math
import os
import re
import runpy
import statistics
import subprocess
import sys
import tempfile
import time
import tracemalloc
from dataclasses import replace
from pathlib import Path
from unittest import mock

import workloads
from race import PEERS
from runners import as_opencl, opencl_runner
from workload import Workload

OCLGRIND = Path(os.environ.get("OCLGRIND_ICD", "/usr/lib/oclgrind/liboclgrind-rt-icd.so"))


def shrunk(work: Workload, groups: tuple[int, int], length: int, **uniforms: int) -> Workload:
    """Fewer workgroups, on the first `length` elements of each array."""
    arrays = {name: array[:length].copy() for name, array in work.arrays.items()}
    return replace(work, groups=(*groups, 1), arrays=arrays, uniforms=work.uniforms | uniforms)


# Sizes that Oclgrind finishes in a second or two.
SMALL = {
    "conv1": lambda: shrunk(workloads.conv1(), (74, 1), 4704, count=4704),
    "saxpy": lambda: shrunk(workloads.saxpy(), (512, 1), 1 << 17, count=1 << 17),
    "matmul": lambda: shrunk(workloads.matmul(), (4, 4), 64 * 64, n=64),
    "reduce": lambda: shrunk(workloads.reduce(), (128, 1), 1 << 15, count=1 << 15),
    "histogram": lambda: shrunk(workloads.histogram(), (8, 1), 1 << 15, count=1 << 15),
    "mandelbrot": lambda: shrunk(workloads.mandelbrot(), (4, 4), 64 * 64, width=64, height=64),
    "nbody": lambda: shrunk(workloads.nbody(), (6, 1), 384, count=384),
    "options": lambda: shrunk(workloads.options(), (256, 1), 1 << 15, count=1 << 15),
}


def seconds(launch, rounds: int) -> float:
    """The median, after two launches that compile: the first quickly, and the second well."""
    times = []
    for _ in range(rounds + 2):
        start = time.process_time()
        launch()
        times.append(time.process_time() - start)
    return statistics.median(times[2:])


def bound(work: Workload, *, check: bool):
    import shdr

    if work.path.suffix == ".frag":
        return shdr.load(work.path, check=check, threads=1).over(*work.groups[:2]).bind(**work.arrays, **work.uniforms)
    kernel = shdr.load(work.path, defines=work.defines, local_size=work.local_size, check=check, threads=1)
    return kernel[work.groups].bind(**work.arrays, **work.uniforms)


def memory_ratio(work: Workload, launch) -> float:
    """The arrays and all that a launch allocates, touched or not, over the arrays."""
    tracemalloc.start()
    with mock.patch("shdr.instrument.shadow.stamps._STAMPS_EACH", math.inf):  # tracemalloc misses mapped stamps
        launch()
    allocated = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return 1 + allocated / sum(array.nbytes for array in work.arrays.values())


def against_unchecked(builders: list, rounds: int) -> None:
    print("| workload | unchecked, ms | checked, ms | time | memory |\n| --- | --- | --- | --- | --- |")
    times, memories = [], []
    for build in builders:
        work = build()
        checking = bound(work, check=True)
        plain, checked = seconds(bound(work, check=False), 3 * rounds), seconds(checking, rounds)
        times.append(checked / plain)
        memories.append(memory_ratio(work, checking))
        cells = f"{plain * 1e3:.1f} | {checked * 1e3:.0f} | {times[-1]:.1f}x | {memories[-1]:.1f}x"
        print(f"| {build.__name__} | {cells} |", flush=True)
    means = (statistics.geometric_mean(ratios) for ratios in (times, memories))
    print("| geometric mean | | | {:.1f}x | {:.1f}x |".format(*means))
    print(f"| worst | | | {max(times):.1f}x | {max(memories):.1f}x |")


def oclgrind_seconds(name: str) -> float:
    with tempfile.TemporaryDirectory() as vendors:
        Path(vendors, "oclgrind.icd").write_text(f"{OCLGRIND}\n")
        settings = {"OCL_ICD_VENDORS": vendors, "PYOPENCL_NO_CACHE": "1"}
        settings |= {"OCLGRIND_DATA_RACES": "1", "OCLGRIND_NUM_THREADS": "1"}
        command = [PEERS / "venv/bin/python", __file__, "--serve", name]
        return float(subprocess.run(command, env=os.environ | settings, stdout=subprocess.PIPE, check=True).stdout)


def single_precision(text: str) -> str:
    return re.sub(r"\b\d+\.\d+\b", r"\g<0>f", text)


def serve(name: str) -> None:
    work = SMALL[name]()
    with tempfile.TemporaryDirectory() as folder:  # Oclgrind ignores the option that makes 1.0 a float
        (path := Path(folder, work.path.name)).write_text(single_precision(work.path.read_text()))
        launch, _ = opencl_runner()(replace(work, path=path))
    start = time.process_time()
    launch()
    print(time.process_time() - start)


def against_oclgrind(names: list[str], rounds: int) -> None:
    import shdr

    print("| kernel | Oclgrind, ms | shdr, ms | ratio |\n| --- | --- | --- | --- |")
    ratios = []
    for name in names:
        work = SMALL[name]()
        text, scalars = as_opencl(work)
        kernel = shdr.compile(single_precision(text), kind="opencl", local_size=work.local_size, check=True)
        ours, theirs = (
            seconds(kernel[work.groups].bind(*work.arrays.values(), *scalars), rounds),
            oclgrind_seconds(name),
        )
        ratios.append(theirs / ours)
        print(f"| {name} | {theirs * 1e3:.0f} | {ours * 1e3:.2f} | {ratios[-1]:.0f}x |", flush=True)
    print(f"| geometric mean | | | {statistics.geometric_mean(ratios):.0f}x |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="workloads to run (default: all)")
    parser.add_argument("--oclgrind", action="store_true", help="compare with Oclgrind and its --data-races")
    parser.add_argument("--workloads", default=workloads.__file__, help="a file that lists WORKLOADS")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--serve", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.serve:
        serve(options.serve)
    elif options.oclgrind:
        against_oclgrind(options.names or list(SMALL), options.rounds)
    else:
        builders = runpy.run_path(options.workloads)["WORKLOADS"]
        against_unchecked(
            [each for each in builders if each.__name__ in options.names or not options.names], options.rounds
        )


if __name__ == "__main__":
    sys.exit(main())
