"""What is known of an integer result from what is known of its operands: its range and its clear low bits."""

from __future__ import annotations

from collections.abc import Callable

from shdr.ir.ops import Op
from shdr.lanes.ir.values import Node, Value

Range = tuple[int, int]


def trailing_zeros(number: int) -> int:
    return (number & -number).bit_length() - 1 if number else 64


def _product(a: Value, b: Value) -> Range:
    corners = (a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high)
    return min(corners), max(corners)


def _quotient(a: Value, b: Value) -> Range | None:
    if b.low < 0:
        return None
    least, most = max(b.low, 1), max(b.high, 1)  # dividing by zero divides by one
    return (a.low // most if a.low >= 0 else -(-a.low // least)), (a.high // least if a.high >= 0 else 0)


def _remainder(a: Value, b: Value) -> Range:
    most = max(b.high, -b.low, 1) - 1
    return max(min(a.low, 0), -most), min(max(a.high, 0), most)


def _masked(a: Value, b: Value) -> Range | None:
    limits = [operand.high for operand in (a, b) if operand.low >= 0]
    return (0, min(limits)) if limits else None


def _merged_bits(a: Value, b: Value) -> Range | None:
    return (0, (1 << max(a.high, b.high).bit_length()) - 1) if a.low >= 0 and b.low >= 0 else None


def _shifted_right(a: Value, count: Value) -> Range:
    if count.op is Node.CONST:
        bits = count.data & (a.type.bits - 1)
        return a.low >> bits, a.high >> bits
    return min(a.low, 0), max(a.high, 0)


def _bit_count(a: Value) -> Range:
    return 0, a.type.bits


_RANGES: dict[Op | Node, Callable[..., Range | None]] = {
    Op.ADD: lambda a, b: (a.low + b.low, a.high + b.high),
    Op.SUB: lambda a, b: (a.low - b.high, a.high - b.low),
    Op.MUL: _product,
    Op.DIV: _quotient,
    Op.REM: _remainder,
    Op.ABS: lambda a: (0, max(a.high, -a.low)),
    Op.MIN: lambda a, b: (min(a.low, b.low), min(a.high, b.high)),
    Op.MAX: lambda a, b: (max(a.low, b.low), max(a.high, b.high)),
    Op.AND: _masked,
    Op.OR: _merged_bits,
    Op.XOR: _merged_bits,
    Op.SHR: _shifted_right,
    Op.COUNT_ONES: _bit_count,
    Op.LEADING_ZEROS: _bit_count,
    Op.TRAILING_ZEROS: _bit_count,
    Op.SELECT: lambda _, a, b: (min(a.low, b.low), max(a.high, b.high)),
    Op.CONVERT: lambda a: None if a.type.is_float else (a.low, a.high),
}


def _fewest_zeros(*operands: Value) -> int:
    return min(operands[-1].zeros, operands[1 if len(operands) > 2 else 0].zeros)  # a select's condition does not count


_KEEP_ZEROS = frozenset({Op.ADD, Op.SUB, Op.MIN, Op.MAX, Op.OR, Op.XOR, Op.SELECT, Op.REM, Op.CONVERT})
_ZEROS: dict[Op | Node, Callable[..., int]] = {
    Op.MUL: lambda a, b: a.zeros + b.zeros,
    Op.AND: lambda a, b: max(a.zeros, b.zeros),
    Op.SHR: lambda a, count: max(a.zeros - (count.data & (a.type.bits - 1)), 0) if count.op is Node.CONST else 0,
}


def learn(value: Value, op: Op | Node, args: tuple[Value, ...]) -> None:
    """Records what follows from `value` being `op(args)`, whichever form it was given."""
    if op in _RANGES and (found := _RANGES[op](*args)):
        low, high = found
        wrapped = value.type.wrap(low) - low  # as when a negative constant is added to an unsigned number
        low, high = low + wrapped, high + wrapped
        if high <= value.type.highest:
            value.low, value.high = max(value.low, low), min(value.high, high)
    if rule := _fewest_zeros if op in _KEEP_ZEROS else _ZEROS.get(op):
        value.zeros = min(max(value.zeros, rule(*args)), value.type.bits)


def decide(op: Op, a: Value, b: Value) -> bool | None:
    """The outcome of an integer comparison, if the ranges settle it."""
    if op is Op.LT:
        return True if a.high < b.low else False if a.low >= b.high or a is b else None
    if op is Op.LE:
        return True if a.high <= b.low or a is b else False if a.low > b.high else None
    if a is b:
        return op is Op.EQ
    return op is Op.NE if a.high < b.low or b.high < a.low else None
