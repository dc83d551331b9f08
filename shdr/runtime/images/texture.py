"""`Texture`: an array with the way to sample it, and its mipmaps."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from shdr.ir import images
from shdr.runtime import pickles
from shdr.runtime.arrays import Copy, as_array, describe, flat_bytes
from shdr.support.errors import BindingError

_FILTERS = {"linear": images.LINEAR, "nearest": 0}
_WRAPS = {wrap.name.lower(): wrap for wrap in images.Wrap}


@dataclass(frozen=True, eq=False)
class Texture:
    """An array, and how a shader samples it.

    `filter` is "linear" or "nearest", within a level and between levels. `wrap` is "clamp", "repeat", "mirror" or
    "border", which gives the colour `border`. `mipmaps` is True, for a box filter, or a list of the levels from 1 on.
    Coordinates that are not `normalised` count texels. A separate sampler takes a texture with no array.
    """

    array: Any = field(default=None, repr=False)
    filter: str = "linear"
    wrap: str = "clamp"
    border: Sequence[float] = (0, 0, 0, 0)
    mipmaps: bool | Sequence[Any] = field(default=False, repr=False)
    normalised: bool = True
    _state: int = field(init=False, repr=False)
    _chains: dict[object, MipChain] = field(init=False, repr=False, default_factory=dict)

    def __post_init__(self) -> None:
        if self.array is not None:
            as_array(self.array, "Texture's array")
        if not isinstance(self.mipmaps, bool | np.bool_ | list | tuple):
            raise BindingError(f"Texture's mipmaps is True, False or a list of arrays, not {describe(self.mipmaps)}")
        object.__setattr__(self, "border", _colour(self.border))
        state = _choice("filter", self.filter, _FILTERS) | _choice("wrap", self.wrap, _WRAPS)
        state |= 0 if self.normalised else images.UNNORMALISED
        object.__setattr__(self, "_state", state | (_border_flags(self.border) if self.wrap == "border" else 0))

    def __reduce__(self) -> tuple[Any, ...]:
        return pickles.reduced("Texture", **pickles.fields_of(self))


def _choice(option: str, given: object, choices: dict[str, Any]) -> int:
    if not isinstance(given, str) or given not in choices:
        raise BindingError(f"Texture's {option} is one of {', '.join(map(repr, choices))}, not {describe(given)}")
    return int(choices[given])


def _colour(given: Any) -> tuple[float, ...]:
    try:
        red, green, blue, alpha = (float(channel) for channel in given)
    except (TypeError, ValueError, OverflowError):
        raise BindingError(f"Texture's border is four numbers, not {describe(given)}") from None
    return red, green, blue, alpha


def _border_flags(colour: Sequence[float]) -> int:
    if set(colour) <= {0, 1}:
        return sum(int(value) << channel for channel, value in enumerate(colour)) << images.BORDER_SHIFT
    return images.CUSTOM_BORDER


class MipChain:
    """A texture's levels, copied end to end. `axes` are the axes of the arrays that halve from level to level."""

    def __init__(self, given: Sequence[np.ndarray], axes: range, generate: bool) -> None:
        levels = list(given)
        if generate:
            exact = levels[0].astype(np.float64 if levels[0].dtype.name.endswith("int32") else np.float32)
            while len(levels) < images.MOST_LEVELS and max(exact.shape[axis] for axis in axes) > 1:
                for axis in axes:
                    exact = _halve(exact, axis)
                levels.append((exact if given[0].dtype.kind == "f" else np.rint(exact)).astype(given[0].dtype))
        self.shapes = tuple(level.shape for level in levels)
        self.texels = np.concatenate([level.reshape(-1) for level in levels]).view(Copy)

    def holds(self, given: Sequence[np.ndarray]) -> bool:
        """Whether the arrays are still as they were copied. Comparing costs far less than filtering again."""
        start = 0
        for level, shape in zip(given, self.shapes, strict=False):
            copied = self.texels[start : start + level.size]
            if (level.shape, level.dtype) != (shape, copied.dtype) or not _same_bytes(level, copied):
                return False
            start += level.size
        return True


def _same_bytes(one: np.ndarray, other: np.ndarray) -> bool:
    word = np.uint8 if one.nbytes % 8 else np.uint64
    return np.array_equal(flat_bytes(one).view(word), flat_bytes(other).view(word))


def _halve(level: np.ndarray, axis: int) -> np.ndarray:
    """A box filter. At an odd size each new texel covers parts of three."""
    level = np.moveaxis(level, axis, -1)
    size, half = level.shape[-1], level.shape[-1] // 2
    with np.errstate(all="ignore"):
        if size % 2 == 0:
            level = level[..., ::2] * 0.5 + level[..., 1::2] * 0.5
        elif size > 1:
            rising = np.arange(1, half + 1, dtype=level.dtype) / size
            level = level[..., :-1:2] * rising[::-1] + level[..., 1::2] * (half / size) + level[..., 2::2] * rising
    return np.moveaxis(level, -1, axis)
