"""`check="nan"`: the first NaN or infinity, and built-in functions outside their domains."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from shdr.instrument.code import Term
from shdr.instrument.findings import Account
from shdr.instrument.ignoring import Ignoring
from shdr.instrument.launch import ObservedLaunch
from shdr.instrument.reports import Check, Reports
from shdr.ir import nodes as n
from shdr.ir import semantics, walk
from shdr.ir.ops import Op, Update
from shdr.ir.types import BOOL, F64, I64, U32
from shdr.support.lazy import cached_property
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
_COMBINATIONS = {
    Op.ADD: "a sum over invocations, to which it gives {}",
    Op.MUL: "a product over invocations, to which it gives {}",
}
_SHOWN = 3  # arguments in a message


def _is_outside_field(value: Term, *rest: Term) -> Term:
    offset, count = (each.to(I64) for each in rest[-2:])
    return (offset < 0) | (count < 0) | (offset + count > value.node.type.bits)


# For each domain, the test for arguments outside it, and what they then are. A NaN passes every test.
_DOMAINS: dict[n.Domain, tuple[Callable[..., Term], str]] = {
    n.Domain.POWER: (lambda x, y: (x < 0) | (x.equals(0) & (y <= 0)), "a negative base, or 0 to a power of 0 or less"),
    n.Domain.ANGLE: (lambda y, x: y.equals(0) & x.equals(0), "two zeros"),
    n.Domain.CLAMP: (lambda x, low, high: low > high, "a lower bound above the upper"),
    n.Domain.EDGES: (lambda low, high, x: low >= high, "a first edge that is not below the second"),
    n.Domain.DISTINCT_EDGES: (lambda first, second, x: first.equals(second), "two equal edges"),
    n.Domain.BIT_FIELD: (_is_outside_field, "bits that lie outside the value"),
}


class Domains(Check):
    """Reports the shader's calls of built-ins whose result the language leaves undefined. The launch goes on."""

    def before(self, statement: n.Statement) -> None:
        if isinstance(statement, n.Call) and statement.function.domain and not self.rewriter.is_library():
            is_outside, what = _DOMAINS[statement.function.domain]
            arguments = [self.code(each) for each in statement.args]
            spelling = _call_spelling(statement.function, len(arguments))

            def explain(launch: ObservedLaunch, *bits: int) -> Account:
                return Account(f"calls {_spelled(spelling, bits)}, which is undefined for {what}, so GPUs differ")

            self.report_if(is_outside(*arguments), "nan", explain, [each.to(F64) for each in arguments[-_SHOWN:]])


