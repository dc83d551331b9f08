"""`Kernel`, and the two ways to get one."""

from __future__ import annotations

import functools
import os
import pickle
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from shdr.conventions import loading, stored
from shdr.front import languages, modules
from shdr.ir.analysis.usage import Usage
from shdr.ir.module import Module
from shdr.ir.program import Kind, Program, Size
from shdr.runtime import display, grids, interface, pickles
from shdr.runtime.binding.names import Names
from shdr.runtime.interface import Resource
from shdr.runtime.options import OptionArguments, Options, padded, sizes, workgroup_size
from shdr.runtime.runner import Runner
from shdr.runtime.steps import Launch, Step
from shdr.support import limits
from shdr.support.errors import CompileError, ShdrError
from shdr.support.lazy import cached_property

if TYPE_CHECKING:
    from shdr.runtime.functions import Functions

_MOST_REMEMBERED = 256  # launch sizes


def load(path: str | os.PathLike[str], **options: Unpack[OptionArguments]) -> Kernel:
    """Reads a shader or a kernel from a file, and checks it. Machine code is made at the first call.

    language: "glsl", "opencl", "spirv", "wgsl", "hlsl" or "slang"; by default the suffix decides, or else the content.
    kind: "compute", "fragment" or "opencl"; by default it is found in the same way.
    defines: macros, as {name: text or number}.
    include_dirs: folders to search after the including file's own.
    constants: specialization constants, by name or by id.
    local_size: the workgroup size, in place of the shader's.
    entry: which entry point, OpenCL kernel or embedded shader.
    prelude: files to read ahead of the source, after its `#version`.
    vertex: the path of a vertex shader that gives a fragment shader its inputs; "PATH:ENTRY" chooses one of several.
    unset: "zero" lets a call leave out uniforms that the shader reads.
    check: True runs under the checker; "nan" also stops where a NaN or an infinity arises.
    ignore: findings to leave out, each "KIND", "KIND:FILE" or "KIND:FILE:LINE".
    limits: "webgpu", "vulkan", "opengl" or "opencl" refuses what not every such device offers.
    engine: "numba", "python" or "gpu".
    subgroup_size: 4, 8, 16, 32 (the default) or 64.
    threads: how many cores to use; all by default.
    timeout: seconds after which a call raises `Timeout`.
    """
    if "\n" in (name := os.fsdecode(path)) and not os.path.exists(name):
        raise FileNotFoundError("load takes the path of a file; for source text, use shdr.compile")
    return Kernel(Origin(name), Options().changed(options)).loaded()


def compile(text: str | bytes, **options: Unpack[OptionArguments]) -> Kernel:
    """Like `load`, for source text or the bytes of a SPIR-V module."""
    if isinstance(text, bytearray | memoryview):
        text = bytes(text)
    if not isinstance(text, str | bytes):
        raise TypeError(f"compile takes source text, not {type(text).__name__}; for a file, use shdr.load")
    try:
        return Kernel(Origin(None, text), Options().changed(options)).loaded()
    except CompileError as error:
        if isinstance(text, str) and re.fullmatch(r"[^\n;{#]+\.[a-zA-Z]+", text):
            raise CompileError(error.span, "compile takes source text", "for a file, use shdr.load") from None
        raise


@dataclass(frozen=True, slots=True)
class Origin:
    """Where a source comes from. Once it has been read, no file is needed again."""

    path: str | None
    text: str | bytes | None = None
    name: str = "<shader>"
    includes: Mapping[str, str] = field(default_factory=dict)
    vertices: Mapping[str, str | bytes] = field(default_factory=dict)  # the content of the vertex shader, by its path


@dataclass(frozen=True, slots=True)
class _Loaded:
    module: Module | None  # None if the program came from the cache
    runner: Runner


