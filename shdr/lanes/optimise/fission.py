"""Loop fission against register pressure: a computation with more results than there are registers is done in turns.

A register-tiled matrix product keeps dozens of sums, and would spill one for each multiply-add. Where a loop, or an
unrolled stretch, only loads and computes, each turn repeats the loads that a few of the results need:

    for k: a0..a3, b0..b7 = load            for k: a0..a3, b0, b1 = load;  8 sums += a * b
           32 sums += a * b         ->      for k: a0..a3, b2, b3 = load;  8 sums += a * b
                                            ...

In an unrolled stretch, loads that take a transpose may be too dear to repeat. They then come before all the turns,
which read their results from the stack.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import groupby

from shdr.ir.ops import Op
from shdr.lanes import switches, tuning
from shdr.lanes.access.positions import expanded
from shdr.lanes.analysis.effects import incoming
from shdr.lanes.analysis.linear import Splitter
from shdr.lanes.ir.flow import Access, Guard, Join, Jump, Loop, Machine, MachineOp, Nest, Step, Steps, walk
from shdr.lanes.ir.graph import Graph, weight
from shdr.lanes.ir.values import Value, operands_first
from shdr.lanes.optimise.simplify import Substitution, copied, renumber

_Cone = set[Value | Step]


def _is_load(step: Step) -> bool:
    return isinstance(step, Access) and not step.values


def _is_pure_loop(step: Step) -> bool:
    """Whether a step is a counted loop with its exit, which only loads."""
    if not isinstance(step, Join) or step.diverges or not isinstance(loop := step.body[-1], Loop) or not loop.trips:
        return False
    inside = [inner for inner in walk(step.body) if inner is not loop]
    return all(_is_load(s) or isinstance(s, Guard) or (isinstance(s, Jump) and s.target is step) for s in inside)


def _stretches(nest: Nest, fewest: int) -> Iterator[tuple[Nest, Steps]]:
    """The pure loops, and the rows of at least so many loads, each with the nest that it is in."""
    for are_loads, group in groupby(nest.body, _is_load):
        steps = list(group)
        if are_loads and len(steps) >= fewest:
            yield nest, steps
        for step in steps:
            if _is_pure_loop(step):
                yield nest, [step]
            elif isinstance(step, Nest):
                yield from _stretches(step, fewest)


class _Stretch:
    """Some steps in a row, and the values that are born in them."""

    def __init__(self, steps: Steps, root: Join, values: list[Value]) -> None:
        self.steps, self.inside = steps, set(walk(steps))
        self.ids = {step.id for step in self.inside if step.id}
        self.sources = incoming(Join(steps))
        self.loads = {result: step for step in self.inside if _is_load(step) for result in step.results}
        outside = [step for step in walk([root]) if step not in self.inside]
        merged = [part for step in outside if isinstance(step, Access) for at in step.places for part in at.operands()]
        values = values + list(operands_first(merged, set(values).__contains__))
        used = [operand for step in outside for operand in step.operands()] + merged
        used += [arg for value in values if value.born not in self.ids for arg in value.args]
        self.results = sorted({value for value in used if value.born in self.ids}, key=lambda value: value.number)

    def cone(self, result: Value) -> _Cone:
        """The values and the loads of the stretch that a result needs."""
        found, pending = _Cone(), [result]
        while pending:
            value = pending.pop()
            if value not in found and value.born in self.ids:
                found.add(value)
                if load := self.loads.get(value):
                    found |= {load}
                pending += load.operands() if load else self.sources.get(value, value.args)
        return found


def _operations(cone: _Cone) -> int:
    arithmetic = [part for part in cone if isinstance(part, Value) and part.op not in (Op.CONVERT, Op.BITCAST)]
    return sum(weight(value) for value in arithmetic if value.varies)


def _loading(cone: _Cone) -> int:
    results = [result for part in cone if isinstance(part, Step) for result in part.results]
    return sum(tuning.VARYING_LOAD if result.varies else 1 for result in results)


def _turns(stretch: _Stretch, room: int) -> list[list[Value]] | None:
    """Groups the results so that each group shares as many loads as it can, if that beats spilling."""
    cones = {result: stretch.cone(result) for result in stretch.results}
    loads = {result: {part for part in cone if isinstance(part, Step)} for result, cone in cones.items()}
    pending, turns = list(cones), []
    while pending:
        turn, loaded = list[Value](), set[Step]()
        while pending and len(turn) < room:
            result = min(pending, key=lambda each: len(loads[each] - loaded)) if turn else pending[0]
            pending.remove(result)
            turn.append(result)
            loaded |= loads[result]
        turns.append(turn)
    return turns if switches.forced("fission") or _pays(stretch, [[cones[r] for r in turn] for turn in turns]) else None


def _pays(stretch: _Stretch, turns: list[list[_Cone]]) -> bool:
    """Only where the results are long sums that share loads and little else. Other code spills less than it seems."""
    parts = [_Cone().union(*cones) for cones in turns]
    whole, results = _Cone().union(*parts), sum(map(len, turns))
    operations = _operations(whole)
    is_long = isinstance(stretch.steps[0], Join) or operations >= tuning.SHORTEST_FISSION * results
    are_apart = sum(map(_operations, parts)) <= tuning.MOST_REPEATED * operations
    spills = tuning.SPILL * operations * (1 - len(turns[0]) / results)
    return is_long and are_apart and sum(map(_loading, parts)) - _loading(whole) < spills


def _split(g: Graph, stretch: _Stretch, turns: list[list[Value]], values: list[Value]) -> Steps:
    steps, copies = Steps(), {}
    for turn in turns:
        new = Substitution(g, {value: value for value in values if value.born not in stretch.ids})
        steps += [Machine(MachineOp.SEPARATE), *copied(g, stretch.steps, new, {})]
        copies.update({result: new(result) for result in turn})
    for result, twin in copies.items():
        result.become(twin)
    return steps


def _transposing_loads(steps: Steps, splitter: Splitter) -> Steps:
    """Those that depend on none of the steps."""

    def transposes(load: Access) -> bool:
        forms = [splitter.split(term.index) for term in expanded(load.place)]
        rows = set(zip(*map(splitter.steps, forms), strict=True))
        return len(load.results) >= 4 and (len(rows) >= 4 or not all(form.is_static for form in forms))

    first = min(step.id for step in steps)
    loads = [step for step in steps if isinstance(step, Access) and all(at.born < first for at in step.operands())]
    return [load for load in loads if load.results[0].varies and transposes(load)]


class _Fission:
    def __init__(self, g: Graph, root: Join, room: int) -> None:
        self.g, self.root, self.room = g, root, room
        self.values = renumber(g, root)

    def _set_body(self, nest: Nest, body: Steps) -> None:
        nest.body = body
        self.values = renumber(self.g, self.root)

    def results(self, steps: Steps) -> int:
        return sum(result.varies for result in _Stretch(steps, self.root, self.values).results)

    def split(self, nest: Nest, steps: Steps) -> bool:
        stretch, at = _Stretch(steps, self.root, self.values), nest.body.index(steps[0])
        if turns := _turns(stretch, self.room):
            copies = _split(self.g, stretch, turns, self.values)
            self._set_body(nest, [*nest.body[:at], *copies, *nest.body[at + len(steps) :]])
        return bool(turns)

    def split_after_transposes(self, nest: Nest, steps: Steps) -> bool:
        once, body = _transposing_loads(steps, Splitter(self.g, self.root)), nest.body
        rest, at = [step for step in steps if step not in once], body.index(steps[0])
        if not (once and rest and switches.enabled("shared_transposes")):
            return False
        self._set_body(nest, [*body[:at], *once, *rest, *body[at + len(steps) :]])
        if not (is_split := self.split(nest, rest)):
            self._set_body(nest, body)
        return is_split


def split_for_registers(g: Graph, root: Join, registers: int) -> bool:
    """Whether anything changed. There are `registers` for values of the gang's width."""
    forced, changed = switches.forced("fission"), False
    room = 2 if forced else max(registers // 2, 1)
    crowded = room if forced else max(registers - tuning.SPARE_REGISTERS, room)
    if not (stretches := list(_stretches(root, 1 if forced else tuning.FEWEST_FISSION_LOADS))):
        return False
    fission = _Fission(g, root, room)
    for nest, steps in stretches[: tuning.MOST_FISSIONS]:
        if fission.results(steps) > crowded:
            changed |= fission.split_after_transposes(nest, steps) or fission.split(nest, steps)
    return changed
