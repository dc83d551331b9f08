"""The multiply-add of cooperative matrices, as a register-tiled product.

The operands pass through staging memory as plain row-major matrices. One function for each shape multiplies them there,
a tile of C at a time: the tile stays in registers while each step adds a column of A, broadcast, times a row of B.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence

from shdr.engines.numba.codegen.arithmetic import apply
from shdr.engines.numba.codegen.assembly import Assembly, Operand, integer, llvm_type, vector_of
from shdr.engines.numba.codegen.registers import Held, Registers
from shdr.ir.matrices import Distribution, Product
from shdr.ir.ops import Op
from shdr.ir.types import Scalar
from shdr.lanes import tuning
from shdr.lanes.build.storage import Scratch


def product(r: Registers, *slots: Held, rows: int, columns: int, depth: int) -> list[Held]:
    """`slots` are those of A, B and C, whose distributions are exact and whose sizes are powers of two."""
    out, type, shape = r.out, slots[0].type, Product(rows, columns, depth, r.width)
    staging = r.staging(-(-_bytes(shape, type) // r.staging_row))
    given = iter(slots)
    for distribution, start in zip(shape.operands, _starts(shape, type, out, staging), strict=True):
        for slot in range(distribution.slots):
            pointers = list(_pieces(r, distribution, slot, type, start))
            for piece, pointer in zip(r.pieces(next(given), len(pointers)), pointers, strict=True):
                out.store(piece, pointer)
    name = f"@product.{type.name}.{rows}x{columns}x{depth}"
    out.invoke("void", out.module.add(name, lambda: _definition(r, name, shape, type)), [staging])
    result, start = shape.operands[2], _starts(shape, type, out, staging)[2]
    piece_type = vector_of(llvm_type(type), min(r.lanes, result.band))
    return [
        r.joined(type, [out.load(piece_type, pointer) for pointer in _pieces(r, result, slot, type, start)])
        for slot in range(result.slots)
    ]


def _bytes(shape: Product, type: Scalar) -> int:
    return sum(each.rows * each.columns for each in shape.operands) * type.size


def _starts(shape: Product, type: Scalar, out: Assembly, staging: Operand) -> list[Operand]:
    """Of A, B and C."""
    counts = [each.rows * each.columns for each in shape.operands[:2]]
    return [out.offset(staging, count, type.size) for count in itertools.accumulate(counts, initial=0)]


def _pieces(r: Registers, distribution: Distribution, slot: int, type: Scalar, start: Operand) -> Iterator[Operand]:
    """Where each run of a slot's lanes goes that lies in one row and one register."""
    for lane in range(0, r.width, min(r.lanes, distribution.band)):
        row, column = distribution.position(lane, slot)
        yield r.out.offset(start, row * distribution.columns + column, type.size)


def _definition(caller: Registers, name: str, shape: Product, type: Scalar) -> str:
    out, target = Assembly(caller.out.module), caller.target
    r = Registers(out, target, min(shape.columns, 2 * target.lanes), Scratch())
    height = min(shape.rows, tuning.PRODUCT_ACCUMULATORS // r.count)
    staging = Operand("ptr", "%staging").owning(_bytes(shape, type), "the tiles cover the matrices exactly")
    a, b, c = _starts(shape, type, out, staging)
    with (
        out.counting(integer(0), integer(shape.rows // height)) as down,
        out.counting(integer(0), integer(shape.columns // r.width)) as across,
    ):
        a = out.offset(a, down, height * shape.depth * type.size)
        b = out.offset(b, across, r.width * type.size)
        c = out.offset(out.offset(c, down, height * shape.columns * type.size), across, r.width * type.size)
        _tile(r, shape, type, a, b, [out.offset(c, row * shape.columns, type.size) for row in range(height)])
    out.end("ret void")
    return out.definition(f"internal void {name}(ptr noalias %staging) noinline")


def _tile(r: Registers, shape: Product, type: Scalar, a: Operand, b: Operand, rows: Sequence[Operand]) -> None:
    out = r.out
    sums = [r.read(type, row) for row in rows]
    for k in range(shape.depth):
        right = r.read(type, out.offset(b, k * shape.columns, type.size))
        for row, total in enumerate(sums):
            left = Held(type, (out.load(llvm_type(type), out.offset(a, row * shape.depth + k, type.size)),))
            if type.is_float:
                sums[row] = apply(r, Op.FMA, left, right, total)
            else:
                sums[row] = apply(r, Op.ADD, total, apply(r, Op.MUL, left, right))
    for total, pointer in zip(sums, rows, strict=True):
        r.write(total, pointer)
