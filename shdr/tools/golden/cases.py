"""The cases of a test file: reading them, running them, and judging or recording what they write."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Set
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from shdr.tools.data import DataError, Notify, ignore
from shdr.tools.data.conversion import leaves
from shdr.tools.data.files import about, save
from shdr.tools.golden import recording
from shdr.tools.golden.comparison import Tolerance
from shdr.tools.golden.discovery import stem
from shdr.tools.golden.judging import Mismatch, judge
from shdr.tools.golden.recording import Outputs
from shdr.tools.jobs import description
from shdr.tools.jobs.animation import FRAMES_A_SECOND
from shdr.tools.jobs.description import AMOUNT, COUNT, TABLE, Rule, Table, check_keys, one_of, source_from, sources_from
from shdr.tools.jobs.job import ArraySource, Job
from shdr.tools.jobs.preparing import Prepared, prepare
from shdr.tools.jobs.stages import Adapter, unchanged

DEFAULT_CASE = "default"

_OUTLIERS = Rule(
    'a whole number, or a share such as "0.5%"',
    lambda value: COUNT.accepts(value) or (isinstance(value, str) and bool(re.fullmatch(r"\d*\.?\d+ ?%", value))),
)
_JUDGING_KEYS = {"rtol": AMOUNT, "atol": AMOUNT, "outliers": _OUTLIERS, "record": one_of("npz", "png")}
_CASE_KEYS = description.LAUNCH_KEYS | _JUDGING_KEYS
_CASE_KEYS |= {
    "inputs": TABLE,
    "outputs": TABLE,
    "origin": one_of("top", "bottom"),
    "frames": Rule("a whole number above 0", lambda value: COUNT.accepts(value) and value > 0),
    "fps": Rule("a number above 0", lambda value: AMOUNT.accepts(value) and 0 < value < np.inf),
}
_OUTPUT_KEYS = {key: description.SOURCE_KEYS[key] for key in ("shape", "dtype", "fill")} | _JUDGING_KEYS
_OUTPUT_KEYS |= {"expect": description.of_type("a file, a number or a list", str, int, float, list)}


@dataclass(frozen=True, slots=True)
class Run:
    """What a case was given, as it was before the run, and what it wrote."""

    inputs: Outputs
    outputs: Outputs
    prepared: Prepared


@dataclass(frozen=True, slots=True)
class Case:
    """One run of a test file, with how to judge it."""

    file: Path
    name: str
    job: Job
    tolerance: Tolerance
    tolerances: Mapping[str, Tolerance]  # of the outputs that the description names
    expected: Mapping[str, ArraySource]  # outputs that the description states, and that are not recorded
    pictures: Mapping[str | None, bool]  # whether an output is recorded as one; under None, whether any other image is

    def __str__(self) -> str:
        return f"{self.file}::{self.name}"

    def run(self, adapt: Adapter = unchanged, **options: Any) -> Run:
        """Runs the case. `options` are those of `shdr.load`, and override the description's; `ignore` adds to it."""
        changed = {**self.job.options, **options}
        if isinstance(options.get("ignore"), list):
            changed["ignore"] = [*self.job.options.get("ignore", ()), *options["ignore"]]
        prepared = prepare(replace(self.job, options=changed), ignore, adapt)
        if not prepared.outputs:
            raise DataError("the shader writes nothing, so there is nothing to compare")
        inputs = {name: array.copy() for name, array in prepared.arrays.items() if name in self.job.inputs}
        prepared.run_all()
        return Run(inputs, {name: prepared.arrays[name] for name in prepared.outputs}, prepared)

    def faults(self, run: Run) -> list[str]:
        """How the outputs differ from the expected ones."""
        return [mismatch.message for mismatch in self.mismatches(run)]

    def mismatches(self, run: Run) -> list[Mismatch]:
        """The outputs that are not as expected. A picture of the difference is written for each image."""
        recorded = self._recorded()
        found = [
            Mismatch(name, f"{name}: recorded, but no longer written") for name in recorded if name not in run.outputs
        ]
        for name in run.outputs:
            expected = self.expected.get(name, recorded.get(name))
            picture = self.file.with_name(re.sub(r"[^\w.-]", "_", f"{stem(self.file)}.{self.name}.{name}.diff.png"))
            if expected is None:
                found.append(Mismatch(name, f"{name}: nothing is recorded yet; run 'shdr test --update {self.file}'"))
            elif mismatch := self._judge(run, name, expected):
                found.append(_drawn(mismatch, picture))
            elif picture.exists():
                picture.unlink()
        return found

    def record(self, run: Run, all_cases: list[Case], notify: Notify = ignore) -> bool:
        """Records the outputs, and forgets cases that are gone. Says whether a file changed.

        An output within its tolerance keeps its recorded values, so that another machine's rounding changes no file.
        """
        wanted = [name for name in run.outputs if name not in self.expected]
        pictures = [name for name in wanted if self._is_picture(name, run)]
        kept = {
            name: old
            for name, old in self._recorded().items()
            if name in wanted and isinstance(old, ArraySource) == (name in pictures) and not self._judge(run, name, old)
        }
        for name in (name for name in wanted if name not in kept):
            if name in pictures:
                pixels = run.prepared.as_picture(name, run.outputs[name])
                recording.record_picture(self.file, self.name, name, pixels, notify)
            elif nans := sum(int(np.isnan(leaf).sum()) for _, leaf in leaves(run.outputs[name])):
                notify(f"{name}: recorded {nans:,} NaN values; 'shdr test --nan' finds where they arise")

        names = [case.name for case in all_cases]
        stale = [
            path
            for case, files in recording.recorded_pictures(self.file).items()
            for name, path in files.items()
            if case not in names or (case == self.name and name not in pictures)
        ]
        for path in stale:
            recording.forget_picture(path)
        arrays: dict[str, Any] = {name: kept.get(name, run.outputs[name]) for name in wanted if name not in pictures}
        return self._update_archive(arrays, kept.keys(), names) or bool(stale) or len(kept) < len(wanted)

    def _update_archive(self, arrays: Outputs, unchanged: Set[str], cases: list[str]) -> bool:
        old = recording.read_archive(self.file)
        if arrays.keys() == old.get(self.name, {}).keys() <= unchanged and old.keys() <= set(cases):
            return False
        recording.write_archive(self.file, {case: arrays if case == self.name else old.get(case, {}) for case in cases})
        return True

    def _recorded(self) -> dict[str, np.ndarray | ArraySource]:
        pictures = recording.recorded_pictures(self.file).get(self.name, {})
        for path in pictures.values():
            recording.require_readable_picture(path)
        arrays = recording.read_archive(self.file).get(self.name, {})
        return {**arrays, **{name: ArraySource(file=path) for name, path in pictures.items()}}

    def _is_picture(self, name: str, run: Run) -> bool:
        return self.pictures.get(name, self.pictures[None] and run.prepared.slots[name].is_pixels)

    def _judge(self, run: Run, name: str, expected: np.ndarray | ArraySource) -> Mismatch | None:
        with about(f"{name}: expect"):
            return judge(run.prepared, name, expected, self.tolerances.get(name, self.tolerance))


