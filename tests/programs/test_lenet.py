import numpy as np
from numpy.lib.stride_tricks import sliding_window_view


def lenet_in_numpy(images, trained):
    def layer(name, x):
        return x @ np.float32(trained[f"{name}.weights"]) + np.float32(trained[f"{name}.biases"])

    x = np.pad(images, [(0, 0), (2, 2), (2, 2)])[..., None]
    for name in "conv1", "conv2":
        windows = np.moveaxis(sliding_window_view(x, (5, 5), axis=(1, 2)), 3, 5)
        count, size = windows.shape[:2]
        x = layer(name, windows.reshape(count * size * size, -1))
        x = np.maximum(x.reshape(count, size // 2, 2, size // 2, 2, -1).max((2, 4)), 0)
    x = np.maximum(layer("dense1", x.reshape(len(images), -1)), 0)
    odds = np.exp(np.float64(layer("dense3", np.maximum(layer("dense2", x), 0))))
    return odds / odds.sum(1, keepdims=True)


def test_unseen_digits_are_read_as_numpy_reads_them(example):
    images, labels = example.unseen_digits()
    run, probabilities = example.network(images)
    run()
    expected = lenet_in_numpy(images, np.load(example.HERE / "weights.npz"))
    np.testing.assert_allclose(probabilities, expected, rtol=0, atol=2e-5)
    np.testing.assert_array_equal(probabilities.argmax(1), expected.argmax(1))
    assert len(labels) == 1000
    assert (probabilities.argmax(1) == labels).mean() >= 0.95
