"""Takes one entry point of a module through the front end."""

from __future__ import annotations

from functools import partial

from shdr.front.spirv.control import functions
from shdr.front.spirv.control.survey import Survey
from shdr.front.spirv.instructions import (
    arithmetic,
    composites,
    extended,
    images,
    memory,
    subgroups,
    synchronising,
)
from shdr.front.spirv.instructions.constants import Specialization, constant
from shdr.front.spirv.interface import resources, variables, workgroups
from shdr.front.spirv.interface.varyings import Varyings
from shdr.front.spirv.pointers import KnownPointer
from shdr.front.spirv.reading.binary import Instruction, Invalid, Unsupported, name_of
from shdr.front.spirv.reading.debug import Sources
from shdr.front.spirv.reading.sections import Entry, Sections
from shdr.front.spirv.translator import Handler, Translator
from shdr.front.text.settings import Settings
from shdr.ir.module import EntryPoint, Module, choose
from shdr.ir.program import Language, Program, Stage
from shdr.ir.validate import InvalidProgram, validate
from shdr.lower.resources import check_constants_known
from shdr.lower.types import VOID
from shdr.lower.values import Operand
from shdr.support import limits
from shdr.support.errors import BindingError, CompileError
from shdr.support.span import SourceFile, Span

HANDLERS: dict[str, Handler] = {
    **arithmetic.HANDLERS,
    **composites.HANDLERS,
    **extended.HANDLERS,
    **images.HANDLERS,
    **memory.HANDLERS,
    **subgroups.HANDLERS,
    **synchronising.HANDLERS,
    "OpVariable": variables.local,
    "OpFunctionCall": functions.call,
}

_STAGES: dict[str, Stage] = {"GLCompute": "compute", "Fragment": "fragment", "Vertex": "vertex"}
# Any other mode is a hint, is read elsewhere, or asks for what IEEE arithmetic and whole-gang execution give anyway.
_UNSUPPORTED_MODES = ("DenormFlushToZero", "RoundingModeRTZ")


def read(file: SourceFile, settings: Settings, stage: Stage | None) -> SpirvModule:
    if settings.prelude:
        raise BindingError("a SPIR-V module is already compiled, so it takes no prelude")
    return SpirvModule(file, settings, stage)


class SpirvModule(Module):
    """`language` and `source_of` are those of the source, where shdr itself had the module compiled."""

    def __init__(
        self,
        file: SourceFile,
        settings: Settings,
        stage: Stage | None,
        language: Language = "spirv",
        source_of: Sources = lambda name: None,
    ) -> None:
        with limits.without_collection():
            self._sections = sections = Sections(file, source_of)
        self.language, self._name, self._settings = language, file.name, settings
        self._start = Span(sections.listing, 1, 1)
        self._entries = {each.name: each for each in reversed(self._of_stage(stage))}
        self.entry_points = [
            EntryPoint(name, _STAGES[each.model], self._span(each)) for name, each in reversed(self._entries.items())
        ]

    def _of_stage(self, stage: Stage | None) -> list[Entry]:
        """A vertex shader runs only ahead of a fragment shader, so it counts only if it is asked for, or is alone."""
        entries = self._sections.entries
        for stages in [(stage,)] if stage else [("compute", "fragment"), ("vertex",)]:
            if found := [each for each in entries if _STAGES.get(each.model) in stages]:
                return found
        if not entries:
            raise CompileError(self._start, "this SPIR-V module has no entry point")
        held = ", ".join(f"'{each.name}' ({each.model})" for each in entries[:8])
        raise CompileError(self._span(entries[0]), f"there is no {stage or 'compute or fragment'} shader, only {held}")

    def _span(self, entry: Entry) -> Span:
        function = self._sections.functions.get(entry.function)
        lines = (each.line for each in (function.header, *function.instructions())) if function else ()
        return next(filter(None, lines), None) or self._sections.span(entry.instruction)

    def program(self, entry: str | None = None) -> Program:
        chosen = choose(self.entry_points, entry, self._start)
        assert chosen
        t = Translator(self._sections, self._entries[chosen.name], chosen.stage, self.language, HANDLERS)
        with limits.without_collection(), t.reading(t.entry.instruction):
            return _Translation(t, self._settings).program(self._name)


