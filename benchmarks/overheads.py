"""Measures what shdr costs around the kernels themselves: `python benchmarks/overheads.py [PART ...]`."""

import argparse
import contextlib
import os
import statistics
import subprocess
import sys
import tempfile
import time
import timeit
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

import shdr

Figures = Iterator[tuple[str, str]]

CONV = Path(__file__).parents[1] / "examples" / "shaders" / "conv.comp"
SAXPY = """layout(local_size_x = 64) in;
    readonly buffer X { float x[]; }; readonly buffer Y { float y[]; }; writeonly buffer Z { float z[]; };
    uniform uint count; uniform float gain, lift;
    void main() { uint i = gl_GlobalInvocationID.x; if (i < count) z[i] = gain * x[i] + y[i] + lift; }"""
LOOPING = SAXPY.replace("if (i < count)", "for (uint k = i; k < count; k += 64u)")

FIRST_CALLS = f"""
import time, numba, numpy as np
images, weights, maps = (np.ones(size, np.float32) for size in (256 * 28 * 28, 6 * 25, 256 * 6 * 28 * 28))
start = time.perf_counter()
import shdr
launch = shdr.load({str(CONV)!r}).over(maps.size)
for _ in range(3):
    launch(images, weights, weights, maps, width=28, height=28, side=5, batch=256, filters=6, padding=2)
    print(time.perf_counter() - start)
    start = time.perf_counter()
"""


def microseconds(call: Callable[[], object], calls: int, steps: int = 1) -> str:
    for _ in range(10):
        call()
    return f"{statistics.median(timeit.repeat(call, number=calls, repeat=9)) / calls / steps * 1e6:.2f} µs"


def launches() -> Figures:
    """A loop with no known bound costs more, since Ctrl-C has to be able to stop it."""
    for label, source in ("", SAXPY), (", with a loop", LOOPING):
        yield from _launches_of(shdr.compile(source), label)


def _launches_of(kernel: shdr.Kernel, label: str) -> Figures:
    x, y, z = np.ones((3, 64), np.float32)
    step = kernel[1].bind(x, y, z, count=64, gain=2.0, lift=0.5)
    yield f"a tiny launch{label}", microseconds(lambda: kernel[1](x=x, y=y, z=z, count=64, gain=2.0, lift=0.5), 2000)
    yield f"a bound step{label}", microseconds(step, 5000)
    yield f"a step in a pipeline of 100{label}", microseconds(shdr.Pipeline([step] * 100), 500, steps=100)


def _run(*arguments: str, cache: str) -> tuple[float, str]:
    start = time.perf_counter()
    environment = os.environ | {"SHDR_CACHE_DIR": cache}
    done = subprocess.run([sys.executable, *arguments], env=environment, check=True, capture_output=True, text=True)
    return time.perf_counter() - start, done.stdout


def first_calls() -> Figures:
    """In fresh processes that have imported Numba. The second large launch of a process compiles the prange driver."""
    times: dict[str, list[list[float]]] = {"empty": [], "warm": []}
    for _ in range(3):
        with tempfile.TemporaryDirectory() as cache:
            for laps in times.values():
                laps.append([float(line) for line in _run("-c", FIRST_CALLS, cache=cache)[1].split()])
    for state, laps in times.items():
        first, second, third = (statistics.median(column) for column in zip(*laps, strict=True))
        yield f"load and a large launch of conv.comp, {state} cache", f"{first:.2f} s"
    yield "the second launch, and the third", f"{second:.3f} s, {third:.3f} s"


def command() -> Figures:
    buffers = "--buffer images=1,2,3,4 --buffer weights=2 --buffer biases=1"
    uniforms = "--uniform width=2 --uniform height=2 --uniform side=1"
    run = ["-m", "shdr", "run", str(CONV), *f"{buffers} {uniforms} --groups 1".split()]
    with tempfile.TemporaryDirectory() as cache:
        for label, arguments in ("import numba", ["-c", "import numba"]), ("shdr run conv.comp, warm cache", run):
            yield label, f"{statistics.median([_run(*arguments, cache=cache)[0] for _ in range(6)][1:]):.2f} s"


def stopping() -> Figures:
    endless = shdr.compile("buffer B { int b[]; }; void main() { while (b[0] == 0) b[1]++; }", timeout=0.2)
    step, late = endless[1000].bind(np.zeros(2, np.int32)), []
    for _ in range(6):
        start = time.perf_counter()
        with contextlib.suppress(shdr.Timeout):
            step()
        late.append(time.perf_counter() - start - 0.2)
    yield "the end of an endless loop, after its timeout, at worst", f"{max(late[1:]) * 1000:.1f} ms"


def _resident_kib() -> int:
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") // 1024


def memory(count: int = 2000) -> Figures:
    """Needs Linux, and some minutes."""
    x, kernels, before = np.ones(64, np.float32), [], 0
    with tempfile.TemporaryDirectory() as os.environ["SHDR_CACHE_DIR"]:
        for number in range(-20, count):
            before = _resident_kib() if number == 0 else before
            kernels.append(shdr.compile(SAXPY.replace("+ lift", f"+ {number}.5")))
            kernels[-1][1](x, x, x, count=64, gain=0)
    yield f"memory for each of {count} kernels that are kept", f"{(_resident_kib() - before) / count:.0f} KiB"


PARTS = {part.__name__: part for part in (launches, first_calls, command, stopping, memory)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"some of {', '.join(PARTS)}; by default all")
    for name in parser.parse_args().parts or PARTS:
        for label, figure in PARTS[name]():
            print(f"{label:56}{figure}", flush=True)


if __name__ == "__main__":
    main()
