"""From a source file to the program of one of its kernels."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence

from shdr.front.opencl import declarations, expressions, functions, host_calls, predefined, spaces, statements
from shdr.front.opencl.context import Context, Unit
from shdr.front.opencl.faults import Unsupported, fault
from shdr.front.opencl.interface import Interface
from shdr.front.opencl.parser import Parser
from shdr.front.opencl.scope import Routine, Scope
from shdr.front.opencl.types import VOID, Qualified
from shdr.front.opencl.values import number
from shdr.front.text.preprocessor import preprocess
from shdr.front.text.settings import Settings
from shdr.front.text.tokens import Preprocessed
from shdr.ir.nodes import Body, Call, Const, Function, Memory
from shdr.ir.program import Program, Size
from shdr.ir.signatures import Signature
from shdr.ir.types import BOOL, I32
from shdr.support import limits
from shdr.support.errors import CompileError, SeveralEntries, did_you_mean
from shdr.support.span import SourceFile, Span

_RULES = {**declarations.RULES, **expressions.RULES, **statements.RULES, **functions.RULES}


def translate(file: SourceFile, settings: Settings) -> Translation:
    with limits.deep_recursion():
        return Translation(file, settings)


class Translation:
    """Every function of the file itself is checked, and of its includes those that are called."""

    def __init__(self, file: SourceFile, settings: Settings) -> None:
        source = preprocess(file, settings, "opencl", predefined.MACROS)
        self._start = Span(file, 1, 1)
        self._unit = unit = Unit(Parser(source), _RULES, Scope(_built_in_scope(source)), fuse=_may_fuse(source))
        outside = Context(unit)
        for declaration in unit.parser.declarations():
            statements.execute(outside, declaration)
        unit.raise_errors()

        overloads = [symbol for symbol in unit.scope.names.values() if isinstance(symbol, list)]
        self._routines = [routine for each in overloads for routine in each if routine.definition]
        names_literal = file.embedded is not None and settings.entry == file.embedded.name
        kernels = self._kernels(None if names_literal else settings.entry, outside.refusal)
        self.program = Program(file.name, "opencl", None)
        refusal = self._build_kernel(kernels[0], settings) if len(kernels) == 1 else None
        for routine in self._routines:
            if routine.span.file.name not in settings.includes and [routine] != kernels:
                functions.translated(unit, routine)
        unit.raise_errors()
        if refusal:
            raise refusal
        if len(kernels) > 1:
            raise SeveralEntries(kernels[1].span, "kernels", [kernel.name for kernel in kernels])
        self.program.functions = [each.function for each in self._routines if each.function and not each.refusal]

    def signatures(self) -> Mapping[str, Sequence[Signature]]:
        found: dict[str, list[Signature]] = {}
        for routine in self._routines:
            if not routine.is_kernel:
                found.setdefault(routine.name, []).append(host_calls.signature(routine))
        return found

    def function_program(self, name: str, overload: int) -> Program:
        routine = [each for each in self._routines if each.name == name][overload]
        cx = Context(self._unit)
        with limits.deep_recursion(), cx.into([]) as body, cx.at(routine.span):
            buffers = host_calls.map_over_buffers(cx, routine)
            self._unit.raise_errors()
            if cx.refusal:
                raise cx.refusal
            return self._program(f"call_{name}", routine.span, body, buffers)

    def _kernels(self, entry: str | None, refusal: CompileError | None) -> list[Routine]:
        """The kernels that may be meant."""
        kernels = [routine for routine in self._routines if routine.is_kernel]
        if entry is None:
            if refusal and not kernels:  # a kernel's own parameters may be what was refused
                raise refusal
            return kernels
        self._unit.scope.find(entry)  # raises what its declaration did
        names = [kernel.name for kernel in kernels]
        if entry not in names:
            hint = did_you_mean(entry, names) or (f"the kernels are {', '.join(names)}" if names else None)
            raise CompileError(kernels[0].span if kernels else self._start, f"there is no kernel '{entry}'", hint)
        return [kernels[names.index(entry)]]

    def _build_kernel(self, kernel: Routine, settings: Settings) -> CompileError | None:
        """Sets `program`, and gives the first unsupported thing that the kernel reaches."""
        if kernel.signature.result is not VOID:
            raise CompileError(kernel.span, f"a kernel must return void, not '{kernel.signature.result}'")
        interface = Interface()
        cx = functions.build(self._unit, kernel, interface.bind)
        if self._unit.errors or cx.refusal:
            return cx.refusal
        self.program = self._program(kernel.name, kernel.span, cx.body, [])
        self.program.ports = interface.typed_ports(self._unit)
        with cx.at(kernel.span):
            self.program.local_size = settings.local_size or _required_size(cx, kernel)
            self.program.subgroup_size = _required_subgroup_size(cx, kernel)
        return None

    def _program(self, name: str, span: Span, body: Body, buffers: list[Memory]) -> Program:
        unit = self._unit
        prologue = [Call((), Function("_constants", (), (), unit.prologue), (), span=span)] if unit.prologue else []
        entry = Function(name, (), (), [*prologue, *body], span)
        spaces.define(unit.space_of, entry)
        return Program(name, "opencl", entry, internal=buffers + unit.buffers)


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
        raise fault(cx, "'reqd_work_group_size' takes three positive numbers")
    if math.prod(sizes) > limits.WORKGROUP_INVOCATIONS:
        raise fault(cx, f"a work-group may have at most {limits.WORKGROUP_INVOCATIONS} work-items")
    return sizes[0], sizes[1], sizes[2]


def _required_subgroup_size(cx: Context, kernel: Routine) -> int | None:
    for node in kernel.attributes.get("intel_reqd_sub_group_size", ()):
        size = cx.integer(node, "a sub-group's size")
        if size not in (4, 8, 16, 32, 64):
            raise Unsupported(node.coord, f"sub-groups of {size} are not supported", "use 4, 8, 16, 32 or 64")
        return size
    return None
