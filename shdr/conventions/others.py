"""Dialects that shdr does not read. A source that fails, and has the signs of one, is refused by that name."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from shdr.front.text.settings import Settings
from shdr.ir.program import Program
from shdr.support.errors import CompileError, SeveralEntries
from shdr.support.span import SourceFile, Span


class _Dialect(NamedTuple):
    name: str
    suffixes: tuple[str, ...]
    sign: str
    hint: str


_SUPPLY = "a prelude can declare what its host would"
_DIALECTS = [
    _Dialect(
        "a shader in Godot's own shading language",
        (".gdshader", ".gdshaderinc"),
        r"^[ \t]*shader_type\s+\w+\s*;",
        "Godot's .glsl files are read",
    ),
    _Dialect("an ISF shader", (".isf",), r'/\*\s*\{(?s:.{0,20000}?)"(ISFVSN|INPUTS|CATEGORIES)"\s*:', _SUPPLY),
    _Dialect("an mpv user shader", (".hook",), r"^//!(HOOK|BIND)\s", _SUPPLY),
    _Dialect("CUDA", (".cu", ".cuh"), r"\b__(global|device)__\b", "shdr runs OpenCL C, which is close to it"),
    _Dialect("a Unity ShaderLab file", (), r'^[ \t]*Shader\s+"[^"\n]*"\s*\{', "Unity's .compute files are read"),
    _Dialect("Cg", (".cg", ".cgp"), r"\bmain_(vertex|fragment)\s*\([^)]*:\s*(POSITION|TEXCOORD)", "use its GLSL port"),
    _Dialect("a RetroArch preset", (".glslp", ".slangp"), r"(?!)", "it is a pipeline, for shdr run and shdr test"),
]


@contextmanager
def named(file: SourceFile | None, settings: Settings) -> Iterator[None]:
    """Replaces the error of a source in another dialect. With a prelude, the user knows, and wants the details."""
    try:
        yield
    except CompileError as error:
        if file and not settings.prelude and not isinstance(error, SeveralEntries):
            _refuse_if_known(file)
        raise


def refuse_if_unfinished(file: SourceFile | None, settings: Settings, program: Program) -> None:
    """Without its host's `main`, a source may pass for a file of functions."""
    if file and not settings.prelude and program.entry is None:
        _refuse_if_known(file)


def _refuse_if_known(file: SourceFile) -> None:
    for dialect in _DIALECTS:
        sign = re.search(dialect.sign, file.text, re.MULTILINE)
        if sign or os.path.splitext(file.name)[1].lower() in dialect.suffixes:
            span = Span(file, file.text.count("\n", 0, sign.start()) + 1 if sign else 1, 1)
            raise CompileError(span, f"this is {dialect.name}, which is not supported here", dialect.hint) from None
