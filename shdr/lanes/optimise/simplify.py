"""Value numbering and constant propagation over the whole routine, with what flattening could not yet know.

Each value is made again from its operands' new forms, so that the algebra sees through earlier replacements and uses
the ranges of loop counters (`induction`). On the way, branches that are now decided go, a load that an earlier one
dominates reuses its results, and some branches become selects (`if_conversion`).

    loop (%i = 0)                           loop (%i = 0), 100 trips
      if 100 <= %i: jump ^end                 if 100 <= %i: jump ^end
      if 200 <= %i: jump ^end        ->       %j = narrowed %i, 0 to 99
      %a = load in[%i]                        %a = load in[%j]
      %b = load in[%i]                        store out[%j], %a * %a
      store out[%i], %a * %b
"""

from __future__ import annotations

import copy
from collections import Counter
from collections.abc import Hashable
from dataclasses import replace

from shdr.ir.nodes import Memory
from shdr.ir.ops import Op
from shdr.lanes import switches
from shdr.lanes.analysis import induction
from shdr.lanes.analysis.effects import Effects
from shdr.lanes.analysis.sources import Sources
from shdr.lanes.ir.flow import Access, Guard, Join, Jump, Loop, Nest, Place, Step, Steps, values_in
from shdr.lanes.ir.graph import Graph
from shdr.lanes.ir.values import Node, Value, operands_first
from shdr.lanes.optimise.if_conversion import as_values


def _narrowed(g: Graph, counter: Value, facts: tuple[int, int, int]) -> Value:
    narrowed = g.node(Node.NARROWED, counter.type, (counter,), facts)
    narrowed.low, narrowed.high, narrowed.zeros = facts
    return narrowed


class Substitution:
    """Makes values again, with some of their ingredients replaced."""

    def __init__(self, g: Graph, replaced: dict[Value, Value]) -> None:
        self.g, self.replaced = g, replaced

    def __call__(self, root: Value) -> Value:
        if root not in self.replaced:
            for value in operands_first([root], self.replaced.__contains__):
                self.replaced[value] = self._remade(value)
        return self.replaced[root]

    def _remade(self, value: Value) -> Value:
        g, args = self.g, tuple([self.replaced[arg] for arg in value.args])
        if value.op is Op.CONVERT and value.type is args[0].type:
            return args[0]
        if args == value.args:
            return value
        if value.op is Node.PATCHED and args[0] is g.false:
            return args[1]
        if value.op is Node.NARROWED:
            return args[0] if args[0].op in (Node.NARROWED, Node.CONST) else _narrowed(g, args[0], value.data)
        start = g.tick()
        if isinstance(value.op, Op):
            new = g.make(value.op, value.type, args)
        else:
            new = g.node(value.op, value.type, args, value.data)
        if new.number > start:  # the schedule goes by the order of the source
            new.number = value.number
        return new

    def each(self, values: tuple[Value, ...]) -> tuple[Value, ...]:
        return tuple(map(self, values))

    def place(self, place: Place) -> Place:
        memory = place.memory if isinstance(place.memory, Memory) else self(place.memory)
        terms = tuple(replace(term, index=self(term.index)) for term in place.terms)
        return Place(memory, place.offset, terms, self(place.guard))

    def operands_of(self, step: Step) -> None:
        """Replaces all but a loop's `following`, which belong to the end of its body."""
        for field in ("values", "args", "inputs", "first", "extent"):
            if values := getattr(step, field, None):
                setattr(step, field, self.each(values))
        for field in ("condition", "enabled"):
            if value := getattr(step, field, None):
                setattr(step, field, self(value))
        if isinstance(step, Access):
            step.place, step.places = self.place(step.place), tuple(map(self.place, step.places))


def copied(g: Graph, steps: Steps, new: Substitution, joins: dict[Join, Join]) -> Steps:
    """Steps with results of their own, which `new` learns. Their ids are left for `renumber`."""
    copies = []
    for step in steps:
        copies.append(twin := copy.copy(step))
        new.operands_of(twin)
        twin.results = tuple(copy.copy(result) for result in step.results)
        for result in twin.results:
            result.number = g.tick()
        new.replaced.update(zip(step.results, twin.results, strict=True))
        if isinstance(step, Join) and isinstance(twin, Join):
            joins[step] = twin
        if isinstance(twin, Jump):
            twin.target = joins.get(twin.target, twin.target)
        if isinstance(twin, Nest):
            twin.body = copied(g, twin.body, new, joins)
        if isinstance(twin, Loop):
            twin.following = new.each(twin.following)
    return copies


