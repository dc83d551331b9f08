"""The arguments that describe a job, for every command that loads or launches a shader."""

from __future__ import annotations

import os
import re
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from shdr.tools.cli.console import UsageError
from shdr.tools.data import DataError
from shdr.tools.data.files import about, is_picture, split_member
from shdr.tools.data.literals import literal
from shdr.tools.golden.discovery import has_test_suffix, split_case
from shdr.tools.jobs.animation import FRAMES_A_SECOND, TIME_NAMES
from shdr.tools.jobs.description import constant_key
from shdr.tools.jobs.job import (
    DTYPES,
    ArraySource,
    Extent,
    Job,
    ShaderRun,
    extent,
    merged_options,
    names_a_file,
    source_from_text,
)

ENGINES = ("numba", "python", "gpu")
LANGUAGES = ("glsl", "opencl", "spirv", "wgsl", "hlsl", "slang")
LIMITS = ("webgpu", "vulkan", "opengl", "opencl")
SHADER_HELP = "a shader, a pipeline's .toml file, a RetroArch preset, or a test's NAME.test.toml[::CASE]"
STANDARD_OUTPUT = Path("-")

_PLAIN_OPTIONS = ("language", "kind", "entry", "local_size", "subgroup_size", "unset", "engine", "threads", "timeout")
_LAUNCH_ARGUMENTS = ("uniforms", "inputs", "outs", "groups", "size", "frames")


@dataclass(frozen=True, slots=True)
class Out:
    """An `--out` argument."""

    name: str
    file: Path
    member: str  # its name in an archive
    extent: Extent | None
    dtype: str | None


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
    match = re.fullmatch(rf"(.+?)(?::(\d[\dxX,]*))?(?::({'|'.join(DTYPES)}))?", rest, re.DOTALL)
    assert match
    file, member = split_member(match[1])
    return Out(name, Path(os.path.expanduser(file)), member or name, size(match[2]) if match[2] else None, match[3])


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
    add("--prelude", action="append", metavar="FILE", help="read this ahead of the source, after its #version")
    add("--vertex", metavar="FILE[:ENTRY]", help="a vertex shader that gives a fragment shader its inputs")
    add("--language", choices=LANGUAGES, help="by default, told from the suffix or the content")
    add("--kind", choices=("compute", "fragment", "opencl"), help="by default, told from the suffix or the content")
    add("--local-size", type=size, metavar="SIZE", help="the workgroup size; overrides the shader's")
    add("--subgroup-size", type=int, choices=(4, 8, 16, 32, 64), metavar="N", help="4 to 64 (default: 32)")
    add_checking_arguments(parser)


def add_checking_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("checking").add_argument
    add("--ignore", action="append", metavar="KIND[:FILE[:LINE]]", help="leave out these findings; may be repeated")
    add("--limits", choices=LIMITS, help="refuse what not every device of this API offers")


def add_launch_arguments(parser: ArgumentParser) -> None:
    """What `job_from` reads, less the shader."""
    parser.usage = "%(prog)s SHADER [options]"
    add = parser.add_argument_group("data").add_argument
    for flag, destination, metavar, help in (
        ("--uniform", "uniforms", "NAME=VALUE", "3, 1.5f, 0x10, true, 1,2,3 or vec3(1,2,3); OpenCL scalars too"),
        ("--buffer", "inputs", "NAME=DATA", "a .npy, .npz, .csv, .txt or .bin file; 1,2,3; zeros:N, random:N, local:N"),
        ("--image", "inputs", "NAME=DATA", "a picture, or data as for --buffer, such as random:64x48"),
        ("--texture", "inputs", "NAME=DATA[:HOW]", "as --image; HOW is nearest, repeat, mipmaps, srgb and the like"),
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


def add_frame_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("animating").add_argument
    add("--frames", type=count, metavar="N", help=f"run N times, advancing {TIME_NAMES[0]}, time and the like")
    add("--fps", type=amount, metavar="RATE", help=f"frames a second (default: {FRAMES_A_SECOND:g})")


def describes_a_launch(arguments: Namespace, shader: Path | None = None) -> bool:
    return is_test(shader or arguments.shader) or any(getattr(arguments, name, None) for name in _LAUNCH_ARGUMENTS)


def is_test(shader: Path) -> bool:
    return has_test_suffix(split_case(shader)[0])


def launch_from(arguments: Namespace, shader: Path, **options: Any) -> ShaderRun:
    """`options` are further ones for `shdr.load`."""
    given = {
        name: getattr(arguments, name, None)
        for name in (*_PLAIN_OPTIONS, "include_dirs", "prelude", "vertex", "ignore", "limits")
    }
    given["defines"] = dict(arguments.defines or ())
    given["constants"] = {constant_key(name): _literal(name, text) for name, text in arguments.constants or ()}
    return ShaderRun(shader, {name: value for name, value in given.items() if value} | options)


def job_from(arguments: Namespace, shader: Path, **options: Any) -> Job:
    """`shader` may be the case of a golden test, which the arguments then change."""
    if arguments.offset and not arguments.size:
        raise UsageError("--offset needs --size")
    job = _job_of_case(shader) if is_test(shader) else Job(shader)
    given = _by_name([*(arguments.uniforms or ()), *(arguments.inputs or ())])
    uniforms = {name: text for name, text in arguments.uniforms or () if not names_a_file(text)}
    if arguments.groups or arguments.size:
        job = replace(job, groups=arguments.groups, size=arguments.size, offset=arguments.offset)
    return replace(
        job,
        options=merged_options(job.options, launch_from(arguments, shader, **options).options),
        uniforms={**job.uniforms, **{name: _literal(name, text) for name, text in uniforms.items()}},
        inputs={**job.inputs, **{name: _source(name, text) for name, text in given.items() if name not in uniforms}},
        outputs=_starts(job.outputs, arguments.outs or ()),
        origin=arguments.origin or job.origin,
        frames=getattr(arguments, "frames", None) or job.frames,
        rate=getattr(arguments, "fps", None) or job.rate,
    )


def _job_of_case(shader: Path) -> Job:
    from shdr.tools.golden.cases import chosen_cases

    cases, _ = chosen_cases(*split_case(shader))
    if len(cases) > 1:
        raise UsageError(f"choose a case, as in {cases[0]}; there are {', '.join(case.name for case in cases)}")
    return cases[0].job


def _starts(described: Mapping[str, ArraySource], outs: Iterable[Out]) -> dict[str, ArraySource]:
    """What each output starts as. One that is saved several times has the size and the dtype that any asks for."""
    starts = dict(described)
    for out in outs:
        start = starts.get(out.name, ArraySource())
        start = replace(start, extent=start.extent or out.extent)
        if is_picture(out.file):
            starts[out.name] = replace(start, picture=True, picture_dtype=start.picture_dtype or out.dtype)
        else:
            starts[out.name] = replace(start, dtype=start.dtype or out.dtype)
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


def _source(name: str, text: str) -> ArraySource:
    with about(name):
        return source_from_text(name, text)
