"""One block of a GPT-style transformer as a pipeline of seven steps: python examples/transformer/transformer.py"""

import timeit
from pathlib import Path

import numpy as np

import shdr

HERE = Path(__file__).parent


def random_parameters(width, seed=0):
    """Each layer's weights (or gains) and biases."""
    random = np.random.default_rng(seed)
    shapes = {
        "mix": (width, 3 * width),
        "merge": (width, width),
        "grow": (width, 4 * width),
        "shrink": (4 * width, width),
    }
    weights = {name: random.normal(0, shape[0] ** -0.5, shape) for name, shape in shapes.items()}
    weights |= {name: random.normal(1, 0.1, width) for name in ("norm1", "norm2")}
    return {name: (np.float32(w), np.float32(random.normal(0, 0.1, w.shape[-1]))) for name, w in weights.items()}


def block(x, parameters, heads, **options):
    """A pipeline that updates `x`, a float32 matrix with a row for each token, in place."""
    tokens, width = x.shape
    normal, mixed, attended, hidden = (np.zeros((tokens, times * width), np.float32) for times in (1, 3, 1, 4))

    def load(name, **constants):
        return shdr.load(HERE / f"{name}.comp", constants=constants, **options)

    def normalise(name):
        return load("normalise")[tokens].bind(x, *parameters[name], normal, width=width)

    def linear(name, source, result, **constants):
        inputs, outputs = source.shape[1], result.shape[1]
        launch = load("linear", **constants).over(outputs, -(-tokens // 4))
        return launch.bind(source, *parameters[name], result, tokens=tokens, inputs=inputs, outputs=outputs)

    attention = load("attention", HEAD_SIZE=width // heads).over(tokens, heads)
    return (
        normalise("norm1")
        >> linear("mix", normal, mixed)
        >> attention.bind(mixed, attended, tokens=tokens, width=width)
        >> linear("merge", attended, x, ACCUMULATE=True)
        >> normalise("norm2")
        >> linear("grow", normal, hidden, GELU=True)
        >> linear("shrink", hidden, x, ACCUMULATE=True)
    )


def main():
    tokens, width = 256, 256
    x = np.random.default_rng(1).standard_normal((tokens, width), np.float32)
    run = block(x, random_parameters(width), heads=8)
    print(f"{tokens} tokens of width {width} take {1000 * min(timeit.repeat(run, number=1, repeat=10)):.2f} ms")


if __name__ == "__main__":
    main()
