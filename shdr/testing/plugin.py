"""The pytest plug-in: it collects each case of each `.test.toml` file as a test."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from shdr.support.errors import ShdrError, Unavailable
from shdr.tools.golden.discovery import is_test_file

if TYPE_CHECKING:
    from shdr.tools.golden.cases import Case


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("shdr", "golden tests of shaders")
    group.addoption("--shdr-engine", choices=("numba", "python", "gpu"), help="run the shaders on this engine")
    group.addoption("--shdr-check", action="store_true", help="run the shaders under the checker")
    group.addoption("--shdr-nan", action="store_const", const="nan", dest="shdr_check", help="and look for NaNs too")


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> GoldenFile | None:
    return GoldenFile.from_parent(parent, path=file_path) if is_test_file(file_path) else None


class GoldenFile(pytest.File):
    def collect(self) -> Iterator[GoldenTest]:
        from shdr.tools.golden.cases import load_cases

        try:
            cases = load_cases(self.path)
        except ShdrError as error:
            raise self.CollectError(str(error)) from None
        for case in cases:
            yield GoldenTest.from_parent(self, name=case.name, case=case)


class GoldenTest(pytest.Item):
    def __init__(self, *, case: Case, **arguments: Any) -> None:
        super().__init__(**arguments)
        self.case = case

    def runtest(self) -> None:
        options: dict[str, Any] = {key: self.config.getoption(f"shdr_{key}") for key in ("engine", "check")}
        try:
            faults = self.case.faults(self.case.run(**{key: value for key, value in options.items() if value}))
        except Unavailable as error:
            pytest.skip(error.message)
        except ShdrError as error:
            faults = [str(error)]
        if faults:
            pytest.fail("\n".join(faults), pytrace=False)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, f"{self.path.name}::{self.name}"
