"""Godot's `.glsl` files, in which `#[compute]`, `#[vertex]`, `#[fragment]` and `#[versions]` each start a section."""

from __future__ import annotations

import re
from dataclasses import replace

from shdr.conventions.sections import Sections, blank
from shdr.front.text.reading import without_comments
from shdr.front.text.settings import Settings
from shdr.ir.module import EntryPoint, choose
from shdr.support.errors import CompileError
from shdr.support.span import SourceFile, Span

_HEADING = re.compile(r"^[ \t]*#\[(\w+)\]", re.MULTILINE)
_SECTIONS = ("versions", "compute", "vertex", "fragment")
_VERSION = re.compile(r'(\w+)\s*=\s*"((?:[^"\\]|\\.)*)"')
_DEFINE = re.compile(r"#\s*define\s+(\w+(?:\([^)]*\))?)[ \t]*(.*)")
# Where the engine puts a version's defines, and a material's code.
_SLOT = re.compile(r"\s*#(VERSION_DEFINES|GLOBALS|MATERIAL_UNIFORMS|CODE)\b")


def sections(file: SourceFile, settings: Settings) -> Sections | None:
    """`settings.entry` chooses among the versions."""
    present = _HEADING.findall(without_comments(file.text)) if "#[" in file.text else []
    if set(_SECTIONS).isdisjoint(present):
        return None
    start = Span(file, 1, 1)
    if unknown := [name for name in present if name not in _SECTIONS]:
        raise CompileError(start, f"the stage #[{unknown[0]}] is not supported")
    if "compute" not in present and "fragment" not in present:
        raise CompileError(start, "this file has neither a #[compute] nor a #[fragment] section")
    defines = _version_defines(file, settings.entry) if "versions" in present else {}

    def of(name: str) -> Settings:
        excerpts = {file.name: _section(file.text, name)}
        return replace(settings, entry=None, defines={**defines, **settings.defines}, excerpts=excerpts)

    if "compute" in present:
        return Sections("compute", of("compute"))
    if "vertex" not in present:
        return Sections("fragment", of("fragment"))
    return Sections("fragment", of("fragment"), of("vertex"), lambda program: replace(program, top_row_first=True))


def _section(text: str, name: str) -> str:
    lines, current = [], name  # what comes before any heading belongs to all
    for line in text.split("\n"):
        heading = _HEADING.match(line)
        current = heading[1] if heading else current
        lines.append(line if current == name and not heading and not _SLOT.match(line) else blank(line))
    return "\n".join(lines)


def _version_defines(file: SourceFile, wanted: str | None) -> dict[str, str]:
    versions = dict(_VERSION.findall(without_comments(_section(file.text, "versions"))))
    start = Span(file, 1, 1)
    chosen = choose([EntryPoint(name, "compute", start) for name in versions], wanted, start, "version")
    text = versions[chosen.name].replace("\\n", "\n") if chosen else ""
    return dict(_DEFINE.findall(text))
