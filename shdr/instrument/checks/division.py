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
            if node.op in (Op.DIV, Op.REM) and node.type.is_integer:
                by_zero = self.code(node.args[1]).equals(0) & self.code.holds(guards)
                self.report_if(by_zero, "division", lambda *_: Account("divides an integer by zero"), span=node.span)
