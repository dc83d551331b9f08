"""Sorts a module's instructions: entry points, decorations, declarations, and functions made of blocks."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from shdr.front.spirv.reading import binary
from shdr.front.spirv.reading.binary import Instruction, Invalid, Listing, name_of, string
from shdr.front.spirv.reading.debug import DebugInfo, Sources, known_set
from shdr.support.errors import CompileError
from shdr.support.lazy import cached_property
from shdr.support.span import SourceFile, Span

Decorations = Mapping[str, Sequence[int]]  # the operands of each, by name

_TERMINATORS = frozenset(
    {
        "Branch",
        "BranchConditional",
        "Switch",
        "Return",
        "ReturnValue",
        "Kill",
        "TerminateInvocation",
        "Unreachable",
        "AbortKHR",
        "IgnoreIntersectionKHR",
        "TerminateRayKHR",
        "EmitMeshTasksEXT",
    }
)
_IGNORED = frozenset({"Nop", "Capability", "Extension", "DecorationGroup", "SourceExtension", "ModuleProcessed"})
_PRINTF = "NonSemantic.DebugPrintf"


class Entry(NamedTuple):
    name: str
    model: str  # "GLCompute", "Fragment"...
    function: int
    interface: Sequence[int]
    instruction: Instruction


@dataclass(eq=False, slots=True)
class BasicBlock:
    label: int
    phis: list[Instruction] = field(default_factory=list)
    body: list[Instruction] = field(default_factory=list)  # ends with the terminator
    merge: int = 0  # where the selection or loop that it heads ends
    continuing: int = 0  # a loop header's continue target


@dataclass(eq=False, slots=True)
class Definition:
    """A function."""

    header: Instruction
    parameters: list[Instruction] = field(default_factory=list)
    blocks: dict[int, BasicBlock] = field(default_factory=dict)
    line: Span | None = None  # its first in the source

    def instructions(self) -> list[Instruction]:
        return [each for block in self.blocks.values() for each in (*block.phis, *block.body)]


class Sections:
    """A module whose overall form has been checked. What each instruction means is checked only if it is reached."""

    def __init__(self, file: SourceFile, source_of: Sources) -> None:
        self.listing = Listing(file.name, "", binary=file.binary)
        self.debug = DebugInfo(source_of)
        self.entries: list[Entry] = []
        self.modes: dict[int, dict[str, Instruction]] = defaultdict(dict)  # by function
        self.declarations: list[Instruction] = []  # types, constants and global variables
        self.functions: dict[int, Definition] = {}
        self.definitions: dict[int, Instruction] = {}
        self._decorations: dict[tuple[int, int | None], dict[str, Sequence[int]]] = defaultdict(dict)
        self._sets: dict[int, str] = {}
        self._function: Definition | None = None
        self._block: BasicBlock | None = None
        for instruction in binary.decode(self.listing):
            try:
                self._add(instruction)
            except Invalid as problem:
                raise binary.error(self.listing.span(instruction), instruction, problem) from None
        if self._function:
            message = "this SPIR-V module has been cut short: its last function has no OpFunctionEnd"
            raise CompileError(self.listing.span(self._function.header), message)
        self.debug.finish()

    def decorations(self, id: int, member: int | None = None) -> Decorations:
        return self._decorations.get((id, member), {})

    def decoration(self, name: str, id: int, member: int | None = None) -> int | None:
        """The value of a decoration that takes one number."""
        return next(iter(self.decorations(id, member).get(name, ())), None)

    def span(self, instruction: Instruction) -> Span:
        """A declaration often has no line where the code does. It then counts as lying where it is first used."""
        if instruction.line or not self.debug.has_lines:
            return instruction.line or self.listing.span(instruction)
        id = instruction.operands[1] if instruction.name == "EntryPoint" else instruction.result
        return self._first_uses.get(id) or self.listing.span(instruction)

    @cached_property
    def _first_uses(self) -> dict[int, Span]:
        found = {id: function.line for id, function in self.functions.items() if function.line}
        for function in self.functions.values():
            for each in function.instructions():
                if line := each.line:
                    found.update({id: line for id in each.ids() if id not in found})
        return found

    def _add(self, instruction: Instruction) -> None:
        if instruction.result and self.definitions.setdefault(instruction.result, instruction) is not instruction:
            raise Invalid(f"%{instruction.result} is already defined")
        if instruction.name in ("ExtInst", "ExtInstWithForwardRefsKHR"):
            self._extend(instruction)
        if instruction.name in _IGNORED or self.debug.takes(instruction, self.definitions):
            return
        if instruction.set.startswith("NonSemantic.") and instruction.set != _PRINTF:
            return
        instruction.line = self.debug.line
        if self._function:
            self._function.line = self._function.line or instruction.line
            self._add_to_function(self._function, instruction)
        elif instruction.name == "Function":
            self._function = self.functions[instruction.result] = Definition(instruction, line=instruction.line)
        else:
            self._add_to_module(instruction)

    def _extend(self, instruction: Instruction) -> None:
        """Gives an extended instruction the name and the operands that it has in its set."""
        id, number, *operands = instruction.operands
        if id not in self._sets:
            raise Invalid(f"%{id} is no set of instructions")
        instruction.set, instruction.operands = self._sets[id], operands
        instruction.name, instruction.letters = binary.form_of(instruction.set, number)
        binary.require_operands(instruction)

    def _add_to_module(self, instruction: Instruction) -> None:
        operands = instruction.operands
        match instruction.name:
            case "MemoryModel":
                if operands[0] in (1, 2):  # Physical32 and Physical64
                    raise binary.Unsupported("OpenCL's flavour of SPIR-V; load the kernel's OpenCL C source")
            case "ExtInstImport":
                self._sets[instruction.result] = known_set(string(operands)[0])
            case "EntryPoint":
                name, interface = string(operands[2:])
                model = name_of("ExecutionModel", operands[0])
                self.entries.append(Entry(name, model, operands[1], interface, instruction))
            case "ExecutionMode" | "ExecutionModeId":
                self.modes[operands[0]][name_of("ExecutionMode", operands[1])] = instruction
            case "Decorate" | "DecorateId" | "DecorateString":
                self._decorations[operands[0], None][name_of("Decoration", operands[1])] = operands[2:]
            case "MemberDecorate" | "MemberDecorateString":
                self._decorations[operands[0], operands[1]][name_of("Decoration", operands[2])] = operands[3:]
            case "GroupDecorate":
                for target in operands[1:]:
                    self._decorations[target, None].update(self.decorations(operands[0]))
            case "GroupMemberDecorate":
                for place in zip(operands[1::2], operands[2::2], strict=False):
                    self._decorations[place].update(self.decorations(operands[0]))
            case _:
                self.declarations.append(instruction)

    def _add_to_function(self, function: Definition, instruction: Instruction) -> None:
        block, name = self._block, instruction.name
        if block is None:
            self._add_between_blocks(function, instruction)
        elif name in ("Label", "Function", "FunctionEnd"):
            raise Invalid(f"the block %{block.label} before it does not end in a branch or a return")
        elif name == "Phi":
            block.phis.append(instruction)
        elif name in ("SelectionMerge", "LoopMerge"):
            block.merge, block.continuing = instruction.operands[0], instruction.operands[1] * (name == "LoopMerge")
        else:
            block.body.append(instruction)
            self._block = None if name in _TERMINATORS else block

    def _add_between_blocks(self, function: Definition, instruction: Instruction) -> None:
        if instruction.name == "Label":
            self._block = function.blocks[instruction.result] = BasicBlock(instruction.result)
        elif instruction.name == "FunctionParameter" and not function.blocks:
            function.parameters.append(instruction)
        elif instruction.name == "FunctionEnd":
            self._function = self.debug.line = None
        else:
            raise Invalid("it lies outside any block")
