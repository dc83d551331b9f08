"""Implicit conversions, and the choice between overloads that follows from them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cache
from typing import Generic, NamedTuple, TypeVar

from shdr.ir.builder import Builder
from shdr.ir.types import BOOL, F32, F64, I32, Scalar
from shdr.lower.conversions import convert_component
from shdr.lower.operators import cast
from shdr.lower.types import FLOAT, BFloat, Numeric, Type, numeric
from shdr.lower.values import Operand, Value, vector_value
from shdr.support.errors import CompileError
from shdr.support.span import Span

T = TypeVar("T")
OperandT = TypeVar("OperandT", bound=Operand)

EXACT, PROMOTION, CONVERSION, DISTANT = range(4)


@cache
def scalar_rank(source: Scalar, target: Scalar) -> int | None:
    """How good an implicit conversion is; None if there is none."""
    if source is target:
        return EXACT
    if BOOL in (source, target) or target.bits < source.bits:
        return None
    if source.is_float:
        return (PROMOTION if target.bits == 2 * source.bits else DISTANT) if target.is_float else None
    if target.is_float:
        return CONVERSION if target is F32 else DISTANT
    if target.bits == source.bits:
        return CONVERSION if source.is_signed else None
    return PROMOTION if target is I32 else CONVERSION if target.is_signed == source.is_signed else DISTANT


def rank(source: Type, target: Type) -> int | None:
    if isinstance(source, Numeric) and isinstance(target, Numeric):
        return scalar_rank(source.scalar, target.scalar) if source.of(target.scalar) is target else None
    if isinstance(source, BFloat) and isinstance(target, Numeric):
        to_float = rank(numeric(F32, source.count), target)
        return None if to_float is None else PROMOTION if to_float == EXACT else DISTANT
    return EXACT if source == target else None


@cache
def common_scalar(left: Scalar, right: Scalar) -> Scalar | None:
    """What an operator converts both of its operands to."""
    choices = (left, right, F32, F64)
    return next((each for each in choices if None not in (scalar_rank(left, each), scalar_rank(right, each))), None)


def common_type(left: Type, right: Type) -> Type | None:
    if left != right:
        left, right = (numeric(F32, each.count) if isinstance(each, BFloat) else each for each in (left, right))
    if isinstance(left, Numeric) and isinstance(right, Numeric) and left.of(right.scalar) is right:
        scalar = common_scalar(left.scalar, right.scalar)
        return scalar and left.of(scalar)
    return left if left == right else None


def convert(builder: Builder, operand: Operand, target: Type, span: Span, role: str) -> Operand:
    """`role` completes the message: "cannot convert vec3 to float ..."."""
    if operand.type == target:
        return operand
    if rank(operand.type, target) is None:
        raise CompileError(span, f"cannot convert {operand.type} to {target} {role}", _remedy(operand.type, target))
    assert isinstance(target, Numeric)
    return cast(builder, widened(builder, operand), target.scalar)


def widened(builder: Builder, operand: OperandT) -> OperandT | Value:
    """bfloat16 has no arithmetic, and becomes float wherever it meets any. Other operands stay as they are."""
    if not isinstance(operand.type, BFloat):
        return operand
    return vector_value([convert_component(builder, part, BFloat(), FLOAT) for part in operand.read(builder)])


def _remedy(source: Type, target: Type) -> str | None:
    if (
        isinstance(source, Numeric)
        and isinstance(target, Numeric)
        and (source.is_scalar or source.count >= target.count)
    ):
        return f"if that is meant, write {target}(...)"
    return None


class Candidate(NamedTuple, Generic[T]):
    target: T
    types: tuple[Type, ...]
    directions: tuple[str | None, ...]  # "out" and "inout" matter

    def ranks(self, arguments: Sequence[Type]) -> tuple[int, ...] | None:
        if len(arguments) != len(self.types):
            return None
        ranks = []
        for argument, type, direction in zip(arguments, self.types, self.directions, strict=True):
            found = rank(type, argument) if direction == "out" else rank(argument, type)
            if found is None or (direction == "inout" and found != EXACT):
                return None
            ranks.append(found)
        return tuple(ranks)


def best_matches(candidates: Iterable[Candidate[T]], arguments: Sequence[Type]) -> list[Candidate[T]]:
    """The candidates that none beats on one argument without losing on another; the closest first."""
    viable = [(ranks, each) for each in candidates if (ranks := each.ranks(arguments)) is not None]
    viable.sort(key=lambda pair: sum(pair[0]))

    def is_beaten(ranks: tuple[int, ...]) -> bool:
        return any(other != ranks and all(map(int.__le__, other, ranks)) for other, _ in viable)

    return [each for ranks, each in viable if not is_beaten(ranks)]