class NonFinite(Check):
    """Ends the launch at an operation that makes a NaN of numbers, or an infinity of finite ones."""

    def __init__(self, reports: Reports, ignoring: Ignoring) -> None:
        super().__init__(reports)
        self._ignoring = ignoring
        self._found = reports.silenced_by = self.rewriter.new_memory("nan.found", n.Space.BUFFER)
        self._ignored_sites = None  # at which the launch goes on
        if any(entry.kind == "nan" for entry in ignoring.entries.values()):
            self._ignored_sites = self.rewriter.new_memory("nan.ignored", n.Space.BUFFER)
        self._operands: list[Term] = []  # of the current statement, as they were ahead of it

    @cached_property
    def _is_ignored(self) -> np.ndarray:
        places = (self.rewriter.frames(site)[:1] for site in range(self.rewriter.site_count))
        return np.array(
            [any(self._ignoring.covers("nan", span.file.name, span.line) for _, span in each) for each in places],
            np.uint32,
        )

    def supply(self, launch: ObservedLaunch) -> None:
        launch.contents[self._found] = np.zeros(1, np.uint32)
        if self._ignored_sites:
            launch.contents[self._ignored_sites] = self._is_ignored

    def start(self) -> None:
        with self.code.when(self.code.load(U32, n.Address(self._found))[0].differs(0)):
            self.code.builder.emit(n.Stop())

    def before(self, statement: n.Statement) -> None:
        code = self.code
        for node, guards in code.operations(statement):
            if self._is_watched(node):
                operands = [code(each) for each in node.args]
                self._test([code(node)], operands, _SPELLINGS[node.op], code.holds(guards), node.span)
        if self._computes_floats(statement):
            operands = [code(each) for each in walk.operands(statement)]
            self._operands = [each.kept() for each in operands if each.node.type.is_float]

    def _is_watched(self, node: n.Apply) -> bool:
        if not node.type.is_float or node.op not in _SPELLINGS or _is_widening(node):
            return False
        # A built-in computes odd things in passing, so it is judged by its results. One that packs floats into
        # integers or texels has none to judge.
        packs = node.op is Op.CONVERT and not any(type.is_float for type in self.rewriter.function.results)
        return packs or not self.rewriter.is_library()

    def _computes_floats(self, statement: n.Statement) -> bool:
        """Whether its results come of arithmetic that `before` does not see."""
        if not any(each.type.is_float for each in walk.targets(statement)):
            return False
        match statement:
            case n.Call(function=function):
                is_built_in = self.rewriter.is_library(function) and not self.rewriter.is_library()
                return (
                    is_built_in and any(each.type.is_float for each in statement.args) and not self._fetches(function)
                )
            case n.Collective():
                return statement.combine in _COMBINATIONS
        return isinstance(statement, n.Atomic) and statement.update is Update.ADD

    def _fetches(self, function: n.Function) -> bool:
        """Whether a built-in may only hand on a NaN from a texel or from another invocation."""
        for statement in (each for callee in walk.functions(function) for each in self.rewriter.statements[callee]):
            if isinstance(statement, n.Collective | n.Atomic):
                return True
            if isinstance(statement, n.Load) and not isinstance(statement.address.memory, n.Memory):
                return True
        return False

    def after(self, statement: n.Statement) -> None:
        if not self._computes_floats(statement):
            return
        results = [self.code(each) for each in walk.targets(statement) if each.type.is_float]
        if isinstance(statement, n.Call):
            self._test(results, self._operands, _call_spelling(statement.function, len(self._operands), first=True))
        elif isinstance(statement, n.Collective):
            self._test_combination(statement, results[0], self._operands[0])
        else:
            self._test([results[0] + self._operands[0]], [results[0], self._operands[0]], "atomically adding {} + {}")

    def _test_combination(self, statement: n.Collective, result: Term, own: Term) -> None:
        """The same exchange finds the worst of the values that went into each result."""
        code = self.code
        badness = own.differs(own).to(U32) + (~_is_finite(own)).to(U32)
        worst = code.exchange(statement.share, badness, combine=Op.MAX, cluster=statement.cluster)
        arose = result.differs(result).choose(worst < 2, ~_is_finite(result) & worst.equals(0))
        assert statement.combine
        with code.when(arose & self.rewriter.is_real()):
            self._report(result.differs(result), [own], _COMBINATIONS[statement.combine], None)

    def _test(
        self,
        results: Sequence[Term],
        operands: Sequence[Term],
        spelling: str,
        guard: Term | None = None,
        span: Span | None = None,
    ) -> None:
        code, floats = self.code, [each for each in operands if each.node.type.is_float]
        suspect = code.any(~_is_finite(each) for each in results) & (guard or code.constant(BOOL, True))
        with code.when(suspect & self.rewriter.is_real()):
            is_nan = code.any(each.differs(each) for each in results).kept()
            arose = is_nan.choose(code.all(each.equals(each) for each in floats), code.all(map(_is_finite, floats)))
            with code.when(arose):
                self._report(is_nan, operands, spelling, span)

    def _report(self, is_nan: Term, operands: Sequence[Term], spelling: str, span: Span | None) -> None:
        code, site = self.code, self.rewriter.site(span)
        nan, infinity = (self.reports.check("nan", partial(_explain, spelling, it)) for it in ("a NaN", "an infinity"))
        self.reports.report(is_nan.choose(nan, infinity), [each.to(F64) for each in operands[:_SHOWN]], site=site)
        stops = code.constant(BOOL, True)
        if self._ignored_sites:
            stops = code.load(U32, code.element(self._ignored_sites, site, 4))[0].equals(0)
        with code.when(stops):
            code.store(n.Address(self._found), [code.constant(U32, 1)])
            code.builder.emit(n.Stop())


def _is_widening(node: n.Apply) -> bool:
    source = node.args[0].type
    return node.op is Op.CONVERT and node.type.bits > (source.bits if source.is_float else 16)


def _is_finite(value: Term) -> Term:
    return value.apply(Op.ABS) < math.inf


def _call_spelling(function: n.Function, count: int, *, first: bool = False) -> str:
    """With a place for the first few arguments, or for the last few."""
    shown, more = ["{}"] * min(count, _SHOWN), ["..."] * (count > _SHOWN)
    name = function.name.rpartition("_")[2]  # without the library's private prefixes
    return f"{name}({', '.join(shown + more if first else more + shown)})"


def _spelled(spelling: str, operands: Sequence[int]) -> str:
    return spelling.format(*(f"{semantics.from_bits(F64, bits):.7g}" for bits in operands))


def _explain(spelling: str, outcome: str, launch: ObservedLaunch, *operands: int) -> Account:
    return Account(f"gets {outcome} from {_spelled(spelling, operands)}")
