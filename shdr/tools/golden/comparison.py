"""Comparing an output with what was expected of it."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from shdr.tools.data.conversion import element_text, leaves


@dataclass(frozen=True, slots=True)
class Tolerance:
    """A float may be off by `atol + rtol * abs(expected)`, and an integer by `atol`.

    Some pixels or values may be off by more: so many `outliers`, or that `share` of all.
    """

    rtol: float = 1e-5
    atol: float = 1e-6
    outliers: int = 0
    share: float = 0
    slack: float = 0  # on top of all that, for what a picture file has rounded


def distances(got: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """How far apart the values are. NaN is at no distance from NaN, and infinitely far from any number."""
    with np.errstate(all="ignore"):
        if got.dtype.kind != "f":  # in 64 unsigned bits, where no difference overflows or is rounded
            return (np.maximum(got, expected).astype(np.uint64) - np.minimum(got, expected).astype(np.uint64)) * 1.0
        apart = np.abs(got.astype(np.float64) - expected)
    same = (got == expected) | (np.isnan(got) & np.isnan(expected))
    return np.where(same, 0, np.where(np.isnan(apart), np.inf, apart))


def misfits(got: np.ndarray, expected: np.ndarray, tolerance: Tolerance) -> np.ndarray:
    """The distances that pass the tolerance, with zeros for the rest."""
    scale = np.abs(np.nan_to_num(expected, posinf=0, neginf=0), dtype=np.float64) if got.dtype.kind == "f" else 0
    apart = distances(got, expected)
    return np.where(apart > tolerance.atol + tolerance.rtol * scale + tolerance.slack, apart, 0)


def difference(name: str, got: np.ndarray, expected: np.ndarray, tolerance: Tolerance, axes: int = 0) -> str | None:
    """How much differs, and the worst value; None if it is within the tolerance. An image's pixels have `axes`."""
    if _layout(got) != _layout(expected):
        return f"{name}: got {_layout(got)}, expected {_layout(expected)}"
    count = total = 0
    worst, worst_text = 0.0, ""
    for (path, mine), (_, theirs) in zip(leaves(got), leaves(expected), strict=True):
        apart = misfits(mine, theirs, tolerance)
        units = apart.any(axis=tuple(range(axes, apart.ndim))) if axes else apart
        count, total = count + int(np.count_nonzero(units)), total + units.size
        if apart.max(initial=0) > worst:
            at = np.unravel_index(apart.argmax(), apart.shape)
            worst, place = apart[at], element_text(name, got.ndim, path, at)
            worst_text = f"{place} = {mine[at]!s}, expected {theirs[at]!s} (off by {worst:.3g})"
            worst_text += f", at pixel {','.join(map(str, at[:axes][::-1]))}" if axes else ""
    allowed = max(tolerance.outliers, int(tolerance.share * total + 1e-9))
    if count <= allowed:
        return None
    terms = f"rtol {tolerance.rtol:g}, atol {tolerance.atol:g}" + (f", {allowed} may" if allowed else "")
    return f"{name}: {count} of {total} {'pixels' if axes else 'values'} differ ({terms}); the worst is {worst_text}"


def _layout(array: np.ndarray) -> str:
    return ", ".join(f"{path[1:]} {leaf.dtype.name}{list(leaf.shape)}".lstrip() for path, leaf in leaves(array))


def difference_panels(got: np.ndarray, expected: np.ndarray, tolerance: Tolerance, axes: int) -> list[np.ndarray]:
    """Three pictures of RGB floats: expected, got, and in red where they differ. Layers are stacked downwards."""
    got, expected = (array.reshape(*array.shape[:axes], -1) for array in (got, expected))
    apart = misfits(got, expected, tolerance).max(axis=-1)
    finite = np.abs(expected[np.isfinite(expected)].astype(np.float64))
    white = np.iinfo(got.dtype).max if got.dtype in (np.uint8, np.uint16) else finite.max(initial=1)
    panels = [_colours(array) / white for array in (expected, got)]
    marked = np.repeat(panels[0].mean(axis=-1, keepdims=True).clip(0, 1) / 4, 3, axis=-1)
    strength = np.minimum(apart / apart[np.isfinite(apart)].max(initial=np.finfo(float).tiny), 1)
    marked[apart > 0] = np.outer(0.6 + 0.4 * strength[apart > 0], (1, 0, 0))
    return [panel.reshape(-1, *panel.shape[-2:]) for panel in (*panels, marked)]


def _colours(pixels: np.ndarray) -> np.ndarray:
    channels = [min(channel, pixels.shape[-1] - 1) for channel in range(3)]
    return np.nan_to_num(pixels[..., channels].astype(np.float64), posinf=0, neginf=0)
