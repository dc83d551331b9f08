"""Splits a module's bytes into instructions, and names the numbers in them."""

from __future__ import annotations

import struct
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

from shdr.support import limits
from shdr.support.errors import CompileError
from shdr.support.span import SourceFile, Span

_BYTE_ORDERS = {b"\x03\x02\x23\x07": "<", b"\x07\x23\x02\x03": ">"}
_HEADER_WORDS = 5
_FIRST_LINE = 6  # instructions are numbered as the lines of `spirv-dis`, which starts with five comments
_NEWEST = (1, 6)
_MOST_SHOWN = 12  # operands


class Invalid(Exception):
    """The instruction at hand breaks SPIR-V's rules. Whoever knows which one it is makes a `CompileError` of this."""

    form = "invalid SPIR-V in {instruction}: {problem}"


class Unsupported(Invalid):
    """The instruction at hand needs what the message names."""

    form = "shdr does not support {problem} (in {instruction})"


class UnknownInstruction(Invalid):
    form = "shdr does not support the instruction {instruction}"


class Form(NamedTuple):
    """An instruction's name, and a letter for each operand: t and r for its type and result, i for an id, s for a
    string, and l for any other literal. A capital is optional, and the last letter stands for all further words.
    """

    name: str
    letters: str = ""


@dataclass(eq=False, slots=True)
class Instruction:
    """`type` and `result` are 0 where there is none, and are not among the `operands`."""

    name: str  # without "Op"; an extended instruction has its own name, such as "Sqrt"
    type: int
    result: int
    operands: Sequence[int]
    letters: str  # of the operands, as in `Form`
    number: int
    line: Span | None = None  # in the original source
    set: str = ""  # of an extended instruction

    @property
    def title(self) -> str:
        return f"{self.set} {self.name}" if self.set else f"Op{self.name}"

    def marked_operands(self) -> Iterator[tuple[int, bool]]:
        """Each operand, and whether it is an id."""
        letters = self.letters.ljust(len(self.operands), self.letters[-1:] or "l")
        return ((word, letter in "iI") for word, letter in zip(self.operands, letters, strict=False))

    def ids(self) -> list[int]:
        return [word for word, is_id in self.marked_operands() if is_id]

    def __str__(self) -> str:
        words = [f"%{word}" if is_id else str(word) for word, is_id in self.marked_operands()]
        if "s" in self.letters:
            at = self.letters.index("s")
            text, rest = string(self.operands[at:])
            words[at:] = [f'"{text[:80]}"', *(f"%{id}" for id in rest)]
        head = [f"%{self.result} ="] * bool(self.result) + [self.title] + [f"%{self.type}"] * bool(self.type)
        return " ".join(head + words[:_MOST_SHOWN] + ["..."] * (len(words) > _MOST_SHOWN))


@cache
def _tables() -> dict[str, dict[int, Form]]:
    tables: dict[str, dict[int, Form]] = {}
    for line in Path(__file__).with_name("numbers.txt").read_text("ascii").splitlines()[1:]:
        if line.startswith("["):
            table = tables[line.strip("[]")] = {}
        else:
            number, *form = line.split()
            table[int(number)] = Form(*form)
    return tables


def form_of(table: str, number: int) -> Form:
    """`table` is "Op", an enumeration such as "BuiltIn", or a set of extended instructions."""
    return _tables().get(table, {}).get(number) or Form(f"#{number}")


def name_of(table: str, number: int) -> str:
    return form_of(table, number).name


