"""The recorded outputs of the compute examples against NumPy. The plug-in checks that the shaders still give them."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from shdr.testing import load_cases
from shdr.tools.golden.recording import read_archive
from shdr.tools.jobs.preparing import prepare

SHADERS = Path(__file__).parents[2] / "examples" / "shaders"


def conv(job, images, weights, biases, **_):
    side, padding = job.uniforms["side"], job.uniforms.get("padding", 0)
    padded = np.pad(images, [(0, 0), (0, 0), (padding, padding), (padding, padding)])
    windows = np.lib.stride_tricks.sliding_window_view(padded, (side, side), axis=(2, 3))
    return np.maximum(np.einsum("ncyxij,fcij->nfyx", windows, weights) + biases[:, None, None], 0)


def pool(job, planes, pooled):
    windows = planes.reshape(len(planes), -1, 2, pooled.shape[-1], 2)
    return (np.mean if "defines" in job.options else np.max)(windows, axis=(2, 4))


def batchnorm(job, values, statistics):
    mean, variance, scale, shift = statistics.T[..., None]
    return (values - mean) / np.sqrt(variance + job.options["constants"]["EPSILON"]) * scale + shift


def nbody(job, bodies, **_):
    towards = bodies[None, :, :3].astype(float) - bodies[:, None, :3]
    strength = bodies[:, 3] / ((towards**2).sum(-1) + job.uniforms["softening"]) ** 1.5
    return np.pad(np.einsum("ij,ijk->ik", strength, towards), [(0, 0), (0, 1)])


def particles(job, particles):
    world = job.uniforms["world"]
    position, velocity = particles["position"], particles["velocity"]
    velocity += (world["gravity"] - particles["drag"][:, None] * velocity) * world["seconds"]
    position += velocity * world["seconds"]
    below = position[:, 1] < 0
    assert 0 < below.sum() < len(below)
    position[below, 1] *= -world["springiness"]
    velocity[below, 1] *= -world["springiness"]
    particles["bounces"] += below
    return particles


def layer(job, picture, edges, biases, **_):
    maps = conv(replace(job, uniforms={"side": 3, "padding": 1}), picture, edges, biases)
    return maps.reshape(2, 4, 2, 4, 2).max((2, 4))


def grade(job, scene, graded):
    light = scene[..., :3] * job.uniforms["tint"] * 2 ** job.uniforms["exposure"]
    grey = light @ [[0.2126], [0.7152], [0.0722]]
    light = np.maximum(grey + (light - grey) * job.uniforms["saturation"], 0)
    return np.dstack([light / (1 + light), np.ones(scene.shape[:2])])


def gradient(job, samples, slopes):
    (times, values), height = samples.T, job.uniforms["height"]
    curve = np.exp(-job.uniforms["decay"] * times)
    return (2 * (height * curve - values) * [curve, -times * height * curve]).T


REFERENCES = {
    "grade": grade,
    "gradient": gradient,
    "layer": layer,
    "conv": conv,
    "pool": pool,
    "batchnorm": batchnorm,
    "matmul": lambda job, a, b, c: a.astype(float) @ b,
    "reduce": lambda job, values, sums: np.add.reduceat(values.astype(float), [0, 128, 256]),
    "prefix_sum": lambda job, values: values.cumsum(axis=1),
    "histogram": lambda job, values, counts: np.histogram(values, 32, (0, 1))[0],
    "nbody": nbody,
    "subgroup_scan": lambda job, values: np.concatenate([run.cumsum() for run in np.split(values, [128])]),
    "sort": lambda job, keys: np.concatenate([np.sort(run) for run in np.split(keys, [128])]),
    "particles": particles,
}


@pytest.mark.parametrize("name", REFERENCES)
def test_the_recording_agrees_with_numpy(name):
    for case in load_cases(SHADERS / f"{name}.test.toml"):
        if case.job.shader.suffix in (".hlsl", ".slang"):
            pytest.importorskip("slangpy")
        (recorded,) = read_archive(case.file)[case.name].values()
        expected = REFERENCES[name](case.job, **prepare(case.job).arrays)
        for member in recorded.dtype.names or [...]:
            np.testing.assert_allclose(recorded[member], expected[member], rtol=1e-5, atol=2e-5)
