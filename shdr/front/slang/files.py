"""The files that Slang sees. It gets each from here, so any encoding will do, and a pickled kernel needs no files."""

from __future__ import annotations

import os
import re
from collections.abc import Collection
from contextlib import suppress

from shdr.front.slang import dialect, entries
from shdr.front.text.includes import preludes
from shdr.front.text.reading import read_source
from shdr.front.text.settings import Settings
from shdr.support.errors import CompileError
from shdr.support.span import SourceFile, Span

_ROOTED_INCLUDE = re.compile(r'(#[ \t]*include[ \t]*)"(/[^"\n]+)"')


class Files:
    """Those of one source, by their normalised paths."""

    def __init__(self, main: SourceFile, settings: Settings, *, is_hlsl: bool) -> None:
        self._main, self._settings, self._is_hlsl = main, settings, is_hlsl
        self._path = os.path.normpath(main.name)
        self._preludes = {os.path.abspath(each.name): each for each in preludes(settings)}
        self._known = {self._path: main, **self._preludes}
        self._root: SourceFile | None = None  # a file of our own around the source

    def source(self, name: str) -> SourceFile | None:
        """One that has been read."""
        return self._known.get(os.path.normpath(name))

    def read(self, name: str, counted: Collection[str]) -> str | None:
        """`counted` names the buffers that need counters."""
        path, includes = os.path.normpath(name), self._settings.includes
        if self._root and path == os.path.normpath(self._root.name):
            return self._root.text
        is_precompiled = path.endswith(".slang-module")
        if path not in self._known and path not in includes and os.path.isfile(path) and not is_precompiled:
            with suppress(OSError):
                includes[path] = read_source(path).text
        if path in includes:
            self._known.setdefault(path, SourceFile(path, includes[path]))
        if path not in self._known:
            self._settings.absent.add(path)
            return None
        text = self._known[path].text
        return dialect.respelled(_ROOTED_INCLUDE.sub(self._unrooted, text), counted) if self._is_hlsl else text

    def _unrooted(self, include: re.Match[str]) -> str:
        """Unity looks for "/Noise.cginc" beside the file that includes it."""
        exists = os.path.normpath(include[2]) in self._settings.includes or os.path.isfile(include[2])
        return include[0] if exists else f'{include[1]} "{include[2][1:]}"'

    def code(self) -> str:
        """Of the files that have been read so far."""
        return "\n".join(entries.code_of(each.text) for each in self._known.values())

    def words(self) -> set[str]:
        return set(re.findall(r"\w+", self.code()))

    def root(self, preface: str, appendix: str) -> SourceFile:
        """Where Slang starts: the source, or a file around it for preludes, macros with parameters and those texts.

        Its name starts with a folder, so it cannot be taken for an option.
        """
        defines = self._settings.defines
        lines = [preface] if preface else []
        lines += [f"#define {name} {text}" for name, text in defines.items() if "(" in name]
        if not (lines or self._preludes or appendix):
            return SourceFile(os.path.join(os.curdir, self._path), self._main.text)
        for path in (*self._preludes, os.path.basename(self._path)):
            if re.search(r'["\n]', path):
                raise CompileError(Span(self._main, 1, 1), f"Slang cannot include a file whose path is {path!r}")
            lines.append('#include "{}"'.format(path.replace("\\", "/")))
        self._root = SourceFile(os.path.join(os.curdir, f"{self._path}.root"), "\n".join([*lines, appendix]))
        return self._root
