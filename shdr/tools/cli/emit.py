"""`shdr emit`: a shader at one of the stages of its translation."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from pathlib import Path

from shdr.engines.variants import typical_variant
from shdr.support.errors import BindingError
from shdr.support.limits import deep_recursion
from shdr.tools.cli.arguments import add_launch_arguments, describes_a_launch, job_from, launch_from
from shdr.tools.cli.console import SUCCESS, UsageError, notify, say
from shdr.tools.data import DataError
from shdr.tools.jobs.job import is_pipeline
from shdr.tools.jobs.preparing import prepare
from shdr.tools.jobs.stages import load_kernel

EXAMPLES = """
shdr emit conv.comp
shdr emit conv.comp --to asm
shdr emit blur.comp --to asm --image source=zeros:640x480 --size 640x480
shdr emit conv.comp --to glsl-es-310 -D TILE=16 > conv.es.comp
"""

_MACHINE_TARGETS = ("lanes", "gang", "llvm", "asm")
_GLSL_TARGETS = ("glsl-430", "glsl-es-310", "glsl-vulkan")


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("shader", type=Path, metavar="SHADER")
    parser.add_argument(
        "--to",
        choices=("python", "ir", *_MACHINE_TARGETS, *_GLSL_TARGETS),
        default="python",
        help="default: python. Given a launch, lanes, gang, llvm and asm show the code compiled for it",
    )
    add_launch_arguments(parser)


def main(arguments: Namespace) -> int:
    if is_pipeline(arguments.shader):
        raise UsageError("give one shader, not a pipeline")
    with deep_recursion():
        say(_text(arguments).rstrip("\n"))
    return SUCCESS


def _text(arguments: Namespace) -> str:
    if arguments.to in _MACHINE_TARGETS:
        return _machine_code(arguments)
    kernel = load_kernel(launch_from(arguments, arguments.shader))
    if arguments.to in _GLSL_TARGETS:
        from shdr.front.glsl import Translation
        from shdr.front.glsl.export import export

        if not isinstance(kernel.module, Translation):
            language = "OpenCL C" if kernel.kind == "opencl" else kernel.program.language
            raise BindingError(f"only GLSL can be exported, and this is {language}")
        return export(kernel.module, arguments.to)
    if arguments.to == "ir":
        from shdr.ir.printer import program_text

        return program_text(kernel.program)
    from shdr.engines.python.emit import source_text

    return source_text(kernel.program)


def _machine_code(arguments: Namespace) -> str:
    from shdr.engines.numba.compiler import listing

    if describes_a_launch(arguments):
        (step,) = prepare(job_from(arguments, arguments.shader), notify).steps
        return listing(*step.compiled(), arguments.to)
    program = load_kernel(launch_from(arguments, arguments.shader)).program
    if program.entry is None:
        raise DataError(f"{arguments.shader}: it has no entry point, so there is no machine code")
    return listing(program, typical_variant(program, arguments.subgroup_size or 32), arguments.to)
