"""The specification's behaviour analysis: the ways in which control can leave a statement."""

from __future__ import annotations

from shdr.front.wgsl import typed as t
from shdr.support.errors import CompileError

Behaviour = frozenset[str]  # of "next", "break", "continue" and "return"

NEXT: Behaviour = frozenset({"next"})


class Behaviours(dict[t.Statement, Behaviour]):
    """Finds each statement's once. Raises `CompileError` for a loop that cannot end."""

    def of(self, body: t.Body) -> Behaviour:
        result = NEXT
        for statement in body:
            if statement not in self:
                self[statement] = self._find(statement)
            if "next" in result:
                result = result - NEXT | self[statement]
        return result

    def _find(self, statement: t.Statement) -> Behaviour:
        match statement:
            case t.Jump(keyword="return" | "break" | "continue"):
                return frozenset({statement.keyword})
            case t.If():
                return self.of(statement.otherwise).union(*[self.of(arm.body) for arm in statement.arms])
            case t.Switch():
                return _past_breaks(frozenset().union(*[self.of(clause.body) for clause in statement.clauses]))
            case t.Loop():
                body, continuing = self.of(statement.body), self.of(statement.continuing)
                ways_out = body if body == {"return"} else (body | continuing) - {"next", "continue"}
                if not ways_out:
                    raise CompileError(statement.span, "this loop never ends", "it has no break or return")
                return _past_breaks(ways_out)
        return NEXT


def _past_breaks(behaviour: Behaviour) -> Behaviour:
    return behaviour - {"break"} | NEXT if "break" in behaviour else behaviour
