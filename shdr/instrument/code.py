"""A builder whose values take Python's operators, so that the added code reads as what it computes."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from shdr.ir import nodes as n
from shdr.ir import walk
from shdr.ir.builder import Builder, const
from shdr.ir.ops import Id, Op, SubgroupOp, Update
from shdr.ir.types import BOOL, U64, UNSIGNED, Number, Scalar


@dataclass(slots=True, eq=False)
class Term:
    """An expression. A Python number beside one takes its type."""

    code: Code
    node: n.Expr

    def apply(self, op: Op, *others: Operand) -> Term:
        return Term(self.code, self.code.builder.apply(op, self.node, *map(self.like, others)))

    def like(self, value: Operand) -> n.Expr:
        return value.node if isinstance(value, Term) else const(self.node.type, value)

    def is_always(self, value: Number) -> bool:
        return isinstance(self.node, n.Const) and self.node.value == value

    def __add__(self, other: Operand) -> Term:
        return self if other == 0 else self.apply(Op.ADD, other)

    def __sub__(self, other: Operand) -> Term:
        return self if other == 0 else self.apply(Op.SUB, other)

    def __mul__(self, other: Operand) -> Term:
        return self if other == 1 else self.apply(Op.MUL, other)

    def __floordiv__(self, other: Operand) -> Term:
        return self if other == 1 else self.apply(Op.DIV, other)

    def __mod__(self, other: Operand) -> Term:
        return self.apply(Op.REM, other)

    def __lshift__(self, other: Operand) -> Term:
        return self.apply(Op.SHL, other)

    def __rshift__(self, other: Operand) -> Term:
        return self.apply(Op.SHR, other)

    def __and__(self, other: Operand) -> Term:
        return self._logical(Op.AND, other, decisive=False)

    def __or__(self, other: Operand) -> Term:
        return self._logical(Op.OR, other, decisive=True)

    def _logical(self, op: Op, other: Operand, *, decisive: bool) -> Term:
        if self.node.type is BOOL and isinstance(other, Term):
            for known, rest in (self, other), (other, self):
                if isinstance(known.node, n.Const):
                    return known if known.node.value == decisive else rest
        return self.apply(op, other)

    def __xor__(self, other: Operand) -> Term:
        return self.apply(Op.XOR, other)

    def __invert__(self) -> Term:
        return self.apply(Op.NOT)

    def __lt__(self, other: Operand) -> Term:
        return self.apply(Op.LT, other)

    def __le__(self, other: Operand) -> Term:
        return self.apply(Op.LE, other)

    def __gt__(self, other: Operand) -> Term:
        return self.code(self.like(other)) < self

    def __ge__(self, other: Operand) -> Term:
        return self.code(self.like(other)) <= self

    def equals(self, other: Operand) -> Term:
        return self.apply(Op.EQ, other)

    def differs(self, other: Operand) -> Term:
        return self.apply(Op.NE, other)

    def has(self, bits: Operand) -> Term:
        """Whether any of the bits is set."""
        return (self & bits).differs(0)

    def choose(self, then: Term, otherwise: Operand) -> Term:
        return Term(self.code, self.code.builder.apply(Op.SELECT, self.node, then.node, then.like(otherwise)))

    def to(self, type: Scalar) -> Term:
        return Term(self.code, self.code.builder.convert(self.node, type))

    def bits(self) -> Term:
        """The representation, as an unsigned integer."""
        type = self.node.type
        return self.to(U64) if type is BOOL else self.code(self.code.builder.bitcast(self.node, UNSIGNED[type.bits]))

    def word(self) -> Term:
        """The representation, as a uint64."""
        return self.bits().to(U64)

    def kept(self) -> Term:
        return Term(self.code, self.code.builder.keep(self.node))


Operand = Term | Number


class Code:
    """Emits the added statements. Calling it makes a `Term` of an expression of the shader's."""

    def __init__(self) -> None:
        self.builder = Builder(fuse=False)

    def __call__(self, node: n.Expr) -> Term:
        return Term(self, node)

    def constant(self, type: Scalar, value: Number) -> Term:
        return self(const(type, value))

    def id(self, id: Id, axis: int = 0) -> Term:
        return self(n.LaunchId(id, axis))

    def linear(self, id: Id, sizes: Id, type: Scalar) -> Term:
        """An id's three components as one number, x fastest."""
        x, y, z = (self.id(id, axis).to(type) for axis in range(3))
        return x + self.id(sizes, 0).to(type) * (y + self.id(sizes, 1).to(type) * z)

    def invocation(self) -> Term:
        """The number that `Launch.invocation` turns back into an id."""
        return self.linear(Id.GLOBAL_ID, Id.GLOBAL_SIZE, U64)

    def group_size(self) -> Term:
        x, y, z = (self.id(Id.LOCAL_SIZE, axis) for axis in range(3))
        return x * y * z

    def all(self, conditions: Iterable[Term]) -> Term:
        result = self.constant(BOOL, True)
        for condition in conditions:
            result &= condition
        return result

    def any(self, conditions: Iterable[Term]) -> Term:
        result = self.constant(BOOL, False)
        for condition in conditions:
            result |= condition
        return result

    def variable(self, type: Scalar, value: Operand) -> Term:
        result = self(n.Var(type))
        self.assign(result, value)
        return result

    def assign(self, target: Term, value: Operand) -> None:
        assert isinstance(target.node, n.Var)
        self.builder.assign(target.node, target.like(value))

    def element(self, memory: n.Memory, index: Operand, stride: int, offset: int = 0) -> n.Address:
        if isinstance(index, Term):
            return n.Address(memory, offset, (n.Subscript(index.node, stride),))
        return n.Address(memory, offset + int(index) * stride)

    def load(self, type: Scalar, address: n.Address, count: int = 1) -> list[Term]:
        return [self(target) for target in self.builder.load(type, address, count)]

    def store(self, address: n.Address, values: Sequence[Term]) -> None:
        self.builder.emit(n.Store(address, tuple(value.node for value in values)))

    def atomic(self, update: Update, address: n.Address, value: Term) -> Term:
        return self(self.builder.emit(n.Atomic(n.Var(value.node.type, fixed=True), update, address, value.node)).target)

    def exchange(self, op: SubgroupOp, *args: Term, combine: Op | None = None, cluster: int | None = None) -> Term:
        return self(self.builder.exchange(op, *(arg.node for arg in args), combine=combine, cluster=cluster))

    def across_subgroup(self, combine: Op, value: Term) -> Term:
        return self.exchange(SubgroupOp.REDUCE, value, combine=combine)

    def call(self, function: n.Function, *args: Term) -> None:
        self.builder.call(function, [arg.node for arg in args])

    @contextmanager
    def defining(self, function: n.Function) -> Iterator[list[Term]]:
        """Builds the body of a function of the instrumentation's own, and gives its parameters."""
        span, self.builder.span = self.builder.span, None
        with self.builder.into(function.body):
            yield [self(parameter) for parameter in function.parameters]
        self.builder.span = span

    @contextmanager
    def counting(self, start: Term, stop: Term) -> Iterator[Term]:
        with self.builder.counting(start.node, stop.kept().node) as index:
            yield self(index)

    @contextmanager
    def when(self, condition: Term) -> Iterator[None]:
        if isinstance(condition.node, n.Const):
            with self.builder.into(self.builder.body if condition.node.value else []):
                yield
        else:
            with self.builder.when(condition.node):
                yield

    def evaluated(self, node: n.Expr, guards: Guards = ()) -> Iterator[tuple[n.Expr, Guards]]:
        """Each node of an expression, operands first, with the conditions under which the shader evaluates it.

        Front ends make `?:`, `&&` and `||` into plain operations where nothing could tell. A check could.
        """
        if isinstance(node, n.Apply):
            for index, operand in enumerate(node.args):
                if index and (node.op is Op.SELECT or (node.type is BOOL and node.op in (Op.AND, Op.OR))):
                    yield from self.evaluated(operand, (*guards, (node.args[0], index == 1 and node.op is not Op.OR)))
                else:
                    yield from self.evaluated(operand, guards)
        yield node, guards

    def operations(self, statement: n.Statement) -> Iterator[tuple[n.Apply, Guards]]:
        for operand in walk.operands(statement):
            yield from ((node, guards) for node, guards in self.evaluated(operand) if isinstance(node, n.Apply))

    def holds(self, guards: Guards) -> Term:
        return self.all(self(condition) if wanted else ~self(condition) for condition, wanted in guards)


def out_of_line(name: str, *types: Scalar) -> n.Function:
    """A function for `Code.defining` that stays a call. Its caller sees its stores only behind a `Fence`."""
    return n.Function(name, tuple(map(n.Var, types)), (), cold=True)


Guards = tuple[tuple[n.Expr, bool], ...]  # conditions, each with the value that it must have
