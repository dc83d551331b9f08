"""`shdr run`: one launch, or one for each frame of an animation."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from pathlib import Path

from shdr.tools.cli.arguments import SHADER_HELP, add_frame_arguments, add_launch_arguments, job_from
from shdr.tools.cli.console import SUCCESS, notify
from shdr.tools.cli.outputs import destinations, print_summary, run_and_save
from shdr.tools.jobs.preparing import prepare

EXAMPLES = """
shdr run saxpy.comp --uniform gain=2 --buffer x=1,2,3 --buffer y=data.csv
shdr run conv.comp --uniform width=28 --buffer images=x.npy --out maps=y.npy:4704 --groups 74
shdr run glow.frag --texture scene=in.png:repeat --out color=out.png --size 640x480
shdr run waves.glsl --size 320x180 --frames 60 --out fragColor=waves.gif
shdr run kernels.cl --entry scale -D T=float --buffer data=x.npy --out data=y.npy
shdr run pipeline.toml --buffer signal=x.npy --out spectrum=y.npy
shdr run waves.test.toml::calm --out fragColor=calm.png
"""


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("shader", type=Path, metavar="SHADER", help=SHADER_HELP)
    add_launch_arguments(parser)
    add_frame_arguments(parser)


def main(arguments: Namespace) -> int:
    job, files = job_from(arguments, arguments.shader), destinations(arguments.outs)
    prepared = prepare(job, notify)
    run_and_save(files, prepared, every_frame=bool(arguments.frames))
    if not files:
        print_summary(prepared)
    return SUCCESS
