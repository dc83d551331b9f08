"""Pointer values. Inside an expression one is an `Address`, so that its strides and narrow indices survive.

In variables and calls it is two scalars, a region and a byte offset; in memory and as an integer, 64 bits.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from shdr.ir.builder import Builder, const
from shdr.ir.nodes import REGION_SHIFT, Address, Apply, Const, Expr, Memory, Region, SizeOf, Subscript
from shdr.ir.ops import Op
from shdr.ir.types import BOOL, I64, U32, U64

_NO_REGION = Const(U32, 0)
NULL = Address(_NO_REGION)


def shifted(address: Address, offset: int) -> Address:
    return replace(address, offset=I64.wrap(address.offset + offset)) if offset else address


def indexed(b: Builder, address: Address, index: Expr, stride: int) -> Address:
    if isinstance(index, Const) or not stride:
        return shifted(address, int(index.value) * stride if isinstance(index, Const) else 0)
    if index.type is BOOL:
        index = b.convert(index, U32)
    return _subscripted(address, index, stride)


def _subscripted(address: Address, index: Expr, stride: int) -> Address:
    if isinstance(index, Apply) and index.op is Op.CONVERT and index.type.bits == 64:
        narrow = index.args[0]
        index = narrow if narrow.type.is_integer else index  # a subscript extends its index in the same way
    return replace(address, subscripts=(*address.subscripts, Subscript(index, stride)))


def shared(b: Builder, address: Address, *, keep: bool = False) -> Address:
    """The address in a form that is cheap to repeat; with `keep`, one that later assignments do not change."""
    settle = b.keep if keep else b.share
    memory = address.memory if isinstance(address.memory, Memory) else settle(address.memory)
    subscripts = tuple(Subscript(settle(each.index), each.stride, each.length) for each in address.subscripts)
    return replace(address, memory=memory, subscripts=subscripts)


def region(address: Address) -> Expr:
    return Region(address.memory) if isinstance(address.memory, Memory) else address.memory


def offset(b: Builder, address: Address) -> Expr:
    terms: list[Expr] = []
    for subscript in address.subscripts:
        index = b.convert(subscript.index, I64)
        terms.append(index if subscript.stride == 1 else b.apply(Op.MUL, index, Const(I64, subscript.stride)))
    if address.offset or not terms:
        terms.append(Const(I64, address.offset))
    total = terms[0]
    for term in terms[1:]:
        total = b.apply(Op.ADD, total, term)
    return total


def to_parts(b: Builder, address: Address) -> tuple[Expr, Expr]:
    return region(address), offset(b, address)


def from_parts(parts: Sequence[Expr]) -> Address:
    number, distance = parts
    start = Address(number.memory if isinstance(number, Region) else number)
    return shifted(start, int(distance.value)) if isinstance(distance, Const) else _subscripted(start, distance, 1)


def pack(b: Builder, address: Address) -> Expr:
    high = b.apply(Op.SHL, b.convert(region(address), I64), Const(I64, REGION_SHIFT))
    return b.convert(b.apply(Op.ADD, high, offset(b, address)), U64)


def unpack(b: Builder, bits: Expr) -> Address:
    bits = b.share(b.convert(bits, I64))
    spare = Const(I64, 64 - REGION_SHIFT)
    distance = b.share(b.apply(Op.SHR, b.apply(Op.SHL, bits, spare), spare))
    number = b.apply(Op.SHR, b.convert(b.apply(Op.SUB, bits, distance), U64), Const(U64, REGION_SHIFT))
    return from_parts((b.share(b.convert(number, U32)), distance))


def is_literal_null(address: Address) -> bool:
    nowhere = isinstance(address.memory, Const) and not address.memory.value
    return nowhere and not address.offset and not address.subscripts


def is_null(b: Builder, address: Address) -> Expr:
    """An empty array counts as a null pointer, which is how a host leaves an optional buffer out."""
    if is_literal_null(address) or (isinstance(address.memory, Memory) and address.memory.size is not None):
        return Const(BOOL, is_literal_null(address))
    empty = b.apply(Op.EQ, SizeOf(address.memory), const(U64, 0))
    return b.apply(Op.AND, empty, b.apply(Op.EQ, offset(b, address), Const(I64, 0)))


def comparable(b: Builder, left: Address, right: Address) -> tuple[Expr, Expr]:
    """Two integers that compare and subtract as the pointers do."""
    if left.memory is right.memory:
        return offset(b, left), offset(b, right)
    return pack(b, left), pack(b, right)
