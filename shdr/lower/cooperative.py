"""Cooperative matrices: each invocation of a subgroup holds some elements, as `shdr.ir.matrices` says.

Loads, stores and element-wise operators are ordinary IR on those elements, so the checker sees each of them.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from shdr.ir.builder import Builder, const
from shdr.ir.matrices import Distribution, Product
from shdr.ir.nodes import (
    Address,
    Barrier,
    Const,
    Expr,
    Function,
    LaunchId,
    Return,
    Space,
    Store,
    Subscript,
    Var,
)
from shdr.ir.ops import Id, Op, SubgroupOp
from shdr.ir.types import BOOL, F32, F64, I32, I64, U32, Scalar
from shdr.lower import pointers, storage
from shdr.lower.conversions import convert_component
from shdr.lower.lowering import Lowering
from shdr.lower.operators import all_of, spread
from shdr.lower.storage import Stored
from shdr.lower.types import ArrayType, BFloat, CooperativeMatrix, Numeric, Type, child_type, numeric
from shdr.lower.values import TEMPORARY, Operand, Value, scalar_value
from shdr.support import limits
from shdr.support.errors import CompileError
from shdr.support.span import Span

USE_A, USE_B, USE_ACCUMULATOR = range(3)

_LANE = LaunchId(Id.SUBGROUP_LANE)
_LONGEST_RUN = 8  # scalars of a column in one access


class Window(NamedTuple):
    """Where a matrix lies in memory."""

    start: Address
    stride: Expr  # from one row to the next, or one column to the next, counted in units
    unit: int  # in bytes: the size of an element of the shader's array, whatever its type
    column_major: bool


def matrix_type(
    component: Type, rows: int, columns: int, use: int, subgroup_size: int, span: Span
) -> CooperativeMatrix:
    """One of subgroup scope."""
    if component.count != 1 or not isinstance(component, BFloat | Numeric) or BOOL in component.scalars:
        raise CompileError(span, f"a cooperative matrix holds numbers, not {component}")
    if min(rows, columns) < 1 or rows * columns > limits.MATRIX_ELEMENTS:
        raise CompileError(
            span, f"a cooperative matrix has from 1 to {limits.MATRIX_ELEMENTS} elements, not {rows} x {columns}"
        )
    if use not in (USE_A, USE_B, USE_ACCUMULATOR):
        raise CompileError(span, f"a cooperative matrix is for A, B or the accumulator, and {use} is none of those")
    return CooperativeMatrix(component, Distribution(rows, columns, subgroup_size), use)


def converted(builder: Builder, type: CooperativeMatrix, source: Operand) -> Value:
    """From a scalar, which fills it, or from a matrix of the same size."""
    component = source.type.component if isinstance(source.type, CooperativeMatrix) else source.type
    parts = tuple(convert_component(builder, part, component, type.component) for part in source.read(builder))
    return Value(type, spread(builder, parts, type.count))


def elementwise(builder: Builder, op: Op, *operands: Operand) -> Value:
    """Of matrices of one type, which is not of bfloat16. A scalar among them is repeated."""
    type = next(each.type for each in operands if isinstance(each.type, CooperativeMatrix))
    columns = [spread(builder, each.read(builder), type.count) for each in operands]
    return Value(type, tuple(builder.apply(op, *row) for row in zip(*columns, strict=True)))


def load(lowering: Lowering, type: CooperativeMatrix, window: Window) -> Value:
    builder, parts = lowering.builder, list[Expr]()
    for address, count, _ in _accesses(builder, type, window):
        parts += builder.load(type.scalars[0], address, count)
    lowering.cooperative[builder.body[-1]] = type.distribution.lanes
    return Value(type, tuple(parts))


def store(lowering: Lowering, matrix: Operand, window: Window) -> None:
    builder, type = lowering.builder, matrix.type
    assert isinstance(type, CooperativeMatrix)
    parts = matrix.read(builder)
    builder.emit(Barrier("subgroup"))  # another lane may still have to load what this one overwrites
    for address, count, is_original in _accesses(builder, type, window):
        with builder.when(is_original) if not type.distribution.is_exact else nullcontext():
            builder.emit(Store(address, parts[:count], part=True))
        parts = parts[count:]
    lowering.cooperative[builder.body[-1]] = type.distribution.lanes


def _accesses(builder: Builder, type: CooperativeMatrix, window: Window) -> Iterator[tuple[Address, int, Expr]]:
    """For the slots in order: an address, how many lie there, and whether they are not just copies."""
    shape, size = type.distribution, type.scalars[0].size
    start, stride = pointers.shared(builder, window.start), builder.share(builder.convert(window.stride, U32))
    start, slot = replace(start, alignment=min(start.alignment, size)), 0
    while slot < shape.slots:
        row, column, is_original = _position(builder, shape, _LANE, Const(U32, slot))
        major, minor = (column, row) if window.column_major else (row, column)
        subscripts = Subscript(builder.apply(Op.MUL, major, stride), window.unit), Subscript(minor, size)
        count = min(shape.run - slot % shape.run, _LONGEST_RUN) if window.column_major and shape.is_exact else 1
        yield replace(start, subscripts=start.subscripts + subscripts), count, is_original
        slot += count


def _position(builder: Builder, shape: Distribution, lane: Expr, slot: Expr) -> tuple[Expr, Expr, Expr]:
    """`Distribution.position` as IR, wrapped into the matrix; and whether it lay inside anyway."""

    def apply(op: Op, x: Expr, number: int) -> Expr:
        return builder.apply(op, x, Const(U32, number))

    top, left = (
        apply(Op.MUL, apply(Op.DIV, lane, shape.band), shape.run),
        apply(Op.MUL, apply(Op.DIV, slot, shape.run), shape.band),
    )
    row = builder.apply(Op.ADD, top, apply(Op.REM, slot, shape.run))
    column = builder.apply(Op.ADD, left, apply(Op.REM, lane, shape.band))
    if shape.is_exact:
        return row, column, Const(BOOL, True)
    inside = all_of(builder, [apply(Op.LT, row, shape.rows), apply(Op.LT, column, shape.columns)])
    return apply(Op.REM, row, shape.rows), apply(Op.REM, column, shape.columns), inside


def multiply_add(
    lowering: Lowering, a: Operand, b: Operand, c: Operand, span: Span, *, saturates: bool = False
) -> Value:
    """`a * b + c`, in the type of `c`. Narrow floats are summed as float32, and rounded once at the end."""
    builder, (left, right, result) = lowering.builder, _checked_types(a, b, c, span)
    types = [each.scalars[0] for each in (left, right, result)]
    if saturates and not (
        _is_integral(result) and result.scalars[0].bits <= 32 and types[0].bits + types[1].bits <= 32
    ):
        raise CompileError(span, "only sums of up to 32 bits, of products of integers of up to 16 bits, can saturate")
    is_wide = any(type.bits == 64 for type in types) or (saturates and types[0].bits + types[1].bits > 16)
    working = numeric((I64 if is_wide else I32) if _is_integral(result) else F64 if is_wide else F32)
    operands = [
        converted(builder, replace(type, component=working), each).parts
        for type, each in zip((left, right, result), (a, b, c), strict=True)
    ]
    if saturates:
        operands[2] = (const(working.scalar, 0),) * result.count
    rows, depth, lanes = left.distribution
    function = _product(Product(rows, right.distribution.columns, depth, lanes), working.scalar)
    sums: Sequence[Expr] = builder.call(function, [part for parts in operands for part in parts])
    lowering.cooperative[builder.body[-1]] = lanes
    if saturates:
        return Value(result, tuple(_saturated(builder, *pair) for pair in zip(sums, c.read(builder), strict=True)))
    return converted(builder, result, Value(replace(result, component=working), tuple(sums)))


def _is_integral(type: CooperativeMatrix) -> bool:
    return not isinstance(type.component, BFloat) and type.scalars[0].is_integer


def _checked_types(a: Operand, b: Operand, c: Operand, span: Span) -> Sequence[CooperativeMatrix]:
    types = [each.type for each in (a, b, c) if isinstance(each.type, CooperativeMatrix)]
    given = f"{a.type}, {b.type} and {c.type}"
    if [type.use for type in types] != [USE_A, USE_B, USE_ACCUMULATOR]:
        raise CompileError(span, f"a multiply-add takes matrices for A, B and the accumulator, not {given}")
    left, right, total = (type.distribution for type in types)
    if (left.rows, left.columns, right.columns) != (total.rows, right.rows, total.columns):
        raise CompileError(span, f"the sizes of {given} do not fit M x K, K x N and M x N")
    if len(set(map(_is_integral, types))) > 1:
        raise CompileError(span, f"a multiply-add cannot mix integers with floats, as {given} do")
    return types


def _saturated(builder: Builder, product: Expr, addend: Expr) -> Expr:
    type = addend.type
    total = builder.apply(Op.ADD, builder.convert(product, I64), builder.convert(addend, I64))
    total = builder.apply(Op.MIN, builder.apply(Op.MAX, total, Const(I64, type.lowest)), Const(I64, type.highest))
    return builder.convert(total, type)


@cache
def _product(product: Product, type: Scalar) -> Function:
    """The body defines the meaning: each invocation collects all of A and B, and computes its own elements.

    It is inlined at each call under the checker, so it is all loops.
    """
    slots = [tuple(Var(type) for _ in range(each.slots)) for each in product.operands]
    function = Function("coopMatMulAdd", sum(slots, ()), (type,) * len(slots[2]), product=product)
    builder = Builder(function.body)
    a, b, sums = (_in_memory(builder, each) for each in slots)
    left, right = _collected(builder, product.operands[0], a), _collected(builder, product.operands[1], b)
    with _counting_pairs(builder, len(slots[2]), product.depth) as (slot, k):
        row, column, _ = _position(builder, product.operands[2], _LANE, slot)
        x, y = left.element(builder, row).element(builder, k), right.element(builder, k).element(builder, column)
        term, total = builder.apply(Op.MUL, *x.read(builder), *y.read(builder)), sums.element(builder, slot)
        total.write(builder, [builder.apply(Op.ADD, *total.read(builder), term)])  # the builder fuses floats
    builder.emit(Return(sums.read(builder)))
    return function


def _in_memory(builder: Builder, slots: Sequence[Var]) -> Stored:
    place = storage.in_memory(ArrayType(numeric(slots[0].type), len(slots)), Space.PRIVATE, TEMPORARY, None)
    place.write(builder, slots)
    return place


def _collected(builder: Builder, shape: Distribution, slots: Stored) -> Stored:
    """A private copy of a whole matrix, by row and column."""
    type = ArrayType(ArrayType(child_type(slots.type), shape.columns), shape.rows)
    whole = storage.in_memory(type, Space.PRIVATE, TEMPORARY, None)
    with _counting_pairs(builder, shape.slots, shape.lanes) as (slot, lane):
        row, column, is_original = _position(builder, shape, lane, slot)
        value = builder.exchange(SubgroupOp.SHUFFLE, *slots.element(builder, slot).read(builder), lane)
        with builder.when(is_original):
            storage.assign(
                builder, whole.element(builder, row).element(builder, column), scalar_value(value), nested=True
            )
    return whole


@contextmanager
def _counting_pairs(builder: Builder, outer: int, inner: int) -> Iterator[tuple[Expr, Expr]]:
    """Two loops as one, which is then too long to be unrolled."""
    with builder.counting(Const(U32, 0), Const(U32, outer * inner)) as count:
        yield (
            builder.keep(builder.apply(Op.DIV, count, Const(U32, inner))),
            builder.keep(builder.apply(Op.REM, count, Const(U32, inner))),
        )
