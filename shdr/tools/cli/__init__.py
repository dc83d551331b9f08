"""The `shdr` command. Each subcommand is a module with `EXAMPLES`, `add_arguments(parser)` and `main(arguments)`."""

from __future__ import annotations

import argparse
import errno
import importlib
import io
import os
import re
import sys
from collections.abc import Sequence
from typing import Any, NoReturn

import shdr
from shdr.support.errors import ShdrError, did_you_mean, printable
from shdr.tools.cli.console import FAULT, INTERRUPTED, SUCCESS, USAGE, UsageError, report

COMMANDS = {
    "run": "run a shader or a pipeline on files",
    "check": "compile shaders; with run's arguments, look for races, overruns and other faults",
    "info": "show a shader's resources, layouts and workgroup size",
    "emit": "print a shader as Python, IR, assembly or stand-alone GLSL",
    "test": "run golden-output tests, or record them",
    "trace": "print each line that one invocation runs, and the values that it assigns",
    "bench": "time a launch, and show which lines vectorise badly",
    "diff": "run a launch on the CPU and on the GPU, and show where the results part",
    "exec": "run a program with shdr as its OpenCL platform and its wgpu-py back end",
    "cache": "show or clear the cache of compiled kernels",
}
_ONLY_PRINTING = ("info", "emit", "trace", "bench")  # cut short, the others may lack a verdict or a file

EXAMPLES = """
shdr info blur.comp
shdr run double.comp --buffer values=1,2,3
shdr run glow.frag --texture scene=in.png --out color=out.png --size 640x480
shdr test examples/
shdr run --help
"""


class _Parser(argparse.ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings, formatter_class=argparse.RawDescriptionHelpFormatter, allow_abbrev=False)

    def show_examples(self, examples: str) -> None:
        self.epilog = "examples:" + examples.rstrip().replace("\n", "\n  ")

    def error(self, message: str) -> NoReturn:
        self.exit(USAGE, f"{self.prog}: error: {printable(message)}\nTry '{self.prog} --help'.\n")


class _Command(_Parser):
    """A subcommand. Its module is imported only once it is chosen, so that `shdr --help` needs no NumPy."""

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        module = importlib.import_module(f"{__name__}.{self.prog.split()[-1]}")
        module.add_arguments(self)
        self.show_examples(module.EXAMPLES)
        self.set_defaults(main=module.main, parser=self)
        arguments, strays = super().parse_known_args(args, namespace)
        for stray in strays:
            if stray.startswith("-") or not hasattr(arguments, "paths"):
                self.error(f"'{stray}' is not understood{_advice_on(stray, self.format_help())}")
            arguments.paths.append(stray)  # argparse takes only the paths that no option parts
        return arguments, []


def main(words: Sequence[str] | None = None) -> int:
    """Runs a command line and gives its exit status."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    words = list(sys.argv[1:] if words is None else words)
    try:
        status = _dispatch(words)
        sys.stdout.flush()
        return status
    except (ShdrError, OSError, MemoryError) as error:
        if not _is_closed_pipe(error):
            report(error)
            return FAULT
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # the reader, `head` for one, has seen enough
        return SUCCESS if words and words[0] in _ONLY_PRINTING else FAULT
    except KeyboardInterrupt:
        print("shdr: interrupted", file=sys.stderr)
        return INTERRUPTED


def _is_closed_pipe(error: Exception) -> bool:
    if sys.platform == "win32" and isinstance(error, OSError) and error.filename is None:
        return error.errno in (errno.EINVAL, errno.EPIPE)
    return isinstance(error, BrokenPipeError)


def _dispatch(words: list[str]) -> int:
    parser = _Parser(prog="shdr", description="Run GPU shaders on the CPU.")
    parser.show_examples(EXAMPLES)
    parser.add_argument("--version", action="version", version=f"shdr {shdr.__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True, parser_class=_Command)
    for name, summary in COMMANDS.items():
        commands.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.")

    if not words:
        parser.exit(USAGE, parser.format_help())
    if words[0] == "help":
        words = [*words[1:2], "--help"]
    if words[0] not in COMMANDS and not words[0].startswith("-"):
        hint = f"did you mean 'shdr run {words[0]}'?" if "." in words[0] else did_you_mean(words[0], COMMANDS)
        parser.error(f"there is no command '{words[0]}'" + (f"; {hint}" if hint else ""))
    arguments = parser.parse_args(words)
    try:
        return arguments.main(arguments)
    except UsageError as error:
        return arguments.parser.error(str(error))


def _advice_on(stray: str, help_text: str) -> str:
    options = set(re.findall(r"(?<=^  )--[\w-]+", help_text, re.MULTILINE))
    if "=" in stray and not stray.startswith("-") and "--uniform" in options:
        return f"; each NAME=VALUE needs its own option, as in --uniform {stray}"
    if stray.removeprefix("--") in COMMANDS:
        return f"; did you mean the command 'shdr {stray.removeprefix('--')}'?"
    hint = did_you_mean(stray.partition("=")[0], options)
    return f"; {hint}" if hint else ""
