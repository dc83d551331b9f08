"""RetroArch's shaders, which hold both stages: `.glsl` under `#if defined(VERTEX)`, `.slang` after `#pragma stage`."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from shdr.conventions.sections import Sections, blank
from shdr.front.text.includes import find_include
from shdr.front.text.settings import Settings
from shdr.ir.program import Port, Role
from shdr.ir.shapes import Field, Struct, Vector
from shdr.ir.stages import Default, FragmentProgram, Sizes
from shdr.support import limits
from shdr.support.errors import CompileError
from shdr.support.span import SourceFile, Span

_STAGES = ("VERTEX", "FRAGMENT")
_TESTS_FOR = r"^[ \t]*#[ \t]*(ifdef[ \t]+|(el)?if[ \t]+defined[ \t]*\(?[ \t]*){}\b"
_DEFINES_A_STAGE = r"^[ \t]*#[ \t]*define[ \t]+(VERTEX|FRAGMENT)\b"
_PRAGMA = re.compile(r"\s*#pragma\s+(stage|parameter|name|format)\s+(\w+)(.*)")
_INITIAL_VALUE = re.compile(r'\s*"[^"]*"\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)')
_INCLUDE = re.compile(r'\s*#(include|pragma include_optional)\s*"([^"]+)"')

_SOURCES = ("Source", "Texture")  # the picture that a pass filters, in `.slang` and in `.glsl`
_CORNERS = ((0, 0, 0, 1), (1, 0, 0, 1), (0, 1, 0, 1), (1, 1, 0, 1))  # both positions and texture coordinates
_PROJECTION = ((2, 0, 0, 0), (0, 2, 0, 0), (0, 0, -1, 0), (-1, -1, 0, 1))
CONSTANTS: dict[str, Any] = {
    **dict.fromkeys(("MVP", "MVPMatrix"), _PROJECTION),
    **dict.fromkeys(("FrameCount", "Rotation"), 0),
    **dict.fromkeys(("FrameDirection", "TotalSubFrames", "CurrentSubFrame"), 1),
    "OriginalFPS": 60,
    "FrameTimeDelta": 1_000_000 // 60,  # microseconds
}
_VIEWPORT_SIZES = ("OutputSize", "FinalViewportSize")
ASPECTS = ("OriginalAspect", "OriginalAspectRotated")
_SIZE = re.compile(r"(\w*?)(?:Texture|Input)?Size(\d*)")


@dataclass
class Pragmas:
    """What a shader and its includes tell the host."""

    parameters: dict[str, float] = field(default_factory=dict)  # their initial values
    name: str | None = None  # by which later passes know this one
    format: str | None = None  # of its target, as Vulkan calls it
    stages: set[str] = field(default_factory=set)


def sections(file: SourceFile, settings: Settings) -> Sections | None:
    """None if the file is not RetroArch's, or the defines choose one of its stages."""
    if all(re.search(_TESTS_FOR.format(stage), file.text, re.MULTILINE) for stage in _STAGES):
        if not settings.defines.keys().isdisjoint(_STAGES) or re.search(_DEFINES_A_STAGE, file.text, re.MULTILINE):
            return None
        found = pragmas(file, settings)
        defines = [{stage: "1", "PARAMETER_UNIFORM": "1", **settings.defines} for stage in _STAGES]
        vertex, fragment = (replace(settings, defines=each) for each in defines)
    elif file.name.lower().endswith(".slang") or re.search(r"^[ \t]*#pragma\s+stage\b", file.text, re.MULTILINE):
        first, second = _Splitter(file, settings, "vertex"), _Splitter(file, settings, "fragment")
        found = second.found
        if "fragment" not in found.stages:
            return None
        vertex, fragment = (replace(settings, excerpts=each.excerpts) for each in (first, second))
        if "vertex" not in found.stages:
            return Sections("fragment", fragment, None, lambda program: _with_defaults(program, found.parameters))
    else:
        return None
    return Sections("fragment", fragment, vertex, lambda program: _with_defaults(program, found.parameters))


def pragmas(file: SourceFile, settings: Settings) -> Pragmas:
    return _Splitter(file, settings, "fragment").found


