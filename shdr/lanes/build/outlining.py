"""Decides which calls stay calls, and keeps the routines that they go to.

A function is inlined until its copies have cost enough. Later calls go to a copy that is specialised on the constant
arguments which they have in common with an earlier call, so a texture's format is folded once and not at each tap:

    a = texture(handle, uv0)          a = ...the body, inlined and measured...
    b = texture(handle, uv1)    ->    b = call texture<handle>(uv1)
    c = texture(handle, uv2)          c = call texture<handle>(uv2)

Cold functions are never inlined, unless they have results and all their arguments are constant. A call hides from its
body which values are uniform, and so how its addresses lie. That is why fast code makes calls only in large programs.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Generic, NamedTuple, Protocol, TypeVar

from shdr.ir import nodes as n
from shdr.ir import semantics
from shdr.lanes import switches, tuning
from shdr.lanes.ir.flow import Effect
from shdr.lanes.ir.graph import Graph
from shdr.lanes.ir.values import Node, Value

Constants = tuple[int | None, ...]  # for each input of a function its bits, or None where it is no constant

_COMPARED = 8  # a call is compared with so many of the latest inlined ones
_MOST_ATTEMPTS = 32  # at specialising one function; then it gets a copy for any arguments


class Flattened(Protocol):
    g: Graph


F = TypeVar("F", bound=Flattened)


class NeedsInlining(Exception):
    """A function waits at a barrier, ends the invocation, or uses a private memory that is not its own."""


class TooLarge(Exception):
    """Flattening has passed the limit that it was given."""


@dataclass(slots=True)
class Callee(Generic[F]):
    name: str
    constants: Constants  # that are compiled in, and not passed
    flattener: F


class Inlining(NamedTuple):
    """One inlining of a function."""

    constants: Constants
    work: int
    effect: Effect


@dataclass(slots=True)
class History(Generic[F]):
    copies: list[Inlining] = field(default_factory=list)
    calls: int = 0  # that were not inlined
    attempts: dict[Constants, Callee[F] | None] = field(default_factory=dict)  # None where it has to be inlined


def constants_among(values: Sequence[Value]) -> Constants:
    return tuple([semantics.to_bits(value.type, value.data) if value.op is Node.CONST else None for value in values])


def _common(a: Constants, b: Constants) -> Constants:
    return tuple([first if first == second else None for first, second in zip(a, b, strict=True)])


class Outliner(Generic[F]):
    """`flatten` makes a routine of a function, for some constants and within a limit on its work.

    The `called` functions are inlined only once, whatever the budgets.
    """

    def __init__(
        self, budgets: tuning.Budgets, called: set[n.Function], flatten: Callable[[n.Function, Constants, float], F]
    ) -> None:
        self._called = called
        self.callees: list[Callee[F]] = []  # each after those that it calls
        self.histories: dict[n.Function, History[F]] = defaultdict(History)
        self._budgets, self._flatten = budgets, flatten
        self._work = 0  # of the callees

    def mostly_called(self) -> set[n.Function]:
        """The functions whose inlined copies are too few to matter to the run time."""
        return {function for function, history in self.histories.items() if history.calls > len(history.copies)}

    def callee(self, function: n.Function, constants: Constants, callers_work: int) -> Callee[F] | None:
        """The routine for a call, or None if it should be inlined."""
        history, general = self.histories[function], (None,) * len(constants)
        if function.cold:
            may_fold = function.results and constants and None not in constants
            return None if may_fold else self._attempt(function, general)
        if not history.copies or not self._is_worth_a_call(function, history, callers_work):
            return None
        history.calls += 1
        fitting = [c for c in history.attempts.values() if c and _common(c.constants, constants) == c.constants]
        if fitting:
            return min(fitting, key=lambda callee: callee.constants.count(None))
        if len(history.attempts) >= _MOST_ATTEMPTS:
            return self._attempt(function, general)
        nearest = min(history.copies[-_COMPARED:], key=lambda copy: _common(copy.constants, constants).count(None))
        # A much larger routine shows that a constant which mattered was lost. This call is inlined, for the next.
        limit = 2 * max(copy.work for copy in history.copies[:_COMPARED]) + tuning.SMALLEST_CALLEE
        return self._attempt(function, _common(nearest.constants, constants), limit)

    def _is_worth_a_call(self, function: n.Function, history: History[F], callers_work: int) -> bool:
        if switches.forced("outlining") or not switches.enabled("outlining"):
            return switches.enabled("outlining")
        if function in self._called:
            return True
        budgets, first = self._budgets, history.copies[0]
        hides_addresses = function.span and first.effect is not Effect.PURE  # the library's are mostly textures'
        if callers_work + self._work < (budgets.inlined_accesses if hides_addresses else budgets.inlined_program):
            return False
        is_large = max(first.work, history.copies[-1].work) >= tuning.SMALLEST_CALLEE
        return is_large and sum(copy.work for copy in history.copies) >= budgets.inlined_function

    def _attempt(self, function: n.Function, constants: Constants, limit: float = float("inf")) -> Callee[F] | None:
        attempts = self.histories[function].attempts
        if constants not in attempts:
            attempts[constants] = None
            try:
                flattener = self._flatten(function, constants, limit)
            except (NeedsInlining, TooLarge):
                return None
            self._work += flattener.g.work
            self.callees.append(Callee(f"function{len(self.callees)}", constants, flattener))
            attempts[constants] = self.callees[-1]
        return attempts[constants]