class _Translation:
    """Declares what lies outside the functions, and then translates the entry point with all that it calls."""

    def __init__(self, t: Translator, settings: Settings) -> None:
        self._t, self._settings = t, settings
        self._shared, self._varyings = variables.Shared(t), Varyings(t)

    def program(self, name: str) -> Program:
        t = self._t
        for mode in _UNSUPPORTED_MODES:
            if mode in t.modes:
                raise Unsupported(f"the execution mode {mode}")
        global_variables = self._declare_types_and_constants()
        t.survey = Survey(t.sections, t.entry.function, partial(functions.needs_address, t))
        self._declare_variables(global_variables)
        size = workgroups.local_size(t, self._settings.local_size) if t.stage == "compute" else None
        main = functions.routine(t, t.entry.function)
        if main.parameters or main.result is not VOID:
            raise Invalid("its function takes or returns values")
        program = t.program(name, t.language, t.stage, t.started(main.function))
        program.local_size = size
        program.functions = [each.function for each in t.routines.values() if each and each.function.span]
        if "SubgroupSize" in t.modes:
            program.subgroup_size = workgroups.subgroup_size(t)
        program = program if t.stage == "compute" else self._varyings.staged(program)
        _require_valid(program)
        return program

    def _declare_types_and_constants(self) -> list[Instruction]:
        """Gives the global variables, which are left for later."""
        t, found = self._t, []
        specialization = Specialization.of(t, self._settings, workgroups.size_constants(t.sections, t.entry))
        for each in t.sections.declarations:
            with t.reading(each):
                try:
                    if each.name == "Variable":
                        found.append(each)
                    elif each.name in ("TypeArray", "TypeRuntimeArray"):
                        t.types.declare_array(each, t.integer(each.operands[1]) if each.name == "TypeArray" else None)
                    elif each.name.startswith("Type"):
                        t.types.declare(each)
                    elif each.type:
                        t.declared[each.result] = constant(t, each, specialization)
                    else:
                        raise Unsupported(each.title)
                except Invalid as problem:
                    if not each.result:
                        raise
                    t.problems[each.result] = problem
        check_constants_known(
            t.constants, {key: 0 for key in self._settings.constants if key not in specialization.ids}
        )
        return found

    def _declare_variables(self, found: list[Instruction]) -> None:
        t = self._t
        storage = {each: name_of("StorageClass", each.operands[0]) for each in found}
        resources.Resources(t).declare([each for each in found if storage[each] in resources.STORAGE])
        for each in found:
            if storage[each] not in resources.STORAGE:
                t.deferred[each.result] = partial(self._variable, each)
        for each in found:
            if storage[each] in ("Input", "Output") and each.result in t.entry.interface and t.stage != "compute":
                self._varyings.declare_early(each)

    def _variable(self, variable: Instruction) -> Operand:
        t, pointer = self._t, self._t.types.pointer(variable.type)
        if pointer.storage == "Private":
            return KnownPointer(pointer, variables.private(t, variable))
        if pointer.storage == "Workgroup":
            return KnownPointer(pointer, self._shared.variable(variable))
        if pointer.storage in ("Input", "Output"):
            return KnownPointer(pointer, self._varyings.variable(variable))
        raise Unsupported(f"variables of the storage class {pointer.storage}")


def _require_valid(program: Program) -> None:
    """Handlers check only what they need to, so the IR's own rules are the last word on a module's types."""
    try:
        validate(program)
    except InvalidProgram as broken:
        raise Invalid(f"a function that it reaches is ill-formed ({str(broken)[:200]})") from broken