def string(words: Sequence[int]) -> tuple[str, Sequence[int]]:
    """The literal string that some operands start with, and those that follow it."""
    text = struct.pack(f"<{len(words)}I", *words).partition(b"\0")[0]
    return text.decode(errors="replace"), words[len(text) // 4 + 1 :]


def require_operands(instruction: Instruction) -> None:
    least = len(instruction.letters.rstrip("ILS"))
    if len(instruction.operands) < least:
        raise Invalid(f"it has {len(instruction.operands)} operands, and needs {least}")


@dataclass(frozen=True, eq=False, slots=True)
class Listing(SourceFile):
    """Stands in for the source of a module with no line information. Each line is an instruction, in its function."""

    def line_text(self, line: int) -> str:
        instructions, functions = _listed(self)
        if not 0 <= line - _FIRST_LINE < len(instructions):
            return ""
        instruction, function = instructions[line - _FIRST_LINE], functions[line - _FIRST_LINE]
        return f"{instruction}  ; in {function}" if function else str(instruction)

    def span(self, instruction: Instruction) -> Span:
        return Span(self, instruction.number, 1)


@lru_cache(2)
def _listed(listing: Listing) -> tuple[list[Instruction], list[str]]:
    """The instructions, as far as they can be read, and the name of the function that each lies in."""
    instructions: list[Instruction] = []
    functions, names, function = [], {}, ""
    try:
        for each in decode(listing):
            if each.name in ("Name", "EntryPoint"):
                id, *text = each.operands[each.name == "EntryPoint" :]
                names[id] = string(text)[0].partition("(")[0]
            elif each.name == "Function":
                function = names.get(each.result) or f"function %{each.result}"
            instructions.append(each)
            functions.append(function)
    except CompileError:
        pass
    return instructions, functions


def error(span: Span, instruction: Instruction, problem: Invalid) -> CompileError:
    return CompileError(span, problem.form.format(instruction=instruction.title, problem=problem))


def decode(listing: Listing) -> Iterator[Instruction]:
    words = _words(listing)
    forms, bound, at, number = _tables()["Op"], words[3], _HEADER_WORDS, _FIRST_LINE
    while at < len(words):
        length, opcode = divmod(words[at], 1 << 16)
        name, letters = forms.get(opcode) or form_of("Op", opcode)
        has_type, has_result = letters.startswith("t"), "r" in letters[:2]
        first = at + 1 + has_type + has_result
        instruction = Instruction(name, 0, 0, words[first : at + length], letters[first - at - 1 :], number)
        try:
            if at + length > len(words):
                raise Invalid("the module ends inside it, so it has been cut short")
            if at + length < first:
                raise Invalid(f"it is only {length} words long")
            instruction.type, instruction.result = words[at + 1] if has_type else 0, words[first - 1] * has_result
            if has_result and not 0 < instruction.result < bound:
                raise Invalid(f"its id {instruction.result} is not between 0 and the module's bound of {bound}")
            require_operands(instruction)
        except Invalid as problem:
            raise error(listing.span(instruction), instruction, problem) from None
        yield instruction
        at, number = at + length, number + 1


def _words(listing: Listing) -> tuple[int, ...]:
    binary, start = listing.binary, Span(listing, 1, 1)
    if binary[:4] not in _BYTE_ORDERS:
        hint = "assemble it with spirv-as" if b"OpCapability" in binary[:4096] else None
        raise CompileError(start, "this is not a SPIR-V module: it lacks the magic number", hint)
    if len(binary) > limits.SPIRV_BYTES:
        raise CompileError(start, f"the module is larger than the limit of {limits.SPIRV_BYTES >> 20} MiB")
    if len(binary) % 4 or len(binary) < 4 * _HEADER_WORDS:
        raise CompileError(
            start, f"this SPIR-V module has been cut short: {len(binary)} bytes end inside a word or its header"
        )
    words = struct.unpack(f"{_BYTE_ORDERS[binary[:4]]}{len(binary) // 4}I", binary)
    version = divmod(words[1] >> 8, 1 << 8)
    if not (1, 0) <= version <= _NEWEST:
        raise CompileError(start, "shdr reads SPIR-V 1.0 to {}.{}, not {}.{}".format(*_NEWEST, *version))
    if words[3] > limits.SPIRV_IDS:
        raise CompileError(start, f"the module's id bound of {words[3]:,} is over the limit of {limits.SPIRV_IDS:,}")
    return words
