"""Loop fission at barriers: cuts a workgroup's code into phases, each a loop over its gangs. Also names the values.

    %x = load in[%i]                for gang in gangs: x[gang] = load in[i];  store tile[i], x[gang]
    store tile[%i], %x      ->      for gang in gangs: store out[i], x[gang] + load tile[i + 1]
    barrier
    store out[%i], %x + load tile[%i + 1]

Control that holds a barrier runs once, between phases. A name that two phases use is kept for each gang, unless it is
the same in all of them or is cheaper to compute again.
"""

from __future__ import annotations

import ast
import itertools
from collections.abc import Callable
from dataclasses import dataclass, field

from shdr.ir.ops import Op
from shdr.lanes import tuning
from shdr.lanes.ir.values import Node, Uniformity, Value
from shdr.lanes.masks import syntax
from shdr.lanes.masks.syntax import assignment, block, call, leave, statement, when

_COSTLY = (Node.PINNED, Op.DIV, Op.SQRT, Node.FRAME, Node.SHUFFLE, Node.PATCHED, Node.LOOKUP)


@dataclass(eq=False, slots=True)
class Phase:
    label: str
    outside: list[ast.stmt]
    skips: bool  # whether gangs with no active lane skip it
    body: list[ast.stmt] = field(default_factory=list)
    emptied: bool = False  # whether a gang's last lanes may leave in it


@dataclass(eq=False, slots=True)
class Name:
    text: str
    uniformity: Uniformity
    phases: set[Phase | None] = field(default_factory=set)
    assignments: int = 0


