"""From a program's source and build options to its kernels. A program's binary is the same things, as JSON."""

from __future__ import annotations

import functools
import json
import os
import re
import shlex
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from shdr.conventions.stored import CacheEntry, is_storable
from shdr.front import modules, opencl
from shdr.front.opencl.errors import Unsupported
from shdr.front.opencl.predefined import MACROS
from shdr.front.text.preprocessor import preprocess
from shdr.front.text.reading import source_from_text
from shdr.front.text.settings import Settings
from shdr.front.text.tokens import NUMBER, Token
from shdr.hosts.capture import CapturedSource
from shdr.hosts.kernels import HostKernel
from shdr.hosts.opencl.declarations import Declaration, as_text, declarations, linked, with_pragmas
from shdr.ir.analysis.usage import Usage
from shdr.ir.module import Module
from shdr.ir.nodes import Memory, Space
from shdr.ir.program import Program
from shdr.support import limits
from shdr.support.errors import SeveralEntries, ShdrError
from shdr.support.lazy import cached_property

FILE_NAME = "program.cl"  # what messages call a source that came as a string
BINARY_VERSION = 1

_STANDARDS = {"CL1.0": 100, "CL1.1": 110, "CL1.2": 120, "CL2.0": 200, "CL3.0": 300}
# These permit what shdr need not do, or ask for what it always does.
_WITHOUT_EFFECT = """
    -w -Werror -g -O0 -O1 -O2 -O3 -cl-opt-disable -cl-mad-enable -cl-no-signed-zeros -cl-unsafe-math-optimizations
    -cl-finite-math-only -cl-denorms-are-zero -cl-strict-aliasing -cl-kernel-arg-info -cl-no-subgroup-ifp
    -cl-fp32-correctly-rounded-divide-sqrt
""".split()  # noqa: SIM905
_DOUBLE_CONSTANT = re.compile(r"0x.*p[+-]?\d+|[\d.]*(\.\d*|e[+-]?\d+)", re.IGNORECASE)

Pairs = tuple[tuple[str, str], ...]


class BadOptions(ShdrError):
    """Build options that OpenCL does not define."""


class Unit(NamedTuple):
    """A translation unit. `includes` has the text of files, which are then not looked for on disk."""

    text: str
    defines: Pairs = ()
    include_dirs: tuple[str, ...] = ()
    includes: Pairs = ()
    uneven: bool = False  # a launch need not be a whole number of work-groups

    def settings(self) -> Settings:
        return Settings(dict(self.defines), self.include_dirs, includes=dict(self.includes))

    def tokens(self) -> list[Token]:
        return with_pragmas(preprocess(source_from_text(FILE_NAME, self.text), self.settings(), "opencl", MACROS))

    def module(self, settings: Settings) -> Module:
        """Adds the files that it includes to `settings`. Unlike `modules.read`, this keeps nothing alive."""
        return opencl.read(source_from_text(FILE_NAME, self.text), settings)

    def including(self, settings: Settings) -> Unit:
        return self._replace(includes=tuple(settings.includes.items()))


def unit_of(text: str, options: str, headers: Mapping[str, str]) -> Unit:
    defines, folders, flags = {"__OPENCL_C_VERSION__": "120"}, [], set()
    words = iter(_split(options))
    for word in words:
        if word[:2] in ("-D", "-I"):
            if not (value := word[2:] or next(words, "")):
                raise BadOptions(f"{word} needs a value")
            name, equals, meaning = value.partition("=")
            if word[1] == "D":
                defines[name] = meaning if equals else "1"
            else:
                folders.append(value)
        elif word.startswith("-cl-std=") and word[8:].upper() in _STANDARDS:
            defines["__OPENCL_C_VERSION__"] = str(_STANDARDS[word[8:].upper()])
        elif word == "-cl-fast-relaxed-math":
            defines["__FAST_RELAXED_MATH__"] = "1"
        elif word in ("-cl-single-precision-constant", "-cl-uniform-work-group-size", *_WITHOUT_EFFECT):
            flags.add(word)
        else:
            raise BadOptions(f"'{word}' is not a build option that shdr knows")
    uneven = defines["__OPENCL_C_VERSION__"] in ("200", "300") and "-cl-uniform-work-group-size" not in flags
    includes = tuple((os.path.normpath(name), source_from_text(name, text).text) for name, text in headers.items())
    unit = Unit(text, tuple(defines.items()), tuple(folders), includes, uneven)
    if "-cl-single-precision-constant" in flags:
        return Unit(as_text([_single(token) for token in unit.tokens()]), uneven=uneven)
    return unit


def _split(options: str) -> list[str]:
    try:
        return shlex.split(options)
    except ValueError as error:
        raise BadOptions(f"the options cannot be read: {error}") from None


