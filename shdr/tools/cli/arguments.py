"""The arguments that describe a job, for every command that loads or launches a shader."""

from __future__ import annotations

import os
import re
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from shdr.tools.cli.console import UsageError
from shdr.tools.data import DataError
from shdr.tools.data.files import about, is_picture
from shdr.tools.data.literals import literal
from shdr.tools.jobs.description import constant_key
from shdr.tools.jobs.job import DTYPES, Extent, Job, Launch, Source, extent, names_a_file, source_from_text

ENGINES = ("numba", "python", "gpu")
LANGUAGES = ("glsl", "opencl", "spirv", "wgsl", "hlsl", "slang")
STANDARD_OUTPUT = Path("-")

_PLAIN_OPTIONS = ("language", "kind", "entry", "local_size", "subgroup_size", "unset", "engine", "threads", "timeout")
_LAUNCH_ARGUMENTS = ("uniforms", "inputs", "outs", "groups", "size")


@dataclass(frozen=True, slots=True)
class Out:
    """An `--out` argument."""

    name: str
    file: Path
    start: Source


def size(text: str) -> Extent:
    """One to three counts, x first."""
    try:
        counts = extent(text)
    except DataError as error:
        raise ArgumentTypeError(str(error)) from None
    if len(counts) > 3:
        raise ArgumentTypeError(f"'{text}' has more than three axes")
    return counts


def count(text: str) -> int:
    if not re.fullmatch(r"0*[1-9]\d{0,17}", text, re.ASCII):
        raise ArgumentTypeError(f"'{text}' is not a whole number above 0")
    return int(text)


def amount(text: str) -> float:
    if not re.fullmatch(r"(\d+\.?\d*|\.\d+)(e[+-]?\d\d?)?", text, re.ASCII) or not float(text):
        raise ArgumentTypeError(f"'{text}' is not a number above 0")
    return float(text)


def _assignment(text: str) -> tuple[str, str]:
    name, _, value = text.partition("=")
    if not name.strip() or not value.strip():
        raise ArgumentTypeError(f"expected NAME=VALUE, not '{text}'")
    return name.strip(), value.strip()


