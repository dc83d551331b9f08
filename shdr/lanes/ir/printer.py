"""The lane IR as text.

A value is `%v3` if it varies between lanes, else `%u3`. Until the schedule places them, pure values have no place, and
are shown before their first use. A join or a loop is shown as `join ^1 -> (results)`, with its body indented.
"""

from __future__ import annotations

from collections.abc import Iterable
from enum import Enum

from shdr.ir.nodes import Memory
from shdr.lanes.ir.flow import Access, Clear, Compute, Guard, Join, Jump, Loop, Machine, Nest, Place, Step, Steps
from shdr.lanes.ir.values import Node, Value, operands_first

_INDENT = "  "
_LONGEST_OPTION = 60  # characters


def steps_text(steps: Steps, *, numbered: bool = True) -> str:
    """Values are `numbered` from 1 as they appear, or else keep the numbers that their `repr` shows."""
    printer = _Printer(numbered)
    printer.body(steps, 0)
    return "\n".join(printer.lines)


def _option(value: object) -> str:
    text = value.name.lower() if isinstance(value, Enum) else repr(value)
    return text if len(text) <= _LONGEST_OPTION else text[:_LONGEST_OPTION] + "..."


class _Printer:
    """Names values and joins as it meets them."""

    def __init__(self, numbered: bool) -> None:
        self.numbered = numbered
        self.lines: list[str] = []
        self._numbers: dict[Value, int] = {}
        self._labels: dict[Join, str] = {}

    def name(self, value: Value) -> str:
        if value.op is Node.CONST:
            return repr(value.data)
        if value.op is Node.PATTERN:
            return f"<{' '.join(str(int(lane)) for lane in value.data)}>"
        number = self._numbers.setdefault(value, len(self._numbers) + 1 if self.numbered else value.number)
        return f"%{'v' if value.varies else 'u'}{number}"

    def names(self, values: Iterable[Value]) -> str:
        return ", ".join(map(self.name, values))

    def typed(self, values: Iterable[Value]) -> str:
        return ", ".join(f"{self.name(value)}:{value.type!r}" for value in values)

    def label(self, join: Join) -> str:
        return self._labels.setdefault(join, f"^{len(self._labels)}")

    def _is_shown(self, value: Value) -> bool:
        return value in self._numbers or value.op in (Node.CONST, Node.PATTERN, Node.PINNED)

    def show(self, values: Iterable[Value], depth: int) -> None:
        for value in operands_first(values, self._is_shown):
            self.lines.append(_INDENT * depth + self.definition(value))

    def definition(self, value: Value) -> str:
        operands = [*map(self.name, value.args), *([] if value.data is None else [_option(value.data)])]
        return f"{self.typed([value])} = {value.op.name.lower()} {', '.join(operands)}".rstrip()

    def body(self, steps: Steps, depth: int) -> None:
        for step in steps:
            self.show(step.first if isinstance(step, Loop) else step.operands(), depth)
            self.lines.append(_INDENT * depth + self.step(step).rstrip())
            if isinstance(step, Nest):
                self.body(step.body, depth + 1)
            if isinstance(step, Loop):
                self.show(step.following, depth + 1)
                self.lines.append(f"{_INDENT * (depth + 1)}repeat {self.names(step.following)}".rstrip())

    def step(self, step: Step) -> str:
        waits = " waits" if isinstance(step, Nest) and step.waits else ""
        match step:
            case Compute():
                return self.definition(step.value)
            case Guard():
                return f"if {self.name(step.condition)}{' rare' if step.rare else ''}{waits}"
            case Join():
                results = f" -> {self.typed(step.results)}" if step.results else ""
                return f"join {self.label(step)}{' diverges' if step.diverges else ''}{waits}{results}"
            case Jump():
                return f"jump {self.label(step.target)} {self.names(step.values)}"
            case Loop():
                carried = [f"{self.typed([r])} = {self.name(f)}" for r, f in zip(step.results, step.first, strict=True)]
                return f"loop{'' if step.trips is None else f' trips<={step.trips}'}{waits} {', '.join(carried)}"
        return f"{self.typed(step.results)} = {self.effect(step)}" if step.results else self.effect(step)

    def effect(self, step: Step) -> str:
        match step:
            case Access():
                verb = f"atomic {step.update!r}" if step.update else "store" if step.values else "load"
                return f"{verb} {self.place(step.place)}" + (f" = {self.names(step.values)}" if step.values else "")
            case Clear():
                return f"clear @{step.memory.name}"
            case Machine():
                options = [f"{key}={_option(value)}" for key, value in step.options.items()]
                mask = "" if step.enabled is None or step.enabled.equals(True) else f" where {self.name(step.enabled)}"
                return f"{step.op.name.lower()} {', '.join([*map(self.name, step.args), *options])}{mask}"
        return type(step).__name__.lower()

    def place(self, place: Place) -> str:
        memory = f"@{place.memory.name}" if isinstance(place.memory, Memory) else f"*{self.name(place.memory)}"
        terms = [f"{self.name(term.index)} * {term.stride}" for term in place.terms]
        terms += [str(place.offset)] if place.offset or not terms else []
        guard = "" if place.guard.equals(True) else f" where {self.name(place.guard)}"
        return f"{memory}[{' + '.join(terms)}]{guard}"
