"""Affine forms: splits an integer into a part that all lanes share and a weighted sum of parts that vary.

    (%y + <0 0 1 1>) * %width + %x + <0 1 0 1>   is   %y * %width + %x  +  %width * <0 0 1 1>  +  1 * <0 1 0 1>

Where the varying parts are all constant patterns, as here, the distances between the lanes' addresses are known.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from itertools import islice

from shdr.ir.ops import Op
from shdr.ir.types import I64, SIGNED, U32, U64, UNSIGNED, Scalar
from shdr.lanes import tuning
from shdr.lanes.analysis.effects import incoming
from shdr.lanes.ir.algebra import bit_fields
from shdr.lanes.ir.flow import Access, Join, Machine, MachineOp, Step, walk
from shdr.lanes.ir.graph import Graph
from shdr.lanes.ir.values import Node, Value, operands_first


@dataclass(frozen=True, slots=True)
class LinearForm:
    """`uniform` plus each term times its uniform weight, wrapping in an unsigned type, if all `conditions` hold."""

    uniform: Value
    terms: dict[Value, Value] = field(default_factory=dict)
    conditions: tuple[Value, ...] = ()

    @property
    def is_static(self) -> bool:
        """Whether the lanes differ only by patterns."""
        return all(term.op is Node.PATTERN for term in self.terms)


@dataclass(frozen=True, slots=True)
class Ends:
    """The lanes' values lie from `lowest` to `reach` above it, if `in_order` says that none has wrapped."""

    lowest: Value
    reach: int
    in_order: Value


def _is_unpredictable(step: Step) -> bool:
    return isinstance(step, Access) or (isinstance(step, Machine) and step.op is MachineOp.ARGUMENTS)


