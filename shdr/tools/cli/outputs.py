"""Saving what `--out` names, and summing up what a run wrote."""

from __future__ import annotations

import os
import sys
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from shdr.support.files import replacing
from shdr.tools.cli.arguments import STANDARD_OUTPUT, Out
from shdr.tools.cli.console import UsageError, notify, say
from shdr.tools.data import DataError
from shdr.tools.data.conversion import leaves
from shdr.tools.data.files import about, is_picture, suffix_of, write_arrays
from shdr.tools.data.pictures import write_pictures
from shdr.tools.data.tables import table_lines
from shdr.tools.jobs.preparing import Prepared

_SHOWN_WHOLE = 64  # values


def destinations(outs: Sequence[Out] | None) -> dict[Path, list[str]]:
    """The names that go in each file. Faults that would otherwise show only after a long run are raised now."""
    files: dict[Path, list[str]] = {}
    spellings: dict[str, Path] = {}
    for out in outs or ():
        files.setdefault(spellings.setdefault(os.path.realpath(out.file), out.file), []).append(out.name)
    for file, names in files.items():
        if file == STANDARD_OUTPUT:
            continue
        with about(file):
            if suffix_of(file) != ".npz" and len(names) > 1:
                raise UsageError(
                    f"{' and '.join(names)} cannot both be saved in {file}; only a .npz file holds several"
                )
            if not file.parent.is_dir():
                raise DataError(f"there is no folder {file.parent}")
    return files


def save_outputs(
    files: Mapping[Path, list[str]],
    prepared: Prepared,
    frames: Sequence[Mapping[str, np.ndarray]] = (),
    seconds_each: float = 0,
) -> None:
    """Saves the arrays as they are now, or else their `frames`. No file is replaced until all are written."""

    def whole(name: str) -> np.ndarray:
        return np.stack([frame[name] for frame in frames]) if frames else prepared.arrays[name]

    with ExitStack() as stack:
        for file, names in files.items():
            if file == STANDARD_OUTPUT:
                sys.stdout.writelines(line for name in names for line in table_lines(whole(name), " "))
                continue
            with about(file):
                stream = stack.enter_context(replacing(file))
                if is_picture(file):
                    pictures = [prepared.as_picture(names[0], frame[names[0]]) for frame in frames or [prepared.arrays]]
                    write_pictures(stream, suffix_of(file), pictures, seconds_each)
                else:
                    write_arrays(stream, suffix_of(file), {name: whole(name) for name in names})
                stream.flush()


def print_summary(prepared: Prepared) -> None:
    if not prepared.outputs:
        notify("the shader wrote nothing")
    for name in prepared.outputs:
        for path, leaf in leaves(prepared.arrays[name]):
            say(f"{name}{path}: {leaf.dtype}{list(leaf.shape)}{_statistics(leaf)}")
            say("  " + np.array2string(leaf, 100, 6, separator=", ", prefix="  ", threshold=_SHOWN_WHOLE))


def _statistics(array: np.ndarray) -> str:
    finite = array[np.isfinite(array)]
    text = (
        f", min {finite.min()!s}, max {finite.max()!s}, mean {finite.mean(dtype=np.float64):.6g}" if finite.size else ""
    )
    unusual = {"NaN": np.isnan(array).sum(), "infinite": np.isinf(array).sum()}
    return text + "".join(f", {count} {kind}" for kind, count in unusual.items() if count)
