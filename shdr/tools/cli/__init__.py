"""The `shdr` command. Each subcommand is a module with `EXAMPLES`, `add_arguments(parser)` and `main(arguments)`."""

from __future__ import annotations

import argparse
import importlib
import io
import os
import re
import sys
from collections.abc import Sequence
from typing import NoReturn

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
    def __init__(self, prog: str, description: str, examples: str) -> None:
        super().__init__(
            prog,
            description=description,
            epilog="examples:" + examples.rstrip().replace("\n", "\n  "),
            formatter_class=argparse.RawDescriptionHelpFormatter,
            allow_abbrev=False,
        )

    def error(self, message: str) -> NoReturn:
        self.exit(USAGE, f"{self.prog}: error: {printable(message)}\nTry '{self.prog} --help'.\n")


def main(words: Sequence[str] | None = None) -> int:
    """Runs a command line and gives its exit status."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    words = list(sys.argv[1:] if words is None else words)
    try:
        status = _dispatch(words)
        sys.stdout.flush()
        return status
    except BrokenPipeError:  # the reader, `head` for one, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return SUCCESS if words and words[0] in _ONLY_PRINTING else FAULT
    except (ShdrError, OSError, MemoryError) as error:
        report(error)
        return FAULT
    except KeyboardInterrupt:
        print("shdr: interrupted", file=sys.stderr)
        return INTERRUPTED


def _dispatch(words: list[str]) -> int:
    if len(words) == 2 and words[0] == "help":
        words = [words[1], "--help"]
    if not words or words[0] not in COMMANDS:
        _answer_without_command(words)
    command = importlib.import_module(f"shdr.tools.cli.{words[0]}")
    summary = COMMANDS[words[0]]
    parser = _Parser(f"shdr {words[0]}", f"{summary[0].upper()}{summary[1:]}.", command.EXAMPLES)
    command.add_arguments(parser)
    arguments, strays = parser.parse_known_intermixed_args(words[1:])
    if strays:
        parser.error(f"'{strays[0]}' is not understood{_advice_on(strays[0], parser.format_help())}")
    try:
        return command.main(arguments)
    except UsageError as error:
        parser.error(str(error))


def _advice_on(stray: str, help_text: str) -> str:
    options = set(re.findall(r"(?<=^  )--[\w-]+", help_text, re.MULTILINE))
    if "=" in stray and not stray.startswith("-") and "--uniform" in options:
        return f"; each NAME=VALUE needs its own option, as in --uniform {stray}"
    if stray.removeprefix("--") in COMMANDS:
        return f"; did you mean the command 'shdr {stray.removeprefix('--')}'?"
    hint = did_you_mean(stray.partition("=")[0], options)
    return f"; {hint}" if hint else ""


def _answer_without_command(words: list[str]) -> NoReturn:
    listing = "".join(f"\n  {name:8}{summary}" for name, summary in COMMANDS.items())
    parser = _Parser("shdr", f"Run GLSL shaders and OpenCL kernels on the CPU.\n\ncommands:{listing}", EXAMPLES)
    parser.usage = "shdr COMMAND [ARGUMENT ...]"
    parser.add_argument("--version", action="version", version=f"shdr {shdr.__version__}")
    if not words or words[0] == "help":
        parser.print_help(sys.stdout if words else sys.stderr)
        parser.exit(0 if words else USAGE)
    parser.parse_known_args(words[:1])
    hint = f"did you mean 'shdr run {words[0]}'?" if "." in words[0] else did_you_mean(words[0], COMMANDS)
    parser.error(f"there is no command '{words[0]}'" + (f"; {hint}" if hint else ""))
