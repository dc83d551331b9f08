"""Takes a whole source through the front end."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence
from contextlib import suppress
from typing import Any

from shdr.front.glsl.declaring import declarations, functions, resources
from shdr.front.glsl.parsing import parser
from shdr.front.glsl.parsing import syntax as s
from shdr.front.glsl.scope import Routine
from shdr.front.glsl.stages.compute import ComputeStage
from shdr.front.glsl.unit import TooManyErrors, Unit
from shdr.front.text.lexer import tokens_of
from shdr.front.text.preprocessor import preprocess
from shdr.front.text.settings import Settings
from shdr.front.text.tokens import Preprocessed
from shdr.ir.module import EntryPoint, Module
from shdr.ir.nodes import Function
from shdr.ir.program import Program, Stage
from shdr.ir.signatures import Signature
from shdr.library import Overload
from shdr.lower import host_calls
from shdr.lower.resources import check_constants_known
from shdr.support import limits
from shdr.support.errors import CompileError
from shdr.support.span import SourceFile, Span

_MOST_ATTEMPTS = 8  # each translation after the first has the hindsight of the one before

_PREDEFINED = {"compute": {"__VERSION__": "450"}, "fragment": {"helperInvocationEXT()": "gl_HelperInvocation"}}

_DECLARERS: dict[type[s.Node], Callable[[Unit, Any], None]] = {
    s.Simple: lambda unit, node: None,
    s.Function: lambda unit, node: functions.declare(unit, node),
    s.Declaration: lambda unit, node: declarations.declare(unit, node),
    s.Precision: lambda unit, node: declarations.set_precision(unit, node),
    s.Requalification: lambda unit, node: declarations.requalify(unit, node),
    s.Block: lambda unit, node: resources.declare_block(unit, node),
}


class Translation(Module):
    """A GLSL source has one stage, and at most one entry point."""

    language = "glsl"

    def __init__(self, program: Program, tree: list[s.Node], unit: Unit) -> None:
        self._program, self._unit = program, unit
        self.tree = tree  # with the checker's types on it
        self.preprocessed, self.vulkan_only = unit.source, unit.vulkan_only
        self.entry_points = [EntryPoint("main", program.stage, each.span) for each in self._overloads("main")]

    def program(self, entry: str | None = None) -> Program:
        return self._program

    def signatures(self) -> Mapping[str, Sequence[Signature]]:
        names = dict.fromkeys(routine.name for routine in self._unit.routines if routine.is_defined)
        return {name: [host_calls.signature(each, str(each)) for each in self._overloads(name)] for name in names}

    def function_program(self, whole: Program, name: str, overload: int) -> Program:
        routine = self._overloads(name)[overload]
        functions.check_reachable([self._unit.global_frame.routine, routine])
        return self._unit.with_subgroups(host_calls.program(whole, routine, self._unit.initialisers))

    def _overloads(self, name: str) -> list[Routine]:
        return [routine for routine in self._unit.routines if routine.name == name and routine.is_defined]


def read(file: SourceFile, settings: Settings, stage: Stage | None) -> Translation:
    return translate(file, preprocessed(file, settings, stage or "compute"), settings, stage or "compute")


def preprocessed(
    file: SourceFile, settings: Settings, stage: Stage, epilogue: SourceFile | None = None
) -> Preprocessed:
    return preprocess(file, settings, "glsl", _PREDEFINED.get(stage), epilogue)


def translate(file: SourceFile, source: Preprocessed, settings: Settings, kind: Stage) -> Translation:
    with limits.deep_recursion(), limits.without_collection():
        tree = parser.parse(source)
        hindsight: dict[Hashable, int] = {}
        for _ in range(_MOST_ATTEMPTS):
            unit = _unit(source, settings, kind)
            unit.hindsight = hindsight
            entry = _check(unit, tree)
            if not unit.is_stale:
                break
        else:
            raise CompileError(source.end, "the lengths of this shader's arrays depend on one another")
    if unit.errors:
        raise CompileError.of(unit.errors)
    mains = [routine for routine in unit.routines if routine.name == "main" and routine.is_defined]
    functions.check_reachable([unit.global_frame.routine, *mains] if mains else [])
    check_constants_known(unit.constants, settings.constants)
    program = unit.program(file.name, "glsl", kind, entry)
    program.local_size = unit.stage.local_size
    program.functions = [routine.function for routine in unit.routines if routine.is_defined]
    return Translation(unit.stage.finished(program), tree, unit)


def _unit(source: Preprocessed, settings: Settings, kind: Stage, *, is_library: bool = False) -> Unit:
    unit = Unit(source, settings, is_library=is_library)
    if kind == "fragment":
        from shdr.front.glsl.stages.fragment import FragmentStage

        unit.stage = FragmentStage(unit)
    elif kind == "vertex":
        from shdr.front.glsl.stages.vertex import VertexStage

        unit.stage = VertexStage(unit)
    else:
        unit.stage = ComputeStage(unit)
    return unit


def _check(unit: Unit, tree: Sequence[s.Node]) -> Function | None:
    """Goes through the source, leaving its errors in the unit, and gives the entry point."""
    unit.function_names = {node.name for node in tree if isinstance(node, s.Function)}
    with suppress(TooManyErrors):
        for node in tree:
            try:
                _DECLARERS[type(node)](unit, node)
            except CompileError as error:
                unit.report(error)
        functions.check_recursion(unit)
        try:
            return None if unit.errors else unit.stage.entry(unit.initialisers)
        except CompileError as error:
            unit.report(error)
    return None


def library_body(overload: Overload) -> Function:
    """Compiles a built-in. Its own name is not declared, so in its body that still means the library's."""
    name = f"<built-in {overload.name}>"
    source = Preprocessed(tokens_of(overload.source, name, "glsl"), Span(SourceFile(name, overload.source), 1, 1))
    unit = _unit(source, Settings(), "compute", is_library=True)
    (node,) = parser.parse(source)
    assert isinstance(node, s.Function) and node.body
    routine = functions.signature(unit, node)
    functions.define(unit, routine, node.body)
    if unit.errors:
        raise CompileError.of(unit.errors)
    routine.function.cold = overload.row.cold
    return routine.function
