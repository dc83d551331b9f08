import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from PIL import Image


def windows(array, size):
    return sliding_window_view(np.pad(array, size // 2, "edge"), (size, size))


def correlate(array, down, across):
    return np.einsum("yxij,i,j->yx", windows(array, len(down)), down, across)


def response_in_numpy(picture):
    smooth, slope, blur = np.array([1, 2, 1]) / 8, [-1, 0, 1], np.array([1, 4, 6, 4, 1]) / 16
    dx, dy = correlate(picture, smooth, slope), correlate(picture, slope, smooth)
    xx, yy, xy = (correlate(product, blur, blur) for product in (dx * dx, dy * dy, dx * dy))
    return xx * yy - xy * xy - 0.05 * (xx + yy) ** 2


def test_the_corners_of_a_photograph_are_those_that_numpy_finds(example):
    picture = np.asarray(Image.open(example.HERE / "camera.png")) / np.float32(255)
    corners, response = example.find_corners(picture, threshold=2e-5)
    expected = response_in_numpy(np.float64(picture))
    np.testing.assert_allclose(response, expected, rtol=1e-4, atol=1e-9)
    peaks = (expected > 2e-5) & (expected == windows(expected, 5).max((2, 3)))
    assert len(corners) > 20
    assert corners == sorted(map(tuple, np.argwhere(peaks.T).tolist()))


def test_a_rectangle_has_four_corners(example, engine):
    picture = np.zeros((14, 17), np.float32)
    picture[3:11, 4:13] = 1
    assert example.find_corners(picture, engine=engine)[0] == [(4, 3), (4, 10), (12, 3), (12, 10)]
