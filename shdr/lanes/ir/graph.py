"""Makes values: each distinct one once, with constants folded and the rules of `algebra` applied."""

from __future__ import annotations

import functools
import operator
import struct
from collections.abc import Iterable, Sequence
from typing import Any

from shdr.ir import semantics
from shdr.ir.ops import COMPARISONS, Op
from shdr.ir.types import BOOL, U32, U64, Number, Scalar
from shdr.lanes.ir import algebra, ranges
from shdr.lanes.ir.values import CONST, FIXED, PATTERN, Node, Value, operands_first, uniformity_of

_COMMUTATIVE = frozenset({Op.ADD, Op.MUL, Op.AND, Op.OR, Op.XOR, Op.EQ, Op.NE})
_CALL = 60
_FREE = (Node.CONST, Node.PATTERN, Node.PINNED, Node.NARROWED)
_WEIGHTS: dict[Op | Node, int] = {Op.DIV: 8, Op.REM: 8, Op.SQRT: 8} | dict.fromkeys(_FREE, 0)


def weight(value: Value) -> int:
    """Roughly how many instructions a value takes."""
    if value.op is Node.PATCHED and value.args[0].equals(True):
        return _CALL
    return _WEIGHTS.get(value.op, 1)


class Graph:
    """Owns a routine's values. Equal expressions are one object, so building a value is also value numbering."""

    def __init__(self, width: int) -> None:
        self.width = width
        self.work = 0  # the weight of all that was made, for budgets
        self._clock = 0
        self._made: dict[tuple[Any, ...], Value] = {}
        self._constants: dict[tuple[Scalar, Number], Value] = {}
        self._patterns: dict[tuple[Any, ...], Value] = {}  # what folding gave, since unrolled accesses ask again
        self.true, self.false = self.const(BOOL, True), self.const(BOOL, False)

    def tick(self) -> int:
        """A number above all earlier ones."""
        self._clock += 1
        return self._clock

    def node(self, op: Op | Node, type: Scalar, args: tuple[Value, ...] = (), data: Any = None) -> Value:
        """The value exactly as given."""
        key = (op, type, struct.pack("d", data) if isinstance(data, float) else data, *args)
        value = self._made.get(key)
        if value is None:
            value = self._made[key] = Value(op, type, args, data, self.tick())
            self.work += weight(value)
            if type.is_integer:
                ranges.learn(value, op, args)
        return value

    def refresh_uniformity(self) -> None:
        """Brings the values that nothing uses up to date too, as they may be asked for again."""
        for value in self._made.values():
            value.uniformity = max(value.uniformity, uniformity_of(value))

    def refresh_births(self, others: Iterable[Value]) -> None:
        """For all values that it has made, and some others, after the steps' ids have changed."""
        for value in operands_first([*self._made.values(), *others]):
            if value.args:
                value.born = max(arg.born for arg in value.args)

    def pinned(self, type: Scalar, step: int) -> Value:
        value = Value(Node.PINNED, type, (), None, self.tick())
        value.born = step
        return value

    def const(self, type: Scalar, number: Number) -> Value:
        if value := self._constants.get((type, number)):
            return value
        exact = semantics.normalise(type, number)
        value = self.node(CONST, type, (), exact)
        if not type.is_float:
            value.low = value.high = int(exact)
            value.zeros = min(ranges.trailing_zeros(int(exact)), type.bits)
        if not type.is_float or number:  # 0.0 and -0.0 are one key
            self._constants[type, number] = value
        return value

    def pattern(self, type: Scalar, lanes: Iterable[int]) -> Value:
        """A constant integer or bool for each lane."""
        numbers = tuple(map(bool if type is BOOL else type.wrap, lanes))
        if len(set(numbers)) == 1:
            return self.const(type, numbers[0])
        value = self.node(PATTERN, type, (), numbers)
        value.low, value.high = int(min(numbers)), int(max(numbers))
        value.zeros = ranges.trailing_zeros(functools.reduce(operator.or_, numbers))
        return value

    def lane_numbers(self, type: Scalar = U32) -> Value:
        return self.pattern(type, range(self.width))

    def lanes_of(self, value: Value) -> Sequence[Any]:
        """The numbers in a constant or a pattern."""
        return value.data if value.op is PATTERN else (value.data,) * self.width

    def apply(self, op: Op, *operands: Value | int | float) -> Value:
        """Any primitive but CONVERT and BITCAST. A Python number takes the type of the last value."""
        for operand in operands:
            if type(operand) is Value:
                like = operand.type
        args = tuple([operand if type(operand) is Value else self.const(like, operand) for operand in operands])  # type: ignore[arg-type]
        return self.make(op, BOOL if op in COMPARISONS else like, args)

    def convert(self, value: Value, type: Scalar) -> Value:
        return value if value.type is type else self.make(Op.CONVERT, type, (value,))

    def make(self, op: Op, type: Scalar, args: tuple[Value, ...]) -> Value:
        if args[0].op in FIXED and args[-1].op in FIXED and (folded := self._folded(op, type, args)):
            return folded
        if op in _COMMUTATIVE:
            a, b = args
            if (a.op in FIXED, a.number) > (b.op in FIXED, b.number):
                args = (b, a)
        value = algebra.simplify(self, op, type, args)
        if value is None:
            value = self.node(op, type, args)
        elif type.is_integer:
            ranges.learn(value, op, args)
        return self.const(type, value.low) if type.is_integer and value.low == value.high else value

    def _folded(self, op: Op, type: Scalar, args: tuple[Value, ...]) -> Value | None:
        kinds = {arg.op for arg in args}
        if not kinds <= FIXED or (type.is_float and PATTERN in kinds):
            return None
        compute = semantics.operation(op, type, args[0].type)
        if PATTERN not in kinds:
            return self.const(type, compute(*[arg.data for arg in args]))
        if (key := (op, type, args)) not in self._patterns:
            self._patterns[key] = self.pattern(type, map(compute, *map(self.lanes_of, args)))
        return self._patterns[key]

    def all_of(self, conditions: Iterable[Value]) -> Value:
        result = self.true
        for condition in conditions:
            result = self.apply(Op.AND, result, condition)
        return result

    def total(self, type: Scalar, terms: Iterable[Value]) -> Value:
        """A sum, with the terms that are known earliest added first, so that loops can leave them outside."""
        result = self.const(type, 0)
        for term in sorted(terms, key=lambda term: (term.born, term.uniformity)):
            result = self.apply(Op.ADD, result, term)
        return result

    def pick(self, value: Value, lane: int) -> Value:
        """One lane's value, active or not."""
        if algebra.is_fixed(value):
            return self.const(value.type, self.lanes_of(value)[lane])
        return self.shuffle(value, self.const(U32, lane))

    def shuffle(self, value: Value, lane: Value) -> Value:
        return self.node(Node.SHUFFLE, value.type, (value, lane))

    def permute(self, value: Value, sources: Iterable[int]) -> Value:
        return value if value.op is Node.CONST else self.node(Node.PERMUTE, value.type, (value,), tuple(sources))

    def ballot(self, condition: Value) -> Value:
        return self.node(Node.BALLOT, U64, (condition,))

    def in_all_lanes(self, condition: Value) -> Value:
        return condition if condition.op is Node.CONST else self.node(Node.ALL, BOOL, (condition,))
