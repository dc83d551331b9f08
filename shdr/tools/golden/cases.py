"""The cases of a test file: reading them, running them, and judging or recording what they write."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from shdr.tools.data import DataError, ignore
from shdr.tools.data.files import about, save
from shdr.tools.golden.comparison import Tolerance, difference, difference_picture
from shdr.tools.golden.discovery import recording_path, stem
from shdr.tools.golden.recording import Outputs, read_recording, write_recording
from shdr.tools.jobs import description
from shdr.tools.jobs.arrays import given_array
from shdr.tools.jobs.description import AMOUNT, TABLE, Table, check_keys, source_from, sources_from
from shdr.tools.jobs.job import Job, Source
from shdr.tools.jobs.preparing import Prepared, prepare
from shdr.tools.jobs.stages import Adapter, unchanged

DEFAULT_CASE = "default"

_TOLERANCE_KEYS = {"rtol": AMOUNT, "atol": AMOUNT}
_CASE_KEYS = description.LAUNCH_KEYS | _TOLERANCE_KEYS
_CASE_KEYS |= {"inputs": TABLE, "outputs": TABLE, "origin": description.one_of("top", "bottom")}
_OUTPUT_KEYS = {key: description.SOURCE_KEYS[key] for key in ("shape", "dtype", "fill")} | _TOLERANCE_KEYS
_OUTPUT_KEYS |= {"expect": description.of_type("a file, a number or a list", str, int, float, list)}


@dataclass(frozen=True, slots=True)
class Run:
    """What a case was given, as it was before the run, and what it wrote."""

    inputs: Outputs
    outputs: Outputs
    prepared: Prepared


@dataclass(frozen=True, slots=True)
class Case:
    file: Path
    name: str
    job: Job
    tolerance: Tolerance
    tolerances: Mapping[str, Tolerance]  # of the outputs that the description names
    expected: Mapping[str, Source]  # outputs that the description states, and that are not recorded

    def __str__(self) -> str:
        return f"{self.file}::{self.name}"

    def run(self, adapt: Adapter = unchanged, **options: Any) -> Run:
        """Runs the case. `options` are those of `shdr.load`, and override the description's."""
        prepared = prepare(replace(self.job, options={**self.job.options, **options}), ignore, adapt)
        if not prepared.outputs:
            raise DataError("the shader writes nothing, so there is nothing to compare")
        inputs = {name: array.copy() for name, array in prepared.arrays.items() if name in self.job.inputs}
        prepared.run()
        return Run(inputs, {name: prepared.arrays[name] for name in prepared.outputs}, prepared)

    def faults(self, run: Run) -> list[str]:
        """How the outputs differ from the expected ones. A picture of the difference is written for each image."""
        recorded = read_recording(recording_path(self.file)).get(self.name, {})
        faults = [f"{name}: recorded, but no longer written" for name in recorded if name not in run.outputs]
        for name, got in run.outputs.items():
            expected = self._stated(name, run) if name in self.expected else recorded.get(name)
            picture = self._picture_path(name)
            if expected is None:
                faults.append(f"{name}: nothing is recorded yet; run 'shdr test --update {self.file}'")
            elif fault := difference(name, got, expected, self._tolerance(name)):
                drawn = self._draw(picture, name, run, expected)
                faults.append(f"{fault}\nexpected, got and their difference are drawn in {picture}" if drawn else fault)
            elif picture.exists():
                picture.unlink()
        return faults

    def record(self, run: Run, all_cases: list[Case]) -> bool:
        """Records the outputs, and forgets cases that are gone. Says whether the file changed.

        An output within its tolerance keeps its recorded values, so that another machine's rounding changes no file.
        """
        path = recording_path(self.file)
        old = read_recording(path)
        before = old.get(self.name, {})
        fresh = {name: got for name, got in run.outputs.items() if name not in self.expected}
        kept = {
            name: before[name]
            for name, got in fresh.items()
            if name in before and not difference(name, got, before[name], self._tolerance(name))
        }
        new = {case.name: fresh | kept if case.name == self.name else old.get(case.name, {}) for case in all_cases}
        changed = not (fresh.keys() == kept.keys() == before.keys() and old.keys() <= new.keys())
        if changed:
            write_recording(path, new)
        return changed

    def _tolerance(self, name: str) -> Tolerance:
        return self.tolerances.get(name, self.tolerance)

    def _stated(self, name: str, run: Run) -> np.ndarray:
        got = run.outputs[name]
        source = replace(self.expected[name], dtype=None if got.dtype.names else got.dtype.name)
        with about(f"{name}: expect"):
            expected = given_array(name, source, run.prepared.slots[name], run.prepared.upside_down, ignore)
        return expected.reshape(got.shape) if expected.size == got.size else expected

    def _picture_path(self, name: str) -> Path:
        return self.file.with_name(re.sub(r"[^\w.-]", "_", f"{stem(self.file)}.{self.name}.{name}.diff.png"))

    def _draw(self, path: Path, name: str, run: Run, expected: np.ndarray) -> bool:
        got, slot = run.outputs[name], run.prepared.slots[name]
        if not slot.is_pixels or (got.shape, got.dtype) != (expected.shape, expected.dtype):
            return False
        shape = (*got.shape[: slot.image_axes], -1)
        picture = difference_picture(got.reshape(shape), expected.reshape(shape), self._tolerance(name))
        try:
            save(path, {name: run.prepared.upright(picture)})
        except DataError:  # in a read-only folder the failure is still worth its report
            return False
        return True


