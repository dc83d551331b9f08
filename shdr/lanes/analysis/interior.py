"""Linear forms for the inside of a long row, where no lane's coordinate is clamped and none wraps round.

There `clamp(x + 1, 0, last)` and `(x + 1) % width` are runs like `x + 1`, which a test of one scalar shows. The few
gangs at the ends of the row fail the test, and gather.
"""

from __future__ import annotations

from shdr.ir.ops import Op
from shdr.lanes import tuning
from shdr.lanes.analysis.linear import Form, Splitter
from shdr.lanes.ir.values import Node, Value


class InteriorSplitter(Splitter):
    def is_opaque(self, value: Value) -> bool:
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

    def combine(self, value: Value) -> Form | None:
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
            return Form(form.uniform, form.terms, (*conditions, untouched))
        if value.op is Op.AND:
            kept = g.apply(Op.AND, lowest, other)
            uniform = g.apply(Op.ADD, form.uniform, g.convert(g.apply(Op.SUB, kept, lowest), form.uniform.type))
            return Form(uniform, form.terms, (*conditions, g.apply(Op.LE, kept, other.data - ends.reach)))
        first, last = (g.apply(Op(value.op), end, other) for end in (lowest, highest))
        return Form(g.convert(first, form.uniform.type), {}, (*conditions, g.apply(Op.EQ, first, last)))
