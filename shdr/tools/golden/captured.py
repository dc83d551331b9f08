"""Saves a launch that `shdr exec` captured as a golden test."""

from __future__ import annotations

import itertools
import re
from pathlib import Path

import tomli_w

from shdr.hosts.capture import Capture
from shdr.tools.data import DataError
from shdr.tools.data.files import save
from shdr.tools.golden.cases import DEFAULT_CASE
from shdr.tools.golden.discovery import SUFFIX
from shdr.tools.golden.recording import write_archive
from shdr.tools.jobs.description import VERSION, Table


def save_capture(folder: Path, capture: Capture) -> Path:
    """Gives the path of the description. The files share a stem that none in the folder had."""
    if capture.obstacle or capture.source is None:
        raise DataError(capture.obstacle)
    stem = _free_stem(folder, re.sub(r"[^\w-]", "_", capture.kernel)[:100])
    shader, archive, description = (folder / f"{stem}{end}" for end in (capture.source.suffix, ".inputs.npz", SUFFIX))
    shader.write_bytes(capture.source.content)
    if capture.inputs:
        save(archive, capture.inputs)

    grid = capture.grid
    sizes = {"size": grid.size} | ({"offset": grid.offset} if any(grid.offset) else {})
    if capture.source.suffix == ".cl":  # any other language states its own
        sizes["local_size"] = grid.local_size
    launch: Table = {"shader": shader.name, **capture.source.options}
    launch |= {key: "x".join(map(str, size[: grid.dimensions])) for key, size in sizes.items()}
    launch["uniforms"] = capture.uniforms
    inputs = _inputs(capture, archive.name)
    if capture.aliases:  # only a pipeline can give one array to two names
        step = launch | {"bind": {name: name for name in inputs} | capture.aliases}
        _write(pipeline := folder / f"{stem}.toml", {"steps": [step]})
        launch = {"shader": pipeline.name}
    _write(description, launch | {"inputs": inputs, "outputs": {name: {} for name in capture.outputs}})
    write_archive(description, {DEFAULT_CASE: capture.outputs})
    return description


def _free_stem(folder: Path, name: str) -> str:
    taken = {path.name.partition(".")[0].lower() for path in folder.iterdir()}
    stems = itertools.chain([name], (f"{name}-{number}" for number in itertools.count(2)))
    return next(stem for stem in stems if stem.lower() not in taken)


def _inputs(capture: Capture, archive: str) -> Table:
    inputs: Table = {name: {"file": archive, "dtype": array.dtype.name} for name, array in capture.inputs.items()}
    inputs |= {name: {"local": size} for name, size in capture.local_sizes.items()}
    for name, settings in capture.samplers.items():
        if name not in capture.aliases:
            inputs[name] = inputs.get(name, {"shape": 1}) | settings  # a separate sampler ignores its array
    return inputs


def _write(path: Path, table: Table) -> None:
    kept = {key: value for key, value in table.items() if value != {}}
    path.write_text(tomli_w.dumps({"shdr": VERSION, **kept}), encoding="utf-8")
