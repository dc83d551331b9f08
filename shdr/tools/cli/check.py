"""`shdr check`: compiling shaders, and running one under the checker."""

from __future__ import annotations

import json
import re
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from contextlib import redirect_stdout
from dataclasses import asdict
from glob import glob
from pathlib import Path
from typing import Any

from shdr.front.glsl import Translation
from shdr.front.languages import ALL_SUFFIXES, is_whole_shader
from shdr.front.text.loading import entry_point_in
from shdr.front.text.reading import read_source, without_comments
from shdr.instrument.ignoring import merged
from shdr.runtime.kernel import Kernel
from shdr.support.errors import CheckError, CompileError, ShdrError
from shdr.support.files import files_under
from shdr.support.span import Span
from shdr.tools.cli.arguments import (
    add_frame_arguments,
    add_launch_arguments,
    describes_a_launch,
    is_test,
    job_from,
    launch_from,
)
from shdr.tools.cli.console import FAULT, SUCCESS, UsageError, counted, notify, report, say
from shdr.tools.cli.ignored import Ignored
from shdr.tools.cli.outputs import destinations, run_and_save
from shdr.tools.data import DataError
from shdr.tools.golden.cases import chosen_cases
from shdr.tools.golden.discovery import split_case
from shdr.tools.jobs.preparing import prepare
from shdr.tools.jobs.stages import load_kernels

EXAMPLES = """
shdr check shaders/*.comp -I shaders/include -D TILE=16
shdr check reduce.comp --buffer values=random:1024 --groups 8
shdr check shade.frag --size 64x64 --nan
shdr check matmul.test.toml --ignore bounds:matmul.comp:31
shdr check --json --limits webgpu shaders/
"""

JSON_VERSION = 1


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", metavar="SHADER", help="shaders, folders of them, pipelines, or tests")
    parser.add_argument("--json", action="store_true", help="print the errors and findings as JSON")
    parser.add_argument("--nan", action="store_true", help="also find the first NaN or infinity, and undefined results")
    add_launch_arguments(parser)
    add_frame_arguments(parser)
    parser.usage = "%(prog)s SHADER [SHADER ...] [options]"


def main(arguments: Namespace) -> int:
    shaders = list(_expanded(arguments.paths))
    launching = all(describes_a_launch(arguments, shader) for shader in shaders)
    if arguments.nan and not launching:
        raise UsageError("--nan needs a launch: give the arguments of 'shdr run', or a golden test")
    ignored = Ignored()
    results = [(shader, _error(arguments, shader, ignored)) for shader in shaders]
    if arguments.json:
        counts = {entry: len(findings) for entry, findings in merged(ignored.matches).items()}
        records = {"shdr": JSON_VERSION, "shaders": [_record(*result) for result in results]}
        print(json.dumps(records | ({"ignored": counts} if counts else {}), indent=2))
    ignored.say()
    failed = sum(error is not None for _, error in results)
    if not arguments.json and (len(results) > 1 or not failed):
        verdict = "ran with no findings" if launching else "compiled"
        say(f"{counted(len(results) - failed, 'shader')} {verdict}" + (f", {failed} failed" if failed else ""))
    return FAULT if failed else SUCCESS


def _expanded(patterns: list[str]) -> Iterator[Path]:
    """Windows shells leave `*.comp` for the program to expand."""
    for pattern in patterns:
        if Path(pattern).is_dir():
            yield from _shaders_under(Path(pattern))
        else:
            for path in map(Path, [pattern] if Path(pattern).exists() else sorted(glob(pattern)) or [pattern]):
                yield from (Path(str(case)) for case in chosen_cases(*split_case(path))[0]) if is_test(path) else [path]


def _shaders_under(folder: Path) -> list[Path]:
    shaders = [file for file in files_under(folder) if is_whole_shader(str(file))]
    if not shaders:
        raise DataError(f"{folder}: found no whole shader that ends in {', '.join(ALL_SUFFIXES)}")
    return shaders


def _error(arguments: Namespace, shader: Path, ignored: Ignored) -> ShdrError | None:
    try:
        if describes_a_launch(arguments, shader):
            files = destinations(arguments.outs)
            job = job_from(arguments, shader, check="nan" if arguments.nan else True)
            prepared = prepare(job, notify, ignored.follow)
            with redirect_stdout(sys.stderr if arguments.json else sys.stdout):  # printf must not spoil the JSON
                run_and_save(files, prepared, every_frame=bool(arguments.frames))
        else:
            for kernel in load_kernels(launch_from(arguments, shader)):
                _check_not_skipped(kernel)
    except ShdrError as error:
        if not arguments.json:
            report(error)
        return error
    return None


def _check_not_skipped(kernel: Kernel) -> None:
    """Text under a false condition compiles whatever it says."""
    if kernel.program.entry or not kernel.path or kernel.program.language not in ("glsl", "opencl"):
        return
    file, hint = read_source(kernel.path), "define the macro that it needs with -D"
    entry = entry_point_in(file)
    if kernel.program.functions:
        if entry:
            notify(f"{file.name}:{entry.line}: a condition skips this entry point, so it was not checked; {hint}")
    elif entry or (isinstance(kernel.module, Translation) and not kernel.module.tree and _holds_code(file.text)):
        raise CompileError(
            entry or Span(file, 1, 1), "a condition skips all this file's code, so none was checked", hint
        )


def _holds_code(text: str) -> bool:
    return re.search(r"^[ \t]*[^#\s]", without_comments(text).replace("\\\n", ""), re.MULTILINE) is not None


def _record(shader: Path, error: ShdrError | None) -> dict[str, Any]:
    errors: list[dict[str, Any]] = []
    if isinstance(error, CompileError):
        errors = [
            {"file": each.span.file.name, "line": each.span.line, "column": each.span.column}
            | {"message": each.message, "hint": each.hint}
            for each in error.diagnostics
        ]
    elif error and not isinstance(error, CheckError):
        errors = [{"file": str(shader), "line": None, "column": None, "message": str(error), "hint": None}]
    findings = [asdict(finding) for finding in error.findings] if isinstance(error, CheckError) else []
    return {"shader": str(shader), "ok": error is None, "errors": errors, "findings": findings}
