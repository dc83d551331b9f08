"""Saving what `--out` names, and summing up what a run wrote."""

from __future__ import annotations

import os
import sys
import zipfile
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import BinaryIO

import numpy as np

from shdr.support.files import replacing
from shdr.tools.cli.arguments import STANDARD_OUTPUT, Out
from shdr.tools.cli.console import UsageError, notify, progress, say
from shdr.tools.data import DataError
from shdr.tools.data.conversion import leaves
from shdr.tools.data.files import about, is_picture, suffix_of, write_arrays
from shdr.tools.data.pictures import ANIMATED, TEXTURES, write_pictures
from shdr.tools.data.tables import table_lines
from shdr.tools.jobs.animation import is_numbered, numbered
from shdr.tools.jobs.preparing import Prepared

_SHOWN_WHOLE = 64  # values


def destinations(outs: Sequence[Out] | None) -> dict[Path, list[Out]]:
    """What goes in each file. Errors that would otherwise show only after a long run are raised now."""
    files: dict[Path, list[Out]] = {}
    spellings: dict[str, Path] = {}
    for out in outs or ():
        files.setdefault(spellings.setdefault(os.path.realpath(out.file), out.file), []).append(out)
    for file, shared in files.items():
        if file == STANDARD_OUTPUT:
            continue
        with about(file):
            if suffix_of(file) != ".npz" and len(shared) > 1:
                names = " and ".join(out.name for out in shared)
                raise UsageError(f"{names} cannot both be saved in {file}; only a .npz file holds several")
            if suffix_of(file) in TEXTURES:
                raise DataError("this format is only read; save a .png or an .exr file")
            if not file.parent.is_dir():
                raise DataError(f"there is no folder {file.parent}")
    return files


def run_and_save(files: Mapping[Path, list[Out]], prepared: Prepared, every_frame: bool) -> None:
    """Runs the job's frames. Numbered files are saved as it goes. The others get every frame, or the last."""
    patterns = {file: outs for file, outs in files.items() if is_numbered(file)}
    others = {file: outs for file, outs in files.items() if file not in patterns}
    if every_frame and any(is_picture(file) and suffix_of(file) not in ANIMATED for file in others):
        raise UsageError("an animation is saved as .gif, .png, .webp or .tif, or in numbered files such as f%03d.exr")
    frames = []
    for frame in progress(prepared.frames(), prepared.job.frames):
        save_outputs({numbered(pattern, frame): outs for pattern, outs in patterns.items()}, prepared)
        if every_frame:
            frames.append({out.name: prepared.arrays[out.name].copy() for outs in others.values() for out in outs})
    save_outputs(others, prepared, frames)


def save_outputs(
    files: Mapping[Path, list[Out]], prepared: Prepared, frames: Sequence[Mapping[str, np.ndarray]] = ()
) -> None:
    """Saves the arrays as they are now, or else their `frames`. No file is replaced until all are written."""

    def whole(name: str) -> np.ndarray:
        return np.stack([frame[name] for frame in frames]) if frames else prepared.arrays[name]

    inputs = {os.path.realpath(source.file) for source in prepared.sources.values() if source.file}
    with ExitStack() as stack:
        for file, outs in files.items():
            if file == STANDARD_OUTPUT:
                sys.stdout.writelines(line for out in outs for line in table_lines(whole(out.name), " "))
                continue
            with about(file):
                stream = stack.enter_context(replacing(file))
                if is_picture(file):
                    _write_picture(stream, file, outs[0], prepared, frames or [prepared.arrays])
                else:
                    keeps_others = os.path.realpath(file) in inputs or any(out.member != out.name for out in outs)
                    onto = file if keeps_others and zipfile.is_zipfile(file) else None
                    write_arrays(stream, suffix_of(file), {out.member: whole(out.name) for out in outs}, onto)
                stream.flush()


def _write_picture(
    stream: BinaryIO, file: Path, out: Out, prepared: Prepared, frames: Sequence[Mapping[str, np.ndarray]]
) -> None:
    pictures = [prepared.as_picture(out.name, frame[out.name]) for frame in frames]
    depth = np.dtype(out.dtype) if out.dtype else None
    write_pictures(
        stream, suffix_of(file), pictures, 1 / prepared.job.rate, depth, lambda text: notify(f"{file}: {text}")
    )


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
