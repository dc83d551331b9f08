"""Finds the statements that only part of a workgroup may reach.

A barrier that is not among them needs no test at run time:

    for (uint t = 0u; t < count; t++) barrier();    // `count` is a uniform, so all invocations make the same trips
    if (gl_LocalInvocationIndex < 4u) barrier();    // divergent
"""

from __future__ import annotations

from dataclasses import dataclass, field

from shdr.instrument.memories import MemoryNumbers
from shdr.ir import nodes as n
from shdr.ir import walk
from shdr.ir.ops import Id
from shdr.ir.program import Program

_VARYING_IDS = {Id.GLOBAL_ID, Id.LOCAL_ID, Id.LOCAL_INDEX, Id.SUBGROUP_ID, Id.SUBGROUP_LANE}

Jump = n.Label | type[n.Return] | type[n.Stop]  # where some invocations go, leaving the others behind


@dataclass(slots=True)
class _Call:
    """What is known of one function, for one combination of varying arguments."""

    varying: set[n.Var]
    divergent_loops: set[n.Loop] = field(default_factory=set)
    result_varies: bool = False
    may_stop: bool = False


def divergent_statements(program: Program, memories: MemoryNumbers) -> set[n.Statement]:
    return _Analysis(program, memories).divergent


class _Analysis:
    """Grows the sets of varying variables until they hold. A variable that varies anywhere varies everywhere."""

    def __init__(self, program: Program, memories: MemoryNumbers) -> None:
        assert program.entry
        self.divergent: set[n.Statement] = set()
        self._memories, self._globals = memories, set(program.globals)
        self._varying_globals: set[n.Var] = set()
        known = -1
        while known < len(self._varying_globals):
            known = len(self._varying_globals)
            self._calls: dict[tuple[n.Function, tuple[bool, ...], bool], _Call] = {}
            self._study(program.entry, (), divergent=False)

    def _study(self, function: n.Function, arguments: tuple[bool, ...], divergent: bool) -> _Call:
        key = function, arguments, divergent
        if key not in self._calls:
            call = _Call({each for each, varies in zip(function.parameters, arguments, strict=True) if varies})
            known = -1
            while known < len(call.varying) + len(call.divergent_loops):
                known = len(call.varying) + len(call.divergent_loops)
                call.may_stop = n.Stop in self._body(call, function.body, divergent)
            self._calls[key] = call
        return self._calls[key]

    def _body(self, call: _Call, body: n.Body, divergent: bool) -> set[Jump]:
        """Gives the jumps out of the body that only some invocations may take."""
        jumps: set[Jump] = set()
        for statement in body:
            jumps |= self._statement(call, statement, divergent or bool(jumps))
        return jumps

    def _statement(self, call: _Call, statement: n.Statement, divergent: bool) -> set[Jump]:
        if divergent:
            self.divergent.add(statement)
        operands = tuple(self._varies(call, operand) for operand in walk.operands(statement))
        match statement:
            case n.If():
                divergent |= any(operands)
                return self._body(call, statement.then, divergent) | self._body(call, statement.otherwise, divergent)
            case n.Loop():
                divergent |= statement in call.divergent_loops
                if jumps := self._body(call, statement.body + statement.step, divergent):
                    call.divergent_loops.add(statement)
                return jumps - {statement.label}
            case n.Block():
                return self._body(call, statement.body, divergent) - {statement.label}
            case n.Serial():
                return self._body(call, statement.body, True)
            case n.Break() | n.Continue():
                return {statement.label} if divergent else set()
            case n.Return() | n.Stop():
                call.result_varies |= divergent or any(operands)
                return {type(statement)} if divergent else set()
            case n.Call():
                callee = self._study(statement.function, operands, divergent)
                self._assign(call, statement, callee.result_varies, divergent)
                return {n.Stop} if callee.may_stop else set()
        self._assign(call, statement, any(operands) or self._is_source(statement), divergent)
        return set()

    def _assign(self, call: _Call, statement: n.Statement, varies: bool, divergent: bool) -> None:
        for target in walk.targets(statement):
            if varies or divergent:
                (self._varying_globals if target in self._globals else call.varying).add(target)

    def _is_source(self, statement: n.Statement) -> bool:
        """Whether its results may differ between invocations that give it the same operands."""
        if isinstance(statement, n.Load):
            candidates = self._memories.candidates(statement.address.memory)
            return any(each.space is n.Space.PRIVATE or self._memories.is_written(each) for each in candidates)
        return isinstance(statement, n.Atomic | n.Collective)

    def _varies(self, call: _Call, value: n.Expr) -> bool:
        return any(
            node in call.varying
            or node in self._varying_globals
            or (isinstance(node, n.LaunchId) and node.id in _VARYING_IDS)
            for node in walk.subexpressions(value)
        )