class PhaseWriter:
    """Appends statements to `out`, opening a loop over the gangs when one is needed and closing it at a barrier."""

    def __init__(self, gangs: int) -> None:
        self.gangs = gangs
        self.out: list[ast.stmt] = []
        self.phase: Phase | None = None
        self.mask: Name | None = None  # None while all lanes are on; never empty in a whole gang, or workgroup
        self.waiting: list[str] = []  # the enclosing blocks at whose ends other lanes wait
        self.names: dict[Value, Name] = {}
        self.reused: dict[Value, Name] = {}  # the values that take the place of a loop's result
        self._all_names: list[Name] = []
        self._numbers = itertools.count(1)
        self._entry_mask: Name | None = None

    def label(self, stem: str) -> str:
        return f"{stem}{next(self._numbers)}"

    def fresh(self, stem: str, uniformity: Uniformity = Uniformity.VARYING) -> Name:
        self._all_names.append(Name(self.label(stem), uniformity))
        return self._all_names[-1]

    def name_for(self, value: Value) -> Name:
        self.names[value] = self.reused.get(value) or self.fresh("v" if value.varies else "u", value.uniformity)
        return self.names[value]

    def use(self, name: Name) -> ast.expr:
        name.phases.add(self.phase)
        return ast.Name(name.text)

    def assign(self, names: list[Name], values: list[ast.expr]) -> None:
        for name in names:
            name.assignments += 1
        if names:
            self.out.append(assignment([self.use(name) for name in names], values))

    def define(self, stem: str, value: ast.expr) -> Name:
        self.assign([name := self.fresh(stem)], [value])
        return name

    def active(self) -> ast.expr:
        return self.use(self.mask) if self.mask else call("spread", call("BOOL", ast.Constant(True)))

    def among_active(self, condition: ast.expr) -> ast.expr:
        return syntax.both(self.use(self.mask), condition) if self.mask else call("spread", condition)

    def operand(self, value: Value) -> ast.expr:
        if value.op is Node.CONST or value.op is Node.PATTERN:
            return syntax.literal(value)
        if (
            self.phase
            and self.phase not in self.names[value].phases
            and 0 < _recomputed(value) <= tuning.MOST_RECOMPUTED
        ):
            out, self.out = self.out, self.phase.body
            self.compute(value)
            self.out = out
        return self.use(self.names[value])

    def operand_like(self, value: Value, name: Name) -> ast.expr:
        operand = self.operand(value)
        return call("spread", operand) if name.uniformity is Uniformity.VARYING and not value.varies else operand

    def compute(self, value: Value) -> None:
        args = [self.operand(arg) for arg in value.args]
        if value.op is Node.PATCHED:  # what the lanes that are off hold is no reason for a slow call
            args.insert(0, self.active() if value.varies else call("BOOL", ast.Constant(True)))
        expression = syntax.computation(value, args)
        spread = value.varies and value.op is Op.CONVERT and not value.args[0].varies
        self.assign([self.name_for(value)], [call("spread", expression) if spread else expression])

    def collect(self, write: Callable[[], None]) -> list[ast.stmt]:
        """The statements that `write` makes. A phase that it opens ends with them."""
        out, phase, self.out = self.out, self.phase, []
        write()
        if phase is None:
            self.close_phase()
        body, self.out = self.out, out
        return body

    def open_phase(self, *, skips: bool = True) -> None:
        """Masks must be kept up to date in all gangs, so that is done in phases that none skips."""
        skips = skips and self.mask is not None
        if self.phase and (skips or not (self.phase.skips or self.phase.emptied)):
            return
        self.close_phase()
        self.phase = phase = Phase(self.label("phase"), self.out, skips and self.mask is not None)
        self.out, self._entry_mask = phase.body, self.mask
        self.waiting.append(phase.label)
        if phase.skips:
            self.out.append(when(call("none", self.active()), [leave(phase.label)]))

    def give_up(self) -> ast.stmt:
        """Goes to where the nearest other lanes wait."""
        if self.phase and self.waiting[-1] == self.phase.label:
            self.phase.emptied = True
        return leave(self.waiting[-1])

    def close_phase(self, *, goes_on: bool = True) -> None:
        phase = self.phase
        if phase is None:
            return
        thinned = goes_on and (phase.emptied or self.mask is not self._entry_mask)
        before: list[ast.stmt] = []
        if thinned:  # a gang that leaves the phase early has no lanes left
            remaining = self.fresh("mask")
            self.assign([remaining], [self.active()])
            self.out = before
            self.assign([remaining], [call("spread", call("BOOL", ast.Constant(False)))])
            self.mask = remaining
        gangs = call("gangs", count=self.gangs)
        phase.outside.append(ast.For(ast.Name("gang"), gangs, [*before, block(phase.label, phase.body)], [], lineno=0))
        self.out, self.phase = phase.outside, None
        self.waiting.pop()
        if thinned and phase.emptied:
            self.give_up_if_none(whole_group=True)

    def give_up_if_none(self, *, whole_group: bool, usually: bool = False) -> None:
        if not whole_group:
            none = call("none", self.active())
            self.out.append(when(call("usually", none) if usually else none, [self.give_up()]))
            return
        self.close_phase()
        found = self.fresh("found", Uniformity.GROUP)
        self.assign([found], [call("BOOL", ast.Constant(False))])
        self.open_phase(skips=False)
        self.assign([found], [syntax.either(self.use(found), syntax.negation(call("none", self.active())))])
        self.close_phase()
        self.out.append(when(syntax.negation(self.use(found)), [self.give_up()]))

    def declarations(self) -> list[ast.stmt]:
        kept = [name for name in self._all_names if len(name.phases) > 1 and name.uniformity >= Uniformity.GANG]
        crossing = [
            name for name in self._all_names if name.assignments > 1 or (len(name.phases) > 1 and name.uniformity)
        ]
        groups = {"per_gang": kept, "variables": [name for name in crossing if name not in set(kept)]}
        return [
            statement(call(kind, *[ast.Name(name.text) for name in names])) for kind, names in groups.items() if names
        ]


def _recomputed(value: Value, budget: int = tuning.MOST_RECOMPUTED) -> int:
    """The operations that it takes to make a value from what the whole workgroup shares; over budget if it cannot."""
    if value.uniformity <= Uniformity.GROUP or value.op is Node.PATTERN:
        return 0
    if value.op is Node.RECALL:
        return 1
    if value.op in _COSTLY:
        return budget + 1
    total = 1
    for arg in value.args:
        if total <= budget:
            total += _recomputed(arg, budget - total)
    return total
