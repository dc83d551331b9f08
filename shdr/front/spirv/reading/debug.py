"""Names and lines, from the core's debug instructions and from NonSemantic.Shader.DebugInfo."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping

from shdr.front.spirv.reading.binary import Instruction, string
from shdr.support.span import SourceFile, Span

Sources = Callable[[str], SourceFile | None]  # the original files by name, where the caller has them

_DEBUG_INFO = "NonSemantic.Shader.DebugInfo.100"
_LANGUAGES = {1: "glsl", 2: "glsl", 5: "hlsl", 11: "hlsl"}  # ESSL, GLSL, HLSL and Slang, by their families
# In SPIR-V 1.0, glslang puts its options ahead of the text.
_PREAMBLE = re.compile(r"(?:// OpModuleProcessed .*\n)+#line 1\n")


def known_set(name: str) -> str:
    """Later versions of the debug information only add to the first."""
    return _DEBUG_INFO if re.fullmatch(r"NonSemantic\.Shader\.DebugInfo\.\d+", name) else name


class DebugInfo:
    """Is shown every instruction in order, and knows the source `line` that the latest one comes from."""

    def __init__(self, source_of: Sources) -> None:
        self.names: dict[int, str] = {}
        self.member_names: dict[tuple[int, int], str] = {}
        self.strings: dict[int, str] = {}
        self.line: Span | None = None
        self.has_lines = False
        self.language: str | None = None
        self._texts: dict[str, list[str]] = {}  # the pieces of each file, by its name
        self._latest: list[str] = []
        self._source_of = source_of
        self._files: dict[str, tuple[SourceFile, list[str]]] = {}
        self._described: dict[int, str] = {}  # the names of the files and variables that debug ids stand for
        self._source_names: dict[int, str] = {}

    def takes(self, instruction: Instruction, definitions: Mapping[int, Instruction]) -> bool:
        """Notes an instruction, if it is debug information."""
        if instruction.set:
            if instruction.set == _DEBUG_INFO:
                self._note_extended(instruction, definitions)
            return instruction.set in (_DEBUG_INFO, "OpenCL.DebugInfo.100", "DebugInfo")
        operands = instruction.operands
        match instruction.name:
            case "Name":
                self.names[operands[0]] = string(operands[1:])[0]
            case "MemberName":
                self.member_names[operands[0], operands[1]] = string(operands[2:])[0]
            case "String":
                self.strings[instruction.result] = string(operands)[0]
            case "Source":
                self.language = _LANGUAGES.get(operands[0], self.language)
                if len(operands) > 3:
                    self._start_text(self.strings.get(operands[2], ""), string(operands[3:])[0])
            case "SourceContinued":
                self._latest.append(string(operands)[0])
            case "Line":
                self._move_to(self.strings.get(operands[0], ""), operands[1], operands[2])
            case "NoLine":
                pass  # the nearest line is more use than none
            case _:
                return False
        return True

    def finish(self) -> None:
        """Optimisers drop the names of variables that they turn into values, but say which value is which."""
        self.names = self._source_names | self.names

    def _note_extended(self, instruction: Instruction, definitions: Mapping[int, Instruction]) -> None:
        operands = instruction.operands

        def number(position: int) -> int:
            constant = definitions.get(operands[position])
            return constant.operands[0] if constant and constant.name == "Constant" else 0

        match instruction.name:
            case "DebugSource":
                name = self._described[instruction.result] = self.strings.get(operands[0], "")
                if len(operands) > 1:
                    self._start_text(name, self.strings.get(operands[1], ""))
            case "DebugSourceContinued":
                self._latest.append(self.strings.get(operands[0], ""))
            case "DebugLine":
                self._move_to(self._described.get(operands[0], ""), number(1), number(3))
            case "DebugLocalVariable" | "DebugFunction":
                self._described[instruction.result] = self.strings.get(operands[0], "")
            case "DebugGlobalVariable":
                self._source_names[operands[7]] = self.strings.get(operands[0], "")
            case "DebugDeclare" | "DebugValue" | "DebugFunctionDefinition" if len(operands) <= 3:
                self._source_names.setdefault(operands[1], self._described.get(operands[0], ""))

    def _start_text(self, name: str, text: str) -> None:
        self._latest = [text]
        if text:
            self._texts[name] = self._latest

    def _move_to(self, name: str, line: int, column: int) -> None:
        if not line:
            return
        file, lines = self._files.get(name) or self._open(name)
        length = 1
        if not column and line <= len(lines):  # mark the whole line
            text = lines[line - 1]
            column, length = len(text) - len(text.lstrip()) + 1, len(text.strip())
        self.line, self.has_lines = Span(file, line, column or 1, length), True

    def _open(self, name: str) -> tuple[SourceFile, list[str]]:
        """Only text that the module holds is shown: a file that it names may have changed, or be anything at all."""
        text = "".join(self._texts.get(name, ())).replace("\r\n", "\n")
        if preamble := _PREAMBLE.match(text):
            text = text[preamble.end() :]
        file = self._source_of(name) or SourceFile(name or "<shader>", text)
        self._files[name] = file, file.text.split("\n")
        return self._files[name]
