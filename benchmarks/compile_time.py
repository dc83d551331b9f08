"""Processor time from source text to first result, with an empty cache: `python benchmarks/compile_time.py [FILE ...]`.

Without files it times the examples and filters of ever more taps. Files are GLSL shaders, which get zeros for all their
inputs and a launch of 64x64 pixels or one workgroup. The unit is the time of `python -c "import numba"`, and the
process has run one trivial shader of each stage before.
"""

import argparse
import contextlib
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np

import shdr
from shdr.lanes.switches import switched

EXAMPLES = Path(__file__).parents[1] / "examples" / "shaders"
SIDE = 64
TRIVIAL = ("buffer B { int b; }; void main() { b = 1; }", "out vec4 colour; void main() { colour = vec4(1); }")

Load = Callable[..., shdr.Kernel]


def tap_filter(radius: int) -> str:
    """With `pow` on each tap, and no loop."""
    steps = range(-radius, radius + 1)
    taps = [f"pow(texture(source, uv + vec2({x}, {y}) / {SIDE}.0).rgb, vec3(2.2))" for y in steps for x in steps]
    body = "".join(f"sum += {tap} * {1 / (2 + number):.5f};\n" for number, tap in enumerate(taps))
    return f"""uniform sampler2D source; in vec2 uv; out vec4 colour;
        void main() {{ vec3 sum = vec3(0); {body} colour = vec4(pow(sum, vec3(1.0 / 2.2)), 1); }}"""


def own_shaders() -> Iterator[tuple[str, Load]]:
    for path in sorted([*EXAMPLES.glob("*.comp"), *EXAMPLES.glob("*.frag")]):
        yield path.name, partial(shdr.load, path)
    for radius in 1, 2, 7:
        yield f"{(2 * radius + 1) ** 2} taps", partial(shdr.compile, tap_filter(radius))


def zeros_for(resource: shdr.Resource) -> object:
    if resource.kind == "buffer":
        return shdr.Raw(np.zeros(1 << 14, np.uint8))
    if resource.kind == "input":
        return np.zeros(resource.dtype.shape, resource.dtype.base)
    return np.zeros((SIDE, SIDE, 4), np.uint8)


def first_result(load: Load, check: bool) -> float:
    start = time.process_time()
    kernel = load(unset="zero", check=check, threads=1, timeout=2)
    needed = ("buffer", "input", "texture", "image", "output")
    used = {name: each for name, each in kernel.interface.items() if each.used and each.kind in needed}
    distinct = {
        name if each.binding is None else (each.kind, each.set, each.binding): name for name, each in used.items()
    }
    arguments = {name: zeros_for(used[name]) for name in distinct.values()}
    with contextlib.suppress(shdr.CheckError, shdr.Timeout):  # zeros are not what the shader expects
        (kernel.over(SIDE, SIDE) if kernel.kind == "fragment" else kernel[1])(**arguments)
    return time.process_time() - start


def importing_numba() -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([sys.executable, "-c", "import numba"], check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path, metavar="FILE")
    parser.add_argument("-D", action="append", default=[], dest="defines", metavar="NAME=VALUE", help="for the files")
    parser.add_argument("--check", action="store_true", help="under the checker")
    parser.add_argument("--hot", action="store_true", help="optimise at once, as for a large launch that is repeated")
    options = parser.parse_args()
    defines = dict(each.partition("=")[::2] for each in options.defines)
    shaders = [(str(path), partial(shdr.load, path, defines=defines)) for path in options.files] or own_shaders()
    unit, ratios = statistics.median(importing_numba() for _ in range(5)), []
    tier = switched(["quick_tier"], ["large_launch"]) if options.hot else contextlib.nullcontext()
    with tempfile.TemporaryDirectory() as os.environ["SHDR_CACHE_DIR"], tier:
        for source in TRIVIAL:
            first_result(partial(shdr.compile, source), options.check)
        for name, load in shaders:
            try:
                ratios.append(first_result(load, options.check) / unit)
                print(f"{ratios[-1]:6.2f}  {name}", flush=True)
            except shdr.ShdrError as error:
                print(f"     -  {name}: {str(error).splitlines()[0]}")
    median, high, worst = np.percentile(ratios, [50, 90, 100])
    print(f"of {len(ratios)}, in units of {unit:.2f} s: median {median:.2f}, nine in ten {high:.2f}, worst {worst:.2f}")


if __name__ == "__main__":
    main()
