"""Which address space a generic pointer points into, found at run time from its region."""

from __future__ import annotations

from shdr.ir import walk
from shdr.ir.builder import Builder
from shdr.ir.nodes import Const, Function, Region, Return, Space, Var
from shdr.ir.ops import Op
from shdr.ir.types import U32

CODES = {"local": 1, "global": 2, "private": 4}  # the first two are the spaces' CLK_*_MEM_FENCE flags
_NAMES = {Space.SHARED: "local", Space.BUFFER: "global"}


def declare() -> Function:
    """(region) -> the code of its space. It has no body until the whole program is known."""
    return Function("_spaceOf", (Var(U32, "region"),), (U32,))


def define(space_of: Function, entry: Function) -> None:
    functions = walk.functions(entry)
    space_of.body.clear()
    if space_of not in functions:
        return
    operands = [
        each for function in functions for inner in walk.statements(function.body) for each in walk.operands(inner)
    ]
    b = Builder(space_of.body)
    for memory in dict.fromkeys(node.memory for node in walk.subexpressions(*operands) if isinstance(node, Region)):
        with b.when(b.apply(Op.EQ, space_of.parameters[0], Region(memory))):
            b.emit(Return((Const(U32, CODES[_NAMES.get(memory.space, "private")]),)))
