"""Takes one entry point of a module through the front end."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial

from shdr.front.spirv.control import functions
from shdr.front.spirv.control.survey import Survey
from shdr.front.spirv.instructions import (
    arithmetic,
    composites,
    extended,
    images,
    matrices,
    memory,
    subgroups,
    synchronising,
)
from shdr.front.spirv.instructions.constants import Specialization, constant
from shdr.front.spirv.interface import resources, variables, workgroups
from shdr.front.spirv.interface.varyings import Varyings
from shdr.front.spirv.pointers import KnownPointer
from shdr.front.spirv.provenance import Provenance
from shdr.front.spirv.reading.binary import Instruction, Invalid, Unsupported, name_of
from shdr.front.spirv.reading.sections import Entry, Sections
from shdr.front.spirv.translator import Handler, Translator
from shdr.front.text.settings import Settings
from shdr.ir.analysis.validate import InvalidProgram, validate
from shdr.ir.module import EntryPoint, Module, choose
from shdr.ir.program import Program, Stage
from shdr.ir.stages import FragmentProgram, VertexProgram
from shdr.lower import stages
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
    **matrices.HANDLERS,
    **memory.HANDLERS,
    **subgroups.HANDLERS,
    **synchronising.HANDLERS,
    "OpVariable": variables.local,
    "OpFunctionCall": functions.call,
}

_LONGEST_VECTOR = 16  # as in OpenCL C
_STAGES: dict[str, Stage] = {"GLCompute": "compute", "Fragment": "fragment", "Vertex": "vertex"}
# Any other mode is a hint, is read elsewhere, or asks for what IEEE arithmetic and whole-gang execution give anyway.
_UNSUPPORTED_MODES = ("DenormFlushToZero", "RoundingModeRTZ")


def read(file: SourceFile, settings: Settings, stage: Stage | None) -> SpirvModule:
    if settings.prelude:
        raise BindingError("a SPIR-V module is already compiled, so it takes no prelude")
    return SpirvModule(file, settings, stage, Provenance())


class SpirvModule(Module):
    """Entry points of different stages may have one name. A vertex shader counts only if that stage is asked for."""

    def __init__(self, file: SourceFile, settings: Settings, stage: Stage | None, provenance: Provenance) -> None:
        with limits.without_collection():
            self._sections = Sections(file, provenance.source_of)
        self.language, self._name, self._settings, self._provenance = (
            provenance.language,
            file.name,
            settings,
            provenance,
        )
        self._stage = stage
        self._entries = {
            (each.name, _STAGES[each.model]): each for each in self._sections.entries if each.model in _STAGES
        }
        self.all_entry_points = [EntryPoint(*key, self._span(entry)) for key, entry in self._entries.items()]
        wanted = [stage] if stage else ["compute", "fragment"]
        self.entry_points = [each for each in self.all_entry_points if each.stage in wanted]

    def _span(self, entry: Entry) -> Span:
        function = self._sections.functions.get(entry.function)
        return (function and function.line) or self._sections.span(entry.instruction)

    def program(self, entry: str | None = None) -> Program:
        start, entries = Span(self._sections.listing, 1, 1), self._sections.entries
        if not entries:
            raise CompileError(start, "this SPIR-V module has no entry point")
        if not self.entry_points:
            held = ", ".join(f"'{each.name}' ({each.model})" for each in entries[:8])
            hint = "give it as vertex= to a fragment shader" if entries[0].model == "Vertex" else None
            raise CompileError(
                self._span(entries[0]), f"there is no {self._stage or 'compute or fragment'} shader, only {held}", hint
            )
        chosen = choose(self.entry_points, entry, start)
        assert chosen
        vertex_shaders = [partial(self.program_of, *key) for key in self._entries if key[1] == "vertex"]
        return with_vertex_stage(self.program_of(chosen.name, chosen.stage), vertex_shaders)

    def program_of(self, name: str, stage: Stage) -> Program:
        """The program of one entry point by itself."""
        if (name, stage) not in self._entries:
            raise CompileError(Span(self._sections.listing, 1, 1), f"there is no {stage} shader '{name}'")
        t = Translator(self._sections, self._entries[name, stage], stage, self._provenance, HANDLERS)
        with limits.without_collection(), t.reading(t.entry.instruction):
            return _Translation(t, self._settings).program(self._name)


def with_vertex_stage(program: Program, vertex_shaders: Sequence[Callable[[], Program]]) -> Program:
    """Links a fragment shader to the one vertex shader of its source that gives it its inputs, if there is just one."""
    linked = []
    for make in vertex_shaders if isinstance(program, FragmentProgram) else ():
        with suppress(CompileError):
            first = make()
            assert isinstance(first, VertexProgram) and isinstance(program, FragmentProgram)
            linked.append(stages.link(first, program))
    return linked[0] if len(linked) == 1 else program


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
        program.subgroup_size = program.subgroup_size or workgroups.subgroup_size(t)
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
                    elif each.name.startswith("Type"):
                        self._declare_type(each)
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

    def _declare_type(self, declaration: Instruction) -> None:
        """Those that constants size are made here."""
        t = self._t
        match declaration.name:
            case "TypeArray":
                t.types.declare_array(declaration, t.integer(declaration.operands[1]))
            case "TypeRuntimeArray":
                t.types.declare_array(declaration, None)
            case "TypeVectorIdEXT":
                if not 2 <= (count := t.integer(declaration.operands[1])) <= _LONGEST_VECTOR:
                    raise Unsupported(f"vectors of {count} components")
                t.types.add(declaration.result, t.types.vector_or_matrix(declaration, count))
            case "TypeCooperativeMatrixKHR":
                lanes = workgroups.subgroup_size(t) or self._settings.subgroup_size
                t.types.add(declaration.result, matrices.matrix_type(t, declaration, lanes))
            case _:
                t.types.declare(declaration)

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
