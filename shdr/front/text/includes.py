"""Finding the file that an `#include` names."""

from __future__ import annotations

import os
from collections.abc import Container, Sequence
from contextlib import suppress

from shdr.front.text.reading import read_source
from shdr.front.text.settings import Settings
from shdr.support.errors import CompileError, did_you_mean
from shdr.support.span import SourceFile, Span

# The header that lets a C++ compiler read a shader. It has nothing for a shader compiler, so no file is needed.
CPP_HEADER = "shdr.h"


def find_include(name: str, span: Span, includers: Sequence[str], settings: Settings) -> SourceFile:
    """Looks beside the including file, then in `include_dirs`, then beside the files further up the chain."""
    nearest, *outer = (os.path.dirname(path) for path in reversed(includers))
    folders = list(dict.fromkeys((nearest, *settings.include_dirs, *outer)))
    # In GL_ARB_shading_language_include, a leading slash is the root of the search path.
    paths = [os.path.join(folder, each) for each in dict.fromkeys((name, name.lstrip("/"))) for folder in folders]
    for path in map(os.path.normpath, paths):
        if path not in settings.includes and os.path.isfile(path):
            try:
                settings.includes[path] = read_source(path).text
            except OSError as error:
                raise CompileError(span, f"cannot read '{path}': {error.strerror}") from None
        if path in settings.includes:
            return SourceFile(path, settings.includes[path])
        settings.absent.add(path)
    searched = ", ".join(folder or "." for folder in folders)
    hint = _similar_file(paths) or "add its folder with -I or include_dirs"
    raise CompileError(span, f"cannot find '{name}' in {searched}", hint)


def are_unchanged(settings: Settings, pinned: Container[str]) -> bool:
    """Whether each `#include` of an earlier reading would find the same text again. `pinned` paths are not on disk."""
    try:
        is_same = all(path in pinned or read_source(path).text == text for path, text in settings.includes.items())
    except (OSError, CompileError):
        return False
    return is_same and not any(map(os.path.isfile, settings.absent))


def _similar_file(paths: Sequence[str]) -> str | None:
    for folder, name in map(os.path.split, paths):
        with suppress(OSError, ValueError):
            if hint := did_you_mean(name, os.listdir(folder or ".")):
                return hint
    return None


def preludes(settings: Settings) -> list[SourceFile]:
    """Raises `OSError` if one cannot be read."""
    for path in settings.prelude:
        if path not in settings.includes:
            settings.includes[path] = read_source(path).text
    return [SourceFile(path, settings.includes[path]) for path in settings.prelude]
