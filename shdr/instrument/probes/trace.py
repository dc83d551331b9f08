"""Follows one invocation of a launch: each line that it runs, and the values that it assigns."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from shdr.instrument.code import Term
from shdr.instrument.findings import element
from shdr.instrument.launch import ObservedLaunch
from shdr.instrument.memories import REACHED, Subject
from shdr.instrument.probes.log import Log, decoded
from shdr.instrument.probes.parts import part_name
from shdr.instrument.rewriter import Observer, Rewriter
from shdr.ir import nodes as n
from shdr.ir import walk
from shdr.ir.ops import Id
from shdr.ir.program import Size
from shdr.ir.types import BOOL, I64, U32, U64, Scalar
from shdr.support.errors import printable
from shdr.support.span import Span

MOST_EVENTS = 100_000  # in one launch
_VALUES = 4  # in one event
_SOURCE_COLUMNS = 72


class _Event(NamedTuple):
    span: Span
    types: tuple[Scalar, ...] = ()  # none for the start of a line
    names: tuple[str, ...] = ()
    stored: Subject | None = None  # if so, the memory's number and the offset follow the values
    regions: frozenset[str] = frozenset()  # the names whose values are memories' numbers


@dataclass(slots=True)
class TracedLine:
    span: Span
    depth: int  # of calls
    assigned: list[tuple[str, str]] = field(default_factory=list)

    def values(self) -> str:
        """With the parts of a vector or a pointer put together again."""
        groups: list[tuple[str, list[str], list[str]]] = []
        for name, value in self.assigned:
            stem, _, part = name.rpartition(".")
            if part == "offset" and groups and groups[-1][0] == f"{stem}.region" and groups[-1][2][0][0] == "&":
                groups[-1] = stem, [""], [groups[-1][2][0] + f" + {value} bytes" * (value != "0")]
                continue
            if not (stem and len(part) == 1 and part in "xyzw"):
                stem, part = name, ""
            if part and groups and groups[-1][0] == stem and any(groups[-1][1]) and part not in groups[-1][1]:
                groups[-1][1].append(part)
                groups[-1][2].append(value)
            else:
                groups.append((stem, [part], [value]))
        return ", ".join(
            f"{stem}{'.' * any(parts)}{''.join(parts)} = {_together(values)}" for stem, parts, values in groups
        )


def _together(values: Sequence[str]) -> str:
    return values[0] if len(values) == 1 else f"({', '.join(values)})"


class Trace:
    """A probe. `launches` gains a list of steps for each launch, which is empty if the invocation was not in it."""

    def __init__(self, at: Size) -> None:
        self.at = at
        self.launches: list[list[TracedLine]] = []
        self.is_cut = False  # some launch had more than MOST_EVENTS

    def observer(self, rewriter: Rewriter) -> Observer:
        return _Following(rewriter, self)

    def lines(self) -> Iterator[str]:
        for steps in self.launches:
            places = [f"{os.path.basename(step.span.file.name)}:{step.span.line}" for step in steps]
            texts = {step.span[:2]: step.span.file for step in steps}
            sources = {(file, line): file.line_text(line).strip() for file, line in texts}
            left = max(map(len, places), default=0)
            right = min(
                max((2 * step.depth + len(sources[step.span[:2]]) for step in steps), default=0), _SOURCE_COLUMNS
            )
            for place, step in zip(places, steps, strict=True):
                source, values = "  " * step.depth + sources[step.span[:2]], step.values()
                yield printable(f"{place:{left}}  {source:{right}}  {'| ' * bool(values)}{values}".rstrip())


class _Following(Observer):
    """Makes the chosen invocation log each line that it reaches, and each value that it assigns."""

    def __init__(self, rewriter: Rewriter, trace: Trace) -> None:
        super().__init__(rewriter)
        self._trace = trace
        self._events: list[_Event] = []
        self._log = Log(rewriter, "trace", 3 + _VALUES)
        self._at = rewriter.new_memory("trace.at", n.Space.UNIFORM, 12)
        self._is_followed = rewriter.new_global(BOOL)

    def start(self) -> None:
        code = self.code
        ids = [code.id(Id.GLOBAL_ID, axis) + code.id(Id.GLOBAL_OFFSET, axis) for axis in range(3)]
        wanted = code.load(U32, n.Address(self._at), 3)
        code.assign(self._is_followed, code.all(a.equals(b) for a, b in zip(ids, wanted, strict=True)))

    def _record(self, event: _Event, words: Sequence[Term] = ()) -> None:
        with self.code.when(self._is_followed):
            self._log.append([self.rewriter.site().to(U64) << 32 | len(self._events), *words], alone=True)
        self._events.append(event)

    def _record_variables(self, span: Span | None, variables: Sequence[n.Var]) -> None:
        named = [variable for variable in variables if variable.name]
        for start in range(0, len(named) if span else 0, _VALUES):
            some = named[start : start + _VALUES]
            assert span is not None
            numbers = {each.name: number for each in some if (number := self._memory_number(each)) is not None}
            event = _Event(span, tuple(each.type for each in some), tuple(each.name for each in some))
            words = [numbers.get(each.name, self.code(each)) for each in some]
            self._record(event._replace(regions=frozenset(numbers)), words)

    def _memory_number(self, variable: n.Var) -> Term | None:
        """Of the memory that a pointer's region stands for."""
        memories = self.rewriter.memories
        candidates = memories.candidates(variable) if variable.region else []
        named = [each for each in candidates if each is not REACHED and each in memories.numbers]
        return memories.number(self.code, variable, named) if named else None

    def enter(self, function: n.Function) -> None:
        if function.span:
            self._record(_Event(function.span))
            self._record_variables(function.span, function.parameters)

    def before(self, statement: n.Statement) -> None:
        is_heading = statement.span == self.rewriter.function.span  # which `enter` has recorded
        if statement.span and self.rewriter.starts_line and not (is_heading or isinstance(statement, n.Block)):
            self._record(_Event(statement.span))
        if statement.span and isinstance(statement, n.Store) and (access := self.rewriter.access(statement)):
            for start in range(0, access.count, _VALUES):
                values = [self.code(each) for each in statement.values[start : start + _VALUES]]
                event = _Event(statement.span, (access.type,) * len(values), stored=access.subject())
                self._record(event, [*values, access.number(), access.offset() + start * access.type.size])

    def after(self, statement: n.Statement) -> None:
        if not isinstance(statement, n.Declare):
            self._record_variables(statement.span, walk.targets(statement))

    def supply(self, launch: ObservedLaunch) -> None:
        launch.contents[self._at] = np.array(self._trace.at, np.uint32)
        self._log.supply(launch, MOST_EVENTS)

    def collect(self, launch: ObservedLaunch) -> None:
        steps: list[TracedLine] = []
        for origin, *words in self._log.records(launch):
            site, number = divmod(origin, 1 << 32)
            event, depth = self._events[number], max(len(self.rewriter.frames(site)) - 1, 0)
            # A line that goes on is one step, but each round of a loop that fits on one line is a new one.
            goes_on = steps and steps[-1].span[:2] == event.span[:2] and steps[-1].depth == depth
            if not goes_on or (not event.types and steps[-1].assigned and event.span.column <= steps[-1].span.column):
                steps.append(TracedLine(event.span, depth))
            steps[-1].assigned += self._assigned(event, words)
        self._trace.launches.append(steps)
        self._trace.is_cut |= self._log.lost(launch) > 0

    def _assigned(self, event: _Event, words: list[int]) -> list[tuple[str, str]]:
        values = [_spelled(type, word) for type, word in zip(event.types, words, strict=False)]
        if event.stored is None:
            return [
                (name, self._pointed_into(word) if name in event.regions else value)
                for name, value, word in zip(event.names, values, words, strict=False)
            ]
        memories, number, offset = self.rewriter.memories, words[len(values)], I64.wrap(words[len(values) + 1])
        memory = memories.numbered(number)
        if shape := memories.shapes.get(memory):
            name = memory.name + part_name(shape, offset, sum(type.size for type in event.types))
            if name != memory.name:
                return [(name, _together(values))]
        return [(element(*memories.named(event.stored, number, offset)), _together(values))]

    def _pointed_into(self, number: int) -> str:
        memories = self.rewriter.memories
        region = number - memories.numbers[REACHED]
        return f"&{memories.numbered(number).name}" if region < 0 else str(region)


def _spelled(type: Scalar, word: int) -> str:
    """A float with the fewest digits that tell it from its neighbours."""
    return str(np.dtype(type.value).type(decoded(type, word))).lower()
