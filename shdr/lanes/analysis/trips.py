"""About how often each loop repeats, for deciding whether a launch is worth optimising before it has run.

Ranges say little of `for (i = start; i < start + n; i += size)`, where `start` may lie anywhere. So the loop's control
is also run for two invocations of the launch's middle item, as far as it depends on ids and constants alone.
"""

from __future__ import annotations

from shdr.ir import semantics
from shdr.ir.ops import Op
from shdr.ir.types import I32, Number
from shdr.lanes import tuning
from shdr.lanes.analysis import induction
from shdr.lanes.ir.flow import Guard, Join, Loop, walk
from shdr.lanes.ir.graph import Graph
from shdr.lanes.ir.values import Node, Value, operands_first

_Numbers = dict[Value, Number | None]  # None for what depends on memory


class _Sample:
    """The first or the last invocation of an item."""

    def __init__(self, *, is_last: bool) -> None:
        self._is_last = is_last
        self._known: _Numbers = {}  # the results of the loops so far, on their first trips

    def _leaf(self, value: Value) -> Number | None:
        if value.op is Node.CONST or value.op is Node.PATTERN:
            return value.data if value.op is Node.CONST else value.data[-1 if self._is_last else 0]
        if value.op is Node.GANG:
            return value.high if self._is_last else 0
        return value.high // 2 if value.op is Node.TILE and value.fits(I32) else None

    def _number(self, root: Value, numbers: _Numbers) -> Number | None:
        for value in operands_first([root], numbers.__contains__):
            args = [numbers[arg] for arg in value.args]
            if isinstance(value.op, Op) and None not in args:
                numbers[value] = semantics.operation(value.op, value.type, value.args[0].type)(*args)
            else:
                numbers[value] = self._leaf(value)
        return numbers[root]

    def trips(self, loop: Loop) -> int | None:
        """None if data decides, or if they are too many to follow. A loop must come after those around it."""
        numbers = dict(self._known)
        carried = {result: self._number(first, numbers) for result, first in zip(loop.results, loop.first, strict=True)}
        self._known |= carried
        tests = [step.condition for step in loop.body if isinstance(step, Guard)]
        following = dict(zip(loop.results, loop.following, strict=True))
        for trips in range(tuning.MOST_SAMPLED_TRIPS):
            numbers = self._known | carried
            tests = [test for test in tests if self._number(test, numbers) is not None]
            if not tests or any(numbers[test] for test in tests):
                return trips if tests else None
            for result, number in carried.items():
                if number is not None:
                    carried[result] = self._number(following[result], numbers)
        return None


def expected_trips(g: Graph, root: Join) -> dict[Loop, int]:
    """Leaves out the loops of which nothing is known."""
    found, samples = {}, [_Sample(is_last=False), _Sample(is_last=True)]
    for loop in [step for step in walk([root]) if isinstance(step, Loop)]:
        bounds = [induction.bound(g, loop, step.condition) for step in loop.body if isinstance(step, Guard)]
        counts = [bound.trips for bound in bounds if bound and bound.is_tight] + ([loop.trips] if loop.trips else [])
        first, last = (sample.trips(loop) for sample in samples)
        if first is not None and last is not None:
            counts.append(max(first, last, 1))
        if counts:
            found[loop] = min(counts)
    return found
