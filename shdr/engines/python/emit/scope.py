"""The Python names of one function's variables."""

from __future__ import annotations

import sys

from shdr.engines.python.emit.effects import BodyEffects
from shdr.engines.python.emit.module import GlobalNames, identifier
from shdr.engines.python.emit.variables import Lives, Temporaries
from shdr.ir import nodes as n


class Scope:
    """Names variables as the shader spells them, as far as Python's one scope for a function allows."""

    def __init__(self, function: n.Function, lives: Lives, names: GlobalNames, effects: BodyEffects) -> None:
        self.lives = lives
        self.temporaries = Temporaries(function, lives, effects)
        self._names, self._globals = names, effects.globals
        self._given: dict[n.Var, str] = {}
        self._unnamed = 0
        self._name_variables()

    def _name_variables(self) -> None:
        """Two loops over `i` share the name; an `i` that hides another becomes `i_2`."""
        holders: dict[str, list[tuple[str, int]]] = {}  # for each Python name, the spelling that has it, and until when
        for variable, life in self.lives.of.items():
            if not variable.name or variable in self._globals:
                continue
            first, last = (0, sys.maxsize) if life.home is None else (life.first, life.last)
            stem = identifier(variable.name)
            taken = holders.setdefault(stem, [])
            free = (index for index, (name, until) in enumerate(taken) if name == variable.name and until < first)
            index = next(free, len(taken))
            taken[index : index + 1] = [(variable.name, last)]
            self._given[variable] = self._names.local(f"{stem}_{index + 1}") if index else stem

    def name(self, variable: n.Var) -> str:
        while variable in self.temporaries.renamed:
            variable = self.temporaries.renamed[variable]
        if variable in self._globals:
            return self._names.of(variable, variable.name or "g")
        if variable not in self._given:
            self._given[variable] = self.fresh("t")
        return self._given[variable]

    def fresh(self, stem: str) -> str:
        self._unnamed += 1
        return self._names.local(f"{stem}{self._unnamed}")

    def kept(self, body: n.Body) -> n.Body:
        """The statements that still stand by themselves."""
        return [statement for statement in body if statement not in self.temporaries.dropped]

    def resolve(self, node: n.Expr) -> n.Expr:
        """Looks through temporaries that are inlined assignments."""
        while isinstance(node, n.Var) and isinstance(source := self.temporaries.inlined.get(node), n.Assign):
            node = source.value
        return node

    def zeroed(self) -> list[n.Var]:
        """The local variables that may be read before they are assigned."""
        return [each for each, life in self.lives.of.items() if life.home is None and each not in self._globals]

    def assigned_globals(self) -> list[str]:
        return [self.name(each) for each, life in self.lives.of.items() if life.writes and each in self._globals]
