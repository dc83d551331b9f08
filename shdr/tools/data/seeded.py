"""Random arrays that depend on the seed alone. NumPy's own generators may change from version to version."""

from __future__ import annotations

import numpy as np

from shdr.tools.data import DataError
from shdr.tools.data.conversion import convert, leaves


def split_mix(seed: int, count: int) -> np.ndarray:
    """The first `count` outputs of the SplitMix64 generator (Steele, Lea and Flood, 2014)."""
    words = np.arange(1, count + 1, dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15) + np.uint64(seed % 2**64)
    for shift, factor in (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1):
        words = (words ^ (words >> np.uint64(shift))) * np.uint64(factor)
    return words


def seeded(seed: int, shape: tuple[int, ...], dtype: np.dtype, bounds: tuple[float, float] | None) -> np.ndarray:
    """Values spread evenly between `bounds`, both included for integers. By default, 0 to 1 and 0 to 255."""
    array = np.zeros(shape, dtype)
    parts = [leaf for _, leaf in leaves(array)]
    words = split_mix(seed, sum(leaf.size for leaf in parts))
    for leaf in parts:
        mine, words = words[: leaf.size].reshape(leaf.shape), words[leaf.size :]
        leaf[...] = (_floats if leaf.dtype.kind == "f" else _integers)(mine, leaf.dtype, bounds)
    return array


def _floats(words: np.ndarray, dtype: np.dtype, bounds: tuple[float, float] | None) -> np.ndarray:
    low, high = bounds or (0, 1)
    return convert(low + (high - low) * ((words >> np.uint64(11)) * 2.0**-53), dtype)


def _integers(words: np.ndarray, dtype: np.dtype, bounds: tuple[float, float] | None) -> np.ndarray:
    lowest, highest = np.iinfo(dtype).min, np.iinfo(dtype).max
    low, high = (int(np.ceil(bounds[0])), int(bounds[1] // 1)) if bounds else (0, min(255, highest))
    if not lowest <= low <= high <= highest:
        raise DataError(f"the range {list(bounds or ())} does not fit in {dtype}")
    if high - low < 2**64 - 1:
        words = words % np.uint64(high - low + 1)
    return (words + np.uint64(low % 2**64)).astype(dtype)
