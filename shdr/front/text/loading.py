"""Finds the GLSL or OpenCL C in a file, and its kind."""

from __future__ import annotations

import os
import re
from collections import Counter
from dataclasses import replace
from typing import Literal

from shdr.front.text.includes import CPP_HEADER, preludes
from shdr.front.text.reading import read_source, without_comments
from shdr.front.text.settings import Settings
from shdr.front.text.tokens import Host
from shdr.support.errors import CompileError, SeveralEntries, did_you_mean
from shdr.support.span import Embedded, SourceFile, Span

Kind = Literal["compute", "fragment", "opencl"]

_SUFFIXES: dict[Kind, tuple[str, ...]] = {
    "compute": ("comp", "csh", "compute"),
    "fragment": ("frag", "fs", "fsh", "fragment"),
    "opencl": ("cl", "ocl", "clh"),
}
SUFFIXES = (".glsl", *(f".{suffix}" for suffixes in _SUFFIXES.values() for suffix in suffixes))
OTHER_STAGES = {
    "vert": "vertex",
    "vsh": "vertex",
    "geom": "geometry",
    "tesc": "tessellation",
    "tese": "tessellation",
    "mesh": "mesh",
    "task": "task",
    **dict.fromkeys(("rgen", "rchit", "rahit", "rmiss", "rint", "rcall"), "ray tracing"),
    "metal": "Metal",
}
_VERTEX_HINT = "load a fragment shader, and give this as its vertex= or --vertex"
_HOSTS: dict[str, Host] = {
    **dict.fromkeys((".py", ".pyw"), "python"),
    **dict.fromkeys((".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".tsx", ".html", ".htm"), "javascript"),
}
_NAME = r"\w+\s*(\[\w*\]\s*)?"
_NAMES = rf"{_NAME}(,\s*{_NAME})*+"
# The first that matches decides.
_SIGNS: list[tuple[Kind | None, str]] = [
    ("compute", r"@compute\b"),
    ("fragment", r"@fragment\b"),
    (None, r"@vertex\b"),
    ("opencl", r"\b(__kernel|kernel\s+void|__global|__constant|get_global_id)\b|#\s*pragma\s+OPENCL"),
    ("compute", r"\b(local_size_[xyz]\w*|gl_(Global|Local)Invocation\w+|gl_WorkGroup\w+|gl_NumWorkGroups)\b"),
    ("fragment", r"\b(gl_Frag\w+|gl_TexCoord|mainImage|discard|dFd[xy]|fwidth)\b"),
    (None, r"\bgl_(Position|(Vertex|Instance)(ID|Index))\b|^[ \t]*attribute\s+\w+\s+\w"),
    ("fragment", rf"\bvarying\b|(^|[;)}}])[ \t]*(\w+[ \t]+){{0,2}}(in|out)\s+(\w+\s+){{1,2}}{_NAMES}[;{{]"),
]
_MAY_HOLD_STRINGS = r'^(?![ \t]*#[ \t]*include).*"|\b(auto|(GL)?char|\w*[sS]tring(_view)?)\b'
_ENTRY_POINT = r"\bvoid\s+(main|mainImage)\s*\([^;{]{0,200}+\{|kernel\s+(__attribute__[^;{]{0,100}?)?void\s+\w+\s*\("
WGSL_ENTRY_POINT = r"@(compute|fragment|vertex)\b[^;{]{0,300}?\bfn\s"


def includes_shdr_header(path: str | os.PathLike[str]) -> bool:
    """Whether a C++ file is a shader too."""
    try:
        text = without_comments(read_source(path).text)
    except (OSError, CompileError):
        return False
    return re.search(rf'#\s*include\s*["<]([^">\n]*[/\\])?{re.escape(CPP_HEADER)}[">]', text) is not None


def holds_an_entry_point(file: SourceFile) -> bool:
    """Whether a file is a compute or fragment shader or a kernel, rather than another stage or a part of a shader."""
    text = without_comments(file.text)
    other_stage = not OTHER_STAGES.keys().isdisjoint(os.path.basename(file.name).lower().split(".")[1:])
    return not other_stage and entry_point_in(file) is not None and _kind_of(text) is not None


def entry_point_in(file: SourceFile) -> Span | None:
    """Where the text has an entry point, whatever conditions stand around it."""
    text = without_comments(file.text)
    if match := re.search(_ENTRY_POINT, text):
        return Span(file, text.count("\n", 0, match.start()) + 1, 1)
    return None


def identify(file: SourceFile, settings: Settings, kind: Kind | None, is_glsl: bool) -> tuple[SourceFile, Kind]:
    suffixes = os.path.basename(file.name).lower().split(".")[1:]
    suffix = next((each for each in reversed(suffixes) if each != "glsl"), "")
    by_suffix = next((each for each, known in _SUFFIXES.items() if suffix in known), None)
    if kind is None and suffix in OTHER_STAGES:
        raise _unsupported(file, OTHER_STAGES[suffix])
    if by_suffix is None and suffixes[-1:] != ["glsl"]:
        file = replace(file, embedded=embedded_shader(file, settings.entry, [kind] if kind else []))
    text = file.embedded.text if file.embedded else file.text
    ahead = [each.text for each in preludes(settings)]
    found = kind or by_suffix or _kind_of("\n".join((text, *settings.defines.values(), *ahead)))
    if found == "opencl" and is_glsl:
        found = "compute"
    if found is None:
        raise _unsupported(file, "vertex")
    if found != "opencl" and not file.embedded and settings.entry not in (None, "main", "mainImage"):
        hint = f"call another function as kernel.functions.{settings.entry}(...)"
        raise CompileError(Span(file, 1, 1), f"a GLSL shader starts at main, not at '{settings.entry}'", hint)
    return file, found


def vertex_shader(file: SourceFile, settings: Settings) -> SourceFile:
    """The file, or the vertex shader among its strings."""
    return replace(file, embedded=embedded_shader(file, settings.entry, [None]))


def host_of(name: str) -> Host:
    """In which language to look for a file's strings."""
    return _HOSTS.get(os.path.splitext(name)[1].lower(), "c")


def _unsupported(file: SourceFile, stage: str) -> CompileError:
    if stage == "vertex":
        return CompileError(Span(file, 1, 1), "vertex shaders are not supported by themselves", _VERTEX_HINT)
    message = f"{stage} shaders are not supported: shdr runs compute and fragment shaders, and OpenCL C"
    return CompileError(Span(file, 1, 1), message)


def _kind_of(text: str) -> Kind | None:
    """None for a vertex shader."""
    code = without_comments(text)
    return next((kind for kind, sign in _SIGNS if re.search(sign, code, re.MULTILINE)), "compute")


def embedded_shader(file: SourceFile, entry: str | None, wanted: list[Kind | None]) -> Embedded | None:
    """The shader among the string literals of a host program, of a `wanted` kind if it has any.

    None if the file is a shader itself.
    """
    host = host_of(file.name)
    if host == "c" and not re.search(_MAY_HOLD_STRINGS, file.text, re.MULTILINE):
        return None
    from shdr.front.text.literals import string_literals

    literals = string_literals(file, host)
    any_entry_point = f"{_ENTRY_POINT}|{WGSL_ENTRY_POINT}"
    shaders = _told_apart([each for each in literals if re.search(any_entry_point, without_comments(each.text))])
    if entry is not None and (named := [each for each in shaders or literals if each.name == entry]):
        return named[0]
    if not shaders and host == "c":
        return None
    kinds = wanted if any(_kind_of(each.text) in wanted for each in shaders) else [*_SUFFIXES]
    runnable = [each for each in shaders if _kind_of(each.text) in kinds]
    if entry is not None:
        runnable = [each for each in runnable if re.search(rf"\b(void|fn)\s+{re.escape(entry)}\s*\(", each.text)]
    if len(runnable) == 1:
        return runnable[0]
    raise _no_single_shader(file, runnable or shaders, entry, several=bool(runnable))


def _told_apart(shaders: list[Embedded]) -> list[Embedded]:
    """Numbers the repeats of a name, so that `entry` can choose each."""
    taken, counts, renamed = {each.name for each in shaders}, Counter[str](), []
    for shader in shaders:
        counts[shader.name] += 1
        while f"{shader.name}_{counts[shader.name]}" in taken and counts[shader.name] > 1:
            counts[shader.name] += 1
        number = counts[shader.name]
        renamed.append(shader._replace(name=f"{shader.name}_{number}") if number > 1 else shader)
    return renamed


def _no_single_shader(file: SourceFile, shaders: list[Embedded], entry: str | None, several: bool) -> CompileError:
    if not shaders:
        return CompileError(Span(file, 1, 1), "no string in this file holds a shader")
    offset = shaders[0].marks[0][1]
    span = Span(file, file.text.count("\n", 0, offset) + 1, offset - file.text.rfind("\n", 0, offset))
    names = [each.name for each in shaders]
    if several:
        return SeveralEntries(span, "shaders", names)
    if entry is None:
        return CompileError(span, "this file holds only vertex shaders, which are not supported alone", _VERTEX_HINT)
    message = f"this file holds no shader named '{entry}', but {', '.join(names)}"
    return CompileError(span, message, did_you_mean(entry, names))