def _drawn(mismatch: Mismatch, path: Path) -> Mismatch:
    if mismatch.panels:
        with suppress(DataError):  # in a read-only folder the failure is still worth its report
            save(path, {mismatch.output: np.hstack(mismatch.panels)})
            return replace(
                mismatch, message=f"{mismatch.message}\nexpected, got and their difference are drawn in {path}"
            )
    return mismatch


def chosen_cases(file: Path, name: str) -> tuple[list[Case], list[Case]]:
    """The case of that name, or without a name every case; and all of the file's cases."""
    cases = load_cases(file)
    if not (chosen := [case for case in cases if name in ("", case.name)]):
        raise DataError(f"there is no case '{name}', only {', '.join(case.name for case in cases)}")
    return chosen, cases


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
        frames=table.get("frames"),
        rate=table.get("fps", FRAMES_A_SECOND),
    )
    tolerances = {output: _tolerance(keys, tolerance) for output, keys in outputs.items()}
    expected = {
        output: source_from(output, keys["expect"], folder) for output, keys in outputs.items() if "expect" in keys
    }
    pictures = {output: keys["record"] == "png" for output, keys in outputs.items() if "record" in keys}
    return Case(file, name, job, tolerance, tolerances, expected, {None: table.get("record") == "png", **pictures})


def _tolerance(table: Table, inherited: Tolerance) -> Tolerance:
    tolerance = replace(inherited, **{key: table[key] for key in ("rtol", "atol") if key in table})
    if isinstance(outliers := table.get("outliers"), str):
        return replace(tolerance, outliers=0, share=float(outliers.rstrip("%")) / 100)
    return tolerance if outliers is None else replace(tolerance, outliers=outliers, share=0)
