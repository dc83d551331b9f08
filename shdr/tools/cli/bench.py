"""`shdr bench`: the time that a launch takes, and the lines that keep it from being shorter."""

from __future__ import annotations

import math
import statistics
import time
from argparse import ArgumentParser, Namespace
from pathlib import Path

import numpy as np

from shdr.support.limits import deep_recursion
from shdr.tools.cli.arguments import SHADER_HELP, add_launch_arguments, amount, job_from
from shdr.tools.cli.console import SUCCESS, aligned, notify, say
from shdr.tools.cli.outputs import destinations, save_outputs
from shdr.tools.jobs.preparing import Prepared, prepare

EXAMPLES = """
shdr bench matmul.comp --buffer a=random:512x512 --buffer b=random:512x512 --size 512x512 \\
    --uniform rows=512 --uniform inner=512 --uniform columns=512
shdr bench scene.frag --size 1280x720 --threads 1 --seconds 5
"""

_FEWEST_LAUNCHES, _MOST_LAUNCHES = 3, 100_000
_MARKS = {"gather": "!", "scatter": "!", "divergent": "!", "tested": "?"}


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("shader", type=Path, metavar="SHADER", help=SHADER_HELP)
    parser.add_argument("--seconds", type=amount, default=1.0, help="how long to measure for (default: 1)")
    add_launch_arguments(parser)


def main(arguments: Namespace) -> int:
    files = destinations(arguments.outs)
    prepared = prepare(job_from(arguments, arguments.shader), notify)
    starts = {name: prepared.arrays[name].copy() for name in prepared.written}
    first = _timed(prepared, starts)
    save_outputs(files, prepared)

    times: list[float] = []
    deadline = time.perf_counter() + arguments.seconds
    while len(times) < _FEWEST_LAUNCHES or (time.perf_counter() < deadline and len(times) < _MOST_LAUNCHES):
        times.append(_timed(prepared, starts))
    median = statistics.median(times)
    rows = [
        ("per launch", f"{_duration(median)} (median of {len(times):,}; fastest {_duration(min(times))})"),
        ("first launch", f"{_duration(first)}, with compiling or loading from the cache"),
    ]
    if len(prepared.steps) == 1:
        invocations = math.prod(prepared.steps[0].grid.size)
        rows.insert(1, ("invocations", f"{invocations:,}, {_duration(median / max(invocations, 1))} each"))
    say(aligned(rows))
    if arguments.engine in (None, "numba"):
        say("\n" + _remarks(prepared))
    return SUCCESS


def _timed(prepared: Prepared, starts: dict[str, np.ndarray]) -> float:
    """Every launch starts from the same data, as a sort of sorted keys would measure something else."""
    for name, start in starts.items():
        prepared.arrays[name][...] = start
    began = time.perf_counter()
    prepared.run()
    return time.perf_counter() - began


def _duration(seconds: float) -> str:
    unit, scale = next((each for each in (("s", 1), ("ms", 1e-3), ("us", 1e-6)) if seconds >= each[1]), ("ns", 1e-9))
    return f"{seconds / scale:.{2 if seconds < 10 * scale else 1}f} {unit}"


def _remarks(prepared: Prepared) -> str:
    """Each source line that touches memory or branches, marked if it does so slowly."""
    from shdr.engines.numba.compiler import remarks

    with deep_recursion():
        found = [remark for step in prepared.steps for remark in remarks(*step.compiled())]
    by_line: dict[tuple[str, int, str], list[str]] = {}
    for span, kind, text in found:
        if span:
            place = span.file.name, span.line, span.file.line_text(span.line).strip()
            by_line.setdefault(place, []).append(f"  {_MARKS.get(kind, ' ')} {kind:10} {text}")
    lines = [
        line
        for (name, number, text), notes in sorted(by_line.items())
        for line in (f"{name}:{number}: {text}", *dict.fromkeys(notes))
    ]
    return "\n".join(lines)
