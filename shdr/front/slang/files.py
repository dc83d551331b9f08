"""The files that Slang sees. It gets each from here, so any encoding will do, and a pickled kernel needs no files."""

from __future__ import annotations

import os
import re
from contextlib import suppress

from shdr.front.text.includes import preludes
from shdr.front.text.reading import read_source
from shdr.front.text.settings import Settings
from shdr.support.errors import CompileError
from shdr.support.span import SourceFile, Span

# Common HLSL that Slang refuses: an old name of `uint`, and hints on a `switch`.
_REFUSED = re.compile(r"\b(unsigned[ \t]+int)\b|\[(?:branch|flatten|forcecase|call)\](?=\s*switch\b)")


def _respelled(found: re.Match[str]) -> str:
    """As long as what it replaces, so that columns stay as they are."""
    return ("uint" if found[1] else "").ljust(len(found[0]))


class Files:
    """Those of one source, by their normalised paths."""

    def __init__(self, main: SourceFile, settings: Settings, *, is_hlsl: bool) -> None:
        self._main, self._settings, self._is_hlsl = main, settings, is_hlsl
        self._path = os.path.normpath(main.name)
        self._preludes = {os.path.abspath(each.name): each for each in preludes(settings)}
        self._known = {self._path: main, **self._preludes}

    def source(self, name: str) -> SourceFile | None:
        """One that has been read."""
        return self._known.get(os.path.normpath(name))

    def read(self, name: str) -> str | None:
        path, includes = os.path.normpath(name), self._settings.includes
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
        return _REFUSED.sub(_respelled, text) if self._is_hlsl else text

    def mention(self, word: str) -> bool:
        return any(re.search(rf"\b{re.escape(word)}\b", each.text) for each in self._known.values())

    def root(self, appendix: str) -> SourceFile:
        """Where Slang starts: the source, or a file around it for preludes, macros with parameters and `appendix`.

        Its name starts with a folder, so it cannot be taken for an option.
        """
        defines = self._settings.defines
        lines = [f"#define {name} {text}" for name, text in defines.items() if "(" in name]
        if not (lines or self._preludes or appendix):
            return SourceFile(os.path.join(os.curdir, self._path), self._main.text)
        for path in (*self._preludes, os.path.basename(self._path)):
            if re.search(r'["\n]', path):
                raise CompileError(Span(self._main, 1, 1), f"Slang cannot include a file whose path is {path!r}")
            lines.append('#include "{}"'.format(path.replace("\\", "/")))
        root = SourceFile(os.path.join(os.curdir, f"{self._path}.root"), "\n".join([*lines, appendix]))
        self._known[os.path.normpath(root.name)] = root
        return root
