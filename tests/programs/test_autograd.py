import pytest

torch = pytest.importorskip("torch")


def test_values_and_gradients_agree_with_pytorchs_own(example):
    torch.manual_seed(1)
    x, weight = torch.randn(2, 20, 7, requires_grad=True), torch.randn(7, requires_grad=True)
    ours, theirs = example.RmsNorm.apply(x, weight, 1e-3), torch.nn.functional.rms_norm(x, [7], weight, 1e-3)
    torch.testing.assert_close(ours, theirs)
    torch.testing.assert_close(*(torch.autograd.grad(y.sum(), (x, weight)) for y in (ours, theirs)))


def test_the_example_passes_gradcheck_and_learns(example, capsys):
    example.main()
    assert capsys.readouterr().out == "gradcheck passes: True\nthe weights learnt: [0, 1, 2, 3, 4, 5, 6, 7]\n"
