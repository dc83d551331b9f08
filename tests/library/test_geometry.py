import numpy as np
import pytest
from library.harness import FLOATS, Near, check


def unit(v):
    return v / np.sqrt((v * v).sum(1, keepdims=True))


def on_vectors(x, y, eta, swizzle, dtype):
    x, y = (np.longdouble(v[:, : len(swizzle)]) for v in (x, y))
    a, b, eta = f"x.{swizzle}", f"y.{swizzle}", np.longdouble(eta[:, None])
    dot = (x * y).sum(1, keepdims=True)
    k = 1 - eta**2 * (1 - dot**2)
    exact = {
        f"dot({a}, {b})": dot,
        f"length({a})": np.sqrt((x * x).sum(1, keepdims=True)),
        f"distance({a}, {b})": np.sqrt(((x - y) ** 2).sum(1, keepdims=True)),
        f"normalize({a})": unit(x),
        f"faceforward({a}, {a}, {b})": np.where(dot < 0, x, -x),
        f"reflect({a}, {b})": x - 2 * dot * y,
        f"refract({a}, {b}, eta)": np.where(k < 0, 0, eta * x - (eta * dot + np.sqrt(abs(k))) * y),
    }
    return {call: Near(value.squeeze(), dtype, 4, scale=1) for call, value in exact.items()}


@pytest.mark.parametrize("dtype", FLOATS)
def test_vectors_of_every_size(build, dtype):
    x, y = np.random.default_rng(0).uniform(-0.6, 0.6, (2, 16, 4)).astype(dtype)
    eta = np.resize(np.array([0.5, 0.75, 2], dtype), 16)  # at 2, the ray is reflected back inside
    expected = {
        "cross(x.xyz, y.xyz)": Near(np.cross(np.longdouble(x[:, :3]), y[:, :3]), dtype, 1, scale=1),
        "cross(x.xyz, x.xyz)": np.zeros((16, 3), dtype),
    }
    for swizzle in "x", "xy", "xyz", "xyzw":
        expected |= on_vectors(x, y, eta, swizzle, dtype)
    check(build, expected, x=x, y=y, eta=eta)


def test_lengths_of_halves_do_not_overflow(build):
    x = np.float16([[3000, 4000], [0, -0.0001]])
    check(build, {"length(x)": np.float16([5000, 0.0001]), "normalize(x)": np.float16([[0.6, 0.8], [0, -1]])}, x=x)


@pytest.mark.parametrize("dtype", FLOATS)
def test_matrices(build, dtype):
    m = (np.random.default_rng(1).uniform(-0.4, 0.4, (8, 4, 4)) + np.eye(4)[[1, 0, 2, 3]]).astype(dtype)
    prefix, expected = f"f{8 * m.itemsize}", {}
    for columns, rows in (2, 3), (3, 3), (4, 2):
        text, part = f"{prefix}mat{columns}x{rows}(m)", m[:, :columns, :rows]
        expected[f"transpose({text})"] = part.transpose(0, 2, 1)
        expected[f"matrixCompMult({text}, -{text})"] = part * -part
        outer = f"outerProduct(m[0].{'xyzw'[:rows]}, m[1].{'xyzw'[:columns]})"
        expected[outer] = m[:, 1, :columns, None] * m[:, 0, None, :rows]
    for size in 2, 3, 4:
        text, part = f"{prefix}mat{size}(m)", np.float64(m[:, :size, :size])
        expected[f"determinant({text})"] = Near(np.linalg.det(part), dtype, 4, scale=1)
        expected[f"inverse({text})"] = Near(np.linalg.inv(part), dtype, 6, scale=1)
    check(build, expected, m=m)
