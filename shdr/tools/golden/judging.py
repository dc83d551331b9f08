"""Judging one output of a run by what a description states of it, or by its recording."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from shdr.tools.data import ignore
from shdr.tools.data.files import is_picture
from shdr.tools.data.pictures import read_picture
from shdr.tools.data.pictures.pixels import white
from shdr.tools.golden.comparison import Tolerance, difference, difference_panels
from shdr.tools.jobs.arrays import given_array
from shdr.tools.jobs.job import ArraySource
from shdr.tools.jobs.preparing import Prepared


@dataclass(frozen=True, slots=True)
class Mismatch:
    """An output that is not as expected. `panels` are upright pictures of expected, got and their difference."""

    output: str
    message: str
    got: np.ndarray | None = None
    expected: np.ndarray | None = None
    tolerance: Tolerance | None = None
    panels: tuple[np.ndarray, ...] = ()


def judge(prepared: Prepared, name: str, expected: np.ndarray | ArraySource, tolerance: Tolerance) -> Mismatch | None:
    got, slot = prepared.arrays[name], prepared.slots[name]
    axes = slot.image_axes if slot.is_pixels else 0
    if isinstance(expected, ArraySource):
        source = replace(expected, dtype=None if got.dtype.names else got.dtype.name)
        expected = given_array(name, source, slot, prepared.upside_down, ignore)
        expected = expected.reshape(got.shape) if expected.size == got.size else expected
        if source.file and is_picture(source.file) and expected.shape == got.shape:
            axes = axes or 2 * (got.ndim > 1)
            if prepared.is_opaque(name) and (expected[..., 3] == white(got.dtype)).all():
                got = np.concatenate([got[..., :3], expected[..., 3:]], axis=-1)
            got, tolerance = _as_saved(got, tolerance, read_picture(source.file, ignore).dtype, slot.sees_floats)
    if not (message := difference(name, got, expected, tolerance, axes)):
        return None
    if (got.shape, got.dtype) != (expected.shape, expected.dtype):
        return Mismatch(name, message)
    panels = difference_panels(got, expected, tolerance, axes) if axes and not got.dtype.names else ()
    return Mismatch(name, message, got, expected, tolerance, tuple(map(prepared.upright, panels)))


def _as_saved(
    got: np.ndarray, tolerance: Tolerance, depth: np.dtype, sees_floats: bool
) -> tuple[np.ndarray, Tolerance]:
    """A file of bytes or words has clamped the values and rounded them, so they may be off by half a step more."""
    if not sees_floats or depth.kind != "u" or depth == got.dtype:
        return got, tolerance
    clamped = np.nan_to_num(got).clip(0, white(got.dtype))
    rounding = float(np.finfo(got.dtype).eps) if got.dtype.kind == "f" else 0  # of the expected values themselves
    return clamped, replace(tolerance, slack=0.5 * white(got.dtype) / white(depth) + rounding)
