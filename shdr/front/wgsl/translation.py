"""Takes a whole source through the front end."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence

from shdr.front.text.includes import preludes
from shdr.front.text.settings import Settings
from shdr.front.wgsl import typed as t
from shdr.front.wgsl.check import module, values
from shdr.front.wgsl.lowering import stages
from shdr.front.wgsl.lowering.module import ModuleLowering, declared
from shdr.front.wgsl.syntax import parser
from shdr.front.wgsl.types import Pointer, spelled
from shdr.ir.builder import Builder
from shdr.ir.module import EntryPoint, Module, choose
from shdr.ir.nodes import Body
from shdr.ir.program import Constant, Program, Stage
from shdr.ir.signatures import Signature
from shdr.ir.stages import FragmentProgram, VertexProgram
from shdr.lower import host_calls, resources
from shdr.lower.stages import link
from shdr.lower.types import VOID, ArrayType, contains
from shdr.support import limits
from shdr.support.errors import CompileError
from shdr.support.lazy import cached_property
from shdr.support.span import SourceFile, Span


def read(file: SourceFile, settings: Settings, stage: Stage | None) -> Module:
    with limits.without_collection():
        return WgslModule(file, settings, stage)


class WgslModule(Module):
    """A checked source. An entry point's program has the resources that it uses, and those that none uses."""

    language = "wgsl"

    def __init__(self, file: SourceFile, settings: Settings, stage: Stage | None) -> None:
        self._file, self._settings = file, settings
        tree = [node for each in (*preludes(settings), file) for node in parser.parse(each, settings.defines)]
        unit = module.check(tree, settings.constants)
        self._globals = unit.globals
        self._functions = {
            name: each.meaning for name, each in self._globals.items() if isinstance(each.meaning, t.Function)
        }
        self._entries = {name: each.entry for name, each in self._functions.items() if each.entry}
        self._lowering = ModuleLowering()
        wanted = [stage] if stage else ["compute", "fragment"]
        self.entry_points = [
            EntryPoint(name, entry.stage, self._globals[name].span)
            for name, entry in self._entries.items()
            if entry.stage in wanted
        ]
        ids = {owner: id for id, owner in unit.override_ids.items()}
        self._constants = [
            Constant(name, ids.get(owner), owner.meaning.type.scalars[0], number)
            for name, owner in self._globals.items()
            if isinstance(owner.meaning, t.Expr) and owner.meaning.time is t.Time.OVERRIDE
            for number in values.numbers(owner.meaning.value)
        ]
        resources.check_constants_known(self._constants, settings.constants)

    def program(self, entry: str | None = None) -> Program:
        named = self._entries.get(entry or "")
        if entry and named and named.stage == "vertex" and all(each.name != entry for each in self.entry_points):
            message = f"'{entry}' is a vertex shader, which runs only to feed a fragment shader"
            raise CompileError(self._globals[entry].span, message, "name the fragment shader")
        chosen = choose(self.entry_points, entry, Span(self._file, 1, 1))
        with limits.without_collection():
            if chosen is None:
                others = [each for name in self._entries for each in self._globals[name].closure()]
                return self._program("compute", others)[0]
            program = self._entry_program(chosen.name)
            return self._with_vertex_stage(chosen.name, program) if isinstance(program, FragmentProgram) else program

    def _entry_program(self, name: str, taken: Collection[str] = ()) -> Program:
        entry = self._entries[name]
        program, initialisers = self._program(entry.stage, self._globals[name].closure())
        if entry.stage == "compute":
            program.local_size, program.subgroup_size = (
                self._settings.local_size or entry.local_size,
                entry.subgroup_size,
            )
        return stages.complete(self._lowering, program, self._functions[name], Builder(initialisers), taken)

    def _with_vertex_stage(self, name: str, program: FragmentProgram) -> Program:
        """Links the one vertex shader of the source that gives a fragment shader its inputs, if there is just one."""

        def passed(slots: Sequence[t.Slot]) -> set[object]:
            return {(each.location, each.type) for each in slots if each.location is not None}

        wanted = passed(self._entries[name].inputs)
        feeding = [
            other
            for other, entry in self._entries.items()
            if entry.stage == "vertex" and wanted <= passed(entry.outputs)
        ]
        taken = [port.name for port in program.ports if port.kind != "input"]
        first = self._entry_program(feeding[0], taken) if len(feeding) == 1 else None
        return link(first, program) if isinstance(first, VertexProgram) else program

    def _program(self, stage: Stage, used: Sequence[t.Global]) -> tuple[Program, Body]:
        """A program that has no entry yet, and the initialisers of its variables."""
        if errors := [error for each in used for error in each.pipeline_errors]:
            raise CompileError.of(errors[: limits.ERRORS])
        program, initialisers = (
            Program(self._file.name, stage, None, constants=self._constants, language="wgsl"),
            Body(),
        )
        wanted = {*used, *self._spare_resources}
        for owner in self._globals.values():
            if isinstance(owner.meaning, t.Variable) and owner in wanted:
                variable = self._lowering.variable(owner.meaning)
                program.ports += [variable.port] if variable.port else []
                program.globals += variable.scalars
                initialisers += variable.initialiser
        self._lower_unused_functions()
        program.functions = [each.function for copies in self._lowering.routines.values() for each in copies.values()]
        return program, initialisers

    @cached_property
    def _spare_resources(self) -> list[t.Global]:
        """Those that no entry point uses, and whose bindings are free."""
        reached = {each for name in self._entries for each in self._globals[name].closure()}
        taken = {each.meaning.place for each in reached if isinstance(each.meaning, t.Variable)}
        spare = []
        for owner in self._globals.values():
            place = owner.meaning.place if isinstance(owner.meaning, t.Variable) else None
            if place and place not in taken:
                taken.add(place)
                spare.append(owner)
        return spare

    def _lower_unused_functions(self) -> None:
        """Coverage counts them. Those with pointers go last, since a call has a copy of its own built."""
        failed = {owner for owner in self._globals.values() if owner.pipeline_errors}
        for function in sorted(self._functions.values(), key=lambda each: bool(_pointers(each))):
            has_values = not failed or failed.isdisjoint(self._globals[function.name].closure())
            if has_values and function not in self._lowering.routines and all(p.is_own for p in _pointers(function)):
                self._lowering.routine(function)

    def portability_errors(self) -> list[CompileError]:
        from shdr.front.wgsl.check import uniformity

        variables = [each.meaning for each in self._globals.values() if isinstance(each.meaning, t.Variable)]
        return uniformity.errors(self._functions.values()) + [
            CompileError(each.span, "immediate memory cannot hold arrays in a browser, though it can in wgpu")
            for each in variables
            if each.space == "immediate" and contains(each.type, ArrayType)
        ]

    def signatures(self) -> Mapping[str, Sequence[Signature]]:
        return {
            name: [host_calls.signature(declared(function, {}), _declaration(function))]
            for name, function in self._functions.items()
        }

    def function_program(self, whole: Program, name: str, overload: int) -> Program:
        program, initialisers = self._program("compute", self._globals[name].closure())
        return host_calls.program(program, self._lowering.routine(self._functions[name]), initialisers)


def _pointers(function: t.Function) -> list[Pointer]:
    return [each.type for each in function.parameters if isinstance(each.type, Pointer)]


def _declaration(function: t.Function) -> str:
    parameters = ", ".join(f"{each.name}: {spelled(each.type)}" for each in function.parameters)
    return f"fn {function.name}({parameters})" + ("" if function.result is VOID else f" -> {spelled(function.result)}")