class _Splitter:
    """Finds one stage's lines. RetroArch reads includes and pragmas first, whatever conditions stand around them."""

    def __init__(self, file: SourceFile, settings: Settings, stage: str) -> None:
        self.found = Pragmas()
        self.excerpts: dict[str, str] = {}  # the text of each file, as the stage sees it
        self._settings, self._stage = settings, stage
        self._is_active, self._includes = True, 0
        self._read(file, [])

    def _read(self, file: SourceFile, includers: list[str]) -> bool:
        """Whether the stage sees anything of the file."""
        chain = [*includers, file.name]
        lines = [self._line(line, Span(file, number, 1), chain) for number, line in enumerate(file.text.split("\n"), 1)]
        text = "\n".join(lines)
        if text.strip():
            self.excerpts[file.name] = text
        return bool(text.strip())

    def _line(self, line: str, span: Span, chain: list[str]) -> str:
        if "#" in line and (pragma := _PRAGMA.match(line)):
            self._note(*pragma.groups())
            return blank(line[: line.index("/*")]) + line[line.index("/*") :] if _opens_comment(line) else blank(line)
        if "#" in line and (include := _INCLUDE.match(line)):
            is_optional, name = include[1] != "include", include[2]
            try:
                file = find_include(name.replace("\\", "/"), span, chain, self._settings)
            except CompileError:  # if it matters, the preprocessor will say so
                return line if self._is_active and not is_optional else blank(line)
            self._includes += 1
            may_follow = file.name not in chain and self._includes <= limits.INCLUDES
            if self._read(file, chain) if may_follow else self._is_active:
                return f'#include "{name}"'.ljust(len(line)) if is_optional else line
            return blank(line)
        return line if self._is_active else blank(line)

    def _note(self, word: str, name: str, rest: str) -> None:
        if word == "stage":
            self.found.stages.add(name)
            self._is_active = name == self._stage
        elif word == "name":
            self.found.name = name
        elif word == "format":
            self.found.format = name
        elif value := _INITIAL_VALUE.match(rest):
            self.found.parameters.setdefault(name, float(value[1]))


def _opens_comment(line: str) -> bool:
    return line.rfind("/*") > max(line.rfind("*/"), line.rfind('"'))


def _with_defaults(program: FragmentProgram, parameters: Mapping[str, float]) -> FragmentProgram:
    from shdr.lower.stages import Touched

    ports = list(map(_as_hosted, program.ports))
    defaults = [
        Default(port, value, each.shape, each.offset)
        for port, each in uniforms(program)
        if (value := _usual_value(each.name, parameters))
    ]
    # Many declare an output of their own, and then write gl_FragColor.
    touched = Touched(*program.shader.functions)
    written = {each.port.name for each in program.interface.outputs if touched.writes(each.place)}
    colours = [port for port in ports if port.role is Role.OPAQUE_COLOUR and port.name in written]
    aliases = {"FragColor": colours[0]} if len(colours) == 1 else {}
    return replace(program, ports=ports, defaults=defaults, aliases=aliases, top_row_first=True)


def uniforms(program: FragmentProgram) -> Iterator[tuple[Port, Field]]:
    """The host finds a uniform by its name, whether it is loose or in a block."""
    for port in program.ports:
        if port.kind == "uniform" and port.shape:
            yield port, Field(port.name, port.shape, 0)
        elif port.kind in ("uniform_block", "push_constant") and isinstance(port.shape, Struct) and not port.array:
            yield from ((port, each) for each in port.shape.fields)


def _as_hosted(port: Port) -> Port:
    if port.kind == "output" and port.role is None:
        return replace(port, role=Role.OPAQUE_COLOUR)
    return _with_corners(port) if port.role is Role.VERTEX_INPUT else port


def _with_corners(port: Port) -> Port:
    """In `.slang` the position and the coordinates are at locations 0 and 1, and in `.glsl` they go by name."""
    is_corner = port.location in (0, 1) or port.name.endswith(("VertexCoord", "TexCoord"))
    if port.array or not isinstance(port.shape, Vector) or not (is_corner or port.name.upper() == "COLOR"):
        return port
    values = np.array(_CORNERS if is_corner else np.ones((4, 4)), port.shape.scalar.value)
    return replace(port, default=values[:, : port.shape.count].tobytes())


def _usual_value(name: str, parameters: Mapping[str, float]) -> Callable[[Sizes], Any] | None:
    if name in parameters or name in CONSTANTS:
        return partial(_always, parameters[name] if name in parameters else CONSTANTS[name])
    if name in _VIEWPORT_SIZES:
        return _viewport
    if name in ASPECTS:
        return _aspect
    if (stem := measured_by(name)) is not None:
        return partial(_texture_size, [stem, stem + "Texture"])
    return None


# These are no lambdas, since a program is pickled for the cache.


def _always(value: Any, sizes: Sizes) -> Any:
    return value


def _viewport(sizes: Sizes) -> tuple[float, ...]:
    return size_vector(*sizes.viewport)


def _aspect(sizes: Sizes) -> Any:
    return np.divide(*_size_of(["Original", "OrigTexture"], sizes))


def _texture_size(textures: list[str], sizes: Sizes) -> tuple[float, ...]:
    return size_vector(*_size_of(textures, sizes))


def measured_by(uniform: str) -> str | None:
    """The picture whose size a uniform holds: `Orig` for `OrigInputSize`, and `PassOutput2` for `PassOutputSize2`."""
    match = _SIZE.fullmatch(uniform)
    return match and match[1] + match[2]


def _size_of(textures: list[str], sizes: Sizes) -> tuple[int, int]:
    """With one pass, a texture that is not given is the source. That may go by any name, if it is the first."""
    candidates = [name for name in (*textures, *_SOURCES, *sizes.textures) if name in sizes.textures]
    return sizes.textures[candidates[0]][:2] if candidates else sizes.viewport


def size_vector(width: int, height: int) -> tuple[float, ...]:
    return width, height, 1 / max(width, 1), 1 / max(height, 1)
