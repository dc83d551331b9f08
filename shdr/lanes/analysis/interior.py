"""Linear forms for the inside of a long row, where no lane's coordinate is clamped and none wraps round.

There `clamp(x + 1, 0, last)` and `(x + 1) % width` are runs like `x + 1`, which a test of one scalar shows. The few
gangs at the ends of the row fail the test, and gather.
"""

from __future__ import annotations

from dataclasses import replace

from shdr.ir.ops import COMPARISONS, Op
from shdr.lanes import tuning
from shdr.lanes.analysis.linear import LinearForm, Splitter
from shdr.lanes.ir.values import Node, Uniformity, Value


class InteriorSplitter(Splitter):
    """Sees through clamps and wraps. Each form holds under conditions that are tested at run time."""

    def is_opaque(self, value: Value) -> bool:
        if value.op is Op.SELECT:
            return not value.varies
        if value.op in (Op.MIN, Op.MAX):
            return sum(arg.varies for arg in value.args) != 1
        if value.op in (Op.DIV, Op.SHR, Op.AND):
            return not value.varies or self._period(value) < tuning.SHORTEST_PERIOD * self.g.width
        return super().is_opaque(value)

    @staticmethod
    def _period(value: Value) -> int:
        """How far the first operand goes between the result's jumps; 0 if that is unknown."""
        operand = value.args[1]
        if operand.op is not Node.CONST:
            return 0
        if value.op is Op.AND:
            return 0 if operand.data & (operand.data + 1) else int(operand.data + 1)
        return int(operand.data if value.op is Op.DIV else 1 << (operand.data & (value.type.bits - 1)))

    def _is_edge_test(self, condition: Value) -> bool:
        """Whether a condition compares positions along the row with uniforms, and so changes in few gangs."""
        if not condition.varies:
            return True
        if condition.op in (Op.AND, Op.OR, Op.NOT):
            return all(map(self._is_edge_test, condition.args))
        if condition.op not in COMPARISONS or not condition.args[0].type.is_integer:
            return False
        forms = [self.split(arg) for arg in condition.args if arg.varies]
        return len(forms) == 1 and forms[0].is_static and forms[0].uniform.uniformity is not Uniformity.LAUNCH

    def _selected(self, condition: Value, a: Value, b: Value) -> LinearForm | None:
        """As in `x < 0 ? 0 : x` or `x == 0 ? at : at - 1`, for the gangs whose lanes all choose alike."""
        if not self._is_edge_test(condition):
            return None
        g = self.g
        always, never = g.in_all_lanes(condition), g.in_all_lanes(g.apply(Op.NOT, condition))
        if form := self.chosen(always, a, b):
            return replace(form, conditions=(*form.conditions, g.apply(Op.OR, always, never)))
        if a.varies == b.varies:
            return None
        form = self.form(a if a.varies else b)
        return replace(form, conditions=(*form.conditions, always if a.varies else never))

    def combine(self, value: Value) -> LinearForm | None:
        if value.op is Op.SELECT and value.args[0].varies:
            return self._selected(*value.args)
        if value.op not in (Op.MIN, Op.MAX, Op.DIV, Op.SHR, Op.AND):
            return super().combine(value)
        g, (other, lanes) = self.g, sorted(value.args, key=lambda arg: arg.varies)
        form = self.form(lanes)
        if not (ends := self.ends(form, value.type)) or ends.reach > tuning.SHORTEST_PERIOD * g.width // 4:
            return None
        lowest, highest = ends.lowest, g.apply(Op.ADD, ends.lowest, ends.reach)
        conditions = (*form.conditions, ends.in_order)
        if value.op in (Op.MIN, Op.MAX):
            untouched = g.apply(Op.LE, highest, other) if value.op is Op.MIN else g.apply(Op.LE, other, lowest)
            return LinearForm(form.uniform, form.terms, (*conditions, untouched))
        if value.op is Op.AND:
            kept = g.apply(Op.AND, lowest, other)
            uniform = g.apply(Op.ADD, form.uniform, g.convert(g.apply(Op.SUB, kept, lowest), form.uniform.type))
            return LinearForm(uniform, form.terms, (*conditions, g.apply(Op.LE, kept, other.data - ends.reach)))
        first, last = (g.apply(Op(value.op), end, other) for end in (lowest, highest))
        return LinearForm(g.convert(first, form.uniform.type), {}, (*conditions, g.apply(Op.EQ, first, last)))
