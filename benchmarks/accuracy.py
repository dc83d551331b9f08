"""Measures the worst error of each mathematical function on the compiled engine, as a Markdown table.

Arguments are drawn from the whole range of the type. Errors are in units of the last place (ULP), against a wider
type or mpmath; a wrong NaN, infinity or sign of zero counts as infinite. Exits with 1 if a limit is broken.
"""

import argparse
import sys
from pathlib import Path

import numpy as np

import shdr

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from library.harness import awkward, ulps_apart
from library.references import FUNCTIONS, OF_ONE, OF_TWO, spread, true_value

C_TYPES = {"float32": "float", "float64": "double"}
CHUNK = 1 << 16
SLOW_REFERENCES = {"erf", "erfc", "lgamma", "tgamma"}  # these come from mpmath, and get a 200th of the samples


def arguments(name, dtype, count, random):
    x = np.concatenate([awkward(dtype), spread(dtype, count, random)])
    if name in OF_ONE:
        return (x,)
    with np.errstate(all="ignore"):
        # Half of the second arguments are such that a power stays in range.
        in_range = random.uniform(-1, 1, len(x)) * np.finfo(dtype).maxexp / np.log2(abs(x))
        second = np.where(random.random(len(x)) < 0.5, in_range, random.permutation(x))
        return x, second.astype(dtype if name in OF_TWO else np.int32)


def c_function(name, dtype):
    real = C_TYPES[dtype]
    types = [real] if name in OF_ONE else [real, real if name in OF_TWO else "int"]
    parameters = "".join(f"global const {type} *a{n}, " for n, type in enumerate(types))
    call = f"{name}({', '.join(f'a{n}[i]' for n in range(len(types)))})"
    source = f"kernel void run({parameters}global {real} *y) {{ size_t i = get_global_id(0); y[i] = {call}; }}"
    return shdr.compile(source, kind="opencl")


def worst_error(name, dtype, samples):
    """The error, and the arguments that gave it."""
    kernel, random, worst = c_function(name, dtype), np.random.default_rng(0), (-1.0, ())
    samples //= 200 if name in SLOW_REFERENCES else 1
    for start in range(0, samples, CHUNK):
        args = arguments(name, dtype, min(CHUNK, samples - start), random)
        got = np.empty_like(args[0])
        kernel.over(len(got))(*args, got)
        # lgamma has zeros among the negative numbers, where only its absolute error is small.
        errors = ulps_apart(got, true_value(name, *args), scale=1 if name == "lgamma" else 0)
        worst = max(worst, (float(errors.max()), tuple(arg[errors.argmax()].item() for arg in args)))
    return worst


def glsl_pow_error(samples, reach):
    """The worst error of GLSL's pow where the result lies between 2^-reach and 2^reach, and |y| is at most reach."""
    kernel = shdr.compile("""#version 430
        layout(std430) buffer X { float x[]; }; layout(std430) buffer Y { float y[]; };
        layout(std430) buffer Z { float z[]; };
        void main() { uint i = gl_GlobalInvocationID.x; z[i] = pow(x[i], y[i]); }""")
    random = np.random.default_rng(0)
    y = random.uniform(-reach, reach, samples).astype(np.float32)
    y[::2] = np.round(2 * y[::2]) / 2
    x = np.float32(2 ** (random.uniform(-reach, reach, samples) / np.maximum(abs(y), 1)))
    got = np.empty_like(x)
    kernel.over(samples)(x=x, y=y, z=got)
    return ulps_apart(got, true_value("pow", x, y)).max()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=sorted(FUNCTIONS), help="functions to measure (default: all)")
    parser.add_argument("--samples", type=int, default=4_000_000, help="for float; double gets a quarter")
    parser.add_argument("--where", action="store_true", help="also show the worst arguments")
    options, broken = parser.parse_args(), False
    print("| function | float | double | OpenCL's limit |\n| --- | --- | --- | --- |")
    for name in options.names:
        limit = FUNCTIONS[name][1]
        results = worst_error(name, "float32", options.samples), worst_error(name, "float64", options.samples // 4)
        cells = [f"{error:.1f}" + (f" at {where}" if options.where else "") for error, where in results]
        print(f"| `{name}` | {' | '.join(cells)} | {'none' if limit is None else limit} |", flush=True)
        broken |= limit is not None and max(results)[0] > limit
    if "pow" in options.names:
        for reach in 4, 16, 126:
            print(f"GLSL's pow, up to 2^{reach}: {glsl_pow_error(options.samples, reach):.1f}")
    return broken


if __name__ == "__main__":
    sys.exit(main())