class _Simplifier:
    """Walks the steps once, in order. Methods that return a bool say whether control goes on to the next step."""

    def __init__(self, g: Graph, root: Join, no_alias: bool, tabulates: bool) -> None:
        self.g, self.new = g, Substitution(g, {})
        self.effects = Effects(root, no_alias)
        self.sources = Sources() if tabulates else None
        self.arrivals = Counter[Join]()
        self.loaded: dict[Hashable, tuple[Value, ...]] = {}  # by the loads that dominate the step at hand

    def body(self, steps: Steps, loop: Loop | None = None) -> tuple[Steps, bool]:
        """The new steps, and whether control runs off their end."""
        out: Steps = []
        known, goes_on = len(self.loaded), True
        for step in steps:
            self.new.operands_of(step)
            if not (goes_on := self._step(step, out)):
                break
            if loop and isinstance(step, Guard) and self._narrow_counters(loop, step):
                loop = None
        while len(self.loaded) > known:
            self.loaded.popitem()
        return out, goes_on

    def _step(self, step: Step, out: Steps) -> bool:
        match step:
            case Guard():
                return self._guard(step, out)
            case Join():
                return self._join(step, out)
            case Loop():
                self._loop(step)
            case Jump():
                self.arrivals[step.target] += 1
            case Access() if not step.values and self.effects.is_constant(step.place.memory):
                key = step.place, step.results[0].type, len(step.results)
                if (earlier := self.loaded.setdefault(key, step.results)) is not step.results:
                    self.new.replaced.update(zip(step.results, earlier, strict=True))
                    return True
        out.append(step)
        return not isinstance(step, Jump | Loop)

    def _guard(self, guard: Guard, out: Steps) -> bool:
        if guard.condition is not self.g.false:
            guard.body, _ = self.body(guard.body)
            out += guard.body if guard.condition is self.g.true else [guard]
        return guard.condition is not self.g.true

    def _join(self, join: Join, out: Steps) -> bool:
        join.body, _ = self.body(join.body)
        last = join.body[-1]
        if not self.arrivals[join]:
            out += join.body
            return False
        if self.arrivals[join] == 1 and isinstance(last, Jump) and last.target is join:
            out += join.body[:-1]
            self.new.replaced.update(zip(join.results, last.values, strict=True))
        elif switches.enabled("if_conversion") and (values := as_values(self.g, join, self.sources)):
            self.new.replaced.update(zip(join.results, values, strict=True))
        else:
            out.append(join)
        return True

    def _loop(self, loop: Loop) -> None:
        counters = induction.steps(loop)
        loop.body, repeats = self.body(loop.body, loop if switches.enabled("counter_ranges") else None)
        if not repeats:
            loop.following = loop.results
            return
        # A counter keeps its plain form, by which later passes know it.
        loop.following = tuple(
            self.g.apply(Op.ADD, result, counters[result]) if result in counters else self.new(following)
            for result, following in zip(loop.results, loop.following, strict=True)
        )

    def _narrow_counters(self, loop: Loop, exit: Guard) -> bool:
        """Gives the code after a loop's test the ranges that its counters have there."""
        if not (bound := induction.bound(self.g, loop, exit.condition)):
            return False
        if bound.is_tight:
            loop.trips = min(bound.trips, loop.trips or bound.trips)
        replaced = self.new.replaced
        for value in [value for value in replaced if value.born == loop.id]:
            del replaced[value]
        replaced.update({counter: _narrowed(self.g, counter, facts) for counter, facts in bound.ranges.items()})
        return True


def simplify(g: Graph, root: Join, no_alias: bool, *, tabulates: bool = False) -> None:
    """With `tabulates`, branches also become selects where that lets `tables` replace them."""
    root.body, _ = _Simplifier(g, root, no_alias, tabulates).body(root.body)


def renumber(g: Graph, root: Join) -> list[Value]:
    """Gives the steps rising ids again, and the values their exact births. Returns the values."""

    def visit(step: Step) -> None:
        if isinstance(step, Join):
            for inner in step.body:
                visit(inner)
        step.id = step.id and g.tick()
        for result in step.results:
            result.born = step.id
        if isinstance(step, Loop | Guard):
            for inner in step.body:
                visit(inner)

    visit(root)
    g.refresh_births(values := values_in(root))
    return values