class Splitter:
    """Finds the forms of one routine's integers, each once."""

    def __init__(self, graph: Graph, root: Join) -> None:
        self.g = graph
        self._loaded = {result for step in walk([root]) if _is_unpredictable(step) for result in step.results}
        self._sources = incoming(root)
        self._forms: dict[Value, LinearForm] = {}

    def split(self, root: Value) -> LinearForm:
        def is_settled(value: Value) -> bool:
            return value in self._forms or not value.type.is_integer or self.is_opaque(value)

        for value in operands_first([root], is_settled):
            form = self.combine(value)
            self._forms[value] = form if form and len(form.terms) <= tuning.MOST_TERMS else self._whole(value)
        return self.form(root)

    def varying(self, form: LinearForm) -> Value:
        g, type = self.g, form.uniform.type
        return g.total(type, [g.apply(Op.MUL, g.convert(term, type), weight) for term, weight in form.terms.items()])

    def steps(self, form: LinearForm) -> list[int]:
        """For each lane, the sum of the patterns that have constant weights."""
        g, type = self.g, form.uniform.type
        fixed = {
            term: weight for term, weight in form.terms.items() if term.op is Node.PATTERN and weight.op is Node.CONST
        }
        return [SIGNED[type.bits].wrap(step) for step in g.lanes_of(self.varying(LinearForm(form.uniform, fixed)))]

    def unswapped(self, form: LinearForm) -> tuple[LinearForm, Value] | None:
        """For an index with a part `id ^ uniform`: the form with the lanes in order, and each lane's partner."""
        g, type = self.g, form.uniform.type
        if len(form.terms) != 1:
            return None
        ((term, weight),) = form.terms.items()
        if term.op is Op.CONVERT and term.args[0].type.is_integer and term.args[0].type.bits >= 32:
            term = term.args[0]
        if term.op is not Op.XOR:
            return None
        uniform, lanes = sorted(term.args, key=lambda arg: arg.varies)
        above, within = bit_fields(lanes) or (g.const(lanes.type, 0), lanes)
        if uniform.varies or above.varies or within is not g.lane_numbers(lanes.type):
            return None
        start = g.convert(g.apply(Op.XOR, above, g.apply(Op.AND, uniform, -g.width)), type)
        ordered = LinearForm(
            g.apply(Op.ADD, form.uniform, g.apply(Op.MUL, start, weight)),
            {g.lane_numbers(type): weight},
            form.conditions,
        )
        return ordered, g.apply(Op.XOR, g.lane_numbers(), g.apply(Op.AND, g.convert(uniform, U32), g.width - 1))

    def usual_step(self, form: LinearForm) -> int | None:
        """How far apart neighbouring lanes are between jumps, if a pattern says."""
        steps = self.steps(form)
        return abs(steps[1] - steps[0]) if any(steps) else None

    def lane_step(self, root: Value) -> int | None:
        """Like `usual_step`, but it also sees through remainders, clamps, choices and sums of floats."""
        steps: dict[Value, int] = {}
        for value in operands_first([root], lambda value: not value.varies):
            moves = [steps.get(arg, 0) for arg in value.args]
            if value.op is Node.PATTERN and value.type.is_integer:
                steps[value] = SIGNED[value.type.bits].wrap(value.data[1] - value.data[0])
            elif value.op in (Op.ADD, Op.SUB):
                steps[value] = moves[0] + (moves[1] if value.op is Op.ADD else -moves[1])
            elif value.op is Op.MUL and value.type.is_integer and value.args[1].op is Node.CONST:
                steps[value] = moves[0] * SIGNED[value.type.bits].wrap(value.args[1].data)
            elif value.op is Op.FMA and not (value.args[0].varies or value.args[1].varies):
                steps[value] = moves[2]
            elif value.op in (Op.CONVERT, Op.MIN, Op.MAX, Op.SELECT, Op.FLOOR, Node.TRUNCATE):
                steps[value] = max(moves, key=abs)
            elif value.type.is_float or value.op is Node.PINNED:
                return None
        return abs(steps.get(root, 0))

    def known_steps(self, form: LinearForm) -> list[int]:
        """How far the index moves when the lane, or a term with a constant weight, moves by one."""
        weights = [w for term, w in form.terms.items() if w.op is Node.CONST and term.op is not Node.PATTERN]
        step = self.usual_step(form)
        return [abs(SIGNED[w.type.bits].wrap(w.data)) for w in weights] + ([] if step is None else [step])

    def is_loaded(self, form: LinearForm) -> bool:
        """Whether the lanes differ by what came from memory or from a caller, and so are rarely in order."""
        return self._has_loaded_integer(form) or self._is_data_alone(form)

    def _is_data_alone(self, form: LinearForm) -> bool:
        """As an index into a table is. A position that loaded floats displace tends to stay near its neighbours."""
        cone = operands_first(form.terms, lambda value: not value.varies or value in self._loaded)
        computed = all(value.args for value in islice(cone, tuning.LARGEST_CONE))
        return bool(form.terms) and computed and next(cone, None) is None

    def _has_loaded_integer(self, form: LinearForm) -> bool:
        pending, seen = list(form.terms), set[Value]()
        while pending and len(seen) < 32:
            value = pending.pop()
            if value.varies and not value.type.is_float and value not in seen:
                if value in self._loaded:
                    return True
                seen.add(value)
                pending += self._sources.get(value, value.args)
        return False

    def form(self, value: Value) -> LinearForm:
        return self._forms.get(value) or self._whole(value)

    def is_opaque(self, value: Value) -> bool:
        """Whether a value has no linear parts to look at."""
        if value.op is Op.SELECT:
            return not value.varies or value.args[0].varies
        if not value.varies or value.op not in (Op.ADD, Op.SUB, Op.MUL, Op.CONVERT):
            return True
        if value.op is Op.CONVERT:
            return not value.args[0].type.is_integer or value.args[0].type.bits > value.type.bits
        return value.op is Op.MUL and all(arg.varies for arg in value.args)

    def ends(self, form: LinearForm, type: Scalar) -> Ends | None:
        """Of a uniform plus a pattern, taken as a `type`."""
        if not form.is_static or any(weight.op is not Node.CONST for weight in form.terms.values()):
            return None
        g, steps = self.g, self.steps(form)
        reach = max(steps) - min(steps)
        if reach > type.highest:
            return None
        lowest = g.convert(g.apply(Op.ADD, form.uniform, min(steps)), type)
        return Ends(lowest, reach, g.apply(Op.LE, lowest, type.highest - reach))

    def _whole(self, value: Value) -> LinearForm:
        g, type = self.g, UNSIGNED[value.type.bits]
        if value.op is Node.PATTERN:  # from zero, so that indices that differ by a constant have equal terms
            first = g.const(type, value.data[0])
            return LinearForm(first, {g.apply(Op.SUB, g.convert(value, type), first): g.const(type, 1)})
        return (
            LinearForm(g.const(type, 0), {value: g.const(type, 1)})
            if value.varies
            else LinearForm(g.convert(value, type))
        )

    def combine(self, value: Value) -> LinearForm | None:
        if value.op is Op.SELECT:
            return self.chosen(value.args[0], *value.args[1:])
        forms = [self.form(arg) for arg in value.args]
        if value.op is Op.CONVERT:
            return forms[0] if value.args[0].type.bits == value.type.bits else self._widened(value, forms[0])
        if value.op is Op.MUL:
            scaled, factor = forms if value.args[0].varies else forms[::-1]
            return self._scaled(scaled, factor.uniform)
        g, (left, right) = self.g, forms
        if value.op is Op.SUB:
            right = self._scaled(right, g.const(right.uniform.type, -1))
        terms = dict(left.terms)
        for term, weight in right.terms.items():
            terms[term] = g.apply(Op.ADD, terms[term], weight) if term in terms else weight
        terms = {term: weight for term, weight in terms.items() if not weight.equals(0)}
        return LinearForm(g.apply(Op.ADD, left.uniform, right.uniform), terms, left.conditions + right.conditions)

    def chosen(self, condition: Value, a: Value, b: Value) -> LinearForm | None:
        """One of two values whose lanes differ alike, by a uniform condition."""
        first, second = self.form(a), self.form(b)
        if first.terms != second.terms:
            return None
        uniform = self.g.apply(Op.SELECT, condition, first.uniform, second.uniform)
        return LinearForm(uniform, first.terms, first.conditions + second.conditions)

    def _scaled(self, form: LinearForm, factor: Value) -> LinearForm:
        terms = {term: self.g.apply(Op.MUL, weight, factor) for term, weight in form.terms.items()}
        return LinearForm(self.g.apply(Op.MUL, form.uniform, factor), terms, form.conditions)

    def _widened(self, value: Value, form: LinearForm) -> LinearForm | None:
        """A uniform plus a pattern stays one when widened, on the condition that no lane has wrapped."""
        if value.type.bits < 64 or not (ends := self.ends(form, value.args[0].type)):
            return None
        g, steps = self.g, self.steps(form)
        pattern = g.pattern(U64, [step - min(steps) for step in steps])
        terms = {pattern: g.const(U64, 1)} if pattern.varies else {}
        return LinearForm(g.convert(g.convert(ends.lowest, I64), U64), terms, (*form.conditions, ends.in_order))
