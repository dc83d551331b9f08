"""A source in HLSL or Slang, as the SPIR-V modules that it compiles to."""

from __future__ import annotations

import os
import re
from contextlib import suppress

from shdr.front.slang import compiler, diagnostics, entries
from shdr.front.slang.entries import Declared
from shdr.front.spirv import SpirvModule
from shdr.front.text.includes import preludes
from shdr.front.text.reading import read_source
from shdr.front.text.settings import Settings
from shdr.ir.module import EntryPoint, Module, choose
from shdr.ir.program import Language, Program, Stage
from shdr.support.errors import CompileError
from shdr.support.span import SourceFile, Span

# Direct3D's layouts; names and lines; resources that are declared but not used; formats left to the host's arrays.
_OPTIONS = """
    -target spirv -O0 -g1 -matrix-layout-column-major -fvk-use-dx-layout -fvk-use-entrypoint-name
    -preserve-params -default-image-format-unknown -enable-machine-readable-diagnostics"""


def read(file: SourceFile, settings: Settings, stage: Stage | None) -> SlangModule:
    return SlangModule(file, settings, stage, "slang")


class SlangModule(Module):
    """One run of Slang serves all the entry points that it finds for itself. Any other takes a run of its own."""

    def __init__(self, file: SourceFile, settings: Settings, stage: Stage | None, language: Language) -> None:
        self.language, self._file, self._settings, self._stage = language, file, settings, stage
        self._start = Span(file, 1, 1)
        self._path = os.path.normpath(file.name)
        self._files: dict[str, SourceFile] = {self._path: file}
        self._whole: SpirvModule | None = None
        self._error: CompileError | None = None
        try:
            self._whole = self._compiled([])
        except CompileError as error:
            self._error = error
        code = entries.code_of(file.text)
        kernels = entries.unity_kernels(code)
        self._declared = kernels or entries.graphics_shaders(code)
        found = {} if kernels or not self._whole else {each.name: each for each in self._whole.entry_points}
        for name, each in self._declared.items():
            found.setdefault(name, EntryPoint(name, each.stage, Span(file, each.line, 1)))
        stages = [stage] if stage else ["compute", "fragment"]
        self.entry_points = [each for each in found.values() if each.stage in stages]

    def program(self, entry: str | None = None) -> Program:
        if entry is None and self._error and not self._declared:
            raise self._error
        name = entry or self._only_entry()
        declared = self._declared.get(name)
        if (
            self._whole
            and not (declared and declared.defines)
            and name in (each.name for each in self._whole.entry_points)
        ):
            return self._whole.program(name)
        if (
            not any(re.search(rf"\b{re.escape(name)}\b", each.text) for each in self._files.values())
            and not self._error
        ):
            choose(self.entry_points, name, self._start)
        stage, _, defines = declared or Declared(self._stage or "compute", 1)
        arguments = [f"-D{each}" for each in defines] + ["-entry", name, "-stage", stage]
        return self._compiled(arguments).program()

    def _only_entry(self) -> str:
        if chosen := choose(self.entry_points, None, self._start):
            return chosen.name
        hint = "name it with entry=, and for a pixel shader give kind='fragment'"
        raise CompileError(self._start, f"no function is marked as a {self._stage or 'compute or pixel'} shader", hint)

    def _compiled(self, more: list[str]) -> SpirvModule:
        settings = self._settings
        arguments = [*_OPTIONS.split(), *(f"-I{folder}" for folder in settings.include_dirs)]
        arguments += [f"-D{name}={text}" for name, text in settings.defines.items() if "(" not in name]
        if re.search(r"\bprecise\b", entries.code_of(self._file.text)):  # Slang heeds the word only with this option
            arguments += ["-fp-mode", "precise"]
        root = self._root()
        path = os.path.join(os.curdir, root.name)  # which then cannot be taken for an option
        output = compiler.run(["-lang", self.language, path, *arguments, *more], root.text, self._read, self._start)
        if not output.code:
            raise diagnostics.error(output.diagnostics, self._source, self._start)
        module = SourceFile(self._file.name, "", binary=output.code)
        return SpirvModule(module, settings, self._stage, self.language, self._source)

    def _root(self) -> SourceFile:
        """The file that Slang starts from. One of our own if there are preludes, or macros that -D cannot define."""
        lines = [f"#define {name} {text}" for name, text in self._settings.defines.items() if "(" in name]
        paths = [os.path.abspath(each.name) for each in preludes(self._settings)]
        if not lines and not paths:
            return SourceFile(self._path, self._file.text)
        self._files.update(zip(paths, preludes(self._settings), strict=True))
        for path in (*paths, os.path.basename(self._path)):
            if re.search(r'["\n]', path):
                raise CompileError(self._start, f"Slang cannot include a file whose path is {path!r}")
            lines.append('#include "{}"'.format(path.replace("\\", "/")))
        name = f"{self._path}.root"
        self._files[name] = SourceFile(name, "\n".join(lines))
        return self._files[name]

    def _source(self, name: str) -> SourceFile | None:
        return self._files.get(_normalised(name))

    def _read(self, name: str) -> str | None:
        """Slang gets every file from here. So it sees any encoding as UTF-8, and a pickled kernel needs no files."""
        path, includes = _normalised(name), self._settings.includes
        if path not in self._files and path not in includes and os.path.isfile(path) and not path.endswith("-module"):
            with suppress(OSError):
                includes[path] = read_source(path).text
        if path in includes:
            self._files.setdefault(path, SourceFile(path, includes[path]))
        if path not in self._files:
            self._settings.absent.add(path)
            return None
        return self._files[path].text


def _normalised(path: str) -> str:
    """HLSL is mostly written on Windows."""
    return os.path.normpath(path.replace("\\", "/"))
