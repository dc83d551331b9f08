"""How front ends and instrumentation make IR. It folds constants, and fuses multiply-adds."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

from shdr.ir import semantics
from shdr.ir.nodes import (
    Address,
    Apply,
    Assign,
    Body,
    Break,
    Call,
    Collective,
    Const,
    Expr,
    Function,
    If,
    Label,
    Load,
    Loop,
    SizeOf,
    Statement,
    Var,
)
from shdr.ir.ops import COMPARISONS, Op, SubgroupOp
from shdr.ir.types import BOOL, U64, Number, Scalar
from shdr.support.span import Span

DEEPEST_EXPRESSION = 24  # deeper trees are cut with temporaries, so that no walk over one recurses far

S = TypeVar("S", bound=Statement)


def const(type: Scalar, value: Number) -> Const:
    """`value`, wrapped or rounded to `type`."""
    return Const(type, semantics.normalise(type, value))


class Builder:
    """Appends statements to `body`, each with the current `span`.

    An expression reads its variables only when a statement uses it. So `keep` one that must outlast an assignment,
    and `share` one that is used twice.
    """

    def __init__(self, body: Body | None = None, *, fuse: bool = True) -> None:
        self.body: Body = [] if body is None else body
        self.span: Span | None = None
        self.fuse = fuse  # off for `precise`; fusing here, and nowhere later, makes all engines round alike

    def emit(self, statement: S) -> S:
        statement.span = statement.span or self.span
        self.body.append(statement)
        return statement

    @contextmanager
    def into(self, body: Body) -> Iterator[Body]:
        outer, self.body = self.body, body
        try:
            yield body
        finally:
            self.body = outer

    @contextmanager
    def when(self, condition: Expr) -> Iterator[If]:
        """Builds the first arm of an `If`; `into(branch.otherwise)` builds the other."""
        branch = self.emit(If(condition, []))
        with self.into(branch.then):
            yield branch

    def break_unless(self, condition: Expr, label: Label) -> None:
        if not (isinstance(condition, Const) and condition.value):
            with self.when(self.apply(Op.NOT, condition)):
                self.emit(Break(label))

    @contextmanager
    def counting(self, start: Expr, stop: Expr, step: Expr | None = None) -> Iterator[Var]:
        """Builds the body of a loop whose index runs from `start` to below `stop`."""
        index = Var(start.type)
        self.assign(index, start)
        loop = self.emit(Loop(Label(), []))
        with self.into(loop.step):
            self.assign(index, self.apply(Op.ADD, index, step or Const(index.type, 1)))
        with self.into(loop.body):
            with self.when(self.apply(Op.LE, stop, index)):
                self.emit(Break(loop.label))
            yield index

    def assign(self, target: Var, value: Expr) -> None:
        if value is not target:
            self.emit(Assign(target, value))

    def keep(self, value: Expr) -> Expr:
        """The value as it is now, whatever is assigned later."""
        if isinstance(value, Apply | SizeOf) or (isinstance(value, Var) and not value.fixed):
            return self.emit(Assign(Var(value.type, fixed=True), value)).target
        return value

    def share(self, value: Expr) -> Expr:
        """The value in a form that costs nothing to repeat."""
        return self.keep(value) if isinstance(value, Apply) else value

    def load(self, type: Scalar, address: Address, count: int = 1) -> tuple[Var, ...]:
        return self.emit(Load(tuple(Var(type, fixed=True) for _ in range(count)), address)).targets

    def call(self, function: Function, args: Sequence[Expr]) -> tuple[Var, ...]:
        return self.emit(Call(tuple(Var(type, fixed=True) for type in function.results), function, tuple(args))).targets

    def exchange(self, op: SubgroupOp, *args: Expr, combine: Op | None = None, cluster: int | None = None) -> Var:
        """The result of a subgroup operation."""
        result = Var(U64 if op is SubgroupOp.BALLOT else args[0].type, fixed=True)
        return self.emit(Collective(result, op, args, combine, cluster)).target

    def apply(self, op: Op, *args: Expr) -> Expr:
        """Any primitive but CONVERT and BITCAST."""
        if op is Op.SELECT and isinstance(args[0], Const):
            return args[1] if args[0].value else args[2]
        type = BOOL if op in COMPARISONS else args[-1].type
        if self.fuse and type.is_float and op in (Op.ADD, Op.SUB) and (fused := self._fused(op, *args)):
            return fused
        return self._make(type, op, args)

    def convert(self, value: Expr, type: Scalar) -> Expr:
        return value if value.type is type else self._make(type, Op.CONVERT, (value,))

    def bitcast(self, value: Expr, type: Scalar) -> Expr:
        return value if value.type is type else self._make(type, Op.BITCAST, (value,))

    def _fused(self, op: Op, left: Expr, right: Expr) -> Expr | None:
        def signed(value: Expr) -> Expr:
            return self.apply(Op.NEG, value) if op is Op.SUB else value

        if isinstance(right, Apply) and right.op is Op.MUL:
            return self.apply(Op.FMA, signed(right.args[0]), right.args[1], left)
        if isinstance(left, Apply) and left.op is Op.MUL:
            return self.apply(Op.FMA, *left.args, signed(right))
        return None

    def _make(self, type: Scalar, op: Op, args: tuple[Expr, ...]) -> Expr:
        values = [arg.value for arg in args if isinstance(arg, Const)]
        # A division by zero is left standing for the checker to see.
        if len(values) == len(args) and not (op in (Op.DIV, Op.REM) and type.is_integer and values[1] == 0):
            return Const(type, semantics.operation(op, type, args[0].type)(*values))
        depth = 1 + max([arg.depth for arg in args if isinstance(arg, Apply)], default=0)
        result = Apply(type, op, args, self.span, depth)
        return self.keep(result) if depth >= DEEPEST_EXPRESSION else result