class Kernel:
    """A loaded shader. `kernel[workgroups](...)`, `kernel.over(invocations)(...)` and `kernel(...)` run it."""

    def __init__(self, origin: Origin, options: Options, probes: tuple[Any, ...] = ()) -> None:
        self._origin, self._options, self._probes = origin, options, probes
        self._launches: dict[object, Launch] = {}
        self._resized: dict[Size, Kernel] = {}
        self._loaded: _Loaded | None = None

    def loaded(self) -> Kernel:
        """Reads and checks the source, if that has not happened yet."""
        self._load()
        return self

    def _load(self, *, with_module: bool = False) -> _Loaded:
        if self._loaded is None or (with_module and self._loaded.module is None):
            self._loaded = self._read(with_module)
        return self._loaded

    @limits.without_collection()
    def _read(self, with_module: bool) -> _Loaded:
        origin, options = self._origin, self._options
        settings = options.settings(origin.includes)
        name, content = origin.name, origin.text
        if content is None:
            content = languages.read(name := origin.path or "")
        vertex = _vertex_shader(options.vertex, origin) if options.vertex else None
        shader, request = loading.Content(name, content), (options.language, options.kind, vertex)
        slot, module = stored.CacheEntry[stored.CachedProgram](settings, shader, *request), None
        needs_module = with_module or options.engine == "gpu" or options.limits == "webgpu"
        if found := None if needs_module else slot.read():
            file, runner = found.file, Runner(found.program, options, self._probes, usage=found.usage)
        else:
            file, module, program = loading.load(shader, settings, *request)
            _require_portable(module, options)
            runner = Runner(program, options, self._probes, module)
            if not needs_module and stored.is_storable(program):
                slot.write(stored.CachedProgram(file, program, runner.usage))
        if self._loaded:
            runner.ignored = self._loaded.runner.ignored
        vertices = {vertex.name: vertex.content} if vertex else {}
        self._origin = Origin(origin.path, file.binary or file.text, name, settings.includes, vertices)
        return _Loaded(module, runner)

    def with_options(self, **options: Unpack[OptionArguments]) -> Kernel:
        """The same source with some options changed. `defines` and `constants` add to the present ones."""
        current = self._options
        if self._loaded and (given := options.get("constants")) and isinstance(given, Mapping):
            replaced = [
                (each.name, each.id) for each in self.program.constants if each.name in given or each.id in given
            ]
            kept = {key: value for key, value in current.constants.items() if not any(key in pair for pair in replaced)}
            current = replace(current, constants=kept)
        return Kernel(self._origin, current.changed(options), self._probes).loaded()

    def __getitem__(self, groups: int | tuple[int, ...]) -> Launch:
        """A launch of so many workgroups, along one to three axes."""
        try:
            return self._launches[groups]
        except (KeyError, TypeError):
            counts = sizes("the count of workgroups", groups, least=0)
        launch = Launch(self, grids.of_groups(counts, (1, 1, 1) if self.kind == "fragment" else self.local_size))
        return self._remember(groups if isinstance(groups, int | tuple) else counts, launch)

    __iter__ = None  # which `__getitem__` would otherwise provide, without end

    def over(
        self,
        *invocations: int | tuple[int, ...],
        local_size: int | tuple[int, ...] | None = None,
        offset: int | tuple[int, ...] | None = None,
    ) -> Launch:
        """A launch of so many invocations, along one to three axes.

        GLSL compute rounds up to whole workgroups. To OpenCL it is the global size, and to a fragment shader the
        viewport. Where no local size is given at all, exactly these invocations run.
        """
        key = ("over", invocations, local_size, offset)
        try:
            return self._launches[key]
        except KeyError:
            return self._remember(key, self._launch_over(invocations, local_size, offset))
        except TypeError:
            return self._launch_over(invocations, local_size, offset)

    def _launch_over(self, invocations: tuple[Any, ...], local_size: object, offset: object) -> Launch:
        counts = sizes("the count of invocations", invocations[0] if len(invocations) == 1 else invocations, least=0)
        offsets = () if offset is None else sizes("offset", offset, least=0)
        local = self.program.local_size if local_size is None else workgroup_size("local_size", local_size)
        local = local or grids.chosen_local_size(padded(counts), self.usage)
        kernel = self._with_local_size(local) if self.kind == "compute" else self
        return Launch(kernel, grids.of_invocations(counts, local, offsets, whole_groups=self.kind == "compute"))

    def _with_local_size(self, size: Size) -> Kernel:
        """In GLSL the local size is a constant, which may have sized an array."""
        if size == self.local_size:
            return self
        if size not in self._resized:
            if self.runner.portability:
                self.runner.portability.check_local_size(size)
            self._resized[size] = self.with_options(local_size=size)
            self._resized[size].runner.ignored = self.runner.ignored
        return self._resized[size]

    def _remember(self, key: object, launch: Launch) -> Launch:
        if len(self._launches) >= _MOST_REMEMBERED:
            self._launches.clear()
        self._launches[key] = launch
        return launch

    def __call__(self, /, *args: object, **kwargs: object) -> None:
        """Runs one invocation for each element of the one buffer or image that the shader writes."""
        self._plain(*args, **kwargs)

    def bind(self, /, *args: object, **kwargs: object) -> Step:
        """A plain call, with its arguments checked once."""
        return self._plain.bind(*args, **kwargs)

    @cached_property
    def _plain(self) -> Launch:
        return Launch(self, None)

    @property
    def interface(self) -> Mapping[str, Resource]:
        """The kernel's parameters by name, in the order of their declarations."""
        return self.runner.interface

    def zeros(self, name: str, length: int | tuple[int, ...] | None = None) -> np.ndarray:
        """A new array with the layout of a block, a member or a pointer, whose open array has `length` elements."""
        return interface.zeros(self.names.resolve(name), length)

    @cached_property
    def functions(self) -> Functions:
        """The source's functions, to be called on single values or on arrays of them."""
        from shdr.runtime.functions import Functions

        return Functions(self)

    @property
    def local_size(self) -> Size:
        """The workgroup size."""
        return self.program.local_size or (1, 1, 1)

    @property
    def kind(self) -> Kind:
        return self.program.kind

    @property
    def path(self) -> str | None:
        return self._origin.path

    @property
    def ignored(self) -> dict[str, int]:
        """For each entry of `ignore`, how many different findings it has matched in this kernel's launches."""
        return {entry: len(findings) for entry, findings in self.runner.ignored.items()}

    # The rest of shdr needs the following, which are no part of the stable interface.

    @property
    def runner(self) -> Runner:
        return self._load().runner

    @property
    def program(self) -> Program:
        return self.runner.program

    @property
    def module(self) -> Module:
        module = self._load(with_module=True).module
        assert module
        return module

    @property
    def names(self) -> Names:
        return self.runner.names

    @property
    def usage(self) -> Usage:
        return self.runner.usage

    def __reduce__(self) -> tuple[Any, ...]:
        origin = self._origin
        if origin.text is None:  # imported, and not used yet
            origin = self.loaded()._origin
        return pickles.reduced(
            "Kernel", state=pickle.dumps([pickles.fields_of(each) for each in (origin, self._options)])
        )

    def __repr__(self) -> str:
        try:
            return display.summary(self.runner)
        except (ShdrError, OSError):  # an imported shader may need defines
            return f"<shdr.Kernel from {self.path!r}, which does not load as it is>"

    def _repr_html_(self) -> str:
        return display.html(self.runner)


Kernel.__doc__ = display.InstanceDoc(Kernel.__doc__)  # type: ignore[assignment]


def _require_portable(module: Module, options: Options) -> None:
    if options.limits == "webgpu":
        with modules.translating():
            if errors := module.portability_errors():
                raise CompileError.of(errors)


def _vertex_shader(option: str, origin: Origin) -> loading.Content:
    path, entry = option, None
    if (match := re.fullmatch(r"(.+):(\w+)", option)) and not (option in origin.vertices or os.path.exists(option)):
        path, entry = match.groups()
    return loading.Content(path, origin.vertices[path] if path in origin.vertices else languages.read(path), entry)


def with_probes(kernel: Kernel, *probes: object) -> Kernel:
    """The same kernel, with coverage or tracing."""
    return Kernel(kernel._origin, kernel._options, (*kernel._probes, *probes)).loaded()


@functools.lru_cache(64)
def _restored(state: bytes) -> Kernel:
    """A worker that is sent one kernel with every task translates it once."""
    origin, options = pickle.loads(state)
    return Kernel(Origin(**origin), Options(**options))


def _unpickled(state: bytes) -> Kernel:
    """Named by the pickles of version 0.1."""
    return _restored(pickles.upgraded_kernel(state))
