"""Integer division by zero, and the first NaN or infinity."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from shdr.instrument.code import Guards, Term
from shdr.instrument.findings import Account
from shdr.instrument.launch import Launch
from shdr.instrument.reports import Check, Reports
from shdr.ir import nodes as n
from shdr.ir import semantics, walk
from shdr.ir.ops import Op
from shdr.ir.types import F64, U32
from shdr.support.span import Span

# How each operation that can overflow or be invalid reads in a message.
_SPELLINGS = {
    Op.ADD: "{} + {}",
    Op.SUB: "{} - {}",
    Op.MUL: "{} * {}",
    Op.DIV: "{} / {}",
    Op.FMA: "{} * {} + {}",
    Op.SQRT: "sqrt({})",
    Op.CONVERT: "converting {}",
}


class _Arithmetic(Check):
    def operations(self, statement: n.Statement) -> Iterator[tuple[n.Apply, Guards]]:
        """Those that the shader wrote: built-in functions compute odd things in passing, and then discard them."""
        for operand in () if self.rewriter.is_library() else walk.operands(statement):
            for node, guards in self.code.evaluated(operand):
                if isinstance(node, n.Apply):
                    yield node, guards


class Divisions(_Arithmetic):
    def before(self, statement: n.Statement) -> None:
        for node, guards in self.operations(statement):
            if node.op in (Op.DIV, Op.REM) and node.type.is_integer:
                by_zero = self.code(node.args[1]).equals(0)
                if not by_zero.is_always(False):
                    with self.code.when(by_zero & self.code.holds(guards)):
                        check = self.reports.check("division", lambda *_: Account("divides an integer by zero"))
                        self.reports.report("division", check, span=node.span)


class NonFinite(_Arithmetic):
    """Ends the launch at an operation that makes a NaN of numbers, or an infinity of finite ones."""

    def __init__(self, reports: Reports) -> None:
        super().__init__(reports)
        self._found = reports.silenced_by = self.rewriter.new_memory("nan.found", n.Space.BUFFER)
        self._arguments: list[Term] = []

    def supply(self, launch: Launch) -> None:
        launch.contents[self._found] = np.zeros(1, np.uint32)

    def start(self) -> None:
        with self.code.when(self.code.load(U32, n.Address(self._found))[0].differs(0)):
            self.code.builder.emit(n.Stop())

    def before(self, statement: n.Statement) -> None:
        for node, guards in self.operations(statement):
            if node.type.is_float and node.op in _SPELLINGS and not _is_widening(node):
                operands = [self.code(each) for each in node.args]
                self._test([self.code(node)], operands, _SPELLINGS[node.op], self.code.holds(guards), node.span)
        if isinstance(statement, n.Call) and self._calls_built_in(statement):
            self._arguments = [self.code(each).kept() for each in statement.args if each.type.is_float]

    def after(self, statement: n.Statement) -> None:
        if isinstance(statement, n.Call) and self._calls_built_in(statement):
            results = [self.code(each) for each in statement.targets if each.type.is_float]
            shown = ", ".join(["{}"] * min(len(self._arguments), 3) + ["..."] * (len(self._arguments) > 3))
            name = statement.function.name.rpartition("_")[2]  # without the library's private prefixes
            self._test(results, self._arguments, f"{name}({shown})", self.code.holds(()), None)

    def _calls_built_in(self, call: n.Call) -> bool:
        return not self.rewriter.is_library() and self.rewriter.is_library(call.function)

    def _test(
        self, results: Sequence[Term], operands: Sequence[Term], spelling: str, guard: Term, span: Span | None
    ) -> None:
        code = self.code
        suspect = code.any(~_is_finite(each) for each in results) & guard & self.rewriter.is_real()
        if suspect.is_always(False):
            return
        with code.when(suspect):
            floats = [each for each in operands if each.node.type.is_float]
            is_nan = code.any(each.differs(each) for each in results).kept()
            arose = is_nan.choose(code.all(each.equals(each) for each in floats), code.all(map(_is_finite, floats)))
            with code.when(arose):
                nan, infinity = (
                    self.reports.check("nan", partial(_explain, spelling, what)) for what in ("a NaN", "an infinity")
                )
                self.reports.report(
                    "nan", is_nan.choose(nan, infinity), [each.to(F64) for each in operands[:3]], span=span
                )
                code.store(n.Address(self._found), [code.constant(U32, 1)])
                code.builder.emit(n.Stop())


def _is_widening(node: n.Apply) -> bool:
    source = node.args[0].type
    return node.op is Op.CONVERT and node.type.bits > (source.bits if source.is_float else 16)


def _is_finite(value: Term) -> Term:
    return value.apply(Op.ABS) < math.inf


def _explain(spelling: str, outcome: str, launch: Launch, *operands: int) -> Account:
    numbers = (f"{semantics.from_bits(F64, bits):.7g}" for bits in operands)
    return Account(f"gets {outcome} from {spelling.format(*numbers)}")
