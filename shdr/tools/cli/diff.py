"""`shdr diff`: runs one launch on the CPU and on the GPU, and shows where the results part."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from pathlib import Path

import numpy as np

from shdr.tools.cli.arguments import SHADER_HELP, add_launch_arguments, job_from
from shdr.tools.cli.console import FAULT, SUCCESS, UsageError, notify, say
from shdr.tools.cli.outputs import destinations, save_outputs
from shdr.tools.data import ignore
from shdr.tools.data.conversion import element_text, leaves
from shdr.tools.golden.comparison import Tolerance, distances, misfits
from shdr.tools.jobs.preparing import prepare

EXAMPLES = """
shdr diff blur.comp --image source=in.png
shdr diff scene.frag --size 640x480 --atol 0.01
shdr diff pipeline.toml --buffer signal=random:4096
"""

_MOST_SHOWN = 5


def add_arguments(parser: ArgumentParser) -> None:
    add, usual = parser.add_argument, Tolerance()
    add("shader", type=Path, metavar="SHADER", help=f"{SHADER_HELP}; --out saves the GPU's result")
    add("--rtol", type=float, default=usual.rtol, help="the difference allowed, as a share (default: %(default)g)")
    add("--atol", type=float, default=usual.atol, help="and on top of that (default: %(default)g)")
    add_launch_arguments(parser)


def main(arguments: Namespace) -> int:
    from shdr.engines.gpu import device_name

    if arguments.engine == "gpu":
        raise UsageError("--engine chooses the CPU engine that the GPU is compared with")
    if not (arguments.rtol >= 0 and arguments.atol >= 0):
        raise UsageError("--rtol and --atol cannot be negative")
    files = destinations(arguments.outs)
    cpu = prepare(job_from(arguments, arguments.shader), notify)
    gpu = prepare(job_from(arguments, arguments.shader, engine="gpu"), ignore)
    cpu.run_all()
    gpu.run_all()
    save_outputs(files, gpu)

    say(f"GPU: {device_name()}")
    tolerance = Tolerance(arguments.rtol, arguments.atol)
    agreeing = [_compare(name, cpu.arrays[name], gpu.arrays[name], tolerance) for name in cpu.written]
    return SUCCESS if all(agreeing) else FAULT


def _compare(name: str, cpu: np.ndarray, gpu: np.ndarray, tolerance: Tolerance) -> bool:
    """Reports on each member of what the arrays hold."""
    agrees = True
    for (path, ours), (_, theirs) in zip(leaves(cpu), leaves(gpu), strict=True):
        largest = distances(theirs, ours).max(initial=0)
        apart = misfits(theirs, ours, tolerance)
        places = np.flatnonzero(apart)
        if not places.size:
            say(f"{name}{path}: " + (f"agree, to within {largest:.3g}" if largest else "identical"))
            continue
        agrees = False
        say(f"{name}{path}: {places.size:,} of {apart.size:,} values differ, by up to {largest:.3g}")
        for place in dict.fromkeys((*places[: _MOST_SHOWN - 1], apart.argmax())):
            at = np.unravel_index(place, apart.shape)
            say(f"    {element_text(name, cpu.ndim, path, at)}: CPU {ours[at]!s}, GPU {theirs[at]!s}")
    return agrees
