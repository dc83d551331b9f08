"""The race's workloads that are also written in WGSL, against their GLSL; and the time to load a long WGSL shader."""

import re
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import workloads

import shdr

SHADERS = Path(__file__).parent / "shaders" / "wgsl"
ROUNDS = 25
LINES = 2000

LOAD = """import sys, time, shdr
source = sys.stdin.read() + f"// {time.time_ns()}"  # or the cache would have it
began = time.process_time()
shdr.compile(source, language="wgsl").interface
print(time.process_time() - began)"""


def best_times(path: Path) -> list[float]:
    """Of the GLSL and the WGSL, launched in turn on one thread, in processor time. They must give the same result."""
    works = [getattr(workloads, path.stem)() for _ in range(2)]
    launches = [
        shdr.load(source, threads=1)[work.groups].bind(*work.arrays.values(), **work.uniforms)
        for source, work in zip((works[0].path, path), works, strict=True)
    ]
    best = [float("inf")] * 2
    for _ in range(ROUNDS):
        for at, launch in enumerate(launches):
            began = time.process_time()
            launch()
            best[at] = min(best[at], time.process_time() - began)
    np.testing.assert_array_equal(*(work.arrays[work.output] for work in works))
    return best


def long_shader() -> str:
    """Renamed copies of the ray marcher's functions, all of which the entry point calls."""
    source = (SHADERS / "raymarch.wgsl").read_text()
    functions = source[source.index("fn scene") : source.index("@compute")]
    numbers = range(LINES // functions.count("\n"))
    copies = "".join(re.sub(r"\b(scene|trace|light)\(", rf"\g<1>{n}(", functions) for n in numbers)
    calls = "".join(f"shade[{n}] = light{n}(vec2f(id.xy));\n" for n in numbers)
    return copies + source.rstrip().removesuffix("}") + calls + "}"


def main() -> None:
    print("| workload | GLSL, ms | WGSL, ms | ratio |\n| --- | --- | --- | --- |")
    for path in sorted(SHADERS.iterdir()):
        glsl, wgsl = best_times(path)
        print(f"| {path.stem} | {glsl * 1e3:.2f} | {wgsl * 1e3:.2f} | {wgsl / glsl:.2f} |")
    source = long_shader()
    loads = [float(subprocess.check_output([sys.executable, "-c", LOAD], input=source, text=True)) for _ in range(2)]
    print(f"\n{len(source.splitlines()):,} lines load in {min(loads):.2f} s, in a new process and with its imports")


if __name__ == "__main__":
    main()
