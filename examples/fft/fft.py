"""A fast Fourier transform as a pipeline of one shader, run once for each doubling: python examples/fft/fft.py"""

import functools
import operator
from pathlib import Path

import numpy as np

import shdr


def plan(signal, backward=False, **options):
    """A pipeline that transforms the rows of `signal`, a complex64 matrix, and the matrix that it fills."""
    rows, count = signal.shape
    if count < 2 or count.bit_count() != 1:
        raise ValueError(f"rows of {count} numbers cannot be transformed: the length must be a power of two")
    butterfly = shdr.load(Path(__file__).parent / "butterfly.comp", **options).over(count // 2, rows)
    buffers = np.zeros((2, rows, count), np.complex64)  # the passes write each in turn
    steps, source = [], signal
    for doubling in range(count.bit_length() - 1):
        result = buffers[doubling % 2]
        pairs = (array.view(np.float32).reshape(-1, 2) for array in (source, result))
        steps.append(butterfly.bind(*pairs, count=count, span=1 << doubling, backward=backward))
        source = result
    return functools.reduce(operator.rshift, steps), source


def main():
    rate = 8192
    time = np.arange(rate) / rate
    chord = sum(np.sin(2 * np.pi * pitch * time) for pitch in (262, 330, 392))
    signal = (chord + np.random.default_rng(0).normal(0, 3, rate)).astype(np.complex64)
    run, spectrum = plan(signal[None])
    run()
    loudest = np.abs(spectrum[0, : rate // 2]).argsort()[-3:]
    print(f"the chord under the noise: {sorted(loudest.tolist())} Hz")


if __name__ == "__main__":
    main()
