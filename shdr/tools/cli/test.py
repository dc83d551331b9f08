"""`shdr test`: running golden tests, recording them, and measuring what they cover."""

from __future__ import annotations

import textwrap
from argparse import ArgumentParser, Namespace
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from shdr.instrument.probes.coverage import Coverage
from shdr.runtime.kernel import Kernel, with_probes
from shdr.support.errors import ShdrError, Unavailable
from shdr.support.files import write_atomically
from shdr.tools.cli.arguments import ENGINES, add_checking_arguments, amount
from shdr.tools.cli.console import FAULT, SUCCESS, UsageError, notify, say
from shdr.tools.cli.ignored import Ignored
from shdr.tools.data import DataError
from shdr.tools.data.files import about
from shdr.tools.golden import report
from shdr.tools.golden.cases import Case, chosen_cases
from shdr.tools.golden.discovery import SUFFIX, split_case, test_files
from shdr.tools.golden.judging import Mismatch
from shdr.tools.jobs.stages import Adapter

EXAMPLES = """
shdr test examples/
shdr test conv.comp --update
shdr test conv.test.toml::padded --engine python
shdr test --check --coverage
shdr test --report failures.html

# scale.test.toml; --update records its outputs in scale.golden.npz
shdr = 1
shader = "scale.comp"
groups = 4
uniforms.gain = 0.5
inputs.x = { seed = 1, shape = 256 }    # or [1, 2, 3], or "x.npy"
"""

_OPTIONS = ("check", "ignore", "limits", "engine", "timeout")


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("paths", nargs="*", metavar="PATH", help=f"folders, NAME{SUFFIX}[::CASE] or shaders (default: this folder)")
    add("--update", action="store_true", help="record the outputs that are new or differ")
    add("--check", action="store_true", help="run under the checker; a finding fails its test")
    add("--nan", action="store_true", help="as --check; a NaN, an infinity or an undefined result fails it too")
    add("--coverage", action="store_true", help="print the lines and branches that never ran, and write LCOV")
    add(
        "--lcov",
        type=Path,
        default=Path("lcov.info"),
        metavar="FILE",
        help="where --coverage writes (default: lcov.info)",
    )
    add("--report", type=Path, metavar="FILE.html", help="write a page that shows each failure")
    add("--engine", choices=ENGINES, help="default: numba")
    add("--timeout", type=amount, metavar="SECONDS", help="fail a test whose launch takes longer")
    add_checking_arguments(parser)


def main(arguments: Namespace) -> int:
    arguments.check = "nan" if arguments.nan else arguments.check
    if arguments.engine == "gpu" and (arguments.check or arguments.coverage):
        raise UsageError("--check, --nan and --coverage need an engine on the CPU")
    chosen = [each for text in arguments.paths or ["."] for each in _chosen(text)]
    coverage, ignored = Coverage(), Ignored()

    def adapt(kernel: Kernel) -> Kernel:
        return ignored.follow(with_probes(kernel, coverage) if arguments.coverage else kernel)

    tally: Counter[str] = Counter()
    failures = []
    for file, case_name in dict.fromkeys(chosen):
        for label, outcome, details in _outcomes(file, case_name, arguments, adapt):
            tally[outcome] += 1
            say(f"{outcome:8} {label}" + "".join("\n" + textwrap.indent(each.message, "    ") for each in details))
            if outcome == "FAILED" and arguments.report:
                failures.append(report.Failure(label, details))
    if arguments.coverage:
        say(f"\n{coverage.report()}\n")
        with about(arguments.lcov):
            write_atomically(arguments.lcov, coverage.lcov().encode(errors="surrogateescape"))
    if arguments.check:
        ignored.say()
    others = "".join(f", {tally[outcome]} {outcome}" for outcome in ("skipped", "updated") if tally[outcome])
    summary = f"{tally['passed']} passed, {tally['FAILED']} failed{others}"
    if arguments.report:
        with about(arguments.report):
            write_atomically(arguments.report, report.page(summary, failures).encode())
    say(summary)
    return FAULT if tally["FAILED"] else SUCCESS


def _chosen(text: str) -> list[tuple[Path, str]]:
    """Test files, each with the name of its one case to run, or else ''."""
    path, case = split_case(text)
    with about(path):
        path.stat()
        if not (files := list(test_files(path))):
            raise DataError(f"found no golden tests; describe one in NAME{SUFFIX}, as 'shdr test --help' shows")
    return [(file, case) for file in files]


def _outcomes(file: Path, only: str, arguments: Namespace, adapt: Adapter) -> Iterator[tuple[str, str, list[Mismatch]]]:
    try:
        chosen, cases = chosen_cases(file, only)
    except ShdrError as error:
        yield str(file), "FAILED", [Mismatch("", str(error))]
        return
    for case in chosen:
        yield str(case), *_outcome(case, cases, arguments, adapt)


def _outcome(case: Case, all_cases: list[Case], arguments: Namespace, adapt: Adapter) -> tuple[str, list[Mismatch]]:
    options = {name: value for name in _OPTIONS if (value := getattr(arguments, name))}
    try:
        run = case.run(adapt, **options)
        updated = arguments.update and case.record(run, all_cases, lambda text: notify(f"{case}: {text}"))
        mismatches = case.mismatches(run)
    except Unavailable as error:
        return "skipped", [Mismatch("", "; ".join(filter(None, (error.message, error.hint))))]
    except ShdrError as error:
        return "FAILED", [Mismatch("", str(error))]
    return "FAILED" if mismatches else "updated" if updated else "passed", mismatches
