"""The recorded outputs of a test file: a NumPy archive with an array `CASE/OUTPUT` for each, and a version."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from shdr.tools.data import DataError
from shdr.tools.data.files import about, read_numpy, save

VERSION = 1
_VERSION_KEY = "shdr"

Outputs = dict[str, np.ndarray]


def read_recording(path: Path) -> dict[str, Outputs]:
    """Each case's outputs; none if there is no file."""
    if not path.exists():
        return {}
    with about(path):
        arrays = read_numpy(path)
        version = arrays.pop(_VERSION_KEY, np.array(None)).tolist()
        if version != VERSION:
            raise DataError(f"its format has version {version}, but this shdr reads version {VERSION}")
    cases: dict[str, Outputs] = {}
    for key, array in arrays.items():
        case, _, name = key.rpartition("/")
        cases.setdefault(case, {})[name] = array.astype(array.dtype.newbyteorder("="), copy=False)
    return cases


def write_recording(path: Path, cases: Mapping[str, Outputs]) -> None:
    arrays = {f"{case}/{name}": array for case, outputs in cases.items() for name, array in outputs.items()}
    save(path, {_VERSION_KEY: np.array(VERSION, np.int32), **arrays})
