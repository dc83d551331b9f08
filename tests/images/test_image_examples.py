"""The examples' golden cases, against NumPy."""

import itertools
from pathlib import Path

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

from shdr.cli import main
from shdr.testing import load_cases

SHADERS = Path(__file__).parents[2] / "examples" / "shaders"


def first_case(name):
    run = load_cases(SHADERS / f"{name}.test.toml")[0].run()
    return run.inputs, run.outputs


def test_bilateral():
    inputs, outputs = first_case("bilateral")
    source = inputs["source"] / 255
    height, width, _ = source.shape
    padded = np.pad(source, ((3, 3), (3, 3), (0, 0)), "edge")
    total = weights = 0
    for dy, dx in itertools.product(range(-3, 4), repeat=2):
        moved = padded[3 + dy :, 3 + dx :][:height, :width]
        weight = np.exp(-(dx * dx + dy * dy) / 10 - ((moved - source)[..., :3] ** 2).sum(-1, keepdims=True) / 0.04)
        total, weights = total + weight * moved, weights + weight
    assert_allclose(outputs["target"], 255 * total / weights, atol=0.501)


def test_concat():
    def tiles(texture):
        return texture.reshape(len(texture) // 4, 4, -1, 5, 4).swapaxes(1, 2).reshape(-1, 4, 5, 4)

    inputs, outputs = first_case("concat")
    want = [tiles(inputs["first"]), tiles(inputs["second"]), np.full((1, 4, 5, 4), -1)]
    assert_array_equal(tiles(outputs["joined"]), np.concatenate(want))


def test_glow():
    inputs, outputs = first_case("glow")
    scene, got = inputs["scene"] / 255, outputs["gl_FragColor"]
    v, u = ((np.arange(size) + 0.5) / size for size in got.shape[:2])

    def sample(u, v):
        def weights(at, size):
            return np.array([np.interp(at * size - 0.5, np.arange(size), one) for one in np.eye(size)])

        return np.einsum("yxc,yv,xu->vuc", scene, weights(v, scene.shape[0]), weights(u, scene.shape[1]))

    colour = np.dstack([sample(u + k * (u - 0.5), v + k * (v - 0.5))[..., c] for c, k in enumerate((0.006, 0, -0.006))])
    for tap in range(24):
        angle, spread = tap * 2.3999632, np.sqrt((tap + 0.5) / 24)
        near = sample(u + 0.05 * spread * np.cos(angle), v + 0.05 * spread * np.sin(angle))
        colour += 0.8 * 5 / 24 * np.maximum(near - 0.6, 0) * (1 - spread**2)
    colour *= (1 - 0.7 * np.add.outer((v - 0.5) ** 2, (u - 0.5) ** 2))[..., None]
    assert_allclose(got[..., :3], 255 * colour.clip(0, 1), atol=0.51)


def test_ripples(tmp_path):
    saved = tmp_path / "state.npy"
    assert (
        main(["run", str(SHADERS.parent / "ripples" / "ripples.toml"), "--frames", "40", "--out", f"state={saved}"])
        == 0
    )
    (y, x), (height, speed) = np.indices((36, 48)) + 0.5, np.zeros((2, 36, 48))
    drops = {0: (18, 18), 12: (30, 13.5), 26: (36, 27)}
    for frame in range(40):
        padded = np.pad(height, 1, "edge")
        around = padded[2:, 1:-1] + padded[:-2, 1:-1] + padded[1:-1, 2:] + padded[1:-1, :-2]
        speed = (speed + 0.2 * (around - 4 * height)) * 0.995
        height = height + speed
        if frame in drops:
            height += np.exp(-((x - drops[frame][0]) ** 2 + (y - drops[frame][1]) ** 2) / 4)
    assert_allclose(np.load(saved)[-1], np.dstack([height, speed]), atol=1e-5)
