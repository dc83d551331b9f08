"""Runs every GLSL example on the CPU and on the GPU, and prints the table of docs/gpu.md."""

import runpy
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

from shdr.engines.gpu import device_name
from shdr.support.errors import Unavailable
from shdr.tools.data.conversion import leaves
from shdr.tools.golden.cases import load_cases
from shdr.tools.golden.comparison import distances

EXAMPLES = Path(__file__).parents[2] / "examples"


def _program(name):
    return runpy.run_path(str(EXAMPLES / name / f"{name}.py"))


def fft(engine):
    signal = np.random.default_rng(0).standard_normal((3, 8192), np.float32).view(np.complex64)
    run, spectrum = _program("fft")["plan"](signal, engine=engine)
    run()
    return [spectrum.view(np.float32)]


def harris(engine):
    picture = np.asarray(Image.open(EXAMPLES / "harris" / "camera.png")) / np.float32(255)
    corners, response = _program("harris")["find_corners"](picture, threshold=2e-5, engine=engine)
    return [np.array(corners), response]


def lenet(engine):
    program = _program("lenet")
    run, probabilities = program["network"](program["unseen_digits"]()[0], engine=engine)
    run()
    return [probabilities.argmax(1), probabilities]


def transformer(engine):
    program, x = _program("transformer"), np.random.default_rng(2).standard_normal((45, 48), np.float32)
    program["block"](x, program["random_parameters"](48), heads=4, engine=engine)()
    return [x]


PROGRAMS = [fft, harris, lenet, transformer]


def golden(path, engine):
    outputs = (array for case in load_cases(path) for array in case.run(engine=engine).outputs.values())
    return [leaf for array in outputs for _, leaf in leaves(array)]


def largest_difference(run):
    """With the largest value of the array that it is in."""
    pairs = zip(run("gpu"), run("numba"), strict=True)
    return max((distances(gpu, cpu).max(), float(np.abs(cpu).max())) for gpu, cpu in pairs)


def main():
    runs = {path.name.split(".")[0]: partial(golden, path) for path in sorted(EXAMPLES.rglob("*.test.toml"))}
    print(f"{device_name()}\n\n| example | largest difference | largest value |\n| --- | --- | --- |")
    for name, run in (runs | {program.__name__: program for program in PROGRAMS}).items():
        try:
            print("| {} | {:.2g} | {:.3g} |".format(name, *largest_difference(run)), flush=True)
        except Unavailable as error:
            print(f"| {name} | left out: {error.message} | |")


if __name__ == "__main__":
    main()
