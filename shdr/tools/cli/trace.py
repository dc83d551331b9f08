"""`shdr trace`: what one invocation of a launch does, line by line."""

from __future__ import annotations

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path

from shdr.instrument.probes.trace import MOST_EVENTS, Trace
from shdr.ir.program import Size
from shdr.runtime.kernel import with_probes
from shdr.support import limits
from shdr.tools.cli.arguments import SHADER_HELP, add_frame_arguments, add_launch_arguments, job_from
from shdr.tools.cli.console import SUCCESS, UsageError, notify, say
from shdr.tools.cli.outputs import destinations, save_outputs
from shdr.tools.jobs.preparing import prepare

EXAMPLES = """
shdr trace reduce.comp --at 3 --buffer values=random:1024 --groups 8
shdr trace scene.frag --at 320,200 --size 640x480
shdr trace scene.test.toml::night --at 320,200
"""


def _position(text: str) -> Size:
    parts = [part.strip() for part in text.split(",")]
    if len(parts) > 3 or not all(
        part.isdecimal() and len(part) < 11 and int(part) <= limits.GLOBAL_SIZE for part in parts
    ):
        raise ArgumentTypeError(f"expected a global id such as 3,1,0, not '{text}'")
    x, y, z, *_ = *map(int, parts), 0, 0
    return x, y, z


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("shader", type=Path, metavar="SHADER", help=SHADER_HELP)
    parser.add_argument(
        "--at",
        type=_position,
        default=(0, 0, 0),
        metavar="X[,Y[,Z]]",
        help="the global id or pixel to follow (default: 0)",
    )
    add_launch_arguments(parser)
    add_frame_arguments(parser)


def main(arguments: Namespace) -> int:
    trace, files = Trace(arguments.at), destinations(arguments.outs)
    prepared = prepare(job_from(arguments, arguments.shader), notify, lambda kernel: with_probes(kernel, trace))
    try:
        for frame in prepared.frames():
            if frame + 1 < (prepared.job.frames or 1):  # only the last is shown
                trace.launches.clear()
    finally:  # the trace of a launch that timed out is the one most wanted
        for line in trace.lines():
            say(line)
    if not any(trace.launches):
        sizes = " or ".join(dict.fromkeys("x".join(map(str, step.grid.size)) for step in prepared.steps))
        raise UsageError(f"there is no invocation {arguments.at} in a launch of {sizes}")
    if trace.is_cut:
        notify(f"the trace stops here: it holds {MOST_EVENTS:,} lines and assignments for each launch")
    save_outputs(files, prepared)
    return SUCCESS
