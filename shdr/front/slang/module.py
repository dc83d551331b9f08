"""A source in HLSL or Slang, as the SPIR-V modules that it compiles to."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial

from shdr.front.slang import compiler, diagnostics, dialect, entries, reflection
from shdr.front.slang.compiler import Output
from shdr.front.slang.dialect import Dialect
from shdr.front.slang.entries import Declared
from shdr.front.slang.files import Files
from shdr.front.spirv import Provenance, SpirvModule, with_vertex_stage
from shdr.front.text.settings import Settings
from shdr.ir.module import EntryPoint, Module, choose
from shdr.ir.program import Language, Program, Stage
from shdr.support.errors import CompileError
from shdr.support.span import SourceFile, Span

# Direct3D's layouts; names, lines and resources' types; image formats left to the host's arrays.
_OPTIONS = """
    -target spirv -O0 -g1 -matrix-layout-column-major -fvk-use-dx-layout -fvk-use-entrypoint-name -fspv-reflect
    -default-image-format-unknown -enable-machine-readable-diagnostics"""
_KEEPER = "shdr_keeps_resources"  # an entry point of our own


def read(file: SourceFile, settings: Settings, stage: Stage | None) -> SlangModule:
    return SlangModule(file, settings, stage, "slang")


class SlangModule(Module):
    """One run of Slang serves all the entry points that it finds for itself. Any other takes a run of its own."""

    def __init__(self, file: SourceFile, settings: Settings, stage: Stage | None, language: Language) -> None:
        self.language, self._file, self._settings, self._stage = language, file, settings, stage
        self._start, self._files = Span(file, 1, 1), Files(file, settings, is_hlsl=language == "hlsl")
        self._whole: SpirvModule | None = None
        self._find_entry_points()

    def _find_entry_points(self) -> None:
        """The source may fail to compile as a whole, and still compile for one entry point."""
        file, stage = self._file, self._stage
        with suppress(CompileError):
            self._whole = self._compiled([])
        code = entries.code_of(file.text)
        kernels = entries.unity_kernels(code)
        self._declared = kernels or entries.graphics_shaders(code)
        marked = self._whole.all_entry_points if self._whole else []
        self._marked = {each.name: each for each in marked if each.name != _KEEPER}
        own = {name: EntryPoint(name, each.stage, Span(file, each.line, 1)) for name, each in self._declared.items()}
        self._all = list((own if kernels else self._marked | own | self._marked).values())
        stages = [stage] if stage else ["compute", "fragment"]
        self.entry_points = [each for each in self._all if each.stage in stages]

    def program(self, entry: str | None = None) -> Program:
        if entry is None and not (self._whole or self._declared):
            self._compiled([])  # which raises the error
            self._find_entry_points()
        vertex_shaders = [partial(self._alone, each.name) for each in self._all if each.stage == "vertex"]
        return with_vertex_stage(self._alone(entry or self._only_entry()), vertex_shaders)

    def _only_entry(self) -> str:
        if chosen := choose(self.entry_points, None, self._start):
            return chosen.name
        hint = "name it with entry=, and for a pixel shader give kind='fragment'"
        raise CompileError(self._start, f"no function is marked as a {self._stage or 'compute or pixel'} shader", hint)

    def _alone(self, name: str) -> Program:
        known = next((each for each in self._all if each.name == name), None)
        if (known and known not in self.entry_points and known.stage != "vertex") or not (
            known or not self._whole or name in self._files.words()
        ):
            choose(self.entry_points, name, self._start)
        stage, _, defines = self._declared.get(name) or Declared(known.stage if known else self._stage or "compute", 1)
        module = self._whole if name in self._marked and not defines else None
        module = module or self._compiled([*(f"-D{each}" for each in defines), "-entry", name, "-stage", stage])
        return module.program_of(name, stage)

    def _compiled(self, more: list[str]) -> SpirvModule:
        output = self._in_some_dialect(more)
        if not output.code:
            raise diagnostics.error(output.diagnostics, self._files.source, self._start)
        order, semantics = reflection.parameter_names(output.reflection), reflection.semantics(output.reflection)
        sizes, is_precise = reflection.wave_sizes(output.reflection), "precise" in self._files.words()
        provenance = Provenance(self.language, self._files.source, order, semantics, sizes, is_precise)
        return SpirvModule(replace(self._file, text="", binary=output.code), self._settings, None, provenance)

    def _in_some_dialect(self, more: list[str]) -> Output:
        """From the first in which the source compiles, or else from the one that finds the least wrong with it."""
        failures = []
        for each in Dialect if self.language == "hlsl" else [None]:
            output = self._with_unused_resources(partial(self._run, each), more)
            if output.code or not (count := diagnostics.error_count(output.diagnostics)):
                return output
            failures.append((count, each is not Dialect.LENIENT, output))
        return min(failures, key=lambda failure: failure[:2])[2]

    def _with_unused_resources(self, run: Callable[..., Output], more: list[str]) -> Output:
        """A call may give resources that the shader does not use, so Slang is asked to keep them.

        It fails if one is a ByteAddressBuffer, which an entry point of our own then uses. If all else fails, they go.
        """
        with suppress(compiler.Crash):
            output = run(["-preserve-params", *more])
            if not output.code and (buffers := list(reflection.byte_address_buffers(output.reflection))):
                uses = "".join(f'printf("%u", {each}.Load(0)); ' for each in buffers)
                keeper = f'[shader("compute")] [numthreads(1, 1, 1)] void {_KEEPER}() {{ {uses}}}'
                output = run(["-preserve-params", *more, *(["-entry", _KEEPER] if more else [])], keeper)
            if output.code:
                return output
        return run(more)

    def _run(self, hlsl: Dialect | None, more: list[str], appendix: str = "") -> Output:
        """What the files say decides how Slang is run, but only a run tells which files are included."""
        previous, output = None, None
        while (request := self._request(hlsl, appendix)) != previous:
            previous = arguments, text, counted = request
            output = compiler.run(arguments + more, text, partial(self._files.read, counted=counted), self._start)
        assert output
        return output

    def _request(self, hlsl: Dialect | None, appendix: str) -> tuple[list[str], str, list[str]]:
        """Slang's arguments, the text that it starts from, and the buffers that need counters."""
        settings, words = self._settings, self._files.words()
        counted = dialect.counted_buffers(self._files.code()) if hlsl else []
        root = self._files.root(dialect.preface(hlsl, words) if hlsl else "", dialect.counters(counted) + appendix)
        arguments = [*(dialect.options(hlsl) if hlsl else ["-lang", "slang"]), root.name, *_OPTIONS.split()]
        arguments += [f"-I{folder}" for folder in settings.include_dirs]
        arguments += [f"-D{name}={text}" for name, text in settings.defines.items() if "(" not in name]
        if "precise" in words:  # Slang ignores the word, and would simplify floats
            arguments += ["-fp-mode", "precise"]
        return arguments, root.text, counted
