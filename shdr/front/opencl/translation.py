"""From a source file to the program of one of its kernels."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

from shdr.front.opencl import functions, host_calls, predefined, spaces, statements
from shdr.front.opencl.context import Context, Unit
from shdr.front.opencl.declaring import declarations
from shdr.front.opencl.declaring.interface import Interface
from shdr.front.opencl.errors import Unsupported, error_at
from shdr.front.opencl.evaluating import expressions
from shdr.front.opencl.evaluating.values import number
from shdr.front.opencl.parsing.parser import Parser
from shdr.front.opencl.scope import Routine, Scope
from shdr.front.opencl.types import Qualified
from shdr.front.text.preprocessor import preprocess
from shdr.front.text.settings import Settings
from shdr.front.text.tokens import Preprocessed
from shdr.ir.module import EntryPoint, Module, choose
from shdr.ir.nodes import Call, Const, Function, Space
from shdr.ir.program import Program, Size, Stage
from shdr.ir.signatures import Signature
from shdr.ir.types import BOOL, I32
from shdr.lower import host_calls as lower_calls
from shdr.lower.types import VOID
from shdr.support import limits
from shdr.support.errors import CompileError
from shdr.support.span import SourceFile, Span

_RULES = {**declarations.RULES, **expressions.RULES, **statements.RULES, **functions.RULES}


def read(file: SourceFile, settings: Settings, stage: Stage | None = None) -> Translation:
    return Translation(file, settings)


class Translation(Module):
    """Every function of the file itself is checked, once, and of its includes those that are called."""

    language = "opencl"

    def __init__(self, file: SourceFile, settings: Settings) -> None:
        source = preprocess(file, settings, "opencl", predefined.MACROS)
        self._start, self._local_size = Span(file, 1, 1), settings.local_size
        self._unit = unit = Unit(Parser(source), _RULES, Scope(_built_in_scope(source)), fuse=_may_fuse(source))
        outside = Context(unit)
        for declaration in unit.parser.declarations():
            statements.execute(outside, declaration)
        unit.raise_errors()
        self._deferred = outside.deferred

        overloads = [symbol for symbol in unit.scope.names.values() if isinstance(symbol, list)]
        self._routines = [routine for each in overloads for routine in each if routine.definition]
        self._unchecked = [routine for routine in self._routines if routine.span.file.name not in settings.includes]
        self._kernels = {EntryPoint(each.name, "compute", each.span): each for each in self._routines if each.is_kernel}
        self.entry_points = list(self._kernels)

    def program(self, entry: str | None = None) -> Program:
        if entry is not None:
            self._unit.scope.find(entry)  # raises what its declaration did
        elif self._deferred and not self._kernels:  # a kernel's own parameters may be what is unsupported
            raise self._deferred
        with self._translating():
            if entry is None and len(self._kernels) > 1:
                self._check_the_rest(None)  # errors say more than the list of names does
            chosen = choose(self.entry_points, entry, self._start, "kernel")
            if chosen:
                program = self._kernel_program(self._kernels[chosen])
            else:
                self._check_the_rest(None)
                program = Program(self._start.file.name, "compute", None, language="opencl")
            program.functions = [each.lowered.function for each in self._routines if each.lowered and not each.deferred]
        return program

    @contextmanager
    def _translating(self) -> Iterator[None]:
        """Programs share the functions translated so far, unless those are broken or were completed for one program."""
        try:
            with limits.without_collection():
                yield
        except BaseException:
            self._forget()
            raise
        if self._unit.space_of.body:
            self._forget()

    def _forget(self) -> None:
        self._unit.errors, self._unit.space_of = [], spaces.declare()
        for routine in self._routines:
            routine.lowered, routine.finished = None, False

    def _check_the_rest(self, kernel: Routine | None) -> None:
        for routine in self._unchecked:
            if routine is not kernel:
                functions.translated(self._unit, routine)
        self._unit.raise_errors()
        self._unchecked = []

    def signatures(self) -> Mapping[str, Sequence[Signature]]:
        found: dict[str, list[Signature]] = {}
        for routine in self._routines:
            if not routine.is_kernel:
                found.setdefault(routine.name, []).append(host_calls.signature(routine))
        return found

    def function_program(self, whole: Program, name: str, overload: int) -> Program:
        routine = [each for each in self._routines if each.name == name][overload]
        cx = Context(self._unit)
        with self._translating(), cx.at(routine.span):
            wrapper = host_calls.wrapper(cx, routine)
            self._unit.raise_errors()
            if cx.deferred:
                raise cx.deferred
            bare = Program(f"call_{name}", "compute", None, language="opencl")
            return self._completed(lower_calls.program(bare, wrapper, []), routine.span)

    def _kernel_program(self, kernel: Routine) -> Program:
        if kernel.signature.result is not VOID:
            raise CompileError(kernel.span, f"a kernel must return void, not '{kernel.signature.result}'")
        interface = Interface()
        cx = functions.build(self._unit, kernel, interface.bind)
        self._check_the_rest(kernel)
        if cx.deferred:
            raise cx.deferred
        entry = Function(kernel.name, (), (), cx.body, kernel.span)
        program = Program(kernel.name, "compute", entry, interface.typed_ports(self._unit), language="opencl")
        program.barrier_flags = {Space.SHARED: "CLK_LOCAL_MEM_FENCE", Space.BUFFER: "CLK_GLOBAL_MEM_FENCE"}
        with cx.at(kernel.span):
            program.local_size = self._local_size or _required_size(cx, kernel)
            program.subgroup_size = _required_subgroup_size(cx, kernel)
        return self._completed(program, kernel.span)

    def _completed(self, program: Program, span: Span) -> Program:
        """Adds what lies outside functions."""
        unit = self._unit
        assert program.entry
        if unit.prologue:
            program.entry.body.insert(0, Call((), Function("<constants>", (), (), unit.prologue), (), span=span))
        spaces.define(unit.space_of, program.entry)
        program.internal += unit.buffers
        program.globals.append(unit.events)
        return program


def _built_in_scope(source: Preprocessed) -> Scope:
    scope = Scope()
    scope.names |= {name: Qualified(type) for name, type in predefined.types_for(source).items()}
    scope.names |= {name: number(Const(I32, value)) for name, value in predefined.CONSTANTS.items()}
    scope.names |= {"false": number(Const(BOOL, False)), "true": number(Const(BOOL, True))}
    return scope


def _may_fuse(source: Preprocessed) -> bool:
    """Fusing is never required, so one pragma against it holds for the whole source."""
    return not any([token.text for token in pragma.tokens[1:]] == ["FP_CONTRACT", "OFF"] for pragma in source.pragmas)


def _required_size(cx: Context, kernel: Routine) -> Size | None:
    if "reqd_work_group_size" not in kernel.attributes:
        return None
    sizes = [cx.integer(node, "a work-group's size") for node in kernel.attributes["reqd_work_group_size"]]
    if len(sizes) != 3 or min(sizes) < 1:
        raise error_at(cx, "'reqd_work_group_size' takes three positive numbers")
    if math.prod(sizes) > limits.WORKGROUP_INVOCATIONS:
        raise error_at(cx, f"a work-group may have at most {limits.WORKGROUP_INVOCATIONS} work-items")
    return sizes[0], sizes[1], sizes[2]


def _required_subgroup_size(cx: Context, kernel: Routine) -> int | None:
    for node in kernel.attributes.get("intel_reqd_sub_group_size", ()):
        size = cx.integer(node, "a sub-group's size")
        if size not in (4, 8, 16, 32, 64):
            raise Unsupported(node.coord, f"sub-groups of {size} are not supported", "use 4, 8, 16, 32 or 64")
        return size
    return None
