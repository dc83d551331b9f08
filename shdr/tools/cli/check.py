"""`shdr check`: compiling shaders, and running one under the checker."""

from __future__ import annotations

import json
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from contextlib import redirect_stdout
from dataclasses import asdict
from glob import glob
from pathlib import Path
from typing import Any

from shdr.support.errors import CheckError, CompileError, ShdrError
from shdr.support.files import files_under
from shdr.tools.cli.arguments import add_launch_arguments, describes_a_launch, job_from, launch_from
from shdr.tools.cli.console import FAULT, SUCCESS, UsageError, counted, notify, report, say
from shdr.tools.cli.outputs import destinations, save_outputs
from shdr.tools.data import DataError
from shdr.tools.jobs.preparing import prepare
from shdr.tools.jobs.stages import load_kernels

EXAMPLES = """
shdr check shaders/*.comp -I shaders/include -D TILE=16
shdr check reduce.comp --buffer values=random:1024 --groups 8
shdr check shade.frag --size 64x64 --nan
shdr check --json shaders/
"""

JSON_VERSION = 1

_WHOLE_SHADERS = (".comp", ".frag", ".cl")  # a .glsl file is as often a part that is only included


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", metavar="SHADER", help="shaders, folders of them, or pipelines")
    parser.add_argument("--json", action="store_true", help="print the errors and findings as JSON")
    parser.add_argument("--nan", action="store_true", help="also stop where a NaN or an infinity first arises")
    add_launch_arguments(parser)
    parser.usage = "%(prog)s SHADER [SHADER ...] [options]"


def main(arguments: Namespace) -> int:
    launching = describes_a_launch(arguments)
    if arguments.nan and not launching:
        raise UsageError("--nan needs a launch: give the arguments of 'shdr run'")
    results = [(shader, _fault(arguments, shader, launching)) for shader in _expanded(arguments.paths)]
    if arguments.json:
        print(json.dumps({"shdr": JSON_VERSION, "shaders": [_record(*result) for result in results]}, indent=2))
    failed = sum(fault is not None for _, fault in results)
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
            yield from map(Path, [pattern] if Path(pattern).exists() else sorted(glob(pattern)) or [pattern])


def _shaders_under(folder: Path) -> list[Path]:
    shaders = [file for file in files_under(folder) if file.suffix.lower() in _WHOLE_SHADERS]
    if not shaders:
        raise DataError(f"{folder}: found no {', '.join(_WHOLE_SHADERS)} files; name shaders of other suffixes")
    return shaders


def _fault(arguments: Namespace, shader: Path, launching: bool) -> ShdrError | None:
    try:
        if launching:
            files = destinations(arguments.outs)
            prepared = prepare(job_from(arguments, shader, check="nan" if arguments.nan else True), notify)
            with redirect_stdout(sys.stderr if arguments.json else sys.stdout):  # printf must not spoil the JSON
                prepared.run()
                save_outputs(files, prepared)
        else:
            load_kernels(launch_from(arguments, shader))
    except ShdrError as error:
        if not arguments.json:
            report(error)
        return error
    return None


def _record(shader: Path, fault: ShdrError | None) -> dict[str, Any]:
    errors: list[dict[str, Any]] = []
    if isinstance(fault, CompileError):
        errors = [
            {"file": each.span.file.name, "line": each.span.line, "column": each.span.column}
            | {"message": each.message, "hint": each.hint}
            for each in fault.diagnostics
        ]
    elif fault and not isinstance(fault, CheckError):
        errors = [{"file": str(shader), "line": None, "column": None, "message": str(fault), "hint": None}]
    findings = [asdict(finding) for finding in fault.findings] if isinstance(fault, CheckError) else []
    return {"shader": str(shader), "ok": fault is None, "errors": errors, "findings": findings}
