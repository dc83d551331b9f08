"""The OpenCL examples' golden cases, against NumPy."""

from pathlib import Path

import numpy as np

from shdr.testing import load_cases

EXAMPLES = Path(__file__).parents[2] / "examples" / "shaders"


def resized(picture, axis, size):
    old = picture.shape[axis]
    centres = (np.arange(size) + 0.5) * old / size - 0.5
    return np.apply_along_axis(lambda line: np.interp(centres, np.arange(old), line), axis, picture)


def test_resize():
    for case in load_cases(EXAMPLES / "resize.test.toml"):
        run = case.run()
        height, width, _ = run.outputs["target"].shape
        exact = resized(resized(run.inputs["source"], 0, height), 1, width)
        np.testing.assert_allclose(run.outputs["target"], exact, atol=0.501)


def test_moving_average():
    run = load_cases(EXAMPLES / "moving_average.test.toml")[0].run()
    expected = np.convolve(np.pad(run.inputs["signal"], 5, mode="edge"), np.ones(11) / 11, mode="valid")
    np.testing.assert_allclose(run.outputs["smooth"], expected, atol=1e-6)
