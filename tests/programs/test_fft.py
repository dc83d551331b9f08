import numpy as np
import pytest


def noise(rows, count):
    return np.random.default_rng(0).standard_normal((rows, 2 * count), np.float32).view(np.complex64)


@pytest.mark.parametrize(("engine", "count"), [("python", 32), ("numba", 2), ("numba", 4096)])
def test_the_transform_agrees_with_numpy(example, engine, count):
    signal = noise(3, count)
    run, spectrum = example.plan(signal, engine=engine)
    run()
    np.testing.assert_allclose(spectrum, np.fft.fft(np.complex128(signal)), rtol=0, atol=3e-6 * count**0.5)


def test_the_backward_transform_restores_the_signal(example):
    signal = noise(2, 256)
    forward, spectrum = example.plan(signal)
    backward, restored = example.plan(spectrum, backward=True)
    (forward >> backward)()
    np.testing.assert_allclose(restored, signal, rtol=0, atol=3e-6)


def test_the_example_finds_its_chord(example, capsys):
    example.main()
    assert "[262, 330, 392]" in capsys.readouterr().out
