"""From a file's content to a program, with its host's conventions applied and its vertex stage linked."""

from __future__ import annotations

import os
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from shdr.conventions import godot, others, retroarch, shadertoy
from shdr.conventions.sections import Sections
from shdr.front import languages, modules
from shdr.front.languages import Source
from shdr.front.text.reading import source_from_bytes, source_from_text
from shdr.front.text.settings import Settings
from shdr.ir.module import Module, choose
from shdr.ir.program import Kind, Language, Program
from shdr.ir.stages import FragmentProgram, VertexProgram
from shdr.support.errors import BindingError, CompileError
from shdr.support.span import SourceFile, Span

_PLAIN_SUFFIXES = ("", ".glsl", ".slang", ".frag", ".fs", ".fsh", ".comp", ".shader", ".txt")  # not a host program's


class Content(NamedTuple):
    name: str
    content: str | bytes
    entry: str | None = None


class LoadedProgram(NamedTuple):
    file: SourceFile
    module: Module
    program: Program


def load(
    shader: Content, settings: Settings, language: Language | None, kind: Kind | None, vertex: Content | None = None
) -> LoadedProgram:
    """`language` and `kind` are the options of those names."""
    file = _text_of(shader) if language in (None, "glsl") and kind != "opencl" else None
    with modules.translating(), others.named(file, settings):
        sections = file and _sections(file, settings, kind)
        if file and sections:
            return _load_sections(file, sections, settings, vertex)
        source = languages.identify(shader.name, shader.content, settings, language, kind)
        first = vertex and _vertex_file(vertex, settings)
        module, program = _linked(source, settings, first)
    others.refuse_if_unfinished(file, settings, program)
    return LoadedProgram(source.file, module, program)


def _text_of(shader: Content) -> SourceFile | None:
    name, content, _ = shader
    if isinstance(content, str):
        return source_from_text(name, content)
    return (
        None if content.startswith(languages.SPIRV_MAGIC) or name.endswith(".spv") else source_from_bytes(name, content)
    )


def _sections(file: SourceFile, settings: Settings, kind: Kind | None) -> Sections | None:
    if os.path.splitext(file.name)[1].lower() not in _PLAIN_SUFFIXES:
        return None
    return godot.sections(file, settings) or (None if kind == "compute" else retroarch.sections(file, settings))


def _load_sections(file: SourceFile, sections: Sections, settings: Settings, vertex: Content | None) -> LoadedProgram:
    source = Source(file, "glsl", sections.kind)
    own = (source, sections.vertex) if sections.vertex else None
    module, program = _linked(source, sections.main, _vertex_file(vertex, settings) if vertex else own)
    return LoadedProgram(file, module, sections.finish(program) if isinstance(program, FragmentProgram) else program)


def _vertex_file(vertex: Content, settings: Settings) -> tuple[Source, Settings]:
    settings = replace(settings, entry=vertex.entry, prelude=(), local_size=None)
    return languages.identify_vertex(vertex.name, vertex.content, settings), settings


def _linked(source: Source, settings: Settings, vertex: tuple[Source, Settings] | None) -> tuple[Module, Program]:
    if vertex is None:
        return _main_stage(source, settings)
    from shdr.lower.stages import link

    own, shared = _constants_by_stage(source, settings, *vertex)
    module, second = _main_stage(source, replace(settings, constants=own))
    if not isinstance(second, FragmentProgram):
        if second.stage != "fragment":
            raise BindingError(f"a vertex shader feeds a fragment shader, which {source.file.name} is not")
        return module, second
    return module, link(_vertex_stage(vertex[0], replace(vertex[1], constants=shared)), second)


def _main_stage(source: Source, settings: Settings) -> tuple[Module, Program]:
    is_glsl_fragment = (source.language, source.kind) == ("glsl", "fragment")
    return modules.load(source, settings, shadertoy.read if is_glsl_fragment else None)


def _vertex_stage(source: Source, settings: Settings) -> VertexProgram:
    module, start = modules.read(source.file, settings, source.language, "vertex"), Span(source.file, 1, 1)
    entry_points = [each for each in module.entry_points if each.stage == "vertex"]
    chosen = choose(entry_points, None if source.file.embedded else settings.entry, start, "vertex shader")
    program = chosen and module.program(chosen.name)
    if not isinstance(program, VertexProgram):
        raise CompileError(start, "there is no vertex shader's entry point here")
    return program


def _constants_by_stage(
    source: Source, settings: Settings, vertex: Source, vertex_settings: Settings
) -> tuple[dict[str | int, bool | int | float], dict[str | int, bool | int | float]]:
    """A stage refuses a name that it lacks, so each gets those that it declares, and the fragment stage any other."""
    given = dict(settings.constants)
    own, shared = given, given
    with suppress(CompileError, BindingError):  # a stage that cannot do without its constants gets them all
        if any(isinstance(key, str) for key in given):
            first = {each.name for each in _vertex_stage(vertex, replace(vertex_settings, constants={})).constants}
            shared = {key: value for key, value in given.items() if isinstance(key, int) or key in first}
            second = {each.name for each in _main_stage(source, replace(settings, constants={}))[1].constants}
            own = {key: value for key, value in given.items() if key in second or key not in first}
    return own, shared
