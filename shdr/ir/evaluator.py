"""Runs pure IR on constants, which is how `sin(1.0)` comes to be a constant expression."""

from __future__ import annotations

import sys
from collections.abc import Sequence

from shdr.ir import nodes as n
from shdr.ir import semantics
from shdr.ir.types import Number


class _NotConstant(Exception):
    pass


def call(function: n.Function, arguments: Sequence[n.Expr]) -> tuple[n.Const, ...] | None:
    """A function's results, unless they depend on more than constants. It must not loop for ever."""
    try:
        machine = _Machine()
        results = machine.call(function, [machine.value(argument) for argument in arguments])
    except _NotConstant:
        return None
    return tuple(map(n.Const, function.results, results))


def fold(parts: Sequence[n.Expr]) -> tuple[n.Const, ...] | None:
    """The values of some expressions, if they are constants. The builder leaves only a division by zero to do."""
    try:
        return tuple(n.Const(part.type, _Machine().value(part)) for part in parts)
    except _NotConstant:
        return None


class _Machine:
    """Interprets statements, and raises `_NotConstant` at anything that depends on a launch."""

    def __init__(self) -> None:
        self.variables: dict[n.Var, Number] = {}
        self.cells: dict[tuple[n.Memory, int], Number] = {}

    def call(self, function: n.Function, arguments: Sequence[Number]) -> list[Number]:
        self.variables.update(zip(function.parameters, arguments, strict=True))
        end = self.run(function.body)
        if not isinstance(end, n.Return):
            return [semantics.normalise(type, 0) for type in function.results]
        return [self.value(value) for value in end.values]

    def value(self, node: n.Expr) -> Number:
        if isinstance(node, n.Const):
            return node.value
        if isinstance(node, n.Apply):
            return semantics.operation(node.op, node.type, node.args[0].type)(*map(self.value, node.args))
        if isinstance(node, n.Var) and node in self.variables:
            return self.variables[node]
        raise _NotConstant

    def run(self, body: n.Body) -> n.Statement | None:
        """The jump that ends the body early, if one does."""
        for statement in body:
            if jump := self._step(statement):
                return jump
        return None

    def _step(self, statement: n.Statement) -> n.Statement | None:
        match statement:
            case n.Assign(target, value):
                self.variables[target] = self.value(value)
            case n.If(condition, then, otherwise):
                return self.run(then if self.value(condition) else otherwise)
            case n.Return() | n.Break() | n.Continue():
                return statement
            case n.Call(targets, function, arguments):
                results = self.call(function, [self.value(argument) for argument in arguments])
                self.variables.update(zip(targets, results, strict=True))
            case n.Loop() | n.Block():
                jump = self._loop(statement) if isinstance(statement, n.Loop) else self.run(statement.body)
                return None if isinstance(jump, n.Break) and jump.label is statement.label else jump
            case n.Declare(n.Var() as target):
                self.variables[target] = semantics.normalise(target.type, 0)
            case n.Load():
                self._load(statement)
            case n.Store(address, values):
                memory, start = self._locate(address)
                for position, value in enumerate(values):
                    self.cells[memory, start + position * value.type.size] = self.value(value)
            case n.Require() | n.Declare():
                pass
            case _:
                raise _NotConstant
        return None

    def _loop(self, loop: n.Loop) -> n.Statement:
        while True:
            jump = self.run(loop.body)
            if jump is None or (isinstance(jump, n.Continue) and jump.label is loop.label):
                jump = self.run(loop.step)
            if jump:
                return jump

    def _load(self, load: n.Load) -> None:
        memory, start = self._locate(load.address)
        for position, target in enumerate(load.targets):
            offset = start + position * target.type.size
            bits = int.from_bytes(memory.data[offset : offset + target.type.size], sys.byteorder)
            self.variables[target] = self.cells.get((memory, offset), semantics.from_bits(target.type, bits))

    def _locate(self, address: n.Address) -> tuple[n.Memory, int]:
        memory, offset = address.memory, address.offset
        if not isinstance(memory, n.Memory) or memory.space not in (n.Space.CONSTANT, n.Space.PRIVATE):
            raise _NotConstant
        for subscript in address.subscripts:
            index = int(self.value(subscript.index))
            if not 0 <= index < (subscript.length or 0):
                raise _NotConstant
            offset += index * subscript.stride
        return memory, offset
