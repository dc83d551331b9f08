"""`shdr run`: one launch, or one for each frame of an animation."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from dataclasses import replace
from pathlib import Path

import numpy as np

from shdr.tools.cli.arguments import add_launch_arguments, amount, count, job_from
from shdr.tools.cli.console import SUCCESS, UsageError, notify, progress
from shdr.tools.cli.outputs import destinations, print_summary, save_outputs
from shdr.tools.data.files import is_picture, suffix_of
from shdr.tools.data.pictures import ANIMATED, FORMATS
from shdr.tools.jobs.preparing import Prepared, prepare
from shdr.tools.jobs.slots import numbers_taken

EXAMPLES = """
shdr run saxpy.comp --uniform gain=2 --buffer x=1,2,3 --buffer y=data.csv
shdr run conv.comp --uniform width=28 --buffer images=x.npy --out maps=y.npy:4704 --groups 74
shdr run glow.frag --texture scene=in.png:repeat --out color=out.png --size 640x480
shdr run waves.glsl --size 320x180 --frames 60 --out fragColor=waves.gif
shdr run kernels.cl --entry scale -D T=float --buffer data=x.npy --out data=y.npy
shdr run pipeline.toml --buffer signal=x.npy --out spectrum=y.npy
"""

_TIME_NAMES = ("iTime", "iGlobalTime", "time", "u_time", "uTime")
_FRAME_NAMES = ("iFrame", "frame", "u_frame", "uFrame")


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("shader", type=Path, metavar="SHADER", help="a shader, or a pipeline's .toml file")
    add_launch_arguments(parser)
    add = parser.add_argument_group("animating").add_argument
    add("--frames", type=count, metavar="N", help=f"run N times, advancing {_TIME_NAMES[0]}, time and the like")
    add("--fps", type=amount, default=25.0, metavar="RATE", help="frames a second (default: 25)")


def main(arguments: Namespace) -> int:
    job, files = job_from(arguments, arguments.shader), destinations(arguments.outs)
    if arguments.frames:
        if any(is_picture(file) and FORMATS[suffix_of(file)] not in ANIMATED for file in files):
            raise UsageError("an animation is saved as .gif, .png, .webp or .tif")
        job = replace(job, defaults=_clock(0, arguments.fps, {}))
    prepared = prepare(job, notify)
    if arguments.frames:
        numbers = {name: value for name, value in job.uniforms.items() if isinstance(value, int | float)}
        frames = _animate(prepared, arguments.frames, arguments.fps, numbers, list(job.outputs))
        save_outputs(files, prepared, frames, 1 / arguments.fps)
    else:
        prepared.run()
        save_outputs(files, prepared)
    if not files:
        print_summary(prepared)
    return SUCCESS


def _clock(frame: int, rate: float, start: dict[str, float]) -> dict[str, float]:
    """The uniforms that move in an animation. Those that the user gives start from there."""
    times = {name: start.get(name, 0) + frame / rate for name in _TIME_NAMES}
    numbers = {name: start.get(name, 0) + frame for name in _FRAME_NAMES}
    return times | numbers | {"iTimeDelta": 1 / rate, "iFrameRate": rate}


def _animate(
    prepared: Prepared, count: int, rate: float, start: dict[str, float], kept: list[str]
) -> list[dict[str, np.ndarray]]:
    """Runs every frame on the same arrays, so that a simulation carries on, and keeps a copy of the outputs."""
    frames = []
    for frame in progress(count, "frames"):
        for step in prepared.steps:
            step.update(**numbers_taken(step.kernel, _clock(frame, rate, start)))
        prepared.run()
        frames.append({name: prepared.arrays[name].copy() for name in kept})
    return frames
