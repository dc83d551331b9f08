"""Comparisons of vectors, component by component, and tests of the results."""

from shdr.ir.builder import Builder
from shdr.ir.nodes import Expr
from shdr.ir.ops import Op
from shdr.ir.types import Scalar
from shdr.library.table import BOOLS, NUMBERS, VECTORS, Builtin, Primitive


def _mirrored(op: Op) -> Primitive:
    return lambda builder, type, x, y: builder.apply(op, y, x)


def _folded(op: Op) -> Primitive:
    def fold(builder: Builder, type: Scalar, result: Expr, *others: Expr) -> Expr:
        for other in others:
            result = builder.apply(op, result, other)
        return result

    return fold


BUILTINS = [
    Builtin("B lessThan(T x, T y)", T=NUMBERS, N=VECTORS, op=Op.LT),
    Builtin("B lessThanEqual(T x, T y)", T=NUMBERS, N=VECTORS, op=Op.LE),
    Builtin("B greaterThan(T x, T y)", T=NUMBERS, N=VECTORS, op=_mirrored(Op.LT)),
    Builtin("B greaterThanEqual(T x, T y)", T=NUMBERS, N=VECTORS, op=_mirrored(Op.LE)),
    Builtin("B equal(T x, T y)", T=NUMBERS + BOOLS, N=VECTORS, op=Op.EQ),
    Builtin("B notEqual(T x, T y)", T=NUMBERS + BOOLS, N=VECTORS, op=Op.NE),
    Builtin("T not(T x)", T=BOOLS, N=VECTORS, op=Op.NOT),
    Builtin("bool any(V x)", T=BOOLS, N=VECTORS, op=_folded(Op.OR)),
    Builtin("bool all(V x)", T=BOOLS, N=VECTORS, op=_folded(Op.AND)),
]
