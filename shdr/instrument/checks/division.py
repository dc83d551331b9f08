"""Integer division by zero."""

from __future__ import annotations

from shdr.instrument.findings import Account
from shdr.instrument.reports import Check
from shdr.ir import nodes as n
from shdr.ir.ops import Op


class Divisions(Check):
    def before(self, statement: n.Statement) -> None:
        # Built-in functions compute odd things in passing, and then discard them.
        for node, guards in () if self.rewriter.is_library() else self.code.operations(statement):
            if node.op in (Op.DIV, Op.REM) and node.type.is_integer and not self._is_idle(statement, node):
                by_zero = self.code(node.args[1]).equals(0) & self.code.holds(guards)
                self.report_if(by_zero, "division", lambda *_: Account("divides an integer by zero"), span=node.span)

    def _is_idle(self, statement: n.Statement, division: n.Apply) -> bool:
        """Whether it makes a constant that nothing reads, as one for another specialization of the shader may be."""
        is_constant = all(isinstance(each, n.Const) for each in division.args)
        return is_constant and isinstance(statement, n.Assign) and statement.target not in self.rewriter.used