def _single(token: Token) -> Token:
    is_double = token.kind == NUMBER and _DOUBLE_CONSTANT.fullmatch(token.text)
    return token._replace(text=token.text + "f") if is_double else token


def makes_library(link_options: str) -> bool:
    words = _split(link_options)
    for word in words:
        if word not in ("-create-library", "-enable-link-options", "-cl-fast-relaxed-math", *_WITHOUT_EFFECT):
            raise BadOptions(f"'{word}' is not a link option that shdr knows")
    return "-create-library" in words


def link(units: Sequence[Unit]) -> Unit:
    if len(units) == 1:
        return units[0]
    return Unit(as_text(linked([unit.tokens() for unit in units])), uneven=all(unit.uneven for unit in units))


class Build:
    """A unit that has been checked, and has all the files that it included. Its kernels are made as they are asked for.

    They come from the cache on disk if they can, and then the source is not read at all.
    """

    def __init__(self, unit: Unit, names: tuple[str, ...]) -> None:
        self.unit, self.names = unit, names
        self._kernels: dict[str, HostKernel] = {}
        self._module: Module | None = None  # kept only while a kernel is missing, as it is far larger than they are

    def offer(self, module: Module, program: Program | None) -> None:
        """What checking the unit has left, so that it need not be made again."""
        if len(self._kernels) < len(self.names):
            self._module = self._module or module
            if program and program.entry and self._module is module:
                self._add_new(program)

    def kernel(self, name: str) -> HostKernel:
        with modules.translating(), limits.without_collection():
            if name in self._kernels:
                return self._kernels[name]
            if found := self._slot(name).read():
                return self._add(*found)
            self._module = self._module or self.unit.module(self.unit.settings())
            return self._add_new(self._module.program(name))

    def _slot(self, name: str) -> CacheEntry[tuple[Program, Usage]]:
        return CacheEntry(self.unit.settings(), "opencl kernel", self.unit.text, name)

    def _add_new(self, program: Program) -> HostKernel:
        kernel = self._add(program)
        # Kernels share a variable at program scope by sharing its `Memory`, which a stored copy would not.
        if not variables_of(program) and is_storable(program):
            self._slot(program.name).write((program, kernel.usage))
        return kernel

    def _add(self, program: Program, usage: Usage | None = None) -> HostKernel:
        name = program.name
        kernel = self._kernels[name] = HostKernel(program, name, functools.partial(_source, self.unit, name), usage)
        if len(self._kernels) == len(self.names):
            self._module = None
        return kernel

    @cached_property
    def definitions(self) -> dict[str, Declaration]:
        """Those of its functions."""
        return {each.names[-1]: each for each in declarations(self.unit.tokens()) if each.has_body and each.names}


def variables_of(program: Program) -> list[Memory]:
    """Those at program scope."""
    return [memory for memory in program.internal if memory.space is Space.BUFFER and memory.size]


def _source(unit: Unit, name: str) -> CapturedSource:
    if unit.includes:
        return CapturedSource(".cl", as_text(unit.tokens()).encode(errors="replace"), {"entry": name})
    return CapturedSource(".cl", unit.text.encode(errors="replace"), {"entry": name, "defines": dict(unit.defines)})


@limits.without_collection()
def build(unit: Unit) -> Build:
    """Raises `CompileError`."""
    settings = unit.settings()
    slot = CacheEntry[tuple[str, ...]](settings, "opencl unit", unit.text)
    with modules.translating():
        if (names := slot.read()) is not None:
            return _recent(unit.including(settings), names)
        module, program = unit.module(settings), None
        # Asking for the only kernel checks them all. Another unit may yet define what this one lacks.
        with suppress(SeveralEntries, Unsupported):
            program = module.program()
        slot.write(names := tuple(each.name for each in module.entry_points))
        made = _recent(unit.including(settings), names)
        made.offer(module, program)
        return made


_recent = functools.lru_cache(16)(Build)  # hosts often build one source again, for each context


def to_binary(kind: int, unit: Unit) -> bytes:
    return json.dumps({"shdr": BINARY_VERSION, "kind": kind, **unit._asdict()}).encode()


def from_binary(binary: bytes) -> tuple[int, Unit] | None:
    """None unless `to_binary` made it."""
    with suppress(ValueError, TypeError, KeyError, RecursionError):
        fields = json.loads(binary)
        if fields["shdr"] == BINARY_VERSION:
            defines, includes = (tuple((str(a), str(b)) for a, b in fields[key]) for key in ("defines", "includes"))
            folders = tuple(map(str, fields["include_dirs"]))
            return int(fields["kind"]), Unit(str(fields["text"]), defines, folders, includes, bool(fields["uneven"]))
    return None
