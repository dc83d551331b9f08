"""`Texture`: an array with the way to sample it, and its mipmaps."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np

from shdr.ir import images
from shdr.library.images.srgb import LINEAR_VALUES, SLOPE, TOE
from shdr.runtime import pickles
from shdr.runtime.arrays import Copy, as_array, describe, flat_bytes
from shdr.support.errors import BindingError

T = TypeVar("T")

_FILTERS = {"linear": True, "nearest": False}
_WRAPS = {wrap.name.lower(): wrap for wrap in images.Wrap}


@dataclass(frozen=True, eq=False)
class Texture:
    """An array, and how a shader samples it.

    `filter` is "linear" or "nearest". It is the default of `mag_filter`, and of `min_filter`, which in turn is that of
    `mip_filter`, the one between levels. `wrap` is "clamp", "repeat", "mirror" or "border", which gives the colour
    `border`; or a tuple of those, for x, y and z. `mipmaps` is True, for a box filter, or a list of the levels from 1
    on. Coordinates that are not `normalised` count texels. With `srgb`, the shader sees the linear values of a uint8
    array's colours, whether it samples the array or writes it. The faces of a cube or the layers of an array texture
    may be given as a list. A separate sampler takes a texture with no array.
    """

    array: Any = field(default=None, repr=False)
    filter: str = "linear"
    wrap: str | Sequence[str] = "clamp"
    border: Sequence[float] = (0, 0, 0, 0)
    mipmaps: bool | Sequence[Any] = field(default=False, repr=False)
    normalised: bool = True
    srgb: bool = False
    min_filter: str | None = None
    mag_filter: str | None = None
    mip_filter: str | None = None
    _state: int = field(init=False, repr=False)
    _chains: dict[object, MipChain] = field(init=False, repr=False, default_factory=dict)

    def __post_init__(self) -> None:
        for array in self.array if isinstance(self.array, list | tuple) else [self.array]:
            if self.array is not None:
                as_array(array, "Texture's array")
        if not isinstance(self.mipmaps, bool | np.bool_ | list | tuple):
            raise BindingError(f"Texture's mipmaps is True, False or a list of arrays, not {describe(self.mipmaps)}")
        if not isinstance(self.srgb, bool | np.bool_):
            raise BindingError(f"Texture's srgb is True or False, not {describe(self.srgb)}")
        object.__setattr__(self, "border", _colour(self.border))
        sampler = self._sampler()
        state = sampler.word | (0 if self.normalised else images.UNNORMALISED)
        state |= _border_flags(self.border) if images.Wrap.BORDER in sampler.wraps else 0
        object.__setattr__(self, "_state", state)

    def _sampler(self) -> images.Sampler:
        def is_linear(option: str, default: bool) -> bool:
            given = getattr(self, option)
            return default if given is None else _choice(option, given, _FILTERS)

        names = self.wrap if isinstance(self.wrap, list | tuple) else [self.wrap]
        if not 1 <= len(names) <= 3:
            raise BindingError(f"Texture's wrap is one name, or one for each of x, y and z, not {describe(self.wrap)}")
        wraps = [_choice("wrap", name, _WRAPS) for name in names]
        linear = _choice("filter", self.filter, _FILTERS)
        minifying = is_linear("min_filter", linear)
        wraps += wraps[-1:] * (3 - len(wraps))
        return images.Sampler(
            tuple(wraps), is_linear("mag_filter", linear), minifying, is_linear("mip_filter", minifying)
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return pickles.reduced("Texture", **pickles.fields_of(self))


def _choice(option: str, given: object, choices: dict[str, T]) -> T:
    if not isinstance(given, str) or given not in choices:
        raise BindingError(f"Texture's {option} is one of {', '.join(map(repr, choices))}, not {describe(given)}")
    return choices[given]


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

    def __init__(self, given: Sequence[np.ndarray], axes: range, generate: bool, srgb: bool) -> None:
        levels = list(given)
        if generate:
            exact = levels[0].astype(np.float64 if levels[0].dtype.name.endswith("int32") else np.float32)
            colours = (..., slice(3)) if exact.ndim > axes.stop else (...,)
            if srgb:  # it is light that averages
                exact[colours] = np.take(LINEAR_VALUES, levels[0][colours])
            while len(levels) < images.MOST_LEVELS and max(exact.shape[axis] for axis in axes) > 1:
                for axis in axes:
                    exact = _halve(exact, axis)
                level = exact.copy()
                if srgb:
                    level[colours] = 255 * _encoded(level[colours])
                levels.append((level if given[0].dtype.kind == "f" else np.rint(level)).astype(given[0].dtype))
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


def _encoded(linear: np.ndarray) -> np.ndarray:
    return np.where(linear <= TOE, linear * SLOPE, 1.055 * linear ** (1 / 2.4) - 0.055)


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