def _define(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    return name, value if equals else "1"


def _out(text: str) -> Out:
    name, rest = _assignment(text)
    match = re.fullmatch(rf"(.+?)(?::([\dxX,]+))?(?::({'|'.join(DTYPES)}))?", rest, re.DOTALL)
    assert match
    file = Path(os.path.expanduser(match[1]))
    length = size(match[2]) if match[2] else None
    return Out(name, file, Source(extent=length, dtype=match[3], picture=is_picture(file)))


def add_load_arguments(parser: ArgumentParser) -> None:
    """What `launch_from` reads, less the shader."""
    add = parser.add_argument_group("loading").add_argument
    add("-D", dest="defines", action="append", type=_define, metavar="NAME[=TEXT]", help="define a macro or $(NAME)")
    add("-I", dest="include_dirs", action="append", metavar="FOLDER", help="also look for includes here")
    add(
        "--constant",
        dest="constants",
        action="append",
        type=_assignment,
        metavar="NAME=VALUE",
        help="set a specialization constant, by name or id",
    )
    add("--entry", metavar="NAME", help="which entry point, kernel or embedded shader, when there are several")
    add("--language", choices=LANGUAGES, help="by default, told from the suffix or the content")
    add("--kind", choices=("compute", "fragment", "opencl"), help="by default, told from the suffix or the content")
    add("--local-size", type=size, metavar="SIZE", help="the workgroup size; overrides the shader's")
    add("--subgroup-size", type=int, choices=(4, 8, 16, 32, 64), metavar="N", help="4 to 64 (default: 32)")


def add_launch_arguments(parser: ArgumentParser) -> None:
    """What `job_from` reads, less the shader."""
    parser.usage = "%(prog)s SHADER [options]"
    add = parser.add_argument_group("data").add_argument
    for flag, destination, metavar, help in (
        ("--uniform", "uniforms", "NAME=VALUE", "3, 1.5f, 0x10, true, 1,2,3 or vec3(1,2,3); OpenCL scalars too"),
        ("--buffer", "inputs", "NAME=DATA", "a .npy, .npz, .csv, .txt or .bin file; 1,2,3; zeros:N, random:N, local:N"),
        ("--image", "inputs", "NAME=DATA", "a picture, or data as for --buffer, such as random:64x48"),
        ("--texture", "inputs", "NAME=DATA[:HOW]", "as --image; HOW is nearest, repeat, mirror, border or mipmaps"),
    ):
        add(flag, dest=destination, action="append", type=_assignment, metavar=metavar, help=help)
    add(
        "--out",
        dest="outs",
        action="append",
        type=_out,
        metavar="NAME=FILE[:LENGTH]",
        help="save NAME after the run, or print it if FILE is -; one that is no input starts as zeros",
    )
    add("--unset", choices=("error", "zero"), help="what a uniform that is not given does (default: error)")
    add("--origin", choices=("top", "bottom"), help="a picture's row y = 0 (default: bottom for fragment shaders)")

    group = parser.add_argument_group("launching")
    sizes = group.add_mutually_exclusive_group()
    sizes.add_argument("--groups", type=size, metavar="SIZE", help="workgroups: 64, 8x8 or 8,8,1")
    sizes.add_argument("--size", type=size, help="invocations (default: one for each element written)")
    group.add_argument("--offset", type=size, metavar="SIZE", help="the first invocation's id, with --size")
    group.add_argument("--engine", choices=ENGINES, help="default: numba")
    group.add_argument("--threads", type=count, metavar="N", help="default: all usable cores")
    group.add_argument("--timeout", type=amount, metavar="SECONDS", help="stop a launch that takes longer")
    add_load_arguments(parser)


def describes_a_launch(arguments: Namespace) -> bool:
    return any(getattr(arguments, name) for name in _LAUNCH_ARGUMENTS)


def launch_from(arguments: Namespace, shader: Path, **options: Any) -> Launch:
    """`options` are further ones for `shdr.load`."""
    given = {name: getattr(arguments, name, None) for name in (*_PLAIN_OPTIONS, "include_dirs")}
    given["defines"] = dict(arguments.defines or ())
    given["constants"] = {constant_key(name): _literal(name, text) for name, text in arguments.constants or ()}
    return Launch(shader, {name: value for name, value in given.items() if value} | options)


def job_from(arguments: Namespace, shader: Path, **options: Any) -> Job:
    if arguments.offset and not arguments.size:
        raise UsageError("--offset needs --size")
    given = _by_name([*(arguments.uniforms or ()), *(arguments.inputs or ())])
    uniforms = {name: text for name, text in arguments.uniforms or () if not names_a_file(text)}
    return Job(
        shader,
        launch_from(arguments, shader, **options).options,
        arguments.groups,
        arguments.size,
        arguments.offset,
        uniforms={name: _literal(name, text) for name, text in uniforms.items()},
        inputs={name: _source(name, text) for name, text in given.items() if name not in uniforms},
        outputs=_starts(arguments.outs or ()),
        origin=arguments.origin,
    )


def _starts(outs: Iterable[Out]) -> dict[str, Source]:
    """What each output starts as. One that is saved several times has the size and the precision that any asks for."""
    starts: dict[str, Source] = {}
    for out in outs:
        new, old = out.start, starts.get(out.name, out.start)
        starts[out.name] = Source(
            extent=old.extent or new.extent, dtype=old.dtype or new.dtype, picture=old.picture and new.picture
        )
    return starts


def _by_name(pairs: Iterable[tuple[str, str]]) -> dict[str, str]:
    named: dict[str, str] = {}
    for name, value in pairs:
        if name in named:
            raise UsageError(f"'{name}' is given twice")
        named[name] = value
    return named


def _literal(name: str, text: str) -> Any:
    with about(name):
        return literal(text)


def _source(name: str, text: str) -> Source:
    with about(name):
        return source_from_text(name, text)
