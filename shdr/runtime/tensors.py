"""PyTorch's tensors, whose autograd must hear of reads and writes. shdr never imports PyTorch itself."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from shdr.support.errors import BindingError


class Lender:
    """Shows NumPy a tensor's memory. It ends the chain of bases of every view, so the tensor can be found again."""

    def __init__(self, tensor: Any, array: np.ndarray) -> None:
        self.tensor, self._array = tensor, array
        self.__array_interface__ = array.__array_interface__
        self.is_written = False  # by the launch that it was made for


def is_tensor(value: object) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(value, torch.Tensor)


def view(tensor: Any, name: str, export: Callable[[Any], np.ndarray], *, raw: bool) -> np.ndarray:
    """With `raw`, the view has integers of the same size, as NumPy knows no bfloat16 or 8-bit floats."""
    torch = sys.modules["torch"]
    if tensor.requires_grad and torch.is_grad_enabled():
        raise BindingError(
            f"'{name}' was given a tensor that requires a gradient, which autograd cannot follow through a shader; "
            "call the kernel in a torch.autograd.Function or under torch.no_grad(), or pass its .detach()"
        )
    plain = tensor.detach()
    if raw and plain.is_floating_point():
        plain = plain.view(getattr(torch, f"int{8 * plain.element_size()}"))
    return np.asarray(Lender(tensor, export(plain)))


def lender_of(array: np.ndarray) -> Lender | None:
    base = array.base
    while isinstance(base, np.ndarray):
        base = base.base
    return base if isinstance(base, Lender) else None


def count_writes(tensors: Sequence[Any]) -> None:
    """As PyTorch's own in-place operations do, so that autograd refuses a backward pass that needs the old values."""
    for tensor in tensors:
        sys.modules["torch"].autograd.graph.increment_version(tensor)
