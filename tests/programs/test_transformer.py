import numpy as np
import pytest


def block_in_numpy(x, parameters, heads):
    def normalise(name, x):
        gains, biases = parameters[name]
        return (x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, keepdims=True) + 1e-5) * gains + biases

    def linear(name, x):
        weights, biases = parameters[name]
        return x @ weights + biases

    query, key, value = linear("mix", normalise("norm1", x)).reshape(len(x), 3, heads, -1).transpose(1, 2, 0, 3)
    weights = np.tril(np.exp(query @ key.mT / np.sqrt(key.shape[-1])))
    attended = weights / weights.sum(2, keepdims=True) @ value
    x = x + linear("merge", attended.transpose(1, 0, 2).reshape(x.shape))
    hidden = linear("grow", normalise("norm2", x))
    return x + linear("shrink", hidden / 2 * (1 + np.tanh(np.sqrt(2 / np.pi) * (hidden + 0.044715 * hidden**3))))


@pytest.mark.parametrize(("engine", "tokens", "width"), [("python", 5, 8), ("numba", 45, 48)])
def test_the_block_agrees_with_numpy(example, engine, tokens, width):
    x = np.random.default_rng(2).standard_normal((tokens, width), np.float32)
    parameters = example.random_parameters(width)
    expected = block_in_numpy(np.float64(x), parameters, heads=4)
    example.block(x, parameters, heads=4, engine=engine)()
    np.testing.assert_allclose(x, expected, rtol=0, atol=1e-5)
