"""Finds the barrier intervals that each statement may run in. Shared memory can race only within one.

An interval is known by the barrier that opens it. Here the reads share no interval with a write, so they need no test:

    for (...) {
        tile[me] = x;                   // in the interval that the start or B opens
        barrier();                      // A
        sum += tile[0] + tile[1];       // in A's
        barrier();                      // B
    }
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable

from shdr.ir import nodes as n

Intervals = frozenset[n.Barrier | None]  # None is the start: of the invocation, or of a function not yet placed

_START: Intervals = frozenset({None})
_UNREACHED: Intervals = frozenset()


def barrier_intervals(functions: Iterable[n.Function]) -> dict[n.Statement, Intervals]:
    """`functions` lists callees first. A function's statements get the intervals of all its calls."""
    flows: dict[n.Function, _Flow] = {}
    for function in functions:
        flows[function] = _Flow(function, flows)
    found: dict[n.Statement, Intervals] = {}
    on_entry = {next(reversed(flows)): _START}
    for function, flow in reversed(flows.items()):
        for statement, relative in flow.ahead_of.items():
            found[statement] = intervals = _placed(relative, on_entry.get(function, _UNREACHED))
            if isinstance(statement, n.Call):
                on_entry[statement.function] = on_entry.get(statement.function, _UNREACHED) | intervals
    return found


def _placed(relative: Intervals, on_entry: Intervals) -> Intervals:
    return relative - _START | on_entry if None in relative else relative


class _Flow:
    """A forward data-flow analysis of one function, relative to its start."""

    def __init__(self, function: n.Function, callees: dict[n.Function, _Flow]) -> None:
        self.ahead_of: dict[n.Statement, Intervals] = {}
        self.on_return = _UNREACHED
        self._callees = callees
        self._breaks: dict[n.Label, Intervals] = defaultdict(frozenset)
        self._continues: dict[n.Label, Intervals] = defaultdict(frozenset)
        self._repeats: dict[n.Label, Intervals] = defaultdict(frozenset)  # at the end of each loop's step
        known = None
        while known != self._repeats:
            known = dict(self._repeats)
            at_end = self._body(function.body, _START)
        self.on_return |= at_end

    def _body(self, body: n.Body, current: Intervals) -> Intervals:
        for statement in body:
            self.ahead_of[statement] = current
            current = self._statement(statement, current)
        return current

    def _statement(self, statement: n.Statement, current: Intervals) -> Intervals:
        match statement:
            case n.Barrier(scope="workgroup") if n.Space.SHARED not in statement.omits:
                return frozenset({statement})
            case n.Call():
                return _placed(self._callees[statement.function].on_return, current)
            case n.If(condition=n.Const(value=holds)):  # as when a macro decides whether there is a barrier
                ends = self._body(statement.then, current), self._body(statement.otherwise, current)
                return ends[0] if holds else ends[1]
            case n.If():
                return self._body(statement.then, current) | self._body(statement.otherwise, current)
            case n.Loop(label=label):
                current = self._body(statement.body, current | self._repeats[label])
                self._repeats[label] |= self._body(statement.step, current | self._continues[label])
                return self._breaks[label]
            case n.Block():
                return self._body(statement.body, current) | self._breaks[statement.label]
            case n.Serial():
                return self._body(statement.body, current)
            case n.Break():
                self._breaks[statement.label] |= current
            case n.Continue():
                self._continues[statement.label] |= current
            case n.Return():
                self.on_return |= current
            case _:
                return current
        return _UNREACHED
