"""Which statements wait for other invocations, and which change anything but their own targets."""

from __future__ import annotations

from shdr.ir import nodes as n
from shdr.ir import walk


class BodyEffects:
    """Knows that of whole functions too. Those that wait become generators."""

    def __init__(self, functions: list[n.Function], global_variables: set[n.Var]) -> None:
        """`functions` lists callees first."""
        self.globals = global_variables
        self.waiting: set[n.Function] = set()
        self._changing: set[n.Function] = set()
        for function in functions:
            statements = list(walk.statements(function.body))
            if any(map(self.waits, statements)):
                self.waiting.add(function)
            if any(map(self.changes, statements)):
                self._changing.add(function)

    def waits(self, statement: n.Statement) -> bool:
        if isinstance(statement, n.Call):
            return statement.function in self.waiting
        return isinstance(statement, n.Barrier | n.Collective)

    def changes(self, statement: n.Statement) -> bool:
        """Whether memory or a global may differ afterwards, or there may be no afterwards."""
        if isinstance(statement, n.Store | n.Atomic | n.Barrier | n.Collective | n.Stop):
            return True
        if isinstance(statement, n.Call) and statement.function in self._changing:
            return True
        if isinstance(statement, n.Declare) and isinstance(statement.target, n.Memory):
            return True
        return not self.globals.isdisjoint(walk.targets(statement))