def load_cases(path: str | os.PathLike[str]) -> list[Case]:
    """The cases that a `.test.toml` file describes."""
    file = Path(path)
    with about(file):
        table = description.read_description(file)
        check_keys(table, _CASE_KEYS | {"cases": TABLE})
        cases = table.pop("cases", None)
        if not cases:
            return [_case(file, DEFAULT_CASE, table)]
        check_keys(cases, dict.fromkeys(cases, TABLE))
        return [_overriding_case(file, name, table, own) for name, own in cases.items()]


def _overriding_case(file: Path, name: str, shared: Table, own: Table) -> Case:
    with about(f"case '{name}'"):
        if not re.fullmatch(r"[\w .+=-]+", name):
            raise DataError("a name may have only letters, digits, spaces and . + = - _")
        check_keys(own, _CASE_KEYS)
        if "groups" in own or "size" in own:
            shared = {key: value for key, value in shared.items() if key not in ("groups", "size")}
        merged = {key: shared.get(key, {}) | value for key, value in own.items() if isinstance(value, dict)}
        return _case(file, name, shared | own | merged)


def _case(file: Path, name: str, table: Table) -> Case:
    folder, tolerance = file.parent, _tolerance(table, Tolerance())
    outputs = table.get("outputs", {})
    check_keys(outputs, dict.fromkeys(outputs, TABLE))
    for output, keys in outputs.items():
        with about(output):
            check_keys(keys, _OUTPUT_KEYS)
    starts = {
        output: {key: keys[key] for key in keys.keys() & description.SOURCE_KEYS} for output, keys in outputs.items()
    }
    job = Job(
        **description.launch_fields(table, folder),
        inputs=sources_from(table.get("inputs", {}), folder),
        outputs=sources_from(starts, folder),
        origin=table.get("origin"),
    )
    tolerances = {output: _tolerance(keys, tolerance) for output, keys in outputs.items()}
    expected = {
        output: source_from(output, keys["expect"], folder) for output, keys in outputs.items() if "expect" in keys
    }
    return Case(file, name, job, tolerance, tolerances, expected)


def _tolerance(table: Table, inherited: Tolerance) -> Tolerance:
    return Tolerance(table.get("rtol", inherited.rtol), table.get("atol", inherited.atol))
